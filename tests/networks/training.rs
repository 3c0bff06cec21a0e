//! `train` and `evaluate`.

use std::fs;

use serde_json::{Value, json};

use crate::{Folder, graphs};

const TRAIN: &str = "train graphs.jsonl -o model --model etl --hidden 16 --batch-size 16";

#[test]
fn every_pooling_learns_a_planted_rule() {
    let folder = Folder::with_graphs(200);
    let new = graphs(100, 1);
    folder.write("new.jsonl", &new);
    for options in
        ["--pooling sum", "--pooling mean --height 2", "--pooling root --height 4", "--height 1 --no-averaging"]
    {
        folder.run(&format!("{TRAIN} --epochs 15 --overwrite {options}"));
        let predictions = folder.run("classify model new.jsonl").json_lines();
        let right = predictions.iter().zip(&new).filter(|(found, graph)| found["class"] == graph["class"]).count();
        assert!(right >= 90, "{options}: {right} of 100");
    }
    assert!(!folder.path("model.checkpoint").exists());
}

#[test]
fn a_seed_gives_one_model_for_any_workers_and_from_shards() {
    let folder = Folder::with_graphs(150);
    folder.run("convert graphs.jsonl -o shards");
    let train = |input: &str, options: &str| {
        folder.run(&format!(
            "train {input} -o model --overwrite --model etl --hidden 16 --batch-size 16 --epochs 4 {options}"
        ));
        [folder.read("model/model.onnx"), folder.read("model/checkpoint.bin")]
    };
    let first = train("graphs.jsonl", "--workers 1");
    assert!(first == train("graphs.jsonl", "--workers 3"));
    assert!(first == train("shards", "--workers 2"));
    assert!(first[0] != train("graphs.jsonl", "--seed 1")[0]);
    assert!(train("graphs.jsonl", "--height 2") == train("shards", "--height 2"));
}

#[test]
fn metrics_show_the_decay_and_the_early_stop() {
    let folder = Folder::with_graphs(100);
    let mut noise = graphs(100, 0);
    noise.iter_mut().enumerate().for_each(|(number, graph)| graph["class"] = json!(number % 2));
    folder.write("graphs.jsonl", &noise);
    let options = "--epochs 500 --patience 6 --decay 0.25 --decay-epochs 2 --validation 0.25 --metrics -";
    let epochs = folder.run(&format!("{TRAIN} {options}")).json_lines();
    let rates: Vec<f64> = epochs.iter().map(|epoch| epoch["learning_rate"].as_f64().unwrap()).collect();
    assert_eq!(rates[..5], [0.003, 0.003, 0.00075, 0.00075, 0.0001875]);

    let best = epochs.iter().rfind(|epoch| epoch["best"] == true).unwrap();
    assert_eq!(epochs.len() as u64, best["epoch"].as_u64().unwrap() + 6);
    assert!(epochs.iter().all(|epoch| epoch["validation_accuracy"].as_f64() <= best["validation_accuracy"].as_f64()));
    let training = &folder.json("model/model.json")["training"];
    assert_eq!(training["settings"]["epoch"], best["epoch"]);
    assert_eq!(training["validation"]["accuracy"], best["validation_accuracy"]);

    // The saved weights are the best epoch's, not the last one's.
    let kept = folder.read("model/model.onnx");
    folder.run(&format!("{TRAIN} --overwrite {}", options.replace("500", &best["epoch"].to_string())));
    assert!(kept == folder.read("model/model.onnx"));
}

#[test]
fn the_weight_decay_falls_as_an_epoch_has_more_steps() {
    let folder = Folder::with_graphs(800);
    for (options, expected) in [("--batch-size 16", 0.1), ("--batch-size 2", 0.025), ("--weight-decay 0", 0.0)] {
        folder.run(&format!("train graphs.jsonl -o model --overwrite --model etl --hidden 4 --epochs 1 {options}"));
        assert_eq!(folder.json("model/model.json")["training"]["settings"]["weight_decay"], expected);
    }
}

#[test]
fn metrics_never_replace_another_file() {
    let folder = Folder::with_graphs(20);
    let before = folder.read("graphs.jsonl");
    folder.fail(&format!("{TRAIN} --overwrite --metrics graphs.jsonl"), 1, "graphs.jsonl exists");
    assert!(before == folder.read("graphs.jsonl"));
    folder.fail(&format!("{TRAIN} --metrics model/metrics.jsonl"), 1, "inside the model's folder");
}

