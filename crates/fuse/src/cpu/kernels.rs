//! Runs one pass of one step for a tile of samples.
#![allow(unsafe_code, reason = "bounds checks would cost more than the arithmetic")]

use pulp::{Arch, Simd, WithSimd};

use super::lanes::{LANES, Lanes, Row};
use super::prefetch::Prefetch;
use super::sums::Sums;
use crate::code::{Code, Instruction, Item, Pass, Slot};
use crate::op::Op;

/// Runs `pass`, which belongs to `code`, on the frame at the start of `frame`.
pub(super) fn run(
    arch: Arch,
    code: &Code,
    pass: &Pass,
    uniforms: &[f32],
    frame: &mut [Row],
    sums: &mut Sums,
    ahead: Prefetch,
) {
    // The unchecked accesses below rest on these two lengths.
    assert!(frame.len() >= code.frame() && uniforms.len() == code.prologue.length);
    arch.dispatch(Call { instructions: &pass.instructions, uniforms, frame, sums, ahead });
}

struct Call<'a> {
    instructions: &'a [Instruction],
    uniforms: &'a [f32],
    frame: &'a mut [Row],
    sums: &'a mut Sums,
    ahead: Prefetch,
}

impl WithSimd for Call<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Call { instructions, uniforms, frame, sums, ahead } = self;
        if const { S::F32_LANES == 16 } {
            Machine::<S, 1> { simd, uniforms, frame, ahead }.run(instructions, sums);
        } else if const { S::F32_LANES == 8 } {
            Machine::<S, 2> { simd, uniforms, frame, ahead }.run(instructions, sums);
        } else if const { S::F32_LANES == 4 } {
            Machine::<S, 4> { simd, uniforms, frame, ahead }.run(instructions, sums);
        } else {
            Machine::<S, LANES> { simd, uniforms, frame, ahead }.run(instructions, sums);
        }
    }
}

pub(super) struct Machine<'a, S, const V: usize> {
    pub simd: S,
    pub uniforms: &'a [f32],
    pub frame: &'a mut [Row],
    pub ahead: Prefetch,
}

/// Runs a `Map`, with a loop of its own for each listed pattern of uniform operands.
macro_rules! map {
    ($machine:ident, $items:ident, $uniform:ident in $($bits:literal)|+, |$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
        match $uniform {
            $($bits => for item in $items {
                let [result, a, b, c] = item.parts();
                let $a = $machine.operand(a, $bits & 1 != 0);
                let $b = $machine.operand(b, $bits & 2 != 0);
                let $c = $machine.operand(c, $bits & 4 != 0);
                $machine.store(result, $body);
            },)+
            _ => unreachable!("the graph puts no uniform operand there"),
        }
    };
}

