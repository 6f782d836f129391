//! A proposal as the commented text of a config.

use cotangent::ModelConfig;
use cotangent_dataset::{Proposal, StateKind};
use serde::Serialize;
use toml::{Table, Value};

use crate::error::Error;
use crate::race::Race;

/// Comments are wrapped at this many characters.
const WIDTH: usize = 96;

/// The text of a config as it is put together.
#[derive(Default)]
struct Text(String);

impl Text {
    fn line(&mut self, line: &str) {
        self.0 += line;
        self.0.push('\n');
    }

    /// Names from a file cannot leave the comment, since it keeps no control character.
    fn comment(&mut self, words: &str) {
        let mut line = String::from("#");
        for word in words.split(|c: char| c == ' ' || c.is_control()) {
            if line.len() > 1 && line.len() + word.len() >= WIDTH {
                self.line(&std::mem::replace(&mut line, "#  ".into()));
            }
            line = format!("{line} {word}");
        }
        self.line(&line);
    }

    fn section(
        &mut self,
        title: &str,
        doubts: &[String],
        keys: &impl Serialize,
    ) -> Result<(), Error> {
        self.line(&format!("\n{title}"));
        doubts.iter().for_each(|doubt| self.comment(&format!("CHECK: {doubt}.")));
        for (key, value) in Table::try_from(keys).map_err(Error::other)? {
            let key = if key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                key
            } else {
                Value::from(key).to_string()
            };
            match &value {
                Value::Array(items) if items.is_empty() && key != "actuation" => {}
                Value::Table(table) if table.is_empty() => {}
                Value::Array(items) if value.to_string().len() > WIDTH - key.len() => {
                    self.line(&format!("{key} = ["));
                    items.iter().for_each(|item| self.line(&format!("    {item},")));
                    self.line("]");
                }
                _ => self.line(&format!("{key} = {value}")),
            }
        }
        Ok(())
    }
}

/// `given` holds what `--set` says of `[model]` and `[train]`.
pub fn render(proposal: &Proposal, given: &Table) -> Result<String, Error> {
    let mut text = Text::default();
    text.comment(
        "Written by `cotangent init`. It runs as it is; first read any line marked CHECK.",
    );
    text.section("[data]", &proposal.data.doubts, &proposal.data.config)?;
    if proposal.data.config.step.is_none() {
        text.line(&format!(
            "# step = {}  # the logs' period in s; a longer one looks further ahead",
            proposal.step
        ));
    }
    for block in &proposal.state {
        text.section("[[state]]", &block.doubts, &block.config)?;
        if block.config.kind == StateKind::Body
            && !block.config.position.is_empty()
            && block.config.gravity.is_none()
        {
            text.line(
                "# gravity = [0, 0, -9.81]  # the default, for z up; [0, 0, 9.81] for z down",
            );
        }
    }
    text.section("[ports]", &proposal.ports.doubts, &proposal.ports.config)?;
    if !proposal.unused.is_empty() {
        text.comment(&format!("Not used: {}.", proposal.unused.join(", ")));
    }
    let kind = Race::KIND;
    let defaults = [("model", "kind", Value::from(kind)), ("train", "seed", Value::from(0))];
    for (title, key, value) in defaults {
        let mut keys = Table::from_iter([(key.to_owned(), value)]);
        keys.extend(given.get(title).and_then(Value::as_table).cloned().unwrap_or_default());
        text.section(&format!("[{title}]"), &[], &keys)?;
        if keys.get("kind") == Some(&kind.into()) {
            text.comment(&format!(
                "`fit` tries the kinds that suit the state, and keeps the best. They are {}.",
                ModelConfig::KINDS.join(", ")
            ));
        }
    }
    Ok(text.0)
}
