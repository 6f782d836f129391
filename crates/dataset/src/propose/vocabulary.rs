//! What the words in a column's name suggest.

use cotangent_logs::units::split_unit;
use cotangent_state::names::words;

/// A name as small words and numbers: `posMeas1 (rad)` is `pos`, `meas` and `1`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Words(pub Vec<String>);

pub(super) const ANGLE: &str =
    "q theta th phi psi alpha beta angle angles ang joint joints jointpos winkel θ φ encoder enc";
pub(super) const LENGTH: &str =
    "x y z cart slide slider distance dist displacement height length weg";
pub(super) const POSITION: &str = "pos position positions qpos";
/// What learning frameworks call the state, whatever it holds.
pub(super) const OBSERVED: &str = "observation observations obs";
pub(super) const VELOCITY: &str = "v vel velocity velocities speed rate dq qd qdot qvel dot omega w ω dx dy dz vx vy vz dtheta dth thetadot xdot twist gyro";
pub(super) const MOMENTUM: &str = "p momentum momenta";
pub(super) const ACCELERATION: &str =
    "acc accel acceleration accelerations ddq qdd qacc ddot ax ay az";
pub(super) const COMMANDED: &str =
    "cmd command commanded con des desired target ref reference set setpoint sp goal demand ff";
pub(super) const MEASURED: &str = "meas measured actual act sensed fb feedback";
/// Worked out from other columns, or about something else than the machine's motion.
pub(super) const SECONDARY: &str = "filt filtered fric friction grav gravity ext bias b err error cov covariance std var limit max min temp temperature battery bat seq stamp id frame index";

impl Words {
    pub fn of(name: &str) -> Self {
        Self(words(split_unit(name).0))
    }

    /// Whether any word is in a list of words.
    pub fn has(&self, list: &str) -> bool {
        list.split(' ').any(|known| self.0.iter().any(|word| word == known))
    }

    pub fn numbers(&self) -> Vec<&String> {
        self.0.iter().filter(|word| word.starts_with(char::is_numeric)).collect()
    }

    pub fn is_position(&self) -> bool {
        [ANGLE, LENGTH, POSITION].iter().any(|list| self.has(list))
            && ![VELOCITY, ACCELERATION, "linear angular", super::inputs::EFFORT]
                .iter()
                .any(|list| self.has(list))
    }

    /// 0 for a measured value, 1 for a plain one, 2 for a derived one and 3 for a commanded one.
    pub fn remoteness(&self) -> usize {
        if self.has(COMMANDED) {
            3
        } else if self.has(SECONDARY) || self.has("count counter") && !self.is_position() {
            2
        } else {
            usize::from(!self.has(MEASURED))
        }
    }
}

/// Whether a name is that of a measured position.
pub(crate) fn names_a_position(name: &str) -> bool {
    let words = Words::of(name);
    words.is_position() && words.remoteness() < 2
}

/// The one character in which each name differs from the others, if that is all the difference.
pub(super) fn varying_letters(names: &[String]) -> Option<String> {
    let names: Vec<Vec<char>> =
        names.iter().map(|name| split_unit(name).0.to_lowercase().chars().collect()).collect();
    let first = names.first()?;
    let mut places =
        (0..first.len()).filter(|&at| names.iter().any(|name| name.get(at) != Some(&first[at])));
    let (at, alone) = (places.next()?, places.next().is_none());
    (alone && names.iter().all(|name| name.len() == first.len()))
        .then(|| names.iter().map(|name| name[at]).collect())
}
