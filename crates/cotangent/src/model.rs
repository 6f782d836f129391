//! A model of any built-in kind, or an ensemble of them.

use std::sync::Arc;

use burn::prelude::*;
use cotangent_core::machine::{Dial, Machine, on_manifold};
use cotangent_core::ops::columns;
use cotangent_core::{
    Dynamics, Init, Lateness, ModelError, Origin, Plant, Step, SymplecticMap, idle_ports,
    with_hidden,
};
use cotangent_hnn::Hnn;
use cotangent_smm::Smm;

use crate::registry::Network;
use crate::{Blueprint, ModelConfig, Notes, Persist};

/// A model of any built-in kind. It may be an ensemble, whose step is the mean of its members'.
#[derive(Module, Debug)]
pub struct Model {
    /// One around each member.
    machines: Vec<Machine>,
    /// Never empty.
    members: Vec<Network>,
    #[module(skip)]
    blueprint: Arc<Blueprint>,
}

impl Model {
    /// The most members of an ensemble.
    const MAX_MEMBERS: usize = 64;

    pub(crate) fn new(blueprint: Blueprint, init: &mut Init) -> Result<Self, ModelError> {
        let plant = &blueprint.plant;
        let cause = format!("needs a positive period, not {}", plant.period);
        ModelError::check(plant.period > 0.0 && plant.period.is_finite(), "kind", cause)?;
        Self::check_members(1 + blueprint.further_members.len())?;
        let (mut machines, mut members) = (Vec::new(), Vec::new());
        for member in blueprint.members() {
            let Blueprint { config, normalisation, .. } = &member;
            members.push(Network::new(config, &config.inner_plant(plant), normalisation, init)?);
            machines.push(Machine::new(&member.machine(0), plant, config.scalable_parts(), init)?);
        }
        Ok(Self { machines, members, blueprint: Arc::new(blueprint) })
    }

    /// Refuses a number of members that an ensemble cannot have.
    pub fn check_members(count: usize) -> Result<(), ModelError> {
        let cause = format!("{count} is not 1 to {}", Self::MAX_MEMBERS);
        ModelError::check((1..=Self::MAX_MEMBERS).contains(&count), "members", cause)
    }

    /// The ensemble of some models of one kind and one plant, on one device.
    pub fn ensemble(models: &[Self]) -> Result<Self, ModelError> {
        let singles: Vec<_> = models.iter().flat_map(Self::members).collect();
        Self::check_members(singles.len())?;
        let first = singles[0].blueprint();
        let alike = |model: &Self| {
            (model.plant(), model.config().kind(), model.takes_next_actuation())
                == (&first.plant, first.config.kind(), singles[0].takes_next_actuation())
        };
        let cause = "differ in their kind, their plant or the timing of their inputs";
        ModelError::check(singles.iter().all(alike), "members", cause)?;
        let further = singles[1..].iter().map(Self::blueprint).map(|b| (b.config, b.normalisation));
        let mut blueprint = Blueprint { further_members: further.collect(), ..first };
        if singles.iter().any(|one| !one.blueprint.machines.is_empty()) {
            blueprint.machines = singles.iter().map(|one| one.blueprint.machine(0)).collect();
        }
        let machines = singles.iter().flat_map(|one| one.machines.clone()).collect();
        let members = singles.into_iter().flat_map(|one| one.members).collect();
        Ok(Self { machines, members, blueprint: Arc::new(blueprint) })
    }

    /// The actuator, the sensor and so on around the model; of an ensemble, the first member's.
    /// Its weights are the model's first.
    pub fn machine(&self) -> &Machine {
        &self.machines[0]
    }

    /// The physical parameters of that machine, and of a structured model's friction law.
    pub fn dials(&self) -> impl Iterator<Item = &Dial> {
        self.machine().dials().chain(self.as_smm().into_iter().flat_map(Smm::dials))
    }

    /// The kind and its settings; of an ensemble, the first member's.
    pub fn config(&self) -> &ModelConfig {
        &self.blueprint.config
    }

    /// The Hamiltonian network inside the machine, unless it is of another kind or an ensemble.
    pub fn as_hnn(&self) -> Option<&Hnn> {
        if let Some(Network::Hnn(model)) = self.single() { Some(model) } else { None }
    }

    /// The structured model inside the machine, unless it is of another kind or an ensemble.
    pub fn as_smm(&self) -> Option<&Smm> {
        if let Some(Network::Smm(model)) = self.single() { Some(model) } else { None }
    }

    fn single(&self) -> Option<&Network> {
        if let [only] = &self.members[..] { Some(only) } else { None }
    }

    fn parts(&self) -> impl Iterator<Item = (&Machine, &Network)> {
        self.machines.iter().zip(&self.members)
    }

    /// Each member's own state: the system's entries, and then its hidden ones.
    fn own_states(&self, state: &Tensor<2>) -> Vec<Tensor<2>> {
        let width = self.plant().system.state_width();
        let mut taken = width;
        let own = |(machine, member): (&Machine, &Network)| {
            let count = machine.hidden().len() + member.hidden().len();
            taken += count;
            let hidden = (count > 0).then(|| columns(state, taken - count..taken));
            Tensor::cat([columns(state, 0..width)].into_iter().chain(hidden).collect(), 1)
        };
        self.parts().map(own).collect()
    }

