//! What the motion in a dataset says about its config.

use std::f64::consts::{PI, TAU};

use cotangent_logs::wording::{listed, quoted, rounded};
use cotangent_logs::{DataError, ErrorKind, Result};
use cotangent_state::{BlockKind, Frame, Placed};
use nalgebra::Vector3;

use crate::layout::Layout;
use crate::signal::quaternion_at;
use crate::stats::{Agreement, quantile};
use crate::{Dataset, Trajectory};

/// A velocity is doubted if it leaves this share of its position's squared changes unexplained.
const TOLERANCE: f64 = 0.04;
/// Steps over which changes are compared. Long ones beat noise, short ones drift.
const SPANS: [usize; 3] = [2, 8, 32];

/// A body that turns by less than this shows only noise in its attitude, in rad.
const LEAST_TURN: f64 = 0.03;

pub(crate) fn require_motion(dataset: &Dataset, layout: &Layout) -> Result<()> {
    let moving =
        |placed: Placed| if placed.position.is_empty() { placed.velocity } else { placed.position };
    let positions = || layout.system.blocks().flat_map(moving);
    if positions().any(|entry| moves(dataset, entry) && !is_noise(dataset, entry)) {
        return Ok(());
    }
    let names = listed(positions().filter(|&e| layout.is_logged(e)).map(|e| layout.name(e)));
    let how = if positions().any(|entry| moves(dataset, entry)) {
        "show only noise"
    } else {
        "are constant"
    };
    let cause = format!("there is no motion to learn from: the positions {names} {how}");
    Err(DataError::new(ErrorKind::TooLittle, cause)
        .with_help("check the position columns, or record a log in which the system moves"))
}

/// Whether an entry's samples say nothing about the next few, as those of a sensor at rest do not.
fn is_noise(dataset: &Dataset, entry: usize) -> bool {
    let values =
        || dataset.runs.iter().flat_map(|run| (0..run.len()).map(move |k| run.state(k)[entry]));
    let count = values().count();
    let mean = values().sum::<f64>() / count as f64;
    let unrelated = |lag: usize| {
        let pairs = values().zip(values().skip(lag)).map(|(a, b)| (a - mean, b - mean));
        pairs.collect::<Agreement>().explained() < 0.15
    };
    count >= 50 && dataset.runs.len() * 10 <= count && (1..=3).all(unrelated)
}

fn moves(dataset: &Dataset, entry: usize) -> bool {
    let varies = |run: &Trajectory| {
        let first = run.state(0)[entry];
        (1..run.len()).any(|k| (run.state(k)[entry] - first).abs() > 1e-12 * first.abs())
    };
    dataset.runs.iter().any(varies)
}

/// The change of a position over one step, and its velocity's mean over that step.
type Step<'a> = &'a dyn Fn(&[f64], &[f64]) -> (f64, f64);

fn compare(dataset: &Dataset, span: usize, step: Step) -> Agreement {
    let samples: usize = dataset.runs.iter().map(Trajectory::len).sum();
    let starts = dataset
        .runs
        .iter()
        .flat_map(|run| (0..run.len().saturating_sub(span)).map(move |k| (run, k)));
    let window = |(run, start): (&Trajectory, usize)| {
        let steps = (start..start + span).map(|k| step(run.state(k), run.state(k + 1)));
        steps.fold((0.0, 0.0), |sum, (change, rate)| (sum.0 + change, sum.1 + rate * dataset.step))
    };
    starts.step_by((samples / 2000) | 1).map(window).collect()
}

/// The best agreement over the spans, unless the position shows nothing but noise.
fn agreement(dataset: &Dataset, step: Step) -> Option<Agreement> {
    let spans = SPANS.map(|span| compare(dataset, span, step));
    let smooth = spans[1].mean_square() > 4.0 * spans[0].mean_square();
    let best = spans
        .into_iter()
        .filter(|a| a.count >= 10)
        .min_by(|a, b| a.misfit().total_cmp(&b.misfit()));
    best.filter(|_| smooth)
}

