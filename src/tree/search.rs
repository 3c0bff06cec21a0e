//! Local search: sweeps of moves over every level of a tree.

use super::clusters::NONE;
use super::hierarchy::Hierarchy;
use super::large;
use super::moves::Mover;
use super::random::Random;
use super::units::{Contraction, Units};
use crate::graph::Adjacency;

/// Gains dwindle long before this many sweeps.
const MAX_SWEEPS: u32 = 16;

/// Threads share a level of a large graph that has this many units. Fewer would too often choose against each other.
const SHARED_UNITS: usize = 1 << 12;

/// What one pass does at each level.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    /// One sweep at this heat, which lets units out of shallow minima.
    Hot(f64),
    /// Sweeps until no unit gains.
    Cold,
    /// As `Cold`, and then the same for pieces of modules.
    Pieces,
}

#[derive(Default)]
pub(super) struct Search {
    sweeper: Sweeper,
    levels: [Contraction; 2],
}

impl Search {
    /// Gets ready for another graph. One that `is_large` takes the threads of the present pool.
    pub fn restart(&mut self, is_large: bool) {
        self.sweeper.mover.random = Random::default();
        self.sweeper.shared_sweeps = is_large.then_some(0);
        self.levels.iter_mut().chain(&mut self.sweeper.pieces).for_each(|level| level.is_shared = is_large);
    }

    /// Works through the levels from the leaves up. Returns whether anything larger than a leaf moved, after which the
    /// leaves may have better places again.
    pub fn pass(&mut self, graph: &Adjacency, volumes: &[u32], pass: Pass, tree: &mut Hierarchy) -> bool {
        let mut parents = std::mem::take(&mut tree.leaf_parents);
        let mut leaves = Units { graph, volumes, inner: &[], parents: &mut parents, level: 0 };
        self.sweeper.settle(&mut leaves, pass, tree);
        let mut moved = pass == Pass::Pieces && self.sweeper.move_pieces(&mut leaves, tree);
        let [mut here, mut below] = self.levels.each_mut();
        for level in 1..tree.height() - 1 {
            here.level_above(&if level == 1 { leaves.reborrow() } else { below.units() }, tree);
            moved |= self.sweeper.settle(&mut here.units(), pass, tree);
            moved |= pass == Pass::Pieces && self.sweeper.move_pieces(&mut here.units(), tree);
            for (&module, &parent) in here.names.iter().zip(&here.parents) {
                tree.modules[module as usize].parent = parent;
            }
            std::mem::swap(&mut here, &mut below);
        }
        self.levels.iter_mut().for_each(Contraction::release);
        tree.leaf_parents = parents;
        moved
    }
}

#[derive(Default)]
struct Sweeper {
    mover: Mover,
    /// For a large graph, how often threads have shared a level. It seeds their noise.
    shared_sweeps: Option<u64>,
    /// The units that have had a neighbour move since their turn.
    active: Vec<bool>,
    pieces: [Contraction; 2],
    leaders: Vec<u32>,
    volumes: Vec<u32>,
    piece_of: Vec<u32>,
}

impl Sweeper {
    /// Returns whether any unit moved, or where threads share them, more than a few.
    fn settle(&mut self, units: &mut Units, pass: Pass, tree: &mut Hierarchy) -> bool {
        let (sweeps, heat) = if let Pass::Hot(heat) = pass { (1, heat) } else { (MAX_SWEEPS, 0.0) };
        if let Some(count) = self.shared_sweeps.as_mut().filter(|_| units.volumes.len() >= SHARED_UNITS) {
            *count += 1;
            return large::settle(units, sweeps, heat, *count, tree);
        }
        self.active.clear();
        self.active.resize(units.volumes.len(), true);
        let mut moved = false;
        for _ in 0..sweeps {
            let mut settled = true;
            for unit in 0..units.volumes.len() {
                if !std::mem::take(&mut self.active[unit]) {
                    continue;
                }
                let parent = self.mover.place(units.unit(unit), |other| units.parents[other as usize], heat, tree);
                if std::mem::replace(&mut units.parents[unit], parent) != parent {
                    (moved, settled) = (true, false);
                    for link in units.graph.of(unit as u32) {
                        self.active[link.node as usize] = true;
                    }
                }
            }
            if settled {
                break;
            }
        }
        moved
    }

    /// Moves ever larger pieces of the units' parents, up to whole ones, as the Leiden algorithm does. This shifts,
    /// splits and merges modules where no single unit gains by going first. Returns whether any moved.
    fn move_pieces(&mut self, units: &mut Units, tree: &mut Hierarchy) -> bool {
        let mut pieces = std::mem::take(&mut self.pieces);
        let [mut here, mut below] = pieces.each_mut();
        let mut moved = false;
        if self.choose_leaders(units) {
            here.pieces(units, &self.leaders);
            self.piece_of.clone_from(&here.groups);
            loop {
                below.release();
                let has_moved = self.settle(&mut here.units(), Pass::Cold, tree);
                moved |= has_moved;
                // Each round costs a large graph nearly as much as the first.
                let is_spent = !has_moved && here.is_shared && here.parents.len() >= SHARED_UNITS;
                if is_spent || !self.choose_leaders(&here.units()) {
                    break;
                }
                std::mem::swap(&mut here, &mut below);
                here.pieces(&below.units(), &self.leaders);
                self.piece_of.iter_mut().for_each(|piece| *piece = here.groups[*piece as usize]);
            }
            for (parent, &piece) in units.parents.iter_mut().zip(&self.piece_of) {
                *parent = here.parents[piece as usize];
            }
        }
        pieces.iter_mut().for_each(Contraction::release);
        self.pieces = pieces;
        moved
    }

    /// Has each lone unit join the piece of the sibling that it is most tightly linked to. Returns whether enough did to
    /// make a smaller graph worth building.
    fn choose_leaders(&mut self, units: &Units) -> bool {
        self.leaders.clear();
        self.leaders.extend(0..units.volumes.len() as u32);
        self.volumes.clear();
        self.volumes.extend(units.volumes);
        let mut joined = 0;
        for (unit, (&volume, &parent)) in units.volumes.iter().zip(&*units.parents).enumerate() {
            if self.volumes[unit] != volume {
                continue;
            }
            let (mut best, mut highest) = (NONE, 0.0);
            for link in units.graph.of(unit as u32).iter().filter(|link| units.parents[link.node as usize] == parent) {
                let leader = self.leaders[link.node as usize];
                let affinity = link.weight as f32 / self.volumes[leader as usize] as f32;
                if affinity > highest {
                    (best, highest) = (leader, affinity);
                }
            }
            if best != NONE {
                self.leaders[unit] = best;
                self.volumes[best as usize] += volume;
                joined += 1;
            }
        }
        joined > units.volumes.len() / 64
    }
}
