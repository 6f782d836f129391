//! Telling a file's format by its first bytes.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use zip::ZipArchive;

use crate::archive::unpack;
use crate::error::{DataError, ErrorKind, Result};
use crate::find::Log;
use crate::options::ReadOptions;
use crate::packed::{Content, Unpacked};
use crate::table::Sheet;
use crate::wording::quoted;
use crate::{
    arrays, folder, guard, hdf5, limits, matlab, memory, numpy, parquet, recording, tables, text,
    xlsx,
};

const UNPACK: &str = "unpack it first";

/// Formats that are not read: their first bytes, what they are and how to convert them.
const FOREIGN: [(&[u8], &str, &str); 16] = [
    (b"rosbag2_bagfile_information", "the description of a ROS 2 bag", "name the bag's folder"),
    (b"#ROSBAG V1", "a ROS bag of a format before 2.0", "upgrade it with rosbag fix"),
    (b"FMT, 128, 89", "an ArduPilot log that was converted to text", "use the BIN file itself"),
    (
        b"TDSm",
        "a LabVIEW TDMS file",
        "convert it to CSV in Python: nptdms.TdmsFile(FILE).as_dataframe(time_index=True).to_csv(\"log.csv\")",
    ),
    (
        b"ARROW1",
        "an Arrow or Feather file",
        "convert it in Python: pandas.read_feather(FILE).to_parquet(\"log.parquet\")",
    ),
    (
        b"\xd0\xcf\x11\xe0",
        "an old or encrypted Excel workbook",
        "save it as xlsx or CSV, without a password",
    ),
    (b"\x80\x02", "a Python pickle, which is never loaded", "save the arrays with numpy.savez"),
    (b"\x80\x03", "a Python pickle, which is never loaded", "save the arrays with numpy.savez"),
    (b"\x80\x04", "a Python pickle, which is never loaded", "save the arrays with numpy.savez"),
    (b"\x80\x05", "a Python pickle, which is never loaded", "save the arrays with numpy.savez"),
    (b"\x1f\x8b", "compressed twice", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed twice", UNPACK),
    (b"\xfd7zXZ", "compressed with xz", UNPACK),
    (b"BZh91AY", "compressed with bzip2", UNPACK),
    (b"%PDF-", "a PDF document", "export the table as CSV"),
    (b"version https://git-lfs", "a Git LFS pointer and not the log itself", "run git lfs pull"),
];

fn foreign(what: &str, help: &str) -> DataError {
    DataError::format(format!("it is {what}")).with_help(help)
}

/// Refuses a file that starts as one of a format that is not read.
pub(crate) fn refuse_foreign(start: &[u8]) -> Result<()> {
    let found = FOREIGN.iter().find(|(magic, ..)| start.starts_with(magic));
    found.map_or(Ok(()), |(_, what, help)| Err(foreign(what, help)))
}

/// The table or the streams of a log, under the names that the config gives its columns.
///
/// # Errors
/// If the log cannot be read, is in no known format, holds no table or is over a limit.
pub fn open(log: &Log, options: &ReadOptions) -> Result<Sheet> {
    let (path, variable) = (&*log.path, log.variable.as_deref());
    let about = path.metadata().map_err(DataError::io)?;
    let mut sheet = if !log.members.is_empty() {
        tables::open(&log.members, variable, options)?
    } else if about.is_dir() {
        folder::open(path, variable, options)?
    } else if about.is_file() {
        limits::FILE.check(about.len())?;
        open_file(path, variable, options)?
    } else {
        return Err(DataError::new(ErrorKind::Io, "it is a pipe or a device, not a file")
            .with_help("save the log as a file"));
    };
    if sheet.header.streams.is_empty() {
        limits::COLUMNS.check(sheet.header.columns.len())?;
        sheet.header.name_joints();
    }
    sheet.header.name_columns(options)?;
    Ok(sheet)
}

fn open_file(path: &Path, variable: Option<&str>, options: &ReadOptions) -> Result<Sheet> {
    let start = Content::open(path)?.start()?;
    refuse_foreign(&start)?;
    let one_table = || match variable {
        None => Ok(()),
        Some(name) => {
            Err(DataError::format(format!("it holds one table, and no variable {}", quoted(name))))
        }
    };
    let whole = || {
        let file = Unpacked::of(path)?;
        let size = file.path().metadata().map_err(DataError::io)?.len();
        limits::UNPACKED.check(size)?;
        memory::require(size as usize)?;
        std::fs::read(file.path()).map_err(DataError::io)
    };
    if let Some(format) = recording::Format::of(&start) {
        recording::open(vec![(Unpacked::of(path)?, format)], variable)
    } else if start.starts_with(b"PAR1") {
        one_table()?;
        with_unpacked(path, |path| parquet::open(path, options))
    } else if start.starts_with(b"\x93NUMPY") {
        one_table()?;
        arrays::sheet("npy", numpy::read_npy(whole()?, "")?, None, options)
    } else if hdf5::is_hdf5(&start) {
        with_unpacked(path, |path| hdf5::open(path, &start, variable, options))
    } else if matlab::is_mat_file(&start) {
        arrays::sheet("mat", matlab::read(&whole()?)?, variable, options)
    } else if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
        with_unpacked(path, |path| open_archive(path, variable, options))
    } else {
        one_table()?;
        text::open(path, options).map_err(|error| explain_markup(error, &start))
    }
}

