//! What a caller may state about a file in place of having it recognised.

use std::collections::BTreeMap;

/// How to read a file. Whatever is left out is recognised from its content.
///
/// Messages call each field by its key in a config, such as `data.decimal`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// What separates the cells of a text table: one character, `tab` or `space`.
    pub separator: Option<String>,
    /// The decimal mark of numbers that are stored as text: `.` or `,`.
    pub decimal: Option<char>,
    /// The WHATWG label of a text table's encoding, such as `utf-16le`.
    pub encoding: Option<String>,
    /// Lines to pass over before the header.
    pub skip_lines: Option<usize>,
    /// Lines of names and units after the skipped ones; 0 says that there is no header.
    pub header_lines: Option<usize>,
    /// Whether each channel is a row instead of a column.
    pub transpose: Option<bool>,
    /// Names for the columns in order, for a file that has none.
    pub columns: Vec<String>,
    /// New names for columns, applied where the column exists.
    pub rename: BTreeMap<String, String>,
    /// The variable of time stamps, whose length tells which way round the other arrays lie.
    pub time: Option<String>,
}
