//! The cost of taking a model where its training data was not.

use crate::model::Path;
use crate::{Cost, Tangent, Vector};

/// A step may be this far from the training data for free, or a little further than the motion's ends.
const FREE: (f64, f64) = (2.0, 1.1);
/// The weight of the distance beyond that, beside those of errors that are 1 at their usual size.
const WEIGHT: f64 = 300.0;
/// The step of a finite difference, as a share of the entry's scale.
const NUDGE: f64 = 1e-3;

/// How far each sample lies from a model's training data, given the samples' row-major states and
/// ports. The training data itself is at about 1.
pub type Distances<'a> = dyn Fn(&[f64], &[f64]) -> Vec<f64> + 'a;

/// Each step costs half the square of its residual.
#[derive(Clone, Copy)]
pub(crate) struct Penalty<'a> {
    distances: &'a Distances<'a>,
    free: f64,
}

/// A residual with its slopes by the whole error and by the actuation.
pub(crate) struct Residual {
    pub value: f64,
    pub by_error: Vector,
    pub by_input: Vector,
}

impl<'a> Penalty<'a> {
    /// The penalty on a motion between the ends of `path`, under the ports that hold its goal.
    pub fn new(distances: &'a Distances, tangent: &Tangent, path: &Path, holding: &[f64]) -> Self {
        let ends = [tangent.own(path.state(0)), tangent.own(path.end())].concat();
        let ends = distances(&ends, &holding.repeat(2)).into_iter();
        Self { distances, free: ends.map(|end| FREE.1 * end).fold(FREE.0, f64::max) }
    }

    /// The residual of each sample, which is a whole state and its ports.
    pub fn residuals<'b>(
        &self,
        tangent: &Tangent,
        samples: impl Iterator<Item = (&'b [f64], &'b [f64])>,
    ) -> Vec<f64> {
        let (mut states, mut ports) = (Vec::new(), Vec::new());
        for (state, own) in samples {
            states.extend(tangent.own(state));
            ports.extend(own);
        }
        let residual = |distance: f64| WEIGHT.sqrt() * (distance - self.free).max(0.0);
        (self.distances)(&states, &ports).into_iter().map(residual).collect()
    }

    pub fn along(&self, tangent: &Tangent, path: &Path) -> Vec<f64> {
        self.residuals(tangent, (0..path.steps()).map(|knot| (path.state(knot), path.ports(knot))))
    }

    /// Each step's residual, where that is not zero.
    pub fn linearised(&self, tangent: &Tangent, cost: &Cost, path: &Path) -> Vec<Option<Residual>> {
        let values = self.along(tangent, path);
        let nudges: Vec<_> =
            cost.state.iter().chain(&cost.input).map(|q| NUDGE / q.sqrt()).collect();
        let (errors, mut moved) = (cost.state.len(), Vec::new());
        for knot in (0..values.len()).filter(|&knot| values[knot] > 0.0) {
            for (place, nudge) in nudges.iter().enumerate() {
                let (mut state, mut ports) = (path.state(knot).to_vec(), path.ports(knot).to_vec());
                let mut by = vec![0.0; tangent.whole_width()];
                *if place < errors { &mut by[place] } else { &mut ports[place - errors] } += nudge;
                tangent.displace(&mut state, &by);
                moved.push((state, ports));
            }
        }
        let samples = moved.iter().map(|(state, ports)| (&state[..], &ports[..]));
        let found = if moved.is_empty() { Vec::new() } else { self.residuals(tangent, samples) };
        let mut found = found.chunks(nudges.len());
        let residual = |value: f64| {
            let after = (value > 0.0).then(|| found.next())??;
            let slope = |place: usize| (after[place] - value) / nudges[place];
            let of_error = |place, _| if place < errors { slope(place) } else { 0.0 };
            Some(Residual {
                value,
                by_error: Vector::from_fn(tangent.whole_width(), of_error),
                by_input: Vector::from_fn(cost.input.len(), |input, _| slope(errors + input)),
            })
        };
        values.into_iter().map(residual).collect()
    }
}
