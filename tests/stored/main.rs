//! What earlier releases stored still opens. `v1` was written by entrotree 0.1.0, from generated graphs: never write it again.

#[path = "../common/mod.rs"]
mod common;
#[cfg(target_os = "linux")]
mod jobs;
#[path = "../common/place.rs"]
mod place;
#[path = "../common/streams.rs"]
mod streams;

use std::fs;
use std::path::{Path, PathBuf};

use common::{run, text};
use entrotree::source::Input;
use entrotree::tree::TreeSettings;
use serde_json::Value;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/v1").join(name)
}

#[test]
fn a_converted_folder_holds_its_graphs_and_trees() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("sample.jsonl");
    run(&["generate", "-o", text(&source), "--shape", "shapes", "--graphs", "18", "--nodes", "10"]).ok();
    let load = |path| entrotree::pipeline::load(&Input::new(path), &[TreeSettings::default()], 1).unwrap();
    let [old, new] = [stored("trees"), source].map(load);
    assert_eq!(old.records, new.records);
    assert!(old.trees[0].iter().zip(&new.trees[0]).all(|(old, new)| old.parents() == new.parents()));
}

#[test]
fn models_answer_as_they_did() {
    let kernels = ["auto", "wl", "blind", "wl-et"].map(|model| (model, 1e-9));
    let networks = ["etl", "structpool", "gin"].map(|model| (model, 1e-4));
    for (model, tolerance) in kernels.into_iter().chain(networks) {
        let answers = run(&["classify", text(&stored(model)), text(&stored("trees"))]).ok().json_lines();
        assert_eq!(answers.len(), 18);
        for (new, old) in answers.iter().zip(fs::read_to_string(stored(&format!("{model}.jsonl"))).unwrap().lines()) {
            let old: Value = serde_json::from_str(old).unwrap();
            assert_eq!((&new["id"], &new["class"]), (&old["id"], &old["class"]), "{model}");
            for (class, score) in old["scores"].as_object().unwrap() {
                assert!(
                    (new["scores"][class].as_f64().unwrap() - score.as_f64().unwrap()).abs() < tolerance,
                    "{model}"
                );
            }
        }
    }
}
