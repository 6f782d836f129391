//! The equation of motion as a linear equation in the physical parameters.

use burn::prelude::*;
use cotangent_core::ops::{in_f64, matrix, tanh, values};

use super::{Analytic, Physical, host};
use crate::mechanism::LINK_PARAMETERS;
use crate::tensors::{column, diagonal, fold, repeated, unfold};
use crate::{Kind, Smm};

/// One physical parameter of a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The link or joint and the quantity, such as `forearm.m` or `elbow.viscous`.
    pub name: String,
    /// Its SI unit; an input gain's is for each unit of its port.
    pub unit: &'static str,
    /// Its value in the URDF or the config.
    pub given: f64,
    /// Its value in the model.
    pub value: f64,
    /// How large such a parameter typically is in this system.
    pub size: f64,
    /// Whether training can change it.
    pub trained: bool,
}

/// A model whose parts are all formulas, as `Y(q, v, q̈, u) π = 0`, in `f64` on the CPU.
///
/// The parameters `π` are functions of the model's first weights, which are zero at the given
/// values and keep `π` physically possible.
#[derive(Debug)]
#[doc(hidden)]
pub struct Regression<'a> {
    model: &'a Smm,
    analytic: Analytic,
}

impl Smm {
    /// The regression form, if the mass matrix and the potential come from one set of links, no
    /// part but a residual is learned, and the state holds velocities. Residuals are left out.
    #[doc(hidden)]
    pub fn regression(&self) -> Option<Regression<'_>> {
        let config = &self.setup.config;
        let linear = config.mass.kind.is_formula()
            && [config.mass.kind, Kind::Absent].contains(&config.potential.kind)
            && !config.input.kind.is_learned()
            && !config.force.kind.is_learned()
            && !self.setup.joints.momentum;
        linear.then(|| Regression { model: self, analytic: in_f64(&self.analytic) })
    }

    /// The parameters of the analytic and fixed parts in which the equation of motion is linear.
    pub fn parameters(&self) -> Vec<Parameter> {
        let (layout, setup) = (&self.analytic.layout, &self.setup);
        let (joints, ports) = (setup.joint_names(), setup.plant.system.port_names());
        let ports: Vec<_> = ports.collect();
        let mut listed = Vec::new();
        let mut list = |labels: Vec<(String, _)>, given: &[f64], sizes: &[f64], trained| {
            for (((name, unit), &given), &size) in labels.into_iter().zip(given).zip(sizes) {
                listed.push(Parameter { name, unit, given, value: 0.0, size, trained });
            }
        };
        let links = setup.config.mechanism.iter().flat_map(|mechanism| &mechanism.links);
        let labels = links.flat_map(|link| {
            LINK_PARAMETERS.map(|(name, unit)| (format!("{}.{name}", link.name), unit))
        });
        let sizes = layout.priors.as_ref().map_or(layout.given_links.clone(), |p| p.sizes());
        list(labels.collect(), &layout.given_links, &sizes, layout.priors.is_some());

        let quantities = [
            (vec!["rotor".into()], ["kg", "kg·m²"]),
            (vec!["viscous".into()], ["N·s/m", "N·m·s/rad"]),
            (vec!["coulomb".into()], ["N", "N·m"]),
            (
                ports.iter().map(|port| format!("gain[{port}]")).collect::<Vec<String>>(),
                ["N", "N·m"],
            ),
            (vec!["force".into()], ["N", "N·m"]),
        ];
        for (group, (names, units)) in layout.groups.iter().zip(quantities) {
            let Some(group) = group else { continue };
            let labels = joints.iter().zip(&setup.joints.revolute).flat_map(|(joint, &angle)| {
                names.iter().map(move |name| (format!("{joint}.{name}"), units[usize::from(angle)]))
            });
            list(labels.collect(), &group.given, &group.sizes, group.weight_count() > 0);
        }
        let held = layout.priors.iter().flat_map(|priors| &priors.held);
        listed.iter_mut().zip(held).for_each(|(parameter, held)| parameter.trained &= !held);
        let present = joined(in_f64(&self.analytic).physical(&host(&[0.0]))).map(values);
        listed.iter_mut().zip(present.unwrap_or_default()).for_each(|(p, value)| p.value = value);
        listed
    }

    /// The other trained parameters: each joint's distance from the one before, and the speeds at which Coulomb friction
    /// sets in.
    pub fn shape_parameters(&self) -> Vec<Parameter> {
        let (analytic, setup) = (in_f64(&self.analytic), &self.setup);
        let parameter = |name, unit, given, value| Parameter {
            name,
            unit,
            given,
            value,
            size: given,
            trained: true,
        };
        let mut listed = Vec::new();
        if let (Some(stretches), Some(chain)) = (analytic.stretches(), &setup.config.mechanism) {
            for (link, stretch) in chain.links.iter().zip(values(stretches)) {
                let length = link.origin.iter().map(|x| x * x).sum::<f64>().sqrt();
                if link.parent.is_none() || length == 0.0 {
                    continue;
                }
                let name = format!("{}.distance", link.joint);
                listed.push(parameter(name, "m", length, length * stretch));
            }
        }
        if analytic.coulomb_speeds.is_some() {
            let speeds = values(analytic.coulomb_speeds(&host(&[0.0])));
            for (j, joint) in setup.joint_names().iter().enumerate() {
                let unit = if setup.joints.revolute[j] { "rad/s" } else { "m/s" };
                let given = analytic.layout.coulomb_speeds[j];
                listed.push(parameter(format!("{joint}.coulomb_speed"), unit, given, speeds[j]));
            }
        }
        listed
    }

    /// For the first weights, the values under which they have next to no effect, as the friction
    /// or rotor inertia that they stand for is then next to zero.
    #[doc(hidden)]
    pub fn least_weights(&self) -> Vec<f64> {
        let layout = &self.analytic.layout;
        let links = layout.priors.as_ref().map_or(0, |_| layout.given_links.len());
        let groups = layout.groups.iter().flatten().flat_map(|group| group.least_weights());
        std::iter::repeat_n(f64::NEG_INFINITY, links).chain(groups).collect()
    }

    /// Whether no known force or inertia gives the parameters their units.
    pub fn has_free_scale(&self) -> bool {
        self.setup.config.has_free_scale(&self.setup.joints)
    }

    /// The joint whose link's inertia is then held at its given value, and that inertia as a factor
    /// on each of the [`parameters`](Self::parameters).
    #[doc(hidden)]
    pub fn anchor(&self) -> Option<(String, Vec<f64>)> {
        let layout = &self.analytic.layout;
        let anchor = layout.anchor.as_ref()?;
        let mut shares = vec![0.0; self.parameters().len()];
        shares[10 * anchor.link..][..10].copy_from_slice(&anchor.shares);
        shares[layout.given_links.len() + anchor.coordinate] = 1.0;
        Some((self.setup.joint_names().swap_remove(anchor.coordinate), shares))
    }
}

