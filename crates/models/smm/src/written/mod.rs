//! An identified mechanism, written back for other simulators.

mod drives;
mod feet;
mod links;
mod mjcf;
mod urdf;

use std::fmt::Display;

use cotangent_core::ModelError;
use cotangent_core::machine::{ActuatorConfig, Dial, Machine};

use crate::file::robot::Robot;
use crate::{Kind, Smm, file};

/// A structured model as the robot that its prior describes.
pub struct Identified<'a> {
    model: &'a Smm,
    machine: &'a Machine,
    actuator: &'a ActuatorConfig,
    /// The prior's text, if it is a URDF.
    urdf: Option<&'a str>,
    /// The robot as the prior has it, and as the model does.
    given: Robot,
    robot: Robot,
    remarks: Vec<String>,
}

/// The text of a file, and how it differs from the model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The file.
    pub text: String,
    /// The parts of the model that the format cannot hold.
    pub left_out: Vec<String>,
    /// Sentences on what else was changed or is missing.
    pub remarks: Vec<String>,
}

impl Smm {
    /// The model inside a `machine`, whose `actuator` has these settings. `prior` is the text of the
    /// model's URDF or MJCF file; a chain has none.
    ///
    /// # Errors
    /// If the model has no links, or `prior` is not the file that it was built from.
    pub fn identified<'a>(
        &'a self,
        machine: &'a Machine,
        actuator: &'a ActuatorConfig,
        prior: Option<&'a str>,
    ) -> Result<Identified<'a>, ModelError> {
        let config = self.config();
        let cause = "must be analytic or fixed, from model.urdf or model.chain, for the model to have links";
        let mechanism = config.mechanism.as_ref().filter(|_| config.mass.kind.is_formula());
        let mechanism = mechanism.ok_or(ModelError { key: "mass", cause: cause.into() })?;
        let given = match prior {
            Some(text) => links::checked(text, self, mechanism)?,
            None => links::plain_robot(mechanism),
        };
        let (robot, remarks) = links::identified(&given, self, mechanism);
        let urdf = prior.filter(|text| file::is_urdf(text));
        Ok(Identified { model: self, machine, actuator, urdf, given, robot, remarks })
    }
}

impl Identified<'_> {
    fn dials(&self) -> impl Iterator<Item = &Dial> {
        self.machine.dials().chain(self.model.dials()).chain(self.model.contact.dials())
    }

    /// One owner's value of a parameter, if the model has it.
    fn value(&self, key: &str, owner: usize) -> Option<f64> {
        self.dials().find(|dial| dial.key() == key).map(|dial| dial.values()[owner])
    }

    /// The model's parts that are no link or joint, but for those whose keys start with one of `held`.
    fn left_out(&self, held: &[&str]) -> Vec<String> {
        let config = self.model.config();
        let is_lost = |key: &&str| {
            !held
                .iter()
                .chain(&["actuator.ramp", "actuator.shape"])
                .any(|held| key.starts_with(held))
        };
        let dials = self.dials().map(Dial::key).filter(is_lost).map(String::from);
        let residuals =
            config.parts().into_iter().filter(|(_, part)| part.residual != Kind::Absent);
        let others = [
            (config.potential.kind.is_learned(), "the learned potential"),
            (
                config.potential.kind.is_formula() && config.potential.kind != config.mass.kind,
                "a potential that has other links than the mass",
            ),
            (config.force.kind != Kind::Absent, "force"),
            (config.friction.learned != Kind::Absent, "friction.learned"),
            (config.contact.residual == Kind::Net, "contact.residual"),
            (
                self.machine.hidden().iter().any(|name| name == "hidden1"),
                "the learned hidden entries",
            ),
            (!self.model.setup.joints.is_relative(), "angles that are absolute"),
        ];
        let others = others.into_iter().filter(|other| other.0).map(|other| other.1.into());
        dials.chain(residuals.map(|(key, _)| format!("{key}.residual"))).chain(others).collect()
    }
}

/// Users' text as the value of an attribute.
fn quoted(text: &str) -> String {
    let escaped = quick_xml::escape::escape(text);
    format!("\"{}\"", escaped.replace('\n', "&#10;").replace('\r', "&#13;").replace('\t', "&#9;"))
}

/// Numbers to ten digits, with spaces between them.
fn listed<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> String {
    let short = |number: &f64| {
        let rounded: f64 = format!("{number:.9e}").parse().unwrap_or(*number);
        if rounded.abs() < 1e-30 { "0".into() } else { format!("{rounded:?}") }
    };
    numbers.into_iter().map(short).collect::<Vec<_>>().join(" ")
}

/// The text of an XML file as it is put together.
#[derive(Default)]
struct Markup {
    text: String,
    open: Vec<&'static str>,
}

impl Markup {
    fn line(&mut self, line: impl Display) {
        // Deep trees would otherwise be mostly spaces.
        self.text += &format!("{}{line}\n", "  ".repeat(self.open.len().min(32)));
    }

    fn leaf(&mut self, name: &str, attributes: impl Display) {
        self.line(format!("<{name} {attributes}/>"));
    }

    fn open(&mut self, name: &'static str, attributes: &str) {
        self.line(format!("<{}>", format!("{name} {attributes}").trim_end()));
        self.open.push(name);
    }

    fn close(&mut self) {
        let name = self.open.pop().unwrap_or_default();
        self.line(format!("</{name}>"));
    }
}
