//! What every page says about a stored model.

use cotangent::state::System;
use cotangent_report::{Axis, Figure, Page, Pen, Table};
use cotangent_train::{Backend, Ensemble, Predictor, Window};

use super::axes::{unit, words};
use super::rollouts::{Errors, Rollouts};
use super::{drift, motion, residuals, training, verdict};
use crate::data::Set;
use crate::error::Error;
use crate::learner::Trainable;
use crate::record::Record;
use crate::score::{Residuals, Scores};
use crate::text::{number, seconds};
use crate::trained::Trained;

/// The most logs that are listed by name.
const LISTED_LOGS: usize = 8;

/// The page of a fit or an evaluation, as `occasion` calls it.
pub fn page<M: Trainable>(
    occasion: &str,
    trained: &Trained<M>,
    sets: &[Set],
    scores: &[Scores],
) -> Result<Page, Error> {
    let mut page = Page::new(format!("{occasion} of the {} model", trained.model.kind()));
    describe(&mut page, trained, sets, scores)?;
    Ok(page)
}

/// Adds the verdicts, a section for each set, and how the model was trained.
pub fn describe<M: Trainable>(
    page: &mut Page,
    trained: &Trained<M>,
    sets: &[Set],
    scores: &[Scores],
) -> Result<(), Error> {
    let (model, linear) = (&trained.model, trained.linear_baseline()?);
    let (plant, kind) = (model.plant(), model.kind());
    let mut runs = sets.iter().flat_map(|set| &set.runs);
    let probe = runs.find_map(|run| Window::along(run, 1, 1).next());
    let probe = probe.ok_or_else(|| Error::input("there is no step to report on"))?;
    // The rollouts are few, so the processor is fastest, whichever device scored the model.
    let (members, interval) = (model.members(), trained.interval()?);
    let of_model = Ensemble::new(model, &members, probe, &Backend::default());
    let of_linear = Predictor::new(&linear, probe, &Backend::default());
    let studied = sets.iter().zip(scores).map(|(set, scores)| {
        let rollouts = Rollouts::new(&of_model, interval, &of_linear, &set.runs, scores.horizon);
        (scores, Errors::scored(scores), rollouts)
    });
    let studied: Vec<_> = studied.collect();

    if let Some(diagnosis) = trained.diagnosis() {
        match diagnosis.usable {
            true => page.finding(&diagnosis.verdict),
            false => page.warning(&diagnosis.verdict),
        };
        diagnosis.remarks.iter().for_each(|remark| _ = page.warning(remark));
    }
    for (scores, scored, rollouts) in &studied {
        verdict::add(page, scores, plant, [scored, &rollouts.errors]);
    }
    page.text(
        "Every rollout starts from a logged state and runs open loop on the logged inputs. The \
         baseline “hold” predicts that nothing changes, and “linear” is the least-squares model of \
         the same training data. Errors are means over the rollouts, in SI units.",
    );
    for ((scores, scored, rollouts), set) in studied.iter().zip(sets) {
        page.section(&format!("On {}", scores.title())).heading("Error against horizon");
        for errors in [scored, &rollouts.errors] {
            if std::ptr::eq(errors, scored) || errors.steps > scored.steps {
                error_curves(page, errors, kind, &plant.system, plant.period);
            }
        }
        if let Some(share) = scores.coverage {
            let share = 100.0 * share;
            page.text(&format!("The 90 % intervals hold {share:.1} % of the logged values."));
        }
        residuals::add(page, scores, &plant.system, &Residuals::of(of_model.mean(), &set.runs));
        motion::add(page, model, rollouts);
        drift::add(page, model, rollouts, scores.symplectic_residual);
    }
    training::add(page, &trained.metrics);
    page.section("About the model").facts(&facts(model, trained.record()?));
    if !trained.findings().is_empty() {
        let sums = cotangent_identify::parameter_sums(&trained.record()?.further);
        let all: Vec<_> = trained.findings().iter().cloned().chain(sums).collect();
        page.section("What the fit found").listing(&all.join("\n\n"));
    }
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

fn facts(model: &impl Trainable, record: &Record) -> Vec<(&'static str, String)> {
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
        ("Kind", model.kind().into()),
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
