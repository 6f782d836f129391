//! What a fit found, as text and as data.

use cotangent::smm::Smm;
use cotangent::{Dynamics, Model, Notes};
use cotangent_train::Fitted;
use faer::Mat;
use serde_json::{Value, json};

use super::identified::{Estimate, assess};
use super::task::mechanics;
use crate::figure::figure;

/// Over this validation loss a model does not fit. Holding the start state scores about 0.5.
const POOR_LOSS: f64 = 0.15;
/// How the findings on physical parameters begin.
const TABLE: &str = "Identified parameters:";
const OPEN: &str =
    "The data cannot determine these one by one, so they stay near the given values:";
const PAYLOAD: &str = "The payload on ";
const FREE_SCALE: &str = "No known force sets the scale";

/// Describes a model without residuals. `information` is that of its least-squares start, and
/// `offered` the number of Fourier terms from which its own were chosen.
pub(super) fn describe(fitted: &mut Fitted<Model>, information: Option<Mat<f64>>, offered: usize) {
    describe_all(fitted, information, offered);
    if fitted.validation_loss > POOR_LOSS {
        withhold_parameters(fitted);
    }
}

/// Takes a model's physical parameters out of its findings, since it does not fit its data.
pub fn withhold_parameters(fitted: &mut Fitted<Model>) {
    if fitted.notes.shift_remove("identified").is_some() {
        fitted.findings.retain(|finding| {
            ![TABLE, OPEN, PAYLOAD, FREE_SCALE].iter().any(|start| finding.starts_with(start))
        });
        fitted.findings.push("The model does not fit the data, so its physical parameters mean nothing and are not listed.".into());
    }
}

/// Which columns each of a URDF's joints has been given.
fn joint_map(model: &Smm) -> Option<String> {
    let (config, system) = (model.config(), &model.plant().system);
    let mechanism = config.mechanism.as_ref().filter(|_| config.urdf.is_some())?;
    let line = |(joint, column): (usize, &String)| {
        let gains = config.input.value.iter().flat_map(|rows| &rows[joint]);
        let driving = system.actuation().iter().zip(gains).filter(|(_, gain)| **gain != 0.0);
        let inputs: Vec<_> = driving
            .map(|(name, gain)| if *gain < 0.0 { format!("{name} reversed") } else { name.clone() })
            .collect();
        let driven = if inputs.is_empty() {
            String::new()
        } else {
            format!(", driven by {}", inputs.join(" and "))
        };
        format!("\n  {}: {column}{driven}", mechanism.joint_at(joint).unwrap_or_default())
    };
    let joints = system.blocks().filter(|placed| placed.position.len() == placed.velocity.len());
    let columns = joints.flat_map(|placed| &placed.block.position);
    Some(format!(
        "The URDF's joints and their columns:{}",
        columns.enumerate().map(line).collect::<String>()
    ))
}

fn describe_all(fitted: &mut Fitted<Model>, information: Option<Mat<f64>>, offered: usize) {
    let Fitted { model, findings, notes, .. } = fitted;
    let model = mechanics(model);
    let config = model.config();
    findings.extend(joint_map(model).into_iter().chain(super::remarks::of_prior(model)));
    let parts = [
        ("mass", &config.mass),
        ("potential", &config.potential),
        ("input", &config.input),
        ("force", &config.force),
    ];
    let counts = parts
        .iter()
        .filter_map(|(key, part)| Some(format!("{key} {}", part.terms.as_ref()?.len())));
    let counts = counts.collect::<Vec<_>>().join(", ");
    if offered > 0 && !counts.is_empty() {
        findings.push(format!("Fourier terms kept, of {offered}: {counts}."));
    }
    if let Some(substeps) = config.substeps.filter(|&substeps| substeps > 1) {
        findings.push(format!("A step takes {substeps} substeps."));
    }

    let (parameters, anchor) = (model.parameters(), model.anchor());
    if model.has_free_scale() && anchor.is_none() {
        return;
    }
    let shares = anchor.as_ref().map(|anchor| &anchor.1[..]);
    let assessed = information.and_then(|information| assess(&parameters, &information, shares));
    let (mut singles, sums) = assessed.unwrap_or_else(|| {
        let trained = parameters.iter().filter(|parameter| parameter.trained);
        (trained.map(Estimate::unassessed).collect(), Vec::new())
    });
    singles.extend(model.shape_parameters().iter().map(Estimate::unassessed));
    if singles.is_empty() {
        return;
    }
    let (open, known): (Vec<_>, Vec<_>) = singles.iter().partition(|e| e.determined == Some(false));
    let payload = super::remarks::payload(model);
    findings.extend(payload.as_ref().map(|payload| format!("{PAYLOAD}{payload}")));
    findings.push(table(TABLE, known.into_iter().map(|estimate| json!(estimate))));
    if !open.is_empty() {
        findings.push(format!("{OPEN}{}", by_joint(&open, model)));
    }
    let anchor = anchor.map(|anchor| anchor.0);
    if let Some(joint) = &anchor {
        findings.push(format!(
            "{FREE_SCALE}, so the inertia that {joint} moves is held at its given \
             value. Masses, inertias and forces are right only in proportion to it."
        ));
    }
    notes.insert(
        "identified".into(),
        json!({ "parameters": singles, "sums": sums, "anchor": anchor, "payload": payload }),
    );
}

