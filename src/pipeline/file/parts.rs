//! What the sections for sources, transforms and sinks may say. Each struct's fields are keys.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::learn::Learn;
use super::mistake::Mistake;
use super::numbers::{Positive, UpTo};
use super::section::Section;
use crate::flow::MAX_SHARD_BYTES;
use crate::flow::track::{Epochs, Similar};
use crate::kernel::Leaves;
use crate::options::{Entry, Value};
use crate::pipeline::Sink;
use crate::sink::Encoding;
use crate::source::{Connector, Input, ReadOptions, Subscription, Watch};
use crate::topic::Topic;
use crate::tree::{Effort, MAX_HEIGHT, Method, TreeSettings};

/// How long a watched file must stay the same, unless it is set.
const SETTLE: Duration = Duration::from_secs(1);

pub enum Part {
    Source(Source),
    Transform(Transform),
    Sink(Sink),
    Learn(Box<Learn>),
}

#[derive(Clone)]
pub struct Source {
    pub connector: Connector,
    pub handling: Handling,
}

impl Source {
    /// The key and path of each table that describes its nodes or graphs.
    pub fn side_tables(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let options = match &self.connector {
            Connector::Input(input) => input.options(),
            Connector::Watch(watch) => watch.options.clone(),
            Connector::Kafka(_) => ReadOptions::default(),
        };
        [("nodes", options.nodes), ("graphs", options.graphs)].into_iter().filter_map(|(key, path)| Some((key, path?)))
    }
}

/// The keys that every source takes.
#[derive(Clone, Deserialize)]
pub struct Handling {
    pub skip_bad: Option<bool>,
    pub commit_bytes: Option<UpTo<MAX_SHARD_BYTES>>,
    pub commit_seconds: Option<Positive>,
    pub state: Option<PathBuf>,
}

/// The tree settings that are given.
#[derive(Clone, Copy, Deserialize)]
pub struct Trees {
    height: Option<UpTo<{ MAX_HEIGHT as u64 }>>,
    method: Option<Method>,
    effort: Option<Effort>,
}

impl Trees {
    pub fn over(self, base: TreeSettings) -> TreeSettings {
        base.with(self.height.map(|height| height.0 as u32), self.method, self.effort)
    }
}

#[derive(Clone)]
pub enum Transform {
    Trees(Trees),
    Counts(Leaves),
    Classify(PathBuf),
    Track(Track),
}

#[derive(Clone)]
pub struct Track {
    pub trees: Trees,
    pub leaves: Leaves,
    pub model: Option<PathBuf>,
    pub epochs: Epochs,
    pub window: Option<f64>,
    pub similar: Option<Similar>,
}

#[derive(Deserialize)]
struct Typed<T> {
    r#type: T,
}

#[derive(Deserialize)]
struct Located {
    path: PathBuf,
}

#[derive(Deserialize)]
struct Labelling {
    #[serde(default)]
    leaves: Leaves,
}

#[derive(Deserialize)]
struct Ending {
    #[serde(default)]
    stop_at_end: bool,
}

fn path(section: &mut Section) -> Result<PathBuf, Mistake> {
    Ok(section.read::<Located>()?.path)
}

fn read_options(section: &mut Section) -> Result<ReadOptions, Mistake> {
    let options = section.read()?;
    // That follows from whether a track transform reads the source.
    section.forbid("events");
    Ok(options)
}

/// Adds librdkafka's settings. TOML takes an unquoted `sasl.username` for a table in a table.
fn add_settings(entries: &[Entry], prefix: &str, settings: &mut BTreeMap<String, String>) -> Result<(), Mistake> {
    for Entry { key, line, value } in entries {
        let key = format!("{prefix}{key}");
        if let Value::Table(entries) = value {
            add_settings(entries, &format!("{key}."), settings)?;
            continue;
        }
        let value = value.spelled().unwrap_or_default();
        Topic::check_setting(&key, &value).map_err(|cause| Mistake::new(*line, format!("`{key}`: {cause}")))?;
        settings.insert(key, value);
    }
    Ok(())
}

fn topic(section: &mut Section) -> Result<Topic, Mistake> {
    #[derive(Deserialize)]
    struct Keys {
        brokers: Vec<String>,
        topic: String,
    }
    let keys: Keys = section.read()?;
    let brokers = keys.brokers.join(",");
    Topic::check_setting("bootstrap.servers", &brokers).map_err(|cause| section.wrong("type", cause))?;
    let mut settings = BTreeMap::from([("bootstrap.servers".to_owned(), brokers)]);
    match section.raw("settings") {
        Some(Value::Table(entries)) => add_settings(&entries, "", &mut settings)?,
        Some(_) => return Err(section.wrong("settings", "expected a table of librdkafka's settings")),
        None => {}
    }
    Ok(Topic { name: keys.topic, settings })
}

