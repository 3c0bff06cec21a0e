//! Hands the chunks of one source to whichever worker asks, and gives each its position.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, TryRecvError};

use super::{Error, SHARD_SPAN};
use crate::source::{Chunk, Source};

/// A chunk advances the position by its size, but by no more than this, so that several huge graphs fit the window.
const MAX_STEP: u64 = 4 << 20;

type Cut = Result<Option<Chunk>, Error>;

enum Supply {
    /// Workers cut a file themselves, so that a run uses no more cores than it has workers.
    File(Source),
    /// A pipe may be silent for ever, so a thread of its own waits on it.
    Pipe(Receiver<Cut>),
}

struct State {
    supply: Supply,
    /// When the current shard got its first chunk.
    shard_opened: Option<Instant>,
}

pub(super) struct Feed {
    state: Mutex<State>,
    /// Tells whether a pipe has delivered, without the lock.
    arrivals: Option<Receiver<Cut>>,
    finished_shards: BTreeSet<u64>,
    shard_age: Option<Duration>,
    position: AtomicU64,
    stopped: AtomicBool,
    /// The bits of the share of the input that is read, or of NaN.
    share: AtomicU64,
}

impl Feed {
    /// Chunks in `finished_shards` are passed over. A shard ends early once it is `shard_age` old. `wake` is called when
    /// a pipe has delivered.
    pub fn new(
        mut source: Source,
        finished_shards: BTreeSet<u64>,
        shard_age: Option<Duration>,
        wake: impl Fn() + Send + 'static,
    ) -> Self {
        let (supply, arrivals) = if source.fingerprint().is_some() {
            (Supply::File(source), None)
        } else {
            let (sender, receiver) = crossbeam_channel::bounded(2);
            std::thread::spawn(move || {
                let mut more = true;
                while more {
                    let cut = super::execute::catch(|| Ok(source.next_chunk()?));
                    more = matches!(cut, Ok(Some(_)));
                    more &= sender.send(cut).is_ok();
                    wake();
                }
            });
            (Supply::Pipe(receiver.clone()), Some(receiver))
        };
        Self {
            state: Mutex::new(State { supply, shard_opened: None }),
            arrivals,
            finished_shards,
            shard_age,
            position: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
            share: AtomicU64::new(f64::NAN.to_bits()),
        }
    }

    /// No later chunk starts before this. `None` once there are no more.
    pub fn position(&self) -> Option<u64> {
        (!self.stopped.load(SeqCst)).then(|| self.position.load(SeqCst))
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
    }

    pub fn share_read(&self) -> Option<f64> {
        Some(f64::from_bits(self.share.load(SeqCst))).filter(|share| !share.is_nan())
    }

    /// Whether [`take`](Self::take) may have something.
    pub fn is_ready(&self) -> bool {
        self.arrivals.as_ref().is_none_or(|arrivals| !arrivals.is_empty())
    }

    /// Ends the current shard if it is old, by moving the position to the next.
    pub fn end_old_shard(&self) {
        let Some(age) = self.shard_age else { return };
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.shard_opened.take_if(|opened| opened.elapsed() >= age).is_some() {
            self.position.store(self.position.load(SeqCst).next_multiple_of(SHARD_SPAN), SeqCst);
        }
    }

    /// The next chunk, if there is one now. `fail` gets a fault in the input before any other worker sees the end.
    pub fn take(&self, fail: impl FnOnce(u64, Error)) -> Option<(Range<u64>, Chunk)> {
        // A poisoned lock means that a worker has panicked, and the run is ending.
        let mut state = self.state.lock().ok()?;
        loop {
            let start = self.position()?;
            let cut = match &mut state.supply {
                Supply::File(source) => {
                    self.share.store(source.share_read().unwrap_or(f64::NAN).to_bits(), SeqCst);
                    source.next_chunk().map_err(Error::from)
                }
                Supply::Pipe(arrivals) => match arrivals.try_recv() {
                    Ok(cut) => cut,
                    Err(TryRecvError::Empty) => return None,
                    Err(TryRecvError::Disconnected) => Err(Error::Panic("the reader ended".to_owned())),
                },
            };
            let chunk = match cut {
                Ok(Some(chunk)) => chunk,
                Ok(None) => break,
                Err(error) => {
                    fail(start, error);
                    break;
                }
            };
            let end = start + (chunk.bytes() as u64).clamp(1, MAX_STEP);
            self.position.store(end, SeqCst);
            state.shard_opened.get_or_insert_with(Instant::now);
            if !self.finished_shards.contains(&(start / SHARD_SPAN)) {
                return Some((start..end, chunk));
            }
        }
        self.stop();
        None
    }
}
