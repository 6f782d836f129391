//! Finds a URDF's text and trims it to what dynamics needs.

use std::path::{Path, PathBuf};
use std::{env, fs};

const MOST_BYTES: u64 = 16 << 20;

/// Elements that have no effect on the dynamics. The parser would refuse a file for a flaw in one,
/// such as a limit with no velocity or a shape that it does not know.
const IGNORED: [&str; 8] = [
    "visual",
    "collision",
    "material",
    "limit",
    "safety_controller",
    "calibration",
    "gazebo",
    "transmission",
];

/// The path with each `${NAME}` replaced by that environment variable, relative to `base`.
pub fn locate(path: &str, base: &Path) -> Result<PathBuf, String> {
    let (mut expanded, mut rest) = (String::new(), path);
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) = after.split_once('}').ok_or(format!("\"{path}\" has an open ${{"))?;
        let unset =
            |_| format!("\"{path}\" needs the environment variable {name}, which is not set");
        expanded = expanded + before + &env::var(name).map_err(unset)?;
        rest = after;
    }
    Ok(base.join(expanded + rest))
}

/// The file's text without comments and ignored elements.
pub fn read(path: &Path) -> Result<String, String> {
    let metadata = fs::metadata(path).map_err(|error| format!("cannot be read: {error}"))?;
    if !metadata.is_file() || metadata.len() > MOST_BYTES {
        return Err(format!("is not a file of at most {} MiB", MOST_BYTES >> 20));
    }
    let bytes = fs::read(path).map_err(|error| format!("cannot be read: {error}"))?;
    let text = trimmed(decode(&bytes).trim_start_matches('\u{feff}'));
    if text.contains("<xacro:") {
        return Err("is a xacro file: expand it first, with `xacro FILE > robot.urdf`".into());
    }
    Ok(text)
}

fn decode(bytes: &[u8]) -> String {
    let word: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into_owned(),
    };
    String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(word).collect::<Vec<_>>())
}

fn trimmed(mut rest: &str) -> String {
    let mut kept = String::new();
    let mut skipping = None;
    while let Some(start) = rest.find('<') {
        rest = &rest[start..];
        let closer = if rest.starts_with("<!--") { "-->" } else { ">" };
        let (tag, after) =
            rest.split_at(rest.find(closer).map_or(rest.len(), |at| at + closer.len()));
        let name = tag.split(['<', '/', '>', ' ', '\t', '\r', '\n']).find(|word| !word.is_empty());
        let ignored = name.is_some_and(|name| IGNORED.contains(&name));
        if skipping.is_some() {
            skipping = skipping.filter(|&open| !(tag.starts_with("</") && name == Some(open)));
        } else if ignored && !tag.starts_with("</") {
            skipping = (!tag.ends_with("/>")).then_some(name).flatten();
        } else if !tag.starts_with("<!") && !tag.starts_with("<?") {
            kept.push_str(tag);
        }
        rest = after;
    }
    kept
}
