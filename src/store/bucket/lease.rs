//! A lock in a bucket: an object that its holder keeps replacing, each time on condition that it is still its own.
//!
//! Another process that sees the object change knows that the holder lives. If it stays the same for a whole term, that
//! process takes it over, and the former holder learns of it before it writes again. No clocks are compared.

use std::io;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Object;
use crate::store::if_present;
use crate::sync::lock;

const TERM: Duration = Duration::from_secs(20);
const RENEWAL: Duration = Duration::from_secs(2);

/// How often a lock that another holds is looked at.
const LOOK: Duration = Duration::from_millis(250);

const TAKEN_OVER: &str = "another run has taken the output over, since this one seemed to have stopped";

/// What the object holds.
#[derive(Serialize, Deserialize)]
struct Claim {
    entrotree_lock: u32,
    /// The same for processes that can see each other.
    machine: Option<u64>,
    process: i32,
    /// Makes each write differ from all others.
    nonce: u64,
}

fn machine() -> Option<u64> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let processes = std::fs::read_link("/proc/self/ns/pid").ok()?;
    Some(xxh3_64(format!("{boot} {}", processes.display()).as_bytes()))
}

impl Claim {
    fn fresh() -> Bytes {
        let claim =
            Self { entrotree_lock: 1, machine: machine(), process: std::process::id() as i32, nonce: rand::random() };
        serde_json::to_vec(&claim).expect("a claim is plain data").into()
    }

    /// So that a restart on the same machine need not wait.
    fn holder_has_died(&self) -> bool {
        let has_died = |process| test_kill_process(process) == Err(rustix::io::Errno::SRCH);
        self.machine.is_some() && self.machine == machine() && Pid::from_raw(self.process.max(0)).is_some_and(has_died)
    }
}

pub struct Lease(Arc<Holding>);

pub(super) struct Holding {
    object: Object,
    /// `None` once it is given up.
    latest: Mutex<Option<Renewal>>,
    /// Why nothing more may be written.
    loss: OnceLock<String>,
}

struct Renewal {
    tag: String,
    /// By the wall clock, which also runs while the machine sleeps.
    asked: SystemTime,
}

fn claim(object: &Object, expected: Option<&str>) -> io::Result<Option<Renewal>> {
    let asked = SystemTime::now();
    Ok(object.put_lock_if(&Claim::fresh(), expected)?.map(|tag| Renewal { tag, asked }))
}

/// `None` if another process holds the lock.
fn acquire(object: &Object) -> io::Result<Option<Renewal>> {
    if let Some(own) = claim(object, None)? {
        return Ok(Some(own));
    }
    let Some(held) = if_present(object.get())? else { return claim(object, None) };
    let holder: Claim = serde_json::from_slice(&held.bytes)
        .map_err(|_| io::Error::other(format!("{} is in the way, and was not written by entrotree", object.key)))?;
    let began = Instant::now();
    while !holder.holder_has_died() && began.elapsed() < TERM {
        std::thread::sleep(LOOK);
        if if_present(object.get())?.is_none_or(|now| now.tag != held.tag) {
            return Ok(None);
        }
    }
    claim(object, Some(&held.tag))
}

impl Lease {
    /// `None` if another process has it.
    pub fn take(object: Object) -> io::Result<Option<Self>> {
        let Some(first) = acquire(&object)? else { return Ok(None) };
        if claim(&object, None)?.is_some() {
            object.delete()?;
            return Err(io::Error::other("the server ignores conditional writes, without which output is not safe"));
        }
        let holding = Arc::new(Holding { object, latest: Mutex::new(Some(first)), loss: OnceLock::new() });
        holding.object.client.hold(&holding);
        let held = Arc::downgrade(&holding);
        std::thread::spawn(move || {
            while held.upgrade().is_some_and(|holding| holding.renew_if_older(RENEWAL).is_ok()) {
                std::thread::sleep(RENEWAL / 4);
            }
        });
        Ok(Some(Self(holding)))
    }
}

impl Holding {
    /// Fails unless the lock is sure to stay this process's for the time that a request takes.
    pub fn confirm(&self) -> io::Result<()> {
        self.renew_if_older(TERM / 3)
    }

    fn renew_if_older(&self, age: Duration) -> io::Result<()> {
        let mut latest = lock(&self.latest);
        let Some(renewal) = latest.as_mut() else { return Ok(()) };
        if self.loss.get().is_none() && !renewal.asked.elapsed().is_ok_and(|elapsed| elapsed < age) {
            match claim(&self.object, Some(&renewal.tag))? {
                Some(next) => *renewal = next,
                None => self.lose(TAKEN_OVER.into()),
            }
        }
        self.loss.get().map_or(Ok(()), |cause| Err(io::Error::other(cause.clone())))
    }

    pub fn lose(&self, cause: String) {
        self.loss.get_or_init(|| cause);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let is_own = self.0.confirm().is_ok();
        *lock(&self.0.latest) = None;
        if is_own {
            // One that stays behind is taken over.
            let _ = self.0.object.delete();
        }
    }
}
