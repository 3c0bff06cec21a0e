//! A tree depends on its graph and settings alone.

use entrotree::graph::{Canoniser, EdgeList, Graph, GraphParts, Labels, Rows};
use entrotree::tree::{Effort, Tree, TreeBuilder};
use proptest::prelude::*;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::shapes::{any_graph, linked_where, regular_graphs};
use crate::{all_settings, oracle, seeded, settings};

pub fn renumbered(graph: &Graph, seed: u64) -> Graph {
    let mut old: Vec<u32> = (0..graph.num_nodes() as u32).collect();
    old.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let mut new = old.clone();
    (0..).zip(&old).for_each(|(node, &old)| new[old as usize] = node);
    let pairs = graph.edges().iter().map(|edge| edge.map(|end| new[end as usize])).collect();
    Graph::try_new(GraphParts {
        num_nodes: old.len(),
        edges: EdgeList { pairs, weights: graph.weights().map(<[f64]>::to_vec), ..EdgeList::default() },
        node_labels: graph.node_labels().map(|labels| labels.select(&old)),
        node_attributes: graph.node_attributes().map(|attributes| attributes.select(&old)),
    })
    .unwrap()
}

/// The tree's shape, with all that the graph says of each leaf, or without its attributes.
pub fn shape(graph: &Graph, tree: &Tree, attributes: bool) -> Vec<String> {
    let degrees = graph.degrees();
    oracle::shape(tree.parents(), |node| {
        let attributes = graph.node_attributes().filter(|_| attributes).map(|rows| rows.row(node));
        format!("{}:{:?}:{attributes:?}", degrees[node], graph.node_labels().map(|labels| labels.key(node)))
    })
}

fn decorated(graph: &Graph, attributes: bool) -> Graph {
    let nodes = 0..graph.num_nodes() as i64;
    Graph::try_new(GraphParts {
        num_nodes: graph.num_nodes(),
        edges: graph.edge_list().clone(),
        node_labels: Some(Labels::Numbers(Rows::from_column(nodes.clone().map(|node| node % 5 / 4).collect()))),
        node_attributes: attributes.then(|| Rows::from_column(nodes.map(|node| (node % 3) as f64).collect())),
    })
    .unwrap()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn numbering_and_earlier_graphs_change_nothing(
        graph in any_graph(80, 100), earlier in any_graph(80, 100), height in 2..=4u32, seed: u64,
    ) {
        let graph = if seed % 2 == 0 { decorated(&graph, true) } else { graph };
        let copy = renumbered(&graph, seed);
        let mut used = TreeBuilder::default();
        for settings in all_settings(height) {
            used.build(&earlier, settings);
            let (tree, again) = (TreeBuilder::default().build(&graph, settings), used.build(&copy, settings));
            prop_assert_eq!(shape(&graph, &tree, true), shape(&copy, &again, true));
            let rounding = if graph.weights().is_some() { 1e-12 } else { 0.0 };
            prop_assert!((tree.entropy() - again.entropy()).abs() <= rounding);
        }
    }

    #[test]
    fn attributes_do_not_change_the_labelled_tree(graph in any_graph(40, 40)) {
        let [with, without] = [true, false].map(|attributes| {
            let graph = decorated(&graph, attributes);
            shape(&graph, &TreeBuilder::default().build(&graph, settings(3, Effort::Default)), false)
        });
        prop_assert_eq!(with, without);
    }
}

#[test]
fn regular_graphs_have_one_canonical_form() {
    let mut canoniser = Canoniser::default();
    for (name, graph) in regular_graphs() {
        let fingerprint = canoniser.fingerprint(&graph);
        for seed in 0..20 {
            assert_eq!(canoniser.fingerprint(&renumbered(&graph, seed)), fingerprint, "{name}");
        }
    }
}

#[test]
fn fingerprints_count_the_unlabelled_graphs_on_six_nodes() {
    let mut canoniser = Canoniser::default();
    let graph = |edges: u32| linked_where(6, |a, b| edges >> (b * (b - 1) / 2 + a) & 1 == 1);
    let forms: std::collections::HashSet<_> = (0..1 << 15).map(|edges| canoniser.fingerprint(&graph(edges))).collect();
    assert_eq!(forms.len(), 156);
}

/// A stored model has learnt the labels of these very trees. A change that fails this test makes stored models worse,
/// so it needs a new method's name or a new model format.
#[test]
fn trees_are_those_that_stored_models_know() {
    let irregular = linked_where(150, |a, b| (a * a + b * b * b) % 61 < 2);
    let small = decorated(&linked_where(30, |a, b| (a * a + b * b * b) % 23 < 2), false);
    let mut text = String::new();
    for graph in regular_graphs().into_iter().map(|named| named.1).chain([irregular, small]) {
        for settings in [2, 3, 5].into_iter().flat_map(all_settings) {
            text.extend(shape(&graph, &TreeBuilder::default().build(&graph, settings), false));
        }
    }
    assert_eq!(xxhash_rust::xxh3::xxh3_64(text.as_bytes()), 12_861_193_995_084_259_985);
}
