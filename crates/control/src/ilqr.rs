//! Iterative LQR with bounds on the inputs, after Tassa, Mansard and Todorov, "Control-limited
//! differential dynamic programming", ICRA 2014.

use cotangent_fuse::Stepper;

use crate::box_qp::minimise;
use crate::model::{Linear, Path};
use crate::novelty::{Penalty, Residual};
use crate::{ControlModel, Cost, Matrix, Tangent, Vector};

/// The ratio between the step sizes that a line search tries side by side.
const SHRINK: f64 = 0.6;
/// The damping past which no step is worth trying, as a multiple of the input weights.
const MOST_DAMPING: f64 = 1e8;

/// The running cost of departing from a reference, plus `½ terminal · eᵀQe + multiplierᵀe` for
/// the error `e` of the last state.
pub(crate) struct Problem<'a> {
    /// The wanted states and actuation, and the contact forces that will act.
    pub reference: Path,
    pub cost: &'a Cost,
    pub bounds: &'a [[f64; 2]],
    pub terminal: f64,
    pub multiplier: Vec<f64>,
    /// Whether angles that differ by whole turns are the same.
    pub wrap: bool,
    /// Entries of the state with their limits. Passing one costs `wall` times its weight.
    pub limits: &'a [(usize, [f64; 2])],
    pub wall: f64,
    pub novelty: Option<Penalty<'a>>,
}

/// The change of actuation at one knot: `size · offset + gain · error`.
#[derive(Clone, Debug)]
pub(crate) struct Correction {
    offset: Vector,
    gain: Matrix,
}

/// A motion that obeys the model, and the solver's state around it.
#[derive(Clone, Debug)]
pub(crate) struct Iterate {
    pub path: Path,
    pub cost: f64,
    /// One for each step, or none before the first iteration.
    pub corrections: Vec<Correction>,
    pub damping: f64,
}

impl Iterate {
    /// A first guess, whose states and cost [`Problem::restart`] fills in.
    pub fn guess(path: Path) -> Self {
        Self { path, cost: f64::INFINITY, corrections: Vec::new(), damping: 0.0 }
    }
}

