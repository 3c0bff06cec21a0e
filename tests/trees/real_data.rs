//! Trees of the benchmark graphs, against reference entropies and renumbered copies.

use entrotree::graph::Record;
use entrotree::pipeline;
use entrotree::source::Input;
use entrotree::tree::{Effort, Method, TreeBuilder, TreeSettings};

use crate::common::dataset;
use crate::invariance::{renumbered, shape};
use crate::settings;

const SETS: [&str; 13] = [
    "tu/MUTAG.zip",
    "tu/PTC_MR.zip",
    "tu/PROTEINS.zip",
    "tu/ENZYMES.zip",
    "tu/NCI1.zip",
    "tu/IMDB-BINARY.zip",
    "tu/IMDB-MULTI.zip",
    "tu/DD.zip",
    "tu/REDDIT-BINARY.zip",
    "dgcnn/COLLAB.txt.gz",
    "graphs/cora.cites",
    "graphs/facebook_combined.txt.gz",
    "graphs/email-Enron.txt.gz",
];

fn records(path: &str) -> Vec<Record> {
    pipeline::load(&Input::new(dataset(path)), &[], 2).unwrap().records
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS"]
fn entropies_reach_the_references() {
    let (published, known, optimum) = (2, 3, 4);
    let mut builder = TreeBuilder::default();
    for path in SETS {
        let (records, name) = (records(path), path.split(['/', '.']).nth(1).unwrap());
        let reference = std::fs::read_to_string(dataset(&format!("../reference/{name}.entropy.csv"))).unwrap();
        let rows: Vec<Vec<Option<f64>>> =
            reference.lines().skip(1).map(|line| line.split(',').map(|field| field.parse().ok()).collect()).collect();
        for height in [2, 3, 5] {
            let (default, best) = (settings(height, Effort::Default), settings(height, Effort::Best));
            let hcse = TreeSettings { method: Method::Hcse, ..default };
            for (settings, column, most) in
                [(default, known, 1.005), (best, known, 1.0 + 1e-8), (best, optimum, 1.001), (hcse, published, 1.02)]
            {
                let rows = rows.iter().filter(|row| row[1] == Some(height.into()) && row[column].is_some());
                let (mut ours, mut theirs) = (0.0, 0.0);
                for row in rows {
                    ours += builder.build(&records[row[0].unwrap() as usize].graph, settings).entropy();
                    theirs += row[column].unwrap();
                }
                assert!(ours <= most * theirs, "{name}, {settings:?}: {ours} against {theirs} in column {column}");
            }
        }
    }
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS"]
fn renumbering_changes_no_tree() {
    let mut builder = TreeBuilder::default();
    let others = ["tu/Fingerprint.zip", "tu/Cuneiform.zip", "dgcnn/PTC.txt.gz", "ogb/ogbg_molbace", "jsonl/esol.jsonl"];
    for path in SETS.into_iter().chain(others) {
        for Record { graph, index, .. } in records(path) {
            let [tree, again] = [renumbered(&graph, index), graph].map(|graph| {
                let tree = builder.build(&graph, TreeSettings::default());
                (tree.entropy(), shape(&graph, &tree, false))
            });
            assert!(tree == again, "{path}, graph {index}");
        }
    }
}
