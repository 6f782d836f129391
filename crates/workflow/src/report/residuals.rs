//! The errors of each column, and those of single steps along the log.

use cotangent::state::System;
use cotangent_report::{Axis, Figure, Page, Pen, Table};
use cotangent_train::ColumnError;

use super::axes::state_axes;
use crate::score::{Residuals, Scores};
use crate::text::number;

/// The most columns that are drawn.
const DRAWN: usize = 3;
/// The most points of a line. Each is the largest error of the steps that it stands for.
const POINTS: usize = 400;

pub fn add(page: &mut Page, scores: &Scores, system: &System, residuals: &Residuals) {
    let row = |(k, own): (usize, &ColumnError)| {
        let errors = [&scores.model, &scores.linear, &scores.hold]
            .map(|score| number(score.columns[k].overall_rmse));
        [own.column.clone()].into_iter().chain(errors).collect()
    };
    let rows = scores.model.columns.iter().enumerate().map(row);
    page.heading("Errors by column")
        .table(&Table::new(["RMSE over all steps", scores.kind, "linear", "hold"], rows));

    page.text(
        "The error of single steps along the data, with its runs end to end, in the columns that are \
         predicted worst. Noise looks even. Bursts, waves and drifts are what the model lacks.",
    );
    let axes = state_axes(system);
    page.figures(scores.worst_columns().into_iter().take(DRAWN).map(|(entry, _)| {
        let points: Vec<_> = residuals
            .of_entry(entry)
            .zip(0..)
            .map(|(error, k)| [f64::from(k) * residuals.spacing, error])
            .collect();
        let largest = |points: &[[f64; 2]]| {
            points
                .iter()
                .copied()
                .filter(|point| point[1].is_finite())
                .max_by(|a, b| a[1].abs().total_cmp(&b[1].abs()))
        };
        let drawn = points.chunks(points.len().div_ceil(POINTS).max(1)).filter_map(largest);
        let caption = format!("Residuals of {}", scores.model.columns[entry].column);
        Figure::new(caption, Axis::linear("time", "s"), axes[entry].clone()).line(
            scores.kind,
            Pen::Model,
            drawn,
        )
    }));
}
