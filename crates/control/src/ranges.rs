use std::f64::consts::TAU;

use cotangent::state::{Quantity, System};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{ControlError, ControlModel, Plan};

/// The share of a range by which a plan may pass it unremarked, so that a plan that starts at
/// the edge of the data, such as at rest, does not count as leaving it.
const SLACK: f64 = 0.01;

/// The lowest and highest value of each column in the training data, as `model.json` lists them
/// under `ranges`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranges {
    /// `[low, high]` for each entry of the state.
    pub state: Vec<[f64; 2]>,
    /// `[low, high]` for each port.
    pub ports: Vec<[f64; 2]>,
}

/// A column in which a plan leaves the training data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Excursion {
    /// The column's name.
    pub column: String,
    /// The plan's value that lies furthest outside.
    pub value: f64,
    /// When the plan takes that value, in s.
    pub time: f64,
    /// The range of the training data.
    pub range: [f64; 2],
}

fn outside(value: f64, [low, high]: [f64; 2]) -> f64 {
    ((low - value).max(value - high) - SLACK * (high - low) - 1e-6).max(0.0)
}

impl Ranges {
    /// The ranges of some samples, each a state and its ports.
    pub fn of<'a>(samples: impl IntoIterator<Item = (&'a [f64], &'a [f64])>) -> Self {
        let mut all = Self { state: Vec::new(), ports: Vec::new() };
        for (state, ports) in samples {
            for (ranges, values) in [(&mut all.state, state), (&mut all.ports, ports)] {
                ranges.resize(values.len(), [f64::INFINITY, f64::NEG_INFINITY]);
                for ([low, high], &value) in ranges.iter_mut().zip(values) {
                    (*low, *high) = (low.min(value), high.max(value));
                }
            }
        }
        all
    }

    /// The columns in which a plan leaves these ranges, and so asks the model to extrapolate.
    ///
    /// A quaternion may have either sign, and an angle may be off by whole turns if the model
    /// does not tell them apart.
    pub fn excursions(
        &self,
        model: &mut ControlModel,
        plan: &Plan,
    ) -> Result<Vec<Excursion>, ControlError> {
        let system = model.plant().system.clone();
        self.check(&system)?;
        let ranges = [&self.state[..], &self.ports].concat();
        let mut angles: Vec<_> = model.tangent.angles().collect();
        angles.retain(|&entry| is_periodic(model, plan, entry));
        let mut attitudes = system.groups();
        attitudes.retain(|group| group.quantity == Quantity::Attitude);

        let mut worst = vec![(0.0, 0.0, 0); ranges.len()];
        for knot in 0..=plan.steps() {
            let row = [plan.state(knot), plan.ports(knot)].concat();
            let mut excess: Vec<_> =
                row.iter().zip(&ranges).map(|(&x, &r)| outside(x, r)).collect();
            for &entry in &angles {
                let middle = (ranges[entry][0] + ranges[entry][1]) / 2.0;
                let nearest = row[entry] - crate::tangent::turns(row[entry] - middle);
                excess[entry] = outside(nearest, ranges[entry]);
            }
            for group in &attitudes {
                if group.entries.clone().all(|entry| outside(-row[entry], ranges[entry]) == 0.0) {
                    excess[group.entries.clone()].fill(0.0);
                }
            }
            for ((worst, excess), value) in worst.iter_mut().zip(excess).zip(row) {
                if excess > worst.0 {
                    *worst = (excess, value, knot);
                }
            }
        }
        let columns = system.state_names().chain(system.port_names()).zip(ranges).zip(worst);
        let found = columns.filter(|(_, worst)| worst.0 > 0.0);
        Ok(found
            .map(|((name, range), (_, value, knot))| Excursion {
                column: name.into(),
                value,
                time: knot as f64 * model.plant().period,
                range,
            })
            .collect())
    }

    pub(crate) fn check(&self, system: &System) -> Result<(), ControlError> {
        let ordered = |&[low, high]: &[f64; 2]| low <= high && (high - low).is_finite();
        let (state, ports) = (system.state_width(), system.port_width());
        require(
            (self.state.len(), self.ports.len()) == (state, ports)
                && self.state.iter().chain(&self.ports).all(ordered),
            "the ranges",
            || format!("need a finite [low, high] for {state} state entries and {ports} ports"),
        )
    }
}

/// Whether one more turn of a joint leaves the model's step alone, halfway through the plan.
fn is_periodic(model: &mut ControlModel, plan: &Plan, entry: usize) -> bool {
    let (state, ports) = (plan.state(plan.steps() / 2), plan.ports(plan.steps() / 2));
    let mut turned = state.to_vec();
    turned[entry] += TAU;
    let (next, other) = (model.step(state, ports), model.step(&turned, ports));
    model.tangent.distance(&next, &other) <= 1e-5 + 1e-3 * model.tangent.distance(&next, state)
}
