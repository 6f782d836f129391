use burn::prelude::*;
use cotangent::ops::{columns, in_f64, row, values};
use cotangent::{Dynamics, Model};
use cotangent_dataset::Trajectory;
use cotangent_dataset::simulate::PENDULUM_CONTRACTION_RATE;
use cotangent_fuse::flatten;
use cotangent_identify::fit_builtin;
use cotangent_train::{
    Backend, Refine, Session, Split, TrainConfig, Trainer, Window, fit, jacobian,
    symplectic_residual,
};
use serde_json::json;

use crate::{adam, model_config, shaken, simulated, untrained};

/// `−ln det(∂x⁺/∂x) / h`, averaged over some states.
fn contraction_rate(model: &Model, runs: &[Trajectory]) -> f64 {
    let exact = in_f64(model);
    let windows: Vec<_> = runs.iter().flat_map(|run| Window::along(run, 1, 20)).collect();
    let rate = |&Window { run, start }: &Window| {
        let d = jacobian(run.state(start), |states| {
            let ports = row(run.ports(start), &states).expand([2, 1]);
            exact.step(states, Some(ports))
        });
        -(d[0] * d[3] - d[1] * d[2]).ln() / model.plant().period
    };
    windows.iter().map(rate).sum::<f64>() / windows.len() as f64
}

#[test]
fn calisym_learns_the_damped_pendulums_contraction_rate() {
    let (plant, split) = simulated("pendulum", 12, 200);
    let config = TrainConfig { refine_steps: Some(3), ..Default::default() };
    let calisym = model_config(json!({"calisym": {}}));
    let fitted = fit_builtin(&calisym, &plant, &split, &config, &mut Session::default()).unwrap();
    let rate = contraction_rate(&fitted.model, &split.validation);
    println!("contraction rate: {rate} against {PENDULUM_CONTRACTION_RATE}");
    assert!((rate / PENDULUM_CONTRACTION_RATE - 1.0).abs() < 0.1, "{rate}");
    let before =
        contraction_rate(&untrained(json!({"calisym": {}}), &plant, &split), &split.validation);
    assert!((before / PENDULUM_CONTRACTION_RATE - 1.0).abs() > 0.1, "{before}");
}

#[test]
fn both_lifts_are_symplectic_far_from_their_initial_weights() {
    let (plant, split) = simulated("quadrotor", 2, 30);
    let windows: Vec<_> = Window::along(&split.train[0], 1, 10).collect();
    for lift in ["reduced", "plain"] {
        let settings = json!({"calisym": {"lift": lift, "layer": "grb", "flow_time": 1.0}});
        let model = shaken(untrained(settings, &plant, &split), 0.35);
        let residual = symplectic_residual(&model, &windows).unwrap();
        println!("{lift}: {residual:e}");
        assert!(residual > 0.0 && residual < 1e-12, "{lift}: {residual:e}");
    }
    let mlp = untrained(json!({"mlp": {}}), &plant, &split);
    assert_eq!(symplectic_residual(&mlp, &windows), None);
}

#[test]
fn second_order_steps_lower_the_loss_that_adam_leaves() {
    let (plant, split) = simulated("pendulum", 12, 60);
    let model = untrained(json!({"mlp": {"layers": 1, "width": 12}}), &plant, &split);
    let loss = |refine| {
        let mut config = adam(200);
        (config.horizon, config.refine, config.refine_steps) = (Some(4), refine, Some(15));
        fit(model.clone(), &split, &config, &mut Session::default()).unwrap().validation_loss
    };
    let (adam, lm, lbfgs) = (loss(Refine::None), loss(Refine::Auto), loss(Refine::Lbfgs));
    assert!(lm < adam / 100.0 && lbfgs < adam / 3.0, "{adam:e}, {lm:e}, {lbfgs:e}");
}

#[test]
fn a_rate_that_blows_up_is_lowered_and_the_model_stays_finite() {
    let (plant, split) = simulated("pendulum", 12, 60);
    let model = untrained(json!({"calisym": {}}), &plant, &split);
    let fitted = |rate| {
        let mut config = adam(100);
        config.learning_rate = Some(rate);
        fit(model.clone(), &split, &config, &mut Session::default()).unwrap()
    };
    let (recovered, hopeless) = (fitted(30.0), fitted(1e30));
    assert_eq!(recovered.failure, None);
    assert!(flatten(&recovered.model).iter().all(|weight| weight.is_finite()));
    assert!(hopeless.failure.unwrap().contains("not finite at step"));
    assert_eq!(flatten(&hopeless.model), flatten(&model));
}

