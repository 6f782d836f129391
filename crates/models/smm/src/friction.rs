//! Dry friction and hysteresis, neither of which can add energy.

use burn::prelude::*;
use cotangent_core::machine::{Dial, Owner, Range, Setting};
use cotangent_core::ops::{between, limited};
use cotangent_core::{Init, ModelError};

use crate::Kind;
use crate::setup::Setup;
use crate::tensors::{column, repeated};

/// The sweeps over the joints with which coupled friction forces are found.
const SWEEPS: usize = 3;
/// A joint is at rest below this share of the speed that friction can take from it in a step.
/// Friction must be free to hold either way there, or the sign of a rounding error would release it.
const AT_REST: f64 = 0.01;
/// The steps over which a hysteresis is set before a window.
const HYSTERESIS_STEPS: usize = 48;

/// The parameters beyond a viscous and a Coulomb coefficient.
///
/// The limit of dry friction is `(coulomb + load × |L|) (1 + stribeck exp(−v² / s²)) (1 ± asymmetry)`,
/// which follows Duclusaud et al., *Extended Friction Models for the Physics Simulation of Servo
/// Actuators*, arXiv 2410.08650.
#[derive(Module, Debug)]
pub struct FrictionLaw {
    stribeck: Option<Dial>,
    stribeck_speed: Option<Dial>,
    load: Option<Dial>,
    asymmetry: Option<Dial>,
    stiffness: Option<Dial>,
    travel: Option<Dial>,
    shape: Option<Dial>,
}

impl FrictionLaw {
    pub fn new(setup: &Setup, init: &Init) -> Result<Self, ModelError> {
        let Setup { config, joints, scales, .. } = setup;
        let (config, names) = (&config.friction, setup.joint_names());
        let each =
            |key, setting: &Setting, range, units: [&str; 2], size: &dyn Fn(usize) -> f64| {
                let owner = |j: usize| {
                    Owner::new(&names[j], units[usize::from(joints.revolute[j])], size(j))
                };
                Dial::new((key, setting), range, (0..names.len()).map(owner).collect(), init)
            };
        // A companion exists exactly when its part does.
        let with = |main: &Setting, own: &Setting| match (main.is_present(), own.is_present()) {
            (false, _) => Setting::Absent,
            (true, true) => own.clone(),
            (true, false) => Setting::Fit(Vec::new()),
        };
        let is_shaped =
            [&config.stribeck, &config.load, &config.asymmetry].map(Setting::is_present);
        let needs_coulomb = is_shaped.contains(&true) || config.sticks == Some(true);
        let cause = "is absent, and sticks, stribeck, load and asymmetry need it";
        ModelError::check(
            config.coulomb != Kind::Absent || !needs_coulomb,
            "friction.coulomb",
            cause,
        )?;

        let share = |key, setting, range| each(key, setting, range, ["", ""], &|_| 0.3);
        let reach = |j: usize| {
            if scales.position_gain[j] > 0.0 { scales.position_gain[j].recip() } else { 1.0 }
        };
        let speed = with(&config.stribeck, &config.stribeck_speed);
        let [travel, shape] = [&config.hysteresis_travel, &config.hysteresis_shape]
            .map(|own| with(&config.hysteresis, own));
        let stiffness = |j: usize| scales.force[j] / reach(j);
        Ok(Self {
            stribeck: share("friction.stribeck", &config.stribeck, Range::AMOUNT)?,
            stribeck_speed: each(
                "friction.stribeck_speed",
                &speed,
                Range::Factor,
                ["m/s", "rad/s"],
                &|j| 0.2 * scales.speed[j],
            )?,
            load: share("friction.load", &config.load, Range::AMOUNT)?,
            asymmetry: share("friction.asymmetry", &config.asymmetry, Range::Between(-1.0, 1.0))?,
            stiffness: each(
                "friction.hysteresis",
                &config.hysteresis,
                Range::AMOUNT,
                ["N/m", "N·m/rad"],
                &stiffness,
            )?,
            travel: each(
                "friction.hysteresis_travel",
                &travel,
                Range::Factor,
                ["m", "rad"],
                &reach,
            )?,
            shape: each(
                "friction.hysteresis_shape",
                &shape,
                Range::Between(-10.0, 1.0),
                ["", ""],
                &|_| 1.0,
            )?,
        })
    }

