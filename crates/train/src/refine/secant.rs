//! Cheap steps that reuse the factorisation of a Levenberg–Marquardt step.
//!
//! A Gauss–Newton matrix costs as much as dozens of gradients, and a network's loss has curved
//! valleys in which one step with it gets only a short way. These steps go on along the valley:
//! L-BFGS whose first guess at the inverse Hessian is that damped matrix.

use faer::Col;

use super::trial::{Loss, Trial};
use crate::Cholesky;

/// The factor by which a step that does not lower the loss is shortened, and the least share of
/// its length that is tried.
const SHORTEN: (f64, f64) = (0.3, 0.05);

/// A move, the change of the gradient over it, and their product.
struct Secant(Col<f64>, Col<f64>, f64);

/// Goes on from `here`, which was reached from `before`, with at most `gradients` evaluations.
pub(super) fn follow(
    loss: &Loss,
    factor: &Cholesky,
    [before, mut here]: [Trial; 2],
    gradients: usize,
) -> Trial {
    let mut secants: Vec<_> = secant(&before, &here).into_iter().collect();
    let mut length = 1.0;
    for _ in 0..gradients {
        let change = direction(factor, &secants, &here.gradient) * length;
        match here.moved(loss, &change) {
            Some(next) => {
                secants.extend(secant(&here, &next));
                (here, length) = (next, 1.0);
            }
            None if length * SHORTEN.0 < SHORTEN.1 => break,
            None => length *= SHORTEN.0,
        }
    }
    here
}

/// `None` where the loss is not convex along the move.
fn secant(from: &Trial, to: &Trial) -> Option<Secant> {
    let step = Col::from_fn(to.weights.len(), |i| f64::from(to.weights[i] - from.weights[i]));
    let bend = &to.gradient - &from.gradient;
    let product = dot(&step, &bend);
    (product > 0.0).then_some(Secant(step, bend, product))
}

/// The two-loop recursion (Nocedal and Wright, *Numerical Optimization*, algorithm 7.4).
fn direction(factor: &Cholesky, secants: &[Secant], gradient: &Col<f64>) -> Col<f64> {
    let (mut rest, mut shares) = (-gradient, Vec::new());
    for Secant(step, bend, product) in secants.iter().rev() {
        let share = dot(step, &rest) / product;
        rest -= bend * share;
        shares.push(share);
    }
    let mut direction = factor.solve(&rest);
    for (Secant(step, bend, product), share) in secants.iter().zip(shares.into_iter().rev()) {
        direction += step * (share - dot(bend, &direction) / product);
    }
    direction
}

fn dot(a: &Col<f64>, b: &Col<f64>) -> f64 {
    a.iter().zip(b.iter()).map(|(a, b)| a * b).sum()
}
