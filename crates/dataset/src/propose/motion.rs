//! Short stretches of all columns, in which to compare them.

use std::f64::consts::TAU;

use cotangent_logs::units::{Dimension, Unit, split_unit};
use cotangent_logs::wording::{listed, quoted};
use cotangent_logs::{DataError, ErrorKind, Result};

use super::counters::{REGISTER, are_whole, turn_of};
use super::proposal::Proposed;
use super::vocabulary::Words;
use crate::runs::Run;
use crate::signal::{patch, turns_with, undo_wrap};
use crate::stats::{Agreement, median, range, steps};
use crate::survey::Survey;
use crate::{DataConfig, Log, stamps};

/// Stretches over all logs, and steps in each.
const STRETCHES: usize = 1500;
const STEPS: usize = 8;
/// Every column is compared with every other, so only the first ones are.
const MOST_COLUMNS: usize = 600;

pub(super) struct Signal {
    pub name: String,
    pub words: Words,
    pub dimension: Option<Dimension>,
    /// Whether it changes within a run.
    pub varies: bool,
    /// Its least and greatest value in each run.
    pub run_ranges: Vec<[f64; 2]>,
    /// The size of a turn, if the column wraps around.
    pub turn: Option<f64>,
    /// Whether it holds only whole numbers.
    pub counts: bool,
    pub taken: bool,
    /// Its change over each stretch, and its integral.
    changes: Vec<f64>,
    integrals: Vec<f64>,
}

/// Times, and the value of every signal at each.
pub(super) type Stretch = Vec<(f64, Vec<f64>)>;

pub(super) struct Motion {
    pub signals: Vec<Signal>,
    pub stretches: Vec<Stretch>,
    /// Whether the columns have names that could mean anything.
    pub named: bool,
}

fn stretches(runs: &[Run], columns: &[Option<usize>], wanted: usize) -> Vec<Stretch> {
    let period = median(runs.iter().flat_map(|run| steps(&run.time)).take(100_000)).unwrap_or(1.0);
    let longest = runs.iter().map(|run| run.time.len()).max().unwrap_or(0).saturating_sub(1);
    let count = STEPS.min(longest.div_ceil(2));
    let every = ((0.005 / period) as usize).clamp(1, (longest / 50).max(1));
    let starts = || {
        runs.iter().flat_map(|run| {
            (0..run.time.len().saturating_sub(count * every)).map(move |k| (run, k))
        })
    };
    let unbroken = |(run, start): &(&Run, usize)| {
        run.time[start + count * every] - run.time[*start] < 2.0 * period * (count * every) as f64
    };
    let stretch = |(run, start): (&Run, usize)| {
        let values = |row: usize| {
            columns.iter().map(|c| c.map_or(f64::NAN, |c| run.channels[c][row])).collect()
        };
        (0..=count).map(|k| start + k * every).map(|row| (run.time[row], values(row))).collect()
    };
    starts().step_by((starts().count() / wanted) | 1).filter(unbroken).map(stretch).collect()
}