    pub fn dials(&self) -> impl Iterator<Item = &Dial> {
        let Self { stribeck, stribeck_speed, load, asymmetry, stiffness, travel, shape } = self;
        [stribeck, stribeck_speed, load, asymmetry, stiffness, travel, shape].into_iter().flatten()
    }

    pub fn has_hysteresis(&self) -> bool {
        self.stiffness.is_some()
    }

    pub fn memory(&self) -> usize {
        if self.has_hysteresis() { HYSTERESIS_STEPS } else { 0 }
    }

    /// The limit of dry friction, without its asymmetry.
    pub fn limit(
        &self,
        coulomb: Tensor<2>,
        v: &Tensor<2>,
        load: impl FnOnce() -> Tensor<2>,
    ) -> Tensor<2> {
        let mut limit = coulomb;
        if let Some(share) = &self.load {
            limit = limit + load().abs() * share.value(v);
        }
        if let (Some(share), Some(speed)) = (&self.stribeck, &self.stribeck_speed) {
            limit = limit * ((-(v.clone() / speed.value(v)).square()).exp() * share.value(v) + 1.0);
        }
        limit
    }

    /// Friction at a limit, in a `direction` from −1 to 1.
    pub fn towards(&self, limit: Tensor<2>, direction: Tensor<2>) -> Tensor<2> {
        let leaning = |share: &Dial| direction.clone() * share.value(&direction) + 1.0;
        self.asymmetry.iter().map(leaning).fold(limit * direction.clone(), Tensor::mul)
    }

    /// The accelerations once friction has done all that it can to stop each joint within `time`.
    ///
    /// The forces come from projected Gauss–Seidel on the inverse mass matrix. None may push a
    /// moving joint on, so friction only takes energy from a motion.
    pub fn sticking(
        &self,
        limit: Tensor<2>,
        (v, free): (&Tensor<2>, Tensor<2>),
        solve: impl Fn(Tensor<2>) -> Tensor<2>,
        time: f64,
    ) -> Tensor<2> {
        let (n, one) = (v.dims()[1], v.ones_like());
        let unit = |j: usize| repeated(&(0..n).map(|i| f64::from(i == j)).collect::<Vec<_>>(), v);
        let responses: Vec<_> = (0..n).map(|j| solve(unit(j))).collect();
        let own = Tensor::cat((0..n).map(|j| column(&responses[j], j)).collect(), 1);
        let rest = limit.clone() * own * (AT_REST * time);
        let low = self
            .towards(limit.clone(), -one.clone())
            .mask_fill(v.clone().greater(rest.clone()), 0.0);
        let high = self.towards(limit, one).mask_fill(v.clone().lower(-rest), 0.0);
        let (mut acceleration, mut forces) = (free, vec![column(v, 0).zeros_like(); n]);
        for j in (0..n).cycle().take(if n == 1 { 1 } else { SWEEPS * n }) {
            let excess = column(&acceleration, j) + column(v, j) / time;
            let wanted = forces[j].clone() + excess / column(&responses[j], j);
            let force = between(wanted, column(&low, j), column(&high, j));
            acceleration =
                acceleration - responses[j].clone() * (force.clone() - forces[j].clone());
            forces[j] = force;
        }
        acceleration
    }

    /// The force of the hysteresis at a deflection.
    pub fn restoring(&self, deflection: &Tensor<2>) -> Option<Tensor<2>> {
        Some(deflection.clone() * self.stiffness.as_ref()?.value(deflection))
    }

    /// The deflection's rate. It loads no more stiffly than it unloads, so every cycle loses energy.
    /// The speed that it follows is limited to two travels in `time`, which keeps a step stable.
    pub fn deflection_rate(&self, z: &Tensor<2>, v: &Tensor<2>, time: f64) -> Option<Tensor<2>> {
        let (travel, shape) = (self.travel.as_ref()?.value(z).abs(), self.shape.as_ref()?.value(z));
        let v = limited(v.clone(), travel.clone() * (2.0 / time) / (shape.clone().abs() + 1.0));
        Some(v.clone() - (v.clone().abs() * z.clone() + shape * v * z.clone().abs()) / travel)
    }
}
