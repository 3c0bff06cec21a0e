//! A changing tree's shape and entropy, kept exactly.

use crate::tree::clusters::NONE;
use crate::tree::hierarchy::{Hierarchy, ROOT};

/// A tree node: its level, and its number among the leaves or among all the modules.
pub(crate) type Place = (u32, u32);

/// The search's weights are this many bits shorter than the exact ones.
const SEARCH_SHIFT: u32 = 33;

/// A weight in fixed point, for the entropy and for the search.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    pub exact: i64,
    pub search: i32,
}

impl Weight {
    /// From a weight scaled so that the graph's add up to about 2⁶⁰.
    pub fn new(scaled: f64) -> Self {
        Self { exact: scaled as i64, search: ((scaled as i64 >> SEARCH_SHIFT) as i32).max(1) }
    }

    pub fn times(self, sign: i32) -> Self {
        Self { exact: self.exact * i64::from(sign), search: self.search * sign }
    }
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Entry {
    volume: i64,
    own: i64,
    /// Its present share of the sum, and whether that is out of date.
    #[serde(serialize_with = "as_bytes")]
    term: i128,
    outdated: bool,
    /// The edge ends at its leaves: what reading it costs.
    pub links: u32,
    /// What the changes near it have paid towards that.
    pub credit: u32,
    pub children: Vec<u32>,
    /// Where it is among its parent's children.
    position: u32,
}

/// The snapshots' serialiser reads a number this wide, as these very bytes, but cannot write one.
fn as_bytes<S: serde::Serializer>(number: &i128, serializer: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&number.to_le_bytes(), serializer)
}

/// Sums are whole numbers, so no sequence of changes makes them drift.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Ledger {
    pub tree: Hierarchy,
    leaves: Vec<Entry>,
    modules: Vec<Entry>,
    /// 2 Σ own · log₂ volume over the modules, less Σ volume · log₂ volume over the leaves.
    #[serde(serialize_with = "as_bytes")]
    sum: i128,
    outdated: Vec<Place>,
}

impl Ledger {
    pub fn entry(&mut self, (level, index): Place) -> &mut Entry {
        let entries = if level == 0 { &mut self.leaves } else { &mut self.modules };
        if entries.len() <= index as usize {
            entries.resize_with(index as usize + 1, Entry::default);
        }
        &mut entries[index as usize]
    }

    /// `NONE` for a node that is not in the tree.
    pub fn parent(&self, (level, index): Place) -> u32 {
        match level {
            0 => self.tree.leaf_parents.get(index as usize).copied().unwrap_or(NONE),
            _ => self.tree.modules[index as usize].parent,
        }
    }

    pub fn ancestor(&self, leaf: u32, level: u32) -> u32 {
        (0..level).fold(leaf, |index, level| self.parent((level, index)))
    }

    /// Gives a node another parent, or none. New modules above it join their own parents, and emptied ones leave.
    pub fn set_parent(&mut self, place @ (level, index): Place, parent: u32) {
        let old = self.parent(place);
        if level == 0 {
            let leaves = self.tree.leaf_parents.len().max(index as usize + 1);
            self.tree.leaf_parents.resize(leaves, NONE);
            self.tree.leaf_parents[index as usize] = parent;
        } else {
            self.tree.modules[index as usize].parent = parent;
        }
        if old != NONE {
            let position = self.entry(place).position;
            let siblings = &mut self.modules[old as usize].children;
            siblings.swap_remove(position as usize);
            if let Some(&moved) = siblings.get(position as usize) {
                self.entry((level, moved)).position = position;
            }
        }
        if parent != NONE {
            self.join(place, parent);
        }
        if old != NONE && old != ROOT && self.modules[old as usize].children.is_empty() {
            self.set_parent((level + 1, old), NONE);
        }
    }

    fn join(&mut self, place @ (level, index): Place, parent: u32) {
        let siblings = &mut self.entry((level + 1, parent)).children;
        siblings.push(index);
        let position = siblings.len() as u32 - 1;
        self.entry(place).position = position;
        if position == 0 && parent != ROOT {
            self.join((level + 1, parent), self.parent((level + 1, parent)));
        }
    }

    /// Adds an edge between two leaves, or with a `sign` of -1 takes it away.
    pub fn add_edge(&mut self, ends: [u32; 2], weight: Weight, sign: i32) {
        let weight = weight.times(sign);
        for end in ends {
            self.grow((0, end), weight.exact, sign);
            let mut module = self.parent((0, end));
            for _ in 0..self.tree.height() {
                let module_now = &mut self.tree.modules[module as usize];
                module_now.volume = module_now.volume.wrapping_add_signed(weight.search);
                module = module_now.parent;
            }
        }
        let module = self.charge(ends.map(|end| self.parent((0, end))), weight.exact);
        let own = &mut self.tree.modules[module as usize].own;
        *own = own.wrapping_add_signed(weight.search);
    }

    /// Follows a move that the search has made in its own weights. `links` lead from the node to modules beside `parent`.
    pub fn follow(&mut self, place @ (level, _): Place, parent: u32, links: impl Iterator<Item = (u32, i64)>) {
        let (old, &mut Entry { volume, links: count, .. }) = (self.parent(place), self.entry(place));
        for (other, weight) in links {
            self.charge([old, other], -weight);
            self.charge([parent, other], weight);
        }
        self.grow((level + 1, old), -volume, -(count as i32));
        self.grow((level + 1, parent), volume, count as i32);
        self.set_parent(place, parent);
    }

    /// Adds to the volume of a node and of all above it.
    fn grow(&mut self, (from, mut index): Place, volume: i64, links: i32) {
        for level in from..=self.tree.height() {
            let entry = self.outdate((level, index));
            entry.volume += volume;
            entry.links = entry.links.wrapping_add_signed(links);
            index = self.parent((level, index));
        }
    }

    /// Adds to the own weight of the lowest common ancestor of two modules of one level, and returns that.
    fn charge(&mut self, [mut a, mut b]: [u32; 2], weight: i64) -> u32 {
        while a != b {
            [a, b] = [a, b].map(|module| self.tree.modules[module as usize].parent);
        }
        self.outdate((self.tree.modules[a as usize].level, a)).own += weight;
        a
    }

    fn outdate(&mut self, place: Place) -> &mut Entry {
        if !std::mem::replace(&mut self.entry(place).outdated, true) {
            self.outdated.push(place);
        }
        self.entry(place)
    }

    /// Equation 1 in bits, at the cost of the nodes that have changed since it was last asked for.
    pub fn entropy(&mut self) -> f64 {
        while let Some(place) = self.outdated.pop() {
            let entry = self.entry(place);
            let weight = if place.0 == 0 { -entry.volume } else { 2 * entry.own };
            let term = (weight as f64 * libm::log2(entry.volume.max(1) as f64)) as i128;
            entry.outdated = false;
            self.sum += term - std::mem::replace(&mut entry.term, term);
        }
        self.sum as f64 / self.entry((1, ROOT)).volume.max(1) as f64
    }
}
