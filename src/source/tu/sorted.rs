//! Cuts a TU data set whose files list the graphs one after another.
//!
//! The edge file is cut by binary search, so only the workers parse it. They notice if an edge is in the wrong chunk.

use memchr::memrchr;

use super::tables::Tables;
use super::{Edgeless, Files, MAX_GAP, TWO_WAY_GRAPHS, read_owners};
use crate::source::chunk::Cutter;
use crate::source::lines::lines;
use crate::source::{Chunk, Error, numbers};

pub(super) struct Sorted {
    files: Files,
    /// The graph numbers of the nodes that are read but not yet in a chunk.
    owners: Vec<u32>,
    graphs_cut: usize,
    nodes_cut: usize,
    has_empty_graphs: bool,
    edgeless: Edgeless,
    ended: bool,
}

/// The first node of the last edge in `text`, or 0 if there is none. Lines that are no edge are the workers' to report.
fn last_node(mut text: &[u8]) -> usize {
    while let Some((_, before)) = text.split_last() {
        let start = memrchr(b'\n', before).map_or(0, |end| end + 1);
        if let Ok([node, _]) = numbers::pair(before[start..].trim_ascii()) {
            return node as usize;
        }
        text = &text[..start];
    }
    0
}

impl Sorted {
    pub fn new(files: Files) -> Self {
        let edgeless = Edgeless::default();
        Self { files, owners: Vec::new(), graphs_cut: 0, nodes_cut: 0, has_empty_graphs: false, edgeless, ended: false }
    }

    /// Takes the owners of at least `nodes` nodes, up to the end of a graph.
    fn take_owners(&mut self, nodes: usize) -> Result<Vec<u32>, Error> {
        loop {
            if let Some(&last) = self.owners.get(nodes - 1).filter(|&last| Some(last) != self.owners.last()) {
                let more = self.owners[nodes..].iter().take_while(|&&owner| owner == last).count();
                return Ok(self.owners.drain(..nodes + more).collect());
            }
            let length = self.files.indicator.peek(16 << 10)?.len();
            if length == 0 {
                self.ended = true;
                return Ok(std::mem::take(&mut self.owners));
            }
            read_owners(&self.files.indicator.take(length), &mut self.owners)?;
        }
    }

    /// The length of the pending edges whose first node is at most `last`.
    fn find_edges(&mut self, last: usize) -> Result<usize, Error> {
        let edges = &mut self.files.edges;
        // The search must see the same bytes however the reads fall, or an unsorted file's cuts would vary.
        let mut reach = 16 << 10;
        while edges.peek(reach)?.len() > reach && last_node(edges.peek(reach)?) <= last {
            reach *= 2;
        }
        let text = edges.peek(reach)?;
        let (mut low, mut high) = (0, text.len());
        while low < high {
            let middle = low + (high - low) / 2;
            let start = memrchr(b'\n', &text[low..middle]).map_or(low, |end| low + end + 1);
            let end = start + lines(&text[start..]).next().map_or(0, <[u8]>::len) + 1;
            if last_node(&text[low..end]) <= last { low = end } else { high = start }
        }
        Ok(low)
    }
}

impl Cutter for Sorted {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        if self.ended {
            // Edges left over, or missing at the end, may only be out of order. Reading the whole set will tell.
            if self.files.edges.has_rows()? || self.edgeless.suggests_truncation() {
                return Err(Error::Unsorted);
            }
            return self.files.expect_end().map(|()| None);
        }
        let linked = last_node(self.files.edges.peek(bytes)?).saturating_sub(self.nodes_cut);
        let owners = self.take_owners(if linked == 0 { bytes / 8 } else { linked.min(bytes / 8) })?;
        let (first_graph, first_node) = (self.graphs_cut, self.nodes_cut);
        let last = owners.last().map_or(first_graph, |&last| last as usize);
        let in_order = owners.is_sorted() && owners.first().is_none_or(|&first| first as usize > first_graph);
        if !in_order || last > first_graph + owners.len() + MAX_GAP {
            return Err(Error::Unsorted);
        }
        self.has_empty_graphs |= owners.chunk_by(|a, b| a == b).count() < last - first_graph;
        let trailing =
            if self.ended { self.files.trailing_graphs(last - first_graph, self.has_empty_graphs)? } else { 0 };
        (self.graphs_cut, self.nodes_cut) = (last + trailing, first_node + owners.len());

        let length = self.find_edges(self.nodes_cut)?;
        let edges = self.files.edges.take(length);
        self.edgeless.count(&owners, last_node(&edges.text).saturating_sub(first_node));
        let has_last_edge = !edges.text.is_empty() && !self.files.edges.has_rows()?;
        let graphs = first_graph..self.graphs_cut;
        let blocks = self.files.take(graphs.len(), owners.len(), edges)?;
        Ok(Some(Chunk::new(blocks.bytes() + 4 * owners.len(), move || {
            let count = graphs.len();
            let tables = Tables::parse(blocks, graphs, first_node, &owners, false)?;
            // Only the whole set tells whether lines are lost. Earlier chunks may hold the graphs that show it.
            if has_last_edge && tables.lacks_reverse_edges(if first_graph > 0 { 0 } else { TWO_WAY_GRAPHS }).is_some() {
                return Err(Error::Unsorted);
            }
            tables.decode(0..count)
        })))
    }
}
