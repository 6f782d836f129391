//! The experiments of Celledoni, Leone, Murari and Owren, arXiv 2201.13254, and a reference case
//! for SympNets.

mod case;
mod protocol;
mod repeats;
mod report;
mod sampling;
mod score;
mod sympnet;

use clap::value_parser;
use cotangent::hnn::Integrator;
use cotangent_train::Backend;
use cotangent_workflow::Error;

use self::case::{Case, Training};
use self::repeats::Repeats;
use self::report::Report;
use self::sampling::Sampling;

/// The integrators of the study, with the authors' E1 and E2 on [`ONE_LINK`].
const STUDY: [(Integrator, [f64; 2]); 4] = [
    (Integrator::Euler, [2.63e-6, 2.65e-3]),
    (Integrator::LieEuler, [2.37e-6, 2.61e-3]),
    (Integrator::Rk4, [3.86e-7, 4.73e-4]),
    (Integrator::Cf4, [4.81e-7, 5.47e-4]),
];
const ONE_LINK: Sampling =
    Sampling { system: "spherical-chain-1", trajectories: 500, points: 5, span: 0.1, noise: 0.0 };
const TWO_LINKS: Sampling = Sampling { system: "spherical-chain-2", ..ONE_LINK };
const FIVE_LINKS: Sampling = Sampling { system: "spherical-chain-5", ..ONE_LINK };
const QUARTIC: Sampling =
    Sampling { system: "quartic", trajectories: 900, points: 6, span: 0.3, noise: 0.0 };
const NOISY: Sampling =
    Sampling { system: "separable-integral", trajectories: 900, points: 2, span: 0.1, noise: 0.1 };

#[derive(clap::Subcommand)]
pub enum Experiment {
    /// Celledoni et al.: one spherical pendulum, learned through four integrators
    Integrators(Study),
    /// Celledoni et al.: a chain of two spherical pendulums
    TwoLink(Repeats),
    /// A chain of five spherical pendulums, with our defaults
    FiveLink(Repeats),
    /// Celledoni et al.: a separable Hamiltonian with a quartic potential
    Quartic(Repeats),
    /// Celledoni et al.: noisy targets, with and without a known first integral
    FirstIntegral(Repeats),
    /// LA- and G-SympNets on one orbit of a pendulum
    Sympnet(Repeats),
}

#[derive(clap::Args)]
pub struct Study {
    /// Numbers of training trajectories
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "500",
          value_parser = value_parser!(u32).range(10..=100_000))]
    trajectories: Vec<u32>,
    /// Numbers of points in each, over 0.1 s
    #[arg(long, value_name = "M", value_delimiter = ',', default_value = "5",
          value_parser = value_parser!(u32).range(2..=100))]
    points: Vec<u32>,
    /// Standard deviations of the noise on the targets
    #[arg(long, value_name = "X", value_delimiter = ',', default_value = "0",
          allow_negative_numbers = true, value_parser = noise)]
    noise: Vec<f64>,
    /// The authors' whole grid of 48 combinations, which takes hours
    #[arg(long, conflicts_with_all = ["trajectories", "points", "noise"])]
    full: bool,
    #[command(flatten)]
    repeats: Repeats,
}

fn noise(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|x| (0.0..=1.0).contains(x)).ok_or("it is not a number from 0 to 1")
}

impl Study {
    fn cases(&self) -> Vec<Case> {
        let (counts, lengths, noises): (&[u32], &[u32], &[f64]) = match self.full {
            true => (&[50, 500, 1000, 1500], &[2, 3, 5], &[0.0, 1e-3, 1e-2, 1e-1]),
            false => (&self.trajectories, &self.points, &self.noise),
        };
        let mut cases = Vec::new();
        for (&count, &length) in counts.iter().flat_map(|n| lengths.iter().map(move |m| (n, m))) {
            for &noise in noises {
                let (trajectories, points) = (count as usize, length as usize);
                let sampling = Sampling { trajectories, points, noise, ..ONE_LINK };
                cases.extend(STUDY.map(|(integrator, authors)| Case {
                    authors: authors.map(|figure| (sampling == ONE_LINK).then_some(figure)),
                    ..Case::new(sampling, Training::Theirs { integrator, width: 100 })
                }));
                cases.push(Case::new(sampling, Training::Ours));
            }
        }
        cases
    }
}

/// Their protocol and our defaults on the same data, beside the authors' E1.
fn both(sampling: Sampling, integrator: Integrator, width: usize, e1: f64) -> [Case; 2] {
    [Training::Theirs { integrator, width }, Training::Ours]
        .map(|training| Case { authors: [Some(e1), None], ..Case::new(sampling, training) })
}

pub fn run(experiment: Experiment, json: bool, backend: &Backend) -> Result<(), Error> {
    let (name, cases, seeds, repeats) = match experiment {
        Experiment::Integrators(study) => {
            let noisy = study.noise.iter().any(|&noise| noise > 0.0);
            ("integrators", study.cases(), if study.full || noisy { 5 } else { 3 }, study.repeats)
        }
        Experiment::TwoLink(repeats) => {
            ("two-link", both(TWO_LINKS, Integrator::Cf4, 100, 2.18e-6).into(), 3, repeats)
        }
        Experiment::FiveLink(repeats) => {
            ("five-link", vec![Case::new(FIVE_LINKS, Training::Ours)], 10, repeats)
        }
        Experiment::Quartic(repeats) => {
            ("quartic", both(QUARTIC, Integrator::Verlet, 100, 6.60e-5).into(), 3, repeats)
        }
        Experiment::FirstIntegral(repeats) => {
            let [without, with] =
                [2.5e-3, 5.9e-4].map(|e1| both(NOISY, Integrator::Verlet, 30, e1));
            let with = with.map(|case| Case { first_integral: true, ..case });
            ("first-integral", [without, with].concat(), 5, repeats)
        }
        Experiment::Sympnet(repeats) => {
            let mut report = Report::new("sympnet", json);
            sympnet::run(&repeats, backend, &mut report)?;
            return report.finish();
        }
    };
    let mut report = Report::new(name, json);
    for case in cases.iter().filter(|case| repeats.wants(case.setting())) {
        case.run(repeats.seeds.unwrap_or(seeds), backend, &mut report)?;
    }
    report.finish()
}
