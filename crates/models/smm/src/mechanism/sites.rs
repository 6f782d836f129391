//! Where the world touches a robot: its feet, and the links on which logged forces act.

use cotangent_core::ModelError;
use cotangent_core::state::System;
use cotangent_core::state::names::{pair_by_name, words};
use nalgebra::Vector3;

use super::{Place, Site};
use crate::file::robot::{Frame, Geometry, Robot};

const FEET: [&str; 5] = ["foot", "toe", "paw", "sole", "hoof"];
/// The usual names of an arm's end, the likeliest first.
const TOOLS: [&str; 7] = ["tcp", "tool", "ee", "tip", "flange", "hand", "gripper"];
const TORQUES: [&str; 6] = ["t", "m", "torque", "moment", "tau", "mom"];
const FORCES: [&str; 3] = ["f", "force", "frc"];

/// The component of a site's wrench that a contact column holds: torques are 0 to 2, forces 3 to 5.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Load {
    pub site: usize,
    pub component: usize,
}

/// The place of a link that the config names under `key`.
pub fn moving(
    placed: &[(&str, Place)],
    name: &str,
    key: &'static str,
) -> Result<Place, ModelError> {
    let moving = || placed.iter().filter(|(_, place)| place.carrier.is_some());
    moving().find(|link| link.0 == name).map(|link| link.1).ok_or_else(|| {
        let names: Vec<_> = moving().map(|link| link.0).collect();
        ModelError {
            key,
            cause: format!("\"{name}\" is not among the moving links {}", names.join(", ")),
        }
    })
}

/// The sites of the named links, or else of those that the robot and the system point at.
pub fn choose(
    robot: &Robot,
    placed: &[(&str, Place)],
    named: &Option<Vec<String>>,
    system: &System,
    floats: bool,
) -> Result<Vec<Site>, ModelError> {
    let is_logged = !system.contact().is_empty();
    let names = match named {
        Some(names) => names.iter().map(String::as_str).collect(),
        None if floats || groups(system.contact()).is_some_and(|groups| groups.0.len() > 1) => {
            feet(robot, placed)
        }
        None => tool(placed).filter(|_| is_logged).into_iter().collect(),
    };
    let mut sites = Vec::new();
    for name in names {
        let place = moving(placed, name, "contact.links")?;
        let mut points = touching(robot, name);
        if points.is_empty() || is_logged && (points.len() > 1 || !floats) {
            points = vec![(Vector3::zeros(), 0.0)];
        }
        sites.extend(points.into_iter().map(|(centre, radius)| Site {
            name: name.into(),
            link: place.carrier.unwrap_or_default(),
            position: place.then(&Frame::at(centre)).origin.into(),
            axes: place.axes.into(),
            radius,
        }));
    }
    Ok(sites)
}

/// The centre and radius of each ball with which a link touches the floor. If it has no spheres,
/// they are the ends of its capsules, or the corners of its boxes' undersides.
fn touching(robot: &Robot, link: &str) -> Vec<(Vector3<f64>, f64)> {
    let (mut spheres, mut others) = (Vec::new(), Vec::new());
    for shape in robot.links.get(link).iter().flat_map(|body| &body.shapes).filter(|s| s.collides) {
        let at = |point: Vector3<f64>| shape.origin.then(&Frame::at(point)).position;
        match shape.geometry {
            Geometry::Sphere { radius } => spheres.push((shape.origin.position, radius)),
            Geometry::Capsule { radius, length } => {
                others.extend([-0.5, 0.5].map(|end| (at(Vector3::z() * end * length), radius)));
            }
            Geometry::Box { sides } => {
                let corner =
                    |k: usize| Vector3::from_fn(|i, _| sides[i] * ((k >> i & 1) as f64 - 0.5));
                let mut corners: Vec<_> = (0..8).map(|k| (at(corner(k)), 0.0)).collect();
                corners.sort_by(|a, b| a.0.z.total_cmp(&b.0.z));
                others.extend(&corners[..4]);
            }
            Geometry::Cylinder { .. } | Geometry::Mesh { .. } => {}
        }
    }
    if spheres.is_empty() { others } else { spheres }
}

/// Whether a link is named as a foot. A mobile base's `base_footprint` is none.
pub fn is_foot(link: &str) -> bool {
    let link = link.to_lowercase().replace("footprint", "");
    FEET.iter().any(|word| link.contains(word))
}

/// The links at the ends of the limbs: those that are named as feet, or else those that have
/// spheres, or else the last of each limb.
fn feet<'a>(robot: &Robot, placed: &[(&'a str, Place)]) -> Vec<&'a str> {
    let carrier_of = |name: &str| placed.iter().find(|link| link.0 == name)?.1.carrier;
    let inner: Vec<_> = (robot.joints.iter().filter(|joint| joint.has_axis()))
        .map(|joint| (carrier_of(&joint.parent), carrier_of(&joint.child)))
        .filter_map(|(parent, child)| parent.filter(|_| parent != child))
        .collect();
    let on_ends =
        placed.iter().filter(|link| link.1.carrier.is_some_and(|own| !inner.contains(&own)));
    let on_ends: Vec<_> = on_ends.collect();
    let has_sphere = |name: &str| {
        let mut shapes = robot.links.get(name).into_iter().flat_map(|body| &body.shapes);
        shapes.any(|shape| shape.collides && matches!(shape.geometry, Geometry::Sphere { .. }))
    };
    let rules: [&dyn Fn(&str) -> bool; 4] = [
        &|name| is_foot(name) && !touching(robot, name).is_empty(),
        &is_foot,
        &has_sphere,
        &|_| true,
    ];
    let chosen = rules.iter().map(|rule| {
        let mut links: Vec<_> = on_ends.iter().filter(|link| rule(link.0)).rev().collect();
        // A limb has one foot, which is the last such link on it.
        links.dedup_by_key(|link| link.1.carrier);
        links.into_iter().rev().map(|link| link.0).collect::<Vec<_>>()
    });
    chosen.into_iter().find(|links| !links.is_empty()).unwrap_or_default()
}

