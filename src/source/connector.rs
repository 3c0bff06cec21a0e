//! Everything that a flow can read from.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{Cursor, Error, Input, ReadOptions, Source, Watch};

/// Tells a source that all before a cursor is safely in the output.
pub type Acknowledge = Arc<dyn Fn(&Cursor) + Send + Sync>;

/// Is told of trouble that stops nothing.
pub type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// In the cursor of a source without an end: the index of the next record.
pub(super) const INDEX: &str = "index";

/// A Kafka topic, and librdkafka's settings for reaching it.
#[derive(Clone)]
pub struct Topic {
    pub name: String,
    pub settings: BTreeMap<String, String>,
}

impl Topic {
    #[cfg(not(feature = "kafka"))]
    pub const NOT_BUILT: &str = "this entrotree was built without Kafka: build it with --features kafka";

    /// Checks one of librdkafka's settings. The message never holds the value, which may be a secret.
    pub fn check_setting(key: &str, value: &str) -> Result<(), String> {
        #[cfg(feature = "kafka")]
        return super::kafka::check_setting(key, value);
        #[cfg(not(feature = "kafka"))]
        Err((Self::NOT_BUILT.to_owned(), key, value).0)
    }
}

impl fmt::Debug for Topic {
    /// The settings may hold secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Topic").field("name", &self.name).finish_non_exhaustive()
    }
}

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

    /// How the source is read.
    pub fn describe(&self) -> String {
        // Stored jobs hash this text, so the options that came later are named only when they are set.
        let unset = ", column: [], nodes: None, graphs: None, repeats: None, bipartite: false";
        match self {
            Self::Input(input) => format!("{:?}", input.options()).replace(unset, ""),
            Self::Watch(watch) => format!("watch {:?}", watch.options).replace(unset, ""),
            Self::Kafka(_) => "kafka".to_owned(),
        }
    }

    /// What tells this source from another of its kind. A broker's address or a password may change, so they do not count.
    pub fn identity(&self) -> String {
        match self {
            Self::Kafka(kafka) => format!("{} {:?}", kafka.topic.name, kafka.partitions),
            _ => format!("{:?}", self.path().and_then(|path| path.canonicalize().ok())),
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
