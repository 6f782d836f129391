//! A whole log, read without a description of its state.

use cotangent_logs::wording::{counted, quoted};
use cotangent_logs::{DataError, ErrorKind, Header, Result, Role, Sheet};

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
        for (index, column) in
            table.columns.iter_mut().enumerate().filter(|(index, _)| own[*index].is_none())
        {
            channels[index] = std::mem::take(&mut column.values);
            channels[index]
                .iter_mut()
                .filter(|v| options.is_missing(**v))
                .for_each(|v| *v = f64::NAN);
            if let Some((row, text)) =
                column.first_text.as_ref().filter(|_| 2 * column.text_cells < table.rows)
            {
                let (name, cells) =
                    (quoted(&header.columns[index].name), counted(column.text_cells, "cell"));
                let (place, text) = (table.places.of(*row), quoted(text));
                table.warnings.push(format!(
                    "column {name} has text in {cells}, the first at {place}: {text}"
                ));
            }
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
