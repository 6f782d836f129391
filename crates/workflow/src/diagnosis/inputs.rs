//! Whether the log shows what the inputs do, and whether the model has that right.

use burn::prelude::*;
use cotangent::ops::{in_f64, matrix, values};
use cotangent::{Dynamics, Model, Persist, Scaling, Transitions};
use cotangent_identify::unexplained_shares;
use cotangent_train::{Split, TrainError};

/// An input only follows the state if the state leaves less than this share of its variance.
const FOLLOWS: f64 = 0.002;
/// Two responses disagree if the cosine between them is under this, or their sizes differ by this factor.
const AGREEMENT: (f64, f64) = (0.3, 4.0);
/// A response is compared if it changes the velocities by this share of their usual change.
const NOTICEABLE: f64 = 0.2;
/// The states at which responses are averaged.
const STATES: usize = 48;

/// With `is_mechanics`, the response to the inputs follows from a prior that fits, and least squares is
/// the less reliable of the two.
pub(super) fn remarks<M: Dynamics>(
    model: &M,
    linear: &Model,
    split: &Split,
    is_mechanics: bool,
) -> Result<Vec<String>, TrainError> {
    let (plant, system) = (model.plant(), &model.plant().system);
    let steps = split.transitions(system)?;
    let shares = unexplained_shares(&linear.config().linear_baseline(), plant, &steps);
    let disagrees =
        if is_mechanics { vec![false; shares.len()] } else { disagreements(model, linear, &steps) };
    let named = |test: &dyn Fn(usize) -> bool| {
        let names = system.actuation().iter().enumerate().filter(|(port, _)| test(*port));
        Some(names.map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", "))
            .filter(|names| !names.is_empty())
    };
    // It is the state that follows a set point.
    let is_servo = linear.blueprint().machine(0).config.actuator.servo.is_present();
    let follows = |port: usize| !is_servo && shares[port].is_some_and(|share| share < FOLLOWS);
    let remarks = [
        named(&|port| shares[port].is_none())
            .map(|names| format!("The input {names} never moves in training, so the model knows nothing of its effect.")),
        named(&follows).map(|names| {
            format!(
                "The input {names} only follows the state, as under feedback without a disturbance. Its effect \
                 can hardly be told from the machine's own, so add noise to it in a further log before you use the model for control."
            )
        }),
        named(&|port| !follows(port) && disagrees[port]).map(|names| {
            format!(
                "The model's response to {names} disagrees with a least-squares estimate. Good rollouts of a log \
                 under feedback do not make a model fit for control: check that response on the machine."
            )
        }),
        (!system.contact().is_empty()).then(|| {
            "Every score relies on the logged contact forces of the steps that it predicts. A plan or a \
             simulation does not have those, and will be less accurate."
                .into()
        }),
    ];
    Ok(remarks.into_iter().flatten().collect())
}

/// For each actuation column, whether the two models' mean responses to it differ clearly.
fn disagreements<M: Dynamics>(model: &M, linear: &Model, steps: &Transitions) -> Vec<bool> {
    let system = &model.plant().system;
    let Some(ports) = steps.ports.clone() else { return Vec::new() };
    let thinned = |table: &Tensor<2>| -> Vec<Vec<f64>> {
        let [rows, width] = table.dims();
        values(table.clone())
            .chunks(width)
            .step_by(rows.div_ceil(STATES))
            .map(<[f64]>::to_vec)
            .collect()
    };
    let (states, given, spreads) = (thinned(&steps.state), thinned(&ports), Scaling::of(ports).std);
    let changes = Scaling::of(steps.next.clone() - steps.state.clone()).std;
    // A block of rows with the logged ports, and then one with each input raised by its spread.
    let (blocks, motors) = (1 + system.actuation().len(), system.actuation().len());
    let raised = |block: usize, row: &Vec<f64>| -> Vec<f64> {
        row.iter()
            .zip(&spreads)
            .enumerate()
            .map(|(port, (value, by))| value + by * f64::from(port + 1 == block))
            .collect()
    };
    let all_ports: Vec<_> = (0..blocks)
        .flat_map(|block| given.iter().flat_map(move |row| raised(block, row)))
        .collect();
    let responses = |hidden: usize,
                     step: &dyn Fn(Tensor<2>, Tensor<2>) -> Tensor<2>|
     -> Vec<Vec<f64>> {
        let padded = states.iter().flat_map(|state| state.iter().copied().chain(vec![0.0; hidden]));
        let (width, like) = (system.state_width() + hidden, &steps.state);
        let starts = padded.collect::<Vec<_>>().repeat(blocks);
        let next = values(step(
            matrix(&starts, blocks * states.len(), like),
            matrix(&all_ports, blocks * states.len(), like),
        ));
        let mean = |block: usize, entry: usize| {
            next.iter()
                .skip(block * states.len() * width + entry)
                .step_by(width)
                .take(states.len())
                .sum::<f64>()
                / states.len() as f64
        };
        let entries = || system.blocks().flat_map(|placed| placed.velocity);
        (1..blocks)
            .map(|block| {
                entries()
                    .map(|entry| (mean(block, entry) - mean(0, entry)) / changes[entry])
                    .collect()
            })
            .collect()
    };
    let (model, linear) = (in_f64(model), in_f64(linear));
    let own = responses(model.hidden().len(), &|state, ports| model.step(state, Some(ports)));
    let expected =
        responses(linear.hidden().len(), &|state, ports| linear.step(state, Some(ports)));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let disagrees = |port: usize| {
        let (a, b) = (&own[port], &expected[port]);
        let (size, wanted) = (dot(a, a).sqrt(), dot(b, b).sqrt());
        wanted > NOTICEABLE
            && (dot(a, b) < AGREEMENT.0 * size * wanted
                || (size / wanted).ln().abs() > AGREEMENT.1.ln())
    };
    (0..motors).map(disagrees).collect()
}
