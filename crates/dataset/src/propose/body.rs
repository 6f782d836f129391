//! Finding a rigid body: its attitude, and the vectors that go with it.

use std::f64::consts::PI;

use cotangent_logs::units::Dimension;
use cotangent_logs::wording::listed;
use cotangent_state::Frame;
use nalgebra::{UnitQuaternion, Vector3};

use super::motion::{Motion, Stretch};
use super::proposal::Proposed;
use super::vocabulary::{POSITION, VELOCITY, varying_letters};
use crate::signal::{EulerOrder, quaternion_at};
use crate::stats::Agreement;
use crate::{DataConfig, Euler, Orientation, StateConfig, StateKind};

#[derive(Clone, Copy)]
enum Attitude {
    /// The signals of `w, x, y, z`.
    Quaternion([usize; 4]),
    /// The signals of yaw, pitch and roll, and their factor to rad.
    Euler([usize; 3], f64),
}

impl Attitude {
    fn at(self, row: &[f64]) -> UnitQuaternion<f64> {
        match self {
            Self::Quaternion(parts) => quaternion_at(&parts.map(|k| row[k])),
            Self::Euler(angles, factor) => {
                EulerOrder::YAW_PITCH_ROLL.quaternion(angles.map(|k| row[k] * factor))
            }
        }
    }

    fn first(self) -> usize {
        match self {
            Self::Quaternion([first, ..]) | Self::Euler([first, ..], _) => first,
        }
    }
}

/// Neighbouring free signals whose names differ in one character, and those characters.
fn groups<const N: usize>(motion: &Motion) -> Vec<([usize; N], String)> {
    let free: Vec<usize> = motion.free().collect();
    let group = |signals: &[usize]| {
        let letters = varying_letters(&motion.names(signals.iter().copied()))
            .or((!motion.named).then(String::new))?;
        let remote = motion.signals[signals[0]].words.remoteness() == 3;
        (!remote).then_some((signals.try_into().ok()?, letters))
    };
    free.windows(N).filter_map(group).collect()
}

/// The three signals whose integral best matches a change in the world frame, in either frame.
fn best_rate(
    motion: &Motion,
    attitude: Attitude,
    change: impl Fn(&Stretch) -> Vector3<f64>,
) -> Option<([usize; 3], Frame, Agreement)> {
    let changes: Vec<Vector3<f64>> = motion.stretches.iter().map(change).collect();
    let turns: Vec<Vec<_>> = motion
        .stretches
        .iter()
        .map(|s| s.iter().map(|(_, row)| attitude.at(row)).collect())
        .collect();
    let agreement = |signals: [usize; 3], frame: Frame| -> Agreement {
        let integral = |(stretch, turns): (&Stretch, &Vec<UnitQuaternion<f64>>)| {
            let at = |k: usize| {
                let vector = Vector3::from(signals.map(|signal| stretch[k].1[signal]));
                if frame == Frame::Body { turns[k] * vector } else { vector }
            };
            (1..stretch.len())
                .map(|k| (at(k) + at(k - 1)) * (stretch[k].0 - stretch[k - 1].0) / 2.0)
                .sum::<Vector3<f64>>()
        };
        let integrals = motion.stretches.iter().zip(&turns).map(integral);
        changes
            .iter()
            .zip(integrals)
            .flat_map(|(change, integral)| [0, 1, 2].map(|k| (change[k], integral[k])))
            .collect()
    };
    let tries = groups::<3>(motion)
        .into_iter()
        .flat_map(|(signals, _)| [Frame::World, Frame::Body].map(|frame| (signals, frame)));
    let tries = tries.map(|(signals, frame)| (signals, frame, agreement(signals, frame)));
    let plausible = |found: &Agreement| {
        let near = |gain: f64| (found.gain() / gain).ln().abs() < 0.4;
        found.explained() > 0.5 && (near(1.0) || near(PI / 180.0) || near(1e3))
    };
    tries
        .filter(|(.., found)| plausible(found))
        .max_by(|a, b| a.2.explained().total_cmp(&b.2.explained()))
}

