//! The refined method: stretch, compress exactly, then search locally; at the best effort, many times over.

use super::Effort;
use super::clusters::Clusters;
use super::combine::combine;
use super::compress::Compressor;
use super::hierarchy::Hierarchy;
use super::large;
use super::logs::Logs;
use super::random::Random;
use super::search::{Pass, Search};
use super::stretch::Stretcher;
use crate::graph::Adjacency;
use crate::prefetch::FROM_NODES;

/// Up to this many nodes, heat gains more for its time than moving pieces does, and the order of merges matters more.
const SMALL: usize = 64;

/// The noise on a move, in bits for an average link.
const HEAT: f64 = 0.15;

/// The further trees that the best effort builds.
const ATTEMPTS: u32 = 32;

#[derive(Default)]
pub(super) struct Refiner {
    logs: Logs,
    clusters: Clusters,
    stretcher: Stretcher,
    compressor: Compressor,
    search: Search,
    attempt: Hierarchy,
    groups: Vec<u32>,
}

impl Refiner {
    /// Fills `tree` with a tree of a `height` of 2 or more.
    pub fn build(&mut self, graph: &Adjacency, volumes: &[u32], height: u32, effort: Effort, tree: &mut Hierarchy) {
        let small = volumes.len() <= SMALL;
        let step = if small && effort != Effort::Fast { 0.9 } else { 0.65 };
        let is_large = volumes.len() >= FROM_NODES;
        self.search.restart(is_large);
        if is_large {
            Compressor::default().compress(&large::stretch(graph, volumes, height, step), volumes.len(), height, tree);
        } else {
            self.clusters.start(graph, volumes);
            self.stretcher.stretch(&mut self.clusters, step, |_, _| 1.0);
            self.compressor.compress(&self.clusters.branches, volumes.len(), height, tree);
        }
        if graph.is_huge() {
            (self.clusters, self.stretcher, self.compressor) = Default::default();
        }
        match effort {
            Effort::Fast => self.anneal(graph, volumes, 0, 0.0, 0, tree),
            _ if small => self.anneal(graph, volumes, 2, HEAT, u32::from(height == 2), tree),
            _ => {
                // The first groups are tighter than a stretch leaves its modules, and take more to shake loose.
                let heat = if is_large { 2.0 * HEAT } else { HEAT };
                self.anneal(graph, volumes, 1, heat, if height == 2 { 2 } else { 1 }, tree);
            }
        }
        if effort == Effort::Best {
            self.try_again(graph, volumes, step, tree);
        }
    }

    /// Cools from `heat` in `hot` passes, then takes only gains, moving pieces too in the first `with_pieces` passes.
    fn anneal(
        &mut self,
        graph: &Adjacency,
        volumes: &[u32],
        hot: u32,
        heat: f64,
        with_pieces: u32,
        tree: &mut Hierarchy,
    ) {
        for left in (1..=hot).rev() {
            self.search.pass(graph, volumes, Pass::Hot(heat * f64::from(left) / f64::from(hot)), tree);
        }
        for pass in 0..=with_pieces {
            if !self.search.pass(graph, volumes, if pass < with_pieces { Pass::Pieces } else { Pass::Cold }, tree) {
                break;
            }
        }
    }

    /// Builds more trees under growing noise, and keeps their best parts. Every other one starts from a stretch of the best so
    /// far, which lets its modules change level.
    fn try_again(&mut self, graph: &Adjacency, volumes: &[u32], step: f32, best: &mut Hierarchy) {
        // It takes more to shake a node loose where nodes have many links.
        let heat = 0.1 * graph.links().len() as f64 / volumes.len().max(1) as f64;
        let mut attempt = std::mem::take(&mut self.attempt);
        let mut random = Random::default();
        for index in 0..ATTEMPTS {
            let boldness = (1 + index / 2 % 4) as f32;
            let mut noise = || 1.0 + 0.5 * boldness * boldness * random.uniform();
            self.clusters.start(graph, volumes);
            if index % 2 == 1 {
                self.groups.clone_from(&best.leaf_parents);
                for _ in 1..best.height() {
                    let together = |a: u32, b: u32| self.groups[a as usize] == self.groups[b as usize];
                    self.stretcher.stretch(&mut self.clusters, step, |a, b| if together(a, b) { noise() } else { 0.0 });
                    self.groups.iter_mut().for_each(|group| *group = best.modules[*group as usize].parent);
                }
            }
            self.stretcher.stretch(&mut self.clusters, step, |_, _| noise());
            self.compressor.compress(&self.clusters.branches, volumes.len(), best.height(), &mut attempt);
            self.anneal(graph, volumes, 8, heat * f64::from(boldness), 3, &mut attempt);
            combine(best, &attempt, self.logs);
        }
        self.attempt = attempt;
    }
}
