//! Generated graphs with classes that can be learned.

use entrotree::graph::{EdgeList, Graph, GraphParts, Labels};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A graph with two label columns, and its class.
#[derive(Clone)]
pub struct Sample {
    pub edges: Vec<[u32; 2]>,
    pub labels: Vec<[i64; 2]>,
    pub class: u32,
}

impl Sample {
    pub fn graph(&self) -> Graph {
        let parts = GraphParts {
            num_nodes: self.labels.len() as _,
            edges: EdgeList { pairs: self.edges.clone(), ..EdgeList::default() },
            node_labels: Some(Labels::Numbers(self.labels.iter().copied().collect())),
            ..GraphParts::default()
        };
        Graph::try_new(parts).unwrap()
    }
}

/// Sparse random graphs whose classes take turns. A node's label gives its graph's class away a third of the time, so
/// the classes can be learned, though not perfectly.
pub fn samples(count: u32, classes: u32, seed: u64) -> Vec<Sample> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let sample = |index| {
        let (class, nodes) = (index % classes, random.random_range(3..16));
        let mut label = |_| {
            let kind = if random.random_bool(0.35) { class } else { random.random_range(0..classes) };
            [kind.into(), random.random_bool(0.1).into()]
        };
        let labels = (0..nodes).map(&mut label).collect();
        let edges = (1..nodes).map(|node| [random.random_range(0..node), node]).skip(index as usize % 2).collect();
        Sample { edges, labels, class }
    };
    (0..count).map(sample).collect()
}
