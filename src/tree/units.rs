//! Parts of a graph that move as one, seen as the nodes of a smaller graph.

use super::clusters::NONE;
use super::hierarchy::Hierarchy;
use super::moves::Unit;
use super::tally::Tally;
use crate::graph::Adjacency;
use crate::prefetch::{FROM_NODES, MOST_LINKS, prefetch};

/// The things that a sweep moves: the subtrees of one level, or pieces made of sibling subtrees.
pub(super) struct Units<'a> {
    pub graph: &'a Adjacency,
    pub volumes: &'a [u32],
    /// For pieces, the weight between each one's subtrees, which its parent owns. Empty for subtrees.
    pub inner: &'a [u32],
    pub parents: &'a mut [u32],
    pub level: u32,
}

impl Units<'_> {
    #[inline]
    pub fn unit(&self, index: usize) -> Unit<'_> {
        let inner = self.inner.get(index).copied().unwrap_or(0);
        Unit { links: self.graph.of(index as u32), volume: self.volumes[index], inner, home: self.parents[index] }
    }

    pub fn reborrow(&mut self) -> Units<'_> {
        Units { parents: self.parents, ..*self }
    }
}

/// Groups of units, each contracted to one.
#[derive(Default)]
pub(super) struct Contraction {
    graph: Adjacency,
    volumes: Vec<u32>,
    inner: Vec<u32>,
    pub parents: Vec<u32>,
    level: u32,
    /// The group of each unit that was contracted.
    pub groups: Vec<u32>,
    /// What each group was called before it got its number.
    pub names: Vec<u32>,
    numbers: Vec<u32>,
    /// The units group by group, each group's backwards, and where each group starts among them.
    members: Vec<u32>,
    starts: Vec<u32>,
    tally: Tally,
}

impl Contraction {
    pub fn units(&mut self) -> Units<'_> {
        let Self { graph, volumes, inner, parents, level, .. } = self;
        Units { graph, volumes, inner, parents, level: *level }
    }

    /// Becomes the level above the subtrees `below`. Its `names` are modules of `tree`.
    pub fn level_above(&mut self, below: &Units, tree: &Hierarchy) {
        self.contract(below, below.parents, tree.modules.len());
        self.inner.clear();
        self.parents.extend(self.names.iter().map(|&module| tree.modules[module as usize].parent));
        self.level = below.level + 1;
    }

    /// Becomes pieces of the units `below`, each of which names a sibling as the leader of its piece.
    pub fn pieces(&mut self, below: &Units, leaders: &[u32]) {
        self.contract(below, leaders, leaders.len());
        for (&group, &inner) in self.groups.iter().zip(below.inner) {
            self.inner[group as usize] += inner;
        }
        self.parents.extend(self.names.iter().map(|&leader| below.parents[leader as usize]));
        self.level = below.level;
    }

    /// Groups the units by their `names`, which are below `bound`. O(n + m).
    fn contract(&mut self, below: &Units, names: &[u32], bound: usize) {
        self.numbers.clear();
        self.numbers.resize(bound, NONE);
        self.groups.resize(names.len(), 0);
        self.members.resize(names.len(), 0);
        self.names.resize(names.len(), 0);
        self.starts.clear();
        self.starts.resize(names.len() + 1, 0);
        let mut count = 0;
        for (unit, &name) in names.iter().enumerate() {
            let group = self.numbers[name as usize].min(count);
            self.numbers[name as usize] = group;
            self.names[group as usize] = name;
            self.groups[unit] = group;
            self.starts[group as usize] += 1;
            count += u32::from(group == count);
        }
        self.names.truncate(count as usize);
        let mut end = 0;
        for start in &mut self.starts[..=count as usize] {
            end += *start;
            *start = end;
        }
        for (unit, &group) in (0..).zip(&self.groups) {
            self.starts[group as usize] -= 1;
            self.members[self.starts[group as usize] as usize] = unit;
        }

        self.graph.clear();
        self.volumes.clear();
        self.inner.clear();
        self.parents.clear();
        self.tally.reserve(count as usize);
        for group in 0..count {
            let mut volume = 0;
            for at in self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize {
                if names.len() >= FROM_NODES && at + 16 < names.len() {
                    self.look_ahead(below, [2, 4, 8, 16].map(|ahead| self.members[at + ahead]));
                }
                self.tally.add(below.graph.of(self.members[at]), |unit| self.groups[unit as usize]);
                volume += below.volumes[self.members[at] as usize];
            }
            self.volumes.push(volume);
            self.inner.push(self.tally.sum(group) / 2);
            self.graph.push(self.tally.drain(group));
        }
    }

    /// Asks for what four coming members will read, one step further for each nearer one.
    #[inline]
    fn look_ahead(&self, below: &Units, [near, second, third, far]: [u32; 4]) {
        let links = |unit| below.graph.of(unit).iter().take(MOST_LINKS);
        prefetch(below.graph.starts(), far);
        prefetch(below.volumes, far);
        (0..3).for_each(|line| prefetch(below.graph.of(third), 8 * line));
        links(second).for_each(|link| prefetch(&self.groups, link.node));
        links(near).for_each(|link| self.tally.prefetch(self.groups[link.node as usize]));
    }
}
