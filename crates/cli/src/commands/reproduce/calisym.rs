//! CaLiSym's three settings, as near as they can be had without the authors' data.

use burn::module::Module;
use cotangent::{ModelConfig, Plant};
use cotangent_dataset::Trajectory;
use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_examples::{NANODRONE, QUADRUPED};
use cotangent_identify::fit_builtin;
use cotangent_train::{Backend, Session, Split, TrainConfig, symplectic_residual};
use cotangent_workflow::text::{number, table};
use cotangent_workflow::{Config, Data, Error, RELATIVE_ERROR, relative_error, spread_windows};
use serde::Serialize;
use serde_json::json;

use crate::console::{print, print_json, training_progress};

#[derive(clap::Subcommand)]
pub enum Experiment {
    /// Both CaLiSym lifts against the MLP and the GRU, in and out of distribution
    Calisym {
        /// The settings [default: all; without COTANGENT_DATA, only the pendulum]
        #[arg(long, value_enum, value_delimiter = ',', value_name = "A,B")]
        only: Vec<Setting>,
        /// Adam steps for every model, in place of each setting's own
        #[arg(long)]
        steps: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    /// A simulated damped, driven double pendulum; its fastest runs are out of distribution
    Pendulum,
    /// Real flights; those along the melon path are out of distribution
    Quadrotor,
    /// A simulated quadruped with contact ports; a faster gait is out of distribution
    Quadruped,
}

/// The data of a setting, and CaLiSym's settings for it.
struct Contest {
    plant: Plant,
    split: Split,
    /// In and out of distribution.
    tests: [Vec<Trajectory>; 2],
    model: ModelConfig,
    train: TrainConfig,
}

#[derive(Serialize)]
struct Row {
    setting: Setting,
    model: &'static str,
    parameters: usize,
    in_distribution: f64,
    out_of_distribution: f64,
    symplectic_residual: Option<f64>,
}

impl Contest {
    fn pendulum() -> Result<Self, Error> {
        let simulator = Simulator::named("double-pendulum").map_err(Error::other)?;
        let plant = Plant { system: simulator.system(), period: simulator.default_step() };
        let mut options = Options::default();
        (options.runs, options.seconds, options.noise) = (72, 4.0, 1e-3);
        let train = simulator.run(&options).map_err(Error::other)?;
        let mut all = Split { train, validation: Vec::new() };
        let fastest = all.take_fastest(&plant.system);
        let Split { train, validation: alike } = Split::hold_out(all.train);
        let model = model(json!({"calisym": {"layer": "grb"}}))?;
        let (split, mut train) = (Split::hold_out(train), TrainConfig::default());
        // Levenberg–Marquardt would run for some of the four models and not for others.
        (train.steps, train.refine) = (Some(4000), cotangent_train::Refine::None);
        Ok(Self { plant, split, tests: [alike, fastest], model, train })
    }

    /// A config with one test set has its validation data as the set in distribution.
    fn of_config(text: &str, sets: [&str; 2]) -> Result<Self, Error> {
        let config = Config::from_toml(text)?;
        let Data { plant, split, tests, .. } = config.load()?;
        let set = |name| {
            tests.iter().find(|set| set.name == name).map_or(&split.validation, |set| &set.runs)
        };
        let tests = sets.map(|name| set(name).clone());
        Ok(Self { plant, split, tests, model: config.model, train: config.train })
    }

    /// The four models, which share their features as far as they can.
    fn models(&self) -> Result<[(&'static str, ModelConfig); 4], Error> {
        let features = serde_json::to_value(self.model.linear_baseline()).map_err(Error::other)?;
        let mut plain = serde_json::to_value(&self.model).map_err(Error::other)?;
        plain["calisym"]["lift"] = "plain".into();
        let (mut mlp, mut gru) = (features.clone(), features);
        // The quadruped's net is larger than the default, so its rivals are too.
        if let Some(width) = plain["calisym"]["width"].as_u64() {
            (mlp["width"], gru["width"]) = ((2 * width).into(), width.into());
        }
        Ok([
            ("calisym, reduced lift", self.model.clone()),
            ("calisym, plain lift", model(plain)?),
            ("mlp", model(json!({ "mlp": mlp }))?),
            ("gru", model(json!({ "gru": gru }))?),
        ])
    }
}

fn model(settings: serde_json::Value) -> Result<ModelConfig, Error> {
    serde_json::from_value(settings).map_err(Error::other)
}

pub fn run(experiment: Experiment, json: bool, backend: &Backend) -> Result<(), Error> {
    let Experiment::Calisym { mut only, steps } = experiment;
    if only.is_empty() {
        only.push(Setting::Pendulum);
        match std::env::var_os("COTANGENT_DATA") {
            Some(_) => only.extend([Setting::Quadrotor, Setting::Quadruped]),
            None => tracing::warn!("the quadrotor and the quadruped need COTANGENT_DATA"),
        }
    }
    let mut rows = Vec::new();
    for setting in only {
        let mut contest = match setting {
            Setting::Pendulum => Contest::pendulum()?,
            Setting::Quadrotor => Contest::of_config(NANODRONE, ["", "melon"])?,
            Setting::Quadruped => Contest::of_config(QUADRUPED, ["test", "ood"])?,
        };
        contest.train.steps = steps.or(contest.train.steps);
        for (name, config) in contest.models()? {
            tracing::info!("{setting:?}: {name}");
            let Contest { plant, split, tests, train, .. } = &contest;
            let mut session = Session::new(backend.clone()).reporting_to(training_progress());
            let fitted = fit_builtin(&config, plant, split, train, &mut session)?;
            if let Some(cause) = &fitted.failure {
                tracing::warn!(
                    "{name} is scored with its best weights from before training failed: {cause}"
                );
            }
            let model = fitted.model;
            let points = spread_windows(&tests[1], 1);
            let points: Vec<_> = points.iter().copied().step_by(points.len().div_ceil(4)).collect();
            rows.push(Row {
                setting,
                model: name,
                parameters: model.num_params(),
                in_distribution: relative_error(&model, &tests[0], backend),
                out_of_distribution: relative_error(&model, &tests[1], backend),
                symplectic_residual: symplectic_residual(&model, &points),
            });
        }
    }
    if json {
        return rows.iter().try_for_each(print_json);
    }
    let header =
        ["setting", "model", "parameters", "in distribution", "out of it", "symplectic residual"];
    let cells = rows.iter().map(|row| {
        let setting = format!("{:?}", row.setting).to_lowercase();
        let errors = [row.in_distribution, row.out_of_distribution].map(number);
        let residual = row.symplectic_residual.map_or("-".into(), |value| format!("{value:.0e}"));
        [&[setting, row.model.into(), row.parameters.to_string()][..], &errors, &[residual]]
            .concat()
    });
    let lines: Vec<_> = [header.map(String::from).to_vec()].into_iter().chain(cells).collect();
    print(format_args!("{}\n\n{RELATIVE_ERROR}", table(&lines, 2)))?;
    print("The paper's data and settings are not published, so its own errors are not shown.")
}
