//! Object storage, against MinIO on loopback.

use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ObjectStore, ObjectStoreExt};
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use crate::cluster::{hosts, member};
use crate::common::{Run, sample};
use crate::place::{CLASSIFY, CONVERT, Contents, Place, TRACK, graphs};
use crate::servers::{Server, free_port, unreliable_relay};
use crate::streams::{Process, wait_until};

const KEY: &str = "key-for-tests";
const SECRET: &str = "secret-for-tests";

struct Bucket {
    place: Place,
    port: u16,
    objects: AmazonS3,
    runtime: tokio::runtime::Runtime,
    _server: Server,
    _data: TempDir,
}

/// The same command line, with its input and output in the bucket.
fn in_bucket(line: &str) -> String {
    let word = |word: &str| match word {
        "graphs.jsonl" | "events.jsonl" | "out" => format!("s3://bucket/{word}"),
        _ => word.to_owned(),
    };
    line.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

impl Bucket {
    /// It holds the inputs of its place.
    fn new() -> Self {
        let data = tempfile::tempdir().unwrap();
        std::fs::create_dir(data.path().join("bucket")).unwrap();
        let port = free_port();
        let mut command = Command::new("minio");
        command.args(["server", "--address", &format!("127.0.0.1:{port}"), "--certs-dir"]);
        command.arg(data.path().join(".certs")).arg(data.path());
        command.envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)]);
        command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CI_CD", "on")]);
        let objects = AmazonS3Builder::new()
            .with_endpoint(format!("http://127.0.0.1:{port}"))
            .with_allow_http(true)
            .with_access_key_id(KEY)
            .with_secret_access_key(SECRET)
            .with_bucket_name("bucket");
        let bucket = Self {
            place: Place::with_inputs(),
            port,
            objects: objects.build().unwrap(),
            runtime: tokio::runtime::Runtime::new().unwrap(),
            _server: Server::start(&mut command, port),
            _data: data,
        };
        ["graphs.jsonl", "events.jsonl"].into_iter().for_each(|name| bucket.upload(name));
        bucket
    }

    fn put(&self, name: &str, bytes: Vec<u8>) {
        self.runtime.block_on(self.objects.put(&name.into(), bytes.into())).unwrap();
    }

    fn upload(&self, name: &str) {
        self.put(name, std::fs::read(self.place.path(name)).unwrap());
    }

    fn get(&self, name: &str) -> Vec<u8> {
        self.runtime.block_on(async { self.objects.get(&name.into()).await?.bytes().await }).unwrap().into()
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let listed = self.objects.list(Some(&folder.into())).map_ok(|object| object.location.to_string());
        self.runtime.block_on(listed.try_collect()).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.place.command(line);
        command.env_clear().env("ORT_DISABLE_TELEMETRY", "1").envs(std::env::var_os("HOME").map(|home| ("HOME", home)));
        command.envs([("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", SECRET), ("AWS_ALLOW_HTTP", "true")]);
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.port));
        command
    }

    fn run(&self, line: &str) -> Run {
        self.command(line).output().unwrap().into()
    }

    fn start(&self, line: &str) -> Process {
        Process::of(&mut self.command(line))
    }

    /// Compares the bucket's `out`, and removes it.
    #[track_caller]
    fn held(&self, expected: &Contents, when: &str) {
        for name in self.names("out") {
            let bytes = self.get(&name);
            // Rejected records name their input.
            let local = |text: &str| text.replace("s3://bucket/", "").into_bytes();
            self.place.write(&name, str::from_utf8(&bytes).map_or(bytes.clone(), local));
            self.runtime.block_on(self.objects.delete(&name.into())).unwrap();
        }
        self.place.holds(expected, when);
        self.place.remove("out");
    }
}