impl Problem<'_> {
    /// For each limit that a state is past, the place in the error and by how much.
    pub fn excesses<'a>(
        &'a self,
        tangent: &'a Tangent,
        state: &'a [f64],
    ) -> impl Iterator<Item = (usize, f64)> + 'a {
        self.limits.iter().filter_map(|&(entry, [low, high])| {
            let excess = state[entry] - state[entry].clamp(low, high);
            (excess != 0.0).then(|| (tangent.places_of(entry).start, excess))
        })
    }

    /// The cost of one knot. The last has no ports.
    fn stage(
        &self,
        tangent: &Tangent,
        knot: usize,
        at: (&[f64], &[f64]),
        error: &mut [f64],
    ) -> f64 {
        tangent.write_error(at.0, self.reference.state(knot), self.wrap, error);
        let state: f64 = error.iter().zip(&self.cost.state).map(|(e, q)| q * e * e).sum();
        if knot == self.reference.steps() {
            let pull: f64 = error.iter().zip(&self.multiplier).map(|(e, m)| e * m).sum();
            return 0.5 * self.terminal * state + pull;
        }
        let past = self.excesses(tangent, at.0).map(|(place, by)| self.cost.state[place] * by * by);
        let state = state + self.wall * past.sum::<f64>();
        let inputs = at.1.iter().zip(self.reference.ports(knot)).zip(&self.cost.input);
        0.5 * (state + inputs.map(|((u, wanted), r)| r * (u - wanted).powi(2)).sum::<f64>())
    }

    /// The cost of a path, without the part that its last state adds.
    pub fn running_cost(&self, tangent: &Tangent, path: &Path) -> f64 {
        let mut error = vec![0.0; tangent.whole_width()];
        (0..path.steps())
            .map(|k| self.stage(tangent, k, (path.state(k), path.ports(k)), &mut error))
            .sum()
    }

    /// Follows the iterate's feedback from `start`, and says whether the motion is finite.
    pub fn restart(&self, model: &mut ControlModel, start: &[f64], iterate: &mut Iterate) -> bool {
        iterate.cost = f64::INFINITY;
        self.search(model, start, iterate, &[0.0])
    }

    /// Gives a guess the feedback of its own linear models, whether or not it obeys the model.
    pub fn stabilise(&self, model: &mut ControlModel, iterate: &mut Iterate) {
        let linear = model.slopes(&iterate.path, self.cost);
        let found = self.sweep(&model.tangent, &linear, iterate);
        iterate.corrections = found.map(|(corrections, _)| corrections).unwrap_or_default();
    }

    /// One iteration with its line search. Returns the fall in cost, which is zero if the next
    /// should be tried with more damping, or `None` if the iterate is as good as it gets.
    pub fn iterate(&self, model: &mut ControlModel, iterate: &mut Iterate) -> Option<f64> {
        let (before, start) = (iterate.cost, iterate.path.state(0).to_vec());
        let linear = model.linearise(&iterate.path);
        if let Some((corrections, promise)) = self.sweep(&model.tangent, &linear, iterate) {
            iterate.corrections = corrections;
            let sizes: [f64; Stepper::LANES] = std::array::from_fn(|lane| SHRINK.powi(lane as i32));
            if self.search(model, &start, iterate, &sizes) {
                let fall = before - iterate.cost;
                iterate.damping = match fall / promise {
                    0.5.. => iterate.damping / 5.0,
                    0.1.. => iterate.damping,
                    _ => (3.0 * iterate.damping).clamp(0.1, MOST_DAMPING),
                };
                return Some(fall);
            }
            // What is left to gain is below the round-off of a rollout in f32.
            if promise < 1e-6 * before.abs() + 1e-12 {
                return None;
            }
        }
        iterate.damping = (10.0 * iterate.damping).clamp(1.0, MOST_DAMPING);
        (iterate.damping < MOST_DAMPING).then_some(0.0)
    }

    /// The backward pass: the corrections that minimise the cost's quadratic model, and the fall
    /// in cost that it promises.
    fn sweep(
        &self,
        tangent: &Tangent,
        linear: &[Linear],
        Iterate { path, damping, .. }: &Iterate,
    ) -> Option<(Vec<Correction>, f64)> {
        let q = self.cost.padded(tangent.whole_width());
        let weighted_error = |knot: usize| {
            let mut error = Vector::zeros(q.len());
            let reference = self.reference.state(knot);
            tangent.write_error(path.state(knot), reference, self.wrap, error.as_mut_slice());
            error.component_mul(&q)
        };
        let mut slope = weighted_error(path.steps()) * self.terminal;
        slope.iter_mut().zip(&self.multiplier).for_each(|(slope, pull)| *slope += pull);
        let mut curvature = Matrix::from_diagonal(&(&q * self.terminal));
        let (mut corrections, mut promise) = (Vec::with_capacity(linear.len()), 0.0);
        let mut room = self.bounds.to_vec();
        let residuals = self.novelty.map(|penalty| penalty.linearised(tangent, self.cost, path));

        for (knot, Linear { a, b }) in linear.iter().enumerate().rev() {
            let (inputs, wanted) = (path.ports(knot), self.reference.ports(knot));
            let (curved_a, mut gradient) = (curvature.tr_mul(a), b.tr_mul(&slope));
            let (mut mixed, mut hessian) = (b.tr_mul(&curved_a), b.tr_mul(&curvature.tr_mul(b)));
            let residual = residuals.as_ref().and_then(|all| all[knot].as_ref());
            if let Some(Residual { value, by_error, by_input }) = residual {
                gradient += by_input * *value;
                hessian += by_input * by_input.transpose();
                mixed += by_input * by_error.transpose();
            }
            for (i, r) in self.cost.input.iter().enumerate() {
                gradient[i] += r * (inputs[i] - wanted[i]);
                hessian[(i, i)] += r * (1.0 + damping);
                room[i] = self.bounds[i].map(|bound| bound - inputs[i]);
            }
            let minimum = minimise(&hessian, &gradient, &room)?;
            let (gain, offset) = (minimum.sensitivity(&mixed), minimum.point);
            promise -= offset.dot(&gradient) + 0.5 * offset.dot(&(&hessian * &offset));

            // The terms in `hessian · offset + gradient` vanish: each row of it or of the gain is zero.
            slope = weighted_error(knot) + a.tr_mul(&slope) + mixed.tr_mul(&offset);
            let shorter = a.tr_mul(&curved_a) + mixed.tr_mul(&gain);
            curvature = (shorter.transpose() + shorter) * 0.5;
            (0..q.len()).for_each(|i| curvature[(i, i)] += q[i]);
            if let Some(Residual { value, by_error, .. }) = residual {
                slope += by_error * *value;
                curvature += by_error * by_error.transpose();
            }
            for (place, excess) in self.excesses(tangent, path.state(knot)) {
                slope[place] += self.wall * q[place] * excess;
                curvature[(place, place)] += self.wall * q[place];
            }
            corrections.push(Correction { offset, gain });
        }
        corrections.reverse();
        promise.is_finite().then_some((corrections, promise))
    }

    /// The forward pass, with one step size in each SIMD lane. Keeps the cheapest motion if it
    /// beats the iterate's, and says whether it did.
    fn search(
        &self,
        model: &mut ControlModel,
        start: &[f64],
        old: &mut Iterate,
        sizes: &[f64],
    ) -> bool {
        let ControlModel { tangent, backend, .. } = model;
        let (path, steps, lanes) = (&old.path, old.path.steps(), sizes.len());
        let (state_width, width) = (path.state_width, path.state_width + path.port_width);
        let mut history = vec![0.0; steps * lanes * width];
        let (mut states, mut costs) = (start.repeat(lanes), vec![0.0; lanes]);
        let mut error = vec![0.0; tangent.whole_width()];
        backend.centre(start);

        for (knot, arguments) in history.chunks_mut(lanes * width).enumerate() {
            let samples = arguments.chunks_mut(width).zip(states.chunks(state_width));
            for (lane, (sample, state)) in samples.enumerate() {
                sample[..state_width].copy_from_slice(state);
                let ports = &mut sample[state_width..];
                ports.copy_from_slice(self.reference.ports(knot));
                tangent.write_error(state, path.state(knot), self.wrap, &mut error);
                for (i, &[low, high]) in self.bounds.iter().enumerate() {
                    let change =
                        old.corrections.get(knot).map_or(0.0, |Correction { offset, gain }| {
                            let feedback = error.iter().enumerate().map(|(j, e)| gain[(i, j)] * e);
                            sizes[lane] * offset[i] + feedback.sum::<f64>()
                        });
                    ports[i] = (path.ports(knot)[i] + change).clamp(low, high);
                }
                costs[lane] += self.stage(tangent, knot, (state, ports), &mut error);
            }
            backend.step(arguments, &mut states);
        }
        for (cost, state) in costs.iter_mut().zip(states.chunks(state_width)) {
            *cost += self.stage(tangent, steps, (state, &[]), &mut error);
        }
        if let Some(penalty) = self.novelty {
            let samples = history.chunks(width).map(|sample| sample.split_at(state_width));
            for (at, residual) in penalty.residuals(tangent, samples).into_iter().enumerate() {
                costs[at % lanes] += 0.5 * residual * residual;
            }
        }

        let better = (0..lanes).filter(|&lane| costs[lane].is_finite() && costs[lane] < old.cost);
        let Some(best) = better.min_by(|&a, &b| costs[a].total_cmp(&costs[b])) else {
            return false;
        };
        let Path { states: kept, ports, .. } = &mut old.path;
        kept.clear();
        ports.clear();
        for sample in history.chunks(width).skip(best).step_by(lanes) {
            kept.extend(&sample[..state_width]);
            ports.extend(&sample[state_width..]);
        }
        kept.extend(&states[best * state_width..][..state_width]);
        old.cost = costs[best];
        true
    }
}
