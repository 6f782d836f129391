//! Parquet files, column by column. A list becomes the columns `name[0]`, `name[1]` and so on.

use std::error::Error;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use parquet::basic::{Compression, ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use crate::cell::{Decimal, Exact};
use crate::column::{Column, Role};
use crate::error::DataError;
use crate::header::{Header, Heading, PREVIEW};
use crate::options::ReadOptions;
use crate::table::{Sheet, Table};
use crate::{binary, guard, limits, memory};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Rows decoded at a time.
const BATCH: usize = 4096;

pub(crate) fn open(path: &Path, options: &ReadOptions) -> std::result::Result<Sheet, DataError> {
    open_without(path, &[], options)
}

/// Whether a file lacks the mark with which a writer ends it.
pub(crate) fn is_unfinished(path: &Path) -> bool {
    let mut ending = [0; 4];
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::End(-4))?;
        file.read_exact(&mut ending)
    });
    read.is_err() || ending != *b"PAR1"
}

/// The table without some of its outermost fields.
pub(crate) fn open_without(
    path: &Path,
    skipped: &[String],
    options: &ReadOptions,
) -> std::result::Result<Sheet, DataError> {
    let mark = Decimal::stated(options.decimal);
    guard::library("Parquet", || {
        let file = SerializedFileReader::new(File::open(path)?)?;
        check(&file, skipped)?;
        let mut header = Header { format: "parquet", named: true, ..Header::default() };
        let mut widths = Vec::new();
        for (index, leaf) in
            file.metadata().file_metadata().schema_descr().columns().iter().enumerate()
        {
            if is_among(leaf, skipped) {
                widths.push(0);
                continue;
            }
            let mut sink = Sink { columns: vec![Some(Column::new(Role::Time))], grows: true, mark };
            read(&file, index, PREVIEW, &mut sink)?;
            let listed = leaf.max_rep_level() > 0;
            let wrapper = |part: &&String| {
                listed && ["list", "element", "item", "array", "bag"].contains(&part.as_str())
            };
            let (first, rest) = leaf.path().parts().split_first().ok_or("a column has no name")?;
            let name = rest
                .iter()
                .filter(|part| !wrapper(part))
                .fold(first.clone(), |name, part| name + "." + part);
            widths.push(sink.columns.len());
            header.columns.extend(sink.columns.into_iter().flatten().enumerate().map(
                |(k, column)| Heading {
                    name: if listed { format!("{name}[{k}]") } else { name.clone() },
                    dates: ticks_per_second(leaf).is_some() || column.has_dates,
                    first_text: column.first_text.map(|(_, text)| text),
                    preview: column.values,
                    ..Heading::default()
                },
            ));
            limits::COLUMNS.check(header.columns.len())?;
        }
        name_durations(&file, &mut header);
        let loader = move |roles: &[Option<Role>]| {
            guard::library("Parquet", || load(&file, &widths, roles, mark))
        };
        Ok(Sheet { header, loader: Box::new(loader) })
    })
}

/// Parquet has no type for durations, so pandas notes their unit beside the schema.
fn name_durations(file: &SerializedFileReader<File>, header: &mut Header) {
    let notes = file.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    let Some(pandas) =
        notes.filter(|note| note.key == "pandas").find_map(|note| note.value.as_ref())
    else {
        return;
    };
    let pandas: serde_json::Value = serde_json::from_str(pandas).unwrap_or_default();
    for column in pandas["columns"].as_array().into_iter().flatten() {
        let unit = column["numpy_type"]
            .as_str()
            .and_then(|kind| kind.strip_prefix("timedelta64[")?.strip_suffix(']'));
        if let Some(heading) =
            header.columns.iter_mut().find(|heading| column["field_name"] == heading.name)
        {
            heading.unit = unit.map(str::to_owned);
        }
    }
}

