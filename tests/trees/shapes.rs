//! Graphs to test on.

use entrotree::graph::Graph;
use proptest::collection::btree_map;
use proptest::prelude::*;

/// Any graph of up to so many nodes and edges, connected or not: unweighted, with a few weights, or with widely spread ones.
pub fn any_graph(nodes: u32, edges: usize) -> impl Strategy<Value = Graph> {
    (1..=nodes, 0..3).prop_flat_map(move |(nodes, kind)| {
        let pair = (0..nodes, 0..nodes).prop_map(|(a, b)| [a.min(b), a.max(b)]);
        let most = edges.min((nodes * (nodes + 1) / 2) as usize);
        btree_map(pair, -3.0..3.0f64, 0..=most).prop_map(move |edges| {
            let weighted = |weight: fn(f64) -> f64| edges.iter().map(move |(&edge, &value)| (edge, weight(value)));
            match kind {
                0 => Graph::from_edges(nodes as usize, edges.keys().copied()),
                1 => Graph::from_weighted_edges(nodes as usize, weighted(|value| value.abs().floor() + 1.0)),
                _ => Graph::from_weighted_edges(nodes as usize, weighted(f64::exp)),
            }
            .unwrap()
        })
    })
}

pub fn linked_where(nodes: u32, linked: impl Fn(u32, u32) -> bool) -> Graph {
    let pairs = (0..nodes).flat_map(|b| (0..b).map(move |a| [a, b]));
    Graph::from_edges(nodes as usize, pairs.filter(|&[a, b]| linked(a, b))).unwrap()
}

/// Graphs whose nodes look alike to colour refinement, whether or not they are symmetric.
pub fn regular_graphs() -> Vec<(&'static str, Graph)> {
    let rings = [(0, 3), (3, 3), (6, 6), (12, 5), (17, 4), (21, 6)];
    let in_ring =
        |a, b| rings.iter().any(|&(first, size)| a >= first && b < first + size && [1, size - 1].contains(&(b - a)));
    // The Frucht graph is cubic and has no symmetry.
    let jumps = [7, 10, 8, 2, 5, 10, 2, 5, 10, 7, 4, 2];
    vec![
        ("star", linked_where(300, |a, _| a == 0)),
        ("clique", linked_where(40, |_, _| true)),
        ("path", linked_where(200, |a, b| b - a == 1)),
        ("grid", linked_where(900, |a, b| b - a == 30 || (b - a == 1 && b % 30 != 0))),
        ("hypercube", linked_where(64, |a, b| (a ^ b).is_power_of_two())),
        ("bipartite", linked_where(20, |a, b| a < 8 && b >= 8)),
        ("matching", linked_where(60, |a, b| a / 2 == b / 2)),
        ("binary tree", linked_where(127, |a, b| a == (b - 1) / 2)),
        ("skip ring", linked_where(41, |a, b| [1, 9, 32, 40].contains(&(b - a)))),
        ("rings", linked_where(27, in_ring)),
        ("Frucht", linked_where(12, |a, b| [1, 11, jumps[a as usize]].contains(&(b - a)))),
    ]
}
