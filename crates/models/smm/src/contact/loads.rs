//! Logged contact forces, applied through the Jacobians of their links.

use burn::prelude::*;

use crate::mechanism::Pose;
use crate::mechanism::vectors::{halves, mapped};
use crate::tensors::{fold, pick_or_zero};
use crate::{ForceFrame, Smm};

impl Smm {
    /// The forces on the speeds, if the contact ports have been placed. `offsets`, `[1, 3 × sites]`,
    /// moves the points at which they act, in their sites' frames.
    pub(crate) fn loads(
        &self,
        pose: &Pose,
        ports: &Tensor<2>,
        offsets: Option<&Tensor<2>>,
    ) -> Option<Tensor<2>> {
        let (setup, contact) = (&*self.setup, &self.setup.config.contact);
        let sites = setup.tree.as_ref().filter(|_| !setup.loads.is_empty())?.sites.len();
        let mut sources = vec![None; 6 * sites];
        for (port, load) in (setup.plant.system.actuation().len()..).zip(&setup.loads) {
            sources[6 * load.site + load.component] = Some(port);
        }
        let sign = if contact.reversed == Some(true) { -1.0 } else { 1.0 };
        let (torques, forces) = halves(&fold(pick_or_zero(ports, &sources) * sign, sites));
        let in_world = |vectors: Tensor<3>| match contact.frame.unwrap_or_default() {
            ForceFrame::World => vectors,
            ForceFrame::Base => mapped(&pose.attitude, &vectors),
            ForceFrame::Link => mapped(&pose.site_rotations(), &vectors),
        };
        let moved =
            offsets.map(|offsets| mapped(&pose.site_rotations(), &fold(offsets.clone(), sites)));
        let points = moved.into_iter().fold(self.soles(pose, ports), Tensor::add);
        Some(pose.loaded(&points, in_world(torques), in_world(forces)))
    }
}
