//! The mechanism as a model that MuJoCo loads by itself.

use std::collections::HashMap;

use nalgebra::UnitQuaternion;

use super::{Identified, Markup, Written, listed, quoted};
use crate::Kind;
use crate::file::robot::{Frame, Geometry, Joint, JointKind, Shape};

/// The longest step of the simulation, in s.
pub(super) const TIMESTEP: f64 = 1e-3;
/// The parameters that the file holds.
const HELD: [&str; 17] = [
    "actuator.gain",
    "actuator.bias",
    "actuator.kp",
    "actuator.kd",
    "actuator.emf",
    "actuator.lag",
    "actuator.saturation",
    "sensor.offset",
    "contact.stiffness",
    "contact.damping",
    "contact.inertia",
    "contact.grip",
    "contact.friction",
    "contact.floor",
    "contact.radius",
    "contact.stop_",
    "sensor.gain",
];

struct Writer<'a> {
    of: &'a Identified<'a>,
    bodies: Markup,
    locate: &'a dyn Fn(&str) -> Option<String>,
    /// The path and the scale of each mesh that was found, and the files of the others.
    meshes: Vec<(String, [f64; 3])>,
    missing: Vec<&'a str>,
    locked: Vec<&'a str>,
    ranges: &'a [[f64; 2]],
    /// The joints whose limits those ranges pass.
    unlimited: Vec<&'a str>,
}

pub(super) fn placed(frame: &Frame) -> String {
    let turn = UnitQuaternion::from(frame.rotation);
    format!(
        "pos=\"{}\" quat=\"{}\"",
        listed(&frame.position),
        listed(&[turn.w, turn.i, turn.j, turn.k])
    )
}

impl Identified<'_> {
    /// The mechanism with its rotors, friction, drives and feet as MJCF. `locate` gives the path that
    /// the file should have for a mesh of the prior, or `None` to leave that mesh out. `ranges` has the
    /// least and greatest value of each entry of the state in training, and may be empty.
    pub fn mjcf(&self, locate: &dyn Fn(&str) -> Option<String>, ranges: &[[f64; 2]]) -> Written {
        let setup = &self.model.setup;
        let (meshes, missing, locked, unlimited) = Default::default();
        let bodies = Markup { text: String::new(), open: vec!["mujoco"] };
        let mut writer =
            Writer { of: self, bodies, locate, meshes, missing, locked, ranges, unlimited };
        writer.world();

        let mut file = Markup::default();
        file.open("mujoco", &format!("model={}", quoted(&self.robot.name)));
        file.leaf("compiler", "angle=\"radian\" inertiafromgeom=\"false\"");
        let timestep = setup.plant.period / (setup.plant.period / TIMESTEP - 1e-6).ceil();
        let gravity =
            if setup.config.potential.kind == Kind::Absent { [0.0; 3] } else { setup.gravity() };
        let grip = self
            .value("contact.grip", 0)
            .map(|grip| format!(" cone=\"elliptic\" impratio=\"{}\"", listed([&grip])));
        let (timestep, gravity, grip) =
            (listed([&timestep]), listed(&gravity), grip.unwrap_or_default());
        file.leaf(
            "option",
            format!(
                "timestep=\"{timestep}\" gravity=\"{gravity}\" integrator=\"implicitfast\"{grip}"
            ),
        );
        file.open("default", "");
        file.line("<!-- Dry friction holds firmly, and the robot collides with the world but not with itself. -->");
        file.leaf("joint", "solreffriction=\"0.004 1\" solimpfriction=\"0.99 0.999 0.001\"");
        file.leaf("geom", "contype=\"1\" conaffinity=\"0\"");
        file.close();
        file.open("asset", "");
        for (number, (path, scale)) in writer.meshes.iter().enumerate() {
            let (path, scale) = (quoted(path), listed(scale));
            file.leaf(
                "mesh",
                format!("name=\"mesh{number}\" file={path} scale=\"{scale}\" inertia=\"shell\""),
            );
        }
        file.close();
        file.text += &writer.bodies.text;
        self.couplings(&mut file, &writer.locked);
        let mut left_out = self.left_out(&HELD);
        left_out.extend(self.drives(&mut file));
        file.close();

        let mut remarks = self.remarks.clone();
        writer.missing.dedup();
        if let [first, ..] = writer.missing[..] {
            let count = writer.missing.len();
            remarks.push(format!("{count} meshes, such as {first}, were not found as binary STL or OBJ and are left out"));
        }
        if !writer.locked.is_empty() {
            remarks.push(format!(
                "the log has no {}, which stay at zero as in the model",
                writer.locked.join(", ")
            ));
        }
        if !writer.unlimited.is_empty() {
            remarks.push(format!(
                "the log passes the limits of {}, so those are switched off",
                writer.unlimited.join(", ")
            ));
        }
        if self.value("sensor.gain", 0).is_some() {
            remarks.push("qpos is the logged position divided by sensor.gain".into());
        }
        Written { text: file.text, left_out, remarks }
    }

    /// The position that MuJoCo gives a joint where the model has it at zero.
    pub(super) fn zero(&self, coordinate: usize) -> f64 {
        let [offset, gain] =
            ["sensor.offset", "sensor.gain"].map(|key| self.value(key, coordinate));
        offset.unwrap_or(0.0) / gain.unwrap_or(1.0)
    }

    fn couplings(&self, file: &mut Markup, locked: &[&str]) {
        file.open("equality", "");
        for joint in self
            .robot
            .joints
            .iter()
            .filter(|joint| joint.has_axis() && !locked.contains(&&*joint.name))
        {
            let Some(mimic) = &joint.mimic else { continue };
            let terms = listed(&[mimic.offset, mimic.multiplier, 0.0, 0.0, 0.0]);
            let (follower, leader) = (quoted(&joint.name), quoted(&mimic.leader));
            let firm = "solref=\"0.004 1\" solimp=\"0.999 0.9999 0.001\"";
            file.leaf(
                "joint",
                format!("joint1={follower} joint2={leader} polycoef=\"{terms}\" {firm}"),
            );
        }
        file.close();
    }
}

