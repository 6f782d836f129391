//! How many steps of its integrator a model step needs.

use burn::prelude::*;
use cotangent::ops::{columns, in_f64, row, values};
use cotangent::smm::{Integrator, Smm};
use cotangent::{Dynamics, Scaling, Transitions};
use cotangent_fuse::flatten;
use cotangent_train::TrainError;

use super::task::{Task, WORTHWHILE};

const MOST_SUBSTEPS: usize = 16;
const SAMPLES: usize = 256;
/// The largest rate of decay times step that is allowed. A Runge–Kutta step is stable up to 2.78, and
/// two kicks up to 4.
const STABLE: [f64; 2] = [2.5, 3.6];

/// Up to `most` steps at even distances.
pub(super) fn sample(data: &Transitions, most: usize) -> Transitions {
    let stride = data.state.dims()[0].div_ceil(most) as isize;
    let thin = |table: &Tensor<2>| table.clone().slice(s![..;stride, ..]);
    Transitions {
        state: thin(&data.state),
        ports: data.ports.as_ref().map(thin),
        next: thin(&data.next),
    }
}

/// The fewest Runge–Kutta steps, or pairs of kicks, with which friction damps a joint at rest and does
/// not shake it. Heavy damping on a light wrist is the usual reason for more than one.
pub(super) fn stable(task: &Task, model: &Smm) -> usize {
    const NUDGE: f64 = 1e-6;
    let (model, system) = (in_f64(model), &task.rig.inner.system);
    // Dry friction is stable at any step if it sticks or acts in kicks, so only what damps a fast joint
    // counts then.
    let is_split = model.config().integrator == Integrator::Split;
    let base = f64::from(is_split || model.config().friction.sticks == Some(true));
    let Transitions { state, ports, .. } = sample(&task.rig.data, SAMPLES);
    let speeds: Vec<_> = system.blocks().flat_map(|placed| placed.velocity).collect();
    let mask = |value: &dyn Fn(usize) -> f64| {
        row(&(0..system.state_width()).map(value).collect::<Vec<_>>(), &state)
    };
    let scales = Scaling::of(state.clone()).std;
    let resting = state.clone() * mask(&|entry| f64::from(!speeds.contains(&entry)))
        + mask(&|entry| if speeds.contains(&entry) { base * scales[entry] } else { 0.0 });
    let still = values(model.acceleration(&resting, ports.clone()));
    let response = |&speed: &usize| {
        let nudged = resting.clone() + mask(&|entry| NUDGE * f64::from(entry == speed));
        let moving = values(model.acceleration(&nudged, ports.clone()));
        still.iter().zip(moving).map(|(still, moving)| (still - moving) / NUDGE).collect::<Vec<_>>()
    };
    let (responses, n): (Vec<_>, _) = (speeds.iter().map(response).collect(), speeds.len());
    // The sum of the rates of decay bounds the largest, and the sum of their squares more tightly.
    let bound = |first: usize| {
        let square =
            |at: usize| responses[at / n][first + at % n] * responses[at % n][first + at / n];
        match is_split {
            true => (0..n * n).map(square).sum::<f64>().sqrt(),
            false => (0..n).map(|joint| responses[joint][first + joint]).sum(),
        }
    };
    let momenta = system.blocks().any(|placed| placed.block.momentum);
    let fastest =
        if momenta { 0.0 } else { (0..still.len()).step_by(n).map(bound).fold(0.0, f64::max) };
    ((fastest * task.rig.inner.period / STABLE[usize::from(is_split)]).ceil() as usize)
        .clamp(1, MOST_SUBSTEPS)
}

/// Twice as many as the model has, if the same weights then predict one step clearly better.
pub(super) fn finer(task: &Task, model: &Smm) -> Result<Option<usize>, TrainError> {
    let mut config = model.config().clone();
    config.substeps = Some(2 * config.substeps.unwrap_or(1));
    if config.substeps > Some(MOST_SUBSTEPS) {
        return Ok(None);
    }
    let Transitions { state, ports, next } = sample(&task.rig.data, SAMPLES);
    let motion = (next.clone() - state.clone()).abs().mean_dim(0).clamp_min(1e-30);
    let error = |model: &Smm| {
        let predicted =
            columns(&in_f64(model).step(state.clone(), ports.clone()), 0..next.dims()[1]);
        let errors = values((predicted - next.clone()).abs() / motion.clone());
        // `min` also replaces a NaN, and errors far under the constant are not worth more time.
        errors.iter().map(|error| error.min(10.0) + 2e-3).sum::<f64>()
    };
    let better = error(&task.build(&config, &flatten(model))?) < WORTHWHILE * error(model);
    Ok(config.substeps.filter(|_| better))
}
