//! Rollouts over the truth: against time, and as phase portraits.

use cotangent::state::Group;
use cotangent_report::{Axis, Figure, Page, Pen};

use super::axes::{conjugate_pairs, state_axes};
use super::rollouts::{Rollout, Rollouts};
use crate::learner::Trainable;
use crate::text::seconds;

/// Up to this many columns, the whole state is drawn.
const ALL_COLUMNS: usize = 6;
/// The most phase portraits.
const PORTRAITS: usize = 6;

pub fn add(page: &mut Page, model: &impl Trainable, rollouts: &Rollouts) {
    let (plant, kind, picks) = (model.plant(), model.kind(), rollouts.picks());
    let (system, worst) = (&plant.system, picks[2].1);
    let (names, axes) = (system.state_names().collect::<Vec<_>>(), state_axes(system));
    // A prediction may stray by the extent of the truth before it leaves the plot.
    let axis = |entry: usize| {
        let values = rollouts.ranked.iter().flat_map(|r| &r.logged).map(|state| state[entry]);
        let low = values.clone().fold(f64::INFINITY, f64::min);
        let high = values.fold(f64::NEG_INFINITY, f64::max);
        let room = if high > low { high - low } else { 1.0 };
        axes[entry].clone().within(low - room, high + room)
    };

    let (entries, choice) = if names.len() <= ALL_COLUMNS {
        ((0..names.len()).collect::<Vec<_>>(), "")
    } else {
        let entries = system.groups().iter().map(|group| worst_entry(group, worst)).collect();
        (
            entries,
            " Each part of the state is shown by the column where the worst rollout errs most.",
        )
    };
    let bands = if worst.half_widths.is_empty() { "" } else { " The bands are 90 % intervals." };
    page.heading("Best, median and worst rollouts").text(&format!(
        "Of {} rollouts of {}, {}.{choice}{bands}",
        rollouts.ranked.len(),
        seconds((worst.logged.len() - 1) as f64 * plant.period),
        picks.map(|(name, rollout)| format!("the {name} is {}", rollout.place)).join(", "),
    ));
    for entry in entries {
        let (y, column) = (axis(entry), names[entry]);
        let course = |states: &[Vec<f64>]| -> Vec<_> {
            states.iter().zip(0..).map(|(x, k)| [f64::from(k) * plant.period, x[entry]]).collect()
        };
        page.figures(picks.map(|(name, rollout)| {
            let steps = rollout.predicted[1..].iter().zip(&rollout.half_widths).zip(1..);
            let bounds = steps.map(|((x, half), k)| {
                [f64::from(k) * plant.period, x[entry] - half[entry], x[entry] + half[entry]]
            });
            Figure::new(format!("{column}: {name} rollout"), Axis::linear("time", "s"), y.clone())
                .band(&bounds.collect::<Vec<_>>())
                .line("log", Pen::Truth, course(&rollout.logged))
                .line(kind, Pen::Model, course(&rollout.predicted))
        }));
    }

    let pairs: Vec<_> = system.blocks().flat_map(conjugate_pairs).collect();
    let mut text = "The same three rollouts, each from its dot.".to_owned();
    if pairs.len() > PORTRAITS {
        text += &format!(" These are the first {PORTRAITS} of {} coordinates.", pairs.len());
    }
    page.heading("Phase portraits").text(&text);
    page.figures(pairs.into_iter().take(PORTRAITS).map(|(q, v)| {
        let curve = |states: &[Vec<f64>]| states.iter().map(|x| [x[q], x[v]]).collect::<Vec<_>>();
        let mut figure =
            Figure::new(format!("{} against {}", names[v], names[q]), axis(q), axis(v));
        for (_, rollout) in picks {
            figure = figure.line("log", Pen::Truth, curve(&rollout.logged));
        }
        for (_, rollout) in picks {
            figure = figure.line(kind, Pen::Model, curve(&rollout.predicted));
            figure = figure.line("", Pen::Model, curve(&rollout.predicted[..1]));
        }
        figure
    }));
}

fn worst_entry(group: &Group, rollout: &Rollout) -> usize {
    let error = |entry: &usize| -> f64 {
        let pairs = rollout.predicted.iter().zip(&rollout.logged);
        pairs.map(|(a, b)| (a[*entry] - b[*entry]).abs()).filter(|e| e.is_finite()).sum()
    };
    let worst = group.entries.clone().max_by(|a, b| error(a).total_cmp(&error(b)));
    worst.unwrap_or(group.entries.start)
}
