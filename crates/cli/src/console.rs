//! Results on standard output; logs and progress on standard error.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cotangent_workflow::text::number;
use cotangent_workflow::{Error, Progress};
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, format};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// How often progress is logged when standard error is not a terminal.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The warnings so far, for results that repeat them.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn warnings() -> Vec<String> {
    WARNINGS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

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
        let mut message = String::new();
        context.format_fields(format::Writer::new(&mut message), event)?;
        if *event.metadata().level() <= Level::WARN {
            write!(writer, "warning: ")?;
            WARNINGS.lock().unwrap_or_else(PoisonError::into_inner).push(message.clone());
        }
        writeln!(writer, "{message}")
    }
}

pub fn start(level: Level) {
    let ours = Targets::new().with_target("cotangent", level);
    let lines = tracing_subscriber::fmt::layer().log_internal_errors(false);
    let lines = lines.event_format(Plain).with_writer(|| AboveBars);
    // A program that calls the command keeps any subscriber of its own.
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
}

/// Prints a result and a line end. A reader that has gone away, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<(), Error> {
    // A bar that is still there belongs to work that has ended.
    let _ = BARS.clear();
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::other(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a result as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<(), Error> {
    print(serde_json::to_string(value).map_err(Error::other)?)
}

/// Shows training's progress: a bar on a terminal, and otherwise a line now and then.
pub fn training_progress() -> impl FnMut(Progress) {
    let template = "{prefix:>5} {bar:24} {pos}/{len}  {msg}  {eta} left";
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    let mut bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    let shown = tracing::enabled!(Level::INFO) && !BARS.is_hidden();
    bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    let (mut logged, mut running) = (Instant::now(), "");
    move |Progress { optimiser, step, steps, train_loss, validation_loss, .. }| {
        if shown && running.is_empty() {
            bar = BARS.add(bar.clone());
        }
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
