//! Clusters that merge in pairs, and the binary tree that records it.

use rayon::prelude::*;

use super::large::PerThread;
use super::tally::Tally;
use crate::graph::{Adjacency, Link};
use crate::prefetch::{FROM_NODES, prefetch};

pub(super) const NONE: u32 = u32::MAX;

/// A node of a [`Clusters`] tree.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    /// A later branch, or `NONE` directly under the root.
    pub parent: u32,
    pub volume: u32,
    /// The weight of the edges whose lowest common ancestor this is.
    pub own: u32,
}

#[derive(Clone, Copy)]
struct Cluster {
    branch: u32,
    volume: u32,
}

/// A cluster is named after one of its nodes. Lists of links are joined on a merge but tidied only when next read, so
/// a hub does not pay for each node that it absorbs.
#[derive(Default)]
pub(super) struct Clusters {
    clusters: Vec<Cluster>,
    absorbed_by: Vec<u32>,
    lists: Vec<Vec<Link>>,
    tally: Tally,
    /// The graph's nodes, then one branch a merge.
    pub branches: Vec<Branch>,
}

impl Clusters {
    /// Makes each node a cluster.
    pub fn start(&mut self, graph: &Adjacency, volumes: &[u32]) {
        let nodes = volumes.len();
        self.clusters.clear();
        self.clusters.extend((0..).zip(volumes).map(|(branch, &volume)| Cluster { branch, volume }));
        self.branches.clear();
        self.branches.extend(volumes.iter().map(|&volume| Branch { parent: NONE, volume, own: 0 }));
        self.absorbed_by.clear();
        self.absorbed_by.extend(0..nodes as u32);
        self.tally.reserve(nodes);
        if self.lists.len() < nodes {
            self.lists.resize_with(nodes, Vec::new);
        }
        for (node, list) in (0..nodes as u32).zip(&mut self.lists) {
            list.clear();
            list.extend_from_slice(graph.of(node));
        }
    }

    pub fn alive(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.absorbed_by).filter(|(cluster, by)| cluster == *by).map(|(cluster, _)| cluster)
    }

    /// How many links reading the cluster would take.
    pub fn num_links(&self, cluster: u32) -> usize {
        self.lists[cluster as usize].len()
    }

    pub fn branch(&self, cluster: u32) -> u32 {
        self.clusters[cluster as usize].branch
    }

    pub fn volume(&self, cluster: u32) -> u32 {
        self.clusters[cluster as usize].volume
    }

    /// The link from `cluster` with the highest positive `score`, which is given the other cluster's volume.
    #[inline]
    pub fn best(&mut self, cluster: u32, score: impl FnMut(Link, u32) -> f32) -> (Link, f32) {
        let (list, absorbed_by) = (&mut self.lists[cluster as usize], &mut self.absorbed_by[..]);
        self.tally.add(list, |node| {
            let root = root(absorbed_by, node);
            absorbed_by[node as usize] = root;
            root
        });
        tidy(list, self.tally.drain(cluster), &self.clusters, score)
    }

    /// [`Self::best`] for several clusters at once, on the threads of the present pool. `score` also gets their volumes.
    pub fn survey(
        &mut self,
        chosen: &[u32],
        tallies: &PerThread<Tally>,
        score: impl Fn(u32, Link, u32) -> f32 + Sync,
    ) -> Vec<(Link, f32)> {
        let take = |&cluster: &u32| (cluster, std::mem::take(&mut self.lists[cluster as usize]));
        let mut lists: Vec<_> = chosen.iter().map(take).collect();
        let survey = |(cluster, list): &mut (u32, Vec<Link>)| {
            list.iter().for_each(|link| prefetch(&self.absorbed_by, link.node));
            tallies.with(|tally| {
                tally.reserve(self.clusters.len());
                tally.add(list, |node| root(&self.absorbed_by, node));
                let volume = self.volume(*cluster);
                let best = tidy(list, tally.drain(*cluster), &self.clusters, |link, other| score(volume, link, other));
                if list.capacity() > 3 * list.len() / 2 {
                    *list = list.clone();
                }
                best
            })
        };
        let found = lists.par_iter_mut().map(survey).collect();
        lists.into_iter().for_each(|(cluster, list)| self.lists[cluster as usize] = list);
        found
    }

    /// Whether `cluster` has neither grown nor been absorbed since there were so many `branches`.
    pub fn is_unchanged(&self, cluster: u32, branches: u32) -> bool {
        self.branch(cluster) < branches && self.absorbed_by[cluster as usize] == cluster
    }

    /// Merges `cluster` into the one that `link`, fresh from [`Self::best`], leads to.
    #[inline]
    pub fn merge(&mut self, cluster: u32, link: Link) {
        let (from, into) = (cluster as usize, link.node as usize);
        let branch = self.branches.len() as u32;
        let volume = self.clusters[from].volume + self.clusters[into].volume;
        self.branches[self.clusters[from].branch as usize].parent = branch;
        self.branches[self.clusters[into].branch as usize].parent = branch;
        self.branches.push(Branch { parent: NONE, volume, own: link.weight });
        self.clusters[into] = Cluster { branch, volume };
        self.absorbed_by[from] = link.node;
        let [short, long] = self.lists.get_disjoint_mut([from, into]).expect("a cluster has no link to itself");
        if short.len() > long.len() {
            std::mem::swap(short, long);
        }
        long.extend_from_slice(short);
        // Kept lists would pile up, over one large graph or a long stream.
        if short.capacity() > 64 || self.clusters.len() >= FROM_NODES {
            *short = Vec::new();
        }
    }
}

#[inline]
fn root(absorbed_by: &[u32], node: u32) -> u32 {
    let mut root = absorbed_by[absorbed_by[node as usize] as usize];
    while absorbed_by[root as usize] != root {
        root = absorbed_by[root as usize];
    }
    root
}

/// Makes `list` the `summed` links, and finds the one with the highest score.
#[inline]
fn tidy(
    list: &mut Vec<Link>,
    summed: impl Iterator<Item = Link>,
    clusters: &[Cluster],
    mut score: impl FnMut(Link, u32) -> f32,
) -> (Link, f32) {
    // Scores are not negative, so their bits sort as they do; the first of equals wins.
    let (mut best, mut kept) = (0, 0);
    for link in summed {
        let score = score(link, clusters[link.node as usize].volume);
        best = best.max(u64::from(score.to_bits()) << 32 | u64::from(!(kept as u32)));
        list[kept] = link;
        kept += 1;
    }
    list.truncate(kept);
    (list.get(!(best as u32) as usize).copied().unwrap_or_default(), f32::from_bits((best >> 32) as u32))
}
