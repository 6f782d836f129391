//! What a real machine has besides its mechanics.
//!
//! ```text
//! command → actuator → mechanics → sensor → log
//! ```
//!
//! A [`Machine`] puts an actuator, a sensor, conditions and learned hidden entries around a model
//! of any kind. One that has none of them leaves the model's step exactly as it is.

mod actuator;
mod conditions;
mod config;
mod dial;
mod learned;
mod memory;
mod scales;
mod sensor;
mod setting;
mod signal;
mod transport;

use std::collections::BTreeMap;
use std::sync::Arc;

use burn::prelude::*;
use serde::{Deserialize, Serialize};

use self::actuator::Actuator;
use self::conditions::Law;
pub use self::config::{ActuatorConfig, MachineConfig, SensorConfig, Servo, Timing};
pub use self::dial::{Dial, Owner, Range};
use self::learned::Learned;
pub use self::learned::{chart as hidden_chart, on_manifold};
use self::memory::Memory;
pub use self::scales::{Extent, Followed, MachineScales};
use self::sensor::Sensor;
pub use self::setting::Setting;
use self::signal::Signal;
pub use self::transport::searched_steps;
use crate::ops::{columns, pick, with_columns};
use crate::{Drive, Dynamics, Init, Lateness, ModelError, Origin, Plant, Step};

/// A lag has forgotten its start after this many time constants.
const SETTLING_LAGS: f64 = 6.0;
/// Besides a delay, the most steps that are run before a window.
const MOST_MEMORY: usize = 128;

/// All of a [`Machine`] but its weights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rigging {
    /// Its settings.
    pub config: MachineConfig,
    /// The sizes from its training data.
    pub scales: MachineScales,
}

#[derive(Debug)]
struct Layout {
    states: usize,
    commands: usize,
    /// The ports that the model inside takes.
    passed: usize,
    /// The names of the actuator's and the sensor's hidden entries.
    remembered: Vec<String>,
}

/// The parts around a model.
///
/// The whole state is the system's own entries as they are logged, then the hidden entries of the
/// actuator and the sensor, then the learned ones, and last those of the model inside.
#[derive(Module, Debug)]
pub struct Machine {
    actuator: Actuator,
    sensor: Sensor,
    laws: Vec<Law>,
    learned: Option<Learned>,
    #[module(skip)]
    layout: Arc<Layout>,
}

/// The plant of the model inside a machine. One with [scalable
/// parts](crate::Architecture::scalable_parts) does not get the conditions as ports.
pub fn inner_plant(plant: &Plant, scalable: &[&str]) -> Plant {
    let system = plant.system.clone();
    let system = if scalable.is_empty() { system } else { system.without_conditions() };
    Plant { system, period: plant.period }
}

/// The parts of an actuator that conditions can multiply.
pub fn actuator_parts(config: &ActuatorConfig, plant: &Plant) -> &'static [&'static str] {
    match config.servo.is_present() {
        true => &["gain", "kp"],
        false if plant.system.actuation().is_empty() => &[],
        false => &["gain"],
    }
}

impl Machine {
    /// Builds the parts for a model with these [scalable parts](crate::Architecture::scalable_parts).
    ///
    /// # Errors
    /// If a setting is out of range or does not suit the plant.
    pub fn new(
        Rigging { config, scales }: &Rigging,
        plant: &Plant,
        scalable: &[&str],
        init: &mut Init,
    ) -> Result<Self, ModelError> {
        let inner = inner_plant(plant, scalable);
        let actuator = Actuator::new(&config.actuator, plant, scales, init)?;
        let sensor = Sensor::new(&config.sensor, plant, scales, init)?;
        let parts = [actuator_parts(&config.actuator, plant), scalable].concat();
        let laws = Law::all(config, &parts, plant, scales, init)?;
        let learned = config.hidden.filter(|&count| count > 0);
        let learned =
            learned.map(|count| Learned::new(count, &inner, scales.hidden.as_ref(), init));
        let mut remembered = [actuator.hidden(), sensor.hidden()].concat();
        if !remembered.is_empty() {
            remembered.insert(0, "started".into());
        }
        let (states, commands) = (plant.system.state_width(), plant.system.actuation().len());
        let layout =
            Arc::new(Layout { states, commands, passed: inner.system.port_width(), remembered });
        Ok(Self { actuator, sensor, laws, learned: learned.transpose()?, layout })
    }

