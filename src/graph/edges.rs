//! Edges as a source lists them, and how repeats are merged.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::{GraphError, Labels, Rows};

/// What the weights of an edge that is listed several times become.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Repeats {
    /// Refuse an edge with different weights
    #[default]
    Error,
    /// Add them up. Without weights, count the rows
    Sum,
    /// Take their mean
    Mean,
    /// Take the greatest
    Max,
}

impl Repeats {
    /// The one weight of the listings at `positions`. It does not depend on their order.
    fn combine(self, positions: impl Iterator<Item = usize> + Clone, weights: &[f64]) -> Result<f64, GraphError> {
        let own = positions.clone().map(|position| weights[position]);
        let first = positions.clone().next().expect("an edge has a listing");
        let weight = match self {
            Self::Error => match positions.clone().find(|&edge| !differ_by_rounding(weights[edge], weights[first])) {
                Some(edge) => {
                    return Err(GraphError::TwoWeights { edge, first: weights[first], second: weights[edge] });
                }
                None => own.fold(f64::INFINITY, f64::min),
            },
            Self::Max => own.fold(0.0, f64::max),
            Self::Sum | Self::Mean => {
                let mut sorted: Vec<_> = own.collect();
                sorted.sort_by(f64::total_cmp);
                sorted.iter().sum::<f64>() / if self == Self::Mean { sorted.len() as f64 } else { 1.0 }
            }
        };
        if weight.is_finite() { Ok(weight) } else { Err(GraphError::Weight { edge: first, weight }) }
    }
}

/// Whether two weights are equal but for rounding, even to single precision. Whole numbers have not been rounded.
fn differ_by_rounding(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 1e-6 * a.max(b) && (a.fract() != 0.0 || b.fract() != 0.0)
}

/// What a source listed of a graph's edges, for its summary.
#[derive(Clone, Copy)]
pub(crate) struct Listed {
    pub edges: usize,
    pub zero_weights: usize,
    /// Whether it is a molecule with more bonds on an atom than the element allows.
    pub has_excess_bonds: bool,
}

impl Listed {
    pub fn of(edges: &EdgeList) -> Self {
        let zero_weights = edges.weights.iter().flatten().filter(|&&weight| weight == 0.0).count();
        Self { zero_weights, ..edges.pairs.len().into() }
    }
}

impl From<usize> for Listed {
    fn from(edges: usize) -> Self {
        Self { edges, zero_weights: 0, has_excess_bonds: false }
    }
}

/// Pairs of nodes, with an optional weight, label and attribute row for each pair.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct EdgeList {
    /// The ends, numbered from 0, in either direction.
    pub pairs: Vec<[u32; 2]>,
    /// Finite and not negative. A pair of weight zero is no edge.
    pub weights: Option<Vec<f64>>,
    /// They play no part in trees.
    pub labels: Option<Labels>,
    /// NaN stands for a missing number.
    pub attributes: Option<Rows<f64>>,
}

/// The same for both directions of an edge, and ordered as the pairs `[smaller end, larger end]` are.
fn key([a, b]: [u32; 2]) -> u64 {
    u64::from(a.min(b)) << 32 | u64::from(a.max(b))
}

impl EdgeList {
    /// Splits the list into each edge once, in ascending order, and the extra listings: self loops, and repeats whose
    /// label or attributes differ.
    pub(super) fn merge(mut self, num_nodes: usize, repeats: Repeats) -> Result<(Self, Self), GraphError> {
        if repeats == Repeats::Sum {
            self.weights.get_or_insert_with(|| vec![1.0; self.pairs.len()]);
        }
        let has_zero = || self.weights.as_ref().is_some_and(|weights| weights.contains(&0.0));
        if self.pairs.iter().all(|[a, b]| a < b) && self.pairs.is_sorted_by(|a, b| a < b) && !has_zero() {
            Ok((self, Self::default()))
        } else if self.weights.is_none() && self.labels.is_none() && self.attributes.is_none() {
            let is_dense = num_nodes * num_nodes.div_ceil(64) <= 2 * self.pairs.len();
            Ok(if is_dense { merge_dense(self.pairs, num_nodes) } else { merge_pairs(self.pairs, num_nodes) })
        } else {
            self.merge_rows(num_nodes, repeats)
        }
    }

