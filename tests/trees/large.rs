//! Graphs that are large enough for threads to share.

use entrotree::graph::Graph;
use entrotree::tree::{Tree, TreeBuilder, TreeSettings};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

const NODES: u32 = 70_000;
const COMMUNITY: u32 = 20;

/// Communities of consecutive nodes with a few edges between them, and a few nodes without edges.
fn edges(is_weighted: bool) -> Vec<([u32; 2], f64)> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let edge = |at: u32| {
        let node = at % (NODES - COMMUNITY);
        let first = node / COMMUNITY * COMMUNITY;
        let other =
            random.random_range(if at.is_multiple_of(11) { 0..NODES - COMMUNITY } else { first..first + COMMUNITY });
        ([node, other], if is_weighted { f64::from(1 + (node + other) % 3) } else { 1.0 })
    };
    (0..4 * NODES).map(edge).collect()
}

fn build(graph: &Graph, height: u32, threads: usize) -> Tree {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| TreeBuilder::default().build(graph, TreeSettings { height, ..TreeSettings::default() }))
}

#[test]
fn a_large_tree_depends_on_neither_threads_nor_numbering() {
    let mut numbers = Vec::from_iter(0..NODES);
    numbers.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(2));
    for (height, is_weighted) in [(2, true), (3, false), (4, true)] {
        let graph = Graph::from_weighted_edges(NODES as usize, edges(is_weighted)).unwrap();
        let tree = build(&graph, height, 1);
        assert!(tree == build(&graph, height, 3));
        let renumbered =
            edges(is_weighted).into_iter().map(|(ends, weight)| (ends.map(|end| numbers[end as usize]), weight));
        let renumbered = Graph::from_weighted_edges(NODES as usize, renumbered).unwrap();
        assert!((build(&renumbered, height, 2).entropy() - tree.entropy()).abs() < 1e-10);
    }
}

#[test]
fn a_large_tree_is_no_worse_than_the_planted_communities() {
    let graph = Graph::from_weighted_edges(NODES as usize, edges(false)).unwrap();
    let planted = vec![(0..NODES).map(|node| node / COMMUNITY).collect(), vec![0; (NODES / COMMUNITY) as usize]];
    let planted = Tree::measure(&graph, planted).unwrap().entropy();
    let found = [2, 3, 4].map(|height| build(&graph, height, 2).entropy());
    assert!(found[0] <= planted && found[1] < found[0] && found[2] < found[1], "{found:?} against {planted}");
}
