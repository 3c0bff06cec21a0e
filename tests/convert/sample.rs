//! Seeded graphs, written in every format by code that shares nothing with the product's readers.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::{Float64Builder, ListBuilder, UInt16Builder};
use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, Int32Array, LargeListArray, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::scratch::Files;

pub struct Graph {
    pub class: i32,
    pub labels: Vec<i8>,
    /// Each once, smaller end first, in order.
    pub edges: Vec<[usize; 2]>,
}

/// Graphs of up to 24 nodes, among them empty, edgeless and disconnected ones.
pub fn graphs(count: usize) -> Vec<Graph> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
    let graph = |index: usize| {
        let nodes = [6, 0, 1, 9].get(index).copied().unwrap_or_else(|| random.random_range(2..25));
        let pairs = (0..nodes).flat_map(|a| (a + 1..nodes).map(move |b| [a, b]));
        let edges = pairs.filter(|&pair| pair == [0, 1] || random.random_bool(0.15)).collect();
        Graph { class: [-1, 1, 7][index % 3], labels: (0..nodes).map(|_| random.random_range(0..4)).collect(), edges }
    };
    (0..count).map(graph).collect()
}

impl Graph {
    fn both_ways(&self) -> Vec<[usize; 2]> {
        let mut edges: Vec<_> = self.edges.iter().flat_map(|&[a, b]| [[a, b], [b, a]]).collect();
        edges.sort();
        edges
    }

    fn label_rows(&self) -> Vec<[i8; 1]> {
        self.labels.iter().map(|&label| [label]).collect()
    }

    /// What the row at `index` of the output holds.
    pub fn row(&self, index: usize) -> Value {
        json!({
            "id": (index + 1).to_string(), "index": index, "class": self.class.to_string(),
            "num_nodes": self.labels.len(), "num_edges": self.edges.len(),
            "edge_index": transpose(&self.edges), "node_labels": self.label_rows(),
        })
    }
}

fn transpose(edges: &[[usize; 2]]) -> [Vec<usize>; 2] {
    [0, 1].map(|end| edges.iter().map(|edge| edge[end]).collect())
}

fn lines<T: std::fmt::Display>(rows: impl IntoIterator<Item = T>) -> Vec<u8> {
    rows.into_iter().map(|row| format!("{row}\n")).collect::<String>().into()
}

pub fn jsonl(graphs: &[Graph]) -> Vec<u8> {
    lines(graphs.iter().map(|graph| json!({"edges": graph.edges, "node_labels": graph.labels, "class": graph.class})))
}

pub fn pytorch_geometric(graphs: &[Graph]) -> Vec<u8> {
    lines(graphs.iter().map(|graph| {
        json!({"edge_index": transpose(&graph.both_ways()), "node_feat": graph.label_rows(), "y": [graph.class]})
    }))
}

pub fn dgcnn(graphs: &[Graph]) -> Vec<u8> {
    let mut text = format!("{}\n", graphs.len());
    for graph in graphs {
        writeln!(text, "{} {}", graph.labels.len(), graph.class).unwrap();
        let edges = graph.both_ways();
        for (node, label) in graph.labels.iter().enumerate() {
            let others: Vec<_> = edges.iter().filter(|[a, _]| *a == node).map(|[_, b]| format!(" {b}")).collect();
            writeln!(text, "{label} {}{}", others.len(), others.concat()).unwrap();
        }
    }
    text.into()
}

/// With `interleaved`, the graphs take turns node by node, so no file is sorted by graph.
pub fn tu(graphs: &[Graph], interleaved: bool) -> Files {
    let nodes = graphs.iter().enumerate().flat_map(|(at, graph)| (0..graph.labels.len()).map(move |node| (at, node)));
    let mut nodes: Vec<_> = nodes.collect();
    nodes.sort_by_key(|&(_, node)| if interleaved { node } else { 0 });
    let numbers: std::collections::HashMap<_, _> = nodes.iter().copied().zip(1..).collect();
    let mut edges = Vec::new();
    for (at, graph) in graphs.iter().enumerate() {
        edges.extend(graph.both_ways().into_iter().map(|edge| edge.map(|node| numbers[&(at, node)])));
    }
    edges.sort();
    vec![
        ("S_A.txt".into(), lines(edges.iter().map(|[a, b]| format!("{a}, {b}")))),
        ("S_graph_indicator.txt".into(), lines(nodes.iter().map(|(at, _)| at + 1))),
        ("S_graph_labels.txt".into(), lines(graphs.iter().map(|graph| graph.class))),
        ("S_node_labels.txt".into(), lines(nodes.iter().map(|&(at, node)| graphs[at].labels[node]))),
    ]
}

pub fn ogb(graphs: &[Graph]) -> Files {
    vec![
        ("raw/edge.csv".into(), lines(graphs.iter().flat_map(|graph| &graph.edges).map(|[a, b]| format!("{a},{b}")))),
        ("raw/num-node-list.csv".into(), lines(graphs.iter().map(|graph| graph.labels.len()))),
        ("raw/num-edge-list.csv".into(), lines(graphs.iter().map(|graph| graph.edges.len()))),
        ("raw/node-feat.csv".into(), lines(graphs.iter().flat_map(|graph| &graph.labels))),
        ("raw/graph-label.csv".into(), lines(graphs.iter().map(|graph| graph.class))),
    ]
}

/// In other types than the product writes.
fn batch(graphs: &[Graph]) -> RecordBatch {
    let mut edges = ListBuilder::new(ListBuilder::new(UInt16Builder::new()));
    let mut nothing = ListBuilder::new(Float64Builder::new());
    for graph in graphs {
        graph.edges.iter().for_each(|edge| edges.values().append_value(edge.map(|node| Some(node as u16))));
        edges.append(true);
        nothing.append_null();
    }
    let labels = graphs.iter().map(|graph| Some(graph.labels.iter().copied().map(Some)));
    let columns: [(_, ArrayRef); 4] = [
        ("edges", Arc::new(edges.finish())),
        ("Node_Labels", Arc::new(LargeListArray::from_iter_primitive::<Int8Type, _, _>(labels))),
        ("class", Arc::new(Int32Array::from_iter_values(graphs.iter().map(|graph| graph.class)))),
        ("weights", Arc::new(nothing.finish())),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn parquet(graphs: &[Graph], group_rows: usize) -> Vec<u8> {
    let batch = batch(graphs);
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(group_rows)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn arrow_file(graphs: &[Graph]) -> Vec<u8> {
    let mut writer = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch(graphs).schema()).unwrap();
    writer.write(&batch(graphs)).unwrap();
    writer.into_inner().unwrap()
}

pub fn arrow_stream(graphs: &[Graph]) -> Vec<u8> {
    let whole = batch(graphs);
    let mut writer = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &whole.schema()).unwrap();
    for start in (0..graphs.len()).step_by(100) {
        writer.write(&whole.slice(start, 100.min(graphs.len() - start))).unwrap();
    }
    writer.into_inner().unwrap()
}
