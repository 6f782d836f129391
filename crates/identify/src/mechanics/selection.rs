//! Chooses the terms of the Fourier series.
//!
//! A mechanism needs few of them, and every other one fits noise and spoils the model outside the
//! data. Gauss–Newton steps on short rollouts therefore alternate with stepwise regression on
//! their Jacobian. A term has a price that grows with its order, and must lower the logarithm of
//! the squared error by that much.

use burn::module::Module;
use cotangent::smm::{SmmConfig, Term};
use cotangent::{Dynamics, Model, Scaling};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{Progress, Session, TrainConfig, TrainError, training_horizon};

use super::task::{Task, mechanics};
use crate::rollouts::{Candidate, Rollouts, Shape};
use crate::weights::by_weight;

/// The length of the rollouts, in s: long against sensor noise, short against the dynamics.
const DURATION: f64 = 0.1;
/// From no knowledge of an oscillator, they last no longer than this many radians of its motion.
const MOST_PHASE: f64 = 1.5;
const MOST_STEPS_IN_ROLLOUT: usize = 32;
const MOST_STEPS: usize = 16_000;
const MOST_WINDOWS: usize = 2000;
const ITERATIONS: usize = 12;
/// Past this the normal equations take too long, and all terms are kept.
const MOST_WEIGHTS: usize = 4000;
/// The price of a constant while terms are gathered, and in the end.
const PRICES: [f64; 2] = [0.01, 0.05];
const MOST_ROUNDS: usize = 12;
/// Where the linearisation proves wrong after many moves of the regression, fewer are tried.
const MOVES: [usize; 3] = [200, 4, 1];
/// A round that lowers the score by less than this is the last at its price.
const LEAST_GAIN: f64 = 0.02;
/// Where friction starts: off the point at which it has no slope.
const FIRST_WEIGHT: f32 = 0.02;

fn order(term: &Term) -> f64 {
    term.orders.iter().map(|order| f64::from(order.unsigned_abs())).sum()
}

fn open_terms(model: &Model) -> Vec<Option<(&'static str, Term)>> {
    by_weight(model, |smm| smm.open_terms(), None)
}

fn rollouts(task: &Task, model: &Model, is_cold: bool) -> Option<Rollouts> {
    let (runs, period) = (&task.split.train, model.plant().period);
    let spreads = Scaling::of(task.rig.data.state.clone()).std;
    let joints = model.plant().system.blocks().filter(|placed| is_cold && !placed.block.momentum);
    let radians = joints
        .flat_map(|placed| placed.position.zip(placed.velocity))
        .map(|(q, v)| spreads[q] / spreads[v]);
    let duration = radians
        .filter(|time| *time > 0.0)
        .fold(DURATION, |least, time| least.min(MOST_PHASE * time));
    let wanted = ((duration / period).round() as usize).clamp(1, MOST_STEPS_IN_ROLLOUT);
    let horizon = wanted.min(training_horizon(&TrainConfig::default(), runs, period));
    let windows = (MOST_STEPS / horizon).min(MOST_WINDOWS);
    let shape = Shape { horizon, memory: model.memory(), windows, counts_estimates: is_cold };
    (model.num_params() <= MOST_WEIGHTS)
        .then(|| Rollouts::new(model, runs, shape, task.stop.clone()))
        .flatten()
}

/// The model with the chosen terms and their weights, or `None` if the choice cannot be made.
pub(super) fn select(
    task: &Task,
    model: &Model,
    session: &mut Session,
) -> Result<Option<Model>, TrainError> {
    let terms = open_terms(model);
    let Some(rollouts) = rollouts(task, model, true) else { return Ok(None) };
    let is_basic = |(part, term): &(&str, Term)| order(term) == f64::from(*part == "potential");
    let mut best = Candidate {
        weights: flatten(model),
        active: terms.iter().map(|term| term.as_ref().is_none_or(is_basic)).collect(),
    };
    let first = model.machine().num_params();
    let leading = terms[first..].iter().take_while(|term| term.is_none()).count();
    best.weights[first..first + leading].fill(FIRST_WEIGHT);
    improve(task, model, &rollouts, best, session).map(Some)
}

/// The same model with every term of the series that are open in `given`, and which it had before.
pub(super) fn reopened(
    task: &Task,
    fitted: &Model,
    given: &SmmConfig,
) -> Result<(Model, Candidate), TrainError> {
    let mut config = mechanics(fitted).config().clone();
    (config.mass.terms, config.potential.terms) =
        (given.mass.terms.clone(), given.potential.terms.clone());
    (config.input.terms, config.force.terms) =
        (given.input.terms.clone(), given.force.terms.clone());
    config.mass.degree = given.mass.degree;
    let model = task.changed(fitted, config)?;
    let (terms, known) = (open_terms(&model), by_weight(fitted, |smm| smm.terms(), None));
    let (weights, mut own) =
        (flatten(fitted), Candidate { weights: flatten(&model), active: vec![true; terms.len()] });
    for (k, term) in terms.iter().enumerate().filter(|(_, term)| term.is_some()) {
        let place = known.iter().position(|other| other == term);
        (own.active[k], own.weights[k]) =
            (place.is_some(), place.map_or(0.0, |place| weights[place]));
    }
    Ok((unflatten(model, &own.weights), own))
}

