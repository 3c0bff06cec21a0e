//! The values of a graph's inputs for one run.

use std::collections::BTreeMap;

use rand::{Rng, RngExt};

pub(super) enum Array {
    Matrix { columns: usize, values: Vec<f32> },
    Indices(Vec<i64>),
}

impl Array {
    pub fn rows(&self) -> usize {
        match self {
            Self::Matrix { columns, values } => values.len() / columns,
            Self::Indices(values) => values.len(),
        }
    }
}

/// Arrays by name. A graph takes those that it has inputs for.
#[derive(Default)]
pub struct Batch {
    arrays: BTreeMap<String, Array>,
}

impl Batch {
    /// Supplies a [`Tensor::input`](super::Tensor::input), row after row.
    pub fn matrix(&mut self, name: impl Into<String>, columns: usize, values: Vec<f32>) {
        self.arrays.insert(name.into(), Array::Matrix { columns, values });
    }

    /// Supplies a [`Tensor::indices`](super::Tensor::indices).
    pub fn indices(&mut self, name: impl Into<String>, values: Vec<i64>) {
        self.arrays.insert(name.into(), Array::Indices(values));
    }

    /// Supplies the seeds of a [`Layers::dropout`](super::Layers::dropout) on `rows` rows.
    pub fn seeds(&mut self, name: &str, rows: usize, random: &mut (impl Rng + ?Sized)) {
        self.matrix(name, 1, (0..rows).map(|_| random.random()).collect());
    }

    /// The elements of a matrix that was supplied.
    pub fn values(&self, name: &str) -> Option<&[f32]> {
        if let Array::Matrix { values, .. } = self.get(name)? { Some(values) } else { None }
    }

    #[cfg(test)]
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.arrays.keys().map(String::as_str)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Array> {
        self.arrays.get(name)
    }
}