fn subscription(section: &mut Section) -> Result<Subscription, Mistake> {
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Start {
        Beginning,
        End,
    }
    #[derive(Deserialize)]
    struct Keys {
        group: String,
        #[serde(default)]
        partitions: Vec<i32>,
        start: Option<Start>,
    }
    let mut topic = topic(section)?;
    let keys: Keys = section.read()?;
    topic.settings.insert("group.id".into(), keys.group);
    Ok(Subscription {
        topic,
        partitions: keys.partitions,
        starts_at_end: keys.start == Some(Start::End),
        stops_at_end: section.read::<Ending>()?.stop_at_end,
        events: false,
    })
}

fn watch(section: &mut Section) -> Result<Watch, Mistake> {
    #[derive(Deserialize)]
    struct Keys {
        settle_seconds: Option<Positive>,
    }
    Ok(Watch {
        folder: path(section)?,
        options: read_options(section)?,
        settle: section.read::<Keys>()?.settle_seconds.map_or(SETTLE, Positive::seconds),
        stops_at_end: section.read::<Ending>()?.stop_at_end,
    })
}

pub fn source(section: &mut Section) -> Result<Part, Mistake> {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Type {
        Files,
        Stdin,
        Watch,
        Kafka,
    }
    let connector = match section.read::<Typed<Type>>()?.r#type {
        Type::Files => Connector::Input(Input::new(path(section)?).with_options(read_options(section)?)),
        Type::Stdin => Connector::Input(Input::new("-").with_options(read_options(section)?)),
        Type::Watch => Connector::Watch(watch(section)?),
        Type::Kafka => Connector::Kafka(subscription(section)?),
    };
    Ok(Part::Source(Source { connector, handling: section.read()? }))
}

fn track(section: &mut Section) -> Result<Track, Mistake> {
    #[derive(Deserialize)]
    struct Keys {
        model: Option<PathBuf>,
        epoch_events: Option<UpTo<{ i64::MAX as u64 }>>,
        epoch_time: Option<Positive>,
        epoch_wait: Option<Positive>,
        window: Option<Positive>,
        similar_to: Option<String>,
        top: Option<UpTo<{ u16::MAX as u64 }>>,
    }
    let keys: Keys = section.read()?;
    let top = keys.top.map_or(10, |top| top.0 as usize);
    Ok(Track {
        trees: section.read()?,
        leaves: section.read::<Labelling>()?.leaves,
        model: keys.model,
        epochs: Epochs::new(
            keys.epoch_events.map(|events| events.0),
            keys.epoch_time.map(|time| time.0),
            keys.epoch_wait.map(Positive::seconds),
        ),
        window: keys.window.map(|window| window.0),
        similar: keys.similar_to.map(|id| Similar { id, top }),
    })
}

pub fn transform(section: &mut Section) -> Result<Part, Mistake> {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Type {
        Trees,
        Counts,
        Classify,
        Track,
    }
    #[derive(Deserialize)]
    struct Classifying {
        model: PathBuf,
    }
    Ok(Part::Transform(match section.read::<Typed<Type>>()?.r#type {
        Type::Trees => Transform::Trees(section.read()?),
        Type::Counts => Transform::Counts(section.read::<Labelling>()?.leaves),
        Type::Classify => Transform::Classify(section.read::<Classifying>()?.model),
        Type::Track => Transform::Track(track(section)?),
    }))
}

/// A file, or without a path standard output.
fn stream(section: &mut Section, encoding: Encoding) -> Result<Sink, Mistake> {
    #[derive(Deserialize)]
    struct Keys {
        path: Option<PathBuf>,
    }
    let path = section.read::<Keys>()?.path.filter(|path| path != "-");
    Ok(path.map_or(Sink::StandardOutput(encoding), |path| Sink::File(path, encoding)))
}

pub fn sink(section: &mut Section) -> Result<Part, Mistake> {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Type {
        Parquet,
        Jsonl,
        Arrow,
        Kafka,
        DeadLetters,
    }
    Ok(Part::Sink(match section.read::<Typed<Type>>()?.r#type {
        Type::Parquet => Sink::Table(path(section)?),
        Type::DeadLetters => Sink::DeadLetters(path(section)?),
        Type::Jsonl => stream(section, Encoding::Jsonl)?,
        Type::Arrow => stream(section, Encoding::Arrow)?,
        Type::Kafka => Sink::Kafka(topic(section)?),
    }))
}