    /// The listings that are edges, each as its [`key`] and its position, in order. A counting sort on the smaller end
    /// leaves little to compare.
    fn sorted(&self, num_nodes: usize) -> Vec<(u64, u32)> {
        let mut next = starts(&self.pairs, num_nodes);
        let mut order = vec![(0, 0); self.pairs.len()];
        for (position, &[a, b]) in (0..).zip(&self.pairs) {
            let slot = &mut next[a.min(b) as usize];
            order[*slot as usize] = (key([a, b]), position);
            *slot += 1;
        }
        order.chunk_by_mut(|a, b| a.0 >> 32 == b.0 >> 32).for_each(<[_]>::sort_unstable);
        if let Some(weights) = self.weights.as_ref().filter(|weights| weights.contains(&0.0)) {
            order.retain(|&(_, position)| weights[position as usize] != 0.0);
        }
        order
    }

    fn merge_rows(mut self, num_nodes: usize, repeats: Repeats) -> Result<(Self, Self), GraphError> {
        let mut order = self.sorted(num_nodes);
        let mut kept = Vec::with_capacity(order.len());
        let mut extra = Vec::new();
        for listings in order.chunk_by_mut(|a, b| a.0 == b.0) {
            let [a, b] = [listings[0].0 >> 32, listings[0].0].map(|node| node as u32);
            if listings.len() == 1 && a != b {
                kept.push(listings[0].1);
                continue;
            }
            if let Some(weights) = self.weights.as_mut().filter(|_| a != b || repeats != Repeats::Error) {
                let weight = repeats.combine(listings.iter().map(|&(_, edge)| edge as usize), weights)?;
                listings.iter().for_each(|&(_, edge)| weights[edge as usize] = weight);
            }
            // The least listing stands for the edge, so that the order of the source's lines does not matter.
            listings.sort_by(|a, b| self.compare(a.1, b.1));
            for (rank, same) in listings.chunk_by(|a, b| self.compare(a.1, b.1).is_eq()).enumerate() {
                if rank == 0 && a != b { &mut kept } else { &mut extra }.push(same[0].1);
            }
        }
        let mut edges = self.select(&kept);
        edges.pairs.iter_mut().for_each(|pair| *pair = [pair[0].min(pair[1]), pair[0].max(pair[1])]);
        Ok((edges, if extra.is_empty() { Self::default() } else { self.select(&extra) }))
    }

    fn compare(&self, a: u32, b: u32) -> Ordering {
        let (a, b) = (a as usize, b as usize);
        let numbers = |a: &[f64], b: &[f64]| {
            let differing = a.iter().zip(b).find(|(a, b)| a != b && a.to_bits() != b.to_bits());
            differing.map_or(a.len().cmp(&b.len()), |(a, b)| a.total_cmp(b))
        };
        (self.labels.as_ref().map_or(Ordering::Equal, |labels| labels.compare(a, b)))
            .then_with(|| self.attributes.as_ref().map_or(Ordering::Equal, |rows| numbers(rows.row(a), rows.row(b))))
            .then_with(|| self.weights.as_ref().map_or(Ordering::Equal, |weights| weights[a].total_cmp(&weights[b])))
    }