    /// Its physical parameters.
    pub fn dials(&self) -> impl Iterator<Item = &Dial> {
        let laws = self.laws.iter().map(|law| &law.strength);
        self.actuator.dials().chain(self.sensor.dials()).chain(laws)
    }

    /// Whether it has no part at all.
    pub fn is_empty(&self) -> bool {
        let is_timed = self.takes_next_actuation() || self.actuator.is_servo();
        self.dials().next().is_none() && self.learned.is_none() && !is_timed
    }

    /// See [`Dynamics::hidden`]. Those of the model inside follow these.
    pub fn hidden(&self) -> Vec<String> {
        let learned = (1..=self.learned_count()).map(|index| format!("hidden{index}"));
        self.layout.remembered.iter().cloned().chain(learned).collect()
    }

    fn learned_count(&self) -> usize {
        self.learned.as_ref().map_or(0, Learned::count)
    }

    /// See [`Dynamics::memory`].
    pub fn memory(&self) -> usize {
        let learned = self.learned.as_ref().map_or(0, |_| learned::MEMORY);
        let longest = self.actuator.memory().max(self.sensor.memory()).max(learned);
        longest.min(MOST_MEMORY + self.actuator.transport.ages)
    }

    /// See [`Dynamics::takes_next_actuation`].
    pub fn takes_next_actuation(&self) -> bool {
        self.actuator.transport.leads
    }

    /// The [origin](Dynamics::origin) of the whole, given that of the model inside.
    pub fn origin(&self, inner: Origin) -> Origin {
        let shared =
            self.learned.iter().fold(inner, |origin, own| origin.shared_with(&own.chart.origin()));
        let mapped = self.sensor.mapped_positions().iter().copied();
        shared.except(&mapped.chain(self.actuator.compared_positions()).collect::<Vec<_>>())
    }

    /// See [`Dynamics::measured_from`].
    #[must_use]
    pub fn measured_from(&self, datum: &[f64]) -> Self {
        let mut moved = self.clone();
        moved.learned.iter_mut().for_each(|own| own.chart = own.chart.measured_from(datum));
        moved
    }

    /// The state that the model inside gets, for a logged one whose velocities are on time.
    pub fn inner_state(&self, logged: &Tensor<2>) -> Tensor<2> {
        self.sensor.own(&columns(logged, 0..self.layout.states))
    }

    /// The ports of the model inside after a share of the step, at its state `own`.
    fn inner_ports(
        &self,
        (signal, ports): (&Option<Signal>, &Option<Tensor<2>>),
        factors: &BTreeMap<String, Tensor<2>>,
        share: f64,
        own: &Tensor<2>,
    ) -> Option<Tensor<2>> {
        let Layout { states, commands, passed, .. } = *self.layout;
        let logged = || self.sensor.logged(&columns(own, 0..states));
        let efforts =
            signal.iter().map(|signal| self.actuator.effort(signal.at(share), logged, factors));
        let others =
            ports.iter().filter(|_| passed > commands).map(|all| columns(all, commands..passed));
        (passed > 0).then(|| Tensor::cat(efforts.chain(others).collect(), 1))
    }

    fn signal(&self, ports: &Option<Tensor<2>>, memory: &mut Memory) -> Option<Signal> {
        let commands = ports.as_ref().filter(|_| self.layout.commands > 0)?;
        Some(self.actuator.signal(columns(commands, 0..self.layout.commands), memory))
    }