#[test]
fn a_short_run_adds_only_its_own_steps_to_the_loss() {
    let (plant, split) = simulated("pendulum", 12, 60);
    let model = shaken(untrained(json!({"mlp": {"width": 4}}), &plant, &split), 0.05);
    let loss = |train: Vec<Trajectory>, horizon: usize| {
        let mut config = adam(1);
        (config.horizon, config.horizon_ramp, config.scale_errors) = (Some(horizon), 0.0, false);
        let (windows, split) = (train.len(), Split { train, ..split.clone() });
        let trainer = Trainer::new(&model, &split, &config, &Backend::default()).unwrap();
        trainer.gradient().0 * (windows * horizon) as f64
    };
    let (long, short) = (split.train[0].slice(0..9), split.train[1].slice(0..3));
    let apart = loss(vec![long.clone()], 8) + loss(vec![short.clone()], 2);
    assert!((loss(vec![long, short], 8) / apart - 1.0).abs() < 1e-5);
}

#[test]
fn emphasis_multiplies_one_groups_errors() {
    let (plant, split) = simulated("pendulum", 12, 60);
    let model = untrained(json!({"linear": {}}), &plant, &split);
    let loss = |emphasis| {
        let config = json!({"loss": "squared", "horizon_ramp": 0, "emphasis": emphasis});
        let config = serde_json::from_value(config).unwrap();
        Trainer::new(&model, &split, &config, &Backend::default()).map(|it| it.gradient().0)
    };
    let plain = loss(json!({})).unwrap();
    let [angle, rate] = ["angle", "angular_velocity"].map(|name| loss(json!({name: 3})).unwrap());
    assert!(angle > 1.1 * plain && rate > 1.1 * plain);
    assert!(((angle + rate) / plain - 10.0).abs() < 1e-3);
    assert!(loss(json!({"position": 3})).unwrap_err().to_string().contains("angular_velocity"));
}

/// A model with an operation that has no fused form.
#[derive(Module, Debug)]
struct Unfusable {
    inner: Model,
}

impl Dynamics for Unfusable {
    fn plant(&self) -> &cotangent::Plant {
        self.inner.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.inner.step(state.clone(), ports) + state.argmax(1).float() * 1e-9
    }
}

#[test]
fn a_model_that_cannot_be_fused_trains_eagerly() {
    let (plant, split) = simulated("pendulum", 2, 60);
    let model = Unfusable { inner: untrained(json!({"linear": {}}), &plant, &split) };
    let mut config = adam(60);
    (config.horizon, config.learning_rate, config.refine) = (Some(2), Some(0.2), Refine::Auto);
    let trainer = Trainer::new(&model, &split, &config, &Backend::default()).unwrap();
    assert!(!trainer.is_fused());
    let loss = |config| {
        fit(model.clone(), &split, config, &mut Session::default()).unwrap().validation_loss
    };
    let mut untouched = config.clone();
    untouched.steps = Some(0);
    assert!(loss(&config) < 0.7 * loss(&untouched));
}

#[test]
fn a_linear_correction_undoes_a_velocity_sensors_gain_and_bias() {
    let (plant, split) = simulated("quadrotor", 6, 200);
    let miscalibrated = |run: &Trajectory| {
        let state = |k: usize| {
            let mut state = run.state(k).to_vec();
            state[7..10].iter_mut().for_each(|velocity| *velocity *= 1.2);
            state[10..].iter_mut().for_each(|rate| *rate += 0.3);
            state
        };
        let (states, ports) = (0..run.len()).map(|k| (state(k), run.ports(k).to_vec())).unzip();
        let [states, ports]: [Vec<Vec<f64>>; 2] = [states, ports];
        Trajectory::new("", plant.period, 13, states.concat(), ports.concat())
    };
    let split = Split { train: split.train.iter().map(miscalibrated).collect(), ..split };
    let data = split.transitions(&plant.system).unwrap();
    let errors = |correction| {
        let model =
            untrained(json!({"linear": {"position_correction": correction}}), &plant, &split);
        let misses =
            in_f64(&model).step(data.state.clone(), data.ports.clone()) - data.next.clone();
        [0..3, 3..7].map(|entries| values(columns(&misses, entries).abs().mean())[0])
    };
    let (with, without) = (errors("linear"), errors("none"));
    assert!(with[0] < 0.2 * without[0] && with[1] < 0.3 * without[1], "{with:?} {without:?}");
}
