//! Which parameters the data determines, alone or in sums.

use cotangent::smm::Parameter;
use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, Mat, Side};
use serde::Serialize;

use crate::figure::figure;

/// Errors are those under a prior this many typical sizes wide, which says next to nothing.
const PRIOR_WIDTH: f64 = 30.0;
/// A value is determined if its standard error is under this share of it or of its typical size.
const DETERMINED: f64 = 0.2;
/// A parameter acts like a sum of others if less than this share of its effect is its own.
const LEAST_OWN_SHARE: f64 = 1e-8;

/// One parameter, or a sum of several.
#[derive(Debug, Serialize)]
pub(super) struct Estimate {
    pub name: String,
    pub unit: &'static str,
    pub given: f64,
    pub value: f64,
    /// By least squares, where the data determines the value.
    pub standard_error: Option<f64>,
    /// `None` if that was not assessed.
    pub determined: Option<bool>,
}

impl Estimate {
    pub fn unassessed(parameter: &Parameter) -> Self {
        let Parameter { name, unit, given, value, .. } = parameter.clone();
        Self { name, unit, given, value, standard_error: None, determined: None }
    }

    fn with_error(self, error: f64, size: f64) -> Self {
        let determined = error < DETERMINED * size.max(self.value.abs());
        Self { standard_error: determined.then_some(error), determined: Some(determined), ..self }
    }
}

/// The trained parameters, and the sums of them that the data determines where it does not
/// determine the terms. `anchor` is a sum of the parameters that is held.
pub(super) fn assess(
    parameters: &[Parameter],
    information: &Mat<f64>,
    anchor: Option<&[f64]>,
) -> Option<(Vec<Estimate>, Vec<Estimate>)> {
    let trained: Vec<_> = (0..parameters.len()).filter(|&k| parameters[k].trained).collect();
    let sizes: Vec<_> = trained.iter().map(|&k| parameters[k].size).collect();
    let count = trained.len();
    let mut scaled = Mat::from_fn(count, count, |i, j| {
        information[(trained[i], trained[j])] * sizes[i] * sizes[j]
    });
    if let Some(anchor) = anchor {
        let held = Col::from_fn(count, |i| anchor[trained[i]] * sizes[i]);
        scaled += (&held * held.transpose()) * (1e8 / held.squared_norm_l2());
    }
    let prior = Mat::<f64>::identity(count, count) / PRIOR_WIDTH.powi(2);
    let covariance = (&scaled + prior).llt(Side::Lower).ok()?.inverse();

    let parameters: Vec<_> = trained.iter().map(|&k| &parameters[k]).collect();
    let single = |i: usize| {
        Estimate::unassessed(parameters[i])
            .with_error(covariance[(i, i)].sqrt() * sizes[i], sizes[i])
    };
    let sum = |(first, others): (usize, Vec<(usize, f64)>)| {
        let mut estimate = Estimate::unassessed(parameters[first]);
        let mut shares = Col::from_fn(count, |i| f64::from(i == first));
        for (other, share) in others {
            let factor = share * sizes[first] / sizes[other];
            let size = format!("{} ", figure(factor.abs(), 4));
            let size = if (factor.abs() - 1.0).abs() < 1e-4 { "" } else { &size };
            let sign = if factor < 0.0 { '-' } else { '+' };
            estimate.name += &format!(" {sign} {size}{}", parameters[other].name);
            estimate.given += factor * parameters[other].given;
            estimate.value += factor * parameters[other].value;
            shares[other] = share;
        }
        let variance = shares.transpose() * (&covariance * &shares);
        estimate.with_error(variance.max(0.0).sqrt() * sizes[first], sizes[first])
    };
    let sums = regroup(&parameters, &scaled)?.into_iter().filter(|sum| !sum.1.is_empty()).map(sum);
    Some((
        (0..count).map(single).collect(),
        sums.filter(|sum| sum.determined == Some(true)).collect(),
    ))
}

/// Parameters whose effects are independent, each with the shares of the others that act as it
/// does (Gautier, *Numerical calculation of the base inertial parameters of robots*, 1991).
#[allow(clippy::type_complexity, reason = "a list of sums of terms")]
fn regroup(
    parameters: &[&Parameter],
    information: &Mat<f64>,
) -> Option<Vec<(usize, Vec<(usize, f64)>)>> {
    // Masses are folded into first moments, and both into inertias, from the tip to the base.
    let mut order: Vec<_> = (0..parameters.len()).filter(|&k| information[(k, k)] > 1e-2).collect();
    order.sort_by_key(|&k| ["kg·m", "kg"].iter().position(|unit| *unit == parameters[k].unit));
    let minor = |of: &[usize]| Mat::from_fn(of.len(), of.len(), |i, j| information[(of[i], of[j])]);
    let mut sums: Vec<(usize, Vec<(usize, f64)>)> = Vec::new();
    for k in order {
        let base: Vec<_> = sums.iter().map(|sum| sum.0).collect();
        let overlap = Col::from_fn(base.len(), |i| information[(base[i], k)]);
        let shares = minor(&base).llt(Side::Lower).ok()?.solve(&overlap);
        let effect = information[(k, k)];
        if effect - overlap.transpose() * &shares > LEAST_OWN_SHARE * effect {
            sums.push((k, Vec::new()));
            continue;
        }
        for ((first, others), &share) in sums.iter_mut().zip(shares.iter()) {
            if share * share * information[(*first, *first)] > LEAST_OWN_SHARE * effect {
                others.push((k, share));
            }
        }
    }
    Some(sums)
}
