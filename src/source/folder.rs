//! A folder or archive with one graph a file.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use rustc_hash::FxHashSet;

use super::chunk::{Chunk, Cutter, Source};
use super::context::Context;
use super::decoded::Decoded;
use super::error::{Error, Place};
use super::files::{self, Member};
use super::graph_table::{GraphTable, Keys};
use super::meter::Meter;
use super::options::Role;
use super::{formats, hive, numbers, values};
use crate::graph::Record;

/// A graph's file, and the parts of its node table.
pub(super) struct GraphFile {
    pub edges: Member,
    pub nodes: Vec<Member>,
}

/// Files that the workers open themselves.
struct Folder {
    name: String,
    graphs: VecDeque<(GraphFile, Record)>,
    context: Context,
    meter: Meter,
}

/// `table` is the parts of the table that gives the graphs their classes, if there is one.
pub(super) fn open(
    name: &str,
    graphs: Vec<GraphFile>,
    table: &[Member],
    mut context: Context,
) -> Result<Source, Error> {
    let of_graphs = graphs.iter().flat_map(|graph| [&graph.edges].into_iter().chain(&graph.nodes));
    let fingerprint = files::fingerprint(of_graphs.chain(table));
    if !table.is_empty() {
        context.graphs = Some(GraphTable::read(table, Keys::Files, &context.options)?.into());
    }
    let is_shared = |folder: &&Path| graphs.iter().all(|graph| graph.edges.inner.starts_with(folder));
    let shared = graphs[0].edges.inner.ancestors().skip(1).find(is_shared).unwrap_or(Path::new("")).to_owned();
    // An option may name the key of the subfolders, which is then no column of the files.
    let is_key = |name: &str| hive::keys(&graphs[0].edges).iter().any(|key| key.name == name);
    let class_key = context.options.column.iter().position(|option| option.role == Role::Class && is_key(&option.name));
    let class_key = class_key.map(|at| std::sync::Arc::make_mut(&mut context.options).column.remove(at).name);
    let mut queue = VecDeque::new();
    for (index, graph) in (0..).zip(graphs) {
        let id = files::graph_id(graph.edges.inner.strip_prefix(&shared).unwrap_or(&graph.edges.inner));
        let class = if table.is_empty() { class_by_folder(&graph.edges, &id, class_key.as_deref()) } else { None };
        queue.push_back((graph, Record { id, index, class, ..Record::default() }));
    }
    if let Some(table) = &context.graphs {
        let ids: FxHashSet<_> = queue.iter().map(|(_, known)| values::composed(&known.id)).collect();
        if let Some(id) = table.ids().find(|&id| !ids.contains(id)) {
            return Err(
                Place::file(&table.file).invalid(format!("it gives a class to {id:?}, but there is no such file"))
            );
        }
    }
    let meter = Meter::default();
    meter.expect(queue.len() as u64);
    Ok(Source::new(
        Folder { name: name.to_owned(), graphs: queue, context, meter: meter.clone() },
        meter,
        Some(fingerprint),
    ))
}

/// The name of the subfolder, or the value of a Hive key such as `class=toxic`.
fn class_by_folder(file: &Member, id: &str, key: Option<&str>) -> Option<String> {
    let keys = hive::keys(file);
    let is_class = |name: &str| key.map_or(["class", "label", "y"].contains(&&*name.to_lowercase()), |key| key == name);
    match keys.iter().find(|key| is_class(&key.name)) {
        Some(key) => numbers::class(key.value.as_bytes()).ok().flatten(),
        None => id.split_once('/').map(|(folder, _)| folder.to_owned()),
    }
}

impl Cutter for Folder {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let mut graphs = Vec::new();
        let mut size = 0;
        while size < bytes
            && let Some(graph) = self.graphs.pop_front()
        {
            size += graph.0.edges.size as usize + 64;
            graphs.push(graph);
        }
        self.meter.advance(graphs.len() as u64);
        let decoded = Decoded::new(&self.name);
        let context = self.context.clone();
        Ok((size > 0).then(|| Chunk::new(size, move || decode(graphs, context, decoded))))
    }
}

fn decode(graphs: Vec<(GraphFile, Record)>, mut context: Context, mut decoded: Decoded) -> Result<Decoded, Error> {
    let table = context.graphs.clone();
    let mut rows = BTreeMap::new();
    for (file, known) in graphs {
        // A JSON file may give its graph another id than the table knows it by.
        rows.extend(table.as_ref().and_then(|table| table.row(&known.id)).map(|row| (known.index, row)));
        context.nodes = file.nodes;
        let (index, id) = (known.index, known.id.clone());
        formats::read_graph(&file.edges, known, &context, &mut decoded)
            .or_else(|error| decoded.reject(index, Some(id), error))?;
    }
    if let Some(table) = &table {
        table.describe_by(&mut decoded, |record| Ok(rows.get(&record.index).copied()));
    }
    Ok(decoded)
}
