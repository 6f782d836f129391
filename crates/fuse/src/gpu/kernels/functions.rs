//! The operations of a graph. WebGPU lets its own sine be off by 2⁻¹¹ and promises no relative
//! accuracy for `tanh`, `atan2` or a logarithm near their zeros, so those are series here.

use std::f32::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use cubecl::prelude::*;

use super::Lanes;
use crate::op::Op;

pub(super) const SPREAD: u32 = Op::Spread as u32;
pub(super) const SELECT: u32 = Op::Select as u32;
const ABS: u32 = Op::Abs as u32;
const SQRT: u32 = Op::Sqrt as u32;
const TANH: u32 = Op::Tanh as u32;
const EXP: u32 = Op::Exp as u32;
const SIN: u32 = Op::Sin as u32;
const COS: u32 = Op::Cos as u32;
const FLOOR: u32 = Op::Floor as u32;
const ROUND: u32 = Op::Round as u32;
const LOG: u32 = Op::Log as u32;
const LOG1P: u32 = Op::Log1p as u32;
const ERF: u32 = Op::Erf as u32;
const DIV: u32 = Op::Div as u32;
const LESS: u32 = Op::Less as u32;
const EQUAL: u32 = Op::Equal as u32;
const AT_LEAST: u32 = Op::AtLeast as u32;
const AT_MOST: u32 = Op::AtMost as u32;
const ATAN2: u32 = Op::Atan2 as u32;

/// Taylor coefficients in `x²`, highest first, of `sin x / x`, `sinh x / x` and `atanh x / x`.
const SIN_SERIES: &[f32] =
    &[1.605_904_4e-10, -2.505_211e-8, 2.755_732e-6, -1.984_127e-4, 8.333_334e-3, -1.0 / 6.0, 1.0];
const SINH_SERIES: &[f32] = &[1.0 / 5040.0, 1.0 / 120.0, 1.0 / 6.0, 1.0];
const ATANH_SERIES: &[f32] = &[1.0 / 9.0, 1.0 / 7.0, 0.2, 1.0 / 3.0, 1.0];

#[cube]
pub(super) fn all(value: f32) -> Lanes {
    Lanes::new(value)
}

#[cube]
fn if_less(a: Lanes, b: Lanes, then: Lanes, otherwise: Lanes) -> Lanes {
    select_many(a.less_than(&b), then, otherwise)
}

#[cube]
fn series(square: Lanes, #[comptime] which: u32) -> Lanes {
    let mut sum = all(0.0);
    #[unroll]
    for at in 0..comptime!(coefficients(which).len()) {
        sum = sum * square + all(comptime!(coefficients(which)[at]));
    }
    sum
}

fn coefficients(which: u32) -> &'static [f32] {
    match which {
        SIN => SIN_SERIES,
        TANH => SINH_SERIES,
        _ => ATANH_SERIES,
    }
}

#[cube]
fn tanh(x: Lanes) -> Lanes {
    let bounded = if_less(all(10.0), x, all(10.0), x);
    let (up, near) = (bounded.exp(), x * series(x * x, TANH));
    let square = up * up;
    if_less(x.abs(), all(0.5), all(2.0) * up * near, square - all(1.0)) / (square + all(1.0))
}

/// `sin(x + offset π)`.
#[cube]
fn shifted_sin(x: Lanes, offset: f32) -> Lanes {
    let turns = (x * all(FRAC_1_PI) + all(offset)).round();
    let k = all(offset) - turns;
    // π in three parts, of which the first have so few bits that small multiples are exact.
    let r = fma(k, all(1.509_958e-7), fma(k, all(9.675_026e-4), fma(k, all(3.140_625), x)));
    let r = if_less(all(1.6), r.abs(), all(1.6), r);
    let half = turns * all(0.5);
    (all(1.0) - all(4.0) * (half - half.floor())) * r * series(r * r, SIN)
}

/// `ln y`, given `y − 1` too.
#[cube]
fn log(y: Lanes, excess: Lanes) -> Lanes {
    let t = excess / (excess + all(2.0));
    if_less(excess.abs(), all(0.3), all(2.0) * t * series(t * t, LOG), y.ln())
}

#[cube]
fn atan2(y: Lanes, x: Lanes) -> Lanes {
    let (zero, one, up, along) = (all(0.0), all(1.0), y.abs(), x.abs());
    let larger = if_less(along, up, up, along);
    let mut t = if_less(along, up, along, up) / select_many(larger.equal(&zero), one, larger);
    // Halving the angle twice brings its tangent under 0.2.
    t = t / (one + (one + t * t).sqrt());
    t = t / (one + (one + t * t).sqrt());
    let angle = all(4.0) * t * series(-(t * t), LOG);
    let angle = if_less(along, up, all(FRAC_PI_2) - angle, angle);
    let angle = if_less(x, zero, all(PI) - angle, angle);
    if_less(y, zero, -angle, angle)
}

/// `op(x, y)` for the operations that folding leaves.
#[cube]
pub(super) fn apply(op: u32, x: Lanes, y: Lanes) -> Lanes {
    let (zero, one) = (all(0.0), all(1.0));
    if op == TANH {
        tanh(x)
    } else if op == DIV {
        x / y
    } else if op == AT_LEAST {
        if_less(x, y, y, x)
    } else if op == AT_MOST {
        if_less(y, x, y, x)
    } else if op == LESS {
        if_less(x, y, one, zero)
    } else if op == SQRT {
        x.sqrt()
    } else if op == FLOOR {
        x.floor()
    } else if op == SIN || op == COS {
        shifted_sin(x, select(op == COS, 0.5f32, 0.0f32))
    } else if op == EQUAL {
        select_many(x.equal(&y), one, zero)
    } else if op == ABS {
        x.abs()
    } else if op == EXP {
        x.exp()
    } else if op == ROUND {
        x.round()
    } else if op == LOG || op == LOG1P {
        log(select(op == LOG, x, x + one), select(op == LOG, x - one, x))
    } else if op == ATAN2 {
        atan2(x, y)
    } else if op == ERF {
        x.erf()
    } else {
        select_many(y.equal(&zero), one, x.powf(y))
    }
}