/// Adds the verdict on the residuals to the findings of the model without them.
pub(super) fn describe_gate(plain: &mut Fitted<Model>, with_residuals: f64, kept: bool) {
    let without = plain.validation_loss;
    let verdict =
        if kept { "kept; any figures above are from before they were added" } else { "dropped" };
    plain.findings.push(format!(
        "The validation loss is {without:.3e} without residuals and {with_residuals:.3e} with them, \
         so they are {verdict}."
    ));
    let gate = json!({ "kept": kept, "loss_without": without, "loss_with": with_residuals });
    plain.notes.insert("residuals".into(), gate);
}

/// The table of the sums of parameters that the data determines, from a fit's notes.
pub fn parameter_sums(notes: &Notes) -> Option<String> {
    let sums = notes.get("identified")?["sums"].as_array().filter(|sums| !sums.is_empty())?;
    Some(table("The data determines these sums of parameters:", sums.iter().cloned()))
}

/// Takes each [`Estimate`] as it is stored.
fn table(title: &str, estimates: impl Iterator<Item = Value>) -> String {
    let line = |[value, error, given, unit, name]: [&str; 5]| {
        format!("\n{value:>11} {error:>9} {given:>11}  {unit:<10} {name}")
    };
    let heading = title.to_owned() + &line(["value", "±", "given", "unit", "parameter"]);
    estimates.fold(heading, |text, estimate| {
        let number =
            |key, digits| estimate[key].as_f64().map(|x| figure(x, digits)).unwrap_or_default();
        let [unit, name] = ["unit", "name"].map(|key| estimate[key].as_str().unwrap_or_default());
        text + &line([
            &number("value", 4),
            &number("standard_error", 2),
            &number("given", 4),
            unit,
            name,
        ])
    })
}

/// A line for each set of joints of which the same is open.
fn by_joint(estimates: &[&Estimate], model: &Smm) -> String {
    let mut joints: Vec<(&str, Vec<&str>)> = Vec::new();
    for (owner, quantity) in estimates.iter().filter_map(|estimate| estimate.name.rsplit_once('.'))
    {
        let joint = model.config().mechanism.as_ref().map_or(owner, |tree| tree.joint_of(owner));
        let words = match quantity {
            "m" => "mass",
            "mx" | "my" | "mz" => "centre of mass",
            "rotor" => "rotor inertia",
            "viscous" => "viscous friction",
            "coulomb" => "Coulomb friction",
            _ if quantity.starts_with('I') => "inertia",
            _ if quantity.starts_with("contact_") => "point of contact",
            other => other,
        };
        match joints.iter_mut().find(|known| known.0 == joint) {
            Some((_, open)) if open.contains(&words) => {}
            Some((_, open)) => open.push(words),
            None => joints.push((joint, vec![words])),
        }
    }
    let line = |(index, (_, open)): (usize, &(&str, Vec<&str>))| {
        let alike: Vec<_> =
            joints.iter().filter(|other| other.1 == *open).map(|other| other.0).collect();
        (alike[0] == joints[index].0)
            .then(|| format!("\n  {}: {}", alike.join(", "), open.join(", ")))
    };
    joints.iter().enumerate().filter_map(line).collect()
}