/// The link at the end of an arm.
fn tool<'a>(placed: &[(&'a str, Place)]) -> Option<&'a str> {
    let last = placed.iter().filter_map(|link| link.1.carrier).max();
    let on_last = || placed.iter().filter(|link| last.is_some() && link.1.carrier == last);
    let named = |word: &&str| on_last().find(|link| words(link.0).iter().any(|own| own == word));
    TOOLS.iter().find_map(named).or(on_last().next_back()).map(|link| link.0)
}

/// What a column's name says besides its component, and that component.
fn split(column: &str) -> Option<(String, usize)> {
    let mut all = words(column);
    let axis_of = |word: &str| ["x", "y", "z"].iter().position(|axis| word == *axis);
    // `fx` and `tz` are two words in one.
    let is_short = |word: &String| word.len() == 2 && word.starts_with(['f', 't', 'm']);
    if let Some(at) = all.iter().rposition(|word| is_short(word) && axis_of(&word[1..]).is_some()) {
        let axis = all[at].split_off(1);
        all.insert(at + 1, axis);
    }
    let axis = axis_of(&all.remove(all.iter().rposition(|word| axis_of(word).is_some())?))?;
    let is_torque = all.iter().any(|word| TORQUES.contains(&word.as_str()));
    all.retain(|word| !TORQUES.contains(&word.as_str()) && !FORCES.contains(&word.as_str()));
    Some((all.join("_"), if is_torque { axis } else { 3 + axis }))
}

/// The names of the wrenches in some columns, and each column's load with its wrench as the site.
fn groups(columns: &[String]) -> Option<(Vec<String>, Vec<Load>)> {
    let (mut names, mut loads) = (Vec::<String>::new(), Vec::new());
    for column in columns {
        let (name, component) = split(column)?;
        let site = names.iter().position(|known| *known == name).unwrap_or(names.len());
        names.extend((site == names.len()).then_some(name));
        if loads.contains(&Load { site, component }) {
            return None;
        }
        loads.push(Load { site, component });
    }
    Some((names, loads))
}

/// What each contact column holds, if that can be told. Columns whose names have no axis are taken in
/// order: three forces for each site, and then its torques if there are six columns for each.
pub fn loads(columns: &[String], sites: &[Site]) -> Option<Vec<Load>> {
    let Some((names, loads)) = groups(columns) else {
        let each = [3, 6].into_iter().find(|each| each * sites.len() == columns.len())?;
        let load = |k: usize| Load { site: k / each, component: (k % each + 3) % 6 };
        return Some((0..columns.len()).map(load).collect());
    };
    let links: Vec<_> = sites.iter().map(|site| site.name.clone()).collect();
    let named = pair_by_name(&links, &names);
    let is_in_order =
        |(group, site): (usize, &Option<usize>)| site.is_none_or(|site| site == group);
    let paired = match named.iter().copied().collect::<Option<Vec<_>>>() {
        Some(paired) => paired,
        None if names.len() == links.len() && named.iter().enumerate().all(is_in_order) => {
            (0..names.len()).collect()
        }
        None => return None,
    };
    Some(loads.into_iter().map(|load| Load { site: paired[load.site], ..load }).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(columns: &str, links: &str) -> Option<Vec<(usize, usize)>> {
        let site = |name: &str| Site {
            name: name.into(),
            link: 0,
            position: [0.0; 3],
            axes: [[0.0; 3]; 3],
            radius: 0.0,
        };
        let columns: Vec<_> = columns.split(' ').map(String::from).collect();
        let found = loads(&columns, &links.split(' ').map(site).collect::<Vec<_>>())?;
        Some(found.iter().map(|load| (load.site, load.component)).collect())
    }

    #[test]
    fn columns_find_their_links_and_components_by_name() {
        assert_eq!(read("f_r_z f_l_x", "l_foot r_foot"), Some(vec![(1, 5), (0, 3)]));
        assert_eq!(read("Fx Fz Ty", "tool0"), Some(vec![(0, 3), (0, 5), (0, 1)]));
        assert_eq!(read("wrench.force.y wrench.torque.y", "tool0"), Some(vec![(0, 4), (0, 1)]));
        assert_eq!(read("c0 c1 c2", "tool0"), Some(vec![(0, 3), (0, 4), (0, 5)]));
        assert_eq!(read("push", "tool0"), None);
        assert_eq!(read("right_fz other_fz", "left_foot right_foot"), None);
    }
}