impl<'a> Writer<'a> {
    fn world(&mut self) {
        let (robot, floats) = (&self.of.robot, self.of.model.setup.joints.base.is_some());
        let ordered = robot.in_tree_order().unwrap_or_default();
        let free = ordered.iter().find(|joint| joint.kind == JointKind::Floating);
        let root = free.map_or(ordered[0].parent.as_str(), |joint| &joint.child);
        self.bodies.open("worldbody", "");
        self.of.floor(&mut self.bodies);
        // MuJoCo has a body of this name itself.
        let is_world = root == "world" && !floats;
        if !is_world {
            let name = if root == "world" { robot.unused_name("base") } else { root.into() };
            self.bodies.open(
                "body",
                &format!("name={} pos=\"{}\"", quoted(&name), listed(&self.of.standing())),
            );
        }
        if floats {
            self.bodies.line("<freejoint/>");
        }
        self.link(root, !is_world);

        let mut depths = HashMap::from([(root, self.bodies.open.len())]);
        for joint in ordered {
            let Some(&depth) = depths.get(&*joint.parent).filter(|_| joint.child != root) else {
                continue;
            };
            (depth..self.bodies.open.len()).for_each(|_| self.bodies.close());
            self.bodies
                .open("body", &format!("name={} {}", quoted(&joint.child), placed(&joint.origin)));
            depths.insert(&joint.child, depth + 1);
            self.joint(joint);
            self.link(&joint.child, true);
        }
        (1..self.bodies.open.len()).for_each(|_| self.bodies.close());
    }

    fn joint(&mut self, joint: &'a Joint) {
        let links = self.of.model.config().mechanism.iter().flat_map(|mechanism| &mechanism.links);
        let Some(link) =
            links.filter(|link| !link.is_rigid()).find(|link| link.joint == joint.name)
        else {
            return self.locked.extend(joint.has_axis().then_some(joint.name.as_str()));
        };
        let kind = if link.revolute { "hinge" } else { "slide" };
        let [rotor, damping, friction] =
            [joint.rotor.unwrap_or(0.0), joint.damping, joint.friction].map(|x| listed([&x]));
        let mut all = format!(
            "name={} type=\"{kind}\" axis=\"{}\" armature=\"{rotor}\" damping=\"{damping}\" frictionloss=\"{friction}\"",
            quoted(&joint.name),
            listed(&link.axis),
        );
        let zero = if link.mimic.is_none() { self.of.zero(link.coordinate) } else { 0.0 };
        if zero != 0.0 {
            all += &format!(" ref=\"{}\"", listed([&zero]));
        }
        if let Some([lower, upper]) = joint.range.map(|range| range.map(|end| end + zero)) {
            let entry = self.of.model.setup.joints.position[link.coordinate];
            let stop = self.of.stop(link);
            let seen = self.ranges.get(entry).filter(|_| link.mimic.is_none() && stop.is_empty());
            let is_passed = seen.is_some_and(|&[least, most]| least < lower || upper < most);
            let limited = if is_passed { " limited=\"false\"" } else { "" };
            all += &format!(" range=\"{}\"{limited}{stop}", listed(&[lower, upper]));
            self.unlimited.extend(is_passed.then_some(joint.name.as_str()));
        }
        self.bodies.leaf("joint", all);
    }

    fn link(&mut self, name: &str, has_mass: bool) {
        let Some(body) = self.of.robot.links.get(name) else { return };
        if has_mass && body.inertial.mass > 0.0 {
            let (centre, i) = body.inertial.moments().solid().centred();
            let (mass, entries) = (
                listed([&body.inertial.mass]),
                listed(&[i.m11, i.m22, i.m33, i.m12, i.m13, i.m23]),
            );
            self.bodies.leaf(
                "inertial",
                format!("pos=\"{}\" mass=\"{mass}\" fullinertia=\"{entries}\"", listed(&centre)),
            );
        }
        let is_foot = self.of.feet(name, &mut self.bodies);
        let is_drawn = body.shapes.iter().any(|shape| !shape.collides);
        for shape in &body.shapes {
            let Some(geometry) = self.geometry(shape) else { continue };
            let hidden = if shape.collides && is_drawn { " group=\"3\"" } else { "" };
            let passive = if shape.collides && !is_foot { "" } else { " contype=\"0\"" };
            self.bodies
                .leaf("geom", format!("{geometry} {}{hidden}{passive}", placed(&shape.origin)));
        }
    }

    fn geometry(&mut self, shape: &'a Shape) -> Option<String> {
        let sized =
            |kind: &str, sizes: &[f64]| format!("type=\"{kind}\" size=\"{}\"", listed(sizes));
        Some(match &shape.geometry {
            Geometry::Sphere { radius } => sized("sphere", &[*radius]),
            Geometry::Box { sides } => sized("box", &sides.map(|side| side / 2.0)),
            Geometry::Cylinder { radius, length } => sized("cylinder", &[*radius, length / 2.0]),
            Geometry::Capsule { radius, length } => sized("capsule", &[*radius, length / 2.0]),
            Geometry::Mesh { file, scale } => {
                let Some(path) = (self.locate)(file) else {
                    self.missing.push(file);
                    return None;
                };
                self.meshes.push((path, *scale));
                format!("type=\"mesh\" mesh=\"mesh{}\"", self.meshes.len() - 1)
            }
        })
    }
}
