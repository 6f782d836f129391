//! Settings that a model refuses.

/// The most parameters that a model may have. It stops a mistyped size from exhausting memory.
const MAX_PARAMETERS: usize = 20_000_000;

/// A model setting that is out of range or does not suit the system.
#[derive(Debug, thiserror::Error)]
#[error("model.{key}: {cause}")]
pub struct ModelError {
    /// The key of the setting in the config's `[model]` table.
    pub key: &'static str,
    /// What is wrong with it.
    pub cause: String,
}

impl ModelError {
    /// Fails with `cause` unless `holds`.
    pub fn check(holds: bool, key: &'static str, cause: impl ToString) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { key, cause: cause.to_string() }) }
    }

    /// Checks that a penalty's weight is a finite number that is not negative.
    pub fn check_weight(key: &'static str, value: f64) -> Result<(), Self> {
        Self::check((0.0..f64::INFINITY).contains(&value), key, format!("{value} is not 0 or more"))
    }

    /// Checks the depth and width of a network whose layers have about `width × fan_in` weights.
    pub fn check_size(layers: usize, width: usize, fan_in: usize) -> Result<(), Self> {
        Self::check((1..=1000).contains(&layers), "layers", format!("{layers} is not 1 to 1000"))?;
        Self::check(width > 0, "width", "must be at least 1")?;
        Self::check(
            layers.saturating_mul(width).saturating_mul(fan_in) <= MAX_PARAMETERS,
            "width",
            format!("{layers} layers of {width} pass the limit of {MAX_PARAMETERS} parameters"),
        )
    }
}
