//! What a trained classifier keeps of its training graphs, and the decision values that follow from it.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::dual::Dual;
use super::pairs::pairs;
use crate::kernel::features::Entry;
use crate::kernel::index::Index;
use crate::kernel::shares::shares;
use crate::kernel::{Count, Features, Kernel, simd};

pub(super) enum Machine {
    /// The linear kernel's support vectors, added up.
    Weights(Weights),
    Vectors(Box<Vectors>),
}

pub(super) struct Weights {
    /// A label, a pair of classes and the weight, in ascending order.
    pub entries: Vec<(u64, u32, f64)>,
    of_label: FxHashMap<u64, Range<usize>>,
}

pub(super) struct Vectors {
    pub kernel: Kernel,
    /// The support vectors, class by class.
    pub features: Features,
    pub groups: Vec<Range<usize>>,
    /// For each pair of classes in turn, the coefficients of the first's support vectors and of the second's.
    pub coefficients: Vec<f64>,
    pub index: Index,
}

/// Space to work in, kept from graph to graph.
#[derive(Default)]
pub struct Scratch {
    query: Vec<Entry>,
    similarities: Vec<f64>,
    pub(super) decisions: Vec<f64>,
}

impl Machine {
    /// `labels` names the columns of `graphs`, which `groups` divides into the classes and the held-out graphs.
    pub fn new(kernel: Kernel, labels: &[u64], graphs: &[&[Entry]], groups: &[Range<usize>], duals: &[Dual]) -> Self {
        let labelled = |graph: usize| graphs[graph].iter().map(|&(column, count)| (labels[column as usize], count));
        let terms = |pair: usize| duals[pair].members().zip(duals[pair].coefficients.iter().copied());
        let support = |pair| terms(pair).filter(|term| term.1 != 0.0);
        if kernel == Kernel::Linear {
            let mut weights = BTreeMap::new();
            for (pair, dual) in duals.iter().enumerate() {
                if let Some(own) = &dual.weights {
                    weights
                        .extend(own.iter().map(|&(column, weight)| ((labels[column as usize], pair as u32), weight)));
                    continue;
                }
                for (graph, coefficient) in support(pair) {
                    for (label, count) in labelled(graph) {
                        *weights.entry((label, pair as u32)).or_default() += coefficient * f64::from(count);
                    }
                }
            }
            return Self::weights(weights.into_iter().map(|((label, pair), weight)| (label, pair, weight)).collect());
        }
        let mut kept = vec![false; graphs.len()];
        (0..duals.len()).flat_map(support).for_each(|(graph, _)| kept[graph] = true);
        let mut features = Features::default();
        (0..graphs.len()).filter(|&graph| kept[graph]).for_each(|graph| features.push_labels(labelled(graph)));
        let sizes = groups[..groups.len() - 1].iter().map(|group| group.clone().filter(|&graph| kept[graph]).count());
        let coefficients = (0..duals.len()).flat_map(terms).filter(|term| kept[term.0]).map(|term| term.1).collect();
        Self::vectors(kernel, features, sizes, coefficients)
    }

    pub fn weights(entries: Vec<(u64, u32, f64)>) -> Self {
        let mut of_label = FxHashMap::default();
        for (at, entry) in entries.iter().enumerate() {
            of_label.entry(entry.0).or_insert(at..at).end = at + 1;
        }
        Self::Weights(Weights { entries, of_label })
    }

    /// `sizes` has each class's number of support vectors.
    pub fn vectors(
        kernel: Kernel,
        features: Features,
        sizes: impl Iterator<Item = usize>,
        coefficients: Vec<f64>,
    ) -> Self {
        let groups = sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end)).collect();
        let index = Index::new(features.rows(), features.labels().len(), kernel);
        Self::Vectors(Box::new(Vectors { kernel, features, groups, coefficients, index }))
    }

    /// Adds a graph's kernel expansion to each pair's decision value in `scratch`.
    pub fn decide(&self, counts: &[Count], scratch: &mut Scratch) {
        let Scratch { query, similarities, decisions } = scratch;
        match self {
            Self::Weights(Weights { entries, of_label }) => {
                for count in counts {
                    for &(_, pair, weight) in of_label.get(&count.label).map_or(&[][..], |at| &entries[at.clone()]) {
                        decisions[pair as usize] += weight * f64::from(count.count);
                    }
                }
            }
            Self::Vectors(vectors) => {
                let Vectors { kernel, features, groups, coefficients, index } = &**vectors;
                query.clear();
                query.extend(features.known(counts));
                similarities.resize(features.num_rows(), 0.0);
                index.similarities(&[(query, kernel.size(counts.iter().map(|count| count.count)))], similarities);
                simd::widest(
                    #[inline(always)]
                    || {
                        let mut rest = &coefficients[..];
                        for (pair, decision) in pairs(groups.len()).zip(decisions) {
                            for class in pair {
                                let own;
                                (own, rest) = rest.split_at(groups[class].len());
                                *decision += simd::dot(own, &similarities[groups[class].clone()]);
                            }
                        }
                    },
                );
            }
        }
    }

    /// Each count's share of one pair's decision value.
    pub fn shares(&self, counts: &[Count], pair: usize) -> Vec<f64> {
        let vectors = match self {
            Self::Vectors(vectors) => vectors,
            Self::Weights(Weights { entries, .. }) => {
                let place = |label| entries.binary_search_by_key(&(label, pair as u32), |entry| (entry.0, entry.1));
                let share = |count: &Count| place(count.label).map_or(0.0, |at| entries[at].2 * f64::from(count.count));
                return counts.iter().map(share).collect();
            }
        };
        let Vectors { kernel, features, groups, coefficients, .. } = &**vectors;
        let members = |pair: [usize; 2]| pair.into_iter().flat_map(|class| groups[class].clone());
        let before: usize = pairs(groups.len()).take(pair).map(|pair| members(pair).count()).sum();
        let vectors = pairs(groups.len()).skip(pair).take(1).flat_map(members);
        shares(*kernel, features, counts, vectors.zip(coefficients[before..].iter().copied()))
    }
}
