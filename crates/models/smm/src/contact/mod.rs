//! Contact with the world: logged forces at named links, and the predicted forces of a flat floor
//! and of the joints' stops.

mod geometry;
mod law;
mod loads;

use burn::prelude::*;
use cotangent_core::machine::{Dial, Owner, Range, Setting};
use cotangent_core::{Init, Mlp, ModelError};

pub use self::geometry::Touch;
use crate::Kind;
use crate::setup::Setup;

/// Unless it is given, a contact is critically damped at this rate, in rad/s.
const RATE: f64 = 50.0;
const GRIP: f64 = 5.0;
const FRICTION: f64 = 0.7;
/// The typical error of a floor's height and of a foot's radius, in m.
const LENGTH: f64 = 0.01;
/// A stop's inertia is this many times its joint's.
const STOP_INERTIA: f64 = 20.0;
const RESIDUAL_WIDTH: usize = 8;

/// A spring, a damper and a mass side by side, which only push:
/// `f = max(0, stiffness × d + damping × ḋ + inertia × d̈)` at a depth `d`.
#[derive(Module, Debug)]
pub struct Pad {
    stiffness: Dial,
    damping: Dial,
    inertia: Dial,
}

/// What the feet stand on.
#[derive(Module, Debug)]
pub struct Floor {
    pad: Pad,
    /// Along the floor, the damper and the mass are this many times as strong, up to `friction` times
    /// the force that presses.
    grip: Dial,
    friction: Dial,
    height: Dial,
    /// From a foot's depth and speeds to factors on the stiffness, the damping and the friction.
    residual: Option<Mlp>,
}

#[derive(Module, Debug)]
pub struct Contact {
    floor: Option<Floor>,
    stops: Option<Pad>,
    radii: Option<Dial>,
}

/// A parameter that is fitted from its owners' sizes, unless the config gives it.
fn dial(
    (key, setting): (&'static str, &Setting),
    range: Range,
    owners: Vec<Owner>,
    init: &Init,
) -> Result<Dial, ModelError> {
    let mut setting = setting.clone();
    setting.open();
    let dial = Dial::new((key, &setting), range, owners, init)?;
    let dial = dial.ok_or(ModelError { key, cause: "cannot be absent".into() })?;
    let is_positive = range != Range::Factor || dial.start().iter().all(|&value| value > 0.0);
    ModelError::check(is_positive, key, "must be positive")?;
    Ok(dial)
}

impl Pad {
    /// `owners` has each one's name, whether it turns, and its inertia unless that is given.
    fn new(
        [stiffness, damping, inertia]: [(&'static str, &Setting); 3],
        owners: &[(String, bool, f64)],
        init: &Init,
    ) -> Result<Self, ModelError> {
        let each = |setting, units: [&str; 2], factor: f64| {
            let owner = |(name, turns, inertia): &(String, bool, f64)| {
                Owner::new(name, units[usize::from(*turns)], inertia * factor)
            };
            dial(setting, Range::Factor, owners.iter().map(owner).collect(), init)
        };
        Ok(Self {
            stiffness: each(stiffness, ["N/m", "N·m/rad"], RATE * RATE)?,
            damping: each(damping, ["N·s/m", "N·m·s/rad"], 2.0 * RATE)?,
            inertia: each(inertia, ["kg", "kg·m²"], 1.0)?,
        })
    }

    fn dials(&self) -> [&Dial; 3] {
        [&self.stiffness, &self.damping, &self.inertia]
    }
}

impl Contact {
    pub fn new(setup: &Setup, init: &mut Init) -> Result<Self, ModelError> {
        let (config, mut contact) =
            (&setup.config.contact, Self { floor: None, stops: None, radii: None });
        let Some(mechanism) = &setup.config.mechanism else { return Ok(contact) };
        if setup.has_floor() {
            let mass: f64 = mechanism.links.iter().map(|link| link.inertia[0]).sum();
            let share = if mass > 0.0 { mass } else { 1.0 } / mechanism.sites.len() as f64;
            let settings = [
                ("contact.stiffness", &config.stiffness),
                ("contact.damping", &config.damping),
                ("contact.inertia", &config.inertia),
            ];
            let one = |unit: &str, size: f64| vec![Owner::new("", unit, size)];
            contact.floor = Some(Floor {
                pad: Pad::new(settings, &[(String::new(), false, share)], init)?,
                grip: dial(("contact.grip", &config.grip), Range::Factor, one("", GRIP), init)?,
                friction: dial(
                    ("contact.friction", &config.friction),
                    Range::Factor,
                    one("", FRICTION),
                    init,
                )?,
                height: dial(
                    ("contact.floor", &config.floor),
                    Range::SIGNED,
                    one("m", LENGTH),
                    init,
                )?,
                residual: (config.residual == Kind::Net)
                    .then(|| Mlp::new(3, &[RESIDUAL_WIDTH], 3, 0.0, init)),
            });
        }
        if mechanism.has_sites() && (mechanism.floating || setup.has_floor()) {
            let given = Setting::Fit(mechanism.sites.iter().map(|site| site.radius).collect());
            let is_given = !config.radius.is_auto() && !config.radius.is_open();
            let setting = ("contact.radius", if is_given { &config.radius } else { &given });
            let owners = mechanism.sites.iter().map(|site| Owner::new(&site.name, "m", LENGTH));
            contact.radii = Some(dial(setting, Range::AMOUNT, owners.collect(), init)?);
        }
        if !setup.stops().is_empty() {
            let (names, settings) = (
                setup.joint_names(),
                [
                    ("contact.stop_stiffness", &config.stop_stiffness),
                    ("contact.stop_damping", &config.stop_damping),
                    ("contact.stop_inertia", &config.stop_inertia),
                ],
            );
            let owners = setup.stops().iter().map(|limit| limit.coordinate).map(|j| {
                (names[j].clone(), setup.joints.revolute[j], STOP_INERTIA * setup.scales.mass[j])
            });
            contact.stops = Some(Pad::new(settings, &owners.collect::<Vec<_>>(), init)?);
        }
        Ok(contact)
    }

    pub fn dials(&self) -> impl Iterator<Item = &Dial> {
        let of_floor = self.floor.iter().flat_map(|floor| {
            floor.pad.dials().into_iter().chain([&floor.grip, &floor.friction, &floor.height])
        });
        of_floor.chain(&self.radii).chain(self.stops.iter().flat_map(Pad::dials))
    }
}
