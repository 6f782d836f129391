use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Block;

/// A description that cannot belong to a mechanical system.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SystemError {
    /// There is no block.
    #[error("the state is empty: declare at least one [[state]] block")]
    Empty,
    /// A block's columns do not fit its kind.
    #[error("state block {}: {cause}", .index + 1)]
    Block {
        /// The block's place, from 0.
        index: usize,
        /// What does not fit.
        cause: String,
    },
    /// One column has two roles.
    #[error("column \"{0}\" is used twice in the state and ports")]
    Repeated(String),
}

/// The layout of a system's state vector and port vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct System {
    blocks: Vec<Block>,
    actuation: Vec<String>,
    contact: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conditions: Vec<String>,
}

#[derive(Deserialize)]
struct Unchecked {
    blocks: Vec<Block>,
    actuation: Vec<String>,
    contact: Vec<String>,
    #[serde(default)]
    conditions: Vec<String>,
}

impl TryFrom<Unchecked> for System {
    type Error = SystemError;

    fn try_from(raw: Unchecked) -> Result<Self, SystemError> {
        Self::new(raw.blocks, &raw.actuation, &raw.contact)?.with_conditions(&raw.conditions)
    }
}

/// A block and its place in the state vector.
#[derive(Clone, Debug)]
pub struct Placed<'a> {
    /// The block.
    pub block: &'a Block,
    /// The entries that hold its positions.
    pub position: Range<usize>,
    /// The entries that hold its velocities.
    pub velocity: Range<usize>,
}

fn names<S: ToString>(columns: &[S]) -> Vec<String> {
    columns.iter().map(S::to_string).collect()
}

impl System {
    /// Checks that every block fits its kind and that no column has two roles.
    pub fn new<S: ToString>(
        blocks: Vec<Block>,
        actuation: &[S],
        contact: &[S],
    ) -> Result<Self, SystemError> {
        if blocks.is_empty() {
            return Err(SystemError::Empty);
        }
        for (index, block) in blocks.iter().enumerate() {
            if let Some(cause) = block.misfit() {
                return Err(SystemError::Block { index, cause });
            }
        }
        let (actuation, contact) = (names(actuation), names(contact));
        Self { blocks, actuation, contact, conditions: Vec::new() }.distinct()
    }

    /// The same system with these conditions, in place of any others.
    ///
    /// # Errors
    /// If one of them has another role.
    pub fn with_conditions<S: ToString>(self, conditions: &[S]) -> Result<Self, SystemError> {
        Self { conditions: names(conditions), ..self }.distinct()
    }

    /// The same system with no conditions.
    #[must_use]
    pub fn without_conditions(self) -> Self {
        Self { conditions: Vec::new(), ..self }
    }

    /// The system whose state goes on with a model's hidden entries, as a block of outputs. A name
    /// that a column has already is marked with `'`.
    #[must_use]
    pub fn with_hidden(mut self, mut hidden: Vec<String>) -> Self {
        let mut taken: HashSet<_> =
            self.state_names().chain(self.port_names()).map(str::to_owned).collect();
        for name in &mut hidden {
            while !taken.insert(name.clone()) {
                name.push('\'');
            }
        }
        self.blocks.extend((!hidden.is_empty()).then(|| Block::outputs(&hidden)));
        self
    }

    fn distinct(self) -> Result<Self, SystemError> {
        let mut seen = HashSet::new();
        let repeated = (self.state_names().chain(self.port_names()))
            .find(|name| !seen.insert(*name))
            .map(str::to_owned);
        repeated.map_or(Ok(self), |name| Err(SystemError::Repeated(name)))
    }

    /// The blocks in order, each with its place.
    pub fn blocks(&self) -> impl Iterator<Item = Placed<'_>> {
        self.blocks.iter().scan(0, |start, block| {
            let middle = *start + block.position.len();
            let placed = Placed {
                block,
                position: *start..middle,
                velocity: middle..middle + block.velocity.len(),
            };
            *start = placed.velocity.end;
            Some(placed)
        })
    }

    /// The same layout with other names.
    ///
    /// # Errors
    /// If two columns then share a name.
    pub fn renamed(&self, name: impl Fn(&str) -> String) -> Result<Self, SystemError> {
        let all = |names: &[String]| names.iter().map(|old| name(old)).collect::<Vec<_>>();
        let block = |block: &Block| Block {
            position: all(&block.position),
            velocity: all(&block.velocity),
            ..block.clone()
        };
        Self::new(
            self.blocks.iter().map(block).collect(),
            &all(&self.actuation),
            &all(&self.contact),
        )?
        .with_conditions(&all(&self.conditions))
    }

    /// The length of the state vector.
    pub fn state_width(&self) -> usize {
        self.blocks.iter().map(Block::width).sum()
    }

    /// The length of the port vector.
    pub fn port_width(&self) -> usize {
        self.actuation.len() + self.contact.len() + self.conditions.len()
    }

    /// Column names of the actuation, the first ports.
    pub fn actuation(&self) -> &[String] {
        &self.actuation
    }

    /// Column names of the contact forces, which follow the actuation.
    pub fn contact(&self) -> &[String] {
        &self.contact
    }

    /// Column names of the last ports, which are neither controlled nor predicted: a payload, a gain.
    pub fn conditions(&self) -> &[String] {
        &self.conditions
    }

    /// Column names in the state vector's order.
    pub fn state_names(&self) -> impl Iterator<Item = &str> {
        (self.blocks.iter())
            .flat_map(|block| block.position.iter().chain(&block.velocity))
            .map(String::as_str)
    }

    /// Column names in the port vector's order.
    pub fn port_names(&self) -> impl Iterator<Item = &str> {
        (self.actuation.iter().chain(&self.contact).chain(&self.conditions)).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BlockKind;

    fn joints(position: &[&str], velocity: &[&str]) -> Block {
        Block::new(BlockKind::Revolute, position, velocity)
    }

    #[test]
    fn blocks_are_laid_out_in_order() {
        let blocks = vec![joints(&["a", "b"], &["da", "db"]), joints(&["c"], &["dc"])];
        let system = System::new(blocks, &["u"], &["f"]).unwrap();
        let last = system.blocks().last().unwrap();
        assert_eq!((last.position, last.velocity), (4..5, 5..6));
        assert_eq!(system.port_names().collect::<Vec<_>>(), ["u", "f"]);
    }

    #[test]
    fn misfits_and_repeats_are_refused() {
        let error = |block, port| System::new(vec![block], &[port], &[]).unwrap_err();
        let uneven = error(joints(&["a", "b"], &["da"]), "u").to_string();
        assert!(uneven.contains("2 position and 1 velocity"), "{uneven}");
        let repeated = error(joints(&["a"], &["da"]), "a").to_string();
        assert!(repeated.contains("\"a\" is used twice"), "{repeated}");
    }
}
