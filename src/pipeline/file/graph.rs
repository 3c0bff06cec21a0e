//! The sections of a pipeline file as a graph, and the rules that it must keep.

use std::path::{Path, PathBuf};

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::mistake::Mistake;
use super::parts::{Part, Source, Transform};
use super::section::Section;
use crate::pipeline::Sink;
use crate::sink::check_apart;
use crate::source::Connector;
use crate::store::{comparable, is_in_bucket};

pub struct Node {
    pub section: Section,
    /// The name of the node that feeds it. A source has none.
    pub input: Option<String>,
    pub part: Part,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    /// Records flow along it.
    Feeds,
    /// The later node reads files that the earlier one must have finished.
    Precedes,
}

pub struct Graph(pub DiGraph<Node, Edge>);

impl Node {
    /// The key and path of each thing that it reads from disk.
    fn reads(&self) -> Vec<(&'static str, PathBuf)> {
        let model = match &self.part {
            Part::Source(source) => {
                let path = source.connector.path().filter(|path| *path != "-").map(|path| ("path", path.into()));
                return path.into_iter().chain(source.side_tables()).collect();
            }
            Part::Transform(Transform::Classify(model)) => Some(model.clone()),
            Part::Transform(Transform::Track(track)) => track.model.clone(),
            _ => None,
        };
        model.into_iter().map(|model| ("model", model)).collect()
    }

    /// The key and path of what it writes to disk.
    fn writes(&self) -> Option<(&'static str, &Path)> {
        match &self.part {
            Part::Source(source) => source.handling.state.as_deref().map(|state| ("state", state)),
            Part::Sink(sink) => sink.path().map(|path| ("path", path)),
            Part::Learn(learn) => learn.model().map(|model| ("path", model)),
            _ => None,
        }
    }

    /// The key and the [`comparable`] path of its report or metrics.
    fn side_output(&self) -> Option<(&'static str, PathBuf)> {
        let Part::Learn(learn) = &self.part else { return None };
        learn.side_output().map(|(key, path)| (key, comparable(path)))
    }

    /// How `self` may depend on `input`, or why it may not.
    fn edge_from(&self, input: &Self, input_of_input: Option<&Self>) -> Result<Edge, &'static str> {
        let is_trees = |node: &Self| matches!(node.part, Part::Transform(Transform::Trees(_)));
        match (&self.part, &input.part) {
            (Part::Transform(_), Part::Source(_)) => Ok(Edge::Feeds),
            (Part::Transform(Transform::Counts(_) | Transform::Classify(_)), _) if is_trees(input) => Ok(Edge::Feeds),
            (Part::Transform(Transform::Counts(_) | Transform::Classify(_)), _) => Err("a source or a trees transform"),
            (Part::Transform(_), _) => Err("a source"),
            (Part::Sink(_), Part::Transform(_)) | (Part::Sink(Sink::DeadLetters(_)), Part::Source(_)) => {
                Ok(Edge::Feeds)
            }
            (Part::Sink(_), _) => Err("a transform"),
            (_, Part::Source(source)) if source.connector.files().is_some() => Ok(Edge::Feeds),
            (_, Part::Sink(Sink::Table(_))) if input_of_input.is_some_and(is_trees) => Ok(Edge::Precedes),
            _ => Err("a source of files, or a parquet sink of trees"),
        }
    }
}

impl Graph {
    pub fn new(nodes: Vec<Node>) -> Result<Self, Mistake> {
        let mut graph = Self(DiGraph::new());
        for node in nodes {
            if let Some(other) = graph.named(&node.section.name) {
                let title = &node.section.title;
                let other = &graph.0[other].section;
                return Err(Mistake::new(
                    node.section.line,
                    format!("[{title}] has the name of [{}] on line {}", other.title, other.line),
                ));
            }
            graph.0.add_node(node);
        }
        for at in graph.0.node_indices() {
            graph.link_input(at)?;
        }
        for at in graph.0.node_indices() {
            graph.check_writes(at)?;
            graph.check_side_output(at)?;
            for (key, path) in graph.0[at].reads() {
                graph.link_file(at, key, &path)?;
            }
        }
        graph.0.node_indices().try_for_each(|at| graph.check_use(at))?;
        Ok(graph)
    }

    fn named(&self, name: &str) -> Option<NodeIndex> {
        self.0.node_indices().find(|&at| self.0[at].section.name == name)
    }

    pub fn input_of(&self, at: NodeIndex) -> Option<NodeIndex> {
        self.named(self.0[at].input.as_ref()?)
    }

    /// The source that a sink or a transform hangs on.
    pub fn source_of(&self, at: NodeIndex) -> (NodeIndex, &Source) {
        match &self.0[at].part {
            Part::Source(source) => (at, source),
            _ => self.source_of(self.input_of(at).expect("inputs have been checked")),
        }
    }

    fn link_input(&mut self, at: NodeIndex) -> Result<(), Mistake> {
        let node = &self.0[at];
        let Some(name) = &node.input else { return Ok(()) };
        let input = self.named(name).ok_or_else(|| {
            let names: Vec<_> = self.0.node_weights().map(|other| other.section.name.as_str()).collect();
            node.section.wrong("input", format!("nothing is named {name:?}; the names are {}", names.join(", ")))
        })?;
        let edge = node.edge_from(&self.0[input], self.input_of(input).map(|further| &self.0[further]));
        let unfit =
            |wanted| node.section.wrong("input", format!("expected {wanted}, not [{}]", self.0[input].section.title));
        let edge = edge.map_err(unfit)?;
        self.0.add_edge(input, at, edge);
        Ok(())
    }