fn is_among(leaf: &ColumnDescriptor, fields: &[String]) -> bool {
    leaf.path().parts().first().is_some_and(|outermost| fields.contains(outermost))
}

fn check(file: &SerializedFileReader<File>, skipped: &[String]) -> Result<()> {
    limits::COLUMNS.check(file.metadata().file_metadata().schema_descr().num_columns())?;
    let groups = file.metadata().row_groups().iter();
    let chunks = groups.flat_map(|group| group.columns().iter().map(|c| (group.num_rows(), c)));
    for (rows, chunk) in chunks.filter(|(_, chunk)| !is_among(chunk.column_descr(), skipped)) {
        if chunk.num_values() < rows {
            return Err("a column has fewer rows than the table".into());
        }
        limits::ROWS.check(rows.max(0))?;
        limits::COLUMNS.check(chunk.num_values().max(0) / rows.max(1))?;
        limits::UNPACKED.check(chunk.uncompressed_size().max(0))?;
        if chunk.compression() == Compression::LZO {
            let help = "have the program that wrote it use snappy or zstd";
            return Err(DataError::format("its LZO compression is not read")
                .with_help(help)
                .into());
        }
    }
    Ok(())
}

fn load(
    file: &SerializedFileReader<File>,
    widths: &[usize],
    roles: &[Option<Role>],
    mark: Decimal,
) -> Result<Table> {
    let groups = file.metadata().row_groups().iter();
    let rows =
        groups.fold(0_usize, |rows, group| rows.saturating_add(group.num_rows().max(0) as usize));
    let mut table = Table::with_room(rows, roles)?;
    let mut empty = std::mem::take(&mut table.columns).into_iter().zip(roles);
    for (index, &width) in widths.iter().enumerate() {
        let own = empty.by_ref().take(width).map(|(column, role)| role.map(|_| column));
        let mut sink = Sink { columns: own.collect(), grows: false, mark };
        if sink.columns.iter().any(Option::is_some) && read(file, index, rows, &mut sink)? != rows {
            return Err("a column has fewer rows than the table".into());
        }
        table.columns.extend(sink.columns.into_iter().map(Option::unwrap_or_default));
    }
    Ok(table)
}

/// The columns that one leaf of the schema fills.
struct Sink {
    columns: Vec<Option<Column>>,
    /// Whether a longer list adds columns.
    grows: bool,
    /// The decimal mark of numbers that are stored as text.
    mark: Decimal,
}

fn ticks_per_second(leaf: &ColumnDescriptor) -> Option<i64> {
    let unit = match leaf.logical_type_ref() {
        Some(LogicalType::Timestamp(kind) | LogicalType::Time(kind)) => Some(&kind.unit),
        _ => None,
    };
    match (unit, leaf.converted_type()) {
        (Some(TimeUnit::NANOS), _) => Some(1_000_000_000),
        (Some(TimeUnit::MICROS), _) | (_, ConvertedType::TIMESTAMP_MICROS) => Some(1_000_000),
        (Some(TimeUnit::MILLIS), _) | (_, ConvertedType::TIMESTAMP_MILLIS) => Some(1_000),
        _ => (leaf.physical_type() == parquet::basic::Type::INT96).then_some(1_000_000_000),
    }
}

