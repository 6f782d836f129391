use std::f64::consts::TAU;

use cotangent::state::{BlockKind, System};
use nalgebra::{Matrix3, Matrix4x3, Quaternion, UnitQuaternion, Vector3};

use crate::error::{check_values, require};
use crate::{ControlError, Matrix};

/// The coordinates in which controllers measure the error between two states.
///
/// They follow the state vector, except that a quaternion's four entries become the three of a
/// rotation vector in the body frame.
#[derive(Clone, Debug)]
pub struct Tangent {
    system: System,
    /// Each piece with its first entry in the state and in the error.
    pieces: Vec<(Piece, usize, usize)>,
    width: usize,
    /// The entries of a model that follow the system's own, in a state and in an error.
    hidden: usize,
}

/// How the error of some entries of a state is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece {
    /// The difference.
    Plain,
    /// The difference the shorter way round.
    Angle,
    /// The rotation vector from one attitude to another.
    Quaternion,
    /// A unit direction and a vector across it.
    Link,
}

impl Piece {
    /// The number of entries in the state and in the error.
    fn widths(self) -> (usize, usize) {
        match self {
            Self::Plain | Self::Angle => (1, 1),
            Self::Quaternion => (4, 3),
            Self::Link => (6, 6),
        }
    }
}

fn quaternion(entries: &[f64]) -> Quaternion<f64> {
    Quaternion::new(entries[0], entries[1], entries[2], entries[3])
}

/// The rotation vector of the shorter turn that `to = from ⊗ exp(·)`.
fn rotation_between(from: &[f64], to: &[f64]) -> Vector3<f64> {
    let turn = quaternion(from).conjugate() * quaternion(to);
    let sine = turn.imag().norm();
    let ratio = if sine == 0.0 { 0.0 } else { 2.0 * sine.atan2(turn.w.abs()) / sine };
    turn.imag() * ratio.copysign(turn.w)
}

/// Twice the derivative of `q ⊗ exp(δ)` by `δ`. Its columns are orthonormal.
fn turning(q: &[f64]) -> Matrix4x3<f64> {
    let (w, x, y, z) = (q[0], q[1], q[2], q[3]);
    Matrix4x3::new(-x, -y, -z, w, -z, y, z, w, -x, -y, x, w)
}

/// The whole turns nearest to an angle.
pub(crate) fn turns(angle: f64) -> f64 {
    if angle.abs() < 3.0 { 0.0 } else { TAU * (angle / TAU).round() }
}

impl Tangent {
    /// The error coordinates of a system's state.
    pub fn new(system: &System) -> Self {
        let (mut pieces, mut entry, mut width) = (Vec::new(), 0, 0);
        for placed in system.blocks() {
            let count = placed.position.len();
            let runs = match placed.block.kind {
                BlockKind::Revolute => vec![(Piece::Angle, count), (Piece::Plain, count)],
                BlockKind::Prismatic => vec![(Piece::Plain, 2 * count)],
                BlockKind::Output => vec![(Piece::Plain, placed.velocity.len())],
                BlockKind::Sphere => vec![(Piece::Link, 1)],
                BlockKind::Body(_) => {
                    vec![(Piece::Plain, 3), (Piece::Quaternion, 1), (Piece::Plain, 6)]
                }
            };
            for piece in runs.into_iter().flat_map(|(piece, n)| std::iter::repeat_n(piece, n)) {
                pieces.push((piece, entry, width));
                entry += piece.widths().0;
                width += piece.widths().1;
            }
        }
        Self { system: system.clone(), pieces, width, hidden: 0 }
    }

    pub(crate) fn with_hidden(self, hidden: usize) -> Self {
        Self { hidden, ..self }
    }

    /// The length of an error with its hidden entries.
    pub(crate) fn whole_width(&self) -> usize {
        self.width + self.hidden
    }

    /// The [error](Self::error), and then that of the hidden entries that both states have.
    pub(crate) fn whole_error(&self, state: &[f64], reference: &[f64]) -> Vec<f64> {
        let mut error = vec![0.0; self.whole_width()];
        self.write_error(state, reference, true, &mut error);
        error
    }