    /// Adds the listings of `other`. A column that only one of the two has is left short, which fails the graph's checks.
    pub(crate) fn append(&mut self, other: Self) {
        self.pairs.extend(other.pairs);
        if let (Some(weights), Some(more)) = (&mut self.weights, other.weights) {
            weights.extend(more);
        }
        match (&mut self.labels, other.labels) {
            (Some(Labels::Numbers(rows)), Some(Labels::Numbers(more))) => {
                more.iter().for_each(|row| rows.push(row.iter().copied()));
            }
            (Some(Labels::Text(texts)), Some(Labels::Text(more))) => texts.extend(more),
            _ => {}
        }
        if let (Some(rows), Some(more)) = (&mut self.attributes, other.attributes) {
            more.iter().for_each(|row| rows.push(row.iter().copied()));
        }
    }

    /// The listings at `indices`, in that order.
    pub(crate) fn select(&self, indices: &[u32]) -> Self {
        Self {
            pairs: indices.iter().map(|&index| self.pairs[index as usize]).collect(),
            weights: self.weights.as_ref().map(|weights| indices.iter().map(|&at| weights[at as usize]).collect()),
            labels: self.labels.as_ref().map(|labels| labels.select(indices)),
            attributes: self.attributes.as_ref().map(|rows| rows.select(indices)),
        }
    }
}

/// For each node, how many of `pairs` have a smaller end below it.
fn starts(pairs: &[[u32; 2]], num_nodes: usize) -> Vec<u32> {
    let mut starts = vec![0; num_nodes + 1];
    for &[a, b] in pairs {
        starts[a.min(b) as usize + 1] += 1;
    }
    for node in 1..starts.len() {
        starts[node] += starts[node - 1];
    }
    starts
}

/// Merges bare pairs through the adjacency matrix, a bit an entry.
fn merge_dense(mut pairs: Vec<[u32; 2]>, num_nodes: usize) -> (EdgeList, EdgeList) {
    let width = num_nodes.div_ceil(64).max(1);
    let mut matrix = vec![0u64; num_nodes * width];
    for &[a, b] in &pairs {
        matrix[a.min(b) as usize * width + a.max(b) as usize / 64] |= 1 << (a.max(b) % 64);
    }
    pairs.clear();
    let mut loops = Vec::new();
    for (node, row) in (0u32..).zip(matrix.chunks_exact_mut(width)) {
        let (own, bit) = (&mut row[node as usize / 64], 1 << (node % 64));
        loops.extend((*own & bit != 0).then_some([node, node]));
        *own &= !bit;
        for (first, &(mut word)) in (0..).step_by(64).zip(&*row) {
            pairs.extend((0..word.count_ones()).map(|_| {
                let other = first + word.trailing_zeros();
                word &= word - 1;
                [node, other]
            }));
        }
    }
    pairs.shrink_to_fit();
    (EdgeList { pairs, ..EdgeList::default() }, EdgeList { pairs: loops, ..EdgeList::default() })
}

/// Merges bare pairs by a counting sort on the smaller end. Sources list a node's neighbours nearly in order, so little
/// is left to compare.
fn merge_pairs(mut pairs: Vec<[u32; 2]>, num_nodes: usize) -> (EdgeList, EdgeList) {
    let mut next = starts(&pairs, num_nodes);
    let mut larger = vec![0; pairs.len()];
    for &[a, b] in &pairs {
        let slot = &mut next[a.min(b) as usize];
        larger[*slot as usize] = a.max(b);
        *slot += 1;
    }
    pairs.clear();
    let mut loops = Vec::new();
    let mut seen_from = vec![u32::MAX; num_nodes];
    let mut start = 0;
    for (node, &end) in (0..).zip(&next[..num_nodes]) {
        let first = pairs.len();
        for &other in &larger[start..end as usize] {
            if std::mem::replace(&mut seen_from[other as usize], node) != node {
                if other == node { &mut loops } else { &mut pairs }.push([node, other]);
            }
        }
        pairs[first..].sort_unstable_by_key(|pair| pair[1]);
        start = end as usize;
    }
    pairs.shrink_to_fit();
    (EdgeList { pairs, ..EdgeList::default() }, EdgeList { pairs: loops, ..EdgeList::default() })
}
