//! `explain` for the kernel models.

use serde_json::{Value, json};

use crate::common::motifs::{HOUSE, Motif, NITRO, houses, mean_area};
use crate::support::Folder;

const MODELS: [&str; 6] =
    ["--model auto", "--model wl", "--model blind", "--kernel minmax", "--kernel rbf", "--kernel linear"];

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn shares_add_up_to_the_score_and_to_every_level() {
    let folder = Folder::with_samples(90, 3);
    for model in MODELS {
        folder.run(&format!("train data.jsonl -o model --overwrite {model}"), 0);
        for id in [1, 2, 60] {
            let found = folder.json(&format!("explain model data.jsonl --id {id} --json"));
            let nodes: f64 = numbers(&found["nodes"]).iter().sum();
            let measures: f64 =
                found["measures"].as_array().unwrap().iter().map(|one| one["score"].as_f64().unwrap()).sum();
            let score = found["score"].as_f64().unwrap();
            assert!((nodes + measures + found["bias"].as_f64().unwrap() - score).abs() < 1e-9, "{model}: {found}");
            assert!(nodes.abs() + measures.abs() > 1e-6 && found["class"] == found["explained_class"]);
            for level in found["levels"].as_array().unwrap() {
                assert!((numbers(level).iter().sum::<f64>() - nodes).abs() < 1e-9);
            }
            let path = numbers(&found["path"]);
            for (level, parents) in found["parents"].as_array().into_iter().flatten().enumerate() {
                assert_eq!(numbers(parents)[path[level] as usize], path[level + 1]);
            }
        }
    }
}

/// With the linear kernel, a graph without nodes scores the bias alone.
#[test]
fn the_score_is_the_one_that_decides_and_the_bias_is_the_empty_graphs() {
    let folder = Folder::with_samples(60, 2);
    folder.write_graphs("empty.jsonl", [json!({"edges": []})]);
    folder.run("train data.jsonl -o model --kernel linear", 0);
    let empty = folder.json("explain model empty.jsonl --class c1 --json")["score"].as_f64().unwrap();
    for id in 1..8 {
        let [one, other] = ["c1", "c0"]
            .map(|class| folder.json(&format!("explain model data.jsonl --id {id} --class {class} --json")));
        let score = one["score"].as_f64().unwrap();
        assert_eq!((score > 0.0, -score), (one["class"] == "c1", other["score"].as_f64().unwrap()));
        assert!((one["bias"].as_f64().unwrap() - empty).abs() < 1e-9);
    }
}

/// The mean ROC AUC with which the nodes' scores find the motif, over the graphs of `class` in `fresh.jsonl`.
fn motif_area(folder: &Folder, model: &str, class: &str, motif: Motif) -> f64 {
    folder.run(&format!("train data.jsonl -o {model} --model {model}"), 0);
    let scores = |line: &str| {
        folder.write("one.jsonl", line);
        numbers(&folder.json(&format!("explain {model} one.jsonl --class {class} --json"))["nodes"])
    };
    let text = std::fs::read_to_string(folder.path("fresh.jsonl")).unwrap();
    let mean = mean_area(text.lines().filter(|line| line.contains(class)).map(scores), motif);
    println!("{model}, {class}: the motif's nodes have ROC AUC {mean:.3}");
    mean
}

#[test]
fn planted_nitro_groups_rank_first() {
    let folder = Folder::with([]);
    folder.run("generate -o data.jsonl --graphs 400 --overwrite", 0);
    folder.run("generate -o fresh.jsonl --graphs 40 --seed 1", 0);
    for model in ["auto", "wl-et"] {
        assert!(motif_area(&folder, model, "toxic", NITRO) >= 0.9);
    }
}

#[test]
fn planted_houses_rank_first() {
    let folder = Folder::with(houses(400, 1));
    folder.write_graphs("fresh.jsonl", houses(40, 2));
    assert!(motif_area(&folder, "auto", "house", HOUSE) >= 0.9);
    // WL-ET learns houses partly from the degrees 2 and 3, which nodes outside them have too.
    assert!(motif_area(&folder, "wl-et", "house", HOUSE) >= 0.8);
}

#[test]
fn what_cannot_be_explained_is_named() {
    let folder = Folder::with_samples(40, 2);
    folder.run("train data.jsonl -o model", 0);
    assert!(folder.run("explain model data.jsonl --id 3", 0).0.contains("Subtrees that weigh most"));
    folder.fails("explain model data.jsonl --id 41", "no graph has the id \"41\"");
    assert!(folder.run("explain model data.jsonl", 2).1.contains("--id"));
    assert!(folder.run("explain model data.jsonl --id 1 --class c9", 2).1.contains("no class \"c9\""));
    folder.write(
        "odd.jsonl",
        "{\"id\": \"bad\", \"edges\": [[0, 9]], \"num_nodes\": 2}\n{\"id\": \"bare\", \"edges\": [[0, 1]]}\n",
    );
    folder.fails("explain model odd.jsonl --id bare", "needs node labels");
    folder.fails("explain model odd.jsonl --id bad", "odd.jsonl");
}
