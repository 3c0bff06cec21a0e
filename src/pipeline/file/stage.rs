//! The stages of a checked pipeline, and the plan of one that is a dataflow.

use std::path::Path;

use petgraph::graph::NodeIndex;

use super::graph::{Edge, Graph};
use super::learn::Learn;
use super::mistake::Mistake;
use super::numbers::Positive;
use super::parts::{Handling, Part, Source, Track, Transform, Trees};
use crate::flow::Asked;
use crate::flow::track::Tracking;
use crate::model::Model;
use crate::pipeline::{Branch, Job, Plan, Running, Sink, Step, Watcher};
use crate::source::{Connector, Input};

/// Something that runs to its end before the next starts.
pub enum Stage {
    Flow(FlowStage),
    Learn(LearnStage),
}

/// A run of `train` or `evaluate`.
pub struct LearnStage {
    /// Such as `train.model`.
    pub title: String,
    pub input: Input,
    pub step: Box<Learn>,
}

/// One pass over a source.
pub struct FlowStage {
    pub name: String,
    /// For each sink, the names on the way to it.
    pub routes: Vec<String>,
    /// Whether it may never end, and nothing waits for it. Such stages come last, and run side by side.
    pub is_open_ended: bool,
    source: Source,
    limbs: Vec<Limb>,
}

/// The sinks of one transform, or of the source itself.
struct Limb {
    at: NodeIndex,
    transform: Option<Transform>,
    /// The trees transform before it.
    trees: Option<Trees>,
    sinks: Vec<Sink>,
}

fn flow(graph: &Graph, sinks: &[NodeIndex], is_only_pass: bool) -> Result<FlowStage, Mistake> {
    let (root, source) = graph.source_of(sinks[0]);
    let transform = |at: NodeIndex| if let Part::Transform(it) = &graph.0[at].part { Some(it.clone()) } else { None };
    let mut limbs = Vec::<Limb>::new();
    let mut routes = Vec::new();
    for &sink in sinks {
        let (Some(at), Part::Sink(part)) = (graph.input_of(sink), &graph.0[sink].part) else { continue };
        if limbs.iter().all(|limb| limb.at != at) {
            let before = graph.input_of(at).and_then(transform);
            let trees = if let Some(Transform::Trees(trees)) = before { Some(trees) } else { None };
            limbs.push(Limb { at, transform: transform(at), trees, sinks: Vec::new() });
        }
        limbs.iter_mut().filter(|limb| limb.at == at).for_each(|limb| limb.sinks.push(part.clone()));
        let names =
            std::iter::successors(Some(sink), |&at| graph.input_of(at)).map(|at| graph.0[at].section.name.clone());
        routes.extend(names.reduce(|later, name| format!("{name} -> {later}")));
    }
    // The first sink has the commit record and the summary, so it should not be the dead letters.
    let is_letters = |sink: &Sink| matches!(sink, Sink::DeadLetters(_));
    limbs.iter_mut().for_each(|limb| limb.sinks.sort_by_key(is_letters));
    limbs.sort_by_key(|limb| is_letters(&limb.sinks[0]));

    let section = &graph.0[root].section;
    let is_files = source.connector.files().is_some();
    let fault = |cause: &str| Err(Mistake::new(section.line, format!("[{}] {cause}", section.title)));
    let is_on_disk = |sink: &Sink| sink.path().is_some();
    let is_track = matches!(limbs[0].transform, Some(Transform::Track(_)));
    let needs_state = match source.connector {
        _ if is_track => !is_on_disk(&limbs[0].sinks[0]) && !matches!(source.connector, Connector::Input(_)),
        Connector::Watch(_) => !limbs.iter().flat_map(|limb| &limb.sinks).any(is_on_disk),
        _ => false,
    };
    if !is_only_pass && (!is_files || source.handling.state.is_some()) {
        return fault("would be read both before and after a step; only files without `state` can be read twice");
    } else if needs_state && source.handling.state.is_none() {
        return fault("needs `state`, a folder in which to note what has been read, since no sink is on disk");
    }
    let is_awaited = sinks.iter().any(|&sink| graph.0.edges(sink).any(|edge| *edge.weight() == Edge::Precedes));
    Ok(FlowStage {
        name: section.name.clone(),
        routes,
        is_open_ended: !is_files && !is_awaited,
        source: source.clone(),
        limbs,
    })
}

