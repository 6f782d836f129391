//! From `[[state]]` and `[ports]` to a [`System`] and the origin of each of its entries.

use std::collections::HashSet;

use cotangent_logs::units::Dimension;
use cotangent_logs::wording::quoted;
use cotangent_logs::{DataError, Header, Result};
use cotangent_state::{Block, BlockKind, Body, System};

use crate::config::{PortsConfig, StateConfig, StateKind};
use crate::signal::EulerOrder;

/// Where one entry of the state or the ports comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    /// A column, whose unit must measure the dimension unless that is `Other`.
    Column(String, Dimension),
    /// Worked out from other entries.
    Derived,
    /// The position of a body that only turns.
    Zero,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub system: System,
    /// The state's entries, then the ports. Euler angles take the first three places of their
    /// quaternion until they are converted.
    pub origins: Vec<Origin>,
    /// The first entry of each quaternion that is logged as Euler angles.
    pub eulers: Vec<(usize, EulerOrder)>,
}

/// The config with its wildcards replaced by a log's columns.
pub(crate) fn expand(
    states: &[StateConfig],
    ports: &PortsConfig,
    header: &Header,
) -> Result<(Vec<StateConfig>, PortsConfig)> {
    let state = |state: &StateConfig| {
        Ok(StateConfig {
            position: header.expand(&state.position)?,
            columns: header.expand(&state.columns)?,
            velocity: header.expand(&state.velocity)?,
            momentum: header.expand(&state.momentum)?,
            angular_velocity: header.expand(&state.angular_velocity)?,
            ..state.clone()
        })
    };
    let states = states.iter().map(state).collect::<Result<_>>()?;
    let (actuation, contact) = (header.expand(&ports.actuation)?, header.expand(&ports.contact)?);
    Ok((states, PortsConfig { actuation, contact, conditions: header.expand(&ports.conditions)? }))
}

impl Layout {
    /// The layout of a config without wildcards.
    pub fn new(states: &[StateConfig], ports: &PortsConfig) -> Result<Self> {
        let inputs = ports.actuation.iter().chain(&ports.contact).chain(&ports.conditions);
        let taken = states.iter().flat_map(named_columns).chain(inputs.clone()).cloned().collect();
        let mut builder = Builder { origins: Vec::new(), eulers: Vec::new(), taken };
        let mut blocks = Vec::new();
        for (index, state) in states.iter().enumerate() {
            let block = match state.kind {
                StateKind::Output => builder.outputs(state),
                _ if !state.columns.is_empty() => {
                    Err("`columns` belongs to kind = \"output\"".into())
                }
                StateKind::Body => builder.body(state),
                _ => builder.joints(state),
            };
            let placed = |cause| DataError::config(format!("state block {}: {cause}", index + 1));
            blocks.push(block.map_err(placed)?);
        }
        let Builder { mut origins, eulers, .. } = builder;
        origins.extend(inputs.map(|name| Origin::Column(name.clone(), Dimension::Other)));
        let system = System::new(blocks, &ports.actuation, &ports.contact)
            .and_then(|system| system.with_conditions(&ports.conditions))
            .map_err(|error| DataError::config(error.to_string()))?;
        Ok(Self { system, origins, eulers })
    }

    pub fn is_logged(&self, entry: usize) -> bool {
        matches!(self.origins[entry], Origin::Column(..))
    }

    /// The velocities that are estimated from the positions.
    pub fn estimated(&self) -> Vec<usize> {
        let velocities = self.system.blocks().flat_map(|placed| placed.velocity);
        velocities.filter(|&entry| !self.is_logged(entry)).collect()
    }

    /// The name of an entry's column, or else the entry's own.
    pub fn name(&self, entry: usize) -> &str {
        let own = || self.system.state_names().nth(entry).unwrap_or_default();
        if let Origin::Column(name, _) = &self.origins[entry] { name } else { own() }
    }
}

fn named_columns(state: &StateConfig) -> impl Iterator<Item = &String> {
    let lists = [
        &state.position,
        &state.columns,
        &state.velocity,
        &state.momentum,
        &state.angular_velocity,
    ];
    let quaternion = state.orientation.iter().flat_map(|q| [&q.w, &q.x, &q.y, &q.z]);
    lists.into_iter().flatten().chain(quaternion).chain(state.euler.iter().flat_map(|e| &e.angles))
}

struct Builder {
    origins: Vec<Origin>,
    eulers: Vec<(usize, EulerOrder)>,
    taken: HashSet<String>,
}

impl Builder {
    fn logged(&mut self, names: &[String], dimension: Dimension) -> Vec<String> {
        self.origins.extend(names.iter().map(|name| Origin::Column(name.clone(), dimension)));
        names.to_vec()
    }

    fn unlogged<S: AsRef<str>>(&mut self, names: &[S], origin: Origin) -> Vec<String> {
        self.origins.extend(names.iter().map(|_| origin.clone()));
        names.iter().map(|name| self.fresh(name.as_ref())).collect()
    }

    /// A name that no other entry has.
    fn fresh(&mut self, name: &str) -> String {
        let (mut unique, mut count) = (name.to_owned(), 1);
        while !self.taken.insert(unique.clone()) {
            count += 1;
            unique = format!("{name}_{count}");
        }
        unique
    }

