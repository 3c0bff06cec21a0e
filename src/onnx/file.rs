//! Graphs as the bytes of an ONNX file.

use std::collections::{HashMap, HashSet};

use prost::Message;

use super::proto;
use super::tensor::{Dimension, Origin, Tensor, in_order};

const OPSET: i64 = 18;
/// The file format that came with that opset.
const IR_VERSION: i64 = 8;

/// The graph that computes the named `outputs`. Equal constants and equal operations are written once.
pub(super) fn write(name: &str, outputs: &[(impl AsRef<str>, Tensor)], metadata: &[(&str, String)]) -> Vec<u8> {
    let mut graph = proto::Graph { name: name.into(), ..Default::default() };
    let (mut names, mut described) = (HashMap::new(), HashSet::new());
    // The place in its list of each input, constant and node, by its encoding.
    let mut written: HashMap<Vec<u8>, usize> = HashMap::new();
    let mut first_time = |key: Vec<u8>, next: usize| {
        let place = *written.entry(key).or_insert(next);
        (place, place == next)
    };
    for tensor in in_order(outputs.iter().map(|output| &output.1)) {
        let name = match &tensor.0.origin {
            Origin::Input { name, .. } => {
                if first_time(name.clone().into(), graph.input.len()).1 {
                    graph.input.push(describe(name, tensor));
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
            // It only carries a rule for gradients.
            Origin::Operator { name: "Identity", inputs, .. } => String::clone(&names[&inputs[0].identity()]),
            Origin::Operator { name, inputs, attributes, output, outputs } => {
                let input = inputs.iter().map(|input| String::clone(&names[&input.identity()])).collect();
                let node =
                    proto::Node { input, op_type: (*name).into(), attribute: attributes.clone(), ..Default::default() };
                let (place, new) = first_time(node.encode_to_vec(), graph.node.len());
                if new {
                    let output = (0..*outputs).map(|output| format!("{name}{place}.{output}")).collect();
                    graph.node.push(proto::Node { output, ..node });
                }
                let name = graph.node[place].output[*output].clone();
                if described.insert(name.clone()) {
                    graph.value_info.push(describe(&name, tensor));
                }
                name
            }
        };
        names.insert(tensor.identity(), name);
    }
    for (name, tensor) in outputs {
        let name = name.as_ref();
        let uses = graph.node.iter_mut().flat_map(|node| node.input.iter_mut().chain(&mut node.output));
        uses.filter(|used| **used == names[&tensor.identity()]).for_each(|used| *used = name.into());
        graph.value_info.retain(|value| value.name != names[&tensor.identity()]);
        graph.output.push(describe(name, tensor));
    }
    let metadata = metadata.iter().map(|(key, value)| proto::Entry { key: (*key).into(), value: value.clone() });
    let model = proto::Model {
        ir_version: IR_VERSION,
        producer_name: "entrotree".into(),
        graph,
        opset_import: vec![proto::OperatorSet { domain: String::new(), version: OPSET }],
        metadata_props: metadata.collect(),
    };
    model.encode_to_vec()
}

/// The type of a tensor's elements.
fn element(tensor: &Tensor) -> i32 {
    match &tensor.0.origin {
        Origin::Input { element, .. } => *element,
        Origin::Constant(stored) => stored.data_type,
        Origin::Operator { name: "Shape" | "TopK", .. } => proto::INT64,
        Origin::Operator { name: "Equal", .. } => proto::BOOL,
        Origin::Operator { name: "Expand" | "Unsqueeze", inputs, .. } => element(&inputs[0]),
        Origin::Operator { .. } => proto::FLOAT,
    }
}

fn describe(name: &str, tensor: &Tensor) -> proto::ValueInfo {
    let elem_type = element(tensor);
    let axis = |length: &Dimension| match length {
        Dimension::Fixed(length) => proto::Dimension { dim_value: Some(*length as i64), dim_param: None },
        Dimension::Named(name) => proto::Dimension { dim_value: None, dim_param: Some(name.clone()) },
    };
    let shape = proto::Shape { dim: tensor.shape().iter().map(axis).collect() };
    proto::ValueInfo { name: name.into(), r#type: proto::Type { tensor_type: proto::TensorType { elem_type, shape } } }
}
