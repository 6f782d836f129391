use cotangent_state::{Block, BlockKind, System};
use nalgebra::{DMatrix, DVector, Matrix3, Vector3};
use rand::{Rng, RngExt};

use super::excitation::direction;
use super::mechanism::Mechanism;

/// Spherical pendulums hung end to end, with unit masses, lengths and gravity, after Celledoni,
/// Leone, Murari and Owren, arXiv 2201.13254.
///
/// ```text
/// H = ½ pᵀ R⁻¹ p + Σ mᵢᵢ e₃·qᵢ,   Rᵢᵢ = mᵢᵢ I,   Rᵢⱼ = mᵢⱼ Pᵢ Pⱼ,   Pᵢ = I − qᵢ qᵢᵀ
/// qᵢ' = Pᵢ ∂H/∂pᵢ,   pᵢ' = −Pᵢ ∂H/∂qᵢ + ∂H/∂pᵢ × (pᵢ × qᵢ)
/// ```
#[derive(Debug)]
pub(super) struct SphericalChain {
    pub links: usize,
}

struct Link {
    q: Vector3<f64>,
    p: Vector3<f64>,
    projector: Matrix3<f64>,
    /// `∂H/∂p`.
    velocity: Vector3<f64>,
}

impl SphericalChain {
    /// `mᵢⱼ`: the mass that hangs from both links.
    fn shared_mass(&self, i: usize, j: usize) -> f64 {
        (self.links - i.max(j)) as f64
    }

    fn solve(&self, state: &[f64]) -> Vec<Link> {
        let link = |entries: &[f64]| {
            let [q, p] = [&entries[..3], &entries[3..]].map(Vector3::from_column_slice);
            let projector = Matrix3::identity() - q * q.transpose();
            Link { q, p, projector, velocity: Vector3::repeat(f64::NAN) }
        };
        let mut links: Vec<Link> = state.chunks(6).map(link).collect();
        let size = 3 * self.links;
        let mut inertia = DMatrix::<f64>::zeros(size, size);
        for (i, a) in links.iter().enumerate() {
            for (j, b) in links.iter().enumerate() {
                let shape = if i == j { Matrix3::identity() } else { a.projector * b.projector };
                let block = shape * self.shared_mass(i, j);
                inertia.fixed_view_mut::<3, 3>(3 * i, 3 * j).copy_from(&block);
            }
        }
        let momenta = DVector::from_fn(size, |row, _| links[row / 3].p[row % 3]);
        if let Some(factor) = inertia.cholesky() {
            let velocities = factor.solve(&momenta);
            for (link, velocity) in links.iter_mut().zip(velocities.as_slice().chunks(3)) {
                link.velocity = Vector3::from_column_slice(velocity);
            }
        }
        links
    }
}

impl Mechanism for SphericalChain {
    fn system(&self) -> System {
        let block = |link: usize| {
            let names = |letter| ["x", "y", "z"].map(|axis| format!("{letter}{link}{axis}"));
            Block::new(BlockKind::Sphere, &names('q'), &names('p')).with_momentum()
        };
        System::new::<&str>((1..=self.links).map(block).collect(), &[], &[])
            .expect("the links' columns are distinct")
    }

    fn step(&self) -> f64 {
        0.025
    }

    fn field(&self, state: &[f64], _: &[f64], rate: &mut [f64]) {
        let links = self.solve(state);
        for (i, (link, rate)) in links.iter().zip(rate.chunks_mut(6)).enumerate() {
            let others: Vector3<f64> = (links.iter().enumerate().filter(|(j, _)| *j != i))
                .map(|(j, other)| other.projector * other.velocity * self.shared_mass(i, j))
                .sum();
            let slope = link.velocity * link.q.dot(&others)
                + others * link.q.dot(&link.velocity)
                + Vector3::z() * self.shared_mass(i, i);
            let force = link.velocity.cross(&link.p.cross(&link.q)) - link.projector * slope;
            rate[..3].copy_from_slice((link.projector * link.velocity).as_slice());
            rate[3..].copy_from_slice(force.as_slice());
        }
    }

    fn energy(&self, state: &[f64]) -> f64 {
        (self.solve(state).iter().enumerate())
            .map(|(i, link)| 0.5 * link.p.dot(&link.velocity) + self.shared_mass(i, i) * link.q.z)
            .sum()
    }

    fn sample_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        let link = |_| {
            let q = Vector3::from(direction::<3>(random));
            let p = q.cross(&Vector3::from_fn(|_, _| random.random::<f64>()));
            [q.x, q.y, q.z, p.x, p.y, p.z]
        };
        (0..self.links).flat_map(link).collect()
    }
}
