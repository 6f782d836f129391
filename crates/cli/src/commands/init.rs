use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use cotangent_dataset::{DataConfig, Log, Proposal, StateKind, find_logs, propose};
use serde::Serialize;
use toml::{Table, Value};

use crate::config::{Config, Overrides};
use crate::console::{number, print};
use crate::failure::Failure;

/// Comments are wrapped at this many characters.
const WIDTH: usize = 96;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent init logs/*.csv -o robot.toml")]
pub struct Args {
    /// The training logs; FILE#NAME picks a variable or a sheet
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<String>,
    /// The config to write [default: standard output]
    #[arg(short, long, value_name = "CONFIG")]
    output: Option<PathBuf>,
    /// Replace a config that is already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut given = Table::new();
    args.overrides.apply(&mut given)?;
    let data = given.remove("data").unwrap_or(Table::new().into());
    #[derive(serde::Deserialize)]
    struct Only {
        data: DataConfig,
    }
    let only: Only = crate::config::decode(Table::from_iter([("data".into(), data)]), "")?;
    if let Some(flag) = given
        .keys()
        .filter(|key| !["model", "train"].contains(&key.as_str()))
        .find_map(|key| args.overrides.that_sets(key))
    {
        return Err(Failure::input(format!(
            "{flag}: only keys of [data], [model] and [train] apply here"
        )));
    }
    let logs = find_logs(&args.logs, Path::new(""))?;
    let mut proposal = propose(&logs, &only.data)?;
    let Some(output) = &args.output else {
        proposal.data.config.train = logs.iter().map(Log::to_string).collect();
        return print(render(&proposal, &given)?.trim_end());
    };
    let unwritable = |cause: io::Error| Failure::writing(output, &cause);
    let folder =
        output.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let folder =
        fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).map_err(unwritable)?;
    let target = output.canonicalize().ok();
    if target.is_some() && logs.iter().any(|log| log.path.canonicalize().ok() == target) {
        return Err(Failure::input(format!("-o {} would replace the log", output.display())));
    }
    proposal.data.config.train = logs.iter().map(|log| seen_from(&folder, log)).collect();
    let text = render(&proposal, &given)?;
    let empty = fs::metadata(output).is_ok_and(|file| file.len() == 0);
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true).create_new(!args.force && !empty);
    match options.open(output).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
            let help = "choose another name with -o, or replace it with --force";
            return Err(Failure::input(format!("{} already exists", output.display())).help(help));
        }
        written => written.map_err(unwritable)?,
    }
    if !given.is_empty() {
        Config::read(output, &Overrides::default())?;
    }
    let doubts = match text.matches("# CHECK:").count() {
        0 => String::new(),
        count => format!(", with {count} marked CHECK"),
    };
    print(format_args!("wrote {0}{doubts}\nnext: cotangent fit {0}", output.display()))
}

/// A log's path from the config's folder: relative if they are near, so that both can move.
fn seen_from(folder: &Path, log: &Log) -> String {
    let parent =
        log.path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    let full = parent
        .canonicalize()
        .unwrap_or(parent.into())
        .join(log.path.file_name().unwrap_or_default());
    let shared = folder.components().zip(full.components()).take_while(|(a, b)| a == b).count();
    let climbs = folder.components().count() - shared;
    let mut seen = log.clone();
    seen.path = match climbs {
        0..=2 if shared > 2 || climbs == 0 => std::iter::repeat_n(Component::ParentDir, climbs)
            .chain(full.components().skip(shared))
            .collect(),
        _ => full,
    };
    seen.to_string().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The text of a config as it is put together.
#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, line: &str) {
        self.0 += line;
        self.0.push('\n');
    }

    /// Names from a file cannot leave the comment, since it keeps no control character.
    fn comment(&mut self, text: &str) {
        let mut line = String::from("#");
        for word in text.split(|c: char| c == ' ' || c.is_control()) {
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
    ) -> Result<(), Failure> {
        self.line(&format!("\n{title}"));
        doubts.iter().for_each(|doubt| self.comment(&format!("CHECK: {doubt}.")));
        for (key, value) in Table::try_from(keys).map_err(Failure::other)? {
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

/// The kind of model that suits a state, and why.
fn suggested_model(proposal: &Proposal) -> (&'static str, &'static str) {
    let blocks = || proposal.state.iter().map(|block| &block.config);
    let joints = blocks().all(|block| {
        matches!(block.kind, StateKind::Revolute | StateKind::Prismatic)
            && block.momentum.is_empty()
    });
    if joints && blocks().map(|block| block.position.len()).sum::<usize>() <= 4 {
        ("smm", "A few joints suit a learned mass matrix, potential and friction.")
    } else {
        ("calisym", "A symplectic map on a lifted state suits any state and inputs.")
    }
}

/// `given` holds what `--set` says of `[model]` and `[train]`.
fn render(proposal: &Proposal, given: &Table) -> Result<String, Failure> {
    let mut page = Page::default();
    page.comment(
        "Written by `cotangent init`. It runs as it is; first read any line marked CHECK.",
    );
    page.section("[data]", &proposal.data.doubts, &proposal.data.config)?;
    if proposal.data.config.step.is_none() {
        page.line(&format!(
            "# step = {}  # the logs' period in s; a longer one looks further ahead",
            proposal.step
        ));
    }
    if proposal.delay > 0.0 {
        page.line(&format!(
            "# delay = {}  # the inputs seem to act this many seconds late",
            number(proposal.delay)
        ));
    }
    for block in &proposal.state {
        page.section("[[state]]", &block.doubts, &block.config)?;
        if block.config.kind == StateKind::Body && !block.config.position.is_empty() {
            page.line(
                "# gravity = [0, 0, -9.81]  # the default, for z up; [0, 0, 9.81] for z down",
            );
        }
    }
    page.section("[ports]", &proposal.ports.doubts, &proposal.ports.config)?;
    if !proposal.unused.is_empty() {
        page.comment(&format!("Not used: {}.", proposal.unused.join(", ")));
    }
    let (kind, reason) = suggested_model(proposal);
    let defaults = [("model", "kind", Value::from(kind)), ("train", "seed", Value::from(0))];
    for (title, key, value) in defaults {
        let mut keys = Table::from_iter([(key.to_owned(), value)]);
        keys.extend(given.get(title).and_then(Value::as_table).cloned().unwrap_or_default());
        page.section(&format!("[{title}]"), &[], &keys)?;
        if keys.get("kind") == Some(&kind.into()) {
            page.comment(&format!(
                "{reason} The kinds are {}.",
                cotangent::ModelConfig::KINDS.join(", ")
            ));
        }
    }
    Ok(page.0)
}
