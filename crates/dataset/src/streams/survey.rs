//! Streams, read without a description of their state.

use cotangent_logs::{DataError, ErrorKind, Extent, Header, Log, Result, Role, Sheet, Table};

use super::{Channel, Clocks, Treatment, join};
use crate::DataConfig;
use crate::clock::Clock;
use crate::propose::names_a_position;
use crate::survey::Survey;

/// The most columns that are joined to be compared.
const MOST_COLUMNS: usize = 600;
/// A stream with fewer messages holds no motion.
const LEAST_MESSAGES: usize = 20;

/// The extent of every column, and the table that is left without them.
pub(crate) fn extents(sheet: Sheet) -> Result<(Header, Table, Vec<Extent>)> {
    let roles = vec![Some(Role::Extent); sheet.header.columns.len()];
    let (header, mut table) = sheet.load(&roles)?;
    let extent = |index: usize| {
        let (holder, place) = table.holder(&header, index);
        holder.columns[place].extent
    };
    let extents = (0..roles.len()).map(extent).collect();
    Ok((header, table, extents))
}

/// The columns that vary, at the messages of the stream that most looks like the state's.
pub(crate) fn survey(sheet: Sheet, log: &Log, options: &DataConfig) -> Result<Survey> {
    let (header, _, extents) = extents(sheet)?;
    let varying = (0..extents.len()).filter(|&index| extents[index].min < extents[index].max);
    let clocks = Clocks::choose(&header, options, varying.clone())?;
    let mut roles = vec![None; extents.len()];
    clocks.add_roles(&header, &mut roles);
    let signals: Vec<usize> = varying.filter(|&index| roles[index].is_none()).collect();
    let merit = |stream: &&cotangent_logs::Stream| {
        let own = || signals.iter().copied().filter(|index| stream.columns.contains(index));
        let messages = own().map(|index| extents[index].count).max().unwrap_or(0);
        let has_position = own().any(|index| names_a_position(&header.columns[index].name));
        (messages >= LEAST_MESSAGES, has_position, messages * own().count())
    };
    let lead = header.streams.iter().max_by_key(merit).filter(|_| !signals.is_empty());
    let lead = lead.map(|stream| stream.columns.clone()).ok_or_else(|| {
        DataError::new(
            ErrorKind::TooLittle,
            "there is no motion to learn from: every column is constant",
        )
        .with_help("record a log in which the system moves")
    })?;
    let mut chosen = signals.clone();
    chosen.sort_by_key(|index| !lead.contains(index));
    chosen.truncate(MOST_COLUMNS);
    chosen.iter().for_each(|&index| roles[index] = Some(Role::Number));

    let (mut header, mut table) = options.open(log)?.load(&roles)?;
    let channel = |index: usize| {
        let treatment = if lead.contains(&index) { Treatment::State } else { Treatment::Setting };
        let column = chosen.contains(&index).then_some(index);
        let mut values = column.map_or(Vec::new(), |index| {
            let (holder, place) = table.holder(&header, index);
            std::mem::take(&mut holder.columns[place].values)
        });
        values.iter_mut().filter(|value| options.is_missing(**value)).for_each(|v| *v = f64::NAN);
        Channel { column, values, treatment }
    };
    let channels = (0..roles.len()).map(channel).collect();
    let mut runs = join(&mut header, &mut table, &clocks, channels, options)?;
    if let Some(crop) = options.crop {
        runs.iter_mut().for_each(|run| run.crop(crop));
        runs.retain(|run| !run.time.is_empty());
    }
    table.notes.extend(header.unread_notes());
    let (text_cells, warnings, notes) = (vec![0; roles.len()], table.warnings, table.notes);
    Ok(Survey {
        header,
        clock: Clock::default(),
        runs,
        unknown_time: None,
        text_cells,
        warnings,
        notes,
    })
}
