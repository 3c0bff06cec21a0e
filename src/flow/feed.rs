//! Hands the chunks of one source to whichever worker asks, gives each its position, and groups them into shards.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, TryRecvError};

use super::error::catch;
use super::position::{MAX_SHARD_BYTES, SHARD_SPAN, STEP};
use super::{Cluster, Error, Options};
use crate::cores::time_worked;
use crate::sink::Checkpoint;
use crate::source::{self, Chunk, Cursor, Peers, Source};
use crate::sync::lock;

type Cut = Result<Option<Chunk>, Error>;

/// Why no more chunks came.
pub enum Ending {
    Exhausted,
    Interrupted,
    /// The rest of the input cannot be read. What came before has been delivered.
    Broken(Error),
}

enum Supply {
    /// Workers cut a file themselves, so that a run uses no more cores than it has workers.
    File(Source),
    /// A pipe may be silent for ever, and a peer may be slow, so a thread of its own waits on them.
    Pipe(Receiver<Cut>),
}

struct State {
    supply: Supply,
    /// Where the source is after the chunks so far.
    cursor: Cursor,
    chunks: u64,
    /// When the current shard got its first chunk.
    shard_opened: Option<Instant>,
    /// After an interruption, how many of the chunks that a pipe had delivered are still to be taken.
    left: Option<usize>,
    ending: Option<Ending>,
}

pub(super) struct Feed {
    state: Mutex<State>,
    /// Tells whether a pipe has delivered, without the lock.
    arrivals: Option<Receiver<Cut>>,
    /// The ends of the shards that are not committed yet.
    closed: Mutex<VecDeque<Checkpoint>>,
    shard_bytes: u64,
    shard_age: Option<Duration>,
    /// Its processes all know every chunk. They take turns to decode those that are no one's own.
    cluster: Option<Cluster>,
    is_file: bool,
    position: AtomicU64,
    stopped: AtomicBool,
    cutting: Arc<Cutting>,
}

/// What is known of the cutting, on whichever thread it runs.
struct Cutting {
    /// The bits of the share of the input that is read, or of NaN.
    share: AtomicU64,
    /// Processor time, which leaves out waiting for a pipe or a peer.
    nanoseconds: AtomicU64,
}

impl Cutting {
    fn next_chunk(&self, source: &mut Source) -> Cut {
        let before = time_worked();
        let cut = source.next_chunk();
        self.nanoseconds.fetch_add(time_worked().saturating_sub(before).as_nanos() as u64, SeqCst);
        self.share.store(source.share_read().unwrap_or(f64::NAN).to_bits(), SeqCst);
        Ok(cut?)
    }
}

impl Feed {
    /// `wake` is called when a pipe has delivered.
    pub fn new(mut source: Source, options: &Options, wake: impl Fn() + Send + 'static) -> Result<Self, Error> {
        let is_file = source.fingerprint().is_some();
        let peers = options.cluster.clone().map(|cluster| Arc::new(cluster) as Arc<dyn Peers>);
        let waits = peers.map_or(Ok(false), |peers| source.divide(&peers))?;
        let cutting = Arc::new(Cutting { share: f64::NAN.to_bits().into(), nanoseconds: 0.into() });
        let (supply, arrivals) = if is_file && !waits {
            (Supply::File(source), None)
        } else {
            let (sender, receiver) = crossbeam_channel::bounded(options.queued_chunks);
            let cutting = cutting.clone();
            std::thread::spawn(move || {
                let mut more = true;
                while more {
                    let cut = catch(|| cutting.next_chunk(&mut source));
                    more = matches!(cut, Ok(Some(_)));
                    more &= sender.send(cut).is_ok();
                    wake();
                }
            });
            (Supply::Pipe(receiver.clone()), Some(receiver))
        };
        let cursor = options.start.cursor.clone();
        let state = State { supply, cursor, chunks: 0, shard_opened: None, left: None, ending: None };
        Ok(Self {
            state: Mutex::new(state),
            arrivals,
            closed: Mutex::default(),
            shard_bytes: options.shard_bytes.min(MAX_SHARD_BYTES),
            shard_age: options.shard_age,
            cluster: options.cluster.clone(),
            is_file,
            position: AtomicU64::new(options.start.shards * SHARD_SPAN),
            stopped: AtomicBool::new(false),
            cutting,
        })
    }

    /// No later chunk starts before this. `None` once there are no more.
    pub fn position(&self) -> Option<u64> {
        (!self.stopped.load(SeqCst)).then(|| self.position.load(SeqCst))
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
    }

    pub fn share_read(&self) -> Option<f64> {
        Some(f64::from_bits(self.cutting.share.load(SeqCst))).filter(|share| !share.is_nan())
    }

