//! Kafka on loopback, without TLS or SASL: against librdkafka's mock cluster, and against Tansu, an independent broker.
//!
//! Only the mock can be made to fail, or takes transactions.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::Value;

use crate::common::{Run, run_piped};
use crate::place::{Place, events};
use crate::servers::{Server, free_port};
use crate::streams::{Process, column, model, molecules, wait_until};

const PATIENCE: Duration = Duration::from_secs(30);

const PIPELINE: &str = r#"
[sources.in]
type = "kafka"
brokers = "BROKERS"
topic = "graphs"
group = "entrotree"
stop_at_end = true
commit_bytes = 20_000
settings = { fetch.wait.max.ms = 5 }

[transforms]
answers = { type = "classify", input = "in", model = "MODEL" }

[sinks]
table = { type = "parquet", input = "answers", path = "out/table" }
letters = { type = "dead_letters", input = "answers", path = "out/letters" }
topic = { type = "kafka", input = "answers", brokers = "BROKERS", topic = "predictions" }
"#;

enum Broker {
    Mock(MockCluster<'static, DefaultProducerContext>),
    Tansu { _server: Server },
}

struct Kafka {
    broker: Broker,
    address: String,
    partitions: i32,
}

const TOPICS: [&str; 2] = ["graphs", "predictions"];

/// Makes two tests of each function, which takes the way to start a broker.
macro_rules! on_both_brokers {
    ($($name:ident),*) => {
        mod mock {
            $(#[test] fn $name() { super::$name(super::Kafka::mock) })*
        }
        mod tansu {
            $(#[test] #[ignore = "needs tansu"] fn $name() { super::$name(super::Kafka::tansu) })*
        }
    };
}

on_both_brokers!(
    the_example_classifies_a_topic_and_goes_on_where_it_stopped,
    after_kills_parquet_has_each_graph_once_and_the_topic_at_least_once,
    events_in_a_topic_are_tracked_across_runs,
    a_misspelt_topic_is_not_created,
    a_message_may_be_a_molecule
);

impl Kafka {
    fn mock(partitions: i32) -> Self {
        let cluster = MockCluster::new(1).unwrap();
        TOPICS.iter().for_each(|topic| cluster.create_topic(topic, partitions, 1).unwrap());
        Self { address: cluster.bootstrap_servers(), broker: Broker::Mock(cluster), partitions }
    }

    fn tansu(partitions: i32) -> Self {
        let port = free_port();
        let address = format!("127.0.0.1:{port}");
        let url = format!("tcp://{address}");
        let mut command = Command::new("tansu");
        let server =
            Server::start(command.args(["broker", "--listener-url", &url, "--advertised-listener-url", &url]), port);
        for topic in TOPICS {
            let arguments = ["topic", "create", topic, "--broker", &url, "--partitions", &partitions.to_string()];
            Run::from(Command::new("tansu").args(arguments).output().unwrap()).ok();
        }
        Self { broker: Broker::Tansu { _server: server }, address, partitions }
    }

    fn faults(&self) -> &MockCluster<'static, DefaultProducerContext> {
        let Broker::Mock(cluster) = &self.broker else { panic!("only the mock can be made to fail") };
        cluster
    }

    fn config(&self) -> ClientConfig {
        ClientConfig::new().set("bootstrap.servers", &self.address).clone()
    }

    fn place(&self, pipeline: &str) -> Place {
        Place::new().with("job.toml", &pipeline.replace("BROKERS", &self.address))
    }

    /// Deals the messages out to the partitions. An empty one is sent without a value.
    fn send(&self, messages: &[String]) {
        // Tansu gives nothing to a consumer that starts in the middle of a batch.
        let batch = if let Broker::Tansu { .. } = self.broker { "1" } else { "10000" };
        let producer: BaseProducer =
            self.config().set("compression.type", "zstd").set("batch.num.messages", batch).create().unwrap();
        for (message, partition) in messages.iter().zip((0..self.partitions).cycle()) {
            let mut record = BaseRecord::to("graphs").partition(partition).key("key");
            record.payload = Some(message).filter(|message| !message.is_empty());
            producer.send(record).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
    }

    fn consumer(&self, topic: &str) -> (BaseConsumer, TopicPartitionList) {
        let mut all = TopicPartitionList::new();
        (0..self.partitions).for_each(|one| all.add_partition_offset(topic, one, Offset::Beginning).unwrap());
        let mut config = self.config();
        config.set("group.id", "entrotree").set("enable.auto.commit", "false").set("enable.partition.eof", "true");
        (config.set("fetch.wait.max.ms", "5").create().unwrap(), all)
    }

    /// The number of messages that the group has committed.
    fn committed(&self) -> usize {
        let (consumer, all) = self.consumer("graphs");
        let offsets = consumer.committed_offsets(all, PATIENCE).unwrap();
        offsets.elements().iter().map(|entry| entry.offset().to_raw().unwrap().max(0) as usize).sum()
    }

    fn predictions(&self) -> Vec<Value> {
        let ((consumer, all), mut rows, mut ended) = (self.consumer("predictions"), Vec::new(), 0);
        consumer.assign(&all).unwrap();
        while ended < self.partitions {
            match consumer.poll(PATIENCE).unwrap() {
                Err(KafkaError::PartitionEOF(_)) => ended += 1,
                message => {
                    let message = message.unwrap();
                    let row: Value = serde_json::from_slice(message.payload().unwrap()).unwrap();
                    assert_eq!(message.key().unwrap(), row["id"].as_str().unwrap().as_bytes());
                    rows.push(row);
                }
            }
        }
        rows
    }
}

fn sorted(rows: Vec<Value>) -> Vec<String> {
    // Only a stream's rows name their model.
    let unnamed = |mut row: Value| {
        row.as_object_mut().unwrap().remove("model");
        row.to_string()
    };
    let mut rows: Vec<_> = rows.into_iter().map(unnamed).collect();
    rows.sort();
    rows
}

fn classified(lines: &[String]) -> Vec<String> {
    sorted(run_piped(&["classify", model()], lines.concat().as_bytes()).ok().json_lines())
}

fn the_example_classifies_a_topic_and_goes_on_where_it_stopped(start: fn(i32) -> Kafka) {
    let (kafka, place, lines) = (start(3), crate::examples::root(), molecules(300, 1));
    let mut command = place.command("run pipelines/kafka.toml --commit-seconds 0.05");
    command.env("KAFKA_BROKERS", &kafka.address).env("MODEL", model());
    let indented = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&lines[0]).unwrap()).unwrap();
    kafka.send(&[indented, "not a\ngraph".into(), String::new()]);
    for (new, all) in [(&lines[1..100], 100), (&lines[100..], 300)] {
        let process = Process::of(&mut command);
        kafka.send(new);
        wait_until("the rows are there", || place.table("out/kafka/predictions").len() >= all);
        process.signal(libc::SIGTERM);
        process.wait().ends(3, &[]);
        assert_eq!(kafka.committed(), all + 2);
    }
    assert_eq!(sorted(place.table("out/kafka/predictions")), classified(&lines));
    assert_eq!(sorted(kafka.predictions()), classified(&lines));
    let letters = place.table("out/kafka/rejected");
    assert_eq!(column(&letters, "source"), ["topic graphs, partition 1"]);
    assert_eq!((&letters[0]["position"], &letters[0]["bytes"]), (&0.into(), &"6e6f7420610a6772617068".into()));
}

fn after_kills_parquet_has_each_graph_once_and_the_topic_at_least_once(start: fn(i32) -> Kafka) {
    let (kafka, lines) = (start(3), molecules(900, 2));
    let place = kafka.place(PIPELINE);
    kafka.send(&lines);
    let mut kills = 0;
    while place.faulty("run job.toml", "KILL_AT", 9 + 5 * kills).output().unwrap().status.code().is_none() {
        kills += 1;
        assert!(kafka.committed() <= place.table("out/table").len(), "offsets are ahead of the output");
    }
    assert!(kills > 4);
    assert_eq!(sorted(place.table("out/table")), classified(&lines));
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(sorted(kafka.predictions()))), classified(&lines));
}