    /// The mean ports that the model inside gets in the step from a whole state, and the next values
    /// of the actuator's hidden entries. The sensor's and the learned ones are left out.
    pub fn efforts(
        &self,
        state: &Tensor<2>,
        ports: Option<Tensor<2>>,
    ) -> (Option<Tensor<2>>, Vec<Tensor<2>>) {
        let mut memory = Memory::new(state, self.layout.states);
        let (signal, factors) =
            (self.signal(&ports, &mut memory), Law::factors(&self.laws, ports.as_ref()));
        (
            self.inner_ports((&signal, &ports), &factors, 0.5, &self.inner_state(state)),
            memory.next(),
        )
    }

    /// See [`Dynamics::lateness`].
    pub fn lateness(&self) -> Lateness {
        Lateness { actuation: self.actuator.lateness(), velocity: self.sensor.lateness() }
    }

    /// The [inverse dynamics](Dynamics::inverse) of the whole, from a state with all its hidden entries
    /// and with velocities that are on time.
    ///
    /// # Errors
    /// If the model inside has none, or there are learned hidden entries.
    pub fn inverse(
        &self,
        inner: &impl Dynamics,
        state: &Tensor<2>,
        acceleration: Tensor<2>,
        ports: &Tensor<2>,
    ) -> Result<Tensor<2>, ModelError> {
        let Layout { states, passed, ref remembered, .. } = *self.layout;
        let cause = "learned hidden entries have no inverse dynamics; fit with hidden = 0";
        ModelError::check(self.learned.is_none(), "hidden", cause)?;
        let velocities: Vec<_> =
            inner.plant().system.blocks().flat_map(|placed| placed.velocity).collect();
        let logged = columns(state, 0..states);
        // The sensor scales a rate as it does its velocity.
        let rates =
            pick(&self.sensor.own(&with_columns(&logged, &velocities, acceleration)), &velocities);
        let (first, width) = (states + remembered.len(), state.dims()[1]);
        let hidden = (first < width).then(|| columns(state, first..width));
        let own = Tensor::cat([self.sensor.own(&logged)].into_iter().chain(hidden).collect(), 1);
        let factors = Law::factors(&self.laws, Some(ports));
        let efforts =
            inner.driven_inverse(own, rates, columns(ports, 0..passed.max(1)), &factors)?;
        Ok(self.actuator.command(efforts, &logged, &factors))
    }

    /// One step of the whole, from a state with all its hidden entries.
    pub fn step(&self, inner: &impl Dynamics, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        let Layout { states, passed, ref remembered, .. } = *self.layout;
        if self.is_empty() && ports.as_ref().map_or(0, |ports| ports.dims()[1]) == passed {
            return inner.training_step(state, ports);
        }
        let learned = states + remembered.len()..states + remembered.len() + self.learned_count();
        let tail = |of: &Tensor<2>, first: usize| {
            (first < of.dims()[1]).then(|| columns(of, first..of.dims()[1]))
        };

        let mut memory = Memory::new(&state, states);
        let signal = self.signal(&ports, &mut memory);
        let (on_time, reading) = self.sensor.on_time(columns(&state, 0..states), &mut memory);
        let (own, factors) = (self.sensor.own(&on_time), Law::factors(&self.laws, ports.as_ref()));
        let acting =
            |share: f64, own: &Tensor<2>| self.inner_ports((&signal, &ports), &factors, share, own);
        let start =
            Tensor::cat([own.clone()].into_iter().chain(tail(&state, learned.end)).collect(), 1);
        let Step { next, residuals } =
            inner.driven_step(start, &Drive { ports: &acting, factors: factors.clone() });

        let (mut end, mut entries) = (columns(&next, 0..states), None);
        if let Some(part) = &self.learned {
            let stepped = part.step([&own, &end], acting(0.5, &own), columns(&state, learned));
            (end, entries) = (stepped.0, Some(stepped.1));
        }
        let logged = self.sensor.late(self.sensor.logged(&end), reading, &mut memory);
        let parts =
            [logged].into_iter().chain(memory.next()).chain(entries).chain(tail(&next, states));
        Step { next: Tensor::cat(parts.collect(), 1), residuals }
    }
}
