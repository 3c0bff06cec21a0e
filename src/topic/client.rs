//! What a consumer and a producer of librdkafka have in common.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::ClientConfig;
use rdkafka::client::{Client, ClientContext};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use crate::sync::lock;
use crate::warn::Warn;

/// How often to repeat a warning.
const NOW_AND_THEN: Duration = Duration::from_secs(30);

/// Settings that would break the guarantees, and why.
const FIXED: [(&str, &str); 4] = [
    ("enable.auto.commit", "offsets are committed after the output"),
    ("auto.offset.reset", "use `start`; messages that have expired unread are an error"),
    ("enable.partition.eof", "use `stop_at_end`"),
    ("transactional.id", "the sink writes no transactions"),
];

pub(super) fn check_setting(key: &str, value: &str) -> Result<(), String> {
    if let Some((_, why)) = FIXED.iter().find(|(fixed, _)| *fixed == key) {
        return Err(format!("it cannot be set: {why}"));
    }
    ClientConfig::new().set(key, value).create_native_config().map(drop).map_err(|error| match error {
        KafkaError::ClientConfig(_, cause, ..) if !cause.contains(value) || cause.contains("No such") => cause,
        _ => "librdkafka does not take this value".to_owned(),
    })
}

/// Passes librdkafka's complaints on, such as that a broker is down. It retries by itself.
pub struct Complaints {
    warn: Warn,
    last: Mutex<Option<Instant>>,
}

impl Complaints {
    pub fn new(warn: Warn) -> Self {
        Self { warn, last: Mutex::default() }
    }

    pub fn tell(&self, complaint: &str) {
        let mut last = lock(&self.last);
        if last.is_none_or(|last| last.elapsed() >= NOW_AND_THEN) {
            *last = Some(Instant::now());
            (self.warn)(&format!("Kafka: {complaint}"));
        }
    }
}

impl ClientContext for Complaints {
    fn log(&self, level: rdkafka::config::RDKafkaLogLevel, _: &str, message: &str) {
        if level as i32 <= rdkafka::config::RDKafkaLogLevel::Error as i32 {
            self.tell(message);
        }
    }

    fn error(&self, _: KafkaError, reason: &str) {
        self.tell(reason);
    }
}

impl ConsumerContext for Complaints {}

/// The partitions of the topic `name`, which must exist.
pub fn partitions<C: ClientContext>(client: &Client<C>, name: &str, patience: Duration) -> KafkaResult<Vec<i32>> {
    let metadata = client.fetch_metadata(Some(name), patience)?;
    let topic = metadata.topics().first().ok_or(KafkaError::MetadataFetch(Code::UnknownTopic))?;
    match topic.error() {
        Some(error) => Err(KafkaError::MetadataFetch(error.into())),
        None => Ok(topic.partitions().iter().map(|partition| partition.id()).collect()),
    }
}
