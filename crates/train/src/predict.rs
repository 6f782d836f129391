use std::ops::Range;

use cotangent_core::{Centred, Dynamics, Origin};
use cotangent_fuse::{Batch, Eager, flatten};

use crate::backend::Engine;
use crate::windows::leading_ports;
use crate::{Backend, Window};

/// A long rollout takes a new origin after this many steps, which keeps its precision in `f32`.
const STEPS_PER_ORIGIN: usize = 256;

/// Rolls a model out open loop, many windows at a time.
///
/// No logged state after a window's start has any effect on its rollout.
pub struct Predictor<'a, M> {
    model: &'a M,
    layout: Layout,
    weights: Vec<f32>,
    engine: Engine,
}

struct Layout {
    origin: Origin,
    /// The entries of a state, with the hidden ones.
    carried: usize,
    /// The ports that a step takes from the row at its end.
    leading: usize,
}

impl<'a, M: Dynamics + 'static> Predictor<'a, M> {
    /// Compiles the model's step, and checks the result on `probe`.
    ///
    /// # Panics
    /// If the probe's trajectory does not have the model's states and ports.
    pub fn new(model: &'a M, probe: Window, backend: &Backend) -> Self {
        let system = &model.plant().system;
        let (carried, ports) = (system.state_width() + model.hidden().len(), system.port_width());
        let Centred { model: centred, origin } = Centred::of(model);
        let eager =
            Eager::new(&centred, carried, ports, backend.device(), |model, state, ports| {
                let next = model.step(state, ports);
                (next.clone(), next)
            });
        let layout = Layout { origin, carried, leading: leading_ports(model) };
        // Equal samples would hide an operation across the batch.
        let run = probe.run;
        let windows =
            [probe.start, run.len() / 2, run.len() - 1].map(|start| Window { run, start });
        let starts = windows.map(|window| layout.padded(run.logged_state(window.start)));
        let steps = 0..1 + isize::from(carried > system.state_width());
        let engine =
            backend.prepare(eager, false, &layout.batch(&windows, &starts.concat(), steps).0);
        Self { model, layout, weights: flatten(model), engine }
    }

    /// The model.
    pub fn model(&self) -> &'a M {
        self.model
    }

    /// The state at each window's start with its hidden entries, row-major.
    ///
    /// The model is run along the earlier rows, and each run's
    /// [`Estimator`](cotangent_core::state::Estimator) corrects it at every one.
    pub fn starts(&self, windows: &[Window]) -> Vec<f64> {
        let (plant, memory, carried) =
            (self.model.plant(), self.model.memory(), self.layout.carried);
        let earlier = |Window { run, start }: &Window| {
            memory.max(run.estimator().memory()).min(run.earlier_samples() + start)
        };
        let known = |&Window { run, start }: &Window, back: usize| {
            run.on_branch_of(start, run.known(start as isize - back as isize))
        };
        let first = |window| self.layout.padded(known(window, earlier(window)));
        let mut states: Vec<_> = windows.iter().flat_map(first).collect();
        for back in (1..=windows.iter().map(earlier).max().unwrap_or(0)).rev() {
            let step = -(back as isize);
            let (batch, origins) = self.layout.batch(windows, &states, step..step + 1);
            let outputs = self.engine.scan().outputs(&self.weights, &batch);
            for (index, window) in windows.iter().enumerate().filter(|(_, w)| back <= earlier(w)) {
                let place = index * carried..(index + 1) * carried;
                let state = &mut states[place.clone()];
                restore(state, &outputs[place.clone()], &origins[place]);
                let (measured, count) = (known(window, back - 1), earlier(window) - back + 2);
                window.run.estimator().correct(
                    (&plant.system, plant.period),
                    state,
                    &measured,
                    count,
                );
            }
        }
        states
    }

    /// The states after each of `horizon` steps from each window's [start](Self::starts), with the
    /// logged ports, row-major `[windows, horizon, state_width]`. Past a run's end its last ports hold.
    ///
    /// # Panics
    /// If a trajectory does not have the model's states and ports.
    pub fn rollouts(&self, windows: &[Window], horizon: usize) -> Vec<f64> {
        let width = self.model.plant().system.state_width();
        let run = |batch: &Batch| self.engine.outputs(&self.weights, batch);
        self.layout.rollouts(windows, self.starts(windows), [horizon, width], &run)
    }
}

fn restore(state: &mut [f64], outputs: &[f32], origin: &[f64]) {
    for ((x, &output), origin) in state.iter_mut().zip(outputs).zip(origin) {
        *x = f64::from(output) + origin;
    }
}

impl Layout {
    fn padded(&self, mut state: Vec<f64>) -> Vec<f64> {
        state.resize(self.carried, 0.0);
        state
    }

    /// This is not generic, so it is optimised here whatever the calling crate's profile.
    fn rollouts(
        &self,
        windows: &[Window],
        mut states: Vec<f64>,
        [horizon, width]: [usize; 2],
        run: &dyn Fn(&Batch) -> Vec<f32>,
    ) -> Vec<f64> {
        let (mut all, carried) = (vec![0.0; windows.len() * horizon * width], self.carried);
        for first in (0..horizon).step_by(STEPS_PER_ORIGIN).filter(|_| !windows.is_empty()) {
            let steps = first as isize..horizon.min(first + STEPS_PER_ORIGIN) as isize;
            let (batch, origins) = self.batch(windows, &states, steps);
            let outputs = run(&batch);
            for (row, outputs) in outputs.chunks(carried).enumerate() {
                let (index, step) = (row / batch.horizon, first + row % batch.horizon);
                let state = &mut states[index * carried..][..carried];
                restore(state, outputs, &origins[index * carried..]);
                all[(index * horizon + step) * width..][..width].copy_from_slice(&state[..width]);
            }
        }
        all
    }

    /// Some steps from the windows' starts, and the origins that were subtracted from the states.
    fn batch(&self, windows: &[Window], states: &[f64], steps: Range<isize>) -> (Batch, Vec<f64>) {
        let mut inputs = Vec::new();
        for window in windows {
            for step in steps.clone() {
                let sample = window.start as isize + step.min(window.steps_left() as isize);
                let (next, own) =
                    (window.run.given_ports(sample + 1), window.run.given_ports(sample));
                inputs.extend(
                    next.take(self.leading).chain(own.skip(self.leading)).map(|port| port as f32),
                );
            }
        }
        let origins: Vec<_> = states.chunks(self.carried).flat_map(|x| self.origin.at(x)).collect();
        let start = states.iter().zip(&origins).map(|(x, origin)| (x - origin) as f32).collect();
        (Batch { samples: windows.len(), horizon: steps.len(), start, inputs }, origins)
    }
}
