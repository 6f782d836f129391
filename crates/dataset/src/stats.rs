//! Robust statistics of long columns.

use nalgebra::{DMatrix, DVector};

/// Quantiles are taken over about this many evenly spread values.
const SAMPLE: usize = 50_000;

/// Differences between consecutive values that are not NaN.
pub(crate) fn steps(values: &[f64]) -> impl Iterator<Item = f64> + Clone {
    let mut present = values.iter().copied().filter(|value| !value.is_nan());
    let mut last = present.next().unwrap_or_default();
    present.map(move |value| value - std::mem::replace(&mut last, value))
}

/// The value that a fraction of the others, NaN aside, lies below.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, fraction: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
    let place = fraction * values.len().checked_sub(1)? as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    let high = above.iter().copied().reduce(f64::min).filter(|_| place.fract() > 0.0);
    Some(high.map_or(low, |high| low + place.fract() * (high - low)))
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The stride that thins a column to a sample. It is odd, so as not to lock on to a pattern.
pub(crate) fn stride(len: usize) -> usize {
    (len / SAMPLE) | 1
}

/// The least and the greatest value, NaN aside.
pub(crate) fn range(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    let (low, high) = values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen);
    (low <= high).then_some((low, high))
}

/// The smallest change that a column shows: an encoder's count, or next to nothing.
pub(crate) fn quantum(values: &[f64]) -> f64 {
    steps(values).map(f64::abs).filter(|step| *step > 0.0).reduce(f64::min).unwrap_or(0.0)
}

/// How well one series, such as a velocity's integrals, predicts another, such as the changes of
/// a position. It is collected from pairs of the predicted and the predictor.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Agreement {
    pub count: usize,
    squares: f64,
    products: f64,
    predictor_squares: f64,
}

impl FromIterator<(f64, f64)> for Agreement {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(pairs: I) -> Self {
        let mut sums = Self::default();
        for (value, predictor) in pairs.into_iter().filter(|(a, b)| (a + b).is_finite()) {
            sums.count += 1;
            sums.squares += value * value;
            sums.products += value * predictor;
            sums.predictor_squares += predictor * predictor;
        }
        sums
    }
}

impl Agreement {
    pub fn mean_square(&self) -> f64 {
        self.squares / self.count.max(1) as f64
    }

    /// The factor on the predictor that fits best.
    pub fn gain(&self) -> f64 {
        self.products / self.predictor_squares
    }

    /// The share of the squares that the predictor explains with that factor.
    pub fn explained(&self) -> f64 {
        (self.gain() * self.products / self.squares).max(0.0)
    }

    /// The share that it leaves unexplained as it is.
    pub fn misfit(&self) -> f64 {
        (self.squares - 2.0 * self.products + self.predictor_squares) / self.squares
    }
}

/// The weights with which some features best give their targets, and the sum of the squared errors.
/// Features that repeat each other share their weight.
pub(crate) fn regress(rows: impl Iterator<Item = (Vec<f64>, f64)>) -> Option<(Vec<f64>, f64)> {
    let is_finite =
        |(features, target): &(Vec<f64>, f64)| (features.iter().sum::<f64>() + target).is_finite();
    let rows: Vec<_> = rows.filter(is_finite).collect();
    let width = rows.first()?.0.len();
    let table = DMatrix::from_fn(rows.len(), width, |i, j| rows[i].0[j]);
    let targets = DVector::from_fn(rows.len(), |i, _| rows[i].1);
    let mut products = table.tr_mul(&table);
    (0..width).for_each(|k| products[(k, k)] = products[(k, k)] * (1.0 + 1e-9) + 1e-30);
    let weights = products.cholesky()?.solve(&table.tr_mul(&targets));
    Some((weights.as_slice().to_vec(), (table * &weights - targets).norm_squared()))
}
