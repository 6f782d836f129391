//! Pairs a URDF's joints with a log's position columns.

use std::collections::BTreeMap;

use crate::file::robot::{Joint, JointKind};
use crate::joints::Joints;

pub fn is_revolute(joint: &Joint) -> bool {
    joint.kind == JointKind::Revolute
}

/// For each position column, its joint among `movable`, which are in the tree's order.
pub fn map_joints<'a>(
    movable: &[&'a Joint],
    given: &BTreeMap<String, String>,
    columns: &Joints,
) -> Result<Vec<&'a Joint>, String> {
    let mapped = if given.is_empty() {
        let named = by_name(movable, &columns.names);
        // The order decides only if it contradicts no name.
        let agrees = |ordered: &Vec<&Joint>| {
            named.iter().zip(ordered).all(|(a, b)| a.is_none_or(|a| a.name == b.name))
        };
        let whole = named.iter().copied().collect::<Option<Vec<_>>>();
        whole.or_else(|| by_order(movable, columns).filter(agrees)).ok_or_else(|| {
            format!(
                "cannot tell which of the URDF's joints ({}) go with the columns {}: give a \
                 table such as joints = {{ {} = \"{}\" }}; joints left out are locked at zero",
                names(movable),
                columns.names.join(", "),
                movable.first().map_or("joint1", |joint| &joint.name),
                columns.names[0],
            )
        })?
    } else {
        as_given(movable, given, columns)?
    };
    for ((joint, column), &angle) in mapped.iter().zip(&columns.names).zip(&columns.revolute) {
        if is_revolute(joint) != angle {
            let kind = |revolute| if revolute { "revolute" } else { "prismatic" };
            let (name, its, declared) = (&joint.name, kind(!angle), kind(angle));
            return Err(format!(
                "joint \"{name}\" is {its}, and \"{column}\" is declared {declared}"
            ));
        }
    }
    Ok(mapped)
}

fn names(joints: &[&Joint]) -> String {
    joints.iter().map(|joint| joint.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn as_given<'a>(
    movable: &[&'a Joint],
    given: &BTreeMap<String, String>,
    columns: &Joints,
) -> Result<Vec<&'a Joint>, String> {
    let mut mapped = vec![None; columns.count()];
    for (name, column) in given {
        let joint = movable.iter().find(|joint| joint.name == *name).ok_or_else(|| {
            format!("the URDF has no moving joint \"{name}\"; it has {}", names(movable))
        })?;
        let place = columns.names.iter().position(|known| known == column).ok_or_else(|| {
            format!("\"{column}\" is not among the position columns {}", columns.names.join(", "))
        })?;
        if mapped[place].replace(*joint).is_some() {
            return Err(format!("\"{column}\" is given to two joints"));
        }
    }
    let filled = |(joint, column): (Option<_>, &String)| {
        joint.ok_or_else(|| format!("no joint is given for the column \"{column}\""))
    };
    mapped.into_iter().zip(&columns.names).map(filled).collect()
}

/// For each column, the joint whose name it alone holds, as `q_elbow` holds `elbow` or `elbow_joint`.
pub fn by_name<'a>(movable: &[&'a Joint], columns: &[String]) -> Vec<Option<&'a Joint>> {
    let words = |name: &str| {
        let name = name.to_lowercase();
        let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| *word != "joint");
        format!("_{}_", words.collect::<Vec<_>>().join("_"))
    };
    let joint_of = |column: &String| {
        let column = words(column);
        // A bare number says too little: columns may count from 0 where joints count from 1.
        let held = |joint: &&&Joint| {
            let name = words(&joint.name);
            name.contains(char::is_alphabetic) && column.contains(&name)
        };
        movable.iter().filter(held).max_by_key(|joint| joint.name.len()).copied()
    };
    let found: Vec<_> = columns.iter().map(joint_of).collect();
    let alone =
        |joint: &&Joint| found.iter().flatten().filter(|o| o.name == joint.name).count() == 1;
    found.iter().map(|joint| joint.filter(alone)).collect()
}

/// The angles and the displacements each in the tree's order. A kind of joint that the log lacks
/// altogether, such as an arm's sliding fingers, is left out.
fn by_order<'a>(movable: &[&'a Joint], columns: &Joints) -> Option<Vec<&'a Joint>> {
    let mut queues = [false, true].map(|angle| {
        let wanted = columns.revolute.contains(&angle);
        movable.iter().copied().filter(move |joint| wanted && is_revolute(joint) == angle)
    });
    let mapped = columns.revolute.iter().map(|&angle| queues[usize::from(angle)].next());
    let mapped = mapped.collect::<Option<Vec<_>>>()?;
    queues.iter_mut().all(|queue| queue.next().is_none()).then_some(mapped)
}
