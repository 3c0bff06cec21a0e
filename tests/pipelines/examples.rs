//! Each file in `pipelines/` runs as its comment says. The one for Kafka is among the Kafka tests.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::place::Place;
use crate::streams::{column, json_lines, wait_until};

/// A folder that looks like the repository's root.
pub fn root() -> Place {
    let place = Place::new();
    for name in ["data", "pipelines"] {
        symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join(name), place.path(name)).unwrap();
    }
    place
}

#[test]
fn the_quick_start_converts_trains_and_classifies() {
    let place = root();
    place.run("run pipelines/quickstart.toml").ok();
    let answers = json_lines(&fs::read_to_string(place.path("out/quickstart/predictions.jsonl")).unwrap());
    assert_eq!(answers, place.run("classify out/quickstart/model data/molecules.jsonl").ok().json_lines());
    let graphs = place.table("out/quickstart/trees");
    assert!(answers.iter().zip(&graphs).filter(|(answer, graph)| answer["class"] == graph["class"]).count() > 170);
    assert_eq!(place.run("run pipelines/quickstart.toml").ok().stderr.matches("finished in an earlier run").count(), 3);
}

#[test]
fn a_tu_set_becomes_parquet() {
    let place = root();
    place.run("run pipelines/tu_to_parquet.toml").ok();
    place.run("convert data/SHAPES -o trees").ok();
    place.run("features data/SHAPES -o counts").ok();
    assert_eq!(place.table("out/shapes/trees"), place.table("trees"));
    assert_eq!(place.table("out/shapes/counts"), place.table("counts"));
    assert_eq!(place.run("inspect out/shapes/rejected --json").ok().json()["rows"], 0);
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn models_are_trained_over_shards() {
    let place = root();
    assert!(place.run("run pipelines/train_on_shards.toml").ok().stdout.contains("over 5 folds"));
    assert!(place.run("inspect out/training/shards --json").ok().json()["shards"].as_u64().unwrap() > 2);
    for model in ["wl-et", "etl"] {
        assert_eq!(
            place.run(&format!("classify out/training/{model} out/training/shards")).ok().json_lines().len(),
            200
        );
    }
}

#[test]
fn arriving_files_are_classified_by_two_models() {
    let place = root();
    fs::create_dir_all(place.path("out/inbox")).unwrap();
    let process = place.start("run pipelines/classify_stream.toml");
    fs::copy(place.path("data/molecules.jsonl"), place.path("out/inbox/molecules.jsonl")).unwrap();
    wait_until("the predictions are there", || place.table("out/stream/predictions").len() == 200);
    process.signal(libc::SIGINT);
    assert!(!process.wait().ok().stderr.contains("warning"));
    let second = json_lines(&fs::read_to_string(place.path("out/stream/second_opinion.jsonl")).unwrap());
    assert_eq!(column(&second, "id"), column(&place.table("out/stream/predictions"), "id"));
}

#[test]
fn changes_are_tracked() {
    let place = root();
    place.run("run pipelines/track.toml").ok();
    place.run("track data/events.jsonl -o logs --epoch-events 2").ok();
    for log in ["trees", "counts", "totals"] {
        assert!(!place.table(&format!("logs/{log}")).is_empty());
        assert_eq!(place.table(&format!("out/tracking/logs/{log}")), place.table(&format!("logs/{log}")));
    }
}
