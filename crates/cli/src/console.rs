//! Results on standard output; logs and progress on standard error.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cotangent_train::Progress;
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, format};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::failure::Failure;

/// How often progress is logged when standard error is not a terminal.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Standard error, with the progress bar out of the way.
struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

/// A log line is its message, behind `warning:` if it is one.
struct Plain;

impl<S, N> FormatEvent<S, N> for Plain
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<S, N>,
        mut writer: format::Writer,
        event: &Event,
    ) -> fmt::Result {
        if *event.metadata().level() <= Level::WARN {
            write!(writer, "warning: ")?;
        }
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}

pub fn start(quiet: bool) {
    let ours =
        Targets::new().with_target("cotangent", if quiet { Level::WARN } else { Level::INFO });
    let lines = tracing_subscriber::fmt::layer().log_internal_errors(false);
    let lines = lines.event_format(Plain).with_writer(|| AboveBars);
    tracing_subscriber::registry().with(lines).with(ours).init();
}

/// Prints a result and a line end. A reader that has gone away, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<(), Failure> {
    match BARS.suspend(|| writeln!(io::stdout(), "{text}")) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::other(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a result as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print(serde_json::to_string(value).map_err(Failure::other)?)
}

/// Rows of cells in aligned columns: the first `labels` to the left, the others to the right.
pub fn table(rows: &[Vec<String>], labels: usize) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| match width(column).unwrap_or(0) {
            width if column < labels => format!("{cell:<width$}"),
            width => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A number to four significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e4 => format!("{value:.*}", (3.0 - size.log10().floor()) as usize),
        size if size.is_finite() => format!("{value:.3e}"),
        _ => "inf".into(),
    }
}

/// Shows training's progress: a bar on a terminal, and otherwise a line now and then.
pub fn training_progress() -> impl FnMut(Progress) {
    let template = "{prefix:>5} {bar:24} {pos}/{len}  {msg}  {eta} left";
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    let mut bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    let shown = tracing::enabled!(Level::INFO) && !BARS.is_hidden();
    if shown {
        bar = BARS.add(bar);
    } else {
        bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }
    let (mut logged, mut running) = (Instant::now(), "");
    move |Progress { optimiser, step, steps, train_loss, validation_loss, .. }| {
        let restarted = optimiser != running || (step as u64) < bar.position();
        bar.set_length(steps as u64);
        bar.set_position(step as u64);
        if restarted {
            running = optimiser;
            bar.set_prefix(optimiser);
            bar.reset_eta();
        }
        let mut losses = format!("loss {}", number(train_loss));
        if validation_loss.is_finite() {
            losses += &format!(", validation {}", number(validation_loss));
        }
        if shown {
            bar.set_message(losses);
        } else if logged.elapsed() > LINE_INTERVAL {
            logged = Instant::now();
            // There is no estimate before the second step.
            if !bar.eta().is_zero() {
                losses += &format!(", {} left", HumanDuration(bar.eta()));
            }
            tracing::info!("{optimiser} {step}/{steps}: {losses}");
        }
    }
}
