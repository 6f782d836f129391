//! The rollouts that a page shows, which run past the scored horizon.

use cotangent::state::{Group, Quantity, Trajectory};
use cotangent::{Dynamics, Model};
use cotangent_train::{Predictor, Score, Window, evaluate};

use crate::score::{Scores, longest};
use crate::text::seconds;

/// The most rollouts in a set.
const COUNT: usize = 100;
/// How far the model is followed against the baselines, in s and in steps.
const FOLLOWED: (f64, usize) = (5.0, 1000);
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
}

impl Rollout {
    fn new(Window { run, start }: Window, predicted: &[f64], groups: &[Group]) -> Self {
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
        Self { place, logged: (0..predicted.len()).map(on_branch).collect(), predicted }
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
        model: &Predictor<M>,
        linear: &Predictor<Model>,
        runs: &[Trajectory],
        scored: usize,
    ) -> Self {
        let plant = model.model().plant();
        let steps_in = |time: f64| (time / plant.period).round() as usize;
        // A quarter of the longest run is left for the starts to differ.
        let steps = steps_in(FOLLOWED.0).min(FOLLOWED.1).min(longest(runs) * 3 / 4).max(scored);
        let starts: usize = runs.iter().map(|run| run.len().saturating_sub(steps)).sum();
        let windows = runs.iter().flat_map(|run| Window::along(run, steps, 1));
        let windows: Vec<_> = windows.step_by(starts.div_ceil(COUNT)).collect();
        let errors = Errors {
            windows: windows.len(),
            steps,
            model: evaluate(model, &windows, steps),
            linear: evaluate(linear, &windows, steps),
            hold: Score::of_holding(&plant.system, &windows, steps),
        };

        let (shown, groups) = (steps_in(SHOWN).clamp(scored, steps), plant.system.groups());
        let predicted = model.rollouts(&windows, shown);
        let pairs = windows.iter().zip(predicted.chunks(shown * plant.system.state_width()));
        let all: Vec<_> =
            pairs.map(|(&window, states)| Rollout::new(window, states, &groups)).collect();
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
