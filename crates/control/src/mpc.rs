use crate::error::{check_bounds, check_values, require};
use crate::ilqr::{Iterate, Problem};
use crate::lqr::{holding_ports, resting};
use crate::model::Path;
use crate::observer::{Estimate, Observer};
use crate::plan::MOST_STEPS;
use crate::{ControlError, ControlModel, Cost, Sensing};

/// What the filter multiplies the model's drift by.
const DOUBT: f64 = 4.0;

/// The settings of [`Mpc`].
#[derive(Clone, Debug, PartialEq)]
pub struct MpcConfig {
    /// The running cost. Inputs are measured from those that hold the reference's last state.
    pub cost: Cost,
    /// `[low, high]` for each actuator.
    pub bounds: Vec<[f64; 2]>,
    /// The steps to look ahead. An update's time grows in proportion. Default: 50.
    pub horizon: usize,
    /// The last state's weight as a multiple of the others'. Raise it for a short horizon.
    /// Default: 10.
    pub terminal: f64,
    /// The iLQR iterations of an update that starts from the last one's solution. Default: 1.
    pub iterations: usize,
    /// The most iterations of an update that starts from nothing. Default: 50.
    pub cold_iterations: usize,
}

cotangent::builders!(MpcConfig {
    with_cost(cost: Cost),
    with_bounds(bounds: Vec<[f64; 2]>),
    with_horizon(horizon: usize),
    with_terminal(terminal: f64),
    with_iterations(iterations: usize),
    with_cold_iterations(cold_iterations: usize),
});

impl MpcConfig {
    /// The defaults around a cost and bounds.
    pub fn new(cost: Cost, bounds: Vec<[f64; 2]>) -> Self {
        Self { cost, bounds, horizon: 50, terminal: 10.0, iterations: 1, cold_iterations: 50 }
    }
}

/// Receding-horizon control by iLQR, warm-started from its last solution.
#[derive(Debug)]
pub struct Mpc {
    model: ControlModel,
    config: MpcConfig,
    last: Option<Iterate>,
    /// A state and contact forces, and the ports that hold the model there.
    holding: (Vec<f64>, Vec<f64>),
    /// The system's own entries of the last solution's states.
    prediction: Vec<f64>,
    /// The filter before its first measurement, and as it is now with its disturbances.
    filter: Option<(Observer, Observer, Vec<f64>)>,
}

impl Mpc {
    /// Checks the settings against the model.
    pub fn new(model: ControlModel, config: MpcConfig) -> Result<Self, ControlError> {
        config.cost.check(&model)?;
        check_bounds(&config.bounds, model.plant().system.actuation())?;
        require((1..=MOST_STEPS).contains(&config.horizon), "the horizon", || {
            format!("is {}, and must be 1 to {MOST_STEPS} steps", config.horizon)
        })?;
        require((0.0..f64::INFINITY).contains(&config.terminal), "the terminal weight", || {
            format!("is {}, and must be finite and not negative", config.terminal)
        })?;
        require(config.iterations.min(config.cold_iterations) > 0, "the iterations", || {
            "must be at least 1".into()
        })?;
        Ok(Self {
            model,
            config,
            last: None,
            holding: Default::default(),
            prediction: Vec::new(),
            filter: None,
        })
    }

    /// Gives the controller the filter of a [`Controller`](crate::Controller). An update then takes
    /// the [measured](Sensing::measured) entries in place of the state, leaves out a measurement
    /// that is not finite, and makes up for steady errors of the actuators.
    ///
    /// # Errors
    /// If the sensing does not suit the model.
    pub fn with_sensing(mut self, sensing: &Sensing) -> Result<Self, ControlError> {
        sensing.check(&self.model)?;
        let MpcConfig { cost, bounds, .. } = &self.config;
        let observer = Observer::new(&self.model, sensing, (cost, bounds), DOUBT);
        self.filter = Some((observer.clone(), observer, vec![0.0; bounds.len()]));
        self.last = None;
        Ok(self)
    }

    /// The actuation to hold until the next update, one model step from now.
    ///
    /// Row `k` of `reference` is the state wanted `k` steps from now, and row `k` of `contact` is
    /// the forecast of the contact forces over the step that follows it. The last row of each
    /// stands for the rest of the horizon, so one row is a set point. `contact` is empty for a
    /// system without contact ports. Angles may be wrapped and quaternions may have either sign.
    ///
    /// Conditions follow the contact forces in each row. A model's hidden entries are kept from one
    /// update to the next, on the assumption that each result was applied.
    pub fn update(
        &mut self,
        state: &[f64],
        reference: &[f64],
        contact: &[f64],
    ) -> Result<Vec<f64>, ControlError> {
        let reference = self.reference(reference, contact)?;
        let (state, disturbance) = match self.filter.is_some() {
            true => self.filtered(state, &reference)?,
            false => (self.completed(state, &reference)?, vec![0.0; self.config.bounds.len()]),
        };
        let Self { model, config, last, prediction, .. } = self;
        // The search is for what acts, which is the command and the disturbance.
        let pairs = config.bounds.iter().zip(&disturbance);
        let bounds: Vec<_> = pairs.map(|(bounds, by)| bounds.map(|bound| bound + by)).collect();
        let problem = Problem {
            reference,
            cost: &config.cost,
            bounds: &bounds,
            terminal: config.terminal,
            multiplier: Vec::new(),
            wrap: true,
            limits: &[],
            wall: 0.0,
            novelty: None,
        };

        let mut warm = last.take().map(shifted);
        warm.take_if(|iterate| !problem.restart(model, &state, iterate));
        let iterations = if warm.is_some() { config.iterations } else { config.cold_iterations };
        let mut iterate = warm.unwrap_or_else(|| Iterate::guess(problem.reference.clone()));
        if iterate.cost.is_infinite() && !problem.restart(model, &state, &mut iterate) {
            return Err(ControlError::Diverged);
        }
        for _ in 0..iterations {
            if problem.iterate(model, &mut iterate).is_none() {
                break;
            }
        }
        let states = iterate.path.states.chunks(iterate.path.state_width);
        *prediction = states.flat_map(|state| model.tangent.own(state)).copied().collect();
        let acting = last.insert(iterate).path.ports(0).iter().zip(disturbance).zip(&config.bounds);
        Ok(acting.map(|((acting, by), &[low, high])| (acting - by).clamp(low, high)).collect())
    }

