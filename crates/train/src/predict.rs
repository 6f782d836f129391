use cotangent_core::{Centred, Dynamics, Origin};
use cotangent_fuse::{Batch, Eager, flatten};

use crate::backend::Engine;
use crate::{Backend, Window};

/// A long rollout takes a new origin after this many steps, which keeps its precision in `f32`.
const STEPS_PER_ORIGIN: usize = 256;

/// Rolls a model out open loop, many windows at a time.
pub struct Predictor<'a, M> {
    model: &'a M,
    origin: Origin,
    weights: Vec<f32>,
    engine: Engine,
}

impl<'a, M: Dynamics + 'static> Predictor<'a, M> {
    /// Compiles the model's step, and checks the result on `probe`.
    ///
    /// # Panics
    /// If the probe's trajectory does not have the model's states and ports.
    pub fn new(model: &'a M, probe: Window, backend: &Backend) -> Self {
        let system = &model.plant().system;
        let (carried, ports) = (system.state_width() + model.memory_width(), system.port_width());
        let Centred { model: centred, origin } = Centred::of(model);
        let eager =
            Eager::new(&centred, carried, ports, backend.device(), |model, carried, ports| {
                let next = model.carry(carried, ports).next;
                (next.clone(), next)
            });
        // Equal samples would hide an operation across the batch.
        let run = probe.run;
        let windows =
            [probe.start, run.len() / 2, run.len() - 1].map(|start| Window { run, start });
        let starts = windows.map(|window| with_memory(model, run.logged_state(window.start)));
        let origins = starts.each_ref().map(|start| origin.at(start));
        let probe = batch(&windows, &starts.concat(), &origins.concat(), 0..1);
        Self { model, origin, weights: flatten(model), engine: backend.prepare(eager, &probe) }
    }

    /// The model.
    pub fn model(&self) -> &'a M {
        self.model
    }

    /// The states after each of `horizon` steps from each window's logged start, with the logged
    /// ports, row-major `[windows, horizon, state_width]`. Past a run's end its last ports hold.
    ///
    /// # Panics
    /// If a trajectory does not have the model's states and ports.
    pub fn rollouts(&self, windows: &[Window], horizon: usize) -> Vec<f64> {
        let width = self.model.plant().system.state_width();
        let carried = width + self.model.memory_width();
        let mut all = vec![0.0; windows.len() * horizon * width];
        let start =
            |window: &Window| with_memory(self.model, window.run.logged_state(window.start));
        let mut states: Vec<_> = windows.iter().flat_map(start).collect();
        for first in (0..horizon).step_by(STEPS_PER_ORIGIN).filter(|_| !windows.is_empty()) {
            let origins: Vec<_> = states.chunks(carried).flat_map(|x| self.origin.at(x)).collect();
            let batch =
                batch(windows, &states, &origins, first..horizon.min(first + STEPS_PER_ORIGIN));
            let outputs = self.engine.outputs(&self.weights, &batch);
            for (row, outputs) in outputs.chunks(carried).enumerate() {
                let (index, step) = (row / batch.horizon, first + row % batch.horizon);
                let state = &mut states[index * carried..][..carried];
                for ((x, &output), origin) in
                    state.iter_mut().zip(outputs).zip(&origins[index * carried..])
                {
                    *x = f64::from(output) + origin;
                }
                all[(index * horizon + step) * width..][..width].copy_from_slice(&state[..width]);
            }
        }
        all
    }
}

fn with_memory(model: &impl Dynamics, mut state: Vec<f64>) -> Vec<f64> {
    state.resize(state.len() + model.memory_width(), 0.0);
    state
}

fn batch(
    windows: &[Window],
    states: &[f64],
    origins: &[f64],
    steps: std::ops::Range<usize>,
) -> Batch {
    let mut inputs = Vec::new();
    for window in windows {
        for step in steps.clone() {
            let ports = window.run.ports(window.start + step.min(window.steps_left()));
            inputs.extend(ports.iter().map(|&port| port as f32));
        }
    }
    let start = states.iter().zip(origins).map(|(x, origin)| (x - origin) as f32).collect();
    Batch { samples: windows.len(), horizon: steps.len(), start, inputs }
}
