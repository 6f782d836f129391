//! The fused path against eager burn.

mod fallback;
#[cfg(feature = "gpu")]
mod gpu;
mod graphs;
mod layers;
mod properties;

use cotangent_fuse::Batch;

/// Values of order 1 that differ for every `seed`.
fn values(count: usize, seed: usize) -> Vec<f32> {
    (0..count).map(|i| ((i * 7919 + seed * 104_729) as f64).sin() as f32).collect()
}

fn batch(samples: usize, horizon: usize, carried: usize, inputs: usize) -> Batch {
    let (start, inputs) = (values(samples * carried, 1), values(samples * horizon * inputs, 2));
    Batch { samples, horizon, start, inputs }
}

/// The norm of the difference over the norm of `exact`.
fn relative(found: &[f32], exact: &[f32]) -> f64 {
    assert_eq!(found.len(), exact.len());
    let norm = |values: Vec<f32>| values.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    norm(found.iter().zip(exact).map(|(a, b)| a - b).collect()) / (norm(exact.to_vec()) + 1e-6)
}
