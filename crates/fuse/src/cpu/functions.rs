//! Branch-free elementary functions, accurate to a few units in the last place. NaN stays NaN.

use std::f32::consts::{self, FRAC_1_PI, LOG2_E};

use pulp::Simd;

use super::lanes::Lanes;

/// Adding this to a number under 2²² leaves the nearest whole number in the low bits.
const SHIFTER: f32 = 12_582_912.0;

/// ln 2 and π, each as a sum of parts whose first have so few bits that small multiples are exact.
const LN_2: [f32; 2] = [0.693_359_4, -2.121_944_4e-4];
const PI: [f32; 3] = [3.140_625, 9.675_026e-4, 1.509_958e-7];

/// Taylor coefficients, highest first, of `(eʳ − 1 − r) / r²` and of `(sin r − r) / r³` in `r²`.
const EXP_SERIES: [f32; 6] = [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5];
const SIN_SERIES: [f32; 6] = [
    1.0 / 6_227_020_800.0,
    -1.0 / 39_916_800.0,
    1.0 / 362_880.0,
    -1.0 / 5040.0,
    1.0 / 120.0,
    -1.0 / 6.0,
];
/// Those of `atanh t / t` in `t²`, which give `atan t / t` at `−t²`, and of `√π erf x / 2x` in `x²`.
const ATANH_SERIES: [f32; 6] = [1.0 / 11.0, 1.0 / 9.0, 1.0 / 7.0, 1.0 / 5.0, 1.0 / 3.0, 1.0];
const ERF_SERIES: [f32; 6] = [-1.0 / 1320.0, 1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0];
/// Formula 7.1.26 of Abramowitz and Stegun, for `exp x² (1 − erf x)` in `1 / (1 + 0.3275911 x)`.
const ERF_TAIL: [f32; 6] =
    [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0];

impl<S: Simd, const V: usize> Lanes<S, V> {
    #[inline(always)]
    pub fn at_least(self, bound: Self) -> Self {
        self.if_less(bound, bound, self)
    }

    #[inline(always)]
    pub fn at_most(self, bound: Self) -> Self {
        bound.if_less(self, bound, self)
    }