    /// The mean of the members' states, followed by the hidden entries of each.
    fn mean_step(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let width = self.plant().system.state_width();
        let (mut states, mut hidden) = (Vec::new(), Vec::new());
        for ((machine, member), own) in self.parts().zip(self.own_states(state)) {
            let next = machine.step(member, own, ports.clone()).next;
            states.push(columns(&next, 0..width));
            hidden.extend((next.dims()[1] > width).then(|| columns(&next, width..next.dims()[1])));
        }
        let sum = states.into_iter().reduce(Tensor::add).expect("there is a member");
        hidden.insert(0, on_manifold(self.plant(), &(sum / self.members.len() as f64)));
        Tensor::cat(hidden, 1)
    }
}

impl Dynamics for Model {
    fn plant(&self) -> &Plant {
        &self.blueprint.plant
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.training_step(state, ports).next
    }

    fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        let state = with_hidden(self, state);
        match self.single() {
            Some(only) => self.machine().step(only, state, ports),
            None => Step { next: self.mean_step(&state, ports), residuals: None },
        }
    }

    fn inverse(
        &self,
        state: Tensor<2>,
        acceleration: Tensor<2>,
        ports: Option<Tensor<2>>,
    ) -> Result<Tensor<2>, ModelError> {
        let state = with_hidden(self, state);
        let ports = ports.unwrap_or_else(|| idle_ports(self.plant(), &state));
        let each = (self.parts().zip(self.own_states(&state))).map(|((machine, member), own)| {
            machine.inverse(member, &own, acceleration.clone(), &ports)
        });
        let sum = each.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(Tensor::add);
        Ok(sum.expect("there is a member") / self.members.len() as f64)
    }

    fn lateness(&self) -> Lateness {
        self.machine().lateness()
    }

    fn hidden(&self) -> Vec<String> {
        let of_member = |(number, (machine, member)): (usize, (&Machine, &Network))| {
            let prefix = self.single().map_or(format!("member{number}."), |_| String::new());
            machine
                .hidden()
                .into_iter()
                .chain(member.hidden())
                .map(move |name| prefix.clone() + &name)
        };
        (1..).zip(self.parts()).flat_map(of_member).collect()
    }

    fn memory(&self) -> usize {
        self.parts()
            .map(|(machine, member)| machine.memory().max(member.memory()))
            .max()
            .unwrap_or(0)
    }

    fn takes_next_actuation(&self) -> bool {
        self.machine().takes_next_actuation()
    }

    fn weight_penalty(&self) -> Option<Tensor<1>> {
        self.members.iter().filter_map(Network::weight_penalty).reduce(Tensor::add)
    }

    fn origin(&self) -> Origin {
        let each = self.parts().map(|(machine, member)| machine.origin(member.origin()));
        each.reduce(|shared, other| shared.shared_with(&other)).unwrap_or_default()
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        let members = self.members.iter().map(|member| member.measured_from(datum));
        let machines = self.machines.iter().map(|machine| machine.measured_from(datum)).collect();
        Some(Self {
            machines,
            members: members.collect::<Option<_>>()?,
            blueprint: self.blueprint.clone(),
        })
    }

    fn energy(&self, state: Tensor<2>) -> Option<Tensor<2>> {
        let each =
            self.parts().filter_map(|(machine, member)| member.energy(machine.inner_state(&state)));
        Some(each.reduce(Tensor::add)? / self.members.len() as f64)
    }

    fn members(&self) -> Vec<Self> {
        let single = |((machine, member), blueprint): ((&Machine, &Network), Blueprint)| Self {
            machines: vec![machine.clone()],
            members: vec![member.clone()],
            blueprint: Arc::new(blueprint),
        };
        self.parts().zip(self.blueprint.members()).map(single).collect()
    }

    fn symplectic_map(&self) -> Option<&dyn SymplecticMap> {
        self.single()?.symplectic_map()
    }
}

impl Persist for Model {
    type Blueprint = Blueprint;

    fn blueprint(&self) -> Blueprint {
        Blueprint::clone(&self.blueprint)
    }

    fn kind(&self) -> &'static str {
        self.config().kind()
    }

    fn with_paths(mut self, replace: &dyn Fn(&str) -> String) -> Self {
        let Blueprint { config, further_members, .. } = Arc::make_mut(&mut self.blueprint);
        let further = further_members.iter_mut().map(|(config, _)| config);
        further.chain([config]).for_each(|config| config.map_paths(replace));
        self
    }

    /// Version 1 has an actuator's delay among the options of the log's reader.
    fn migrate(version: u32, blueprint: &mut Blueprint, notes: &mut Notes) {
        let Some(reader) = notes.get_mut("reader").and_then(|reader| reader.as_object_mut()) else {
            return;
        };
        let delay =
            reader.get("options").and_then(|options| options["delay"].as_f64()).unwrap_or(0.0);
        if version > 1 || delay <= 0.0 || blueprint.plant.system.actuation().is_empty() {
            return;
        }
        reader.insert("modelled_delay".into(), delay.into());
        blueprint.delay(delay);
        let baseline = notes.get_mut("linear_baseline").and_then(|stored| stored.get_mut("model"));
        if let Some(baseline) = baseline.and_then(|baseline| baseline.as_object_mut()) {
            baseline.insert("machines".into(), serde_json::json!([blueprint.machine(0)]));
        }
    }

    fn build(blueprint: Blueprint, device: &Device) -> Result<Self, ModelError> {
        Self::new(blueprint, &mut Init::new(0, device))
    }
}
