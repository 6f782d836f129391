//! What is known of a table before it is loaded.

use serde::Serialize;

use crate::stream::Stream;
use crate::units::split_unit;
use crate::wording::quoted;

/// How many rows a [`Heading`] shows.
pub(crate) const PREVIEW: usize = 200;

/// Something that was recognised and not stated, with the `[data]` key that overrides it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Guess {
    /// The key.
    pub key: &'static str,
    /// What was chosen.
    pub value: String,
    /// Whether it rests on so little that `fit` mentions it too.
    #[serde(skip)]
    pub bold: bool,
}

/// What is known of a column before it is loaded.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// The name, with any unit that is written in it.
    pub name: String,
    /// Another name that the file gives it, on a second header line or with its structure.
    pub alias: Option<String>,
    /// The unit, where it is stated apart from the name.
    pub unit: Option<String>,
    /// The first values, with NaN for anything but a number or a date.
    pub preview: Vec<f64>,
    /// The first of those cells that is neither a number, a date nor blank.
    pub first_text: Option<String>,
    /// Whether the cells are dates or times of day, which are loaded as seconds.
    pub dates: bool,
    /// The column that names this one's joint, as in a ROS `JointState`. The alias then has that
    /// name in place of the joint's number.
    pub named_by: Option<usize>,
}

impl Heading {
    /// The unit, whether it stands in the name or apart from it.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref().or(split_unit(&self.name).1).filter(|unit| !unit.is_empty())
    }
}

/// The columns of a table, and what the file says about them.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// `text`, `parquet`, `npy`, `npz`, `mat`, `hdf5`, `xlsx`, `lerobot`, `ulog`, `ardupilot`,
    /// `ros1`, `ros2`, `mcap`, or `tables` for one file for each stream.
    pub format: &'static str,
    /// The columns, in the file's order.
    pub columns: Vec<Heading>,
    /// Whether the names come from the file or the config, and not from counting.
    pub named: bool,
    /// Whether the columns are those of one array, whose own name then does not matter.
    pub one_array: bool,
    /// Seconds per row or frame, where the file states it.
    pub period: Option<f64>,
    /// Named single numbers, one of which may be the rate.
    pub scalars: Vec<(String, f64)>,
    /// Variables or sheets that are not part of the table, or topics without numbers.
    pub left_out: Vec<String>,
    /// What was recognised and not stated.
    pub guesses: Vec<Guess>,
    /// The streams, if the log is several of them and not one table.
    pub streams: Vec<Stream>,
    /// Streams that cannot be read, each with the reason.
    pub unread: Vec<(String, String)>,
}

impl Header {
    /// A sentence for each stream that cannot be read.
    pub fn unread_notes(&self) -> impl Iterator<Item = String> {
        self.unread.iter().map(|(name, why)| format!("{} is left out: {why}", quoted(name)))
    }

    /// Records a guess, in place of any earlier one for the key.
    pub fn guess(&mut self, key: &'static str, value: impl ToString) {
        self.guesses.retain(|guess| guess.key != key);
        self.guesses.push(Guess { key, value: value.to_string(), bold: false });
    }

    /// Marks the latest guess as [`bold`](Guess::bold).
    pub fn flag_guess(&mut self) {
        self.guesses.last_mut().into_iter().for_each(|guess| guess.bold = true);
    }
}
