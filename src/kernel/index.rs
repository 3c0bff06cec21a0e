//! One graph's overlaps with many, from an inverted index.

use super::Features;
use super::features::Entry;
use super::similarity::Overlap;

/// For each label, the rows that have it.
pub(crate) struct Index {
    overlap: Overlap,
    starts: Vec<usize>,
    postings: Vec<Entry>,
    sizes: Vec<f64>,
}

impl Index {
    pub fn new(features: &Features, overlap: Overlap) -> Self {
        let rows = || (0..features.num_rows()).map(|row| features.row(row));
        let mut starts = vec![0; features.labels().len() + 2];
        rows().flatten().for_each(|&(column, _)| starts[column as usize + 2] += 1);
        (2..starts.len()).for_each(|column| starts[column] += starts[column - 1]);
        let mut postings = vec![(0, 0); starts[starts.len() - 1]];
        for (row, entries) in (0..).zip(rows()) {
            for &(column, count) in entries {
                postings[starts[column as usize + 1]] = (row, count);
                starts[column as usize + 1] += 1;
            }
        }
        let sizes = rows().map(|row| overlap.size(row.iter().map(|entry| entry.1))).collect();
        Self { overlap, starts, postings, sizes }
    }

    pub fn sizes(&self) -> &[f64] {
        &self.sizes
    }

    pub fn overlaps(&self, query: &[Entry], out: &mut [f64]) {
        out.fill(0.0);
        for &(column, count) in query {
            for &(row, other) in &self.postings[self.starts[column as usize]..self.starts[column as usize + 1]] {
                out[row as usize] += match self.overlap {
                    Overlap::Product => f64::from(count) * f64::from(other),
                    Overlap::Minimum => f64::from(count.min(other)),
                };
            }
        }
    }
}
