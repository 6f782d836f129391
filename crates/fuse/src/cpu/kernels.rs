//! Runs one pass of one step for a tile of samples.
#![allow(unsafe_code, reason = "bounds checks would cost more than the arithmetic")]

use pulp::{Arch, Simd, WithSimd};

use super::lanes::{LANES, Lanes, Row};
use super::prefetch::Prefetch;
use super::transpose::{gather_four, scatter_four, transpose};
use crate::code::{Code, Instruction, Pass, Region, Slot};
use crate::op::Op;

/// Where a backward pass adds up the adjoints of uniform nodes.
#[derive(Debug, Default)]
pub(super) struct Sums {
    /// One sum a sample, for each scalar.
    pub scalars: Vec<Row>,
    /// The matrix sums: added over the samples, 16 to a row, or else a row for each.
    pub matrices: Vec<Row>,
    pub per_sample: bool,
    /// Room for the transposed operand of an outer product.
    transposed: Vec<Row>,
}

impl Sums {
    pub fn new(code: &Code, per_sample: bool) -> Self {
        let rows = code.epilogue.matrix_sums / if per_sample { 1 } else { LANES };
        Self {
            scalars: vec![Row::default(); code.epilogue.scalars.len()],
            matrices: vec![Row::default(); rows],
            per_sample,
            transposed: vec![Row::default(); LANES],
        }
    }

    /// The matrix sums that are added over the samples, one after another.
    #[inline(always)]
    pub fn flat(matrices: &mut [Row]) -> &mut [f32] {
        // SAFETY: a `Row` is exactly `LANES` floats, with no padding.
        unsafe {
            std::slice::from_raw_parts_mut(matrices.as_mut_ptr().cast(), matrices.len() * LANES)
        }
    }
}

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
    assert!(frame.len() >= code.frame() && uniforms.len() == code.prologue.packed.len());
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

struct Machine<'a, S, const V: usize> {
    simd: S,
    uniforms: &'a [f32],
    frame: &'a mut [Row],
    ahead: Prefetch,
}

/// Runs a `Map`, with a loop of its own for each listed pattern of uniform operands.
macro_rules! map {
    ($machine:ident, $items:ident, $uniform:ident in $($bits:literal)|+, |$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
        match $uniform {
            $($bits => for &[result, a, b, c] in $items {
                let $a = $machine.operand(a, $bits & 1 != 0);
                let $b = $machine.operand(b, $bits & 2 != 0);
                let $c = $machine.operand(c, $bits & 4 != 0);
                $machine.store(result, $body);
            },)+
            _ => unreachable!("the graph puts no uniform operand there"),
        }
    };
}

/// Covers `0..count` with calls of a method that takes a constant number of them at a time.
macro_rules! in_blocks {
    ($count:expr, $wide:expr, $machine:ident.$method:ident($($argument:expr),*)) => {{
        let mut done = 0;
        while done < $count {
            done += match $count - done {
                12.. if $wide => $machine.$method::<12>(done, $($argument),*),
                1 => $machine.$method::<1>(done, $($argument),*),
                2 => $machine.$method::<2>(done, $($argument),*),
                3 => $machine.$method::<3>(done, $($argument),*),
                4 | 7 | 8 => $machine.$method::<4>(done, $($argument),*),
                5 | 9 | 10 => $machine.$method::<5>(done, $($argument),*),
                _ => $machine.$method::<6>(done, $($argument),*),
            };
        }
    }};
}

