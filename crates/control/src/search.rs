//! The search for a motion that ends at the goal: augmented-Lagrangian iLQR from several guesses.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::goal::Goal;
use crate::ilqr::{Iterate, Problem};
use crate::model::Path;
use crate::{ControlError, ControlModel, PlanConfig};

/// The share of the bounds that a plan tries to make do with, leaving the rest to feedback.
const MARGIN: f64 = 0.8;
/// The search ends once this many guesses have reached the goal.
const ENOUGH: usize = 3;
/// The updates of the multiplier in one search, and the iterations between two of them.
const ROUNDS: usize = 12;
const ITERATIONS: usize = 40;

/// Where one search starts: the inputs, and the first weight of the last state's error.
struct Guess {
    path: Path,
    terminal: f64,
}

/// Where one search ended.
struct Outcome {
    path: Path,
    /// The last state's error, in the norm of the cost's state weights.
    miss: f64,
    cost: f64,
}

/// The cheapest motion found from `start` to the goal, which the ports `holding` hold.
pub(crate) fn search(
    model: &mut ControlModel,
    start: &[f64],
    goal: &Goal,
    holding: &[f64],
    steps: usize,
    config: &PlanConfig,
) -> Result<Path, ControlError> {
    let mut random = ChaCha8Rng::seed_from_u64(config.seed);
    let narrow: Vec<_> = (config.bounds.iter().zip(holding))
        .map(|(bounds, hold)| bounds.map(|bound| hold + MARGIN * (bound - hold)))
        .collect();
    let mut missed: Vec<Outcome> = Vec::new();
    for end in goal.candidates(start) {
        let reference = Path {
            state_width: end.len(),
            port_width: holding.len(),
            states: end.repeat(steps + 1),
            ports: holding.repeat(steps),
        };
        for (bounds, guesses) in [(&narrow, config.guesses / 3), (&config.bounds, config.guesses)] {
            let mut reached = Vec::new();
            for attempt in 0..guesses {
                // At first the last state weighs as much as all the others together.
                let mut guess = Guess { path: reference.clone(), terminal: steps as f64 };
                if attempt > 0 {
                    guess.shake(&config.cost.spans(bounds), &mut random);
                }
                let Some(outcome) = solve(model, start, &reference, guess, bounds, config) else {
                    continue;
                };
                tracing::debug!(attempt, outcome.miss, outcome.cost, "searched");
                if outcome.miss <= config.tolerance { &mut reached } else { &mut missed }
                    .push(outcome);
                if reached.len() == ENOUGH {
                    break;
                }
            }
            if let Some(best) = reached.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost)) {
                return Ok(best.path);
            }
        }
    }
    let distance = |outcome: &Outcome| goal.distance(outcome.path.end());
    let best = missed.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
    Err(best.map_or(ControlError::Diverged, |best| ControlError::Unreachable {
        duration: config.duration,
        searches: missed.len(),
        distance: distance(best),
        closest: model.tangent.own(best.path.end()).to_vec(),
    }))
}

impl Guess {
    /// Adds a random slow wave to each input, and varies the weight: a light one leads to motions
    /// that hurry to the goal, a heavy one to those that take their time.
    fn shake(&mut self, spans: &[f64], random: &mut ChaCha8Rng) {
        let (steps, width) = (self.path.steps() as f64, self.path.port_width);
        let strength = random.random_range(0.1..0.8_f64).powi(2);
        for (input, span) in spans.iter().enumerate() {
            let (cycles, phase) = (random.random_range(0.5..5.0), random.random_range(0.0..TAU));
            for (knot, ports) in self.path.ports.chunks_mut(width).enumerate() {
                ports[input] +=
                    strength * span * (TAU * cycles * knot as f64 / steps + phase).sin();
            }
        }
        self.terminal *= 10.0_f64.powf(random.random_range(-1.0..2.0));
    }
}

/// One search, or `None` if the model diverges under the guess.
fn solve(
    model: &mut ControlModel,
    start: &[f64],
    reference: &Path,
    guess: Guess,
    bounds: &[[f64; 2]],
    config: &PlanConfig,
) -> Option<Outcome> {
    let (cost, mut error) = (&config.cost, vec![0.0; model.tangent.whole_width()]);
    let mut problem = Problem {
        reference: reference.clone(),
        cost,
        bounds,
        terminal: guess.terminal,
        multiplier: error.clone(),
        wrap: false,
    };
    let mut iterate = Iterate::guess(guess.path);
    let (mut best, mut stalls) = (None::<Outcome>, 0);
    for _ in 0..ROUNDS {
        if !problem.restart(model, start, &mut iterate) {
            break;
        }
        iterate.damping = 0.0;
        for _ in 0..ITERATIONS {
            let fall = problem.iterate(model, &mut iterate);
            if fall.is_none_or(|fall| fall > 0.0 && fall < 1e-4 * iterate.cost.abs()) {
                break;
            }
        }
        model.tangent.write_error(iterate.path.end(), reference.end(), false, &mut error);
        let miss = error.iter().zip(&cost.state).map(|(e, q)| q * e * e).sum::<f64>().sqrt();
        let least = best.as_ref().map_or(f64::INFINITY, |best| best.miss);
        stalls = if miss > 0.8 * least { stalls + 1 } else { 0 };
        if miss < least {
            let cost = problem.running_cost(&model.tangent, &iterate.path);
            best = Some(Outcome { path: iterate.path.clone(), miss, cost });
        }
        if miss <= 0.01 * config.tolerance || stalls == 3 {
            break;
        }
        for ((multiplier, e), q) in problem.multiplier.iter_mut().zip(&error).zip(&cost.state) {
            *multiplier += problem.terminal * q * e;
        }
        problem.terminal *= 4.0;
    }
    best
}
