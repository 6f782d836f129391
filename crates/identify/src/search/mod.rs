//! The structure search: which actuator, sensor and friction law the data asks for.
//!
//! One model is built with every part that is left open, each at the value where it has no effect,
//! so a single compiled program serves all structures. Parts are then taken into use one at a time,
//! the most promising first, and stay only if rollouts on the validation data clearly improve.

mod arena;
mod candidates;
mod hints;
mod structure;

use burn::prelude::*;
use cotangent::machine::{MachineConfig, Setting};
use cotangent::smm::{Kind, SmmConfig};
use cotangent::{Blueprint, Dynamics, Model, ModelConfig, ModelError, Persist, Plant};
use cotangent_train::{Progress, Session, Split, TrainError, steps_in};

use self::arena::{Arena, Point};
use self::candidates::{DELAY, LAG, Part};
pub(crate) use self::hints::{apply_hints, with_loose_servo};
pub(crate) use self::structure::Wanted;
use crate::linear::{fit_rigged, for_linear};
use crate::rig::Rig;
use crate::weights::rebuilt;

/// With fewer training steps than this, chance would choose the parts.
const LEAST_STEPS: usize = 400;
/// A model whose errors are under this share of the motion needs no further part.
const EXACT: f64 = 1e-3;
/// A part must lower the logarithm of the squared errors by this much, which is 5 % of the errors.
const LEAST_GAIN: f64 = 0.1;
/// A linear stand-in has errors of its own for a part to fit, so it asks for 16 %.
const LEAST_LINEAR_GAIN: f64 = 0.35;
/// Under feedback the next row's input gives the next state away, so using it must gain 25 %.
const LEAST_LEADING_GAIN: f64 = 0.58;
/// Hysteresis has three parameters and takes over some of the dry friction, so it must gain twice as much.
const HYSTERESIS: &str = "friction.hysteresis";
const HYSTERESIS_FACTOR: f64 = 2.0;
/// A part is fitted if it promises this share of what it has to gain.
const PROMISING: f64 = 0.3;
/// The most weights of a linear stand-in.
const MOST_LINEAR_WEIGHTS: usize = 700;
/// The most parts that are fitted in one search.
const MOST_TRIALS: usize = 80;
/// The threads that the fit of one part keeps busy.
const THREADS_IN_TRIAL: usize = 3;

pub(crate) fn has_enough(split: &Split) -> bool {
    steps_in(&split.train) >= LEAST_STEPS
}

/// The machine for a network, which is too slow to refit for each part. A linear model on the same
/// features stands in for it.
pub(crate) fn on_linear(
    model: &ModelConfig,
    machine: MachineConfig,
    wanted: &Wanted,
    plant: &Plant,
    split: &Split,
    session: &mut Session,
) -> Result<MachineConfig, TrainError> {
    if wanted.is_nothing() || plant.system.actuation().is_empty() && wanted.required.is_empty() {
        return Ok(machine);
    }
    let rig = Rig::new(&for_linear(machine.clone(), plant), &[], plant, split)?;
    let linear = fit_rigged(&model.linear_baseline(), &rig)?;
    if linear.num_params() > MOST_LINEAR_WEIGHTS {
        let cause = format!(
            "give {} a `start`: the system is too large to search",
            wanted.required.join(" and ")
        );
        ModelError::check(wanted.required.is_empty(), "search", cause)?;
        tracing::info!(
            "the system is too large to search for delays and lags; [model.actuator] can give them"
        );
        return Ok(machine);
    }
    let Some(found) = search(&linear, wanted, split, session)? else { return Ok(machine) };
    let mut found = found.blueprint().machine(0).config;
    for (part, laws) in machine.depends {
        found.depends.entry(part).or_insert(laws);
    }
    Ok(found)
}

/// The model with the parts that it needs and with its weights refitted, or `None` if it needs none.
pub(crate) fn search(
    model: &Model,
    wanted: &Wanted,
    split: &Split,
    session: &mut Session,
) -> Result<Option<Model>, TrainError> {
    if wanted.is_nothing() {
        return Ok(None);
    }
    let (blueprint, opened) = structure::opened(model.blueprint(), wanted);
    let Some(arena) = Arena::new(rebuilt(model, blueprint, 0)?, opened, split, session) else {
        return session.check_stop().map(|()| None);
    };
    let least_gain = if model.as_smm().is_some() { LEAST_GAIN } else { LEAST_LINEAR_GAIN };
    let least_gain = least_gain.max(arena.gain_by_chance);
    let point = arena.fitted(arena.start(), true);
    tracing::debug!(
        "the search starts from errors of {:.2e} of the motion",
        (point.validation / 2.0).exp()
    );
    let mut search = Search {
        arena,
        point,
        least_gain,
        kept: Vec::new(),
        is_changed: false,
        trials: 0,
        split,
        session,
    };

    search.require(wanted)?;
    if wanted.searches {
        search.try_late_velocity()?;
        search.grow()?;
        if search.try_sticking()? {
            search.grow()?;
        }
        search.try_delay_with_lag()?;
        search.try_swap()?;
        search.prune()?;
    }
    let Search { arena, point, kept, is_changed, .. } = search;
    if kept.is_empty() && !is_changed {
        return Ok(None);
    }
    let whole = arena.model_at(&point);
    Ok(Some(rebuilt(&whole, structure::settled(&whole, &arena.unused(&point), point.leads), 0)?))
}

