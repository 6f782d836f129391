mod values;

use std::path::PathBuf;

use cotangent::Dynamics;
use cotangent_workflow::text::number;
use cotangent_workflow::{Error, ErrorKind, Planned, Request, Simulated, Trained};
use serde_json::json;

use self::values::{State, Values, named_range, named_value, range, state, values};
use crate::console::{print, print_json};
use crate::flags::{DeviceArgs, ForceArgs};

#[derive(clap::Args)]
#[command(
    after_help = "States run block by block, each block's positions and then its velocities, \
in SI units. They can also be given by name, as in --to theta=180deg.\n\nExample:\n  \
cotangent plan runs/cartpole --from 0,0,3.14159,0 --to 0,0,0,0 -o swing_up --simulate cartpole"
)]
pub struct Args {
    /// The model directory
    model: PathBuf,
    /// The start state: all values with commas between them, or NAME=VALUE for those that are not 0
    #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = state,
          required_unless_present = "track")]
    from: Option<State>,
    /// The goal state; by name, the other positions are the start's and the velocities 0
    #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = state,
          required_unless_present = "track")]
    to: Option<State>,
    /// Follow the positions in this file, in place of --from, --to and --duration
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "to", "duration"])]
    track: Option<PathBuf>,
    /// The folder for plan.csv, controller.c and report.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The time allowed
    #[arg(long, value_name = "S", default_value_t = 3.0, allow_hyphen_values = true)]
    duration: f64,
    /// One range for each actuator, or one for all [default: the range of the training inputs]
    #[arg(long, value_name = "LOW:HIGH,...", value_delimiter = ',', allow_hyphen_values = true,
          value_parser = range)]
    bounds: Vec<[f64; 2]>,
    /// Ranges that the motion must keep columns of the state in
    #[arg(long, value_name = "NAME=LOW:HIGH,...", value_delimiter = ',', value_parser = named_range)]
    limits: Vec<(String, [f64; 2])>,
    /// Factors on the cost's weights, of columns of the state and of actuators
    #[arg(long, value_name = "NAME=FACTOR,...", value_delimiter = ',', value_parser = named_value)]
    weights: Vec<(String, f64)>,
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

pub fn run(args: Args) -> Result<(), Error> {
    let Args { track, weights, limits, duration, bounds, contact, simulate, hold, .. } = args;
    let guesses = args.guesses.map(usize::from);
    let conditions = args.conditions.unwrap_or_default();
    let trained = Trained::open(&args.model)?;
    let system = &trained.model.plant().system;
    let from = args.from.map(|state| state.whole("--from", system, None)).transpose()?;
    let to = args.to.map(|state| state.whole("--to", system, from.as_deref())).transpose()?;
    let request = Request {
        from: from.unwrap_or_default(),
        to: to.unwrap_or_default(),
        track,
        weights,
        limits,
        duration,
        bounds,
        contact,
        conditions,
        guesses,
        simulate,
        hold,
    };
    let planned = trained.plan_in(&args.output, &request, &args.force.on(args.device.open()?));
    if let Err(error) = &planned
        && let ErrorKind::Unreachable { distance, closest } = error.kind()
        && args.json
    {
        print_json(
            &json!({ "reached": false, "model_distance": distance, "final_state": closest }),
        )?;
    }
    let planned = planned?;
    let (summary, fails) = (planned.stress_summary(), planned.fails());
    let Planned {
        plan, duration, miss, warnings, simulated, stress, holds, tracking_error, ..
    } = planned;

    let (path, steps) = (args.output.join(Planned::TABLE).display().to_string(), plan.steps());
    let names: Vec<_> = trained.model.plant().system.state_names().collect();
    let multi_turn: Vec<_> = plan.multi_turn_joints().iter().map(|&entry| names[entry]).collect();
    let mut result = json!({
        "reached": true, "plan": path, "steps": steps, "duration_s": duration, "goal": plan.goal(),
        "final_state": plan.state(steps), "model_distance": miss, "holds_goal": holds,
        "multi_turn": multi_turn, "warnings": warnings,
        "controller": args.output.join(Planned::CONTROLLER).display().to_string(),
        "stress": {
            "runs": stress.runs.len(), "share": stress.share,
            "delay_margin_s": stress.delay_margin, "gain_margins": stress.gain_margins,
        },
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
        text += &format!(
            "\nwhole turns of {names} count: give the feedback of plan.csv unwrapped angles"
        );
    }
    if let Some(error) = tracking_error {
        text += &format!(
            "\nits positions miss the reference by {} in the root mean square",
            number(error)
        );
        result["tracking_error"] = error.into();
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
    if args.json {
        print_json(&result)?
    } else {
        print(format!("{text}\n{summary}"))?
    }
    if fails {
        return Err(Error::new(ErrorKind::Diverged, "the controller fails its stress test")
            .help("the report shows the runs; do not put this controller on a machine"));
    }
    Ok(())
}
