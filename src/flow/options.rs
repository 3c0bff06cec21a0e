//! How a flow runs, and who follows it.

use std::sync::Arc;
use std::time::Duration;

use super::{Cluster, Error, MAX_SHARD_BYTES};
use crate::sink::Checkpoint;
use crate::source::Rejection;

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
