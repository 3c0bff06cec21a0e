//! Object storage that speaks S3's protocol.
//!
//! A bucket has no rename and no lock. It does replace an object in one step, and can refuse to unless the object is the
//! one that the writer last saw. Locks and commits are built on that.

mod client;
mod download;
mod error;
mod lease;
mod object;
mod upload;

pub(super) use download::Download;
pub(super) use lease::Lease;
pub(super) use object::Object;

use std::path::Path;

use super::is_in_bucket;

/// The requests that are under way at once, since each spends nearly all its time waiting.
const AT_ONCE: usize = 16;

/// What `work` makes of each item, in order. If `place` is in a bucket, several are worked on at once.
pub fn side_by_side<T: Sync, U: Send>(place: &Path, items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    in_threads(if is_in_bucket(place) { AT_ONCE } else { 1 }, items, work)
}

fn in_threads<T: Sync, U: Send>(threads: usize, items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let work_on = |items: &[T]| items.iter().map(&work).collect::<Vec<_>>();
    if threads.min(items.len()) <= 1 {
        return work_on(items);
    }
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads));
        let running: Vec<_> = shares.map(|share| scope.spawn(|| work_on(share))).collect();
        let results = running.into_iter().map(|thread| thread.join());
        results.flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
