//! A model's physical parameters by name.

use burn::prelude::*;
use cotangent_core::ops::{in_f64, values};

use super::{Physical, host};
use crate::Smm;
use crate::mechanism::{LINK_PARAMETERS, Moments};

/// What a [`Parameter`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantity {
    /// A link's mass, or one of its moments.
    Link,
    /// The inertia of a joint's rotor.
    Rotor,
    /// A joint's viscous or Coulomb friction.
    Friction,
    /// How much the port with this index drives a joint.
    Gain(usize),
    /// A constant force on a joint.
    Force,
    /// How the logged contact forces act.
    Contact,
    /// One of the [`shape_parameters`](Smm::shape_parameters).
    Shape,
}

/// One physical parameter of a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The link or joint and the quantity, such as `forearm.m` or `elbow.viscous`.
    pub name: String,
    /// What it describes.
    pub quantity: Quantity,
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

impl Smm {
    /// The parameters of the analytic and fixed parts in which the equation of motion is linear.
    pub fn parameters(&self) -> Vec<Parameter> {
        let (layout, setup) = (&self.analytic.layout, &self.setup);
        let (joints, ports) = (setup.joint_names(), setup.plant.system.port_names());
        let mut listed = Vec::new();
        let mut list = |labels: Vec<(String, _, _)>, given: &[f64], sizes: &[f64], trained| {
            for (((name, quantity, unit), &given), &size) in
                labels.into_iter().zip(given).zip(sizes)
            {
                listed.push(Parameter { name, quantity, unit, given, value: 0.0, size, trained });
            }
        };
        let links = setup.config.mechanism.iter().flat_map(|mechanism| &mechanism.links);
        let labels = links.flat_map(|link| {
            LINK_PARAMETERS
                .map(|(name, unit)| (format!("{}.{name}", link.name), Quantity::Link, unit))
        });
        let sizes = layout.priors.as_ref().map_or(layout.given_links.clone(), |p| p.sizes());
        let mut given = layout.given_links.clone();
        given
            .iter_mut()
            .rev()
            .take(10 * usize::from(setup.config.payload.is_some()))
            .for_each(|x| *x = 0.0);
        list(labels.collect(), &given, &sizes, layout.priors.is_some());

        let gains =
            ports.enumerate().map(|(at, port)| (format!("gain[{port}]"), Quantity::Gain(at)));
        let quantities = [
            (vec![("rotor".into(), Quantity::Rotor)], ["kg", "kg·m²"]),
            (vec![("viscous".into(), Quantity::Friction)], ["N·s/m", "N·m·s/rad"]),
            (vec![("coulomb".into(), Quantity::Friction)], ["N", "N·m"]),
            (gains.collect(), ["N", "N·m"]),
            (vec![("force".into(), Quantity::Force)], ["N", "N·m"]),
        ];
        for (group, (names, units)) in layout.groups.iter().zip(quantities) {
            let Some(group) = group else { continue };
            let labels = joints.iter().zip(&setup.joints.revolute).flat_map(|(joint, &angle)| {
                let unit = units[usize::from(angle)];
                names.iter().map(move |(name, of)| (format!("{joint}.{name}"), *of, unit))
            });
            list(labels.collect(), &group.given, &group.sizes, group.weight_count() > 0);
        }
        if let Some(group) = &layout.groups[5] {
            list(
                vec![("contact.gain".into(), Quantity::Contact, "")],
                &group.given,
                &group.sizes,
                false,
            );
        }
        if let Some((group, tree)) = layout.groups[6].as_ref().zip(setup.tree.as_ref()) {
            let labels = tree.sites.iter().flat_map(|site| {
                let name = |axis| format!("{}.contact_{axis}", site.name);
                ["x", "y", "z"].map(|axis| (name(axis), Quantity::Contact, "m"))
            });
            list(labels.collect(), &group.given, &group.sizes, true);
        }
        let held = layout.priors.iter().flat_map(|priors| &priors.held);
        listed.iter_mut().zip(held).for_each(|(parameter, held)| parameter.trained &= !held);
        let present = joined(in_f64(&self.analytic).physical(&host(&[0.0]))).map(values);
        listed.iter_mut().zip(present.unwrap_or_default()).for_each(|(p, value)| p.value = value);
        listed
    }

    /// The other trained parameters: each joint's distance from the one before, the speeds at which
    /// Coulomb friction sets in, and those of the floor, the feet and the stops.
    pub fn shape_parameters(&self) -> Vec<Parameter> {
        let (analytic, setup) = (in_f64(&self.analytic), &self.setup);
        let parameter = |name, unit, given, value| Parameter {
            name,
            quantity: Quantity::Shape,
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
        for dial in self.contact.dials().filter(|dial| dial.id().is_some()) {
            let quantity = dial.key().trim_start_matches("contact.");
            for ((owner, &given), value) in
                dial.owners().iter().zip(dial.start()).zip(dial.values())
            {
                let name = if owner.name.is_empty() { "contact" } else { &owner.name };
                listed.push(parameter(
                    format!("{name}.{quantity}"),
                    unit_named(&owner.unit),
                    given,
                    value,
                ));
            }
        }
        listed
    }

    /// A [payload](crate::SmmConfig::payload)'s mass, its centre of mass in its link's frame, and its
    /// inertia about that centre in the order xx, yy, zz, xy, xz, yz.
    pub fn payload(&self) -> Option<(f64, [f64; 3], [f64; 6])> {
        let body = self.bodies().pop().filter(|_| self.setup.config.payload.is_some())?;
        let (centre, i) = body.centred();
        Some((body.mass(), centre.into(), [i.m11, i.m22, i.m33, i.m12, i.m13, i.m23]))
    }

    /// The moments of each link in its own frame.
    pub(crate) fn bodies(&self) -> Vec<Moments> {
        let links = in_f64(&self.analytic).physical(&host(&[0.0])).links.map(values);
        links.unwrap_or_default().chunks(10).map(Moments::of_parameters).collect()
    }

    /// The ten weights of each trained link, which are the model's first unless it has a
    /// [subspace](crate::Subspace).
    #[doc(hidden)]
    pub fn link_weights(&self) -> Vec<f64> {
        let analytic = in_f64(&self.analytic);
        let weights = analytic.weights.as_ref().map_or(host(&[0.0]), |weights| weights.val());
        analytic
            .layout
            .priors
            .iter()
            .flat_map(|_| values(analytic.layout.link_weights(&weights)))
            .collect()
    }

    /// For the first weights, the values under which they have next to no effect, as the friction
    /// or rotor inertia that they stand for is then next to zero.
    #[doc(hidden)]
    pub fn least_weights(&self) -> Vec<f64> {
        let layout = &self.analytic.layout;
        let links = layout.link_weight_count();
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

/// All of them in one row, in the order of [`Smm::parameters`].
pub(super) fn joined(physical: Physical) -> Option<Tensor<2>> {
    let Physical { links, rotor, viscous, coulomb, input, force, loads, points } = physical;
    let parts: Vec<_> = [links, rotor, viscous, coulomb, input, force, loads, points]
        .into_iter()
        .flatten()
        .collect();
    (!parts.is_empty()).then(|| Tensor::cat(parts, 1))
}

fn unit_named(unit: &str) -> &'static str {
    let units = ["m", "kg", "kg·m²", "N/m", "N·m/rad", "N·s/m", "N·m·s/rad"];
    units.into_iter().find(|known| *known == unit).unwrap_or_default()
}
