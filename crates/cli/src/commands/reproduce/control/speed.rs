//! Times warm MPC updates during a swing-up, each beside one rollout of the same length.

use std::time::Instant;

use cotangent_control::{Mpc, MpcConfig};
use cotangent_train::Backend;
use cotangent_workflow::Error;
use cotangent_workflow::text::number;
use serde_json::json;

use super::domain::{Domain, Kind, Log, Sampling};
use crate::console::{print, print_json};

/// The swing-ups that are timed, and the steps in each.
const REPEATS: usize = 10;
const STEPS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// The model to control with
    #[arg(long, value_enum, default_value = "smm")]
    model: Kind,
    #[command(flatten)]
    sampling: Sampling,
}

pub fn run(args: Args, json: bool, backend: &Backend) -> Result<(), Error> {
    let log = Log::new(Domain::Cartpole, &args.sampling, 0)?;
    let config = MpcConfig::new(log.cost.clone(), log.ranges.ports.clone());
    let (knots, idle) = (config.horizon, vec![0.0; config.horizon]);
    let mut mpc = Mpc::new(log.model(args.model, backend)?, config)?;
    let (start, goal) = Domain::Cartpole.task();

    let (mut updates, mut rollouts, mut state) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..REPEATS {
        mpc.reset();
        state = start.to_vec();
        for step in 0..STEPS {
            let began = Instant::now();
            let force = mpc.update(&state, &goal, &[])?;
            let updated = Instant::now();
            mpc.model().rollout(&state, &idle)?;
            if step > 0 {
                rollouts.push(updated.elapsed().as_secs_f64());
                updates.push((updated - began).as_secs_f64());
            }
            state = log.simulator.flow(&state, &force, log.plant.period)?;
        }
    }
    let [update, rollout] = [updates, rollouts].map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds[seconds.len() / 2]
    });
    let distance = mpc.model().tangent().distance(&state, &goal);
    if json {
        return print_json(&json!({
            "experiment": "mpc", "model": args.model.name(), "knots": knots,
            "ms_per_update": 1e3 * update, "ms_per_rollout": 1e3 * rollout,
            "rollouts_per_update": update / rollout, "hz": update.recip(), "final_distance": distance,
        }));
    }
    let seconds = STEPS as f64 * log.plant.period;
    let [ms, hz, ratio, rollout, distance] =
        [1e3 * update, update.recip(), update / rollout, 1e3 * rollout, distance].map(number);
    print(format!(
        "MPC of the cartpole on {}: {knots} knots, one iteration, one thread, medians\n\
         warm update     {ms} ms ({hz} Hz), or {ratio} rollouts\n\
         single rollout  {rollout} ms\n\
         final distance  {distance} after {seconds} s on the true system",
        args.model.name(),
    ))
}