impl<S: Simd, const V: usize> Machine<'_, S, V> {
    #[inline(always)]
    pub fn row(&self, slot: Slot) -> &Row {
        // SAFETY: each slot starts one of `code.frame()` rows, and `run` checked that length.
        unsafe { &*self.frame.as_ptr().byte_add(slot as usize) }
    }

    #[inline(always)]
    pub fn store(&mut self, slot: Slot, value: Lanes<S, V>) {
        // SAFETY: as in `row`.
        unsafe { *self.frame.as_mut_ptr().byte_add(slot as usize) = value.row() };
    }

    #[inline(always)]
    pub fn uniform(&self, index: usize) -> Lanes<S, V> {
        // SAFETY: the scheduler took the index from the uniforms, whose length `run` checked.
        Lanes::splat(self.simd, *unsafe { self.uniforms.get_unchecked(index) })
    }

    #[inline(always)]
    pub fn load(&self, slot: Slot) -> Lanes<S, V> {
        Lanes::load(self.simd, self.row(slot))
    }

    #[inline(always)]
    fn operand(&self, index: u32, uniform: bool) -> Lanes<S, V> {
        if uniform { self.uniform(index as usize) } else { self.load(index) }
    }

    #[inline(always)]
    fn run(mut self, instructions: &[Instruction], sums: &mut Sums) {
        for instruction in instructions {
            match instruction {
                Instruction::Map { op, uniform, items } => self.map(*op, *uniform, items),
                Instruction::Dense(dense) => self.dense(dense),
                Instruction::Lookup { table, index, outputs } => {
                    self.lookup(table, *index, outputs)
                }
                Instruction::Outer { sums: region, left, right, columns } if sums.per_sample => {
                    self.outer_per_sample(&mut sums.matrices, region, left, &right[..*columns]);
                }
                Instruction::Outer { sums: region, left, right, columns } => {
                    self.outer(&mut sums.matrices, region, left, right, *columns);
                }
                Instruction::Scatter { sums: region, index, values } => {
                    self.scatter(sums, region, *index, values);
                }
                Instruction::Accumulate { product: true, items } => {
                    for item in items {
                        let [sum, a, b, _] = item.parts();
                        let sum = &mut sums.scalars[sum as usize];
                        *sum =
                            self.load(a).mul_add(self.load(b), Lanes::load(self.simd, sum)).row();
                    }
                }
                Instruction::Accumulate { product: false, items } => {
                    for item in items {
                        let [sum, a, ..] = item.parts();
                        let sum = &mut sums.scalars[sum as usize];
                        *sum = (self.load(a) + Lanes::load(self.simd, sum)).row();
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn map(&mut self, op: Op, uniform: u8, items: &[Item]) {
        let (zero, one) = (Lanes::splat(self.simd, 0.0), Lanes::splat(self.simd, 1.0));
        match op {
            Op::Spread => map!(self, items, uniform in 1, |a, _, _| a),
            Op::Neg => map!(self, items, uniform in 0, |a, _, _| a.negated()),
            Op::Abs => map!(self, items, uniform in 0, |a, _, _| a.abs()),
            Op::Sqrt => map!(self, items, uniform in 0, |a, _, _| a.sqrt()),
            Op::Tanh => map!(self, items, uniform in 0, |a, _, _| a.tanh()),
            Op::Exp => map!(self, items, uniform in 0, |a, _, _| a.exp()),
            Op::Sin => map!(self, items, uniform in 0, |a, _, _| a.shifted_sin(0.0)),
            Op::Cos => map!(self, items, uniform in 0, |a, _, _| a.shifted_sin(0.5)),
            Op::Floor => map!(self, items, uniform in 0, |a, _, _| a.floor()),
            Op::Round => map!(self, items, uniform in 0, |a, _, _| a.round()),
            Op::Add => map!(self, items, uniform in 0 | 2, |a, b, _| a + b),
            Op::Mul => map!(self, items, uniform in 0 | 2, |a, b, _| a * b),
            Op::Sub => map!(self, items, uniform in 0 | 1 | 2, |a, b, _| a - b),
            Op::Div => map!(self, items, uniform in 0 | 1 | 2, |a, b, _| a / b),
            Op::Less => map!(self, items, uniform in 0 | 1 | 2, |a, b, _| a.if_less(b, one, zero)),
            Op::Equal => {
                map!(self, items, uniform in 0 | 1 | 2, |a, b, _| a.if_equal(b, one, zero))
            }
            Op::AtLeast => map!(self, items, uniform in 0 | 1 | 2, |a, b, _| a.at_least(b)),
            Op::AtMost => map!(self, items, uniform in 0 | 1 | 2, |a, b, _| a.at_most(b)),
            Op::MulAdd => map!(self, items, uniform in 0 | 2 | 4 | 6, |a, b, c| a.mul_add(b, c)),
            Op::MulSub => {
                map!(self, items, uniform in 0 | 2 | 4 | 6, |a, b, c| a.negated().mul_add(b, c));
            }
            Op::Slope => map!(self, items, uniform in 0 | 1, |a, b, _| a.times_slope(b)),
            Op::Select => {
                map!(self, items, uniform in 0 | 1 | 2 | 3 | 4 | 5 | 6, |a, b, c| a.if_equal(zero, c, b));
            }
            Op::Log => map!(self, items, uniform in 0, |a, _, _| a.log()),
            Op::Log1p => map!(self, items, uniform in 0, |a, _, _| a.log1p()),
            Op::Erf => map!(self, items, uniform in 0, |a, _, _| a.erf()),
            Op::Atan2 => map!(self, items, uniform in 0 | 1 | 2, |a, b, _| a.atan2(b)),
            Op::Pow => map!(self, items, uniform in 0 | 1 | 2, |a, b, _| a.pow(b)),
        }
    }
}
