//! Linear-quadratic regulators: at one state, and along a motion.

use crate::box_qp::minimise;
use crate::error::{check_bounds, check_values};
use crate::model::Linear;
use crate::{ControlError, ControlModel, Cost, Matrix, Tangent, Vector};

/// A holding input below this share of its actuator's range is taken for the model's error and
/// set to zero. Applying it would push the real system off an equilibrium that needs none.
const NEGLIGIBLE: f64 = 0.005;
/// The intervals into which an input's range is cut where the model has no slope by it.
const SCANNED: u32 = 200;
/// The Riccati steps after which a gain that still changes counts as having no limit.
const MOST_STEPS: usize = 20_000;

/// Feedback that holds a system at one state: `u = u₀ + K e`, cut to the bounds.
#[derive(Clone, Debug)]
pub struct Regulator {
    pub(crate) tangent: Tangent,
    pub(crate) bounds: Vec<[f64; 2]>,
    pub(crate) goal: Vec<f64>,
    /// `u₀`, then the contact forces.
    pub(crate) ports: Vec<f64>,
    pub(crate) gain: Matrix,
    /// The Hessian of the cost to go.
    pub(crate) value: Matrix,
}

impl Regulator {
    /// The infinite-horizon LQR of the model's Jacobians at `goal`, without the slope of dry
    /// friction and under steady contact forces.
    /// `u₀` is the input within the bounds that comes closest to keeping the model there.
    pub fn new(
        model: &mut ControlModel,
        goal: &[f64],
        contact: &[f64],
        cost: &Cost,
        bounds: &[[f64; 2]],
    ) -> Result<Self, ControlError> {
        let mut regulator = Self::open_loop(model, goal, contact, cost, bounds)?;
        let linear = model.slopes_at(&regulator.goal, &regulator.ports, cost);
        regulator.close_loop(&linear, cost, model.plant().period)?;
        Ok(regulator)
    }

    /// The actuation for a measured state. Give a model with hidden entries its
    /// [whole](ControlModel::observe) state, or the feedback does not know what is still to act.
    ///
    /// # Panics
    /// If the state is too short.
    pub fn actuation(&self, state: &[f64]) -> Vec<f64> {
        self.correct(&self.ports, &self.gain, state, &self.goal)
    }

    /// `ports + gain · error`, cut to the bounds.
    pub(crate) fn correct(
        &self,
        ports: &[f64],
        gain: &Matrix,
        state: &[f64],
        wanted: &[f64],
    ) -> Vec<f64> {
        let change = gain * Vector::from(self.tangent.whole_error(state, wanted));
        let inputs = ports.iter().zip(&change).zip(&self.bounds);
        inputs.map(|((input, change), &[low, high])| (input + change).clamp(low, high)).collect()
    }

    /// Checks the arguments and finds `u₀`, leaving the gain at zero.
    pub(crate) fn open_loop(
        model: &mut ControlModel,
        goal: &[f64],
        contact: &[f64],
        cost: &Cost,
        bounds: &[[f64; 2]],
    ) -> Result<Self, ControlError> {
        let (system, tangent) = (&model.plant().system, model.tangent.clone());
        let goal = model.admit("the goal", goal)?;
        check_values("the contact", contact, system.port_names().skip(system.actuation().len()))?;
        check_bounds(bounds, system.actuation())?;
        cost.check(model)?;
        let ports = holding_ports(model, &goal, contact, cost, bounds);
        Ok(Self {
            goal: model.settled(goal, &ports),
            gain: Matrix::zeros(bounds.len(), tangent.whole_width()),
            value: Matrix::from_diagonal(&cost.padded(tangent.whole_width())),
            ports,
            bounds: bounds.to_vec(),
            tangent,
        })
    }

    /// Iterates until the gain settles. The value need not: a mode that drifts beyond the inputs'
    /// reach, such as a weightless body's position, makes it grow without harm.
    pub(crate) fn close_loop(
        &mut self,
        linear: &Linear,
        cost: &Cost,
        period: f64,
    ) -> Result<(), ControlError> {
        let (mut gain, mut value) = (self.gain.clone(), self.value.clone());
        for step in 0..MOST_STEPS {
            let next =
                self.riccati(linear, cost, &mut value).ok_or(ControlError::NotStabilisable)?;
            let settled = step >= value.nrows() && (&next - &gain).amax() <= 1e-8 * next.amax();
            gain = next;
            if settled {
                if grows_exponentially(&linear.a + &linear.b * &gain, period) {
                    break;
                }
                (self.gain, self.value) = (gain, value);
                return Ok(());
            }
        }
        Err(ControlError::NotStabilisable)
    }

    /// The gains of the time-varying LQR along a motion that ends at this regulator's goal.
    pub(crate) fn gains_along(&self, steps: &[Linear], cost: &Cost) -> Option<Vec<Matrix>> {
        let mut value = self.value.clone();
        let gains = steps.iter().rev().map(|linear| self.riccati(linear, cost, &mut value));
        let mut gains = gains.collect::<Option<Vec<_>>>()?;
        gains.reverse();
        Some(gains)
    }

