//! Results that stay in the program.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::sync::lock;

/// One value for each batch, collected in memory from all workers of a process.
pub struct Gathered<U>(Arc<Mutex<BTreeMap<u64, U>>>);

impl<U> Default for Gathered<U> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<U> Clone for Gathered<U> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<U> Gathered<U> {
    pub(super) fn insert(&self, position: u64, value: U) {
        lock(&self.0).insert(position, value);
    }

    /// Removes the values, and gives them in input order.
    pub fn take(&self) -> impl Iterator<Item = U> + use<U> {
        std::mem::take(&mut *lock(&self.0)).into_values()
    }
}
