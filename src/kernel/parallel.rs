//! Independent jobs spread over threads.

use std::sync::Mutex;
use std::{panic, thread};

use crate::sync::lock;

/// Applies `work` to the jobs on up to `workers` threads, this one included, each with a state from `init`.
/// Jobs start in order, and the results are in order.
pub(crate) fn map<J, S, T: Send>(
    workers: usize,
    jobs: impl Iterator<Item = J> + Send,
    init: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, J) -> T + Sync,
) -> Vec<T> {
    let workers = workers.min(jobs.size_hint().1.unwrap_or(usize::MAX));
    let queue = Mutex::new(jobs.enumerate());
    let next = || lock(&queue).next();
    let run = || {
        let mut state = init();
        std::iter::from_fn(next).map(|(place, job)| (place, work(&mut state, job))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..workers).map(|_| scope.spawn(run)).collect();
        let mut results = run();
        for other in others {
            results.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