#[test]
fn without_a_sink_on_disk_offsets_follow_the_acknowledged_messages() {
    let (kafka, lines) = (Kafka::mock(1), molecules(20, 3));
    let pipeline: String = PIPELINE.split_inclusive('\n').filter(|line| !line.contains("out/")).collect();
    let place = kafka.place(&pipeline);
    kafka.send(&lines[..15]);
    kafka
        .faults()
        .request_errors(RDKafkaApiKey::Produce, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED]);
    place.run("run job.toml").ends(1, &["cannot write to the Kafka topic predictions"]);
    assert_eq!(kafka.committed(), 0);
    place.run("run job.toml").ends(0, &["15 graphs"]);
    kafka.send(&lines[15..]);
    place.run("run job.toml").ends(0, &[" 5 graphs"]);
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(sorted(kafka.predictions()))), classified(&lines));
}

#[test]
fn a_broker_that_goes_away_is_waited_for() {
    let (kafka, lines) = (Kafka::mock(1), molecules(20, 4));
    let place = kafka.place(&PIPELINE.replace("stop_at_end = true", "commit_seconds = 0.01"));
    kafka.send(&lines[..10]);
    let process = place.start("run job.toml");
    wait_until("the first rows are there", || place.table("out/table").len() == 10);
    kafka.faults().broker_down(1).unwrap();
    process.says("warning: Kafka");
    kafka.faults().broker_up(1).unwrap();
    kafka.send(&lines[10..]);
    wait_until("the others are there", || place.table("out/table").len() >= 20);
    assert_eq!(sorted(place.table("out/table")), classified(&lines));
}

