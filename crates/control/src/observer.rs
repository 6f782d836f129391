//! The estimate of a machine's whole state from its measurements: a Kalman filter on the model.
//!
//! The filter also estimates a *disturbance*, a steady amount by which each actuator acts more than
//! the model says. Subtracting it from the command does the work of an integral term.

use crate::error::require;
use crate::model::Linear;
use crate::{ControlError, ControlModel, Cost, Matrix, Tangent, Vector};

/// The least noise of a measurement and of a step, as shares of the entry's scale in the cost.
const LEAST_NOISE: (f64, f64) = (1e-4, 1e-3);
/// The share of an input's scale by which its disturbance may wander in a second.
const WANDER: f64 = 0.05;
/// The least time in which a disturbance is found, in s. A faster estimate would act like a high
/// gain, and ring with any delay that the model lacks.
const DISTURBANCE_TIME: f64 = 0.5;
/// The share of its scale by which an entry that is not measured may be off at first.
const FIRST_DOUBT: f64 = 0.1;

/// What a machine measures, and how well the model predicts it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sensing {
    /// The entries of the state that are measured, in rising order.
    pub measured: Vec<usize>,
    /// For each entry of the [error](Tangent), the standard deviation of its measurement.
    pub noise: Vec<f64>,
    /// For each, the standard deviation of what one step of the model gets wrong.
    pub drift: Vec<f64>,
}

cotangent::builders!(Sensing {
    with_measured(measured: Vec<usize>),
    with_noise(noise: Vec<f64>),
    with_drift(drift: Vec<f64>),
});

impl Sensing {
    /// A machine that measures all of its state, exactly.
    pub fn exact(model: &ControlModel) -> Self {
        let (entries, zeros) =
            (model.plant().system.state_width(), vec![0.0; model.tangent.width()]);
        Self { measured: (0..entries).collect(), noise: zeros.clone(), drift: zeros }
    }

    /// The places in the error that are measured.
    pub fn places(&self, tangent: &Tangent) -> Vec<usize> {
        let mut places: Vec<_> =
            self.measured.iter().flat_map(|&at| tangent.places_of(at)).collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    pub(crate) fn check(&self, model: &ControlModel) -> Result<(), ControlError> {
        let (entries, width) = (model.plant().system.state_width(), model.tangent.width());
        let are_entries = self.measured.last().is_some_and(|&last| last < entries)
            && self.measured.is_sorted_by(|a, b| a < b);
        let are_sizes = |sizes: &[f64]| {
            sizes.len() == width && sizes.iter().all(|size| (0.0..f64::INFINITY).contains(size))
        };
        require(
            are_entries && are_sizes(&self.noise) && are_sizes(&self.drift),
            "the sensing",
            || {
                format!(
                    "needs rising entries under {entries}, and {width} sizes of noise and of drift"
                )
            },
        )
    }
}

/// A whole state, and each actuator's disturbance.
#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    pub state: Vec<f64>,
    pub disturbance: Vec<f64>,
}

/// The filter's covariance, over the whole error and then the disturbances.
#[derive(Clone, Debug)]
pub(crate) struct Observer {
    pub tangent: Tangent,
    pub measured: Vec<usize>,
    pub places: Vec<usize>,
    /// The largest size of each disturbance.
    pub largest: Vec<f64>,
    noise: Vector,
    drift: Vector,
    covariance: Matrix,
}

