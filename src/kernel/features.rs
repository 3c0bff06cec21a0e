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
    /// The rows of those `lengths` in `entries`. `None` if a column has no label.
    pub(crate) fn from_parts(labels: Vec<u64>, lengths: &[u64], entries: Vec<Entry>) -> Option<Self> {
        let columns = labels.iter().copied().zip(0..).collect();
        let end = |end: &mut usize, &length: &u64| {
            *end += length as usize;
            Some(*end)
        };
        let ends = lengths.iter().scan(0, end).collect();
        let is_sound = entries.iter().all(|&(column, _)| (column as usize) < labels.len());
        is_sound.then_some(Self { labels, columns, entries, ends })
    }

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

    /// These rows alone.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::default();
        for &row in rows {
            selected.push_labels(self.row(row).iter().map(|&(column, count)| (self.labels[column as usize], count)));
        }
        selected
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

    /// The entries of those `counts` whose label some row has.
    pub(crate) fn known(&self, counts: &[Count]) -> impl Iterator<Item = Entry> {
        counts.iter().filter_map(|count| Some((self.column(count.label)?, count.count)))
    }

    /// The column of a label that some row has.
    #[inline]
    pub fn column(&self, label: u64) -> Option<u32> {
        self.columns.get(&label).copied()
    }
}
