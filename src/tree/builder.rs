//! From a graph to its tree.

use super::entropy::Meter;
use super::hcse::Hcse;
use super::hierarchy::Hierarchy;
use super::refined::Refiner;
use super::{MAX_HEIGHT, Method, Tree, TreeError, TreeSettings};
use crate::cores;
use crate::graph::{Canoniser, Graph};

/// Builds trees, reusing its scratch space from graph to graph.
///
/// ```
/// use entrotree::graph::Graph;
/// use entrotree::tree::{TreeBuilder, TreeSettings};
///
/// // Two triangles joined by an edge.
/// let graph = Graph::from_edges(6, [[0, 1], [1, 2], [0, 2], [2, 3], [3, 4], [4, 5], [3, 5]])?;
/// let tree = TreeBuilder::default().build(&graph, TreeSettings { height: 2, ..TreeSettings::default() });
/// assert_eq!(tree.parents(), [vec![0, 0, 0, 1, 1, 1], vec![0, 0]]);
/// assert_eq!(format!("{:.3}", tree.entropy()), "1.700");
/// # Ok::<(), entrotree::graph::GraphError>(())
/// ```
#[derive(Default)]
pub struct TreeBuilder {
    canoniser: Canoniser,
    volumes: Vec<u32>,
    refiner: Refiner,
    hcse: Hcse,
    hierarchy: Hierarchy,
    numbers: Vec<u32>,
    level: Vec<u32>,
    meter: Meter,
}

impl TreeBuilder {
    /// The tree of `graph`, in near-linear time. It depends on the graph and the settings, and on nothing else: not on
    /// how the nodes are numbered, nor on what was built before, nor on the threads that share a large graph.
    ///
    /// A height below 1 or above [`MAX_HEIGHT`] counts as that bound. [`Self::try_build`] refuses it.
    pub fn build(&mut self, graph: &Graph, settings: TreeSettings) -> Tree {
        if graph.is_large() { cores::share(|| self.search(graph, settings)) } else { self.search(graph, settings) }
    }

    fn search(&mut self, graph: &Graph, settings: TreeSettings) -> Tree {
        let TreeSettings { height, method, effort } = settings;
        let height = height.clamp(1, MAX_HEIGHT);
        if height == 1 {
            return self.meter.tree(graph, vec![vec![0; graph.num_nodes()]]);
        }
        let (canonical, rank) = self.canoniser.canonise(graph);
        let volume = |node| canonical.of(node).iter().map(|link| link.weight).sum::<u32>();
        self.volumes.clear();
        self.volumes.extend((0..rank.len() as u32).map(volume));
        match method {
            Method::Refined => self.refiner.build(canonical, &self.volumes, height, effort, &mut self.hierarchy),
            Method::Hcse => self.hcse.build(canonical, &self.volumes, height, &mut self.hierarchy),
        }
        let parents = self.hierarchy.parents(rank, &mut self.numbers, &mut self.level);
        if canonical.is_huge() {
            *self = Self::default();
            return Meter::default().tree(graph, parents);
        }
        self.meter.tree(graph, parents)
    }

    /// [`Self::build`], for settings that come from a user.
    pub fn try_build(&mut self, graph: &Graph, settings: TreeSettings) -> Result<Tree, TreeError> {
        Tree::check_height(settings.height as usize)?;
        Ok(self.build(graph, settings))
    }
}
