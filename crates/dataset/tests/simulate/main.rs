//! The simulators against MuJoCo, published numbers and conservation laws, and the logs they make.

mod equations;
mod logs;

use cotangent_dataset::simulate::Simulator;

fn named(name: &str) -> Simulator {
    Simulator::named(name).unwrap()
}

/// The largest difference between two vectors, or NaN if any is.
fn gap(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}
