//! The fused GPU path against the fused CPU path.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};

use burn::prelude::*;
use burn::tensor::wgpu::{WgpuSetup, wgpu};
use cotangent::machine::MachineConfig;
use cotangent::{Dynamics, Model};
use cotangent_fuse::flatten;
use cotangent_identify::fit_machine;
use cotangent_train::{
    Backend, Damping, Gpu, Marquardt, Predictor, Session, Split, TrainConfig, TrainError, Trainer,
    Window, fit, fit_together,
};
use serde_json::json;

use crate::{adam, every_model, model_config, relative, shaken, simulated, untrained};

/// The system's GPU, with a count of dispatches for this test alone.
pub fn system_gpu() -> Option<Gpu> {
    let skip = |cause: &_| {
        assert!(std::env::var_os("COTANGENT_REQUIRE_GPU").is_none(), "{cause}");
        // Written past the harness's capture, so that the skip shows.
        std::io::stderr().write_all(format!("SKIPPED a GPU test: {cause}\n").as_bytes()).unwrap();
    };
    Some(Gpu::open().inspect_err(skip).ok()?.with_buffer_limit(usize::MAX))
}

/// The relative differences between the devices in the next step's loss and in its gradient.
fn differences(model: &Model, split: &Split, config: &TrainConfig, gpu: &Gpu) -> [f64; 2] {
    let [exact, found] =
        [(Backend::default(), false), (Backend::gpu(gpu), true)].map(|(on, is)| {
            let trainer = Trainer::new(model, split, config, &on).unwrap();
            assert!(trainer.is_fused() && trainer.is_on_gpu() == is);
            trainer.gradient()
        });
    [(found.0 / exact.0 - 1.0).abs(), relative(&found.1, &exact.1)]
}

#[test]
fn every_model_has_the_cpus_gradient_and_rollouts() {
    let Some(gpu) = system_gpu() else { return };
    let more = [
        ("quartic", json!({"hnn": {"width": 5, "integrator": "midpoint", "iterations": 2}})),
        ("cartpole", json!({"smm": {"width": 6}})),
        ("quartic", json!({"sympnet": {"layers": 2, "width": 5, "layer": "g"}})),
        ("quartic", json!({"sympnet": {"layers": 2, "layer": "la"}})),
        ("quartic", json!({"sympnet": {"layers": 3, "layer": "p"}})),
    ];
    for (system, settings) in every_model().into_iter().chain(more) {
        let (plant, split) = simulated(system, 2, 50);
        let model = shaken(untrained(settings.clone(), &plant, &split), 0.03);
        let mut config = adam(1);
        (config.batch, config.horizon, config.horizon_ramp) = (Some(10), Some(4), 0.0);
        let [loss, gradient] = differences(&model, &split, &config, &gpu);

        let (windows, before): (Vec<_>, _) =
            (Window::along(&split.train[0], 4, 9).collect(), gpu.dispatches());
        let [exact, found] = [Backend::default(), Backend::gpu(&gpu)]
            .map(|backend| Predictor::new(&model, windows[0], &backend).rollouts(&windows, 4));
        let rollouts = relative(&found, &exact);
        println!("{settings}: loss {loss:.1e}, gradient {gradient:.1e}, rollouts {rollouts:.1e}");
        assert!(loss < 1e-4 && gradient < 1e-4 && rollouts < 1e-5 && gpu.dispatches() > before);
    }
}

#[test]
fn hidden_entries_are_set_before_a_window_as_on_the_cpu() {
    let Some(gpu) = system_gpu() else { return };
    let (plant, split) = simulated("pendulum", 3, 80);
    let actuator =
        json!({"delay": {"start": 0.03}, "lag": {"start": 0.02}, "slew": 40, "timing": "sampled"});
    let friction = json!({"sticks": true, "hysteresis": "fit"});
    for (kind, machine) in [
        (json!({"mlp": {"width": 5}}), json!({"actuator": actuator, "hidden": 2})),
        (json!({"smm": {"friction": friction}}), json!({"sensor": {"velocity_delay": 0.03}})),
    ] {
        let machine = serde_json::from_value::<MachineConfig>(machine).unwrap().with_search(false);
        let fitted = fit_machine(
            &model_config(kind),
            &machine,
            &plant,
            &split,
            &adam(1),
            &mut Session::default(),
        );
        let (model, mut config) = (shaken(fitted.unwrap().model, 0.03), adam(1));
        (config.batch, config.horizon, config.horizon_ramp) = (Some(10), Some(4), 0.0);
        let [loss, gradient] = differences(&model, &split, &config, &gpu);
        let windows: Vec<_> = Window::along(&split.train[0], 4, 9).collect();
        let [exact, found] = [Backend::default(), Backend::gpu(&gpu)]
            .map(|backend| Predictor::new(&model, windows[0], &backend).rollouts(&windows, 4));
        assert!(model.memory() > 0 && loss < 1e-4 && gradient < 1e-3, "{loss}, {gradient}");
        assert!(relative(&found, &exact) < 1e-5);
    }
}

