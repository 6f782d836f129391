use serde::{Deserialize, Serialize};

/// The axes in which a vector is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    /// Axes fixed in the world.
    World,
    /// Axes that turn with the body.
    Body,
}

/// The conventions of a free rigid body's log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Body {
    /// The frame of the linear velocity. Default: world.
    pub velocity_frame: Frame,
    /// The frame of the angular velocity. Default: body.
    pub angular_velocity_frame: Frame,
    /// Gravity in the world frame, in m/s². Default: `[0, 0, -9.81]`.
    pub gravity: [f64; 3],
}

impl Default for Body {
    fn default() -> Self {
        Self {
            velocity_frame: Frame::World,
            angular_velocity_frame: Frame::Body,
            gravity: [0.0, 0.0, -9.81],
        }
    }
}

/// The manifold on which a block's positions live.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    /// Any number of angles, in rad.
    Revolute,
    /// Any number of displacements, in m.
    Prismatic,
    /// One link's unit direction (3 columns) and a tangent vector (3 columns).
    Sphere,
    /// Position and quaternion (7 columns), then linear and angular velocity (6 columns).
    Body(Body),
    /// Any number of quantities that are no position, such as a flywheel's speed or a temperature.
    /// They have no position half, and take the place of the velocities.
    Output,
}

/// Consecutive entries of the state vector that share a manifold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// The manifold.
    pub kind: BlockKind,
    /// Column names of the positions.
    pub position: Vec<String>,
    /// Column names of the velocities, or of the momenta.
    pub velocity: Vec<String>,
    /// Whether `velocity` holds momenta, which are not the positions' derivatives.
    pub momentum: bool,
}

impl Block {
    /// A block whose second half holds velocities.
    pub fn new<S: ToString>(kind: BlockKind, position: &[S], velocity: &[S]) -> Self {
        let names = |columns: &[S]| columns.iter().map(S::to_string).collect();
        Self { kind, position: names(position), velocity: names(velocity), momentum: false }
    }

    /// A block of [outputs](BlockKind::Output).
    pub fn outputs<S: ToString>(columns: &[S]) -> Self {
        Self::new(BlockKind::Output, &[], columns)
    }

    /// The same block with momenta in its second half.
    pub fn with_momentum(self) -> Self {
        Self { momentum: true, ..self }
    }

    /// The number of state entries.
    pub fn width(&self) -> usize {
        self.position.len() + self.velocity.len()
    }

    /// Why the columns do not fit the kind, if they do not.
    pub(crate) fn misfit(&self) -> Option<String> {
        let found = (self.position.len(), self.velocity.len());
        let needed = match self.kind {
            BlockKind::Output if found.1 == 0 => return Some("it has no columns".into()),
            BlockKind::Output if self.momentum => return Some("outputs are no momenta".into()),
            BlockKind::Output => (0, found.1),
            _ if found.0 == 0 => return Some("it has no position columns".into()),
            BlockKind::Body(_) if self.momentum => {
                return Some("a body takes velocities, not momenta".into());
            }
            BlockKind::Revolute | BlockKind::Prismatic => (found.0, found.0),
            BlockKind::Sphere => (3, 3),
            BlockKind::Body(_) => (7, 6),
        };
        (found != needed).then(|| {
            format!(
                "it has {} position and {} velocity columns, and needs {} and {}",
                found.0, found.1, needed.0, needed.1
            )
        })
    }
}
