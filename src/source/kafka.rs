//! A Kafka topic as a source.
//!
//! Partitions are assigned, not subscribed to: the offsets that count are those in the commit record, and a rebalance
//! would hand a partition to a process that has another record. The group's offsets follow each commit, for monitoring,
//! and for a job that has no record.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::OwnedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::chunk::{Cutter, INDEX};
use super::connector::Acknowledge;
use super::jsonl::Texts;
use super::meter::Meter;
use super::{Chunk, Cursor, Decoded, Error, Place, Source, Subscription};
use crate::topic::Topic;
use crate::topic::client::{self, Complaints};
use crate::warn::Warn;

const POLL: Duration = Duration::from_millis(100);

/// How often to look for new partitions.
const NOW_AND_THEN: Duration = Duration::from_secs(30);

/// Starts a partition's key in the cursor.
const PARTITION: &str = "partition ";

struct Reader {
    subscription: Subscription,
    consumer: Arc<BaseConsumer<Complaints>>,
    /// The offsets that the run began with.
    start: BTreeMap<i32, i64>,
    assigned: BTreeSet<i32>,
    /// The offsets at which partitions were assigned, until a chunk has put them into the cursor.
    unmarked: Vec<(i32, i64)>,
    listed: Instant,
    at_end: BTreeSet<i32>,
    /// Whether a partition has come to its end since the offsets were last compared with the cursor's.
    has_met_end: bool,
    /// The offsets in the cursor.
    marked: BTreeMap<i32, i64>,
    /// The first message of the next chunk, since a chunk is of one partition.
    held: Option<OwnedMessage>,
    index: u64,
}

fn offsets(cursor: &Cursor) -> BTreeMap<i32, i64> {
    cursor
        .iter()
        .filter_map(|(key, offset)| Some((key.strip_prefix(PARTITION)?.parse().ok()?, offset.as_i64()?)))
        .collect()
}

fn list(topic: &Topic, offsets: impl IntoIterator<Item = (i32, i64)>) -> KafkaResult<TopicPartitionList> {
    let entry = |(partition, offset)| ((topic.name.clone(), partition), Offset::from_raw(offset));
    TopicPartitionList::from_topic_map(&offsets.into_iter().map(entry).collect())
}

fn unreadable(topic: &Topic, cause: impl ToString) -> Error {
    Error::io(&format!("the Kafka topic {}", topic.name))(io::Error::other(cause.to_string()))
}

pub(super) fn open(subscription: &Subscription, cursor: &Cursor, warn: Warn) -> Result<(Source, Acknowledge), Error> {
    let topic = subscription.topic.clone();
    let config = topic.config(&[
        ("enable.auto.commit", "false"),
        ("auto.offset.reset", "error"),
        ("enable.partition.eof", "true"),
        // A full queue pauses fetching for this long, which by default is a second.
        ("fetch.queue.backoff.ms", "10"),
    ]);
    let consumer = config.create_with_context(Complaints::new(warn)).map_err(|error| unreadable(&topic, error))?;
    let mut reader = Reader {
        subscription: subscription.clone(),
        consumer: Arc::new(consumer),
        start: offsets(cursor),
        assigned: BTreeSet::new(),
        unmarked: Vec::new(),
        listed: Instant::now(),
        at_end: BTreeSet::new(),
        has_met_end: false,
        marked: BTreeMap::new(),
        held: None,
        index: cursor.get(INDEX).and_then(|index| index.as_u64()).unwrap_or(0),
    };
    if let Err(error) = reader.assign(subscription.starts_at_end) {
        // Polling brings out why, such as a refused password.
        reader.consumer.poll(POLL);
        return Err(unreadable(&topic, error));
    }
    let consumer = reader.consumer.clone();
    let acknowledge = move |cursor: &Cursor| {
        if let Err(error) = list(&topic, offsets(cursor)).and_then(|list| consumer.commit(&list, CommitMode::Sync)) {
            consumer.context().tell(&format!("the group's offsets are behind the output: {error}"));
        }
    };
    Ok((Source::new(reader, Meter::default(), None), Arc::new(acknowledge)))
}

impl Reader {
    /// Takes on the partitions that are not being read yet.
    fn assign(&mut self, starts_at_end: bool) -> KafkaResult<()> {
        let Subscription { topic, partitions, .. } = &self.subscription;
        let patience = topic.patience();
        let all = client::partitions(self.consumer.client(), &topic.name, patience)?;
        if partitions.iter().any(|partition| !all.contains(partition)) {
            return Err(KafkaError::MetadataFetch(Code::UnknownPartition));
        }
        let is_new = |one: &i32| !self.assigned.contains(one) && (partitions.is_empty() || partitions.contains(one));
        let new = list(topic, all.into_iter().filter(is_new).map(|partition| (partition, 0)))?;
        if new.count() == 0 {
            return Ok(());
        }
        // Once the job has a record, a partition that it lacks is new, and all of that is wanted.
        let (committed, mut starts) = (self.consumer.committed_offsets(new, patience)?, Vec::new());
        for entry in committed.elements() {
            let partition = entry.partition();
            let start = match (self.start.get(&partition), entry.offset()) {
                (Some(&offset), _) | (None, Offset::Offset(offset)) => offset,
                _ => {
                    let (first, end) = self.consumer.fetch_watermarks(&topic.name, partition, patience)?;
                    if starts_at_end && self.start.is_empty() { end } else { first }
                }
            };
            starts.push((partition, start));
        }
        let list = list(topic, starts.iter().copied())?;
        if starts_at_end && self.start.is_empty() {
            // Otherwise a restart before the first commit would begin at a later end, and miss what lies between.
            self.consumer.commit(&list, CommitMode::Sync)?;
        }
        self.consumer.incremental_assign(&list)?;
        self.assigned.extend(starts.iter().map(|start| start.0));
        self.unmarked.extend(starts);
        Ok(())
    }

