//! Mass matrices that are positive definite for all weights, each with the forces that follow
//! from its dependence on the position.

use burn::prelude::*;
use cotangent_core::linalg::Cholesky;
use cotangent_core::ops::{columns, row};

use crate::learned::Local;
use crate::tensors::{
    apply, apply_transposed, column, diagonal, fold, lower, outer, packed, pick, repeated, scaled,
    square, triangle, unfold,
};

/// A pivot of a linear mass matrix is raised once it falls under this share of the joint's scale.
const LEAST_PIVOT: f64 = 1e-4;

/// A mass matrix at a batch of states.
pub struct Inertia {
    /// `[batch, joints, joints]`
    pub matrix: Tensor<3>,
    /// `Ṁ v − ½ ∇(vᵀ M v)`
    pub bias: Tensor<2>,
    /// The factor, where it is known more accurately than `matrix` would give it.
    factor: Option<Cholesky>,
    /// The pivots of a linear mass matrix before any is raised.
    pub pivots: Vec<Tensor<2>>,
}

impl Inertia {
    pub fn new(matrix: Tensor<3>, bias: Tensor<2>) -> Self {
        Self { matrix, bias, factor: None, pivots: Vec::new() }
    }

    /// A constant matrix with the diagonal `[1, joints]`.
    pub fn constant(entries: Tensor<2>, v: &Tensor<2>) -> Self {
        Self::new(diagonal(&entries.expand(v.dims())), v.zeros_like())
    }

    /// `L Lᵀ`, where `L` is `diag(offset)` plus a learned lower triangle with rows of size `roots`.
    pub fn of_factor(offset: Tensor<2>, learned: &Local, roots: &[f64], v: &Tensor<2>) -> Self {
        let n = roots.len();
        let sizes: Vec<_> = triangle(n).map(|(i, _)| roots[i]).collect();
        let factor = diagonal(&offset) + lower(&scaled(learned.value(), &sizes), n);
        let rate = lower(&scaled(learned.rate(v), &sizes), n);
        let image = apply_transposed(&factor, v);
        let places: Vec<_> = triangle(n).map(|(i, j)| i * n + j).collect();
        let slope = learned.gradient(scaled(pick(&unfold(outer(v, &image)), &places), &sizes));
        let bias = apply(&rate, &image) + apply(&factor, &apply_transposed(&rate, v)) - slope;
        Self::new(factor.clone().matmul(factor.swap_dims(1, 2)), bias)
    }

    /// `R (I + A) R` with `R = diag(roots)`, for the symmetric `A` with the given lower triangle
    /// and its derivatives `[batch, joints, entries]`.
    ///
    /// A pivot `d` of the Cholesky factorisation that falls under `f` is replaced by
    /// `√(d² + (f − d)²)`, which adds to the diagonal and is smooth to first order. The
    /// derivatives follow the replacement, so the result is still a Lagrangian system.
    pub fn of_entries(entries: Tensor<2>, slopes: Tensor<3>, roots: &[f64], v: &Tensor<2>) -> Self {
        let n = roots.len();
        let identity: Vec<_> = triangle(n).map(|(i, j)| f64::from(i == j)).collect();
        let mut entries = Dual::list(&(row(&identity, v) + entries), &slopes);
        let mut rest = entries.clone();
        let mut factor = vec![None; rest.len()];
        let mut pivots = Vec::new();
        for j in 0..n {
            let pivot = rest[packed(j, j)].clone();
            let raised = pivot.raised();
            entries[packed(j, j)] = entries[packed(j, j)].minus(&pivot.minus(&raised));
            pivots.push(pivot.value);
            let root = raised.value.clone().sqrt();
            factor[packed(j, j)] = Some(root.clone() * roots[j]);
            for i in j + 1..n {
                factor[packed(i, j)] =
                    Some(rest[packed(i, j)].value.clone() / root.clone() * roots[i]);
                let ratio = rest[packed(i, j)].over(&raised);
                for k in j + 1..=i {
                    rest[packed(i, k)] =
                        rest[packed(i, k)].minus(&ratio.times(&rest[packed(k, j)]));
                }
            }
        }

        let sizes: Vec<_> = triangle(n).map(|(i, j)| roots[i] * roots[j]).collect();
        let symmetric = |entries| square(&scaled(entries, &sizes), n, |i, j| Some(packed(i, j)));
        let (values, slopes) = entries.into_iter().map(|entry| (entry.value, entry.slope)).unzip();
        let slopes = fold(Tensor::cat(slopes, 1), sizes.len());
        let halves: Vec<_> = triangle(n).map(|(i, j)| if i == j { 0.5 } else { 1.0 }).collect();
        let places: Vec<_> = triangle(n).map(|(i, j)| i * n + j).collect();
        let momentum = scaled(v.clone(), roots);
        let pairs = scaled(pick(&unfold(outer(&momentum, &momentum)), &places), &halves);
        let entry = |i, j| factor[packed(i, j)].take().expect("each entry is asked for once");
        Self {
            matrix: symmetric(Tensor::cat(values, 1)),
            bias: apply(&symmetric(apply(&slopes, v)), v) - apply_transposed(&slopes, &pairs),
            factor: Some(Cholesky::from_factor(n, entry)),
            pivots,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.matrix + other.matrix, self.bias + other.bias)
    }

