//! Several processes as one set of timely workers.
//!
//! Data and progress travel by timely's own networking, over sockets that are connected here, because timely's start-up
//! retries for ever and checks nothing. A second connection between each pair carries heartbeats and the cause of a
//! failure. Any failure ends the job on every process, and the commit record lets a restart go on from there.

mod connect;
mod error;
mod hosts;
mod link;
mod secret;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{AllocatorBuilder, Hooks};
use timely::worker::Worker;

pub use connect::Terms;
use connect::{Hello, Pair};
pub use error::ClusterError;
pub use hosts::Hosts;
use link::{Link, Supervisor};

use super::Error;
use super::error::in_words;
use crate::sink::Checkpoint;
use crate::source::Peers;
use crate::sync::lock;

/// A line on a control connection.
#[derive(Serialize, Deserialize)]
enum Message {
    Beat,
    /// From the leader: the output is ready for the input after this checkpoint. With none, it is finished already.
    Start(Option<Checkpoint>),
    /// The sender has made its checks, which a failure of the job could otherwise upset.
    Ready,
    /// What the sender has found in its piece of the input with this number.
    Found(u64, serde_json::Value),
    /// The sender has had a signal.
    Stop,
    /// One of the sender's workers has ended.
    Drained,
    /// The sender is leaving, and all is well.
    Done,
    Failed(String),
}

/// What the peers have said.
#[derive(Default)]
struct Heard {
    start: Option<Option<Checkpoint>>,
    ready: usize,
    found: BTreeMap<u64, serde_json::Value>,
    drained: usize,
    leader_is_done: bool,
}

/// This process's connections to the others.
#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    hosts: Hosts,
    workers: usize,
    attempt: AtomicU64,
    peers: Mutex<BTreeMap<usize, Pair>>,
    heard: Mutex<Heard>,
    news: Condvar,
    failure: OnceLock<ClusterError>,
    stopping: AtomicBool,
    left: AtomicBool,
    bytes_sent: AtomicU64,
}

impl Supervisor for Cluster {
    fn broke(&self, peer: usize) {
        self.fail(format!("the connection to {} broke", self.hosts().name(peer)));
    }

    fn sent(&self, bytes: usize) {
        self.0.bytes_sent.fetch_add(bytes as u64, SeqCst);
    }
}

impl Peers for Cluster {
    fn process(&self) -> usize {
        self.hosts().process()
    }

    fn processes(&self) -> usize {
        self.hosts().processes()
    }

    fn announce(&self, number: u64, finding: serde_json::Value) {
        self.tell(&Message::Found(number, finding));
    }

    fn wait_for(&self, number: u64) -> Option<serde_json::Value> {
        self.wait(|heard| heard.found.remove(&number)).ok()
    }
}

impl Cluster {
    /// Waits until all processes are there, and agree on `terms`.
    pub fn join(hosts: &Hosts, terms: Terms) -> Result<Self, ClusterError> {
        let (workers, hello) = (terms.workers, Hello::new(hosts, terms, rand::random()));
        let cluster = Self(Arc::new(Shared {
            hosts: hosts.clone(),
            workers,
            attempt: hello.attempt.into(),
            peers: Mutex::default(),
            heard: Mutex::default(),
            news: Condvar::new(),
            failure: OnceLock::new(),
            stopping: AtomicBool::default(),
            left: AtomicBool::default(),
            bytes_sent: AtomicU64::default(),
        }));
        let heart = cluster.clone();
        std::thread::spawn(move || {
            while !heart.has_failed() && !heart.0.left.load(SeqCst) {
                heart.tell(&Message::Beat);
                std::thread::sleep(heart.0.hosts.timeout / 8);
            }
        });
        let joined = connect::connect(hosts, &hello, |peer, other, pair| {
            if peer == 0 {
                cluster.0.attempt.store(other.attempt, SeqCst);
            }
            pair.control.set_read_timeout(Some(hosts.timeout))?;
            let (listener, control) = (cluster.clone(), pair.control.try_clone()?);
            lock(&cluster.0.peers).insert(peer, pair);
            std::thread::spawn(move || listener.listen(peer, control));
            Ok(())
        });
        joined.inspect_err(|error| cluster.abort(error)).map(|()| cluster)
    }

    pub fn hosts(&self) -> &Hosts {
        &self.0.hosts
    }

    /// A random number that all processes of this run share.
    pub fn attempt(&self) -> u64 {
        self.0.attempt.load(SeqCst)
    }

    /// The bytes of data and progress that this process has sent.
    pub fn bytes_sent(&self) -> u64 {
        self.0.bytes_sent.load(SeqCst)
    }

    fn tell(&self, message: &Message) {
        let line = format!("{}\n", serde_json::to_string(message).expect("a message is plain data"));
        for pair in lock(&self.0.peers).values_mut() {
            // The thread that listens to this peer reports a broken connection.
            let _ = pair.control.write_all(line.as_bytes());
        }
    }