    /// Each node that writes to disk, and where.
    fn writers(&self) -> impl Iterator<Item = (NodeIndex, PathBuf)> {
        self.0.node_indices().filter_map(|at| Some((at, comparable(self.0[at].writes()?.1))))
    }

    /// Keeps writers apart.
    fn check_writes(&self, at: NodeIndex) -> Result<(), Mistake> {
        let node = &self.0[at];
        if let Some((key, path)) = node.writes().map(|(key, path)| (key, comparable(path)))
            && let Some((other, _)) = self
                .writers()
                .find(|(other, theirs)| *other != at && path.starts_with(theirs) && (path != *theirs || *other < at))
        {
            return Err(node.section.wrong(key, format!("[{}] writes there too", self.0[other].section.title)));
        }
        if let Part::Sink(Sink::StandardOutput(_)) = node.part
            && let Some(other) =
                self.0.node_weights().take(at.index()).find(|it| matches!(it.part, Part::Sink(Sink::StandardOutput(_))))
        {
            return Err(node
                .section
                .wrong("path", format!("give one, since [{}] has standard output", other.section.title)));
        }
        Ok(())
    }

    /// Keeps a report or metrics from replacing what a node reads or writes.
    fn check_side_output(&self, at: NodeIndex) -> Result<(), Mistake> {
        let node = &self.0[at];
        let Some((key, path)) = node.side_output() else { return Ok(()) };
        let earlier = self.0.node_indices().take(at.index());
        let earlier = earlier.filter_map(|other| Some((other, self.0[other].side_output()?.1)));
        if let Some((other, _)) = self.writers().chain(earlier).find(|(_, written)| *written == path) {
            return Err(node.section.wrong(key, format!("[{}] writes there too", self.0[other].section.title)));
        }
        let is_hit = |read: &Path| comparable(read) == path || check_apart(&path, [read]).is_err();
        match self.0.node_weights().find(|other| other.reads().iter().any(|(_, read)| is_hit(read))) {
            Some(reader) => Err(node.section.wrong(key, format!("[{}] reads it", reader.section.title))),
            None => Ok(()),
        }
    }

    /// Makes a node wait for the one that writes the `path` that it reads.
    fn link_file(&mut self, at: NodeIndex, key: &str, path: &Path) -> Result<(), Mistake> {
        let node = &self.0[at];
        let read = comparable(path);
        let is_source = matches!(node.part, Part::Source(_));
        if let Some((other, _)) =
            self.writers().find(|(_, written)| is_source && *written != read && written.starts_with(&read))
        {
            return Err(node.section.wrong(key, format!("[{}] writes inside it", self.0[other].section.title)));
        }
        let writer = self.writers().find(|(_, written)| read.starts_with(written));
        match writer {
            Some((writer, _)) => _ = self.0.add_edge(writer, at, Edge::Precedes),
            None if is_in_bucket(path) || path.exists() || path.to_string_lossy().starts_with("tu:") => {}
            None => {
                return Err(node
                    .section
                    .wrong(key, format!("{} does not exist, and no step writes it", path.display())));
            }
        }
        Ok(())
    }

    fn check_use(&self, at: NodeIndex) -> Result<(), Mistake> {
        let Node { section, part, .. } = &self.0[at];
        let fault = |cause: &str| Err(Mistake::new(section.line, format!("[{}] {cause}", section.title)));
        let used = |edge| {
            self.0
                .edges_directed(at, Outgoing)
                .filter(move |it| *it.weight() == edge)
                .map(|it| &self.0[it.target()].part)
        };
        let is_track = |part: &Part| matches!(part, Part::Transform(Transform::Track(_)));
        let is_letters = |part: &Part| matches!(part, Part::Sink(Sink::DeadLetters(_)));
        let is_stdin =
            |part: &Part| matches!(part, Part::Source(it) if it.connector.path().is_some_and(|path| path == "-"));
        let users = used(Edge::Feeds).count();
        let letters = used(Edge::Feeds).filter(|part| is_letters(part)).count();
        match part {
            Part::Source(_) | Part::Transform(_) if users == 0 => fault("is the input of nothing"),
            Part::Source(_) if users > 1 && used(Edge::Feeds).any(is_track) => {
                fault("is read as events by a track transform, and so can be the input of nothing else")
            }
            _ if is_stdin(part) && self.0.node_weights().take(at.index()).any(|other| is_stdin(&other.part)) => {
                fault("is the second source on standard input")
            }
            _ if is_track(part) && (users != letters + 1 || letters > 1) => {
                fault("needs one sink, and may have one for dead letters")
            }
            _ if is_track(part)
                && used(Edge::Feeds).any(|part| matches!(part, Part::Sink(sink) if sink.is_arrow())) =>
            {
                fault("writes parquet, jsonl or kafka, not arrow")
            }
            Part::Sink(_) if used(Edge::Precedes).next().is_some() => match &self.source_of(at).1.connector {
                Connector::Watch(it) if !it.stops_at_end => fault("never ends, so no step can wait for it"),
                Connector::Kafka(it) if !it.stops_at_end => fault("never ends, so no step can wait for it"),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// For each node, the number of steps that must finish one after another before it can run.
    pub fn depths(&self) -> Result<Vec<usize>, Mistake> {
        let order = petgraph::algo::toposort(&self.0, None).map_err(|cycle| {
            let section = &self.0[cycle.node_id()].section;
            Mistake::new(section.line, format!("[{}] depends on its own output", section.title))
        })?;
        let mut depths = vec![0; order.len()];
        for at in order {
            let before = self.0.edges_directed(at, Incoming);
            let depth =
                before.map(|edge| depths[edge.source().index()] + usize::from(*edge.weight() == Edge::Precedes)).max();
            depths[at.index()] = depth.unwrap_or(0);
        }
        Ok(depths)
    }
}
