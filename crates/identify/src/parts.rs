//! The parts of a fitted machine, in words and as data.

use cotangent::machine::{Dial, Owner, Servo, Timing};
use cotangent::{Dynamics, Model, Persist};
use cotangent_train::Fitted;
use serde_json::json;

use crate::figure::figure;

/// Adds a finding that lists the parts, if there are any.
pub(crate) fn describe(fitted: &mut Fitted<Model>) {
    let model = &fitted.model;
    let actuator = model.blueprint().machine(0).config.actuator;
    let sticks = model.as_smm().is_some_and(|smm| smm.config().friction.sticks == Some(true));
    let servo = match actuator.servo {
        Servo::Position => Some("a position servo"),
        Servo::Velocity => Some("a velocity servo"),
        Servo::Auto | Servo::Absent => None,
    };
    let timing = match actuator.timing {
        Timing::Sampled => Some("inputs that are sampled, not held"),
        Timing::Smooth => Some("inputs that are samples of a smooth signal"),
        Timing::After => Some("inputs that are logged after the step"),
        Timing::Auto | Timing::Held => None,
    };
    let words = [servo, timing, sticks.then_some("friction that sticks")].into_iter().flatten();
    let dials =
        || model.dials().filter(|dial| !["actuator.ramp", "actuator.shape"].contains(&dial.key()));
    let parts: Vec<_> = words.map(String::from).chain(dials().map(in_words)).collect();
    if parts.is_empty() {
        return;
    }
    let listed = |dial: &Dial| {
        let one = |(owner, value): (&Owner, f64)| json!({ "key": dial.key(), "of": owner.name, "value": value, "unit": owner.unit });
        dial.owners().iter().zip(dial.values()).map(one).collect::<Vec<_>>()
    };
    let data = json!({
        "servo": servo.map(|_| actuator.servo), "timing": timing.map_or(Timing::Held, |_| actuator.timing),
        "sticks": sticks, "parameters": dials().flat_map(listed).collect::<Vec<_>>(), "hidden": model.hidden(),
    });
    fitted.findings.insert(0, format!("The model has {}.", parts.join(", ")));
    fitted.notes.insert("machine".into(), data);
}

fn in_words(dial: &Dial) -> String {
    let (values, owners) = (dial.values(), dial.owners());
    let (table, key) = dial.key().split_once('.').unwrap_or_default();
    if let ("depends", Some((part, condition))) = (table, key.split_once('.')) {
        let (strength, is_power) = (figure(values[0], 2), owners[0].unit == "exponent");
        return match is_power {
            true => format!("{part} in proportion to {condition}^{strength}"),
            false => format!("{part} with slope {strength} in {condition}"),
        };
    }
    let label = match (table, key) {
        (_, "slew") => "slew limit".into(),
        (_, "emf") => "back-EMF".into(),
        (_, "load") => "friction per load".into(),
        (_, "asymmetry") => "friction asymmetry".into(),
        (_, "hysteresis") => "hysteresis stiffness".into(),
        ("sensor", "gain" | "offset") => format!("sensor {key}"),
        _ => key.replace('_', " ").replace("stribeck", "Stribeck"),
    };
    let quantity = |(value, owner): (&f64, &Owner)| {
        let (value, unit) =
            if owner.unit == "s" { (1e3 * value, "ms") } else { (*value, &*owner.unit) };
        let name = if owners.len() > 1 { format!(" ({})", owner.name) } else { String::new() };
        format!("{} {unit}", figure(value, 3)).trim_end().to_owned() + &name
    };
    format!("{label} {}", values.iter().zip(owners).map(quantity).collect::<Vec<_>>().join(" and "))
}
