//! LeRobot's data sets of versions 2 and 3: Parquet files that one file of JSON describes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::column::{Column, Role};
use crate::error::{DataError, ErrorKind, Result};
use crate::folder::entries;
use crate::header::{Header, Heading};
use crate::options::ReadOptions;
use crate::packed::{Content, file_name};
use crate::table::{Sheet, Table};
use crate::{format, guard, limits, parquet};

pub(crate) const INFO: &str = "meta/info.json";
/// Features with more values to a frame, such as point clouds, are left out.
const MOST_VALUES: u64 = 256;

/// The files `data/chunk-000/*.parquet`, and so on.
pub(crate) fn data_files(folder: &Path) -> Vec<PathBuf> {
    let inside = |path: PathBuf| if path.is_dir() { entries(&path) } else { vec![path] };
    let files = entries(&folder.join("data")).into_iter().flat_map(inside);
    files.filter(|path| path.extension().is_some_and(|ending| ending == "parquet")).collect()
}

fn read_info(folder: &Path) -> Result<Value> {
    let path = folder.join(INFO);
    limits::LINE.check(path.metadata().map_err(DataError::io)?.len())?;
    let bytes = std::fs::read(path).map_err(DataError::io)?;
    serde_json::from_slice(&bytes).map_err(|error| guard::damaged("JSON", &error.to_string()))
}

/// The features that are no signals, such as pictures.
fn bulky_features(info: &Value) -> Vec<String> {
    let is_bulky = |feature: &Value| {
        let lengths = feature["shape"].as_array().into_iter().flatten().filter_map(Value::as_u64);
        matches!(feature["dtype"].as_str(), Some("image" | "video" | "string"))
            || lengths.fold(1, u64::saturating_mul) > MOST_VALUES
    };
    let features = info["features"].as_object().into_iter().flatten();
    features.filter(|(_, feature)| is_bulky(feature)).map(|(name, _)| name.clone()).collect()
}

/// The names of a feature's values, which are a list, or a list under a word such as `motors`.
fn value_names(feature: &Value) -> Option<Vec<&str>> {
    let list = match &feature["names"] {
        Value::Object(groups) if groups.len() == 1 => groups.values().next()?,
        Value::Array(lists) if matches!(lists[..], [Value::Array(_)]) => &lists[0],
        list => list,
    };
    let names: Vec<&str> = list.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    let are_distinct = names.iter().collect::<HashSet<_>>().len() == names.len();
    (are_distinct && feature["shape"][0] == names.len()).then_some(names)
}

/// Calls `action[0]` by the name of its motor, as in `action.shoulder_pan.pos`.
fn name_by_motor(column: &mut Heading, info: &Value) -> Option<()> {
    let (feature, index) = column.name.strip_suffix(']')?.rsplit_once('[')?;
    let motor = *value_names(&info["features"][feature])?.get(index.parse::<usize>().ok()?)?;
    let name = format!("{feature}.{motor}");
    column.alias = Some(std::mem::replace(&mut column.name, name));
    Some(())
}

fn open_part(path: &Path, skipped: &[String], options: &ReadOptions) -> Result<Sheet> {
    format::refuse_foreign(&Content::open(path)?.start()?)?;
    parquet::open_without(path, skipped, options)
}

pub(crate) fn open(folder: &Path, files: Vec<PathBuf>, options: &ReadOptions) -> Result<Sheet> {
    let info = read_info(folder).map_err(|error| error.at(INFO))?;
    let skipped = bulky_features(&info);
    let first = files.first().ok_or_else(|| {
        DataError::new(
            ErrorKind::TooLittle,
            "this LeRobot data set has no Parquet file under data/",
        )
    })?;
    let sheet = open_part(first, &skipped, options);
    let stored = sheet.map_err(|error| error.within(Some(file_name(first))))?.header;
    let mut header = Header { format: "lerobot", ..stored.clone() };
    for column in &mut header.columns {
        name_by_motor(column, &info);
        if column.name == "timestamp" {
            column.unit = Some("s".into());
        }
    }
    let options = options.clone();
    let loader = move |roles: &[Option<Role>]| {
        let mut whole = Table { columns: Column::for_roles(roles), ..Table::default() };
        for (index, path) in files.iter().enumerate() {
            let part = open_part(path, &skipped, &options);
            // Parquet has its index at the end, so nothing of an unfinished file can be read.
            if part.is_err() && index + 1 == files.len() && parquet::is_unfinished(path) {
                let name = file_name(path);
                whole.warnings.push(format!("{name} is cut off, as by a crash, and is left out"));
                break;
            }
            let added = part.and_then(|part| append(&mut whole, part, &stored, roles));
            added.map_err(|error| error.within(Some(file_name(path))))?;
        }
        let stated = info["total_frames"].as_u64().filter(|frames| *frames > whole.rows as u64);
        let rows = whole.rows;
        whole
            .notes
            .extend(stated.map(|all| format!("it has {rows} of the {all} frames in {INFO}")));
        Ok(whole)
    };
    Ok(Sheet { header, loader: Box::new(loader) })
}

/// Adds a file's rows. Its columns are found by the names that they have in the first file.
fn append(whole: &mut Table, part: Sheet, first: &Header, roles: &[Option<Role>]) -> Result<()> {
    let (mut own_roles, mut places) = (vec![None; part.header.columns.len()], Vec::new());
    for (index, heading) in first.columns.iter().enumerate().filter(|(at, _)| roles[*at].is_some())
    {
        let place = part.header.columns.iter().position(|own| own.name == heading.name);
        let place = place.ok_or_else(|| part.header.missing(&heading.name))?;
        own_roles[place] = roles[index];
        places.push((index, place));
    }
    let (_, mut table) = part.load(&own_roles)?;
    whole.rows += table.rows;
    limits::check_table(whole.rows, places.len())?;
    places.into_iter().try_for_each(|(index, place)| {
        whole.columns[index].append(std::mem::take(&mut table.columns[place]))
    })
}
