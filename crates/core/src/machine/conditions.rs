//! How a model's parts depend on its conditions.

use std::collections::BTreeMap;

use burn::prelude::*;

use super::scales::Extent;
use super::{Dial, MachineConfig, MachineScales, Owner, Range};
use crate::ops::columns;
use crate::{Init, ModelError, Plant};

/// The factor that one condition `c` puts on one part.
///
/// It is `(c / usual)^a` if the condition was always positive in training, as a mass or a gain is.
/// Otherwise it is `1 + a (c − usual) / (high − low)` and at least zero, which suits a switch.
#[derive(Module, Debug)]
pub struct Law {
    pub strength: Dial,
    part: String,
    port: usize,
    #[module(skip)]
    extent: Extent,
}

impl Law {
    /// The laws that the settings ask for, of the parts that are listed.
    pub fn all(
        config: &MachineConfig,
        parts: &[&str],
        plant: &Plant,
        scales: &MachineScales,
        init: &Init,
    ) -> Result<Vec<Self>, ModelError> {
        let (key, conditions, mut laws) = ("depends", plant.system.conditions(), Vec::new());
        for (part, settings) in &config.depends {
            let cause = format!("\"{part}\" is none of this model's parts ({})", parts.join(", "));
            ModelError::check(parts.contains(&part.as_str()), key, cause)?;
            for (condition, setting) in settings {
                let index = conditions.iter().position(|name| name == condition);
                let Some((index, &extent)) =
                    index.and_then(|i| Some((i, scales.conditions.get(i)?)))
                else {
                    let listed = conditions.join(", ");
                    let cause = format!("\"{condition}\" is none of ports.conditions ({listed})");
                    return Err(ModelError { key, cause });
                };
                let unit = if extent.low > 0.0 { "exponent" } else { "slope" };
                let owner = vec![Owner::new("", unit, 1.0)];
                let Some(dial) = Dial::new((key, setting), Range::SIGNED, owner, init)? else {
                    continue;
                };
                laws.push(Self {
                    strength: dial.with_key(format!("depends.{part}.{condition}")),
                    part: part.clone(),
                    port: plant.system.port_width() - conditions.len() + index,
                    extent,
                });
            }
        }
        Ok(laws)
    }

    /// The product of the laws' factors on each part, `[batch, 1]`.
    pub fn factors(laws: &[Self], ports: Option<&Tensor<2>>) -> BTreeMap<String, Tensor<2>> {
        let mut factors: BTreeMap<String, Tensor<2>> = BTreeMap::new();
        for (law, ports) in laws.iter().filter_map(|law| Some((law, ports?))) {
            let (value, strength) =
                (columns(ports, law.port..law.port + 1), law.strength.value(ports));
            let Extent { usual, low, high } = law.extent;
            let factor = if low > 0.0 {
                ((value / usual).clamp_min(1e-9).log() * strength).exp()
            } else {
                ((value - usual) / if high > low { high - low } else { 1.0 } * strength + 1.0)
                    .clamp_min(0.0)
            };
            let product = factors.remove(&law.part).into_iter().fold(factor, Tensor::mul);
            factors.insert(law.part.clone(), product);
        }
        factors
    }
}
