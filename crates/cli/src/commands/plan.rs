mod table;
pub mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use burn::prelude::*;
use cotangent::state::System;
use cotangent::{Dynamics, MANIFEST, Model, Notes, StoreError, write_atomically};
use cotangent_control::{ControlError, ControlModel, Cost, PlanConfig, Ranges, Tangent, plan};
use cotangent_dataset::simulate::Simulator;
use cotangent_train::Backend;
use serde::Deserialize;
use serde_json::json;

use self::trial::Trial;
use crate::console::{self, number};
use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::report::{self, Planned};

#[derive(clap::Args)]
#[command(
    after_help = "States run block by block, each block's positions and then its velocities, \
in SI units.\n\nExample:\n  \
cotangent plan runs/cartpole --from 0,0,3.14159,0 --to 0,0,0,0 -o swing_up --simulate cartpole"
)]
pub struct Args {
    /// The model directory
    model: PathBuf,
    /// The start state, with commas between its values
    #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = values)]
    from: Values,
    /// The goal state
    #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = values)]
    to: Values,
    /// The folder for plan.csv and report.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The time allowed
    #[arg(long, value_name = "S", default_value_t = 3.0, allow_hyphen_values = true)]
    duration: f64,
    /// One range for each actuator, or one for all [default: the range of the training inputs]
    #[arg(long, value_name = "LOW:HIGH,...", value_delimiter = ',', allow_hyphen_values = true,
          value_parser = range)]
    bounds: Vec<[f64; 2]>,
    /// Contact forces, held throughout [default: zeros]
    #[arg(long, value_name = "F", allow_hyphen_values = true, value_parser = values)]
    contact: Option<Values>,
    /// First guesses to try before giving up; more find harder motions
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    guesses: Option<u16>,
    /// Also run the plan and its feedback on this built-in system
    #[arg(long, value_name = "SYSTEM")]
    simulate: Option<String>,
    /// How long that run goes on holding the goal after the plan's end
    #[arg(long, value_name = "S", default_value_t = 3.0, requires = "simulate",
          allow_hyphen_values = true, value_parser = hold)]
    hold: f64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

/// Behind an alias, clap takes the list as one argument.
type Values = Vec<f64>;

fn value(text: &str) -> Result<f64, String> {
    match text.trim() {
        "pi" | "π" => Ok(std::f64::consts::PI),
        "-pi" | "-π" => Ok(-std::f64::consts::PI),
        text => text.parse().map_err(|_| format!("\"{text}\" is not a number")),
    }
}

fn values(text: &str) -> Result<Values, String> {
    text.split(',').map(value).collect()
}

fn range(text: &str) -> Result<[f64; 2], String> {
    let (low, high) = text.split_once(':').ok_or("a range is LOW:HIGH")?;
    Ok([value(low)?, value(high)?])
}

fn hold(text: &str) -> Result<f64, String> {
    let seconds = Some(value(text)?).filter(|seconds| (0.0..=600.0).contains(seconds));
    seconds.ok_or("it is not from 0 to 600 s".into())
}

