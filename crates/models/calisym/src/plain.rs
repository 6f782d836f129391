use std::f64::consts::TAU;

use burn::prelude::*;
use cotangent_core::ops::{columns, row, unit, values};
use cotangent_core::state::BlockKind;
use cotangent_core::{ModelError, Normalisation, Origin, Plant, Scaling, Shift, Transitions};
use cotangent_sympnet::PhasePoint;

/// The paper's section: `Q = (q, 0, 0, f)`, `P = (0, p, u, 0)` for positions `q`, velocities `p`,
/// actuation `u` and contact forces `f`, all standardised. The zeros are the fibres.
///
/// Angles enter on the branch nearest their circular mean and quaternions with `w ≥ 0`, so a
/// prediction does not depend on how the log wrote them.
#[derive(Clone, Debug)]
pub(crate) struct PlainSection {
    pub plant: Plant,
    scaling: Scaling,
    /// 1 for each entry of (state, ports) that goes into `Q`, and 0 for each that goes into `P`.
    in_q: Vec<f64>,
}

impl PlainSection {
    /// The input scaling covers (state, ports). The output has the same scale, so needs none.
    pub fn normalisation(plant: &Plant, data: &Transitions) -> Normalisation {
        let mean = |of: Tensor<2>| of.mean_dim(0);
        let centres = values(mean(data.state.clone().sin()).atan2(mean(data.state.clone().cos())));
        let mut input = Scaling::of(base(plant, &centres, &data.state, data.ports.clone()).0);
        for placed in plant.system.blocks().filter(|p| p.block.kind == BlockKind::Revolute) {
            placed.position.for_each(|angle| input.mean[angle] = centres[angle]);
        }
        Normalisation::new(input, Scaling { mean: Vec::new(), std: Vec::new() })
    }

    pub fn new(plant: &Plant, normalisation: &Normalisation) -> Result<Self, ModelError> {
        let system = &plant.system;
        let mut in_q = vec![0.0; system.state_width() + system.actuation().len()];
        system.blocks().for_each(|placed| in_q[placed.position].fill(1.0));
        in_q.resize(system.state_width() + system.port_width(), 1.0);
        let has_outputs = system.blocks().any(|placed| placed.block.kind == BlockKind::Output);
        ModelError::check(!has_outputs, "lift", "\"plain\" takes no output block")?;
        normalisation.check(in_q.len(), 0)?;
        Ok(Self { plant: plant.clone(), scaling: normalisation.input.clone(), in_q })
    }

    pub fn half_dim(&self) -> usize {
        self.in_q.len()
    }

    pub fn origin(&self) -> Origin {
        let Scaling { mean, std } = &self.scaling;
        Origin::periodic(&self.plant.system, |entry| Shift::for_length(mean[entry], std[entry]))
    }

    pub fn measured_from(&self, datum: &[f64]) -> Self {
        let (mut moved, origin) = (self.clone(), self.origin());
        let lengths = (0..self.plant.system.state_width())
            .filter(|&entry| origin.shift(entry) != Shift::Turns);
        lengths.for_each(|entry| moved.scaling.mean[entry] -= datum[entry]);
        moved
    }

    pub fn lift(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> PhasePoint {
        let base = self.scaling.standardise(base(&self.plant, &self.scaling.mean, state, ports).0);
        let (in_q, in_p) = self.masks(state);
        PhasePoint { q: base.clone() * in_q, p: base * in_p }
    }

    /// The next state and the fibres.
    pub fn project(
        &self,
        state: &Tensor<2>,
        start: &PhasePoint,
        end: &PhasePoint,
    ) -> (Tensor<2>, Tensor<2>) {
        let (in_q, in_p) = self.masks(state);
        let moved = (end.q.clone() - start.q.clone()) * in_q.clone()
            + (end.p.clone() - start.p.clone()) * in_p.clone();
        let change = moved * row(&self.scaling.std, state);
        let mut signs = base(&self.plant, &self.scaling.mean, state, None).1.into_iter();
        let mut parts = Vec::new();
        for placed in self.plant.system.blocks() {
            let next = |range: std::ops::Range<usize>| {
                columns(state, range.clone()) + columns(&change, range)
            };
            let first = placed.position.start;
            match (placed.block.kind, signs.next().flatten()) {
                (_, Some(sign)) => {
                    let turn = columns(&change, first + 3..first + 7) * sign;
                    let attitude = unit(columns(state, first + 3..first + 7) + turn);
                    parts.extend([next(first..first + 3), attitude]);
                }
                (BlockKind::Sphere, _) => parts.push(unit(next(placed.position))),
                _ => parts.push(next(placed.position)),
            }
            parts.push(next(placed.velocity));
        }
        (Tensor::cat(parts, 1), end.q.clone() * in_p + end.p.clone() * in_q)
    }

    fn masks(&self, like: &Tensor<2>) -> (Tensor<2>, Tensor<2>) {
        let in_p: Vec<_> = self.in_q.iter().map(|in_q| 1.0 - in_q).collect();
        (row(&self.in_q, like), row(&in_p, like))
    }
}

/// (state, ports) with angles within π of `centres` and quaternions with `w ≥ 0`, and for each
/// block the sign that its quaternion was multiplied by, if it has one.
fn base(
    plant: &Plant,
    centres: &[f64],
    state: &Tensor<2>,
    ports: Option<Tensor<2>>,
) -> (Tensor<2>, Vec<Option<Tensor<2>>>) {
    let (mut parts, mut signs) = (Vec::new(), Vec::new());
    for placed in plant.system.blocks() {
        if placed.position.is_empty() {
            parts.push(columns(state, placed.velocity));
            signs.push(None);
            continue;
        }
        let position = columns(state, placed.position.clone());
        let mut sign = None;
        match placed.block.kind {
            BlockKind::Revolute => {
                let away = position.clone() - row(&centres[placed.position], state);
                parts.push(position - (away.detach() * TAU.recip()).round() * TAU);
            }
            BlockKind::Body(_) => {
                let w = columns(&position, 3..4);
                let flip = sign.insert(w.ones_like().mask_fill(w.lower_scalar(0.0), -1.0));
                parts.extend([columns(&position, 0..3), columns(&position, 3..7) * flip.clone()]);
            }
            BlockKind::Prismatic | BlockKind::Sphere | BlockKind::Output => parts.push(position),
        }
        parts.push(columns(state, placed.velocity));
        signs.push(sign);
    }
    parts.extend(ports);
    (Tensor::cat(parts, 1), signs)
}
