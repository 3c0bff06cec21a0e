//! What a command or a pipeline file asks of one source, apart from how it runs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::choice::Choice;
use crate::flow::track::Tracking;
use crate::flow::{Asked, Counted, Error, Gathered, Hosts, MAX_SHARD_BYTES};
use crate::kernel::Leaves;
use crate::model::Model;
use crate::sink::{Encoding, Policy};
use crate::source::Connector;
use crate::table::Summary;
use crate::topic::Topic;
use crate::tree::TreeSettings;

/// What to make of each graph.
#[derive(Clone)]
pub enum Step {
    /// The graph with its tree.
    Trees(TreeSettings),
    /// The WL-ET label counts of its tree. With `keep` they are also collected in memory, and the job cannot be resumed.
    Counts { trees: TreeSettings, leaves: Leaves, keep: Option<Gathered<Vec<Counted>>> },
    /// What is `asked` of a model. `id` is a hash of the model, and of all else that the answers depend on.
    Classify { model: Model, id: String, asked: Asked },
    /// Nothing: the branch only has the source's dead letters.
    Read,
}

/// Where a step's rows go.
#[derive(Clone)]
pub enum Sink {
    /// A folder of Parquet shards.
    Table(PathBuf),
    /// A table of the records that were rejected on the way, in place of the rows.
    DeadLetters(PathBuf),
    File(PathBuf, Encoding),
    StandardOutput(Encoding),
    /// A message of JSON for each row, with its id as the key.
    Kafka(Topic),
}

impl Sink {
    /// Where it is, if it is on disk.
    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::Table(path) | Self::DeadLetters(path) | Self::File(path, _) => Some(path),
            Self::StandardOutput(_) | Self::Kafka(_) => None,
        }
    }

    pub(super) fn is_arrow(&self) -> bool {
        matches!(self, Self::File(_, Encoding::Arrow) | Self::StandardOutput(Encoding::Arrow))
    }

    /// What tells its output from that of another sink in the same place.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Table(_) => "table".to_owned(),
            Self::DeadLetters(_) => "dead letters".to_owned(),
            Self::File(_, encoding) => format!("file {}", encoding.name()),
            Self::StandardOutput(encoding) => format!("output {}", encoding.name()),
            Self::Kafka(topic) => format!("topic {}", topic.name),
        }
    }
}

/// A step and its sinks.
#[derive(Clone)]
pub struct Branch {
    pub step: Step,
    pub sinks: Vec<Sink>,
}

/// What becomes of a source.
pub enum Job {
    /// Each graph goes down every branch, and is forgotten. Branches that need the same trees share them.
    Branches(Vec<Branch>),
    /// The changes to trees, counts and predictions. One sink takes them, and a second may take dead letters.
    Track { tracking: Tracking, model_id: Option<String>, sinks: Vec<Sink> },
}

impl Job {
    /// One step into one sink.
    pub fn single(step: Step, sink: Sink) -> Self {
        Self::Branches(vec![Branch { step, sinks: vec![sink] }])
    }

    /// Whether it writes to standard output.
    pub fn prints(&self) -> bool {
        let prints = |sinks: &[Sink]| sinks.iter().any(|sink| matches!(sink, Sink::StandardOutput(_)));
        match self {
            Self::Branches(all) => all.iter().any(|branch| prints(&branch.sinks)),
            Self::Track { sinks, .. } => prints(sinks),
        }
    }
}

/// How a plan runs. None of it but `reject` changes the rows.
#[derive(Clone, Debug)]
pub struct Running {
    /// In this process.
    pub workers: usize,
    /// Whether bad graphs are set aside. Otherwise the first one fails the run.
    pub reject: bool,
    /// `live` counts for pipes only: files never are, and other sources always.
    pub policy: Policy,
    /// A commit follows after this much input, or this long after its first graph. The time is by default 5 seconds in a
    /// live job, and otherwise none.
    pub commit_bytes: u64,
    pub commit_time: Option<Duration>,
    /// A folder for the commit record, in place of the first output.
    pub state: Option<PathBuf>,
    pub hosts: Option<Hosts>,
}

impl Running {
    pub fn new(workers: usize) -> Self {
        let (policy, commit_bytes) = (Policy::default(), MAX_SHARD_BYTES);
        Self { workers, reject: false, policy, commit_bytes, commit_time: None, state: None, hosts: None }
    }

    /// Whether this process commits and reports: it is alone, or process 0.
    pub fn leads(&self) -> bool {
        self.hosts.as_ref().is_none_or(|hosts| hosts.process() == 0)
    }
}

/// One run of the dataflow.
pub struct Plan {
    pub source: Connector,
    pub job: Job,
    pub running: Running,
}

/// What a run did.
#[derive(Debug, Default)]
pub struct Report {
    /// Of the first table, with what earlier runs wrote to it, or else of this run.
    pub summary: Summary,
    /// The processor time spent on building trees, over this process's workers.
    pub tree_time: Duration,
    /// The time spent on cutting files into chunks, which is serial.
    pub cut_time: Duration,
    /// The bytes that this process sent to its peers.
    pub bytes_sent: u64,
    /// How many shards earlier runs had committed.
    pub shards_kept: u64,
    /// Whether earlier runs had left nothing to read.
    pub was_finished: bool,
}

/// Work that belongs to a run, but needs all of its results.
pub type Then<'a> = &'a mut dyn FnMut() -> Result<(), Error>;
