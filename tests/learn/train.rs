//! `train`, and the model folder.

use std::fs;
use std::path::Path;

use entrotree::graph::Graph;
use entrotree::model::{Input, Model, Prediction, Unfit};
use serde_json::{Value, json};

use crate::support::{Folder, Sample, samples};

const QUICK: &str = "train data.jsonl -o model --height 2 --kernel minmax";

pub fn predict(model: &Path, graphs: &[Graph]) -> Vec<Result<Prediction, Unfit>> {
    let inputs: Vec<Input> = graphs.iter().map(|graph| Input { graph, tree: None }).collect();
    Model::load(model).unwrap().predictor().unwrap().predict(&inputs).unwrap()
}

fn without(key: &str, sample: &Sample) -> Value {
    let mut graph = sample.json();
    graph.as_object_mut().unwrap().remove(key);
    graph
}

#[test]
fn a_model_learns_and_records_how() {
    let folder = Folder::with_samples(300, 3);
    folder.run("train data.jsonl -o models/first --model wl-et --seed 4", 0);
    let model = Model::load(&folder.path("models/first")).unwrap();
    let training = &model.manifest().training;
    assert_eq!(model.classes(), ["c0", "c1", "c2"]);
    assert_eq!((&training.data[..], &training.class_sizes[..], training.seed), ("data.jsonl", &[100; 3][..], 4));
    assert_eq!(training.settings["height"], model.manifest().trees[0].height);
    assert!(training.validation.is_some_and(|score| score.graphs == 300 && score.accuracy.unwrap() > 0.55));

    assert_eq!(folder.json("inspect models/first --json")["training"]["seed"], 4);
    assert!(folder.run("inspect models/first", 0).0.contains("c0 (100), c1 (100)"));

    let fresh = samples(300, 3, 9);
    let answers = predict(&folder.path("models/first"), &fresh.iter().map(Sample::graph).collect::<Vec<_>>());
    let right =
        answers.iter().zip(&fresh).filter(|(answer, sample)| answer.as_ref().unwrap().class == sample.class as usize);
    assert!(right.count() > 170);
}

#[test]
fn the_shorter_searches_on_many_graphs_learn_as_well_as_a_whole_one() {
    let folder = Folder::with_samples(4800, 3);
    let fresh = samples(2000, 3, 9);
    let graphs: Vec<Graph> = fresh.iter().map(Sample::graph).collect();
    let train = |options: &str| {
        folder.run(&format!("train data.jsonl -o model --overwrite {options}"), 0);
        let answers = predict(&folder.path("model"), &graphs);
        answers.into_iter().map(|answer| answer.unwrap().class).collect::<Vec<_>>()
    };
    let right =
        |classes: &[usize]| classes.iter().zip(&fresh).filter(|&(&class, one)| class == one.class as usize).count();
    // The min-max kernel is never screened out, and 20 folds are too small for one to choose C.
    for (model, whole) in [("--model wl-et", "--kernel minmax"), ("--model blind", "--inner-folds 20")] {
        let classes = train(&format!("{model} --workers 1"));
        assert!(classes == train(&format!("{model} --workers 3")), "{model}");
        assert!(right(&classes) + 20 >= right(&train(&format!("{model} {whole}"))), "{model}");
    }
}

#[test]
fn the_model_depends_on_neither_the_workers_nor_the_form_of_the_input() {
    let folder = Folder::with_samples(120, 3);
    folder.run("convert data.jsonl -o trees", 0);
    folder.run("train data.jsonl -o one --model wl-et --workers 1", 0);
    folder.run("train trees -o four --model wl-et --workers 4", 0);
    for file in ["svm.bin", "kernel.json"] {
        assert_eq!(fs::read(folder.path("one").join(file)).unwrap(), fs::read(folder.path("four").join(file)).unwrap());
    }
}

