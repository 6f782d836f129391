/// A control problem that is ill-posed or has no solution.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// The model has nothing to steer with.
    #[error("the model has no actuation: fit it with columns under [ports] actuation")]
    NoActuation,
    /// An argument or a setting is malformed.
    #[error("{what} {cause}")]
    Invalid {
        /// The argument or setting.
        what: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// No search ended at the goal. Searches are local, so this is not a proof.
    #[error(
        "the goal is unreachable in {duration} s within the bounds: \
         the best of {searches} searches ends {distance:.3} from it"
    )]
    Unreachable {
        /// The time allowed, in s.
        duration: f64,
        /// How many first guesses were tried.
        searches: usize,
        /// The distance from `closest` to the goal, as [`Plan::distance`](crate::Plan::distance)
        /// measures it.
        distance: f64,
        /// The best final state.
        closest: Vec<f64>,
    },
    /// The model's predictions or derivatives overflow.
    #[error("the model's predictions from this state are not finite")]
    Diverged,
    /// The Riccati iteration has no limit.
    #[error("no linear feedback stabilises the model at the goal")]
    NotStabilisable,
}

pub(crate) fn require(
    holds: bool,
    what: &'static str,
    cause: impl FnOnce() -> String,
) -> Result<(), ControlError> {
    if holds { Ok(()) } else { Err(ControlError::Invalid { what, cause: cause() }) }
}

/// Checks that a model's step returns the entries that it declares.
pub(crate) fn check_model(model: &impl cotangent::Dynamics) -> Result<(), ControlError> {
    cotangent::check_hidden(model).map_err(|error| ControlError::Invalid {
        what: "the model",
        cause: format!("is not usable: {}", error.cause),
    })
}

/// Checks that there is one finite value for each name.
pub(crate) fn check_values<'a>(
    what: &'static str,
    values: &[f64],
    names: impl Iterator<Item = &'a str>,
) -> Result<(), ControlError> {
    let names: Vec<_> = names.collect();
    require(values.len() == names.len(), what, || {
        format!("needs a value for each of ({}), and has {}", names.join(", "), values.len())
    })?;
    names.iter().zip(values).try_for_each(|(name, &value)| {
        require((value as f32).is_finite(), what, || {
            format!("has {value:?} for {name}, which is not finite in single precision")
        })
    })
}

/// Checks that there is one finite, non-empty interval for each actuator.
pub(crate) fn check_bounds(bounds: &[[f64; 2]], names: &[String]) -> Result<(), ControlError> {
    require(bounds.len() == names.len(), "the bounds", || {
        format!(
            "must be one range for each actuator ({2}): {1}, not {0}",
            bounds.len(),
            names.len(),
            names.join(", ")
        )
    })?;
    names.iter().zip(bounds).try_for_each(|(name, &[low, high])| {
        require(low <= high && ((high - low) as f32).is_finite(), "the bounds", || {
            format!("of {name} are {low:?}:{high:?}, and must be finite with the lower one first")
        })
    })
}
