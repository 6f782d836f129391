//! The description of a built-in model.

use cotangent_core::machine::{Rigging, Setting};
use cotangent_core::{Init, ModelError, Normalisation, Plant};
use serde::{Deserialize, Serialize};

use crate::{Model, ModelConfig};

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
    /// The actuator, the sensor and so on around each member. Members past its end have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<Rigging>,
}

impl Blueprint {
    /// A single model. The `normalisation` is that of the states and ports inside the machine.
    pub fn new(
        config: ModelConfig,
        plant: &Plant,
        normalisation: Normalisation,
        machine: Rigging,
    ) -> Self {
        let machines = if machine == Rigging::default() { Vec::new() } else { vec![machine] };
        Self { config, plant: plant.clone(), normalisation, further_members: Vec::new(), machines }
    }

    /// The model, with fresh weights.
    ///
    /// # Errors
    /// If a setting is out of range or does not suit the plant.
    pub fn init(self, init: &mut Init) -> Result<Model, ModelError> {
        Model::new(self, init)
    }

    /// The machine around one member.
    pub fn machine(&self, member: usize) -> Rigging {
        self.machines.get(member).cloned().unwrap_or_default()
    }

    /// Each member as a model of its own.
    pub(crate) fn members(&self) -> Vec<Self> {
        let first = (self.config.clone(), self.normalisation.clone());
        let all = [first].into_iter().chain(self.further_members.clone()).enumerate();
        all.map(|(index, (config, scales))| {
            Self::new(config, &self.plant, scales, self.machine(index))
        })
        .collect()
    }

    /// The same model, with commands that act this many seconds late.
    pub(crate) fn delay(&mut self, seconds: f64) {
        self.machines.resize(1 + self.further_members.len(), Rigging::default());
        for machine in &mut self.machines {
            machine.config.actuator.delay = Setting::Fixed(vec![seconds]);
        }
    }
}
