//! `explain` with a neural model.

use serde_json::{Value, json};

use crate::common::motifs::{HOUSE, Motif, NITRO, houses, mean_area};
use crate::{Folder, graphs};

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

fn explain(folder: &Folder, graph: &Value, options: &str) -> Value {
    folder.write("one.jsonl", std::slice::from_ref(graph));
    folder.run(&format!("explain model one.jsonl --json {options}")).json()
}

#[test]
fn shares_and_bias_add_up_to_the_log_odds_that_classify_gives() {
    let (folder, mut all) = (Folder::with_graphs(0), graphs(60, 0));
    for (number, graph) in all.iter_mut().enumerate() {
        let nodes = graph["node_labels"].as_array().unwrap().len();
        graph["node_attributes"] = (0..nodes).map(|node| json!([node * number % 7])).collect();
        // Enough labels for some to be sparse.
        (0..4).for_each(|node| graph["node_labels"][node] = json!(format!("{number}.{node}")));
    }
    folder.write("graphs.jsonl", &all);
    for model in ["etl", "etl --pooling mean", "gin", "structpool", "structpool --assignments hard --blocks 2 --hops 2"]
    {
        folder.run(&format!("train graphs.jsonl -o model --overwrite --hidden 16 --epochs 3 --model {model}"));
        for graph in [&all[3], &all[50], &json!({"edges": []})] {
            let (found, scores) =
                (explain(&folder, graph, "--class active"), folder.scores("model", std::slice::from_ref(graph)));
            let [score, bias] = ["score", "bias"].map(|name| found[name].as_f64().unwrap());
            assert!((score - (scores[0][0] / scores[0][1]).ln()).abs() < 1e-4, "{model}: {found}");
            let nodes = numbers(&found["nodes"]);
            assert!((nodes.iter().sum::<f64>() + bias - score).abs() < 1e-9, "{model}: {found}");
            assert_eq!(
                found["clusters"].as_array().map(Vec::len),
                model.starts_with("structpool").then_some(nodes.len())
            );
        }
    }
}

/// Labels that training never saw set no column, so their nodes are ETL's baseline.
#[test]
fn etl_gives_nothing_to_nodes_without_features() {
    let folder = Folder::with_graphs(60);
    folder.run("train graphs.jsonl -o model --model etl --leaves label --hidden 16 --epochs 3");
    let path = |labels: [&str; 3]| json!({"edges": [[0, 1], [1, 2]], "node_labels": labels});
    let [one, none] = [["U", "N", "U"], ["U"; 3]].map(|labels| explain(&folder, &path(labels), "--class active"));
    assert_eq!(one["bias"], none["score"]);
    assert!(matches!(numbers(&one["nodes"])[..], [0.0, share, 0.0] if share != 0.0), "{one}");
}

/// How well the scores of a model of `graphs.jsonl` find the motif in the `fresh` graphs of `class`.
fn motif_area(folder: &Folder, model: &str, fresh: &[Value], class: &str, motif: Motif) -> f64 {
    folder.run(&format!("train graphs.jsonl -o model --overwrite --model {model}"));
    let scores = |graph| numbers(&explain(folder, graph, &format!("--class {class}"))["nodes"]);
    let mean = mean_area(fresh.iter().filter(|graph| graph["class"] == class).map(scores), motif);
    println!("{model}, {class}: the motif's nodes have ROC AUC {mean:.3}");
    mean
}

#[test]
fn planted_nitro_groups_rank_first() {
    let folder = Folder::with_graphs(0);
    folder.run("generate -o graphs.jsonl --graphs 400 --overwrite");
    let fresh = folder.run("generate -o - --graphs 40 --seed 1").json_lines();
    for model in ["etl", "gin --epochs 15"] {
        assert!(motif_area(&folder, model, &fresh, "toxic", NITRO) >= 0.9);
    }
}

#[test]
fn planted_houses_rank_first() {
    let folder = Folder::with_graphs(0);
    folder.write("graphs.jsonl", &houses(400, 1));
    for model in ["etl", "gin --epochs 15"] {
        assert!(motif_area(&folder, model, &houses(40, 2), "house", HOUSE) >= 0.9);
    }
}