#[test]
fn edgeless_empty_and_left_over_graphs_are_ordinary() {
    let folder = Folder::with_graphs(0);
    let graph =
        |number: usize| json!({"num_nodes": number % 3 * (1 + number % 2 * 4), "edges": [], "class": number % 2});
    let mut all: Vec<Value> = (0..33).map(graph).collect();
    all.push(json!({"edges": [[0, 1]]}));
    folder.write("graphs.jsonl", &all);
    for pooling in ["sum", "mean", "root"] {
        let ended =
            folder.run(&format!("{TRAIN} --overwrite --epochs 5 --validation 0 --metrics - --pooling {pooling}"));
        assert!(
            ended.stderr.contains("1 of the 34 graphs have no class") && ended.stderr.contains("training on 33 graphs")
        );
        assert!(ended.json_lines().iter().all(|epoch| epoch["loss"].as_f64().unwrap() < 10.0));
        assert!(folder.scores("model", &all).iter().all(|row| (row[0] + row[1] - 1.0).abs() < 1e-6));
    }
}

#[test]
fn thirty_thousand_labels_stay_sparse_and_are_learnt() {
    let folder = Folder::with_graphs(0);
    // No label is in two graphs, so only their own weights can tell the classes apart.
    let graph = |number: usize| {
        let labels: Vec<usize> = (0..100).map(|node| 100 * number + node).collect();
        json!({"num_nodes": 100, "edges": [[0, 1]], "node_labels": labels, "class": number % 2})
    };
    let all: Vec<Value> = (0..300).map(graph).collect();
    folder.write("graphs.jsonl", &all);
    folder.run(&format!("{TRAIN} --epochs 3 --validation 0 --learning-rate 0.01"));
    let encoding = &folder.json("model/network.json")["encoding"];
    assert_eq!(encoding["categories"].as_array().unwrap().len(), 30_002);
    assert_eq!(encoding["dense_categories"], 64);
    assert!(folder.scores("model", &all).iter().enumerate().all(|(number, row)| row[number % 2] > 0.5));
}

#[test]
fn class_weights_move_the_scores() {
    let folder = Folder::with_graphs(0);
    let alike: Vec<Value> = (0..80).map(|number| json!({"edges": [[0, 1]], "class": u8::from(number < 20)})).collect();
    folder.write("graphs.jsonl", &alike);
    for (weights, expected) in [("equal", 0.25), ("balanced", 0.5), ("1=9", 0.75)] {
        let options = "--model etl --height 1 --hidden 4 --dropout 0 --validation 0 --epochs 200 --overwrite";
        folder.run(&format!("train graphs.jsonl -o model {options} --class-weight {weights}"));
        let score = folder.scores("model", &alike[..1])[0][1];
        assert!((score - expected).abs() < 0.02, "{weights}: {score}");
    }
}

#[test]
fn unusable_graphs_and_options_are_named() {
    let folder = Folder::with_graphs(20);
    folder.fail(
        "train graphs.jsonl -o model --model wl-et --hidden 16",
        2,
        "--hidden belongs to --model etl, structpool or gin",
    );
    folder.fail("train graphs.jsonl -o model --model wl-et --resume", 2, "one neural model");
    folder.fail(&format!("{TRAIN} --kernel rbf"), 2, "--model wl-et");
    folder.fail(&format!("{TRAIN} --height 2,3 --resume"), 2, "one neural model");
    folder.fail(&format!("{TRAIN} --dropout 1"), 2, "from 0 to 0.99");

    let mut all = graphs(20, 0);
    all.push(json!({"id": "bare", "edges": [[0, 1]], "class": "inert"}));
    folder.write("graphs.jsonl", &all);
    folder.fail(TRAIN, 1, "graph \"bare\" cannot be used: the model needs node labels");
    folder.write("graphs.jsonl", &all[..5]);
    folder.fail(TRAIN, 1, "every graph the class \"active\"");
    let huge = |class: u8| json!({"edges": [[0, 1]], "node_attributes": [[1, 1e200], [2, -1e200]], "class": class});
    folder.write("graphs.jsonl", &[huge(0), huge(1)]);
    folder.fail(TRAIN, 1, "node attribute 2 has values too large");
    folder.fail(&format!("{TRAIN} --leaves label --no-attributes"), 1, "no node labels");
    assert!(!folder.path("model").exists() && !folder.path("model.checkpoint").exists());
}

