use crate::error::require;
use crate::goal::Goal;
use crate::lqr::{holding_ports, resting};
use crate::model::{Linear, Path};
use crate::novelty::{Distances, Penalty};
use crate::search::{follow, nearer_data, search};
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
    /// An entry of the state with the `[low, high]` that the motion must keep it in. Default: none.
    pub limits: Vec<(usize, [f64; 2])>,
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
    with_limits(limits: Vec<(usize, [f64; 2])>),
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
            limits: Vec::new(),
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
    pub(crate) path: Path,
    /// The linear model of each step, and then that at the goal.
    pub(crate) slopes: Vec<Linear>,
    pub(crate) cost: Cost,
    pub(crate) tracking: Cost,
    pub(crate) gains: Vec<Matrix>,
    pub(crate) regulator: Regulator,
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
    plan_near_data(model, start, goal, config, None)
}

/// As [`plan`]. If the motion strays from the model's training data, it is then optimised again
/// with a cost on that distance.
///
/// # Errors
/// As [`plan`].
pub fn plan_near_data(
    model: &mut ControlModel,
    start: &[f64],
    goal: &[f64],
    config: &PlanConfig,
    distances: Option<&Distances>,
) -> Result<Plan, ControlError> {
    model.admit("the start", start)?;
    let PlanConfig { cost, tracking, bounds, contact, .. } = config;
    let regulator = Regulator::open_loop(model, goal, contact, cost, bounds)?;
    tracking.check(model)?;
    let start = resting(model, ("the start", start), contact, cost, bounds)?;
    let steps = config.steps(model.plant().period)?;
    check_limits(model, config, [&start, &regulator.goal])?;
    let wanted = Goal::new(&model.tangent, &start, &regulator.goal);
    let path = search(model, &start, &wanted, &regulator.ports, steps, config)?;
    let nearer = distances.and_then(|distances| {
        let penalty = Penalty::new(distances, &model.tangent, &path, &regulator.ports);
        nearer_data(
            model,
            &path,
            (&wanted.reached_at(path.end()).0, &regulator.ports),
            penalty,
            config,
        )
    });
    Plan::around(model, nearer.unwrap_or(path), wanted, config)
}

/// Finds the inputs under which the model follows a reference as closely as it can, and the
/// feedback for them. The reference has a state for each model step, and its last is the goal.
///
/// # Errors
/// As [`plan`], but a reference that cannot be followed closely is no error.
pub fn plan_along(
    model: &mut ControlModel,
    reference: &[Vec<f64>],
    config: &PlanConfig,
) -> Result<Plan, ControlError> {
    require((2..=MOST_STEPS + 1).contains(&reference.len()), "the reference", || {
        format!("has {} states, and needs 2 to {}", reference.len(), MOST_STEPS + 1)
    })?;
    let PlanConfig { cost, tracking, bounds, contact, .. } = config;
    let wanted = reference.iter().map(|state| model.admit("the reference", state));
    let wanted = wanted.collect::<Result<Vec<_>, _>>()?;
    let goal = Regulator::open_loop(model, &wanted[wanted.len() - 1], contact, cost, bounds)?.goal;
    tracking.check(model)?;
    let start = resting(model, ("the reference", &reference[0]), contact, cost, bounds)?;
    check_limits(model, config, [&start, &goal])?;
    let path = follow(model, &start, &wanted, config)?;
    Plan::around(model, path, Goal::new(&model.tangent, &start, &goal), config)
}

fn check_limits(
    model: &ControlModel,
    config: &PlanConfig,
    ends: [&[f64]; 2],
) -> Result<(), ControlError> {
    config.limits.iter().try_for_each(|&(entry, [low, high])| {
        let name = model.plant().system.state_names().nth(entry);
        let name = name.filter(|_| model.tangent.places_of(entry).len() == 1);
        require(name.is_some(), "the limits", || {
            format!("name entry {entry}, which is part of a quaternion or past the state")
        })?;
        require(ends.iter().all(|end| (low..=high).contains(&end[entry])), "the limits", || {
            format!(
                "of {} are {low}:{high}, and must hold the start and the goal",
                name.unwrap_or("")
            )
        })
    })
}

/// Whether the regulator keeps the model at the goal for three seconds. Friction may make it hunt.
fn settles(model: &mut ControlModel, regulator: &Regulator, cost: &Cost) -> bool {
    let near = cost.nearness(&model.tangent);
    let (mut state, mut ports) = (regulator.goal.clone(), regulator.ports.clone());
    (0..((3.0 / model.plant().period) as usize).clamp(1, MOST_STEPS)).all(|_| {
        ports[..cost.input.len()].copy_from_slice(&regulator.actuation(&state));
        state = model.step(&state, &ports);
        let error = regulator.tangent.error(&state, &regulator.goal);
        error.iter().zip(&near).all(|(error, near)| error.abs() < *near)
    })
}

impl Plan {
    /// Designs the feedback for a motion.
    fn around(
        model: &mut ControlModel,
        path: Path,
        wanted: Goal,
        config: &PlanConfig,
    ) -> Result<Self, ControlError> {
        let PlanConfig { cost, tracking, bounds, contact, .. } = config;
        // A model may tell whole turns apart, so the goal is held where the motion arrives.
        let (goal, reversed) = wanted.reached_at(path.end());
        let mut regulator = Regulator::open_loop(model, &goal, contact, cost, bounds)?;
        regulator.tangent = wanted.tangent;
        let mut slopes = model.slopes(&path, cost);
        slopes.push(model.slopes_at(&regulator.goal, &regulator.ports, cost));
        let plan = Self {
            goal: model.tangent.with_signs_of(model.tangent.own(&goal), path.end()),
            resting: holding_ports(model, path.state(0), contact, cost, bounds),
            multi_turn: wanted.multi_turn,
            cost: cost.clone(),
            tracking: tracking.clone(),
            gains: Vec::new(),
            holds: false,
            path,
            slopes,
            regulator,
            reversed,
        };
        plan.tracked(model, tracking.clone()).ok_or(ControlError::Diverged)
    }

    /// The same motion with feedback that minimises another cost, if that is finite.
    pub(crate) fn tracked(mut self, model: &mut ControlModel, tracking: Cost) -> Option<Self> {
        let (Self { regulator, slopes, cost, .. }, period) = (&mut self, model.plant().period);
        let (at_goal, along) = slopes.split_last()?;
        regulator.gain.fill(0.0);
        regulator.value = Matrix::from_diagonal(&cost.padded(regulator.gain.ncols()));
        let holds = regulator.close_loop(at_goal, &tracking, period).is_ok()
            && settles(model, regulator, cost);
        let gains = regulator.gains_along(along, &tracking)?;
        Some(Self { gains, holds, tracking, ..self })
    }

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

    /// Whether the final feedback keeps the model itself at the goal. A goal that is not an equilibrium
    /// within the bounds is only passed through.
    pub fn holds_goal(&self) -> bool {
        self.holds
    }
}
