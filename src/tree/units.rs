//! Parts of a graph that move as one, seen as the nodes of a smaller graph.

use std::ops::Range;

use rayon::prelude::*;

use super::clusters::NONE;
use super::hierarchy::Hierarchy;
use super::large::PerThread;
use super::moves::Unit;
use super::tally::Tally;
use crate::graph::Adjacency;
use crate::prefetch::prefetch;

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
    summed: Summed,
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
    /// Whether the threads of the present pool do the work.
    pub is_shared: bool,
}

impl Contraction {
    pub fn shared() -> Self {
        Self { is_shared: true, ..Self::default() }
    }

    /// Gives a large graph's memory back. That of small ones is kept for the next.
    #[inline]
    pub fn release(&mut self) {
        if self.is_shared {
            *self = Self::shared();
        }
    }

    pub fn units(&mut self) -> Units<'_> {
        let Self { summed: Summed { graph, volumes, inner }, parents, level, .. } = self;
        Units { graph, volumes, inner, parents, level: *level }
    }

    /// Becomes the level above the subtrees `below`. Its `names` are modules of `tree`.
    pub fn level_above(&mut self, below: &Units, tree: &Hierarchy) {
        self.contract(below, below.parents, tree.modules.len());
        self.summed.inner.clear();
        self.parents.extend(self.names.iter().map(|&module| tree.modules[module as usize].parent));
        self.level = below.level + 1;
    }

    /// Becomes pieces of the units `below`, each of which names a sibling as the leader of its piece.
    pub fn pieces(&mut self, below: &Units, leaders: &[u32]) {
        self.contract(below, leaders, leaders.len());
        for (&group, &inner) in self.groups.iter().zip(below.inner) {
            self.summed.inner[group as usize] += inner;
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

        self.parents.clear();
        let members =
            Members { below, groups: &self.groups, members: &self.members, starts: &self.starts[..=count as usize] };
        if self.is_shared {
            self.summed = Summed::default();
            self.summed = members.sum_shared();
        } else {
            members.sum(0..count, false, &mut self.tally, &mut self.summed);
        }
    }
}

/// Groups as units.
#[derive(Default)]
struct Summed {
    graph: Adjacency,
    volumes: Vec<u32>,
    inner: Vec<u32>,
}

/// The units of each group.
struct Members<'a> {
    below: &'a Units<'a>,
    groups: &'a [u32],
    members: &'a [u32],
    starts: &'a [u32],
}

impl Members<'_> {
    /// Fills `summed` with the `chosen` groups.
    #[inline]
    fn sum(&self, chosen: Range<u32>, looks_ahead: bool, tally: &mut Tally, summed: &mut Summed) {
        let Self { below, groups, members, starts } = *self;
        summed.graph.clear();
        summed.volumes.clear();
        summed.inner.clear();
        tally.reserve(starts.len() - 1);
        for group in chosen {
            let mut volume = 0;
            for at in starts[group as usize] as usize..starts[group as usize + 1] as usize {
                if looks_ahead {
                    below.graph.look_ahead(&members[at..], groups);
                    members.get(at + 8).inspect(|&&coming| prefetch(below.volumes, coming));
                }
                tally.add(below.graph.of(members[at]), |unit| groups[unit as usize]);
                volume += below.volumes[members[at] as usize];
            }
            summed.volumes.push(volume);
            summed.inner.push(tally.sum(group) / 2);
            summed.graph.push(tally.drain(group));
        }
    }

    fn sum_shared(&self) -> Summed {
        let tallies = PerThread::new();
        let count = self.starts.len() as u32 - 1;
        let length = (count / 256).max(16);
        let chosen = |part: usize| part as u32 * length..count.min((part as u32 + 1) * length);
        let room = |part| -> usize {
            let [first, end] = [chosen(part).start, chosen(part).end].map(|group| self.starts[group as usize] as usize);
            self.members[first..end].iter().map(|&unit| self.below.graph.of(unit).len()).sum()
        };
        let rooms: Vec<_> = (0..count.div_ceil(length) as usize).into_par_iter().map(room).collect();
        let (graph, parts) = Adjacency::in_parts(&rooms, |part| {
            let mut summed = Summed::default();
            tallies.with(|tally| self.sum(chosen(part), true, tally, &mut summed));
            (summed.graph, (summed.volumes, summed.inner))
        });
        let (volumes, inner): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Summed { graph, volumes: volumes.concat(), inner: inner.concat() }
    }
}
