//! How threads share a sweep over a large graph without deciding anything.
//!
//! Units take turns in sets. All of a set choose at once while nothing changes, and one thread then carries the choices
//! out in order. The sets depend on the graph alone.

use std::sync::Mutex;

use rayon::prelude::*;

use crate::sync::lock;

/// A block of consecutive units is dealt into this many turns, so that neighbours seldom choose at once.
const TURNS: usize = 4;

/// The units that a thread takes at a time.
const BATCH: usize = 256;

/// Scratch space for each thread of the present pool.
pub(in crate::tree) struct PerThread<T>(Vec<Mutex<T>>);

impl<T: Default + Send> PerThread<T> {
    pub fn new() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Mutex::default()).collect())
    }

    /// `work` must not use parallel iterators itself.
    pub fn with<U>(&self, work: impl FnOnce(&mut T) -> U) -> U {
        work(&mut lock(&self.0[rayon::current_thread_index().unwrap_or(0)]))
    }

    /// What `work` makes of each batch of `units`, in order.
    pub fn map<U: Send>(&self, units: &[u32], work: impl Fn(&mut T, &[u32]) -> U + Sync) -> Vec<U> {
        units.par_chunks(BATCH).map(|batch| self.with(|scratch| work(scratch, batch))).collect()
    }
}

/// Hands `take_turn` each set of the `active` units, which are then no longer active unless it makes them so.
pub(super) fn sweep(active: &mut [bool], mut take_turn: impl FnMut(&[u32], &mut [bool])) {
    let most = TURNS * (active.len() / 64).clamp(1 << 10, 1 << 15);
    let mut block = vec![0; most];
    let mut turn = Vec::new();
    let mut next = 0;
    while next < active.len() {
        let mut count = 0;
        while count < most && next < active.len() {
            block[count] = next as u32;
            count += usize::from(active[next]);
            next += 1;
        }
        for first in 0..TURNS.min(count) {
            turn.clear();
            turn.extend(block[first..count].iter().step_by(TURNS));
            turn.iter().for_each(|&unit| active[unit as usize] = false);
            take_turn(&turn, active);
        }
    }
}
