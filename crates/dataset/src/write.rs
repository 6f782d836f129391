//! Writing logs.

use std::borrow::Cow;
use std::error::Error;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use cotangent_files::Draft;
use cotangent_logs::{DataError, ErrorKind, Result};
use cotangent_state::System;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::Trajectory;

/// Text for a CSV cell, with an apostrophe before whatever a spreadsheet would run as a formula.
///
/// Ordinary words and numbers, negative ones too, pass unchanged. Quoting is left to the writer.
pub fn csv_text(text: &str) -> Cow<'_, str> {
    let signs = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let formula = text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(signs);
    let number = text.parse::<f64>().is_ok_and(f64::is_finite);
    if formula && !number { format!("'{text}").into() } else { text.into() }
}

/// Writes runs with the columns `run`, `t`, the state and the ports: as Parquet if the path ends
/// in `.parquet` or `.pq`, and otherwise as CSV whose floats round-trip.
///
/// The file appears whole or not at all, and its folder is made if it is missing.
///
/// # Errors
/// If the name asks for another format, or the file cannot be written. An old file then stays.
pub fn write_log(path: impl AsRef<Path>, system: &System, runs: &[Trajectory]) -> Result<()> {
    let path = path.as_ref();
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if ["mat", "npy", "npz", "xlsx", "xls", "h5", "json", "gz"].contains(&&*extension) {
        let error = DataError::format(format!("logs are not written as .{extension}"));
        return Err(error.with_help("end the name in .csv or .parquet").in_file(path));
    }
    let names: Vec<&str> =
        ["t"].into_iter().chain(system.state_names()).chain(system.port_names()).collect();
    let write = || -> Result<(), Box<dyn Error>> {
        let mut draft = Draft::new(path)?;
        let file = BufWriter::new(&mut draft);
        match &*extension {
            "parquet" | "pq" => write_parquet(file, &names, runs)?,
            _ => write_csv(file, &names, runs)?,
        }
        Ok(draft.commit()?)
    };
    write().map_err(|cause| {
        DataError::new(ErrorKind::Io, format!("cannot write it: {cause}")).in_file(path)
    })
}

/// The numbers of one row. Time is rounded to a picosecond, so that 3 × 0.1 is written as 0.3.
fn row(run: &Trajectory, sample: usize) -> impl Iterator<Item = f64> {
    let time = run.time(sample);
    let time = if time.abs() < 1e3 { (time * 1e12).round() / 1e12 } else { time };
    [time].into_iter().chain(run.state(sample).iter().chain(run.ports(sample)).copied())
}

fn write_csv(file: impl Write, names: &[&str], runs: &[Trajectory]) -> Result<(), Box<dyn Error>> {
    let mut writer = csv::Writer::from_writer(file);
    writer.write_record(["run"].iter().chain(names).map(|name| csv_text(name).into_owned()))?;
    for run in runs {
        for sample in 0..run.len() {
            writer.serialize((csv_text(run.label()), row(run, sample).collect::<Vec<_>>()))?;
        }
    }
    Ok(writer.flush()?)
}

fn write_parquet(
    file: impl Write + Send,
    names: &[&str],
    runs: &[Trajectory],
) -> Result<(), Box<dyn Error>> {
    let whole =
        |run: &Trajectory| run.label().parse::<i64>().ok().filter(|n| n.to_string() == run.label());
    let numbered = runs.iter().all(|run| whole(run).is_some());
    let field =
        |name, kind| Type::primitive_type_builder(name, kind).with_repetition(Repetition::REQUIRED);
    let label = match numbered {
        true => field("run", Physical::INT64),
        false => field("run", Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String)),
    };
    let fields = [label].into_iter().chain(names.iter().map(|name| field(name, Physical::DOUBLE)));
    let fields = fields.map(|field| field.build().map(Arc::new)).collect::<Result<_, _>>()?;
    let schema = Type::group_type_builder("log").with_fields(fields).build()?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false);
    let mut writer =
        SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()))?;
    let mut group = writer.next_row_group()?;
    let mut index = 0_usize;
    while let Some(mut column) = group.next_column()? {
        for run in runs {
            if let Some(place) = index.checked_sub(1) {
                let values: Vec<f64> =
                    (0..run.len()).filter_map(|k| row(run, k).nth(place)).collect();
                column.typed::<DoubleType>().write_batch(&values, None, None)?;
            } else if let Some(number) = whole(run).filter(|_| numbered) {
                column.typed::<Int64Type>().write_batch(&vec![number; run.len()], None, None)?;
            } else {
                let labels = vec![ByteArray::from(run.label()); run.len()];
                column.typed::<ByteArrayType>().write_batch(&labels, None, None)?;
            }
        }
        column.close()?;
        index += 1;
    }
    group.close()?;
    Ok(writer.into_inner()?.flush()?)
}