fn events_in_a_topic_are_tracked_across_runs(start: fn(i32) -> Kafka) {
    let (kafka, all) = (start(1), events(100));
    let source = PIPELINE.split("[transforms]").next().unwrap();
    let rest = "state = 'state'\n[transforms.t]\ntype = 'track'\ninput = 'in'\nepoch_events = 1\n[sinks.o]\ntype = 'jsonl'\ninput = 't'";
    let (place, mut printed) = (kafka.place(&format!("{source}{rest}")).with("all.jsonl", &all), String::new());
    for lines in Vec::from_iter(all.lines().map(String::from)).chunks(70) {
        kafka.send(lines);
        printed += &place.run("run job.toml").ends(3, &["partition 0, offset"]).stdout;
    }
    assert_eq!(printed, place.run("track all.jsonl --epoch-events 1").stdout);
}

#[test]
fn a_row_over_the_message_limit_goes_to_the_dead_letters() {
    let long = |line: &str| line.replacen("\"g2\"", &format!("\"{}\"", "x".repeat(900)), 1);
    let lines: Vec<_> = molecules(5, 1).iter().map(|line| long(line)).collect();
    // The producer's own limit, and then a lower one that only the broker knows.
    for is_known in [true, false] {
        let kafka = Kafka::mock(1);
        let settings = if is_known { ", settings = { message.max.bytes = 1000 } }" } else { " }" };
        let place = kafka.place(&PIPELINE.replace("\"predictions\" }", &format!("\"predictions\"{settings}")));
        let answers =
            [RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR, RDKafkaRespErr::RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE];
        kafka.send(&lines);
        if !is_known {
            kafka.faults().request_errors(RDKafkaApiKey::Produce, &answers);
        }
        place.run("run job.toml").ends(3, &["offset 1", "over the message limit of the topic predictions"]);
        assert_eq!(column(&kafka.predictions(), "id"), ["g1", "g3", "g4", "g5"]);
        assert_eq!(column(&place.table("out/letters"), "index"), [1]);
        assert_eq!(kafka.committed(), 5);
    }
}

