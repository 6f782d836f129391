//! The actuation that explains a logged motion.

use std::path::Path;

use burn::prelude::*;
use cotangent::ops::{columns, with_zeros};
use cotangent::state::{BlockKind, Trajectory};
use cotangent::{Centred, Lateness, Origin};
use cotangent_dataset::{csv_text, find_logs};
use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten};
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::data::{Data, announced};
use crate::error::{Error, ErrorKind};
use crate::learner::Trainable;
use crate::output::Form;
use crate::trained::Trained;

/// The half-widths of the smoothing that a fit chooses from, in steps. The first does not smooth.
const REACHES: [usize; 9] = [1, 2, 3, 4, 6, 9, 13, 19, 28];
/// That of a model which was stored without one.
const USUAL_REACH: usize = 3;
/// The training steps on which it is chosen.
const STEPS: usize = 3000;

/// How a log's accelerations are found, and how its actuation is written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Smoothing {
    /// The half-width of the parabola that is fitted to the changes of each velocity.
    reach: usize,
    /// SI units for each unit of the training logs' actuation, for a log that has none.
    units: Vec<f64>,
}

impl Smoothing {
    /// The one with which the inverse dynamics best explain the training data, if the model has them.
    pub(crate) fn choose(model: &impl Trainable, data: &Data) -> Option<Self> {
        let runs = &data.split.train;
        let inverse = Inverse::new(model, runs.first()?).ok()?;
        let (motors, each) = (inverse.motors, STEPS.div_ceil(runs.len().min(8)));
        let middle = |run: &Trajectory| {
            let start = run.len().saturating_sub(each) / 2;
            run.slice(start..run.len().min(start + each))
        };
        let runs: Vec<_> = runs.iter().step_by(runs.len().div_ceil(8)).map(middle).collect();
        let misfit = |reach: usize| {
            let mut errors = vec![0.0; motors];
            for run in &runs {
                for (at, found) in inverse.over(run, motors, reach).into_iter().enumerate() {
                    errors[at % motors] += (found - run.ports(at / motors)[at % motors]).abs();
                }
            }
            errors.iter().map(|error| (error + 1e-30).ln()).sum::<f64>()
        };
        let best = REACHES
            .map(|reach| (reach, misfit(reach)))
            .into_iter()
            .min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Self { reach: best.0, units: data.actuation_units.clone() })
    }
}

/// A model's inverse dynamics, compiled.
struct Inverse {
    fused: Fused,
    weights: Vec<f32>,
    origin: Origin,
    /// In steps.
    lateness: Lateness,
    period: f64,
    /// The state's velocities, each with whether it is a joint's.
    velocities: Vec<(usize, bool)>,
    carried: usize,
    motors: usize,
}

impl Inverse {
    fn new(model: &impl Trainable, probe: &Trajectory) -> Result<Self, Error> {
        let (system, period, device) =
            (&model.plant().system, model.plant().period, Device::flex());
        let velocities = system.blocks().flat_map(|placed| {
            placed
                .velocity
                .map(move |entry| (entry, !matches!(placed.block.kind, BlockKind::Body(_))))
        });
        let velocities: Vec<_> = velocities.collect();
        let (states, rates, ports) = (system.state_width(), velocities.len(), system.port_width());
        let (hidden, motors) = (model.hidden().len(), system.actuation().len());
        let Centred { model, origin } = Centred::of(model);
        model.inverse(
            Tensor::ones([1, states], &device),
            Tensor::zeros([1, rates], &device),
            None,
        )?;

        // Of the hidden entries, only a hysteresis acts, and it follows the logged motion.
        let remembers = model.hidden().iter().any(|name| name.ends_with(".deflection"));
        let eager = Eager::new(
            &model,
            hidden + 1,
            states + rates + ports,
            &device,
            move |model, carried, row| {
                let row = row.expect("a row has a state");
                let state = columns(
                    &Tensor::cat(vec![columns(&row, 0..states), carried.clone()], 1),
                    0..states + hidden,
                );
                let given = columns(&row, states + rates..states + rates + ports);
                let actuation = model.inverse(
                    state.clone(),
                    columns(&row, states..states + rates),
                    Some(given.clone()),
                );
                let actuation = actuation.expect("it has been tried");
                if !remembers {
                    return (carried, actuation);
                }
                let others = (ports > motors).then(|| columns(&given, motors..ports));
                let next = model.step(
                    state,
                    Some(Tensor::cat([actuation.clone()].into_iter().chain(others).collect(), 1)),
                );
                (with_zeros(columns(&next, states..states + hidden), 1), actuation)
            },
        );
        let Lateness { actuation, velocity } = model.lateness();
        let lateness = Lateness { actuation: actuation / period, velocity: velocity / period };
        let (weights, carried) = (flatten(&model), hidden + 1);
        let rows = Rows { origin: &origin, lateness, period, velocities: &velocities };
        let probe = rows.batch(&probe.slice(0..probe.len().min(8)), [motors; 2], 1, carried);
        let fused = Fused::compile(&eager, &probe).map_err(Error::other)?;
        Ok(Self { fused, weights, origin, lateness, period, velocities, carried, motors })
    }

