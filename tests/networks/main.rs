//! The neural models, through the real binary. The first run installs ONNX Runtime with pip.

#[path = "../common/mod.rs"]
mod common;

mod explain;
mod export;
mod prediction;
mod resume;
mod runtime;
mod structpool;
mod training;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use common::Run;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

/// A temporary folder in which commands run.
struct Folder(tempfile::TempDir);

impl Folder {
    /// A folder that holds `count` of [`graphs`] as `graphs.jsonl`.
    fn with_graphs(count: usize) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("graphs.jsonl", &graphs(count, 0));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, lines: &[Value]) {
        fs::write(self.path(name), lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// The command with the words of `line` as its arguments. It sees no GPU, on which results would vary.
    fn command(&self, line: &str) -> Command {
        let mut command = common::entrotree();
        command.args(line.split_whitespace()).current_dir(&self.0).env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    /// Runs a command that must succeed.
    #[track_caller]
    fn run(&self, line: &str) -> Run {
        finish(&mut self.command(line)).ok()
    }

    /// Runs a command that must end with `status` and say `words`.
    #[track_caller]
    fn fail(&self, line: &str, status: i32, words: &str) -> Run {
        finish(&mut self.command(line)).ends(status, &[words])
    }

    /// The scores that the model in `model` gives to `graphs`.
    #[track_caller]
    fn scores(&self, model: &str, graphs: &[Value]) -> Vec<Vec<f64>> {
        self.write("new.jsonl", graphs);
        let row =
            |line: &Value| line["scores"].as_object().unwrap().values().map(|score| score.as_f64().unwrap()).collect();
        self.run(&format!("classify {model} new.jsonl")).json_lines().iter().map(row).collect()
    }
}

fn finish(command: &mut Command) -> Run {
    command.output().unwrap().into()
}

/// Random trees with chords, sorted by class. Labels are text, and `N` is commoner in the class `active`.
fn graphs(count: usize, seed: u64) -> Vec<Value> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let graph = |number: usize| {
        let (nodes, active) = (random.random_range(10..24), 2 * number < count);
        let mut edges: Vec<[usize; 2]> = (1..nodes).map(|node| [random.random_range(0..node), node]).collect();
        edges.extend([[0, nodes - 1], [1, nodes / 2]]);
        let mut label = |_| if random.random_bool(if active { 0.7 } else { 0.1 }) { "N" } else { "C" };
        let labels: Vec<&str> = (0..nodes).map(&mut label).collect();
        json!({"id": format!("g{number}"), "edges": edges, "node_labels": labels, "class": if active { "active" } else { "inert" }})
    };
    (0..count).map(graph).collect()
}
