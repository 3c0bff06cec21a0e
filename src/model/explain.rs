//! Why a model gave a graph its class.
//!
//! A kind of model says who gets which share of a score, as an [`Attribution`]. Totals, rankings and the most important
//! path follow from that in the same way for all.

use serde::Serialize;

use crate::graph::{Graph, Rows};
use crate::tree::Tree;

/// The most subtrees that an explanation ranks.
const SUBTREES: usize = 10;

/// A score for one class, taken apart: `score` is `bias` plus the sum of `nodes` plus the sum of the `measures`' scores.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Attribution {
    /// What the score is, in words, such as `the logit`.
    pub quantity: String,
    pub score: f64,
    /// The share that belongs to no part of the graph.
    pub bias: f64,
    /// Each graph node's share.
    pub nodes: Vec<f64>,
    /// The shares of numbers that describe the whole graph, the greatest first.
    pub measures: Vec<Measure>,
    /// Each graph node's cluster, for a model that forms its own.
    pub clusters: Option<Vec<u32>>,
}

/// A number that describes a graph, and its share of a score.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Measure {
    pub name: String,
    pub value: f64,
    pub score: f64,
}

/// A module of the tree, with all that is below it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Subtree {
    pub level: usize,
    /// Its number within the level.
    pub index: usize,
    pub score: f64,
    /// The graph's nodes in it.
    pub nodes: Vec<u32>,
}

/// An [`Attribution`], added up along the tree. Without a tree, there is only level 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub attribution: Attribution,
    /// `levels[l][i]` is the total share of the graph's nodes below node `i` of level `l`.
    pub levels: Vec<Vec<f64>>,
    /// The index in each level, from a leaf up to the root, of the path whose totals add up to the most.
    pub path: Vec<usize>,
    /// The modules below the root that weigh most, for or against.
    pub subtrees: Vec<Subtree>,
}

impl Explanation {
    pub fn new(attribution: Attribution, tree: Option<&Tree>) -> Self {
        let parents = tree.map_or(&[][..], Tree::parents);
        let mut levels = vec![attribution.nodes.clone()];
        for parents in parents {
            let mut totals = vec![0.0; parents.iter().max().map_or(0, |&last| last as usize + 1)];
            parents.iter().zip(&levels[levels.len() - 1]).for_each(|(&up, score)| totals[up as usize] += score);
            levels.push(totals);
        }
        let path_of = |leaf: usize| {
            let above = parents.iter().scan(leaf, |node, parents| {
                *node = parents[*node] as usize;
                Some(*node)
            });
            std::iter::once(leaf).chain(above)
        };
        let weights: Vec<f64> =
            (0..levels[0].len()).map(|leaf| path_of(leaf).zip(&levels).map(|(node, all)| all[node]).sum()).collect();
        let path = if weights.is_empty() { Vec::new() } else { path_of(super::predicted_class(&weights)).collect() };

        let mut subtrees = Vec::new();
        let below = tree.map_or(Vec::new(), leaves_below);
        for level in 1..parents.len() {
            for (index, nodes) in below[level].iter().enumerate() {
                // A module with one child repeats it.
                let first_child = path_of(nodes[0] as usize).nth(level - 1).expect("a path has every level");
                if level == 1 || below[level - 1].row(first_child).len() < nodes.len() {
                    subtrees.push(Subtree { level, index, score: levels[level][index], nodes: nodes.to_vec() });
                }
            }
        }
        subtrees.sort_by(|a, b| b.score.abs().total_cmp(&a.score.abs()));
        subtrees.truncate(SUBTREES);
        Self { attribution, levels, path, subtrees }
    }
}

/// For each level, the graph's nodes below each of its nodes.
fn leaves_below(tree: &Tree) -> Vec<Rows<u32>> {
    let mut ancestors: Vec<u32> = (0..tree.parents()[0].len() as u32).collect();
    let mut levels = vec![Rows::from_column(ancestors.clone())];
    for parents in tree.parents() {
        ancestors.iter_mut().for_each(|node| *node = parents[*node as usize]);
        let mut leaves: Vec<u32> = (0..ancestors.len() as u32).collect();
        leaves.sort_by_key(|&leaf| ancestors[leaf as usize]);
        let modules = leaves.chunk_by(|&a, &b| ancestors[a as usize] == ancestors[b as usize]);
        levels.push(modules.map(|leaves| leaves.iter().copied()).collect());
    }
    levels
}

/// What an attribution is asked about.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// It meets the classifier's needs.
    pub graph: &'a Graph,
    /// The graph's tree under the classifier's first tree settings, if it has any.
    pub tree: Option<&'a Tree>,
    /// The place in a row of scores of the one that is taken apart.
    pub output: usize,
    /// That of the likeliest of the same target's other classes. A number has none.
    pub rival: Option<usize>,
    /// In words: `toxic against safe`, or the name of a number.
    pub subject: &'a str,
}
