//! Named arrays, as NumPy and MATLAB keep them, laid side by side as a table.

use crate::array::Array;
use crate::cell::Decimal;
use crate::column::{Column, Role};
use crate::error::{DataError, ErrorKind, Result};
use crate::header::{Header, Heading, PREVIEW};
use crate::options::ReadOptions;
use crate::table::{Sheet, Table};
use crate::values::Kind;
use crate::wording::{counted, listed, quoted};
use crate::{limits, memory};

/// An array, or one for each run.
pub(crate) struct Variable {
    pub name: String,
    pub runs: Vec<Array>,
}

#[derive(Default)]
pub(crate) struct Variables {
    pub arrays: Vec<Variable>,
    /// Names of variables that hold no usable numbers, and what they hold instead.
    pub unusable: Vec<(String, &'static str)>,
}

/// A variable as columns of the table.
struct Placed {
    variable: Variable,
    across: bool,
    channels: usize,
    /// The mark of numbers that are stored as text.
    decimal: Decimal,
}

impl Variable {
    pub fn is_time(&self, options: &ReadOptions) -> bool {
        let name = self.name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let named = ["t", "tout", "ts"].contains(&&*name)
            || name.starts_with("t_")
            || name.contains("time");
        let stated =
            options.time.as_ref().is_some_and(|time| time.eq_ignore_ascii_case(&self.name));
        (named || stated) && self.runs.iter().all(|run| run.axes.len() <= 1) && self.size() > 1
    }

    fn size(&self) -> usize {
        self.runs.iter().map(Array::len).sum()
    }

    fn channels(&self, across: bool) -> usize {
        let matrix = self.runs.iter().find(|run| run.axes.len() == 2);
        matrix.map_or(1, |run| run.axes[usize::from(!across)].0)
    }

    /// The samples in each run, if the runs agree on their channels.
    fn lengths(&self, across: bool) -> Option<Vec<usize>> {
        let channels = self.channels(across);
        self.runs.iter().map(|run| Some(run.oriented(across, channels)?.0.0)).collect()
    }

