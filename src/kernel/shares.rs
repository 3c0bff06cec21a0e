//! Divides a weighted sum of kernel values among a graph's labels.

use rustc_hash::FxHashMap;

use super::features::{Entry, Features};
use super::labels::Count;
use super::similarity::{Kernel, Overlap};

/// Each count's share of the sum over `terms`, which are rows of `features` with their coefficients.
///
/// What the overlap with a row adds to their kernel value is divided among the labels as the overlap is.
pub(super) fn shares(
    kernel: Kernel,
    features: &Features,
    counts: &[Count],
    terms: impl Iterator<Item = (usize, f64)>,
) -> Vec<f64> {
    let known = counts.iter().enumerate().filter_map(|(at, count)| Some((features.column(count.label)?, at)));
    let places: FxHashMap<u32, usize> = known.collect();
    let size = kernel.size(counts.iter().map(|count| count.count));
    let part_of_overlap = |&(column, count): &Entry| {
        let at = *places.get(&column)?;
        let own = f64::from(counts[at].count);
        Some((at, if kernel.overlap() == Overlap::Minimum { own.min(count.into()) } else { own * f64::from(count) }))
    };
    let mut shares = vec![0.0; counts.len()];
    for (row, coefficient) in terms {
        let row = features.row(row);
        let parts = row.iter().filter_map(part_of_overlap);
        let overlap: f64 = parts.clone().map(|(_, part)| part).sum();
        let mut values = [overlap, 0.0];
        kernel.apply(size, &[kernel.size(row.iter().map(|&(_, count)| count)); 2], &mut values);
        parts.for_each(|(at, part)| shares[at] += coefficient * (values[0] - values[1]) * part / overlap);
    }
    shares
}
