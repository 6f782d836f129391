use cotangent::Dynamics;
use cotangent_fuse::{Batch, Eager, flatten};

use crate::backend::Engine;
use crate::{Backend, Window};

/// A long rollout takes a new origin after this many steps, which keeps its precision in `f32`.
const STEPS_PER_ORIGIN: usize = 256;

/// Rolls a model out open loop, many windows at a time.
pub struct Predictor<'a, M> {
    model: &'a M,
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
        let (states, ports) = (system.state_width(), system.port_width());
        let eager = Eager::new(model, states, ports, backend.device(), |model, state, ports| {
            let next = model.step(state, ports);
            (next.clone(), next)
        });
        let start = probe.run.state(probe.start);
        let probe = batch(&[probe], start, &model.origin(start), 0..1);
        Self { model, weights: flatten(model), engine: backend.prepare(eager, &probe) }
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
        let mut all = vec![0.0; windows.len() * horizon * width];
        let mut states: Vec<_> = windows.iter().flat_map(|w| w.run.logged_state(w.start)).collect();
        for first in (0..horizon).step_by(STEPS_PER_ORIGIN).filter(|_| !windows.is_empty()) {
            let origins: Vec<_> = states.chunks(width).flat_map(|x| self.model.origin(x)).collect();
            let batch =
                batch(windows, &states, &origins, first..horizon.min(first + STEPS_PER_ORIGIN));
            let outputs = self.engine.scan().outputs(&self.weights, &batch);
            for (index, outputs) in outputs.chunks(batch.horizon * width).enumerate() {
                let origin = origins[index * width..][..width].iter().cycle();
                let rollout = &mut all[(index * horizon + first) * width..][..outputs.len()];
                for ((place, &output), origin) in rollout.iter_mut().zip(outputs).zip(origin) {
                    *place = f64::from(output) + origin;
                }
                states[index * width..][..width].copy_from_slice(&rollout[outputs.len() - width..]);
            }
        }
        all
    }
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
