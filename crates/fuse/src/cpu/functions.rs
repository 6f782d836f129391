//! Branch-free elementary functions, accurate to a few units in the last place. NaN stays NaN.

use std::f32::consts::{FRAC_1_PI, LOG2_E};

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
        assert_eq!(worst(1e8, Plain::floor, f64::floor, 1.0), 0.0);
        assert_eq!(worst(1e8, Plain::round, f64::round_ties_even, 1.0), 0.0);
    }

    #[test]
    fn nan_stays_nan() {
        let nan = Plain::splat(pulp::Scalar, f32::NAN);
        for result in [nan.tanh(), nan.exp(), nan.shifted_sin(0.5), nan.floor()] {
            assert!(result.row().0[0].is_nan());
        }
    }
}
