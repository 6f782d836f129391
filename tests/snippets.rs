//! The manual's Rust snippets. They are compiled here as they stand there, and are not run.

#![allow(dead_code, unused_variables, reason = "a snippet ends where its reader would go on")]

use std::fs;

use crate::repository;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn every_rust_block_of_the_manual_is_compiled_here() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let compiled = squeezed(include_str!("snippets.rs"));
    let pages = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for page in pages.chain([repository("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for rest in text.split("```rust").skip(1) {
            let (block, _) = rest.split_once("```").unwrap();
            assert!(compiled.contains(&squeezed(block)), "not compiled: {}{block}", page.display());
            count += 1;
        }
    }
    assert!(count > 10, "{count}");
}

fn fitting_a_log() -> Outcome {
    use cotangent_workflow::{Config, Context};

    let context = Context::default();
    let data = Config::propose(&["log.csv"])?.load()?;
    let fit = data.fit(&context)?;
    println!("{}", fit.evaluation);
    fit.save("model", &context)?;
    Ok(())
}

fn settings() -> Outcome {
    use cotangent::MlpConfig;
    use cotangent_workflow::{Config, TrainConfig};

    let train = TrainConfig { steps: Some(2000), weight_decay: 0.5, ..Default::default() };
    let model = MlpConfig::new().with_layers(3).with_width(128);
    let data = Config::read("robot.toml")?.with_model(model).with_train(train).load()?;
    Ok(())
}

fn progress_and_stopping() -> Outcome {
    use std::sync::Arc;
    use std::sync::atomic::AtomicBool;

    use cotangent_workflow::{Context, Processor};

    let (eager, stop) = (false, Arc::new(AtomicBool::new(false)));
    let context = Context::on(Processor::Cpu, eager)?
        .with_progress(|progress| println!("step {} of {}", progress.step, progress.steps))
        .with_stop(stop.clone());
    Ok(())
}

fn using_a_fitted_model() -> Outcome {
    use cotangent_workflow::{Context, ExportConfig, Measure, PredictConfig, Request, Trained};

    let (trained, context) = (Trained::open("model")?, Context::default());
    let later = trained.read(&["later.csv"])?;
    println!("{}", trained.evaluate(&[later], Measure::default(), &context)?);
    trained.predict("later.csv", "predicted.csv", PredictConfig::default(), &context)?;
    trained.plan(&Request::new([0.5, 0.0], [0.0, 0.0]), &context)?.save("motion")?;
    trained.export("model.onnx", ExportConfig::default(), &context)?;
    Ok(())
}

mod own_module {
    use burn::module::Param;
    use burn::prelude::*;
    use cotangent::{Dynamics, Init, ModelError, Persist, Plant, Transitions};

    #[derive(Module, Debug)]
    struct Swing {
        coefficients: Param<Tensor<2>>,
        #[module(skip)]
        plant: Plant,
    }

    impl Swing {
        fn new(plant: &Plant, _: &Transitions, init: &mut Init) -> Result<Self, ModelError> {
            Ok(Self { coefficients: init.normal([3, 1], 0.1), plant: plant.clone() })
        }
    }

    impl Dynamics for Swing {
        fn plant(&self) -> &Plant {
            &self.plant
        }

        fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
            let (angle, speed) = (state.clone().narrow(1, 0, 1), state.narrow(1, 1, 1));
            let torque = ports.expect("the pendulum has a motor");
            let terms = Tensor::cat(vec![angle.clone().sin(), speed.clone(), torque], 1);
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

    fn fitting_and_comparing() -> super::Outcome {
        use cotangent_workflow::{Comparison, ComparisonConfig, Config, Context, Job, Own};

        let (data, context) = (Config::read("robot.toml")?.load()?, Context::default());
        let fit = Job::new(&data, Own::new("swing", Swing::new)).fit(&context)?;
        fit.save("swing", &context)?;

        let comparison = Comparison::new(data, &ComparisonConfig::default())?;
        let ranking = comparison.with(Own::new("swing", Swing::new))?.run("all", &context)?;
        println!("{ranking}");
        Ok(())
    }
}

fn training_from_arrays(states: Vec<f64>, torques: Vec<f64>) -> Outcome {
    use cotangent::smm::SmmConfig;
    use cotangent::state::{Block, BlockKind, System, Trajectory};
    use cotangent::{ModelConfig, Notes, Plant};
    use cotangent_identify::fit_builtin;
    use cotangent_train::{Session, Split, TrainConfig};

    let joint = Block::new(BlockKind::Revolute, &["theta"], &["omega"]);
    let plant = Plant { system: System::new(vec![joint], &["tau"], &[])?, period: 0.02 };
    let run = Trajectory::new("first", plant.period, plant.system.state_width(), states, torques);
    let split = Split::hold_out(vec![run]);

    let (model, train) = (ModelConfig::from(SmmConfig::new()), TrainConfig::new());
    let fitted = fit_builtin(&model, &plant, &split, &train, &mut Session::default())?;
    if let Some(cause) = fitted.failure {
        return Err(cause.into());
    }
    cotangent::save(&fitted.model, "model", &Notes::new())?;
    Ok(())
}

fn model_predictive_control(measure: fn() -> Vec<f64>, apply: fn(&[f64])) -> Outcome {
    use burn::prelude::*;
    use cotangent_control::{ControlModel, Cost, Mpc, MpcConfig};

    let learned = cotangent::load("runs/cartpole", &Device::flex())?;
    let cost = Cost { state: vec![2.5, 0.2, 0.7, 0.06], input: vec![1.6e-3] };
    let config = MpcConfig::new(cost, vec![[-100.0, 100.0]]);
    let mut mpc = Mpc::new(ControlModel::new(&learned)?, config)?;
    loop {
        let force = mpc.update(&measure(), &[0.0; 4], &[])?;
        apply(&force);
    }
}

#[cfg(feature = "gpu")]
fn training_on_a_gpu() -> Outcome {
    use cotangent_train::{Backend, Gpu, Session};

    let session = Session::new(Backend::gpu(&Gpu::open()?)); // or Backend::auto()
    Ok(())
}

fn loading_in_another_app() -> Outcome {
    use burn::prelude::*;
    use cotangent::Dynamics;

    let device = Device::flex().autodiff();
    let model = cotangent::load("runs/pendulum", &device)?;
    let state = Tensor::from_floats([[0.3, 0.0]], &device);
    let next = model.step(state, Some(Tensor::from_floats([[0.5]], &device)));
    Ok(())
}

fn simulating() -> Outcome {
    use cotangent_dataset::simulate::{Options, Simulator};

    let acrobot = Simulator::named("acrobot")?;
    let runs = acrobot.run(&Options { runs: 4, seed: 1, ..Options::default() })?;
    let later = acrobot.flow(&[1.0, 0.0, 0.0, 0.0], &[2.0], 0.5)?;
    Ok(())
}

mod own_constraint {
    use burn::prelude::*;
    use cotangent::hnn::Constraint;
    use cotangent::ops::{dot, row, unit};

    /// x² + 2y² + 3z² = 6
    #[derive(Debug)]
    struct Ellipsoid;

    impl Constraint for Ellipsoid {
        fn project(&self, q: &Tensor<2>, vector: &Tensor<2>) -> Tensor<2> {
            let normal = unit(q.clone() * row(&[1.0, 2.0, 3.0], q));
            vector.clone() - normal.clone() * dot(&normal, vector)
        }
    }
}
