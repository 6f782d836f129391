//! Where a servo around a prior starts.

use burn::prelude::*;
use cotangent::machine::{Followed, MachineConfig, Servo, Setting};
use cotangent::ops::{in_f64, row, values};
use cotangent::smm::SmmConfig;
use cotangent::{Architecture, Dynamics, Init, LinearConfig, Plant};
use cotangent_train::{Split, TrainError};

use crate::fit_linear;
use crate::rig::Rig;

/// Gives each command the joint that it follows, and a stiffness in the prior's units.
///
/// Least squares shows how fast a tracking error accelerates its joint, and the prior how much
/// inertia that takes. A light joint is given more, since its rotor is what the motor mostly moves.
pub(super) fn start(
    config: &mut SmmConfig,
    machine: &mut MachineConfig,
    plant: &Plant,
    split: &Split,
) -> Result<(), TrainError> {
    let kp = &machine.actuator.kp;
    if !(config.has_prior()
        && machine.actuator.servo.is_present()
        && (kp.is_auto() || kp.is_open()))
    {
        return Ok(());
    }
    let joints = Followed::candidates(Servo::Position, &plant.system);
    let followed = Followed::all(&machine.actuator, &plant.system)?;
    let joint_of = |one: &Followed| {
        joints.iter().position(|joint| joint.velocity == one.velocity).unwrap_or(0)
    };
    let names: Vec<_> = plant.system.state_names().collect();
    if config.actuated.is_none() && config.input.value.is_none() && !config.input.kind.is_learned()
    {
        let column = |one| joints.get(joint_of(one)).map(|joint| names[joint.entry].to_owned());
        config.actuated = followed.iter().map(column).collect();
    }

    machine.actuator.kp = Setting::Auto;
    let rig = Rig::new(machine, config.scalable_parts(), plant, split)?;
    let Rig { inner, data, .. } = &rig;
    let prior = config.init(
        inner,
        &config.normalisation(inner, data),
        &mut Init::new(0, &Device::flex()),
    )?;
    let state = data.state.clone().mean_dim(0);
    let inertias: Vec<_> =
        values(in_f64(&prior).mass_matrix(&state)).into_iter().step_by(joints.len() + 1).collect();
    let (responses, largest) = (responses(&rig)?, inertias.iter().copied().fold(0.0, f64::max));
    let stiffness = |(port, one): (usize, &Followed)| {
        let acceleration = responses[port][one.velocity] / plant.period;
        (acceleration.abs() * (inertias[joint_of(one)] * largest).sqrt()).max(1e-9)
    };
    machine.actuator.kp = Setting::Fit(followed.iter().enumerate().map(stiffness).collect());
    Ok(())
}

/// What a unit of each actuation column adds to the next state, by least squares.
pub(super) fn responses(Rig { inner, data, .. }: &Rig) -> Result<Vec<Vec<f64>>, TrainError> {
    let (state, linear) = (
        data.state.clone().mean_dim(0),
        in_f64(&fit_linear(&LinearConfig::default(), inner, data)?),
    );
    let next = |port: Option<usize>| {
        let ports: Vec<_> =
            (0..inner.system.port_width()).map(|k| f64::from(Some(k) == port)).collect();
        linear.step(state.clone(), Some(row(&ports, &state)))
    };
    Ok((0..inner.system.actuation().len())
        .map(|port| values(next(Some(port)) - next(None)))
        .collect())
}