impl Motion {
    /// Also writes the first log's time and run columns into `data`.
    pub fn read(logs: &[Log], data: &mut Proposed<DataConfig>) -> Result<Self> {
        let options = data.config.clone();
        let mut motion = Self { signals: Vec::new(), stretches: Vec::new(), named: true };
        let mut clocks = Vec::new();
        for log in logs {
            let Survey { header, clock, mut runs, unknown_time, text_cells, notes, .. } =
                Survey::new(log, &options)?;
            unknown_time.map_or(Ok(()), Err)?;
            data.doubts.extend(notes.iter().map(|note| format!("{log}: {note}")));
            let name = |index: usize| {
                let column = &header.columns[index];
                column.named_by.and(column.alias.clone()).unwrap_or(column.name.clone())
            };
            let rows: usize = runs.iter().map(|run| run.time.len()).sum();
            let numeric = |&index: &usize| {
                2 * text_cells[index] < rows
                    && runs.iter().any(|run| run.channels[index].iter().any(|v| !v.is_nan()))
            };
            let (units, scales) =
                (header.by_column(&options.units), header.by_column(&options.scale));
            let unit = |index: usize| {
                let stated = header.columns[index].unit().filter(|_| scales[index].is_none());
                units[index].map(String::as_str).or(stated).and_then(Unit::parse)
            };
            if clocks.is_empty() {
                motion.named = header.named && !header.one_array || !options.columns.is_empty();
                let single = |index: &usize| header.find(&name(*index)).is_ok();
                let columns =
                    (0..header.columns.len()).filter(numeric).take(MOST_COLUMNS).filter(single);
                motion.signals =
                    columns.map(|index| Signal::new(name(index), unit(index))).collect();
                let guessed_unit =
                    header.guesses.iter().find(|guess| guess.key == "time_unit" && guess.bold);
                if let Some((unit, reason)) =
                    guessed_unit.and_then(|guess| guess.value.split_once(", "))
                {
                    data.config.time_unit = Some(unit.to_owned());
                    data.doubts
                        .push(format!("the time's unit is not stated, and is taken {reason}"));
                }
            }
            clocks.push((clock.column.map(name), clock.run.map(name)));
            let find = |signal: &Signal| header.find(&signal.name).ok().flatten().filter(numeric);
            let columns: Vec<Option<usize>> = motion.signals.iter().map(find).collect();
            for run in &mut runs {
                run.separate_stamps();
                stamps::even_out(run);
            }
            let wraps = header.by_column(&options.wrap);
            // Where topics take turns in the rows, those of the first position are compared.
            let is_position = |(signal, _): &(&Signal, _)| {
                signal.words.is_position() && signal.words.remoteness() < 2
            };
            let lead = motion
                .signals
                .iter()
                .zip(&columns)
                .filter(is_position)
                .find_map(|(_, column)| *column);
            let has_lead = |run: &Run| {
                lead.iter()
                    .flat_map(|&lead| &run.channels[lead])
                    .map(|value| !value.is_nan())
                    .collect()
            };
            let kept: Vec<Vec<bool>> = runs.iter().map(has_lead).collect();
            for (signal, column) in motion.signals.iter_mut().zip(&columns) {
                // Only a column that every log has can be used.
                let Some(index) = *column else {
                    signal.taken = true;
                    continue;
                };
                let factor =
                    scales[index].unwrap_or(&1.0) * unit(index).map_or(1.0, |unit| unit.factor);
                for Run { time, channels, .. } in &mut runs {
                    let values = &mut channels[index];
                    if let Some(size) = wraps[index] {
                        undo_wrap(values, *size, signal.words.is_position());
                    }
                    values.iter_mut().for_each(|value| *value *= factor);
                    signal.counts &= are_whole(values);
                    // A counter's wraps would pass for spikes.
                    let turn = signal.counts.then(|| turn_of(values)).flatten();
                    if turn.is_none() {
                        patch(time, values);
                    }
                    signal.varies |= steps(values).any(|step| step != 0.0);
                    signal.run_ranges.extend(range(values.iter().copied()).map(<[f64; 2]>::from));
                    signal.turn = signal.turn.or(turn).or_else(|| turn_of(values));
                }
            }
            for (run, kept) in runs.iter_mut().zip(kept) {
                if 4 * kept.iter().filter(|&&kept| kept).count() < 3 * kept.len() {
                    run.keep_rows(|row| kept[row]);
                }
            }
            motion.stretches.extend(stretches(&runs, &columns, (STRETCHES / logs.len()).max(10)));
        }
        let Some((log, (time, run))) = logs.first().zip(clocks.first().cloned()) else {
            return Err(DataError::config("there is no log to read"));
        };
        if clocks.iter().all(|clock| *clock == clocks[0]) {
            (data.config.time, data.config.run) = (options.time.or(time), options.run.or(run));
        }
        if !motion.signals.iter().any(|signal| signal.varies) {
            let names = listed(motion.names(0..motion.signals.len()));
            let cause =
                format!("there is no motion to learn from: the columns {names} are constant");
            let help = "record a log in which the system moves";
            return Err(DataError::new(ErrorKind::TooLittle, cause)
                .with_help(help)
                .in_file(log.to_string()));
        }
        motion.sign_registers(data);
        motion.integrate();
        Ok(motion)
    }

    /// Reads as signed the columns that are no positions and pass from 0 to the top of a register.
    fn sign_registers(&mut self, data: &mut Proposed<DataConfig>) {
        for (index, signal) in self.signals.iter_mut().enumerate() {
            let is_signed = |size: &mut f64| {
                [REGISTER, REGISTER * REGISTER].contains(size) && !signal.words.is_position()
            };
            let Some(size) = signal.turn.take_if(is_signed) else { continue };
            let rows = self.stretches.iter_mut().flatten();
            rows.for_each(|(_, row)| undo_wrap(&mut row[index..=index], size, false));
            data.config.wrap.insert(signal.name.clone(), size);
            data.doubts.push(format!(
                "{} seems to be a signed number that was logged as unsigned",
                quoted(&signal.name)
            ));
        }
    }

