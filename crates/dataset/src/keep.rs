//! Keeping only the time in which the rules of `data.keep` hold.

use std::borrow::Cow;
use std::ops::AddAssign;

use cotangent_logs::wording::{listed, rounded};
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
    let lacks = |rule: &Keep| matches!(header.find(&rule.column), Ok(None));
    if options.keep.is_empty()
        || !(is_later && header.streams.is_empty() && options.keep.iter().all(lacks))
    {
        return (Cow::Borrowed(options), None);
    }
    let note = "it has no column of data.keep, so all of it is kept".into();
    (Cow::Owned(DataConfig { keep: Vec::new(), ..options.clone() }), Some(note))
}

/// Replaces runs, whose last channels are the verdicts of the rules, by the stretches to keep.
pub(crate) fn apply(runs: &mut Vec<Run>, rules: &[Keep]) -> Result<Kept> {
    if rules.is_empty() {
        return Ok(Kept::default());
    }
    let duration = |runs: &[Run]| runs.iter().filter_map(|run| run.time.last()).sum::<f64>();
    let whole = duration(runs);
    for mut run in std::mem::take(runs) {
        let mut is_kept = vec![true; run.time.len()];
        for verdicts in run.channels.split_off(run.channels.len() - rules.len()) {
            let mut holds = false;
            for (is_kept, verdict) in is_kept.iter_mut().zip(verdicts) {
                holds = if verdict.is_nan() { holds } else { verdict == 1.0 };
                *is_kept &= holds;
            }
        }
        let mut start = 0;
        for stretch in is_kept.chunk_by(|a, b| a == b) {
            if stretch[0] && stretch.len() > 1 {
                runs.push(run.part(start..start + stretch.len()));
                limits::RUNS.check(runs.len())?;
            }
            start += stretch.len();
        }
    }
    if runs.is_empty() {
        let columns = listed(rules.iter().map(|rule| &rule.column));
        let cause = format!("data.keep leaves none of its {} s, by {columns}", rounded(whole));
        return Err(DataError::new(ErrorKind::TooLittle, cause)
            .with_help("a vehicle that stays disarmed or on the ground shows nothing of its flight; take the log out, or change data.keep")
            .about("data.keep"));
    }
    Ok(Kept { kept: duration(runs), whole })
}