impl<S: Simd, const V: usize> Machine<'_, S, V> {
    #[inline(always)]
    fn row(&self, slot: Slot) -> &Row {
        // SAFETY: the scheduler numbers slots below `code.frame()`, and `run` checked the length.
        unsafe { self.frame.get_unchecked(slot as usize) }
    }

    #[inline(always)]
    fn store(&mut self, slot: Slot, value: Lanes<S, V>) {
        // SAFETY: as in `row`.
        *unsafe { self.frame.get_unchecked_mut(slot as usize) } = value.row();
    }

    #[inline(always)]
    fn uniform(&self, index: usize) -> Lanes<S, V> {
        // SAFETY: the scheduler took the index from the packed uniforms, whose length `run` checked.
        Lanes::splat(self.simd, *unsafe { self.uniforms.get_unchecked(index) })
    }

    #[inline(always)]
    fn load(&self, slot: Slot) -> Lanes<S, V> {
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
                Instruction::Dense { matrix, transposed: false, inputs, outputs } => {
                    let place = (matrix.start, matrix.stride, 1);
                    in_blocks!(outputs.len(), V == 1, self.dense(place, inputs, outputs));
                }
                Instruction::Dense { matrix, transposed: true, inputs, outputs } => {
                    let place = (matrix.start, 1, matrix.stride);
                    in_blocks!(outputs.len(), V == 1, self.dense(place, inputs, outputs));
                }
                Instruction::Lookup { table, index, outputs } => {
                    self.lookup(table, *index, outputs)
                }
                Instruction::Outer { sums: region, left, right } if sums.per_sample => {
                    self.outer_per_sample(&mut sums.matrices, region, left, right);
                }
                Instruction::Outer { sums: region, left, right } => {
                    for (block, right) in right.chunks(LANES).enumerate() {
                        transpose(self.simd, self.frame, right, &mut sums.transposed);
                        let region = Region { start: region.start + block * LANES, ..*region };
                        in_blocks!(
                            left.len(),
                            V == 1,
                            self.outer(sums, &region, left, right.len())
                        );
                    }
                }
                Instruction::Scatter { sums: region, index, values } => {
                    self.scatter(sums, region, *index, values);
                }
                Instruction::Accumulate { product, items } => {
                    for &[sum, a, b] in items {
                        let sum = &mut sums.scalars[sum as usize];
                        let (so_far, a) = (Lanes::load(self.simd, sum), self.load(a));
                        *sum = if *product { a.mul_add(self.load(b), so_far) } else { a + so_far }
                            .row();
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn map(&mut self, op: Op, uniform: u8, items: &[[u32; 4]]) {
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
            Op::Select => {
                map!(self, items, uniform in 0 | 1 | 2 | 3 | 4 | 5 | 6, |a, b, c| a.if_equal(zero, c, b));
            }
            Op::Log | Op::Log1p | Op::Erf | Op::Atan2 | Op::Pow => {
                for &[result, a, b, _] in items {
                    let (a, b) =
                        (self.operand(a, uniform & 1 != 0), self.operand(b, uniform & 2 != 0));
                    self.frame[result as usize] = lane_by_lane(op, a.row(), b.row());
                }
            }
        }
    }

    /// Outputs `first..first + N` of a dense product, accumulated in registers. The matrix is
    /// given by its start and the distances between its entries for successive inputs and outputs.
    #[inline(always)]
    fn dense<const N: usize>(
        &mut self,
        first: usize,
        (start, by_input, by_output): (usize, usize, usize),
        inputs: &[Slot],
        outputs: &[Slot],
    ) -> usize {
        let mut totals = [Lanes::splat(self.simd, 0.0); N];
        self.ahead.advance(inputs.len());
        let mut entry = start + first * by_output;
        for &input in inputs {
            let x = self.load(input);
            for (column, total) in totals.iter_mut().enumerate() {
                *total = x.mul_add(self.uniform(entry + column * by_output), *total);
            }
            entry += by_input;
        }
        let outputs = &outputs[first..first + N];
        for column in 0..N {
            self.store(outputs[column], totals[column]);
        }
        N
    }

    /// Rows `first..first + N` of an outer product summed over the samples, for up to 16 columns.
    /// The right operand has been transposed, so here the lanes run over columns.
    #[inline(always)]
    fn outer<const N: usize>(
        &self,
        first: usize,
        sums: &mut Sums,
        region: &Region,
        left: &[Slot],
        columns: usize,
    ) -> usize {
        let (left, right) = (&left[first..first + N], &sums.transposed[..LANES]);
        let (stride, start) =
            (region.stride / LANES, (region.start + first * region.stride) / LANES);
        let sums = &mut sums.matrices[start..=start + (N - 1) * stride];
        let mut totals = [Lanes::<S, V>::splat(self.simd, 0.0); N];
        let mut rows = [self.row(left[0]); N];
        for i in 0..N {
            totals[i] = Lanes::load(self.simd, &sums[i * stride]);
            rows[i] = self.row(left[i]);
        }
        macro_rules! over_parts {
            ($parts:expr) => {
                for (lane, right) in right.iter().enumerate() {
                    let right = Lanes::<S, V>::load(self.simd, right).parts;
                    for i in 0..N {
                        let (x, total) =
                            (self.simd.splat_f32s(rows[i].0[lane]), &mut totals[i].parts);
                        for part in 0..$parts {
                            total[part] = self.simd.mul_add_e_f32s(x, right[part], total[part]);
                        }
                    }
                }
            };
        }
        if V > 1 && columns <= LANES / 2 {
            over_parts!(V / 2);
        } else {
            over_parts!(V);
        }
        for i in 0..N {
            sums[i * stride] = totals[i].row();
        }
        N
    }

    #[inline(always)]
    fn outer_per_sample(&self, sums: &mut [Row], region: &Region, left: &[Slot], right: &[Slot]) {
        for (&left, sums) in left.iter().zip(sums[region.start..].chunks_mut(region.stride)) {
            let x = self.load(left);
            for (&right, sum) in right.iter().zip(sums) {
                *sum = x.mul_add(self.load(right), Lanes::load(self.simd, sum)).row();
            }
        }
    }

    /// Where each sample's row of a table starts. An index outside the table takes the nearest row.
    #[inline(always)]
    fn row_starts(&self, table: &Region, index: Slot) -> [u32; LANES] {
        let index = self.load(index);
        let inside = index.of(0.0).if_less(index, index, index.of(0.0));
        // Adding 2²³ leaves a whole number in the fraction bits.
        let shifted = inside.at_most(index.of((table.rows - 1) as f32)) + index.of(8_388_608.0);
        let mut starts: [u32; LANES] = bytemuck::cast(shifted.row().0);
        for start in &mut starts {
            *start = table.start as u32 + (*start & 0x7f_ffff) * table.stride as u32;
        }
        starts
    }

    #[inline(always)]
    fn lookup(&mut self, table: &Region, index: Slot, outputs: &[Slot]) {
        let starts = self.row_starts(table, index);
        let (fours, _) = outputs.as_chunks::<4>();
        for (four, slots) in fours.iter().enumerate() {
            let columns = gather_four(self.simd, &self.uniforms[4 * four..], &starts);
            for column in 0..4 {
                self.frame[slots[column] as usize] = columns[column];
            }
        }
        for (column, &output) in outputs.iter().enumerate().skip(4 * fours.len()) {
            for (value, start) in self.frame[output as usize].0.iter_mut().zip(starts) {
                *value = self.uniforms[start as usize + column];
            }
        }
    }

    #[inline(always)]
    fn scatter(&self, sums: &mut Sums, region: &Region, index: Slot, values: &[Slot]) {
        let (starts, mut done) = (self.row_starts(region, index), 0);
        while !sums.per_sample
            && let Some(&[a, b, c, d]) = values[done..].first_chunk()
        {
            let columns = [self.row(a), self.row(b), self.row(c), self.row(d)];
            scatter_four(self.simd, &mut Sums::flat(&mut sums.matrices)[done..], &starts, columns);
            done += 4;
        }
        for (column, &value) in values.iter().enumerate().skip(done) {
            for (lane, start) in starts.into_iter().enumerate() {
                let place = start as usize + column;
                *if sums.per_sample {
                    &mut sums.matrices[place].0[lane]
                } else {
                    &mut Sums::flat(&mut sums.matrices)[place]
                } += self.row(value).0[lane];
            }
        }
    }
}

/// The operations that models seldom use, through the standard library.
#[inline(never)]
fn lane_by_lane(op: Op, a: Row, b: Row) -> Row {
    Row(std::array::from_fn(|lane| op.apply(a.0[lane], b.0[lane], 0.0)))
}
