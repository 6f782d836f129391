//! Quaternions and Euler angles in columns.

use nalgebra::{Quaternion, UnitQuaternion, Vector3};

use super::wrapped;
use crate::runs::Run;

/// A sequence of three turns, about moving or about fixed axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EulerOrder {
    axes: [usize; 3],
    moving: bool,
}

impl EulerOrder {
    pub const YAW_PITCH_ROLL: Self = Self { axes: [2, 1, 0], moving: true };

    pub fn parse(text: &str) -> Option<Self> {
        let moving = text.starts_with(char::is_uppercase);
        let letters = if moving { "XYZ" } else { "xyz" };
        let axes: Vec<usize> = text.chars().map(|c| letters.find(c)).collect::<Option<_>>()?;
        let axes: [usize; 3] = axes.try_into().ok()?;
        (axes[0] != axes[1] && axes[1] != axes[2]).then_some(Self { axes, moving })
    }

    pub fn quaternion(self, angles: [f64; 3]) -> UnitQuaternion<f64> {
        let turn =
            |k: usize| UnitQuaternion::from_axis_angle(&Vector3::ith_axis(self.axes[k]), angles[k]);
        if self.moving { turn(0) * turn(1) * turn(2) } else { turn(2) * turn(1) * turn(0) }
    }

    /// The angles of a rotation that lie closest to `near`, or else the principal ones.
    ///
    /// Bernardes and Viollet, "Quaternion to Euler angles conversion: a direct, general and
    /// computationally efficient method", PLoS ONE 17(11), 2022.
    pub fn angles(self, q: UnitQuaternion<f64>, near: Option<[f64; 3]>) -> [f64; 3] {
        let (principal, near) = (near.is_none(), near.unwrap_or_default());
        use std::f64::consts::{FRAC_PI_2, PI};
        let [i, j, last] =
            if self.moving { [self.axes[2], self.axes[1], self.axes[0]] } else { self.axes };
        let (k, proper) = (3 - i - j, i == last);
        let sign = if (i + 1) % 3 == j { 1.0 } else { -1.0 };
        let (w, qi, qj, qk) = (q.w, q.coords[i], q.coords[j], q.coords[k] * sign);
        let [a, b, c, d] =
            if proper { [w, qi, qj, qk] } else { [w - qj, qi + qk, qj + w, qk - qi] };
        let (middle, sum, difference) =
            (2.0 * c.hypot(d).atan2(a.hypot(b)), b.atan2(a), d.atan2(c));
        let (offset, sign) = if proper { (0.0, 1.0) } else { (FRAC_PI_2, sign) };
        let branches = [(0.0, middle), (PI, -middle)].map(|(half_turn, middle)| {
            let mut angles = [
                sum - difference + half_turn,
                middle - offset,
                sign * (sum + difference) + half_turn,
            ];
            if self.moving {
                angles.reverse();
            }
            [0, 1, 2].map(|n| wrapped(angles[n] - near[n]))
        });
        let size = |change: &[f64; 3]| change.iter().map(|angle| angle.abs()).sum::<f64>();
        let change = branches[usize::from(!principal && size(&branches[1]) < size(&branches[0]))];
        [0, 1, 2].map(|n| near[n] + change[n])
    }

    /// Replaces three columns of angles and an empty one by a quaternion's.
    pub(super) fn convert(self, columns: &mut [Vec<f64>]) {
        columns[3] = vec![0.0; columns[0].len()];
        for row in 0..columns[0].len() {
            let q = self.quaternion([0, 1, 2].map(|k| columns[k][row]));
            columns
                .iter_mut()
                .zip([q.w, q.i, q.j, q.k])
                .for_each(|(column, part)| column[row] = part);
        }
    }
}

/// A run's logged Euler angles at each time when they have moved by a radian. That is enough to
/// tell which of an attitude's sets of angles the log has at any time.
#[derive(Debug)]
pub(crate) struct EulerMarks(Vec<(f64, [f64; 3])>);

impl EulerMarks {
    /// From the three channels that start at `first`, before they are converted.
    pub fn new(run: &Run, first: usize) -> Self {
        let mut marks: Vec<(f64, [f64; 3])> = Vec::new();
        for (row, time) in run.time.iter().enumerate() {
            let angles = [0, 1, 2].map(|k| run.channels[first + k][row]);
            let moved = |(_, last): &(f64, [f64; 3])| {
                angles.iter().zip(last).map(|(a, b)| (a - b).abs()).sum::<f64>() > 1.0
            };
            if angles.iter().all(|angle| angle.is_finite()) && marks.last().is_none_or(moved) {
                marks.push((run.origin + time, angles));
            }
        }
        Self(marks)
    }

    /// Angles near the logged ones at a time on the log's clock.
    pub fn at(&self, time: f64) -> [f64; 3] {
        let later = self.0.partition_point(|mark| mark.0 <= time);
        self.0.get(later.saturating_sub(1)).map_or([0.0; 3], |mark| mark.1)
    }
}

/// The rotation whose `w, x, y, z` start a slice.
pub(crate) fn quaternion_at(parts: &[f64]) -> UnitQuaternion<f64> {
    UnitQuaternion::new_normalize(Quaternion::new(parts[0], parts[1], parts[2], parts[3]))
}

pub(super) fn length(columns: &[Vec<f64>], row: usize) -> f64 {
    columns.iter().map(|column| column[row] * column[row]).sum::<f64>().sqrt()
}

/// Puts each row on the unit sphere, and leaves alone those that are on it.
pub(super) fn normalise(columns: &mut [Vec<f64>]) {
    for row in 0..columns[0].len() {
        let length = length(columns, row);
        if (length - 1.0).abs() > 1e-12 && length > 0.0 {
            columns.iter_mut().for_each(|column| column[row] /= length);
        }
    }
}

/// Negates quaternions so that each is near the one before, and says which it negated.
pub(super) fn align(columns: &mut [Vec<f64>]) -> Vec<bool> {
    let mut negated = vec![false; columns[0].len()];
    let (mut reference, mut misses) = (None, 0);
    for (row, negated) in negated.iter_mut().enumerate() {
        let mut q = [0, 1, 2, 3].map(|k| columns[k][row]);
        if q.iter().any(|part| part.is_nan()) {
            continue;
        }
        let dot: f64 = reference.unwrap_or(q).iter().zip(q).map(|(a, b)| a * b).sum();
        if dot < 0.0 {
            (*negated, q) = (true, q.map(|part| -part));
            columns.iter_mut().zip(q).for_each(|(column, part)| column[row] = part);
        }
        // A wild row must not decide the sign of those after it.
        misses += 1;
        if dot.abs() > 0.8 || misses > 2 {
            (reference, misses) = (Some(q), 0);
        }
    }
    negated
}
