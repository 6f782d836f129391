//! The workflow as a library, and what the command makes of its results.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use burn::module::Param;
use burn::prelude::*;
use cotangent::{Dynamics, Init, MlpConfig, ModelError, Notes, Persist, Plant, Transitions};
use cotangent_train::Refine;
use cotangent_workflow::{
    Comparison, ComparisonConfig, Config, Context, Data, ErrorKind, Job, Measure, Own, TrainConfig,
    Trained,
};

use crate::Folder;

/// A pendulum with three unknown coefficients.
#[derive(Module, Debug)]
pub struct Swing {
    coefficients: Param<Tensor<2>>,
    #[module(skip)]
    plant: Plant,
}

impl Swing {
    pub fn new(plant: &Plant, _: &Transitions, init: &mut Init) -> Result<Self, ModelError> {
        Ok(Self { coefficients: init.normal([3, 1], 0.1), plant: plant.clone() })
    }
}

impl Dynamics for Swing {
    fn plant(&self) -> &Plant {
        &self.plant
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let (angle, speed) = (state.clone().narrow(1, 0, 1), state.narrow(1, 1, 1));
        let terms = Tensor::cat(vec![angle.clone().sin(), speed.clone(), ports.unwrap()], 1);
        let next_speed = speed.clone() + terms.matmul(self.coefficients.val());
        let next_angle = angle + (speed + next_speed.clone()) * (self.plant.period / 2.0);
        Tensor::cat(vec![next_angle, next_speed], 1)
    }
}

impl Persist for Swing {
    type Blueprint = Plant;

    fn blueprint(&self) -> Plant {
        self.plant.clone()
    }

    fn build(plant: Plant, device: &Device) -> Result<Self, ModelError> {
        Ok(Self { coefficients: Init::new(0, device).zeros([3, 1]), plant })
    }
}

fn quick(folder: &Folder) -> Data {
    let train = TrainConfig { steps: Some(100), refine_steps: Some(10), ..Default::default() };
    Config::read(folder.path("config.toml")).unwrap().with_train(train).load().unwrap()
}

#[test]
fn a_model_that_is_fitted_from_rust_works_with_every_command() {
    let (folder, context) = (Folder::with_pendulum(), Context::default());
    let config = Config::propose(&[folder.path("log.csv").to_str().unwrap()]).unwrap();
    let fit = config.load().unwrap().fit(&context).unwrap();
    fit.save(folder.path("model"), &context).unwrap();

    assert_eq!(folder.json("eval model"), serde_json::to_value(&fit.evaluation).unwrap());
    assert!(fit.trained.not_fused_because().is_none());
    assert_eq!(folder.read("model/report.html"), fit.report);
    folder.ok("predict model log.csv -o out.csv");
    folder.ok("plan model --from 0.2,0 --to 0,0 --duration 1 -o plan");
    folder.ok("export model -o model.c");
}

#[test]
fn a_module_of_ones_own_is_scored_reported_stored_and_compared() {
    let (folder, context) = (Folder::with_pendulum(), Context::default());
    let data = quick(&folder);
    let fit = Job::new(&data, Own::new("swing", Swing::new)).fit(&context).unwrap();
    fit.save(folder.path("model"), &context).unwrap();
    assert!(fit.report.contains("Fit of the Swing model"));

    let again = Trained::<Swing>::open_as(folder.path("model")).unwrap();
    let scores = again.evaluate(&again.held_out().unwrap(), Measure::default(), &context).unwrap();
    assert_eq!(scores.to_string(), fit.evaluation.to_string());
    folder.refuses("eval model", &["another type of module", "open_as"]);

    let config = ComparisonConfig { seeds: 1, models: vec!["linear".into()], ood: false };
    let comparison = Comparison::new(data, &config).unwrap().with(Own::new("swing", Swing::new));
    let ranking = comparison.unwrap().run(folder.path("all"), &context).unwrap();
    let names: Vec<_> = ranking.candidates.iter().map(|entry| entry.name.as_str()).collect();
    assert_eq!(names, ["swing", "linear"]);
    Trained::<Swing>::open_as(folder.path("all/recommended")).unwrap();
}

#[test]
fn a_model_without_notes_is_told_what_it_lacks() {
    let folder = Folder::with_pendulum();
    folder.ok("fit config.toml -o model --set model.kind=linear");
    let model = cotangent::load(folder.path("model"), &Device::flex()).unwrap();
    cotangent::save(&model, folder.path("bare"), &Notes::new()).unwrap();
    let (code, _, stderr) = folder.run("eval bare log.csv");
    assert!(code == Some(2) && stderr.contains("how its logs are read"), "{stderr}");
    assert!(!stderr.contains("damaged"), "{stderr}");
    folder.ok("export bare -o bare.onnx");
    folder.ok("plan bare --from 0.2,0 --to 0,0 --duration 1 --bounds -9:9 -o plan");
}

#[test]
fn a_stop_in_the_second_order_phase_takes_no_further_step_and_loses_none() {
    let folder = Folder::with_pendulum();
    let train =
        TrainConfig::new().with_steps(Some(20)).with_refine(Refine::Lm).with_refine_steps(Some(4));
    let config = Config::read(folder.path("config.toml")).unwrap();
    let data = config.with_model(MlpConfig::new().with_width(8)).with_train(train).load().unwrap();
    let stop = Arc::new(AtomicBool::new(false));
    let stopping = Context::default().with_stop(stop.clone()).with_progress(move |progress| {
        assert!(!stop.load(Ordering::Relaxed));
        stop.store(progress.optimiser == "lm", Ordering::Relaxed);
    });
    let error = data.job().train_in(&folder.path("broken"), false, &stopping).err().unwrap();
    assert_eq!(*error.kind(), ErrorKind::Interrupted);

    data.job().train_in(&folder.path("broken"), true, &Context::default()).unwrap();
    data.job().train_in(&folder.path("whole"), false, &Context::default()).unwrap();
    assert_eq!(folder.read("broken/model.json"), folder.read("whole/model.json"));
}

#[test]
fn settings_that_a_program_changed_make_another_job() {
    let (folder, context) = (Folder::with_pendulum(), Context::default());
    let data = quick(&folder);
    let narrow = data.config().clone().with_model(MlpConfig::new().with_width(3)).load().unwrap();
    narrow.job().train_in(&folder.path("model"), false, &context).unwrap();
    let wider = data.config().clone().with_model(MlpConfig::new().with_width(4)).load().unwrap();
    assert!(narrow.job().finished_in(&folder.path("model")).unwrap().is_some());
    assert!(wider.job().finished_in(&folder.path("model")).is_err());
}
