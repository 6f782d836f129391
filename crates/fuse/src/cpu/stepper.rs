//! Single steps on the calling thread, with no allocation.

use pulp::Arch;

use super::kernels::run;
use super::lanes::{LANES, Row};
use super::prefetch::Prefetch;
use super::sums::Sums;
use crate::code::{Code, Slot, index_of};

/// Code with its weights bound and a frame of its own.
#[derive(Debug)]
pub(crate) struct Bound {
    arch: Arch,
    code: Code,
    uniforms: Vec<f32>,
    frame: Vec<Row>,
}

impl Bound {
    pub fn new(code: Code, weights: &[f32]) -> Self {
        let uniforms = code.prologue.evaluate(weights);
        Self { arch: Arch::new(), frame: vec![Row::default(); code.frame()], uniforms, code }
    }

    pub fn step(&mut self, arguments: &[f32], next: &mut [f32]) {
        let carried = self.code.carried;
        for (arguments, next) in self.tiles(arguments, next, carried) {
            self.forward(arguments);
            self.scatter(&self.code.forward.results, next, carried);
        }
    }

    /// One forward pass a tile, then one backward pass over its tape for each row.
    pub fn linearise(&mut self, arguments: &[f32], jacobians: &mut [f32]) {
        let width = self.code.forward.arguments.len();
        let size = self.code.carried * width;
        for (arguments, jacobians) in self.tiles(arguments, jacobians, size) {
            self.forward(arguments);
            for row in 0..self.code.carried {
                let Self { arch, code, uniforms, frame } = self;
                for (index, &slot) in code.backward.arguments.iter().enumerate() {
                    frame[index_of(slot)] = Row([f32::from(index == row); LANES]);
                }
                run(
                    *arch,
                    code,
                    &code.backward,
                    uniforms,
                    frame,
                    &mut Sums::default(),
                    Prefetch::default(),
                );
                self.scatter(&self.code.backward.results, &mut jacobians[row * width..], size);
            }
        }
    }

    /// Each tile's arguments, with the room for its results at `size` values a sample.
    fn tiles<'a>(
        &self,
        arguments: &'a [f32],
        results: &'a mut [f32],
        size: usize,
    ) -> impl Iterator<Item = (&'a [f32], &'a mut [f32])> + use<'a> {
        let width = self.code.forward.arguments.len();
        assert!(
            arguments.len().is_multiple_of(width)
                && results.len() == arguments.len() / width * size,
            "each sample has {width} arguments and {size} results",
        );
        arguments.chunks(LANES * width).zip(results.chunks_mut(LANES * size))
    }

    /// Spare lanes repeat the first sample.
    fn forward(&mut self, arguments: &[f32]) {
        let Self { arch, code, uniforms, frame } = self;
        let slots = &code.forward.arguments;
        for (index, &slot) in slots.iter().enumerate() {
            let mut row = [arguments[index]; LANES];
            row.iter_mut().zip(arguments.chunks(slots.len())).for_each(|(x, all)| *x = all[index]);
            frame[index_of(slot)] = Row(row);
        }
        run(*arch, code, &code.forward, uniforms, frame, &mut Sums::default(), Prefetch::default());
    }

    /// Copies slots to each sample's place in `results`; the places lie `pitch` apart.
    fn scatter(&self, slots: &[Slot], results: &mut [f32], pitch: usize) {
        for (lane, sample) in results.chunks_mut(pitch).enumerate() {
            let places = sample.iter_mut().zip(slots);
            places.for_each(|(place, &slot)| *place = self.frame[index_of(slot)].0[lane]);
        }
    }
}