    /// The actuation of each row of a run, row-major. The run's ports start with `logged` actuation columns.
    fn over(&self, run: &Trajectory, logged: usize, reach: usize) -> Vec<f64> {
        let Self { origin, lateness, period, velocities, .. } = self;
        let rows = Rows { origin, lateness: *lateness, period: *period, velocities };
        let batch = rows.batch(run, [logged, self.motors], reach, self.carried);
        self.fused.outputs(&self.weights, &batch).into_iter().map(f64::from).collect()
    }
}

/// What turns a run into the motion at the times at which its rows' actuation acts.
struct Rows<'a> {
    origin: &'a Origin,
    lateness: Lateness,
    period: f64,
    velocities: &'a [(usize, bool)],
}

/// The value between the items of a list, or that at its nearer end.
fn between(count: usize, place: f64, item: impl Fn(usize) -> f64) -> f64 {
    let place = place.clamp(0.0, count.saturating_sub(1) as f64);
    let (below, share) = (place as usize, place.fract());
    if share > 0.0 { item(below) * (1.0 - share) + item(below + 1) * share } else { item(below) }
}

/// Each value as the least-squares parabola through its neighbours has it (Savitzky and Golay).
fn smoothed(values: &[f64], reach: usize) -> Vec<f64> {
    let at = |centre: usize| {
        let reach = reach.min(centre).min(values.len() - 1 - centre);
        let weight = |k: usize| {
            3.0 * (reach * (reach + 1)) as f64 - 1.0 - 5.0 * k.abs_diff(centre).pow(2) as f64
        };
        let near = centre - reach..=centre + reach;
        near.clone().map(|k| weight(k) * values[k]).sum::<f64>() / near.map(weight).sum::<f64>()
    };
    (0..values.len()).map(at).collect()
}

