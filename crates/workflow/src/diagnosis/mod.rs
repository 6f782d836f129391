//! In plain words, how far a model that has just been fitted can be trusted.

mod inputs;
mod patterns;

use std::fmt;

use cotangent::Model;
use cotangent_train::{Backend, Fitted, Predictor, Score, evaluate};
use serde::{Deserialize, Serialize};

use crate::data::{Data, Set};
use crate::error::Error;
use crate::learner::Trainable;
use crate::race::WRONG_PRIOR;
use crate::score::{Measure, Residuals, Scores, long_windows, mean_ratio, usual_horizon};
use crate::text::seconds;

/// A prediction is of use while its positions err by less than this share of holding's error.
const USEFUL: f64 = 1.0 / 3.0;
/// Following the velocity gives that for a moment, so all errors together must be under this share too.
const LEARNED: f64 = 0.75;
/// A model whose errors are under this share has no residuals worth a remark.
const ACCURATE: f64 = 0.02;
/// A prior fits if it leaves under this share of the linear model's error.
const FAR_BETTER: f64 = 0.5;
/// About this many windows are scored.
const WINDOWS: usize = 1000;

/// What the validation data says of a model. It is displayed as a few sentences.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Whether the model predicts the validation data well enough to be used at all.
    pub usable: bool,
    /// For how long its positions err by less than a third of holding's error, in s.
    pub horizon_s: f64,
    /// The position or output that is predicted worst, as a share of holding's error.
    pub worst_column: Option<String>,
    /// All that in words.
    pub verdict: String,
    /// What else to know before the model is trusted.
    pub remarks: Vec<String>,
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.verdict)?;
        self.remarks.iter().try_for_each(|remark| write!(f, "\n- {remark}"))
    }
}

fn percent(share: f64) -> String {
    match 100.0 * share {
        ..0.01 => "under 0.01 %".into(),
        small @ ..1.0 => format!("{small:.2} %"),
        large @ ..1e4 => format!("{large:.0} %"),
        _ => "over 10,000 %".into(),
    }
}

impl Diagnosis {
    pub(crate) fn new<M: Trainable>(
        fitted: &Fitted<M>,
        linear: &Model,
        data: &Data,
    ) -> Result<Self, Error> {
        let (model, runs, backend) = (&fitted.model, &data.split.validation, Backend::default());
        let (system, period) = (&model.plant().system, model.plant().period);
        // Under forces that were logged for another motion, a legged robot soon falls, however good its model.
        let is_pushed = data.model.has_prior() && !system.contact().is_empty();
        let usual =
            usual_horizon(period, runs).min(if is_pushed { fitted.horizon } else { usize::MAX });
        let starts = || runs.iter().map(|run| run.len().saturating_sub(usual));
        // A longer stride could pass over every start.
        let stride =
            starts().max().map(|most| most.min(starts().sum::<usize>().div_ceil(WINDOWS)).max(1));
        let measure = Measure { stride, horizon: is_pushed.then_some(usual), ..Measure::default() };
        let scores = Scores::new(
            &Set::new("validation", runs.clone()),
            model,
            linear,
            None,
            measure,
            &backend,
        )?;
        let (windows, steps) = long_windows(runs, period, usual);
        let predictor = Predictor::new(model, windows[0], &backend);
        let (long, held) =
            (evaluate(&predictor, &windows, steps), Score::of_holding(system, &windows, steps));

        let groups = system.groups();
        let places = || {
            groups
                .iter()
                .enumerate()
                .filter(|(k, group)| !group.quantity.is_rate() && held.groups[*k].cumulative > 0.0)
        };
        // An oscillation brings holding's error back to zero, so the largest so far counts.
        let is_useful_in = |k: usize, step: usize| {
            let holding = held.groups[k].mean[..=step].iter().copied().fold(0.0, f64::max);
            long.groups[k].mean[step] <= USEFUL * holding
        };
        let is_useful = |step: usize| places().all(|(k, _)| is_useful_in(k, step));
        let useful = (0..steps)
            .find(|&step| is_useful(step))
            .map_or(0, |first| (first..steps).find(|&step| !is_useful(step)).unwrap_or(steps));
        let [error, of_linear] =
            [&scores.model, &scores.linear].map(|score| mean_ratio(score, &scores.hold));
        let usable = useful > 0 && error < LEARNED;
        let horizon_s = if usable { useful as f64 * period } else { 0.0 };

        let is_missed = |(k, _): &(usize, _)| !(0..steps).any(|step| is_useful_in(*k, step));
        let missed: Vec<_> = places().filter(is_missed).map(|(_, group)| &*group.name).collect();
        let mut verdict = match (usable, useful == steps) {
            (true, true) => format!(
                "The model can be used for at least {}, the longest horizon that was tried.",
                seconds(horizon_s)
            ),
            (true, false) => {
                format!("The model can be used for horizons up to about {}.", seconds(horizon_s))
            }
            (false, _) if error < LEARNED && (1..places().count()).contains(&missed.len()) => {
                format!(
                    "The model should not be used: it predicts the {} too poorly.",
                    missed.join(" and the ")
                )
            }
            (false, _) => {
                "The model should not be used: it does not predict the validation data.".into()
            }
        };
        verdict += &format!(
            " Over {}, its error is {} of that of holding the start state.",
            seconds(usual as f64 * period),
            percent(error)
        );
        let is_place =
            |(entry, _): &(usize, f64)| places().any(|(_, group)| group.entries.contains(entry));
        let worst: Vec<_> = scores.worst_columns().into_iter().filter(is_place).collect();
        let worst_column =
            worst.first().map(|&(entry, _)| scores.model.columns[entry].column.clone());
        if let (Some(column), [(_, share), _, ..]) = (&worst_column, &worst[..]) {
            verdict += &format!(" It is worst in {column}, with {}.", percent(*share));
        }

        let mut remarks: Vec<_> =
            data.jumps.iter().map(|jump| format!("In training, {jump}.")).collect();
        remarks
            .extend(fitted.notes.get(WRONG_PRIOR).and_then(|text| text.as_str()).map(String::from));
        if of_linear < 0.9 * error && !scores.is_baseline {
            remarks.push(format!(
                "A linear model does better, with {}; kind = \"auto\" chooses the best kind.",
                percent(of_linear)
            ));
        }
        if scores.model.diverged > 0 {
            remarks.push(format!(
                "{} of {} validation rollouts diverge.",
                scores.model.diverged, scores.windows
            ));
        }
        if error > ACCURATE {
            remarks.extend(patterns::remarks(
                system,
                &scores,
                &Residuals::of(&predictor, &data.split.train),
            ));
        }
        let is_mechanics =
            fitted.notes.contains_key("identified") && error < FAR_BETTER * of_linear;
        remarks.extend(inputs::remarks(
            model,
            linear,
            &data.split,
            is_mechanics && data.model.has_prior(),
        )?);
        Ok(Self { usable, horizon_s, worst_column, verdict, remarks })
    }
}