    fn listen(&self, peer: usize, control: TcpStream) {
        let (name, mut lines) = (self.hosts().name(peer), BufReader::new(control).lines());
        loop {
            match lines.next().unwrap_or(Ok(String::new())).and_then(|line| Ok(serde_json::from_str(&line)?)) {
                Ok(Message::Beat) => {}
                Ok(Message::Start(checkpoint)) => self.hear(|heard| heard.start = Some(checkpoint)),
                Ok(Message::Ready) => self.hear(|heard| heard.ready += 1),
                Ok(Message::Found(number, finding)) => self.hear(|heard| drop(heard.found.insert(number, finding))),
                Ok(Message::Stop) => self.0.stopping.store(true, SeqCst),
                Ok(Message::Drained) => self.hear(|heard| heard.drained += 1),
                Ok(Message::Done) => return self.hear(|heard| heard.leader_is_done |= peer == 0),
                Ok(Message::Failed(cause)) => return self.fail(cause),
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
                    return self.fail(format!("{name} has been silent for {} s", self.hosts().timeout.as_secs_f64()));
                }
                Err(_) => return self.fail(format!("{name} has gone")),
            }
        }
    }

    fn hear(&self, change: impl FnOnce(&mut Heard)) {
        change(&mut lock(&self.0.heard));
        self.0.news.notify_all();
    }

    /// Waits until `find` has something, or the cluster has failed.
    fn wait<T>(&self, mut find: impl FnMut(&mut Heard) -> Option<T>) -> Result<T, ClusterError> {
        let mut heard = lock(&self.0.heard);
        loop {
            match (find(&mut heard), self.0.failure.get()) {
                (Some(found), _) => return Ok(found),
                (None, Some(failure)) => return Err(failure.clone()),
                (None, None) => heard = self.0.news.wait(heard).unwrap_or_else(PoisonError::into_inner),
            }
        }
    }

    /// Tells the peers the first cause. Once this returns, no more data or progress leaves this process.
    fn fail(&self, cause: String) {
        if self.0.failure.set(ClusterError(cause.clone())).is_ok() {
            self.tell(&Message::Failed(cause));
        }
        lock(&self.0.peers).values().for_each(|pair| drop(pair.data.shutdown(Shutdown::Both)));
        self.hear(|_| ());
    }

    /// Ends the job on all processes, because of an error on this one.
    pub fn abort(&self, error: &(dyn std::error::Error + 'static)) {
        self.fail(format!("{} stopped: {}", self.hosts().name(self.hosts().process()), in_words(error)));
    }

    pub(super) fn has_failed(&self) -> bool {
        self.0.failure.get().is_some()
    }

    /// Waits for a failure, or until this process has left.
    pub fn failure(&self) -> Option<ClusterError> {
        self.wait(|_| self.0.left.load(SeqCst).then_some(())).err()
    }

    pub(super) fn ask_to_stop(&self) {
        if !self.0.stopping.swap(true, SeqCst) {
            self.tell(&Message::Stop);
        }
    }

    pub(super) fn is_asked_to_stop(&self) -> bool {
        self.0.stopping.load(SeqCst)
    }

    /// The leader's `checkpoint`, on every process.
    pub fn agree_on_start(&self, checkpoint: Option<Checkpoint>) -> Result<Option<Checkpoint>, ClusterError> {
        if self.hosts().process() > 0 {
            return self.wait(|heard| heard.start.take());
        }
        self.tell(&Message::Start(checkpoint.clone()));
        Ok(checkpoint)
    }

    /// Runs `work` on this process's workers, and returns when those of all processes have ended. It can be called once.
    pub(super) fn execute(&self, work: impl Fn(&mut Worker) + Send + Sync + 'static) -> Result<(), Error> {
        let (hosts, workers, hooks) = (self.hosts(), self.0.workers, Hooks::default());
        self.tell(&Message::Ready);
        self.wait(|heard| (heard.ready + 1 == hosts.processes()).then_some(()))?;
        let link = |peer| {
            let stream = lock(&self.0.peers).get(&peer).map(|pair| pair.data.try_clone()).transpose()?;
            Ok(stream.map(|stream| Link { stream, peer, supervisor: Arc::new(self.clone()) }))
        };
        let local = ProcessBuilder::new_typed_vector(workers, hooks.refill.clone(), None);
        let (builders, threads) = ((0..hosts.processes()).map(link).collect::<io::Result<_>>())
            .and_then(|links| initialize_networking_from_sockets(local, links, hosts.process(), workers, hooks))
            .map_err(|error| ClusterError(format!("cannot start the network threads: {error}")))?;
        // Dropping it would wait for threads that a `Link` holds for good.
        std::mem::forget(threads);
        let builders = builders.into_iter().map(AllocatorBuilder::Tcp).collect();
        let (cluster, others) = (self.clone(), (hosts.processes() - 1) * workers);
        // A worker stays until all have ended. Once it leaves, timely closes the link, and a peer that learns of that
        // together with the last messages keeps those back until the end of the stream, which a `Link` never shows.
        let work_and_wait = move |worker: &mut Worker| {
            work(worker);
            cluster.0.failure.get().cloned().map_or(Ok(()), Err)?;
            cluster.tell(&Message::Drained);
            cluster.wait(|heard| (heard.drained == others).then_some(()))
        };
        let workers = timely::execute::execute_from(builders, Box::new(()), Default::default(), work_and_wait);
        workers.map_err(Error::Panic)?.join().into_iter().try_for_each(|ended| Ok(ended.map_err(Error::Panic)??))
    }

    /// Ends a job that went well. The others wait for the leader, so that their success means that the output is whole.
    pub fn leave(&self) -> Result<(), ClusterError> {
        self.wait(|heard| (heard.leader_is_done || self.hosts().process() == 0).then_some(()))?;
        self.hear(|_| self.0.left.store(true, SeqCst));
        self.tell(&Message::Done);
        Ok(())
    }
}
