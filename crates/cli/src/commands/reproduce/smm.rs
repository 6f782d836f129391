//! The data-efficiency figure of Gupta, Menda, Manchester and Kochenderfer, arXiv 2004.10301.

use std::f64::consts::{PI, TAU};

use burn::module::Module;
use clap::{ValueEnum, value_parser};
use cotangent::smm::{Kind, SmmConfig};
use cotangent::state::BlockKind;
use cotangent::{Model, ModelConfig, Plant};
use cotangent_dataset::Trajectory;
use cotangent_dataset::simulate::Simulator;
use cotangent_examples::{PAPER_BLACK_BOX, PAPER_SMM};
use cotangent_identify::fit_builtin;
use cotangent_train::{Backend, Predictor, Session, Split, TrainConfig, Window};
use cotangent_workflow::text::table;
use cotangent_workflow::{Error, decode};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde::Serialize;
use toml::Table;

use crate::console::{print, print_json, training_progress};

const STEP: f64 = 0.05;
const TEST_PAIRS: usize = 4096;

#[derive(clap::Subcommand)]
pub enum Experiment {
    /// Gupta et al.: the error after one step against the number of training transitions
    DataEfficiency(Study),
}

#[derive(clap::Args)]
pub struct Study {
    /// The systems to learn
    #[arg(long, value_enum, value_delimiter = ',')]
    #[arg(default_value = "cartpole,acrobot,furuta,double-cartpole")]
    domains: Vec<Domain>,
    /// The models to fit
    #[arg(long, value_enum, value_delimiter = ',', default_value = "ours,smm-c,black-box")]
    models: Vec<Learner>,
    /// Transitions, validation included. The paper's figure runs from 256 to 8192
    #[arg(long, value_delimiter = ',', default_value = "2048")]
    #[arg(value_parser = value_parser!(u32).range(16..=1_000_000))]
    sizes: Vec<u32>,
    /// Data sets of each size, with seeds from 0
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// Adam steps for the paper's models [default: that of their configs]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Domain {
    Cartpole,
    Acrobot,
    Furuta,
    DoubleCartpole,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Learner {
    /// kind = "smm" with every setting at its default
    Ours,
    /// The paper's model with forces B(q) u + F(q, v)
    SmmC,
    /// The paper's model with one net for all forces
    Smm,
    /// The paper's net for the accelerations
    BlackBox,
}

#[derive(Serialize)]
struct Row {
    experiment: &'static str,
    domain: String,
    model: String,
    transitions: u32,
    parameters: usize,
    /// The median of `each_seed`; the upper one of an even number.
    ours: f64,
    authors: Option<f64>,
    /// The mean over clean test pairs of the summed squared error, with angles wrapped.
    each_seed: Vec<f64>,
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

/// The errors of SMM-C and of the black box in the paper's Figure 2.
fn published(domain: Domain, size: u32) -> Option<[f64; 2]> {
    Some(match (domain, size) {
        (Domain::Cartpole, 256) => [0.34, 0.71],
        (Domain::Cartpole, 1024) => [0.016, 0.41],
        (Domain::Cartpole, 8192) => [1.9e-4, 3.4e-3],
        (Domain::Acrobot, 256) => [1.3, 11.0],
        (Domain::Acrobot, 1024) => [0.16, 5.2],
        (Domain::Acrobot, 8192) => [1.1e-3, 0.53],
        (Domain::Furuta, 256) => [0.34, 3.8],
        (Domain::Furuta, 1024) => [0.026, 2.8],
        (Domain::Furuta, 8192) => [4.2e-4, 0.37],
        (Domain::DoubleCartpole, 8192) => [0.068, 1.7],
        _ => return None,
    })
}

pub fn run(experiment: Experiment, json: bool, backend: &Backend) -> Result<(), Error> {
    let Experiment::DataEfficiency(study) = experiment;
    let header = ["domain", "model", "transitions", "parameters", "error", "authors"];
    let mut cells = vec![header.map(String::from).to_vec()];
    for &domain in &study.domains {
        for &size in &study.sizes {
            for &learner in &study.models {
                tracing::info!("{} on {size} transitions of the {}", name(learner), name(domain));
                let row = study.measure(domain, size, learner, backend)?;
                if json {
                    print_json(&row)?;
                }
                let authors = row.authors.map(|error| format!("{error:.1e}")).unwrap_or_default();
                let (size, parameters) = (size.to_string(), row.parameters.to_string());
                cells.push(vec![
                    row.domain,
                    row.model,
                    size,
                    parameters,
                    format!("{:.1e}", row.ours),
                    authors,
                ]);
            }
        }
    }
    if json { Ok(()) } else { print(table(&cells, 2)) }
}

impl Study {
    fn measure(
        &self,
        domain: Domain,
        size: u32,
        learner: Learner,
        backend: &Backend,
    ) -> Result<Row, Error> {
        let simulator = Simulator::named(&name(domain))?;
        let plant = Plant { system: simulator.system(), period: STEP };
        let noise = if domain == Domain::DoubleCartpole { 1e-5 } else { 1e-3 };
        let test = pairs(&simulator, TEST_PAIRS, 0.0, u64::MAX);
        let (model, mut training) = self.settings(learner)?;
        let (mut each_seed, mut parameters) = (Vec::new(), 0);
        for seed in 0..self.seeds {
            training.seed = seed;
            let split = Split::hold_out(pairs(&simulator, size as usize, noise, seed));
            let mut session = Session::new(backend.clone()).reporting_to(training_progress());
            let fitted = fit_builtin(&model, &plant, &split, &training, &mut session)?;
            parameters = parameters.max(fitted.model.num_params());
            each_seed.push(error(&fitted.model, &plant, &test, backend));
        }
        let mut sorted = each_seed.clone();
        sorted.sort_by(f64::total_cmp);
        let column = [Learner::SmmC, Learner::BlackBox].iter().position(|other| *other == learner);
        Ok(Row {
            experiment: "data-efficiency",
            domain: name(domain),
            model: name(learner),
            transitions: size,
            parameters,
            ours: sorted[sorted.len() / 2],
            authors: published(domain, size).zip(column).map(|(errors, column)| errors[column]),
            each_seed,
        })
    }

