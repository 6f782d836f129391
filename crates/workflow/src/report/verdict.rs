//! In plain words, for how long the model beats the baselines.

use std::ops::Range;

use cotangent::Plant;
use cotangent_report::{Page, Table};
use cotangent_train::Score;

use super::axes::words;
use super::rollouts::Errors;
use crate::score::Scores;
use crate::text::seconds;

/// The model against one baseline in one state group.
struct Contest {
    group: String,
    baseline: &'static str,
    /// Whether the model has the smaller mean error, after each step.
    won: Vec<bool>,
}

/// Adds the verdict on one set. The scored errors count as far as they go, and then the long ones.
pub fn add(page: &mut Page, scores: &Scores, plant: &Plant, [scored, long]: [&Errors; 2]) {
    type Pick = fn(&Errors) -> &Score;
    let mut baselines: Vec<(_, Pick)> = vec![("hold", |errors| &errors.hold)];
    if !scores.is_baseline {
        baselines.push(("linear", |errors| &errors.linear));
    }
    let mut contests = Vec::new();
    for (index, group) in plant.system.groups().iter().enumerate() {
        // Nothing beats holding a value that never changes.
        if scored.hold.groups[index].cumulative == 0.0 {
            continue;
        }
        for &(baseline, score) in &baselines {
            let won = (0..long.steps).map(|step| {
                let errors = if step < scored.steps { scored } else { long };
                errors.model.groups[index].mean[step] < score(errors).groups[index].mean[step]
            });
            contests.push(Contest { group: words(group), baseline, won: won.collect() });
        }
    }
    let (text, wins) = sentence(&contests, plant.period);
    let mut text = format!("On {}, {text}", scores.title());
    if scored.model.diverged > 0 {
        text += &format!(" {} of {} rollouts diverged.", scored.model.diverged, scored.windows);
    }
    if wins.start == 0
        && wins.end >= scored.steps
        && scored.model.diverged == 0
        && scores.training_share == 0.0
    {
        page.finding(&text);
    } else {
        page.warning(&text);
    }
    if contests.iter().any(|contest| contest.won.contains(&false)) {
        let time = |steps: usize| seconds(steps as f64 * plant.period);
        let cell = |contest: &Contest| match stretch(long.steps, |step| contest.won[step]) {
            wins if wins.is_empty() => "never".into(),
            wins if wins.len() == long.steps => "throughout".into(),
            Range { start: 0, end } => format!("up to {}", time(end)),
            Range { start, end } => format!("{} to {}", time(start + 1), time(end)),
        };
        let rows = contests.chunks(baselines.len()).map(|contests| {
            [contests[0].group.clone()].into_iter().chain(contests.iter().map(cell)).collect()
        });
        let titles = baselines.iter().map(|(name, _)| format!("beats “{name}”"));
        let tried = format!("within {}", time(long.steps));
        page.table(&Table::new([tried].into_iter().chain(titles), rows));
    }
}

/// The first of the longest unbroken stretches of steps that are won.
fn stretch(steps: usize, won: impl Fn(usize) -> bool) -> Range<usize> {
    let (mut wins, mut start) = (0..0, 0);
    for step in 0..steps {
        if !won(step) {
            start = step + 1;
        } else if step + 1 - start > wins.len() {
            wins = start..step + 1;
        }
    }
    wins
}

/// The verdict, and the longest stretch of steps in which every contest is won.
fn sentence(contests: &[Contest], period: f64) -> (String, Range<usize>) {
    let Some(steps) = contests.first().map(|contest| contest.won.len()) else {
        return ("the state never changes, so no model can beat holding it.".into(), 0..0);
    };
    let wins = stretch(steps, |step| contests.iter().all(|contest| contest.won[step]));
    let losses = |step: usize| {
        let against = |baseline: &str| {
            let lost = contests.iter().filter(|c| c.baseline == baseline && !c.won[step]);
            let groups: Vec<_> = lost.map(|contest| contest.group.as_str()).collect();
            (!groups.is_empty())
                .then(|| format!("“{baseline}” is at least as good in {}", groups.join(", ")))
        };
        ["hold", "linear"].into_iter().filter_map(against).collect::<Vec<_>>().join(", and ")
    };
    let time = |steps: usize| {
        let plural = if steps == 1 { "" } else { "s" };
        format!("{} ({steps} step{plural})", seconds(steps as f64 * period))
    };
    let both = contests.iter().any(|contest| contest.baseline == "linear");
    let rivals = if both { "both baselines" } else { "the baseline “hold”" };
    if wins.is_empty() {
        let text = format!(
            "there is no horizon up to {} at which the model beats {rivals} in every part of the \
             state. After one step, {}.",
            time(steps),
            losses(0),
        );
        return (text, wins);
    }
    let from = if wins.start == 0 { "up".into() } else { format!("from {}", time(wins.start + 1)) };
    let mut text =
        format!("the model beats {rivals} in every part of the state {from} to {}", time(wins.end));
    text += if wins.end == steps { ", the longest horizon that was tried." } else { "." };
    if wins.start > 0 {
        text += &format!(" Just before that, {}.", losses(wins.start - 1));
    }
    if wins.end < steps {
        text += &format!(" Just after that, {}.", losses(wins.end));
    }
    (text, wins)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(hold: &str, linear: &str) -> String {
        let contest = |(baseline, won): (_, &str)| {
            let won = won.chars().map(|mark| mark == '+').collect();
            Contest { group: "angle".into(), baseline, won }
        };
        sentence(&[("hold", hold), ("linear", linear)].map(contest), 0.1).0
    }

    #[test]
    fn the_verdict_names_the_longest_stretch_and_who_ends_it() {
        assert!(verdict("+++", "+++").contains("up to 0.3 s (3 steps), the longest horizon"));
        assert!(verdict("+-+", "-+-").contains("no horizon up to 0.3 s"));
        assert!(verdict("++++-+", "+-++++").ends_with(
            "from 0.3 s (3 steps) to 0.4 s (4 steps). Just before that, “linear” is at least as \
             good in angle. Just after that, “hold” is at least as good in angle."
        ));
    }
}
