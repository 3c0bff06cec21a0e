//! What must hold for every architecture.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{Architecture, Census, Design};
use crate::graph::{EdgeList, Graph, GraphParts, Labels};
use crate::kernel::Leaves;
use crate::onnx::{Batch, Head, Runtime, Session};
use crate::tree::{TreeBuilder, TreeSettings};

const HEADS: [Head; 3] = [Head::Classes(2), Head::Classes(2), Head::Number { mean: 1.0, deviation: 2.0 }];

fn architectures() -> Vec<Architecture> {
    let with = |mut settings: Value, changes: Value| {
        settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        settings
    };
    let etl = |changes| {
        let tree = serde_json::to_value(TreeSettings::default()).unwrap();
        with(with(tree, json!({"model": "etl", "hidden": 8, "pooling": "sum", "dropout": 0.5})), changes)
    };
    let pool = |changes| {
        let settings = json!({
            "model": "structpool", "backbone": "gcn", "layers": 2, "hidden": 8, "blocks": 1, "clusters": 10,
            "iterations": 2, "attention": "positive", "assignments": "soft", "dropout": 0.5,
        });
        with(settings, changes)
    };
    let all = [
        etl(json!({})),
        etl(json!({"pooling": "mean"})),
        etl(json!({"pooling": "root", "height": 1})),
        json!({"model": "gin", "layers": 3, "hidden": 8, "dropout": 0.5}),
        pool(json!({})),
        pool(json!({"hops": 2})),
        pool(json!({"backbone": "gin"})),
        pool(json!({"backbone": "gin", "blocks": 2, "hops": 1, "assignments": "hard"})),
    ];
    all.into_iter().map(|settings| serde_json::from_value(settings).unwrap()).collect()
}

/// A random graph of up to three tiles, with so many labels that some are rare.
fn graph(random: &mut ChaCha8Rng) -> Graph {
    let nodes = random.random_range(1..40);
    let pairs = (1..nodes).map(|node| [random.random_range(0..node), node]).collect();
    let labels = (0..nodes).map(|_| random.random_range(0..300).to_string()).collect();
    let edges = EdgeList { pairs, ..EdgeList::default() };
    let node_labels = Some(Labels::Text(labels));
    Graph::try_new(GraphParts { num_nodes: nodes as usize, edges, node_labels, ..GraphParts::default() }).unwrap()
}

#[test]
fn padding_changes_no_gradient() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let graphs: Vec<Graph> = (0..21).map(|_| graph(&mut random)).collect();
    for architecture in architectures() {
        let mut census = Census::new(Leaves::Both, true);
        graphs.iter().for_each(|graph| census.add(graph).unwrap());
        let design = Design::new(&architecture, Vec::from(HEADS).into(), census).unwrap();
        assert!(design.encoding.categories() > design.encoding.dense_categories());
        let sample = |graph| {
            let tree = architecture.tree().map(|settings| TreeBuilder::default().build(graph, settings));
            design.sample(graph, tree.as_ref())
        };
        let samples: Vec<_> = graphs.iter().map(sample).collect();
        let mut batch = design.batch(&samples.iter().collect::<Vec<_>>(), Some(&mut random));
        let outputs = design.heads.outputs();
        for name in ["targets", "values"] {
            batch.matrix(name, outputs, (0..outputs * graphs.len()).map(|_| random.random()).collect());
        }

        let network = design.network();
        let state = network.start(&mut random);
        let step = |graph: &[u8], mut batch: Batch| {
            state.fill(&mut batch);
            batch.matrix("learning_rate", 1, vec![0.0]);
            batch.matrix("averaging", 1, vec![1.0]);
            Session::open_as_it_is(Runtime::for_tests(), graph).unwrap().outputs(&batch).unwrap()
        };
        let found = step(&network.padded_training_graph(), batch.padded());
        for (name, expected) in step(&network.training_graph(), batch) {
            let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
            let agrees = found[&name].iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-5 * largest);
            assert!(agrees && largest > 0.0, "{name} of {architecture:?}");
        }
    }
}
