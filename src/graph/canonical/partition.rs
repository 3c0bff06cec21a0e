//! An ordered partition of the nodes, refined until each cell's nodes see the same of every cell.
//!
//! All but the largest piece of a split cell are used to split others (Hopcroft), so refining from start to finish takes
//! O(m log n).

use rayon::slice::ParallelSliceMut;

use super::colours::{mix, weight_key};
use crate::graph::Adjacency;
use crate::prefetch::FROM_NODES;

#[derive(Clone, Copy, Default)]
struct Node {
    position: u32,
    /// A cell is named by its first position.
    cell: u32,
    /// The weights of the links from the splitting cell, hashed and summed.
    seen: u64,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    size: u32,
    /// The nodes that the splitting cell reaches, gathered at this cell's end.
    reached: u32,
    queued: bool,
}

#[derive(Default)]
pub(super) struct Partition {
    order: Vec<u32>,
    nodes: Vec<Node>,
    cells: Vec<Cell>,
    queue: Vec<u32>,
    splitter: Vec<u32>,
    reached: Vec<u32>,
    keys: Vec<u128>,
    /// The cells made by the last individualisation, each with the cell that it came from.
    splits: Vec<(u32, u32)>,
    trace: u64,
    work: usize,
}

impl Partition {
    /// Sorts the nodes by degree and colour, and refines the result unless it is known to be `stable`.
    pub fn start(&mut self, graph: &Adjacency, colours: &[u64], stable: bool) {
        self.keys.clear();
        self.keys.extend(
            (0..).zip(colours).map(|(node, &colour)| {
                (graph.of(node).len() as u128) << 96 | u128::from(colour) << 32 | u128::from(node)
            }),
        );
        if self.keys.len() >= FROM_NODES {
            self.keys.par_sort_unstable()
        } else {
            self.keys.sort_unstable()
        }
        self.order.clear();
        self.order.extend(self.keys.iter().map(|&key| key as u32));
        self.nodes.resize(colours.len(), Node::default());
        self.cells.clear();
        self.cells.resize(colours.len(), Cell::default());
        let (mut cell, mut last) = (0, 0);
        for (position, &key) in (0..).zip(&self.keys) {
            cell = if key >> 32 == last { cell } else { position };
            last = key >> 32;
            self.nodes[key as u32 as usize] = Node { position, cell, seen: 0 };
            self.cells[cell as usize].size += 1;
        }
        if !stable {
            for cell in 0..colours.len() as u32 {
                if self.size(cell) > 0 {
                    self.enqueue(cell);
                }
            }
            self.refine(graph);
        }
    }

    pub fn order(&self) -> &[u32] {
        &self.order
    }

    pub fn position(&self, node: u32) -> u32 {
        self.nodes[node as usize].position
    }

    pub fn positions(&self) -> impl Iterator<Item = u32> {
        self.nodes.iter().map(|node| node.position)
    }

    pub fn cell_of(&self, node: u32) -> u32 {
        self.nodes[node as usize].cell
    }

    pub fn size(&self, cell: u32) -> u32 {
        self.cells[cell as usize].size
    }

    pub fn members(&self, cell: u32) -> &[u32] {
        &self.order[cell as usize..][..self.size(cell) as usize]
    }

    /// Gives each of the cell's `members` a cell of its own, in this order. For twins, which split nothing else.
    pub fn scatter(&mut self, cell: u32, members: impl Iterator<Item = u32>) {
        for (position, node) in (cell..).zip(members) {
            self.order[position as usize] = node;
            self.nodes[node as usize] = Node { position, cell: position, seen: 0 };
            self.cells[position as usize].size = 1;
        }
    }

    /// Gives `node` a cell of its own and refines. Returns a hash of all that followed, and the work that it took.
    pub fn individualise(&mut self, graph: &Adjacency, node: u32) -> (u64, usize) {
        (self.trace, self.work) = (0, 0);
        self.splits.clear();
        self.reach(node, 1);
        self.split_reached();
        self.refine(graph);
        (self.trace, self.work)
    }

    /// Takes back the last individualisation.
    pub fn undo(&mut self) {
        while let Some((piece, cell)) = self.splits.pop() {
            let size = self.size(piece);
            for &node in &self.order[piece as usize..][..size as usize] {
                self.nodes[node as usize].cell = cell;
            }
            self.cells[cell as usize].size += size;
        }
    }

    fn enqueue(&mut self, cell: u32) {
        if !std::mem::replace(&mut self.cells[cell as usize].queued, true) {
            self.queue.push(cell);
        }
    }

    fn refine(&mut self, graph: &Adjacency) {
        let mut splitter = std::mem::take(&mut self.splitter);
        while let Some(cell) = self.queue.pop() {
            self.cells[cell as usize].queued = false;
            // A copy, because the cell may reach and so reorder itself.
            splitter.clear();
            splitter.extend_from_slice(self.members(cell));
            for &node in &splitter {
                self.work += graph.of(node).len();
                for link in graph.of(node) {
                    if self.size(self.cell_of(link.node)) > 1 {
                        self.reach(link.node, weight_key(link.weight));
                    }
                }
            }
            self.split_reached();
        }
        self.splitter = splitter;
    }

    #[inline]
    fn reach(&mut self, node: u32, key: u64) {
        let Node { position, cell: start, seen } = self.nodes[node as usize];
        self.nodes[node as usize].seen = seen.wrapping_add(key);
        let cell = &mut self.cells[start as usize];
        let boundary = start + cell.size - cell.reached;
        if position < boundary {
            if cell.reached == 0 {
                self.reached.push(start);
            }
            cell.reached += 1;
            let other = self.order[boundary as usize - 1];
            self.order.swap(position as usize, boundary as usize - 1);
            self.nodes[other as usize].position = position;
            self.nodes[node as usize].position = boundary - 1;
        }
    }

    fn split_reached(&mut self) {
        self.reached.sort_unstable();
        for index in 0..self.reached.len() {
            self.split(self.reached[index]);
        }
        self.reached.clear();
    }

    /// Splits a cell by what its nodes saw. Those that saw nothing keep its name, and cost nothing.
    fn split(&mut self, start: u32) {
        let Cell { size, reached, queued } = self.cells[start as usize];
        let (first, end) = (start + size - reached, start + size);
        self.order[first as usize..end as usize].sort_unstable_by_key(|&node| self.nodes[node as usize].seen);
        self.cells[start as usize] = Cell { size: size - reached, reached: 0, queued };
        let known = self.splits.len();
        let (mut piece, mut last) = (start, 0);
        for position in first..end {
            let node = &mut self.nodes[self.order[position as usize] as usize];
            let seen = std::mem::take(&mut node.seen);
            if position == first || seen != last {
                (piece, last) = (position, seen);
                self.trace = mix(self.trace ^ seen.wrapping_add(u64::from(position) << 32));
                self.cells[piece as usize].size = 0;
                if piece != start {
                    self.splits.push((piece, start));
                }
            }
            (node.position, node.cell) = (position, piece);
            self.cells[piece as usize].size += 1;
        }
        let mut largest = start;
        for index in known..self.splits.len() {
            let mut piece = self.splits[index].0;
            if !queued && self.size(piece) > self.size(largest) {
                std::mem::swap(&mut piece, &mut largest);
            }
            self.enqueue(piece);
        }
    }
}
