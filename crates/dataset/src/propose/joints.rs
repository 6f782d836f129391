//! Pairing each position with the column that is its derivative.

use cotangent_logs::units::Dimension;
use cotangent_logs::wording::listed;

use super::inputs::is_input;
use super::motion::{Motion, Signal};
use super::proposal::Proposed;
use super::units::{self, Joint, Slip};
use super::vocabulary::{ACCELERATION, ANGLE, LENGTH, MOMENTUM, OBSERVED, VELOCITY};
use crate::{DataConfig, StateConfig, StateKind};

/// How the doubt about a block's kind begins.
const UNKNOWN_KIND: &str = "nothing says whether";

impl Proposed<StateConfig> {
    /// Drops the doubt whether its joints are angles, for a caller that knows.
    pub fn trust_kind(&mut self) {
        self.doubts.retain(|doubt| !doubt.starts_with(UNKNOWN_KIND));
    }
}

fn pairs(motion: &Motion) -> Vec<Joint> {
    let varying = || motion.free().filter(|&index| motion.signals[index].varies);
    let mut found = Vec::new();
    for (position, velocity) in
        varying().flat_map(|a| varying().map(move |b| (a, b))).filter(|(a, b)| a != b)
    {
        let (words, rate) = (&motion.signals[position].words, &motion.signals[velocity].words);
        let by_name = words.is_position() && rate.has(VELOCITY);
        let against = words.has(VELOCITY)
            || words.has(ACCELERATION)
            || rate.has(ACCELERATION)
            || rate.has(super::inputs::EFFORT);
        let agreement = motion.as_derivative(position, velocity);
        let close = |gain: &f64, within: f64| (agreement.gain() / gain - 1.0).abs() < within;
        let is_wheel = !against && motion.turns_with(position, velocity);
        let explained = if is_wheel { 1.0 } else { agreement.explained() };
        let gain = match Slip::near(agreement.gain(), motion.signals[position].turn) {
            _ if is_wheel => 1.0,
            _ if explained < if by_name { 0.5 } else { 0.9 } || (against && !by_name) => continue,
            _ if close(&1.0, if by_name { 0.3 } else { 0.1 }) => 1.0,
            Some(slip) if by_name || (slip.gain() > 0.0 && explained > 0.97) => slip.gain(),
            None if by_name && explained > 0.97 => agreement.gain(),
            _ => continue,
        };
        // Joints that move alike fit each other's velocities, and then their numbers decide.
        let remoteness = (
            words.remoteness().max(1),
            rate.remoteness().max(1),
            words.numbers() != rate.numbers() && by_name,
        );
        let fit = if gain == 1.0 && !is_wheel { 1.0 - agreement.misfit() } else { explained };
        found.push(((remoteness, gain != 1.0, !by_name), fit, position, velocity, gain));
    }
    // In a chain of position, velocity and acceleration, the first two are the pair.
    let rates: Vec<usize> = found.iter().filter(|pair| pair.4 == 1.0).map(|pair| pair.3).collect();
    found.sort_by(|a, b| {
        (a.0, rates.contains(&a.2)).cmp(&(b.0, rates.contains(&b.2))).then(b.1.total_cmp(&a.1))
    });
    let mut joints: Vec<Joint> = Vec::new();
    let nearest = found.first().map_or(0, |pair| pair.0.0.0);
    for (((remoteness, ..), ..), _, position, velocity, gain) in found {
        let used = |joint: &Joint| {
            let own =
                [joint.position, joint.velocity.map_or(joint.position, |velocity| velocity.0)];
            own.contains(&position)
                || own.contains(&velocity)
                || is_second_reading(motion, joint.position, position)
        };
        if remoteness == nearest && !joints.iter().any(used) {
            joints.push(Joint { position, velocity: Some((velocity, gain)) });
        }
    }
    joints
}

/// Whether two columns read one joint. Joints that move alike have names of one pattern.
fn is_second_reading(motion: &Motion, a: usize, b: usize) -> bool {
    let [first, second] = [a, b].map(|index| &motion.signals[index].words.0);
    let siblings = first.len() == second.len() && first.first() == second.first();
    !siblings && motion.are_copies(a, b)
}

