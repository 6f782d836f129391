//! How a structured model is run on positions that are far from zero.

use burn::prelude::*;
use cotangent_core::ops::{row, values};
use cotangent_core::{Origin, Shift};

use crate::analytic::host;
use crate::learned::Coordinates;
use crate::setup::Setup;

impl Setup {
    /// Whole turns for the angles in which the model is periodic, and a datum for other joints.
    pub fn origin(&self) -> Origin {
        let Self { joints, scales, coordinates, .. } = self;
        let shift = |joint: usize| {
            let (mean, gain) = (scales.centre[joint], scales.position_gain[joint]);
            let std = if gain > 0.0 { gain.recip() } else { 0.0 };
            if coordinates.periodic[joint] {
                Shift::Turns
            } else if joints.revolute[joint] {
                Shift::for_winding(mean, std)
            } else {
                Shift::for_length(mean, std)
            }
        };
        let own: Vec<_> = (0..joints.count()).map(shift).collect();
        let datums: Vec<_> = own.iter().map(|shift| shift.datum()).collect();
        let logged = values(joints.logged(host(&datums)));
        let mut shifts = vec![Shift::NONE; self.plant.system.state_width()];
        for (joint, &entry) in joints.position.iter().enumerate() {
            let periodic = coordinates.periodic[joint];
            shifts[entry] = if periodic { Shift::Turns } else { Shift::Datum(logged[joint]) };
        }
        if let Some(base) = &joints.base {
            // Only the height above a floor matters.
            let is_free = |axis: &usize| !self.has_floor() || self.up()[*axis] == 0.0;
            for entry in (0..3).filter(is_free).map(|axis| base.entry + axis) {
                shifts[entry] = Shift::Follows(entry);
            }
        }
        Origin::new(shifts)
    }

    /// The setup for states from which `datum` has been subtracted.
    pub fn measured_from(&self, datum: &[f64]) -> Self {
        let logged: Vec<_> = self.joints.position.iter().map(|&entry| datum[entry]).collect();
        let mut moved = self.clone();
        for (joint, datum) in values(self.joints.relative(host(&logged))).into_iter().enumerate() {
            moved.scales.centre[joint] -= datum;
            if !self.config.repeats(joint) {
                moved.prior_offset[joint] += datum;
            }
        }
        moved.coordinates = Coordinates::new(self.coordinates.periodic.clone(), &moved.scales);
        moved
    }

    /// Joint positions as the URDF or the chain counts them. A cart's dynamics do not depend on
    /// its position, so the rounding of this sum does no harm; a boom's do, and need the sum.
    pub fn for_prior(&self, q: &Tensor<2>) -> Tensor<2> {
        if self.prior_offset.iter().all(|&offset| offset == 0.0) {
            return q.clone();
        }
        q.clone() + row(&self.prior_offset, q)
    }
}
