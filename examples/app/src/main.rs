//! Takes a pendulum's model to a rig whose motor is weaker than the one in the logs.
//!
//! ```sh
//! cotangent fit configs/pendulum.toml -o runs/pendulum
//! cargo run --release --manifest-path examples/app/Cargo.toml -- runs/pendulum
//! ```

use std::error::Error;

use burn::module::Param;
use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;
use cotangent::{Dynamics, Model, Notes, Plant};
use cotangent_control::{ControlModel, Cost, Mpc, MpcConfig};

/// The part of the commanded torque that the rig's motor delivers.
const MOTOR: f64 = 0.6;

/// The angle at which the pendulum is to be held, in rad.
const GOAL: f64 = 0.4;

/// The rig's state one period later. It stands in for hardware.
fn rig([mut angle, mut speed]: [f64; 2], torque: f64, period: f64) -> [f64; 2] {
    const SUBSTEPS: u32 = 200;
    let h = period / f64::from(SUBSTEPS);
    for _ in 0..SUBSTEPS {
        speed += h * (MOTOR * torque - 0.5 * speed - 9.81 * angle.sin());
        angle += h * speed;
    }
    [angle, speed]
}

/// The app's own module: a gain on the torque, and then the loaded model.
#[derive(Module, Debug)]
struct Driven {
    gain: Param<Tensor<2>>,
    pendulum: Model,
}

impl Dynamics for Driven {
    fn plant(&self) -> &Plant {
        self.pendulum.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.pendulum.step(state, ports.map(|torque| torque * self.gain.val()))
    }
}

/// Single steps of the rig.
struct Samples {
    state: Tensor<2>,
    torque: Tensor<2>,
    next: Tensor<2>,
}

impl Samples {
    fn measure(indices: std::ops::Range<u32>, period: f64, device: &Device) -> Self {
        let mut rows = Vec::new();
        for index in indices.map(f64::from) {
            let [angle, speed, torque] = [1.1, 2.3, 4.7].map(|rate| (rate * index).sin());
            let (state, torque) = ([angle, 2.0 * speed], 8.0 * torque);
            rows.extend(state.into_iter().chain([torque]).chain(rig(state, torque, period)));
        }
        let rows = Tensor::<1>::from_data(&rows[..], device).reshape([-1, 5]);
        let part = |first: usize, width: usize| rows.clone().narrow(1, first, width);
        Self { state: part(0, 2), torque: part(2, 1), next: part(3, 2) }
    }

    fn mean_square_error(&self, model: &impl Dynamics) -> Tensor<1> {
        let predicted = model.step(self.state.clone(), Some(self.torque.clone()));
        (predicted - self.next.clone()).square().mean()
    }
}

/// Trains whichever parameters are not frozen, with a learning rate that falls to zero.
fn train(mut model: Driven, samples: &Samples, steps: u32, rate: f64) -> Driven {
    let mut adam = AdamConfig::new().with_epsilon(1e-12).init();
    for step in 0..steps {
        let gradients = samples.mean_square_error(&model).backward();
        let gradients = GradientsParams::from_grads(gradients, &model);
        model = adam.step(rate * f64::from(steps - step) / f64::from(steps), model, gradients);
    }
    model
}

/// How far from the goal the rig is after 1.5 s under MPC on `model`, in rad.
fn miss<M: Dynamics + 'static>(model: &M) -> Result<f64, Box<dyn Error>> {
    let cost = Cost { state: vec![100.0, 1.0], input: vec![0.1] };
    let mut config = MpcConfig::new(cost, vec![[-8.0, 8.0]]);
    (config.horizon, config.cold_iterations) = (12, 3);
    let mut mpc = Mpc::new(ControlModel::new(model)?, config)?;
    let (period, mut state) = (model.plant().period, [0.0; 2]);
    for _ in 0..(1.5 / period) as usize {
        let torque = mpc.update(&state, &[GOAL, 0.0], &[])?;
        state = rig(state, torque[0], period);
    }
    Ok((state[0] - GOAL).abs())
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("give the model of configs/pendulum.toml")?;
    let device = Device::flex();
    let loaded = cotangent::load(&path, &device)?;
    let Plant { system, period } = loaded.plant().clone();
    if (system.state_width(), system.port_width()) != (2, 1) {
        return Err(format!("{path} is not the model of a driven pendulum").into());
    }

    let torques = (0..25).map(|_| Some(Tensor::zeros([1, 1], &device)));
    let swing = loaded.rollout(Tensor::from_floats([[1.0, 0.0]], &device), torques);
    println!(
        "25 steps after a release at 1 rad: {:.3?}",
        cotangent::ops::values(swing[24].clone())
    );

    // These are the bytes of `cotangent export --format safetensors`, which an app may embed.
    let bytes = cotangent::to_bytes(&loaded, &Notes::new())?;
    let training = device.clone().autodiff();
    let pendulum = cotangent::load_bytes(&bytes, &training)?;

    let samples = Samples::measure(0..64, period, &training);
    let held_out = Samples::measure(64..128, period, &device);
    let error = |model: &Driven| held_out.mean_square_error(&model.valid()).sqrt().into_scalar();
    let gain = Param::from_tensor(Tensor::ones([1, 1], &training));
    let model = Driven { gain, pendulum: pendulum.clone().no_grad() };
    let before: f64 = error(&model);
    // First the gain alone, and then every weight, gently.
    let model = train(model, &samples, 40, 0.04);
    let gain_alone: f64 = error(&model);
    let model = train(Driven { pendulum, ..model }, &samples, 20, 1e-5);
    let after: f64 = error(&model);
    println!("learned gain: {:.3}", model.gain.val().into_scalar::<f64>());
    println!(
        "one-step error: {before:.1e}; {gain_alone:.1e} with the gain; {after:.1e} fine-tuned"
    );

    let (untuned, tuned) = (miss(&loaded)?, miss(&model)?);
    println!("MPC misses the goal by {untuned:.1e} rad, and by {tuned:.1e} rad fine-tuned");
    if after < gain_alone && gain_alone < 0.2 * before && tuned < 0.5 * untuned {
        Ok(())
    } else {
        Err("fine-tuning did not help".into())
    }
}
