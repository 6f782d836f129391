//! Scores as a table.

use std::fmt;

use cotangent_train::{ColumnError, Curve};

use super::scores::Scores;
use crate::text::{number, table};

impl Scores {
    /// A few steps from the first to the last.
    fn shown_steps(&self) -> Vec<usize> {
        let mut steps = [50, 10, 5, 2, 1].map(|part| (self.horizon / part).max(1)).to_vec();
        steps[0] = 1;
        steps.dedup();
        steps
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, Self { windows, horizon, .. }) = (self.title(), self);
        let seconds = |steps: usize| format!("{} s", (steps as f64 * self.period_s) as f32);
        writeln!(f, "{name}: mean error of {windows} open-loop rollouts of {horizon} steps")?;
        let steps = self.shown_steps();
        let mut rows = vec![vec![String::new(); 2], vec![String::new(); 2]];
        rows[0].extend(steps.iter().map(|step| format!("step {step}")));
        rows[0].extend(["RMSE at".into(), "sum over".into(), "RMSE over".into()]);
        rows[1].extend(steps.iter().map(|&step| seconds(step)));
        rows[1].extend([format!("step {horizon}"), "steps".into(), "steps".into()]);
        let scores = [(self.kind, &self.model), ("linear", &self.linear), ("hold", &self.hold)];
        let scores = &scores[usize::from(self.is_baseline)..];
        for group in 0..self.model.groups.len() {
            for (index, (predictor, score)) in scores.iter().enumerate() {
                let Curve { group, unit, mean, rmse, cumulative, overall_rmse, .. } =
                    &score.groups[group];
                let label = if index == 0 { format!("{group} ({unit})") } else { String::new() };
                let errors = steps.iter().map(|step| mean[step - 1]);
                let cells =
                    errors.chain([rmse[horizon - 1], *cumulative, *overall_rmse]).map(number);
                rows.push([label, predictor.to_string()].into_iter().chain(cells).collect());
            }
        }
        writeln!(f, "{}", table(&rows, 2))?;
        if self.model.columns.len() > self.model.groups.len() {
            let header = ["RMSE over steps"].into_iter().chain(scores.iter().map(|score| score.0));
            let row = |(k, own): (usize, &ColumnError)| {
                let errors = scores.iter().map(|(_, score)| number(score.columns[k].overall_rmse));
                [own.column.clone()].into_iter().chain(errors).collect()
            };
            let rows = [header.map(String::from).collect()]
                .into_iter()
                .chain(self.model.columns.iter().enumerate().map(row));
            writeln!(f, "{}", table(&rows.collect::<Vec<_>>(), 1))?;
        }
        let counts = scores.iter().take(scores.len() - 1);
        let counts = counts.map(|(predictor, score)| format!("{predictor} {}", score.diverged));
        write!(f, "diverged rollouts: {}", counts.collect::<Vec<_>>().join(", "))?;
        if self.doubtful_starts + self.model.left_out > 0 {
            let (starts, steps) = (self.doubtful_starts, self.model.left_out);
            write!(
                f,
                "\nleft out for blanks or suspected spikes: {starts} starts, {steps} predicted steps"
            )?;
        }
        if let Some(share) = self.coverage {
            write!(f, "\nthe 90 % intervals hold {:.1} % of the logged values", 100.0 * share)?;
        }
        match self.symplectic_residual {
            Some(residual) => write!(f, "\nsymplectic residual: {residual:.1e}"),
            None => Ok(()),
        }
    }
}
