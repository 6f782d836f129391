//! The model with every open part, and the structures within it.

use std::ops::Range;

use cotangent::machine::Dial;
use cotangent::smm::{Integrator, Smm};
use cotangent::{Dynamics, Model};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{Session, Split, TrainConfig, steps_in, training_horizon};
use faer::{Col, Mat};
use rayon::prelude::*;

use super::candidates::{DELAY, LAG, Part, RAMP, SHAPE};
use crate::robust::ridge_solve;
use crate::rollouts::{Candidate, Rollouts, Shape};
use crate::weights::{Places, by_weight};

/// A system with up to this many velocities and outputs is small, and gets the larger budget.
const SMALL: usize = 2;
/// For a small and for a large system: the rollouts that are fitted,
const WINDOWS: [usize; 2] = [640, 192];
/// their longest duration in s,
const DURATION: [f64; 2] = [0.5, 0.12];
/// and the time before each that sets the hidden entries, in s and at most in steps.
const MEMORY: [(f64, usize); 2] = [(0.5, 64), (0.2, 32)];
/// The Levenberg–Marquardt steps for a trial, and for a structure that is kept.
const ITERATIONS: [usize; 2] = [6, 15];
/// With `n` independent validation windows, chance alone gains up to this over `n`.
const CHANCE: f64 = 6.0;

/// One structure with its weights.
#[derive(Clone)]
pub(super) struct Point {
    fit: Candidate,
    /// Whether a step may take the next row's input.
    pub leads: bool,
    /// The logarithms of its squared errors.
    pub training: f64,
    pub validation: f64,
}

pub(super) struct Arena {
    pub model: Model,
    /// The keys of the parts that start unused.
    pub opened: Vec<String>,
    pub gain_by_chance: f64,
    places: Places,
    training: Rollouts,
    validation: Rollouts,
    pub is_small: bool,
    /// Whether the model is a robot's rigid bodies on a fixed base.
    pub is_arm: bool,
}

impl Arena {
    /// `None` if the runs are too short or the model cannot be fused.
    pub fn new(
        model: Model,
        opened: Vec<String>,
        split: &Split,
        session: &Session,
    ) -> Option<Self> {
        let (system, period) = (&model.plant().system, model.plant().period);
        let is_small = system.blocks().map(|placed| placed.velocity.len()).sum::<usize>() <= SMALL;
        let (size, steps) = (usize::from(!is_small), |time: f64| (time / period).round() as usize);
        // A linear stand-in follows a log for a short time only.
        // A robot's timing shows only once its errors have grown past the noise of the start.
        let is_arm = model.as_smm().map(Smm::config).is_some_and(|smm| {
            smm.integrator == Integrator::Split && !smm.has_floor(system) && !smm.floats()
        });
        let is_short = model.as_smm().is_none() || !(is_small || is_arm);
        let duration = DURATION[usize::from(is_short)];
        let usual = |runs| training_horizon(&TrainConfig::default(), runs, period);
        let shape = Shape {
            horizon: usual(&split.train).min(usual(&split.validation)).min(steps(duration).max(4)),
            memory: steps(MEMORY[size].0).clamp(16, MEMORY[size].1),
            windows: WINDOWS[size].max(6 * flatten(&model).len() / system.state_width()),
            counts_estimates: false,
        };
        let mut training = Rollouts::new(&model, &split.train, shape, session.stop_flag())?;
        training.pulls.fill(0.0);
        let least = by_weight(&model, |smm| smm.least_weights(), f64::NEG_INFINITY);
        training.least = least.into_iter().map(|least| least as f32).collect();
        Some(Self {
            validation: training.on(
                &model,
                &split.validation,
                Shape { windows: 2 * shape.windows, ..shape },
            )?,
            gain_by_chance: CHANCE * shape.horizon as f64 / steps_in(&split.validation) as f64,
            places: Places::of(&model),
            model,
            opened,
            training,
            is_small,
            is_arm,
        })
    }

    fn dial(&self, key: &str) -> Option<&Dial> {
        self.model.dials().find(|dial| dial.key() == key)
    }

