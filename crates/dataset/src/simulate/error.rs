use super::names::{MOST_LINKS, NAMES};

/// A simulation that cannot be set up or finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimulateError {
    /// No built-in system has the name.
    #[error("no simulator is called \"{0}\"; there are {names}", names = NAMES.join(", "))]
    Unknown(String),
    /// A chain's name does not end in a usable number.
    #[error("\"{0}\" must end in a number of links from 1 to {MOST_LINKS}")]
    Links(String),
    /// An option is out of range.
    #[error("{option} is {value:?}, and must be {needed}")]
    Option {
        /// The field of [`super::Options`].
        option: &'static str,
        /// Its value.
        value: f64,
        /// What it must be.
        needed: String,
    },
    /// The log would not fit in memory.
    #[error("the log would hold {0:.1e} numbers: ask for fewer runs or seconds, or a longer step")]
    TooLarge(f64),
    /// A state or port vector has the wrong length.
    #[error("{system} takes {needed} {part} values, not {found}")]
    Width {
        /// The simulator's name.
        system: String,
        /// "state" or "port".
        part: &'static str,
        /// The right length.
        needed: usize,
        /// The length given.
        found: usize,
    },
    /// The solver could not follow the motion.
    #[error("the motion of {system} is not finite, or too fast to solve")]
    Diverged {
        /// The simulator's name.
        system: String,
    },
}
