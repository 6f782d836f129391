//! The typical size of each quantity, by which weights of order 1 become physical values.

use burn::prelude::*;
use cotangent_core::{ModelError, Normalisation, Scaling, Transitions};

use crate::joints::Joints;
use crate::{Kind, SmmConfig};

/// The statistics of `[q, v, ports]` as inputs, and as outputs those of the rate of change of the
/// state's second half and of that half itself. They are empty if the state is not one of joints.
pub fn measure(joints: Option<Joints>, period: f64, data: &Transitions) -> Normalisation {
    let Some(joints) = joints else {
        let empty = Scaling { mean: Vec::new(), std: Vec::new() };
        return Normalisation::new(empty.clone(), empty);
    };
    let halves = |state| {
        let (q, v) = joints.split(state);
        (joints.relative(q), joints.relative(v))
    };
    let ((q, second), (next_q, next_second)) = (halves(&data.state), halves(&data.next));
    let v = if joints.momentum { (next_q - q.clone()) / period } else { second.clone() };
    let inputs = [q, v].into_iter().chain(data.ports.clone()).collect();
    let outputs = vec![(next_second - second.clone()) / period, second];
    Normalisation::new(Scaling::of(Tensor::cat(inputs, 1)), Scaling::of(Tensor::cat(outputs, 1)))
}

/// Each list has one entry a joint, or one a port.
#[derive(Clone, Debug)]
pub struct Scales {
    pub centre: Vec<f64>,
    /// The reciprocal spread of the positions; zero for a joint that never moved.
    pub position_gain: Vec<f64>,
    pub speed: Vec<f64>,
    /// The reciprocal size of the ports; zero for a port that was always zero.
    pub port_gain: Vec<f64>,
    pub mass: Vec<f64>,
    pub force: Vec<f64>,
    pub energy: f64,
}

impl Scales {
    /// `inertia` gives the diagonal of a prior's mass matrix at a position.
    pub fn new(
        config: &SmmConfig,
        joints: &Joints,
        ports: usize,
        normalisation: &Normalisation,
        inertia: impl FnOnce(&[f64]) -> Option<Vec<f64>>,
    ) -> Result<Self, ModelError> {
        let n = joints.count();
        normalisation.check(2 * n + ports, 2 * n)?;
        if !config.normalise {
            return Ok(Self::ones(n, ports));
        }
        let Normalisation { input, output, .. } = normalisation;
        let size = |of: &Scaling, from: usize, count: usize| -> Vec<f64> {
            (from..from + count).map(|i| of.mean[i].hypot(of.std[i])).collect()
        };
        let (speed, rate) = (floored(size(input, n, n)), floored(size(output, 0, n)));
        let port_size = size(input, 2 * n, ports);
        let drive = |row: &Vec<f64>| row.iter().zip(&port_size).map(|(b, u)| (b * u).abs()).sum();
        let driven: Vec<f64> = config
            .input
            .value
            .as_ref()
            .map_or(vec![0.0; n], |rows| rows.iter().map(drive).collect());

        let mass = if let Some(inertia) = inertia(&input.mean[..n]) {
            inertia
        } else if config.mass.kind == Kind::Absent {
            vec![1.0; n]
        } else if joints.momentum {
            floored(size(output, n, n)).iter().zip(&speed).map(|(p, v)| p / v).collect()
        } else {
            // Every joint is given the same kinetic energy, which known forces put in joules.
            let squares: Vec<_> = speed.iter().map(|v| v * v).collect();
            let known = geometric_mean((0..n).map(|j| driven[j] / rate[j] * squares[j]));
            let energy = known.or(geometric_mean(squares.iter().copied())).unwrap_or(1.0);
            squares.iter().map(|square| energy / square).collect()
        };
        let inertial = |j: usize| if joints.momentum { rate[j] } else { mass[j] * rate[j] };
        // The torque column of a passive joint may hold nothing but noise.
        let is_driven = |j: usize| driven[j] > 0.01 * inertial(j);
        let force: Vec<_> =
            (0..n).map(|j| if is_driven(j) { driven[j] } else { inertial(j) }).collect();
        let reach = |j: usize| if joints.revolute[j] { 1.0 } else { input.std[j] };
        let gain = |size: &f64| if *size > 0.0 { size.recip() } else { 0.0 };
        Ok(Self {
            centre: input.mean[..n].to_vec(),
            position_gain: input.std[..n].iter().map(gain).collect(),
            port_gain: port_size.iter().map(gain).collect(),
            energy: geometric_mean((0..n).map(|j| force[j] * reach(j))).unwrap_or(1.0),
            speed,
            mass,
            force,
        })
    }

    pub fn ones(joints: usize, ports: usize) -> Self {
        let ones = vec![1.0; joints];
        Self {
            centre: vec![0.0; joints],
            position_gain: ones.clone(),
            speed: ones.clone(),
            port_gain: vec![1.0; ports],
            mass: ones.clone(),
            force: ones,
            energy: 1.0,
        }
    }

    /// The typical viscous coefficient of each joint.
    pub fn damping(&self) -> Vec<f64> {
        self.force.iter().zip(&self.speed).map(|(force, speed)| force / speed).collect()
    }
}

/// Sizes that are safe to divide by, even for a joint that stood still.
fn floored(sizes: Vec<f64>) -> Vec<f64> {
    let largest = sizes.iter().copied().fold(0.0, f64::max);
    let floor = if largest > 0.0 { 1e-3 * largest } else { 1.0 };
    sizes.into_iter().map(|size| size.max(floor)).collect()
}

/// Of the positive values, if there are any.
fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let logs: Vec<_> = values.filter(|value| *value > 0.0).map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}
