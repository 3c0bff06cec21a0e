//! Generated data sets, and a folder to run the binary in.

use std::fs;
use std::path::PathBuf;

use entrotree::graph::{EdgeList, Graph, GraphParts, Labels};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::entrotree;

/// A graph with two label columns, and its class.
#[derive(Clone)]
pub struct Sample {
    pub edges: Vec<[u32; 2]>,
    pub labels: Vec<[i64; 2]>,
    pub class: u32,
}

impl Sample {
    pub fn graph(&self) -> Graph {
        let parts = GraphParts {
            num_nodes: self.labels.len() as _,
            edges: EdgeList { pairs: self.edges.clone(), ..EdgeList::default() },
            node_labels: Some(Labels::Numbers(self.labels.iter().copied().collect())),
            ..GraphParts::default()
        };
        Graph::try_new(parts).unwrap()
    }

    pub fn json(&self) -> Value {
        let class = format!("c{}", self.class);
        json!({"num_nodes": self.labels.len(), "edges": self.edges, "node_labels": self.labels, "class": class})
    }
}

/// Sparse random graphs whose classes take turns. A node's label gives its graph's class away a third of the time, so
/// the classes can be learned, though not perfectly.
pub fn samples(count: u32, classes: u32, seed: u64) -> Vec<Sample> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let sample = |index| {
        let (class, nodes) = (index % classes, random.random_range(3..16));
        let mut label = |_| {
            let kind = if random.random_bool(0.35) { class } else { random.random_range(0..classes) };
            [kind.into(), random.random_bool(0.1).into()]
        };
        let labels = (0..nodes).map(&mut label).collect();
        let edges = (1..nodes).map(|node| [random.random_range(0..node), node]).skip(index as usize % 2).collect();
        Sample { edges, labels, class }
    };
    (0..count).map(sample).collect()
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
