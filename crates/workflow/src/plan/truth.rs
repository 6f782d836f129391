//! Running a plan and its feedback on a built-in true system.

use cotangent::Plant;
use cotangent::state::{BlockKind, Frame, Quantity, System};
use cotangent_control::{ControlModel, Plan};
use cotangent_dataset::simulate::Simulator;

use crate::error::Error;

/// A simulator whose columns are matched with a model's.
pub struct TrueSystem {
    simulator: Simulator,
    period: f64,
    /// The model's entry for each of the simulator's, in the state and in the ports.
    state: Vec<usize>,
    ports: Vec<usize>,
}

/// Where each wanted name is among the given: by name if all are there, and otherwise in order.
fn places<'a>(
    wanted: impl Iterator<Item = &'a str>,
    given: impl Iterator<Item = &'a str>,
) -> Option<Vec<usize>> {
    let (wanted, given): (Vec<_>, Vec<_>) = (wanted.collect(), given.collect());
    let named = wanted.iter().map(|name| given.iter().position(|other| other == name));
    (wanted.len() == given.len())
        .then(|| named.collect::<Option<_>>().unwrap_or_else(|| (0..given.len()).collect()))
}

fn quantities(system: &System) -> Vec<Quantity> {
    system.groups().iter().flat_map(|group| vec![group.quantity; group.entries.len()]).collect()
}

fn frames(system: &System) -> Vec<[Frame; 2]> {
    let of_body = |kind| match kind {
        BlockKind::Body(body) => Some([body.velocity_frame, body.angular_velocity_frame]),
        _ => None,
    };
    system.blocks().filter_map(|placed| of_body(placed.block.kind)).collect()
}

fn picked<T: Copy>(values: &[T], places: &[usize]) -> Vec<T> {
    places.iter().map(|&place| values[place]).collect()
}

impl TrueSystem {
    /// Matches the columns by name, or else in order.
    ///
    /// # Errors
    /// If the simulator has another state or other ports.
    pub fn new(simulator: Simulator, plant: &Plant) -> Result<Self, Error> {
        let (truth, model) = (simulator.system(), &plant.system);
        let state = places(truth.state_names(), model.state_names())
            .filter(|state| picked(&quantities(model), state) == quantities(&truth));
        let ports = places(truth.port_names(), model.port_names());
        match (state, ports) {
            (Some(state), Some(ports))
                if model.contact().is_empty() && frames(model) == frames(&truth) =>
            {
                Ok(Self { simulator, period: plant.period, state, ports })
            }
            _ => {
                let [truth, model] = [&truth, model].map(|system| {
                    system.state_names().chain(system.port_names()).collect::<Vec<_>>().join(", ")
                });
                let name = simulator.name();
                Err(Error::input(format!(
                    "--simulate {name} does not have the model's state and ports"
                ))
                .help(format!(
                    "it has {truth} and the model has {model}; kinds and frames must agree too"
                )))
            }
        }
    }

    /// The simulator's name.
    pub fn name(&self) -> &str {
        self.simulator.name()
    }

    /// The true state at the plan's start and after each model step, in the model's order.
    ///
    /// # Errors
    /// If the simulation diverges.
    pub fn follow(
        &self,
        plan: &Plan,
        model: &mut ControlModel,
        steps: usize,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let (mut state, mut whole) = (plan.state(0).to_vec(), plan.whole_state(0).to_vec());
        let (mut states, mut firmware) =
            (vec![state.clone()], self.simulator.firmware(self.period));
        // The system has been at rest under the command that holds it there.
        firmware.pass(&picked(plan.resting_ports(), &self.ports));
        for knot in 0..steps {
            let command = plan.actuation(knot, &whole);
            let ports = firmware.pass(&picked(&command, &self.ports));
            let next = self.simulator.flow(&picked(&state, &self.state), &ports, self.period)?;
            self.state.iter().zip(next).for_each(|(&place, value)| state[place] = value);
            whole = model.observe(&whole, &command, &state)?;
            states.push(state.clone());
        }
        Ok(states)
    }
}
