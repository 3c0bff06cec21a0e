//! One graph's kernel values with many, from an inverted index.
//!
//! Most labels are rare, and list the few rows that have them. The common ones, mostly leaves', cause nearly all the
//! work, and are kept as dense columns of bytes for vector instructions. What a count exceeds a byte by is listed as a
//! rare label's count is.

use super::features::Entry;
use super::similarity::Overlap;
use super::{Kernel, simd};

/// A label is common if at least one row in so many has it.
const COMMON: usize = 32;

/// The rows whose sums stay in registers while the common labels are added.
const BLOCK: usize = 128;

/// The most of a count that a dense column holds.
const BYTE: u32 = u8::MAX as u32;

/// For each label, the rows that have it.
pub(crate) struct Index {
    kernel: Kernel,
    columns: Vec<Column>,
    /// Rows and their counts.
    postings: Vec<(u32, u32)>,
    /// Block after block of rows, each with all the common labels, so that a query reads it from start to end.
    dense: Vec<[u8; BLOCK]>,
    num_common: usize,
    sizes: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Column {
    /// Its place among the common labels.
    common: Option<u32>,
    /// Its postings.
    start: usize,
    len: u32,
}

impl Index {
    /// Indexes rows whose columns are below `num_columns`.
    pub fn new<'a>(rows: impl Iterator<Item = &'a [Entry]> + Clone, num_columns: usize, kernel: Kernel) -> Self {
        let sizes: Vec<f64> = rows.clone().map(|row| kernel.size(row.iter().map(|entry| entry.1))).collect();
        let mut frequencies = vec![(0, 0); num_columns];
        for &(column, count) in rows.clone().flatten() {
            frequencies[column as usize].0 += 1;
            frequencies[column as usize].1 += u32::from(count > BYTE);
        }
        let (mut postings, mut num_common) = (0, 0);
        let place = |(all, large): (u32, u32)| {
            let advance = |end: &mut usize, by| std::mem::replace(end, *end + by as usize);
            let common = (all > 4 && all as usize * COMMON >= sizes.len()).then(|| advance(&mut num_common, 1) as u32);
            Column { common, start: advance(&mut postings, if common.is_some() { large } else { all }), len: 0 }
        };
        let mut columns: Vec<Column> = frequencies.into_iter().map(place).collect();
        let (mut postings, mut dense) =
            (vec![(0, 0); postings], vec![[0; BLOCK]; num_common * sizes.len().div_ceil(BLOCK)]);
        for (row, entries) in rows.enumerate() {
            for &(column, mut count) in entries {
                let Column { common, start, len } = &mut columns[column as usize];
                if let Some(place) = *common {
                    dense[row / BLOCK * num_common + place as usize][row % BLOCK] = count.min(BYTE) as u8;
                    count = count.saturating_sub(BYTE);
                }
                if count > 0 {
                    postings[*start + *len as usize] = (row as u32, count);
                    *len += 1;
                }
            }
        }
        Self { kernel, columns, postings, dense, num_common, sizes }
    }

    /// Each row's overlap with itself.
    pub fn sizes(&self) -> &[f64] {
        &self.sizes
    }

    /// Fills `out` with the kernel's value between a graph and each row. `size` is the graph's overlap with itself,
    /// to which labels that have no column add as well.
    pub fn similarities(&self, query: &[Entry], size: f64, out: &mut [f64]) {
        let common = query.iter().filter_map(|&(column, count)| Some((self.columns[column as usize].common?, count)));
        let mut terms = Vec::with_capacity(query.len());
        simd::widest(
            #[inline(always)]
            || {
                out.fill(0.0);
                match self.kernel.overlap() {
                    Overlap::Product => {
                        // In pieces of 15 bits, which multiply fastest.
                        for (place, count) in common {
                            let pieces = (0..count).step_by(i16::MAX as usize);
                            terms.extend(pieces.map(|done| (place, (count - done).min(i16::MAX as u32))));
                        }
                        self.products(&terms, out);
                        self.postings(query, out, |_, x, y| f64::from(x) * f64::from(y));
                    }
                    Overlap::Minimum => {
                        terms.extend(common.map(|(place, count)| (place, count.min(BYTE))));
                        self.minima(&terms, out);
                        self.postings(query, out, |held, x, y| x.saturating_sub(held).min(y).into());
                    }
                }
                self.kernel.apply(size, &self.sizes, out);
            },
        );
    }

    #[inline(always)]
    fn products(&self, terms: &[Entry], out: &mut [f64]) {
        // Wide sums fill the registers with fewer rows. So many terms cannot overflow them.
        const PART: usize = BLOCK / 2;
        for terms in terms.chunks(256) {
            for (part, out) in out.chunks_mut(PART).enumerate() {
                let (block, mut sums) = (&self.dense[part / 2 * self.num_common..], [0_i32; PART]);
                for &(place, count) in terms {
                    let (counts, count) = (&block[place as usize].as_chunks::<PART>().0[part % 2], count as i16);
                    for lane in 0..PART {
                        sums[lane] = sums[lane].wrapping_add(i32::from(count).wrapping_mul(counts[lane].into()));
                    }
                }
                out.iter_mut().zip(sums).for_each(|(out, sum)| *out += f64::from(sum));
            }
        }
    }

    /// Minima add up to no more than the query's own counts, so they are added as bytes for as long as those fit in one.
    #[inline(always)]
    fn minima(&self, terms: &[Entry], out: &mut [f64]) {
        for terms in terms.chunks(256) {
            let mut total = 0;
            let fits = |last: &Entry, next: &Entry| {
                total = if total + last.1 + next.1 <= BYTE { total + last.1 } else { 0 };
                total > 0
            };
            let runs: Vec<&[Entry]> = terms.chunk_by(fits).collect();
            for (block, out) in self.dense.chunks(self.num_common).zip(out.chunks_mut(BLOCK)) {
                let mut sums = [0_u16; BLOCK];
                for run in &runs {
                    let mut bytes = [0_u8; BLOCK];
                    for &(place, count) in *run {
                        let counts = &block[place as usize];
                        for lane in 0..BLOCK {
                            bytes[lane] = bytes[lane].wrapping_add(counts[lane].min(count as u8));
                        }
                    }
                    for lane in 0..BLOCK {
                        sums[lane] = sums[lane].wrapping_add(bytes[lane].into());
                    }
                }
                out.iter_mut().zip(sums).for_each(|(out, sum)| *out += f64::from(i32::from(sum)));
            }
        }
    }

    /// `combine` takes how much of a row's count the dense column holds, the query's count, and the rest of the row's.
    #[inline(always)]
    fn postings(&self, query: &[Entry], out: &mut [f64], combine: impl Fn(u32, u32, u32) -> f64) {
        for &(column, count) in query {
            let Column { common, start, len } = self.columns[column as usize];
            let held = common.map_or(0, |_| BYTE);
            for &(row, other) in &self.postings[start..][..len as usize] {
                out[row as usize] += combine(held, count, other);
            }
        }
    }
}
