//! A model's floor, feet and stops in MuJoCo's terms.
//!
//! MuJoCo's contact is a spring, a damper and a mass too. That mass is `d / ((1 − d) w)`, for the
//! impedance `d` and the acceleration `w` that a unit of force gives the body with all joints at zero.

use burn::prelude::*;
use cotangent_core::ops::{in_f64, values};
use nalgebra::{DMatrix, Rotation3, Vector3};

use super::mjcf::{TIMESTEP, placed};
use super::{Identified, Markup, listed, quoted};
use crate::analytic::host;
use crate::base::Stance;
use crate::file::robot::Frame;
use crate::mechanism::{Link, places};

/// MuJoCo has no point, so that is a ball of this radius, in m.
const LEAST_RADIUS: f64 = 1e-4;

impl Identified<'_> {
    fn at_zero(&self) -> Stance {
        let joints = &self.model.setup.joints;
        let base = joints.base.as_ref().map(|_| (host(&[0.0; 3]), host(&[1.0, 0.0, 0.0, 0.0])));
        Stance { q: host(&vec![0.0; joints.count()]), base }
    }

    /// The mean acceleration along some rows of a Jacobian, for a unit of force along each.
    fn mobility(&self, rows: &[f64]) -> f64 {
        let mass = values(in_f64(self.model).inertia_at(&self.at_zero()).matrix);
        let speeds = mass.len().isqrt();
        let rows = DMatrix::from_column_slice(speeds, rows.len() / speeds, rows);
        let factor = DMatrix::from_vec(speeds, speeds, mass).cholesky();
        factor.map_or(1.0, |factor| factor.solve(&rows).dot(&rows) / rows.ncols() as f64)
    }

    /// The values of `solref` and `solimp` for one owner of the parameters that start with `prefix`.
    /// They are no harder than MuJoCo's step can bear.
    fn softness(&self, prefix: &str, owner: usize, mobility: f64) -> Option<[String; 2]> {
        let [stiffness, damping, inertia] = ["stiffness", "damping", "inertia"]
            .map(|key| self.value(&format!("{prefix}{key}"), owner));
        let impedance = (1.0 - 1.0 / (1.0 + inertia? * mobility)).clamp(1e-3, 0.9999);
        let per_mass = -(1.0 - impedance) * mobility;
        Some([
            listed(&[
                (stiffness? * per_mass).max(-0.25 / TIMESTEP.powi(2)),
                (damping? * per_mass).max(-1.0 / TIMESTEP),
            ]),
            listed(&[impedance, impedance, 0.001]),
        ])
    }

    /// Where a floating base is put, so that its feet are on the floor with all joints at zero.
    pub(super) fn standing(&self) -> [f64; 3] {
        let (model, stance) = (in_f64(self.model), self.at_zero());
        let pose = model.pose(&stance).filter(|_| stance.base.is_some() && model.setup.has_floor());
        let lowest = pose.map(|pose| values(model.heights(&pose, &stance).min())[0]);
        let height = lowest
            .zip(self.value("contact.floor", 0))
            .map_or(0.0, |(lowest, floor)| floor - lowest);
        (model.setup.up() * height).into()
    }

    pub(super) fn floor(&self, file: &mut Markup) {
        let (Some(height), up) = (self.value("contact.floor", 0), self.model.setup.up()) else {
            return;
        };
        let (place, normal) = (listed(&(up * height)), listed(&up));
        file.leaf("geom", format!("name=\"floor\" type=\"plane\" size=\"0 0 1\" pos=\"{place}\" zaxis=\"{normal}\" conaffinity=\"1\""));
    }

    /// Writes the balls with which a link stands on the floor, and says whether it has any.
    pub(super) fn feet(&self, link: &str, file: &mut Markup) -> bool {
        let (model, stance) = (in_f64(self.model), self.at_zero());
        let mechanism = model.config().mechanism.as_ref().filter(|_| model.setup.has_floor());
        let Some(mechanism) = mechanism.filter(|tree| tree.site_names().contains(&link)) else {
            return false;
        };
        let all = places(&self.given.in_tree_order().unwrap_or_default(), mechanism);
        let (Some(pose), Some((_, place))) =
            (model.pose(&stance), all.iter().find(|part| part.0 == link))
        else {
            return false;
        };
        let jacobians: Tensor<4> = pose.jacobians(&pose.site_centres());
        for (index, site) in
            mechanism.sites.iter().enumerate().filter(|(_, site)| site.name == link)
        {
            let mobility = self.mobility(&values(jacobians.clone().narrow(1, index, 1)));
            let [reference, impedance] = self.softness("contact.", 0, mobility).unwrap_or_default();
            let radius = self.value("contact.radius", index).unwrap_or(0.0).max(LEAST_RADIUS);
            let friction = self.value("contact.friction", 0).unwrap_or(1.0);
            let position = place.axes.transpose() * (Vector3::from(site.position) - place.origin);
            let name = quoted(&self.robot.unused_name(&format!("{link}_sole{}", index + 1)));
            file.open(
                "body",
                &format!(
                    "name={name} {}",
                    placed(&Frame { position, rotation: Rotation3::identity() })
                ),
            );
            file.leaf("geom", format!(
                "type=\"sphere\" size=\"{}\" priority=\"1\" friction=\"{}\" solref=\"{reference}\" solimp=\"{impedance}\"",
                listed([&radius]),
                listed([&friction]),
            ));
            file.close();
        }
        true
    }

    /// The attributes of a joint's stops, if the model has them.
    pub(super) fn stop(&self, link: &Link) -> String {
        let (setup, joints) = (&self.model.setup, &self.model.setup.joints);
        let owner = setup
            .stops()
            .iter()
            .position(|limit| link.mimic.is_none() && limit.coordinate == link.coordinate);
        let speeds = 0..joints.base_speeds() + joints.count();
        let unit: Vec<_> = speeds
            .map(|speed| f64::from(speed == joints.base_speeds() + link.coordinate))
            .collect();
        let softness =
            owner.and_then(|owner| self.softness("contact.stop_", owner, self.mobility(&unit)));
        softness
            .map(|[reference, impedance]| {
                format!(" solreflimit=\"{reference}\" solimplimit=\"{impedance}\"")
            })
            .unwrap_or_default()
    }
}