impl Observer {
    /// `doubt` multiplies the model's drift: with more, the estimate follows the measurements closer.
    pub fn new(
        model: &ControlModel,
        sensing: &Sensing,
        (cost, bounds): (&Cost, &[[f64; 2]]),
        doubt: f64,
    ) -> Self {
        let tangent = model.tangent.clone();
        let (own, whole, places) =
            (tangent.width(), tangent.whole_width(), sensing.places(&tangent));
        let scale = |place: usize| cost.state[place].sqrt().recip().min(1e3);
        let spans = cost.spans(bounds);
        let mut drift = Vector::zeros(whole + spans.len());
        let mut first = drift.clone();
        for place in 0..own {
            drift[place] = doubt * LEAST_NOISE.0 * scale(place);
            first[place] = scale(place) * if places.contains(&place) { 1.0 } else { FIRST_DOUBT };
        }
        for (_, place) in tangent.speeds(false) {
            drift[place] = doubt * sensing.drift[place].max(LEAST_NOISE.1 * scale(place));
        }
        for (place, span) in (whole..).zip(&spans) {
            first[place] = WANDER * span / 8.0;
            drift[place] = first[place] * model.plant().period.sqrt();
        }
        let noise =
            places.iter().map(|&at| sensing.noise[at].max(LEAST_NOISE.0 * scale(at)).powi(2));
        Self {
            noise: Vector::from_iterator(places.len(), noise),
            drift: drift.map(|size| size * size),
            covariance: Matrix::from_diagonal(&first.map(|size| size * size)),
            largest: spans.iter().map(|span| span / 2.0).collect(),
            measured: sensing.measured.clone(),
            tangent,
            places,
        }
    }

    /// Lowers each disturbance's drift until its estimate is slow enough at this linear model.
    pub fn slowed(mut self, linear: &Linear, period: f64) -> Option<Self> {
        let least = (DISTURBANCE_TIME / period).clamp(4.0, 500.0);
        for _ in 0..3 {
            let mut steady = self.clone();
            for _ in 0..2 * least as usize {
                steady.predict(linear);
                steady.gain()?;
            }
            for place in self.tangent.whole_width()..self.drift.len() {
                // A random walk's estimate is as uncertain as the walk is over the steps that it lags.
                let lag = steady.covariance[(place, place)] / self.drift[place];
                self.drift[place] *= (lag / least).min(1.0).powi(2);
                self.covariance[(place, place)] = least * self.drift[place];
            }
        }
        Some(self)
    }

    /// Takes the covariance through a step.
    pub fn predict(&mut self, Linear { a, b }: &Linear) {
        let mut step = Matrix::identity(self.drift.len(), self.drift.len());
        step.view_mut((0, 0), a.shape()).copy_from(a);
        step.view_mut((0, a.ncols()), b.shape()).copy_from(b);
        self.covariance = &step * &self.covariance * step.transpose();
        self.covariance.set_diagonal(&(self.covariance.diagonal() + &self.drift));
    }

    /// Takes it through a measurement, and gives the gain on that measurement's errors.
    pub fn gain(&mut self) -> Option<Matrix> {
        let seen = self.covariance.select_rows(&self.places);
        let spread = seen.select_columns(&self.places) + Matrix::from_diagonal(&self.noise);
        let gain = spread.cholesky()?.solve(&seen).transpose();
        let smaller = &self.covariance - &gain * seen;
        self.covariance = (smaller.transpose() + smaller) * 0.5;
        gain.iter().all(|entry| entry.is_finite()).then_some(gain)
    }

    /// Corrects a prediction, unless the measurement is not finite.
    pub fn correct(&self, estimate: &mut Estimate, gain: &Matrix, measurement: &[f64]) {
        let mut seen = estimate.state.clone();
        self.measured.iter().zip(measurement).for_each(|(&entry, &value)| seen[entry] = value);
        self.tangent.normalise(&mut seen);
        let error = self.tangent.error(&seen, &estimate.state);
        if !error.iter().all(|part| part.is_finite()) {
            return;
        }
        let change = gain * Vector::from(error).select_rows(&self.places);
        let (of_state, others) = change.as_slice().split_at(self.tangent.whole_width());
        self.tangent.displace(&mut estimate.state, of_state);
        for ((disturbance, by), &most) in
            estimate.disturbance.iter_mut().zip(others).zip(&self.largest)
        {
            *disturbance = (*disturbance + by).clamp(-most, most);
        }
    }
}

impl Estimate {
    pub fn is_finite(&self) -> bool {
        self.state.iter().chain(&self.disturbance).all(|&value| (value as f32).is_finite())
    }
}
