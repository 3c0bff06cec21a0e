//! Builds the dataflow of a job whose graphs go down several branches.

use std::sync::Arc;

use arrow_array::RecordBatch;
use serde_json::json;
use timely::dataflow::operators::Concatenate;

use super::session::Session;
use super::{Branch, Error, Plan, Report, Sink, Step, Then, Watcher};
use crate::flow::{
    BuildTrees, Classify, CountLabels, Delivered, Flow, Graphs, Rows, Run, Shared, Tally, TreeRows, WriteOut,
    map_batches,
};
use crate::sink::{self, Encoding, Folder, Outlet};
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
            Self::Classify { model, id } => {
                Stamp::new(Kind::Predictions, None, json!({"model": model.manifest().model, "id": id}))
            }
            Self::Read => Stamp::new(Kind::Rejections, None, ().into()),
        }
    }

    /// No rows, with the step's columns.
    fn empty(&self) -> Result<RecordBatch, Error> {
        Ok(match self {
            Self::Trees(_) => table::trees::batch(&[], &[]),
            Self::Counts { .. } => table::counts::batch(std::iter::empty()),
            Self::Classify { model, .. } => table::predictions::batch(model.classes(), &[]),
            Self::Read => table::rejections::batch(&[]),
        }?)
    }

    fn rows<'s>(&self, graphs: Flow<'s, Shared>, run: &Run) -> Result<Flow<'s, Rows>, Error> {
        Ok(match self {
            Self::Trees(trees) => graphs.tree_rows(run, *trees),
            Self::Counts { trees, leaves, keep } => graphs.count_labels(run, *trees, *leaves, keep.clone()),
            Self::Classify { model, .. } => graphs.classify(run, model)?,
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
    Bytes(Arc<dyn Outlet<Vec<u8>>>, Encoding),
}

impl End {
    fn open(sink: &Sink, step: &Step, session: &mut Session, is_only_sink: bool) -> Result<Self, Error> {
        let header = |encoding: &Encoding| Ok::<_, Error>(encoding.header(&step.empty()?.schema())?);
        Ok(match sink {
            Sink::Table(path) => Self::Table(session.table(path, step.stamp())?),
            Sink::DeadLetters(path) => Self::DeadLetters(session.table(path, Step::Read.stamp())?),
            Sink::File(path, encoding) => Self::Bytes(session.file(path, header(encoding)?)?, *encoding),
            Sink::StandardOutput(encoding) => Self::Bytes(session.printer(header(encoding)?, is_only_sink)?, *encoding),
            Sink::Kafka(topic) => Self::Bytes(session.kafka(topic)?, Encoding::Jsonl),
        })
    }

    fn attach<'s>(&self, rows: Flow<'s, Rows>, run: &Run, tally: Tally) -> Delivered<'s> {
        match self.clone() {
            Self::Table(folder) => rows.write_shards(run, tally, folder),
            Self::DeadLetters(folder) => rows.write_rejections(run, tally, folder),
            Self::Bytes(outlet, encoding) => {
                let bytes = map_batches(rows, "Encode", run, move |batch| {
                    let bytes = encoding.encode(&batch.data.0)?;
                    Ok(batch.with(bytes))
                });
                bytes.write_to(run, tally, outlet)
            }
        }
    }
}

/// What tells a branch's output from that of another.
fn describe(Branch { step, sinks }: &Branch) -> String {
    let Stamp { table, trees, settings, .. } = step.stamp();
    format!("{table:?} {trees:?} {settings} {:?};", sinks.iter().map(Sink::describe).collect::<Vec<_>>())
}

fn attach<'s>(graphs: Flow<'s, Graphs>, run: &Run, branches: &[(Step, Vec<End>)]) -> Result<Delivered<'s>, Error> {
    let (scope, mut graphs, mut built) = (graphs.scope(), graphs, Vec::new());
    for trees in branches.iter().filter_map(|(step, _)| step.trees()) {
        if !built.contains(&trees) {
            graphs = graphs.build_trees(run, trees);
            built.push(trees);
        }
    }
    let (graphs, mut delivered) = (graphs.share(run), Vec::new());
    for (step, ends) in branches {
        let rows = step.rows(graphs.clone(), run)?;
        for (place, end) in ends.iter().enumerate() {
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
    let settings: String = branches.iter().map(describe).collect();
    let is_only_sink = branches.iter().flat_map(|branch| &branch.sinks).count() == 1;
    let result = Session::with((&plan.source, &plan.running), &settings, watcher, |mut session| {
        let (mut opened, mut kept) = (Vec::new(), Vec::new());
        for Branch { step, sinks } in branches {
            if let Step::Counts { keep: Some(keep), .. } = step {
                session.forbid_resuming();
                kept.push(keep.clone());
            }
            let ends =
                sinks.iter().map(|sink| End::open(sink, step, &mut session, is_only_sink)).collect::<Result<_, _>>()?;
            opened.push((step.clone(), ends));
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