/// What a gain from a velocity to its position's changes most likely means.
fn meaning_of_gain(gain: f64) -> Option<&'static str> {
    let known = [
        (180.0 / PI, "the position seems to be in degrees"),
        (PI / 180.0, "the velocity seems to be in degrees per second"),
        (TAU / 60.0, "the velocity seems to be in rpm"),
        (TAU, "the velocity seems to be in turns per second"),
        (1e3, "the position seems to be in mm, or the time unit is wrong"),
        (1e-3, "the velocity seems to be in mm/s, or the time unit is wrong"),
        (-1.0, "its sign is reversed"),
    ];
    known
        .into_iter()
        .find(|(known, _)| (gain / known - 1.0).abs() < 0.15)
        .map(|(_, meaning)| meaning)
}

fn doubt(velocity: &str, position: &str, found: Agreement) -> Option<String> {
    let detail = if found.misfit() < TOLERANCE {
        return None;
    } else if found.explained() > 0.8 && (found.gain() - 1.0).abs() > 0.1 {
        let meaning =
            meaning_of_gain(found.gain()).unwrap_or("check its unit and that of the time");
        format!(
            "the derivative is {} times it, so {meaning} (data.units or data.scale corrects that)",
            rounded(found.gain())
        )
    } else if found.misfit() > 0.25 {
        format!(
            "it explains {:.0} % of the motion; check the columns' order, unit, sign and frame",
            100.0 * found.explained()
        )
    } else {
        return None;
    };
    Some(format!("{} is not the derivative of {position}: {detail}", quoted(velocity)))
}

/// Warnings about velocities that do not match their positions, and angles that are no radians.
pub(crate) fn doubts(dataset: &Dataset, layout: &Layout) -> Vec<String> {
    let mut doubts = Vec::new();
    for placed in layout.system.blocks() {
        if let BlockKind::Body(body) = placed.block.kind {
            doubts.extend(lack_of_turns(dataset, &placed));
            doubts.extend(vector_doubts(dataset, layout, &placed, body.velocity_frame, false));
            doubts.extend(vector_doubts(
                dataset,
                layout,
                &placed,
                body.angular_velocity_frame,
                true,
            ));
            continue;
        }
        for (position, velocity) in placed.position.zip(placed.velocity) {
            let name = quoted(layout.name(position));
            let step = |a: &[f64], b: &[f64]| {
                (b[position] - a[position], (a[velocity] + b[velocity]) / 2.0)
            };
            if layout.is_logged(velocity) && !placed.block.momentum {
                if !moves(dataset, position) && moves(dataset, velocity) {
                    doubts.push(format!(
                        "{name} is constant, and its velocity {} is not",
                        quoted(layout.name(velocity))
                    ));
                }
                doubts.extend(
                    agreement(dataset, &step)
                        .and_then(|found| doubt(layout.name(velocity), &name, found)),
                );
            }
            if placed.block.kind == BlockKind::Revolute && looks_like_degrees(dataset, position) {
                doubts.push(format!("{name} turns very fast for an angle in rad; if it is in degrees, say so in data.units"));
            }
        }
    }
    doubts
}

/// A hover or a straight run shows nothing of how a body turns.
fn lack_of_turns(dataset: &Dataset, placed: &Placed) -> Option<String> {
    let attitude =
        |run: &Trajectory, k: usize| quaternion_at(&run.state(k)[placed.position.start + 3..]);
    let mut largest = 0.0_f64;
    for run in &dataset.runs {
        for k in 1..run.len() {
            largest = largest.max(attitude(run, 0).angle_to(&attitude(run, k)));
            if largest > LEAST_TURN {
                return None;
            }
        }
    }
    let steps: usize = dataset.runs.iter().map(|run| run.len() - 1).sum();
    // A body whose attitude is constant is not meant to turn.
    (largest > 1e-6).then(|| {
        format!(
            "the body turns by at most {} rad in the {} s that are used, so the logs lack the \
             manoeuvres from which a model could learn how it turns",
            rounded(largest),
            rounded(steps as f64 * dataset.step)
        )
    })
}