fn joined(physical: Physical) -> Option<Tensor<2>> {
    let Physical { links, rotor, viscous, coulomb, input, force } = physical;
    let parts: Vec<_> =
        [links, rotor, viscous, coulomb, input, force].into_iter().flatten().collect();
    (!parts.is_empty()).then(|| Tensor::cat(parts, 1))
}

impl Regression<'_> {
    /// How many of the model's weights determine `π`.
    pub fn weight_count(&self) -> usize {
        self.analytic.layout.weight_count()
    }

    /// `π`, in the order of [`Smm::parameters`], for each of `rows` row-major sets of weights, of
    /// which there must be at least one in a set.
    pub fn parameters(&self, weights: &[f64], rows: usize) -> Vec<f64> {
        let physical = self.analytic.layout.physical(&matrix(weights, rows, &host(&[0.0])));
        joined(physical).map(values).unwrap_or_default()
    }

    /// `Yᵀ` at the middle of each logged interval of the given duration, whose ends give `q̈`.
    ///
    /// # Shapes
    /// - `state`, `next`: `[batch, state_width]`, in `f64` on the CPU
    /// - `ports`: `[batch, port_width]`
    /// - result: `[batch, parameters, joints]`
    pub fn regressors(
        &self,
        state: &Tensor<2>,
        ports: Option<&Tensor<2>>,
        next: &Tensor<2>,
        duration: f64,
    ) -> Tensor<3> {
        let (setup, groups) = (&self.model.setup, &self.analytic.layout.groups);
        let (q, v) = setup.joints.split(&((state.clone() + next.clone()) / 2.0));
        let (_, a) = setup.joints.split(&((next.clone() - state.clone()) / duration));
        let [q, v, a] = [q, v, a].map(|logged| setup.joints.relative(logged));
        let n = setup.joints.count();
        let motion = self.analytic.motion(&setup.config, &q, &v);
        let mut rows = motion.map(|motion| motion.regressors(&a)).unwrap_or_default();
        let on_joints = |x: Tensor<2>| vec![unfold(diagonal(&x))];
        let on_each = |ports: &Tensor<2>| {
            let unit = |j| repeated(&(0..n).map(|i| -f64::from(i == j)).collect::<Vec<_>>(), &q);
            let pairs = (0..n).flat_map(|j| (0..ports.dims()[1]).map(move |k| (j, k)));
            pairs.map(|(j, k)| unit(j) * column(ports, k)).collect()
        };
        let forces = [
            on_joints(a),
            on_joints(v.clone()),
            on_joints(tanh(v / self.analytic.coulomb_speeds(&q))),
            ports.map(on_each).unwrap_or_default(),
            on_joints(-q.ones_like()),
        ];
        rows.extend(
            groups.iter().zip(forces).filter(|(group, _)| group.is_some()).flat_map(|pair| pair.1),
        );
        let all = Tensor::cat(rows, 1);
        let parameters = all.dims()[1] / n;
        fold(all, parameters)
    }
}
