//! Reading and writing a machine's hidden entries during one step.

use burn::prelude::*;

use crate::ops::columns;

/// Hands out the hidden entries in order, and collects their next values in the same order.
///
/// The first entry is zero until a step has been taken. The others then stand for a machine at
/// rest, so that a state whose hidden entries are all zero is a right start.
pub struct Memory {
    state: Tensor<2>,
    first: usize,
    taken: usize,
    next: Vec<Tensor<2>>,
}

impl Memory {
    /// The entries of `state` from `first` on.
    pub fn new(state: &Tensor<2>, first: usize) -> Self {
        Self { state: state.clone(), first, taken: first + 1, next: Vec::new() }
    }

    /// The next entries, or `at_rest` before the first step.
    pub fn take(&mut self, at_rest: Tensor<2>) -> Tensor<2> {
        let range = self.taken..self.taken + at_rest.dims()[1];
        self.taken = range.end;
        let is_fresh = columns(&self.state, self.first..self.first + 1).equal_scalar(0.0);
        columns(&self.state, range).mask_where(is_fresh.expand(at_rest.dims()), at_rest)
    }

    /// The next entries as the `count` earlier values of something that rests at `value`.
    pub fn take_earlier(&mut self, value: &Tensor<2>, count: usize) -> Option<Tensor<2>> {
        (count > 0).then(|| self.take(Tensor::cat(vec![value.clone(); count], 1)))
    }

    pub fn keep(&mut self, values: impl Into<Option<Tensor<2>>>) {
        self.next.extend(values.into());
    }

    /// The next values of all entries, if there are any.
    pub fn next(self) -> Vec<Tensor<2>> {
        let started = self.next.first().map(|kept| columns(kept, 0..1).ones_like());
        started.into_iter().chain(self.next).collect()
    }
}

/// The names of one entry for each column.
pub fn names<'a>(what: &'a str, columns: &'a [String]) -> impl Iterator<Item = String> + 'a {
    columns.iter().map(move |column| format!("{column}.{what}"))
}

/// The names of the `count` earlier values of each column.
pub fn earlier_names(columns: &[String], count: usize) -> impl Iterator<Item = String> {
    (1..=count).flat_map(move |age| columns.iter().map(move |name| format!("{name}.past{age}")))
}
