//! The inference operator.

use std::sync::Arc;

use arrow_array::{Float64Array, RecordBatch};
use arrow_schema::ArrowError;

use super::batch::map_batches;
use super::{Error, Flow, Rows, Run, Shared};
use crate::graph::Record;
use crate::model::{Input, Model};
use crate::table::embeddings::{self, Catalogue};
use crate::table::predictions::{self, Scored};
use crate::tree::Tree;

/// Extension trait for a stream of graphs.
pub trait Classify<'scope> {
    /// The rows of the predictions table. A graph that the model cannot take becomes a rejection. The operator keeps
    /// nothing of a graph, and a chunk is one batch for the model, whether it holds one graph or hundreds.
    fn classify(self, run: &Run, model: &Model) -> Result<Flow<'scope, Rows>, Error>;
}

impl<'scope> Classify<'scope> for Flow<'scope, Shared> {
    fn classify(self, run: &Run, model: &Model) -> Result<Flow<'scope, Rows>, Error> {
        answer(self, run, model, &Asked::Predictions)
    }
}

/// What is made of a model's scores for a graph.
#[derive(Clone)]
pub(crate) enum Asked {
    Predictions,
    /// Those, and how like the training graphs it is.
    WithSimilarity,
    Embedding,
    /// The `top` graphs of a catalogue whose embeddings are most like its own.
    Similar {
        catalogue: Arc<Catalogue>,
        top: usize,
    },
}

/// A graph that the model has scored.
struct Answered<'a> {
    record: &'a Record,
    tree: Option<&'a Tree>,
    scores: &'a [f64],
}

impl Asked {
    /// No rows, with the columns.
    pub fn empty(&self, model: &Model) -> Result<RecordBatch, ArrowError> {
        self.rows(model, &[])
    }

    fn rows(&self, model: &Model, graphs: &[Answered]) -> Result<RecordBatch, ArrowError> {
        let predictions = || {
            let rows: Vec<_> =
                graphs.iter().map(|graph| Scored { id: &graph.record.id, scores: graph.scores }).collect();
            predictions::batch(model.manifest(), &rows)
        };
        let records = || Vec::from_iter(graphs.iter().map(|graph| graph.record));
        let embeddings = || Vec::from_iter(graphs.iter().flat_map(|graph| graph.scores).map(|&score| score as f32));
        match self {
            Self::Predictions => predictions(),
            Self::WithSimilarity => {
                let similarity = |graph: &Answered| model.similarity(&graph.record.graph, graph.tree).unwrap_or(0.0);
                let similarities = Float64Array::from_iter_values(graphs.iter().map(similarity));
                predictions::with_column(&predictions()?, "similarity", similarities)
            }
            Self::Embedding => embeddings::batch(&records(), model.manifest().task.outputs(), embeddings()),
            Self::Similar { catalogue, top } => catalogue.similar(&records(), &embeddings(), *top),
        }
    }
}

/// [`Classify::classify`], with the rows that are `asked` for.
pub(crate) fn answer<'scope>(
    graphs: Flow<'scope, Shared>,
    run: &Run,
    model: &Model,
    asked: &Asked,
) -> Result<Flow<'scope, Rows>, Error> {
    let mut predictor = model.predictor()?;
    let model = model.clone();
    let asked = asked.clone();
    Ok(map_batches(graphs, "Classify", run, move |mut batch| {
        let decoded = &batch.data.decoded;
        let built = model.manifest().trees.iter().find_map(|&wanted| Some((wanted, batch.data.trees(wanted)?)));
        let inputs: Vec<_> = (decoded.records.iter().enumerate())
            .map(|(at, record)| Input { graph: &record.graph, tree: built.map(|(kind, trees)| (kind, &trees[at])) })
            .collect();
        let answers = predictor.predict(&inputs)?;

        let mut answered = Vec::with_capacity(answers.len());
        batch.summary.classes.clear();
        for (at, (answer, record)) in answers.iter().zip(&decoded.records).enumerate() {
            match answer {
                Ok(prediction) => {
                    if let Some(class) = model.classes().get(prediction.class) {
                        batch.summary.count_class(class, 1);
                    }
                    let tree = built.map(|(_, trees)| &trees[at]);
                    answered.push(Answered { record, tree, scores: &prediction.scores });
                }
                Err(unfit) => {
                    batch.summary.uncount(record);
                    batch.rejected.push(decoded.rejection(at, unfit.to_string()));
                }
            }
        }
        let rows = asked.rows(&model, &answered)?;
        Ok(batch.with(Rows(rows)))
    }))
}
