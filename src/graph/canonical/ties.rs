//! Breaks the ties that refinement leaves.

use super::partition::Partition;
use crate::graph::Adjacency;

/// The links that one graph may visit in trying out tied nodes, besides `TRIAL_WORK_PER_LINK` for each of its own.
const TRIAL_WORK: usize = 1 << 22;
const TRIAL_WORK_PER_LINK: usize = 8;

#[derive(Default)]
pub(super) struct TieBreaker {
    /// One cell's nodes as (what individualising it leads to, preference, node).
    members: Vec<(u64, u32, u32)>,
    /// For each cell, the last node that looked at it and by what weight.
    visits: Vec<(u32, u32)>,
    budget: usize,
}

impl TieBreaker {
    /// Leaves every node in a cell of its own. Among equals, low `preference` goes first, if any is given.
    pub fn break_all(&mut self, graph: &Adjacency, partition: &mut Partition, preference: &[u32]) {
        self.budget = TRIAL_WORK + TRIAL_WORK_PER_LINK * graph.links().len();
        self.visits.clear();
        self.visits.resize(graph.num_nodes(), (0, 0));
        let mut visit = 0;
        for cell in 0..graph.num_nodes() as u32 {
            while partition.size(cell) > 1 {
                let preferred = |&node: &u32| (0, preference.get(node as usize).copied().unwrap_or(0), node);
                self.members.clear();
                self.members.extend(partition.members(cell).iter().map(preferred));
                visit += 1;
                let twins = self.are_twins(graph, partition, cell, visit);
                if !twins && self.members.len() > 2 {
                    self.try_each(graph, partition);
                }
                self.members.sort_unstable_by_key(|&(trace, preference, _)| (trace, preference));
                if twins {
                    partition.scatter(cell, self.members.iter().map(|member| member.2));
                    break;
                }
                // Looking again only when the cell has halved keeps many small symmetries linear.
                for &(_, _, node) in &self.members {
                    if partition.cell_of(node) == cell && 2 * partition.size(cell) as usize > self.members.len() {
                        partition.individualise(graph, node);
                    }
                }
            }
        }
    }

    /// Whether the cell's nodes have the same neighbours, apart from each other. Since they all see the same of every
    /// cell, it is enough that one of them sees each cell wholly or not at all.
    fn are_twins(&mut self, graph: &Adjacency, partition: &Partition, cell: u32, visit: u32) -> bool {
        let links = graph.of(partition.members(cell)[0]);
        let mut whole = 0;
        for link in links {
            let other = partition.cell_of(link.node);
            let (last, weight) = std::mem::replace(&mut self.visits[other as usize], (visit, link.weight));
            if last != visit {
                whole += partition.size(other) - u32::from(other == cell);
            } else if weight != link.weight {
                return false;
            }
        }
        whole as usize == links.len()
    }

    /// Tells apart nodes that look alike but are not symmetric, as in regular graphs, by individualising each in turn.
    fn try_each(&mut self, graph: &Adjacency, partition: &mut Partition) {
        let count = self.members.len();
        for index in 0..count {
            let (trace, work) = partition.individualise(graph, self.members[index].2);
            partition.undo();
            self.budget = self.budget.saturating_sub(work);
            if work * (count - index - 1) > self.budget {
                self.members.iter_mut().for_each(|member| member.0 = 0);
                return;
            }
            self.members[index].0 = trace;
        }
    }
}
