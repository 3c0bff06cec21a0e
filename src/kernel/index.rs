//! One graph's kernel values with many, from an inverted index.
//!
//! Most labels are rare, and list the few rows that have them. The common ones, mostly leaves', cause nearly all the
//! work, and are kept as dense columns for vector instructions.

use super::features::Entry;
use super::similarity::Overlap;
use super::{Kernel, simd};

/// A label is common if at least one row in so many has it.
const COMMON: usize = 24;

/// The rows whose sums stay in registers while the common labels are added.
const BLOCK: usize = 128;

/// For each label, the rows that have it.
pub(crate) struct Index {
    kernel: Kernel,
    columns: Vec<Column>,
    /// Rows and their counts.
    postings: Vec<(u32, u32)>,
    /// A label with a count that does not fit is treated as rare.
    dense: Vec<[u16; BLOCK]>,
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
        let mut frequencies = vec![(0, 0); num_columns];
        for &(column, count) in rows.clone().flatten() {
            let (frequency, greatest) = &mut frequencies[column as usize];
            (*frequency, *greatest) = (*frequency + 1, count.max(*greatest));
        }
        let (mut postings, mut dense) = (0, 0);
        let place = |(frequency, greatest): (usize, u32)| {
            let advance = |end: &mut usize, by| std::mem::replace(end, *end + by);
            if frequency > 4 && frequency * COMMON >= sizes.len() && greatest <= u16::MAX.into() {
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
                    Column::Common { start } => dense[*start + row / BLOCK][row % BLOCK] = count as u16,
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
                out.fill(0.0);
                match self.kernel.overlap() {
                    Overlap::Product => {
                        self.common_products(query, out);
                        self.rare(query, out, |x, y| f64::from(x) * f64::from(y));
                    }
                    Overlap::Minimum => {
                        self.common_minima(query, out);
                        self.rare(query, out, |x, y| x.min(y).into());
                    }
                }
                self.kernel.apply(size, &self.sizes, out);
            },
        );
    }

    /// The dense column and the count of each of the query's common labels.
    #[inline(always)]
    fn common(&self, query: &[Entry]) -> Vec<(&[[u16; BLOCK]], u32)> {
        let mut common = Vec::with_capacity(query.len());
        for &(column, count) in query {
            if let Column::Common { start } = self.columns[column as usize] {
                common.push((&self.dense[start..], count));
            }
        }
        common
    }

    #[inline(always)]
    fn common_products(&self, query: &[Entry], out: &mut [f64]) {
        // Wider sums fill the registers with fewer rows.
        const PART: usize = BLOCK / 4;
        let common = self.common(query);
        for (part, out) in out.chunks_mut(PART).enumerate() {
            let mut sums = [0.0; PART];
            for &(column, count) in &common {
                let counts = &column[part / 4].as_chunks::<PART>().0[part % 4];
                for lane in 0..PART {
                    sums[lane] += f64::from(count) * f64::from(i32::from(counts[lane]));
                }
            }
            match out.first_chunk_mut() {
                Some(whole) => *whole = sums,
                None => out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum),
            }
        }
    }

    /// Minima add up to no more than the query's own counts, so they are added in 16 bits for as long as those fit.
    #[inline(always)]
    fn common_minima(&self, query: &[Entry], out: &mut [f64]) {
        let mut common = self.common(query);
        common.iter_mut().for_each(|(_, count)| *count = (*count).min(u16::MAX.into()));
        let mut rest = &common[..];
        while !rest.is_empty() {
            let mut total = 0;
            let fits = |&&(_, count): &&(_, u32)| {
                total += count;
                total <= u16::MAX.into()
            };
            let run;
            (run, rest) = rest.split_at(rest.iter().take_while(fits).count());
            for (block, out) in out.chunks_mut(BLOCK).enumerate() {
                let mut sums = [0_u16; BLOCK];
                for &(column, count) in run {
                    let counts = &column[block];
                    for lane in 0..BLOCK {
                        sums[lane] = sums[lane].wrapping_add(counts[lane].min(count as u16));
                    }
                }
                out.iter_mut().zip(sums).for_each(|(out, sum)| *out += f64::from(i32::from(sum)));
            }
        }
    }

    #[inline(always)]
    fn rare(&self, query: &[Entry], out: &mut [f64], combine: impl Fn(u32, u32) -> f64) {
        for &(column, count) in query {
            if let Column::Rare { start, len } = self.columns[column as usize] {
                for &(row, other) in &self.postings[start..][..len as usize] {
                    out[row as usize] += combine(count, other);
                }
            }
        }
    }
}
