//! The pendulum example of Jin et al., arXiv 2001.03750: `H = p²/2 − cos q` from `(1, 0)`, with
//! 40 steps of 0.1 s to train on and the next 100 to test.

use std::time::Instant;

use burn::prelude::*;
use burn::tensor::DType;
use cotangent::hnn::PhasePoint;
use cotangent::hnn::integrators::{Tableau, in_substeps, runge_kutta};
use cotangent::ops::{in_f64, values};
use cotangent::state::{Block, BlockKind, System};
use cotangent::sympnet::{Family, SympNetConfig};
use cotangent::{Dynamics, ModelConfig, Plant};
use cotangent_dataset::Trajectory;
use cotangent_identify::fit_builtin;
use cotangent_train::{Backend, Session, Split, TrainConfig};
use cotangent_workflow::Error;

use super::protocol::plain_adam;
use super::repeats::Repeats;
use super::report::{Figure, Report, Setting};
use super::sampling::Sampling;

const TRAIN: Sampling =
    Sampling { system: "pendulum orbit", trajectories: 1, points: 41, span: 4.0, noise: 0.0 };
const TEST_STEPS: usize = 100;

/// The training samples and then the test samples, `[samples, 2]`.
fn orbit() -> Tensor<2> {
    let field = |z: &PhasePoint| PhasePoint { q: z.p.clone(), p: -z.q.clone().sin() };
    let step = |z: &PhasePoint| {
        Some(in_substeps(z, TRAIN.period(), 20, |z, h| runge_kutta(&Tableau::RK4, z, h, field)))
    };
    let start = Tensor::from_data([[1.0, 0.0]], (&Device::flex(), DType::F64));
    let points = std::iter::successors(Some(PhasePoint::split(&start)), step);
    Tensor::cat(points.take(TRAIN.points + TEST_STEPS).map(PhasePoint::join).collect(), 0)
}

pub fn run(repeats: &Repeats, backend: &Backend, report: &mut Report) -> Result<(), Error> {
    let block = Block::new(BlockKind::Revolute, &["q"], &["p"]).with_momentum();
    let system = System::new::<&str>(vec![block], &[], &[]).map_err(Error::other)?;
    let (plant, orbit) = (Plant { system, period: TRAIN.period() }, orbit());
    let samples = |first, count| orbit.clone().narrow(0, first, count);
    let run =
        Trajectory::new("orbit", plant.period, 2, values(samples(0, TRAIN.points)), Vec::new());

    for (setting, variant, family, layers) in [
        (Setting::Theirs, "la, 3 modules of 2 shears", Family::La, Some(3)),
        (Setting::Theirs, "g, 5 layers of 30", Family::G, Some(5)),
        (Setting::Ours, "gr", Family::Gr, None),
        (Setting::Ours, "grb", Family::Grb, None),
        (Setting::Ours, "g", Family::G, None),
        (Setting::Ours, "la", Family::La, None),
        (Setting::Ours, "p", Family::P, None),
    ] {
        if !repeats.wants(setting) {
            continue;
        }
        let (mut errors, mut seconds) = (Vec::new(), Vec::new());
        for seed in 0..repeats.seeds.unwrap_or(3) {
            let (mut model, mut config) = (SympNetConfig::default(), TrainConfig::default());
            (model.layer, model.layers, config.seed) = (family, layers, seed);
            let mut split = Split::hold_out(vec![run.clone()]);
            if setting == Setting::Theirs {
                (model.width, model.flow_time) = (30, Some(plant.period));
                config = plain_adam(50_000, TRAIN.points - 1, 1e-3, 1, seed);
                split = Split { train: vec![run.clone()], validation: vec![run.clone()] };
            }
            let (began, mut session) = (Instant::now(), Session::new(backend.clone()));
            let fitted =
                fit_builtin(&ModelConfig::SympNet(model), &plant, &split, &config, &mut session)?;
            seconds.push(began.elapsed().as_secs_f64());
            let predicted = in_f64(&fitted.model).step(samples(TRAIN.points - 1, TEST_STEPS), None);
            let error = values((predicted - samples(TRAIN.points, TEST_STEPS)).square().mean())[0];
            tracing::info!("{setting}, {variant}, seed {seed}: {error:.2e}");
            errors.push(error);
        }
        let figure = Figure::new("one-step MSE", errors, None);
        report.add(setting, variant.into(), TRAIN, figure, &seconds)?;
    }
    Ok(())
}
