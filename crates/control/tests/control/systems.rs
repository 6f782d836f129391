use burn::module::Param;
use burn::prelude::*;
use cotangent::ops::columns;
use cotangent::state::{Block, BlockKind, System};
use cotangent::{Dynamics, Origin, Plant, Shift};
use cotangent_control::{ControlModel, Cost, PlanConfig, Ranges};
use cotangent_dataset::simulate::{Options, Simulator};

/// A simulator, and the defaults that a short log of it gives.
pub struct Truth {
    pub simulator: Simulator,
    pub plant: Plant,
    pub ranges: Ranges,
    pub cost: Cost,
}

impl Truth {
    pub fn of(name: &str) -> Self {
        let simulator = Simulator::named(name).unwrap();
        let plant =
            Plant { system: simulator.system(), period: simulator.default_step().max(0.025) };
        let runs = simulator.run(&Options { runs: 16, ..Options::default() }).unwrap();
        let rows = runs.iter().flat_map(|run| (0..run.len()).map(|k| (run.state(k), run.ports(k))));
        let ranges = Ranges::of(rows);
        let cost = Cost::from_ranges(&plant.system, &ranges).unwrap();
        Self { simulator, plant, ranges, cost }
    }

    /// One Runge–Kutta step of the true field.
    pub fn model(&self) -> ControlModel {
        let (simulator, period) = (self.simulator.clone(), self.plant.period);
        let step = move |state: &[f64], ports: &[f64]| {
            let (mut next, mut slope) = (state.to_vec(), vec![0.0; state.len()]);
            for (ahead, weight) in [(0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
                let at: Vec<_> =
                    state.iter().zip(&slope).map(|(x, k)| x + ahead * period * k).collect();
                slope = simulator.field(&at, ports);
                next.iter_mut().zip(&slope).for_each(|(x, k)| *x += weight * period / 6.0 * k);
            }
            next
        };
        ControlModel::from_fn(&self.plant, step).unwrap()
    }

    pub fn plan_config(&self) -> PlanConfig {
        PlanConfig::new(self.cost.clone(), self.ranges.ports.clone())
    }

    /// The state after running a policy of the step's index and the state.
    pub fn run(
        &self,
        start: &[f64],
        seconds: f64,
        mut policy: impl FnMut(usize, &[f64]) -> Vec<f64>,
    ) -> Vec<f64> {
        (0..(seconds / self.plant.period).round() as usize).fold(start.to_vec(), |state, step| {
            self.simulator.flow(&state, &policy(step, &state), self.plant.period).unwrap()
        })
    }
}

/// The simulator's cartpole as a burn module, with one Runge–Kutta step.
#[derive(Module, Debug)]
pub struct Cartpole {
    gravity: Param<Tensor<2>>,
    #[module(skip)]
    plant: Plant,
}

impl Cartpole {
    pub fn new(plant: &Plant) -> Self {
        let gravity = Param::from_tensor(Tensor::from_floats([[9.81]], &Device::flex()));
        Self { gravity, plant: plant.clone() }
    }

    fn field(&self, state: Tensor<2>, force: Tensor<2>) -> Tensor<2> {
        let [speed, angle, rate] = [1, 2, 3].map(|entry| columns(&state, entry..entry + 1));
        let (sine, coupling) = (angle.clone().sin() * 5.0, angle.cos() * 5.0);
        let push = force + sine.clone() * rate.clone().square();
        let topple = sine * self.gravity.val();
        let determinant = -coupling.clone().square() + 38.5;
        let cart = (push.clone() * 3.5 - coupling.clone() * topple.clone()) / determinant.clone();
        let pole = (topple * 11.0 - coupling * push) / determinant;
        Tensor::cat(vec![speed, cart, rate, pole], 1)
    }
}

impl Dynamics for Cartpole {
    fn plant(&self) -> &Plant {
        &self.plant
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let (force, period) = (ports.unwrap(), self.plant.period);
        let (mut next, mut slope) = (state.clone(), state.zeros_like());
        for (ahead, weight) in [(0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
            slope = self.field(state.clone() + slope * (ahead * period), force.clone());
            next = next + slope.clone() * (weight * period / 6.0);
        }
        next
    }

    fn origin(&self) -> Origin {
        Origin::new(vec![Shift::Follows(0)])
    }
}

/// A unit mass under a force `u` and a contact force `f`, at 10 Hz.
pub fn slider_plant() -> Plant {
    let block = Block::new(BlockKind::Prismatic, &["x"], &["v"]);
    Plant { system: System::new(vec![block], &["u"], &["f"]).unwrap(), period: 0.1 }
}

pub fn slide(state: &[f64], ports: &[f64]) -> Vec<f64> {
    let force = ports[0] + ports[1];
    vec![state[0] + 0.1 * state[1] + 0.005 * force, state[1] + 0.1 * force]
}

pub fn slider() -> ControlModel {
    ControlModel::from_fn(&slider_plant(), slide).unwrap()
}

/// A body at rest, turned by `yaw` about the vertical.
pub fn hover(position: [f64; 3], yaw: f64) -> Vec<f64> {
    [&position[..], &[(yaw / 2.0).cos(), 0.0, 0.0, (yaw / 2.0).sin()], &[0.0; 6]].concat()
}
