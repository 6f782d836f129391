//! The control table of Gupta, Menda, Manchester and Kochenderfer, arXiv 2004.10301, and the
//! speed of MPC.

mod domain;
mod speed;

use clap::value_parser;
use cotangent_control::{ControlError, ControlModel, PlanConfig, plan};
use cotangent_train::Backend;
use cotangent_workflow::text::table;
use cotangent_workflow::{Error, TrueSystem};
use serde::Serialize;

use self::domain::{Domain, Kind, Log, Sampling};
use crate::console::{print, print_json};

/// The lengths of the plan and of the whole run, in s, as in the paper.
const PLANNED: f64 = 2.5;
const RUN: f64 = 5.0;
/// The final distance under which a swing-up has succeeded.
const SUCCESS: f64 = 1e-2;

#[derive(clap::Subcommand)]
pub enum Experiment {
    /// Gupta et al.: swing-ups of the true systems, planned on learned models
    Control(Study),
    /// The time of one MPC update on a learned cartpole
    Mpc(speed::Args),
}

#[derive(clap::Args)]
pub struct Study {
    /// The systems to swing up
    #[arg(long, value_enum, value_delimiter = ',', default_value = "cartpole,acrobot,furuta")]
    domains: Vec<Domain>,
    /// The models to plan on
    #[arg(long, value_enum, value_delimiter = ',', default_value = "smm,mlp,true")]
    models: Vec<Kind>,
    /// Logs of each system, with seeds from 0
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    #[command(flatten)]
    sampling: Sampling,
}

#[derive(Serialize)]
struct Row {
    experiment: &'static str,
    domain: &'static str,
    model: &'static str,
    transitions: usize,
    /// The median of `each_seed`, in which a missing plan counts as the worst.
    ours: Option<f64>,
    authors: Option<f64>,
    successes: usize,
    /// The final distance, or nothing where no plan reached the goal on the model.
    each_seed: Vec<Option<f64>>,
}

pub fn run(experiment: Experiment, json: bool, backend: &Backend) -> Result<(), Error> {
    match experiment {
        Experiment::Control(study) => study.run(json, backend),
        Experiment::Mpc(args) => speed::run(args, json, backend),
    }
}

impl Study {
    fn run(&self, json: bool, backend: &Backend) -> Result<(), Error> {
        let header = ["domain", "model", "median", "authors", "under 1e-2", "each seed"];
        let mut cells = vec![header.map(String::from).to_vec()];
        for &domain in &self.domains {
            let logs = (0..self.seeds).map(|seed| Log::new(domain, &self.sampling, seed));
            let logs = logs.collect::<Result<Vec<_>, _>>()?;
            for &kind in &self.models {
                let mut each_seed = Vec::new();
                for (seed, log) in logs.iter().enumerate() {
                    tracing::info!("{}, {}, seed {seed}", domain.name(), kind.name());
                    each_seed.push(swing_up(domain, log, log.model(kind, backend)?)?);
                }
                let row = Row::new(domain, kind, logs[0].transitions(), each_seed);
                if json {
                    print_json(&row)?;
                }
                cells.push(row.cells());
            }
        }
        if json {
            return Ok(());
        }
        print(format!(
            "Distance to the goal after {RUN} s on the true system\n{}\n\n\
             The authors' figures are their best of 486 trackers, and their black box stands \
             beside mlp.\nOurs use the one default tracker.",
            table(&cells, 2),
        ))
    }
}

/// The final distance on the true system, or `None` if the model admits no plan.
fn swing_up(domain: Domain, log: &Log, mut model: ControlModel) -> Result<Option<f64>, Error> {
    let (start, goal) = domain.task();
    let mut config = PlanConfig::new(log.cost.clone(), log.ranges.ports.clone());
    config.duration = PLANNED;
    let plan = match plan(&mut model, &start, &goal, &config) {
        Err(ControlError::Unreachable { .. } | ControlError::Diverged) => return Ok(None),
        plan => plan?,
    };
    let steps = (RUN / log.plant.period).round() as usize;
    let end = TrueSystem::new(log.simulator.clone(), &log.plant)?
        .follow(&plan, &mut model, steps)?
        .swap_remove(steps);
    Ok(Some(model.tangent().distance(&end, &goal)))
}

impl Row {
    fn new(domain: Domain, kind: Kind, transitions: usize, each_seed: Vec<Option<f64>>) -> Self {
        let mut sorted: Vec<_> = each_seed.iter().map(|end| end.unwrap_or(f64::INFINITY)).collect();
        sorted.sort_by(f64::total_cmp);
        let median = (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0;
        Self {
            experiment: "control",
            domain: domain.name(),
            model: kind.name(),
            transitions,
            ours: median.is_finite().then_some(median),
            authors: domain.published(kind),
            successes: sorted.iter().filter(|&&distance| distance < SUCCESS).count(),
            each_seed,
        }
    }

    fn cells(&self) -> Vec<String> {
        let shown = |value: Option<f64>, or: &str| value.map_or(or.into(), |x| format!("{x:.1e}"));
        let mut cells = vec![self.domain.into(), self.model.into(), shown(self.ours, "no plan")];
        cells.push(shown(self.authors, "-"));
        cells.push(format!("{}/{}", self.successes, self.each_seed.len()));
        cells.extend(self.each_seed.iter().map(|&distance| shown(distance, "no plan")));
        cells
    }
}