pub fn run(args: Args) -> Result<(), Failure> {
    if [MANIFEST, "ranking.json"].iter().any(|name| args.output.join(name).exists()) {
        let directory = args.output.display();
        return Err(Failure::input(format!("-o {directory} holds a model or a comparison"))
            .help("the plan's report would replace that one's; name a directory of its own"));
    }
    let (learned, notes) = cotangent::load_as::<Model>(&args.model, &Device::flex())?;
    let plant = learned.plant();
    let simulator = args.simulate.as_deref().map(Simulator::named).transpose()?;
    let trial = simulator.map(|simulator| Trial::new(simulator, plant)).transpose()?;
    let mut model = prepare(&learned, &args.device.open_for_control()?)?;
    let ranges = stored_ranges(&args.model, &notes, &plant.system)?;
    let config = args.config(&plant.system, ranges.as_ref())?;

    let plan = match plan(&mut model, &args.from, &args.to, &config) {
        Err(ref error @ ControlError::Unreachable { distance, ref closest, .. }) => {
            if args.json {
                let result =
                    json!({ "reached": false, "model_distance": distance, "final_state": closest });
                console::print_json(&result)?;
            }
            return Err(Failure::other(error).help(
                "allow a longer --duration, wider --bounds or more --guesses; no plan was written",
            ));
        }
        plan => plan?,
    };
    let path = args.output.join("plan.csv");
    fs::create_dir_all(&args.output).map_err(|cause| Failure::writing(&args.output, &cause))?;
    write_atomically(&path, &table::csv(&plan, plant).map_err(Failure::other)?)?;

    let mut warnings = Vec::new();
    for found in ranges.map_or(Ok(Vec::new()), |ranges| ranges.excursions(&mut model, &plan))? {
        let [value, time, low, high] =
            [found.value, found.time, found.range[0], found.range[1]].map(number);
        warnings.push(format!(
            "the plan leaves the range of the training data: {} is {value} at {time} s, \
             outside {low} to {high}",
            found.column,
        ));
    }
    if !plan.holds_goal() {
        warnings
            .push("the model passes through the goal, but feedback cannot hold it there".into());
    }
    if learned.memory_width() > 0 {
        warnings.push("the plan is for the model without its memory, unlike `predict`".into());
    }
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

    let (steps, end) = (plan.steps(), plan.state(plan.steps()));
    let (duration, miss) = (table::time(steps, plant), plan.distance(end));
    let names: Vec<_> = plant.system.state_names().collect();
    let multi_turn: Vec<_> = plan.multi_turn_joints().iter().map(|&entry| names[entry]).collect();
    let mut result = json!({
        "reached": true, "plan": path.display().to_string(), "steps": steps, "duration_s": duration,
        "final_state": end, "model_distance": miss, "holds_goal": plan.holds_goal(),
        "goal": plan.goal(), "multi_turn": multi_turn, "warnings": warnings,
    });
    let mut text = format!(
        "{}: {steps} steps over {duration} s, ending {} from the goal on the model",
        path.display(),
        number(miss),
    );
    for &entry in plan.reversed_joints() {
        let (name, angle) = (names[entry], number(plan.goal()[entry]));
        text += &format!("\n{name} reaches its goal the other way round, at {angle} rad");
    }
    if !multi_turn.is_empty() {
        let names = multi_turn.join(", ");
        text += &format!("\nwhole turns of {names} count: give the feedback unwrapped angles");
    }
    let mut simulated = None;
    if let Some(trial) = trial {
        let total = steps + (args.hold / plant.period).round() as usize;
        let (states, seconds) = (trial.follow(&plan, total)?, table::time(total, plant));
        let end = &states[total];
        let (name, distance) = (trial.name(), plan.distance(end));
        result["final_distance"] = distance.into();
        result["simulated"] = json!({ "system": name, "seconds": seconds, "final_state": end });
        text +=
            &format!("\nfinal distance on the true {name} after {seconds} s: {}", number(distance));
        simulated = Some((name.into(), states, distance));
    }
    let (bounds, warnings) = (&config.bounds, &warnings);
    let planned = Planned { plan: &plan, plant, bounds, miss, warnings, simulated };
    report::plan(&args.output, &planned)?;
    if args.json { console::print_json(&result) } else { console::print(text) }
}

impl Args {
    fn config(&self, system: &System, ranges: Option<&Ranges>) -> Result<PlanConfig, Failure> {
        let actuators = system.actuation().len();
        let bounds = match (&self.bounds[..], ranges) {
            ([], Some(ranges)) => ranges.ports[..actuators].to_vec(),
            ([], None) => {
                return Err(Failure::input(
                    "the model does not record the range of its training inputs",
                )
                .help("give --bounds"));
            }
            (&[all], _) => vec![all; actuators],
            (each, _) => each.to_vec(),
        };
        let mut cost = match ranges {
            Some(ranges) => Cost::from_ranges(system, ranges)?,
            None => Cost {
                state: vec![1.0; Tangent::new(system).width()],
                input: vec![1e-12; actuators],
            },
        };
        // An actuator that is given less room than the data had is used more sparingly.
        for (weight, [low, high]) in cost.input.iter_mut().zip(&bounds) {
            if high - low > 1e-30 {
                *weight = weight.max((8.0 / (high - low)).powi(2));
            }
        }
        let mut config = PlanConfig::new(cost, bounds);
        config.duration = self.duration;
        config.guesses = self.guesses.map_or(config.guesses, usize::from);
        config.contact = self.contact.clone().unwrap_or_else(|| {
            if !system.contact().is_empty() {
                tracing::warn!("the plan assumes no contact forces; --contact gives others");
            }
            vec![0.0; system.contact().len()]
        });
        Ok(config)
    }
}

/// A model on the chosen device, ready for control.
pub fn prepare(model: &Model, backend: &Backend) -> Result<ControlModel, ControlError> {
    if backend.is_fused() {
        ControlModel::new(model)
    } else {
        ControlModel::eager(model, backend.device())
    }
}

/// The ranges of the training data. A model saved through the library may have none.
fn stored_ranges(
    model: &Path,
    notes: &Notes,
    system: &System,
) -> Result<Option<Ranges>, StoreError> {
    let damaged = |cause: String| StoreError::Damaged { path: model.join(MANIFEST), cause };
    let read = |stored| {
        let ranges =
            Ranges::deserialize(stored).map_err(|error| damaged(format!("ranges: {error}")))?;
        Cost::from_ranges(system, &ranges).map_err(|error| damaged(error.to_string()))?;
        Ok(ranges)
    };
    notes.get("ranges").map(read).transpose()
}

impl From<ControlError> for Failure {
    fn from(error: ControlError) -> Self {
        match error {
            ControlError::Invalid { what, cause } => {
                let flag = match what {
                    "the start" => "--from",
                    "the goal" => "--to",
                    "the bounds" => "--bounds",
                    "the duration" => "--duration",
                    "the contact" => "--contact",
                    other => other,
                };
                Self::input(format!("{flag} {cause}"))
            }
            ControlError::NoActuation => Self::input(error),
            _ => Self::other(error),
        }
    }
}
