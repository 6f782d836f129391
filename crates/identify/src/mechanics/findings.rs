//! What a fit found, as text and as data.

use cotangent::smm::Smm;
use cotangent::{Dynamics, Model};
use cotangent_train::Fitted;
use faer::Mat;
use serde_json::json;

use super::identified::{Estimate, assess};
use super::task::mechanics;
use crate::figure::figure;

/// Over this validation loss a model does not fit. Holding the start state scores about 0.5.
const POOR_LOSS: f64 = 0.15;
/// How the findings on physical parameters begin.
const TABLE: &str = "Identified parameters:";
const OPEN: &str = "The data cannot determine these one by one:";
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
            ![TABLE, OPEN, FREE_SCALE].iter().any(|start| finding.starts_with(start))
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
    let columns = system.blocks().flat_map(|placed| &placed.block.position);
    Some(format!(
        "The URDF's joints and their columns:{}",
        columns.enumerate().map(line).collect::<String>()
    ))
}

fn describe_all(fitted: &mut Fitted<Model>, information: Option<Mat<f64>>, offered: usize) {
    let Fitted { model, findings, notes, .. } = fitted;
    let model = mechanics(model);
    let config = model.config();
    findings.extend(joint_map(model));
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
        findings.push(format!("A step takes {substeps} Runge-Kutta substeps."));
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
    findings.push(table(known.into_iter().chain(&sums)));
    if !open.is_empty() {
        findings.push(format!("{OPEN}{}", by_owner(&open)));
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
        json!({ "parameters": singles, "sums": sums, "anchor": anchor }),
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

fn table<'a>(estimates: impl Iterator<Item = &'a Estimate>) -> String {
    let line = |[value, error, given, unit, name]: [&str; 5]| {
        format!("\n{value:>11} {error:>9} {given:>11}  {unit:<10} {name}")
    };
    let heading = TABLE.to_owned() + &line(["value", "±", "given", "unit", "parameter"]);
    estimates.fold(heading, |text, estimate| {
        let error = estimate.standard_error.map(|error| figure(error, 2)).unwrap_or_default();
        let (value, given) = (figure(estimate.value, 4), figure(estimate.given, 4));
        text + &line([&value, &error, &given, estimate.unit, &estimate.name])
    })
}

/// A line for each link or joint.
fn by_owner(estimates: &[&Estimate]) -> String {
    let names: Vec<_> = estimates.iter().filter_map(|e| e.name.rsplit_once('.')).collect();
    let line = |names: &[(&str, &str)]| {
        let quantities: Vec<_> = names.iter().map(|name| name.1).collect();
        format!("\n  {}: {}", names[0].0, quantities.join(", "))
    };
    names.chunk_by(|a, b| a.0 == b.0).map(line).collect()
}
