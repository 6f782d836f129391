use std::ops::Range;

use crate::{BlockKind, System};

/// What a group of state entries measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantity {
    /// Joint angles.
    Angle,
    /// Their rates.
    AngularVelocity,
    /// Displacements of prismatic joints, or a body's position.
    Position,
    /// Their rates.
    Velocity,
    /// A body's unit quaternion.
    Attitude,
    /// A body's angular velocity.
    BodyRate,
    /// A link's unit direction.
    Direction,
    /// Its rate.
    DirectionRate,
    /// Generalised momenta.
    Momentum,
    /// A quantity that is no position.
    Output,
}

impl Quantity {
    /// Whether it says how fast something moves, and not where it is.
    pub fn is_rate(self) -> bool {
        !matches!(
            self,
            Self::Angle | Self::Position | Self::Attitude | Self::Direction | Self::Output
        )
    }

    fn name_and_unit(self) -> (&'static str, &'static str) {
        match self {
            Self::Angle => ("angle", "rad"),
            Self::AngularVelocity => ("angular_velocity", "rad/s"),
            Self::Position => ("position", "m"),
            Self::Velocity => ("velocity", "m/s"),
            Self::Attitude => ("attitude", "rad"),
            Self::BodyRate => ("body_rate", "rad/s"),
            Self::Direction => ("direction", "1"),
            Self::DirectionRate => ("direction_rate", "1/s"),
            Self::Momentum => ("momentum", "log units"),
            Self::Output => ("output", "log units"),
        }
    }
}

/// State entries that share a unit, so that their error has one size.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// The quantity's name; a later group of the same quantity gets `_2`, `_3` and so on.
    pub name: String,
    /// What the entries measure.
    pub quantity: Quantity,
    /// The entries of the state vector.
    pub entries: Range<usize>,
}

impl Group {
    /// The unit of the group's error.
    pub fn unit(&self) -> &'static str {
        self.quantity.name_and_unit().1
    }

    /// The number of independent components: 3 for a quaternion.
    pub fn components(&self) -> usize {
        self.entries.len() - usize::from(self.quantity == Quantity::Attitude)
    }

    /// The distance between two whole states within this group: the geodesic angle for an
    /// attitude, whatever the quaternions' signs and lengths, and otherwise the Euclidean norm.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let (a, b) = (&a[self.entries.clone()], &b[self.entries.clone()]);
        let norm = |scale_a: f64, scale_b: f64| {
            let squares = a.iter().zip(b).map(|(a, b)| (scale_a * a + scale_b * b).powi(2));
            squares.sum::<f64>().sqrt()
        };
        if self.quantity != Quantity::Attitude {
            return norm(1.0, -1.0);
        }
        let (unit_a, unit_b) = (norm(1.0, 0.0).recip(), norm(0.0, 1.0).recip());
        let (apart, together) = (norm(unit_a, -unit_b), norm(unit_a, unit_b));
        4.0 * if apart < together { apart.atan2(together) } else { together.atan2(apart) }
    }
}

impl System {
    /// The state vector cut into groups, in order.
    pub fn groups(&self) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for placed in self.blocks() {
            let (position, velocity) = (placed.position, placed.velocity);
            let pair = |first, second| {
                let second = if placed.block.momentum { Quantity::Momentum } else { second };
                vec![(first, position.clone()), (second, velocity.clone())]
            };
            let parts = match placed.block.kind {
                BlockKind::Revolute => pair(Quantity::Angle, Quantity::AngularVelocity),
                BlockKind::Prismatic => pair(Quantity::Position, Quantity::Velocity),
                BlockKind::Sphere => pair(Quantity::Direction, Quantity::DirectionRate),
                // Outputs need not share a unit.
                BlockKind::Output => velocity.map(|at| (Quantity::Output, at..at + 1)).collect(),
                BlockKind::Body(_) => vec![
                    (Quantity::Position, position.start..position.start + 3),
                    (Quantity::Attitude, position.start + 3..position.end),
                    (Quantity::Velocity, velocity.start..velocity.start + 3),
                    (Quantity::BodyRate, velocity.start + 3..velocity.end),
                ],
            };
            for (quantity, entries) in parts {
                let base = quantity.name_and_unit().0;
                let name = match groups.iter().filter(|g| g.quantity == quantity).count() {
                    0 => base.to_owned(),
                    earlier => format!("{base}_{}", earlier + 1),
                };
                groups.push(Group { name, quantity, entries });
            }
        }
        groups
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attitude_distance_is_the_geodesic_angle_for_either_sign() {
        let group = Group { name: String::new(), quantity: Quantity::Attitude, entries: 0..4 };
        let (sin, cos) = 0.35_f64.sin_cos();
        for turned in [[cos, 0.0, sin, 0.0], [-2.0 * cos, 0.0, -2.0 * sin, 0.0]] {
            let angle = group.distance(&[1.0, 0.0, 0.0, 0.0], &turned);
            assert!((angle - 0.7).abs() < 1e-14, "{angle}");
        }
        assert!(group.distance(&[1.0, 0.0, 0.0, 0.0], &[f64::NAN; 4]).is_nan());
    }
}
