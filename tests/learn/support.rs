//! A folder to run the binary in.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::entrotree;
pub use crate::samples::{Sample, samples};

impl Sample {
    pub fn json(&self) -> Value {
        let class = format!("c{}", self.class);
        json!({"num_nodes": self.labels.len(), "edges": self.edges, "node_labels": self.labels, "class": class})
    }
}

pub struct Folder(TempDir);

impl Folder {
    /// A folder whose `data.jsonl` has these graphs.
    pub fn with(graphs: impl IntoIterator<Item = Value>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write_graphs("data.jsonl", graphs);
        folder
    }

    pub fn with_samples(count: u32, classes: u32) -> Self {
        Self::with(samples(count, classes, 0).iter().map(Sample::json))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_graphs(&self, name: &str, graphs: impl IntoIterator<Item = Value>) {
        self.write(name, graphs.into_iter().map(|graph| format!("{graph}\n")).collect::<String>());
    }

    /// Runs a command line whose words hold no spaces, and returns its output and its messages.
    pub fn run(&self, line: &str, status: i32) -> (String, String) {
        let output = entrotree().current_dir(self.0.path()).args(line.split_whitespace()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}: {stderr}");
        (stdout, stderr)
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(line, 0).0).unwrap()
    }

    /// Asserts that the command fails, and says `expected`.
    pub fn fails(&self, line: &str, expected: &str) {
        let (stdout, stderr) = self.run(line, 1);
        assert!(stdout.is_empty() && stderr.contains(expected), "{line}: {stderr}");
    }
}