    fn poll(&mut self, wait: Duration) -> Result<Option<OwnedMessage>, Error> {
        let topic = &self.subscription.topic;
        match self.consumer.poll(wait).transpose() {
            Ok(message) => return Ok(message.map(|message| message.detach())),
            Err(KafkaError::PartitionEOF(partition)) => {
                self.at_end.insert(partition);
                self.has_met_end = true;
            }
            Err(KafkaError::MessageConsumption(Code::AutoOffsetReset | Code::OffsetOutOfRange)) => {
                let cause =
                    "the committed offset is no longer in it: messages have expired unread, or it was made anew";
                return Err(unreadable(topic, cause));
            }
            Err(
                error @ (KafkaError::MessageConsumptionFatal(_)
                | KafkaError::MessageConsumption(
                    Code::TopicAuthorizationFailed | Code::BadCompression | Code::BadMessage | Code::NotImplemented,
                )),
            ) => return Err(unreadable(topic, error)),
            Err(error) => self.consumer.context().tell(&error.to_string()),
        }
        Ok(None)
    }

    fn mark(&mut self, chunk: Chunk, partition: i32, offset: i64) -> Chunk {
        self.marked.insert(partition, offset);
        chunk.marking(format!("{PARTITION}{partition}"), offset.into())
    }

    /// A chunk that commits the offsets after the last messages, which transactions take up for their own marks and for
    /// what they abort. Otherwise those would look like unread messages once they had expired.
    fn pass_gaps(&mut self) -> Result<Option<Chunk>, Error> {
        let positions = self.consumer.position().map_err(|error| unreadable(&self.subscription.topic, error))?;
        let mut chunk = None;
        for entry in positions.elements() {
            if let Offset::Offset(offset) = entry.offset()
                && self.marked.get(&entry.partition()).is_some_and(|&marked| marked < offset)
            {
                let empty = chunk.unwrap_or_else(|| Chunk::new(0, || Ok(Decoded::default())));
                chunk = Some(self.mark(empty, entry.partition(), offset));
            }
        }
        Ok(chunk)
    }
}

impl Cutter for Reader {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        if self.listed.elapsed() >= NOW_AND_THEN {
            self.assign(false).unwrap_or_else(|error| self.consumer.context().tell(&error.to_string()));
            self.listed = Instant::now();
        }
        if !self.unmarked.is_empty() {
            let unmarked = std::mem::take(&mut self.unmarked).into_iter();
            return Ok(Some(
                unmarked.fold(Chunk::idle(), |chunk, (partition, offset)| self.mark(chunk, partition, offset)),
            ));
        } else if self.held.is_none()
            && std::mem::take(&mut self.has_met_end)
            && let Some(chunk) = self.pass_gaps()?
        {
            return Ok(Some(chunk));
        } else if self.subscription.stops_at_end && self.held.is_none() && self.at_end == self.assigned {
            return Ok(None);
        }
        let Some(mut message) = self.held.take().map_or_else(|| self.poll(POLL), |held| Ok(Some(held)))? else {
            return Ok(Some(Chunk::idle()));
        };
        let (partition, mut texts) = (message.partition(), Texts { are_messages: true, ..Texts::default() });
        texts.file = format!("topic {}, partition {partition}", self.subscription.topic.name).into();
        loop {
            // A message without a value only tells compaction to forget its key.
            if let Some(payload) = message.payload() {
                texts.rows.push((
                    self.index,
                    message.offset() as u64,
                    texts.text.len()..texts.text.len() + payload.len(),
                ));
                texts.text.extend_from_slice(payload);
                self.index += 1;
            }
            self.held = if texts.text.len() < bytes { self.poll(Duration::ZERO)? } else { None };
            match self.held.take_if(|next| next.partition() == partition) {
                Some(next) => message = next,
                None => break,
            }
        }
        let events = self.subscription.events;
        let chunk = Chunk::new(texts.text.len(), move || {
            let mut decoded = texts.decode(events);
            decoded.origin.offsets = std::mem::take(&mut decoded.origin.lines);
            let rejected = decoded.rejected.iter_mut().map(|rejection| &mut rejection.place);
            let places = rejected.chain(decoded.events.iter_mut().map(|event| &mut event.origin.place));
            places.for_each(|Place { line, offset, .. }| *offset = line.take());
            Ok(decoded)
        });
        Ok(Some(self.mark(chunk, partition, message.offset() + 1).marking(INDEX, self.index.into())))
    }
}
