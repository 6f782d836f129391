//! The point from which a model's states are measured, so that `f32` keeps its precision.
//!
//! At 5,000 km the values of an `f32` lie half a metre apart, which is more than most things move
//! in a step. Training, prediction, control and the exports therefore subtract a nearby origin in
//! `f64`, run the model on what is left, and add the origin to the result.

use std::f64::consts::TAU;

use cotangent_state::{BlockKind, Placed, System};

use crate::Dynamics;

/// A position gets a datum once its mean is this many standard deviations from zero. Nearer than
/// that, the offset costs at most four of the 24 bits of an `f32`.
const FAR: f64 = 16.0;

/// What is subtracted from one entry of the state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shift {
    /// A constant near the training data. The step depends on it, so the model must implement
    /// [`Dynamics::measured_from`] unless it is zero.
    Datum(f64),
    /// The nearest whole number of turns, on which the step does not depend.
    Turns,
    /// The value of the given entry of the state, which may be this one. The step does not change
    /// when all entries that follow it move together.
    Follows(usize),
}

impl Shift {
    /// Nothing is subtracted.
    pub const NONE: Self = Self::Datum(0.0);

    /// The datum of a displacement with this mean and standard deviation in the training data: the
    /// mean if it is far from zero, and otherwise none. A constant counts as having a spread of 1.
    pub fn for_length(mean: f64, std: f64) -> Self {
        let spread = if std > 0.0 { std } else { 1.0 };
        if mean.abs() > FAR * spread { Self::Datum(mean) } else { Self::NONE }
    }

    /// The same in whole turns, for an angle whose turns the model tells apart.
    pub fn for_winding(mean: f64, std: f64) -> Self {
        match Self::for_length(mean, std) {
            Self::Datum(datum) if datum.abs() > TAU => Self::Datum(whole_turns(datum)),
            _ => Self::NONE,
        }
    }

    /// The constant that is subtracted, which is zero for a shift that depends on the state.
    pub fn datum(self) -> f64 {
        if let Self::Datum(datum) = self { datum } else { 0.0 }
    }
}

fn whole_turns(angle: f64) -> f64 {
    (angle / TAU).round() * TAU
}

/// A [`Shift`] for each entry of the state. Entries past those given have none, so the default
/// subtracts nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    shifts: Vec<Shift>,
}

impl Origin {
    /// Takes the shifts of the state's first entries.
    pub fn new(shifts: Vec<Shift>) -> Self {
        Self { shifts }
    }

    /// Whole turns for every angle, and `of_length(entry)` for each displacement. All bodies get
    /// the first body's shifts, which keeps the distances between them.
    pub fn periodic(system: &System, of_length: impl Fn(usize) -> Shift) -> Self {
        let mut shifts = vec![Shift::NONE; system.state_width()];
        let mut first_body = None;
        for Placed { block, position, .. } in system.blocks() {
            match block.kind {
                BlockKind::Revolute => shifts[position].fill(Shift::Turns),
                BlockKind::Prismatic => position.for_each(|i| shifts[i] = of_length(i)),
                BlockKind::Body(_) => {
                    let first = *first_body.get_or_insert(position.start);
                    (0..3).for_each(|axis| shifts[position.start + axis] = of_length(first + axis));
                }
                BlockKind::Sphere | BlockKind::Output => {}
            }
        }
        Self { shifts }
    }

    /// The shift of one entry.
    pub fn shift(&self, entry: usize) -> Shift {
        self.shifts.get(entry).copied().unwrap_or(Shift::NONE)
    }

    /// The [constant](Shift::datum) of each of the first `width` entries.
    pub fn datum(&self, width: usize) -> Vec<f64> {
        (0..width).map(|entry| self.shift(entry).datum()).collect()
    }

    /// The values to subtract from `state` and from states near it.
    ///
    /// # Panics
    /// If an entry follows one that `state` does not have.
    pub fn at(&self, state: &[f64]) -> Vec<f64> {
        let value = |entry: usize| match self.shift(entry) {
            Shift::Datum(datum) => datum,
            Shift::Turns => whole_turns(state[entry]),
            Shift::Follows(anchor) => state[anchor],
        };
        (0..state.len()).map(value).collect()
    }

    /// The same with no shift on some entries.
    #[must_use]
    pub fn except(mut self, entries: &[usize]) -> Self {
        let listed = self.shifts.iter_mut().enumerate().filter(|pair| entries.contains(&pair.0));
        listed.for_each(|(_, shift)| *shift = Shift::NONE);
        self
    }

    /// An origin that suits the models of both. Where they have different datums, this one's stays.
    pub fn shared_with(&self, other: &Self) -> Self {
        let shared = |(entry, &own): (usize, &Shift)| match own {
            Shift::Datum(_) => own,
            _ if own == other.shift(entry) => own,
            _ => Shift::Datum(other.shift(entry).datum()),
        };
        Self { shifts: self.shifts.iter().enumerate().map(shared).collect() }
    }
}

/// A model that is ready to run in `f32` on states from which an origin has been subtracted.
///
/// With `o = origin.at(x)`, the original model's step from `x` is `model.step(x − o) + o`.
#[derive(Clone, Debug)]
pub struct Centred<M> {
    /// The model, with the original's parameters, for states measured from the origin's datum.
    pub model: M,
    /// What to subtract.
    pub origin: Origin,
}

impl<M: Dynamics> Centred<M> {
    /// Centres a model. One that does not implement [`Dynamics::measured_from`] gets no datum.
    pub fn of(model: &M) -> Self {
        let mut origin = model.origin();
        let datum = origin.datum(model.plant().system.state_width());
        let has_datum = datum.iter().any(|&value| value != 0.0);
        let moved = has_datum.then(|| model.measured_from(&datum)).flatten();
        if moved.is_none() {
            let datums = origin.shifts.iter_mut().filter(|shift| matches!(shift, Shift::Datum(_)));
            datums.for_each(|shift| *shift = Shift::NONE);
        }
        Self { model: moved.unwrap_or_else(|| model.clone()), origin }
    }
}
