//! A view of the values of one array of any shape.

use std::rc::Rc;

use crate::cell::Decimal;
use crate::column::Column;
use crate::values::Values;

/// The length of an axis, and the distance between its neighbours in the values.
pub(crate) type Axis = (usize, usize);

#[derive(Clone)]
pub(crate) struct Array {
    pub values: Rc<Values>,
    offset: usize,
    /// Those longer than 1.
    pub axes: Vec<Axis>,
}

impl Array {
    /// `values` must fill `shape`, whose first axis is the fastest if `by_columns`.
    pub fn new(values: Values, shape: &[usize], by_columns: bool) -> Self {
        let stride =
            |k: usize| if by_columns { &shape[..k] } else { &shape[k + 1..] }.iter().product();
        let axes =
            (0..shape.len()).filter(|&k| shape[k] != 1).map(|k| (shape[k], stride(k))).collect();
        Self { values: Rc::new(values), offset: 0, axes }
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.0).product()
    }

    pub fn slices(&self, axis: usize) -> Vec<Self> {
        let mut rest = self.clone();
        let (count, stride) = rest.axes.remove(axis);
        (0..count).map(|k| Self { offset: self.offset + k * stride, ..rest.clone() }).collect()
    }

    /// The axes of the samples and of the channels.
    pub fn oriented(&self, across: bool, channels: usize) -> Option<(Axis, Axis)> {
        match self.axes[..] {
            [] => Some(((1, 0), (1, 0))),
            [one] if channels > 1 => Some(((1, 0), one)),
            [one] => Some((one, (1, 0))),
            [first, second] => Some(if across { (second, first) } else { (first, second) }),
            _ => None,
        }
        .filter(|(_, found)| found.0 == channels)
    }

    pub fn push(&self, index: usize, decimal: Decimal, column: &mut Column) {
        self.values.push(self.offset + index, decimal, column);
    }
}
