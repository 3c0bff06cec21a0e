//! A Kafka topic as a sink. A shard ends only when the brokers have acknowledged all its messages.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use serde::Deserialize;

use super::{Error, Outlet};
use crate::source::kafka::Complaints;
use crate::source::{Topic, Warn};

/// How long to wait for acknowledgements before looking again.
const POLL: Duration = Duration::from_millis(2);

struct Deliveries {
    complaints: Complaints,
    failure: OnceLock<KafkaError>,
}

impl ClientContext for Deliveries {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.complaints.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.complaints.error(error, reason);
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = result {
            self.failure.get_or_init(|| error.clone());
        }
    }
}

/// Sends each line of JSON as a message whose key is its `id`, so that a graph's messages stay in order.
pub struct KafkaSink {
    topic: String,
    producer: BaseProducer<Deliveries>,
}

impl KafkaSink {
    pub fn connect(topic: &Topic, warn: Warn) -> Result<Self, Error> {
        let failed = |error: KafkaError| Error::Kafka(topic.name.clone(), error.to_string());
        let config = topic.config(&[
            // It implies that all replicas acknowledge, and that a retry keeps the order.
            ("enable.idempotence", "true"),
            // The Java client's partitions, so that topics can be joined by key.
            ("partitioner", "murmur2_random"),
            ("queue.buffering.max.kbytes", "32768"),
        ]);
        let deliveries = Deliveries { complaints: Complaints::new(warn), failure: OnceLock::new() };
        let producer: BaseProducer<_> = config.create_with_context(deliveries).map_err(failed)?;
        // Polling brings out why, such as a refused password.
        topic.partitions(producer.client()).inspect_err(|_| producer.poll(50 * POLL)).map_err(failed)?;
        Ok(Self { topic: topic.name.clone(), producer })
    }

    fn poll(&self, wait: Duration) -> Result<(), Error> {
        self.producer.poll(wait);
        let failure = self.producer.context().failure.get();
        failure.map_or(Ok(()), |error| Err(Error::Kafka(self.topic.clone(), error.to_string())))
    }
}

impl Outlet<Vec<u8>> for KafkaSink {
    fn write(&self, lines: Vec<u8>) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Keyed<'a> {
            #[serde(borrow)]
            id: Cow<'a, str>,
        }
        for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            let key = serde_json::from_slice::<Keyed>(line).ok();
            let mut record = BaseRecord::to(&self.topic).payload(line);
            record.key = key.as_ref().map(|key| &*key.id);
            while let Err((error, unsent)) = self.producer.send(record) {
                if error.rdkafka_error_code() != Some(RDKafkaErrorCode::QueueFull) {
                    return Err(Error::Kafka(self.topic.clone(), error.to_string()));
                }
                self.poll(POLL)?;
                record = unsent;
            }
        }
        self.poll(Duration::ZERO)
    }

    /// Each message is acknowledged or has failed within librdkafka's `message.timeout.ms`.
    fn end_shard(&self, _: u64) -> Result<(), Error> {
        while self.producer.in_flight_count() > 0 {
            self.poll(POLL)?;
        }
        self.poll(Duration::ZERO)
    }
}