    /// The entries of a state that are the system's own.
    pub(crate) fn own<'a>(&self, state: &'a [f64]) -> &'a [f64] {
        &state[..self.system.state_width()]
    }

    /// The length of an error vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The error of `state` from `reference`, with angles and attitudes taken the shorter way.
    ///
    /// # Panics
    /// If either is too short for a state.
    pub fn error(&self, state: &[f64], reference: &[f64]) -> Vec<f64> {
        let mut error = vec![0.0; self.width];
        self.write_error(state, reference, true, &mut error);
        error
    }

    /// The Euclidean norm of the [error](Self::error), in the state's own units.
    pub fn distance(&self, state: &[f64], reference: &[f64]) -> f64 {
        self.error(state, reference).iter().map(|part| part * part).sum::<f64>().sqrt()
    }

    /// Without `wrap`, a joint's whole turns count.
    pub(crate) fn write_error(&self, state: &[f64], from: &[f64], wrap: bool, error: &mut [f64]) {
        for &(piece, entry, place) in &self.pieces {
            let gap = |offset: usize| state[entry + offset] - from[entry + offset];
            match piece {
                Piece::Angle if wrap => error[place] = gap(0) - turns(gap(0)),
                Piece::Angle | Piece::Plain => error[place] = gap(0),
                Piece::Link => (0..6).for_each(|offset| error[place + offset] = gap(offset)),
                Piece::Quaternion => error[place..place + 3]
                    .copy_from_slice(rotation_between(&from[entry..], &state[entry..]).as_slice()),
            }
        }
        let hidden = state.iter().zip(from).skip(self.system.state_width());
        error[self.width..].iter_mut().zip(hidden).for_each(|(error, (x, from))| *error = x - from);
    }

    /// Each piece with its first entry in the state and in the error.
    pub fn pieces(&self) -> &[(Piece, usize, usize)] {
        &self.pieces
    }

    /// The places in the error that belong to an entry of the state: its own, or a quaternion's three.
    ///
    /// # Panics
    /// If the system has no such entry.
    pub fn places_of(&self, entry: usize) -> std::ops::Range<usize> {
        assert!(entry < self.system.state_width(), "the state has no entry {entry}");
        match self.pieces[self.pieces.partition_point(|piece| piece.1 <= entry) - 1] {
            (Piece::Quaternion, _, place) => place..place + 3,
            (_, first, place) => place + entry - first..place + entry - first + 1,
        }
    }

    /// The entry and the place of each velocity, or of those of joints alone.
    pub(crate) fn speeds(&self, of_joints_alone: bool) -> Vec<(usize, usize)> {
        let is_joint = |kind| matches!(kind, BlockKind::Revolute | BlockKind::Prismatic);
        let blocks =
            self.system.blocks().filter(|own| !of_joints_alone || is_joint(own.block.kind));
        blocks.flat_map(|own| own.velocity).map(|at| (at, self.places_of(at).start)).collect()
    }

    /// Moves a state, and the hidden entries that it has, by an error.
    pub(crate) fn displace(&self, state: &mut [f64], by: &[f64]) {
        for &(piece, entry, place) in &self.pieces {
            let own = &mut state[entry..entry + piece.widths().0];
            if piece == Piece::Quaternion {
                let turn = UnitQuaternion::new(Vector3::from_row_slice(&by[place..place + 3]));
                let turned = quaternion(own) * turn.into_inner();
                own.copy_from_slice(&[turned.w, turned.i, turned.j, turned.k]);
            } else {
                own.iter_mut().zip(&by[place..]).for_each(|(value, by)| *value += by);
            }
        }
        let hidden = state[self.system.state_width()..].iter_mut();
        hidden.zip(&by[self.width..]).for_each(|(value, by)| *value += by);
        self.normalise(state);
    }

    /// The entries of the state that are joint angles.
    pub(crate) fn angles(&self) -> impl Iterator<Item = usize> {
        self.pieces.iter().filter(|piece| piece.0 == Piece::Angle).map(|piece| piece.1)
    }

    /// The same errors, except that whole turns of the angles at these entries count.
    pub(crate) fn counting_turns(&self, angles: &[usize]) -> Self {
        let mut tangent = self.clone();
        let counted = tangent.pieces.iter_mut().filter(|piece| angles.contains(&piece.1));
        counted.for_each(|piece| piece.0 = Piece::Plain);
        tangent
    }

    /// `state`, with each quaternion given the sign that it has in `near`.
    pub(crate) fn with_signs_of(&self, state: &[f64], near: &[f64]) -> Vec<f64> {
        let mut state = state.to_vec();
        for &(_, entry, _) in self.pieces.iter().filter(|piece| piece.0 == Piece::Quaternion) {
            if quaternion(&state[entry..]).dot(&quaternion(&near[entry..])) < 0.0 {
                state[entry..entry + 4].iter_mut().for_each(|part| *part = -*part);
            }
        }
        state
    }

    /// Whether errors are plain differences to first order, in every direction.
    pub(crate) fn is_flat(&self) -> bool {
        self.pieces.iter().all(|piece| matches!(piece.0, Piece::Plain | Piece::Angle))
    }

    /// The derivative of a state by its error. A link's errors off its manifold are dropped, as
    /// no input could correct them.
    pub(crate) fn state_by_error(&self, state: &[f64]) -> Matrix {
        let mut map = Matrix::zeros(state.len(), self.whole_width());
        let corner = (self.system.state_width(), self.width);
        map.view_mut(corner, (self.hidden, self.hidden)).fill_with_identity();
        for &(piece, entry, place) in &self.pieces {
            let mut block = map.view_mut((entry, place), piece.widths());
            match piece {
                Piece::Plain | Piece::Angle => block.fill(1.0),
                Piece::Quaternion => block.copy_from(&(turning(&state[entry..]) * 0.5)),
                Piece::Link => {
                    let [q, p] =
                        [0, 3].map(|at| Vector3::from_row_slice(&state[entry + at..][..3]));
                    let across = Matrix3::identity() - q * q.transpose();
                    block.fixed_view_mut::<3, 3>(0, 0).copy_from(&across);
                    block.fixed_view_mut::<3, 3>(3, 3).copy_from(&across);
                    block.fixed_view_mut::<3, 3>(3, 0).copy_from(&(-q * p.transpose()));
                }
            }
        }
        map
    }

    /// The derivative of the error from a state by that state.
    pub(crate) fn error_by_state(&self, state: &[f64]) -> Matrix {
        let mut map = Matrix::zeros(self.whole_width(), state.len());
        let corner = (self.width, self.system.state_width());
        map.view_mut(corner, (self.hidden, self.hidden)).fill_with_identity();
        for &(piece, entry, place) in &self.pieces {
            let (columns, rows) = piece.widths();
            let mut block = map.view_mut((place, entry), (rows, columns));
            match piece {
                Piece::Quaternion => block.copy_from(&(turning(&state[entry..]).transpose() * 2.0)),
                _ => block.fill_with_identity(),
            }
        }
        map
    }

    /// Scales quaternions and directions to unit length. Returns the length that was furthest
    /// from 1, with the entry at which its vector starts.
    pub(crate) fn normalise(&self, state: &mut [f64]) -> (f64, usize) {
        let mut worst = (1.0_f64, 0);
        for &(piece, entry, _) in &self.pieces {
            let unit = match piece {
                Piece::Quaternion => &mut state[entry..entry + 4],
                Piece::Link => &mut state[entry..entry + 3],
                Piece::Plain | Piece::Angle => continue,
            };
            let length = unit.iter().map(|part| part * part).sum::<f64>().sqrt();
            unit.iter_mut().for_each(|part| *part /= length);
            if (length - 1.0).abs() > (worst.0 - 1.0).abs() {
                worst = (length, entry);
            }
        }
        worst
    }

    /// A caller's state, checked and normalised. It may go on with the hidden entries.
    pub(crate) fn admit(
        &self,
        what: &'static str,
        state: &[f64],
    ) -> Result<Vec<f64>, ControlError> {
        let hidden =
            if state.len() == self.system.state_width() + self.hidden { self.hidden } else { 0 };
        let names = self.system.state_names().chain(std::iter::repeat_n("a hidden entry", hidden));
        check_values(what, state, names)?;
        let mut state = state.to_vec();
        let (length, entry) = self.normalise(&mut state);
        require((length - 1.0).abs() < 0.05, what, || {
            let name = self.system.state_names().nth(entry).unwrap_or_default();
            format!("needs a vector of length 1 from {name} on, and has one of length {length:.3}")
        })?;
        Ok(state)
    }
}
