//! Between the joints' own state and the logged one.

use std::f64::consts::TAU;
use std::sync::Arc;

use burn::prelude::*;

use super::memory::{Memory, earlier_names, names};
use super::scales::{Followed, MachineScales};
use super::signal::History;
use super::transport::MOST_DELAY_STEPS;
use super::{Dial, Owner, Range, SETTLING_LAGS, SensorConfig, Servo, Setting};
use crate::ops::{pick, row, with_columns};
use crate::{Init, ModelError, Plant};

/// Where the logged velocity is late, this share of a position's error in one step corrects the
/// joint's own velocity. Less resists noise and relies more on the model.
const VELOCITY_CORRECTION: f64 = 0.5;
/// The steps in which that correction settles.
const CORRECTION_STEPS: usize = 12;

#[derive(Debug)]
struct Layout {
    positions: Vec<usize>,
    velocities: Vec<usize>,
    position_names: Vec<String>,
    velocity_names: Vec<String>,
    /// A whole turn for each angle, and zero for each displacement.
    turns: Vec<f64>,
    period: f64,
    /// The earlier velocities that are kept, if the logged one is late.
    ages: Option<usize>,
    memory: usize,
}

/// The log has `gain × q + offset` and `gain × velocity_gain × v`, the latter late and filtered.
///
/// A late velocity makes the present one a hidden entry. Whoever runs the model beside a machine
/// overwrites the logged entries with each measurement, and the next step then corrects that
/// velocity by how far the position is from the predicted one.
#[derive(Module, Debug)]
pub struct Sensor {
    gain: Option<Dial>,
    offset: Option<Dial>,
    velocity_gain: Option<Dial>,
    velocity_delay: Option<Dial>,
    velocity_lag: Option<Dial>,
    #[module(skip)]
    layout: Arc<Layout>,
}

/// The velocities of a step's start that its end needs.
pub struct Reading {
    logged: Tensor<2>,
    earlier: Tensor<2>,
}

impl Sensor {
    pub fn new(
        config: &SensorConfig,
        plant: &Plant,
        scales: &MachineScales,
        init: &Init,
    ) -> Result<Self, ModelError> {
        let (joints, period) = (Followed::candidates(Servo::Position, &plant.system), plant.period);
        let columns: Vec<_> = plant.system.state_names().collect();
        let each =
            |key, setting: &Setting, range, of_joint: &dyn Fn(&Followed) -> (&'static str, f64)| {
                let owner = |joint: &Followed| {
                    Owner::new(columns[joint.entry], of_joint(joint).0, of_joint(joint).1)
                };
                Dial::new((key, setting), range, joints.iter().map(owner).collect(), init)
            };
        let start = |setting: &Setting| match setting {
            Setting::Fit(given) | Setting::Fixed(given) => {
                given.iter().copied().fold(0.0, f64::max)
            }
            _ => 0.0,
        };
        let steps = (start(&config.velocity_delay) / period).min(MOST_DELAY_STEPS as f64);
        let longest = (steps + f64::from(matches!(config.velocity_delay, Setting::Fit(_)))).ceil();
        let is_late = config.velocity_delay.is_present() || config.velocity_lag.is_present();
        let lagging = (SETTLING_LAGS * start(&config.velocity_lag) / period).min(1e6);
        let shared = joints.iter().take(1).map(|_| Owner::new("", "s", period)).collect();
        let delay = ("sensor.velocity_delay", &config.velocity_delay);
        let position = |joint: &Followed| (joint.unit, scales.state_spread(joint.entry));
        let named = |of: fn(&Followed) -> usize| {
            joints.iter().map(|joint| columns[of(joint)].into()).collect()
        };
        Ok(Self {
            gain: each("sensor.gain", &config.gain, Range::Factor, &|_| ("", 1.0))?,
            offset: each("sensor.offset", &config.offset, Range::SIGNED, &position)?,
            velocity_gain: each(
                "sensor.velocity_gain",
                &config.velocity_gain,
                Range::Factor,
                &|_| ("", 1.0),
            )?,
            velocity_delay: Dial::new(
                delay,
                Range::Between(0.0, longest * period * (1.0 + 1e-12)),
                shared,
                init,
            )?,
            velocity_lag: each(
                "sensor.velocity_lag",
                &config.velocity_lag,
                Range::AMOUNT,
                &|_| ("s", period),
            )?,
            layout: Arc::new(Layout {
                positions: joints.iter().map(|joint| joint.entry).collect(),
                velocities: joints.iter().map(|joint| joint.velocity).collect(),
                position_names: named(|joint| joint.entry),
                velocity_names: named(|joint| joint.velocity),
                turns: joints.iter().map(|joint| TAU * f64::from(joint.unit == "rad")).collect(),
                ages: is_late.then_some(longest as usize + 1),
                memory: if is_late { CORRECTION_STEPS + (longest + lagging) as usize } else { 0 },
                period,
            }),
        })
    }

