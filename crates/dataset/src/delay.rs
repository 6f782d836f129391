//! How late the actuation acts: checking a stated delay, and estimating one.

use cotangent_logs::wording::rounded;
use cotangent_logs::{DataError, Result};
use cotangent_state::{BlockKind, System};
use nalgebra::DMatrix;

use crate::{Dataset, Trajectory};

/// The longest delay that is looked for, in s and in steps.
const LONGEST: (f64, usize) = (0.25, 100);
const SAMPLES: usize = 3000;

/// A shorter delay is preferred unless a longer one fits better by this much. A periodic input
/// fits as well a period later.
const MARGIN: f64 = 0.15;

fn durations(dataset: &Dataset) -> impl Iterator<Item = f64> {
    dataset.runs.iter().map(|run| (run.len() - 1) as f64 * dataset.step)
}

/// The share of the runs' time in which the actuation is known. What acts during a run's first
/// `delay` seconds was commanded before the log began.
fn known_share(dataset: &Dataset, delay: f64) -> f64 {
    if dataset.system.actuation().is_empty() {
        return 1.0;
    }
    let known: f64 = durations(dataset).map(|seconds| (seconds - delay.abs()).max(0.0)).sum();
    known / durations(dataset).sum::<f64>()
}

fn describe(dataset: &Dataset, delay: f64) -> String {
    let unknown = 100.0 * (1.0 - known_share(dataset, delay));
    let longest = rounded(durations(dataset).fold(0.0, f64::max));
    format!(
        "data.delay is {delay} s, which leaves the inputs unknown in {unknown:.0} % of the runs' \
         time; the longest run lasts {longest} s"
    )
}

fn too_long(dataset: &Dataset, delay: f64) -> DataError {
    let help = format!("it is in seconds: for {delay} ms, write {}", rounded(delay / 1000.0));
    DataError::config(describe(dataset, delay)).with_help(help).about("data.delay")
}

/// Refuses a delay that no run outlasts.
pub(crate) fn check(dataset: &Dataset, delay: f64) -> Result<()> {
    if known_share(dataset, delay) > 0.0 { Ok(()) } else { Err(too_long(dataset, delay)) }
}

/// Refuses a delay that takes over half of the training runs, and gives a warning over a tenth.
pub(crate) fn check_for_fitting(dataset: &Dataset, delay: f64) -> Result<Option<String>> {
    match known_share(dataset, delay) {
        ..0.5 => Err(too_long(dataset, delay)),
        ..0.9 => Ok(Some(describe(dataset, delay))),
        _ => Ok(None),
    }
}

/// What a sample's accelerations may depend on besides the inputs. The earlier velocities take up
/// what is slow and unmodelled, which a smooth input at the wrong delay would otherwise explain.
fn features(system: &System, run: &Trajectory, sample: usize) -> Vec<f64> {
    let mut terms = state_terms(system, run.state(sample));
    for earlier in sample - 3..sample {
        terms.extend(system.blocks().flat_map(|placed| &run.state(earlier)[placed.velocity]));
    }
    terms
}

fn state_terms(system: &System, state: &[f64]) -> Vec<f64> {
    let mut terms = vec![1.0];
    for placed in system.blocks() {
        let positions = &state[placed.position];
        match placed.block.kind {
            BlockKind::Revolute => terms.extend(positions.iter().flat_map(|q| [q.sin(), q.cos()])),
            _ => terms.extend(positions),
        }
        terms.extend(&state[placed.velocity]);
    }
    if terms.len() > 14 {
        terms.truncate(200);
        return terms;
    }
    (0..terms.len())
        .flat_map(|i| terms[i..].iter().map(|b| terms[i] * b).collect::<Vec<_>>())
        .collect()
}

fn matrix(rows: impl Iterator<Item = Vec<f64>>) -> DMatrix<f64> {
    let rows: Vec<Vec<f64>> = rows.collect();
    DMatrix::from_fn(rows.len(), rows[0].len(), |row, column| rows[row][column])
}

/// What least squares on the orthonormal columns of `basis` leaves of `values`.
fn residual(basis: &DMatrix<f64>, values: DMatrix<f64>) -> DMatrix<f64> {
    let explained = basis * basis.tr_mul(&values);
    values - explained
}

/// The delay in s at which the actuation best explains the changes of velocity, by least squares
/// beside a quadratic in the state. It is 0 unless it fits clearly better than none.
pub(crate) fn estimate(dataset: &Dataset) -> f64 {
    let (system, inputs) = (&dataset.system, dataset.system.actuation().len());
    let longest = dataset.runs.iter().map(Trajectory::len).max().unwrap_or(0);
    let reach = ((LONGEST.0 / dataset.step) as usize).clamp(2, LONGEST.1).min(longest / 4);
    let all =
        || dataset.runs.iter().flat_map(|run| (reach + 3..run.len() - 1).map(move |k| (run, k)));
    let samples: Vec<(&Trajectory, usize)> = all().step_by((all().count() / SAMPLES) | 1).collect();
    let terms = samples.first().map_or(0, |(run, k)| features(system, run, *k).len());
    if inputs == 0 || samples.len() < 20 + 3 * (terms + inputs) {
        return 0.0;
    }
    let basis = matrix(samples.iter().map(|(run, k)| features(system, run, *k))).qr().q();
    let changes = samples.iter().map(|&(run, k)| {
        let velocities = system.blocks().flat_map(|placed| placed.velocity);
        velocities.map(|entry| run.state(k + 1)[entry] - run.state(k)[entry]).collect()
    });
    let changes = residual(&basis, matrix(changes));
    let lagged = |lag: usize| {
        let rows = samples.iter().map(|(run, k)| run.ports(k - lag)[..inputs].to_vec());
        residual(&basis, matrix(rows))
    };
    // The log-likelihood, up to sign and constants, with a variance of its own for each velocity.
    let misfit = |ports: DMatrix<f64>| -> f64 {
        let left = residual(&ports.qr().q(), changes.clone());
        left.column_iter().map(|column| (column.norm_squared() + 1e-300).ln()).sum()
    };
    let least = |scores: Vec<(f64, f64)>| {
        scores.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    };
    let whole: Vec<(f64, f64)> = (0..=reach).map(|lag| (lag as f64, misfit(lagged(lag)))).collect();
    let (none, lowest) = (whole[0].1, least(whole.clone()).1);
    let dips = |&lag: &usize| {
        whole[lag].1 <= lowest + MARGIN
            && whole.get(lag + 1).is_none_or(|next| next.1 >= whole[lag].1)
    };
    let near = (0..=reach).find(dips).unwrap_or(0);
    // A delay between two steps mixes the inputs of both.
    let mut tenths = Vec::new();
    for lag in near.saturating_sub(1)..=near {
        let (early, late) = (lagged(lag), lagged(lag + 1));
        let shares = (0..10).map(|tenth| f64::from(tenth) / 10.0);
        tenths.extend(
            shares
                .map(|share| (lag as f64 + share, misfit(&early * (1.0 - share) + &late * share))),
        );
    }
    let (lag, best) = least(tenths);
    if best < none - 0.05 { (lag * dataset.step * 1e9).round() / 1e9 } else { 0.0 }
}