    fn weights_of(&self, key: &str) -> Range<usize> {
        self.dial(key).map(|dial| self.places.of_dial(dial)).unwrap_or_default()
    }

    /// The structure with no open part in use. Its errors are not known yet.
    pub fn start(&self) -> Point {
        let weights = flatten(&self.model);
        let mut active = vec![true; weights.len()];
        self.opened.iter().for_each(|key| active[self.weights_of(key)].fill(false));
        Point {
            fit: Candidate { weights, active },
            leads: false,
            training: f64::NAN,
            validation: f64::NAN,
        }
    }

    /// The structure that uses the same parts as one in another arena.
    pub fn like(&self, other: &Self, point: &Point) -> Point {
        let mut same = Point { leads: point.leads, ..self.start() };
        let used = self.opened.iter().filter(|key| other.is_used(point, key));
        used.for_each(|key| same.fit.active[self.weights_of(key)].fill(true));
        same
    }

    pub fn model_at(&self, point: &Point) -> Model {
        unflatten(self.model.clone(), &point.fit.weights)
    }

    pub fn is_used(&self, point: &Point, key: &str) -> bool {
        point.fit.active[self.weights_of(key)].contains(&true)
    }

    /// Whether a dial is a law in a condition that reaches zero.
    pub fn is_switch(&self, key: &str) -> bool {
        self.dial(key).is_some_and(|dial| dial.owners()[0].unit == "slope")
    }

    pub fn is_ramped(&self, point: &Point) -> bool {
        point.fit.weights[self.weights_of(RAMP)].iter().any(|&ramp| ramp > 0.5)
    }

    /// The delay and the longest lag together, in steps.
    pub fn lateness(&self, point: &Point) -> f64 {
        let model = self.model_at(point);
        let times = model.dials().filter(|dial| [DELAY, LAG].contains(&dial.key()));
        times.map(|dial| dial.values().into_iter().fold(0.0, f64::max)).sum::<f64>()
            / model.plant().period
    }

    pub fn unused(&self, point: &Point) -> Vec<String> {
        self.opened.iter().filter(|key| !self.is_used(point, key)).cloned().collect()
    }

    /// The least value of each weight. One past the end of its range has no slope to bring it back.
    fn least(&self, point: &Point) -> Vec<f32> {
        let mut least = self.training.least.clone();
        for dial in self.model.dials() {
            for (owner, weight) in self.places.of_dial(dial).enumerate() {
                least[weight] = dial.least_weight(owner) as f32;
            }
        }
        if !self.weights_of(RAMP).is_empty() {
            let steps = 0.5 * f32::from(self.is_ramped(point)) - f32::from(point.leads);
            least[self.weights_of(DELAY)].fill(steps);
        }
        least
    }

    pub fn training_misfit(&self, point: &Point) -> f64 {
        self.training.log_misfit(&point.fit.weights)
    }

    /// The structure with its weights fitted and its errors measured.
    pub fn fitted(&self, mut point: Point, is_kept: bool) -> Point {
        let mut training = self.training.clone();
        training.least = self.least(&point);
        let weights = point.fit.weights.iter_mut().zip(&training.least);
        weights.for_each(|(weight, least)| *weight = weight.max(*least));
        training.descend(&mut point.fit, ITERATIONS[usize::from(is_kept)]);
        let [training, validation] = [&self.training, &self.validation]
            .map(|rollouts| rollouts.log_misfit(&point.fit.weights));
        Point { training, validation, ..point }
    }

    /// Trial fits of some starts, side by side.
    pub fn tried(&self, starts: &[(Part, Point)]) -> Vec<Point> {
        starts.par_iter().map(|(_, start)| self.fitted(start.clone(), false)).collect()
    }