    /// Whether it has the table's samples, or one fewer, as inputs between them do.
    fn fits(&self, across: bool, table: &[usize]) -> bool {
        let Some(own) = self.lengths(across) else { return false };
        let shared = own.len() == 1 && self.size() > 1;
        (shared || own.len() == table.len())
            && own
                .iter()
                .cycle()
                .zip(table)
                .all(|(own, rows)| own == rows || (own + 1 == *rows && *own > 1))
    }
}

/// Cuts arrays of three axes into runs: along the first for NumPy, along the last for MATLAB.
fn split_runs(variables: &mut [Variable], last: bool) -> Result<()> {
    let run_axis = |array: &Array| if last { array.axes.len() - 1 } else { 0 };
    let whole = |variable: &Variable, axes: usize| match &variable.runs[..] {
        [array] if array.axes.len() == axes => Some(array.axes[run_axis(array)].0),
        _ => None,
    };
    // An array of matrices, one for each sample, is no stack of runs.
    let samples: Vec<usize> =
        variables.iter().filter_map(|v| whole(v, 1)).filter(|n| *n > 50).collect();
    let is_pose = |array: &Array| {
        let first = usize::from(!last);
        matches!((array.axes[first].0, array.axes[first + 1].0), (3, 3) | (4, 4))
    };
    let stacked = |v: &Variable| whole(v, 3).filter(|_| !is_pose(&v.runs[0]));
    let Some(runs) = variables.iter().filter_map(stacked).find(|n| !samples.contains(n)) else {
        return Ok(());
    };
    limits::RUNS.check(runs)?;
    let mut slices = 0;
    for variable in variables.iter_mut().filter(|v| whole(v, 3).or(whole(v, 2)) == Some(runs)) {
        slices += runs;
        limits::ARRAYS.check(slices)?;
        variable.runs = variable.runs[0].slices(run_axis(&variable.runs[0]));
    }
    Ok(())
}

/// The variables that `picked` names, directly or as the fields of a structure.
fn pick(variables: &mut Variables, picked: &str) -> Result<Vec<Variable>> {
    let mut chosen = Vec::new();
    for name in picked.split(',').map(str::trim) {
        let named = |known: &str| {
            known == name || known.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'))
        };
        let before = chosen.len();
        chosen.extend(variables.arrays.extract_if(.., |variable| named(&variable.name)));
        if chosen.len() == before {
            let cause = match variables.unusable.iter().find(|(known, _)| named(known)) {
                Some((_, what)) => format!("variable {} holds {what}", quoted(name)),
                None => format!("no variable {}", quoted(name)),
            };
            let names =
                listed(chosen.iter().chain(&variables.arrays).map(|variable| &variable.name));
            return Err(
                DataError::new(ErrorKind::Column, cause).with_help(format!("the file has {names}"))
            );
        }
    }
    Ok(chosen)
}

/// The samples in each run of the table, and whether its largest variable has them across.
fn measure(
    chosen: &[Variable],
    others: &[Variable],
    options: &ReadOptions,
) -> Option<(Vec<usize>, bool)> {
    let lead = chosen
        .iter()
        .rev()
        .filter(|v| v.lengths(false).or(v.lengths(true)).is_some())
        .max_by_key(|v| v.size())?;
    let times: Vec<&Variable> =
        chosen.iter().chain(others).filter(|v| v.is_time(options)).collect();
    let merit = |across: bool| {
        let mut lengths = lead.lengths(across)?;
        let longer: Vec<usize> = lengths.iter().map(|rows| rows + 1).collect();
        let has = |lengths: &[usize]| {
            times.iter().any(|t| t.fits(false, lengths) && t.runs[0].len() == lengths[0])
        };
        if !has(&lengths) && has(&longer) {
            lengths = longer;
        }
        Some(((has(&lengths), lengths.iter().sum::<usize>(), !across), lengths, across))
    };
    let ways = options.transpose.map_or(vec![false, true], |across| vec![across]);
    ways.into_iter().filter_map(merit).max().map(|(_, lengths, across)| (lengths, across))
}

/// The table of the picked variables, or of all that match the largest in their samples.
pub(crate) fn sheet(
    format: &'static str,
    mut variables: Variables,
    picked: Option<&str>,
    options: &ReadOptions,
) -> Result<Sheet> {
    let mut header = Header { format, named: true, ..Header::default() };
    split_runs(&mut variables.arrays, format == "mat")?;
    let decimal = Decimal::stated(options.decimal);
    for variable in variables.arrays.iter().filter(|variable| variable.size() == 1) {
        let mut column = Column::new(Role::Number);
        variable.runs[0].push(0, decimal, &mut column);
        header.scalars.push((variable.name.clone(), column.values[0]));
    }
    let chosen = match picked {
        Some(picked) => pick(&mut variables, picked)?,
        None => std::mem::take(&mut variables.arrays),
    };
    let Some((lengths, across)) = measure(&chosen, &variables.arrays, options) else {
        let unusable = variables
            .unusable
            .first()
            .map(|(name, what)| format!(": {} holds {what}", quoted(name)));
        let cause = format!("it holds no array of samples{}", unusable.unwrap_or_default());
        return Err(DataError::new(ErrorKind::TooLittle, cause)
            .with_help("save numeric arrays of samples by channels, or a cell array of those"));
    };
    if options.transpose.is_none() {
        header.guess("transpose", across);
    }
    let mut left_out: Vec<String> = variables
        .unusable
        .iter()
        .filter(|(_, what)| picked.is_none() && *what != "text")
        .map(|(name, _)| name.clone())
        .collect();
    let mut placed = Vec::new();
    for variable in chosen {
        match [across, !across].into_iter().find(|&across| variable.fits(across, &lengths)) {
            Some(across) => placed.push(Placed {
                channels: variable.channels(across),
                variable,
                across,
                decimal,
            }),
            None if variable.size() > 1 => left_out.push(variable.name),
            None => {}
        }
    }
    header.one_array = placed.len() == 1 && (picked.is_some() || left_out.is_empty());
    if !placed.iter().any(|placed| placed.variable.is_time(options)) {
        // Of several clocks, `Time_test` belongs to `Y_test`.
        let own = placed.first().map_or("", |placed| &placed.variable.name).to_owned();
        let kinship = |time: &Variable| {
            time.name.chars().rev().zip(own.chars().rev()).take_while(|(a, b)| a == b).count()
        };
        let times =
            variables.arrays.into_iter().filter(|v| v.is_time(options) && v.fits(false, &lengths));
        placed.extend(times.max_by_key(kinship).map(|variable| Placed {
            variable,
            across: false,
            channels: 1,
            decimal,
        }));
    }
    header.left_out = left_out;
    limits::COLUMNS.check(placed.iter().map(|placed| placed.channels).sum::<usize>())?;
    let structure = placed
        .first()
        .and_then(|p| p.variable.name.rsplit_once('.'))
        .map(|(path, _)| format!("{path}."));
    let structure = structure
        .filter(|path| placed.iter().all(|p| p.variable.name.starts_with(path)))
        .unwrap_or_default();
    for placed in &placed {
        let own = &placed.variable.name;
        header.named &= !own.is_empty();
        for channel in 0..placed.channels {
            let full = match (own.is_empty(), placed.channels) {
                (true, _) => format!("column[{channel}]"),
                (false, 1) => own.clone(),
                (false, _) => format!("{own}[{channel}]"),
            };
            let mut column = Column::new(Role::Time);
            placed.fill(channel, &lengths, PREVIEW, &mut column)?;
            header.columns.push(Heading {
                name: full[structure.len()..].to_owned(),
                alias: Some(if placed.channels == 1 && structure.is_empty() {
                    format!("{own}[0]")
                } else {
                    full
                }),
                preview: column.values,
                dates: matches!(placed.variable.runs[0].values.kind, Kind::Ticks(_)),
                ..Heading::default()
            });
        }
    }
    if lengths.len() > 1 {
        header
            .guess("run", format!("{}, one for each cell or slice", counted(lengths.len(), "run")));
    }
    Ok(Sheet { header, loader: Box::new(move |roles| load(&placed, &lengths, roles)) })
}

impl Placed {
    fn fill(
        &self,
        channel: usize,
        lengths: &[usize],
        most: usize,
        column: &mut Column,
    ) -> Result<()> {
        for (array, &rows) in self.variable.runs.iter().cycle().zip(lengths) {
            let (samples, channels) =
                array.oriented(self.across, self.channels).unwrap_or_default();
            for row in 0..rows.min(most - column.values.len()) {
                match row < samples.0 {
                    true => {
                        array.push(row * samples.1 + channel * channels.1, self.decimal, column)
                    }
                    false => column.push_blank(),
                }
                limits::RUNS.check(column.labels.len())?;
            }
        }
        Ok(())
    }
}

fn load(placed: &[Placed], lengths: &[usize], roles: &[Option<Role>]) -> Result<Table> {
    let rows: usize = lengths.iter().sum();
    let mut table = Table::with_room(rows, roles)?;
    let channels =
        placed.iter().flat_map(|placed| (0..placed.channels).map(move |channel| (placed, channel)));
    for (((placed, channel), column), _) in
        channels.zip(&mut table.columns).zip(roles).filter(|(_, role)| role.is_some())
    {
        placed.fill(channel, lengths, usize::MAX, column)?;
    }
    if lengths.len() > 1 {
        memory::reserve(&mut table.parts, rows)?;
        for (run, &rows) in lengths.iter().enumerate() {
            table.parts.extend(std::iter::repeat_n(run as f64, rows));
        }
    }
    Ok(table)
}