fn angular_rate(motion: &Motion, attitude: Attitude) -> Option<([usize; 3], Frame, Agreement)> {
    let turn = |pair: &[(f64, Vec<f64>)]| {
        (attitude.at(&pair[1].1) * attitude.at(&pair[0].1).inverse()).scaled_axis()
    };
    best_rate(motion, attitude, |stretch| stretch.windows(2).map(turn).sum())
}

fn find_quaternion(motion: &Motion, doubts: &mut Vec<String>) -> Option<Attitude> {
    let sorted = |letters: &str| {
        let mut letters: Vec<char> = letters.chars().collect();
        letters.sort_unstable();
        letters.into_iter().collect::<String>()
    };
    let mut candidates = groups::<4>(motion);
    candidates.retain(|(signals, letters)| {
        let varying = signals.iter().filter(|&&k| motion.signals[k].varies).count();
        (varying >= 3 || sorted(letters) == "wxyz") && motion.off_unit_length(signals) < 0.02
    });
    let rank = |(signals, letters): &([usize; 4], String)| {
        if sorted(letters) == "wxyz" { 0.0 } else { motion.off_unit_length(signals) }
    };
    let (signals, letters) = candidates.into_iter().min_by(|a, b| rank(a).total_cmp(&rank(b)))?;
    if sorted(&letters) == "wxyz" {
        return Some(Attitude::Quaternion(
            ['w', 'x', 'y', 'z'].map(|part| signals[letters.find(part).unwrap_or(0)]),
        ));
    }
    let [a, b, c, d] = signals;
    let orders = [[a, b, c, d], [d, a, b, c]];
    let [first, last] = orders.map(|order| {
        angular_rate(motion, Attitude::Quaternion(order)).map_or(0.0, |rate| rate.2.explained())
    });
    if (first - last).abs() > 0.05 {
        return Some(Attitude::Quaternion(orders[usize::from(last > first)]));
    }
    let size = |signal: usize| {
        motion.rows().map(|row| row[signal].abs()).filter(|v| !v.is_nan()).sum::<f64>()
    };
    doubts.push(
        "nothing tells the quaternion's order, so the larger of its ends is taken for w".into(),
    );
    Some(Attitude::Quaternion(orders[usize::from(size(d) > size(a))]))
}

/// Whether an angular velocity fits a quaternion's inverse clearly better. If so, it is inverted.
fn is_inverse(motion: &mut Motion, parts: [usize; 4]) -> bool {
    let fit = |motion: &Motion| {
        angular_rate(motion, Attitude::Quaternion(parts)).map_or(0.0, |rate| rate.2.explained())
    };
    let direct = fit(motion);
    motion.negate(&parts[1..]);
    let is_inverse = fit(motion) > direct + 0.1;
    if !is_inverse {
        motion.negate(&parts[1..]);
    }
    is_inverse
}

fn find_euler(motion: &Motion, doubts: &mut Vec<String>) -> Option<Attitude> {
    let named = |word: &str| {
        let is_angle = |&index: &usize| {
            let words = &motion.signals[index].words;
            words.has(word) && !words.has(VELOCITY) && words.remoteness() < 2
        };
        motion.free().find(is_angle)
    };
    let angles = [named("yaw")?, named("pitch")?, named("roll")?];
    let large = motion
        .rows()
        .any(|row| angles.iter().any(|&k| row[k].abs() > 20.0) || row[angles[1]].abs() > PI);
    let degrees = large && motion.signals[angles[0]].dimension.is_none();
    doubts.push(
        "the Euler angles are taken in the usual order, yaw, pitch and roll about the moving axes"
            .into(),
    );
    Some(Attitude::Euler(angles, if degrees { PI / 180.0 } else { 1.0 }))
}

