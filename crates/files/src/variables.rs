//! `${NAME}` in a path.

use std::env;

/// A path names an environment variable that has no value.
#[derive(Debug, thiserror::Error)]
#[error("the environment variable {0} is not set")]
pub struct UnsetVariable(pub String);

/// The text with each `${NAME}` replaced by that environment variable, passed through `protect`.
///
/// A `$` without braces is an ordinary character, as in the Windows share `C$`.
///
/// # Errors
/// If a variable is not set.
pub fn expand(text: &str, protect: impl Fn(&str) -> String) -> Result<String, UnsetVariable> {
    let braces_only = text.replace('$', "$$").replace("$${", "${");
    let value = |name: &str| env::var(name).map(|value| Some(protect(&value)));
    shellexpand::env_with_context(&braces_only, value)
        .map(Into::into)
        .map_err(|error| UnsetVariable(error.var_name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_in_braces_is_a_variable() {
        let expanded = expand("C$/$HOME/${CARGO_PKG_NAME}$", str::to_uppercase).unwrap();
        assert_eq!(expanded, "C$/$HOME/COTANGENT-FILES$");
        assert_eq!(expand("${NO_SUCH_NAME}/a", str::to_owned).unwrap_err().0, "NO_SUCH_NAME");
    }
}
