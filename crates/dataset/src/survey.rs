//! A whole log, read without a description of its state.

use cotangent_logs::wording::{counted, quoted};
use cotangent_logs::{Column, DataError, ErrorKind, Header, Result, Role, Sheet, Table};

use crate::clock::Clock;
use crate::runs::{self, Run};
use crate::{DataConfig, Log, streams};

pub(crate) struct Survey {
    pub header: Header,
    pub clock: Clock,
    /// Their channels are the header's columns; those of the clock are empty.
    pub runs: Vec<Run>,
    /// Why the runs' time is not in seconds, if it is not.
    pub unknown_time: Option<DataError>,
    /// The cells of each column that hold words.
    pub text_cells: Vec<usize>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

/// A warning if a column of numbers has some cells with words.
pub(crate) fn text_among_numbers(name: &str, column: &Column, table: &Table) -> Option<String> {
    let (row, text) = column.first_text.as_ref().filter(|_| 2 * column.text_cells < table.rows)?;
    let (name, cells) = (quoted(name), counted(column.text_cells, "cell"));
    let (place, text) = (table.places.of(*row), quoted(text));
    Some(format!("column {name} has text in {cells}, the first at {place}: {text}"))
}

impl Survey {
    pub fn new(log: &Log, options: &DataConfig) -> Result<Self> {
        options.check()?;
        let survey = options.open(log).and_then(|sheet| match sheet.header.streams.is_empty() {
            true => Self::of_table(sheet, log, options),
            false => streams::survey(sheet, log, options),
        });
        survey.map_err(|error| error.in_file(log.to_string()))
    }

    pub fn of_table(mut sheet: Sheet, log: &Log, options: &DataConfig) -> Result<Self> {
        let clock = Clock::choose(&mut sheet.header, options)?;
        if let Some(name) =
            options.run.as_ref().filter(|name| !name.is_empty() && clock.run.is_none())
        {
            return Err(sheet.header.missing(name));
        }
        let own = clock.roles(&sheet.header);
        let roles: Vec<_> = own.iter().map(|role| role.or(Some(Role::Number))).collect();
        let (mut header, mut table) = sheet.load(&roles)?;
        let mut channels = vec![Vec::new(); own.len()];
        for index in (0..own.len()).filter(|&index| own[index].is_none()) {
            channels[index] = std::mem::take(&mut table.columns[index].values);
            let missing = channels[index].iter_mut().filter(|value| options.is_missing(**value));
            missing.for_each(|value| *value = f64::NAN);
            let name = &header.columns[index].name;
            let warning = text_among_numbers(name, &table.columns[index], &table);
            table.warnings.extend(warning);
        }
        let mut runs = runs::split(&header, &mut table, &clock, channels)?;
        // Any two of the first columns may be a position and its velocity.
        let signals = || (0..own.len()).filter(|&index| own[index].is_none()).take(24);
        let pairs: Vec<_> = signals().flat_map(|a| signals().map(move |b| (a, b))).collect();
        let unknown_time = match runs::to_seconds(&mut runs, &mut header, &clock, options, &pairs) {
            Err(error) if error.kind() == ErrorKind::Time && error.config_value().is_none() => {
                Some(error.in_file(log.to_string()))
            }
            other => other.map(|()| None)?,
        };
        if let Some(crop) = options.crop.filter(|_| unknown_time.is_none()) {
            runs.iter_mut().for_each(|run| run.crop(crop));
            runs.retain(|run| !run.time.is_empty());
        }
        let text_cells = table.columns.iter().map(|column| column.text_cells).collect();
        let (warnings, notes) = (table.warnings, table.notes);
        Ok(Self { header, clock, runs, unknown_time, text_cells, warnings, notes })
    }
}
