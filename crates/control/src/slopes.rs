//! The linear models on which feedback is designed.
//!
//! Dry friction is steep at rest and flat everywhere else, and a dead zone is flat only at its
//! centre. A gain that is designed on such a slope fails as soon as the joint moves. Each entry of
//! these models is therefore the median over some nearby speeds and inputs, which leaves out whatever
//! is narrow and keeps whatever is smooth.

use crate::model::{Linear, Path};
use crate::{ControlModel, Cost, Matrix};

/// The points that are tried, in steps from a knot's own.
const OFFSETS: [f64; 5] = [-2.0, -1.0, 0.0, 1.0, 2.0];
/// A step, as a share of the speed's scale in the cost, and at most in SI units.
const STEP: (f64, f64) = (0.15, 0.2);
/// The same for an input, as a share of its scale, and at most of its own size or of 1.
const INPUT_STEP: f64 = 0.03;

impl ControlModel {
    /// The linear model of every step of a path, without the slope of dry friction.
    pub(crate) fn slopes(&mut self, path: &Path, cost: &Cost) -> Vec<Linear> {
        let speeds = self.tangent.speeds(true);
        let all = OFFSETS.map(|offset| {
            let mut moved = path.clone();
            for state in moved.states.chunks_mut(path.state_width) {
                for &(entry, place) in &speeds {
                    state[entry] += offset * (STEP.0 / cost.state[place].sqrt()).min(STEP.1);
                }
            }
            for ports in moved.ports.chunks_mut(path.port_width) {
                for (port, weight) in ports.iter_mut().zip(&cost.input) {
                    *port += offset * INPUT_STEP * weight.sqrt().recip().min(port.abs().max(1.0));
                }
            }
            self.linearise(&moved)
        });
        let of_knot = |knot: usize| Linear {
            a: median(all.each_ref().map(|each| &each[knot].a)),
            b: median(all.each_ref().map(|each| &each[knot].b)),
        };
        (0..path.steps()).map(of_knot).collect()
    }

    /// The same for a single step.
    pub(crate) fn slopes_at(&mut self, state: &[f64], ports: &[f64], cost: &Cost) -> Linear {
        let path = self.one_step(state, ports);
        self.slopes(&path, cost).remove(0)
    }
}

fn median(all: [&Matrix; OFFSETS.len()]) -> Matrix {
    all[0].map_with_location(|i, j, _| {
        let mut entries = all.map(|matrix| matrix[(i, j)]);
        entries.sort_by(f64::total_cmp);
        entries[entries.len() / 2]
    })
}
