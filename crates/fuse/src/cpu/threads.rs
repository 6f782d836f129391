//! Shares a call's tiles among threads, at calls that may last only 0.1 ms.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// How long a thread that has run out of work stays awake. Waking it would take about as long.
const AWAKE: Duration = Duration::from_micros(200);

/// The calls so far. A new one sends the threads that linger back to the pool.
static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Does `work` on every item, on this thread and as many of rayon's as are of use. This thread
/// starts at once, which hides the time that the others take to join in.
pub(super) fn in_parallel<T: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let threads = rayon::current_num_threads().min(items.len());
    let queue = Mutex::new(items);
    let next = || queue.lock().ok()?.next();
    let busy = AtomicUsize::new(threads);
    let drain = || {
        std::iter::from_fn(next).for_each(&work);
        busy.fetch_sub(1, Ordering::Relaxed);
    };
    // Within the pool, the other threads have work of their own, and a wait runs what is queued.
    let is_outside = rayon::current_thread_index().is_none();
    CALLS.fetch_add(1, Ordering::Relaxed);
    rayon::in_place_scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|_| {
                drain();
                if is_outside {
                    rayon::spawn(linger);
                }
            });
        }
        drain();
        let began = Instant::now();
        while is_outside && busy.load(Ordering::Relaxed) > 0 && began.elapsed() < AWAKE {
            std::hint::spin_loop();
        }
    });
}

/// Keeps one of rayon's threads awake for the next call.
fn linger() {
    let (began, calls) = (Instant::now(), CALLS.load(Ordering::Relaxed));
    while began.elapsed() < AWAKE && CALLS.load(Ordering::Relaxed) == calls {
        std::thread::yield_now();
    }
}
