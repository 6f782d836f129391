//! The swing-up tasks, their logs, and the models that are learned from them.

use std::f64::consts::PI;

use clap::value_parser;
use cotangent::Plant;
use cotangent_control::{ControlModel, Cost, Ranges};
use cotangent_dataset::Trajectory;
use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_identify::fit_builtin;
use cotangent_train::{Backend, Session, Split, TrainConfig};
use cotangent_workflow::{Error, control_model};
use serde_json::json;

use crate::console::training_progress;

/// Runge–Kutta steps in one step of the true model. Its error is then far below a learned one's.
const SUBSTEPS: usize = 2;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Domain {
    Cartpole,
    Acrobot,
    Furuta,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// The structured model, with no prior
    Smm,
    /// The black box
    Mlp,
    /// The lifted symplectic network
    Calisym,
    /// The simulator's own equations
    True,
}

impl Domain {
    pub fn name(self) -> &'static str {
        ["cartpole", "acrobot", "furuta"][self as usize]
    }

    /// The hanging state and the upright one.
    pub fn task(self) -> ([f64; 4], [f64; 4]) {
        match self {
            Self::Cartpole => ([0.0, 0.0, PI, 0.0], [0.0; 4]),
            Self::Acrobot => ([0.0; 4], [PI, 0.0, 0.0, 0.0]),
            Self::Furuta => ([0.0; 4], [0.0, PI, 0.0, 0.0]),
        }
    }

    /// The final distance in the paper's Table 1.
    pub fn published(self, kind: Kind) -> Option<f64> {
        let row = match kind {
            Kind::Smm => [1.4e-3, 0.16, 5.2e-3],
            Kind::Mlp => [19.0, 8.4, 6.3],
            Kind::True => [6.4e-4, 1.5e-4, 7.9e-3],
            Kind::Calisym => return None,
        };
        Some(row[self as usize])
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["smm", "mlp", "calisym", "true"][self as usize]
    }
}

#[derive(clap::Args)]
pub struct Sampling {
    /// Runs of 200 transitions in each log, validation included
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = value_parser!(u16).range(1..))]
    runs: u16,
    /// The standard deviation of the logs' sensor noise
    #[arg(long, value_name = "X", default_value_t = 1e-3, allow_hyphen_values = true)]
    noise: f64,
}

/// A log as `simulate` makes it, and the defaults that `plan` would take from it.
pub struct Log {
    pub simulator: Simulator,
    pub plant: Plant,
    pub ranges: Ranges,
    pub cost: Cost,
    runs: Vec<Trajectory>,
    seed: u64,
}

impl Log {
    pub fn new(domain: Domain, sampling: &Sampling, seed: u64) -> Result<Self, Error> {
        let simulator = Simulator::named(domain.name())?;
        let plant = Plant { system: simulator.system(), period: simulator.default_step() };
        let (runs, noise) = (sampling.runs.into(), sampling.noise);
        let runs = simulator.run(&Options { runs, noise, seed, ..Options::default() })?;
        let rows = runs.iter().flat_map(|run| (0..run.len()).map(|k| (run.state(k), run.ports(k))));
        let ranges = Ranges::of(rows);
        let cost = Cost::from_ranges(&plant.system, &ranges)?;
        Ok(Self { simulator, plant, ranges, cost, runs, seed })
    }

    pub fn transitions(&self) -> usize {
        self.runs.iter().map(|run| run.len() - 1).sum()
    }

    /// A model fitted with every setting at its default, or the true one.
    pub fn model(&self, kind: Kind, backend: &Backend) -> Result<ControlModel, Error> {
        if kind == Kind::True {
            let (simulator, step) = (self.simulator.clone(), self.plant.period / SUBSTEPS as f64);
            return Ok(ControlModel::from_fn(&self.plant, move |state, ports| {
                (0..SUBSTEPS)
                    .fold(state.into(), |state, _| runge_kutta(&simulator, state, ports, step))
            })?);
        }
        let model = serde_json::from_value(json!({ kind.name(): {} })).map_err(Error::other)?;
        let config = TrainConfig::new().with_seed(self.seed);
        let mut session = Session::new(backend.clone()).reporting_to(training_progress());
        let split = Split::hold_out(self.runs.clone());
        let fitted = fit_builtin(&model, &self.plant, &split, &config, &mut session)?;
        Ok(control_model(&fitted.model, backend)?)
    }
}

/// A fixed step, unlike the simulator's adaptive one, is smooth enough to be differenced.
fn runge_kutta(simulator: &Simulator, state: Vec<f64>, ports: &[f64], step: f64) -> Vec<f64> {
    let (mut next, mut slope) = (state.clone(), vec![0.0; state.len()]);
    for (ahead, weight) in [(0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
        slope.iter_mut().zip(&state).for_each(|(k, x)| *k = x + ahead * step * *k);
        slope = simulator.field(&slope, ports);
        next.iter_mut().zip(&slope).for_each(|(x, k)| *x += weight * step / 6.0 * k);
    }
    next
}
