//! Tells an edge file that has lost its last lines. Nothing counts them, unless the edges have labels or attributes.
//!
//! So the end of the data set is held against the rest: it is cut short if it does what no graph before it does.

use rustc_hash::FxHashSet;

/// Graphs that must stand before one whose last nodes have no edge, for that to be odd.
const ENOUGH_GRAPHS: usize = 10;

/// What the rows of one graph show.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    nodes: usize,
    /// The listings whose reverse is listed too, and the others.
    two_way: usize,
    one_way: usize,
    isolated: usize,
    /// The nodes after the last one with an edge.
    isolated_at_end: usize,
    /// Whether the rows are sorted, and each missing reverse would come after the last of them.
    stops_early: bool,
}

impl Shape {
    pub fn of(nodes: usize, pairs: &[[u32; 2]]) -> Self {
        let listed: FxHashSet<_> = pairs.iter().copied().filter(|[a, b]| a != b).collect();
        let one_way: Vec<_> = listed.iter().filter(|&&[a, b]| !listed.contains(&[b, a])).collect();
        let mut is_linked = vec![false; nodes];
        pairs.as_flattened().iter().for_each(|&node| is_linked[node as usize] = true);
        let stops_by = |end: usize| {
            let last = pairs.last().map_or(0, |pair| pair[end]);
            pairs.is_sorted_by_key(|pair| pair[end]) && one_way.iter().all(|pair| pair[1 - end] >= last)
        };
        Self {
            nodes,
            two_way: listed.len() - one_way.len(),
            one_way: one_way.len(),
            isolated: is_linked.iter().filter(|&&is_linked| !is_linked).count(),
            isolated_at_end: is_linked.iter().rev().take_while(|&&is_linked| !is_linked).count(),
            stops_early: stops_by(0) || stops_by(1),
        }
    }
}

/// The end of a data set: its last graph with an edge, and the graphs after that.
#[derive(Default)]
pub(super) struct Tail {
    /// With its position, from 0.
    pub last_linked: Option<(usize, Shape)>,
    /// Of the graphs after it, those with several nodes: how many, their nodes, and the most that one has.
    edgeless: usize,
    edgeless_nodes: usize,
    largest_edgeless: usize,
}

impl Tail {
    pub fn add_edgeless(&mut self, nodes: usize) {
        if nodes > 1 {
            self.edgeless += 1;
            self.edgeless_nodes += nodes;
            self.largest_edgeless = self.largest_edgeless.max(nodes);
        }
    }

    /// The number of graphs before it.
    pub fn start(&self) -> usize {
        self.last_linked.map_or(0, |(position, _)| position)
    }

    fn last(&self) -> Shape {
        self.last_linked.map_or(Shape::default(), |(_, shape)| shape)
    }
}

/// What the graphs before the tail do.
#[derive(Default)]
pub(super) struct Habits {
    graphs: usize,
    two_way: usize,
    one_way: usize,
    most_isolated: usize,
    largest_edgeless: usize,
}

impl Habits {
    pub fn add(&mut self, shape: Shape) {
        self.graphs += 1;
        self.two_way += shape.two_way;
        self.one_way += shape.one_way;
        if shape.nodes > 1 {
            self.most_isolated = self.most_isolated.max(shape.isolated);
        }
        if shape.nodes > 1 && shape.isolated == shape.nodes {
            self.largest_edgeless = self.largest_edgeless.max(shape.nodes);
        }
    }

    fn has_odd_edgeless(&self, tail: &Tail) -> bool {
        let are_many = tail.edgeless >= 5 && tail.edgeless_nodes >= 100;
        are_many || tail.last_linked.is_some() && tail.largest_edgeless > 2 * self.largest_edgeless
    }

    fn has_odd_directions(&self, tail: &Tail) -> bool {
        tail.last().one_way > 0 && self.one_way == 0
    }

    fn has_odd_isolated(&self, tail: &Tail) -> bool {
        tail.last().isolated_at_end > 2 * self.most_isolated
    }

    /// Whether the graphs so far do all that `tail` does, so that the others need not be looked at.
    pub fn explain(&self, tail: &Tail) -> bool {
        !(self.has_odd_edgeless(tail) || self.has_odd_directions(tail) || self.has_odd_isolated(tail))
    }

    /// Why the edge file of a set with `nodes` nodes looks wrong, once all graphs before `tail` are added. With
    /// `is_counted`, another file has as many rows as it has.
    pub fn fault(&self, tail: &Tail, nodes: usize, is_counted: bool) -> Option<String> {
        let (number, last) = (tail.start() + 1, tail.last());
        let if_whole = format!("If nothing is lost, add the self loop `{nodes}, {nodes}`");
        let linked_nodes = nodes - tail.edgeless_nodes - last.isolated_at_end;
        let may_restart = linked_nodes <= tail.largest_edgeless.max(last.nodes) && tail.last_linked.is_some();
        let is_two_way = self.two_way > 2 || last.stops_early && last.two_way > 2;
        if self.has_odd_edgeless(tail) && may_restart {
            Some(format!(
                "the file is truncated, or numbers the nodes from 1 again in each graph: the graphs after graph {number} \
                 get no edge. TU nodes are numbered across all graphs. {if_whole}"
            ))
        } else if is_counted {
            None
        } else if self.has_odd_edgeless(tail) {
            let graphs =
                if tail.edgeless == 1 { "graph gets".to_owned() } else { format!("{} graphs get", tail.edgeless) };
            Some(format!("the file looks truncated: it ends before the last {graphs} any edge. {if_whole}"))
        } else if self.has_odd_directions(tail) && is_two_way {
            Some(format!(
                "the file looks truncated: it lists each edge in both directions, except in its last graph, {number}. If \
                 nothing is lost, add the other directions"
            ))
        } else if self.has_odd_isolated(tail) && self.graphs >= ENOUGH_GRAPHS {
            Some(format!(
                "the file looks truncated: the last {} nodes of its last graph, {number}, get no edge, unlike those of \
                 the other graphs. {if_whole}",
                last.isolated_at_end
            ))
        } else {
            None
        }
    }
}
