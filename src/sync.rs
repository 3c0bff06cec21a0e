//! Locks between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A lock's data stays usable after a panic, which has failed the run anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
