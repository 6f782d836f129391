//! Ctrl-C and SIGTERM.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// How long a command has to notice the flag and write its checkpoint. One factorisation or one
/// large file can take longer, and is then abandoned: every write is atomic, and a checkpoint is
/// at most a second behind.
const GRACE: Duration = Duration::from_millis(700);
/// How much longer a fit has that is storing its best model so far.
const STORING: Duration = Duration::from_secs(30);

static HAS_INTERIM: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The flag that a signal raises.
pub fn flag() -> Arc<AtomicBool> {
    STOP.clone()
}

/// The flag with which a fit asks for that time.
pub fn interim_flag() -> Arc<AtomicBool> {
    HAS_INTERIM.clone()
}

fn exit() {
    cotangent_files::discard_drafts();
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "error: interrupted\n  help: `fit` goes on with --resume");
    std::process::exit(1);
}

/// From now on a signal raises the flag, and ends the process soon after.
pub fn listen() {
    let handler = || {
        let is_repeated = STOP.swap(true, Ordering::Relaxed);
        std::thread::sleep(GRACE);
        if is_repeated || !HAS_INTERIM.load(Ordering::Relaxed) {
            exit();
        }
        tracing::info!("storing the best model so far; press Ctrl-C again to do without");
        std::thread::spawn(|| {
            std::thread::sleep(STORING);
            exit();
        });
    };
    if let Err(cause) = ctrlc::set_handler(handler) {
        tracing::warn!("Ctrl-C will lose the work since the last checkpoint: {cause}");
    }
}
