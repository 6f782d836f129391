use nalgebra::{Cholesky, Dyn};

use crate::{Matrix, Vector};

/// The minimum of a quadratic over a box.
pub(crate) struct Minimum {
    pub point: Vector,
    /// Whether each coordinate rests on a bound.
    held: Vec<bool>,
    /// The Hessian with the held rows and columns replaced by the identity's.
    factor: Cholesky<f64, Dyn>,
}

impl Minimum {
    /// How the minimum moves when each column of `change` is added to the gradient.
    pub fn sensitivity(&self, change: &Matrix) -> Matrix {
        let mut response = change.map_with_location(|i, _, x| if self.held[i] { 0.0 } else { -x });
        self.factor.solve_mut(&mut response);
        response
    }
}

/// Minimises `½ xᵀ H x + gᵀ x` for `x` within `bounds`, by the primal active-set method.
/// Returns `None` unless `H` is positive definite and `g` is finite.
pub(crate) fn minimise(
    hessian: &Matrix,
    gradient: &Vector,
    bounds: &[[f64; 2]],
) -> Option<Minimum> {
    let size = bounds.len();
    if !gradient.iter().all(|x| x.is_finite()) {
        return None;
    }
    let mut point = Vector::from_fn(size, |i, _| 0.0_f64.clamp(bounds[i][0], bounds[i][1]));
    let mut held = vec![false; size];
    // The method ends by itself; the limit only guards against cycling through round-off.
    let mut releases = 4 * size;
    loop {
        let free = |i: usize, j: usize, x| if held[i] || held[j] { f64::from(i == j) } else { x };
        let factor = hessian.map_with_location(free).cholesky()?;
        let mut step = gradient + hessian * &point;
        step.iter_mut().zip(&held).for_each(|(x, &held)| *x = if held { 0.0 } else { -*x });
        factor.solve_mut(&mut step);

        let wall = |i: usize| bounds[i][usize::from(step[i] > 0.0)];
        let reaches = (0..size).filter(|&i| step[i] != 0.0 && !held[i]);
        let first =
            reaches.map(|i| ((wall(i) - point[i]) / step[i], i)).min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((share, i)) = first.filter(|first| first.0 < 1.0) {
            point.axpy(share, &step, 1.0);
            (point[i], held[i]) = (wall(i), true);
            continue;
        }
        point += step;
        let pulls_inward = |&i: &usize| {
            let slope = gradient[i] + hessian.column(i).dot(&point);
            slope > 0.0 && point[i] > bounds[i][0] || slope < 0.0 && point[i] < bounds[i][1]
        };
        match (0..size).filter(|&i| held[i]).find(pulls_inward) {
            Some(i) if releases > 0 => (held[i], releases) = (false, releases - 1),
            _ => return Some(Minimum { point, held, factor }),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_minimum_meets_the_optimality_conditions() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut draw = || random.random_range(-1.0..1.0_f64);
        let mut held = 0;
        for _ in 0..300 {
            let root = Matrix::from_fn(4, 4, |_, _| draw());
            let hessian = root.tr_mul(&root) + Matrix::identity(4, 4) * 0.01;
            let gradient = Vector::from_fn(4, |_, _| draw());
            let bounds =
                [0.0, 0.5, 1.0, 4.0].map(|reach| [reach, draw()]).map(|[r, c]| [c - r, c + r]);
            let minimum = minimise(&hessian, &gradient, &bounds).unwrap();
            let slope = &gradient + &hessian * &minimum.point;
            for (i, [low, high]) in bounds.into_iter().enumerate() {
                let moved = (minimum.point[i] - slope[i]).clamp(low, high);
                assert!((moved - minimum.point[i]).abs() < 1e-9);
            }
            held += minimum.held.iter().filter(|&&held| held).count();
        }
        assert!((400..1100).contains(&held), "{held}");
    }
}
