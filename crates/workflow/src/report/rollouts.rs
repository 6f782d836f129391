//! The rollouts that a page shows, which run past the scored horizon.

use cotangent::state::{Group, Quantity, Trajectory};
use cotangent::{Dynamics, Model};
use cotangent_train::{Calibration, Ensemble, Predictor, Score, Window, evaluate};

use crate::score::{Scores, long_windows};
use crate::text::seconds;

/// How much of a rollout is drawn, in s.
const SHOWN: f64 = 2.0;

/// The errors of the model and the baselines on the same windows.
pub struct Errors {
    pub windows: usize,
    pub steps: usize,
    pub model: Score,
    pub linear: Score,
    pub hold: Score,
}

impl Errors {
    pub fn scored(scores: &Scores) -> Self {
        let [model, linear, hold] = [&scores.model, &scores.linear, &scores.hold].map(Score::clone);
        Self { windows: scores.windows, steps: scores.horizon, model, linear, hold }
    }
}

/// A prediction and its truth, both from the start state on, without wrapping.
pub struct Rollout {
    /// Where it starts in the logs.
    pub place: String,
    pub predicted: Vec<Vec<f64>>,
    pub logged: Vec<Vec<f64>>,
    /// Those of the 90 % intervals after each step, if the model has any.
    pub half_widths: Vec<Vec<f64>>,
}

impl Rollout {
    fn new(
        Window { run, start }: Window,
        predicted: &[f64],
        half_widths: &[f64],
        groups: &[Group],
    ) -> Self {
        let (first, unwrapped) = (run.logged_state(start), run.state(start));
        let predicted = [&first[..]].into_iter().chain(predicted.chunks(first.len()));
        let predicted: Vec<_> = predicted.map(<[f64]>::to_vec).collect();
        // The prediction starts with the turns and the quaternion signs that the log has there.
        let on_branch = |step: usize| {
            let mut state = run.state(start + step).to_vec();
            for Group { quantity, entries, .. } in groups {
                let flipped = *quantity == Quantity::Attitude
                    && first[entries.clone()] != unwrapped[entries.clone()];
                for k in entries.clone() {
                    state[k] = if flipped { -state[k] } else { state[k] + first[k] - unwrapped[k] };
                }
            }
            state
        };
        let place = format!("run {} from {}", run.label(), seconds(run.time(start)));
        let half_widths = half_widths.chunks(first.len()).map(<[f64]>::to_vec).collect();
        Self {
            place,
            half_widths,
            logged: (0..predicted.len()).map(on_branch).collect(),
            predicted,
        }
    }

    /// The sum of a group's errors over the steps, infinite if one is not a number.
    fn error(&self, group: &Group) -> f64 {
        let errors = self.predicted.iter().zip(&self.logged).map(|(a, b)| group.distance(a, b));
        errors.sum::<f64>().min(f64::INFINITY)
    }

    fn error_of_holding(&self, group: &Group) -> f64 {
        self.logged.iter().map(|state| group.distance(state, &self.logged[0])).sum()
    }
}

/// Rollouts from starts that are spread evenly over a set.
pub struct Rollouts {
    pub errors: Errors,
    /// Their first parts, from the best to the worst.
    pub ranked: Vec<Rollout>,
}

impl Rollouts {
    /// At least one window of the `scored` steps must fit into the runs.
    pub fn new<M: Dynamics + 'static>(
        ensemble: &Ensemble<M>,
        interval: Option<&Calibration>,
        linear: &Predictor<Model>,
        runs: &[Trajectory],
        scored: usize,
    ) -> Self {
        let (model, plant) = (ensemble.mean(), ensemble.mean().model().plant());
        let (windows, steps) = long_windows(runs, plant.period, scored);
        let errors = Errors {
            windows: windows.len(),
            steps,
            model: evaluate(model, &windows, steps),
            linear: evaluate(linear, &windows, steps),
            hold: Score::of_holding(&plant.system, &windows, steps),
        };

        let (shown, groups) =
            (((SHOWN / plant.period).round() as usize).clamp(scored, steps), plant.system.groups());
        let predicted = model.rollouts(&windows, shown);
        let widths =
            interval.map(|interval| ensemble.half_widths(interval, &windows, shown, &predicted));
        let (widths, size) = (widths.unwrap_or_default(), shown * plant.system.state_width());
        let rollout = |(k, &window): (usize, &Window)| {
            let place = k * size..(k + 1) * size;
            Rollout::new(
                window,
                &predicted[place.clone()],
                widths.get(place).unwrap_or_default(),
                &groups,
            )
        };
        let all: Vec<_> = windows.iter().enumerate().map(rollout).collect();
        let scale = |group| (group, all.iter().map(|r| r.error_of_holding(group)).sum::<f64>());
        let scales: Vec<_> = groups.iter().map(scale).filter(|(_, scale)| *scale > 0.0).collect();
        let error = |r: &Rollout| scales.iter().map(|(group, scale)| r.error(group) / scale).sum();
        let mut ranked: Vec<(f64, _)> = all.into_iter().map(|r| (error(&r), r)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { errors, ranked: ranked.into_iter().map(|(_, rollout)| rollout).collect() }
    }

    /// The best, the median and the worst, under those names.
    pub fn picks(&self) -> [(&'static str, &Rollout); 3] {
        let last = self.ranked.len() - 1;
        [("best", 0), ("median", last / 2), ("worst", last)]
            .map(|(name, k)| (name, &self.ranked[k]))
    }
}
