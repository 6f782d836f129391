use crate::error::require;
use crate::goal::Goal;
use crate::lqr::{holding_ports, resting};
use crate::model::Path;
use crate::search::search;
use crate::{ControlError, ControlModel, Cost, Matrix, Regulator};

/// The most steps in a plan or an MPC horizon.
pub(crate) const MOST_STEPS: usize = 20_000;

/// The settings of [`plan`].
#[derive(Clone, Debug, PartialEq)]
pub struct PlanConfig {
    /// What the motion minimises, measured from the goal and from the input that holds it. The
    /// state weights must be positive, as they also measure how far the goal is missed.
    pub cost: Cost,
    /// What the feedback minimises. Default: `cost`, with a tenth of its input weights.
    pub tracking: Cost,
    /// `[low, high]` for each actuator.
    pub bounds: Vec<[f64; 2]>,
    /// The time allowed in s, rounded to whole steps. Longer plans need less force. Default: 3.
    pub duration: f64,
    /// Contact forces and then conditions, held throughout. Default: none, for a system without them.
    pub contact: Vec<f64>,
    /// The largest final error `√Σ cost.stateᵢ eᵢ²` that counts as reaching the goal. Default: 1e-3.
    pub tolerance: f64,
    /// The first guesses to try within the full bounds before the goal is given up. More find
    /// harder motions, and take longer to fail. Default: 15.
    pub guesses: usize,
    /// Fixes the guesses. Default: 0.
    pub seed: u64,
}

cotangent::builders!(PlanConfig {
    with_cost(cost: Cost),
    with_tracking(tracking: Cost),
    with_bounds(bounds: Vec<[f64; 2]>),
    with_duration(duration: f64),
    with_contact(contact: Vec<f64>),
    with_tolerance(tolerance: f64),
    with_guesses(guesses: usize),
    with_seed(seed: u64),
});

impl PlanConfig {
    /// The defaults around a cost and bounds.
    pub fn new(cost: Cost, bounds: Vec<[f64; 2]>) -> Self {
        let input = cost.input.iter().map(|weight| 0.1 * weight).collect();
        let tracking = Cost { state: cost.state.clone(), input };
        let contact = Vec::new();
        Self {
            cost,
            tracking,
            bounds,
            duration: 3.0,
            contact,
            tolerance: 1e-3,
            guesses: 15,
            seed: 0,
        }
    }

    fn steps(&self, period: f64) -> Result<usize, ControlError> {
        let steps = (self.duration / period).round();
        require((1.0..=MOST_STEPS as f64).contains(&steps), "the duration", || {
            format!(
                "is {:?} s, and must be 1 to {MOST_STEPS} model steps of {period} s",
                self.duration
            )
        })?;
        require(!self.cost.state.contains(&0.0), "the cost", || {
            "of a plan needs positive weights".into()
        })?;
        require(self.tolerance > 0.0, "the tolerance", || "must be positive".into())?;
        require(self.guesses > 0, "the guesses", || "must be at least 1".into())?;
        Ok(steps as usize)
    }
}

/// A motion of the model that ends at a goal, with the feedback that follows it and then holds
/// the goal.
///
/// Knot `k` lies `k` model steps after the start. Methods read any knot past the last as the last.
#[derive(Clone, Debug)]
pub struct Plan {
    path: Path,
    gains: Vec<Matrix>,
    regulator: Regulator,
    holds: bool,
    resting: Vec<f64>,
    goal: Vec<f64>,
    reversed: Vec<usize>,
    multi_turn: Vec<usize>,
}

/// Finds a motion from `start` to `goal` by iLQR, and a time-varying LQR to track it.
///
/// A goal angle less than three quarters of a turn from the start names a pose. The joint turns to
/// it as given if it can, and otherwise [the other way round](Plan::reversed_joints). A goal angle
/// further away is taken literally: the joint [makes every turn](Plan::multi_turn_joints), or the
/// goal is unreachable. The plan keeps a fifth of each actuator's range for feedback if it can.
///
/// # Errors
/// [`ControlError::Invalid`] names a malformed argument or setting.
/// [`ControlError::Unreachable`] means that no search ended at the goal, and
/// [`ControlError::Diverged`] that the model's predictions were not finite.
pub fn plan(
    model: &mut ControlModel,
    start: &[f64],
    goal: &[f64],
    config: &PlanConfig,
) -> Result<Plan, ControlError> {
    model.admit("the start", start)?;
    let PlanConfig { cost, tracking, bounds, contact, .. } = config;
    let mut regulator = Regulator::open_loop(model, goal, contact, cost, bounds)?;
    tracking.check(model)?;
    let start = resting(model, ("the start", start), contact, cost, bounds)?;
    let steps = config.steps(model.plant().period)?;
    let wanted = Goal::new(&model.tangent, &start, &regulator.goal);
    let path = search(model, &start, &wanted, &regulator.ports, steps, config)?;

    // A model may tell whole turns apart, so the goal is held where the motion arrives.
    let (goal, reversed) = wanted.reached_at(path.end());
    regulator = Regulator::open_loop(model, &goal, contact, cost, bounds)?;
    regulator.tangent = wanted.tangent;
    let holds = regulator.close_loop(model, tracking).is_ok() && settles(model, &regulator, cost);
    let gains = regulator.gains_along(&model.linearise(&path), tracking);
    let gains = gains.ok_or(ControlError::Diverged)?;
    let goal = model.tangent.with_signs_of(model.tangent.own(&goal), path.end());
    let resting = holding_ports(model, &start, contact, cost, bounds);
    Ok(Plan {
        path,
        gains,
        regulator,
        holds,
        resting,
        goal,
        reversed,
        multi_turn: wanted.multi_turn,
    })
}

