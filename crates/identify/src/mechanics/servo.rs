//! Where a servo around a prior starts.

use burn::prelude::*;
use cotangent::machine::{Followed, MachineConfig, Servo, Setting};
use cotangent::ops::{in_f64, row, values};
use cotangent::smm::{Quantity, SmmConfig};
use cotangent::{Architecture, Dynamics, Init, LinearConfig, Plant};
use cotangent_train::{Session, Split, TrainConfig, TrainError};
use faer::{Col, Mat};

use super::equations::{self, Equations};
use super::task::Task;
use crate::rig::Rig;
use crate::search::with_loose_servo;
use crate::{fit_linear, robust};

/// Commands are taken for a soft servo's if that brings the loss of a start under this share.
const SERVO_GAIN: f64 = 0.5;

/// The settings with any servo started, and the task for them.
pub(super) type Started<'a> = (SmmConfig, MachineConfig, Task<'a>);

/// Starts the given machine or, if a prior shows that the commands are a soft servo's, that one.
pub(super) fn settle<'a>(
    config: &SmmConfig,
    machine: &MachineConfig,
    plant: &Plant,
    split: &'a Split,
    training: &TrainConfig,
    session: &Session,
) -> Result<Started<'a>, TrainError> {
    let started = |machine: &MachineConfig| {
        let (mut config, mut machine) = (config.clone(), machine.clone());
        let is_guessed = start(&mut config, &mut machine, plant, split)?;
        let mut task = Task::new(&config, &machine, plant, split, training, session)?;
        if is_guessed && task.floats() {
            task.weigh_servo(&config, &mut machine)?;
            task = Task::new(&config, &machine, plant, split, training, session)?;
        }
        Ok::<_, TrainError>((config, machine, task))
    };
    let loss = |(config, _, task): &Started| {
        let mut task = task.clone();
        let mut settled = task.build(config, &[])?.config().without_residuals();
        task.suit_robot(config, &mut settled);
        task.locate_contact(config, &mut settled)?;
        task.loss_of(&settled, session)
    };
    let given = started(machine)?;
    let servoed = config.has_prior().then(|| with_loose_servo(machine, plant, split)).flatten();
    let Some(Ok(rival)) = servoed.as_ref().map(started) else { return Ok(given) };
    let to_beat = SERVO_GAIN * loss(&given)?;
    Ok(if loss(&rival).is_ok_and(|loss| loss < to_beat) { rival } else { given })
}

/// Gives each command the joint that it follows, and a stiffness in the prior's units. Says
/// whether it did.
///
/// Least squares shows how fast a tracking error accelerates its joint, and the prior how much
/// inertia that takes. A light joint is given more, since its rotor is what the motor mostly moves.
fn start(
    config: &mut SmmConfig,
    machine: &mut MachineConfig,
    plant: &Plant,
    split: &Split,
) -> Result<bool, TrainError> {
    let kp = &machine.actuator.kp;
    if !(config.has_prior()
        && machine.actuator.servo.is_present()
        && (kp.is_auto() || kp.is_open()))
    {
        return Ok(false);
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
    let prior = config.init(
        &rig.inner,
        &config.normalisation(&rig.inner, &rig.data),
        &mut Init::new(0, &Device::flex()),
    )?;
    let state = rig.data.state.clone().mean_dim(0);
    let matrix = values(in_f64(&prior).mass_matrix(&state));
    let speeds = matrix.len().isqrt();
    let inertias: Vec<_> =
        matrix.into_iter().step_by(speeds + 1).skip(speeds - joints.len()).collect();
    let (responses, largest) = (responses(&rig)?, inertias.iter().copied().fold(0.0, f64::max));
    let stiffness = |(port, one): (usize, &Followed)| {
        let acceleration = responses[port][one.velocity] / plant.period;
        (acceleration.abs() * (inertias[joint_of(one)] * largest).sqrt()).max(1e-9)
    };
    machine.actuator.kp = Setting::Fit(followed.iter().enumerate().map(stiffness).collect());
    Ok(true)
}

impl Task<'_> {
    /// Scales each stiffness so that the servos carry the prior's weight. A leg's response to its command
    /// says little, since its inertia changes whenever its foot lands.
    fn weigh_servo(
        &self,
        given: &SmmConfig,
        machine: &mut MachineConfig,
    ) -> Result<(), TrainError> {
        let mut settled = self.build(given, &[])?.config().without_residuals();
        self.locate_contact(given, &mut settled)?;
        let model = self.build(&settled, &[])?;
        let (Some(Equations { columns, rows }), Setting::Fit(stiffnesses)) =
            (equations::filtered(&model, self), &mut machine.actuator.kp)
        else {
            return Ok(());
        };
        let all = model.parameters();
        let parameters: Vec<_> = columns.iter().map(|&column| &all[column]).collect();
        let quantity = |k: usize| parameters[k].quantity;
        let is_free = |&k: &usize| {
            matches!(quantity(k), Quantity::Gain(_) | Quantity::Rotor | Quantity::Friction)
        };
        let free: Vec<_> = (0..columns.len()).filter(is_free).collect();
        let mut products = Mat::<f64>::zeros(columns.len(), columns.len());
        rows.iter().for_each(|rows| products += robust::inner(rows.as_ref(), rows.as_ref()));
        let slopes = &products * Col::from_fn(columns.len(), |k| parameters[k].value);
        let own = Mat::from_fn(free.len(), free.len(), |i, j| products[(free[i], free[j])]);
        let slopes = Col::from_fn(free.len(), |k| -slopes[free[k]]);
        let Some(changes) = robust::ridge_solve(own, &slopes, [1e-6, 1e-30]) else { return Ok(()) };
        for (port, stiffness) in stiffnesses.iter_mut().enumerate() {
            let own = free.iter().position(|&k| quantity(k) == Quantity::Gain(port));
            let factor = own.map(|at| 1.0 + changes[at] / parameters[free[at]].value);
            *stiffness *=
                factor.filter(|factor| factor.is_finite() && *factor > 0.0).unwrap_or(1.0);
        }
        Ok(())
    }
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
