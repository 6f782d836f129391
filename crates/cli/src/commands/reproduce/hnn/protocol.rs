//! The authors' training: plain `tanh` networks, the mean square error of whole trajectories, and
//! 100 epochs of Adam in batches of 80, at 0.01 and then 0.001.

use burn::module::{ModuleMapper, Param};
use burn::prelude::*;
use cotangent::hnn::{Hnn, HnnConfig, Integrator};
use cotangent::ops::columns;
use cotangent::{Architecture, Dynamics, Init, Plant, Step};
use cotangent_dataset::Trajectory;
use cotangent_train::{Fitted, Loss, Refine, Schedule, Session, Split, TrainConfig};
use cotangent_workflow::Error;

const BATCH: usize = 80;
const EPOCHS: usize = 100;
/// The weight of the mean of `|G(prediction) − G(start)|`.
const PENALTY: f64 = 0.1;

pub fn model(integrator: Integrator, width: usize) -> HnnConfig {
    HnnConfig {
        integrator: Some(integrator),
        substeps: Some(1),
        layers: 3,
        width,
        skip: false,
        ..Default::default()
    }
}

/// Adam alone on the unscaled mean square error, without a ramp or clipping.
pub fn plain_adam(steps: usize, batch: usize, rate: f64, horizon: usize, seed: u64) -> TrainConfig {
    TrainConfig {
        seed,
        steps: Some(steps),
        batch: Some(batch),
        learning_rate: Some(rate),
        horizon: Some(horizon),
        horizon_ramp: 0.0,
        loss: Loss::Squared,
        scale_errors: false,
        clip: 0.0,
        schedule: Schedule::Constant,
        refine: Refine::None,
        ..Default::default()
    }
}

pub fn fit(
    model: &HnnConfig,
    plant: &Plant,
    runs: Vec<Trajectory>,
    first_integral: bool,
    seed: u64,
    session: &mut Session,
) -> Result<Fitted<Hnn>, Error> {
    let steps = EPOCHS * runs.len().div_ceil(BATCH);
    let mut config = plain_adam(steps, BATCH, 0.01, runs[0].len() - 1, seed);
    config.schedule = Schedule::Step;
    // The authors hold nothing out.
    let split = Split { train: runs.clone(), validation: runs };
    let mut redraw = Redraw { init: Init::new(seed, &Device::flex()), path: Vec::new(), fan_in: 1 };
    let model = untrained(model, plant, &split, seed)?.map(&mut redraw);
    Ok(match first_integral {
        true => {
            cotangent_train::fit(Penalised { model }, &split, &config, session)?.map(|it| it.model)
        }
        false => cotangent_train::fit(model, &split, &config, session)?,
    })
}

/// Draws the potential's weights and biases with PyTorch's default variance, `1 / (3 fan_in)`. Our
/// own are larger, which suits one layer beside a polynomial and not three layers alone.
struct Redraw {
    init: Init,
    path: Vec<String>,
    fan_in: usize,
}

impl ModuleMapper for Redraw {
    fn enter_module(&mut self, name: &str, _container: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        if !self.path.iter().any(|name| name == "surface") {
            return param;
        }
        // A layer's bias comes after its weight.
        if self.path.last().is_some_and(|name| name == "weight") {
            self.fan_in = param.dims()[0];
        }
        self.init.normal(param.dims(), (3.0 * self.fan_in as f64).sqrt().recip())
    }
}

/// The model with the authors' penalty on the absolute change of `G = q₁² + p₁²`.
#[derive(Module, Debug)]
struct Penalised {
    model: Hnn,
}

impl Dynamics for Penalised {
    fn plant(&self) -> &Plant {
        self.model.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.model.step(state, ports)
    }

    fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        let integral = |x: &Tensor<2>| columns(x, 0..1).square() + columns(x, 2..3).square();
        let next = self.step(state.clone(), ports);
        // The loss squares a residual, so this is the root of a slightly rounded absolute value.
        let size = ((integral(&next) - integral(&state)).square() + 1e-12).sqrt();
        Step { next, residuals: Some((size * PENALTY).sqrt()) }
    }
}

fn untrained<A: Architecture>(
    config: &A,
    plant: &Plant,
    split: &Split,
    seed: u64,
) -> Result<A::Model, Error> {
    let normalisation = config.normalisation(plant, &split.transitions(&plant.system)?);
    Ok(config.init(plant, &normalisation, &mut Init::new(seed, &Device::flex()))?)
}
