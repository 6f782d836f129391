//! The settings of contact, and what they come to for a system.

use cotangent_core::machine::Setting;
use cotangent_core::state::System;
use cotangent_core::{Architecture, ModelError};
use serde::{Deserialize, Serialize};

use super::{Kind, SmmConfig};
use crate::mechanism::{self, Limit, Load};

/// The axes in which contact forces are logged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForceFrame {
    /// The world's, which are those of a fixed base.
    #[default]
    World,
    /// A floating base's.
    Base,
    /// Those of the link on which each acts.
    Link,
}

/// Where the world touches a mechanism. With contact ports, their forces act there. Without any,
/// those links are feet on a flat floor, whose forces are predicted.
///
/// A parameter is fitted unless it is given as a number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContactConfig {
    /// The links of the URDF. Default: a floating base's feet, or with contact ports an arm's end.
    pub links: Option<Vec<String>>,
    /// Default: chosen by `fit`.
    pub frame: Option<ForceFrame>,
    /// Whether the ports are the forces on the world, and not those on the robot. Default: chosen by
    /// `fit`.
    pub reversed: Option<bool>,
    /// The floor's height against gravity, in m. Default: fitted from where the feet rest.
    pub floor: Setting,
    /// Its force for each unit of a foot's depth, in N/m.
    pub stiffness: Setting,
    /// That for each unit of its speed, in N·s/m.
    pub damping: Setting,
    /// That for each unit of its acceleration, in kg. More makes a landing take longer.
    pub inertia: Setting,
    /// How many times as strong the last two are along the floor.
    pub grip: Setting,
    /// The coefficient of friction.
    pub friction: Setting,
    /// Each foot's radius, in m. Default: fitted from the URDF's.
    pub radius: Setting,
    /// A net that changes the stiffness, the damping and the friction with a foot's depth and speeds.
    /// It is a residual. Default: absent.
    pub residual: Kind,
    /// Whether joints stop at the URDF's limits. Default: those do that the log shows stopping.
    pub stops: Option<bool>,
    /// As `stiffness`, for each joint that has stops.
    pub stop_stiffness: Setting,
    /// As `damping`.
    pub stop_damping: Setting,
    /// As `inertia`.
    pub stop_inertia: Setting,
}

cotangent_core::builders!(new ContactConfig {
    with_links(links: Option<Vec<String>>),
    with_frame(frame: Option<ForceFrame>),
    with_reversed(reversed: Option<bool>),
    with_floor(floor: Setting),
    with_residual(residual: Kind),
    with_stops(stops: Option<bool>),
});

impl ContactConfig {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl SmmConfig {
    /// Whether the prior's base floats.
    pub fn floats(&self) -> bool {
        self.mechanism.as_ref().is_some_and(|mechanism| mechanism.floating)
    }

    /// Whether the forces of a floor are predicted.
    pub fn has_floor(&self, system: &System) -> bool {
        system.contact().is_empty() && self.mechanism.as_ref().is_some_and(|tree| tree.has_sites())
    }

    /// The limits at which joints stop.
    pub fn stopped(&self) -> &[Limit] {
        let mechanism = self.mechanism.as_ref().filter(|_| self.contact.stops == Some(true));
        mechanism.map_or(&[], |mechanism| &mechanism.limits)
    }

    /// Whether a whole turn of a joint leaves the prior as it was.
    pub(crate) fn repeats(&self, joint: usize) -> bool {
        self.mechanism.as_ref().is_none_or(|mechanism| mechanism.repeats(joint))
            && self.stopped().iter().all(|limit| limit.coordinate != joint)
    }

    /// What each contact port holds, in settled settings that place them.
    pub(crate) fn loads(&self, system: &System) -> Option<Vec<Load>> {
        let mechanism = self.mechanism.as_ref().filter(|_| self.contact.frame.is_some())?;
        mechanism::loads(system.contact(), &mechanism.sites).filter(|loads| !loads.is_empty())
    }

    /// Places the contact ports, unless the input map is to take them. Gives them a frame if it does.
    pub(super) fn settle_contact(&mut self, system: &System) -> Result<(), ModelError> {
        let floats = self.floats();
        let is_rigid = self.mass.kind.is_formula() && self.has_prior();
        let is_needed = floats || self.contact.links.is_some() || self.contact.frame.is_some();
        let is_free = self.input.kind == Kind::Auto && self.input.value.is_none() && is_rigid;
        if system.contact().is_empty() {
            let cause = "is that of contact ports, and there are none";
            ModelError::check(self.contact.frame.is_none(), "contact.frame", cause)?;
        } else if is_needed || is_free {
            self.contact.frame = self.contact.frame.or(Some(ForceFrame::World));
            if self.loads(system).is_none() {
                let sites = self.mechanism.iter().flat_map(|mechanism| &mechanism.sites);
                let cause = format!(
                    "cannot tell how the contact ports {} act on the links ({}): name each column after \
                     its link and its axis, such as f_left_z, or leave the ports out to have them predicted",
                    system.contact().join(", "),
                    sites.map(|site| site.name.as_str()).collect::<Vec<_>>().join(", "),
                );
                ModelError::check(!is_needed, "contact.links", cause)?;
                self.contact.frame = None;
            }
        }
        let is_asked = self.contact.links.is_some() || self.contact.stops == Some(true) || floats;
        let cause = "needs model.urdf, and a mass that is analytic or fixed";
        ModelError::check(is_rigid || !is_asked, "contact", cause)?;
        let is_allowed = match self.contact.residual {
            Kind::Net => self.has_floor(system),
            other => matches!(other, Kind::Auto | Kind::Absent),
        };
        ModelError::check(
            is_allowed,
            "contact.residual",
            "must be \"absent\", or \"net\" for feet on a floor",
        )
    }
}
