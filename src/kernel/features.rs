//! The label counts of many graphs, as a sparse matrix.

use rustc_hash::FxHashMap;

use super::Count;

/// One row for each graph and one column for each label, numbered in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct Features {
    labels: Vec<u64>,
    columns: FxHashMap<u64, u32>,
    entries: Vec<Entry>,
    ends: Vec<usize>,
}

/// A column and the count in it.
pub(crate) type Entry = (u32, u32);

impl Features {
    /// Adds a graph's row.
    pub fn push(&mut self, counts: &[Count]) {
        self.push_labels(counts.iter().map(|count| (count.label, count.count)));
    }

    /// Adds a row of distinct labels and their counts.
    pub(crate) fn push_labels(&mut self, counts: impl Iterator<Item = (u64, u32)>) {
        for (label, count) in counts {
            let column = *self.columns.entry(label).or_insert_with(|| {
                self.labels.push(label);
                self.labels.len() as u32 - 1
            });
            self.entries.push((column, count));
        }
        self.ends.push(self.entries.len());
    }

    pub fn num_rows(&self) -> usize {
        self.ends.len()
    }

    /// Each column's label.
    pub fn labels(&self) -> &[u64] {
        &self.labels
    }

    /// A row's columns and counts, in the order in which they were given.
    pub fn row(&self, row: usize) -> &[(u32, u32)] {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.entries[start..self.ends[row]]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[(u32, u32)]> + Clone {
        (0..self.num_rows()).map(|row| self.row(row))
    }

    /// The column of a label that some row has.
    pub fn column(&self, label: u64) -> Option<u32> {
        self.columns.get(&label).copied()
    }
}
