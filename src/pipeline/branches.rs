//! Builds the dataflow of a job whose graphs go down several branches.

use std::sync::Arc;

use arrow_array::RecordBatch;
use serde_json::{Value, json};
use timely::dataflow::operators::Concatenate;

use super::session::{Session, Settings};
use super::{Branch, Error, Plan, Report, Sink, Step, Then, Watcher, version_1};
use crate::flow::{
    Asked, Batch, BuildTrees, CountLabels, Delivered, Flow, Graphs, Outgoing, Rows, Run, Shared, Tally, TreeRows,
    WriteOut, answer, map_batches, send, with_notes,
};
use crate::sink::{self, Appender, Encoding, Folder, Messages, Outlet};
use crate::source::Rejection;
use crate::table::{self, Kind, Stamp};
use crate::tree::TreeSettings;

impl Step {
    /// The trees that are built for it. A model that reads several builds the others itself.
    fn trees(&self) -> Option<TreeSettings> {
        match self {
            Self::Trees(trees) | Self::Counts { trees, .. } => Some(*trees),
            Self::Classify { model, .. } => model.manifest().trees.first().copied(),
            Self::Read => None,
        }
    }

    fn stamp(&self) -> Stamp {
        match self {
            Self::Trees(trees) => Stamp::new(Kind::Trees, Some(*trees), ().into()),
            Self::Counts { trees, leaves, .. } => Stamp::new(Kind::Counts, Some(*trees), json!({"leaves": leaves})),
            Self::Classify { model, id, asked } => {
                let kind = match asked {
                    Asked::Predictions | Asked::WithSimilarity => Kind::Predictions,
                    Asked::Embedding => Kind::Embeddings,
                    Asked::Similar { .. } => Kind::Similar,
                };
                Stamp::new(kind, None, json!({"model": model.manifest().model, "id": id}))
            }
            Self::Read => Stamp::new(Kind::Rejections, None, ().into()),
        }
    }

    /// No rows, with the step's columns.
    fn empty(&self) -> Result<RecordBatch, Error> {
        Ok(match self {
            Self::Trees(_) => table::trees::batch(&[], &[]),
            Self::Counts { .. } => table::counts::batch(std::iter::empty()),
            Self::Classify { model, asked, .. } => asked.empty(model),
            Self::Read => table::rejections::batch(&[]),
        }?)
    }

    fn rows<'s>(&self, graphs: Flow<'s, Shared>, run: &Run) -> Result<Flow<'s, Rows>, Error> {
        Ok(match self {
            Self::Trees(trees) => graphs.tree_rows(run, *trees),
            Self::Counts { trees, leaves, keep } => graphs.count_labels(run, *trees, *leaves, keep.clone()),
            Self::Classify { model, asked, .. } => answer(graphs, run, model, asked)?,
            Self::Read => {
                let none = Rows(self.empty()?);
                map_batches(graphs, "NoRows", run, move |batch| Ok(batch.with(none.clone())))
            }
        })
    }
}

/// A sink that is ready for rows.
#[derive(Clone)]
enum End {
    Table(Arc<Folder>),
    DeadLetters(Arc<Folder>),
    /// It takes the first `columns` of the rows.
    Bytes {
        outlet: Arc<dyn Outlet>,
        encoding: Encoding,
        columns: usize,
    },
    Messages(Arc<dyn Messages>),
}

impl End {
    fn attach<'s>(&self, rows: Flow<'s, Rows>, run: &Run, tally: Tally) -> Delivered<'s> {
        match self.clone() {
            Self::Table(folder) => rows.write_shards(run, tally, folder),
            Self::DeadLetters(folder) => rows.write_rejections(run, tally, folder),
            Self::Bytes { outlet, encoding, columns } => {
                let columns = Vec::from_iter(0..columns);
                let bytes = map_batches(rows, "Encode", run, move |batch| {
                    let bytes = encoding.encode(&batch.data.0.project(&columns)?)?;
                    Ok(batch.with(bytes))
                });
                bytes.write_to(run, tally, outlet)
            }
            Self::Messages(_) => rows.count(run, tally),
        }
    }
}

/// A branch whose sinks are ready.
#[derive(Clone)]
struct Opened {
    step: Step,
    /// The id of the model, if each row names it.
    model_id: Option<String>,
    ends: Vec<End>,
}

/// Where each graph of a batch came from.
fn origins(batch: &Batch<Shared>) -> Vec<Rejection> {
    let decoded = &batch.data.decoded;
    (0..decoded.records.len()).map(|at| decoded.rejection(at, String::new())).collect()
}

impl Opened {
    fn new(branch: &Branch, session: &mut Session, plan: &Plan, is_only_sink: bool) -> Result<Self, Error> {
        let step = &branch.step;
        // A job without an end outlives its models.
        let model_id = match step {
            Step::Classify { id, .. } if plan.source.is_endless() => Some(id.clone()),
            _ => None,
        };
        let unnamed = step.empty()?;
        let named = table::predictions::with_model(&unnamed, model_id.as_deref())?;
        let mut ends = Vec::new();
        for sink in &branch.sinks {
            ends.push(match *sink {
                Sink::Table(ref path) => End::Table(session.table(path, step.stamp())?),
                Sink::DeadLetters(ref path) => End::DeadLetters(session.table(path, Step::Read.stamp())?),
                Sink::File(ref path, encoding) => {
                    // An Arrow stream cannot gain a column, and version 1 began its streams without the model.
                    let is_old = sink.is_arrow() && Appender::has_header(path, &encoding.header(&unnamed.schema())?);
                    let empty = if is_old { &unnamed } else { &named };
                    let outlet = session.file(path, encoding.header(&empty.schema())?)?;
                    End::Bytes { outlet, encoding, columns: empty.num_columns() }
                }
                Sink::StandardOutput(encoding) => {
                    let outlet = session.printer(encoding.header(&named.schema())?, is_only_sink)?;
                    End::Bytes { outlet, encoding, columns: named.num_columns() }
                }
                Sink::Kafka(ref topic) => End::Messages(session.kafka(topic)?),
            });
        }
        Ok(Self { step: step.clone(), model_id, ends })
    }

