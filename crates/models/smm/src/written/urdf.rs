//! The user's URDF, with only the identified numbers changed.

use std::ops::Range;

use super::{Identified, Markup, Written, listed, quoted};
use crate::file::robot::{Frame, Geometry, Inertial, Joint, JointKind, Robot, Shape};
use crate::file::xml::{Cursor, Element};

impl Identified<'_> {
    /// The mechanism as a URDF. A prior that is one keeps all else of its text.
    pub fn urdf(&self) -> Written {
        let text = match self.urdf.map(|text| patched(text, &self.given, &self.robot)) {
            Some(patched) => patched.expect("the same text has been parsed before"),
            None => whole(&self.robot),
        };
        let has_rotors = self.robot.joints.iter().any(|joint| joint.rotor > Some(0.0));
        let mut left_out = Vec::from_iter(has_rotors.then(|| "the rotor inertias".to_owned()));
        left_out.extend(self.actuator.servo.is_present().then(|| "the servo".into()));
        left_out.extend(self.left_out(&[]));
        Written { text, left_out, remarks: self.remarks.clone() }
    }
}

/// Replacements in a text.
struct Edits<'a> {
    text: &'a str,
    all: Vec<(Range<usize>, String)>,
}

impl Edits<'_> {
    fn is_empty(&self, element: &Element) -> bool {
        self.text[element.span.clone()].ends_with("/>")
    }

    fn set(&mut self, element: &Element, key: &str, value: String) {
        let end = element.span.end - if self.is_empty(element) { 2 } else { 1 };
        self.all.push(match element.value_span(key, self.text) {
            Some(span) => (span, value),
            None => (end..end, format!(" {key}=\"{value}\"")),
        });
    }

    /// Adds a first child, with the indentation of the one that is there.
    fn add(&mut self, parent: &Element, child: &str) {
        let (end, child) = (parent.span.end, child.split('\n').map(str::trim).collect::<String>());
        let rest = &self.text[end..];
        self.all.push(match self.is_empty(parent) {
            true => (end - 2..end, format!(">{child}</{}>", parent.name())),
            false => {
                (end..end, format!("{}{child}", &rest[..rest.len() - rest.trim_start().len()]))
            }
        });
    }

    /// Sets attributes of a child, which is added if it is missing.
    fn set_in(
        &mut self,
        parent: &Element,
        children: &[Element],
        name: &str,
        values: Vec<(&str, String)>,
    ) {
        match children.iter().find(|child| child.name() == name) {
            Some(child) => values.into_iter().for_each(|(key, value)| self.set(child, key, value)),
            None => self.add(parent, &format!("<{name} {}/>", attributes(values))),
        }
    }

    fn applied(mut self) -> String {
        self.all.sort_by_key(|edit| edit.0.start);
        let (mut text, mut done) = (String::new(), 0);
        for (span, new) in self.all {
            text.extend([&self.text[done..span.start], &new]);
            done = span.end;
        }
        text + &self.text[done..]
    }
}

fn attributes(values: Vec<(&str, String)>) -> String {
    values.iter().map(|(key, value)| format!("{key}=\"{value}\"")).collect::<Vec<_>>().join(" ")
}

fn inertia(Inertial { inertia, .. }: &Inertial) -> Vec<(&'static str, String)> {
    let entries =
        [("ixx", 0, 0), ("ixy", 0, 1), ("ixz", 0, 2), ("iyy", 1, 1), ("iyz", 1, 2), ("izz", 2, 2)];
    entries.map(|(key, i, j)| (key, listed([&inertia[(i, j)]]))).into()
}

fn dynamics(joint: &Joint) -> Vec<(&'static str, String)> {
    vec![("damping", listed([&joint.damping])), ("friction", listed([&joint.friction]))]
}

fn children<'a>(cursor: &mut Cursor<'a>, parent: &Element) -> Result<Vec<Element<'a>>, String> {
    std::iter::from_fn(|| cursor.child_of(parent).transpose()).collect()
}

fn patched(text: &str, given: &Robot, robot: &Robot) -> Result<String, String> {
    let (mut cursor, mut edits) = (Cursor::new(text), Edits { text, all: Vec::new() });
    let (root, mut end) = (cursor.root()?, cursor.position());
    while let Some(element) = cursor.child_of(&root)? {
        let name = element.text("name").ok().flatten().unwrap_or_default();
        let [old, new] =
            [given, robot].map(|robot| robot.links.get(&name).map(|body| &body.inertial));
        let joints =
            [given, robot].map(|robot| robot.joints.iter().find(|joint| joint.name == name));
        match (element.name(), new, joints) {
            ("link", Some(new), _) if old != Some(new) => {
                patch_link(&mut cursor, &mut edits, &element, new)?
            }
            ("joint", _, [Some(old), Some(new)]) => {
                let inner = children(&mut cursor, &element)?;
                if old.origin != new.origin {
                    edits.set_in(
                        &element,
                        &inner,
                        "origin",
                        vec![("xyz", listed(&new.origin.position))],
                    );
                }
                if dynamics(old) != dynamics(new) {
                    edits.set_in(&element, &inner, "dynamics", dynamics(new));
                }
            }
            _ => {}
        }
        children(&mut cursor, &element)?;
        end = cursor.position();
    }
    for joint in &robot.joints[given.joints.len()..] {
        let mut added = Markup { text: "\n".into(), open: vec!["robot"] };
        added.link(&joint.child, robot);
        added.joint(joint);
        edits.all.push((end..end, added.text.trim_end().into()));
    }
    // The text is written as UTF-8, whatever it was read from.
    let declaration = text.find("<?xml ").filter(|&at| at < root.span.start).zip(text.find("?>"));
    if let Some((start, end)) = declaration.filter(|(start, end)| start < end) {
        let stated = text[start..end].to_lowercase();
        if stated.contains("encoding") && !stated.contains("utf-8") {
            edits.all.push((start..end, "<?xml version=\"1.0\" encoding=\"UTF-8\"".into()));
        }
    }
    Ok(edits.applied())
}

