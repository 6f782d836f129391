//! What the checks after compiling share.

/// How far two paths may differ. A wrong program or a faulty driver is off by far more; round-off
/// in an ill-conditioned step may come near it.
const TOLERANCE: f64 = 3e-3;

/// Weights to check with. Those at zero would hide what lies behind them, and at an optimum the
/// gradient is nothing but round-off.
pub fn nudged(weights: &[f32]) -> Vec<f32> {
    let nudge = |(index, weight): (usize, &f32)| weight + 0.02 * (index as f32 * 2.4).sin();
    weights.iter().enumerate().map(nudge).collect()
}

/// The relative difference, if it is too large. Where `exact` is not finite, anything agrees.
pub fn disagreement(found: &[f32], exact: &[f32]) -> Option<f64> {
    let pairs = || found.iter().zip(exact).filter(|pair| pair.1.is_finite());
    let difference = pairs().map(|(&a, &b)| f64::from(a - b).powi(2)).sum::<f64>().sqrt();
    let size = pairs().map(|(_, &b)| f64::from(b).powi(2)).sum::<f64>().sqrt();
    let agrees = found.len() == exact.len() && difference <= TOLERANCE * size + 1e-7;
    (!agrees).then_some(difference / size)
}
