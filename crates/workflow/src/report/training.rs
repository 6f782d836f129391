//! Training curves, from the text of `metrics.csv`.

use cotangent_report::{Axis, Figure, Page, Pen};
use serde::Deserialize;

/// The most curves. Some kinds of model are trained in dozens of short stages.
const CURVES: usize = 9;

#[derive(Deserialize)]
struct Row {
    stage: usize,
    optimiser: String,
    step: f64,
    train_loss: f64,
    validation_loss: f64,
}

/// A model can be used without its metrics, so a file that cannot be read leaves no section.
pub fn add(page: &mut Page, metrics: &str) {
    let reader = csv::Reader::from_reader(metrics.as_bytes());
    let rows: Result<Vec<Row>, _> = reader.into_deserialize().collect();
    let rows = rows.unwrap_or_default();
    let curves: Vec<_> =
        rows.chunk_by(|a, b| (a.stage, &a.optimiser) == (b.stage, &b.optimiser)).collect();
    let Some(last) = rows.last() else { return };
    let mut text = "The weights with the least validation loss are kept, unless the model is too \
                    small to overfit. The training loss includes the model's penalties, and \
                    Adam's is that of its batches."
        .to_owned();
    if curves.len() > CURVES {
        text += &format!(" These are the last {CURVES} of {} curves.", curves.len());
    }
    page.section("Training").text(&text);
    page.figures(curves[curves.len().saturating_sub(CURVES)..].iter().map(|rows| {
        let name = match rows[0].optimiser.as_str() {
            "adam" => "Adam",
            "lm" => "Levenberg–Marquardt",
            "lbfgs" => "L-BFGS",
            other => other,
        };
        let stage =
            if last.stage > 1 { format!(", stage {}", rows[0].stage) } else { String::new() };
        let (x, y) = (Axis::linear("progress", "steps"), Axis::log("loss", "no unit"));
        Figure::new(format!("{name}{stage}"), x, y)
            .line("training", Pen::Baseline, rows.iter().map(|row| [row.step, row.train_loss]))
            .line("validation", Pen::Model, rows.iter().map(|row| [row.step, row.validation_loss]))
    }));
}
