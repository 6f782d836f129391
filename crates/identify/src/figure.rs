//! Numbers in findings.

/// A number to some significant digits.
pub(crate) fn figure(value: f64, digits: usize) -> String {
    if value == 0.0 {
        "0".into()
    } else if (1e-3..1e5).contains(&value.abs()) {
        let decimals = (digits as f64 - 1.0 - value.abs().log10().floor()).max(0.0) as usize;
        format!("{value:.decimals$}")
    } else {
        format!("{value:.*e}", digits - 1)
    }
}
