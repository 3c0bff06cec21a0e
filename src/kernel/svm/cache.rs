//! Rows of the Gram matrix, computed on demand and kept within a budget.

use crate::kernel::features::Entry;
use crate::kernel::index::Index;
use crate::kernel::{Kernel, simd};

/// Kernel values are kept in single precision, as LIBSVM keeps them. Smaller ones than this become 0, since
/// arithmetic on subnormal numbers is very slow.
const NEGLIGIBLE: f64 = 1e-20;

/// The rows that are computed together, where that pays.
const TOGETHER: usize = 32;

pub(super) struct Cache<'a> {
    graphs: Vec<&'a [Entry]>,
    index: Index,
    diagonal: Vec<f32>,
    /// The slot of each graph whose row is kept.
    slot_of: Vec<Option<u32>>,
    slots: Vec<Slot>,
    capacity: usize,
    /// The next slot to consider for eviction, as in the clock algorithm.
    hand: usize,
    scratch: Vec<f64>,
}

struct Slot {
    graph: usize,
    used: bool,
    values: Vec<f32>,
}

impl<'a> Cache<'a> {
    pub fn new(graphs: Vec<&'a [Entry]>, num_columns: usize, kernel: Kernel, bytes: usize) -> Self {
        let index = Index::new(graphs.iter().copied(), num_columns, kernel);
        Self {
            diagonal: index.sizes().iter().map(|&size| kernel.diagonal(size) as f32).collect(),
            index,
            slot_of: vec![None; graphs.len()],
            slots: Vec::new(),
            capacity: (bytes / (size_of::<f32>() * graphs.len().max(1))).max(1),
            hand: 0,
            scratch: Vec::new(),
            graphs,
        }
    }

    pub fn diagonal(&self, graph: usize) -> f32 {
        self.diagonal[graph]
    }

    /// The kernel's values between `graph` and every graph.
    pub fn row(&mut self, graph: usize) -> &[f32] {
        let slot = match self.slot_of[graph] {
            Some(slot) => slot as usize,
            None => self.compute(&[graph]),
        };
        self.slots[slot].used = true;
        &self.slots[slot].values
    }

    /// The row of `graph`, if it need not be computed.
    pub fn kept(&self, graph: usize) -> Option<&[f32]> {
        Some(&self.slots[self.slot_of[graph]? as usize].values)
    }

    /// Computes the rows of `graphs` ahead of their use, if they are cheaper together and there is room to spare.
    pub fn expect(&mut self, graphs: impl ExactSizeIterator<Item = usize>) {
        if self.index.is_large() && self.capacity >= 4 * graphs.len() {
            let missing: Vec<usize> = graphs.filter(|&graph| self.slot_of[graph].is_none()).collect();
            missing.chunks(TOGETHER).for_each(|graphs| _ = self.compute(graphs));
        }
    }

    /// Returns the slot of the last of `graphs`.
    fn compute(&mut self, graphs: &[usize]) -> usize {
        let queries: Vec<_> = graphs.iter().map(|&graph| (self.graphs[graph], self.index.sizes()[graph])).collect();
        let (mut rows, mut slot) = (std::mem::take(&mut self.scratch), 0);
        rows.resize(rows.len().max(graphs.len() * self.graphs.len()), 0.0);
        self.index.similarities(&queries, &mut rows[..graphs.len() * self.graphs.len()]);
        for (&graph, row) in graphs.iter().zip(rows.chunks(self.graphs.len())) {
            slot = self.take_slot(graph);
            simd::widest(
                #[inline(always)]
                || {
                    let values = &mut self.slots[slot].values;
                    values.clear();
                    values.extend(row.iter().map(|&value| (if value < NEGLIGIBLE { 0.0 } else { value }) as f32));
                },
            );
        }
        self.scratch = rows;
        slot
    }

    fn take_slot(&mut self, graph: usize) -> usize {
        let slot = if self.slots.len() < self.capacity {
            self.slots.push(Slot { graph, used: false, values: Vec::with_capacity(self.graphs.len()) });
            self.slots.len() - 1
        } else {
            while std::mem::take(&mut self.slots[self.hand].used) {
                self.hand = (self.hand + 1) % self.capacity;
            }
            self.slot_of[std::mem::replace(&mut self.slots[self.hand].graph, graph)] = None;
            self.hand
        };
        (self.slot_of[graph], self.slots[slot].used) = (Some(slot as u32), true);
        slot
    }
}