#[test]
fn strange_graphs_get_a_prediction_and_one_without_needed_labels_is_rejected() {
    let star = Sample { edges: (1..99).map(|leaf| [0, leaf]).collect(), labels: vec![[77, 77]; 99], class: 0 };
    let graphs = [star.graph(), Graph::default(), Graph::from_edges(2, [[0, 1]]).unwrap()];
    let folder = Folder::with_samples(60, 2);
    for options in ["--kernel linear", "--kernel rbf", "--kernel minmax", "--model auto", "--model wl", "--model blind"]
    {
        folder.run(&format!("train data.jsonl -o model --overwrite {options}"), 0);
        let answers = predict(&folder.path("model"), &graphs);
        for answer in &answers[..2] {
            assert!((answer.as_ref().unwrap().scores.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
        assert_eq!(answers[2], Err(Unfit::NoNodeLabels));
    }
}

#[test]
fn a_model_trained_without_node_labels_ignores_them() {
    let samples = samples(60, 2, 0);
    let folder = Folder::with(samples.iter().map(|sample| without("node_labels", sample)));
    folder.run(QUICK, 0);
    let pair = Sample { edges: vec![[0, 1]], labels: vec![[1, 0]; 2], class: 0 };
    let answers = predict(&folder.path("model"), &[pair.graph(), Graph::from_edges(2, [[0, 1]]).unwrap()]);
    assert!(answers[0].is_ok() && answers[0] == answers[1]);
    folder.fails("train data.jsonl -o other --leaves label", "needs node labels");
}

#[test]
fn data_that_is_no_classification_task_is_explained() {
    let graph = |class: Value| json!({"edges": [[0, 1]], "class": class});
    Folder::with(vec![graph("a".into()); 9]).fails(QUICK, "every graph the class \"a\"");
    Folder::with(vec![json!({"edges": [[0, 1]]}); 9]).fails(QUICK, "no classes");
    Folder::with((0..257).map(|n| graph(format!("g{n}").into()))).fails(QUICK, "257 different classes");
    Folder::with([]).fails(QUICK, "no graphs");

    let folder = Folder::with(
        samples(20, 2, 0).iter().map(Sample::json).chain([json!({"id": "bare", "edges": [[0, 1]], "class": "c0"})]),
    );
    folder.fails(QUICK, "\"bare\"");
    folder.fails("train data.jsonl -o model --leaves degree --class-weight c9=2", "\"c9\"");
    assert!(!folder.path("model").exists());
    for options in [
        "--solver linear --kernel rbf",
        "--kernel minmax --gamma 1",
        "-C 0",
        "--gamma nan",
        "--height 0",
        "--model auto -C 1",
        "--model auto --height 2,3",
    ] {
        folder.run(&format!("train data.jsonl -o model {options}"), 2);
    }
}

#[test]
fn the_smallest_and_dullest_data_sets_train() {
    let graph = |nodes: u32, class: u32| json!({"num_nodes": nodes, "edges": [], "class": class});
    for graphs in [
        vec![graph(1, 0), graph(2, 1)],
        vec![graph(0, 0), graph(0, 1), graph(0, 1)],
        (0..30).map(|n| graph(3, n % 3)).collect(),
    ] {
        let folder = Folder::with(graphs);
        for options in
            ["", "--model wl-et", "--model blind", "--solver linear", "--inner-folds 1 --class-weight balanced"]
        {
            assert!(!folder.run(&format!("train data.jsonl -o model --overwrite {options}"), 0).1.contains("warning"));
            assert!(predict(&folder.path("model"), &[Graph::default()])[0].is_ok());
        }
    }
}

#[test]
fn graphs_without_a_class_are_left_out() {
    let samples = samples(50, 2, 0);
    let folder =
        Folder::with(samples[..40].iter().map(Sample::json).chain(samples[40..].iter().map(|s| without("class", s))));
    assert!(folder.run(QUICK, 0).1.contains("10 of the 50 graphs have no class"));
    assert_eq!(Model::load(&folder.path("model")).unwrap().manifest().training.class_sizes, [20, 20]);
}

#[test]
fn only_a_model_is_replaced_and_only_when_asked() {
    let folder = Folder::with_samples(40, 2);
    fs::create_dir(folder.path("model")).unwrap();
    folder.run(QUICK, 0);
    folder.fails(QUICK, "--overwrite");
    folder.write("model/notes/mine.txt", "keep me");
    folder.run("train data.jsonl -o model --height 4 --overwrite", 0);
    assert_eq!(Model::load(&folder.path("model")).unwrap().manifest().trees[0].height, 4);
    assert_eq!(fs::read(folder.path("model/notes/mine.txt")).unwrap(), b"keep me");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2, "nothing staged is left");

    folder.fails("train missing.jsonl -o data.jsonl/model", "cannot write data.jsonl/model");
    folder.write("theirs/model.json", "{}");
    for taken in ["theirs", "data.jsonl", "."] {
        folder.fails(&format!("train data.jsonl -o {taken} --overwrite"), "neither a model nor an empty folder");
    }
}

#[test]
fn a_damaged_or_newer_model_is_named() {
    let folder = Folder::with_samples(40, 2);
    folder.run(QUICK, 0);
    let error = || format!("{:#}", anyhow::Error::from(Model::load(&folder.path("model")).err().unwrap()));
    let manifest = fs::read_to_string(folder.path("model/model.json")).unwrap();
    folder.write("model/model.json", manifest.replace("\"c1\"", "\"c7\""));
    assert!(error().contains("does not match its checksum"));
    // Without a checksum, as version 1 wrote it, the contents alone must show each fault.
    let manifest = manifest.rsplit_once(",\n  \"checksum\"").unwrap().0.to_owned() + "}";
    for (from, to, expected) in [
        ("\"version\": 1", "\"version\": 3", "needs a newer entrotree"),
        ("\"wl-et\"", "\"oracle\"", "needs a newer entrotree"),
        ("\"c1\"", "\"c1\", \"c2\"", "damaged"),
        ("\"height\": 2", "\"height\": 0", "damaged"),
        ("\"svm.bin\"", "\"../data.jsonl\"", "outside the folder"),
        ("}", "", "damaged"),
    ] {
        folder.write("model/model.json", manifest.replace(from, to));
        assert!(error().contains(expected), "{to}: {}", error());
    }
    folder.write("model/model.json", manifest);
    folder.write("model/svm.bin", "short");
    assert!(error().contains("damaged: svm.bin does not have the hash"));
    fs::remove_file(folder.path("model/svm.bin")).unwrap();
    assert!(error().contains("damaged: svm.bin is missing"));
    fs::remove_file(folder.path("model/model.json")).unwrap();
    assert!(error().contains("not a model folder"));
}