#[test]
fn a_damaged_shard_or_one_of_another_height_is_named() {
    let folder = Folder::with_graphs(40);
    let shard = |name: &str, height: u32| {
        folder.run(&format!("convert graphs.jsonl -o {name} --height {height}"));
        let mut paths = fs::read_dir(folder.path(name)).unwrap().map(|entry| entry.unwrap().path());
        paths.find(|path| path.extension().is_some_and(|extension| extension == "parquet")).unwrap()
    };
    let (shard, lower) = (shard("shards", 3), shard("lower", 2));
    let (name, sound) = (shard.file_name().unwrap().to_str().unwrap(), fs::read(&shard).unwrap());
    let mut flipped = sound.clone();
    flipped[sound.len() / 4..][..40].iter_mut().for_each(|byte| *byte ^= 0x55);
    for bytes in [fs::read(lower).unwrap(), sound[..sound.len() / 2].into(), flipped] {
        fs::write(&shard, bytes).unwrap();
        folder.fail("train shards -o model --model etl --epochs 1", 1, name);
    }
}

#[test]
fn train_chooses_among_several_settings() {
    let folder = Folder::with_graphs(0);
    // A graph that is left out need not suit the model.
    folder.write("graphs.jsonl", &[graphs(200, 0), vec![json!({"edges": [[0, 1]]})]].concat());
    folder.run(&format!("{TRAIN} --epochs 8 --learning-rate 0,0.01"));
    assert_eq!(folder.json("model/model.json")["training"]["settings"]["learning_rate"], 0.01);
    assert!(folder.scores("model", &graphs(2, 1))[0][0] > 0.5);
}

#[test]
fn evaluation_is_the_same_for_any_workers_and_blind_to_test_classes() {
    let folder = Folder::with_graphs(120);
    let part = |rest: &[usize]| (0..120).filter(|index| rest.contains(&(index % 5))).collect::<Vec<_>>();
    let selection = json!([{"train": part(&[2, 3, 4]), "validation": part(&[1])}]);
    folder.write("splits.json", &[json!([{"test": part(&[0]), "model_selection": selection}])]);
    let evaluate = |options: &str| {
        let shared = "--model etl --hidden 8,16 --batch-size 16 --epochs 12 --splits splits.json --json";
        folder.run(&format!("evaluate graphs.jsonl {shared} {options}")).json_lines().remove(0)["folds"][0].take()
    };
    let fold = evaluate("--workers 1");
    assert!(fold["accuracy"].as_f64().unwrap() >= 0.9, "{fold}");
    assert_eq!(fold, evaluate("--workers 3"));
    assert!(evaluate("--protocol paper")["accuracy"].as_f64().unwrap() >= 0.9);

    let mut flipped = graphs(120, 0);
    for graph in flipped.iter_mut().step_by(5) {
        graph["class"] = json!(if graph["class"] == "inert" { "active" } else { "inert" });
    }
    folder.write("graphs.jsonl", &flipped);
    let other = evaluate("");
    assert_eq!([&fold["selected"], &fold["predictions"]], [&other["selected"], &other["predictions"]]);
}

#[test]
fn whole_targets_are_classes_in_a_converted_folder_too() {
    let (folder, mut all) = (Folder::with_graphs(0), graphs(40, 0));
    for graph in &mut all {
        let class = graph.as_object_mut().unwrap().remove("class").unwrap();
        graph["y"] = json!([f64::from(class == "active")]);
    }
    folder.write("graphs.jsonl", &all);
    folder.run("convert graphs.jsonl -o trees");
    folder.run("train graphs.jsonl -o direct --model etl --epochs 2");
    folder.run("train trees -o model --model etl --epochs 2");
    assert_eq!(folder.json("model/model.json")["classes"], json!(["0", "1"]));
    assert!(folder.read("model/model.onnx") == folder.read("direct/model.onnx"));
    folder.run("features trees -o counts --svmlight counts.svm");
    assert!(folder.read("counts.svm").starts_with(b"1 "));

    all[7]["y"] = json!([0.5]);
    folder.write("graphs.jsonl", &all);
    folder.run("convert graphs.jsonl -o trees --overwrite");
    folder.run("train trees -o other --model etl --epochs 2");
    assert_eq!(folder.json("other/model.json")["targets"], json!([{"name": "target", "kind": "numbers"}]));
}
