//! A Kafka topic as a sink. A shard ends only when the brokers have acknowledged all its messages.

use std::borrow::Cow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use serde::Deserialize;

use super::{Error, Messages, Refusal};
use crate::sync::lock;
use crate::topic::Topic;
use crate::topic::client::{self, Complaints};
use crate::warn::Warn;

/// How long to wait for acknowledgements before looking again.
const POLL: Duration = Duration::from_millis(2);

struct Deliveries {
    complaints: Complaints,
    failure: Mutex<Option<KafkaError>>,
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
            lock(&self.failure).get_or_insert_with(|| error.clone());
        }
    }
}

/// Sends each line of JSON as a message whose key is its `id`, so that a graph's messages stay in order.
pub struct KafkaSink {
    topic: String,
    producer: BaseProducer<Deliveries>,
    /// The size of the largest message that the brokers have taken. They do not tell a producer their limit.
    largest: AtomicUsize,
}

impl KafkaSink {
    pub fn connect(topic: &Topic, warn: Warn) -> Result<Self, Error> {
        let failed = |error: KafkaError| Error::Kafka(topic.name.clone(), error.to_string());
        let config = topic.config(&[
            // It implies that all replicas acknowledge, and that a retry keeps the order.
            ("enable.idempotence", "true"),
            // The Java client's partitions, so that topics can be joined by key.
            ("partitioner", "murmur2_random"),
            // A batch over the topic's limit fails whole. This is the Java client's size, which every topic takes.
            ("batch.size", "16384"),
            ("queue.buffering.max.kbytes", "32768"),
        ]);
        let deliveries = Deliveries { complaints: Complaints::new(warn), failure: Mutex::default() };
        let producer: BaseProducer<_> = config.create_with_context(deliveries).map_err(failed)?;
        // Polling brings out why, such as a refused password.
        client::partitions(producer.client(), &topic.name, topic.patience())
            .inspect_err(|_| producer.poll(50 * POLL))
            .map_err(failed)?;
        Ok(Self { topic: topic.name.clone(), producer, largest: AtomicUsize::new(0) })
    }

    fn poll(&self, wait: Duration) -> KafkaResult<()> {
        self.producer.poll(wait);
        lock(&self.producer.context().failure).take().map_or(Ok(()), Err)
    }

    /// Each message is acknowledged or has failed within librdkafka's `message.timeout.ms`.
    fn wait(&self) -> KafkaResult<()> {
        while self.producer.in_flight_count() > 0 {
            self.poll(POLL)?;
        }
        self.poll(Duration::ZERO)
    }

    fn enqueue(&self, key: Option<&str>, line: &[u8]) -> KafkaResult<()> {
        let mut record = BaseRecord::to(&self.topic).payload(line);
        record.key = key;
        while let Err((error, unsent)) = self.producer.send(record) {
            if error.rdkafka_error_code() != Some(Code::QueueFull) {
                return Err(error);
            }
            self.poll(POLL)?;
            record = unsent;
        }
        Ok(())
    }

    /// Says whether the message was taken. One that is larger than any before goes alone, so that a refusal is its own.
    fn offer(&self, key: Option<&str>, line: &[u8]) -> KafkaResult<bool> {
        let size = key.map_or(0, str::len) + line.len();
        if size <= self.largest.load(Relaxed) {
            return self.enqueue(key, line).map(|()| true);
        }
        self.wait()?;
        match self.enqueue(key, line).and_then(|()| self.wait()) {
            Ok(()) => self.largest.store(size, Relaxed),
            Err(KafkaError::MessageProduction(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge)) => {
                return Ok(false);
            }
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    fn failed(&self, error: KafkaError) -> Error {
        Error::Kafka(self.topic.clone(), error.to_string())
    }
}

impl Messages for KafkaSink {
    fn send(&self, lines: &[u8]) -> Result<Vec<Refusal>, Error> {
        #[derive(Deserialize)]
        struct Keyed<'a> {
            #[serde(borrow)]
            id: Cow<'a, str>,
        }
        let mut refusals = Vec::new();
        for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            let id = serde_json::from_slice::<Keyed>(line).ok().map(|keyed| keyed.id);
            if !self.offer(id.as_deref(), line).map_err(|error| self.failed(error))? {
                let receiver = format!("topic {}", self.topic);
                let cause = format!("its row of {} bytes is over the message limit of the {receiver}", line.len());
                refusals.push(Refusal { receiver, id: id.map(Cow::into_owned), cause, line: line.to_vec() });
            }
        }
        self.poll(Duration::ZERO).map_err(|error| self.failed(error))?;
        Ok(refusals)
    }

    fn flush(&self) -> Result<(), Error> {
        self.wait().map_err(|error| self.failed(error))
    }
}
