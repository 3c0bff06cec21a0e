//! Runs a flow on timely's workers, commits what has been delivered, and ends it on the first failure.
//!
//! Left alone, timely would take a worker's error for the end of the input, and hang after a worker's panic. Here an
//! error stops the feed and lets the batches in flight finish, so the earliest fault in the input is the one reported. A
//! panic, or any failure in a cluster, makes every worker drop the dataflow.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::Thread;
use std::time::Duration;

use timely::dataflow::ProbeHandle;
use timely::dataflow::operators::Probe;
use timely::worker::Worker;

use super::deliver::Delivered;
use super::error::catch;
use super::feed::Feed;
use super::read::{Tap, read};
use super::{Cluster, Ending, Error, Flow, Graphs, MAX_SHARD_BYTES, SHARD_SPAN};
use crate::sink::Checkpoint;
use crate::source::{Rejection, Source};
use crate::sync::lock;
use crate::table::Summary;

/// An idle worker looks this often for a signal, an old shard or a failed peer.
const TICK: Duration = Duration::from_millis(50);

/// Follows a run. It is called from the workers.
pub trait Watcher: Send + Sync {
    /// The input is open, and the run begins or starts over.
    fn start(&self) {}

    /// `graphs` more are done, and `share` of the input is read, if its size is known.
    fn advance(&self, _graphs: u64, _share: Option<f64>) {}

    fn reject(&self, _rejection: &Rejection) {}

    /// Something that the user should know, and that stops nothing.
    fn warn(&self, _warning: &str) {}

    /// More of the output is safe from a crash.
    fn commit(&self) {}

    /// Whether to read no more, and finish what has been read.
    fn wants_stop(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl Watcher for () {}

/// Called on one worker when every sink is past a checkpoint.
pub type Commit = Arc<dyn Fn(Checkpoint) -> Result<(), Error> + Send + Sync>;

/// How a flow runs.
#[derive(Clone)]
pub struct Options {
    /// In this process.
    pub workers: usize,
    /// Whether a bad graph is passed on as a rejection. Otherwise it fails the run.
    pub reject: bool,
    /// Where the source stands.
    pub start: Checkpoint,
    /// How much input a shard holds, and how long it may stay open.
    pub shard_bytes: u64,
    pub shard_age: Option<Duration>,
    /// How many bytes reading may run ahead of the sinks, if not as many as suit whole graphs.
    pub read_ahead: Option<u64>,
    /// How many chunks of a pipe may wait for a worker. They keep the workers busy while the reader waits for a core.
    pub queued_chunks: usize,
    pub commit: Commit,
    pub cluster: Option<Cluster>,
    pub watcher: Arc<dyn Watcher>,
}

impl Options {
    pub fn new(workers: usize) -> Self {
        Self {
            workers: workers.max(1),
            reject: false,
            start: Checkpoint::default(),
            shard_bytes: MAX_SHARD_BYTES,
            shard_age: None,
            read_ahead: None,
            queued_chunks: 8 + 4 * workers,
            commit: Arc::new(|_| Ok(())),
            cluster: None,
            watcher: Arc::new(()),
        }
    }
}

/// What the workers of one run share.
#[derive(Clone)]
pub struct Run(Arc<Shared>);

struct Shared {
    options: Options,
    feed: Feed,
    threads: Arc<Mutex<Vec<Thread>>>,
    /// The earliest failure, and its position.
    failure: Mutex<Option<(u64, Error)>>,
    panicked: AtomicBool,
    summary: Mutex<Summary>,
    tree_nanoseconds: AtomicU64,
}

impl Run {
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
        self.0.options.read_ahead.unwrap_or((48 + 8 * (self.0.options.workers * processes) as u64) << 20)
    }

    pub(super) fn wake(&self) {
        lock(&self.0.threads).iter().for_each(Thread::unpark);
    }

    fn work(
        &self,
        worker: &mut Worker,
        build: &impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error>,
    ) -> Result<(), Error> {
        let Shared { options, feed, panicked, .. } = &*self.0;
        let probe = ProbeHandle::new();
        let tap = Tap::new(self.clone(), probe.clone());
        worker.dataflow(|scope| {
            build(read(scope, tap.clone()), self).map(|delivered| drop(delivered.probe_with(&probe)))
        })?;
        while worker.has_dataflows() && !panicked.load(SeqCst) {
            match &options.cluster {
                Some(cluster) if cluster.has_failed() => break,
                // The processes are at different chunks, so they go on to the next commit.
                Some(cluster) if options.watcher.wants_stop() => cluster.ask_to_stop(),
                None if options.watcher.wants_stop() => feed.interrupt(),
                _ => feed.end_old_shard(),
            }
            tap.schedule();
            worker.step_or_park(Some(TICK));
            if let Some(position) = probe.with_frontier(|frontier| frontier.first().copied())
                && worker.index() == 0
                && self.is_sound_through(u64::MAX)
                && let Some(checkpoint) = feed.take_checkpoint(position)
            {
                (options.commit)(checkpoint).unwrap_or_else(|error| self.fail(0, error));
                if options.cluster.as_ref().is_some_and(Cluster::is_asked_to_stop) {
                    self.fail(position, Error::Interrupted);
                }
            }
        }
        Ok(())
    }
}

/// Reads `source` through the operators that `build` attaches on each worker. Returns when all that was read is
/// delivered, and [`Run::take_ending`] then says whether that was all.
pub fn execute(
    source: Source,
    options: Options,
    build: impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error> + Send + Sync + 'static,
) -> Result<Run, Error> {
    let threads = Arc::new(Mutex::new(Vec::new()));
    let sleepers = threads.clone();
    let wake = move || lock(&sleepers).iter().for_each(Thread::unpark);
    let (workers, cluster) = (options.workers, options.cluster.clone());
    options.watcher.start();
    let run = Run(Arc::new(Shared {
        feed: Feed::new(source, &options, wake),
        options,
        threads,
        failure: Mutex::default(),
        panicked: AtomicBool::default(),
        summary: Mutex::default(),
        tree_nanoseconds: AtomicU64::default(),
    }));
    let shared = run.clone();
    let work = move |worker: &mut Worker| {
        lock(&shared.0.threads).push(std::thread::current());
        if let Err(error) = catch(|| shared.work(worker, &build)) {
            shared.0.panicked.store(true, SeqCst);
            shared.fail(0, error);
        }
        worker.installed_dataflows().into_iter().for_each(|dataflow| worker.drop_dataflow(dataflow));
    };
    let ended = match cluster {
        Some(cluster) => cluster.execute(work).map(drop),
        None => timely::execute(timely::Config::process(workers), work)
            .and_then(|workers| workers.join().into_iter().collect())
            .map_err(Error::Panic),
    };
    let failure = lock(&run.0.failure).take();
    failure.map_or(ended.map(|()| run), |(_, error)| Err(error))
}