/// Whether an angle often takes huge steps, or swings back and forth at over 50 rad/s.
fn looks_like_degrees(dataset: &Dataset, entry: usize) -> bool {
    let steps = dataset
        .runs
        .iter()
        .flat_map(|run| (1..run.len()).map(move |k| run.state(k)[entry] - run.state(k - 1)[entry]));
    let steps: Vec<f64> = steps.take(200_000).collect();
    let [low, high] =
        [0.05, 0.95].map(|share| quantile(steps.iter().copied(), share).unwrap_or(0.0));
    high.max(-low) > 1.5 && low * high < 0.0 || high.min(-low) / dataset.step > 50.0
}

/// How well each axis of a body's linear or angular velocity fits its motion, in the frame that it is
/// declared in and in the other one.
pub(crate) struct RateFit([[Option<Agreement>; 3]; 2]);

impl RateFit {
    pub fn of(dataset: &Dataset, placed: &Placed, frame: Frame, angular: bool) -> Self {
        let (position, first) =
            (placed.position.start, placed.velocity.start + if angular { 3 } else { 0 });
        let axis = |frame: Frame, axis: usize| {
            let step = |a: &[f64], b: &[f64]| {
                let (from, to) =
                    (quaternion_at(&a[position + 3..]), quaternion_at(&b[position + 3..]));
                let change = match angular {
                    true => (to * from.inverse()).scaled_axis(),
                    false => Vector3::from_fn(|k, _| b[position + k] - a[position + k]),
                };
                let change = match frame {
                    Frame::World => change,
                    Frame::Body => from.nlerp(&to, 0.5).inverse_transform_vector(&change),
                };
                (change[axis], (a[first + axis] + b[first + axis]) / 2.0)
            };
            agreement(dataset, &step)
        };
        Self([frame, other_frame(frame)].map(|frame| [0, 1, 2].map(|k| axis(frame, k))))
    }

    /// The share of the motion that it leaves unexplained, in either frame.
    pub fn misfits(&self) -> [f64; 2] {
        self.0.map(|axes| {
            let parts =
                axes.iter().flatten().map(|a| (a.misfit() * a.mean_square(), a.mean_square()));
            let (left, all) = parts.fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
            left / all
        })
    }

    pub fn is_in_other_frame(&self) -> bool {
        let [declared, otherwise] = self.misfits();
        declared > 0.005 && otherwise < (0.3 * declared).min(0.25)
    }
}

pub(crate) fn other_frame(frame: Frame) -> Frame {
    if frame == Frame::World { Frame::Body } else { Frame::World }
}

/// Doubts about a body's linear or angular velocity, which is declared in `frame`.
fn vector_doubts(
    dataset: &Dataset,
    layout: &Layout,
    placed: &Placed,
    frame: Frame,
    angular: bool,
) -> Vec<String> {
    let first = placed.velocity.start + if angular { 3 } else { 0 };
    if !layout.is_logged(first) {
        return Vec::new();
    }
    let fit = RateFit::of(dataset, placed, frame, angular);
    let (declared, other_name) = (fit.0[0], if frame == Frame::World { "body" } else { "world" });
    let (key, what) =
        if angular { ("angular_velocity", "the attitude") } else { ("velocity", "the position") };
    if fit.is_in_other_frame() {
        let names = listed((first..first + 3).map(|entry| layout.name(entry)));
        return vec![format!(
            "{names} are not the derivative of {what} in the declared frame, and are in the {other_name} frame: set {key}_frame = \"{other_name}\""
        )];
    }
    // An axis that hardly moves is at the mercy of a gyro's bias.
    let largest = declared.iter().flatten().map(Agreement::mean_square).fold(0.0, f64::max);
    let about = |(k, found): (usize, &Option<Agreement>)| {
        doubt(
            layout.name(first + k),
            what,
            found.filter(|found| found.mean_square() > 0.01 * largest)?,
        )
    };
    declared.iter().enumerate().filter_map(about).collect()
}