fn small_job() -> (Model, Split, TrainConfig) {
    let (plant, split) = simulated("pendulum", 3, 80);
    let model = untrained(json!({"mlp": {"layers": 1, "width": 6}}), &plant, &split);
    let mut config = adam(40);
    (config.batch, config.horizon, config.learning_rate) = (Some(7), Some(4), Some(0.03));
    (config.clip, config.weight_decay, config.one_step_weight) = (0.2, 0.1, 0.5);
    (model, split, config)
}

#[test]
fn windows_are_the_cpus_with_short_runs_and_with_little_memory() {
    let Some(gpu) = system_gpu() else { return };
    let (model, mut split, mut config) = small_job();
    let model = shaken(model, 0.1);
    split.train =
        [simulated("pendulum", 2, 9).1.train, simulated("pendulum", 1, 70).1.train].concat();
    (config.batch, config.horizon, config.horizon_ramp) = (Some(500), Some(20), 0.0);
    let differs = |split: &Split, config: &TrainConfig, gpu: Gpu| {
        differences(&model, split, config, &gpu).iter().any(|d| d.is_nan() || *d > 1e-5)
    };
    assert!(!differs(&split, &config, gpu.clone()));
    // The rollouts are split here, and then the log no longer fits into a buffer either.
    assert!(!differs(&split, &config, gpu.clone().with_buffer_limit(1 << 15)));
    (split, config.batch) = (simulated("pendulum", 3, 900).1, Some(9));
    assert!(!differs(&split, &config, gpu.with_buffer_limit(1 << 15)));
}

#[test]
fn steps_take_eight_dispatches_each_and_follow_the_cpus() {
    let Some(gpu) = system_gpu() else { return };
    let (model, split, config) = small_job();
    let [mut exact, mut found] = [Backend::default(), Backend::gpu(&gpu)]
        .map(|backend| Trainer::new(&model, &split, &config, &backend).unwrap());
    let before = gpu.dispatches();
    for count in [1, 19] {
        let losses = [&mut exact, &mut found].map(|trainer| trainer.run(count).unwrap().unwrap());
        assert!((losses[1] / losses[0] - 1.0).abs() < 1e-4, "{losses:?}");
    }
    assert_eq!(gpu.dispatches() - before, 8 * 20);
    assert!(relative(found.weights(), exact.weights()) < 1e-4);
    assert!(relative(found.weights(), &flatten(&model)) > 0.1);
}

#[test]
fn members_share_their_dispatches_and_end_as_they_would_alone() {
    let (model, split, config) = small_job();
    let member =
        |seed: u64| (shaken(model.clone(), 0.01 * seed as f32), config.clone().with_seed(seed));
    let members = [1, 2, 3].map(member);
    let backends = [Backend::default()].into_iter().chain(system_gpu().as_ref().map(Backend::gpu));
    for backend in backends {
        let session = || Session::new(backend.clone());
        let together = fit_together(&members, &split, &mut session()).unwrap();
        let shared = backend.dispatches();
        for ((model, config), together) in members.iter().zip(together) {
            let alone = fit(model.clone(), &split, config, &mut session()).unwrap();
            assert_eq!(flatten(&together.model), flatten(&alone.model));
        }
        assert_eq!(backend.dispatches() - shared, 3 * shared);
    }
}

#[test]
fn a_marquardt_step_runs_on_the_gpu_and_gains_what_the_cpus_does() {
    let Some(gpu) = system_gpu() else { return };
    let (model, split, config) = small_job();
    let [(before, exact), (_, found)] = [Backend::default(), Backend::gpu(&gpu)].map(|backend| {
        let trainer = Trainer::new(&model, &split, &config, &backend).unwrap();
        let mut marquardt = Marquardt::new(&model, &trainer).unwrap();
        let (mut weights, dispatches) = (flatten(&model), gpu.dispatches());
        let loss = marquardt.step(&mut weights, &mut Damping::default(), 0).unwrap();
        assert_eq!(gpu.dispatches() > dispatches, trainer.is_on_gpu());
        (trainer.gradient().0, loss)
    });
    assert!(
        exact < 0.2 * before && (found / exact - 1.0).abs() < 0.05,
        "{before}: {exact}, {found}"
    );
}