fn patch_link(
    cursor: &mut Cursor,
    edits: &mut Edits,
    link: &Element,
    new: &Inertial,
) -> Result<(), String> {
    while let Some(child) = cursor.child_of(link)? {
        if child.name() == "inertial" {
            let inner = children(cursor, &child)?;
            edits.set_in(&child, &inner, "origin", vec![("xyz", listed(&new.origin.position))]);
            edits.set_in(&child, &inner, "mass", vec![("value", listed([&new.mass]))]);
            edits.set_in(&child, &inner, "inertia", inertia(new));
            return Ok(());
        }
    }
    let mut added = Markup::default();
    added.inertial(new);
    edits.add(link, &added.text);
    Ok(())
}

/// A URDF for a robot that has none.
fn whole(robot: &Robot) -> String {
    let (mut file, ordered) = (Markup::default(), robot.in_tree_order().unwrap_or_default());
    file.line("<?xml version=\"1.0\"?>");
    file.open("robot", &format!("name={}", quoted(&robot.name)));
    ordered.first().iter().for_each(|joint| file.link(&joint.parent, robot));
    for joint in ordered {
        file.link(&joint.child, robot);
        file.joint(joint);
    }
    file.close();
    file.text
}

impl Markup {
    fn origin(&mut self, frame: &Frame) {
        let angles = <[f64; 3]>::from(frame.rotation.euler_angles());
        self.leaf(
            "origin",
            attributes(vec![("xyz", listed(&frame.position)), ("rpy", listed(&angles))]),
        );
    }

    fn inertial(&mut self, inertial: &Inertial) {
        self.open("inertial", "");
        self.origin(&inertial.origin);
        self.leaf("mass", attributes(vec![("value", listed([&inertial.mass]))]));
        self.leaf("inertia", attributes(inertia(inertial)));
        self.close();
    }

    fn link(&mut self, name: &str, robot: &Robot) {
        let body = robot.links.get(name).cloned().unwrap_or_default();
        self.open("link", &format!("name={}", quoted(name)));
        if body.inertial.mass > 0.0 {
            self.inertial(&body.inertial);
        }
        for Shape { origin, geometry, collides } in &body.shapes {
            self.open(if *collides { "collision" } else { "visual" }, "");
            self.origin(origin);
            self.open("geometry", "");
            match geometry {
                Geometry::Sphere { radius } => self.leaf("sphere", format!("radius=\"{radius}\"")),
                Geometry::Box { sides } => self.leaf("box", format!("size=\"{}\"", listed(sides))),
                Geometry::Cylinder { radius, length } | Geometry::Capsule { radius, length } => {
                    self.leaf("cylinder", format!("radius=\"{radius}\" length=\"{length}\""));
                }
                Geometry::Mesh { file, scale } => {
                    self.leaf(
                        "mesh",
                        format!("filename={} scale=\"{}\"", quoted(file), listed(scale)),
                    );
                }
            }
            self.close();
            self.close();
        }
        self.close();
    }

    fn joint(&mut self, joint: &Joint) {
        let kind = match joint.kind {
            JointKind::Revolute if joint.range.is_none() => "continuous",
            JointKind::Revolute => "revolute",
            JointKind::Prismatic => "prismatic",
            JointKind::Fixed => "fixed",
            JointKind::Floating => "floating",
        };
        self.open("joint", &format!("name={} type=\"{kind}\"", quoted(&joint.name)));
        self.leaf("parent", format!("link={}", quoted(&joint.parent)));
        self.leaf("child", format!("link={}", quoted(&joint.child)));
        self.origin(&joint.origin);
        if joint.has_axis() {
            self.leaf("axis", format!("xyz=\"{}\"", listed(&joint.axis)));
            self.leaf("dynamics", attributes(dynamics(joint)));
        }
        // The format demands limits where the model has none, so those are far away.
        if let Some([lower, upper]) = joint.range.or((kind == "prismatic").then_some([-1e9, 1e9])) {
            self.leaf(
                "limit",
                format!("lower=\"{lower}\" upper=\"{upper}\" effort=\"1e9\" velocity=\"1e9\""),
            );
        }
        if let Some(mimic) = &joint.mimic {
            let (leader, multiplier, offset) =
                (quoted(&mimic.leader), mimic.multiplier, mimic.offset);
            self.leaf(
                "mimic",
                format!("joint={leader} multiplier=\"{multiplier}\" offset=\"{offset}\""),
            );
        }
        self.close();
    }
}
