//! The numbers that describe a graph.

use std::collections::HashMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::graph::Graph;
use crate::kernel::Leaves;
use crate::kernel::views::{Reading, Scale, Subject, View};
use crate::tree::{TreeBuilder, TreeSettings};

/// The dense graph takes one route to the triangles, and the sparse one the other.
#[test]
fn measures_equal_brute_force() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for (nodes, edges, reach) in [(70_u32, 900, 70), (1500, 3000, 6)] {
        let edge = |_| {
            let start = random.random_range(0..nodes);
            [start, (start + random.random_range(1..reach)) % nodes]
        };
        let graph = Graph::from_edges(nodes as usize, (0..edges).map(edge)).unwrap();
        let tree = TreeBuilder::default().build(&graph, TreeSettings::default());
        let subject =
            Subject::new(&graph, Some(&tree), Reading { leaves: Leaves::Degree, attributes: 0, ..Reading::default() });
        let measures: HashMap<String, f32> =
            Scale::default().named_measures(View::Structure, &subject).into_iter().collect();

        let joined = |a: u32, b: u32| graph.edges().binary_search(&[a.min(b), a.max(b)]).is_ok();
        let around = |node| (0..nodes).filter(|&other| joined(node, other)).collect::<Vec<_>>();
        let around: Vec<Vec<u32>> = (0..nodes).map(around).collect();
        let shared = |a: u32, b: u32| around[a as usize].iter().filter(|&&node| joined(b, node)).count() as f64;
        let clustering = |node: u32| {
            let (own, degree) = (&around[node as usize], around[node as usize].len() as f64);
            own.iter().map(|&other| shared(node, other)).sum::<f64>() / (degree * (degree - 1.0)).max(1.0)
        };
        let triangles = || graph.edges().iter().map(|&[a, b]| shared(a, b));
        for (name, expected) in [
            ("triangles on an edge, mean", triangles().sum::<f64>() / graph.edges().len() as f64),
            ("triangles on an edge, maximum", triangles().fold(0.0, f64::max)),
            ("clustering, mean", (0..nodes).map(clustering).sum::<f64>() / f64::from(nodes)),
            (
                "components",
                petgraph::algo::connected_components(&petgraph::graph::UnGraph::<(), ()>::from_edges(
                    graph.edges().iter().map(|&[a, b]| (a, b)).chain([(nodes - 1, nodes - 1)]),
                )) as f64,
            ),
            ("level 1, modules", tree.parents()[1].len() as f64),
        ] {
            assert!((f64::from(measures[name]) - expected).abs() < 1e-5 * expected, "{name}: {}", measures[name]);
        }
        let below_root = ["level 1", "level 2"].map(|level| measures[&format!("{level}, entropy within the modules")]);
        assert!((0.7..=1.0001).contains(&(below_root.iter().sum::<f32>() / measures["entropy"])));
    }
}
