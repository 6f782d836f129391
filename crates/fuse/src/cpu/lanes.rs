//! One value for each sample of a tile, in memory and in SIMD registers.
//!
//! Everything here must be inlined into the function that enables the instruction set, which is
//! why it uses plain loops and no closures.

use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

/// The samples in a tile: one cache line of `f32`.
pub(crate) const LANES: usize = 16;

/// A value in memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [f32; LANES]);

impl Row {
    #[inline(always)]
    pub fn add_scaled(&mut self, other: Self, factor: f32) {
        for lane in 0..LANES {
            self.0[lane] += factor * other.0[lane];
        }
    }

    /// Adds by halves, which takes four vector operations.
    #[inline(always)]
    pub fn sum(mut self) -> f32 {
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                self.0[lane] += self.0[lane + half];
            }
        }
        self.0[0]
    }

    /// The floats of some rows, one after another.
    #[inline(always)]
    #[allow(unsafe_code, reason = "bytemuck's derive would be one more crate to build")]
    pub fn flat(rows: &mut [Self]) -> &mut [f32] {
        // SAFETY: a `Row` is exactly `LANES` floats, with no padding.
        unsafe { std::slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), rows.len() * LANES) }
    }
}

/// A value in `V` registers of the instruction set `S`.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S: Simd, const V: usize> {
    pub simd: S,
    pub parts: [S::f32s; V],
}

/// Defines a lane-wise method from an expression over the registers of `self` and the operands.
macro_rules! lanewise {
    ($(#[$doc:meta])* $vis:vis fn $name:ident($simd:ident, $a:ident $(, $more:ident)*) => $body:expr) => {
        $(#[$doc])*
        #[inline(always)]
        $vis fn $name(mut self $(, $more: Self)*) -> Self {
            for part in 0..V {
                let ($simd, $a) = (self.simd, self.parts[part]);
                $(let $more = $more.parts[part];)*
                self.parts[part] = $body;
            }
            self
        }
    };
}

impl<S: Simd, const V: usize> Lanes<S, V> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self { simd, parts: [simd.splat_f32s(value); V] }
    }

    /// The same instruction set with another value in every lane.
    #[inline(always)]
    pub fn of(self, value: f32) -> Self {
        Self::splat(self.simd, value)
    }

    #[inline(always)]
    pub fn load(simd: S, row: &Row) -> Self {
        Self { simd, parts: bytemuck::cast(row.0) }
    }

    #[inline(always)]
    pub fn row(self) -> Row {
        Row(bytemuck::cast(self.parts))
    }

    lanewise!(pub fn negated(s, a) => s.neg_f32s(a));
    lanewise!(pub fn abs(s, a) => s.abs_f32s(a));
    lanewise!(pub fn sqrt(s, a) => s.sqrt_f32s(a));
    lanewise! {
        /// `self × b + c`, fused where the instruction set can.
        pub fn mul_add(s, a, b, c) => s.mul_add_e_f32s(a, b, c)
    }
    lanewise! {
        /// `yes` where `self < b`, else `no`.
        pub fn if_less(s, a, b, yes, no) => s.select_f32s(s.less_than_f32s(a, b), yes, no)
    }
    lanewise! {
        /// `yes` where `self == b`, else `no`.
        pub fn if_equal(s, a, b, yes, no) => s.select_f32s(s.equal_f32s(a, b), yes, no)
    }
    lanewise! {
        /// The float whose exponent field is the low bits of `self`, and whose fraction is zero.
        pub fn low_bits_as_exponent(s, a) => {
            bytemuck::cast(s.mul_u32s(bytemuck::cast(a), s.splat_u32s(1 << 23)))
        }
    }
    lanewise! {
        /// 2²³ plus the exponent field of a positive number.
        pub fn exponent_in_low_bits(s, a) => {
            let field = s.wrapping_dyn_shr_u32s(bytemuck::cast(a), s.splat_u32s(23));
            bytemuck::cast(s.or_u32s(field, s.splat_u32s(8_388_608_f32.to_bits())))
        }
    }
    lanewise! {
        /// The number from 1 up to 2 that has the fraction of `self`.
        pub fn mantissa(s, a) => {
            let fraction = s.and_u32s(bytemuck::cast(a), s.splat_u32s(0x7f_ffff));
            bytemuck::cast(s.or_u32s(fraction, s.splat_u32s(1_f32.to_bits())))
        }
    }
    lanewise! {
        /// `self`, negated where `b` has its sign bit set.
        pub fn signed_by(s, a, b) => {
            let sign = s.and_u32s(bytemuck::cast(b), s.splat_u32s(1 << 31));
            bytemuck::cast(s.xor_u32s(bytemuck::cast(a), sign))
        }
    }
}

impl<S: Simd, const V: usize> Add for Lanes<S, V> {
    type Output = Self;
    lanewise!(fn add(s, a, b) => s.add_f32s(a, b));
}

impl<S: Simd, const V: usize> Sub for Lanes<S, V> {
    type Output = Self;
    lanewise!(fn sub(s, a, b) => s.sub_f32s(a, b));
}

impl<S: Simd, const V: usize> Mul for Lanes<S, V> {
    type Output = Self;
    lanewise!(fn mul(s, a, b) => s.mul_f32s(a, b));
}

impl<S: Simd, const V: usize> Div for Lanes<S, V> {
    type Output = Self;
    lanewise!(fn div(s, a, b) => s.div_f32s(a, b));
}
