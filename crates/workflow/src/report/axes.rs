//! How the state is named and paired in plots.

use cotangent::state::{BlockKind, Group, Placed, Quantity, System};
use cotangent_report::Axis;

/// A group's name in words.
pub fn words(group: &Group) -> String {
    group.name.replace('_', " ")
}

/// The unit of a group's error, as an axis shows it.
pub fn unit(group: &Group) -> &'static str {
    if group.unit() == "1" { "no unit" } else { group.unit() }
}

/// The axis of each entry of the state.
pub fn state_axes(system: &System) -> Vec<Axis> {
    let units = system.groups().into_iter().flat_map(|group| {
        let unit = if group.quantity == Quantity::Attitude { "no unit" } else { unit(&group) };
        group.entries.map(move |_| unit)
    });
    system.state_names().zip(units).map(|(name, unit)| Axis::linear(name, unit)).collect()
}

/// Each position with its rate. A quaternion's entries have none.
pub fn conjugate_pairs(placed: Placed) -> impl Iterator<Item = (usize, usize)> + use<> {
    let count = if matches!(placed.block.kind, BlockKind::Body(_)) { 3 } else { usize::MAX };
    placed.position.zip(placed.velocity).take(count)
}