/// Chooses again for a model whose structure has changed, starting from its own terms.
pub(super) fn reselect(
    task: &Task,
    fitted: &Model,
    given: &SmmConfig,
    session: &mut Session,
) -> Result<Model, TrainError> {
    let (model, own) = reopened(task, fitted, given)?;
    let is_open = open_terms(&model).iter().any(Option::is_some);
    match is_open.then(|| rollouts(task, &model, false)).flatten() {
        Some(rollouts) => improve(task, &model, &rollouts, own, session),
        None => Ok(fitted.clone()),
    }
}

fn improve(
    task: &Task,
    model: &Model,
    rollouts: &Rollouts,
    mut best: Candidate,
    session: &mut Session,
) -> Result<Model, TrainError> {
    let terms = open_terms(model);
    rollouts.descend(&mut best, ITERATIONS);

    // With few rows, chance alone makes the best of many useless terms worth about this much.
    let by_chance = 2.0 * (terms.len() as f64).ln() / rollouts.rows() as f64;
    let mut step = 0;
    for base in PRICES.map(|price| price.max(by_chance)) {
        let price = |(part, term): &(&str, Term)| {
            // The input map is nearly always constant, and a mass matrix keeps its constant part.
            let price = base * (1.0 + order(term) * if *part == "input" { 2.0 } else { 0.5 });
            (*part != "mass" || !term.is_constant()).then_some(price)
        };
        let prices: Vec<_> = terms.iter().map(|term| term.as_ref().and_then(price)).collect();
        let score = |candidate: &Candidate| {
            let paid = prices.iter().zip(&candidate.active).filter_map(|(p, &on)| p.filter(|_| on));
            rollouts.log_misfit(&candidate.weights) + paid.sum::<f64>()
        };
        for _ in 0..MOST_ROUNDS {
            let before = score(&best);
            let grown = grow(rollouts, &best, &prices);
            let pruned = prune(rollouts, &grown, &prices, score);
            let rated = [best, grown].into_iter().chain(pruned).map(|rival| (score(&rival), rival));
            let after;
            (after, best) = rated.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are rivals");
            step += 1;
            let (steps, misfit) = (PRICES.len() * MOST_ROUNDS, (after / 2.0).exp());
            let (optimiser, train_loss, validation_loss) = ("terms", misfit, f64::INFINITY);
            session.report(Progress { optimiser, step, steps, train_loss, validation_loss })?;
            if before - after < LEAST_GAIN {
                break;
            }
        }
    }
    let kept = best.weights.iter().zip(&best.active).filter(|pair| *pair.1).map(|pair| *pair.0);
    let config = mechanics(model).keeping(&best.active[model.machine().num_params()..]);
    Ok(unflatten(task.changed(model, config)?, &kept.collect::<Vec<_>>()))
}

/// Adds the terms that the regression chooses, and fits them. Those that it would drop stay for
/// now, since far from the solution the linearisation is poor.
fn grow(rollouts: &Rollouts, from: &Candidate, prices: &[Option<f64>]) -> Candidate {
    let mut regression = rollouts.regression(from);
    let active = from.active.iter().filter(|&&active| active).count();
    regression.search(prices, (active / 2).max(4), MOVES[0]);
    let mut grown = from.clone();
    grown.active.iter_mut().zip(regression.chosen).for_each(|(active, chosen)| *active |= chosen);
    rollouts.descend(&mut grown, ITERATIONS);
    grown
}

/// Drops and swaps terms and fits the others, if that lowers the score.
fn prune(
    rollouts: &Rollouts,
    from: &Candidate,
    prices: &[Option<f64>],
    score: impl Fn(&Candidate) -> f64,
) -> Option<Candidate> {
    let (whole, present) = (rollouts.regression(from), score(from));
    let mut tried = from.active.clone();
    MOVES.into_iter().find_map(|moves| {
        let mut regression = whole.clone();
        regression.search(prices, 0, moves);
        if std::mem::replace(&mut tried, regression.chosen.clone()) == regression.chosen {
            return None;
        }
        let with = |weight: &dyn Fn(usize) -> f32| -> Vec<f32> {
            (0..prices.len()).map(|k| if regression.chosen[k] { weight(k) } else { 0.0 }).collect()
        };
        let (new, old) = (with(&|k| regression.weight(k) as f32), with(&|k| from.weights[k]));
        let weights = if rollouts.log_misfit(&new) < rollouts.log_misfit(&old) { new } else { old };
        let mut pruned = Candidate { weights, active: regression.chosen };
        rollouts.descend(&mut pruned, ITERATIONS);
        (score(&pruned) < present).then_some(pruned)
    })
}
