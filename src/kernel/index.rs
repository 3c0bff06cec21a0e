//! One graph's kernel values with many, from an inverted index.
//!
//! Most labels are rare, and list the few rows that have them. The common ones, mostly leaves', cause nearly all the
//! work, and are kept as dense columns for vector instructions.

use super::features::Entry;
use super::similarity::Overlap;
use super::{Kernel, simd};

/// A label is common if at least one row in so many has it.
const COMMON: usize = 16;

/// The rows whose sums stay in registers while the common labels are added.
const BLOCK: usize = 32;

/// For each label, the rows that have it.
pub(crate) struct Index {
    kernel: Kernel,
    columns: Vec<Column>,
    /// Rows and their counts.
    postings: Vec<(u32, u32)>,
    /// Signed, because only that converts to floating point in one instruction.
    dense: Vec<[i32; BLOCK]>,
    sizes: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Column {
    Rare { start: usize, len: u32 },
    Common { start: usize },
}

impl Index {
    /// Indexes rows whose columns are below `num_columns`.
    pub fn new<'a>(rows: impl Iterator<Item = &'a [Entry]> + Clone, num_columns: usize, kernel: Kernel) -> Self {
        let sizes: Vec<f64> = rows.clone().map(|row| kernel.size(row.iter().map(|entry| entry.1))).collect();
        let mut frequencies = vec![0; num_columns];
        rows.clone().flatten().for_each(|&(column, _)| frequencies[column as usize] += 1);
        let (mut postings, mut dense) = (0, 0);
        let place = |frequency: usize| {
            let advance = |end: &mut usize, by| std::mem::replace(end, *end + by);
            if frequency > 4 && frequency * COMMON >= sizes.len() {
                Column::Common { start: advance(&mut dense, sizes.len().div_ceil(BLOCK)) }
            } else {
                Column::Rare { start: advance(&mut postings, frequency), len: 0 }
            }
        };
        let mut columns: Vec<Column> = frequencies.into_iter().map(place).collect();
        let (mut postings, mut dense) = (vec![(0, 0); postings], vec![[0; BLOCK]; dense]);
        for (row, entries) in rows.enumerate() {
            for &(column, count) in entries {
                match &mut columns[column as usize] {
                    Column::Common { start } => dense[*start + row / BLOCK][row % BLOCK] = count as i32,
                    Column::Rare { start, len } => {
                        postings[*start + *len as usize] = (row as u32, count);
                        *len += 1;
                    }
                }
            }
        }
        Self { kernel, columns, postings, dense, sizes }
    }

    /// Each row's overlap with itself.
    pub fn sizes(&self) -> &[f64] {
        &self.sizes
    }

    /// Fills `out` with the kernel's value between a graph and each row. `size` is the graph's overlap with itself,
    /// to which labels that have no column add as well.
    pub fn similarities(&self, query: &[Entry], size: f64, out: &mut [f64]) {
        simd::widest(
            #[inline(always)]
            || {
                match self.kernel.overlap() {
                    Overlap::Product => self.overlaps(query, out, |x, y| x * y),
                    Overlap::Minimum => self.overlaps(query, out, |x, y| if x < y { x } else { y }),
                }
                self.kernel.apply(size, &self.sizes, out);
            },
        );
    }

    #[inline(always)]
    fn overlaps(&self, query: &[Entry], out: &mut [f64], combine: impl Fn(f64, f64) -> f64) {
        let columns = query.iter().map(|&(column, count)| (self.columns[column as usize], f64::from(count)));
        let mut common = Vec::with_capacity(query.len());
        for (column, count) in columns.clone() {
            if let Column::Common { start } = column {
                common.push((&self.dense[start..], count));
            }
        }
        for (block, out) in out.chunks_mut(BLOCK).enumerate() {
            let mut sums = [0.0; BLOCK];
            for &(column, count) in &common {
                let counts = &column[block];
                for lane in 0..BLOCK {
                    sums[lane] += combine(count, counts[lane].into());
                }
            }
            match out.first_chunk_mut() {
                Some(whole) => *whole = sums,
                None => out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum),
            }
        }
        for (column, count) in columns {
            if let Column::Rare { start, len } = column {
                for &(row, other) in &self.postings[start..][..len as usize] {
                    out[row as usize] += combine(count, other.into());
                }
            }
        }
    }
}
