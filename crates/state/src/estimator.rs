//! The causal estimate of a state, from a model's prediction and one row of a log.

use std::ops::Range;

use crate::{BlockKind, Frame, System};

/// The spans after which the estimate has forgotten how it started.
const SETTLING_SPANS: usize = 4;

/// Corrects a model's prediction of a state by what was measured.
///
/// What is measured together with its velocity is taken as it is. A position whose velocity is not
/// measured goes through a Kalman filter in which the model supplies the acceleration: with the
/// error `e` of the predicted position, the position gains `α e` and the velocity `β e / period`.
/// After `n` rows, `α = 2 (2 n − 1) / (n (n + 1))` and `β = 6 / (n (n + 1))`. Those are the gains
/// of a least-squares line through the rows, and they stop falling at `n = span`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimator {
    /// The entries of the state that are not measured, all of them velocities.
    pub entries: Vec<usize>,
    /// The rows over which noise is averaged, at least 2. More resist noise and rely more on the model.
    pub span: usize,
    /// The rows over which a joint's measured velocity is averaged with the model's. Under 2, it is
    /// taken as it is.
    pub averaged: usize,
}

impl Estimator {
    /// The earlier rows that an estimate needs.
    pub fn memory(&self) -> usize {
        let span = if self.entries.is_empty() { 0 } else { self.span.max(2) };
        SETTLING_SPANS * span.max(self.averaged.saturating_sub(1))
    }

    /// Corrects `state`, the prediction for the row that `measured` holds. That row is the
    /// `count`-th of the estimate, where the first was taken as it is. Entries of `state` past the
    /// system's are left alone.
    pub fn correct(
        &self,
        (system, period): (&System, f64),
        state: &mut [f64],
        measured: &[f64],
        count: usize,
    ) {
        let n = count.min(self.span).max(2) as f64;
        let (alpha, beta) = (2.0 * (2.0 * n - 1.0) / (n * n + n), 6.0 / (n * n + n) / period);
        // Returns the errors of positions that were filtered, and not just replaced.
        let filter = |state: &mut [f64], position: Range<usize>, velocity: Range<usize>| {
            if !self.entries.contains(&velocity.start) {
                position.chain(velocity).for_each(|entry| state[entry] = measured[entry]);
                return None;
            }
            let errors: Vec<_> = position.clone().map(|at| measured[at] - state[at]).collect();
            position.zip(&errors).for_each(|(entry, error)| state[entry] += alpha * error);
            Some(errors)
        };
        let push = |state: &mut [f64], first: usize, by: &[f64]| {
            state[first..].iter_mut().zip(by).for_each(|(rate, by)| *rate += beta * by);
        };
        for placed in system.blocks() {
            let (q, v) = (placed.position.start, placed.velocity.start);
            let BlockKind::Body(body) = placed.block.kind else {
                let is_joint =
                    matches!(placed.block.kind, BlockKind::Revolute | BlockKind::Prismatic);
                let rows = count.min(self.averaged) as f64;
                let blend = |at: usize| state[at] + (measured[at] - state[at]) / rows;
                let averaged: Vec<_> = placed
                    .velocity
                    .clone()
                    .filter(|at| is_joint && rows > 1.0 && !self.entries.contains(at))
                    .map(blend)
                    .collect();
                let errors = filter(state, placed.position.clone(), placed.velocity);
                state[v..][..averaged.len()].copy_from_slice(&averaged);
                push(state, v, &errors.unwrap_or_default());
                if placed.block.kind == BlockKind::Sphere {
                    normalise(&mut state[placed.position]);
                }
                continue;
            };
            let attitude = [3, 4, 5, 6].map(|k| measured[q + k]);
            let in_frame = |frame: Frame, [x, y, z]: [f64; 3]| match frame {
                Frame::World => [x, y, z],
                Frame::Body => {
                    vector(product(product(conjugate(attitude), [0.0, x, y, z]), attitude))
                }
            };
            if let Some(e) = filter(state, q..q + 3, v..v + 3) {
                push(state, v, &in_frame(body.velocity_frame, [e[0], e[1], e[2]]));
            }
            if let Some(e) = filter(state, q + 3..q + 7, v + 3..v + 6) {
                let turn = vector(product([e[0], e[1], e[2], e[3]], conjugate(attitude)));
                push(state, v + 3, &in_frame(body.angular_velocity_frame, turn.map(|x| 2.0 * x)));
            }
            normalise(&mut state[q + 3..q + 7]);
        }
    }
}

