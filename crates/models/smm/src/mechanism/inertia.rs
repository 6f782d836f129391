//! A link's ten inertial parameters, and weights that keep them those of a real body.

use burn::prelude::*;
use cotangent_core::ops::{matrix, row};
use nalgebra::{Matrix3, Matrix6, Vector3, Vector6};

use super::{Link, Mechanism};
use crate::tensors::{outer, pick, scaled, unfold};

/// The names and units of the parameters in which a link's forces are linear.
pub const LINK_PARAMETERS: [(&str, &str); 10] = [
    ("m", "kg"),
    ("mx", "kg·m"),
    ("my", "kg·m"),
    ("mz", "kg·m"),
    ("Ixx", "kg·m²"),
    ("Iyy", "kg·m²"),
    ("Izz", "kg·m²"),
    ("Ixy", "kg·m²"),
    ("Ixz", "kg·m²"),
    ("Iyz", "kg·m²"),
];

/// The six last parameters' places in a row-major symmetric matrix, entry by entry.
pub(super) const SYMMETRIC: [usize; 9] = [0, 3, 4, 3, 1, 5, 4, 5, 2];

/// A payload starts at this share of the links' mass, and at this share of its reach in size.
const PAYLOAD_SHARE: f64 = 0.05;
const PAYLOAD_SPREAD: f64 = 0.2;

/// The moments `∫ dm`, `∫ x dm` and `∫ x xᵀ dm` of a body.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    mass: f64,
    first: Vector3<f64>,
    second: Matrix3<f64>,
}

impl Moments {
    /// A body whose centre of mass is the origin.
    pub fn about_centre(mass: f64, inertia: Matrix3<f64>) -> Self {
        let second = Matrix3::identity() * inertia.trace() / 2.0 - inertia;
        Self { mass, first: Vector3::zeros(), second }
    }

    pub fn of_parameters(values: &[f64]) -> Self {
        let inertia = Matrix3::from_iterator(SYMMETRIC.map(|entry| values[4 + entry]));
        Self {
            first: Vector3::from_row_slice(&values[1..4]),
            ..Self::about_centre(values[0], inertia)
        }
    }

    pub fn parameters(&self) -> [f64; 10] {
        let (h, i) = (self.first, self.inertia());
        [self.mass, h.x, h.y, h.z, i.m11, i.m22, i.m33, i.m12, i.m13, i.m23]
    }

    pub fn turned(self, rotation: &Matrix3<f64>) -> Self {
        let second = rotation * self.second * rotation.transpose();
        Self { mass: self.mass, first: rotation * self.first, second }
    }

    pub fn moved(self, by: Vector3<f64>) -> Self {
        let first = self.first + by * self.mass;
        let second = self.second + self.first * by.transpose() + by * first.transpose();
        Self { mass: self.mass, first, second }
    }

    pub fn plus(self, other: Self) -> Self {
        let (first, second) = (self.first + other.first, self.second + other.second);
        Self { mass: self.mass + other.mass, first, second }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { mass: self.mass * factor, first: self.first * factor, second: self.second * factor }
    }

    pub fn mass(&self) -> f64 {
        self.mass
    }

    /// The centre of mass, and the inertia about it.
    pub fn centred(&self) -> (Vector3<f64>, Matrix3<f64>) {
        let centre = if self.mass > 1e-30 { self.first / self.mass } else { Vector3::zeros() };
        (centre, self.moved(-centre).inertia())
    }

    /// Whether some distribution of mass has these moments, to within the digits of a file.
    pub fn is_possible(&self) -> bool {
        let spread = self.moved(-self.centred().0).second;
        self.mass >= 0.0 && spread.symmetric_eigenvalues().min() >= -1e-4 * spread.norm()
    }

    /// The nearest body that has a thickness in every direction, which simulators ask for.
    pub fn solid(&self) -> Self {
        let centre = self.centred().0;
        let mut spread = self.moved(-centre).second.symmetric_eigen();
        let least = (1e-6 * spread.eigenvalues.amax()).max(1e-10 * self.mass);
        spread.eigenvalues.apply(|variance| *variance = variance.max(least));
        Self { mass: self.mass, first: Vector3::zeros(), second: spread.recompose() }.moved(centre)
    }

    fn inertia(&self) -> Matrix3<f64> {
        Matrix3::identity() * self.second.trace() - self.second
    }

    /// The symmetric map from a twist `(ω, v)` to its momentum.
    fn spatial(&self) -> Matrix6<f64> {
        let mut spatial = Matrix6::identity() * self.mass;
        spatial.fixed_view_mut::<3, 3>(0, 0).copy_from(&self.inertia());
        spatial.fixed_view_mut::<3, 3>(0, 3).copy_from(&self.first.cross_matrix());
        spatial.fixed_view_mut::<3, 3>(3, 0).copy_from(&-self.first.cross_matrix());
        spatial
    }

    /// The spatial inertia of each parameter alone.
    fn spatial_basis() -> [Matrix6<f64>; 10] {
        let unit = |k| std::array::from_fn::<_, 10, _>(|i| f64::from(i == k));
        std::array::from_fn(|k| Self::of_parameters(&unit(k)).spatial())
    }
}

/// The share of each parameter in a link's inertia about its joint, or its mass on a slider.
pub fn about_joint(link: &Link) -> [f64; 10] {
    let twist = Vector6::from(link.twist());
    Moments::spatial_basis().map(|inertia| twist.dot(&(inertia * twist)))
}

