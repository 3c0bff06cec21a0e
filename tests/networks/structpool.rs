//! StructPool and GIN.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::{Folder, graphs};

const TRAIN: &str = "train graphs.jsonl -o model --overwrite --hidden 16 --batch-size 16";

const VARIANTS: [&str; 6] = [
    "--model gin",
    "--model structpool --backbone gcn",
    "--model structpool --backbone gcn --iterations 0 --pooling-rate 0.5",
    "--model structpool --backbone gcn --assignments hard --hops 2",
    "--model structpool --clusters 11",
    "--model structpool --assignments hard --blocks 3 --hops 1 --iterations 2",
];

/// A ring with chords, which spans many tiles.
fn ring(nodes: usize) -> Value {
    let edges: Vec<[usize; 2]> =
        (0..nodes).flat_map(|node| [[node, (node + 1) % nodes], [node, node * node % nodes]]).collect();
    json!({"edges": edges, "node_labels": (0..nodes).map(|node| ["C", "N"][node % 3 % 2]).collect::<Vec<_>>()})
}

fn renumbered(graph: &Value, random: &mut ChaCha8Rng) -> Value {
    let labels = graph["node_labels"].as_array().unwrap();
    let mut places: Vec<usize> = (0..labels.len()).collect();
    places.shuffle(random);
    let mut moved = labels.clone();
    places.iter().zip(labels).for_each(|(&place, label)| moved[place] = label.clone());
    let edges: Vec<[usize; 2]> = serde_json::from_value(graph["edges"].clone()).unwrap();
    let edges: Vec<_> = edges.iter().rev().map(|ends| ends.map(|end| places[end])).collect();
    json!({"num_nodes": labels.len(), "edges": edges, "node_labels": moved})
}

#[test]
fn every_variant_learns_and_ignores_numbering_and_batch() {
    let (folder, mut random) = (Folder::with_graphs(160), ChaCha8Rng::seed_from_u64(0));
    let mut new = graphs(60, 1);
    new.extend([ring(500), ring(33), ring(3)]);
    let others: Vec<Value> = new.iter().rev().map(|graph| renumbered(graph, &mut random)).collect();
    for options in VARIANTS {
        folder.run(&format!("{TRAIN} --epochs 12 --learning-rate 0.003 {options}"));
        let scores = folder.scores("model", &new);
        let right = (0..60).filter(|&number| scores[number][number / 30] > 0.5).count();
        assert!(right >= 54, "{options}: {right} of 60");
        assert!(folder.scores("model", &others).iter().rev().eq(&scores), "{options}");
        for place in [7, 61] {
            assert_eq!(folder.scores("model", &new[place..=place])[0], scores[place], "{options}");
        }
    }
}

#[test]
fn the_factored_and_the_explicit_messages_agree() {
    // The graphs are connected, so enough hops reach all pairs.
    let (folder, new) = (Folder::with_graphs(60), [ring(300), ring(40), ring(5)]);
    let [dense, explicit, near] = ["dense", "1000", "1"].map(|hops| {
        folder.run(&format!("{TRAIN} --model structpool --epochs 3 --learning-rate 0.01 --validation 0 --hops {hops}"));
        folder.scores("model", &new).concat()
    });
    let gap = |other: &[f64]| dense.iter().zip(other).map(|(a, b)| (a / b).ln().abs()).fold(0.0, f64::max);
    assert!(gap(&explicit) < 1e-3 && gap(&near) > 1e-2, "{dense:?} {explicit:?} {near:?}");
}

#[test]
fn tiny_graphs_and_vanishing_denominators_give_finite_numbers() {
    let folder = Folder::with_graphs(0);
    // The attribute's mean is 0, and it has the only weights that differ in sign. So two of these nodes cancel, which
    // leaves the third a denominator at or near 0.
    let shapes =
        [json!([]), json!([[0]]), json!([[0], [0]]), json!([[1e5], [-1e5], [3]]), json!([[1e5], [-1e5], [-3]])];
    let graph = |number: usize| {
        let attributes = &shapes[number % shapes.len()];
        let nodes = attributes.as_array().unwrap().len();
        let edges = if nodes == 2 { json!([[0, 1]]) } else { json!([]) };
        json!({"num_nodes": nodes, "edges": edges, "node_attributes": attributes, "class": number % 2})
    };
    let all: Vec<Value> = (0..35).map(graph).collect();
    folder.write("graphs.jsonl", &all);
    for options in VARIANTS {
        let epochs = folder.run(&format!("{TRAIN} --epochs 5 --validation 0 --metrics - {options}")).json_lines();
        assert!(epochs.iter().all(|epoch| epoch["loss"].as_f64().unwrap() < 3.0), "{options}");
        assert!(folder.scores("model", &all).iter().all(|row| (row[0] + row[1] - 1.0).abs() < 1e-6), "{options}");
    }
}

