//! First groups of nodes, by label propagation. Stretching a large graph from its single nodes would cost far more.

use super::turns::{PerThread, sweep};
use crate::graph::Adjacency;
use crate::prefetch::{MOST_LINKS, prefetch};
use crate::tree::logs::Logs;
use crate::tree::tally::Tally;

/// With more, groups would spread over several communities.
const SWEEPS: u32 = 3;

struct Groups<'a> {
    graph: &'a Adjacency,
    volumes: &'a [u32],
    /// Each node's group, which is named after a node, and each group's volume.
    names: Vec<u32>,
    sizes: Vec<u32>,
    logs: Logs,
    root_log: f64,
}

impl Groups<'_> {
    /// The group in which the node's own edges cost least.
    #[inline]
    fn choose(&self, node: u32, tally: &mut Tally) -> u32 {
        let home = self.names[node as usize];
        tally.add(self.graph.of(node), |other| self.names[other as usize]);
        // Savings are not negative, so their bits sort as they do. Home wins among equals, and then the first name.
        let key = |weight: u32, size: u32, rank: u32| {
            let saving = f64::from(weight) * (self.root_log - self.logs.of(size));
            u64::from((saving as f32).to_bits()) << 32 | u64::from(!rank)
        };
        let staying = key(tally.sum(home), self.sizes[home as usize], 0);
        let volume = self.volumes[node as usize];
        let others =
            tally.drain(home).map(|link| key(link.weight, self.sizes[link.node as usize] + volume, link.node + 1));
        (!(others.fold(staying, u64::max) as u32)).checked_sub(1).unwrap_or(home)
    }

    /// Those of `nodes` that would move, each with its choice.
    fn moves(&self, nodes: &[u32], tally: &mut Tally) -> Vec<[u32; 2]> {
        tally.reserve(self.names.len());
        let mut moves = Vec::new();
        for (at, &node) in nodes.iter().enumerate() {
            self.graph.look_ahead(&nodes[at..], &self.names);
            for link in nodes.get(at + 1).map_or(&[][..], |&next| self.graph.of(next)).iter().take(MOST_LINKS) {
                tally.prefetch(self.names[link.node as usize]);
                prefetch(&self.sizes, self.names[link.node as usize]);
            }
            let choice = self.choose(node, tally);
            if choice != self.names[node as usize] {
                moves.push([node, choice]);
            }
        }
        moves
    }
}

/// For each node, a number below that of the nodes which it shares with its group.
pub(super) fn group(graph: &Adjacency, volumes: &[u32]) -> Vec<u32> {
    let logs = Logs::default();
    let names = (0..volumes.len() as u32).collect();
    let mut groups =
        Groups { graph, volumes, names, sizes: volumes.to_vec(), logs, root_log: logs.of(volumes.iter().sum()) };
    let tallies = PerThread::new();
    for _ in 0..SWEEPS {
        sweep(&mut vec![true; volumes.len()], |nodes, _| {
            for [node, choice] in tallies.map(nodes, |tally, nodes| groups.moves(nodes, tally)).into_iter().flatten() {
                // Otherwise two lone nodes would swap.
                if groups.sizes[choice as usize] > 0 {
                    let home = std::mem::replace(&mut groups.names[node as usize], choice);
                    groups.sizes[home as usize] -= volumes[node as usize];
                    groups.sizes[choice as usize] += volumes[node as usize];
                }
            }
        });
    }
    groups.names
}
