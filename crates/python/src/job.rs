//! Long work on a thread of its own, while the caller's thread looks after Python.
//!
//! Python runs signal handlers only on its main thread, and only while that has the GIL. So the
//! caller waits without the GIL, and takes it a few times a second to run those handlers and to pass
//! on what the work has said. The work never touches Python.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{fmt, mem, process, thread};

use cotangent_workflow::{Context, Error, Processor, Progress};
use pyo3::prelude::*;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

use crate::errors::{CotangentError, exception};

/// How often the caller runs signal handlers and passes on news.
const INTERVAL: Duration = Duration::from_millis(50);
/// How long work has to notice that it was stopped. After that it ends unobserved.
const GRACE: Duration = Duration::from_secs(1);
/// The work's stack, in bytes. It is that of a main thread on Linux.
const STACK: usize = 8 << 20;

/// What the work has said since the caller last looked.
#[derive(Default)]
struct News {
    /// Each line, and whether it is a warning.
    lines: Vec<(String, bool)>,
    progress: Option<Progress>,
}

thread_local! {
    /// The news of the work that this thread does.
    static NEWS: RefCell<Option<Arc<Mutex<News>>>> = const { RefCell::new(None) };
}

/// The process that first ran any work.
static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();

/// Locks a value that a panic cannot leave half changed in any way that matters.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Adds `tracing`'s events to the news of their thread.
struct Reporter;

impl<S: Subscriber> Layer<S> for Reporter {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| text += &format!("{value:?}"));
        let line = (text, *event.metadata().level() <= Level::WARN);
        NEWS.with_borrow(|news| news.as_ref().map(|news| locked(news).lines.push(line)));
    }
}

/// The settings of one call, as attributes of a `cotangent._job.Job`. That object also hears the news.
#[derive(FromPyObject)]
struct Settings {
    device: String,
    force: bool,
}

impl Settings {
    fn context(&self) -> Result<Context, Error> {
        let processor = match self.device.as_str() {
            "auto" => return Ok(Context::default().with_force(self.force)),
            "cpu" => Processor::Cpu,
            "gpu" => Processor::Gpu,
            "ndarray" => Processor::Ndarray,
            other => {
                return Err(Error::input(format!("there is no device \"{other}\""))
                    .help("the devices are auto, cpu, gpu and ndarray"));
            }
        };
        Ok(Context::on(processor, false)?.with_force(self.force))
    }
}

/// Does some work with the GIL released. An exception from a signal handler or from `job` stops it.
pub fn run<T: Send + 'static>(
    job: &Bound<'_, PyAny>,
    work: impl FnOnce(&Context) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let settings: Settings = job.extract()?;
    let (news, stop) = (Arc::<Mutex<News>>::default(), Arc::<AtomicBool>::default());
    let (own_news, own_stop) = (news.clone(), stop.clone());
    let (sender, receiver) = mpsc::channel();
    start(sender, move || {
        NEWS.set(Some(own_news.clone()));
        let context = settings.context()?.with_stop(own_stop);
        work(&context.with_progress(move |step| locked(&own_news).progress = Some(step)))
    })?;

    let (py, receiver) = (job.py(), Mutex::<Receiver<_>>::new(receiver));
    let wait = |time| py.detach(|| locked(&receiver).recv_timeout(time));
    loop {
        let outcome = wait(INTERVAL);
        let latest = mem::take(&mut *locked(&news));
        if let Err(raised) = py.check_signals().and_then(|()| tell(job, latest)) {
            stop.store(true, Ordering::Relaxed);
            drop(wait(GRACE));
            return Err(raised);
        }
        match outcome {
            Ok(result) => return result.map_err(exception),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                let message = "an internal error ended the work; standard error has its place";
                return Err(CotangentError::new_err(message));
            }
        }
    }
}

fn start<T: Send + 'static>(
    sender: Sender<Result<T, Error>>,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> PyResult<()> {
    let first = FIRST_PROCESS.get_or_init(|| {
        let ours = Targets::new().with_target("cotangent", Level::INFO);
        let subscriber = tracing_subscriber::registry().with(Reporter).with(ours);
        // Only the command can have set one before, and the news then goes to its console.
        let _ = tracing::subscriber::set_global_default(subscriber);
        process::id()
    });
    // A fork inherits rayon's pool without its threads, and would wait for them for ever.
    let is_fork = *first != process::id();
    let pooled = move || {
        if !is_fork {
            return work();
        }
        rayon::ThreadPoolBuilder::new()
            .stack_size(STACK)
            .build()
            .map_err(Error::other)?
            .install(work)
    };
    let builder = thread::Builder::new().name("cotangent".into()).stack_size(STACK);
    // The caller may have stopped listening.
    builder.spawn(move || drop(sender.send(pooled())))?;
    Ok(())
}

fn tell(job: &Bound<'_, PyAny>, News { lines, progress }: News) -> PyResult<()> {
    for (line, is_warning) in lines {
        job.call_method1(if is_warning { "warn" } else { "note" }, (line,))?;
    }
    if let Some(Progress { optimiser, step, steps, train_loss, validation_loss }) = progress {
        job.call_method1("advance", (optimiser, step, steps, train_loss, validation_loss))?;
    }
    Ok(())
}
