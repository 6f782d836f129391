//! A whole controller, from a machine's measurements to its commands.

use crate::observer::{Estimate, Observer};
use crate::{ControlError, ControlModel, Matrix, Plan, Sensing, Tangent};

/// The steps at the goal after which the filter's gain counts as steady.
const STEADY: usize = 300;

/// Follows a [`Plan`] on a machine that is late, noisy and not quite the model.
///
/// At each step it predicts the whole state with the model, and so knows the commands that have not
/// acted yet. It corrects that state and the actuators' disturbances by the measurement, and applies
/// the plan's feedback less those disturbances. [`tune`](crate::tune) chooses its weights.
#[derive(Clone, Debug)]
pub struct Controller {
    pub(crate) plan: Plan,
    pub(crate) observer: Observer,
    /// The filter's gain at each knot, of which the last is steady.
    corrections: Vec<Matrix>,
}

/// What a [`Controller`] keeps between updates. The default is that of a run's start.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    knot: usize,
    /// The estimate, and the command that followed it.
    last: Option<(Estimate, Vec<f64>)>,
}

impl Memory {
    /// The estimate of the whole state at the last update.
    pub fn state(&self) -> Option<&[f64]> {
        Some(&self.last.as_ref()?.0.state)
    }
}

impl Controller {
    /// `doubt` multiplies the model's [drift](Sensing::drift): with more, the estimate follows the
    /// measurements closer.
    ///
    /// # Errors
    /// If the sensing does not suit the model, or the filter overflows.
    pub fn new(
        model: &ControlModel,
        plan: Plan,
        sensing: &Sensing,
        doubt: f64,
    ) -> Result<Self, ControlError> {
        sensing.check(model)?;
        let mut observer =
            Observer::new(model, sensing, (&plan.cost, &plan.regulator.bounds), doubt)
                .slowed(&plan.slopes[plan.steps()], model.plant().period)
                .ok_or(ControlError::Diverged)?;
        let (steps, mut corrections) = (plan.steps(), Vec::new());
        for knot in 0..steps + STEADY {
            corrections.truncate(steps);
            corrections.push(observer.gain().ok_or(ControlError::Diverged)?);
            observer.predict(&plan.slopes[knot.min(steps)]);
        }
        Ok(Self { plan, observer, corrections })
    }

    /// The motion, with the feedback that this controller applies.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The command to hold until the next update, one model step from now. It is finite and within
    /// the bounds whatever is measured: a measurement that is not finite is left out.
    ///
    /// # Panics
    /// Unless there is a value for each [measured](Sensing::measured) entry.
    pub fn update(
        &self,
        model: &mut ControlModel,
        memory: &mut Memory,
        measured: &[f64],
    ) -> Vec<f64> {
        assert_eq!(measured.len(), self.observer.measured.len(), "the number of measured values");
        let predicted = self.last_step(memory).map(|(state, ports)| model.step(state, &ports));
        self.advance(memory, predicted.as_deref(), measured).to_vec()
    }

    /// The state and the ports from which the present state is to be predicted.
    pub(crate) fn last_step<'a>(&self, memory: &'a Memory) -> Option<(&'a [f64], Vec<f64>)> {
        let (Estimate { state, disturbance }, command) = memory.last.as_ref()?;
        let acting = command.iter().zip(disturbance).map(|(command, by)| command + by);
        Some((state, acting.chain(self.plan.ports(0)[command.len()..].iter().copied()).collect()))
    }

    /// The rest of an update, after that prediction.
    pub(crate) fn advance<'a>(
        &self,
        memory: &'a mut Memory,
        predicted: Option<&[f64]>,
        measured: &[f64],
    ) -> &'a [f64] {
        let (Self { plan, observer, corrections }, knot) = (self, memory.knot);
        let bounds = &plan.regulator.bounds;
        let planned =
            || Estimate { state: self.wanted(knot).to_vec(), disturbance: vec![0.0; bounds.len()] };
        let known = memory.last.take().zip(predicted);
        let known = known.map(|((last, _), state)| Estimate { state: state.to_vec(), ..last });
        let mut estimate = known.filter(Estimate::is_finite).unwrap_or_else(planned);
        observer.correct(&mut estimate, &corrections[knot], measured);
        if !estimate.is_finite() {
            estimate = planned();
        }
        let ports = plan.ports(knot).iter().zip(&estimate.disturbance);
        let ports: Vec<_> = ports.map(|(port, by)| port - by).collect();
        let command =
            plan.regulator.correct(&ports, self.feedback(knot), &estimate.state, self.wanted(knot));
        memory.knot = plan.steps().min(knot + 1);
        &memory.last.insert((estimate, command)).1
    }

    /// The whole state that the feedback aims at. From the last knot on, that is the goal.
    pub(crate) fn wanted(&self, knot: usize) -> &[f64] {
        if knot < self.plan.steps() {
            self.plan.whole_state(knot)
        } else {
            &self.plan.regulator.goal
        }
    }

    fn feedback(&self, knot: usize) -> &Matrix {
        self.plan.gains.get(knot).unwrap_or(&self.plan.regulator.gain)
    }

    /// All that is needed to repeat [`update`](Self::update) in another language.
    pub fn tables(&self) -> Tables<'_> {
        let (Self { plan, observer, corrections }, knots) = (self, 0..=self.plan.steps());
        let by_rows = |matrix: &Matrix| matrix.transpose().as_slice().to_vec();
        Tables {
            steps: plan.steps(),
            states: knots.clone().flat_map(|knot| self.wanted(knot)).copied().collect(),
            ports: knots.clone().flat_map(|knot| plan.ports(knot)).copied().collect(),
            feedback: knots.flat_map(|knot| by_rows(self.feedback(knot))).collect(),
            corrections: corrections.iter().flat_map(by_rows).collect(),
            tangents: [&observer.tangent, &plan.regulator.tangent],
            measured: &observer.measured,
            places: &observer.places,
            bounds: &plan.regulator.bounds,
            largest_disturbances: &observer.largest,
        }
    }
}

/// A [`Controller`] as numbers. The lists by knot are row-major, and have `steps + 1` entries.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tables<'a> {
    /// The last knot.
    pub steps: usize,
    /// By knot, the whole state that is aimed at.
    pub states: Vec<f64>,
    /// By knot, the planned ports.
    pub ports: Vec<f64>,
    /// By knot, the gain `[actuators, whole error]`.
    pub feedback: Vec<f64>,
    /// By knot, the filter's gain `[whole error + actuators, places]`.
    pub corrections: Vec<f64>,
    /// The errors of a measurement, and those of the feedback, in which some turns may count.
    pub tangents: [&'a Tangent; 2],
    /// The entries of the state that are measured.
    pub measured: &'a [usize],
    /// Their places in the error.
    pub places: &'a [usize],
    /// `[low, high]` for each actuator.
    pub bounds: &'a [[f64; 2]],
    /// The largest size of each actuator's disturbance.
    pub largest_disturbances: &'a [f64],
}
