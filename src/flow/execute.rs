//! Runs a flow on timely's workers, and ends it on the first failure.
//!
//! Left alone, timely would take a worker's error for the end of the input, and hang after a worker's panic. Here an
//! error stops the feed and lets the batches in flight finish, so the earliest fault in the input is the one reported. A
//! panic makes every worker drop the dataflow.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::Thread;
use std::time::Duration;

use timely::dataflow::ProbeHandle;
use timely::dataflow::operators::Probe;
use timely::worker::Worker;

use super::deliver::Delivered;
use super::feed::Feed;
use super::read::{Tap, read};
use super::{Flow, Graphs};
use crate::sink;
use crate::source::{self, Rejection, Source};
use crate::table::Summary;

/// Why a flow failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] source::Error),
    #[error(transparent)]
    Sink(#[from] sink::Error),
    #[error(transparent)]
    Model(#[from] crate::model::ModelError),
    #[error("cannot make the graphs into an Arrow batch")]
    Arrow(#[from] arrow_schema::ArrowError),
    #[error("internal error, please report it: {0}")]
    Panic(String),
}

/// Follows a run. It is called from the workers.
pub trait Watcher: Send + Sync {
    /// `graphs` more are done, and `share` of the input is read, if its size is known.
    fn advance(&self, _graphs: u64, _share: Option<f64>) {}

    fn reject(&self, _rejection: &Rejection) {}

    /// The run starts over.
    fn restart(&self) {}
}

/// Watches nothing.
impl Watcher for () {}

/// How a flow runs.
#[derive(Clone)]
pub struct Options {
    pub workers: usize,
    /// Whether a bad graph is passed on as a rejection. Otherwise it fails the run.
    pub reject: bool,
    /// The shards that an earlier run has written.
    pub finished_shards: BTreeSet<u64>,
    /// How long a shard may stay open.
    pub shard_age: Option<Duration>,
    /// How many bytes reading may run ahead of the sinks, if not as many as suit whole graphs.
    pub read_ahead: Option<u64>,
    pub watcher: Arc<dyn Watcher>,
}

impl Options {
    pub fn new(workers: usize) -> Self {
        Self {
            workers: workers.max(1),
            reject: false,
            finished_shards: BTreeSet::new(),
            shard_age: None,
            read_ahead: None,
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

/// A lock's data stays usable after a panic, which has failed the run anyway.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Run {
    /// Fails the run at `position` of the input.
    pub fn fail(&self, position: u64, error: Error) {
        let mut failure = lock(&self.0.failure);
        if failure.as_ref().is_none_or(|(earliest, _)| position < *earliest) {
            *failure = Some((position, error));
        }
        self.0.feed.stop();
        self.wake();
    }

    /// Whether nothing has failed up to and including the batch at `position`.
    pub(super) fn is_sound_through(&self, position: u64) -> bool {
        lock(&self.0.failure).as_ref().is_none_or(|(earliest, _)| position < *earliest)
    }

    /// Counts a batch that has reached its sink.
    pub(super) fn report(&self, summary: &Summary, rejected: &[Rejection]) {
        let watcher = &self.0.options.watcher;
        lock(&self.0.summary).add(summary);
        rejected.iter().for_each(|rejection| watcher.reject(rejection));
        watcher.advance(summary.graphs, self.0.feed.share_read());
    }

    /// The totals of the batches that have reached their sink.
    pub fn summary(&self) -> Summary {
        lock(&self.0.summary).clone()
    }

    pub(super) fn add_tree_time(&self, time: Duration) {
        self.0.tree_nanoseconds.fetch_add(time.as_nanos() as u64, SeqCst);
    }

    /// The processor time spent on building trees, over all workers.
    pub fn tree_time(&self) -> Duration {
        Duration::from_nanos(self.0.tree_nanoseconds.load(SeqCst))
    }

    pub(super) fn options(&self) -> &Options {
        &self.0.options
    }

    pub(super) fn feed(&self) -> &Feed {
        &self.0.feed
    }

    /// How far reading may run ahead of the sinks. It is room to work on behind one slow graph, and bounds memory.
    pub(super) fn window(&self) -> u64 {
        self.0.options.read_ahead.unwrap_or((48 + 8 * self.0.options.workers as u64) << 20)
    }

    pub(super) fn wake(&self) {
        lock(&self.0.threads).iter().for_each(Thread::unpark);
    }

    fn work(
        &self,
        worker: &mut Worker,
        build: &impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error>,
    ) -> Result<(), Error> {
        let probe = ProbeHandle::new();
        let tap = Tap::new(self.clone(), probe.clone());
        worker.dataflow(|scope| {
            build(read(scope, tap.clone()), self).map(|delivered| drop(delivered.probe_with(&probe)))
        })?;
        while worker.has_dataflows() && !self.0.panicked.load(SeqCst) {
            self.0.feed.end_old_shard();
            tap.schedule();
            worker.step_or_park(self.0.options.shard_age.map(|age| age / 8));
        }
        Ok(())
    }
}

/// Turns a panic in `work` into an error.
pub(super) fn catch<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Panic(message.unwrap_or("a worker panicked").to_owned()))
    })
}

/// Reads `source` through the operators that `build` attaches on each worker. Returns when all of it is delivered.
pub fn execute(
    source: Source,
    options: Options,
    build: impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error> + Send + Sync + 'static,
) -> Result<Run, Error> {
    let threads = Arc::new(Mutex::new(Vec::new()));
    let sleepers = threads.clone();
    let wake = move || lock(&sleepers).iter().for_each(Thread::unpark);
    let run = Run(Arc::new(Shared {
        feed: Feed::new(source, options.finished_shards.clone(), options.shard_age, wake),
        options,
        threads,
        failure: Mutex::default(),
        panicked: AtomicBool::default(),
        summary: Mutex::default(),
        tree_nanoseconds: AtomicU64::default(),
    }));
    let shared = run.clone();
    let workers = timely::execute(timely::Config::process(run.options().workers), move |worker| {
        lock(&shared.0.threads).push(std::thread::current());
        if let Err(error) = catch(|| shared.work(worker, &build)) {
            shared.0.panicked.store(true, SeqCst);
            shared.fail(0, error);
        }
        worker.installed_dataflows().into_iter().for_each(|dataflow| worker.drop_dataflow(dataflow));
    });
    let ended = workers.and_then(|workers| workers.join().into_iter().collect::<Result<(), _>>());
    let failure = lock(&run.0.failure).take();
    match failure {
        Some((_, error)) => Err(error),
        None => ended.map(|()| run).map_err(Error::Panic),
    }
}