    pub fn dials(&self) -> impl Iterator<Item = &Dial> {
        let Self { gain, offset, velocity_gain, velocity_delay, velocity_lag, .. } = self;
        [gain, offset, velocity_gain, velocity_delay, velocity_lag].into_iter().flatten()
    }

    /// The positions that must keep their whole value.
    pub fn mapped_positions(&self) -> &[usize] {
        let is_mapped = self.gain.is_some() || self.layout.ages.is_some();
        if is_mapped { &self.layout.positions } else { &[] }
    }

    pub fn memory(&self) -> usize {
        self.layout.memory
    }

    /// The mean age of a logged velocity, in s.
    pub fn lateness(&self) -> f64 {
        [&self.velocity_delay, &self.velocity_lag].into_iter().flatten().map(Dial::mean).sum()
    }

    pub fn hidden(&self) -> Vec<String> {
        let Layout { position_names, velocity_names, ages, .. } = &*self.layout;
        let Some(ages) = ages else { return Vec::new() };
        let present = names("predicted", position_names).chain(names("present", velocity_names));
        present.chain(earlier_names(velocity_names, ages - 1)).collect()
    }

    /// Maps the joints' positions by their gain and offset, and their velocities by their gain.
    fn map(
        &self,
        state: &Tensor<2>,
        affine: impl Fn(Tensor<2>, Option<Tensor<2>>, Option<Tensor<2>>) -> Tensor<2>,
    ) -> Tensor<2> {
        let [gain, offset, further] = [&self.gain, &self.offset, &self.velocity_gain]
            .map(|dial| dial.as_ref().map(|dial| dial.value(state)));
        let of_velocity = gain.clone().into_iter().chain(further).reduce(Tensor::mul);
        let halves =
            [(&self.layout.positions, gain, offset), (&self.layout.velocities, of_velocity, None)];
        let changed = halves.into_iter().filter(|half| half.1.is_some() || half.2.is_some());
        changed.fold(state.clone(), |state, (entries, gain, offset)| {
            with_columns(&state, entries, affine(pick(&state, entries), gain, offset))
        })
    }

    /// The joints' own state for a logged one whose velocities are on time.
    pub fn own(&self, logged: &Tensor<2>) -> Tensor<2> {
        self.map(logged, |x, gain, offset| {
            gain.into_iter().fold(offset.into_iter().fold(x, Tensor::sub), Tensor::div)
        })
    }

    /// The inverse of [`own`](Self::own).
    pub fn logged(&self, own: &Tensor<2>) -> Tensor<2> {
        self.map(own, |x, gain, offset| {
            offset.into_iter().fold(gain.into_iter().fold(x, Tensor::mul), Tensor::add)
        })
    }

    /// The logged state with its velocities on time.
    pub fn on_time(&self, logged: Tensor<2>, memory: &mut Memory) -> (Tensor<2>, Option<Reading>) {
        let Layout { positions, velocities, turns, period, ages, .. } = &*self.layout;
        let Some(ages) = ages else { return (logged, None) };
        let (position, late) = (pick(&logged, positions), pick(&logged, velocities));
        let missed = position.clone() - memory.take(position);
        let per_turn: Vec<_> =
            turns.iter().map(|&turn| if turn > 0.0 { turn.recip() } else { 0.0 }).collect();
        let wraps =
            (missed.clone().detach() * row(&per_turn, &logged)).round() * row(turns, &logged);
        let present = memory.take(late.clone()) + (missed - wraps) * (VELOCITY_CORRECTION / period);
        let earlier = History::new(present.clone(), memory.take_earlier(&late, ages - 1)).values;
        (with_columns(&logged, velocities, present), Some(Reading { logged: late, earlier }))
    }

    /// The state at the step's end as it is logged, given that with its velocities on time.
    pub fn late(
        &self,
        next: Tensor<2>,
        reading: Option<Reading>,
        memory: &mut Memory,
    ) -> Tensor<2> {
        let Some(Reading { logged, earlier }) = reading else { return next };
        let Layout { positions, velocities, period, .. } = &*self.layout;
        let history = History::new(pick(&next, velocities), Some(earlier));
        memory.keep(pick(&next, positions));
        memory.keep(history.kept());
        let steps = |dial: &Option<Dial>| {
            dial.as_ref().map_or_else(|| row(&[0.0], &next), |dial| dial.value(&next) / *period)
        };
        let delayed = history.delayed(steps(&self.velocity_delay) + 0.5, Some(row(&[1.0], &next)));
        with_columns(&next, velocities, delayed.lagged(logged, steps(&self.velocity_lag)).at(1.0))
    }
}
