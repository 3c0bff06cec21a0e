//! Cuts a TU data set whose files list the graphs one after another.
//!
//! The edge file is cut by binary search, so only the workers parse it. They notice if an edge is in the wrong chunk.

use std::ops::Range;

use memchr::memrchr;

use super::cut_short::{Habits, Tail};
use super::files::{Files, MAX_GAP, Set, read_owners};
use super::tables::{Blocks, Tables};
use crate::source::chunk::{Chunk, Cutter};
use crate::source::error::Error;
use crate::source::fields::Fields;
use crate::source::lines::lines;
use crate::source::meter::Meter;
use crate::source::numbers;

pub(super) struct Sorted {
    set: Set,
    files: Files,
    /// The graph numbers of the nodes that are read but not yet in a chunk.
    owners: Vec<u32>,
    graphs_cut: usize,
    nodes_cut: usize,
    has_empty_graphs: bool,
    /// The edges of the last part that has any, and the sizes of the graphs after that part.
    last_linked: Option<Part>,
    sizes_after: Vec<usize>,
    ended: bool,
}

/// Consecutive graphs, not yet parsed.
struct Part {
    blocks: Blocks,
    graphs: Range<usize>,
    first_node: usize,
    owners: Vec<u32>,
}

impl Part {
    fn parse(self) -> Result<Tables, Error> {
        Tables::parse(self.blocks, self.graphs, self.first_node, &self.owners, false)
    }
}

/// The first node of the last edge in `text`, or 0 if there is none. Lines that are no edge are the workers' to report.
fn last_node(mut text: &[u8]) -> usize {
    while let Some((_, before)) = text.split_last() {
        let start = memrchr(b'\n', before).map_or(0, |end| end + 1);
        if let Ok([node, _]) = numbers::pair(before[start..].trim_ascii(), &mut Fields::default()) {
            return node as usize;
        }
        text = &text[..start];
    }
    0
}

impl Sorted {
    pub fn new(set: &Set, meter: &Meter) -> Result<Self, Error> {
        Ok(Self {
            set: set.clone(),
            files: set.open(meter)?,
            owners: Vec::new(),
            graphs_cut: 0,
            nodes_cut: 0,
            has_empty_graphs: false,
            last_linked: None,
            sizes_after: Vec::new(),
            ended: false,
        })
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

    fn next_part(&mut self, bytes: usize) -> Result<Option<Part>, Error> {
        if self.ended {
            return Ok(None);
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
        let graphs = first_graph..self.graphs_cut;
        if !edges.text.is_empty() && !self.files.edges.has_rows()? {
            let blocks = Blocks { edges: edges.clone(), ..Blocks::default() };
            self.last_linked = Some(Part { blocks, graphs: graphs.clone(), first_node, owners: owners.clone() });
        } else if !self.files.edges.has_rows()? {
            self.sizes_after.extend(owners.chunk_by(|a, b| a == b).map(<[u32]>::len));
        }
        let blocks = self.files.take(graphs.len(), owners.len(), edges)?;
        Ok(Some(Part { blocks, graphs, first_node, owners }))
    }

    /// Fails if the edge file looks cut short. Only if its last part leaves that open is the set read again, until it is clear.
    fn check_ending(&mut self) -> Result<(), Error> {
        let last = self.last_linked.take().map(Part::parse).transpose()?;
        let mut tail = last.as_ref().map_or_else(Tail::default, |tables| tables.ending().0);
        self.sizes_after.drain(..).for_each(|nodes| tail.add_edgeless(nodes));
        let mut habits = Habits::default();
        last.iter().for_each(|tables| tables.add_habits(&mut habits, &tail));
        if !habits.explain(&tail) {
            habits = Habits::default();
            let mut again = Self::new(&self.set, &Meter::default())?;
            while !habits.explain(&tail)
                && let Some(part) = again.next_part(256 << 10)?
            {
                part.parse()?.add_habits(&mut habits, &tail);
            }
        }
        let fault = habits.fault(&tail, self.nodes_cut, self.files.counts_edges());
        fault.map_or(Ok(()), |cause| Err(self.files.edges.invalid(cause)))
    }
}

impl Cutter for Sorted {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let Some(part) = self.next_part(bytes)? else {
            // Edges left over may only be out of order. Reading the whole set will tell.
            if self.files.edges.has_rows()? {
                return Err(Error::Unsorted);
            }
            self.files.expect_end()?;
            return self.check_ending().map(|()| None);
        };
        let count = part.graphs.len();
        Ok(Some(Chunk::new(part.blocks.bytes() + 4 * part.owners.len(), move || part.parse()?.decode(0..count))))
    }
}
