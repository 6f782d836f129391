//! The stage that adds learned hidden entries to a trained model.

use cotangent::machine::hidden_chart;
use cotangent::{Dynamics, Model, Persist};
use cotangent_train::{
    Fitted, Predictor, Session, Split, TrainConfig, TrainError, Window, fit, training_horizon,
    validation_loss,
};

use crate::rig::through;
use crate::weights::rebuilt;

/// The entries that are tried where the settings leave their number open.
const TRIED: usize = 2;
/// They are tried on a single joint or output, whose fits are quick, if the validation loss is at least this,
const LEAST_LOSS: f64 = 3e-3;
/// and if one step's error has at least this correlation with the next's. Noise gives none.
const LEAST_CORRELATION: f64 = 0.5;
/// They have no physical meaning and extrapolate poorly, so they must bring the loss under this share.
const WORTHWHILE: f64 = 0.5;
const TRIAL_STEPS: usize = 1500;
const MOST_WINDOWS: usize = 2000;

/// The model with the entries that are `asked` for. With `is_open`, some may be tried unasked.
pub(crate) fn add(
    plain: Fitted<Model>,
    asked: Option<usize>,
    is_open: bool,
    split: &Split,
    config: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<Model>, TrainError> {
    // After a set number of steps, more training alone would look like a gain.
    let is_tried = || is_open && config.steps.is_none() && points_at_memory(&plain, split, session);
    let count = asked.unwrap_or_else(|| if is_tried() { TRIED } else { 0 });
    if count == 0 || plain.failure.is_some() {
        return Ok(plain);
    }
    let (model, mut blueprint) = (&plain.model, plain.model.blueprint());
    let (inner, mut rigging) = (model.config().inner_plant(model.plant()), blueprint.machine(0));
    let data = through(model.machine(), model.plant(), split)?.transitions(&inner.system)?;
    rigging.scales.hidden = Some(hidden_chart(&inner).normalisation(&data));
    rigging.config.hidden = Some(count);
    blueprint.machines = vec![rigging];

    // Adam cannot afford the long windows on which a structured model may have been refined.
    let mut training = config.clone();
    training.steps = training.steps.or(asked.is_none().then_some(TRIAL_STEPS));
    let plain_loss = validation_loss(model, split, &training, session.backend())?;
    training.learning_rate = training.learning_rate.or(Some(3e-3));
    let mut rival = fit(rebuilt(model, blueprint, config.seed)?, split, &training, session)?;
    let is_better = rival.failure.is_none() && rival.validation_loss < WORTHWHILE * plain_loss;
    if asked.is_none() && !is_better {
        return Ok(plain);
    }
    (rival.findings, rival.notes) = (plain.findings, plain.notes);
    rival.findings.push(format!(
        "The validation loss is {plain_loss:.3e} without learned hidden entries and {:.3e} with {count}; any \
         figures above are from before they were added.",
        rival.validation_loss
    ));
    Ok(rival)
}

/// Whether the errors of single steps persist, as those of dynamics that the state lacks do.
fn points_at_memory(fitted: &Fitted<Model>, split: &Split, session: &Session) -> bool {
    let (system, period) = (&fitted.model.plant().system, fitted.model.plant().period);
    let velocities: usize = system.blocks().map(|placed| placed.velocity.len()).sum();
    // Only a model that is accurate already has had its windows lengthened.
    let is_lengthened =
        fitted.horizon > training_horizon(&TrainConfig::default(), &split.train, period);
    if velocities > 1 || is_lengthened || fitted.validation_loss < LEAST_LOSS {
        return false;
    }
    let all = split.validation.iter().flat_map(|run| Window::along(run, 1, 1));
    let windows: Vec<_> = all.take(MOST_WINDOWS).collect();
    let predicted =
        Predictor::new(&fitted.model, windows[0], session.backend()).rollouts(&windows, 1);
    let truth = windows.iter().flat_map(|window| window.logged_truth(1));
    let errors =
        predicted.iter().zip(truth).map(|(a, b)| if (a - b).is_finite() { a - b } else { 0.0 });
    let (errors, width) = (errors.collect::<Vec<_>>(), system.state_width());
    let persists = |entry: usize| {
        let own = || errors.iter().skip(entry).step_by(width);
        let sum = |lag: usize| own().zip(own().skip(lag)).map(|(a, b)| a * b).sum::<f64>();
        sum(1) > LEAST_CORRELATION * sum(0)
    };
    (0..width).filter(|entry| !windows[0].run.estimator().entries.contains(entry)).any(persists)
}
