//! Positions that jump and stay there: an encoder that slipped, or a reset without a new run.

use std::fmt;

use cotangent_logs::wording::{quoted, rounded};
use cotangent_state::{BlockKind, System};

use crate::Trajectory;
use crate::stats::{quantile, regress, stride};

/// A jump is this many times the disagreement between a position's steps that is seldom passed,
const OVER_ROUGHNESS: f64 = 20.0;
/// and this many times the step that is seldom passed.
const OVER_SPEED: f64 = 3.0;
/// A run with more jumps than this has them as a habit, which is not mended.
const MOST_JUMPS: usize = 50;
/// Taking a jump out must bring the squared error of the accelerations under this share.
const SLIP_GAIN: f64 = 0.5;

/// A step of a position that no motion explains.
#[derive(Clone, Debug)]
pub struct Jump {
    column: String,
    run: String,
    time: f64,
    size: f64,
    is_slip: bool,
}

impl fmt::Display for Jump {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (column, size, time) = (quoted(&self.column), rounded(self.size), rounded(self.time));
        write!(f, "{column} jumps by {size} at {time} s of run {}, ", self.run)?;
        f.write_str(match self.is_slip {
            true => {
                "as an encoder does that slips, so the later values are moved back by that much"
            }
            false => "so the run is split there",
        })
    }
}

/// A position that jumps from a sample to the next.
#[derive(Clone, Copy)]
struct Found {
    sample: usize,
    entry: usize,
    /// The entry of its velocity.
    speed: usize,
    is_angle: bool,
    size: f64,
}

/// Splits training runs where a position jumps. If the dynamics then agree better, the later part is
/// also moved back. This looks ahead, so it is not for logs that are predicted.
pub fn mend_jumps(system: &System, runs: Vec<Trajectory>) -> (Vec<Trajectory>, Vec<Jump>) {
    let (mut mended, mut jumps) = (Vec::new(), Vec::new());
    let names: Vec<_> = system.state_names().collect();
    for run in runs {
        let found = find(system, &run);
        if found.is_empty() || found.len() > MOST_JUMPS {
            mended.push(run);
            continue;
        }
        // Smoothing spreads a jump into the velocities that are estimated around it.
        let margin =
            if run.estimator().entries.is_empty() { 1 } else { 2 * run.estimator().span + 2 };
        let (mut shift, mut first) = (vec![0.0; names.len()], 0);
        for together in found.chunk_by(|a, b| a.sample == b.sample) {
            let (jump, end) = (together[0], (together[0].sample + 1).saturating_sub(margin));
            mended.extend((first + 1 < end).then(|| run.detached(first..end, &shift)));
            let until = found
                .iter()
                .find(|next| next.sample > jump.sample)
                .map_or(run.len(), |next| next.sample);
            let after = jump.sample + 1 + margin;
            let parts = [first..end, after..until.saturating_sub(margin)];
            let is_slip = together.len() == 1 && is_slip(&run, jump, shift[jump.entry], parts);
            shift[jump.entry] -= if is_slip { jump.size } else { 0.0 };
            let (column, time) = (names[jump.entry].into(), run.time(jump.sample + 1));
            jumps.push(Jump { column, run: run.label().into(), time, size: jump.size, is_slip });
            first = after;
        }
        mended.extend((first + 1 < run.len()).then(|| run.detached(first..run.len(), &shift)));
    }
    (mended, jumps)
}

fn find(system: &System, run: &Trajectory) -> Vec<Found> {
    let mut found = Vec::new();
    for placed in system.blocks().filter(|_| run.len() > 50) {
        let count = if matches!(placed.block.kind, BlockKind::Body(_)) { 3 } else { usize::MAX };
        let is_angle = placed.block.kind == BlockKind::Revolute;
        for (entry, speed) in placed.position.zip(placed.velocity).take(count) {
            let step = |k: usize| run.state(k + 1)[entry] - run.state(k)[entry];
            let excess = |k: usize| step(k) - (step(k - 1) + step(k + 1)) / 2.0;
            let samples = 1..run.len() - 2;
            let rare = |of: &dyn Fn(usize) -> f64| {
                let sizes = samples.clone().step_by(stride(run.len())).map(|k| of(k).abs());
                quantile(sizes.filter(|size| *size > 0.0), 0.9).unwrap_or(f64::INFINITY)
            };
            let least = (OVER_ROUGHNESS * rare(&excess)).max(OVER_SPEED * rare(&step));
            let is_jump = |&k: &usize| {
                let beside = step(k - 1).abs().max(step(k + 1).abs());
                excess(k).abs() > least && step(k).abs() > OVER_SPEED * beside
            };
            let jump = |sample| Found { sample, entry, speed, is_angle, size: excess(sample) };
            found.extend(samples.clone().filter(is_jump).map(jump));
        }
    }
    found.sort_by_key(|jump| jump.sample);
    found
}

/// Whether one law of motion fits the samples before and after a jump only once it is taken out.
fn is_slip(run: &Trajectory, jump: Found, shift: f64, parts: [std::ops::Range<usize>; 2]) -> bool {
    let misfit = |removed: f64| {
        let row = |(k, by): (usize, f64)| {
            let (state, next) = (run.state(k), run.state(k + 1));
            let at = (state[jump.entry] + next[jump.entry]) / 2.0 + shift - by;
            let place = if jump.is_angle {
                [at.sin(), at.cos()]
            } else {
                [at - run.state(0)[jump.entry], 0.0]
            };
            let features = [&place[..], &[1.0, state[jump.speed]], run.ports(k)].concat();
            (features, next[jump.speed] - state[jump.speed])
        };
        let samples = parts.iter().zip([0.0, removed]).flat_map(|(part, by)| {
            (part.start..part.end.saturating_sub(1))
                .step_by(stride(10 * run.len()))
                .map(move |k| (k, by))
        });
        regress(samples.map(row)).map_or(f64::NAN, |fit| fit.1)
    };
    misfit(jump.size) < SLIP_GAIN * misfit(0.0)
}
