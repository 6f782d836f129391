//! Finding a model's weights in its flat vector, and taking them to a model of another structure.

use std::collections::HashMap;
use std::ops::Range;

use burn::module::{ModuleVisitor, Param, ParamId};
use burn::prelude::*;
use cotangent::machine::Dial;
use cotangent::smm::Smm;
use cotangent::{Blueprint, Init, Model, ModelError, Persist};
use cotangent_fuse::{flatten, unflatten};

/// Where each parameter lies among the flat weights, by its path in the module and by its id.
#[derive(Default)]
pub(crate) struct Places {
    path: Vec<String>,
    count: usize,
    by_path: HashMap<String, Range<usize>>,
    by_id: HashMap<ParamId, Range<usize>>,
}

impl ModuleVisitor for Places {
    fn enter_module(&mut self, name: &str, _container: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let range = self.count..self.count + param.val().shape().num_elements();
        self.count = range.end;
        self.by_path.insert(self.path.join("."), range.clone());
        self.by_id.insert(param.id, range);
    }
}

impl Places {
    pub fn of(model: &Model) -> Self {
        let mut places = Self::default();
        model.visit(&mut places);
        places
    }

    /// A dial's weights; a fixed one has none.
    pub fn of_dial(&self, dial: &Dial) -> Range<usize> {
        dial.id().and_then(|id| self.by_id.get(&id).cloned()).unwrap_or_default()
    }
}

/// One item for each of a model's weights: those that `of_smm` lists for the first weights of a
/// structured model, and otherwise `other`.
pub(crate) fn by_weight<T: Clone>(
    model: &Model,
    of_smm: impl Fn(&Smm) -> Vec<T>,
    other: T,
) -> Vec<T> {
    let mut items = vec![other.clone(); model.machine().num_params()];
    items.extend(model.as_smm().map(of_smm).unwrap_or_default());
    items.resize(model.num_params(), other);
    items
}

/// The model of a blueprint, with the weights of `from` wherever that has the same parameter. A dial
/// keeps its weights only if its start is the same.
pub(crate) fn rebuilt(from: &Model, blueprint: Blueprint, seed: u64) -> Result<Model, ModelError> {
    let model = blueprint.init(&mut Init::new(seed, &Device::flex()))?;
    let (old, new, known) = (Places::of(from), Places::of(&model), flatten(from));
    let mut weights = flatten(&model);
    for (path, range) in &new.by_path {
        if let Some(source) = old.by_path.get(path).filter(|source| source.len() == range.len()) {
            weights[range.clone()].copy_from_slice(&known[source.clone()]);
        }
    }
    for dial in model.dials() {
        let same =
            from.dials().find(|other| other.key() == dial.key() && other.start() == dial.start());
        let (range, source) = (new.of_dial(dial), same.map(|same| old.of_dial(same)));
        match source.filter(|source| source.len() == range.len()) {
            Some(source) => weights[range].copy_from_slice(&known[source]),
            None => weights[range].fill(0.0),
        }
    }
    Ok(unflatten(model, &weights))
}

/// The same model, whose description does not mention a machine that has no parts.
pub(crate) fn without_idle_machine(model: Model) -> Result<Model, ModelError> {
    let mut blueprint = model.blueprint();
    if !model.machine().is_empty() || blueprint.machines.is_empty() {
        return Ok(model);
    }
    blueprint.machines.clear();
    rebuilt(&model, blueprint, 0)
}
