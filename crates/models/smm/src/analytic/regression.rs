//! The equation of motion as a linear equation in the physical parameters.

use burn::prelude::*;
use cotangent_core::ops::{in_f64, matrix, row, tanh, values};

use super::parameters::joined;
use super::{Analytic, host};
use crate::tensors::{diagonal, fold, outer, repeated, unfold};
use crate::{Kind, Smm};

/// A contact may bear a force from this gap on, in m or rad, besides what it travels in an interval.
const NEAR: f64 = 0.006;

/// The parameters `π` of a model whose parts are all formulas, and which is therefore
/// `Y(q, v, q̈, u) π = 0`.
///
/// They are functions of the model's first weights, which are zero at the given values and keep `π`
/// physically possible.
#[derive(Debug)]
#[doc(hidden)]
pub struct Regression {
    analytic: Analytic,
}

impl Regression {
    /// How many of the model's weights determine `π`.
    pub fn weight_count(&self) -> usize {
        self.analytic.layout.weight_count()
    }

    /// For each of those weights, the entries of `π` that it acts on.
    pub fn reaches(&self) -> Vec<std::ops::Range<usize>> {
        let layout = &self.analytic.layout;
        let mut end = layout.given_links.len();
        let link = |weight: usize| weight / 10 * 10..weight / 10 * 10 + 10;
        let mut reaches: Vec<_> = (0..layout.link_weight_count()).map(link).collect();
        for group in layout.groups.iter().flatten() {
            reaches.extend((end..end + group.weight_count()).map(|at| at..at + 1));
            end += group.given.len();
        }
        if layout.anchor.is_some() || layout.subspace.is_some() {
            reaches.fill(0..end);
        }
        reaches
    }

    /// `π`, in the order of [`Smm::parameters`], for each of `rows` row-major sets of weights, of
    /// which there must be at least one in a set.
    pub fn parameters(&self, weights: &[f64], rows: usize) -> Vec<f64> {
        let physical = self.analytic.layout.physical(&matrix(weights, rows, &host(&[0.0])));
        joined(physical).map(values).unwrap_or_default()
    }
}

impl Smm {
    /// The regression form, if the mass matrix and the potential come from one set of links, no
    /// part but a residual is learned, and the state holds velocities. Residuals are left out.
    #[doc(hidden)]
    pub fn regression(&self) -> Option<Regression> {
        let config = &self.setup.config;
        let linear = config.mass.kind.is_formula()
            && [config.mass.kind, Kind::Absent].contains(&config.potential.kind)
            && !config.input.kind.is_learned()
            && !config.force.kind.is_learned()
            && !self.setup.joints.momentum;
        linear.then(|| Regression { analytic: in_f64(&self.analytic) })
    }

    /// `Yᵀ` at the middle of each logged interval of the given duration, whose ends give `q̈`. Its
    /// columns are a floating base's six equations, and then the joints'.
    ///
    /// With it come the directions `[batch, any, equations]` in which predicted contact may have
    /// pushed, and in which the equation therefore says nothing. Some of them are zero.
    ///
    /// # Shapes
    /// - `state`, `next`: `[batch, state_width]`
    /// - `ports`: `[batch, port_width]`
    /// - `Yᵀ`: `[batch, parameters, equations]`
    #[doc(hidden)]
    pub fn regressors(
        &self,
        state: &Tensor<2>,
        ports: Option<&Tensor<2>>,
        next: &Tensor<2>,
        duration: f64,
    ) -> (Tensor<3>, Option<Tensor<3>>) {
        let (setup, groups, joints) =
            (&self.setup, &self.analytic.layout.groups, &self.setup.joints);
        let stance = self.phase(&((state.clone() + next.clone()) / 2.0)).0;
        let [before, after] = [state, next].map(|end| self.phase(end).1);
        let (speeds, rates) = ((before.clone() + after.clone()) / 2.0, (after - before) / duration);
        let (pose, v, n) = (self.pose(&stance), joints.of_joints(&speeds), joints.count());
        let [batch, width] = speeds.dims();

        // Rows over the joints, as rows over all equations.
        let widened = |rows: Tensor<3>| {
            let count = rows.dims()[1];
            joints.with_base(rows.reshape([batch * count, n])).reshape([batch, count, width])
        };
        let on_joints = |x: Tensor<2>| Some(widened(diagonal(&x)));
        let on_each = |ports: &Tensor<2>| {
            let pushes = outer(&unfold(diagonal(&-v.ones_like())), ports);
            let count = ports.dims()[1];
            widened(pushes.reshape([batch, n, n, count]).swap_dims(2, 3).reshape([
                batch,
                n * count,
                n,
            ]))
        };
        let loaded = |offsets: Option<&Tensor<2>>| self.loads(pose.as_ref()?, ports?, offsets);
        let of_points = |count: usize| {
            let moved = |entry: usize| {
                let unit =
                    row(&(0..count).map(|at| f64::from(at == entry)).collect::<Vec<_>>(), state);
                Some(loaded(None)? - loaded(Some(&unit))?)
            };
            Some(fold(Tensor::cat((0..count).map(moved).collect::<Option<_>>()?, 1), count))
        };
        let of_group = |(index, count): (usize, usize)| match index {
            0 => on_joints(joints.of_joints(&rates)),
            1 => on_joints(v.clone()),
            2 => on_joints(tanh(v.clone() / self.analytic.coulomb_speeds(state))),
            3 => ports.map(on_each),
            4 => on_joints(repeated(&vec![-1.0; n], state)),
            5 => loaded(None).map(|loads| -loads.unsqueeze_dim(1)),
            _ => of_points(count),
        };
        let present = groups
            .iter()
            .enumerate()
            .filter_map(|(k, group)| Some((k, group.as_ref()?.given.len())));
        let gravity =
            if setup.config.potential.kind.is_formula() { setup.gravity() } else { [0.0; 3] };
        let of_links = pose.iter().map(|pose| pose.regressors(&speeds, &rates, gravity));
        let all = Tensor::cat(of_links.chain(present.filter_map(of_group)).collect(), 1);

        let directions = pose.as_ref().and_then(|pose| self.touch(pose, &stance)).map(|touch| {
            let reach = touch.along(&speeds).narrow(2, 2, 1).abs() * duration + NEAR;
            let is_near = reach.zeros_like().mask_fill(touch.gaps.lower(reach), 1.0);
            let count = is_near.dims()[1];
            (touch.jacobians * is_near.unsqueeze_dim(3)).reshape([batch, 3 * count, width])
        });
        (all, directions)
    }
}