/// Runs the small job until `at_step_25` ends it, and gives the error.
fn broken(
    backend: Backend,
    directory: &Path,
    at_step_25: impl Fn(&AtomicBool) + 'static,
) -> TrainError {
    let ((model, split, config), stop) = (small_job(), Arc::new(AtomicBool::new(false)));
    let session = Session::new(backend).writing_to(directory, "job").stopped_by(stop.clone());
    let mut session = session.reporting_to(move |progress| {
        if progress.step == 25 {
            at_step_25(&stop);
        }
    });
    fit(model, &split, &config, &mut session).unwrap_err()
}

/// The weights of the small job, and whether it ended on the GPU.
fn finished(backend: Backend, resumed: Option<&Path>) -> (Vec<f32>, bool) {
    let (model, split, config) = small_job();
    let mut session = Session::new(backend);
    if let Some(directory) = resumed {
        session = session.resuming_from(directory, "job").unwrap();
        session = session.reporting_to(|progress| assert!(progress.step > 20));
    }
    (flatten(&fit(model, &split, &config, &mut session).unwrap().model), session.used_gpu())
}

#[test]
fn checkpoints_move_between_devices_and_auto_keeps_the_recorded_one() {
    let Some(gpu) = system_gpu() else { return };
    let (on_cpu, on_gpu) = (finished(Backend::default(), None), finished(Backend::gpu(&gpu), None));
    assert!(!on_cpu.1 && on_gpu.1);
    let moved = |from: Backend, to: Backend| {
        let directory = tempfile::tempdir().unwrap();
        let error = broken(from, directory.path(), |stop| stop.store(true, Ordering::Relaxed));
        assert!(matches!(error, TrainError::Interrupted));
        finished(to, Some(directory.path()))
    };
    assert_eq!(moved(Backend::gpu(&gpu), Backend::auto_with(&gpu)), on_gpu);
    assert_eq!(moved(Backend::default(), Backend::auto_with(&gpu)), on_cpu);
    let (weights, used_gpu) = moved(Backend::default(), Backend::gpu(&gpu));
    assert!(used_gpu && relative(&weights, &on_cpu.0) < 1e-3);
    assert_eq!(moved(Backend::gpu(&gpu), Backend::auto()).1, !gpu.is_software());
}

#[test]
fn auto_tries_the_gpu_only_for_a_long_job_and_the_trial_changes_nothing() {
    let Some(gpu) = system_gpu() else { return };
    let (model, split, mut config) = small_job();
    for (steps, tried) in [(1, false), (1_000_000_000, true)] {
        config.steps = Some(steps);
        let mut trainer = Trainer::new(&model, &split, &config, &Backend::auto_with(&gpu)).unwrap();
        trainer.choose_device();
        assert_eq!((gpu.dispatches() > 0, trainer.weights()), (tried, &flatten(&model)[..]));
    }
}

#[test]
fn a_lost_device_is_an_error_and_its_checkpoint_resumes_on_the_cpu() {
    fn ready<T>(future: impl Future<Output = T>) -> T {
        let polled = std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop()));
        let Poll::Ready(value) = polled else { panic!("wgpu answers at once outside a browser") };
        value
    }
    let Some(_) = system_gpu() else { return };
    // A device of its own, on whichever interface the system's GPU has.
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = ready(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = ready(adapter.request_device(&Default::default())).unwrap();
    let backend = adapter.get_info().backend;
    let setup = WgpuSetup { instance, adapter, device, queue, backend };
    let gpu =
        Gpu::new(&Device::wgpu_options().setup(setup.clone()).init().unwrap(), &setup).unwrap();

    let directory = tempfile::tempdir().unwrap();
    let error = broken(Backend::gpu(&gpu), directory.path(), move |_| setup.device.destroy());
    println!("{error}");
    assert!(matches!(&error, TrainError::Device(text) if text.contains("lost")));
    let (weights, used_gpu) = finished(Backend::default(), Some(directory.path()));
    assert!(!used_gpu && relative(&weights, &finished(Backend::default(), None).0) < 1e-3);

    let (model, split, _) = small_job();
    let windows = [Window { run: &split.train[0], start: 0 }];
    let [exact, found] = [Backend::default(), Backend::gpu(&gpu)]
        .map(|backend| Predictor::new(&model, windows[0], &backend).rollouts(&windows, 3));
    assert_eq!(found, exact);
}
