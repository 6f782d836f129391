//! What the errors of single steps point at.

use cotangent::state::System;

use crate::score::{Residuals, Scores};
use crate::text::seconds;

/// Errors come in a burst if this share of the steps, in a row, holds this share of their squares.
const BURST: (f64, f64) = (0.02, 0.6);
/// They persist if one step's has this correlation with the next's. Noise gives none, or a negative one.
const PERSISTENT: f64 = 0.7;
const LEAST_STEPS: usize = 200;

/// `residuals` are those of the training data.
pub(super) fn remarks(system: &System, scores: &Scores, residuals: &Residuals) -> Option<String> {
    let estimated = &residuals.windows.get(LEAST_STEPS)?.run.estimator().entries;
    // A force shows in a velocity first, but one that is estimated has errors of its own.
    let shows_forces = |entry: &usize| {
        system.blocks().any(|placed| match estimated.contains(&placed.velocity.start) {
            true => placed.position.contains(entry),
            false => placed.velocity.contains(entry),
        })
    };
    let entry = scores.worst_columns().into_iter().map(|(entry, _)| entry).find(shows_forces)?;
    let errors: Vec<_> = residuals
        .of_entry(entry)
        .map(|error| if error.is_finite() { error } else { 0.0 })
        .collect();
    let (column, squares) = (&scores.model.columns[entry].column, |errors: &[f64]| {
        errors.iter().map(|e| e * e).sum::<f64>()
    });
    let total = squares(&errors);

    let length = (BURST.0 * errors.len() as f64) as usize;
    let (first, most) =
        errors.windows(length).map(squares).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    if most > BURST.1 * total {
        let window = residuals.windows[(first..first + length)
            .max_by(|&a, &b| errors[a].abs().total_cmp(&errors[b].abs()))?];
        return Some(format!(
            "Most of the error in {column} comes at {} of run {}. Look there for a collision, a push or a fault of the log.",
            seconds(window.run.time(window.start)),
            window.run.label(),
        ));
    }
    let correlation = errors.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / total;
    (correlation > PERSISTENT).then(|| {
        format!(
            "The errors in {column} persist from step to step, so they are no noise. A force or a state \
             that the log lacks would do that, and so would a filtered sensor."
        )
    })
}