#[test]
#[ignore = "needs minio"]
fn jobs_in_a_bucket_equal_local_ones_even_if_requests_are_lost() {
    let mut bucket = Bucket::new();
    let (relay, faults) = unreliable_relay(bucket.port);
    for line in [CONVERT, CLASSIFY, TRACK] {
        let expected = bucket.place.undisturbed(line);
        for port in [relay, bucket.port] {
            bucket.port = port;
            bucket.run(&in_bucket(line)).ends(3, &[]);
            let left = bucket.names("out").into_iter().find(|name| name.contains("/_s") || name.ends_with("_lock"));
            assert_eq!(left, None);
            bucket.run("verify s3://bucket/out").ok();
            bucket.held(&expected, line);
        }
    }
    assert!(faults.load(SeqCst) > 10);
    assert!(!bucket.place.path("s3:").exists());
}

#[test]
#[ignore = "needs minio"]
fn models_and_their_shards_live_in_a_bucket() {
    let bucket = Bucket::new();
    bucket.put("in/molecules.jsonl", std::fs::read(sample("molecules.jsonl")).unwrap());
    std::fs::copy(sample("molecules.jsonl"), bucket.place.path("molecules.jsonl")).unwrap();
    bucket.run("convert s3://bucket/in/ -o s3://bucket/trees").ok();
    bucket.run("convert molecules.jsonl -o trees").ok();
    for options in ["--model wl-et --height 3", "--model etl --epochs 2 --device cpu", "--model auto"] {
        bucket.place.run(&format!("train trees -o model --overwrite {options}")).ok();
        bucket.run(&format!("train s3://bucket/trees -o s3://bucket/model/ --overwrite {options}")).ok();
        let answers = bucket.run("classify s3://bucket/model s3://bucket/trees").ok().stdout;
        assert_eq!(answers, bucket.place.run("classify model trees").ok().stdout);
        assert_eq!(bucket.names("model").len(), bucket.place.path("model").read_dir().unwrap().count());
    }
    assert!(bucket.names("").iter().all(|name| !name.contains("lock") && !name.contains("checkpoint")));
    bucket.run("train trees -o s3://bucket/model").ends(1, &["--overwrite"]);
    bucket.run("train trees -o s3://bucket").ends(1, &["name a folder inside it"]);
    bucket.run("convert s3://bucket/trees -o s3://bucket/trees/ --overwrite").ends(1, &["also the input"]);
    assert_eq!(bucket.run("inspect s3://bucket/trees --json").ok().json()["graphs"], 200);
    bucket.run("embed s3://bucket/trees -o s3://bucket/embedded").ok();
    assert_eq!(bucket.run("similar s3://bucket/embedded molecules.jsonl").ok().json_lines().len(), 200);

    let mut shard = bucket.get("trees/part-00000000.parquet");
    shard[500] ^= 1;
    bucket.put("trees/part-00000000.parquet", shard);
    bucket.run("classify model s3://bucket/trees").ends(1, &["does not match its checksum"]);
}

#[test]
#[ignore = "needs minio"]
fn large_files_go_in_parts_and_long_listings_in_pages() {
    let bucket = Bucket::new();
    for output in ["large.edges", "s3://bucket/large.edges"] {
        bucket.run(&format!("generate -o {output} --shape path --nodes 1500000")).ok();
    }
    let local = std::fs::read(bucket.place.path("large.edges")).unwrap();
    assert!(local.len() > 17 << 20 && local == bucket.get("large.edges"));
    bucket.run("generate -o s3://bucket/large.edges --shape path").ends(1, &["already exists"]);
    assert_eq!(bucket.run("convert s3://bucket/large.edges -o one --height 1 --json").ok().json()["edges"], 1_499_999);

    (0..1005).for_each(|graph| bucket.put(&format!("many/g{graph}.edges"), b"a b\nb c\n".into()));
    assert_eq!(bucket.run("convert s3://bucket/many -o many --json").ok().json()["graphs"], 1005);
}

