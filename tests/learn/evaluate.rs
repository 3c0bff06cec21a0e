//! `evaluate`: protocols, splits and the report.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::gzip;
use crate::support::{Folder, Sample, samples};

const QUICK: &str = "evaluate data.jsonl --height 2 --kernel minmax";

fn range(from: usize, to: usize) -> Vec<usize> {
    (from..to).collect()
}

fn lines(from: usize, to: usize) -> String {
    (from..to).map(|index| format!("{index}\n")).collect()
}

/// One fold over 200 graphs that tests the last 50, with a validation list or without.
fn one_fold(validation: bool) -> String {
    let selection = json!([{"train": range(0, 110), "validation": range(110, 150)}]);
    let (key, value) = if validation { ("model_selection", selection) } else { ("train", json!(range(0, 150))) };
    json!([{"test": range(150, 200), key: value}]).to_string()
}

#[test]
fn a_test_folds_classes_steer_nothing_under_nested_and_do_under_paper() {
    let mut graphs = samples(200, 3, 5);
    let folder = Folder::with(graphs.iter().map(Sample::json));
    graphs[150..].iter_mut().for_each(|graph| graph.class = 0);
    folder.write_graphs("changed.jsonl", graphs.iter().map(Sample::json));
    let folds = |options: &str| {
        ["data", "changed"].map(|name| {
            folder.json(&format!("evaluate {name}.jsonl --splits s.json --json {options}"))["folds"][0].take()
        })
    };
    let weighted = "--model wl-et --class-weight balanced --inner-folds 3";
    for (validation, options) in [(true, ""), (true, "--model wl-et"), (false, "--model wl-et"), (true, weighted)] {
        folder.write("s.json", one_fold(validation));
        let [before, after] = folds(options);
        for key in ["selected", "validation", "predictions", "scores"] {
            assert!(!before[key].is_null() && before[key] == after[key], "{key}");
        }
        assert_ne!(before["accuracy"], after["accuracy"]);
    }
    let [before, after] = folds("--model wl-et --protocol paper");
    assert_ne!(before["selected"], after["selected"]);
}

#[test]
fn test_graphs_steer_neither_gamma_nor_each_others_scores() {
    let mut graphs = samples(200, 2, 6);
    let folder = Folder::with(graphs.iter().map(Sample::json));
    graphs[151..].iter_mut().zip(100..).for_each(|(graph, label)| graph.labels = vec![[label, 0]; 300]);
    folder.write_graphs("changed.jsonl", graphs.iter().map(Sample::json));
    folder.write("s.json", one_fold(true));
    for options in ["--gamma scale", "--gamma auto", "--kernel linear", "--model auto"] {
        let [before, after] = ["data", "changed"].map(|name| {
            folder.json(&format!("evaluate {name}.jsonl --splits s.json --json {options}"))["folds"][0].take()
        });
        assert_eq!((&before["selected"], &before["scores"][0]), (&after["selected"], &after["scores"][0]));
    }
}

#[test]
fn stratified_folds_test_each_graph_once_and_the_report_adds_up() {
    let folder = Folder::with_samples(150, 3);
    let report = folder.json(&format!("{QUICK} --json --workers 3"));
    let (mut tested, mut confusion, mut accuracies) = (BTreeSet::new(), [[0; 3]; 3], Vec::new());
    for fold in report["folds"].as_array().unwrap() {
        let test: Vec<usize> = serde_json::from_value(fold["test"].clone()).unwrap();
        assert_eq!([0, 1, 2].map(|class| test.iter().filter(|&index| index % 3 == class).count()), [5; 3]);
        let mut right = 0.0;
        for (at, &index) in test.iter().enumerate() {
            let predicted: usize = fold["predictions"][at].as_str().unwrap()[1..].parse().unwrap();
            let score = |class: usize| fold["scores"][at][class].as_f64().unwrap();
            assert!(tested.insert(index) && (0..3).all(|class| score(class) <= score(predicted)));
            confusion[index % 3][predicted] += 1;
            right += f64::from(predicted == index % 3);
        }
        assert_eq!(fold["accuracy"], right / 15.0);
        accuracies.push(right / 15.0);
    }
    let mean = accuracies.iter().sum::<f64>() / 10.0;
    let deviation = (accuracies.iter().map(|accuracy| (accuracy - mean).powi(2)).sum::<f64>() / 10.0).sqrt();
    for (key, expected) in
        [("accuracy", mean), ("std", deviation), ("majority_rate", 1.0 / 3.0), ("test_graphs", 150.0)]
    {
        assert!((report[key].as_f64().unwrap() - expected).abs() < 1e-12, "{key}");
    }
    assert_eq!((&report["protocol"], &report["confusion"]), (&json!("nested"), &json!(confusion)));
    assert_eq!(report, folder.json(&format!("{QUICK} --json --workers 1")));
    assert_ne!(report["folds"][0]["test"], folder.json(&format!("{QUICK} --json --seed 1"))["folds"][0]["test"]);
}

#[test]
fn the_paper_protocol_says_that_it_is_optimistic() {
    let folder = Folder::with_samples(60, 2);
    assert!(folder.run(&format!("{QUICK} --protocol paper"), 0).0.contains("optimistic"));
    assert!(!folder.run(QUICK, 0).0.contains("optimistic"));
    let report = folder.json(&format!("{QUICK} --protocol paper --json"));
    assert_eq!(report["optimistic"], true);
    assert!(report["folds"].as_array().unwrap().iter().all(|fold| fold["selected"] == report["folds"][0]["selected"]));
}