/// The signals of the position: named so, or with a velocity, and nearest to the attitude.
fn find_position(motion: &Motion, attitude: Attitude) -> Option<[usize; 3]> {
    let is_position = |(signals, letters): &([usize; 3], String)| {
        let signal = &motion.signals[signals[0]];
        let name = signal.words.0.concat();
        let bare = ["x", "px", "tx", "rx", "posx"].contains(&&*name);
        let axes = letters == "xyz"
            && (bare
                || signal.words.has("p translation")
                || signal.dimension == Some(Dimension::Length));
        let moves = || {
            signals
                .iter()
                .all(|&k| motion.free().any(|rate| motion.as_derivative(k, rate).misfit() < 0.1))
        };
        (axes
            || signal.words.has(POSITION)
                && !signal.words.has("joint")
                && ["xyz", "012"].contains(&&**letters)
            || !motion.named && moves())
            && signal.words.remoteness() < 2
    };
    // Trackers write a body's columns together, under one name.
    let kinship = |index: usize| {
        let [own, other] = [index, attitude.first()].map(|k| &motion.signals[k].words.0);
        own.iter().zip(other).take_while(|(a, b)| a == b).count()
    };
    let triples = groups::<3>(motion).into_iter().filter(is_position).map(|(signals, _)| signals);
    triples.min_by_key(|signals| {
        (usize::MAX - kinship(signals[0]), signals[0].abs_diff(attitude.first()))
    })
}

fn declare(data: &mut Proposed<DataConfig>, names: &[String], unit: &str) {
    data.config.units.extend(names.iter().map(|name| (name.clone(), unit.to_owned())));
    data.doubts.push(format!("{} seem to be in {unit}", listed(names)));
}

/// The next body among the free signals, if there is one. Only the `first` may be in Euler angles.
pub(super) fn find(
    motion: &mut Motion,
    data: &mut Proposed<DataConfig>,
    first: bool,
) -> Option<Proposed<StateConfig>> {
    let mut doubts = Vec::new();
    let attitude = find_quaternion(motion, &mut doubts)
        .or_else(|| first.then(|| find_euler(motion, &mut doubts))?)?;
    let mut config = StateConfig { kind: StateKind::Body, ..StateConfig::default() };
    match attitude {
        Attitude::Quaternion(parts) => {
            if is_inverse(motion, parts) {
                let vector = motion.names(parts[1..].iter().copied());
                vector
                    .iter()
                    .for_each(|name| *data.config.scale.entry(name.clone()).or_insert(1.0) *= -1.0);
                data.doubts.push(format!(
                    "the quaternion seems to turn world axes into body axes, so {} are negated",
                    listed(vector)
                ));
            }
            let [w, x, y, z] = motion.take(&parts).try_into().ok()?;
            config.orientation = Some(Orientation { w, x, y, z });
        }
        Attitude::Euler(angles, factor) => {
            let angles = motion.take(&angles);
            if factor != 1.0 {
                declare(data, &angles, "deg");
            }
            config.euler = Some(Euler { order: "ZYX".into(), angles: angles.try_into().ok()? });
        }
    }
    let position = find_position(motion, attitude);
    config.position = position.map(|signals| motion.take(&signals)).unwrap_or_default();
    let travel = |signals: [usize; 3]| {
        let change = |s: &Stretch| Vector3::from(signals.map(|k| s[s.len() - 1].1[k] - s[0].1[k]));
        best_rate(motion, attitude, change)
    };
    match position.map(travel) {
        None => doubts.push("no position was found, so the body only turns".into()),
        Some(None) => doubts
            .push("no columns are the position's derivative, so the velocity is estimated".into()),
        Some(Some((signals, frame, found))) => {
            (config.velocity, config.velocity_frame) = (motion.take(&signals), Some(frame));
            if found.gain() > 100.0 {
                declare(data, &config.position, "mm");
            }
        }
    }
    match angular_rate(motion, attitude) {
        None => doubts.push(
            "no columns are the attitude's derivative, so the angular velocity is estimated".into(),
        ),
        Some((signals, frame, found)) => {
            (config.angular_velocity, config.angular_velocity_frame) =
                (motion.take(&signals), Some(frame));
            if found.gain() < 0.1 {
                declare(data, &config.angular_velocity, "deg/s");
            }
        }
    }
    Some(Proposed { config, doubts })
}
