//! Generated graphs with a planted motif, and how well scores find it.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

/// Random trees with five more nodes, which make a house or a path. Labels are noise.
pub fn houses(count: usize, seed: u64) -> Vec<Value> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let graph = |index: usize| {
        let nodes = random.random_range(20..35);
        let mut edges = vec![[0, 1], [1, 2], [2, 3], [3, 4], [4, 5]];
        edges.extend((6..nodes).map(|node| [random.random_range(5..node), node]));
        edges.extend([[0, 4], [1, 4]].into_iter().filter(|_| index.is_multiple_of(2)));
        let labels: Vec<u32> = (0..nodes).map(|_| random.random_range(0..2)).collect();
        json!({"edges": edges, "node_labels": labels, "class": (["house", "plain"][index % 2])})
    };
    (0..count).map(graph).collect()
}

/// Whether a node, of so many, is in the motif.
pub type Motif = fn(usize, usize) -> bool;

pub const HOUSE: Motif = |node, _| node < 5;

/// A molecule of `generate` ends with its groups, one and another for every twenty atoms.
pub const NITRO: Motif = |node, nodes| node >= nodes - 3 * (1 + nodes / 20);

/// The ROC AUC with which the nodes' scores find the motif, as a mean over graphs.
pub fn mean_area(graphs: impl Iterator<Item = Vec<f64>>, motif: Motif) -> f64 {
    let area = |nodes: Vec<f64>| {
        let (inside, outside): (Vec<usize>, Vec<usize>) = (0..nodes.len()).partition(|&at| motif(at, nodes.len()));
        let wins = inside.iter().map(|&a| outside.iter().filter(|&&b| nodes[a] > nodes[b]).count()).sum::<usize>();
        wins as f64 / (inside.len() * outside.len()) as f64
    };
    let areas: Vec<f64> = graphs.map(area).collect();
    areas.iter().sum::<f64>() / areas.len() as f64
}
