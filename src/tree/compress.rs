//! Compress: keeps the branches of a binary tree that give the least entropy within a height.
//!
//! A dropped branch's edges are charged to its nearest kept ancestor. So the cost of a subtree depends only on that
//! ancestor and on the levels left, and a dynamic programme over both is exact. O(n · depth · height).

use super::clusters::{Branch, NONE};
use super::hierarchy::{Hierarchy, Module, ROOT};
use super::logs::Logs;

/// Below this depth, a branch is considered only if it is smaller than the one above by one part in `MIN_SHRINK`. That
/// keeps the depth logarithmic where a hub has absorbed its neighbours one by one.
const EXACT_DEPTH: u32 = 16;
const MIN_SHRINK: u32 = 32;

/// A branch that may be kept. The first is the root, and parents come before children.
#[derive(Clone, Copy, Default)]
struct Candidate {
    parent: u32,
    depth: u32,
    volume: u32,
    own: u32,
    /// The weight of all edges within it.
    inner: u32,
    first_child: u32,
    next_sibling: u32,
    /// The nearest kept candidate at or above it, as a module and as a depth.
    module: u32,
    module_depth: u32,
}

#[derive(Default)]
pub(super) struct Compressor {
    logs: Logs,
    candidates: Vec<Candidate>,
    /// For each branch, the nearest candidate at or above it.
    nearest: Vec<u32>,
    /// The logarithms of the volumes from the root down to the present candidate.
    path: Vec<f64>,
    /// By depth on that path, level and depth of the nearest kept ancestor: the least cost of the children so far.
    costs: Vec<f64>,
    /// By candidate and level: it is kept there if the nearest kept ancestor is less deep than this.
    keep_below: Vec<u16>,
}

impl Compressor {
    /// Fills `tree` from `branches`, whose first `leaves` are the graph's nodes.
    pub fn compress(&mut self, branches: &[Branch], leaves: usize, height: u32, tree: &mut Hierarchy) {
        let volume = branches[..leaves].iter().map(|leaf| leaf.volume).sum();
        let depth = self.find_candidates(branches, leaves, volume);
        self.solve(depth as usize + 1, height as usize - 1);

        tree.reset(height, volume);
        tree.modules[ROOT as usize].own = self.candidates[0].own;
        for index in 1..self.candidates.len() {
            let Candidate { parent, depth, volume, own, .. } = self.candidates[index];
            let Candidate { mut module, mut module_depth, .. } = self.candidates[parent as usize];
            let level = tree.modules[module as usize].level - 1;
            let limit = || self.keep_below[index * (height as usize - 1) + level as usize - 1];
            if level > 0 && module_depth < limit().into() {
                tree.modules.push(Module { parent: module, volume, own: 0, level });
                (module, module_depth) = (tree.modules.len() as u32 - 1, depth);
            }
            tree.modules[module as usize].own += own;
            (self.candidates[index].module, self.candidates[index].module_depth) = (module, module_depth);
        }
        for leaf in &branches[..leaves] {
            let module = self.candidates[self.above(leaf) as usize].module;
            let parent = tree.descend(module, 1, leaf.volume);
            tree.leaf_parents.push(parent);
        }
    }

    fn above(&self, branch: &Branch) -> u32 {
        self.nearest.get(branch.parent as usize).copied().unwrap_or(0)
    }

    /// Returns the greatest depth.
    fn find_candidates(&mut self, branches: &[Branch], leaves: usize, volume: u32) -> u32 {
        self.candidates.clear();
        self.candidates.push(Candidate { volume, first_child: NONE, ..Candidate::default() });
        self.nearest.resize(branches.len(), 0);
        let mut deepest = 0;
        for (index, branch) in branches.iter().enumerate().skip(leaves).rev() {
            let (parent, next) = (self.above(branch), self.candidates.len() as u32);
            let above = &mut self.candidates[parent as usize];
            if above.depth >= EXACT_DEPTH && above.volume - branch.volume <= above.volume / MIN_SHRINK {
                above.own += branch.own;
                self.nearest[index] = parent;
                continue;
            }
            let (depth, next_sibling) = (above.depth + 1, std::mem::replace(&mut above.first_child, next));
            let (volume, own) = (branch.volume, branch.own);
            let candidate =
                Candidate { parent, depth, volume, own, next_sibling, first_child: NONE, ..Candidate::default() };
            self.candidates.push(candidate);
            self.nearest[index] = next;
            deepest = deepest.max(depth);
        }
        deepest
    }

    /// Visits the candidates depth first, and settles each when its children are done.
    fn solve(&mut self, width: usize, levels: usize) {
        self.path.resize(width, 0.0);
        self.costs.clear();
        self.costs.resize(width * levels * width, 0.0);
        self.keep_below.resize(self.candidates.len() * levels, 0);
        self.path[0] = self.logs.of(self.candidates[0].volume);
        let mut next = self.candidates[0].first_child;
        let mut current = 0;
        loop {
            if next != NONE {
                current = next;
                let candidate = &self.candidates[current as usize];
                self.path[candidate.depth as usize] = self.logs.of(candidate.volume);
                next = candidate.first_child;
            } else if current != 0 {
                self.settle(current as usize, width, levels);
                let candidate = &self.candidates[current as usize];
                (current, next) = (candidate.parent, candidate.next_sibling);
            } else {
                return;
            }
        }
    }

    #[inline]
    fn settle(&mut self, index: usize, width: usize, levels: usize) {
        let Candidate { parent, depth, own, inner, .. } = self.candidates[index];
        let depth = depth as usize;
        self.candidates[parent as usize].inner += inner + own;
        let log = self.path[depth];
        let (above, here) = self.costs[(depth - 1) * levels * width..].split_at_mut(levels * width);
        let mut kept = f64::from(inner + own) * log;
        for level in 0..levels {
            // Only the root can be the parent of a module of the top level.
            let ancestors = if level + 1 == levels { 1 } else { depth };
            let (above, here) = (&mut above[level * width..][..ancestors], &mut here[level * width..][..=depth]);
            let mut keep_below = 0;
            for ((total, children), ancestor) in above.iter_mut().zip(&mut *here).zip(&self.path) {
                let dropped = f64::from(own) * ancestor + std::mem::take(children);
                keep_below += u16::from(kept < dropped);
                *total += if kept < dropped { kept } else { dropped };
            }
            self.keep_below[index * levels + level] = keep_below;
            kept = f64::from(own) * log + std::mem::take(&mut here[depth]);
        }
    }
}