#[test]
fn the_peak_accuracy_is_the_mean_of_each_folds_best() {
    let folder = Folder::with_samples(200, 3);
    let paper = |splits: &[Value]| {
        folder.write("splits.json", json!(splits).to_string());
        folder.json(&format!("{QUICK} --splits splits.json --protocol paper --json"))
    };
    let split = |fold: usize| {
        let (test, train): (Vec<usize>, Vec<usize>) = (0..200).partition(|index| index / 40 == fold);
        json!({"test": test, "train": train})
    };
    let splits: Vec<Value> = (0..5).map(split).collect();
    let alone = splits.chunks(1).map(|split| paper(split)["accuracy"].as_f64().unwrap()).sum::<f64>() / 5.0;
    assert!((paper(&splits)["peak_accuracy"].as_f64().unwrap() - alone).abs() < 1e-9);
    assert!(folder.json(&format!("{QUICK} --json"))["peak_accuracy"].is_null());
}

#[test]
fn twins_are_counted_whatever_their_numbering() {
    let path = |nodes: usize, order: &dyn Fn(usize) -> usize| {
        let edges: Vec<_> = (1..nodes).map(|node| [order(node - 1), order(node)]).collect();
        json!({"edges": edges, "class": nodes % 2})
    };
    let train = (4..14).map(|nodes| path(nodes, &|node| node));
    let folder = Folder::with(train.chain((11..16).map(|nodes| path(nodes, &|node| (node + 3) % nodes))));
    folder.write("s.json", json!([{"train": range(0, 10), "test": range(10, 15)}]).to_string());
    assert_eq!(folder.json(&format!("{QUICK} --splits s.json --json"))["twins"], 3);
}

#[test]
fn every_layout_of_splits_is_read() {
    let folder = Folder::with_samples(200, 2);
    let fold = |splits: &str| folder.json(&format!("{QUICK} --json --splits {splits}"))["folds"][0].take();

    folder.write("plain.json", format!("\u{feff}{}", one_fold(false)));
    folder.write("10fold_idx/train_idx-1.txt", lines(0, 150).replace('\n', " \r\n"));
    folder.write("10fold_idx/test_idx-1.txt", format!("\u{feff}\n{}\n", lines(150, 200)));
    assert_eq!(fold("10fold_idx"), fold("plain.json"));

    for (name, from, to) in [("train", 0, 110), ("valid", 110, 150), ("test", 150, 200)] {
        folder.write(&format!("ogb/split/scaffold/{name}.csv.gz"), gzip(lines(from, to)));
    }
    folder.write("errica.json", one_fold(true));
    let (ogb, errica) = (fold("ogb/split/scaffold"), fold("errica.json"));
    assert_eq!(ogb, fold("ogb"));
    assert_eq!((&ogb["validation"], &ogb["validation"]["graphs"]), (&errica["validation"], &json!(40)));
    assert_ne!(ogb["scores"], errica["scores"], "OGB's validation graphs are not trained on");

    let backwards: Vec<usize> = (150..200).rev().collect();
    folder.write("backwards.json", json!([{"train": range(0, 150), "test": backwards}]).to_string());
    let mut predictions = fold("backwards.json")["predictions"].take();
    predictions.as_array_mut().unwrap().reverse();
    assert_eq!(predictions, fold("plain.json")["predictions"]);
}

#[test]
fn splits_that_cannot_be_used_are_explained() {
    let folder = Folder::with_samples(20, 2);
    let fold = |train: Vec<usize>, test: Vec<usize>| json!([{"train": train, "test": test}]);
    let inner = |train, validation| json!([{"test": range(15, 20), "model_selection": [{"train": train, "validation": validation}]}]);
    let cases: [(Value, &str); 10] = [
        (fold(range(0, 16), range(15, 20)), "in fold 1, the training and test lists overlap at position 15"),
        (inner(range(0, 11), range(10, 15)), "training and validation lists overlap at position 10"),
        (inner(range(0, 10), range(10, 16)), "validation and test lists overlap at position 15"),
        (fold(range(1, 15), range(15, 21)), "position 20, which does not fit 20 graphs"),
        (fold(range(0, 10), range(10, 15)), "5 of its 20 graphs are in no fold"),
        (fold(range(0, 18), vec![18, 19, 18]), "position 18 twice"),
        (fold(range(0, 20), vec![]), "the test list has no graph"),
        (fold(vec![0, 2], range(3, 20)), "every training graph has the class \"c0\""),
        (json!([]), "in no fold"),
        (json!({"test": [1]}), "expected a JSON list of folds"),
    ];
    for (splits, expected) in cases {
        folder.write("s.json", splits.to_string());
        folder.fails(&format!("{QUICK} --splits s.json"), expected);
    }
    folder.fails(&format!("{QUICK} --splits missing.json"), "cannot read missing.json");
    folder.fails(&format!("{QUICK} --splits ."), "expected a folder with train_idx-1.txt");
    folder.write("idx/train_idx-1.txt", "0\n\nseven\n");
    folder.fails(&format!("{QUICK} --splits idx"), "train_idx-1.txt: line 3");
    folder.fails(
        &format!("{QUICK} --folds 11"),
        "the class \"c0\" has 10 graph(s), too few for 11 folds; pass --folds 10",
    );

    let repeated = json!({"train": range(0, 15), "test": range(15, 20)});
    folder.write("s.json", json!([repeated, repeated]).to_string());
    assert!(folder.run(&format!("{QUICK} --splits s.json"), 0).1.contains("5 graphs are tested more than once"));
}
