//! The threads that help with one large graph.
//!
//! Most graphs are small, and workers share them out whole. A worker that meets a large one waits while a pool works on it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use rustix::time::{ClockId, clock_gettime};

use crate::sync::lock;

thread_local! {
    static ALLOWED: Cell<Option<usize>> = const { Cell::new(None) };
    static WAITED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Sets how many threads work for this one. Otherwise they are as many as its own rayon pool has, or else all cores.
pub fn allow(threads: usize) {
    ALLOWED.set(Some(threads));
}

pub fn allowed() -> usize {
    let of_pool = || rayon::current_thread_index().map(|_| rayon::current_num_threads());
    ALLOWED.get().or_else(of_pool).unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
}

/// Workers that each have a large graph share one pool, and so use no more cores together than they were given.
fn pool(threads: usize) -> Arc<ThreadPool> {
    static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());
    let start = || Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started"));
    // A forked process has none of its parent's threads.
    lock(&POOLS).entry((std::process::id(), threads)).or_insert_with(start).clone()
}

/// Calls `work`, whose parallel iterators get the allowed threads.
pub fn share<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let pool = pool(allowed());
    let began = Instant::now();
    let result = match rayon::current_thread_index() {
        // A thread of another pool would take on other jobs while it waits, in the middle of this one.
        Some(_) => std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        None => pool.install(work),
    };
    WAITED.set(WAITED.get() + began.elapsed());
    result
}

/// How long this thread has waited for the pool.
pub fn time_waited() -> Duration {
    WAITED.get()
}

/// The processor time that this thread has used.
pub fn time_worked() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}
