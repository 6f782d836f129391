//! From logged commands to the efforts on a mechanism.

use std::collections::BTreeMap;
use std::sync::Arc;

use burn::prelude::*;

use super::memory::{Memory, earlier_names, names};
use super::scales::{Followed, MachineScales};
use super::signal::{History, Signal};
use super::transport::Transport;
use super::{ActuatorConfig, Dial, Owner, Range, SETTLING_LAGS, Servo, Setting};
use crate::ops::{limited, pick};
use crate::{Init, ModelError, Plant};

/// A command crosses this many of its spreads in the longest move that a slew limit must remember.
const LONGEST_MOVE: f64 = 3.0;
/// The steps in which a command is taken to have crossed its backlash.
const BACKLASH_STEPS: usize = 32;

#[derive(Debug)]
struct Layout {
    commands: Vec<String>,
    period: f64,
    /// For each of a servo's commands, the entries of the state that it acts on.
    followed: Vec<Followed>,
    is_position_servo: bool,
    memory: usize,
}

/// A command passes a dead zone, a saturation, backlash, a slew limit, a delay and a lag, and is then
/// the effort `gain × command + bias`.
///
/// In a servo it is then a set point `r`, and the dead zone and the saturation come later:
///
/// ```text
/// effort = gain × (saturation(kp × dead_zone(r − x) − kd v) − emf v) + bias
/// ```
#[derive(Module, Debug)]
pub struct Actuator {
    pub transport: Transport,
    lag: Option<Dial>,
    dead_zone: Option<Dial>,
    saturation: Option<Dial>,
    slew: Option<Dial>,
    backlash: Option<Dial>,
    gain: Option<Dial>,
    bias: Option<Dial>,
    kp: Option<Dial>,
    kd: Option<Dial>,
    emf: Option<Dial>,
    #[module(skip)]
    layout: Arc<Layout>,
}

impl Actuator {
    pub fn new(
        config: &ActuatorConfig,
        plant: &Plant,
        scales: &MachineScales,
        init: &Init,
    ) -> Result<Self, ModelError> {
        let (commands, period) = (plant.system.actuation(), plant.period);
        let followed = Followed::all(config, &plant.system)?;
        let is_servo = !followed.is_empty();
        for (key, setting) in [
            ("actuator.kp", &config.kp),
            ("actuator.kd", &config.kd),
            ("actuator.emf", &config.emf),
        ] {
            ModelError::check(is_servo || !setting.is_present(), key, "needs actuator.servo")?;
        }
        let is_timed = config.delay.is_present()
            || !matches!(config.timing, super::Timing::Auto | super::Timing::Held);
        ModelError::check(
            !(commands.is_empty() && is_timed),
            "actuator",
            "the system has no actuation",
        )?;

        let each = |key, setting: &Setting, range, of_port: &dyn Fn(usize) -> (String, f64)| {
            let owner = |(port, name)| {
                let (unit, size) = of_port(port);
                Owner::new(name, unit, size)
            };
            Dial::new((key, setting), range, commands.iter().enumerate().map(owner).collect(), init)
        };
        let command = |port: usize| match followed.get(port) {
            Some(followed) => (followed.unit.to_owned(), scales.port_spread(port)),
            None => (format!("units of {}", commands[port]), scales.port_spread(port)),
        };
        let error = |port: usize| {
            if is_servo { (command(port).0, scales.error(port)) } else { command(port) }
        };
        let per = |top: &str, bottom: &str| {
            if bottom.contains('/') {
                format!("{top}/({bottom})")
            } else {
                format!("{top}/{bottom}")
            }
        };
        let stiffness = |port: usize| (per(followed[port].effort, &error(port).0), 1.0);
        let kp = if is_servo {
            each("actuator.kp", &config.kp, Range::Factor, &stiffness)?
        } else {
            None
        };
        let effort = |port: usize| match &kp {
            Some(kp) => (followed[port].effort.to_owned(), kp.start()[port].abs() * error(port).1),
            None => error(port),
        };
        let damping = |port: usize| {
            let Some(followed) = followed.get(port) else { return (String::new(), 1.0) };
            let size = effort(port).1 / scales.state_spread(followed.velocity);
            (per(&effort(port).0, followed.speed_unit), size)
        };
        let rate = |port: usize| (per(&command(port).0, "s"), command(port).1);
        let lag = each("actuator.lag", &config.lag, Range::AMOUNT, &|_| ("s".into(), period))?;
        let slew = each("actuator.slew", &config.slew, Range::Limit, &rate)?;
        let backlash = each("actuator.backlash", &config.backlash, Range::AMOUNT, &error)?;
        let transport = Transport::new(config, period, init)?;

        let longest = |dial: &Option<Dial>, time: &dyn Fn(usize, f64) -> f64| {
            let times = dial.iter().flat_map(|dial| dial.start().iter().enumerate());
            (times.map(|(port, &value)| time(port, value)).fold(0.0, f64::max) / period).ceil()
        };
        let lagging = longest(&lag, &|_, lag| SETTLING_LAGS * lag + period);
        let slewing = longest(&slew, &|port, rate| LONGEST_MOVE * command(port).1 / rate);
        let turning = backlash.as_ref().map_or(0, |_| BACKLASH_STEPS);
        let memory = transport.ages + (lagging + slewing).min(1e6) as usize + turning;
        Ok(Self {
            dead_zone: each("actuator.dead_zone", &config.dead_zone, Range::AMOUNT, &error)?,
            saturation: each("actuator.saturation", &config.saturation, Range::Limit, &effort)?,
            gain: each("actuator.gain", &config.gain, Range::Factor, &|_| (String::new(), 1.0))?,
            bias: each("actuator.bias", &config.bias, Range::SIGNED, &effort)?,
            kd: each("actuator.kd", &config.kd, Range::AMOUNT, &damping)?,
            emf: each("actuator.emf", &config.emf, Range::AMOUNT, &damping)?,
            layout: Arc::new(Layout {
                commands: commands.to_vec(),
                is_position_servo: config.servo == Servo::Position,
                followed: followed.clone(),
                period,
                memory,
            }),
            transport,
            lag,
            slew,
            backlash,
            kp,
        })
    }

