//! A folder or archive with one graph a file: edge lists, or else JSON.

use std::collections::VecDeque;
use std::path::Path;

use super::chunk::Cutter;
use super::files::{self, Member, Meter, plain_name, stem};
use super::lines::Lines;
use super::{Chunk, Decoded, Error, Place, ReadOptions, Source, edges, jsonl};
use crate::graph::Record;
use crate::table::Summary;

/// The names of the file that gives the graphs their classes.
const CLASS_FILES: [&str; 3] = ["classes", "labels", "graph_labels"];

/// Files that the workers open themselves.
struct Folder {
    name: String,
    graphs: VecDeque<(Member, Record)>,
    options: ReadOptions,
    meter: Meter,
}

fn is_json(member: &Member) -> bool {
    plain_name(&member.inner).ends_with(".json")
}

fn is_class_file(member: &Member) -> bool {
    edges::has_extension(&member.inner) && CLASS_FILES.contains(&stem(&member.inner).to_lowercase().as_str())
}

pub(super) fn is_edge_list(member: &Member) -> bool {
    member.is_data() && edges::has_extension(&member.inner) && !is_class_file(member)
}

pub(super) fn open(name: &str, members: Vec<Member>, options: ReadOptions) -> Result<Source, Error> {
    let class_file = members.iter().find(|member| member.is_data() && is_class_file(member)).cloned();
    let mut classes = class_file.as_ref().map(edges::read_classes).transpose()?;
    let of_json = options.format == Some(super::Format::Jsonl) || !members.iter().any(is_edge_list);
    let is_graph = |member: &Member| if of_json { member.is_data() && is_json(member) } else { is_edge_list(member) };
    let (lists, mut ignored): (Vec<_>, Vec<_>) = members.into_iter().partition(is_graph);
    ignored.retain(|member| class_file.as_ref().is_none_or(|used| used.inner != member.inner));
    let fingerprint = files::fingerprint(lists.iter().chain(&class_file));
    let Some(first) = lists.first() else {
        let kinds = "TU or OGB files, Parquet, JSON, or edge lists named *.edges, *.txt, *.csv, *.tsv or *.cites";
        return Err(Place::file(name).invalid(format!("it holds no graphs: a folder or zip needs {kinds}")));
    };
    let mut shared = first.inner.ancestors().skip(1);
    let shared = shared.find(|folder| lists.iter().all(|list| list.inner.starts_with(folder))).map(Path::to_owned);
    let mut graphs = VecDeque::new();
    for (index, list) in (0..).zip(lists) {
        let inner = list.inner.strip_prefix(shared.as_deref().unwrap_or(Path::new(""))).unwrap_or(&list.inner);
        let id = files::graph_id(inner);
        let class = match &mut classes {
            Some(classes) => classes.remove(&id).flatten(),
            None => id.split_once('/').map(|(folder, _)| folder.to_owned()),
        };
        graphs.push_back((list, Record { id, index, class, ..Record::default() }));
    }
    if let Some((file, id)) = class_file.zip(classes.and_then(|classes| classes.into_keys().next())) {
        return Err(Place::file(&file.name()).invalid(format!("it gives a class to {id:?}, but there is no such file")));
    }
    let meter = Meter::default();
    meter.expect(graphs.len() as u64);
    let folder = Folder { name: name.to_owned(), graphs, options, meter: meter.clone() };
    Ok(Source::new(folder, meter, Some(fingerprint)).ignoring(&ignored))
}

fn read(file: &Member, known: &Record, options: ReadOptions, summary: &mut Summary) -> Result<(Record, usize), Error> {
    let block = Lines::open(file, &Meter::default())?.take_rest()?;
    match is_json(file) {
        true => jsonl::read_graph(&block, known, summary),
        false => edges::read_graph(&block, known, options, summary),
    }
}

impl Cutter for Folder {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let (mut graphs, mut size) = (Vec::new(), 0);
        while size < bytes
            && let Some(graph) = self.graphs.pop_front()
        {
            size += graph.0.size as usize + 64;
            graphs.push(graph);
        }
        self.meter.advance(graphs.len() as u64);
        let (mut decoded, options) = (Decoded::new(&self.name), self.options.clone());
        Ok((size > 0).then(|| {
            Chunk::new(size, move || {
                for (file, known) in graphs {
                    let graph = read(&file, &known, options.clone(), &mut decoded.summary);
                    decoded.add(known, graph)?;
                }
                Ok(decoded)
            })
        }))
    }
}