    #[inline(always)]
    fn polynomial(self, coefficients: [f32; 6]) -> Self {
        let mut sum = self.of(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, self.of(coefficient));
        }
        sum
    }

    /// To the nearest whole number, ties to even.
    #[inline(always)]
    pub fn round(self) -> Self {
        // From 2²³ on every float is whole.
        let (size, limit) = (self.abs(), self.of(8_388_608.0));
        let rounded = size.if_less(limit, (size + limit) - limit, size);
        self.if_less(self.of(0.0), rounded.negated(), rounded)
    }

    #[inline(always)]
    pub fn floor(self) -> Self {
        let rounded = self.round();
        self.if_less(rounded, rounded - self.of(1.0), rounded)
    }

    /// `(2ᵏ, eʳ − 1)` for `self = k ln 2 + r` with `|r| ≤ ln 2 / 2`, where `|self| ≤ 88`.
    #[inline(always)]
    fn exp_parts(self) -> (Self, Self) {
        let biased = self.of(SHIFTER + 127.0);
        let shifted = self.mul_add(self.of(LOG2_E), biased);
        let k = shifted - biased;
        let r = k.mul_add(self.of(-LN_2[1]), k.mul_add(self.of(-LN_2[0]), self));
        (shifted.low_bits_as_exponent(), r.polynomial(EXP_SERIES).mul_add(r * r, r))
    }

    /// Underflows to zero below −87.3 and overflows above 88.3.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let (low, high) = (self.of(-87.3), self.of(88.3));
        let (scale, rest) = self.exp_parts();
        let inside = scale.mul_add(rest, scale);
        high.if_less(self, self.of(f32::INFINITY), self.if_less(low, self.of(0.0), inside))
    }

    /// `m / (m + 2)` with `m = e²ˣ − 1`, which keeps its relative accuracy near zero.
    #[inline(always)]
    pub fn tanh(self) -> Self {
        let (scale, rest) =
            (self + self).at_least(self.of(-20.0)).at_most(self.of(20.0)).exp_parts();
        let m = scale.mul_add(rest, scale - self.of(1.0));
        m / (m + self.of(2.0))
    }

    /// `self (1 − y²)`.
    #[inline(always)]
    pub fn times_slope(self, y: Self) -> Self {
        self * y.negated().mul_add(y, self.of(1.0))
    }

    /// `sin(self + offset π)`. Accurate for arguments up to about 10⁴.
    #[inline(always)]
    pub fn shifted_sin(self, offset: f32) -> Self {
        let shifter = self.of(SHIFTER);
        let k = (self.mul_add(self.of(FRAC_1_PI), self.of(offset)) + shifter) - shifter;
        let mut r = self;
        for part in PI {
            r = (k - self.of(offset)).mul_add(self.of(-part), r);
        }
        // Far out the reduction fails; the bounds keep the result a sine of something.
        let r = r.at_least(self.of(-1.6)).at_most(self.of(1.6));
        let half = k * self.of(0.5);
        let sign = (half - half.round()).abs().mul_add(self.of(-4.0), self.of(1.0));
        sign * (r * r).polynomial(SIN_SERIES).mul_add(r * r * r, r)
    }

    /// The natural logarithm. A denormal number counts as zero.
    #[inline(always)]
    pub fn log(self) -> Self {
        let (one, root, mantissa) = (self.of(1.0), self.of(consts::SQRT_2), self.mantissa());
        let k = self.exponent_in_low_bits() - self.of(8_388_608.0 + 127.0);
        let k = mantissa.if_less(root, k, k + one);
        let m = mantissa.if_less(root, mantissa, mantissa * self.of(0.5));
        let t = (m - one) / (m + one);
        let near = (t + t) * (t * t).polynomial(ATANH_SERIES);
        let inside = k.mul_add(self.of(LN_2[0]), k.mul_add(self.of(LN_2[1]), near));
        let tiny = self.if_less(self.of(0.0), self.of(f32::NAN), self.of(f32::NEG_INFINITY));
        let large = self.if_less(self.of(f32::INFINITY), inside, self);
        self.if_less(self.of(f32::MIN_POSITIVE), tiny, large)
    }

    /// `ln(1 + self)`, with a term that makes up for the rounding of that sum.
    #[inline(always)]
    pub fn log1p(self) -> Self {
        let (one, sum) = (self.of(1.0), self + self.of(1.0));
        let lost = (self - (sum - one)) / sum;
        sum.log() + self.abs().if_less(one, lost, self.of(0.0))
    }

    #[inline(always)]
    pub fn erf(self) -> Self {
        let (one, size, square) = (self.of(1.0), self.abs(), self * self);
        let tail = (one / size.mul_add(self.of(0.327_591_1), one)).polynomial(ERF_TAIL);
        let far = (one - tail * square.negated().exp()).signed_by(self);
        let near = self * self.of(consts::FRAC_2_SQRT_PI) * square.polynomial(ERF_SERIES);
        size.if_less(self.of(0.5), near, far)
    }

    /// The angle of the point `(x, self)`, if that is finite.
    #[inline(always)]
    pub fn atan2(self, x: Self) -> Self {
        let (zero, one, across, up) = (self.of(0.0), self.of(1.0), x.abs(), self.abs());
        let larger = across.if_less(up, up, across);
        let mut t = across.if_less(up, across, up) / larger.if_equal(zero, one, larger);
        // Halving the angle twice brings its tangent under 0.2.
        for _ in 0..2 {
            t = t / (one + t.mul_add(t, one).sqrt());
        }
        let least = t * self.of(4.0) * (t * t).negated().polynomial(ATANH_SERIES);
        let acute = across.if_less(up, self.of(consts::FRAC_PI_2) - least, least);
        one.signed_by(x).if_less(zero, self.of(consts::PI) - acute, acute).signed_by(self)
    }

    /// Its relative error grows with the size of the result's logarithm.
    #[inline(always)]
    pub fn pow(self, exponent: Self) -> Self {
        let (zero, one, half) = (self.of(0.0), self.of(1.0), exponent * self.of(0.5));
        let size = (exponent * self.abs().log()).exp();
        let signed = half.if_equal(half.round(), size, size.negated());
        let of_negative = exponent.if_equal(exponent.round(), signed, self.of(f32::NAN));
        exponent.if_equal(zero, one, self.if_less(zero, of_negative, size))
    }
}