    pub fn dials(&self) -> impl Iterator<Item = &Dial> {
        let Self { transport, lag, dead_zone, saturation, slew, backlash, .. } = self;
        let Transport { delay, ramp, shape, .. } = transport;
        let early = [delay, ramp, shape, lag, dead_zone, saturation, slew, backlash];
        early.into_iter().chain([&self.kp, &self.kd, &self.emf, &self.gain, &self.bias]).flatten()
    }

    pub fn is_servo(&self) -> bool {
        !self.layout.followed.is_empty()
    }

    /// The positions that are compared with a command, and so must keep their whole value.
    pub fn compared_positions(&self) -> impl Iterator<Item = usize> {
        let Layout { followed, is_position_servo, .. } = &*self.layout;
        followed.iter().filter(move |_| *is_position_servo).map(|followed| followed.entry)
    }

    pub fn memory(&self) -> usize {
        self.layout.memory
    }

    /// In the order in which [`signal`](Self::signal) takes them.
    pub fn hidden(&self) -> Vec<String> {
        let commands = &self.layout.commands;
        let of = |dial: &Option<Dial>, what| {
            dial.is_some().then(|| names(what, commands)).into_iter().flatten()
        };
        let shaped = of(&self.backlash, "backlash").chain(of(&self.slew, "slewed"));
        shaped
            .chain(earlier_names(commands, self.transport.ages))
            .chain(of(&self.lag, "lagged"))
            .collect()
    }

