//! The inverse dynamics `Y π = 0`, averaged over windows of the log.
//!
//! A window is a zero-phase low-pass filter. It is applied to the regressors and not to the
//! signals, so it takes the noise out of the differenced velocities and leaves the equation true.

use std::f64::consts::PI;

use burn::prelude::*;
use cotangent::ops::columns;
use cotangent::smm::Smm;
use cotangent::state::Trajectory;
use cotangent::{Centred, Dynamics, Origin};
use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten};
use faer::Mat;

use super::task::Task;

/// The length of the Hann window, in s. It halves a signal at 10 Hz.
const WINDOW: f64 = 0.1;
/// A faster log is thinned to about this many intervals in a window.
const INTERVALS_PER_WINDOW: f64 = 20.0;
/// Windows are thinned to this many intervals in all.
const MOST_INTERVALS: usize = 20_000;
/// Regressors are computed for about this many intervals at once.
const INTERVALS_PER_BLOCK: usize = 1000;

/// Consecutive intervals of `stride` steps each.
struct Stretch<'a> {
    run: &'a Trajectory,
    start: usize,
    intervals: usize,
}

/// For each equation of motion, one row of `Y` a window.
pub(super) struct Equations {
    /// The parameters that have a column: all but those that are fixed at zero.
    pub columns: Vec<usize>,
    /// `[windows, columns]`
    pub rows: Vec<Mat<f64>>,
}

/// The windows, the steps in an interval, and the intervals in a whole window.
fn stretches<'a>(task: &'a Task) -> (Vec<Stretch<'a>>, usize, usize) {
    let steps = (WINDOW / task.rig.inner.period).round().max(1.0);
    let longest = task.rig.seen.train.iter().map(Trajectory::len).max().unwrap_or(2) - 1;
    let stride = ((steps / INTERVALS_PER_WINDOW) as usize).clamp(1, longest);
    let length = (steps as usize / stride).max(1);
    let mut stretches = Vec::new();
    for run in &task.rig.seen.train {
        let intervals = length.min((run.len() - 1) / stride);
        let starts = (0..run.len() - intervals * stride).step_by(length.div_ceil(2) * stride);
        stretches.extend(starts.filter(|_| intervals > 0).map(|start| Stretch {
            run,
            start,
            intervals,
        }));
    }
    let total: usize = stretches.iter().map(|stretch| stretch.intervals).sum();
    (stretches.into_iter().step_by(total.div_ceil(MOST_INTERVALS)).collect(), stride, length)
}

/// `None` if the model cannot be fused.
pub(super) fn filtered(model: &Smm, task: &Task) -> Option<Equations> {
    let (stretches, stride, length) = stretches(task);
    let (system, Centred { model: centred, origin }) = (&model.plant().system, Centred::of(model));
    let parameters = model.parameters();
    let kept: Vec<_> = (0..parameters.len())
        .filter(|&k| parameters[k].trained || parameters[k].value != 0.0)
        .collect();
    let eager = regressors(&centred, kept.clone(), stride as f64 * task.rig.inner.period);
    let fused = Fused::compile(&eager, &intervals(&stretches[..1], stride, &origin)).ok()?;

    let count = system.blocks().map(|placed| placed.velocity.len()).sum::<usize>();
    let (weights, mut rows) =
        (flatten(model), vec![Mat::zeros(stretches.len(), kept.len()); count]);
    let mut row = 0;
    for block in stretches.chunks(INTERVALS_PER_BLOCK.div_ceil(length)) {
        let mut outputs = fused.outputs(&weights, &intervals(block, stride, &origin));
        let mut outputs = outputs.chunks_mut(fused.output_width());
        for stretch in block {
            let mut sums = vec![0.0; kept.len() * count];
            // A window that a short run cuts down is noisier, and counts for less.
            for (index, output) in outputs.by_ref().take(stretch.intervals).enumerate() {
                let phase = PI * (index + 1) as f64 / (stretch.intervals + 1) as f64;
                let weight = phase.sin().powi(2) * 2.0 / (length + 1) as f64;
                let (values, unknown) = output.split_at_mut(sums.len());
                project_out(values, unknown, count);
                sums.iter_mut()
                    .zip(&*values)
                    .for_each(|(sum, &value)| *sum += weight * f64::from(value));
            }
            sums.iter()
                .enumerate()
                .for_each(|(at, &sum)| rows[at % count][(row, at / count)] = sum);
            row += 1;
        }
    }
    if super::contact::has_unplaced_ports(model) {
        let unknown = unplaced(&stretches, stride, length, task);
        rows.iter_mut().for_each(|rows| *rows = &*rows - &unknown * (unknown.transpose() * &*rows));
    }
    Some(Equations { columns: kept, rows })
}

