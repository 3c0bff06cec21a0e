//! One graph's kernel values with many, from an inverted index.
//!
//! Most labels are rare, and list the few rows that have them. The common ones, mostly leaves', cause nearly all the
//! work, and are kept as dense columns of bytes for vector instructions. What a count exceeds a byte by is listed as a
//! rare label's count is.

use std::ops::Range;

use super::features::{Entry, Features};
use super::similarity::Overlap;
use super::{Count, Kernel, simd};
use crate::prefetch::prefetch;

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
    dense: Vec<Counts>,
    num_common: usize,
    sizes: Vec<f64>,
}

/// One label's counts in a block of rows, on whole lines of the cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Counts([u8; BLOCK]);

#[derive(Clone, Copy)]
struct Column {
    /// Its place among the common labels.
    common: Option<u32>,
    /// Its postings.
    start: usize,
    len: u32,
}

/// What a query reads of the index.
struct Terms {
    /// Places among the common labels, and the query's counts.
    common: Vec<Entry>,
    /// Postings, and the count that they meet.
    listed: Vec<(Range<usize>, u32)>,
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
        let mut postings = vec![(0, 0); postings];
        let mut dense = vec![Counts([0; BLOCK]); num_common * sizes.len().div_ceil(BLOCK)];
        for (row, entries) in rows.enumerate() {
            for &(column, mut count) in entries {
                let Column { common, start, len } = &mut columns[column as usize];
                if let Some(place) = *common {
                    dense[row / BLOCK * num_common + place as usize].0[row % BLOCK] = count.min(BYTE) as u8;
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

    /// Whether one query reads more than stays in the processor's cache, so that several are better taken together.
    pub fn is_large(&self) -> bool {
        size_of_val(&self.dense[..]) > 4 << 20
    }

    /// A graph's greatest kernel value with a row of `features`, which were indexed. The linear kernel has no bound, so
    /// it gives Tanimoto's coefficient, which is from 0 to 1 as the others are.
    pub fn nearest(&self, features: &Features, counts: &[Count]) -> f64 {
        let entries: Vec<Entry> = features.known(counts).collect();
        let size = self.kernel.size(counts.iter().map(|count| count.count));
        let mut values = vec![0.0; self.sizes.len()];
        self.similarities(&[(&entries, size)], &mut values);
        let bounded = |(value, other): (f64, &f64)| match self.kernel {
            Kernel::Linear => value / (size + other - value).max(1.0),
            _ => value,
        };
        values.into_iter().zip(&self.sizes).map(bounded).fold(0.0, f64::max)
    }

    /// Fills `out` with the kernel's values between each query and each row, query after query. A query is a graph's
    /// entries and its overlap with itself, to which labels that have no column add as well.
    pub fn similarities(&self, queries: &[(&[Entry], f64)], out: &mut [f64]) {
        self.overlaps(
            queries,
            out,
            #[inline(always)]
            |query, row| self.kernel.apply(queries[query].1, &self.sizes, row),
        );
    }

    /// Adds `weight` times the same values to `sums`. `scratch` is as long.
    pub fn add_similarities(&self, queries: &[(&[Entry], f64)], weight: f32, scratch: &mut [f64], sums: &mut [f32]) {
        self.overlaps(
            queries,
            scratch,
            #[inline(always)]
            |query, row| {
                let sums = &mut sums[query * row.len()..];
                self.kernel.add_values(queries[query].1, &self.sizes, row, weight, sums);
            },
        );
    }

    /// Fills `out` with the overlaps, and hands each query's to `finish` while they are in the cache.
    fn overlaps(&self, queries: &[(&[Entry], f64)], out: &mut [f64], mut finish: impl FnMut(usize, &mut [f64])) {
        let terms: Vec<Terms> = queries.iter().map(|query| self.terms(query.0)).collect();
        simd::widest(
            #[inline(always)]
            || {
                match self.kernel.overlap() {
                    Overlap::Minimum => self.minima(&terms, out),
                    Overlap::Product => out.fill(0.0),
                }
                for (query, (terms, out)) in terms.iter().zip(out.chunks_mut(self.sizes.len().max(1))).enumerate() {
                    match self.kernel.overlap() {
                        Overlap::Minimum => self.add_postings(terms, out, |x, y| x.min(y).into()),
                        Overlap::Product => {
                            self.products(&terms.common, out);
                            self.add_postings(terms, out, |x, y| f64::from(x) * f64::from(y));
                        }
                    }
                    finish(query, out);
                }
            },
        );
    }

    fn terms(&self, query: &[Entry]) -> Terms {
        let mut terms = Terms { common: Vec::with_capacity(query.len()), listed: Vec::with_capacity(query.len()) };
        for &(column, mut count) in query {
            let Column { common, start, len } = self.columns[column as usize];
            match (common, self.kernel.overlap()) {
                (None, _) => {}
                // In pieces of 15 bits, which multiply fastest.
                (Some(place), Overlap::Product) => {
                    let pieces = (0..count).step_by(i16::MAX as usize);
                    terms.common.extend(pieces.map(|done| (place, (count - done).min(i16::MAX as u32))));
                }
                (Some(place), Overlap::Minimum) => {
                    terms.common.push((place, count.min(BYTE)));
                    count = count.saturating_sub(BYTE);
                }
            }
            if count > 0 && len > 0 {
                prefetch(&self.postings[start..], 0);
                terms.listed.push((start..start + len as usize, count));
            }
        }
        terms
    }

    #[inline(always)]
    fn products(&self, terms: &[Entry], out: &mut [f64]) {
        // Wide sums fill the registers with fewer rows. So many terms cannot overflow them.
        const PART: usize = BLOCK / 2;
        for terms in terms.chunks(256) {
            for (part, out) in out.chunks_mut(PART).enumerate() {
                let (block, mut sums) = (&self.dense[part / 2 * self.num_common..], [0_i32; PART]);
                for &(place, count) in terms {
                    let (counts, count) = (&block[place as usize].0.as_chunks::<PART>().0[part % 2], count as i16);
                    self.prefetch_next(counts);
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
    fn minima(&self, queries: &[Terms], out: &mut [f64]) {
        let rows = self.sizes.len();
        let mut parts: Vec<(usize, Vec<&[Entry]>)> = Vec::new();
        for (query, terms) in queries.iter().enumerate() {
            if terms.common.is_empty() {
                out[query * rows..][..rows].fill(0.0);
            }
            for terms in terms.common.chunks(256) {
                let mut total = 0;
                let fits = |last: &Entry, next: &Entry| {
                    total = if total + last.1 + next.1 <= BYTE { total + last.1 } else { 0 };
                    total > 0
                };
                parts.push((query, terms.chunk_by(fits).collect()));
            }
        }
        // All queries read a block while it is in the cache.
        for (block, first) in self.dense.chunks(self.num_common.max(1)).zip((0..).step_by(BLOCK)) {
            let mut last_query = None;
            for &(query, ref runs) in &parts {
                let mut sums = [0_u16; BLOCK];
                for run in runs {
                    let mut bytes = [0_u8; BLOCK];
                    for &(place, count) in *run {
                        let counts = &block[place as usize].0;
                        self.prefetch_next(counts);
                        for lane in 0..BLOCK {
                            bytes[lane] = bytes[lane].wrapping_add(counts[lane].min(count as u8));
                        }
                    }
                    for lane in 0..BLOCK {
                        sums[lane] = sums[lane].wrapping_add(bytes[lane].into());
                    }
                }
                let pairs = out[query * rows..][first..rows].iter_mut().zip(sums);
                if last_query.replace(query) == Some(query) {
                    pairs.for_each(|(out, sum)| *out += f64::from(i32::from(sum)));
                } else {
                    pairs.for_each(|(out, sum)| *out = f64::from(i32::from(sum)));
                }
            }
        }
    }

    /// Asks for the same label's counts in the next block. A query's labels lie too far apart for the processor to foresee.
    #[inline(always)]
    fn prefetch_next(&self, counts: &[u8]) {
        for line in (0..counts.len()).step_by(64) {
            prefetch(counts, (self.num_common * BLOCK + line) as u32);
        }
    }

    /// `combine` takes the query's count and a row's.
    #[inline(always)]
    fn add_postings(&self, terms: &Terms, out: &mut [f64], combine: impl Fn(u32, u32) -> f64) {
        for (postings, count) in &terms.listed {
            for &(row, other) in &self.postings[postings.clone()] {
                out[row as usize] += combine(*count, other);
            }
        }
    }
}
