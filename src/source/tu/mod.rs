//! TU data sets (Morris et al. 2020): one file for each property, with nodes and graphs numbered from 1 across the set.
//!
//! Nearly every set lists its graphs one after another, and [`sorted`] streams those. The others are read whole.

mod sorted;
mod tables;

use std::path::Path;
use std::sync::Arc;

use self::tables::{Blocks, Tables};
use super::chunk::Cutter;
use super::files::{self, Member, Meter, plain_name};
use super::lines::{Block, Lines, count_rows};
use super::{Chunk, Error, Place, Source, numbers};

const EDGES: &str = "_a.txt";
const INDICATOR: &str = "_graph_indicator.txt";

/// The optional files, in pairs of labels and attributes.
const OPTIONAL: [[&str; 2]; 3] = [
    ["_graph_labels.txt", "_graph_attributes.txt"],
    ["_node_labels.txt", "_node_attributes.txt"],
    ["_edge_labels.txt", "_edge_attributes.txt"],
];

pub(super) fn is_tu(members: &[Member]) -> bool {
    let endings = [INDICATOR, OPTIONAL[0][0], OPTIONAL[1][0]];
    members
        .iter()
        .map(|member| plain_name(&member.inner))
        .any(|name| endings.iter().any(|ending| name.ends_with(ending)))
}

/// Whether `path` is the edge file of a TU data set, which would pass for the edge list of one graph.
pub(super) fn is_part(path: &Path) -> bool {
    let siblings = path.parent().and_then(|folder| Path::new(".").join(folder).read_dir().ok());
    plain_name(path).strip_suffix(EDGES).zip(siblings).is_some_and(|(set, siblings)| {
        siblings.flatten().any(|sibling| plain_name(&sibling.path()) == format!("{set}{INDICATOR}"))
    })
}

/// The files of labels and of attributes that have one row for each graph, node or edge.
struct Described {
    files: [Option<Lines>; 2],
    /// What each row stands for, in messages.
    each: String,
}

impl Described {
    fn take(&mut self, rows: usize) -> Result<[Option<Block>; 2], Error> {
        let [labels, attributes] =
            self.files.each_mut().map(|file| file.as_mut().map(|file| file.take_one_each(rows, &self.each)));
        Ok([labels.transpose()?, attributes.transpose()?])
    }

    fn is_empty(&self) -> bool {
        self.files.iter().all(Option::is_none)
    }
}

/// The open files of one data set.
struct Files {
    edges: Lines,
    indicator: Lines,
    of_graphs: Described,
    of_nodes: Described,
    of_edges: Described,
}

impl Files {
    /// The blocks that describe the next `graphs` graphs, which have `nodes` nodes and the edges in `edges`.
    fn take(&mut self, graphs: usize, nodes: usize, edges: Block) -> Result<Blocks, Error> {
        let listed = if self.of_edges.is_empty() { 0 } else { count_rows(&edges.text) };
        let (of_graphs, of_nodes) = (self.of_graphs.take(graphs)?, self.of_nodes.take(nodes)?);
        Ok(Blocks { of_graphs, of_nodes, of_edges: self.of_edges.take(listed)?, edges })
    }

    /// How many graphs follow the last one with nodes. Only their classes show them, so they look like rows too many.
    /// They are believed if the set `has_empty_graphs` elsewhere.
    fn trailing_graphs(&mut self, after: usize, has_empty_graphs: bool) -> Result<usize, Error> {
        match self.of_graphs.files.iter_mut().flatten().next() {
            Some(file) if has_empty_graphs => Ok(file.find_rows(0, usize::MAX)?.1.saturating_sub(after)),
            _ => Ok(0),
        }
    }

    fn expect_end(&mut self) -> Result<(), Error> {
        for described in [&mut self.of_graphs, &mut self.of_nodes, &mut self.of_edges] {
            described.files.iter_mut().flatten().try_for_each(|file| file.expect_end(&described.each))?;
        }
        Ok(())
    }
}

/// The graphs with several nodes that follow the last graph with an edge. An edge file that was cut short at the end of
/// a line shows in no other way.
#[derive(Default)]
struct Edgeless {
    graphs: usize,
    nodes: usize,
}

impl Edgeless {
    /// Counts the graphs that start after the node `last_linked` of `owners`, counted from 1.
    fn count(&mut self, owners: &[u32], last_linked: usize) {
        let mut start = 0;
        for graph in owners.chunk_by(|a, b| a == b) {
            if start < last_linked {
                *self = Self::default();
            } else if graph.len() > 1 {
                self.graphs += 1;
                self.nodes += graph.len();
            }
            start += graph.len();
        }
    }

    fn suggests_truncation(&self) -> bool {
        self.graphs >= 5 && self.nodes >= 100
    }
}