/// Opens a file, or a copy of its content that lasts until the sheet is loaded.
fn with_unpacked(path: &Path, open: impl FnOnce(&Path) -> Result<Sheet>) -> Result<Sheet> {
    let file = Unpacked::of(path)?;
    let Sheet { header, loader } = open(file.path())?;
    Ok(Sheet { header, loader: Box::new(move |roles| loader(roles).inspect(|_| drop(file))) })
}

fn explain_markup(error: DataError, start: &[u8]) -> DataError {
    match start.trim_ascii_start() {
        _ if error.kind() == ErrorKind::Limit => error,
        [b'{', ..] | [b'[', b'{' | b'[' | b'\n', ..] => {
            foreign("JSON", "convert it in Python: pandas.read_json(FILE).to_csv(\"log.csv\")")
        }
        [b'<', ..] => foreign("HTML or XML", "export the table as CSV"),
        _ => error,
    }
}

fn open_archive(path: &Path, variable: Option<&str>, options: &ReadOptions) -> Result<Sheet> {
    let mut archive =
        guard::library("zip", || Ok(ZipArchive::new(BufReader::new(File::open(path)?))?))?;
    let (mut names, mut size, mut strings) = (Vec::new(), 0_u64, 0);
    for index in 0..archive.len() {
        guard::library("zip", || {
            let entry = archive.by_index_raw(index)?;
            size = size.saturating_add(entry.size());
            if entry.name_raw().ends_with(b"sharedStrings.xml") {
                strings = entry.size();
            }
            names.push(String::from_utf8_lossy(entry.name_raw()).into_owned());
            Ok(())
        })?;
    }
    limits::UNPACKED.check(size)?;
    let has = |ending: &str| names.iter().any(|name| name.ends_with(ending));
    if has("workbook.xml") {
        // The workbook's reader holds its shared strings, each with a header of its own.
        memory::require((size + 4 * strings).try_into().unwrap_or(usize::MAX))?;
        // The workbook's reader trusts no size, so the stated ones are proved first.
        (0..archive.len())
            .try_for_each(|index| unpack(&mut archive, index, &mut std::io::sink()))?;
        xlsx::open(path, variable, options)
    } else if has(".npy") {
        arrays::sheet("npz", numpy::read_npz(&mut archive, &names)?, variable, options)
    } else if has("content.xml") || has("workbook.bin") {
        Err(foreign("a spreadsheet in another format than xlsx", "save it as xlsx or CSV"))
    } else if has("data.pkl") {
        Err(foreign("a PyTorch pickle, which is never loaded", "save the arrays with numpy.savez"))
    } else {
        Err(foreign("a zip archive with no NumPy array or workbook in it", UNPACK))
    }
}