    /// Takes the cost to go one step back, and returns that step's gain. An actuator whose bounds
    /// leave it no room gets none.
    fn riccati(&self, Linear { a, b }: &Linear, cost: &Cost, value: &mut Matrix) -> Option<Matrix> {
        let b = b.map_with_location(
            |_, j, x| if self.bounds[j][0] < self.bounds[j][1] { x } else { 0.0 },
        );
        let (value_a, mut hessian) = (value.tr_mul(a), b.tr_mul(&value.tr_mul(&b)));
        cost.input.iter().enumerate().for_each(|(i, r)| hessian[(i, i)] += r);
        let mixed = b.tr_mul(&value_a);
        let gain = -hessian.cholesky()?.solve(&mixed);
        let earlier = a.tr_mul(&value_a) + mixed.tr_mul(&gain);
        *value = (earlier.transpose() + earlier) * 0.5;
        cost.state.iter().enumerate().for_each(|(i, q)| value[(i, i)] += q);
        value.iter().all(|x| x.is_finite()).then_some(gain)
    }
}

/// Whether a step's powers outgrow any low polynomial over 10 to 20 s, and 1,024 steps at least.
fn grows_exponentially(matrix: Matrix, period: f64) -> bool {
    let squarings = (10.0 / period).log2().ceil().clamp(10.0, 24.0) as usize;
    let power = (0..squarings).fold(matrix, |power, _| &power * &power);
    let (before, after) = (power.norm(), (&power * &power).norm());
    !after.is_finite() || after > 1.0 + 100.0 * before
}

/// The ports under which one step moves the model least from `state`, by Gauss–Newton.
pub(crate) fn holding_ports(
    model: &mut ControlModel,
    state: &[f64],
    contact: &[f64],
    cost: &Cost,
    bounds: &[[f64; 2]],
) -> Vec<f64> {
    let (spans, weights) = (cost.spans(bounds), cost.padded(model.tangent.whole_width()));
    // With its hidden entries at zero, a model takes its ports to have acted for ever.
    let mut state = model.tangent.own(state).to_vec();
    state.resize(state.len() + model.hidden().len(), 0.0);
    let state = &state;
    let middle = bounds.iter().zip(&spans).map(|(&[low, high], span)| {
        let least = 0.0_f64.clamp(low, high);
        ((low + high) / 2.0).clamp(least - span / 2.0, least + span / 2.0)
    });
    let mut ports: Vec<_> = middle.chain(contact.iter().copied()).collect();
    for (port, (&[low, high], span)) in bounds.iter().zip(&spans).enumerate() {
        // A servo that saturates has no slope to follow, so its whole range is tried.
        let slopes = model.linearise_at(state, &ports).1.b;
        if slopes.column(port).iter().zip(&weights).any(|(slope, weight)| slope * weight != 0.0) {
            continue;
        }
        let middle = ports[port];
        let mut moved = |input: f64| {
            ports[port] = input;
            let next = model.step(state, &ports);
            model
                .tangent
                .whole_error(&next, state)
                .iter()
                .zip(&weights)
                .map(|(e, weight)| weight * e * e)
                .sum::<f64>()
        };
        let inputs = (0..=SCANNED)
            .map(|k| (middle + span * (f64::from(k) / f64::from(SCANNED) - 0.5)).clamp(low, high));
        let tried = [middle].into_iter().chain(inputs).map(|input| (moved(input), input));
        ports[port] = tried.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(middle, |best| best.1);
    }
    for _ in 0..8 {
        let (next, Linear { b, .. }) = model.linearise_at(state, &ports);
        let weighted = b.map_with_location(|i, _, x| x * weights[i]);
        let gradient = weighted.tr_mul(&Vector::from(model.tangent.whole_error(&next, state)));
        let mut hessian = weighted.tr_mul(&b);
        // A little damping keeps redundant actuators where they are.
        hessian.set_diagonal(&hessian.diagonal().map(|x| x * 1.001 + 1e-30));
        let room: Vec<_> = bounds.iter().zip(&ports).map(|(b, u)| b.map(|b| b - u)).collect();
        let Some(minimum) = minimise(&hessian, &gradient, &room) else { break };
        ports.iter_mut().zip(&minimum.point).for_each(|(input, change)| *input += change);
    }
    for ((input, &[low, high]), span) in ports.iter_mut().zip(bounds).zip(spans) {
        let needed = input.abs() > NEGLIGIBLE * span;
        *input = if needed { *input } else { 0.0 }.clamp(low, high);
    }
    ports
}

/// A caller's state as a whole one. Hidden entries that it lacks are those of a machine that has been
/// held there, so that no plan counts on a command that acts without its delay.
pub(crate) fn resting(
    model: &mut ControlModel,
    (what, state): (&'static str, &[f64]),
    contact: &[f64],
    cost: &Cost,
    bounds: &[[f64; 2]],
) -> Result<Vec<f64>, ControlError> {
    let whole = model.admit(what, state)?;
    if whole.len() == state.len() {
        return Ok(whole);
    }
    let ports = holding_ports(model, &whole, contact, cost, bounds);
    Ok(model.settled(whole, &ports))
}
