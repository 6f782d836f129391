//! Shares a call's tiles among threads, at calls that may last only 0.1 ms.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

/// How long a thread that has run out of work stays awake, since waking it is slow too.
const AWAKE: Duration = Duration::from_millis(1);

/// The calls so far. A new one sends the threads that linger back to their pool.
static CALLS: AtomicUsize = AtomicUsize::new(0);

/// The pool that helps a thread from outside rayon. It leaves a core to that thread: rayon would
/// wake any spare one for each call, and that would take the core.
fn helpers() -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    let build = || ThreadPoolBuilder::new().num_threads(rayon::current_num_threads() - 1).build();
    POOL.get_or_init(|| build().ok()).as_ref()
}

/// Runs `work` on this thread and on as many others as are of use, which take the items between
/// them. Gives this thread's result.
///
/// Each thread starts on a range of its own, and then takes what is left from the others' ends.
/// So neighbouring items mostly meet in one core's cache.
pub(super) fn in_parallel<T: Send, R>(
    items: impl Iterator<Item = T>,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> R + Sync,
) -> R {
    let items: Vec<_> = items.map(|item| Mutex::new(Some(item))).collect();
    let (count, threads) = (items.len(), rayon::current_num_threads().min(items.len()));
    let items_of = |thread: usize| {
        let [first, end] = [thread, thread + 1].map(|edge| edge * count / threads);
        let order = (first..end).chain((end..first + count).rev().map(|at| at % count));
        order.filter_map(|at| items[at].lock().ok()?.take())
    };
    if threads == 1 {
        return work(&mut items_of(0));
    }
    // Within a pool, the other threads have work of their own, and a wait runs what is queued.
    let pool = rayon::current_thread_index().is_none().then(helpers).flatten();
    let (busy, call) = (AtomicUsize::new(threads - 1), CALLS.fetch_add(1, Ordering::Relaxed) + 1);
    let help = |thread: usize| {
        // A helper that comes too late for any item does not set its work up.
        let mut own = items_of(thread).peekable();
        if own.peek().is_some() {
            work(&mut own);
        }
        if pool.is_some() {
            rayon::spawn(move || linger(|| CALLS.load(Ordering::Relaxed) == call));
        }
        busy.fetch_sub(1, Ordering::Relaxed);
    };
    let lead = || {
        let result = work(&mut items_of(0));
        linger(|| pool.is_some() && busy.load(Ordering::Relaxed) > 0);
        result
    };
    match pool {
        Some(pool) => pool.in_place_scope(|scope| start(scope, threads, &help, lead)),
        None => rayon::in_place_scope(|scope| start(scope, threads, &help, lead)),
    }
}

fn start<'a, R>(
    scope: &Scope<'a>,
    threads: usize,
    help: &'a (impl Fn(usize) + Sync),
    lead: impl FnOnce() -> R,
) -> R {
    (1..threads).for_each(|thread| scope.spawn(move |_| help(thread)));
    lead()
}

/// Keeps this thread awake for a while, as long as it is wanted.
fn linger(is_wanted: impl Fn() -> bool) {
    let began = Instant::now();
    while is_wanted() && began.elapsed() < AWAKE {
        std::thread::yield_now();
    }
}

/// Adds up numbered terms in pairs, as threads hand them in. The pairs are always the same, so the
/// sum does not depend on the threads.
pub(super) struct PairwiseSum<T>(Vec<Mutex<Option<T>>>);

impl<T> PairwiseSum<T> {
    pub fn new(terms: usize) -> Self {
        Self((0..terms).map(|_| Mutex::new(None)).collect())
    }

    /// `add` must not depend on the order of its operands.
    pub fn hand_in(&self, number: usize, mut term: T, add: impl Fn(&mut T, T)) {
        // The halves of node `k` are `2 k` and `2 k + 1`, of which the first to come waits at `k`.
        let mut node = self.0.len() + number;
        loop {
            node /= 2;
            let mut waiting = self.0[node].lock().expect("nothing panics under this lock");
            let Some(other) = waiting.take() else { return *waiting = Some(term) };
            drop(waiting);
            add(&mut term, other);
        }
    }

    /// The sum, once all terms are in.
    pub fn finish(mut self) -> T {
        self.0.swap_remove(0).into_inner().ok().flatten().expect("all terms have been handed in")
    }
}
