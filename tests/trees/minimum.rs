//! Trees are well formed, their entropy is Equation 1, and it is low.

use entrotree::graph::Graph;
use entrotree::tree::{Effort, MAX_HEIGHT, Tree, TreeBuilder, TreeError};
use proptest::prelude::*;

use crate::shapes::{any_graph, linked_where};
use crate::{all_settings, oracle, seeded, settings};

fn assert_sound(graph: &Graph, tree: &Tree, height: u32) {
    assert_eq!(tree.height(), height);
    assert_eq!(Tree::measure(graph, tree.parents().to_vec()).as_ref(), Ok(tree));
    let actual = oracle::entropy(graph, tree.parents());
    assert!((tree.entropy() - actual).abs() < 1e-10, "stored {}, actual {actual}", tree.entropy());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_best_effort_finds_the_minimum_on_tiny_graphs(graph in any_graph(7, 14), height in 1..=4u32) {
        let minimum = oracle::minimum(&graph, height);
        let mut builder = TreeBuilder::default();
        let [fast, default, best, hcse] = all_settings(height).map(|settings| builder.build(&graph, settings).entropy());
        prop_assert!((best - minimum).abs() <= 1e-6, "{best} against {minimum}");
        prop_assert!(fast.min(default).min(hcse) >= minimum - 1e-10);
        prop_assert!(default <= 1.1 * minimum + 1e-10, "{default} against {minimum}");
    }

    #[test]
    fn entropy_is_equation_1(graph in any_graph(90, 200), height in 1..=6u32) {
        let mut builder = TreeBuilder::default();
        let trees = all_settings(height).map(|settings| builder.build(&graph, settings));
        trees.iter().for_each(|tree| assert_sound(&graph, tree, height));
        prop_assert!(trees[2].entropy() <= trees[1].entropy() + 1e-6, "the best effort lost to the default");
    }

    #[test]
    fn no_node_gains_by_moving_at_height_2(graph in any_graph(24, 50)) {
        let tree = TreeBuilder::default().build(&graph, settings(2, Effort::Best));
        for (node, neighbour) in graph.edges().iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            let mut parents = tree.parents().to_vec();
            parents[0][node as usize] = parents[0][neighbour as usize];
            prop_assert!(oracle::entropy(&graph, &parents) >= tree.entropy() - 1e-6);
        }
    }
}

#[test]
fn two_triangles_stay_whole_where_the_baseline_splits_one() {
    let graph = linked_where(6, |a, b| a / 3 == b / 3 || (a, b) == (2, 3));
    let bits =
        all_settings(2).map(|settings| format!("{:.3}", TreeBuilder::default().build(&graph, settings).entropy()));
    assert_eq!(bits[1..3], ["1.700", "1.700"]);
    assert_eq!(bits[3], "2.021");
}

#[test]
fn graphs_without_edges_have_no_entropy() {
    for nodes in [0, 1, 5] {
        let graph = Graph::from_edges(nodes, []).unwrap();
        for settings in [1, 2, 5].into_iter().flat_map(all_settings) {
            let tree = TreeBuilder::default().build(&graph, settings);
            assert_sound(&graph, &tree, settings.height);
            assert_eq!(tree.entropy().to_bits(), 0);
        }
    }
}

#[test]
fn the_greatest_height_works() {
    let graph = linked_where(40, |a, b| (a * b) % 7 == 1);
    for settings in all_settings(MAX_HEIGHT) {
        assert_sound(&graph, &TreeBuilder::default().build(&graph, settings), MAX_HEIGHT);
    }
}

#[test]
fn only_the_proportions_of_weights_matter() {
    let build = |scale: f64| {
        let edges = (0..30).map(|node| ([node, (node * 7 + 1) % 30], f64::from(node % 4 + 1) * scale));
        let graph = Graph::from_weighted_edges(30, edges.filter(|([a, b], _)| a < b)).unwrap();
        TreeBuilder::default().build(&graph, settings(3, Effort::Default))
    };
    for scale in [f64::MAX / 8.0, 1e-3, f64::MIN_POSITIVE / 16.0] {
        assert_eq!(build(scale).parents(), build(1.0).parents());
        assert!((build(scale).entropy() - build(1.0).entropy()).abs() < 1e-12);
    }
}

#[test]
fn weights_far_apart_give_a_finite_entropy() {
    let edges = [([0, 1], f64::MAX), ([1, 2], 1.0), ([2, 3], f64::MIN_POSITIVE), ([3, 4], 1e-300)];
    let graph = Graph::from_weighted_edges(5, edges).unwrap();
    for settings in all_settings(3) {
        assert!((TreeBuilder::default().build(&graph, settings).entropy() - 1.0).abs() < 1e-12);
    }
}

#[test]
fn parent_lists_that_are_no_tree_are_refused() {
    let graph = Graph::from_edges(3, [[0, 1]]).unwrap();
    let refusal =
        |parents: &[&[u32]]| Tree::measure(&graph, parents.iter().map(|level| level.to_vec()).collect()).unwrap_err();
    assert_eq!(refusal(&[]), TreeError::Height(0));
    assert_eq!(refusal(&[&[0, 0]]), TreeError::Length { level: 0, nodes: 3, parents: 2 });
    assert_eq!(refusal(&[&[0, 2, 2], &[0, 0, 0]]), TreeError::Gap(1));
    assert_eq!(refusal(&[&[0, 0, 9]]), TreeError::Gap(1));
    assert_eq!(refusal(&[&[0, 1, 1]]), TreeError::Roots(2));
}