/// From a state, and the next one with the ports, to some rows of `Yᵀ` and the directions of contact.
fn regressors(model: &Smm, kept: Vec<usize>, duration: f64) -> Eager {
    let system = &model.plant().system;
    let (states, ports) = (system.state_width(), system.port_width());
    Eager::new(model, states, states + ports, &Device::flex(), move |model, state, inputs| {
        let inputs = inputs.expect("an interval has an end");
        let given = (ports > 0).then(|| columns(&inputs, states..states + ports));
        let (all, unknown) =
            model.regressors(&state, given.as_ref(), &columns(&inputs, 0..states), duration);
        let indices = TensorData::new(kept.iter().map(|&k| k as i64).collect(), [kept.len()]);
        let chosen = all.select(1, Tensor::<1, Int>::from_data(indices, &state.device()));
        (state, Tensor::cat([chosen].into_iter().chain(unknown).collect(), 1).flatten(1, 2))
    })
}

/// Takes from each of `rows` all that lies along some `directions`. Both have this `width`.
fn project_out(rows: &mut [f32], directions: &mut [f32], width: usize) {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let mut rest = directions;
    while let Some((direction, later)) = rest.split_at_mut_checked(width) {
        let square = dot(direction, direction);
        for row in rows.chunks_mut(width).chain(later.chunks_mut(width)).filter(|_| square > 1e-8) {
            let share = dot(row, direction) / square;
            row.iter_mut().zip(&*direction).for_each(|(entry, along)| *entry -= share * along);
        }
        rest = later;
    }
}

/// An orthonormal basis, over the windows, of what contact forces may do whose place is not known:
/// each one times a constant, and times the sine and cosine of each angle and of their running sums.
fn unplaced(stretches: &[Stretch], stride: usize, length: usize, task: &Task) -> Mat<f64> {
    let system = &task.rig.inner.system;
    let ports = system.actuation().len()..system.actuation().len() + system.contact().len();
    let positions: Vec<_> = system.blocks().flat_map(|placed| placed.position).collect();
    let mut effects = Mat::<f64>::zeros(stretches.len(), ports.len() * (4 * positions.len() - 1));
    for (row, &Stretch { run, start, intervals }) in stretches.iter().enumerate() {
        for step in 0..intervals * stride {
            let phase = PI * (step / stride + 1) as f64 / (intervals + 1) as f64;
            let weight = phase.sin().powi(2) / (length * stride) as f64;
            let angle = |at: &usize| {
                (run.state(start + step)[*at] + run.state(start + step + 1)[*at]) / 2.0
            };
            let sums =
                (2..=positions.len()).map(|count| positions[..count].iter().map(angle).sum());
            let angles = positions.iter().map(angle).chain(sums);
            let shapes: Vec<_> =
                angles.flat_map(|angle: f64| [angle.sin(), angle.cos()]).chain([1.0]).collect();
            let all = run.ports(start + step)[ports.clone()]
                .iter()
                .flat_map(|f| shapes.iter().map(move |s| f * s));
            all.enumerate().for_each(|(column, effect)| effects[(row, column)] += weight * effect);
        }
    }
    let Ok(svd) = effects.thin_svd() else { return Mat::zeros(stretches.len(), 0) };
    let rank = svd.S().column_vector().iter().take_while(|&&size| size > 1e-9 * svd.S()[0]).count();
    svd.U().subcols(0, rank.min(stretches.len() / 2)).to_owned()
}

/// The start of every interval, and its end with the mean of its ports.
fn intervals(stretches: &[Stretch], stride: usize, origin: &Origin) -> Batch {
    let mut batch = Batch { horizon: 1, ..Batch::default() };
    for &Stretch { run, start, intervals } in stretches {
        for first in (start..).step_by(stride).take(intervals) {
            let near = origin.at(run.state(first));
            let rebased =
                |sample| run.state(sample).iter().zip(&near).map(|(x, by)| (x - by) as f32);
            let total = |port| (first..first + stride).map(|k| run.ports(k)[port]).sum::<f64>();
            let ports =
                (0..run.ports(first).len()).map(|port| (total(port) / stride as f64) as f32);
            batch.start.extend(rebased(first));
            batch.inputs.extend(rebased(first + stride).chain(ports));
            batch.samples += 1;
        }
    }
    batch
}
