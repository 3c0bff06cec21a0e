//! Adds up the marks that share a label.

use crate::kernel::Count;

/// Space to count in, kept from graph to graph.
#[derive(Default)]
pub struct MarkTotals {
    pub(super) marks: Vec<Count>,
    /// A hash table of places among the totals.
    slots: Vec<u32>,
}

impl MarkTotals {
    /// Replaces the marks by each label's total, in order of first appearance.
    ///
    /// Whether a label is new cannot be foreseen, so no branch depends on it: an empty slot leads to a new total of 0.
    pub(super) fn add_up(&mut self) {
        let Self { marks, slots } = self;
        slots.clear();
        slots.resize((2 * marks.len()).next_power_of_two(), u32::MAX);
        let mask = slots.len() - 1;
        let mut totals = 0;
        for at in 0..marks.len() {
            let mark = marks[at];
            marks[totals] = Count { count: 0, ..mark };
            // Some labels are consecutive numbers, which the product spreads.
            let mut slot = (mark.label.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
            let mut place = totals.min(slots[slot] as usize);
            while marks[place].label != mark.label {
                slot = (slot + 1) & mask;
                place = totals.min(slots[slot] as usize);
            }
            slots[slot] = place as u32;
            marks[place].count += mark.count;
            totals += usize::from(place == totals);
        }
        marks.truncate(totals);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_totals_are_those_of_a_map() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut totals = MarkTotals::default();
        for marks in 0..300 {
            let labels = random.random_range(1..2 * marks + 2);
            let mut mark =
                || Count { level: 0, label: random.random_range(0..labels), count: random.random_range(1..9) };
            totals.marks = (0..marks).map(|_| mark()).collect();
            let mut expected = BTreeMap::new();
            totals.marks.iter().for_each(|mark| *expected.entry(mark.label).or_insert(0) += mark.count);
            totals.add_up();
            totals.marks.sort();
            assert!(totals.marks.iter().map(|total| (total.label, total.count)).eq(expected));
        }
    }
}
