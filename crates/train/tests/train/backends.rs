//! One suite, run on each of burn's backends against the fused path.

use burn::prelude::*;
use cotangent::Dynamics;
use cotangent::ops::values;
use cotangent_fuse::flatten;
use cotangent_train::{Backend, Predictor, Session, Trainer, Window, fit};
use serde_json::Value;

use crate::{adam, every_model, relative, shaken, simulated, untrained};

fn suite(device: &Device, models: Vec<(&str, Value)>, batches: &[usize]) {
    for (system, settings) in models {
        let (plant, split) = simulated(system, 2, 40);
        let model = shaken(untrained(settings.clone(), &plant, &split), 0.03);
        let backends = [Backend::default(), Backend::eager(device)];
        let mut config = adam(2);
        (config.horizon, config.horizon_ramp) = (Some(2), 0.0);

        for &batch in batches {
            config.batch = Some(batch);
            let [fused, eager] = backends.each_ref().map(|backend| {
                let trainer = Trainer::new(&model, &split, &config, backend).unwrap();
                (trainer.is_fused(), trainer.gradient())
            });
            assert!(fused.0 && !eager.0, "{settings} is not fused");
            let (loss, gradient) = (fused.1.0 / eager.1.0 - 1.0, relative(&fused.1.1, &eager.1.1));
            assert!(loss.abs() < 1e-4 && gradient < 1e-4, "{settings}: {loss:e}, {gradient:e}");
        }

        let windows: Vec<_> = Window::along(&split.train[0], 2, 5).collect();
        let [fused, eager] = backends
            .each_ref()
            .map(|backend| Predictor::new(&model, windows[0], backend).rollouts(&windows, 2));
        assert!(relative(&fused, &eager) < 1e-5, "{settings}");

        let row = |values: &[f64]| Tensor::<1>::from_data(values, device).unsqueeze::<2>();
        // A run's first sample has no earlier ones that would set the hidden entries.
        let Window { run, start } = windows[0];
        let ports = Some(run.ports(start)).filter(|ports| !ports.is_empty()).map(row);
        let width = run.state(start).len();
        let next = values(model.clone().to_device(device).step(row(run.state(start)), ports));
        assert!(relative(&next[..width], &fused[..width]) < 1e-5, "{settings}");
    }
}

/// The same seed gives the same weights, and training lowers the loss.
fn trains(device: &Device) {
    let (plant, split) = simulated("pendulum", 2, 60);
    let model = untrained(serde_json::json!({"mlp": {"layers": 1, "width": 8}}), &plant, &split);
    let fitted = |steps| {
        let mut config = adam(steps);
        (config.horizon, config.learning_rate) = (Some(2), Some(0.1));
        fit(model.clone(), &split, &config, &mut Session::new(Backend::eager(device))).unwrap()
    };
    let (first, second) = (fitted(12), fitted(12));
    assert_eq!(flatten(&first.model), flatten(&second.model));
    assert!(first.validation_loss < 0.5 * fitted(0).validation_loss);
}

#[test]
fn flex() {
    suite(&Device::flex(), every_model(), &[1, 19, 35]);
    trains(&Device::flex());
}

#[cfg(feature = "ndarray")]
#[test]
#[allow(deprecated)]
fn ndarray() {
    suite(&Device::ndarray(), every_model(), &[19]);
    trains(&Device::ndarray());
}

/// Each new operation costs a shader's compilation, so this takes only the model with the most
/// kinds of them. [`crate::gpu`] has every model on the fused GPU path.
#[cfg(feature = "gpu")]
#[test]
fn wgpu() {
    let Some(gpu) = crate::gpu::system_gpu() else { return };
    let splines = serde_json::json!({"calisym": {"layers": 1, "width": 3, "layer": "grb"}});
    suite(gpu.device(), vec![("pendulum", splines)], &[5]);
}