    /// The commands as they act during this step.
    pub fn signal(&self, mut command: Tensor<2>, memory: &mut Memory) -> Signal {
        let like = &command.clone();
        let value = |dial: &Option<Dial>| dial.as_ref().map(|dial| dial.value(like));
        if !self.is_servo() {
            command = self.saturated(self.past_dead_zone(command));
        }
        if let Some(width) = value(&self.backlash) {
            command =
                command.clone() + limited(memory.take(command.clone()) - command, width / 2.0);
            memory.keep(command.clone());
        }
        if let Some(rate) = value(&self.slew) {
            let before = memory.take(command.clone());
            command = before.clone() + limited(command - before, rate * self.layout.period);
            memory.keep(command.clone());
        }
        let earlier = memory.take_earlier(&command, self.transport.ages);
        let history = History::new(command, earlier);
        memory.keep(history.kept());
        let mut signal = self.transport.signal(&history);
        if let Some(time) = value(&self.lag) {
            signal = signal.lagged(memory.take(signal.mean.clone()), time / self.layout.period);
            memory.keep(signal.at(1.0));
        }
        signal
    }

    /// The efforts for acting commands, where the sensors give the state `logged`.
    pub fn effort(
        &self,
        command: Tensor<2>,
        logged: impl FnOnce() -> Tensor<2>,
        factors: &BTreeMap<String, Tensor<2>>,
    ) -> Tensor<2> {
        let like = &command.clone();
        let times = |x: Tensor<2>, dial: &Option<Dial>, part: &str| {
            let dial = dial.iter().map(|dial| dial.value(like));
            dial.chain(factors.get(part).cloned()).fold(x, Tensor::mul)
        };
        let mut effort = command;
        if self.is_servo() {
            let (state, followed) = (logged(), &self.layout.followed);
            let entries = |of: fn(&Followed) -> usize| followed.iter().map(of).collect::<Vec<_>>();
            let speed = pick(&state, &entries(|followed| followed.velocity));
            let damped = |x: Tensor<2>, dial: &Option<Dial>| {
                dial.iter().fold(x, |x, dial| x - speed.clone() * dial.value(like))
            };
            let error = effort - pick(&state, &entries(|followed| followed.entry));
            let asked = damped(times(self.past_dead_zone(error), &self.kp, "kp"), &self.kd);
            effort = damped(self.saturated(asked), &self.emf);
        }
        self.bias.iter().fold(times(effort, &self.gain, "gain"), |x, bias| x + bias.value(like))
    }

    /// The inverse of [`effort`](Self::effort), for efforts within the saturation.
    pub fn command(
        &self,
        effort: Tensor<2>,
        logged: &Tensor<2>,
        factors: &BTreeMap<String, Tensor<2>>,
    ) -> Tensor<2> {
        let like = &effort.clone();
        // A drive that is switched off gets no command.
        let over = |x: Tensor<2>, dial: &Option<Dial>, part: &str| {
            let dial = dial.iter().map(|dial| dial.value(like));
            let divisors = dial.chain(factors.get(part).cloned());
            divisors.fold(x, |x, by| x * by.clone() / (by.square() + 1e-20))
        };
        let before_dead_zone = |x: Tensor<2>| {
            self.dead_zone.iter().fold(x, |x, size| x.clone().sign() * size.value(like) + x)
        };
        let unbiased = self.bias.iter().fold(effort, |x, bias| x - bias.value(like));
        let asked = over(unbiased, &self.gain, "gain");
        if !self.is_servo() {
            return before_dead_zone(asked);
        }
        let entries = |of: fn(&Followed) -> usize| {
            pick(logged, &self.layout.followed.iter().map(of).collect::<Vec<_>>())
        };
        let dampings = [&self.emf, &self.kd].into_iter().flatten();
        let asked =
            dampings.fold(asked, |x, dial| x + entries(|one| one.velocity) * dial.value(like));
        before_dead_zone(over(asked, &self.kp, "kp")) + entries(|one| one.entry)
    }

    /// The time from a row to the mean time at which its command acts, in s.
    pub fn lateness(&self) -> f64 {
        self.transport.lateness() + self.lag.as_ref().map_or(0.0, Dial::mean)
    }

    fn past_dead_zone(&self, x: Tensor<2>) -> Tensor<2> {
        self.dead_zone.iter().fold(x, |x, size| x.clone() - limited(x.clone(), size.value(&x)))
    }

    fn saturated(&self, x: Tensor<2>) -> Tensor<2> {
        self.saturation.iter().fold(x, |x, limit| limited(x.clone(), limit.value(&x)))
    }
}
