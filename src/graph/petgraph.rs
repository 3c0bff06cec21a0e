//! Conversions from and to `petgraph`.

use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::visit::{EdgeRef, IntoEdgeReferences, IntoNodeIdentifiers, NodeIndexable};

use super::{Graph, GraphError};

impl Graph {
    /// Any `petgraph` graph, directed or not, without its weights. Nodes are numbered in the order of
    /// `node_identifiers`, so those removed from a `StableGraph` leave no gaps.
    ///
    /// ```
    /// use entrotree::graph::Graph;
    /// use petgraph::graph::DiGraph;
    ///
    /// let cites = DiGraph::<(), ()>::from_edges([(0, 1), (1, 0), (2, 1)]);
    /// assert_eq!(Graph::from_petgraph(&cites)?.edges(), [[0, 1], [1, 2]]);
    /// # Ok::<(), entrotree::graph::GraphError>(())
    /// ```
    pub fn from_petgraph<G>(graph: G) -> Result<Self, GraphError>
    where
        G: IntoEdgeReferences + IntoNodeIdentifiers + NodeIndexable,
    {
        let (num_nodes, pair) = numbering(graph);
        Self::from_edges(num_nodes, graph.edge_references().map(pair))
    }

    /// Like [`from_petgraph`](Self::from_petgraph), with the weights that `weight` gives the edges.
    ///
    /// ```
    /// use entrotree::graph::Graph;
    /// use petgraph::graph::UnGraph;
    ///
    /// let roads = UnGraph::<(), f64>::from_edges([(0, 1, 2.5), (1, 2, 1.0)]);
    /// let graph = Graph::from_weighted_petgraph(&roads, |edge| *edge.weight())?;
    /// assert_eq!(graph.to_petgraph().edge_weights().sum::<f64>(), 3.5);
    /// # Ok::<(), entrotree::graph::GraphError>(())
    /// ```
    pub fn from_weighted_petgraph<G>(graph: G, mut weight: impl FnMut(G::EdgeRef) -> f64) -> Result<Self, GraphError>
    where
        G: IntoEdgeReferences + IntoNodeIdentifiers + NodeIndexable,
    {
        let (num_nodes, pair) = numbering(graph);
        Self::from_weighted_edges(num_nodes, graph.edge_references().map(|edge| (pair(edge), weight(edge))))
    }

    /// The same nodes and edges. Without weights, each edge weighs 1.
    pub fn to_petgraph(&self) -> UnGraph<(), f64> {
        let mut graph = UnGraph::with_capacity(self.num_nodes(), self.edges().len());
        for _ in 0..self.num_nodes() {
            graph.add_node(());
        }
        for (edge, &[a, b]) in self.edges().iter().enumerate() {
            graph.add_edge(NodeIndex::from(a), NodeIndex::from(b), self.weights().map_or(1.0, |weights| weights[edge]));
        }
        graph
    }
}

/// The number of nodes, and a function that gives the numbers of an edge's ends.
fn numbering<G>(graph: G) -> (usize, impl Fn(G::EdgeRef) -> [u32; 2])
where
    G: IntoEdgeReferences + IntoNodeIdentifiers + NodeIndexable,
{
    let (mut numbers, mut num_nodes) = (vec![0; graph.node_bound()], 0);
    for node in graph.node_identifiers() {
        numbers[graph.to_index(node)] = num_nodes as u32;
        num_nodes += 1;
    }
    (num_nodes, move |edge| [edge.source(), edge.target()].map(|node| numbers[graph.to_index(node)]))
}
