//! What a fit has made of a prior's contact, its flaws and its payload, in words.

use std::fmt;

use cotangent::Dynamics;
use cotangent::smm::{ForceFrame, Smm};
use serde::Serialize;

use super::contact::has_unplaced_ports;
use crate::figure::figure;

pub(super) fn of_prior(model: &Smm) -> Vec<String> {
    let (config, mut remarks) = (model.config(), Vec::new());
    let Some(mechanism) = &config.mechanism else { return remarks };
    if !mechanism.impossible.is_empty() {
        remarks.push(format!(
            "No body can have the inertia that the prior gives {}, so the nearest possible one took its place.",
            mechanism.impossible.join(", ")
        ));
    }
    let links = mechanism.site_names().join(", ");
    if let Some(frame) = config.contact.frame {
        let axes = match frame {
            ForceFrame::World => "the world's",
            ForceFrame::Base => "the base's",
            ForceFrame::Link => "the link's own",
        };
        let sign = if config.contact.reversed == Some(true) { ", reversed" } else { "" };
        remarks.push(format!("The contact forces act on {links}, in {axes} axes{sign}."));
    } else if config.has_floor(&model.plant().system) {
        remarks
            .push(format!("The feet are {links}, and their forces on a flat floor are predicted."));
    } else if has_unplaced_ports(model) {
        remarks.push(
            "The contact forces have no known place, so their effect is learned, and the links come from the \
             motion that they cannot explain. model.contact.links can place them."
                .into(),
        );
    }
    let stopped: Vec<_> =
        config.stopped().iter().filter_map(|limit| mechanism.joint_at(limit.coordinate)).collect();
    if !stopped.is_empty() {
        remarks.push(format!("These joints stop at their limits: {}.", stopped.join(", ")));
    }
    remarks
}

/// In SI units and in its link's frame.
#[derive(Serialize)]
pub(super) struct Payload {
    link: String,
    mass: f64,
    centre: [f64; 3],
    /// About the centre: xx, yy, zz, xy, xz, yz.
    inertia: [f64; 6],
}

pub(super) fn payload(model: &Smm) -> Option<Payload> {
    let (link, (mass, centre, inertia)) = (model.config().payload.clone()?, model.payload()?);
    Some(Payload { link, mass, centre, inertia })
}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list =
            |values: &[f64]| values.iter().map(|&x| figure(x, 3)).collect::<Vec<_>>().join(", ");
        write!(
            f,
            "{} has a mass of {} kg and its centre at ({}) m in that link's frame. About the centre, its \
             inertia is ({}) kg·m² in the order xx, yy, zz, xy, xz, yz.",
            self.link,
            figure(self.mass, 4),
            list(&self.centre),
            list(&self.inertia),
        )
    }
}
