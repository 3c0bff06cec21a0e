//! Everything that a flow can read from.

use std::path::Path;
use std::sync::Arc;

use super::{Cursor, Error, Input, ReadOptions, Source, Watch};
use crate::topic::Topic;
use crate::warn::Warn;

/// Tells a source that all before a cursor is safely in the output.
pub type Acknowledge = Arc<dyn Fn(&Cursor) + Send + Sync>;

/// A Kafka topic whose messages are graphs or events in JSON.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "kafka"), expect(dead_code, reason = "a pipeline file is read alike without Kafka"))]
pub struct Subscription {
    pub topic: Topic,
    /// Empty for all.
    pub partitions: Vec<i32>,
    /// Whether a partition without a committed offset is read from its end on, rather than from its beginning.
    pub starts_at_end: bool,
    /// Whether to stop once every partition has been read to its end.
    pub stops_at_end: bool,
    pub events: bool,
}

/// Where a flow's graphs come from.
#[derive(Clone, Debug)]
pub enum Connector {
    /// Files or a pipe.
    Input(Input),
    Watch(Watch),
    Kafka(Subscription),
}

impl Connector {
    /// The source as messages name it.
    pub fn name(&self) -> String {
        match self {
            Self::Input(input) => input.path().display().to_string(),
            Self::Watch(watch) => watch.folder.display().to_string(),
            Self::Kafka(kafka) => format!("topic {}", kafka.topic.name),
        }
    }

    /// The file or folder that is read.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Input(input) => Some(input.path()),
            Self::Watch(watch) => Some(&watch.folder),
            Self::Kafka(_) => None,
        }
    }

    /// Every file or folder that is read.
    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Input(input) => input.paths().collect(),
            Self::Watch(watch) => std::iter::once(&*watch.folder).chain(watch.options.side_tables()).collect(),
            Self::Kafka(_) => Vec::new(),
        }
    }

    /// The input, if it is files that can be read to their end, and again.
    pub fn files(&self) -> Option<&Input> {
        match self {
            Self::Input(input) if !self.is_pipe() => Some(input),
            _ => None,
        }
    }

    /// Whether what has been read is gone.
    pub fn is_pipe(&self) -> bool {
        let is_special = |path: &Path| path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        matches!(self, Self::Input(input) if input.path() == "-" || is_special(input.path()))
    }

    /// The same source, read as changes to graphs.
    pub fn with_events(&self) -> Self {
        let events = |options| ReadOptions { events: true, ..options };
        match self.clone() {
            Self::Input(input) => Self::Input(input.clone().with_options(events(input.options()))),
            Self::Watch(watch) => Self::Watch(Watch { options: events(watch.options), ..watch }),
            Self::Kafka(kafka) => Self::Kafka(Subscription { events: true, ..kafka }),
        }
    }

    /// How the source is read. `None` for Kafka, which leaves nothing open.
    pub fn options(&self) -> Option<ReadOptions> {
        match self {
            Self::Input(input) => Some(input.options()),
            Self::Watch(watch) => Some(watch.options.clone()),
            Self::Kafka(_) => None,
        }
    }

    /// Whether it has no end, and can be read on from where a run stopped.
    pub fn is_endless(&self) -> bool {
        !matches!(self, Self::Input(_))
    }

    /// Whether a new job would read again all that was read before `cursor`.
    pub fn can_repeat(&self, cursor: &Cursor) -> bool {
        match self {
            Self::Input(_) => !self.is_pipe(),
            Self::Watch(watch) => watch.still_holds(cursor),
            // A new job starts at the group's offsets.
            Self::Kafka(_) => false,
        }
    }

    /// What tells this source from another of its kind. A broker's address or a password may change, so they do not count.
    ///
    /// Stored jobs hold a hash of this text, so it must not change.
    pub fn identity(&self) -> String {
        match self {
            Self::Kafka(kafka) => {
                let partitions: Vec<_> = kafka.partitions.iter().map(i32::to_string).collect();
                format!("{} [{}]", kafka.topic.name, partitions.join(", "))
            }
            _ => match self.path().and_then(|path| path.canonicalize().ok()) {
                Some(path) => format!("Some({path:?})"),
                None => "None".to_owned(),
            },
        }
    }

    /// Opens a source that is not [`files`](Self::files), at `cursor`.
    pub fn open(&self, cursor: &Cursor, warn: Warn) -> Result<(Source, Option<Acknowledge>), Error> {
        match self {
            Self::Input(input) => Ok((input.open()?, None)),
            Self::Watch(watch) => Ok((watch.open(cursor, warn)?, None)),
            #[cfg(feature = "kafka")]
            Self::Kafka(kafka) => super::kafka::open(kafka, cursor, warn).map(|(source, tell)| (source, Some(tell))),
            #[cfg(not(feature = "kafka"))]
            Self::Kafka(_) => Err(super::Place::file(&self.name()).invalid(Topic::NOT_BUILT)),
        }
    }
}