#[test]
#[ignore = "needs minio"]
fn random_kills_change_no_output() {
    let bucket = Bucket::new();
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for line in [CONVERT, CLASSIFY, TRACK] {
        let expected = bucket.place.undisturbed(line);
        let line = in_bucket(line) + " --overwrite";
        let began = Instant::now();
        bucket.run(&line).ends(3, &[]);
        let whole = began.elapsed();
        bucket.held(&expected, "undisturbed");
        for round in 0..4 {
            for _ in 0..5 {
                let process = bucket.start(&line);
                std::thread::sleep(whole.mul_f64(random.random_range(0.05..0.6)));
                process.signal(libc::SIGKILL);
                process.wait();
            }
            bucket.run(&line).ends(3, &[]);
            bucket.held(&expected, &format!("{line}, round {round}"));
        }
    }
}

#[test]
#[ignore = "needs minio"]
fn of_two_writers_one_wins() {
    let bucket = Bucket::new();
    bucket.place.write("graphs.jsonl", graphs(3000, 1));
    bucket.upload("graphs.jsonl");
    let line = CONVERT.replace("30000", "8000");
    let expected = bucket.place.undisturbed(&line);
    let line = in_bucket(&line);
    let is_staged = || bucket.names("out/_staging").iter().any(|name| name.contains("part-"));

    let first = bucket.start(&line);
    wait_until("a shard is staged", is_staged);
    bucket.run(&line).ends(1, &["s3://bucket/out"]);
    first.wait().ends(3, &[]);
    bucket.held(&expected, "beside another writer");

    // One that is frozen for longer than its lock lasts is replaced, and does no harm when it thaws.
    let frozen = bucket.start(&format!("{line} --height 2"));
    wait_until("a shard is staged", is_staged);
    frozen.signal(libc::SIGSTOP);
    std::thread::sleep(Duration::from_millis(500));
    bucket.run(&format!("{line} --overwrite")).ends(3, &[]);
    frozen.signal(libc::SIGCONT);
    frozen.wait().ends(1, &["cannot write s3://bucket/out"]);
    bucket.held(&expected, "after a thaw");
}

#[test]
#[ignore = "needs minio"]
fn a_cluster_shares_only_a_bucket() {
    let bucket = Bucket::new();
    hosts(&bucket.place, 3);
    for line in [CONVERT, CLASSIFY, TRACK] {
        let expected = bucket.place.undisturbed(line);
        let all = [0, 1, 2].map(|process| bucket.start(&member(&in_bucket(line), process)));
        assert_eq!(all.map(|process| process.wait().status), [3, 0, 0]);
        bucket.held(&expected, line);
    }
}

#[test]
#[ignore = "needs minio"]
fn mistakes_are_named_and_secrets_are_not() {
    let bucket = Bucket::new();
    let with = |line: &str, variable, value: &str| {
        let run = Run::from(bucket.command(line).env(variable, value).output().unwrap());
        assert!([KEY, SECRET, "hunter2"].iter().all(|secret| !run.stderr.contains(secret)), "{}", run.stderr);
        run
    };
    for line in ["convert s3://bucket/graphs.jsonl -o out", "convert graphs.jsonl -o s3://bucket/out"] {
        with(line, "AWS_SECRET_ACCESS_KEY", "hunter2").ends(1, &["s3://bucket/", "refuses access"]);
        with(line, "AWS_SESSION_TOKEN", "hunter2").ends(1, &["s3://bucket/"]);
        with(line, "AWS_ALLOW_HTTP", "false").ends(1, &["AWS_ALLOW_HTTP=true"]);
        bucket.run(&line.replace("bucket", "absent")).ends(1, &["no such bucket"]);
        bucket.run(&line.replace("s3", "gs")).ends(1, &["s3://"]);
    }
    let closed = format!("http://name:hunter2@127.0.0.1:{}", free_port());
    with("inspect s3://bucket/out", "AWS_ENDPOINT_URL", &closed).ends(1, &["the request failed"]);
    bucket.run("convert s3://bucket/absent -o out").ends(1, &["s3://bucket/absent", "nothing of this name"]);
    assert_eq!(bucket.names("").len(), 2);
}
