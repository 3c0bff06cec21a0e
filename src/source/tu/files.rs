//! The files of one TU data set, open.

use super::tables::Blocks;
use crate::source::error::{Error, Place};
use crate::source::files::{Member, plain_name};
use crate::source::lines::{Block, Lines, count_rows};
use crate::source::meter::Meter;
use crate::source::numbers;

pub(super) const EDGES: &str = "_a.txt";
pub(super) const INDICATOR: &str = "_graph_indicator.txt";

/// The optional files, in pairs of labels and attributes.
pub(super) const OPTIONAL: [[&str; 2]; 3] = [
    ["_graph_labels.txt", "_graph_attributes.txt"],
    ["_node_labels.txt", "_node_attributes.txt"],
    ["_edge_labels.txt", "_edge_attributes.txt"],
];

/// The most graphs without nodes that may stand between two with nodes.
pub(super) const MAX_GAP: usize = 100_000;

/// The files of one data set.
#[derive(Clone)]
pub(super) struct Set {
    edges: Member,
    indicator: Member,
    /// As in [`OPTIONAL`].
    optional: [[Option<Member>; 2]; 3],
}

impl Set {
    pub fn find(name: &str, members: &[Member]) -> Result<Self, Error> {
        let invalid = |cause: &str| Place::file(name).invalid(cause);
        let mut indicators = members.iter().filter(|member| plain_name(&member.inner).ends_with(INDICATOR));
        let indicator = match (indicators.next(), indicators.next()) {
            (Some(indicator), None) => indicator,
            (None, _) => return Err(invalid("a TU data set needs a file NAME_graph_indicator.txt")),
            (Some(a), Some(b)) => {
                let (a, b) = (a.inner.display(), b.inner.display());
                return Err(invalid(&format!("it holds several TU data sets ({a}, {b}): name one's folder")));
            }
        };
        let set = plain_name(&indicator.inner).replace(INDICATOR, "");
        let find = |ending: &str| {
            let mut beside = members.iter().filter(|member| member.inner.parent() == indicator.inner.parent());
            beside.find(|member| plain_name(&member.inner) == format!("{set}{ending}")).cloned()
        };
        let edges = find(EDGES).ok_or_else(|| invalid("a TU data set needs a file NAME_A.txt"))?;
        Ok(Self { edges, indicator: indicator.clone(), optional: OPTIONAL.map(|pair| pair.map(find)) })
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        [&self.edges, &self.indicator].into_iter().chain(self.optional.as_flattened().iter().flatten())
    }

    pub fn open(&self, meter: &Meter) -> Result<Files, Error> {
        let described = |[labels, attributes]: &[Option<Member>; 2], each: &str, of: &Member| -> Result<_, Error> {
            let open = |file: &Option<Member>| file.as_ref().map(|file| Lines::open(file, meter)).transpose();
            let each = format!("{each} of {}", of.inner.file_name().unwrap_or_default().display());
            Ok(Described { files: [open(labels)?, open(attributes)?], each })
        };
        Ok(Files {
            edges: Lines::open(&self.edges, meter)?,
            indicator: Lines::open(&self.indicator, meter)?,
            of_graphs: described(&self.optional[0], "graph", &self.indicator)?,
            of_nodes: described(&self.optional[1], "node", &self.indicator)?,
            of_edges: described(&self.optional[2], "row", &self.edges)?,
        })
    }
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
pub(super) struct Files {
    pub edges: Lines,
    pub indicator: Lines,
    of_graphs: Described,
    of_nodes: Described,
    of_edges: Described,
}

impl Files {
    /// The blocks that describe the next `graphs` graphs, which have `nodes` nodes and the edges in `edges`.
    pub fn take(&mut self, graphs: usize, nodes: usize, edges: Block) -> Result<Blocks, Error> {
        let listed = if self.of_edges.is_empty() { 0 } else { count_rows(&edges.text) };
        let (of_graphs, of_nodes) = (self.of_graphs.take(graphs)?, self.of_nodes.take(nodes)?);
        Ok(Blocks { of_graphs, of_nodes, of_edges: self.of_edges.take(listed)?, edges })
    }

    /// How many graphs follow the last one with nodes. Only their classes show them, so they look like rows too many.
    /// They are believed if the set `has_empty_graphs` elsewhere.
    pub fn trailing_graphs(&mut self, after: usize, has_empty_graphs: bool) -> Result<usize, Error> {
        match self.of_graphs.files.iter_mut().flatten().next() {
            Some(file) if has_empty_graphs => Ok(file.find_rows(0, usize::MAX)?.1.saturating_sub(after)),
            _ => Ok(0),
        }
    }

    /// Whether another file has a row for each edge.
    pub fn counts_edges(&self) -> bool {
        !self.of_edges.is_empty()
    }

    pub fn expect_end(&mut self) -> Result<(), Error> {
        for described in [&mut self.of_graphs, &mut self.of_nodes, &mut self.of_edges] {
            described.files.iter_mut().flatten().try_for_each(|file| file.expect_end(&described.each))?;
        }
        Ok(())
    }
}

/// Appends the 1-based graph numbers in `block`.
pub(super) fn read_owners(block: &Block, owners: &mut Vec<u32>) -> Result<(), Error> {
    let before = owners.len();
    numbers::read_column(block, owners)?;
    match owners[before..].iter().position(|&owner| owner == 0) {
        Some(row) => Err(block.invalid_row(row, "graph 0 is out of range: TU graphs are numbered from 1")),
        None => Ok(()),
    }
}
