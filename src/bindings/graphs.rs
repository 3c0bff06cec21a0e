//! Graphs from another program's memory, and as bytes for it to keep.

use std::sync::Arc;

use crate::flow::load::load_with;
use crate::flow::track::encoding;
use crate::flow::{self, Options};
use crate::graph::{Graph, GraphParts, Property, Record};
use crate::molecule::Skeleton;
use crate::source::Input;
use crate::table::{Fields, Values};
use crate::train::Context;

/// The first byte of a graph as bytes.
const VERSION: u8 = 1;

/// All the graphs of `input`, or some if the context asks for a stop.
pub fn read(input: &Input, context: &Context) -> Result<Vec<Record>, flow::Error> {
    let options = Options { watcher: Arc::new(context.clone()), ..Options::new(context.workers()) };
    Ok(load_with(input, &[], &options)?.records)
}

/// The graph that a line of JSON with `num_nodes` and these lists would give.
pub fn from_lists(num_nodes: Option<usize>, lists: Vec<(String, Values)>) -> Result<Record, String> {
    let mut fields = Fields::default();
    fields.num_nodes = num_nodes;
    for (name, values) in lists {
        if !Fields::LISTS.contains(&name.as_str()) {
            return Err(format!("a graph has no list {name:?}"));
        }
        fields.set_list(&name, values)?;
    }
    Ok(fields.into_record(0)?.0)
}

/// A molecule. `order` has another program's index for each atom of `smiles`, and the nodes then follow those.
pub fn from_smiles(smiles: &str, order: Option<&[u32]>) -> Result<Record, String> {
    let skeleton = Skeleton::from_smiles(smiles.trim());
    let Skeleton { graph, node_names, .. } =
        skeleton.map_err(|cause| format!("the SMILES {smiles:?} is invalid: {cause}"))?;
    let Some(order) = order else { return Ok(Record { graph, node_names, ..Record::default() }) };
    let index = |node: usize| {
        let written = node_names.as_ref().map_or(Some(node), |names| names[node].parse().ok());
        order.get(written?).copied()
    };
    let indices: Vec<u32> = (0..graph.num_nodes()).map(index).collect::<Option<_>>().ok_or("an atom has no index")?;
    let mut nodes = Vec::from_iter(0..indices.len() as u32);
    nodes.sort_by_key(|&node| indices[node as usize]);
    let mut ranks = vec![0; nodes.len()];
    nodes.iter().zip(0..).for_each(|(&node, rank)| ranks[node as usize] = rank);

    let mut edges = graph.edge_list().clone();
    edges.pairs.as_flattened_mut().iter_mut().for_each(|end| *end = ranks[*end as usize]);
    let node_labels = graph.node_labels().map(|labels| labels.select(&nodes));
    let parts = GraphParts { num_nodes: nodes.len(), edges, node_labels, node_attributes: None };
    let node_names = Some(nodes.iter().map(|&node| indices[node as usize].to_string()).collect());
    Ok(Record { graph: Graph::try_new(parts).map_err(|error| error.to_string())?, node_names, ..Record::default() })
}

/// The version, a hash of the rest, and the record with its properties.
pub fn to_bytes(record: &Record) -> Vec<u8> {
    let properties: Vec<_> = record.properties.iter().map(|(name, value)| (name, value.to_string())).collect();
    let mut body = Vec::new();
    encoding::encode_into(&mut body, &(record, properties));
    [&[VERSION][..], &hash(&body), &body].concat()
}

/// `None` for bytes that are damaged, or of a later version.
pub fn from_bytes(bytes: &[u8]) -> Option<Record> {
    let (stated, body) = bytes.strip_prefix(&[VERSION])?.split_first_chunk()?;
    let (record, properties): (Record, Vec<(String, String)>) =
        (*stated == hash(body)).then(|| encoding::decode(body))??;
    let properties = properties.into_iter().map(|(name, text)| (name, Property::parse(&text))).collect();
    Some(Record { properties, ..record })
}

fn hash(bytes: &[u8]) -> [u8; 8] {
    xxhash_rust::xxh3::xxh3_64(bytes).to_le_bytes()
}
