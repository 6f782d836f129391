//! The way from the graph's `state` to the program's arguments, and back to `next_state`.

use std::f64::consts::TAU;

use cotangent::{Origin, Shift};

use super::builder::{Builder, Name};
use super::messages::{DOUBLE, FLOAT, Graph};
use crate::Precision;

/// The input `state`, from which an origin has been subtracted.
pub struct State {
    data_type: i32,
    width: usize,
    origin: Option<Name>,
}

impl State {
    /// Adds the input, and makes it the builder's next values.
    pub fn new(builder: &mut Builder, origin: &Origin, precision: Precision, width: usize) -> Self {
        let data_type = if precision == Precision::Double { DOUBLE } else { FLOAT };
        let input = builder.input("state", data_type, width);
        let origin = match precision {
            Precision::Single => rounded_datum(builder, origin, width),
            Precision::Double => Some(whole_origin(builder, origin, input, width)),
        };
        let mut state = origin.map_or(input, |origin| builder.node("Sub", &[input, origin]));
        if data_type != FLOAT {
            state = builder.node_with("Cast", &[state], ("to", FLOAT));
        }
        builder.define(state, width);
        Self { data_type, width, origin }
    }

    /// The graph whose output `next_state` is these values with the origin added again.
    pub fn finish(self, mut builder: Builder, values: &[usize]) -> Graph {
        let mut next = builder.columns(values);
        if self.data_type != FLOAT {
            next = builder.node_with("Cast", &[next], ("to", self.data_type));
        }
        let next = self.origin.map_or(next, |origin| builder.node("Add", &[next, origin]));
        builder.finish("next_state", next, self.data_type, self.width)
    }
}

/// The datum in `f32`, unless it is zero. The other shifts gain nothing on a rounded state.
fn rounded_datum(builder: &mut Builder, origin: &Origin, width: usize) -> Option<Name> {
    let datum: Vec<_> = origin.datum(width).into_iter().map(|datum| datum as f32).collect();
    datum.iter().any(|&datum| datum != 0.0).then(|| builder.floats(&[width], &datum))
}

/// [`Origin::at`] of each row of `state`, in `f64`.
fn whole_origin(builder: &mut Builder, origin: &Origin, state: Name, width: usize) -> Name {
    let (mut turns, mut follows) = (vec![0.0; width], vec![0.0; width]);
    let mut anchors: Vec<_> = (0..width).collect();
    for entry in 0..width {
        match origin.shift(entry) {
            Shift::Datum(_) => {}
            Shift::Turns => turns[entry] = TAU,
            Shift::Follows(anchor) => (follows[entry], anchors[entry]) = (1.0, anchor),
        }
    }
    let mut sum = builder.doubles(&[width], &origin.datum(width));
    let mut add = |builder: &mut Builder, values: Name, factors: &[f64]| {
        let factors = builder.doubles(&[width], factors);
        let term = builder.node("Mul", &[values, factors]);
        sum = builder.node("Add", &[sum, term]);
    };
    if turns.contains(&TAU) {
        let turn = builder.doubles(&[], &[TAU]);
        let in_turns = builder.node("Div", &[state, turn]);
        let whole = builder.node("Round", &[in_turns]);
        add(builder, whole, &turns);
    }
    if follows.contains(&1.0) {
        let anchors = builder.integers(&[width], &anchors);
        let followed = builder.node_with("Gather", &[state, anchors], ("axis", 1));
        add(builder, followed, &follows);
    }
    sum
}
