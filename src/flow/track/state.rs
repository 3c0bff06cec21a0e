//! One worker's graphs: applies events to them, and says how each has changed at the end of an epoch.

use std::collections::HashMap;
use std::sync::Arc;

use differential_dataflow::consolidation::consolidate;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::messages::{Change, GraphId, Label, Recount, Saved, Scores, Update};
use super::shown::{Differences, Shown};
use super::{Tracking, encoding};
use crate::graph::{Effect, LiveGraph, Record};
use crate::kernel::{LabelCounter, Leaves};
use crate::model::{self, ModelError, Predictor};
use crate::source::{Action, Event, Rejection};
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// A graph with this many edges or nodes is repaired; a smaller one is built anew.
const LARGE: usize = 4096;

/// Graphs are classified this many at a time.
const BATCH: usize = 128;

#[derive(Serialize, Deserialize)]
enum Body {
    Whole(Arc<Record>),
    /// With the effects of this epoch's edits. A small graph is in this form only during an epoch.
    Edited(Box<LiveGraph>, Vec<Effect>),
    Deleted,
}

impl Body {
    fn record(&self) -> Option<Arc<Record>> {
        match self {
            Self::Whole(record) => Some(record.clone()),
            Self::Edited(graph, _) => Some(graph.to_record().into()),
            Self::Deleted => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Tracked {
    id: GraphId,
    /// The position of the event that brought it, which orders the saved graphs.
    since: u64,
    body: Body,
    shown: Option<Shown>,
    scores: Option<Scores>,
    /// Its place among this epoch's changed graphs.
    changed: Option<usize>,
    /// How often each label has been reported, for a tree that is repaired and so reports only differences.
    #[serde(skip)]
    counts: FxHashMap<Label, u32>,
}

impl Tracked {
    /// Turns the differences in `labels` into counts, and says whether any has changed.
    fn recount(&mut self, labels: &mut Vec<(Label, isize)>, results: &mut impl Results) -> bool {
        consolidate(labels);
        let recount = |(label, diff): (Label, isize)| {
            let before = self.counts.get(&label).copied().unwrap_or(0);
            Recount { label, counts: [before, before.strict_add_signed(diff as i32)] }
        };
        let recounts: Vec<_> = labels.drain(..).map(recount).collect();
        if matches!(self.body, Body::Edited(..)) {
            for &Recount { label, counts: [_, now] } in &recounts {
                _ = if now > 0 { self.counts.insert(label, now) } else { self.counts.remove(&label) };
            }
        } else {
            self.counts = FxHashMap::default();
        }
        let has_changed = !recounts.is_empty();
        if has_changed {
            results.counts(&self.id, recounts);
        }
        has_changed
    }
}

/// A graph that has changed in this epoch.
struct Changed {
    name: Arc<str>,
    position: u64,
    /// Its latest event, to blame if the model refuses the graph.
    blame: Option<Rejection>,
}

pub(super) struct State {
    graphs: HashMap<Arc<str>, Box<Tracked>>,
    changed: Vec<Changed>,
    settings: TreeSettings,
    leaves: Leaves,
    builder: TreeBuilder,
    counter: LabelCounter,
    predictor: Option<Predictor>,
    differences: Differences,
    /// Events before this position are replayed from version 1, which had no limit on unconnected nodes.
    limited_from: u64,
}

/// Where the end of an epoch puts its results.
pub(super) trait Results {
    fn change(&mut self, change: Change);
    fn counts(&mut self, id: &GraphId, recounts: Vec<Recount>);
}

impl State {
    pub fn new(tracking: &Tracking, limited_from: u64) -> Result<Self, ModelError> {
        Ok(Self {
            graphs: HashMap::new(),
            changed: Vec::new(),
            settings: tracking.trees,
            leaves: tracking.leaves,
            builder: TreeBuilder::default(),
            counter: LabelCounter::default(),
            predictor: tracking.model.as_ref().map(|model| model.predictor()).transpose()?,
            differences: Differences::default(),
            limited_from,
        })
    }

    /// A rejected event changes nothing.
    pub fn apply(&mut self, position: u64, Event { id, action, origin, .. }: Event) -> Result<(), Box<Rejection>> {
        let reject = |cause: String| origin.rejection(Some(id.clone()), cause);
        if let Action::Insert(_) = action
            && !self.graphs.contains_key(&*id)
        {
            let id = GraphId::from(id.clone());
            let new = Tracked {
                id,
                since: position,
                body: Body::Deleted,
                shown: None,
                scores: None,
                changed: None,
                counts: FxHashMap::default(),
            };
            self.graphs.insert(new.id.name.clone(), Box::new(new));
        }
        let is_known =
            |tracked: &&mut Box<Tracked>| matches!(action, Action::Insert(_)) || !matches!(tracked.body, Body::Deleted);
        let Some(tracked) = self.graphs.get_mut(&*id).filter(is_known) else {
            return Err(reject("no graph with this id is tracked".to_owned()).into());
        };
        if let (Body::Whole(record), Some(shown), None) = (&tracked.body, &mut tracked.shown, tracked.changed) {
            shown.recall_counts(record, &mut self.counter, self.leaves);
        }
        let result = match action {
            Action::Insert(record) => {
                if let Body::Deleted = std::mem::replace(&mut tracked.body, Body::Whole(record.into())) {
                    tracked.since = position;
                }
                Ok(true)
            }
            Action::Delete => {
                tracked.body = Body::Deleted;
                Ok(true)
            }
            Action::Edit(edit) => {
                let (mut graph, mut effects) = match std::mem::replace(&mut tracked.body, Body::Deleted) {
                    // The tree that is shown, if it can be repaired at all, is another graph's.
                    Body::Whole(record) => {
                        (Box::new(LiveGraph::new(Arc::unwrap_or_clone(record))), vec![Effect::Everything])
                    }
                    Body::Edited(graph, effects) => (graph, effects),
                    Body::Deleted => unreachable!("a deleted graph is not known"),
                };
                let allowed = if position >= self.limited_from { graph.check_growth(&edit) } else { Ok(()) };
                let result = allowed.and_then(|()| graph.apply(edit, &mut effects));
                let is_untouched = result != Ok(true) && tracked.changed.is_none() && !effects.is_empty();
                tracked.body =
                    if is_untouched { Body::Whole(graph.to_record().into()) } else { Body::Edited(graph, effects) };
                result
            }
            Action::Listed { .. } | Action::Save | Action::Invalid(_) => {
                unreachable!("the epochs' operator takes these")
            }
        };
        if result.map_err(|error| reject(error.to_string()))? {
            let at = *tracked.changed.get_or_insert_with(|| {
                self.changed.push(Changed { name: tracked.id.name.clone(), position, blame: None });
                self.changed.len() - 1
            });
            self.changed[at].blame = self.predictor.as_ref().map(|_| reject(String::new()));
        }
        Ok(())
    }

    /// Brings every changed graph up to date. With `keep_rows`, updates list the changed rows of the trees.
    pub fn close(&mut self, keep_rows: bool, results: &mut impl Results) -> Result<(), ModelError> {
        let mut changed = std::mem::take(&mut self.changed);
        for batch in changed.chunks_mut(BATCH) {
            let mut updates: Vec<_> = batch.iter().map(|changed| self.update(changed, results)).collect();
            self.predict(batch, &mut updates, results)?;
            for (mut update, relabelled) in updates {
                let differs = update.entropy[0] != update.entropy[1] || update.scores[0] != update.scores[1];
                if differs || relabelled || !update.rows.is_empty() {
                    if !keep_rows {
                        update.rows = Vec::new();
                    }
                    results.change(Change::Update(Box::new(update)));
                }
            }
        }
        changed.clear();
        self.changed = changed;
        Ok(())
    }

    /// Returns the update, as yet without new scores, and whether any label count has changed.
    fn update(&mut self, changed: &Changed, results: &mut impl Results) -> (Update, bool) {
        let tracked = self.graphs.get_mut(&changed.name).expect("a changed graph stays until its update");
        let (out, before) = (&mut self.differences, tracked.shown.as_ref().map(|shown| shown.entropy));
        let repaired = match (&mut tracked.body, &mut tracked.shown) {
            (Body::Edited(graph, effects), Some(shown)) => {
                graph.num_edges().max(graph.num_nodes()) >= LARGE
                    && shown.repair(graph, &std::mem::take(effects), self.leaves, out)
            }
            _ => false,
        };
        if !repaired {
            tracked.shown.take().inspect(|shown| shown.report(-1, out));
            if tracked.counts.is_empty() {
                tracked.counts.extend(out.labels.iter().map(|&(label, diff)| (label, -diff as u32)));
            }
            let record = std::mem::replace(&mut tracked.body, Body::Deleted).record();
            if let Some(record) = record {
                let tree = self.builder.build(&record.graph, self.settings);
                if record.graph.edges().len().max(record.graph.num_nodes()) >= LARGE {
                    let (shown, graph) = Shown::repairable(Arc::unwrap_or_clone(record), &tree, self.leaves, out);
                    (tracked.shown, tracked.body) = (Some(shown), Body::Edited(Box::new(graph), Vec::new()));
                } else {
                    tracked.shown = Some(Shown::built(&record, tree, &mut self.counter, self.leaves, out));
                    tracked.body = Body::Whole(record);
                }
            }
        }
        consolidate(&mut out.rows);
        let relabelled = tracked.recount(&mut out.labels, results);
        let update = Update {
            id: tracked.id.clone(),
            position: changed.position,
            entropy: [before, tracked.shown.as_ref().map(|shown| shown.entropy)],
            scores: [tracked.scores.take(), None],
            rows: if out.rows.len() < LARGE {
                Vec::from_iter(out.rows.drain(..))
            } else {
                std::mem::take(&mut out.rows)
            },
        };
        tracked.changed = None;
        if tracked.shown.is_none() {
            self.graphs.remove(&changed.name);
        }
        (update, relabelled)
    }

    fn predict(
        &mut self,
        batch: &mut [Changed],
        updates: &mut [(Update, bool)],
        results: &mut impl Results,
    ) -> Result<(), ModelError> {
        let Some(predictor) = &mut self.predictor else { return Ok(()) };
        let mut tree = |changed: &Changed| Some(self.graphs.get_mut(&changed.name)?.shown.as_mut()?.present_tree());
        let trees: Vec<(usize, Tree)> =
            batch.iter().enumerate().filter_map(|(at, one)| Some((at, tree(one)?))).collect();
        let records: Vec<_> = trees.iter().filter_map(|&(at, _)| self.graphs[&batch[at].name].body.record()).collect();
        let inputs: Vec<_> = (records.iter().zip(&trees))
            .map(|(record, (_, tree))| model::Input { graph: &record.graph, tree: Some((self.settings, tree)) })
            .collect();
        for (answer, &(at, _)) in predictor.predict(&inputs)?.into_iter().zip(&trees) {
            match answer {
                Ok(prediction) => {
                    updates[at].0.scores[1] = Some((prediction.class, prediction.scores));
                    self.graphs
                        .entry(batch[at].name.clone())
                        .and_modify(|one| one.scores.clone_from(&updates[at].0.scores[1]));
                }
                Err(unfit) => {
                    let cause = format!("it is tracked without a prediction: {unfit}");
                    let rejection = batch[at].blame.take().map(|blame| Box::new(Rejection { cause, ..blame }));
                    rejection
                        .into_iter()
                        .for_each(|rejection| results.change(Change::Rejected(batch[at].position, rejection)));
                }
            }
        }
        Ok(())
    }

    /// Between epochs, the entropy of a graph's tree.
    pub fn entropy(&self, id: &str) -> Option<f64> {
        Some(self.graphs.get(id)?.shown.as_ref()?.entropy)
    }

    /// Between epochs, a graph and its tree.
    pub fn present(&mut self, id: &str) -> Option<(Record, Tree)> {
        let tracked = self.graphs.get_mut(id)?;
        Some((Arc::unwrap_or_clone(tracked.body.record()?), tracked.shown.as_mut()?.present_tree()))
    }

    /// Between epochs, reports every graph as a frame that [`Self::restore`] takes.
    pub fn store(&self, results: &mut impl Results) {
        self.graphs.values().for_each(|one| results.change(Change::Stored(encoding::frame(Some(one.id.key), one))));
    }

    pub fn restore(&mut self, frame: &[u8], results: &mut impl Results) {
        let mut tracked: Box<Tracked> = encoding::decode(frame).expect("the frame's version and hash were checked");
        if let Some(shown) = &mut tracked.shown {
            if let Body::Whole(record) = &tracked.body {
                shown.recall_counts(record, &mut self.counter, self.leaves);
            }
            shown.report(1, &mut self.differences);
            shown.forget_counts();
        }
        self.differences.rows.clear();
        tracked.recount(&mut self.differences.labels, results);
        self.graphs.insert(tracked.id.name.clone(), tracked);
    }

    /// Reports every graph as it is now.
    pub fn save(&mut self, results: &mut impl Results) {
        for tracked in self.graphs.values() {
            let (Some(record), Some(shown)) = (tracked.body.record(), &tracked.shown) else { continue };
            let build = || self.builder.build(&record.graph, self.settings).into();
            let tree = shown.built_tree().cloned().unwrap_or_else(build);
            results.change(Change::Saved(Box::new(Saved { since: tracked.since, record, tree })));
        }
    }
}