#[test]
fn the_pooling_rate_counts_the_training_graphs_only() {
    let folder = Folder::with_graphs(0);
    let graph =
        |number: usize| json!({"num_nodes": number + 1, "edges": [], "class": (number < 40).then_some(number % 2)});
    folder.write("graphs.jsonl", &(0..60).map(graph).collect::<Vec<_>>());
    for (rate, clusters) in [(0.6, 24), (1.0, 40), (0.1, 10)] {
        folder.run(&format!("{TRAIN} --model structpool --epochs 1 --validation 0 --pooling-rate {rate}"));
        assert_eq!(folder.json("model/model.json")["training"]["settings"]["clusters"], clusters);
    }
}

#[test]
fn a_mask_too_large_is_refused_and_the_dense_field_needs_none() {
    let folder = Folder::with_graphs(20);
    let mut large = ring(30_000);
    (large["id"], large["class"]) = (json!("large"), json!("inert"));
    folder.run(&format!("{TRAIN} --model structpool --epochs 1"));
    assert!(folder.scores("model", &[large.clone()])[0][0].is_finite());

    // Few hops keep the mask sparse.
    folder.run(&format!("{TRAIN} --model structpool --epochs 1 --hops 1"));
    assert!(folder.scores("model", &[large.clone()])[0][0].is_finite());

    folder.run(&format!("{TRAIN} --model structpool --epochs 1 --hops 50"));
    folder.write("new.jsonl", &[large.clone(), ring(9)]);
    let run = folder.fail("classify model new.jsonl", 3, "within 50 hops would not fit in memory");
    assert_eq!(run.json_lines().len(), 1);
    folder.write("graphs.jsonl", &[vec![large], graphs(20, 0)].concat());
    folder.fail(&format!("{TRAIN} --model structpool --hops 50"), 1, "graph \"large\" cannot be used");

    let mut medium = ring(5000);
    medium["class"] = json!("inert");
    folder.write("graphs.jsonl", &[vec![medium; 4], graphs(20, 0)].concat());
    folder.fail(&format!("{TRAIN} --model structpool --hops 50 --validation 0"), 1, "lower --hops or --batch-size");
}

#[test]
fn runs_resume_to_the_same_model_and_are_evaluated() {
    let folder = Folder::with_graphs(80);
    folder.run("convert graphs.jsonl -o shards");
    for model in ["structpool", "gin"] {
        let options = format!("--model {model} --hidden 8 --batch-size 8 --learning-rate 0.01 --overwrite");
        folder.run(&format!("train graphs.jsonl -o whole {options} --epochs 4 --workers 1"));
        folder.run(&format!("train shards -o resumed {options} --epochs 2 --workers 3"));
        let run = folder.run(&format!("train shards -o resumed {options} --epochs 4 --resume"));
        assert!(
            run.stderr.contains("resuming after 2")
                && folder.read("whole/model.onnx") == folder.read("resumed/model.onnx")
        );

        let report =
            folder.run(&format!("evaluate shards {} --epochs 10 --folds 2 --json", options.replace("--overwrite", "")));
        assert!(report.json()["accuracy"].as_f64().unwrap() > 0.85, "{model}");
    }
}

#[test]
fn options_of_another_model_are_refused() {
    let folder = Folder::with_graphs(20);
    folder.fail(&format!("{TRAIN} --model gin --hops 2"), 2, "--hops belongs to --model structpool");
    folder.fail(&format!("{TRAIN} --model structpool --pooling mean"), 2, "--pooling belongs to --model etl");
    folder.fail(&format!("{TRAIN} --model etl --layers 2"), 2, "--layers belongs to");
    folder.fail(&format!("{TRAIN} --model gin --height 2"), 2, "--height belongs to");
    folder.fail(
        &format!("{TRAIN} --model structpool --clusters 9"),
        2,
        "--clusters: expected a whole number from 10 to 1024",
    );
    folder.fail("export --model structpool --pooling-rate 0.5 -o graphs", 2, "pass --clusters");
}
