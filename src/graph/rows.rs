//! Labels and attributes: one row for each node or edge.

use std::cmp::Ordering;

use xxhash_rust::xxh3::xxh3_64;

/// Rows of possibly different lengths, stored end to end as in an Arrow list array.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Rows<T> {
    values: Vec<T>,
    ends: Vec<u32>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { values: Vec::new(), ends: Vec::new() }
    }
}

impl<T> Rows<T> {
    /// Room for `rows` rows of one value.
    pub(crate) fn with_capacity(rows: usize) -> Self {
        Self { values: Vec::with_capacity(rows), ends: Vec::with_capacity(rows) }
    }

    /// The same rows, with room for this many more rows and values.
    pub(crate) fn reserved(mut self, rows: usize, values: usize) -> Self {
        self.ends.reserve(rows);
        self.values.reserve(values);
        self
    }

    /// One row for each value.
    pub fn from_column(values: Vec<T>) -> Self {
        Self { ends: (1..=values.len() as u32).collect(), values }
    }

    /// `ends` rise to the length of `values`.
    pub(crate) fn from_ends(values: Vec<T>, ends: Vec<u32>) -> Self {
        Self { values, ends }
    }

    /// Adds a row at the end.
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.values.extend(row);
        self.end_row();
    }

    /// Panics if there is no such row.
    pub fn row(&self, index: usize) -> &[T] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.values[start as usize..self.ends[index] as usize]
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The rows in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> {
        (0..self.len()).map(|index| self.row(index))
    }

    /// The same rows with `convert` applied to each value.
    pub(crate) fn map<U>(self, convert: impl FnMut(T) -> U) -> Rows<U> {
        Rows { values: self.values.into_iter().map(convert).collect(), ends: self.ends }
    }

    /// Adds `value` to a row that [`end_row`](Self::end_row) will close.
    pub(crate) fn push_value(&mut self, value: T) {
        self.values.push(value);
    }

    pub(crate) fn end_row(&mut self) {
        self.ends.push(self.values.len() as u32);
    }

    /// Takes back the values that no [`end_row`](Self::end_row) has closed.
    pub(crate) fn drop_open_row(&mut self) {
        self.values.truncate(self.ends.last().map_or(0, |&end| end as usize));
    }

    /// All rows, end to end.
    pub fn values(&self) -> &[T] {
        &self.values
    }
}

impl<T: Copy> Rows<T> {
    /// The rows at `indices`, in that order.
    pub fn select(&self, indices: &[u32]) -> Self {
        let mut rows = Self::with_capacity(indices.len());
        for &index in indices {
            rows.push(self.row(index as usize).iter().copied());
        }
        rows
    }
}

impl<T, R: IntoIterator<Item = T>> FromIterator<R> for Rows<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut all = Self::default();
        rows.into_iter().for_each(|row| all.push(row));
        all
    }
}

/// Categorical labels.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Labels {
    /// One or more columns of whole numbers.
    Numbers(Rows<i64>),
    /// Any text. `"1"` is another label than the number 1.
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

    /// The number of nodes or edges that are labelled.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(rows) => rows.len(),
            Self::Text(texts) => texts.len(),
        }
    }

    /// Whether there is no label.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The labels at `indices`, in that order.
    pub fn select(&self, indices: &[u32]) -> Self {
        match self {
            Self::Numbers(rows) => Self::Numbers(rows.select(indices)),
            Self::Text(texts) => Self::Text(indices.iter().map(|&index| texts[index as usize].clone()).collect()),
        }
    }

    pub(super) fn compare(&self, a: usize, b: usize) -> Ordering {
        match self {
            Self::Numbers(rows) => rows.row(a).cmp(rows.row(b)),
            Self::Text(texts) => texts[a].cmp(&texts[b]),
        }
    }
}