/// With `sorted`, the source streams, and ends in [`Error::Unsorted`] if that was a mistake.
pub(super) fn open(name: &str, members: &[Member], sorted: bool) -> Result<Source, Error> {
    let mut indicators = members.iter().filter(|member| plain_name(&member.inner).ends_with(INDICATOR));
    let indicator = match (indicators.next(), indicators.next()) {
        (Some(indicator), None) => indicator,
        (None, _) => return Err(Place::file(name).invalid("a TU data set needs a file NAME_graph_indicator.txt")),
        (Some(a), Some(b)) => {
            let (a, b) = (a.inner.display(), b.inner.display());
            return Err(
                Place::file(name).invalid(format!("it holds several TU data sets ({a}, {b}): name one's folder"))
            );
        }
    };
    let set = plain_name(&indicator.inner).replace(INDICATOR, "");
    let (meter, mut used) = (Meter::default(), Vec::new());
    let mut open = |ending: &str| {
        let beside = |member: &&Member| member.inner.parent() == indicator.inner.parent();
        let found = members.iter().filter(beside).find(|member| plain_name(&member.inner) == format!("{set}{ending}"));
        used.extend(found);
        found.map(|member| Lines::open(member, &meter)).transpose()
    };
    let missing = || Place::file(name).invalid("a TU data set needs a file NAME_A.txt");
    let (edges, owners) = (open(EDGES)?.ok_or_else(missing)?, open(INDICATOR)?.ok_or_else(missing)?);
    let mut described = |[labels, attributes]: [&str; 2], each: &str, file: &Lines| -> Result<_, Error> {
        let file = file.file().rsplit(['/', '\\']).next().unwrap_or_default();
        Ok(Described { files: [open(labels)?, open(attributes)?], each: format!("{each} of {file}") })
    };
    let of_graphs = described(OPTIONAL[0], "graph", &owners)?;
    let of_nodes = described(OPTIONAL[1], "node", &owners)?;
    let of_edges = described(OPTIONAL[2], "row", &edges)?;
    let files = Files { edges, indicator: owners, of_graphs, of_nodes, of_edges };
    let unused = members.iter().filter(|member| used.iter().all(|used| used.inner != member.inner));
    let unused = unused.filter(|member| !plain_name(&member.inner).contains("readme"));
    let fingerprint = files::fingerprint(used.iter().copied());
    if sorted {
        let mut source = Source::new(sorted::Sorted::new(files), meter, Some(fingerprint));
        source.assumes_order = true;
        Ok(source.ignoring(unused))
    } else {
        let meter = Meter::default();
        Ok(Source::new(Whole::read(files, meter.clone())?, meter, Some(!fingerprint)).ignoring(unused))
    }
}

/// After this many graphs that list each edge in both directions, a last one that does not has lost lines.
const TWO_WAY_GRAPHS: usize = 10;

/// The most graphs without nodes that may stand between two with nodes.
const MAX_GAP: usize = 1_000_000;

/// Appends the 1-based graph numbers in `block`.
fn read_owners(block: &Block, owners: &mut Vec<u32>) -> Result<(), Error> {
    let before = owners.len();
    numbers::read_column(block, owners)?;
    match owners[before..].iter().position(|&owner| owner == 0) {
        Some(row) => Err(block.invalid_row(row, "graph 0 is out of range: TU graphs are numbered from 1")),
        None => Ok(()),
    }
}

/// A data set in memory, in whatever order its files are.
struct Whole {
    tables: Arc<Tables>,
    next: usize,
    meter: Meter,
}

impl Whole {
    fn read(mut files: Files, meter: Meter) -> Result<Self, Error> {
        let (indicator, mut owners) = (files.indicator.take_rows(usize::MAX)?.0, Vec::new());
        read_owners(&indicator, &mut owners)?;
        let (row, last) = owners.iter().map(|&owner| owner as usize).enumerate().max_by_key(|one| one.1).unzip();
        let last = last.unwrap_or(0);
        if last > owners.len() + MAX_GAP {
            let cause = format!("graph {last} is out of range: the file has only {} nodes", owners.len());
            return Err(indicator.invalid_row(row.unwrap_or(0), cause));
        }
        let mut has_nodes = vec![false; last];
        owners.iter().for_each(|&owner| has_nodes[owner as usize - 1] = true);
        let graphs = last + files.trailing_graphs(last, has_nodes.contains(&false))?;
        let edges = files.edges.take_rest()?;
        let blocks = files.take(graphs, owners.len(), edges)?;
        files.expect_end()?;
        let tables = Tables::parse(blocks, 0..graphs, 0, &owners, true)?;
        let mut edgeless = Edgeless::default();
        edgeless.count(&owners, tables.last_linked());
        if edgeless.suggests_truncation() {
            let (graphs, last) = (edgeless.graphs, owners.len());
            return Err(files.edges.invalid(format!(
                "the file looks truncated: it ends before the last {graphs} graphs get any edge. If they have none, add the \
                 self loop `{last}, {last}`"
            )));
        }
        if let Some(graph) = tables.lacks_reverse_edges(TWO_WAY_GRAPHS) {
            return Err(files.edges.invalid(format!(
                "the file looks truncated: it lists each edge in both directions, except in its last graph, {graph}. If \
                 nothing is lost, add the other directions"
            )));
        }
        meter.expect(graphs as u64);
        Ok(Self { tables: Arc::new(tables), next: 0, meter })
    }
}

impl Cutter for Whole {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let (tables, first, mut size) = (self.tables.clone(), self.next, 0);
        while size < bytes && self.next < tables.len() {
            size += tables.bytes(self.next);
            self.next += 1;
        }
        let graphs = first..self.next;
        self.meter.advance(graphs.len() as u64);
        Ok((!graphs.is_empty()).then(|| Chunk::new(size, move || tables.decode(graphs))))
    }
}
