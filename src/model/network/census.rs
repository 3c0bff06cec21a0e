//! What the training graphs contain, from which their encoding is made.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::encoding::{Category, Encoding, Scaling, Trait};
use crate::graph::{Graph, Labels};
use crate::kernel::Leaves;

/// The most distinct labels. Each has its own weights, with Adam's state for them.
const MAX_LABELS: usize = 250_000;

/// An atom that is rarer than this has no column of its own, only those of its traits.
const LEAST_ATOMS: u64 = 20;

/// Why the training graphs give no encoding.
#[derive(Debug, thiserror::Error)]
pub enum CensusError {
    #[error(
        "the nodes have more than {MAX_LABELS} different labels, which look like names; pass `leaves = degree` to \
         train without them"
    )]
    TooManyLabels,
    #[error("the training graphs have no node labels, which `leaves = label` needs")]
    NoLabels,
    #[error("the training graphs have no nodes")]
    NoNodes,
    #[error("node attribute {0} has values too large to standardise; rescale it, or pass `no_attributes`")]
    Attribute(usize),
}

/// Welford's running mean and sum of squared deviations.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

/// Counts categories and measures attributes, in memory that does not grow with the number of graphs.
#[derive(Default)]
pub struct Census {
    leaves: Leaves,
    with_attributes: bool,
    degrees: FxHashMap<u32, u64>,
    labels: FxHashMap<(u32, i64), u64>,
    texts: FxHashMap<String, u64>,
    attributes: Vec<Moments>,
    /// The number of graphs with each number of nodes.
    sizes: BTreeMap<usize, usize>,
}

impl Census {
    pub fn new(leaves: Leaves, with_attributes: bool) -> Self {
        Self { leaves, with_attributes, ..Self::default() }
    }

    /// Counts a training graph. Whether it has what the other graphs have is for [`Encoding::needs`] to say.
    pub fn add(&mut self, graph: &Graph) -> Result<(), CensusError> {
        *self.sizes.entry(graph.num_nodes()).or_default() += 1;
        if self.leaves != Leaves::Label {
            graph.degrees().into_iter().for_each(|degree| *self.degrees.entry(degree).or_default() += 1);
        }
        match graph.node_labels().filter(|_| self.leaves != Leaves::Degree) {
            Some(Labels::Numbers(rows)) => {
                let labels = rows.iter().flat_map(|row| (0..).zip(row.iter().copied()));
                labels.for_each(|label| *self.labels.entry(label).or_default() += 1);
            }
            Some(Labels::Text(texts)) => {
                for text in texts {
                    match self.texts.get_mut(text) {
                        Some(count) => *count += 1,
                        None => _ = self.texts.insert(text.clone(), 1),
                    }
                }
            }
            None => {}
        }
        for row in graph.node_attributes().filter(|_| self.with_attributes).into_iter().flat_map(|rows| rows.iter()) {
            if self.attributes.is_empty() {
                self.attributes.resize(row.len(), Moments::default());
            }
            for (moments, &value) in self.attributes.iter_mut().zip(row).filter(|pair| !pair.1.is_nan()) {
                let step = value - moments.mean;
                moments.count += 1.0;
                moments.mean += step / moments.count;
                moments.squares += step * (value - moments.mean);
            }
        }
        if self.labels.len() + self.texts.len() > MAX_LABELS { Err(CensusError::TooManyLabels) } else { Ok(()) }
    }

    /// The nodes of all graphs.
    pub fn nodes(&self) -> usize {
        self.sizes.iter().map(|(nodes, graphs)| nodes * graphs).sum()
    }

    /// How often each trait occurs, if all text labels spell atoms.
    fn traits(&self) -> Option<FxHashMap<Trait, u64>> {
        let mut counts = FxHashMap::default();
        for (text, count) in &self.texts {
            Trait::of(text)?.for_each(|part| *counts.entry(part).or_default() += count);
        }
        Some(counts)
    }

    /// The least number of nodes that this share of the graphs do not exceed.
    pub(super) fn nodes_at(&self, share: f64) -> usize {
        let sizes = self.sizes.iter().flat_map(|(&nodes, &graphs)| std::iter::repeat_n(nodes, graphs));
        let graphs = (share * sizes.clone().count() as f64).ceil() as usize;
        sizes.take(graphs).last().unwrap_or(0)
    }

    pub fn encoding(self) -> Result<Encoding, CensusError> {
        if self.leaves == Leaves::Label && self.labels.is_empty() && self.texts.is_empty() {
            return Err(CensusError::NoLabels);
        }
        let scaling = |(place, moments): (usize, &Moments)| match (moments.squares / moments.count.max(1.0)).sqrt() {
            0.0 => Ok(Scaling { mean: moments.mean, deviation: 1.0 }),
            deviation if deviation.is_finite() => Ok(Scaling { mean: moments.mean, deviation }),
            _ => Err(CensusError::Attribute(place + 1)),
        };
        let attributes = self.attributes.iter().enumerate().map(scaling).collect::<Result<_, _>>()?;
        let traits = self.traits();
        let least = if traits.is_some() { LEAST_ATOMS } else { 0 };
        let traits = traits.into_iter().flatten().map(|(part, count)| (Reverse(count), Category::Atom(part)));
        let degrees = self.degrees.into_iter().map(|(degree, count)| (Reverse(count), Category::Degree(degree)));
        let labels = self.labels.into_iter().map(|((at, value), count)| (Reverse(count), Category::Label(at, value)));
        let texts = self.texts.into_iter().filter(|&(_, count)| count >= least);
        let texts = texts.map(|(text, count)| (Reverse(count), Category::Text(text)));
        let mut counted: Vec<_> = degrees.chain(labels).chain(texts).chain(traits).collect();
        counted.sort_unstable();
        Encoding::new(attributes, counted.into_iter().map(|entry| entry.1).collect()).ok_or(CensusError::NoNodes)
    }
}
