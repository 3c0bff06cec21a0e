//! What travels between the operators of tracking.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::graph::Record;
use crate::source::{Event, Rejection};
use crate::tree::Tree;

/// A graph's id, cheap to copy, route and compare.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct GraphId {
    pub key: u64,
    pub name: Arc<str>,
}

impl GraphId {
    pub fn key_of(name: &str) -> u64 {
        xxhash_rust::xxh3::xxh3_64(name.as_bytes())
    }
}

impl From<String> for GraphId {
    fn from(name: String) -> Self {
        Self { key: Self::key_of(&name), name: name.into() }
    }
}

impl From<GraphId> for String {
    fn from(id: GraphId) -> Self {
        id.name.to_string()
    }
}

impl Ord for GraphId {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let names = || if Arc::ptr_eq(&self.name, &other.name) { Ordering::Equal } else { self.name.cmp(&other.name) };
        self.key.cmp(&other.key).then_with(names)
    }
}

impl PartialOrd for GraphId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for GraphId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

/// A WL-ET label, and its level.
pub(super) type Label = (u64, u32);

/// One worker's share of some whole epochs.
#[derive(Serialize, Deserialize)]
pub(super) struct Slab {
    pub worker: usize,
    pub steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Step {
    /// An event, at its position in the input.
    Event(u64, Event),
    /// The end of the epoch with this time. Only workers that had events in it are told, unless the state is to be saved.
    Close {
        time: u64,
        save: bool,
    },
    /// Asks for the graphs as frames of a snapshot.
    Store {
        time: u64,
    },
    Restore {
        time: u64,
        frame: Vec<u8>,
    },
    /// To be passed on to the log, at this time.
    Report(u64, Change),
}

/// What is known of an epoch as a whole.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Epoch {
    pub number: u64,
    pub events: u64,
    /// The latest time that an event has given so far.
    pub clock: Option<f64>,
    pub save: bool,
}

/// One node of a tree. The root has no row here, since its row holds the entropy.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct TreeRow {
    pub level: u32,
    pub node: u32,
    pub parent: u32,
    pub name: Option<Box<str>>,
}

/// A class, as its place among the model's, and every class's score.
pub(super) type Scores = (usize, Vec<f64>);

/// How one graph changed in one epoch. Pairs are the value before and after.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Update {
    pub id: GraphId,
    /// The position of its first event in the epoch.
    pub position: u64,
    pub entropy: [Option<f64>; 2],
    pub scores: [Option<Scores>; 2],
    pub rows: Vec<(TreeRow, isize)>,
}

/// A graph as it is now, with the tree that `convert` would give it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Saved {
    /// The position of the event that brought it.
    pub since: u64,
    /// Shared with the worker that holds it, or saving would double the memory.
    pub record: Arc<Record>,
    pub tree: Arc<Tree>,
}

/// One of the graphs most like the query's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Match {
    /// The similarity's bits, inverted so that the most similar sorts first.
    pub distance: u64,
    pub name: String,
    pub kernel: i64,
}

impl Match {
    pub fn similarity(&self) -> f64 {
        f64::from_bits(!self.distance)
    }
}

/// How often a graph's tree had a label, and has it now.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Recount {
    pub label: Label,
    pub counts: [u32; 2],
}

impl Recount {
    /// The counts that go and come, each with its diff.
    pub fn rows(self) -> impl Iterator<Item = (u32, isize)> {
        let mut rows = [(self.counts[0], -1), (self.counts[1], 1)];
        rows.sort_unstable();
        rows.into_iter().filter(|&(count, _)| count > 0)
    }
}

/// All that reaches the log. Snapshots hold some, so the order of the variants must not change.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Change {
    Epoch(Box<Epoch>),
    Update(Box<Update>),
    Rejected(u64, Box<Rejection>),
    Saved(Box<Saved>),
    /// A frame of a snapshot.
    Stored(Vec<u8>),
    Counts(GraphId, Vec<Recount>),
    Total {
        label: Label,
        count: isize,
        graphs: isize,
    },
    Similar(Match),
    /// So many events had a time before the clock.
    Late(u64),
}