/// The stages in the order in which they run. A source's sinks that wait for the same steps share one pass over it.
pub(super) fn stages(graph: &Graph) -> Result<Vec<Stage>, Mistake> {
    let depths = graph.depths()?;
    let mut stages = Vec::new();
    let sinks_of = |source| {
        let is_own =
            move |&at: &NodeIndex| matches!(graph.0[at].part, Part::Sink(_)) && graph.source_of(at).0 == source;
        graph.0.node_indices().filter(is_own)
    };
    for at in graph.0.node_indices() {
        let section = &graph.0[at].section;
        if let Part::Learn(learn) = &graph.0[at].part {
            let input = match graph.input_of(at).map(|input| &graph.0[input].part) {
                Some(Part::Sink(Sink::Table(path))) => Input::new(path),
                _ => graph.source_of(at).1.connector.files().expect("inputs have been checked").clone(),
            };
            let stage = LearnStage { title: section.title.clone(), input, step: learn.clone() };
            stages.push((depths[at.index()], Stage::Learn(stage)));
        }
        let mut sinks: Vec<_> = sinks_of(at).collect();
        // What can be read only once waits for all that any of its sinks needs.
        let is_stream = matches!(&graph.0[at].part, Part::Source(source) if source.connector.files().is_none());
        let is_awaited = sinks.iter().any(|&sink| graph.0.edges(sink).next().is_some());
        let depth = |sink: &NodeIndex| if is_stream && !is_awaited { usize::MAX } else { depths[sink.index()] };
        sinks.sort_by_key(depth);
        for pass in sinks.chunk_by(|a, b| depth(a) == depth(b)) {
            stages.push((depth(&pass[0]), Stage::Flow(flow(graph, pass, pass.len() == sinks.len())?)));
        }
    }
    stages.sort_by_key(|stage| stage.0);
    Ok(stages.into_iter().map(|stage| stage.1).collect())
}

impl FlowStage {
    /// The files and folders that it writes.
    pub fn outputs(&self) -> impl Iterator<Item = &Path> {
        self.limbs.iter().flat_map(|limb| &limb.sinks).filter_map(Sink::path)
    }

    /// The models that it reads.
    pub fn models(&self) -> impl Iterator<Item = &Path> {
        self.limbs.iter().filter_map(|limb| match limb.transform.as_ref()? {
            Transform::Classify(model) => Some(model.as_path()),
            Transform::Track(track) => track.model.as_deref(),
            _ => None,
        })
    }

    /// The plan, once the stages before have run. `load` gives a model and its hash.
    pub fn plan<E>(
        &self,
        base: &Running,
        watcher: &dyn Watcher,
        load: impl Fn(&Path) -> Result<(Model, String), E>,
    ) -> Result<Plan, E> {
        let Source { connector, handling } = self.source.clone();
        let Handling { skip_bad, commit_bytes, commit_seconds, state } = handling;
        let stored = connector.files().and_then(Input::stored_settings).unwrap_or_default();
        let mut branches = Vec::new();
        let mut job = None;
        for Limb { transform, trees, sinks, .. } in &self.limbs {
            let before = trees.map(|trees| trees.over(stored));
            let step = match transform.clone() {
                None => Step::Read,
                Some(Transform::Trees(trees)) => Step::Trees(trees.over(stored)),
                Some(Transform::Counts(leaves)) => Step::Counts { trees: before.unwrap_or(stored), leaves, keep: None },
                Some(Transform::Classify(path)) => {
                    let (model, id) = load(&path)?;
                    if before.is_some_and(|trees| model.manifest().trees.first().is_some_and(|own| *own != trees)) {
                        watcher.warn(&format!(
                            "{} was trained on other trees than its input has, so it builds its own",
                            path.display()
                        ));
                    }
                    Step::Classify { model, id, asked: Asked::Predictions }
                }
                Some(Transform::Track(Track { trees, leaves, model, epochs, window, similar })) => {
                    let (model, model_id) = model.as_deref().map(&load).transpose()?.unzip();
                    let base =
                        model.as_ref().and_then(|model| model.manifest().trees.first().copied()).unwrap_or(stored);
                    let tracking = Tracking { trees: trees.over(base), leaves, epochs, window, model, similar };
                    job = Some(Job::Track { tracking, model_id, sinks: sinks.clone() });
                    continue;
                }
            };
            branches.push(Branch { step, sinks: sinks.clone() });
        }
        // As with the commands, a bad graph fails only the making of a data set, and only if nothing is there to keep it.
        let has_letters =
            branches.iter().flat_map(|branch| &branch.sinks).any(|sink| matches!(sink, Sink::DeadLetters(_)));
        let only_classifies = branches.iter().all(|branch| matches!(branch.step, Step::Classify { .. }));
        let reject = skip_bad.unwrap_or(connector.files().is_none() || has_letters || only_classifies);
        let commit_bytes = commit_bytes.map_or(base.commit_bytes, |bytes| bytes.0);
        let commit_time = commit_seconds.map(Positive::seconds).or(base.commit_time);
        let running = Running { reject, commit_bytes, commit_time, state, ..base.clone() };
        Ok(Plan { source: connector, job: job.unwrap_or(Job::Branches(branches)), running })
    }
}