    /// The structure with a part at its best trial values and all else unchanged, and its gain.
    pub fn best_start(&self, from: &Point, part: &Part) -> (Point, f64) {
        let mut neutral = Point { leads: from.leads || part.leads, ..from.clone() };
        part.keys.iter().for_each(|key| neutral.fit.active[self.weights_of(key)].fill(true));
        let tried = part.trials.par_iter().filter(|_| !self.training.is_stopped()).map(|trial| {
            let mut point = neutral.clone();
            for (dial, multiple) in trial.iter().filter_map(|(key, by)| Some((self.dial(key)?, by)))
            {
                for (owner, weight) in self.places.of_dial(dial).enumerate() {
                    let value = multiple * dial.owners()[owner].size;
                    point.fit.weights[weight] = dial.weight_for(owner, value) as f32;
                }
            }
            let gain = from.training - self.training.log_misfit(&point.fit.weights);
            (point, gain)
        });
        let best = tried.collect::<Vec<_>>().into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        best.filter(|best| best.1 > 0.0 || !part.has_slope).unwrap_or((neutral, 0.0))
    }

    /// The parts that promise at least a gain, the most promising first, each with its start.
    ///
    /// A part promises what its best trial gains at once, or what one Gauss–Newton step with it
    /// would. The other weights may hide a limit from both, so a small system tries every limit.
    pub fn ranked(&self, from: &Point, parts: Vec<Part>, least_gain: f64) -> Vec<(Part, Point)> {
        let products = self.training.products(&from.fit.weights);
        let (least, errors) = (self.least(from), from.fit.weights.len());
        let can_move = |&k: &usize| from.fit.weights[k] > least[k] || products[(k, errors)] < 0.0;
        let active: Vec<_> = (0..errors).filter(|&k| from.fit.active[k]).filter(can_move).collect();
        let present = left_over(&products, &active);
        let rate = |part: Part| {
            let (start, at_once) = self.best_start(from, &part);
            let added = part
                .keys
                .iter()
                .flat_map(|key| self.weights_of(key))
                .filter(|k| !active.contains(k));
            let with: Vec<_> = active.iter().copied().chain(added.filter(can_move)).collect();
            let by_slope =
                if part.has_slope { (present / left_over(&products, &with)).ln() } else { 0.0 };
            let is_sure = self.is_small && !part.has_slope && part.keys[0] != DELAY;
            let least_gain = if part.is_first { f64::INFINITY } else { least_gain };
            let is_sure = is_sure || part.is_first;
            (at_once.max(by_slope).max(if is_sure { least_gain } else { 0.0 }), part, start)
        };
        let mut rated: Vec<_> =
            parts.into_par_iter().map(rate).filter(|rated| rated.0 >= least_gain).collect();
        rated.sort_by(|a, b| b.0.total_cmp(&a.0));
        rated.into_iter().map(|(_, part, start)| (part, start)).collect()
    }

    /// The structure with a part back where it has no effect, unless another part builds on it.
    pub fn without(&self, from: &Point, part: &Part) -> Option<Point> {
        let is_timing = part.keys[0] == DELAY;
        let is_needed =
            self.is_used(from, SHAPE) || part.name == DELAY && (from.leads || self.is_ramped(from));
        if is_timing && is_needed {
            return None;
        }
        let mut point = Point { leads: from.leads && !is_timing, ..from.clone() };
        for key in part.keys.iter().map(String::as_str).chain(is_timing.then_some(RAMP)) {
            point.fit.weights[self.weights_of(key)].fill(0.0);
            point.fit.active[self.weights_of(key)].fill(false);
        }
        Some(point)
    }
}

/// The squared error that least squares on some columns leaves of the last one.
fn left_over(products: &Mat<f64>, columns: &[usize]) -> f64 {
    let (last, count) = (products.nrows() - 1, columns.len());
    let own = Mat::from_fn(count, count, |i, j| products[(columns[i], columns[j])]);
    let (slopes, total) =
        (Col::from_fn(count, |i| products[(columns[i], last)]), products[(last, last)]);
    let weights = ridge_solve(own, &slopes, [1e-6, 1e-12]);
    let explained = weights.map_or(0.0, |weights| slopes.transpose() * weights);
    (total - explained).max(1e-9 * total)
}
