//! Labels and attributes: one row for each node or edge.

use xxhash_rust::xxh3::xxh3_64;

/// Rows of possibly different lengths, stored end to end as in an Arrow list array.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows<T> {
    values: Vec<T>,
    ends: Vec<u32>,
}

impl<T> Rows<T> {
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.values.extend(row);
        self.ends.push(self.values.len() as u32);
    }

    pub fn row(&self, index: usize) -> &[T] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.values[start as usize..self.ends[index] as usize]
    }
}

/// Categorical labels.
#[derive(Clone, Debug, PartialEq)]
pub enum Labels {
    /// One or more columns of whole numbers.
    Numbers(Rows<i64>),
    Text(Vec<String>),
}

impl Labels {
    /// A hash of one label's content. Stored models depend on it, so it never changes.
    pub fn key(&self, index: usize) -> u64 {
        match self {
            Self::Numbers(rows) => xxh3_64(bytemuck::cast_slice(rows.row(index))),
            Self::Text(texts) => !xxh3_64(texts[index].as_bytes()),
        }
    }
}
