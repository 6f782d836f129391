//! The search for a motion that ends at the goal: augmented-Lagrangian iLQR from several guesses.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::goal::Goal;
use crate::ilqr::{Iterate, Problem};
use crate::lqr::holding_ports;
use crate::model::Path;
use crate::novelty::Penalty;
use crate::{ControlError, ControlModel, Cost, PlanConfig};

/// The share of the bounds that a plan tries to make do with, leaving the rest to feedback.
const MARGIN: f64 = 0.8;
/// The search ends once this many guesses have reached the goal.
const ENOUGH: usize = 3;
/// The updates of the multiplier in one search, and the iterations between two of them.
const ROUNDS: usize = 12;
const ITERATIONS: usize = 40;
/// A search aims this share of a limit's range inside it, since a penalty lets some through.
const CLEARANCE: f64 = 0.02;
/// The first weight of passing a limit, as a multiple of the entry's own.
const WALL: f64 = 100.0;
/// Following a reference, the inputs weigh this much less, and are guessed anew every so many steps.
const FOLLOWING: (f64, usize) = (1e-4, 5);

/// Where one search starts: the inputs, and the first weight of the last state's error.
struct Guess<'a> {
    path: Path,
    terminal: f64,
    novelty: Option<Penalty<'a>>,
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
                let mut guess =
                    Guess { path: reference.clone(), terminal: steps as f64, novelty: None };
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

/// A motion with the same ends that keeps nearer to the training data, if one is needed and found.
pub(crate) fn nearer_data(
    model: &mut ControlModel,
    path: &Path,
    (goal, holding): (&[f64], &[f64]),
    penalty: Penalty,
    config: &PlanConfig,
) -> Option<Path> {
    let steps = path.steps();
    let reference =
        Path { states: goal.repeat(steps + 1), ports: holding.repeat(steps), ..path.clone() };
    penalty.along(&model.tangent, path).into_iter().find(|&residual| residual > 0.0)?;
    let guess = Guess { path: path.clone(), terminal: 10.0 * steps as f64, novelty: Some(penalty) };
    let outcome = solve(model, path.state(0), &reference, guess, &config.bounds, config)?;
    (outcome.miss <= config.tolerance).then_some(outcome.path)
}

/// The motion from `start` that keeps closest to a reference of whole states.
pub(crate) fn follow(
    model: &mut ControlModel,
    start: &[f64],
    wanted: &[Vec<f64>],
    config: &PlanConfig,
) -> Result<Path, ControlError> {
    let PlanConfig { cost, bounds, contact, .. } = config;
    let (state_width, port_width) = (start.len(), bounds.len() + contact.len());
    let mut reference =
        Path { state_width, port_width, states: wanted.concat(), ports: Vec::new() };
    for some in wanted[1..].chunks(FOLLOWING.1) {
        let ports = holding_ports(model, &some[some.len() / 2], contact, cost, bounds);
        reference.ports.extend(ports.repeat(some.len()));
    }
    let input = cost.input.iter().map(|weight| FOLLOWING.0 * weight).collect();
    let (cost, limits) = (&Cost { state: cost.state.clone(), input }, &inner_limits(config));
    let mut iterate = Iterate::guess(reference.clone());
    let (terminal, multiplier, wall) = (1.0, Vec::new(), WALL * WALL);
    let problem = Problem {
        reference,
        cost,
        bounds,
        terminal,
        multiplier,
        wrap: false,
        limits,
        wall,
        novelty: None,
    };
    // Feedback around the reference keeps an unstable system near it in the first rollout.
    problem.stabilise(model, &mut iterate);
    if !problem.restart(model, start, &mut iterate) {
        return Err(ControlError::Diverged);
    }
    descend(&problem, model, &mut iterate, 3 * ITERATIONS);
    Ok(iterate.path)
}

fn descend(problem: &Problem, model: &mut ControlModel, iterate: &mut Iterate, most: usize) {
    iterate.damping = 0.0;
    for _ in 0..most {
        let fall = problem.iterate(model, iterate);
        if fall.is_none_or(|fall| fall > 0.0 && fall < 1e-4 * iterate.cost.abs()) {
            break;
        }
    }
}

fn inner_limits(config: &PlanConfig) -> Vec<(usize, [f64; 2])> {
    let inner = |&(entry, [low, high]): &(usize, [f64; 2])| {
        let sizes = [high - low, 2.0 * low.abs(), 2.0 * high.abs()];
        let room = CLEARANCE * sizes.into_iter().find(|size| size.is_finite()).unwrap_or(0.0);
        (entry, [low + room, high - room])
    };
    config.limits.iter().map(inner).collect()
}

impl Guess<'_> {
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
    let limits = &inner_limits(config);
    let mut problem = Problem {
        reference: reference.clone(),
        cost,
        bounds,
        terminal: guess.terminal,
        multiplier: error.clone(),
        wrap: false,
        limits,
        wall: WALL,
        novelty: guess.novelty,
    };
    let mut iterate = Iterate::guess(guess.path);
    let (mut best, mut stalls) = (None::<Outcome>, 0);
    for _ in 0..ROUNDS {
        if !problem.restart(model, start, &mut iterate) {
            break;
        }
        descend(&problem, model, &mut iterate, ITERATIONS);
        model.tangent.write_error(iterate.path.end(), reference.end(), false, &mut error);
        let miss = error.iter().zip(&cost.state).map(|(e, q)| q * e * e).sum::<f64>().sqrt();
        let past = config.limits.iter().flat_map(|&(entry, [low, high])| {
            let scale = cost.state[model.tangent.places_of(entry).start].sqrt();
            let values = iterate.path.states.iter().skip(entry).step_by(start.len());
            values.map(move |value| scale * (value - value.clamp(low, high)).abs())
        });
        let miss = miss + past.fold(0.0, f64::max);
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
        problem.wall *= 4.0;
    }
    best
}
