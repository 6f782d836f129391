//! One way of training on one kind of data, repeated over seeds.

use std::time::Instant;

use cotangent::hnn::{Hnn, HnnConfig, Integrator};
use cotangent::{ModelConfig, Plant};
use cotangent_dataset::Trajectory;
use cotangent_dataset::simulate::Simulator;
use cotangent_identify::fit_builtin;
use cotangent_train::{Backend, Fitted, Session, Split, TrainConfig};
use cotangent_workflow::Error;

use super::report::{Figure, Report, Setting};
use super::sampling::Sampling;
use super::{protocol, score};

#[derive(Clone, Copy, Debug)]
pub enum Training {
    /// The authors' protocol, with three hidden layers of this width.
    Theirs { integrator: Integrator, width: usize },
    /// What `fit` does with `kind = "hnn"`. Its validation runs come out of the same trajectories.
    Ours,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub sampling: Sampling,
    pub training: Training,
    /// Whether training is told that `q₁² + p₁²` is kept.
    pub first_integral: bool,
    /// The authors' E1 and E2, where they are known.
    pub authors: [Option<f64>; 2],
}

impl Case {
    pub fn new(sampling: Sampling, training: Training) -> Self {
        Self { sampling, training, first_integral: false, authors: [None; 2] }
    }

    pub fn setting(&self) -> Setting {
        match self.training {
            Training::Theirs { .. } => Setting::Theirs,
            Training::Ours => Setting::Ours,
        }
    }

    fn variant(&self) -> String {
        let method = match self.training {
            Training::Theirs { integrator, .. } => serde_json::json!(integrator),
            Training::Ours => "default".into(),
        };
        let penalty = if self.first_integral { " with the penalty" } else { "" };
        format!("{}{penalty}", method.as_str().unwrap_or_default())
    }

    pub fn run(&self, seeds: u64, backend: &Backend, report: &mut Report) -> Result<(), Error> {
        let simulator = Simulator::named(self.sampling.system).map_err(Error::other)?;
        let plant = Plant { system: simulator.system(), period: self.sampling.period() };
        let (mut errors, mut seconds) = ([Vec::new(), Vec::new()], Vec::new());
        for seed in 0..seeds {
            let runs = self.sampling.draw(&simulator, seed)?;
            let (began, mut session) = (Instant::now(), Session::new(backend.clone()));
            let fitted = match self.training {
                Training::Theirs { integrator, width } => {
                    let config = protocol::model(integrator, width);
                    protocol::fit(&config, &plant, runs, self.first_integral, seed, &mut session)?
                }
                Training::Ours => self.fit_ours(&plant, runs, seed, &mut session)?,
            };
            seconds.push(began.elapsed().as_secs_f64());
            let name = format!("{}, {}, seed {seed}", self.setting(), self.variant());
            if let Some(cause) = fitted.failure {
                return Err(Error::other(format!("{name}: {cause}")));
            }
            let [e1, e2] = score::errors(&fitted.model, &simulator, seed)?;
            tracing::info!("{name}: E1 {e1:.2e}, E2 {e2:.2e}");
            errors[0].push(e1);
            errors[1].push(e2);
        }
        for ((measure, each), authors) in ["E1", "E2"].into_iter().zip(errors).zip(self.authors) {
            let figure = Figure::new(measure, each, authors);
            report.add(self.setting(), self.variant(), self.sampling, figure, &seconds)?;
        }
        Ok(())
    }

    fn fit_ours(
        &self,
        plant: &Plant,
        runs: Vec<Trajectory>,
        seed: u64,
        session: &mut Session,
    ) -> Result<Fitted<Hnn>, Error> {
        let (mut config, mut train) = (HnnConfig::default(), TrainConfig::default());
        config.first_integral = self.first_integral.then(|| "q1^2 + p1^2".into());
        train.seed = seed;
        let split = Split::hold_out(runs);
        let fitted = fit_builtin(&ModelConfig::Hnn(config), plant, &split, &train, session)?;
        Ok(fitted.map(|model| model.as_hnn().expect("it was built as one").clone()))
    }
}
