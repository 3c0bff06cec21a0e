//! Graphs as the bytes of an ONNX file.

use std::collections::{HashMap, HashSet};

use prost::{DecodeError, Message};

use super::proto;
use super::tensor::{Dimension, Origin, Tensor, in_order};

const OPSET: i64 = 18;
/// The file format that came with that opset.
const IR_VERSION: i64 = 8;

/// The graph that computes the named `outputs`. Equal constants and equal operations are written once.
pub(super) fn write(name: &str, outputs: &[(&str, &Tensor)], metadata: &[(&str, String)]) -> Vec<u8> {
    let mut graph = proto::Graph { name: name.into(), ..Default::default() };
    let mut names = HashMap::new();
    // The place in its list of each input, constant and node, by its encoding.
    let mut written: HashMap<Vec<u8>, usize> = HashMap::new();
    let mut first_time = |key: Vec<u8>, next: usize| {
        let place = *written.entry(key).or_insert(next);
        (place, place == next)
    };
    for tensor in in_order(outputs.iter().map(|output| output.1)) {
        let name = match &tensor.0.origin {
            Origin::Input { name, element } => {
                if first_time(name.clone().into(), graph.input.len()).1 {
                    graph.input.push(describe(name, *element, tensor));
                }
                name.clone()
            }
            Origin::Constant(stored) => {
                let (place, new) = first_time(stored.encode_to_vec(), graph.initializer.len());
                let name = if stored.name.is_empty() { format!("constant{place}") } else { stored.name.clone() };
                if new {
                    graph.initializer.push(proto::Tensor { name: name.clone(), ..stored.clone() });
                }
                name
            }
            Origin::Operator { name, inputs, attributes, output, outputs } => {
                let input = inputs.iter().map(|input| String::clone(&names[&input.identity()])).collect();
                let node =
                    proto::Node { input, op_type: (*name).into(), attribute: attributes.clone(), output: vec![] };
                let (place, new) = first_time(node.encode_to_vec(), graph.node.len());
                if new {
                    let output = (0..*outputs).map(|output| format!("{name}{place}.{output}")).collect();
                    graph.node.push(proto::Node { output, ..node });
                }
                graph.node[place].output[*output].clone()
            }
        };
        names.insert(tensor.identity(), name);
    }
    for (name, tensor) in outputs {
        let uses = graph.node.iter_mut().flat_map(|node| node.input.iter_mut().chain(&mut node.output));
        uses.filter(|used| **used == names[&tensor.identity()]).for_each(|used| *used = (*name).into());
        graph.output.push(describe(name, proto::FLOAT, tensor));
    }
    let metadata = metadata.iter().map(|(key, value)| proto::Entry { key: (*key).into(), value: value.clone() });
    let model = proto::Model {
        ir_version: IR_VERSION,
        producer_name: "entrotree".into(),
        graph,
        opset_import: vec![proto::OperatorSet { version: OPSET }],
        metadata_props: metadata.collect(),
    };
    model.encode_to_vec()
}

fn describe(name: &str, elem_type: i32, tensor: &Tensor) -> proto::ValueInfo {
    let axis = |length: &Dimension| match length {
        Dimension::Fixed(length) => proto::Dimension { dim_value: Some(*length as i64), dim_param: None },
        Dimension::Named(name) => proto::Dimension { dim_value: None, dim_param: Some(name.clone()) },
    };
    let shape = proto::Shape { dim: tensor.shape().iter().map(axis).collect() };
    proto::ValueInfo { name: name.into(), r#type: proto::Type { tensor_type: proto::TensorType { elem_type, shape } } }
}

/// The same graph with its row sums done by ScatterND, which is 20 times as fast but only sound on one thread.
pub(super) fn for_one_thread(file: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let mut model = proto::Model::decode(file)?;
    let graph = &mut model.graph;
    let expansions = graph.node.iter().filter(|node| node.op_type == "Expand");
    let columns: HashMap<String, String> =
        expansions.filter_map(|node| Some((node.output.first()?.clone(), node.input.first()?.clone()))).collect();
    let mut replaced = HashSet::new();
    for node in graph.node.iter_mut().filter(|node| node.op_type == "ScatterElements") {
        if let Some(column) = node.input.get(1).and_then(|places| columns.get(places)) {
            replaced.insert(std::mem::replace(&mut node.input[1], column.clone()));
            node.op_type = "ScatterND".into();
        }
    }
    graph.node.retain(|node| !node.output.iter().any(|output| replaced.contains(output)));
    Ok(model.encode_to_vec())
}