/// Reads up to `most` rows of a leaf, and returns how many there were.
fn read(
    file: &SerializedFileReader<File>,
    index: usize,
    most: usize,
    sink: &mut Sink,
) -> Result<usize> {
    let leaf = file.metadata().file_metadata().schema_descr().column(index);
    let per_second = ticks_per_second(&leaf).unwrap_or(1);
    let decimal =
        (leaf.converted_type() == ConvertedType::DECIMAL).then(|| 10_f64.powi(leaf.type_scale()));
    let whole = |value: i64, column: &mut Column| match decimal {
        Some(scale) => column.push_number(value as f64 / scale),
        None => column.push_exact(Exact::from_ticks(value, per_second)),
    };
    let mark = sink.mark;
    let bytes = |bytes: &[u8], column: &mut Column| match (decimal, bytes) {
        (Some(scale), [first, rest @ ..]) => {
            let digits = rest
                .iter()
                .fold(i128::from(*first as i8), |sum, byte| sum << 8 | i128::from(*byte));
            column.push_number(digits as f64 / scale);
        }
        (_, &[low, high]) if leaf.logical_type_ref() == Some(&LogicalType::Float16) => {
            column.push_single(binary::half(u16::from_le_bytes([low, high])));
        }
        _ => column.push_text(bytes, mark),
    };
    let unsigned = leaf.converted_type() == ConvertedType::UINT_32;
    let mut rows = 0;
    for group in 0..file.num_row_groups() {
        if rows == most {
            break;
        }
        // A chunk may be a single page, which is unpacked whole.
        memory::require(
            file.metadata().row_group(group).column(index).uncompressed_size().max(0) as usize
        )?;
        let mut job = Job { leaf: &leaf, sink, rows: &mut rows, most };
        match file.get_row_group(group)?.get_column_reader(index)? {
            ColumnReader::BoolColumnReader(reader) => job.run(reader, |v, c| whole((*v).into(), c)),
            ColumnReader::Int32ColumnReader(reader) => job.run(reader, |v, c| {
                whole(if unsigned { (*v as u32).into() } else { (*v).into() }, c)
            }),
            ColumnReader::Int64ColumnReader(reader) => job.run(reader, |v, c| whole(*v, c)),
            ColumnReader::Int96ColumnReader(reader) => {
                job.run(reader, |v, c| whole(v.to_nanos(), c))
            }
            ColumnReader::FloatColumnReader(reader) => job.run(reader, |v, c| c.push_single(*v)),
            ColumnReader::DoubleColumnReader(reader) => job.run(reader, |v, c| c.push_number(*v)),
            ColumnReader::ByteArrayColumnReader(reader) => {
                job.run(reader, |v, c| bytes(v.data(), c))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                job.run(reader, |v, c| bytes(v.data(), c))
            }
        }?;
    }
    Ok(rows)
}

/// One leaf of one row group.
struct Job<'a> {
    leaf: &'a ColumnDescriptor,
    sink: &'a mut Sink,
    rows: &'a mut usize,
    most: usize,
}

impl Job<'_> {
    fn run<T: DataType>(
        &mut self,
        mut reader: ColumnReaderImpl<T>,
        push: impl Fn(&T::T, &mut Column),
    ) -> Result<()> {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (columns, mut place) = (&mut self.sink.columns, 0);
        while *self.rows < self.most {
            let wanted = BATCH.min(self.most - *self.rows);
            let (_, _, levels) = reader.read_records(
                wanted,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if levels == 0 {
                break;
            }
            let mut present = values.iter();
            for level in 0..levels {
                let starts_row = repetitions.get(level).is_none_or(|depth| *depth == 0);
                (*self.rows, place) =
                    if starts_row { (*self.rows + 1, 0) } else { (*self.rows, place + 1) };
                if place == columns.len() && self.sink.grows {
                    limits::COLUMNS.check(place + 1)?;
                    columns.push(Some(Column::new(Role::Time)));
                }
                if definitions.get(level).is_none_or(|depth| *depth == self.leaf.max_def_level()) {
                    let value = present.next().ok_or("a column has too few values")?;
                    if let Some(Some(column)) = columns.get_mut(place) {
                        column.values.resize(*self.rows - 1, f64::NAN);
                        push(value, column);
                    }
                }
            }
            columns.iter().flatten().try_for_each(|c| limits::RUNS.check(c.labels.len()))?;
            definitions.clear();
            repetitions.clear();
            values.clear();
        }
        columns.iter_mut().flatten().for_each(|column| column.values.resize(*self.rows, f64::NAN));
        Ok(())
    }
}
