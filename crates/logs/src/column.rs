//! A column as it is filled, whatever the format.

use std::collections::HashMap;

use crate::cell::{self, Decimal, Exact};
use crate::error::Result;
use crate::{limits, memory};

/// What a column is loaded as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Numbers.
    #[default]
    Number,
    /// Numbers or dates, kept to their last digit.
    Time,
    /// Names of runs.
    Label,
    /// Numbers of which only the [`Extent`] is kept.
    Extent,
}

/// What is known of a column's numbers without holding them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Extent {
    /// How many there are.
    pub count: usize,
    /// The least, or 0 if there is none.
    pub min: f64,
    /// The greatest, or 0 if there is none.
    pub max: f64,
}

impl Extent {
    /// Takes in one more number.
    #[inline]
    pub fn add(&mut self, value: f64) {
        let (min, max) = if self.count == 0 { (value, value) } else { (self.min, self.max) };
        *self = Self { count: self.count + 1, min: min.min(value), max: max.max(value) };
    }
}

/// Stamps from here up lose digits that matter in an `f64`.
const LONG_STAMP: i64 = 100_000_000;

/// The cells of one column.
#[derive(Clone, Debug, Default)]
pub struct Column {
    role: Role,
    /// Numbers, times after `origin`, or indices into `labels`; NaN where there is none.
    pub values: Vec<f64>,
    /// What was taken off every time stamp. It is set by the first one.
    pub origin: Option<i64>,
    /// The different names in a column of labels, in the order of their first rows.
    pub labels: Vec<String>,
    label_indices: HashMap<String, usize>,
    /// The row and text of the first cell that is neither a number nor blank.
    pub first_text: Option<(usize, String)>,
    /// The number of such cells.
    pub text_cells: usize,
    /// Whether any stamp was written as a date or a time of day.
    pub has_dates: bool,
    /// For [`Role::Extent`], what stands in for `values`.
    pub extent: Extent,
}

impl Column {
    pub(crate) fn new(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    pub(crate) fn for_roles(roles: &[Option<Role>]) -> Vec<Self> {
        roles.iter().map(|role| Self::new(role.unwrap_or_default())).collect()
    }

    /// A stamp of 0.01 in single precision means 0.01, and not 0.009999999776.
    pub(crate) fn push_single(&mut self, value: f32) {
        let meant = (self.role != Role::Number).then(|| value.to_string().parse().ok()).flatten();
        self.push_number(meant.unwrap_or(value.into()));
    }

    pub(crate) fn push_blank(&mut self) {
        self.values.push(f64::NAN);
    }

    pub(crate) fn push_number(&mut self, value: f64) {
        match self.role {
            _ if !value.is_finite() => self.push_blank(),
            Role::Number | Role::Extent => self.values.push(value),
            Role::Time => self.push_exact(value.into()),
            Role::Label => self.push_label(&value.to_string()),
        }
    }

    pub(crate) fn push_exact(&mut self, value: Exact) {
        match self.role {
            _ if !value.rest.is_finite() => self.push_blank(),
            Role::Time => {
                let long = if value.whole >= LONG_STAMP { value.whole } else { 0 };
                let origin = *self.origin.get_or_insert(long);
                self.values.push(value.minus(origin));
            }
            Role::Label if value.rest == 0.0 => self.push_label(&value.whole.to_string()),
            _ => self.push_number(value.minus(0)),
        }
    }

    fn push_label(&mut self, label: &str) {
        let index = self.label_index(label);
        self.values.push(index as f64);
    }

    fn label_index(&mut self, label: &str) -> usize {
        if self.labels.last().is_some_and(|last| last == label) {
            return self.labels.len() - 1;
        }
        *self.label_indices.entry(label.to_owned()).or_insert_with(|| {
            self.labels.push(label.to_owned());
            self.labels.len() - 1
        })
    }

    #[inline]
    pub(crate) fn push_text(&mut self, text: &[u8], decimal: Decimal) {
        if self.role != Role::Label
            && let Some(value) = cell::quick_number(text, decimal)
        {
            if self.role == Role::Number {
                return self.values.push(if value.is_finite() { value } else { f64::NAN });
            }
            if value < LONG_STAMP as f64 {
                return self.push_number(value);
            }
        }
        self.push_unusual(cell::bare(&cell::decoded(text)), decimal);
    }

    fn push_unusual(&mut self, text: &str, decimal: Decimal) {
        if self.role == Role::Label {
            return if text.is_empty() { self.push_blank() } else { self.push_label(text) };
        }
        let value = match self.role {
            _ if text.is_empty() => return self.push_blank(),
            Role::Time => cell::exact_number(text, decimal)
                .or_else(|| cell::date(text).inspect(|_| self.has_dates = true)),
            _ if text.eq_ignore_ascii_case("true") => Some(1.0.into()),
            _ if text.eq_ignore_ascii_case("false") => Some(0.0.into()),
            _ if text.starts_with(char::is_alphabetic) && text.len() > 3 => None,
            _ => cell::number(text, decimal).map(Exact::from),
        };
        if let Some(value) = value {
            return self.push_exact(value);
        }
        if !cell::is_blank(text) {
            self.text_cells += 1;
            self.first_text.get_or_insert_with(|| (self.values.len(), text.to_owned()));
        }
        self.push_blank();
    }

    /// Adds the rows of a column that was filled apart.
    pub(crate) fn append(&mut self, mut later: Self) -> Result<()> {
        if let Some(theirs) = later.origin {
            let ours = *self.origin.get_or_insert(theirs);
            let shift = Exact { whole: theirs, rest: 0.0 }.minus(ours);
            later.values.iter_mut().for_each(|value| *value += shift);
        }
        if self.role == Role::Label {
            let indices: Vec<usize> = later.labels.iter().map(|l| self.label_index(l)).collect();
            for value in later.values.iter_mut().filter(|value| !value.is_nan()) {
                *value = indices[*value as usize] as f64;
            }
        }
        let first_text = later.first_text.map(|(row, text)| (row + self.values.len(), text));
        self.first_text = self.first_text.take().or(first_text);
        self.text_cells += later.text_cells;
        memory::grow(&mut self.values, later.values.len())?;
        self.values.extend(later.values);
        limits::RUNS.check(self.labels.len())
    }
}
