//! Puts the batches of several workers back in the order of the input.

use std::collections::BTreeMap;

use super::batch::Batch;

pub(super) struct InOrder<T> {
    waiting: BTreeMap<u64, Batch<T>>,
    /// All input before this position has been given out.
    pub next: u64,
}

impl<T> InOrder<T> {
    pub fn starting_at(next: u64) -> Self {
        Self { waiting: BTreeMap::new(), next }
    }

    /// Takes all of `batches`.
    pub fn receive(&mut self, batches: &mut Vec<Batch<T>>) {
        self.waiting.extend(batches.drain(..).map(|batch| (batch.span.start, batch)));
    }

    /// The batch that is due. No more can come before `frontier`, and none at all without one.
    pub fn pop(&mut self, frontier: Option<u64>) -> Option<Batch<T>> {
        let first = self.waiting.first_entry()?;
        let start = *first.key();
        // A batch that continues the last one need not wait for the other workers to report.
        if start != self.next && frontier.is_some_and(|frontier| frontier < start) {
            return None;
        }
        let batch = first.remove();
        self.next = batch.span.end;
        Some(batch)
    }
}
