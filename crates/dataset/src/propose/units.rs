//! The units of joints, their velocities and their set points, where no header states them.

use std::f64::consts::{PI, TAU};

use cotangent_logs::units::{Dimension, Unit};
use cotangent_logs::wording::{quoted, rounded};

use super::counters::REGISTER;
use super::motion::{Motion, Signal, Stretch};
use super::proposal::Proposed;
use super::vocabulary::OBSERVED;
use crate::stats::{median, quantile};
use crate::{DataConfig, StateKind};

/// An angle in counts of unknown size is scaled so that its steps stay under this, in rad.
const LONGEST_STEP: f64 = 0.5;
/// An input is a position's set point if it is usually within this share of that position's spread.
const TRACKING: f64 = 0.5;

pub(super) struct Joint {
    pub position: usize,
    /// The velocity, and the position's derivative divided by it.
    pub velocity: Option<(usize, f64)>,
}

/// The unit of a position, and the SI units in one of its velocity.
#[derive(Clone, Copy)]
pub(super) struct Slip(&'static str, f64);

const SLIPS: [Slip; 11] = [
    Slip("deg", 1.0),
    Slip("deg", TAU / 60.0),
    Slip("deg", TAU),
    Slip("rad", PI / 180.0),
    Slip("rad", TAU / 60.0),
    Slip("rad", TAU),
    Slip("rev", 1.0),
    Slip("rev", TAU / 60.0),
    Slip("mm", 1.0),
    Slip("m", 1e-3),
    Slip("1", -1.0),
];

impl Slip {
    /// The units that best explain a gain within 10 %, for a position that may wrap after `turn`.
    pub fn near(gain: f64, turn: Option<f64>) -> Option<Self> {
        let distance = |slip: &Self| (gain / slip.gain() - 1.0).abs();
        let suits = |slip: &Self| {
            slip.1 < 0.0
                || turn.is_none_or(|turn| (turn * slip.unit().factor / TAU - 1.0).abs() < 0.01)
        };
        let near = SLIPS.into_iter().filter(suits).filter(|slip| distance(slip) < 0.1);
        near.min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    fn unit(self) -> Unit {
        Unit::parse(self.0).expect("these units are known")
    }

    pub fn gain(self) -> f64 {
        self.1 / self.unit().factor
    }

    pub fn dimension(self) -> Option<Dimension> {
        Some(self.unit().dimension).filter(|dimension| *dimension != Dimension::Other)
    }
}

impl Joint {
    fn gain(&self) -> f64 {
        self.velocity.map_or(1.0, |(_, gain)| gain)
    }

    pub fn slip(&self, motion: &Motion) -> Option<Slip> {
        Slip::near(self.gain(), motion.signals[self.position].turn)
    }

    fn size(&self, motion: &Motion, share: f64) -> f64 {
        quantile(motion.rows().map(|row| row[self.position].abs()), share).unwrap_or(0.0)
    }

    /// The change of the position from one row to the next, and the time between them.
    fn step(&self, motion: &Motion, stretch: &Stretch) -> (f64, f64) {
        let change = stretch[1].1[self.position] - stretch[0].1[self.position];
        let turns =
            motion.signals[self.position].turn.map_or(0.0, |turn| turn * (change / turn).round());
        ((change - turns).abs(), stretch[1].0 - stretch[0].0)
    }

    /// Whether the angle goes too far and too fast for rad, and stays within a turn in degrees.
    pub fn swings_in_degrees(&self, motion: &Motion) -> bool {
        let Signal { words, dimension, .. } = &motion.signals[self.position];
        let speeds = motion
            .stretches
            .iter()
            .map(|stretch| self.step(motion, stretch))
            .map(|(change, time)| change / time);
        // Arms that are taught by hand move slowly.
        let is_brisk = quantile(speeds, 0.9).unwrap_or(0.0) > 40.0 || words.has(OBSERVED);
        dimension.is_none()
            && self.gain() == 1.0
            && (2.0 * TAU..=360.0).contains(&self.size(motion, 0.9))
            && is_brisk
    }
}

/// Adds the units that put a position in SI units, and make its velocity its derivative.
/// `has_degrees` says that some angle of the log is in degrees.
pub(super) fn settle(
    motion: &Motion,
    joint: &Joint,
    kind: StateKind,
    has_degrees: bool,
    data: &mut Proposed<DataConfig>,
) {
    let Signal { name, dimension, turn, counts, .. } = &motion.signals[joint.position];
    let (is_angle, slip) = (kind == StateKind::Revolute, joint.slip(motion));
    let is_stated =
        dimension.is_some() || *turn == Some(TAU) || data.config.scale.contains_key(name);
    let is_like_degrees = has_degrees && joint.gain() == 1.0 && joint.size(motion, 1.0) <= 360.0;
    let unit = match slip.filter(|slip| slip.unit().factor != 1.0) {
        _ if is_stated => None,
        Some(slip) if (slip.dimension() == Some(Dimension::Angle)) == is_angle => Some(slip.0),
        _ if is_angle && turn.map_or(is_like_degrees, |turn| turn == 360.0) => Some("deg"),
        _ => None,
    };
    let mut factor = unit.and_then(Unit::parse).map_or(1.0, |unit| unit.factor);
    if let Some(unit) = unit {
        data.config.units.insert(name.clone(), unit.into());
        data.doubts.push(format!("{} seems to be in {unit}", quoted(name)));
    } else if *counts && !is_stated {
        factor = settle_counts(motion, joint, is_angle, data);
    }
    let factor = factor * joint.gain();
    if let Some((index, _)) = joint.velocity.filter(|_| (factor - 1.0).abs() > 1e-9) {
        let Signal { name: rate, dimension, .. } = &motion.signals[index];
        if dimension.is_none() || factor.abs() == 1.0 {
            *data.config.scale.entry(rate.clone()).or_insert(1.0) *= factor;
            let (rate, name, factor) = (quoted(rate), quoted(name), rounded(factor));
            data.doubts
                .push(format!("{rate} is the derivative of {name} only when scaled by {factor}"));
        }
    }
}

/// Settles a position that is a counter, and gives its scale.
fn settle_counts(
    motion: &Motion,
    joint: &Joint,
    is_angle: bool,
    data: &mut Proposed<DataConfig>,
) -> f64 {
    let Signal { name, turn, .. } = &motion.signals[joint.position];
    let one_turn = turn.filter(|turn| is_angle && *turn < REGISTER);
    if let Some(size) = turn.filter(|_| one_turn.is_none()) {
        data.config.wrap.insert(name.clone(), size);
        data.doubts.push(format!("{} seems to start again after {size} counts", quoted(name)));
    }
    if !is_angle {
        return 1.0;
    }
    let steps = motion.stretches.iter().map(|stretch| joint.step(motion, stretch).0);
    let least = TAU / LONGEST_STEP * quantile(steps, 0.99).unwrap_or(0.0).max(1.0);
    let size = one_turn.unwrap_or(least.log2().ceil().exp2());
    data.config.scale.insert(name.clone(), TAU / size);
    data.doubts.push(match one_turn {
        Some(_) => format!("{} seems to count {size} to a turn", quoted(name)),
        None => format!("{} counts an unknown number to a turn; its scale assumes {size}, and the fit looks for a gear ratio", quoted(name)),
    });
    TAU / size
}

/// Gives an input the unit of the position whose set point it is.
pub(super) fn share_with_set_points(
    motion: &Motion,
    positions: &[String],
    inputs: &[String],
    data: &mut Proposed<DataConfig>,
) {
    let index = |name: &String| motion.signals.iter().position(|signal| signal.name == *name);
    for (input, u) in inputs.iter().filter_map(|name| Some((name, index(name)?))) {
        let is_followed = |position: &&String| {
            let Some(x) = index(position) else { return false };
            let centre = median(motion.rows().map(|row| row[x])).unwrap_or(0.0);
            let distance = |to: &dyn Fn(&[f64]) -> f64| {
                median(motion.rows().map(|row| (row[x] - to(row)).abs()))
            };
            distance(&|row| row[u]) < distance(&|_| centre).map(|spread| TRACKING * spread)
        };
        let DataConfig { units, scale, .. } = &mut data.config;
        let is_stated = motion.signals[u].dimension.is_some() || scale.contains_key(input);
        let guessed = |position: &&String| {
            index(position).is_some_and(|x| motion.signals[x].dimension.is_none())
        };
        let Some(position) =
            positions.iter().filter(guessed).find(is_followed).filter(|_| !is_stated)
        else {
            continue;
        };
        let (unit, factor) = (units.get(position).cloned(), scale.get(position).copied());
        if unit.is_some() || factor.is_some() {
            units.extend(unit.map(|unit| (input.clone(), unit)));
            scale.extend(factor.map(|factor| (input.clone(), factor)));
            data.doubts.push(format!(
                "{} stays near {}, so it is taken to have the same unit",
                quoted(input),
                quoted(position)
            ));
        }
    }
}