    fn rates_of(&mut self, positions: &[String]) -> Vec<String> {
        let rate = |name: &String| format!("{}_rate", cotangent_logs::units::split_unit(name).0);
        self.unlogged(&positions.iter().map(rate).collect::<Vec<_>>(), Origin::Derived)
    }

    fn outputs(&mut self, state: &StateConfig) -> Result<Block, String> {
        if *state
            != (StateConfig {
                kind: state.kind,
                columns: state.columns.clone(),
                ..Default::default()
            })
        {
            return Err("kind = \"output\" takes `columns`, and no other key".into());
        }
        Ok(Block::outputs(&self.logged(&state.columns, Dimension::Other)))
    }

    fn joints(&mut self, state: &StateConfig) -> Result<Block, String> {
        let body_keys = [
            ("orientation", state.orientation.is_some()),
            ("euler", state.euler.is_some()),
            ("angular_velocity", !state.angular_velocity.is_empty()),
            ("velocity_frame", state.velocity_frame.is_some()),
            ("angular_velocity_frame", state.angular_velocity_frame.is_some()),
            ("gravity", state.gravity.is_some()),
        ];
        if let Some((key, _)) = body_keys.iter().find(|(_, given)| *given) {
            return Err(format!("`{key}` belongs to kind = \"body\""));
        }
        let (kind, size, speed) = match state.kind {
            StateKind::Revolute => (BlockKind::Revolute, Dimension::Angle, Dimension::AngularSpeed),
            StateKind::Prismatic => (BlockKind::Prismatic, Dimension::Length, Dimension::Speed),
            _ => (BlockKind::Sphere, Dimension::Other, Dimension::Other),
        };
        let position = self.logged(&state.position, size);
        let velocity = match (state.velocity.is_empty(), state.momentum.is_empty()) {
            (false, false) => return Err("give `velocity` or `momentum`, not both".into()),
            (false, true) => self.logged(&state.velocity, speed),
            (true, false) => self.logged(&state.momentum, Dimension::Other),
            (true, true) => self.rates_of(&position),
        };
        Ok(Block { kind, position, velocity, momentum: !state.momentum.is_empty() })
    }

    fn body(&mut self, state: &StateConfig) -> Result<Block, String> {
        if !state.momentum.is_empty() {
            return Err("a body takes velocities, not momenta".into());
        }
        let lists = [&state.position, &state.velocity, &state.angular_velocity];
        for (key, list) in ["position", "velocity", "angular_velocity"].iter().zip(lists) {
            if !matches!(list.len(), 0 | 3) {
                return Err(format!("a body's `{key}` needs 3 columns, and has {}", list.len()));
            }
        }
        let only_turns = state.position.is_empty();
        if only_turns && !state.velocity.is_empty() {
            return Err("a body with a `velocity` needs a `position`".into());
        }
        let mut position = match only_turns {
            true => self.unlogged(&["x", "y", "z"], Origin::Zero),
            false => self.logged(&state.position, Dimension::Length),
        };
        let mut velocity_names = position.clone();
        position.extend(self.attitude(state)?);
        velocity_names = match state.velocity.is_empty() {
            true => self.rates_of(&velocity_names),
            false => self.logged(&state.velocity, Dimension::Speed),
        };
        velocity_names.extend(match state.angular_velocity.is_empty() {
            true => self.unlogged(&["wx", "wy", "wz"], Origin::Derived),
            false => self.logged(&state.angular_velocity, Dimension::AngularSpeed),
        });
        let default = Body::default();
        let body = Body {
            velocity_frame: state.velocity_frame.unwrap_or(default.velocity_frame),
            angular_velocity_frame: (state.angular_velocity_frame)
                .unwrap_or(default.angular_velocity_frame),
            gravity: state.gravity.unwrap_or(if only_turns { [0.0; 3] } else { default.gravity }),
        };
        if !body.gravity.iter().all(|part| part.is_finite()) {
            return Err("`gravity` must be finite".into());
        }
        Ok(Block::new(BlockKind::Body(body), &position, &velocity_names))
    }

    fn attitude(&mut self, state: &StateConfig) -> Result<Vec<String>, String> {
        match (&state.orientation, &state.euler) {
            (Some(q), None) => {
                Ok(self.logged(&[&q.w, &q.x, &q.y, &q.z].map(String::clone), Dimension::Other))
            }
            (None, Some(euler)) => {
                let order = EulerOrder::parse(&euler.order).ok_or_else(|| {
                    format!(
                        "{} is no Euler order: write three axes, in capitals if they turn with \
                         the body (\"ZYX\" for yaw, pitch, roll) and small if they are fixed",
                        quoted(&euler.order)
                    )
                })?;
                self.eulers.push((self.origins.len(), order));
                self.logged(&euler.angles, Dimension::Angle);
                self.origins.push(Origin::Derived);
                Ok(["qw", "qx", "qy", "qz"].map(|name| self.fresh(name)).into())
            }
            _ => Err("a body needs one of `orientation` and `euler`".into()),
        }
    }
}
