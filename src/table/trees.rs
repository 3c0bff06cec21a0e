//! The table that `convert` writes: one row a graph, with its tree.

use std::sync::Arc;

use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::ArrowError;

use super::fields::Fields;
use super::{lists, properties};
use crate::graph::{EdgeList, Labels, Record, Rows};
use crate::tree::Tree;

/// Name, values, and whether they may be null.
type Column = (String, ArrayRef, bool);

/// The rows of `records`, each with its tree. Every batch has the same schema, whatever its graphs lack.
pub fn batch(records: &[Record], trees: &[Tree]) -> Result<RecordBatch, ArrowError> {
    let graphs = || records.iter().map(|record| &record.graph);
    let whole = |value: fn(&Record) -> usize| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(records.iter().map(|record| value(record) as i64)))
    };
    let levels = trees.iter().map(|tree| Some(tree.parents().iter().map(|level| level.iter().map(|&up| up as i32))));
    let mut columns: Vec<Column> = vec![
        ("id".into(), Arc::new(StringArray::from_iter_values(records.iter().map(|record| &record.id))), false),
        ("index".into(), whole(|record| record.index as usize), false),
        ("class".into(), Arc::new(StringArray::from_iter(records.iter().map(|record| record.class.as_ref()))), true),
        ("num_nodes".into(), whole(|record| record.graph.num_nodes()), false),
        ("num_edges".into(), whole(|record| record.graph.edges().len()), false),
        ("entropy".into(), Arc::new(Float64Array::from_iter_values(trees.iter().map(Tree::entropy))), false),
        ("parents".into(), lists::nested::<Int32Type, _>(levels)?, false),
    ];
    columns.extend(edge_columns("", graphs().map(|graph| Some(graph.edge_list())))?);
    columns.extend(label_columns("node", graphs().map(|graph| graph.node_labels()))?);
    columns.extend([
        ("node_attributes".into(), attributes(graphs().map(|graph| graph.node_attributes()))?, true),
        ("node_names".into(), lists::texts(records.iter().map(|record| record.node_names.as_deref()))?, true),
        ("targets".into(), lists::numbers::<Float64Type>(records.iter().map(|one| one.targets.as_deref()))?, true),
    ]);
    columns.extend(edge_columns("extra_", graphs().map(|graph| graph.extra_edges()))?);
    columns.push((Fields::PROPERTIES.into(), properties::map(records.iter().map(|record| &record.properties))?, true));
    RecordBatch::try_from_iter_with_nullable(columns)
}

fn edge_columns<'a>(
    prefix: &str,
    lists: impl Iterator<Item = Option<&'a EdgeList>> + Clone,
) -> Result<Vec<Column>, ArrowError> {
    let ends = |edges: &'a EdgeList| (0..2).map(move |end| edges.pairs.iter().map(move |pair| pair[end] as i32));
    let weights = lists.clone().map(|edges| edges?.weights.as_deref());
    let mut columns = vec![
        (format!("{prefix}edge_index"), lists::nested::<Int32Type, _>(lists.clone().map(|e| e.map(ends)))?, true),
        (format!("{prefix}edge_weights"), lists::numbers::<Float64Type>(weights)?, true),
    ];
    columns.extend(label_columns(&format!("{prefix}edge"), lists.clone().map(|edges| edges?.labels.as_ref()))?);
    columns.push((format!("{prefix}edge_attributes"), attributes(lists.map(|e| e?.attributes.as_ref()))?, true));
    Ok(columns)
}

fn label_columns<'a>(
    owner: &str,
    labels: impl Iterator<Item = Option<&'a Labels>> + Clone,
) -> Result<[Column; 2], ArrowError> {
    let numbers = labels.clone().map(|labels| match labels? {
        Labels::Numbers(rows) => Some(rows.iter().map(|row| row.iter().copied())),
        Labels::Text(_) => None,
    });
    let texts = labels.map(|labels| match labels? {
        Labels::Numbers(_) => None,
        Labels::Text(texts) => Some(texts.as_slice()),
    });
    Ok([
        (format!("{owner}_labels"), lists::nested::<Int64Type, _>(numbers)?, true),
        (format!("{owner}_label_texts"), lists::texts(texts)?, true),
    ])
}

fn attributes<'a>(rows: impl Iterator<Item = Option<&'a Rows<f64>>>) -> Result<ArrayRef, ArrowError> {
    lists::nested::<Float64Type, _>(rows.map(|rows| Some(rows?.iter().map(|row| row.iter().copied()))))
}
