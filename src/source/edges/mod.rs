//! Edge lists: one graph a file, one edge a row. A folder or archive of them is a data set.

mod columns;
mod graph;
mod split;
mod timed;

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

use self::split::Splitter;
use super::chunk::Cutter;
use super::files::{self, Member, Meter, plain_name};
use super::lines::Lines;
use super::{Chunk, Decoded, Error, Place, ReadOptions, Source, numbers};
use crate::graph::Record;

const EXTENSIONS: [&str; 7] = [".edges", ".edgelist", ".el", ".txt", ".csv", ".tsv", ".cites"];

/// The names of the file that gives a folder's graphs their classes.
const CLASS_FILES: [&str; 3] = ["classes", "labels", "graph_labels"];

pub(super) fn has_extension(path: &Path) -> bool {
    EXTENSIONS.iter().any(|extension| plain_name(path).ends_with(extension))
}

/// A file's name without its extension.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut stem = &*name;
    for extension in std::iter::once(".gz").chain(EXTENSIONS) {
        if stem.to_lowercase().ends_with(extension) {
            stem = &stem[..stem.len() - extension.len()];
        }
    }
    stem.to_owned()
}

fn decode(
    decoded: &mut Decoded,
    lines: Result<Lines, Error>,
    record: Record,
    options: ReadOptions,
) -> Result<(), Error> {
    match lines.and_then(|mut lines| graph::read(&lines.take_rest()?, options, &mut decoded.summary)) {
        Ok((graph, names, listed)) => decoded.push(Record { graph, node_names: Some(names), ..record }, listed),
        Err(error) => decoded.reject(record.index, Some(record.id), error)?,
    }
    Ok(())
}

/// One edge list.
struct Single {
    lines: Option<Lines>,
    id: String,
    options: ReadOptions,
}

/// A pipe has no `fingerprint`.
pub(super) fn open_file(
    mut lines: Lines,
    path: &Path,
    options: ReadOptions,
    meter: Meter,
    fingerprint: Option<u128>,
) -> Result<Source, Error> {
    let (id, is_pipe) = (stem(path), fingerprint.is_none());
    if options.events
        && let Some(layout) = timed::Layout::find(&mut lines, id.clone(), options, is_pipe)?
    {
        return Ok(Source::new(timed::Timed { lines, layout: Arc::new(layout), is_pipe }, meter, fingerprint));
    }
    Ok(Source::new(Single { lines: Some(lines), id, options }, meter, fingerprint))
}

impl Cutter for Single {
    fn cut(&mut self, _: usize) -> Result<Option<Chunk>, Error> {
        let Some(mut lines) = self.lines.take() else { return Ok(None) };
        let (record, options) = (Record { id: self.id.clone(), ..Record::default() }, self.options);
        Ok(Some(Chunk::new(lines.peek(usize::MAX)?.len(), move || {
            let mut decoded = Decoded::new(lines.file());
            decode(&mut decoded, Ok(lines), record, options).map(|()| decoded)
        })))
    }
}

/// Edge lists that the workers open themselves.
struct Folder {
    name: String,
    graphs: VecDeque<(Member, Record)>,
    ignored: Vec<String>,
    options: ReadOptions,
    meter: Meter,
}

/// Orders names as people count: `g2` before `g10`.
fn natural_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}

pub(super) fn open_folder(name: &str, members: Vec<Member>, options: ReadOptions) -> Result<Source, Error> {
    let fingerprint = files::fingerprint(members.iter().map(|member| member.file.as_path()))?;
    let (mut lists, mut classes, mut ignored) = (Vec::new(), None, Vec::new());
    for member in members {
        let stem = stem(&member.inner).to_lowercase();
        let is_prose = ["readme", "license", "licence", "_"].iter().any(|start| stem.starts_with(start));
        let is_own = member.inner.iter().any(|part| part == crate::table::STAGING);
        if is_prose || is_own || !has_extension(&member.inner) {
            ignored.push(member.inner.display().to_string());
        } else if CLASS_FILES.contains(&stem.as_str()) {
            classes = Some((read_classes(&member)?, member.name()));
        } else {
            lists.push(member);
        }
    }
    let Some(first) = lists.first() else {
        let kinds = "TU or OGB files, Parquet, or edge lists named *.edges, *.txt, *.csv, *.tsv or *.cites";
        return Err(Place::file(name).invalid(format!("it holds no graphs: a folder or zip needs {kinds}")));
    };
    let mut shared = first.inner.ancestors().skip(1);
    let shared = shared.find(|folder| lists.iter().all(|list| list.inner.starts_with(folder))).map(Path::to_owned);
    lists.sort_by_cached_key(|list| natural_key(&list.inner.to_string_lossy()));
    let mut graphs = VecDeque::new();
    for (index, list) in (0..).zip(lists) {
        let inner = list.inner.strip_prefix(shared.as_deref().unwrap_or(Path::new(""))).unwrap_or(&list.inner);
        let id = inner.with_file_name(stem(inner)).to_string_lossy().replace('\\', "/");
        let class = match &mut classes {
            Some((classes, _)) => classes.remove(&id).flatten(),
            None => id.split_once('/').map(|(folder, _)| folder.to_owned()),
        };
        graphs.push_back((list, Record { id, index, class, ..Record::default() }));
    }
    if let Some((classes, file)) = classes
        && let Some(id) = classes.keys().next()
    {
        return Err(Place::file(&file).invalid(format!("it gives a class to {id:?}, but there is no such edge list")));
    }
    let meter = Meter::default();
    meter.expect(graphs.len() as u64);
    let folder = Folder { name: name.to_owned(), graphs, ignored, options, meter: meter.clone() };
    Ok(Source::new(folder, meter, Some(fingerprint)))
}

/// Rows of `id, class`, under an optional header.
fn read_classes(member: &Member) -> Result<BTreeMap<String, Option<String>>, Error> {
    let block = Lines::open(member, &Meter::default())?.take_rest()?;
    let (mut splitter, mut classes) = (Splitter::fitting(block.rows().map(|(_, row)| row)), BTreeMap::new());
    for (line, row) in block.rows() {
        let [id, class] = splitter.split(row)[..] else {
            return Err(block.invalid(line, "a row of this file is a graph's file name and its class"));
        };
        let class = numbers::class(class).map_err(|cause| block.invalid(line, cause))?;
        let is_heading = |class: &String| ["class", "label", "y", "target"].contains(&class.to_lowercase().as_str());
        if !(classes.is_empty() && class.as_ref().is_some_and(is_heading)) {
            let id = String::from_utf8_lossy(id);
            let id = Path::new(&*id).with_file_name(stem(Path::new(&*id))).to_string_lossy().into_owned();
            if classes.insert(id, class.clone()).is_some_and(|before| before != class) {
                return Err(block.invalid(line, "the graph has another class on an earlier line"));
            }
        }
    }
    Ok(classes)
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
        let (mut decoded, options) = (Decoded::new(&self.name), self.options);
        self.ignored.drain(..).for_each(|file| decoded.summary.note(format!("ignored the file {file:?}")));
        Ok((size > 0).then(|| {
            Chunk::new(size, move || {
                for (list, record) in graphs {
                    decode(&mut decoded, Lines::open(&list, &Meter::default()), record, options)?;
                }
                Ok(decoded)
            })
        }))
    }
}