    /// The processor time spent on cutting the input, which more workers do not shorten.
    pub fn cut_time(&self) -> Duration {
        Duration::from_nanos(self.cutting.nanoseconds.load(SeqCst))
    }

    pub fn chunks(&self) -> u64 {
        lock(&self.state).chunks
    }

    pub fn is_file(&self) -> bool {
        self.is_file
    }

    /// Whether [`take`](Self::take) may have something.
    pub fn is_ready(&self) -> bool {
        self.arrivals.as_ref().is_none_or(|arrivals| !arrivals.is_empty())
    }

    fn end_shard(&self, state: &mut State) {
        if state.shard_opened.take().is_some() {
            let shards = self.position.load(SeqCst).div_ceil(SHARD_SPAN);
            lock(&self.closed).push_back(Checkpoint { shards, cursor: state.cursor.clone() });
            self.position.store(shards * SHARD_SPAN, SeqCst);
        }
    }

    pub fn end_old_shard(&self) {
        if let Some(age) = self.shard_age
            && let Ok(mut state) = self.state.try_lock()
            && state.shard_opened.is_some_and(|opened| opened.elapsed() >= age)
        {
            self.end_shard(&mut state);
        }
    }

    fn end(&self, state: &mut State, ending: Ending) {
        self.end_shard(state);
        state.ending.get_or_insert(ending);
        self.stop();
    }

    /// Sees to it that the shard at `position` is committed, though no chunk may lie in it.
    pub fn cover(&self, position: u64) {
        let state = &mut *lock(&self.state);
        if state.shard_opened.is_none() && position >= self.position.load(SeqCst) {
            state.shard_opened = Some(Instant::now());
            self.position.store(position + 1, SeqCst);
            if self.stopped.load(SeqCst) {
                self.end_shard(state);
            }
        }
    }

    /// Ends the shard and the reading, once what a pipe has delivered is taken. It is called until then.
    pub fn interrupt(&self) {
        let state = &mut *lock(&self.state);
        if *state.left.get_or_insert_with(|| self.arrivals.as_ref().map_or(0, Receiver::len)) == 0 {
            self.end(state, Ending::Interrupted);
        }
    }

    pub fn is_exhausted(&self) -> bool {
        matches!(lock(&self.state).ending, Some(Ending::Exhausted))
    }

    pub fn take_ending(&self) -> Ending {
        lock(&self.state).ending.take().unwrap_or(Ending::Interrupted)
    }

    /// The last end of a shard up to `position`, unless it has been asked for before.
    pub fn take_checkpoint(&self, position: u64) -> Option<Checkpoint> {
        let mut closed = lock(&self.closed);
        let passed = closed.partition_point(|checkpoint| checkpoint.shards * SHARD_SPAN <= position);
        closed.drain(..passed).next_back()
    }

    /// The next chunk, if there is one now.
    pub fn take(&self) -> Option<(Range<u64>, Chunk)> {
        // A poisoned lock means that a worker has panicked, and the run is ending.
        let state = &mut *self.state.lock().ok()?;
        let ending = loop {
            let start = self.position()?;
            if let Some(left) = &mut state.left {
                *left = left.checked_sub(1)?;
            }
            let cut = match &mut state.supply {
                Supply::File(source) => self.cutting.next_chunk(source),
                Supply::Pipe(arrivals) => match arrivals.try_recv() {
                    Ok(cut) => cut,
                    Err(TryRecvError::Empty) => return None,
                    Err(TryRecvError::Disconnected) => Err(Error::Panic("the reader ended".to_owned())),
                },
            };
            let chunk = match cut {
                Ok(Some(chunk)) => chunk,
                Ok(None) => break Ending::Exhausted,
                Err(error) => {
                    // The others meet no such fault, and would take this process's silence for chunks that are done.
                    if let (Some(cluster), Error::Source(source::Error::Io { .. })) = (&self.cluster, &error) {
                        cluster.abort(&error);
                    }
                    break Ending::Broken(error);
                }
            };
            chunk.advance(&mut state.cursor);
            if chunk.is_idle() {
                continue;
            }
            let end = start + (chunk.bytes() as u64).clamp(STEP.start, STEP.end);
            self.position.store(end, SeqCst);
            state.shard_opened.get_or_insert_with(Instant::now);
            if end - start / SHARD_SPAN * SHARD_SPAN >= self.shard_bytes {
                self.end_shard(state);
            }
            state.chunks += 1;
            let is_own = |cluster: &Cluster| {
                chunk.owner.unwrap_or(state.chunks as usize % cluster.processes()) == cluster.process()
            };
            if self.cluster.as_ref().is_none_or(is_own) {
                return Some((start..end, chunk));
            }
        };
        self.end(state, ending);
        None
    }
}