    fn settings(&self, learner: Learner) -> Result<(ModelConfig, TrainConfig), Error> {
        let text = match learner {
            Learner::Ours => {
                return Ok((ModelConfig::Smm(SmmConfig::default()), TrainConfig::default()));
            }
            Learner::SmmC | Learner::Smm => PAPER_SMM,
            Learner::BlackBox => PAPER_BLACK_BOX,
        };
        let config: Table = text.parse().map_err(Error::other)?;
        let section = |key: &str| {
            let mut section = config[key].as_table().cloned().unwrap_or_default();
            section.remove("kind");
            section
        };
        let mut model: SmmConfig = decode(section("model"), "")?;
        let mut training: TrainConfig = decode(section("train"), "")?;
        if learner == Learner::Smm {
            model.input = Kind::Absent.into();
        }
        training.steps = self.steps.or(training.steps);
        Ok((ModelConfig::Smm(model), training))
    }
}

/// The paper's transitions: a random state, an input from N(0, 30²) clipped at ±100, one classical
/// Runge–Kutta step as the truth, and sensor noise on both states.
fn pairs(simulator: &Simulator, count: usize, noise: f64, seed: u64) -> Vec<Trajectory> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let pair = |index: usize| {
        let start = simulator.sample_start(&mut random);
        let mut normal = || random.sample::<f64, _>(StandardNormal);
        let input = (30.0 * normal()).clamp(-100.0, 100.0);
        let (mut end, mut slope) = (start.clone(), vec![0.0; start.len()]);
        for (ahead, weight) in [(0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
            slope.iter_mut().zip(&start).for_each(|(k, x)| *k = x + ahead * STEP * *k);
            slope = simulator.field(&slope, &[input]);
            end.iter_mut().zip(&slope).for_each(|(x, k)| *x += weight * STEP / 6.0 * k);
        }
        let states = start.iter().chain(&end).map(|x| x + noise * normal()).collect();
        Trajectory::new(index.to_string(), STEP, start.len(), states, vec![input; 2])
    };
    (0..count).map(pair).collect()
}

fn error(model: &Model, plant: &Plant, test: &[Trajectory], backend: &Backend) -> f64 {
    let angles = plant.system.blocks().filter(|placed| placed.block.kind == BlockKind::Revolute);
    let angles: Vec<_> = angles.flat_map(|placed| placed.position).collect();
    let windows: Vec<_> = test.iter().map(|run| Window { run, start: 0 }).collect();
    let predicted = Predictor::new(model, windows[0], backend).rollouts(&windows, 1);
    let truths = test.iter().flat_map(|run| run.state(1).iter().enumerate());
    let square = |(predicted, (entry, truth)): (&f64, (usize, &f64))| {
        let error = predicted - truth;
        if angles.contains(&entry) { (error + PI).rem_euclid(TAU) - PI } else { error }.powi(2)
    };
    predicted.iter().zip(truths).map(square).sum::<f64>() / test.len() as f64
}
