//! When a command acts: its delay, and what it does between rows.

use burn::prelude::*;

use super::signal::{History, Signal};
use super::{ActuatorConfig, Dial, Owner, Range, Setting, Timing};
use crate::ops::{columns, row};
use crate::{Init, ModelError};

/// The longest delay, in steps. Each step of it is a hidden entry for each port.
pub const MOST_DELAY_STEPS: usize = 500;
/// The longest delay that the search tries, in s, and bounds on that in steps.
const SEARCHED: (f64, f64, f64) = (0.2, 5.0, 64.0);
/// The earlier rows through which a smooth timing's curve runs.
const SHAPE_ROWS: usize = 6;

/// The longest delay that the search tries, in steps.
pub fn searched_steps(period: f64) -> f64 {
    (SEARCHED.0 / period).round().clamp(SEARCHED.1, SEARCHED.2)
}

#[derive(Module, Debug)]
pub struct Transport {
    pub delay: Option<Dial>,
    /// The share of a step over which a change is spread. Only a search for the timing fits it.
    pub ramp: Option<Dial>,
    pub shape: Option<Dial>,
    /// Whether the newest command is that of the row at the step's end.
    pub leads: bool,
    /// The earlier commands that are kept.
    pub ages: usize,
    /// The age in steps of the command that acts in the middle of a step, without any delay.
    undelayed: f64,
    period: f64,
}

impl Transport {
    /// With an automatic timing and an open delay, the result can take the form of every timing: a
    /// held command with a delay of −1 step is one that is logged after the step.
    pub fn new(config: &ActuatorConfig, period: f64, init: &Init) -> Result<Self, ModelError> {
        let is_searched = config.timing == Timing::Auto && config.delay.is_open();
        let start = match &config.delay {
            Setting::Fit(given) | Setting::Fixed(given) => {
                given.first().map_or(0.0, |s| s / period)
            }
            _ => 0.0,
        };
        let cause = format!(
            "{} s is not from 0 to {MOST_DELAY_STEPS} steps of {period} s; it is in seconds",
            start * period
        );
        let is_in_range = (0.0..=MOST_DELAY_STEPS as f64).contains(&start);
        ModelError::check(is_in_range, "actuator.delay", cause)?;
        let longest = match config.delay {
            _ if config.delay.is_open() => searched_steps(period),
            Setting::Fit(_) => (start + 0.5).ceil(),
            _ => start,
        };
        // `ahead` is how much earlier than a held command this one acts, in steps.
        let (ahead, ramp, leads) = match config.timing {
            Timing::Auto | Timing::Held => (0.0, 0.0, is_searched),
            Timing::Sampled => (0.5, 1.0, start < 1.0),
            Timing::Smooth => (0.5, 1.0, true),
            Timing::After => (1.0, 0.0, true),
        };
        let undelayed = f64::from(leads) - ahead;
        let shortest = if is_searched { -1.0 } else { (ramp / 2.0 - undelayed).max(0.0) };
        let is_shaped = is_searched || config.timing == Timing::Smooth;
        let oldest = (undelayed + longest + ramp / 2.0 - 1e-9).ceil() as usize;

        let shared = |unit: &str, size: f64| vec![Owner::new("", unit, size)];
        let range = Range::Between(shortest * period, longest.max(start) * period * (1.0 + 1e-12));
        let ramp = match ramp {
            _ if is_searched => Setting::Fit(Vec::new()),
            0.0 => Setting::Absent,
            share => Setting::Fixed(vec![share]),
        };
        let mut shape = if is_shaped { config.shape.clone() } else { Setting::Absent };
        shape.open();
        let taps = (0..2 * SHAPE_ROWS).map(|tap| Owner::new(tap, "", 0.1)).collect();
        Ok(Self {
            delay: Dial::new(("actuator.delay", &config.delay), range, shared("s", period), init)?,
            ramp: Dial::new(
                ("actuator.ramp", &ramp),
                Range::Between(0.0, 1.0),
                shared("", 1.0),
                init,
            )?,
            shape: Dial::new(("actuator.shape", &shape), Range::SIGNED, taps, init)?,
            ages: oldest.max(if is_shaped { SHAPE_ROWS } else { 0 }),
            leads,
            undelayed,
            period,
        })
    }

    /// The time from a row to the middle of its command's action, in s.
    pub fn lateness(&self) -> f64 {
        let delay = self.delay.as_ref().map_or(0.0, Dial::mean);
        (0.5 - f64::from(self.leads) + self.undelayed) * self.period + delay
    }

    /// What acts during the step, given the commands so far.
    pub fn signal(&self, commands: &History) -> Signal {
        let like = &commands.values;
        let delay =
            self.delay.as_ref().map_or_else(|| row(&[0.0], like), |delay| delay.value(like));
        let ramp = self.ramp.as_ref().map(|ramp| ramp.value(like));
        let plain = commands.delayed(delay / self.period + self.undelayed, ramp);
        let Some(shape) = &self.shape else { return plain };
        let added =
            |first: usize| commands.weighed(columns(&shape.value(like), first..first + SHAPE_ROWS));
        Signal {
            mean: plain.mean + added(0),
            tilt: plain.tilt.map(|tilt| tilt + added(SHAPE_ROWS)),
        }
    }
}
