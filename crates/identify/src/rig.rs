//! A machine around a model that is still to be built, and the data as that model sees it.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent::machine::{Machine, MachineConfig, MachineScales, Rigging, inner_plant};
use cotangent::ops::{columns, in_f64, values, with_zeros};
use cotangent::state::Trajectory;
use cotangent::{Blueprint, Init, ModelConfig, Normalisation, Plant, Transitions};
use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten};
use cotangent_train::{Split, TrainError};

#[derive(Clone)]
pub(crate) struct Rig {
    /// The logged plant.
    pub plant: Plant,
    pub rigging: Rigging,
    /// The plant inside the machine.
    pub inner: Plant,
    /// The runs with the joints' own states, and with the efforts in place of the commands.
    pub seen: Split,
    /// Steps of their training half.
    pub data: Transitions,
}

impl Rig {
    /// The machine has its start values, and no learned hidden entries yet. `scalable` lists the
    /// model's parts that conditions can multiply.
    pub fn new(
        config: &MachineConfig,
        scalable: &[&str],
        plant: &Plant,
        split: &Split,
    ) -> Result<Self, TrainError> {
        let logged = split.transitions(&plant.system)?;
        let scales = MachineScales::measure(&config.actuator, &plant.system, &logged)?;
        let rigging = Rigging { config: config.clone().with_hidden(None), scales };
        let machine = Machine::new(&rigging, plant, scalable, &mut Init::new(0, &Device::flex()))?;
        let (plant, inner) = (plant.clone(), inner_plant(plant, scalable));
        if machine.is_empty() && inner == plant {
            return Ok(Self { plant, rigging, inner, seen: split.clone(), data: logged });
        }
        let seen = through(&machine, &plant, split)?;
        Ok(Self { data: seen.transitions(&inner.system)?, plant, rigging, inner, seen })
    }

    pub fn blueprint(
        &self,
        config: impl Into<ModelConfig>,
        normalisation: &Normalisation,
    ) -> Blueprint {
        Blueprint::new(config.into(), &self.plant, normalisation.clone(), self.rigging.clone())
    }
}

/// The runs as the model inside a machine sees them.
pub(crate) fn through(
    machine: &Machine,
    plant: &Plant,
    split: &Split,
) -> Result<Split, TrainError> {
    let (states, ports, device) =
        (plant.system.state_width(), plant.system.port_width(), Device::flex());
    // One spare value is carried and one is put out, since neither may be empty.
    let carried = machine.hidden().len() + 1;
    let eager =
        Eager::new(machine, carried, states + ports, &device, move |machine, hidden, row| {
            let row = row.expect("a row has a state");
            let (spare, given) = (
                columns(&hidden, 0..1),
                (ports > 0).then(|| columns(&row, states..states + ports)),
            );
            let (efforts, next) =
                machine.efforts(&Tensor::cat(vec![columns(&row, 0..states), hidden], 1), given);
            let next = Tensor::cat(next.into_iter().chain([spare.zeros_like()]).collect(), 1);
            let missing = carried - next.dims()[1];
            (
                with_zeros(next, missing),
                Tensor::cat([spare].into_iter().chain(efforts).collect(), 1),
            )
        });
    let leading = if machine.takes_next_actuation() { plant.system.actuation().len() } else { 0 };
    let memory = machine.memory();
    let batch = |run: &Trajectory| {
        let row = |k: isize| {
            let acting = run.ports_at(k + 1)[..leading].iter().chain(&run.ports_at(k)[leading..]);
            run.state_at(k).iter().chain(acting).map(|&value| value as f32)
        };
        let inputs = (-(memory as isize)..run.len() as isize).flat_map(row).collect();
        Batch { samples: 1, horizon: memory + run.len(), start: vec![0.0; carried], inputs }
    };
    let fused = Fused::compile(&eager, &batch(&split.train[0]));
    let fused =
        fused.map_err(|cause| TrainError::Data(format!("the actuator cannot be run: {cause}")))?;
    let (weights, exact) = (flatten(machine), in_f64(machine));
    let seen = |run: &Trajectory| {
        let outputs = fused.outputs(&weights, &batch(run));
        let rows = outputs.chunks(fused.output_width()).skip(memory);
        let efforts = rows.flat_map(|row| &row[1..]).map(|&effort| f64::from(effort)).collect();
        let logged: Vec<_> = (0..run.len()).flat_map(|k| run.state(k)).copied().collect();
        let logged =
            Tensor::from_data(TensorData::new(logged, [run.len(), states]), (&device, DType::F64));
        Trajectory::new(
            run.label(),
            plant.period,
            states,
            values(exact.inner_state(&logged)),
            efforts,
        )
    };
    Ok(Split {
        train: split.train.iter().map(seen).collect(),
        validation: split.validation.iter().map(seen).collect(),
    })
}