struct Search<'a> {
    arena: Arena,
    /// The best structure so far.
    point: Point,
    least_gain: f64,
    /// The parts that the search has added, and may take out again.
    kept: Vec<Part>,
    /// Whether it has made any other change.
    is_changed: bool,
    trials: usize,
    split: &'a Split,
    session: &'a mut Session,
}

impl Search<'_> {
    fn is_exact(&self) -> bool {
        self.point.validation < 2.0 * EXACT.ln()
    }

    /// Reports a trial, and says whether it is clearly better on both halves of the data.
    fn judge(&mut self, name: &str, rival: &Point) -> Result<bool, TrainError> {
        // An arm's few parameters can make little of an input that gives the next state away.
        let (own, leads) = (&self.point, rival.leads && !self.point.leads && !self.arena.is_arm);
        let needed = self.least_gain.max(if leads { LEAST_LEADING_GAIN } else { 0.0 });
        let needed = needed * if name.starts_with(HYSTERESIS) { HYSTERESIS_FACTOR } else { 1.0 };
        let gains = [own.training - rival.training, own.validation - rival.validation];
        tracing::debug!("{name} gains {gains:.2?} of {needed:.2}, from {:.2}", own.validation);
        self.trials += 1;
        let (train_loss, validation_loss) = ((own.training / 2.0).exp(), f64::INFINITY);
        let (optimiser, step, steps) = ("parts", self.trials.min(MOST_TRIALS), MOST_TRIALS);
        self.session.report(Progress { optimiser, step, steps, train_loss, validation_loss })?;
        Ok(gains[0] + gains[1] > 2.0 * needed && gains[0].min(gains[1]) > needed / 2.0)
    }

    /// Takes the parts into use that the settings ask for without a start.
    fn require(&mut self, wanted: &Wanted) -> Result<(), TrainError> {
        for part in Part::all(&self.arena).into_iter().filter(|part| part.is_required(wanted)) {
            let start = self.arena.best_start(&self.point, &part).0;
            let rival = self.arena.fitted(start, true);
            self.judge(&part.name, &rival)?;
            (self.point, self.is_changed) = (rival, true);
        }
        Ok(())
    }

    /// Adds parts for as long as one helps. A part that failed is tried again once others have come.
    fn grow(&mut self) -> Result<(), TrainError> {
        let (mut failed, mut is_stale): (Vec<String>, _) = (Vec::new(), false);
        while !self.is_exact() && self.trials < MOST_TRIALS {
            let mut parts = Part::all(&self.arena);
            parts.retain(|part| {
                part.is_offered(&self.arena, &self.point) && !failed.contains(&part.name)
            });
            let ranked = self.arena.ranked(&self.point, parts, PROMISING * self.least_gain);
            let is_grown = self.keep_first_better(&ranked, &mut failed)?;
            is_stale |= is_grown && !failed.is_empty();
            self.session.check_stop()?;
            if !is_grown && !std::mem::take(&mut is_stale) {
                break;
            } else if !is_grown {
                failed.clear();
            }
        }
        Ok(())
    }

    /// Keeps the first part that helps, if any does, and adds those before it to `failed`. Spare
    /// threads fit the next parts ahead of their turn, which changes no result.
    fn keep_first_better(
        &mut self,
        ranked: &[(Part, Point)],
        failed: &mut Vec<String>,
    ) -> Result<bool, TrainError> {
        for some in ranked.chunks((rayon::current_num_threads() / THREADS_IN_TRIAL).max(1)) {
            for ((part, _), rival) in some.iter().zip(self.arena.tried(some)) {
                if self.judge(&part.name, &rival)? {
                    self.point = self.arena.fitted(rival, true);
                    self.kept.push(part.clone());
                    return Ok(true);
                }
                failed.push(part.name.clone());
            }
        }
        Ok(false)
    }

    /// A lag and a delay are so alike that the first to be found hides the other. This tries the other.
    fn try_swap(&mut self) -> Result<(), TrainError> {
        let is_rival = |part: &Part| [DELAY, LAG].contains(&part.name.as_str());
        let (used, others): (Vec<_>, Vec<_>) =
            (Part::all(&self.arena).into_iter().filter(is_rival))
                .partition(|part| self.kept.iter().any(|kept| kept.name == part.name));
        let ([used], [other]) = (&used[..], &others[..]) else { return Ok(()) };
        let is_free = other.is_offered(&self.arena, &self.point);
        let Some(mut without) = self.arena.without(&self.point, used).filter(|_| is_free) else {
            return Ok(());
        };
        without.training = self.arena.training_misfit(&without);
        let rival = self.arena.fitted(self.arena.best_start(&without, other).0, true);
        self.judge(&format!("{} in place of {}", other.name, used.name), &rival)?;
        if rival.training + rival.validation < self.point.training + self.point.validation {
            self.kept.retain(|kept| kept.name != used.name);
            self.kept.push(other.clone());
            self.point = rival;
        }
        Ok(())
    }

    /// Where one of the two stands in for both, no small step leads to the other.
    fn try_delay_with_lag(&mut self) -> Result<(), TrainError> {
        let is_timing = |part: &Part| [DELAY, LAG].contains(&part.keys[0].as_str());
        let both = Part::all(&self.arena)
            .into_iter()
            .filter(|part| [DELAY, LAG].contains(&part.name.as_str()));
        let Ok([delay, lag]) = <[Part; 2]>::try_from(both.collect::<Vec<_>>()) else {
            return Ok(());
        };
        let is_one = self.arena.is_used(&self.point, DELAY) != self.arena.is_used(&self.point, LAG);
        if !(is_one && self.arena.is_small)
            || self.point.leads
            || self.is_exact()
            || !self.kept.iter().any(is_timing)
        {
            return Ok(());
        }
        let part = Part::delay_with_lag(&delay, &lag, self.arena.lateness(&self.point));
        let rival = self.arena.fitted(self.arena.best_start(&self.point, &part).0, true);
        if self.judge(&part.name, &rival)? {
            self.point = rival;
            self.kept.retain(|part| !is_timing(part));
            self.kept.extend([delay, lag]);
            self.grow()?;
        }
        Ok(())
    }

    /// Takes out the parts that later ones have made needless.
    fn prune(&mut self) -> Result<(), TrainError> {
        for index in (0..self.kept.len().saturating_sub(1)).rev() {
            let Some(without) = self.arena.without(&self.point, &self.kept[index]) else {
                continue;
            };
            let rival = self.arena.fitted(without, false);
            self.judge(&format!("leaving out {}", self.kept[index].name), &rival)?;
            if rival.training + rival.validation
                < self.point.training + self.point.validation + self.least_gain
                || rival.validation < 2.0 * EXACT.ln()
            {
                self.point = rival;
                self.kept.remove(index);
            }
        }
        Ok(())
    }

    /// Tries a change that needs another program, and says whether it was kept.
    fn try_variant(
        &mut self,
        name: &str,
        change: impl FnOnce(&mut Blueprint),
    ) -> Result<bool, TrainError> {
        let present = self.arena.model_at(&self.point);
        let mut blueprint = present.blueprint();
        change(&mut blueprint);
        let (model, opened) = (rebuilt(&present, blueprint, 0)?, self.arena.opened.clone());
        let Some(arena) = Arena::new(model, opened, self.split, self.session) else {
            return Ok(false);
        };
        let rival = arena.fitted(arena.like(&self.arena, &self.point), true);
        let is_better = self.judge(name, &rival)?;
        if is_better {
            (self.arena, self.point, self.is_changed) = (arena, rival, true);
        }
        Ok(is_better)
    }

    fn try_sticking(&mut self) -> Result<bool, TrainError> {
        let friction = self.arena.model.as_smm().map(|smm| &smm.config().friction);
        let is_open = friction.is_some_and(|friction| {
            friction.sticks.is_none()
                && friction.coulomb != Kind::Absent
                && friction.coulomb_speed.is_none()
        });
        // It is a costly trial for an arm, and can gain only where joints stand still.
        let may_gain = !self.arena.is_arm || hints::rests(self.arena.model.plant(), self.split);
        if !is_open || self.is_exact() || !may_gain {
            return Ok(false);
        }
        self.try_variant("sticking", |blueprint| {
            blueprint
                .config
                .settings_mut::<SmmConfig>()
                .into_iter()
                .for_each(|smm| smm.friction.sticks = Some(true));
        })
    }

    fn try_late_velocity(&mut self) -> Result<bool, TrainError> {
        let sensor = self.arena.model.blueprint().machine(0).config.sensor;
        let is_open =
            sensor.velocity_delay.is_auto() && sensor.velocity_lag.is_auto() && !self.is_exact();
        let lateness =
            is_open.then(|| hints::lateness(self.arena.model.plant(), self.split)).flatten();
        let Some(lateness) = lateness else { return Ok(false) };
        self.try_variant("a late velocity", |blueprint| {
            let sensor = &mut blueprint.machines[0].config.sensor;
            sensor.velocity_delay = Setting::Fit(vec![lateness / 2.0]);
            sensor.velocity_lag = Setting::Fit(vec![lateness / 2.0]);
        })
    }
}