impl Rows<'_> {
    /// The run has `logged` actuation columns, and the model `motors`.
    fn batch(
        &self,
        run: &Trajectory,
        [logged, motors]: [usize; 2],
        reach: usize,
        carried: usize,
    ) -> Batch {
        let steps = run.len() - 1;
        let rates = self.velocities.iter().map(|&(entry, _)| {
            let change = |k: usize| (run.state(k + 1)[entry] - run.state(k)[entry]) / self.period;
            if steps == 0 {
                vec![0.0]
            } else {
                smoothed(&(0..steps).map(change).collect::<Vec<_>>(), reach)
            }
        });
        let (rates, mut inputs): (Vec<_>, _) = (rates.collect(), Vec::new());
        for row in 0..run.len() {
            let time = row as f64 + self.lateness.actuation;
            let late =
                |is_joints: bool| if is_joints { time + self.lateness.velocity } else { time };
            let at = |entry: usize, time| between(run.len(), time, |k| run.state(k)[entry]);
            let mut state: Vec<_> = (0..run.state(0).len()).map(|entry| at(entry, time)).collect();
            self.velocities
                .iter()
                .for_each(|&(entry, is_joints)| state[entry] = at(entry, late(is_joints)));
            inputs.extend(
                state
                    .iter()
                    .zip(self.origin.at(&state))
                    .map(|(value, origin)| (value - origin) as f32),
            );
            // A change and a held port both belong to the middle of their step.
            for (rates, &(_, is_joints)) in rates.iter().zip(self.velocities) {
                inputs.push(between(rates.len(), late(is_joints) - 0.5, |k| rates[k]) as f32);
            }
            let port = |port: usize| between(run.len(), time - 0.5, |k| run.ports(k)[port]) as f32;
            inputs.extend(
                std::iter::repeat_n(0.0, motors).chain((logged..run.ports(0).len()).map(port)),
            );
        }
        Batch { samples: 1, horizon: run.len(), start: vec![0.0; carried], inputs }
    }
}

impl<M: Trainable> Trained<M> {
    /// Writes the actuation that explains the motion in a log, as CSV in the log's units, and returns
    /// the number of rows. The log needs no actuation of its own, and any that it has is not used.
    ///
    /// # Errors
    /// If the model has no [inverse dynamics](cotangent::Dynamics::inverse), the log cannot be read, or the file may
    /// not be written.
    pub fn predict_inverse(
        &self,
        log: &str,
        output: impl AsRef<Path>,
        context: &Context,
    ) -> Result<usize, Error> {
        let (record, logs) = (self.record()?, find_logs(&[log.into()], Path::new(""))?);
        let guard = self.guard(context).reading("the log", logs.iter().map(|log| log.path.clone()));
        let claim = guard.claim(output.as_ref(), Form::unmarked("inverse"))?;
        let names = self.model.plant().system.actuation();
        let dataset = match self.dataset(&logs) {
            Ok(dataset) => dataset,
            Err(error) => {
                announced(record.reader.clone().without_actuation().read(&logs).map_err(|_| error)?)
            }
        };
        let inverse = Inverse::new(&self.model, &dataset.runs[0])?;
        let (logged, stored) = (dataset.system.actuation().len(), record.inverse.as_ref());
        let reach = stored.map_or(USUAL_REACH, |smoothing| smoothing.reach);

        let mut draft = claim.draft()?;
        let (mut csv, mut rows) =
            (csv::WriterBuilder::new().has_headers(false).from_writer(&mut draft), 0);
        let failed = |cause: csv::Error| claim.failed(cause.into());
        let header = ["run", "t"].into_iter().chain(names.iter().map(String::as_str));
        csv.write_record(header.map(|name| csv_text(name).into_owned())).map_err(failed)?;
        for (index, run) in dataset.runs.iter().enumerate() {
            let own = dataset.actuation_units(index);
            let units =
                if logged > 0 { own } else { stored.map_or(own, |smoothing| &smoothing.units) };
            for (sample, found) in inverse.over(run, logged, reach).chunks(names.len()).enumerate()
            {
                if !found.iter().all(|value| value.is_finite()) {
                    let cause = format!(
                        "the inverse dynamics of {log} are not finite at t = {}",
                        run.time(sample)
                    );
                    return Err(Error::new(ErrorKind::Diverged, cause)
                        .help("nothing was written; check the log's units"));
                }
                let unit = |motor: usize| units.get(motor).unwrap_or(&1.0);
                let cells: Vec<_> = found
                    .iter()
                    .enumerate()
                    .map(|(motor, value)| (value / unit(motor)) as f32)
                    .collect();
                csv.serialize((csv_text(run.label()), run.time(sample), cells)).map_err(failed)?;
                rows += 1;
            }
        }
        csv.flush().map_err(|cause| claim.failed(cause))?;
        drop(csv);
        claim.commit(draft)?;
        Ok(rows)
    }
}
