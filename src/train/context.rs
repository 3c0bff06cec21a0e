//! What learning takes from its caller: threads, a seed, someone to tell, and the word to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use super::error::TrainError;
use crate::flow::{Cluster, Rounds, Watcher};
use crate::model::{Metric, RuntimeOptions};
use crate::options::{OptionError, Range};

/// The number of threads that can be asked for.
pub(crate) const WORKERS: Range = Range::Whole(1, 1024);

/// What learning tells its observer, from any of the worker threads.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something worth knowing, in words.
    Note(&'a str),
    /// Something that may make the model worse, in words.
    Warning(&'a str),
    /// How far the present stage of a search has come.
    Runs {
        /// The training runs that have ended.
        done: usize,
        /// All those of this stage.
        total: usize,
    },
    /// How far the reading of the input, or a pass over a converted folder, has come.
    Read {
        /// From 0 to 1. It starts at 0 for each pass.
        share: f64,
    },
    /// The one run of a network starts. A resumed run then repeats the events of its finished epochs.
    Started {
        /// The training graphs in an epoch.
        graphs: usize,
        /// The most epochs.
        epochs: usize,
    },
    /// That run has taken a step.
    Step {
        /// The training graphs of the present epoch that are done.
        graphs: usize,
    },
    /// That run has finished an epoch.
    Epoch(&'a Epoch),
}

/// What one epoch of a network's training gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counted from 1.
    pub epoch: usize,
    /// After any decay.
    pub learning_rate: f64,
    /// The mean loss of the training graphs, as each was learnt from.
    pub loss: f64,
    /// Their accuracy, likewise, for a single column of classes.
    pub accuracy: Option<f64>,
    /// The mean loss of the held-out graphs, if there are any.
    pub validation_loss: Option<f64>,
    /// Their accuracy, for a single column of classes.
    pub validation_accuracy: Option<f64>,
    /// What the best epoch is chosen by. Epochs from a checkpoint of version 1 do not say.
    pub metric: Option<Metric>,
    /// Its value on the held-out graphs.
    pub validation_score: Option<f64>,
    /// Whether this epoch's weights replaced the best so far.
    pub best: bool,
    /// How long it took. A finished model does not keep this.
    pub seconds: Option<f64>,
}

/// The means of learning. Of these, only the seed and the device change a result. Clones share the threads.
#[derive(Clone)]
pub struct Context {
    pool: Arc<ThreadPool>,
    pub(super) seed: u64,
    pub(super) runtime: RuntimeOptions,
    observer: Arc<dyn Fn(Event) + Send + Sync>,
    pub(super) should_stop: Arc<dyn Fn() -> bool + Send + Sync>,
    /// The processes that share the folds of an evaluation.
    pub(super) cluster: Option<Cluster>,
    /// Those that share the graphs of one training run, and add up their sums.
    pub(super) rounds: Option<Rounds<Vec<f64>>>,
}

impl Context {
    /// Starts `workers` threads. The seed is 0, nobody is told anything, and nothing may be installed.
    pub fn new(workers: usize) -> Result<Self, TrainError> {
        if !WORKERS.contains(workers as f64) {
            return Err(OptionError::invalid("workers", WORKERS.expected()).into());
        }
        // As much stack as a program's first thread has, since a thread that waits takes on other jobs.
        let pool = ThreadPoolBuilder::new().num_threads(workers).stack_size(8 << 20).build();
        Ok(Self {
            pool: Arc::new(pool.map_err(|error| TrainError::Threads(error.into()))?),
            seed: 0,
            runtime: RuntimeOptions::default(),
            observer: Arc::new(|_| {}),
            should_stop: Arc::new(|| false),
            cluster: None,
            rounds: None,
        })
    }

    /// Decides the folds and all other chance.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Says where networks run, and whether ONNX Runtime may be installed for them.
    pub fn with_runtime(self, runtime: RuntimeOptions) -> Self {
        Self { runtime, ..self }
    }

    /// Has `observer` told of progress, notes and warnings.
    pub fn with_observer(self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    /// Ends the work with [`TrainError::Cancelled`] once `should_stop` says so. All threads call it often.
    pub fn with_stop(self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { should_stop: Arc::new(should_stop), ..self }
    }

    pub(super) fn with_rounds(self, rounds: Rounds<Vec<f64>>) -> Self {
        Self { rounds: Some(rounds), ..self }
    }

    pub(crate) fn with_cluster(self, cluster: Option<Cluster>) -> Self {
        Self { cluster, ..self }
    }

    /// The number of threads.
    pub fn workers(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Runs `work` where rayon's parallel iterators use these threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    pub(super) fn tell(&self, event: Event) {
        (self.observer)(event);
    }

    /// The same context, whose observer is told only of the events that `is_wanted`.
    pub(super) fn telling(&self, is_wanted: fn(&Event) -> bool) -> Self {
        let observer = self.observer.clone();
        self.clone().with_observer(move |event| {
            if is_wanted(&event) {
                observer(event);
            }
        })
    }

    /// Fails once a stop has been asked for.
    pub fn check_stop(&self) -> Result<(), TrainError> {
        if (self.should_stop)() { Err(TrainError::CANCELLED) } else { Ok(()) }
    }

    /// Begins a stage of `total` training runs.
    pub(super) fn stage(&self, total: usize) -> Stage<'_> {
        self.tell(Event::Runs { done: 0, total });
        Stage { context: self, done: AtomicUsize::new(0), total }
    }
}

/// Tells the observer how the reading of a whole input goes.
impl Watcher for Context {
    fn start(&self) {
        self.tell(Event::Read { share: 0.0 });
    }

    fn advance(&self, _: u64, share: Option<f64>) {
        share.into_iter().for_each(|share| self.tell(Event::Read { share }));
    }

    fn wants_stop(&self) -> bool {
        self.check_stop().is_err()
    }
}

/// Counts the training runs of one stage.
pub(super) struct Stage<'a> {
    context: &'a Context,
    done: AtomicUsize,
    total: usize,
}

impl Stage<'_> {
    /// Does one of the runs, unless a stop was asked for.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T, TrainError>) -> Result<T, TrainError> {
        self.context.check_stop()?;
        let result = work()?;
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.context.tell(Event::Runs { done, total: self.total });
        Ok(result)
    }

    /// Counts runs that turned out not to be needed as done.
    pub fn skip(&self, runs: usize) {
        self.done.fetch_add(runs, Ordering::Relaxed);
    }
}