    pub fn factor(self) -> Cholesky {
        let (n, entries) = (self.matrix.dims()[1], unfold(self.matrix));
        let rows = || (0..n).map(|i| columns(&entries, i * n..(i + 1) * n)).collect::<Vec<_>>();
        self.factor.unwrap_or_else(|| Cholesky::of_rows(&rows()))
    }
}

/// The inverse `Uᵀ U` of a mass matrix, for many solves with one matrix.
pub struct Inverse {
    /// `U`, `[batch, speeds, speeds]`. It has a zero wherever two joints are on different limbs.
    pub factor: Tensor<3>,
}

impl Inverse {
    /// Gaussian elimination of the speeds in this `order`, beside an identity matrix.
    pub fn new(matrix: Tensor<3>, order: &[usize]) -> Self {
        let (n, like) = (order.len(), unfold(matrix.clone()));
        let identity = diagonal(&repeated(&vec![1.0; n], &like));
        let (mut rest, mut is_left) = (Tensor::cat(vec![matrix, identity], 2), vec![1.0; n]);
        let mut rows = Vec::new();
        for &pivot in order {
            is_left[pivot] = 0.0;
            let own = unfold(rest.clone().narrow(1, pivot, 1));
            let own = column(&own, pivot).sqrt().recip() * own;
            rest = rest - outer(&scaled(columns(&own, 0..n), &is_left), &own);
            rows.push(columns(&own, n..2 * n));
        }
        Self { factor: fold(Tensor::cat(rows, 1), n) }
    }

    pub fn diagonal(&self) -> Tensor<2> {
        unfold(self.factor.clone().square().sum_dim(1))
    }

    pub fn solve(&self, force: &Tensor<2>) -> Tensor<2> {
        apply_transposed(&self.factor, &apply(&self.factor, force))
    }
}

/// A number, `[batch, 1]`, and its gradient by the position, `[batch, joints]`.
#[derive(Clone)]
struct Dual {
    value: Tensor<2>,
    slope: Tensor<2>,
}

impl Dual {
    fn list(values: &Tensor<2>, slopes: &Tensor<3>) -> Vec<Self> {
        let slope = |entry| unfold(slopes.clone().narrow(2, entry, 1));
        (0..values.dims()[1]).map(|e| Self { value: column(values, e), slope: slope(e) }).collect()
    }

    fn minus(&self, other: &Self) -> Self {
        let (a, b) = (self.clone(), other.clone());
        Self { value: a.value - b.value, slope: a.slope - b.slope }
    }

    fn times(&self, other: &Self) -> Self {
        let (a, b) = (self.clone(), other.clone());
        Self {
            value: a.value.clone() * b.value.clone(),
            slope: a.slope * b.value + b.slope * a.value,
        }
    }

    fn over(&self, other: &Self) -> Self {
        let (a, b) = (self.clone(), other.clone());
        let value = a.value / b.value.clone();
        Self { slope: (a.slope - b.slope * value.clone()) / b.value, value }
    }

    fn raised(&self) -> Self {
        let shortfall = (LEAST_PIVOT - self.value.clone()).clamp_min(0.0);
        let value = (self.value.clone().square() + shortfall.clone().square()).sqrt();
        Self {
            slope: self.slope.clone() * ((self.value.clone() - shortfall) / value.clone()),
            value,
        }
    }
}
