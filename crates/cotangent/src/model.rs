//! A model of any built-in kind, or an ensemble of them.

use std::sync::Arc;

use burn::prelude::*;
use cotangent_core::ops::{columns, unit};
use cotangent_core::state::Quantity;
use cotangent_core::{
    Dynamics, Init, ModelError, Normalisation, Origin, Plant, Step, SymplecticMap,
};
use cotangent_hnn::Hnn;
use cotangent_smm::Smm;
use serde::{Deserialize, Serialize};

use crate::registry::Network;
use crate::{ModelConfig, Persist};

/// All of a built-in model but its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blueprint {
    /// The kind and its settings.
    pub config: ModelConfig,
    /// The system and the period.
    pub plant: Plant,
    /// The scales taken from the training data.
    pub normalisation: Normalisation,
    /// The settings and scales of an ensemble's members after the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further_members: Vec<(ModelConfig, Normalisation)>,
}

/// A model of any built-in kind. It may be an ensemble, whose step is the mean of its members'.
#[derive(Module, Debug)]
pub struct Model {
    /// Never empty.
    members: Vec<Network>,
    #[module(skip)]
    blueprint: Arc<Blueprint>,
}

impl Model {
    /// The most members of an ensemble.
    const MAX_MEMBERS: usize = 64;

    pub(crate) fn new(blueprint: Blueprint, init: &mut Init) -> Result<Self, ModelError> {
        let Blueprint { config, plant, normalisation, further_members } = &blueprint;
        let cause = format!("needs a positive period, not {}", plant.period);
        ModelError::check(plant.period > 0.0 && plant.period.is_finite(), "kind", cause)?;
        Self::check_members(1 + further_members.len())?;
        let further = further_members.iter().map(|(config, scales)| (config, scales));
        let members = [(config, normalisation)].into_iter().chain(further);
        let members = members.map(|(config, scales)| Network::new(config, plant, scales, init));
        Ok(Self { members: members.collect::<Result<_, _>>()?, blueprint: Arc::new(blueprint) })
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
            model.plant() == &first.plant && model.config().kind() == first.config.kind()
        };
        ModelError::check(singles.iter().all(alike), "members", "differ in their kind or plant")?;
        let further = singles[1..].iter().map(Self::blueprint).map(|b| (b.config, b.normalisation));
        let blueprint = Arc::new(Blueprint { further_members: further.collect(), ..first });
        Ok(Self { members: singles.into_iter().flat_map(|one| one.members).collect(), blueprint })
    }

    /// The kind and its settings; of an ensemble, the first member's.
    pub fn config(&self) -> &ModelConfig {
        &self.blueprint.config
    }

    /// The Hamiltonian network that this is, unless it is of another kind or an ensemble.
    pub fn as_hnn(&self) -> Option<&Hnn> {
        if let Some(Network::Hnn(model)) = self.single() { Some(model) } else { None }
    }

    /// The structured model that this is, unless it is of another kind or an ensemble.
    pub fn as_smm(&self) -> Option<&Smm> {
        if let Some(Network::Smm(model)) = self.single() { Some(model) } else { None }
    }

    fn single(&self) -> Option<&Network> {
        if let [only] = &self.members[..] { Some(only) } else { None }
    }

    /// The mean of the members' states, with quaternions and directions at unit length again.
    fn mean(&self, states: Vec<Tensor<2>>) -> Tensor<2> {
        let count = states.len() as f64;
        let mean = states.into_iter().reduce(Tensor::add).expect("there is a member") / count;
        let parts = self.plant().system.groups().into_iter().map(|group| match group.quantity {
            Quantity::Attitude | Quantity::Direction => unit(columns(&mean, group.entries)),
            _ => columns(&mean, group.entries),
        });
        Tensor::cat(parts.collect(), 1)
    }
}

impl Dynamics for Model {
    fn plant(&self) -> &Plant {
        &self.blueprint.plant
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let step = |member: &Network| member.step(state.clone(), ports.clone());
        self.single().map_or_else(|| self.mean(self.members.iter().map(step).collect()), step)
    }

    fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        match self.single() {
            Some(only) => only.training_step(state, ports),
            None => Step { next: self.step(state, ports), residuals: None },
        }
    }

    fn memory_width(&self) -> usize {
        self.members.iter().map(Network::memory_width).sum()
    }

    fn carry(&self, carried: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        if let Some(only) = self.single() {
            return only.carry(carried, ports);
        }
        let width = self.plant().system.state_width();
        let (mut states, mut memories, mut taken) = (Vec::new(), Vec::new(), width);
        for member in &self.members {
            let (memory, mut own) = (member.memory_width(), vec![columns(&carried, 0..width)]);
            own.extend((memory > 0).then(|| columns(&carried, taken..taken + memory)));
            taken += memory;
            let next = member.carry(Tensor::cat(own, 1), ports.clone()).next;
            states.push(columns(&next, 0..width));
            memories.extend((memory > 0).then(|| columns(&next, width..width + memory)));
        }
        memories.insert(0, self.mean(states));
        Step { next: Tensor::cat(memories, 1), residuals: None }
    }

    fn weight_penalty(&self) -> Option<Tensor<1>> {
        self.members.iter().filter_map(Network::weight_penalty).reduce(Tensor::add)
    }

    fn origin(&self) -> Origin {
        let each = self.members.iter().map(Network::origin);
        each.reduce(|shared, other| shared.shared_with(&other)).unwrap_or_default()
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        let members = self.members.iter().map(|member| member.measured_from(datum));
        Some(Self { members: members.collect::<Option<_>>()?, blueprint: self.blueprint.clone() })
    }

    fn energy(&self, state: Tensor<2>) -> Option<Tensor<2>> {
        let each = self.members.iter().filter_map(|member| member.energy(state.clone()));
        Some(each.reduce(Tensor::add)? / self.members.len() as f64)
    }

    fn members(&self) -> Vec<Self> {
        let Blueprint { config, plant, normalisation, further_members } = self.blueprint();
        let descriptions = [(config, normalisation)].into_iter().chain(further_members);
        let single = |(network, (config, normalisation)): (&Network, _)| {
            let (plant, further_members) = (plant.clone(), Vec::new());
            let blueprint = Arc::new(Blueprint { config, plant, normalisation, further_members });
            Self { members: vec![network.clone()], blueprint }
        };
        self.members.iter().zip(descriptions).map(single).collect()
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

    fn build(blueprint: Blueprint, device: &Device) -> Result<Self, ModelError> {
        Self::new(blueprint, &mut Init::new(0, device))
    }
}
