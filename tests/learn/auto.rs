//! `--model auto`, its views and the baselines.

use std::fs;

use entrotree::graph::Graph;
use entrotree::model::Model;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::{Folder, Sample, samples};
use crate::train::predict;

/// Random trees of twelve nodes, on which `plant` puts something that tells the two classes apart.
fn planted(plant: impl Fn(&mut Value, usize, &mut ChaCha8Rng)) -> Vec<Value> {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let graph = |index: usize| {
        let edges: Vec<_> = (1..12).map(|node| [random.random_range(0..node), node]).collect();
        let mut graph = json!({"edges": edges, "class": index % 2});
        plant(&mut graph, index % 2, &mut random);
        graph
    };
    (0..120).map(graph).collect()
}

fn with_attributes() -> Vec<Value> {
    planted(|graph, class, random| {
        let row = |_| [1e9 * random.random::<f64>(), 1e-6 * (random.random::<f64>() + 0.5 * class as f64)];
        graph["node_attributes"] = (0..12).map(row).map(|row| json!(row)).collect();
    })
}

fn with_edge_labels() -> Vec<Value> {
    planted(|graph, class, _| graph["edge_labels"] = (0..11).map(|edge| usize::from(edge % 3 == 0) * class).collect())
}

/// Whether `auto`, `wl` and `blind` learn the classes.
fn learned(graphs: Vec<Value>) -> [bool; 3] {
    let report = Folder::with(graphs).json("evaluate data.jsonl --folds 4 --baselines --json");
    assert_eq!([&report["baselines"][0]["model"], &report["baselines"][1]["model"]], ["wl", "blind"]);
    [&report, &report["baselines"][0], &report["baselines"][1]].map(|model| {
        let accuracy = model["accuracy"].as_f64().unwrap();
        assert!(!(0.65..0.9).contains(&accuracy), "{accuracy}");
        accuracy > 0.9
    })
}

#[test]
fn auto_finds_the_signal_wherever_it_is_and_the_baselines_only_where_they_look() {
    assert_eq!(learned(with_attributes()), [true, false, true]);
    assert_eq!(learned(with_edge_labels()), [true, false, false]);
    // Colour refinement cannot tell one ring from two.
    let rings = planted(|graph, class, _| {
        let size = [6, 3][class];
        graph["edges"] = (0..6).map(|node| json!([node, node / size * size + (node + 1) % size])).collect();
    });
    assert_eq!(learned(rings), [true, false, false]);
    assert_eq!(learned(planted(|_, _, _| {})), [false; 3]);
}

#[test]
fn missing_attributes_are_refused_and_missing_edge_labels_are_not() {
    let bare = [Graph::from_edges(3, [[0, 1], [1, 2]]).unwrap()];
    let folder = Folder::with(with_attributes());
    folder.run("train data.jsonl -o model", 0);
    assert!(predict(&folder.path("model"), &bare)[0].as_ref().unwrap_err().to_string().contains("2 node attributes"));
    folder.run("train data.jsonl -o without --no-attributes", 0);
    assert!(predict(&folder.path("without"), &bare)[0].is_ok());

    folder.write_graphs("mixed.jsonl", with_attributes().into_iter().chain(planted(|_, _, _| {})));
    assert!(folder.run("train mixed.jsonl -o mixed", 0).1.contains("attributes are left out"));

    // Here the edge labels alone gave the class, so without them the model must be in doubt.
    folder.write_graphs("bonds.jsonl", with_edge_labels());
    folder.run("train bonds.jsonl -o bonds", 0);
    assert!(predict(&folder.path("bonds"), &bare)[0].as_ref().unwrap().scores.iter().all(|&score| score < 0.8));
}

#[test]
fn a_saved_model_answers_as_the_evaluation_did_whatever_the_workers_and_the_numbering() {
    let all = samples(200, 3, 2);
    let folder = Folder::with(all.iter().map(Sample::json));
    folder.write_graphs("train.jsonl", all[..150].iter().map(Sample::json));
    folder.write("s.json", json!([{"train": Vec::from_iter(0..150), "test": Vec::from_iter(150..200)}]).to_string());
    let fold = folder.json("evaluate data.jsonl --splits s.json --json")["folds"][0].take();
    folder.run("train train.jsonl -o one --workers 1", 0);
    folder.run("train train.jsonl -o three --workers 3", 0);
    assert_eq!(fs::read(folder.path("one/model.json")).unwrap(), fs::read(folder.path("three/model.json")).unwrap());
    assert_eq!(Model::load(&folder.path("one")).unwrap().manifest().model, "auto");

    let mut random = ChaCha8Rng::seed_from_u64(1);
    let renumbered = |sample: &Sample| {
        let mut place = Vec::from_iter(0..sample.labels.len() as u32);
        place.shuffle(&mut random);
        let mut labels = sample.labels.clone();
        place.iter().zip(&sample.labels).for_each(|(&place, &label)| labels[place as usize] = label);
        let edges = sample.edges.iter().map(|edge| edge.map(|end| place[end as usize])).collect();
        Sample { edges, labels, class: 0 }.graph()
    };
    let answers = predict(&folder.path("one"), &all[150..].iter().map(renumbered).collect::<Vec<_>>());
    assert_eq!(fold["scores"], answers.into_iter().map(|answer| json!(answer.unwrap().scores)).collect::<Value>());
}

#[test]
fn probabilities_are_calibrated() {
    let folder = Folder::with_samples(600, 3);
    folder.run("train data.jsonl -o model", 0);
    let fresh = samples(2000, 3, 8);
    let answers = predict(&folder.path("model"), &fresh.iter().map(Sample::graph).collect::<Vec<_>>());
    let error = |(answer, sample): (_, &Sample)| {
        let entrotree::model::Prediction { class, scores } = Result::unwrap(answer);
        scores[class] - f64::from(class == sample.class as usize)
    };
    let mean = answers.into_iter().zip(&fresh).map(error).sum::<f64>() / 2000.0;
    assert!(mean.abs() < 0.06, "{mean}");
}
