//! Which column tells the time, in what unit, and which tells the runs apart.

mod recognise;

use cotangent_logs::units::{Dimension, Unit};
use cotangent_logs::wording::{listed, quoted, rounded};
use cotangent_logs::{DataError, ErrorKind, Header, Heading, Result, Role, Table};

use recognise::{
    bare_name, counts_rows, is_frame, is_whole, nanoseconds_of, recognise_stamps, time_unit,
    unreadable_stamps,
};

use crate::config::{DataConfig, Setting};

const RUN_NAMES: [&str; 10] = [
    "run",
    "runid",
    "episode",
    "episodeid",
    "episodeindex",
    "trial",
    "trialid",
    "trajectory",
    "trajectoryid",
    "traj",
];
const PERIOD_NAMES: [&str; 4] = ["dt", "ts", "sampletime", "timestep"];
const RATE_NAMES: [&str; 4] = ["fs", "samplerate", "samplingrate", "fps"];
const UNITS: [(&str, f64); 4] = [("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)];

/// How a table's rows get their times and runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    /// Stamps or frame numbers. Without them, rows are counted.
    pub column: Option<usize>,
    /// Nanoseconds to add, where ROS splits a stamp in two.
    pub nanoseconds: Option<usize>,
    pub run: Option<usize>,
    /// Seconds per frame or row; `None` for stamps.
    period: Option<f64>,
}

fn stated_period(header: &Header, options: &DataConfig) -> Result<Option<f64>> {
    let value = |setting: &Setting| match setting {
        Setting::Number(value) => Ok(*value),
        Setting::Name(name) => {
            let found = header.scalars.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            found.map(|scalar| scalar.1).filter(|value| (1e-12..1e12).contains(value)).ok_or_else(
                || {
                    let cause =
                        format!("no variable {} that holds one positive number", quoted(name));
                    let help = format!("the file's single numbers are {}", scalar_names(header));
                    DataError::new(ErrorKind::Time, cause).with_help(help).blaming(name)
                },
            )
        }
    };
    match (&options.rate, &options.period) {
        (Some(rate), _) => value(rate).map(|rate| Some(rate.recip())),
        (_, period) => period.as_ref().map(value).transpose(),
    }
}

fn scalar_names(header: &Header) -> String {
    listed(header.scalars.iter().map(|(name, _)| name))
}

/// Seconds per unit of a time column, where `data.time_unit`, `data.units` or `data.scale` says.
fn declared_unit(header: &Header, options: &DataConfig, column: usize) -> Result<Option<f64>> {
    // A wildcard that happens to cover the clock is meant for the signals.
    let names_it = |key: &String| !key.contains(['*', '?']) && header.select(key) == [column];
    let name = options.units.iter().find(|(key, _)| names_it(key)).map(|(_, unit)| unit);
    let factor = |name: &String| {
        let unit = Unit::parse(name).filter(|unit| unit.dimension == Dimension::Time);
        let cause = format!("the time unit is {}, not s, ms, us, ns, min, h or days", quoted(name));
        unit.map(|unit| unit.factor).ok_or_else(|| DataError::config(cause).blaming(name))
    };
    let unit = options.time_unit.as_ref().or(name).map(factor).transpose()?;
    match options.scale.iter().find(|(key, _)| names_it(key)) {
        Some((_, scale)) if *scale > 0.0 => Ok(Some(scale * unit.unwrap_or(1.0))),
        Some((key, _)) => Err(DataError::config("the time's scale must be positive").blaming(key)),
        None => Ok(unit),
    }
}

/// The period that the file itself gives, or else `step`, which the config asks for.
fn implied_period(header: &mut Header, step: Option<f64>) -> Option<f64> {
    // A number in the columns' own structure or group needs no more of its name than they do.
    let first = header.columns.first();
    let group = first.and_then(|column| column.alias.as_deref()?.strip_suffix(&column.name));
    let own_name = |name: &str| bare_name(name.strip_prefix(group.unwrap_or("")).unwrap_or(name));
    let scalar = |names: [&str; 4]| {
        let known =
            |(name, value): &&(String, f64)| *value > 0.0 && names.contains(&&*own_name(name));
        header.scalars.iter().find(known).map(|scalar| scalar.1)
    };
    let own = header.period.or(scalar(PERIOD_NAMES)).or(scalar(RATE_NAMES).map(f64::recip));
    let own = own.filter(|period| (1e-12..1e12).contains(period));
    let period = own.or(step)?;
    let source = if own.is_some() { "as the file states" } else { "taken from data.step" };
    header.guess("period", format!("{} s, {source}", rounded(period)));
    if own.is_none() {
        header.flag_guess();
    }
    Some(period)
}

impl Clock {
    pub fn choose(header: &mut Header, options: &DataConfig) -> Result<Self> {
        let mut period = stated_period(header, options)?;
        // Vicon's analogue channels have several rows a frame, and state the rate of the rows.
        let divided = header
            .columns
            .iter()
            .any(|c| bare_name(&c.name) == "subframe" && c.preview.iter().any(|v| *v > 0.0));
        let frames = header.columns.iter().position(is_frame).filter(|_| !divided);
        let column = match options.time.as_deref() {
            Some("") => None,
            // The time beside `file.mat#test` has another name than that beside `file.mat#train`.
            Some(name) if header.one_array && header.find(name)?.is_none() => {
                Some(recognise_stamps(header).ok_or_else(|| header.missing(name))?)
            }
            Some(name) => Some(header.require(name)?),
            None => {
                let counted =
                    |&index: &usize| period.is_none() || counts_rows(&header.columns[index]);
                let stamps = recognise_stamps(header);
                let found = stamps.filter(counted).or(frames);
                let name = found.map_or("none".into(), |index| header.columns[index].name.clone());
                match stamps
                    .filter(|_| found != stamps)
                    .map(|index| quoted(&header.columns[index].name))
                {
                    Some(stamps) => {
                        header.guess(
                            "time",
                            format!(
                                "{name}, since the stated rate overrides the stamps in {stamps}"
                            ),
                        );
                        header.flag_guess();
                    }
                    None => header.guess("time", name),
                }
                found
            }
        };
        let heading = column.map(|index| header.columns[index].clone());
        let numbered = heading.as_ref().is_none_or(|h| is_frame(h) || counts_rows(h));
        if let Some(heading) = heading.as_ref().filter(|_| period.is_some() && !numbered) {
            let cause = "it holds time stamps and not frame numbers, so it takes no rate or period";
            return Err(DataError::new(ErrorKind::Time, cause).in_column(&heading.name).with_help(
                "to resample, set data.step; to ignore the stamps, set data.time = \"\"",
            ));
        }
        let nanoseconds = heading.as_ref().and_then(|h| nanoseconds_of(header, &h.name));
        let declared = column.map(|index| declared_unit(header, options, index)).transpose()?;
        let has_unit = |h: &Heading| time_unit(h).is_some() || declared.flatten().is_some();
        // Stamps that advance by 1 may be milliseconds, so `data.step` is their last resort.
        let step = options.step.filter(|_| heading.as_ref().is_none_or(is_frame));
        if numbered
            && period.is_none()
            && nanoseconds.is_none()
            && !heading.is_some_and(|h| has_unit(&h))
        {
            period = implied_period(header, step);
        }
        let run = match options.run.as_deref() {
            Some("") => None,
            Some(name) => header.find(name)?,
            None => {
                let named = |c: &Heading| RUN_NAMES.contains(&&*bare_name(&c.name));
                let found = header.columns.iter().position(named).filter(|i| Some(*i) != column);
                let name = found.map_or("none".into(), |index| header.columns[index].name.clone());
                if found.is_some() || header.guesses.iter().all(|guess| guess.key != "run") {
                    header.guess("run", name);
                }
                found
            }
        };
        if run.is_some() && run == column {
            return Err(DataError::config("data.time and data.run name the same column"));
        }
        Ok(Self { column, nanoseconds, run, period })
    }

    /// The roles of the clock's own columns.
    pub fn roles(&self, header: &Header) -> Vec<Option<Role>> {
        let mut roles = vec![None; header.columns.len()];
        let own =
            [(self.column, Role::Time), (self.nanoseconds, Role::Number), (self.run, Role::Label)];
        for (index, role) in own {
            index.into_iter().for_each(|index| roles[index] = Some(role));
        }
        roles
    }

    /// Takes the stamps out of a table, in the log's own unit, and gives their origin.
    pub fn take_stamps(&self, header: &Header, table: &mut Table) -> Option<(Vec<f64>, f64)> {
        let index = self.column?;
        let column = &mut table.columns[index];
        let (mut stamps, origin) = (std::mem::take(&mut column.values), column.origin.unwrap_or(0));
        if let Some(part) = self.nanoseconds {
            stamps.iter_mut().zip(&table.columns[part].values).for_each(|(t, ns)| *t += ns / 1e9);
        }
        if header.columns[index].dates && origin == 0 && self.run.is_none() {
            const DAY: f64 = 86_400.0;
            let (mut days, mut last) = (0.0, f64::NAN);
            for stamp in stamps.iter_mut().filter(|stamp| !stamp.is_nan()) {
                days += if last - *stamp > 0.95 * DAY { DAY } else { 0.0 };
                (last, *stamp) = (*stamp, *stamp + days);
            }
        }
        Some((stamps, origin as f64))
    }

    /// Seconds per unit of the stamps, whose first value and typical step are given.
    ///
    /// `evidence` is that number as each velocity implies it, asked for only if nothing else tells.
    pub fn seconds_per_unit(
        &self,
        header: &mut Header,
        options: &DataConfig,
        (first, step): (f64, f64),
        evidence: impl FnOnce() -> Vec<f64>,
    ) -> Result<f64> {
        if let Some(period) = self.period {
            return Ok(period);
        }
        let column = self.column.map(|index| header.columns[index].clone());
        let declared = self.column.map(|index| declared_unit(header, options, index));
        let declared = declared.transpose()?.flatten();
        let Some(column) = column.filter(|c| declared.is_some() || !is_frame(c)) else {
            if let Some((name, text)) = unreadable_stamps(header) {
                let cause = format!("{} is not a time in a known form", quoted(text));
                let help = "write plain numbers, or dates as 2024-12-31 23:59:59.5; to count the \
                            rows instead, set data.rate in Hz";
                return Err(DataError::new(ErrorKind::Time, cause).in_column(name).with_help(help));
            }
            let mut help = "name the time column with data.time, or set data.rate in Hz or \
                            data.period in seconds"
                .to_owned();
            if !header.scalars.is_empty() {
                help +=
                    &format!(", as a number or as one of the variables {}", scalar_names(header));
            }
            let cause = "it has no time stamps, and states no rate";
            return Err(DataError::new(ErrorKind::Time, cause).with_help(help));
        };
        if column.dates || self.nanoseconds.is_some() {
            return Ok(1.0);
        }
        if let Some(factor) = declared {
            return Ok(factor);
        }
        let mut choose = |(name, factor): (&str, f64), reason: &str| {
            header.guess("time_unit", format!("{name}, {reason}"));
            Ok(factor)
        };
        if let Some(factor) = time_unit(&column) {
            return choose((column.unit().unwrap_or(&column.name), factor), "from the header");
        }
        // MATLAB counts days from the year 0, and Excel from 1900.
        let is_day =
            (726_834.0..767_011.0).contains(&first) || (32_874.0..73_051.0).contains(&first);
        if is_day && step < 9e-6 {
            return choose(("days", 86_400.0), "as MATLAB and Excel count them")
                .inspect(|_| header.flag_guess());
        }
        // Loggers of machines sample between 1 Hz and 100 kHz, and date from 1990 to 2100.
        let plausible = || UNITS.into_iter().filter(|unit| (1e-5..=1.0).contains(&(step * unit.1)));
        let as_date = plausible().find(|unit| (6e8..4.2e9).contains(&(first * unit.1)));
        // A slow log with a date looks like a fast one with some weeks of uptime.
        if let Some(unit) = as_date.filter(|unit| step <= 0.5 || step * unit.1 <= 0.1) {
            return choose(unit, "since 1970");
        }
        if step <= 0.5 {
            return choose(UNITS[0], "from the period");
        }
        let implied = evidence();
        let supported =
            |unit: &(&str, f64)| implied.iter().any(|factor| (factor / unit.1).ln().abs() < 0.1);
        if let [unit] = plausible().filter(supported).collect::<Vec<_>>()[..] {
            return choose(unit, "from the velocities").inspect(|_| header.flag_guess());
        }
        if let Some(unit) = as_date {
            return choose(unit, "since 1970").inspect(|_| header.flag_guess());
        }
        let name = bare_name(&column.name);
        if name.starts_with("timestamp") && is_whole(&column) && (900.0..4e5).contains(&step) {
            return choose(UNITS[2], "as PX4 writes it").inspect(|_| header.flag_guess());
        }
        if is_whole(&column) && (1.1e6..1e9).contains(&step) {
            return choose(UNITS[3], "from the period");
        }
        if counts_rows(&column)
            && let Some(period) = implied_period(header, options.step)
        {
            return Ok(period);
        }
        let cause = format!("it advances by {} a row, in an unknown unit", rounded(step));
        let help = "set data.time_unit to \"s\", \"ms\", \"us\" or \"ns\", or data.rate in Hz if it \
                    counts frames";
        Err(DataError::new(ErrorKind::Time, cause).in_column(&column.name).with_help(help))
    }
}
