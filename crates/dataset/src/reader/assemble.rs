//! Cleans and resamples loaded logs into the runs of a [`Dataset`], and notes what that took.

use cotangent_logs::wording::{counted, rounded};
use cotangent_logs::{DataError, ErrorKind, Result};
use cotangent_state::Estimator;

use super::{Loaded, Reader};
use crate::cadence::Cadence;
use crate::config::Setting;
use crate::signal::{self, Grid, Tally};
use crate::stats::median;
use crate::{Dataset, delay, keep, noise};

/// The most rows over which a velocity is estimated or averaged.
const MOST_SPAN: usize = 64;

impl Reader {
    /// Also gives the span of the estimator, if any velocity is estimated.
    pub(super) fn assemble(&self, loaded: Loaded) -> Result<(Dataset, Option<usize>)> {
        let Loaded { layout, records, sources, .. } = loaded;
        let names = |first: usize| [0, 1, 2].map(|k| layout.name(first + k).to_owned());
        let mut dataset = Dataset {
            system: layout.system.clone(),
            step: self.step,
            runs: Vec::new(),
            sources,
            notes: Vec::new(),
            warnings: Vec::new(),
            kept: keep::Kept::default(),
            factors: Vec::new(),
            log_of_run: Vec::new(),
            eulers: layout
                .eulers
                .iter()
                .map(|&(first, order)| (first, order, names(first)))
                .collect(),
            euler_marks: Vec::new(),
        };
        let delay = if let Some(Setting::Number(delay)) = self.options.delay { delay } else { 0.0 };
        let (mut indices, mut windows) = (0_usize.., Vec::new());
        for (log, record, cadence) in records {
            let in_log = |error: DataError| error.in_file(log.to_string());
            let grid =
                Grid::new(self.step, cadence, self.options.max_gap, delay - self.modelled_delay)
                    .map_err(in_log)?;
            grid.check_log(layout.origins.len()).map_err(in_log)?;
            let (mut tally, before) = (Tally::default(), dataset.runs.len());
            for (mut run, index) in record.runs.into_iter().zip(&mut indices) {
                let label = run.label.take().unwrap_or_else(|| index.to_string());
                let marks = |&(first, _): &(usize, _)| signal::EulerMarks::new(&run, first);
                let marks = layout.eulers.iter().map(marks).collect();
                let mut cleaning =
                    signal::clean(&mut run, &layout, &self.options, &grid, &mut tally)
                        .map_err(in_log)?;
                signal::keep_blanks(&mut run, &layout, self.blanks, &mut cleaning);
                let pieces = signal::sample(run, &label, &cleaning, &layout, &grid, &mut tally);
                dataset.runs.extend(pieces.map_err(in_log)?);
                dataset.euler_marks.resize(dataset.runs.len(), marks);
            }
            dataset.log_of_run.resize(dataset.runs.len(), dataset.factors.len());
            dataset.factors.push(record.factors);
            dataset.kept += record.kept;
            windows.append(&mut tally.windows);
            let mut remarks = record.remarks;
            remarks.notes.extend(describe(&tally, &cadence, self.step));
            if dataset.runs.len() == before {
                remarks
                    .warnings
                    .push(format!("no unbroken stretch lasts a step of {} s", rounded(self.step)));
            }
            let about_log = |remark: String| format!("{log}: {remark}");
            dataset.notes.extend(remarks.notes.into_iter().map(about_log));
            dataset.warnings.extend(remarks.warnings.into_iter().map(about_log));
        }
        if dataset.runs.is_empty() {
            let cause = dataset.warnings.pop().unwrap_or_default();
            return Err(DataError::new(ErrorKind::TooLittle, cause).with_help(
                "check data.step and data.max_gap, and look for blank columns with `inspect`",
            ));
        }
        delay::check(&dataset, delay)?;
        dataset.notes.dedup();
        // A line through a third of the rows is about as noisy as the smoothing quartic through all.
        let suitable = median(windows).map(|window| ((window / 3.0) as usize).max(2));
        let span = self.velocity_span.or(suitable);
        let averaged =
            self.averaged_rows.unwrap_or_else(|| noise::rows_to_average(&dataset.runs, &layout));
        let estimator = Estimator {
            entries: layout.estimated(),
            span: span.unwrap_or(2).min(MOST_SPAN),
            averaged: averaged.min(MOST_SPAN),
        };
        let runs = dataset.runs.drain(..).map(|run| run.with_estimator(estimator.clone()));
        dataset.runs = runs.collect();
        Ok((dataset, span))
    }
}

fn describe(tally: &Tally, cadence: &Cadence, step: f64) -> Vec<String> {
    let removed =
        [(tally.blanks, "blank cell"), (tally.spikes, "spike"), (tally.stale, "stale row")];
    let removed: Vec<String> = removed
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| counted(*count, noun))
        .collect();
    let (period, jitter) = (cadence.period, cadence.jitter);
    let resampled = (period / step - 1.0).abs() > 0.01 || jitter > 0.05 * period;
    let notes = [
        (!removed.is_empty()).then(|| format!("left out {}", removed.join(", "))),
        (tally.gaps > 0).then(|| format!("split at {}", counted(tally.gaps, "gap"))),
        (tally.unused > 0)
            .then(|| format!("{} outside any unbroken stretch", counted(tally.unused, "row"))),
        resampled.then(|| format!("resampled from {} s to {} s", rounded(period), rounded(step))),
    ];
    notes.into_iter().flatten().collect()
}
