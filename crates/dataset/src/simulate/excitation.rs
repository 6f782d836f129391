use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// The random signals that drive one run.
pub(super) struct Excitation {
    random: ChaCha8Rng,
    drifts: Vec<f64>,
    /// How long each value is held, in s.
    pub step: f64,
    /// The run's strength, from 0.3 to 1, so that a log has both gentle and violent runs.
    pub level: f64,
}

impl Excitation {
    pub fn new(mut random: ChaCha8Rng, step: f64) -> Self {
        let level = random.random_range(0.3..1.0);
        Self { random, drifts: Vec::new(), step, level }
    }

    /// A fresh standard normal value.
    pub fn white(&mut self) -> f64 {
        normal(&mut self.random)
    }

    /// The next value of a channel's Ornstein–Uhlenbeck process, which has unit variance and
    /// forgets its past over `memory` seconds.
    pub fn drift(&mut self, channel: usize, memory: f64) -> f64 {
        while self.drifts.len() <= channel {
            self.drifts.push(normal(&mut self.random));
        }
        let kept = (-self.step / memory).exp();
        let fresh = (1.0 - kept * kept).sqrt() * self.white();
        self.drifts[channel] = kept * self.drifts[channel] + fresh;
        self.drifts[channel]
    }

    /// A signal whose standard deviation is the run's level. Its slow part moves the system far,
    /// and its white part tells the input's effect from the state's.
    pub fn broadband(&mut self, channel: usize) -> f64 {
        self.level * (0.8 * self.drift(channel, 0.4) + 0.6 * self.white())
    }
}

pub(super) fn normal(random: &mut dyn Rng) -> f64 {
    random.sample(StandardNormal)
}

/// A value drawn uniformly from within `reach` of zero.
pub(super) fn within(random: &mut dyn Rng, reach: f64) -> f64 {
    random.random_range(-reach..reach)
}

/// Scales a vector to unit length.
pub(super) fn normalise(vector: &mut [f64]) {
    let length = vector.iter().fold(0.0, |length: f64, value| length.hypot(*value));
    vector.iter_mut().for_each(|value| *value /= length);
}

/// A point drawn uniformly from the unit sphere in `N` dimensions.
pub(super) fn direction<const N: usize>(random: &mut dyn Rng) -> [f64; N] {
    let mut point = std::array::from_fn(|_| normal(random));
    normalise(&mut point);
    point
}