#[cfg(test)]
mod tests {
    use super::super::lanes::{LANES, Row};
    use super::*;

    type Plain = Lanes<pulp::Scalar, LANES>;

    fn worst(range: f64, ours: fn(Plain) -> Plain, exact: fn(f64) -> f64, floor: f64) -> f64 {
        let error = |i: i32| {
            let x = (f64::from(i) / 20_000.0).powi(3) as f32 * range as f32;
            let found = ours(Plain::load(pulp::Scalar, &Row([x; LANES]))).row().0[0];
            (f64::from(found) - exact(x.into())).abs() / exact(x.into()).abs().max(floor)
        };
        (-20_000..=20_000).map(error).fold(0.0, |a, b| if b <= a { a } else { b })
    }

    #[test]
    fn functions_match_f64_to_a_few_ulps() {
        assert!(worst(30.0, Plain::tanh, f64::tanh, 1e-30) < 5e-7);
        assert!(worst(87.0, Plain::exp, f64::exp, 1e-300) < 3e-7);
        assert!(worst(1e3, |x| x.shifted_sin(0.0), f64::sin, 0.1) < 5e-7);
        assert!(worst(1e3, |x| x.shifted_sin(0.5), f64::cos, 0.1) < 5e-7);
        let tiny = Plain::splat(pulp::Scalar, 1e-30);
        assert_eq!(tiny.log1p().row().0[0], 1e-30);
        assert!(worst(80.0, |x| x.exp().log(), |x| x, 1.0) < 4e-7);
        assert!(worst(0.99, Plain::log1p, f64::ln_1p, 1e-30) < 4e-7);
        assert!(worst(6.0, Plain::erf, libm::erf, 1e-30) < 1e-6);
        assert!(worst(50.0, |x| x.atan2(x.of(0.5)), |x| x.atan2(0.5), 1e-30) < 5e-7);
        assert!(worst(50.0, |x| x.of(-0.5).atan2(x), |x| (-0.5_f64).atan2(x), 1e-30) < 5e-7);
        assert!(worst(9.0, |x| x.pow(x.of(5.0)), |x| x.powi(5), 1e-3) < 2e-6);
        assert_eq!(worst(1e8, Plain::floor, f64::floor, 1.0), 0.0);
        assert_eq!(worst(1e8, Plain::round, f64::round_ties_even, 1.0), 0.0);
    }

    #[test]
    fn the_edges_are_those_of_the_standard_library() {
        let edges = [0.0, -0.0, 1.0, -1.0, -2.0, 0.5, f32::NAN];
        let of = |x: f32| Plain::splat(pulp::Scalar, x);
        let agrees = |ours: Plain, exact: f32| {
            let ours = ours.row().0[0];
            ours == exact || (ours - exact).abs() < 1e-6 || (ours.is_nan() && exact.is_nan())
        };
        for a in edges.into_iter().chain([f32::INFINITY]) {
            assert!(agrees(of(a).log(), a.ln()) && agrees(of(a).log1p(), a.ln_1p()), "{a}");
            assert!(agrees(of(a).erf(), libm::erff(a)), "{a}");
        }
        for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
            assert!(agrees(of(a).atan2(of(b)), a.atan2(b)), "atan2({a}, {b})");
            let power = if b.is_nan() { b } else { (a + 0.0).powf(b) };
            assert!(agrees(of(a).pow(of(b)), power), "pow({a}, {b})");
        }
    }

    #[test]
    fn nan_stays_nan() {
        let nan = Plain::splat(pulp::Scalar, f32::NAN);
        for result in [nan.tanh(), nan.exp(), nan.shifted_sin(0.5), nan.floor()] {
            assert!(result.row().0[0].is_nan());
        }
    }
}
