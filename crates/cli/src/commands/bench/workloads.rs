//! The models and the data that `bench` times.

use std::fmt;

use clap::ValueEnum;
use cotangent::state::{Block, BlockKind, System};
use cotangent::{ModelConfig, Plant};
use cotangent_dataset::Trajectory;
use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_train::Split;
use cotangent_workflow::Error;
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    /// 8 GRB layers of 12 ridges on 6 degrees of freedom, 16 steps
    GrbPendulum,
    /// 6 GR layers of 24 ridges on 16 degrees of freedom, 16 steps
    GrQuadrotor,
    /// 6 GR layers of 96 ridges on 60 degrees of freedom, 8 steps
    GrQuadruped,
    /// A two-link chain with a 3 × 100 potential, 4 steps of RK4
    HnnChain,
    /// Four 3 × 32 nets for a cartpole, 1 step of RK4
    SmmCartpole,
    /// 16 GR layers of 256 ridges on 60 degrees of freedom, as large as the paper's model, 8 steps
    GrQuadrupedLarge,
    /// A Levenberg-Marquardt step of grb-pendulum's model, whatever the batch
    LmPendulum,
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

impl Workload {
    pub fn horizon(self) -> usize {
        match self {
            Self::GrbPendulum | Self::GrQuadrotor | Self::LmPendulum => 16,
            Self::GrQuadruped | Self::GrQuadrupedLarge => 8,
            Self::HnnChain => 4,
            Self::SmmCartpole => 1,
        }
    }

    pub fn model(self) -> Result<ModelConfig, Error> {
        let settings = match self {
            Self::GrbPendulum | Self::LmPendulum => {
                json!({"calisym": {"lift": "plain", "layer": "grb", "layers": 8, "width": 12}})
            }
            Self::GrQuadrotor => json!({"calisym": {"symmetry": "translation", "width": 24}}),
            Self::GrQuadruped => json!({"calisym": {"width": 96}}),
            Self::GrQuadrupedLarge => json!({"calisym": {"layers": 16, "width": 256}}),
            Self::HnnChain => json!({"hnn": {
                "layers": 3, "width": 100, "skip": false, "integrator": "rk4", "substeps": 1,
            }}),
            Self::SmmCartpole => json!({"smm": {
                "mass": "net", "potential": "net", "input": "net", "force": "net",
                "friction": {"viscous": "absent", "coulomb": "absent"},
                "layers": 3, "width": 32, "periodic": false, "substeps": 1,
            }}),
        };
        serde_json::from_value(settings).map_err(Error::other)
    }

    /// Runs that hold more than `batch` windows.
    pub fn data(self, batch: usize, horizon: usize) -> Result<(Plant, Split), Error> {
        let steps = 2 * horizon + 256;
        let (plant, run) = match self {
            Self::GrbPendulum => simulated("double-pendulum", steps)?,
            Self::LmPendulum => simulated("double-pendulum", steps + 2000)?,
            Self::GrQuadrotor => simulated("quadrotor", steps)?,
            Self::GrQuadruped | Self::GrQuadrupedLarge => waves(18, 24, steps)?,
            Self::HnnChain => simulated("spherical-chain-2", steps)?,
            Self::SmmCartpole => simulated("cartpole", steps)?,
        };
        // The time of a step does not depend on the values, so one run is repeated.
        let train = vec![run.clone(); if self == Self::LmPendulum { 2 } else { batch / 256 + 2 }];
        Ok((plant, Split { train, validation: vec![run] }))
    }
}

fn simulated(name: &str, steps: usize) -> Result<(Plant, Trajectory), Error> {
    let simulator = Simulator::named(name).map_err(Error::other)?;
    let period = simulator.default_step();
    let mut options = Options::default();
    (options.runs, options.seconds) = (1, steps as f64 * period);
    let run = simulator.run(&options).map_err(Error::other)?.swap_remove(0);
    Ok((Plant { system: simulator.system(), period }, run))
}

/// Sine waves in the shape of a large robot's log.
fn waves(joints: usize, ports: usize, steps: usize) -> Result<(Plant, Trajectory), Error> {
    let names =
        |prefix: &str, count| (0..count).map(|i| format!("{prefix}{i}")).collect::<Vec<_>>();
    let block = Block::new(BlockKind::Prismatic, &names("q", joints), &names("v", joints));
    let system = System::new(vec![block], &names("u", ports), &[]).map_err(Error::other)?;
    let columns = |width: usize| {
        let value = |at: usize| (0.01 * (at / width * (at % width + 3)) as f64).sin();
        (0..(steps + 1) * width).map(value).collect()
    };
    let run = Trajectory::new("waves", 0.01, 2 * joints, columns(2 * joints), columns(ports));
    Ok((Plant { system, period: 0.01 }, run))
}
