//! From a model's settings to those with every open part, and back to those that were found.

use cotangent::machine::{MachineConfig, Setting, Timing, actuator_parts};
use cotangent::smm::{Kind, SmmConfig};
use cotangent::{Blueprint, Dynamics, Model, Persist};

/// A delay under this share of a step is none.
const NO_DELAY: f64 = 0.03;

/// What the settings leave to the search.
pub(crate) struct Wanted {
    /// Whether it decides the parts that are `auto`.
    pub searches: bool,
    /// The keys of the parts that must exist and have no start.
    pub required: Vec<String>,
}

impl Wanted {
    /// Takes the required parts out of a machine's settings, until they have a start.
    pub fn take(machine: &mut MachineConfig) -> Self {
        let mut required = Vec::new();
        for (key, setting) in machine.settings_mut() {
            let needs_trials = ["delay", "saturation", "slew", "lag", "dead_zone", "backlash"];
            let is_tried =
                key.strip_prefix("actuator.").is_some_and(|name| needs_trials.contains(&name));
            if setting.is_open() && is_tried {
                *setting = Setting::Auto;
                required.push(key);
            }
        }
        Self { searches: machine.search, required }
    }

    pub fn is_nothing(&self) -> bool {
        !self.searches && self.required.is_empty()
    }

    /// What is left once the required parts have been added.
    pub fn further(&self) -> Self {
        Self { searches: self.searches, required: Vec::new() }
    }
}

/// Every setting of a single model that the search may decide, with its key.
fn settings(blueprint: &mut Blueprint) -> Vec<(String, &mut Setting)> {
    let friction =
        blueprint.config.settings_mut::<SmmConfig>().map(|smm| smm.friction.settings_mut());
    let friction = friction.into_iter().flatten().map(|(key, setting)| (key.to_owned(), setting));
    blueprint
        .machines
        .iter_mut()
        .flat_map(|machine| machine.config.settings_mut())
        .chain(friction)
        .collect()
}

/// Whether a part could be told from the rest of this model.
fn applies(key: &str, blueprint: &Blueprint) -> bool {
    let (system, smm) = (&blueprint.plant.system, blueprint.config.settings::<SmmConfig>());
    let (is_driven, actuator) =
        (!system.actuation().is_empty(), blueprint.machine(0).config.actuator);
    let has_coulomb = smm.is_some_and(|smm| smm.friction.coulomb != Kind::Absent);
    match key.split_once('.').unwrap_or_default() {
        ("actuator", "delay" | "lag" | "dead_zone" | "saturation" | "slew" | "backlash") => {
            is_driven
        }
        ("actuator", "kd" | "emf") => actuator.servo.is_present(),
        ("actuator", "bias") => is_driven && smm.is_some_and(|smm| smm.force.kind == Kind::Absent),
        // A symmetric model is one whose logs have no offset, or none that they share.
        ("sensor", "offset") => {
            smm.is_some_and(|smm| smm.symmetric != Some(true)) && blueprint.config.has_prior()
        }
        // The other kinds learn how far a velocity moves its position.
        ("sensor", "velocity_gain") => {
            smm.is_some() && system.blocks().all(|placed| !placed.block.momentum)
        }
        ("friction", "stribeck" | "load" | "asymmetry") => has_coulomb,
        ("friction", "hysteresis") | ("depends", _) => true,
        _ => false,
    }
}

/// The blueprint with every open part at its neutral value, and the keys of those parts.
pub(super) fn opened(mut blueprint: Blueprint, wanted: &Wanted) -> (Blueprint, Vec<String>) {
    let (mut rigging, conditions) = (blueprint.machine(0), blueprint.plant.system.conditions());
    let parts = [
        actuator_parts(&rigging.config.actuator, &blueprint.plant),
        blueprint.config.scalable_parts(),
    ];
    let varying = conditions
        .iter()
        .zip(&rigging.scales.conditions)
        .filter(|(_, extent)| extent.low < extent.high);
    for (condition, _) in varying {
        for &part in &parts.concat() {
            rigging
                .config
                .depends
                .entry(part.into())
                .or_default()
                .entry(condition.clone())
                .or_default();
        }
    }
    blueprint.machines = vec![rigging];
    let (given, mut keys) = (blueprint.clone(), Vec::new());
    for (key, setting) in settings(&mut blueprint) {
        if setting.is_auto()
            && (wanted.searches && applies(&key, &given) || wanted.required.contains(&key))
        {
            setting.open();
            keys.push(key);
        }
    }
    // These come with the part that they belong to.
    let companions = |key: &String| match key.as_str() {
        "actuator.delay" if given.machine(0).config.actuator.timing == Timing::Auto => {
            &["actuator.ramp", "actuator.shape"][..]
        }
        "friction.stribeck" => &["friction.stribeck_speed"],
        "friction.hysteresis" => &["friction.hysteresis_travel", "friction.hysteresis_shape"],
        _ => &[],
    };
    let more: Vec<_> = keys.iter().flat_map(companions).map(|&key| key.to_owned()).collect();
    keys.extend(more);
    (blueprint, keys)
}

/// The blueprint without the `unused` parts, in which the others start at the model's values.
pub(super) fn settled(model: &Model, unused: &[String], leads: bool) -> Blueprint {
    let mut blueprint = model.blueprint();
    let value = |key: &str| model.dials().find(|dial| dial.key() == key).map(|dial| dial.values());
    let is_timing_searched = blueprint.machine(0).config.actuator.timing == Timing::Auto
        && blueprint.machine(0).config.actuator.delay.is_open();
    for (key, setting) in settings(&mut blueprint) {
        match value(&key) {
            _ if matches!(setting, Setting::Fixed(_)) => {}
            _ if unused.contains(&key) => *setting = Setting::Auto,
            Some(values) => *setting = Setting::Fit(values),
            None => {}
        }
    }
    let config = &mut blueprint.machines[0].config;
    config.depends.values_mut().for_each(|laws| laws.retain(|_, law| !law.is_auto()));
    config.depends.retain(|_, laws| !laws.is_empty());
    if is_timing_searched {
        let [delay, ramp] =
            ["actuator.delay", "actuator.ramp"].map(|key| value(key).map_or(0.0, |found| found[0]));
        let (actuator, period) = (&mut config.actuator, model.plant().period);
        let (timing, ahead) = match ramp > 0.5 {
            true if actuator.shape.is_present() => (Timing::Smooth, 0.5),
            true => (Timing::Sampled, 0.5),
            false if leads && delay < -NO_DELAY * period => (Timing::After, 1.0),
            false => (Timing::Auto, 0.0),
        };
        let delay = (delay + ahead * period).max(if timing == Timing::Sampled && !leads {
            period
        } else {
            0.0
        });
        actuator.timing = timing;
        actuator.delay = match timing {
            _ if delay < NO_DELAY * period => Setting::Auto,
            // The curve can move the signal too, so the two cannot be fitted together.
            Timing::Smooth => Setting::Fixed(vec![delay]),
            _ => Setting::Fit(vec![delay]),
        };
    }
    blueprint
}
