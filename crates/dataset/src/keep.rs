//! Keeping only the time in which the rules of `data.keep` hold, and splitting it by `data.split_at`.

use std::borrow::Cow;
use std::ops::AddAssign;

use cotangent_logs::wording::{counted, listed, rounded};
use cotangent_logs::{DataError, ErrorKind, Header, Result, limits};

use crate::config::{DataConfig, Keep};
use crate::runs::Run;

/// The seconds that the rules kept, and those that there were.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Kept {
    kept: f64,
    whole: f64,
}

impl AddAssign for Kept {
    fn add_assign(&mut self, other: Self) {
        *self = Self { kept: self.kept + other.kept, whole: self.whole + other.whole };
    }
}

impl Kept {
    /// The time that was left out, if any was: `3 s of 20 s`.
    pub fn describe(self) -> Option<String> {
        let (lost, whole) = (rounded(self.whole - self.kept), rounded(self.whole));
        (self.kept < self.whole).then(|| format!("{lost} s of {whole} s"))
    }
}

impl Keep {
    /// For each of its column's values, 1 if that starts the time to keep, 0 if it ends it, or NaN.
    pub(crate) fn verdicts(&self, values: &[f64]) -> Vec<f64> {
        let verdict = |value: &f64| {
            let is_in = |list: &[i64]| list.iter().any(|listed| *listed as f64 == *value);
            match () {
                () if is_in(&self.from) => 1.0,
                () if is_in(&self.until) || self.until.is_empty() && !value.is_nan() => 0.0,
                () => f64::NAN,
            }
        };
        values.iter().map(verdict).collect()
    }
}

/// The options for one log, and a note if they differ. A table that is read after the training,
/// such as one of inputs to predict from, need not have the columns of the rules.
pub(crate) fn for_log<'a>(
    options: &'a DataConfig,
    header: &Header,
    is_later: bool,
) -> (Cow<'a, DataConfig>, Option<String>) {
    let is_table = is_later && header.streams.is_empty();
    let lacks = |name: &String| matches!(header.find(name), Ok(None));
    if !(is_table && options.switches().next().is_some() && options.switches().all(lacks)) {
        return (Cow::Borrowed(options), None);
    }
    let note = format!("it does not have {}, so all of it is kept", listed(options.switches()));
    let plain = DataConfig { keep: Vec::new(), split_at: Vec::new(), ..options.clone() };
    (Cow::Owned(plain), Some(note))
}

/// Replaces runs by the stretches to keep. Their last channels are the verdicts of the rules, and
/// then the columns to split at.
pub(crate) fn apply(
    runs: &mut Vec<Run>,
    options: &DataConfig,
    notes: &mut Vec<String>,
) -> Result<Kept> {
    let count = options.switches().count();
    if count == 0 {
        return Ok(Kept::default());
    }
    let (mut time, mut splits) = (Kept::default(), 0);
    for mut run in std::mem::take(runs) {
        let mut switches = run.channels.split_off(run.channels.len() - count);
        switches.iter_mut().for_each(|values| hold_over_blanks(values));
        let (verdicts, counters) = switches.split_at(options.keep.len());
        let is_kept = |row: usize| verdicts.iter().all(|verdicts| verdicts[row] == 1.0);
        let changes = |row: usize| counters.iter().any(|own| (own[row] - own[row - 1]).abs() > 0.0);
        let mut start = 0;
        for end in 1..=run.time.len() {
            let continues = end < run.time.len() && is_kept(end) == is_kept(start);
            if continues && !changes(end) {
                continue;
            }
            let span = run.time[end.min(run.time.len() - 1)] - run.time[start];
            time += Kept { kept: if is_kept(start) { span } else { 0.0 }, whole: span };
            splits += usize::from(continues && is_kept(start));
            if is_kept(start) && end - start > 1 {
                runs.push(run.part(start..end));
                limits::RUNS.check(runs.len())?;
            }
            start = end;
        }
    }
    if runs.is_empty() {
        return Err(nothing_left(options, time));
    }
    notes.extend(time.describe().map(|time| format!("data.keep leaves out {time}")));
    notes.extend(
        (splits > 0).then(|| format!("data.split_at splits it {}", counted(splits, "time"))),
    );
    Ok(time)
}

fn hold_over_blanks(values: &mut [f64]) {
    for row in 1..values.len() {
        if values[row].is_nan() {
            values[row] = values[row - 1];
        }
    }
}

fn nothing_left(options: &DataConfig, time: Kept) -> DataError {
    if time.kept > 0.0 {
        let cause = "data.split_at leaves no two rows together";
        return DataError::new(ErrorKind::TooLittle, cause).about("data.split_at");
    }
    let columns = listed(options.keep.iter().map(|rule| &rule.column));
    let cause = format!("data.keep leaves none of its {} s, by {columns}", rounded(time.whole));
    let help = "a vehicle that stays disarmed or on the ground shows nothing of its flight; take the \
                log out, or change data.keep";
    DataError::new(ErrorKind::TooLittle, cause).with_help(help).about("data.keep")
}
