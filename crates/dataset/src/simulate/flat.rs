//! The two unconstrained systems of Celledoni, Leone, Murari and Owren, "Learning Hamiltonians
//! of constrained mechanical systems", arXiv 2201.13254.

use cotangent_state::{Block, BlockKind, System};
use rand::Rng;

use super::excitation::within;
use super::mechanism::Mechanism;

/// `H = ½ pᵀ A p + ½ qᵀ K q + ¼ Σ cᵢ qᵢ⁴` with two degrees of freedom.
#[derive(Debug)]
pub(super) struct Oscillator {
    inverse_mass: [[f64; 2]; 2],
    stiffness: [[f64; 2]; 2],
    quartic: [f64; 2],
    step: f64,
}

pub(super) const QUARTIC: Oscillator = Oscillator {
    inverse_mass: [[5.0, -1.0], [-1.0, 5.0]],
    stiffness: [[0.0, 1.0], [1.0, 0.0]],
    quartic: [1.0, 1.0],
    step: 0.06,
};

/// Its coordinates do not interact, so `q₁² + p₁²` is a first integral.
pub(super) const SEPARABLE_INTEGRAL: Oscillator = Oscillator {
    inverse_mass: [[1.0, 0.0], [0.0, 1.0]],
    stiffness: [[1.0, 0.0], [0.0, 1.0]],
    quartic: [0.0, 1.0],
    step: 0.1,
};

fn dot(row: [f64; 2], vector: &[f64]) -> f64 {
    row[0] * vector[0] + row[1] * vector[1]
}

impl Mechanism for Oscillator {
    fn system(&self) -> System {
        let block = Block::new(BlockKind::Prismatic, &["q1", "q2"], &["p1", "p2"]).with_momentum();
        System::new::<&str>(vec![block], &[], &[]).expect("the columns are distinct")
    }

    fn step(&self) -> f64 {
        self.step
    }

    fn field(&self, state: &[f64], _: &[f64], rate: &mut [f64]) {
        let (q, p) = state.split_at(2);
        for i in 0..2 {
            rate[i] = dot(self.inverse_mass[i], p);
            rate[2 + i] = -dot(self.stiffness[i], q) - self.quartic[i] * q[i].powi(3);
        }
    }

    fn energy(&self, state: &[f64]) -> f64 {
        let (q, p) = state.split_at(2);
        let share = |i: usize| {
            0.5 * (p[i] * dot(self.inverse_mass[i], p) + q[i] * dot(self.stiffness[i], q))
                + 0.25 * self.quartic[i] * q[i].powi(4)
        };
        share(0) + share(1)
    }

    fn sample_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        (0..4).map(|_| within(random, 1.0)).collect()
    }
}