/// The links' parameters as functions of ten weights each, which are zero at the given values:
/// `m = m₀ e^θ`, the centre of mass is `c₀ + ℓ θ`, and the mass has the covariance
/// `(S₀ + ℓ sym θ)² + ε I` about it. Every value is therefore that of some distribution of mass.
#[derive(Clone, Debug, Default)]
pub struct LinkPriors {
    masses: Vec<f64>,
    centres: Vec<f64>,
    spreads: Vec<f64>,
    /// `ℓ`: half of each link's size.
    reaches: Vec<f64>,
    /// For each parameter, whether it stays at zero.
    pub held: Vec<bool>,
}

impl LinkPriors {
    /// A link without mass is given `least_mass` times the mean, and an impossible inertia is
    /// replaced by the nearest possible one.
    pub fn new(mechanism: &Mechanism, least_mass: f64) -> Self {
        let links = &mechanism.links;
        let mean_mass = links.iter().map(|link| link.inertia[0]).sum::<f64>() / links.len() as f64;
        let mut priors = Self::default();
        for (index, link) in links.iter().enumerate() {
            let body = Moments::of_parameters(&link.inertia);
            let per_mass = if body.mass > 1e-30 { body.mass.recip() } else { 0.0 };
            let centre = body.first * per_mass;
            let mut spread = (body.moved(-centre).second * per_mass).symmetric_eigen();
            spread.eigenvalues.apply(|variance| *variance = variance.max(0.0).sqrt());
            let children = links.iter().filter(|child| child.parent == Some(index));
            let distances = children.map(|child| Vector3::from(child.origin).norm());
            let size = distances.fold(centre.norm().max(spread.eigenvalues.norm()), f64::max);
            priors.masses.push(if mean_mass > 0.0 {
                body.mass.max(least_mass * mean_mass)
            } else {
                1.0
            });
            priors.held.extend([false; 10]);
            priors.centres.extend(centre.iter());
            priors.spreads.extend(spread.recompose().iter());
            priors.reaches.push(size / 2.0);
        }
        let largest = priors.reaches.iter().copied().fold(0.0, f64::max);
        let least = if largest > 0.0 { 0.2 * largest } else { 0.1 };
        priors.reaches.iter_mut().for_each(|reach| *reach = reach.max(least));
        priors
    }

    /// The same, with all links held but the last. That one is a payload, of which nothing is known.
    pub fn for_payload(mut self) -> Self {
        let last = self.masses.len() - 1;
        self.held[..10 * last].fill(true);
        self.masses[last] = PAYLOAD_SHARE * self.masses.iter().sum::<f64>();
        self.reaches[last] = self.reaches.iter().copied().fold(0.0, f64::max) / 2.0;
        let spread = Matrix3::identity() * PAYLOAD_SPREAD * self.reaches[last];
        self.spreads[9 * last..].copy_from_slice(spread.as_slice());
        self
    }

    /// The same, with each coordinate of a centre of mass that is zero held there.
    pub fn symmetric(mut self) -> Self {
        for (at, centre) in self.centres.iter().enumerate() {
            self.held[at / 3 * 10 + 1 + at % 3] |= centre.abs() < 1e-6 * self.reaches[at / 3];
        }
        self
    }

    /// The typical size of each parameter.
    pub fn sizes(&self) -> Vec<f64> {
        let link = |(mass, reach): (&f64, &f64)| {
            [0, 1, 1, 1, 2, 2, 2, 2, 2, 2].map(|power| mass * reach.powi(power))
        };
        self.masses.iter().zip(&self.reaches).flat_map(link).collect()
    }

    /// # Shapes
    /// - `weights`, result: `[batch, 10 × links]`
    pub fn parameters(&self, weights: &Tensor<2>) -> Tensor<2> {
        let (batch, links) = (weights.dims()[0], self.masses.len());
        let free: Vec<_> = self.held.iter().map(|&held| f64::from(!held)).collect();
        let weights = &scaled(weights.clone(), &free);
        let of_each = |entries: &[usize]| {
            let places = (0..links).flat_map(|link| entries.iter().map(move |e| 10 * link + e));
            pick(weights, &places.collect::<Vec<_>>())
        };
        let shifted = |start: &[f64], entries: &[usize]| {
            let reaches: Vec<_> =
                self.reaches.iter().flat_map(|&r| vec![r; entries.len()]).collect();
            let values = scaled(of_each(entries), &reaches) + row(start, weights);
            values.reshape([batch * links, entries.len()])
        };
        let mass = scaled(of_each(&[0]).exp(), &self.masses).reshape([batch * links, 1]);
        let centre = shifted(&self.centres, &[1, 2, 3]);
        let spread =
            shifted(&self.spreads, &SYMMETRIC.map(|e| 4 + e)).reshape([batch * links, 3, 3]);
        let second = unfold(spread.clone().matmul(spread) + outer(&centre, &centre));
        let to_inertia = |entry: usize| {
            let second = Matrix3::from_fn(|i, j| f64::from(3 * i + j == entry));
            Moments { second, ..Moments::default() }.parameters()[4..].to_vec()
        };
        let inertia =
            second.matmul(matrix(&(0..9).flat_map(to_inertia).collect::<Vec<_>>(), 9, weights));
        let floor = |reach: &f64| {
            [0, 0, 0, 0, 1, 1, 1, 0, 0, 0].map(|on| f64::from(on) * 1e-8 * reach * reach)
        };
        let floors = row(&self.reaches.iter().flat_map(floor).collect::<Vec<_>>(), weights);
        let floors = floors.expand([batch, 10 * links]).reshape([batch * links, 10]);
        let per_mass = Tensor::cat(vec![mass.ones_like(), centre, inertia], 1) + floors;
        (per_mass * mass).reshape([batch, 10 * links])
    }
}