/// Whether the regulator keeps the model within a tenth of the cost's scales for three seconds.
fn settles(model: &mut ControlModel, regulator: &Regulator, cost: &Cost) -> bool {
    let (mut state, mut ports) = (regulator.goal.clone(), regulator.ports.clone());
    (0..((3.0 / model.plant().period) as usize).clamp(1, MOST_STEPS)).all(|_| {
        ports[..cost.input.len()].copy_from_slice(&regulator.actuation(&state));
        state = model.step(&state, &ports);
        let error = regulator.tangent.error(&state, &regulator.goal);
        error.iter().zip(&cost.state).all(|(e, q)| q.sqrt() * e.abs() < 0.1)
    })
}

impl Plan {
    /// The number of model steps, which is also the last knot.
    pub fn steps(&self) -> usize {
        self.path.steps()
    }

    /// The planned state. Angles continue from the start's without wrapping.
    pub fn state(&self, knot: usize) -> &[f64] {
        self.regulator.tangent.own(self.whole_state(knot))
    }

    /// The same, followed by the model's [hidden](ControlModel::hidden) entries.
    pub fn whole_state(&self, knot: usize) -> &[f64] {
        self.path.state(knot.min(self.steps()))
    }

    /// The planned actuation and then the contact forces; at the last knot, those that hold the goal.
    pub fn ports(&self, knot: usize) -> &[f64] {
        if knot < self.steps() { self.path.ports(knot) } else { &self.regulator.ports }
    }

    /// The ports that come closest to holding the start. A model with hidden entries is taken to have
    /// rested under them.
    pub fn resting_ports(&self) -> &[f64] {
        &self.resting
    }

    /// The gain `K` of `u = u_plan + K (x − x_plan)`: one row for each actuator, one column for each
    /// entry of the whole state. On a quaternion it is right to first order, for the plan's sign.
    pub fn gain(&self, knot: usize) -> Vec<Vec<f64>> {
        let gain = self.gains.get(knot).unwrap_or(&self.regulator.gain);
        let gain = gain * self.regulator.tangent.error_by_state(self.whole_state(knot));
        gain.row_iter().map(|row| row.iter().copied().collect()).collect()
    }

    /// The actuation for the state measured at a knot, cut to the bounds. Quaternions may have
    /// either sign. Angles may be wrapped, except those of the
    /// [multi-turn joints](Self::multi_turn_joints), which must continue from the start's.
    ///
    /// Give a model with hidden entries its [whole](ControlModel::observe) state. Without them, they
    /// are taken to be as planned.
    ///
    /// # Panics
    /// If the state is too short.
    pub fn actuation(&self, knot: usize, state: &[f64]) -> Vec<f64> {
        match self.gains.get(knot) {
            Some(gain) => {
                self.regulator.correct(self.ports(knot), gain, state, self.whole_state(knot))
            }
            None => self.regulator.actuation(state),
        }
    }

    /// The goal as the plan reaches it: with the angles of the
    /// [reversed joints](Self::reversed_joints) a turn from those asked for, and with each
    /// quaternion at unit length and with the plan's sign.
    pub fn goal(&self) -> &[f64] {
        &self.goal
    }

    /// The Euclidean norm of a state's error from the goal. It is the error that the feedback
    /// acts on, so whole turns count on the [multi-turn joints](Self::multi_turn_joints) only.
    ///
    /// # Panics
    /// If the state is too short.
    pub fn distance(&self, state: &[f64]) -> f64 {
        self.regulator.tangent.distance(state, &self.goal)
    }

    /// The entries of the state whose angles reach the goal's pose the other way round.
    pub fn reversed_joints(&self) -> &[usize] {
        &self.reversed
    }

    /// The entries of the state whose goal angles are three quarters of a turn or more from the
    /// start. Their whole turns count, in the feedback and in the distance.
    pub fn multi_turn_joints(&self) -> &[usize] {
        &self.multi_turn
    }

    /// Whether the final feedback keeps the model at the goal. A goal that is not an equilibrium
    /// within the bounds is only passed through.
    pub fn holds_goal(&self) -> bool {
        self.holds
    }
}
