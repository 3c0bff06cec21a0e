//! Counts the bytes that are read: for the progress bar, and for the limit on what packed bytes may stand for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How much of an input has been read, for the progress bar.
#[derive(Clone, Default)]
pub(super) struct Meter(Arc<Amounts>);

#[derive(Default)]
struct Amounts {
    done: AtomicU64,
    total: AtomicU64,
}

impl Meter {
    pub fn expect(&self, amount: u64) {
        self.0.total.fetch_add(amount, Relaxed);
    }

    pub fn advance(&self, amount: u64) {
        self.0.done.fetch_add(amount, Relaxed);
    }

    pub fn share(&self) -> Option<f64> {
        let total = self.0.total.load(Relaxed);
        (total > 0).then(|| (self.0.done.load(Relaxed) as f64 / total as f64).min(1.0))
    }
}

/// How much memory the content of a file may take at once. A few compressed megabytes can stand for many gigabytes.
///
/// It grows with the bytes read so far, so such a file is refused near its start. Plain text never reaches it.
#[derive(Clone, Default)]
pub(super) struct Allowance(Arc<AtomicU64>);

impl Allowance {
    const FREE: u64 = 64 << 20;
    const TIMES_STORED: u64 = 32;

    pub fn earn(&self, stored_bytes: u64) {
        self.0.fetch_add(stored_bytes, Relaxed);
    }

    pub fn check(&self, held_bytes: usize) -> Result<(), String> {
        if held_bytes as u64 <= Self::FREE + Self::TIMES_STORED * self.0.load(Relaxed) {
            return Ok(());
        }
        Err(format!(
            "it unpacks to more than the limit of {} MiB plus {} times its stored size: if that is meant, unpack it first",
            Self::FREE >> 20,
            Self::TIMES_STORED
        ))
    }
}
