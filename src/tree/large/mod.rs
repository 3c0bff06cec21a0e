//! The parts of the refined method for a graph that outgrows the processor's cache, on the threads of the present pool.
//!
//! The work is divided by the graph alone, so the tree is the same on any number of threads.

mod groups;
mod survey;
mod sweeps;
mod turns;

pub(super) use sweeps::settle;
pub(super) use turns::PerThread;

use super::clusters::{Branch, Clusters};
use super::hierarchy::ROOT;
use super::stretch::Stretcher;
use super::units::{Contraction, Units};
use crate::graph::Adjacency;

/// Above this height, a tree has levels that are finer than the first groups, so the stretch starts from single nodes.
const MOST_GROUPED_HEIGHT: u32 = 3;

/// The nodes, and then the branches above them.
pub(super) fn stretch(graph: &Adjacency, volumes: &[u32], height: u32, step: f32) -> Vec<Branch> {
    let mut clusters = Clusters::default();
    if height > MOST_GROUPED_HEIGHT {
        clusters.start(graph, volumes);
        Stretcher::default().stretch_shared(&mut clusters, step);
        return clusters.branches;
    }
    let leaders = groups::group(graph, volumes);
    let mut grouped = Contraction::shared();
    grouped.pieces(&Units { graph, volumes, inner: &[], parents: &mut vec![ROOT; volumes.len()], level: 0 }, &leaders);
    let groups = std::mem::take(&mut grouped.groups);
    let units = grouped.units();
    clusters.start(units.graph, units.volumes);
    let inner = units.inner.to_vec();
    drop((grouped, leaders));
    Stretcher::default().stretch_shared(&mut clusters, step);
    let merged = std::mem::take(&mut clusters).branches;

    let first = volumes.len() as u32;
    let leaves = groups.iter().zip(volumes).map(|(&group, &volume)| Branch { parent: first + group, volume, own: 0 });
    let above = merged.iter().enumerate().map(|(index, branch)| Branch {
        parent: branch.parent.saturating_add(first),
        own: branch.own + inner.get(index).unwrap_or(&0),
        ..*branch
    });
    leaves.chain(above).collect()
}
