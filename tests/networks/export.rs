//! `export`, and the graphs in the hands of Python.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Folder, common, finish};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_graphs_in_the_repository_are_current() {
    let folder = Folder::with_graphs(0);
    for entry in fs::read_dir(Path::new(ROOT).join("onnx")).unwrap().map(Result::unwrap) {
        let kind = entry.file_name().into_string().unwrap();
        folder.run(&format!("export --model {kind} -o {kind}"));
        for name in ["training.onnx", "model.onnx", "network.json"] {
            let current = fs::read(entry.path().join(name)).unwrap() == folder.read(&format!("{kind}/{name}"));
            assert!(current, "run: cargo run -- export --model {kind} -o onnx/{kind} --overwrite");
        }
    }
    assert!(folder.path("etl").exists());
}

#[test]
fn export_gives_a_trained_models_graphs_and_replaces_nothing() {
    let folder = Folder::with_graphs(40);
    folder.run("train graphs.jsonl -o model --model etl --epochs 1");
    folder.run("export model -o graphs");
    assert!(folder.read("graphs/model.onnx") == folder.read("model/model.onnx"));
    folder.fail("export -o graphs", 1, "pass --overwrite");
    folder.fail("export -o model --overwrite", 1, "is a model's folder");
    folder.fail("export model -o other --hidden 8", 2, "cannot be used with");
    folder.run("train graphs.jsonl -o kernel --model wl-et");
    folder.fail("export --model gin --height 2 -o other", 2, "--height belongs to");
    folder.fail("export kernel -o other", 1, "only neural models");
}

#[test]
#[ignore = "needs Python with torch, onnx, onnxruntime and pyarrow"]
fn scores_gradients_and_training_agree_with_pytorch() {
    assert!(check("check_networks.py").contains("| `--model etl` |"));
    assert!(check("check_losses.py").contains("| structpool |"));
}

#[test]
#[ignore = "needs Python with torch, and installs the GPU build of ONNX Runtime"]
fn a_step_on_cuda_is_one_upload_and_a_few_launches() {
    assert!(check("check_placement.py").contains("| `--model etl` |"));
}

/// What a script prints, which must succeed.
fn check(script: &str) -> String {
    let mut python = Command::new("python3");
    python.arg(Path::new(ROOT).join("scripts").join(script)).env("ENTROTREE_BIN", env!("CARGO_BIN_EXE_entrotree"));
    finish(&mut python).ok().stdout
}

#[test]
#[ignore = "needs Python with onnxruntime and pyarrow, and ENTROTREE_DATASETS"]
fn the_documented_python_example_gets_the_scores_of_classify() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/onnx.md")).unwrap();
    let example = page.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = Folder::with_graphs(0);
    for (name, options) in [("ENZYMES", "--pooling sum"), ("IMDB-MULTI", "--pooling mean")] {
        fs::copy(common::dataset(&format!("tu/{name}.zip")), folder.path("data.zip")).unwrap();
        folder.run("convert data.zip -o trees --overwrite");
        folder.run(&format!("train trees -o model --overwrite --model etl --epochs 5 {options}"));
        let found = finish(Command::new("python3").args(["-c", example]).current_dir(&folder.0)).ok().json_lines();
        let expected = folder.run("classify model trees").json_lines();
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            for (class, score) in expected["scores"].as_object().unwrap() {
                assert!((found[class].as_f64().unwrap() - score.as_f64().unwrap()).abs() < 1e-5, "{found} {expected}");
            }
        }
    }
}
