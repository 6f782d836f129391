//! How the cost of a structured model's step grows with an arm's joints.

use std::time::{Duration, Instant};

use burn::prelude::*;
use cotangent::smm::{Integrator, SmmConfig};
use cotangent::state::{Block, BlockKind, System};
use cotangent::{Dynamics, Init, ModelConfig, Plant, Transitions};
use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten};
use cotangent_workflow::Error;
use cotangent_workflow::text::{number, table};
use serde::Serialize;
use serde_json::json;

use crate::console::{print, print_json};

/// One thread's share of a batch.
const SAMPLES: usize = 16;
const HORIZON: usize = 8;
/// Each figure is the best of the runs in this time.
const TIMED: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Args {
    /// The numbers of joints
    #[arg(long, value_delimiter = ',', value_name = "A,B", default_value = "3,6,12,20,30")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=64))]
    joints: Vec<u8>,
}

/// Microseconds for one sample's step on one thread, forward and then with its gradient.
#[derive(Serialize)]
struct Row {
    joints: u8,
    split_us: [f64; 2],
    rk4_us: [f64; 2],
}

fn scattered(count: usize, seed: f64) -> Vec<f64> {
    (0..count).map(|index| 0.5 * (index as f64 * 2.4 + seed).sin()).collect()
}

/// A serial arm whose axes take turns, and whose links have no symmetry.
fn arm(joints: usize) -> Result<SmmConfig, Error> {
    let link = |index: usize| {
        json!({
            "name": format!("link{index}"), "joint": format!("joint{index}"), "parent": index.checked_sub(1),
            "coordinate": index, "mimic": null, "revolute": true, "axis": [0, 0, 1], "origin": [0.03, 0, 0.1],
            "axes": [[1, 0, 0], [0, 0, 1], [0, -1, 0]], "damping": 0.5, "friction": 0.1, "rotor": 0.1,
            "inertia": [1, 0.01, 0.02, 0.03, 0.02, 0.02, 0.02, 0.001, 0.001, 0.001],
        })
    };
    let links: Vec<_> = (0..joints).map(link).collect();
    serde_json::from_value(json!({ "mechanism": { "links": links }, "refine_lengths": false }))
        .map_err(Error::other)
}

fn times(joints: usize, integrator: Integrator) -> Result<[f64; 2], Error> {
    let names = |prefix: &str| (0..joints).map(|j| format!("{prefix}{j}")).collect::<Vec<_>>();
    let block = Block::new(BlockKind::Revolute, &names("q"), &names("dq"));
    let system = System::new(vec![block], &names("tau"), &[]).map_err(Error::other)?;
    let [start, next] = [0.0, 0.01].map(|seed| scattered(SAMPLES * 2 * joints, seed));
    let data = Transitions::new(&system, start.clone(), scattered(SAMPLES * joints, 1.0), next);
    let (plant, device) = (Plant { system, period: 0.01 }, Device::flex());
    let config = ModelConfig::from(arm(joints)?.with_integrator(integrator));
    let model = config.init(&plant, &data, &mut Init::new(0, &device))?;
    let eager = Eager::new(&model, 2 * joints, joints, &device, |model, state, ports| {
        let next = model.step(state, ports);
        (next.clone(), next.square().sum_dim(1))
    });
    let single = |values: Vec<f64>| values.into_iter().map(|value| value as f32).collect();
    let inputs = single(scattered(SAMPLES * HORIZON * joints, 1.0));
    let batch = Batch { samples: SAMPLES, horizon: HORIZON, start: single(start), inputs };
    let (fused, weights) = (Fused::compile(&eager, &batch).map_err(Error::other)?, flatten(&model));
    let best = |work: &dyn Fn()| {
        let (began, mut least) = (Instant::now(), Duration::MAX);
        while began.elapsed() < TIMED {
            let run = Instant::now();
            work();
            least = least.min(run.elapsed());
        }
        1e6 * least.as_secs_f64() / (SAMPLES * HORIZON) as f64
    };
    Ok([
        best(&|| drop(fused.outputs(&weights, &batch))),
        best(&|| drop(fused.gradient(&weights, &batch))),
    ])
}

pub fn run(args: &Args, json: bool) -> Result<(), Error> {
    let row = |&joints: &u8| {
        let [split, rk4] =
            [Integrator::Split, Integrator::Rk4].map(|own| times(joints.into(), own));
        Ok(Row { joints, split_us: split?, rk4_us: rk4? })
    };
    let rows = args.joints.iter().map(row).collect::<Result<Vec<_>, Error>>()?;
    if json {
        return rows.iter().try_for_each(print_json);
    }
    let header = ["joints", "split, µs", "with gradient", "rk4, µs", "with gradient"];
    let cells = rows.iter().map(|row| {
        [row.joints.to_string()]
            .into_iter()
            .chain([row.split_us, row.rk4_us].concat().into_iter().map(number))
            .collect()
    });
    print(table(
        &[header.map(String::from).to_vec()].into_iter().chain(cells).collect::<Vec<_>>(),
        1,
    ))
}