#[test]
fn the_offsets_that_transactions_take_up_are_committed_too() {
    let kafka = Kafka::mock(1);
    let place = kafka.place(PIPELINE);
    let producer: BaseProducer = kafka.config().set("transactional.id", "writer").create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    for line in &molecules(3, 1) {
        producer.begin_transaction().unwrap();
        producer.send(BaseRecord::to("graphs").partition(0).key("key").payload(line)).unwrap();
        producer.flush(PATIENCE).unwrap();
        producer.commit_transaction(PATIENCE).unwrap();
        place.run("run job.toml").ok();
        // So no offset is left that could expire unread.
        let (_, end) = kafka.consumer("graphs").0.fetch_watermarks("graphs", 0, PATIENCE).unwrap();
        assert_eq!(kafka.committed() as i64, end);
    }
    assert_eq!(kafka.committed(), 6);
    assert_eq!(column(&place.table("out/table"), "id"), ["g1", "g2", "g3"]);
}

fn a_misspelt_topic_is_not_created(start: fn(i32) -> Kafka) {
    let kafka = start(1);
    kafka.send(&molecules(1, 1));
    for (topic, slip) in [("\"predictions\"", "predicitons"), ("\"graphs\"", "grpahs")] {
        let place = kafka.place(&PIPELINE.replace(topic, &format!("{slip:?}")));
        place.run("run job.toml").ends(1, &[slip, "Unknown topic"]);
    }
    assert_eq!(kafka.consumer("graphs").0.fetch_metadata(None, PATIENCE).unwrap().topics().len(), 2);
}

#[test]
fn wrong_settings_are_named_and_secrets_are_not() {
    let kafka = Kafka::mock(1);
    let with = |settings: &str| {
        let place = kafka.place(&PIPELINE.replace("fetch.wait.max.ms = 5", settings));
        let result = Run::from(place.command("run job.toml").env("SECRET", "hunter2").output().unwrap());
        assert!(!result.stderr.contains("hunter2"), "{}", result.stderr);
        result
    };
    with("sasl.pasword = '${SECRET}'").ends(1, &["line 9", "sasl.pasword", "No such"]);
    with("security.protocol = '${SECRET}'").ends(1, &["line 9", "security.protocol"]);
    with("'enable.auto.commit' = true").ends(1, &["line 9", "cannot be set"]);
    // The mock speaks no TLS, so this shows that it is built in, tried, and given up in time.
    let secure = "security.protocol = 'sasl_ssl', sasl.mechanism = 'SCRAM-SHA-512', sasl.username = 'u', sasl.password = '${SECRET}'";
    with(&format!("{secure}, socket.timeout.ms = 1000, fetch.wait.max.ms = 0"))
        .ends(1, &["cannot read the Kafka topic graphs", "SSL"]);
    kafka.faults().topic_error("graphs", RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART).unwrap();
    with("").ends(1, &["cannot read the Kafka topic graphs", "Unknown topic"]);
}

fn a_message_may_be_a_molecule(start: fn(i32) -> Kafka) {
    let kafka = start(1);
    let place =
        kafka.place(&PIPELINE.replace(r#""classify", input = "in", model = "MODEL""#, r#""trees", input = "in""#));
    kafka.send(&[crate::molecules::RECORD, "CCO b", "C1CC", r#"{"id": "c", "smiles": "CCO"}"#].map(String::from));
    place.run("run job.toml").ends(3, &["offset 2", "unmatched ring closure"]);
    assert_eq!(column(&place.table("out/table"), "id"), ["a", "b", "c"]);
    assert_eq!(column(&kafka.predictions(), "num_edges"), [2; 3]);
}