fn normalise(values: &mut [f64]) {
    let length = values.iter().map(|x| x * x).sum::<f64>().sqrt();
    values.iter_mut().for_each(|x| *x /= length);
}

fn vector([_, x, y, z]: [f64; 4]) -> [f64; 3] {
    [x, y, z]
}

fn conjugate([w, x, y, z]: [f64; 4]) -> [f64; 4] {
    [w, -x, -y, -z]
}

fn product([a, b, c, d]: [f64; 4], [w, x, y, z]: [f64; 4]) -> [f64; 4] {
    [
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Block, Body};

    #[test]
    fn with_a_coasting_model_it_is_the_least_squares_line() {
        let block = Block::new(BlockKind::Prismatic, &["x"], &["v"]);
        let system = System::new::<&str>(vec![block], &[], &[]).unwrap();
        let (estimator, rows) =
            (Estimator { entries: vec![1], span: 8, averaged: 1 }, [0.3, 1.1, 1.7, 3.4, 3.9]);
        let mut state = [rows[0], 0.0];
        for (count, &row) in (2..).zip(&rows[1..]) {
            state[0] += 0.5 * state[1];
            estimator.correct((&system, 0.5), &mut state, &[row, 0.0], count);
        }
        let slope = (0..5).map(|k| (k as f64 - 2.0) * rows[k]).sum::<f64>() / 10.0;
        let end = rows.iter().sum::<f64>() / 5.0 + 2.0 * slope;
        assert!((state[0] - end).abs() < 1e-12 && (state[1] - 2.0 * slope).abs() < 1e-12);
    }

    #[test]
    fn a_noisy_velocity_is_averaged_and_its_position_is_not() {
        let system =
            System::new::<&str>(vec![Block::new(BlockKind::Revolute, &["q"], &["v"])], &[], &[]);
        let mut state = [0.0, 1.0];
        Estimator { entries: Vec::new(), span: 2, averaged: 4 }.correct(
            (&system.unwrap(), 0.1),
            &mut state,
            &[0.5, 3.0],
            9,
        );
        assert_eq!(state, [0.5, 1.5]);
    }

    #[test]
    fn a_bodys_rates_are_found_in_its_own_axes() {
        let kind = BlockKind::Body(Body { velocity_frame: Frame::Body, ..Body::default() });
        let names = ["x", "y", "z", "qw", "qx", "qy", "qz", "u", "v", "w", "p", "q", "r"];
        let system =
            System::new::<&str>(vec![Block::new(kind, &names[..7], &names[7..])], &[], &[]);
        // The body faces the world's y axis, moves along it at 2 m/s, and rolls at 1 rad/s.
        let facing = [0.5_f64.sqrt(), 0.0, 0.0, 0.5_f64.sqrt()];
        let rolled = product(facing, [0.0005_f64.cos(), 0.0005_f64.sin(), 0.0, 0.0]);
        let mut state = [&[0.0; 3][..], &facing, &[0.0; 6]].concat();
        let measured = [&[0.0, 0.002, 0.0][..], &rolled, &[0.0; 6]].concat();
        let estimator = Estimator { entries: (7..13).collect(), span: 2, averaged: 1 };
        estimator.correct((&system.unwrap(), 0.001), &mut state, &measured, 2);
        for (found, right) in state[7..].iter().zip([2.0, 0.0, 0.0, 1.0, 0.0, 0.0]) {
            assert!((found - right).abs() < 1e-5, "{state:?}");
        }
    }
}