    /// A caller's state with the hidden entries that it lacks.
    fn completed(&mut self, state: &[f64], reference: &Path) -> Result<Vec<f64>, ControlError> {
        let whole = self.model.admit("the state", state)?;
        let MpcConfig { cost, bounds, .. } = &self.config;
        match &self.last {
            Some(Iterate { path, .. }) if state.len() < whole.len() => {
                Ok([&whole[..state.len()], &path.state(1)[state.len()..]].concat())
            }
            _ => {
                let contact = &reference.ports(0)[bounds.len()..];
                resting(&mut self.model, ("the state", state), contact, cost, bounds)
            }
        }
    }

    /// The whole state and the disturbances after a measurement. At first the machine is taken to rest.
    fn filtered(
        &mut self,
        measured: &[f64],
        reference: &Path,
    ) -> Result<(Vec<f64>, Vec<f64>), ControlError> {
        let (first, mut observer, mut disturbance) =
            self.filter.clone().expect("there is a filter");
        require(measured.len() == first.measured.len(), "the measurement", || {
            format!("has {} values, and needs {}", measured.len(), first.measured.len())
        })?;
        let state = if let Some(Iterate { path, .. }) = &self.last {
            observer.predict(&self.model.slopes_at(
                path.state(0),
                path.ports(0),
                &self.config.cost,
            ));
            path.state(1).to_vec()
        } else {
            let mut own = self.model.tangent.own(reference.state(0)).to_vec();
            self.model.tangent.speeds(false).into_iter().for_each(|(entry, _)| own[entry] = 0.0);
            first.measured.iter().zip(measured).for_each(|(&entry, &value)| own[entry] = value);
            let state = self.completed(&own, reference)?;
            let linear = self.model.slopes_at(&state, reference.ports(0), &self.config.cost);
            let slowed = first.clone().slowed(&linear, self.model.plant().period);
            observer = slowed.ok_or(ControlError::Diverged)?;
            disturbance.fill(0.0);
            state
        };
        let (mut estimate, gain) = (Estimate { state, disturbance }, observer.gain());
        observer.correct(&mut estimate, &gain.ok_or(ControlError::Diverged)?, measured);
        self.filter = Some((first, observer, estimate.disturbance.clone()));
        Ok((estimate.state, estimate.disturbance))
    }

    /// The states that the last update expects, `[horizon + 1, state_width]`, or nothing before
    /// the first.
    pub fn prediction(&self) -> &[f64] {
        self.last.as_ref().map_or(&[], |_| &self.prediction)
    }

    /// The model, for predictions of your own.
    pub fn model(&mut self) -> &mut ControlModel {
        &mut self.model
    }

    /// Forgets the last solution, as after a pause or a jump of the state.
    pub fn reset(&mut self) {
        self.last = None;
    }

    fn reference(&mut self, states: &[f64], contact: &[f64]) -> Result<Path, ControlError> {
        let (system, MpcConfig { cost, bounds, horizon, .. }) =
            (&self.model.plant().system, &self.config);
        let (own, port_width) = (system.state_width(), system.port_width());
        let (state_width, given) =
            (own + self.model.hidden().len(), || system.port_names().skip(bounds.len()));
        let mut path = Path { state_width, port_width, ..Path::default() };
        let mut wanted = Vec::new();
        for state in rows(states, own) {
            wanted.push(self.model.admit("a row of the reference", state)?);
        }
        let forces = rows(contact, given().count());
        for row in &forces {
            check_values("a row of the contact forecast", row, given())?;
        }
        (0..=*horizon).for_each(|knot| path.states.extend(&wanted[knot.min(wanted.len() - 1)]));
        let force = |knot: usize| forces[knot.min(forces.len() - 1)];

        let end = (&path.states[horizon * state_width..], force(horizon - 1));
        let key = [end.0, end.1].concat();
        if self.holding.0 != key {
            self.holding = (key, holding_ports(&mut self.model, end.0, end.1, cost, bounds));
        }
        for knot in 0..*horizon {
            path.ports.extend(self.holding.1[..bounds.len()].iter().chain(force(knot)));
        }
        Ok(path)
    }
}

/// At least one row, which is empty if there are no values.
fn rows(values: &[f64], width: usize) -> Vec<&[f64]> {
    if values.is_empty() || width == 0 { vec![values] } else { values.chunks(width).collect() }
}

/// The solution one step later, with its last step repeated.
fn shifted(mut iterate: Iterate) -> Iterate {
    let Path { states, ports, state_width, port_width } = &mut iterate.path;
    states.copy_within(*state_width.., 0);
    ports.copy_within(*port_width.., 0);
    if let Some(last) = iterate.corrections.last().cloned() {
        iterate.corrections.remove(0);
        iterate.corrections.push(last);
    }
    // A search that stalled on the old problem says little about the new one.
    iterate.damping = iterate.damping.min(100.0);
    iterate
}