/// Positions without a velocity: those that are named so, or else the smoothest columns.
fn unpaired(motion: &Motion, joints: &[Joint], alone: bool) -> Vec<usize> {
    let paired = |index: usize| {
        joints.iter().any(|j| {
            j.position == index
                || j.velocity.is_some_and(|v| v.0 == index)
                || motion.are_copies(j.position, index)
        })
    };
    let free = || motion.free().filter(|&index| motion.signals[index].varies && !paired(index));
    let named = |&index: &usize| {
        let Signal { words, dimension, turn, .. } = &motion.signals[index];
        let by_unit = matches!(dimension, Some(Dimension::Angle | Dimension::Length));
        let fits = by_unit
            || (dimension.is_none()
                && (words.is_position()
                    || turn.is_some() && !words.has(VELOCITY) && !is_input(words)));
        let sibling = joints
            .iter()
            .any(|joint| motion.signals[joint.position].words.0.first() == words.0.first());
        fits && words.remoteness() < 2
            && ((alone && joints.is_empty()) || (sibling && motion.named))
    };
    let positions: Vec<usize> = free().filter(named).collect();
    if !(positions.is_empty() && joints.is_empty() && alone) {
        return positions;
    }
    let plain = |&index: &usize| {
        let Signal { words, dimension, .. } = &motion.signals[index];
        dimension.is_none()
            && (!motion.named || words.has(OBSERVED) && !words.has(VELOCITY))
            && !words.has(super::inputs::EFFORT)
            && !words.has(ACCELERATION)
            && words.remoteness() < 2
    };
    free().filter(plain).collect()
}

/// The kind of a joint, and whether anything says so.
fn kind_of(motion: &Motion, joint: &Joint) -> (StateKind, bool) {
    let Signal { words, dimension, turn, .. } = &motion.signals[joint.position];
    let rate = joint.velocity.and_then(|(index, _)| motion.signals[index].dimension);
    let slip = joint.slip(motion).and_then(Slip::dimension);
    match dimension.or(rate) {
        Some(Dimension::Angle | Dimension::AngularSpeed) => (StateKind::Revolute, true),
        Some(Dimension::Length | Dimension::Speed) => (StateKind::Prismatic, true),
        _ if turn.is_some() && !motion.signals[joint.position].counts
            || slip == Some(Dimension::Angle) =>
        {
            (StateKind::Revolute, true)
        }
        _ if words.has(LENGTH) && !words.has(ANGLE) || slip == Some(Dimension::Length) => {
            (StateKind::Prismatic, true)
        }
        _ => (StateKind::Revolute, words.has(ANGLE)),
    }
}

/// The blocks of the columns that belong to no body. `alone` says that there is no body.
pub(super) fn find(
    motion: &mut Motion,
    data: &mut Proposed<DataConfig>,
    alone: bool,
) -> Vec<Proposed<StateConfig>> {
    let mut joints = pairs(motion);
    joints.extend(
        unpaired(motion, &joints, alone)
            .into_iter()
            .map(|position| Joint { position, velocity: None }),
    );
    joints.sort_by_key(|joint| joint.position);
    let mut blocks: Vec<Proposed<StateConfig>> = Vec::new();
    let angles = joints.iter().filter(|joint| kind_of(motion, joint).0 == StateKind::Revolute);
    let has_degrees = angles.into_iter().any(|joint| joint.swings_in_degrees(motion));
    let (mut rest, mut unsure) = (&joints[..], Vec::new());
    while let [joint, ..] = rest {
        let three: Vec<usize> = rest.iter().take(3).map(|joint| joint.position).collect();
        let alike =
            rest.iter().take(3).all(|other| other.velocity.is_some() == joint.velocity.is_some());
        let on_sphere = three.len() == 3 && alike && motion.off_unit_length(&three) < 0.01;
        let (kind, sure) =
            if on_sphere { (StateKind::Sphere, true) } else { kind_of(motion, joint) };
        let members = rest.split_off(..if on_sphere { 3 } else { 1 }).unwrap_or_default();
        let continues = |last: &Proposed<StateConfig>| {
            !on_sphere
                && last.config.kind == kind
                && last.config.velocity.is_empty() == joint.velocity.is_none()
        };
        if !blocks.last().is_some_and(continues) {
            blocks.push(Proposed {
                config: StateConfig { kind, ..StateConfig::default() },
                doubts: Vec::new(),
            });
            unsure.push(Vec::new());
        }
        let place = blocks.len() - 1;
        for joint in members {
            units::settle(motion, joint, kind, has_degrees, data);
            unsure[place].extend(motion.names([joint.position]).into_iter().filter(|_| !sure));
            blocks[place].config.position.extend(motion.take(&[joint.position]));
            blocks[place]
                .config
                .velocity
                .extend(joint.velocity.map(|(index, _)| motion.take(&[index])).unwrap_or_default());
        }
    }
    for (Proposed { config, doubts }, unsure) in blocks.iter_mut().zip(unsure) {
        if !unsure.is_empty() {
            doubts.push(format!(
                "{UNKNOWN_KIND} {} are angles; for lengths, kind is \"prismatic\"",
                listed(unsure)
            ));
        }
        let momenta: Vec<usize> =
            motion.free().filter(|&index| motion.signals[index].words.has(MOMENTUM)).collect();
        if config.velocity.is_empty() && momenta.len() == config.position.len() {
            config.momentum = motion.take(&momenta);
            doubts.push(format!(
                "{} are taken for momenta by their names alone",
                listed(&config.momentum)
            ));
        } else if config.velocity.is_empty() {
            doubts.push(format!(
                "no column is the derivative of {}, so that is estimated",
                listed(&config.position)
            ));
        }
    }
    blocks
}
