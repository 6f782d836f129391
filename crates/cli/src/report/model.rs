//! What every page says about a stored model.

use std::path::Path;

use burn::module::Module;
use cotangent::Dynamics;
use cotangent::state::System;
use cotangent_report::{Axis, Figure, Page, Pen, Table};
use cotangent_train::{Backend, Predictor, Window};

use super::rollouts::{Errors, Rollouts};
use super::{Set, drift, motion, seconds, training, unit, verdict, words};
use crate::console::number;
use crate::failure::Failure;
use crate::record::Stored;
use crate::scores::Scores;

/// The most logs that are listed by name.
const LISTED_LOGS: usize = 8;

/// Adds the verdicts, a section for each set, and how the model was trained.
pub fn describe(
    page: &mut Page,
    directory: &Path,
    stored: &Stored,
    sets: &[Set],
    scores: &[Scores],
) -> Result<(), Failure> {
    let (model, linear) = (&stored.model, stored.linear_baseline()?);
    let (plant, kind) = (model.plant(), model.config().kind());
    let mut runs = sets.iter().flat_map(|(_, runs)| runs);
    let probe = runs.find_map(|run| Window::along(run, 1, 1).next());
    let probe = probe.ok_or_else(|| Failure::input("there is no step to report on"))?;
    // The rollouts are few, so the processor is fastest, whichever device scored the model.
    let predictors = [model, &linear].map(|m| Predictor::new(m, probe, &Backend::default()));
    let studied = sets.iter().zip(scores).map(|((name, runs), scores)| {
        (name, scores, Errors::scored(scores), Rollouts::new(&predictors, runs, scores.horizon))
    });
    let studied: Vec<_> = studied.collect();

    for (name, _, scored, rollouts) in &studied {
        verdict::add(page, name, model, [scored, &rollouts.errors]);
    }
    page.text(
        "Every rollout starts from a logged state and runs open loop on the logged inputs. The \
         baseline “hold” predicts that nothing changes, and “linear” is the least-squares model of \
         the same training data. Errors are means over the rollouts, in SI units.",
    );
    for (name, scores, scored, rollouts) in &studied {
        page.section(&format!("On {name}")).heading("Error against horizon");
        for errors in [scored, &rollouts.errors] {
            if std::ptr::eq(errors, scored) || errors.steps > scored.steps {
                error_curves(page, errors, kind, &plant.system, plant.period);
            }
        }
        if let Some(share) = scores.coverage {
            let share = 100.0 * share;
            page.text(&format!(
                "The ensemble's 90 % intervals hold {share:.1} % of the logged values."
            ));
        }
        motion::add(page, model, rollouts);
        drift::add(page, model, rollouts, scores.symplectic_residual);
    }
    training::add(page, directory);
    page.section("About the model").facts(&facts(stored));
    Ok(())
}

fn error_curves(page: &mut Page, errors: &Errors, kind: &str, system: &System, period: f64) {
    let Errors { windows, steps, model, linear, hold } = errors;
    let (length, groups) = (seconds(*steps as f64 * period), system.groups());
    page.text(&format!(
        "{windows} rollouts of {length} ({steps} steps), of which {} diverged.",
        model.diverged
    ));
    let all =
        [("hold", Pen::Guide, hold), ("linear", Pen::Baseline, linear), (kind, Pen::Model, model)];
    let mut all = all.to_vec();
    all.dedup_by_key(|line| line.0);
    page.figures(groups.iter().enumerate().map(|(index, group)| {
        // An error a hundred times that of holding has nothing more to show.
        let most = hold.groups[index].mean.iter().copied().fold(0.0, f64::max);
        let y = Axis::log("mean error", unit(group)).within(0.0, 100.0 * most);
        let figure =
            Figure::new(format!("Error in {}", words(group)), Axis::linear("horizon", "s"), y);
        all.iter().fold(figure, |figure, (label, pen, score)| {
            let means = score.groups[index].mean.iter().zip(1..);
            figure.line(label, *pen, means.map(|(&mean, step)| [f64::from(step) * period, mean]))
        })
    }));
    let rows = groups.iter().enumerate().map(|(index, group)| {
        let ends = all.iter().rev().map(|line| number(line.2.groups[index].mean[steps - 1]));
        [format!("{} ({})", words(group), unit(group))].into_iter().chain(ends).collect()
    });
    let title = format!("after {length}");
    page.table(&Table::new([&*title].into_iter().chain(all.iter().rev().map(|line| line.0)), rows));
}

fn facts(Stored { model, record, .. }: &Stored) -> Vec<(&'static str, String)> {
    let (plant, training) = (model.plant(), &record.training);
    let ports: Vec<_> = plant.system.port_names().collect();
    // Without their folders, so that the page does not depend on where the command ran.
    let logs = record.sources.iter().take(LISTED_LOGS).map(|source| {
        let name = source.path.file_name().unwrap_or_default().to_string_lossy();
        format!("{name} (SHA-256 {:.12}…)", source.sha256)
    });
    let others = record.sources.len().saturating_sub(LISTED_LOGS);
    let logs = logs.chain((others > 0).then(|| format!("and {others} more")));
    vec![
        ("Kind", model.config().kind().into()),
        ("Members", model.members().len().to_string()),
        ("Parameters", model.num_params().to_string()),
        ("Step", seconds(plant.period)),
        ("State", plant.system.state_names().collect::<Vec<_>>().join(", ")),
        ("Inputs", if ports.is_empty() { "none".into() } else { ports.join(", ") }),
        ("Trained on", logs.collect::<Vec<_>>().join("\n")),
        ("Training window", format!("{} steps", training.horizon)),
        ("Validation loss", number(training.validation_loss)),
        ("Job", format!("{:.12}, cotangent {}", training.job, env!("CARGO_PKG_VERSION"))),
    ]
}