    fn named_rows<'s>(&self, graphs: Flow<'s, Shared>, run: &Run) -> Result<Flow<'s, Rows>, Error> {
        let rows = self.step.rows(graphs, run)?;
        let Some(id) = self.model_id.clone() else { return Ok(rows) };
        Ok(map_batches(rows, "NameModel", run, move |batch| {
            let named = table::predictions::with_model(&batch.data.0, Some(&id))?;
            Ok(batch.with(Rows(named)))
        }))
    }

    /// Messages go out first, so that the other sinks learn of the rows that were refused.
    fn rows<'s>(&self, graphs: Flow<'s, Shared>, run: &Run) -> Result<Flow<'s, Rows>, Error> {
        let receiver = |end: &End| if let End::Messages(receiver) = end { Some(receiver.clone()) } else { None };
        let receivers: Vec<_> = self.ends.iter().filter_map(receiver).collect();
        if receivers.is_empty() {
            return self.named_rows(graphs, run);
        }
        let rows = with_notes(graphs, run, origins, |graphs| self.named_rows(graphs, run))?;
        let outgoing = map_batches(rows, "Encode", run, |batch| {
            let lines = Encoding::Jsonl.encode(&batch.data.0.0)?;
            Ok(batch.map(|(data, origins)| Outgoing { lines, origins, data }))
        });
        Ok(send(outgoing, run, receivers))
    }
}

/// What tells a branch's output from that of another. A job without an end may change to a model of the same task.
fn spec(Branch { step, sinks }: &Branch, is_endless: bool) -> Value {
    let mut spec = match step {
        Step::Trees(trees) => json!({"step": "trees", "trees": trees}),
        Step::Counts { trees, leaves, .. } => json!({"step": "counts", "trees": trees, "leaves": leaves}),
        Step::Classify { model, .. } if is_endless => match model.manifest().task.classes() {
            Some(classes) => json!({"step": "classify", "classes": classes}),
            None => json!({"step": "classify", "targets": model.manifest().task}),
        },
        Step::Classify { id, .. } => json!({"step": "classify", "model": id}),
        Step::Read => json!({"step": "read"}),
    };
    match step {
        Step::Classify { asked: Asked::WithSimilarity, .. } => spec["asked"] = "similarity".into(),
        Step::Classify { asked: Asked::Embedding, .. } => spec["asked"] = "embedding".into(),
        Step::Classify { asked: Asked::Similar { top, .. }, .. } => spec["asked"] = json!({"top": top}),
        _ => {}
    }
    spec["sinks"] = sinks.iter().map(Sink::describe).collect();
    spec
}

fn attach<'s>(graphs: Flow<'s, Graphs>, run: &Run, branches: &[Opened]) -> Result<Delivered<'s>, Error> {
    let (scope, mut graphs, mut built) = (graphs.scope(), graphs, Vec::new());
    for trees in branches.iter().filter_map(|branch| branch.step.trees()) {
        if !built.contains(&trees) {
            graphs = graphs.build_trees(run, trees);
            built.push(trees);
        }
    }
    let (graphs, mut delivered) = (graphs.share(run), Vec::new());
    for branch in branches {
        let rows = branch.rows(graphs.clone(), run)?;
        for (place, end) in branch.ends.iter().enumerate() {
            let tally = match (delivered.len(), place) {
                (0, _) => Tally::Everything,
                (_, 0) => Tally::LateRejections,
                _ => Tally::Nothing,
            };
            delivered.push(end.attach(rows.clone(), run, tally));
        }
    }
    Ok(scope.concatenate(delivered))
}

pub(super) fn run(plan: &Plan, branches: &[Branch], watcher: Arc<dyn Watcher>, then: Then) -> Result<Report, Error> {
    let settings = Settings {
        spec: branches.iter().map(|branch| spec(branch, plan.source.is_endless())).collect(),
        version_1: branches.iter().map(version_1::branch).collect(),
    };
    let is_only_sink = branches.iter().flat_map(|branch| &branch.sinks).count() == 1;
    let result = Session::with(&plan.source, &plan.running, settings, watcher, |mut session| {
        let (mut opened, mut kept) = (Vec::new(), Vec::new());
        for branch in branches {
            if let Step::Counts { keep: Some(keep), .. } = &branch.step {
                session.forbid_resuming();
                kept.push(keep.clone());
            }
            opened.push(Opened::new(branch, &mut session, plan, is_only_sink)?);
        }
        session.on_restart = Box::new(move || kept.iter().for_each(|kept| drop(kept.take())));
        session.before_finish = Box::new(then);
        session.run(move |graphs, run| attach(graphs, run, &opened))
    });
    match result {
        // A reader that leaves is no failure, unless other sinks are left unfinished.
        Err(Error::Sink(sink::Error::Output(error))) if !is_only_sink => {
            Err(sink::Error::Output(std::io::Error::other(error.to_string())).into())
        }
        result => result,
    }
}
