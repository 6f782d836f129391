//! The files that describe a robot: URDF and MJCF.

mod mjcf;
pub mod robot;
mod urdf;
pub mod xml;

use std::path::{Path, PathBuf};

use cotangent_core::ModelError;
use cotangent_files::UnsetVariable;

use self::robot::Robot;
use self::xml::{Cursor, Element};

/// The most links in a file, and the most joints. A humanoid with all its sensors has hundreds.
const MOST_PARTS: usize = 4096;

/// The path with each `${NAME}` replaced by that environment variable, relative to `base`.
pub fn locate(path: &str, base: &Path) -> Result<PathBuf, UnsetVariable> {
    Ok(base.join(cotangent_files::expand(path, str::to_owned)?))
}

/// The refusal of a file, for a cause that follows its name.
pub fn refusal(path: &Path, cause: String) -> ModelError {
    ModelError { key: "urdf", cause: format!("{} {cause}", path.display()) }
}

/// The text of a URDF or an MJCF file, as a prior is read.
///
/// # Errors
/// If it cannot be read or is too large.
pub fn read_description(path: &Path) -> Result<String, ModelError> {
    xml::read_text(path).map_err(|cause| refusal(path, cause))
}

/// Whether a text is a URDF, as far as its outermost element tells.
pub fn is_urdf(text: &str) -> bool {
    Cursor::new(text).root().is_ok_and(|root| root.name() == "robot")
}

/// An error is a phrase that follows the file's name.
pub fn parse(text: &str) -> Result<Robot, String> {
    let mut cursor = Cursor::new(text);
    let root = cursor.root()?;
    match root.name() {
        "robot" => urdf::parse(cursor, &root),
        "mujoco" => mjcf::parse(text),
        _ => {
            Err(root
                .flaw("is the outermost element, where a URDF has <robot> and an MJCF <mujoco>"))
        }
    }
}

fn check_size(robot: &Robot, latest: &Element) -> Result<(), String> {
    let parts = if robot.links.len() > MOST_PARTS { "links" } else { "joints" };
    match robot.links.len().max(robot.joints.len()) {
        ..=MOST_PARTS => Ok(()),
        _ => Err(format!("passes the limit of {MOST_PARTS} {parts} at line {}", latest.line)),
    }
}