    /// Changes the sign of some signals.
    pub fn negate(&mut self, signals: &[usize]) {
        for (_, row) in self.stretches.iter_mut().flatten() {
            signals.iter().for_each(|&index| row[index] = -row[index]);
        }
        self.integrate();
    }

    /// Whether an angle that stays within a turn is a wheel's, whose steps only a velocity can tell.
    pub fn turns_with(&self, angle: usize, velocity: usize) -> bool {
        let steps = self.stretches.iter().map(|stretch| {
            let ((from, a), (to, b)) = (&stretch[0], &stretch[1]);
            (b[angle] - a[angle], (a[velocity] + b[velocity]) / 2.0 * (to - from))
        });
        let spans_a_turn = |[low, high]: &[f64; 2]| (0.8..1.05).contains(&((high - low) / TAU));
        self.signals[angle].run_ranges.iter().any(spans_a_turn) && turns_with(steps)
    }

    fn integrate(&mut self) {
        for (index, signal) in self.signals.iter_mut().enumerate() {
            (signal.changes, signal.integrals) = Default::default();
            for stretch in &self.stretches {
                let (mut change, mut integral) = (0.0, 0.0);
                for pair in stretch.windows(2) {
                    let (from, to) = (pair[0].1[index], pair[1].1[index]);
                    change += to
                        - from
                        - signal.turn.map_or(0.0, |turn| turn * ((to - from) / turn).round());
                    integral += (from + to) / 2.0 * (pair[1].0 - pair[0].0);
                }
                signal.changes.push(change);
                signal.integrals.push(integral);
            }
        }
    }

    /// How well one signal serves as the derivative of another.
    pub fn as_derivative(&self, position: usize, velocity: usize) -> Agreement {
        let integrals = self.signals[velocity].integrals.iter().copied();
        self.signals[position].changes.iter().copied().zip(integrals).collect()
    }

    /// Whether two signals change alike, as a measurement and its filtered copy do.
    pub fn are_copies(&self, a: usize, b: usize) -> bool {
        let pairs =
            self.signals[a].changes.iter().copied().zip(self.signals[b].changes.iter().copied());
        pairs.collect::<Agreement>().misfit() < 0.02
    }

    /// One row of each stretch.
    pub fn rows(&self) -> impl Iterator<Item = &[f64]> + Clone {
        self.stretches.iter().map(|stretch| &stretch[0].1[..])
    }

    /// How far from 1 the length of some signals usually is.
    pub fn off_unit_length(&self, signals: &[usize]) -> f64 {
        let length = |row: &[f64]| signals.iter().map(|&k| row[k] * row[k]).sum::<f64>().sqrt();
        let off = self
            .rows()
            .map(length)
            .filter(|length| *length > 0.0)
            .map(|length| (length - 1.0).abs());
        crate::stats::quantile(off, 0.9).unwrap_or(f64::INFINITY)
    }

    /// The signals that have no role yet.
    pub fn free(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.signals.len()).filter(|&index| !self.signals[index].taken)
    }

    pub fn names(&self, signals: impl IntoIterator<Item = usize>) -> Vec<String> {
        signals.into_iter().map(|index| self.signals[index].name.clone()).collect()
    }

    /// Gives signals a role, and returns their names.
    pub fn take(&mut self, signals: &[usize]) -> Vec<String> {
        signals.iter().for_each(|&index| self.signals[index].taken = true);
        self.names(signals.iter().copied())
    }
}

impl Signal {
    fn new(name: String, unit: Option<Unit>) -> Self {
        // The unit in `q_m` is more likely a word.
        let suffix =
            split_unit(&name).1.is_some_and(|unit| unit.len() == 1 && name.ends_with(unit));
        Self {
            words: Words::of(&name),
            dimension: unit.map(|unit| unit.dimension).filter(|_| !suffix),
            name,
            varies: false,
            run_ranges: Vec::new(),
            turn: None,
            counts: true,
            taken: false,
            changes: Vec::new(),
            integrals: Vec::new(),
        }
    }
}
