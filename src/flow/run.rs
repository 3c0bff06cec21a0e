//! What the workers of one run share: its input, its totals and its first failure.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::Thread;
use std::time::Duration;

use super::feed::Feed;
use super::{Ending, Error, Options, SHARD_SPAN};
use crate::sink::Checkpoint;
use crate::source::{Rejection, Source};
use crate::sync::lock;
use crate::table::Summary;

/// What the workers of one run share.
#[derive(Clone)]
pub struct Run(Arc<Common>);

struct Common {
    options: Options,
    feed: Feed,
    threads: Arc<Mutex<Vec<Thread>>>,
    /// The earliest failure, and its position.
    failure: Mutex<Option<(u64, Error)>>,
    summary: Mutex<Summary>,
    tree_nanoseconds: AtomicU64,
}

impl Run {
    pub(super) fn new(source: Source, options: Options) -> Result<Self, Error> {
        let threads = Arc::new(Mutex::new(Vec::new()));
        let sleepers = threads.clone();
        let wake = move || lock(&sleepers).iter().for_each(Thread::unpark);
        Ok(Self(Arc::new(Common {
            feed: Feed::new(source, &options, wake)?,
            options,
            threads,
            failure: Mutex::default(),
            summary: Mutex::default(),
            tree_nanoseconds: AtomicU64::default(),
        })))
    }

    /// Makes this thread one that [`wake`](Self::wake) wakes.
    pub(super) fn enlist(&self) {
        lock(&self.0.threads).push(std::thread::current());
    }

    pub(super) fn take_failure(&self) -> Option<Error> {
        lock(&self.0.failure).take().map(|(_, error)| error)
    }

    /// Fails the run at `position` of the input.
    pub fn fail(&self, position: u64, error: Error) {
        // The peers must hear of it before the frontier tells them that this process is done with the position.
        self.0.options.cluster.iter().for_each(|cluster| cluster.abort(&error));
        let mut failure = lock(&self.0.failure);
        if failure.as_ref().is_none_or(|(earliest, _)| position < *earliest) {
            *failure = Some((position, error));
        }
        self.0.feed.stop();
        self.wake();
    }

    /// Whether nothing has failed up to and including the batch at `position`.
    pub(crate) fn is_sound_through(&self, position: u64) -> bool {
        lock(&self.0.failure).as_ref().is_none_or(|(earliest, _)| position < *earliest)
    }

    /// Counts a batch that has reached its sink.
    pub(crate) fn report(&self, summary: &Summary, rejected: &[Rejection]) {
        let watcher = &self.0.options.watcher;
        lock(&self.0.summary).add(summary);
        rejected.iter().for_each(|rejection| watcher.reject(rejection));
        watcher.advance(summary.graphs, self.0.feed.share_read());
    }

    /// The totals of the batches that have reached their sink in this process.
    pub(crate) fn summary(&self) -> Summary {
        lock(&self.0.summary).clone()
    }

    pub(super) fn add_tree_time(&self, time: Duration) {
        self.0.tree_nanoseconds.fetch_add(time.as_nanos() as u64, SeqCst);
    }

    /// The processor time spent on building trees, over this process's workers.
    pub(crate) fn tree_time(&self) -> Duration {
        Duration::from_nanos(self.0.tree_nanoseconds.load(SeqCst))
    }

    /// The time spent on cutting files into chunks, which is serial.
    pub(crate) fn cut_time(&self) -> Duration {
        self.0.feed.cut_time()
    }

    /// The position of the first batch. It is past the shards that an earlier run has committed.
    pub(crate) fn start(&self) -> u64 {
        self.0.options.start.shards * SHARD_SPAN
    }

    /// Whether the input has been read to its end. A flow also ends when it is interrupted.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.0.feed.is_exhausted()
    }

    /// Whether the source has had nothing to read.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.feed.chunks() == 0
    }

    /// After the run: why it ended, and the last checkpoint, which it leaves to the caller to commit.
    pub(crate) fn take_ending(&self) -> (Ending, Option<Checkpoint>) {
        (self.0.feed.take_ending(), self.0.feed.take_checkpoint(u64::MAX))
    }

    pub(super) fn options(&self) -> &Options {
        &self.0.options
    }

    pub(super) fn feed(&self) -> &Feed {
        &self.0.feed
    }

    /// How far reading may run ahead of the sinks. It is room to work on behind one slow graph, and bounds memory.
    pub(super) fn window(&self) -> u64 {
        let processes = self.0.options.cluster.as_ref().map_or(1, |cluster| cluster.hosts().processes());
        self.0.options.read_ahead.unwrap_or((40 + 8 * ((1 + self.0.options.workers) * processes) as u64) << 20)
    }

    pub(super) fn wake(&self) {
        lock(&self.0.threads).iter().for_each(Thread::unpark);
    }
}
