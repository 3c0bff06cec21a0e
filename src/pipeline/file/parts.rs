//! What each section of a pipeline file may say.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::choice::Choice;

use super::Mistake;
use super::section::{Entry, Section, Value};
use crate::flow::MAX_SHARD_BYTES;
use crate::flow::track::{Epochs, Similar};
use crate::kernel::Leaves;
use crate::pipeline::Sink;
use crate::sink::Encoding;
use crate::source::{Connector, Input, ReadOptions, Subscription, Topic, Watch};
use crate::tree::{Effort, MAX_HEIGHT, Method, TreeSettings};

/// How long a watched file must stay the same, unless it is set.
const SETTLE: Duration = Duration::from_secs(1);

pub enum Part {
    Source(Source),
    Transform(Transform),
    Sink(Sink),
    Learn(Learn),
}

#[derive(Clone)]
pub struct Source {
    pub connector: Connector,
    pub skip_bad: Option<bool>,
    pub commit_bytes: Option<u64>,
    pub commit_time: Option<Duration>,
    pub state: Option<PathBuf>,
}

/// The tree settings that are given.
#[derive(Clone, Copy, Default)]
pub struct Trees(Option<u32>, Option<Method>, Option<Effort>);

impl Trees {
    pub fn over(self, base: TreeSettings) -> TreeSettings {
        base.with(self.0, self.1, self.2)
    }

    fn read(section: &mut Section) -> Result<Self, Mistake> {
        let height = section.whole("height", 1..=MAX_HEIGHT.into())?.map(|height| height as u32);
        Ok(Self(height, section.choice("method")?, section.choice("effort")?))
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

/// A step that runs `train` or `evaluate`.
#[derive(Clone)]
pub struct Learn {
    /// The model to write. An evaluation has none.
    pub output: Option<PathBuf>,
    /// The command's options, which the command checks.
    pub options: Vec<Entry>,
}

#[derive(Clone, Copy, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum SourceType {
    Files,
    Stdin,
    Watch,
    Kafka,
}

#[derive(Clone, Copy, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum TransformType {
    Trees,
    Counts,
    Classify,
    Track,
}

#[derive(Clone, Copy, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum SinkType {
    Parquet,
    Jsonl,
    Arrow,
    Kafka,
    DeadLetters,
}

#[derive(Clone, Copy, PartialEq, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Start {
    Beginning,
    End,
}

fn type_of<T: Choice>(section: &mut Section) -> Result<T, Mistake> {
    section.choice("type").and_then(|kind| section.need("type", kind))
}

fn read_options(section: &mut Section) -> Result<ReadOptions, Mistake> {
    let (format, third_column) = (section.choice("format")?, section.choice("third_column")?);
    Ok(ReadOptions { format, third_column, header: section.flag("header")?, ..ReadOptions::default() })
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
    let (brokers, name) = (section.take("brokers"), section.needed_text("topic")?);
    let brokers = section.need("brokers", brokers.and_then(|brokers| brokers.spelled()))?;
    Topic::check_setting("bootstrap.servers", &brokers).map_err(|cause| section.wrong("type", cause))?;
    let mut settings = BTreeMap::from([("bootstrap.servers".to_owned(), brokers)]);
    match section.take("settings") {
        Some(Value::Table(entries)) => add_settings(&entries, "", &mut settings)?,
        Some(_) => return Err(section.wrong("settings", "expected a table of librdkafka's settings")),
        None => {}
    }
    Ok(Topic { name, settings })
}

fn subscription(section: &mut Section) -> Result<Subscription, Mistake> {
    let mut topic = topic(section)?;
    topic.settings.insert("group.id".into(), section.needed_text("group")?);
    let numbers = |value: Value| value.spelled()?.split(',').map(|number| number.trim().parse().ok()).collect();
    let partitions = section.take("partitions").map_or(Some(Vec::new()), numbers);
    Ok(Subscription {
        topic,
        partitions: partitions.ok_or_else(|| section.wrong("partitions", "expected a list of numbers"))?,
        starts_at_end: section.choice("start")? == Some(Start::End),
        stops_at_end: section.flag("stop_at_end")?.unwrap_or(false),
        events: false,
    })
}

pub fn source(section: &mut Section) -> Result<Part, Mistake> {
    let connector = match type_of(section)? {
        SourceType::Files => {
            Connector::Input(Input::new(section.needed_text("path")?).with_options(read_options(section)?))
        }
        SourceType::Stdin => Connector::Input(Input::new("-").with_options(read_options(section)?)),
        SourceType::Watch => Connector::Watch(Watch {
            folder: section.needed_text("path")?.into(),
            options: read_options(section)?,
            settle: section.seconds("settle_seconds")?.unwrap_or(SETTLE),
            stops_at_end: section.flag("stop_at_end")?.unwrap_or(false),
        }),
        SourceType::Kafka => Connector::Kafka(subscription(section)?),
    };
    Ok(Part::Source(Source {
        connector,
        skip_bad: section.flag("skip_bad")?,
        commit_bytes: section.whole("commit_bytes", 1..=MAX_SHARD_BYTES)?,
        commit_time: section.seconds("commit_seconds")?,
        state: section.path("state")?,
    }))
}

fn track(section: &mut Section) -> Result<Track, Mistake> {
    let (events, time) = (section.whole("epoch_events", 1..=i64::MAX as u64)?, section.positive("epoch_time")?);
    let top = section.whole("top", 1..=u16::MAX.into())?.unwrap_or(10) as usize;
    Ok(Track {
        trees: Trees::read(section)?,
        leaves: section.choice("leaves")?.unwrap_or_default(),
        model: section.path("model")?,
        epochs: Epochs::new(events, time, section.seconds("epoch_wait")?),
        window: section.positive("window")?,
        similar: section.text("similar_to")?.map(|id| Similar { id, top }),
    })
}

pub fn transform(section: &mut Section) -> Result<Part, Mistake> {
    Ok(Part::Transform(match type_of(section)? {
        TransformType::Trees => Transform::Trees(Trees::read(section)?),
        TransformType::Counts => Transform::Counts(section.choice("leaves")?.unwrap_or_default()),
        TransformType::Classify => Transform::Classify(section.needed_text("model")?.into()),
        TransformType::Track => Transform::Track(track(section)?),
    }))
}

pub fn sink(section: &mut Section) -> Result<Part, Mistake> {
    let stream = |section: &mut Section, encoding| {
        let path = section.path("path")?.filter(|path| path != "-");
        Ok(path.map_or(Sink::StandardOutput(encoding), |path| Sink::File(path, encoding)))
    };
    Ok(Part::Sink(match type_of(section)? {
        SinkType::Parquet => Sink::Table(section.needed_text("path")?.into()),
        SinkType::DeadLetters => Sink::DeadLetters(section.needed_text("path")?.into()),
        SinkType::Jsonl => stream(section, Encoding::Jsonl)?,
        SinkType::Arrow => stream(section, Encoding::Arrow)?,
        SinkType::Kafka => Sink::Kafka(topic(section)?),
    }))
}

pub fn train(section: &mut Section) -> Result<Part, Mistake> {
    Ok(Part::Learn(Learn { output: Some(section.needed_text("path")?.into()), options: section.rest() }))
}

pub fn evaluate(section: &mut Section) -> Result<Part, Mistake> {
    Ok(Part::Learn(Learn { output: None, options: section.rest() }))
}
