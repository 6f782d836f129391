use std::path::PathBuf;

use cotangent::Dynamics;
use cotangent_workflow::text::number;
use cotangent_workflow::{Error, ErrorKind, Planned, Request, Simulated, Trained};
use serde_json::json;

use crate::console::{print, print_json};
use crate::flags::{DeviceArgs, ForceArgs};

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
    /// The value of each of the model's conditions, held throughout
    #[arg(long, value_name = "C", allow_hyphen_values = true, value_parser = values)]
    conditions: Option<Values>,
    /// First guesses to try before giving up; more find harder motions
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    guesses: Option<u16>,
    /// Also run the plan and its feedback on this built-in system
    #[arg(long, value_name = "SYSTEM")]
    simulate: Option<String>,
    /// How long that run goes on holding the goal after the plan's end
    #[arg(
        long,
        value_name = "S",
        default_value_t = 3.0,
        requires = "simulate",
        allow_hyphen_values = true
    )]
    hold: f64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    force: ForceArgs,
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

pub fn run(args: Args) -> Result<(), Error> {
    let Args { from, to, duration, bounds, contact, simulate, hold, .. } = args;
    let guesses = args.guesses.map(usize::from);
    let conditions = args.conditions.unwrap_or_default();
    let request =
        Request { from, to, duration, bounds, contact, conditions, guesses, simulate, hold };
    let trained = Trained::open(&args.model)?;
    let planned = trained.plan_in(&args.output, &request, &args.force.on(args.device.open()?));
    if let Err(error) = &planned
        && let ErrorKind::Unreachable { distance, closest } = error.kind()
        && args.json
    {
        print_json(
            &json!({ "reached": false, "model_distance": distance, "final_state": closest }),
        )?;
    }
    let Planned { plan, duration, miss, warnings, simulated, .. } = planned?;

    let (path, steps) = (args.output.join(Planned::TABLE).display().to_string(), plan.steps());
    let names: Vec<_> = trained.model.plant().system.state_names().collect();
    let multi_turn: Vec<_> = plan.multi_turn_joints().iter().map(|&entry| names[entry]).collect();
    let mut result = json!({
        "reached": true, "plan": path, "steps": steps, "duration_s": duration, "goal": plan.goal(),
        "final_state": plan.state(steps), "model_distance": miss, "holds_goal": plan.holds_goal(),
        "multi_turn": multi_turn, "warnings": warnings,
    });
    let miss = number(miss);
    let mut text = format!(
        "{path}: {steps} steps over {duration} s, ending {miss} from the goal on the model"
    );
    for &entry in plan.reversed_joints() {
        let (name, angle) = (names[entry], number(plan.goal()[entry]));
        text += &format!("\n{name} reaches its goal the other way round, at {angle} rad");
    }
    if !multi_turn.is_empty() {
        let names = multi_turn.join(", ");
        text += &format!("\nwhole turns of {names} count: give the feedback unwrapped angles");
    }
    if let Some(Simulated { system, seconds, states, distance, .. }) = simulated {
        text += &format!(
            "\nfinal distance on the true {system} after {seconds} s: {}",
            number(distance)
        );
        result["final_distance"] = distance.into();
        result["simulated"] =
            json!({ "system": system, "seconds": seconds, "final_state": states.last() });
    }
    if args.json { print_json(&result) } else { print(text) }
}
