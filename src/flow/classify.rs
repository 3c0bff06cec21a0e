//! The inference operator.

use super::batch::map_batches;
use super::{Error, Flow, Rows, Run, Shared};
use crate::model::{Input, Model};
use crate::table::predictions::{self, Scored};

/// Extension trait for a stream of graphs.
pub trait Classify<'scope> {
    /// The rows of the predictions table. A graph that the model cannot take becomes a rejection. The operator keeps
    /// nothing of a graph, and a chunk is one batch for the model, whether it holds one graph or hundreds.
    fn classify(self, run: &Run, model: &Model) -> Result<Flow<'scope, Rows>, Error>;
}

impl<'scope> Classify<'scope> for Flow<'scope, Shared> {
    fn classify(self, run: &Run, model: &Model) -> Result<Flow<'scope, Rows>, Error> {
        let (mut predictor, model) = (model.predictor()?, model.clone());
        Ok(map_batches(self, "Classify", run, move |mut batch| {
            let decoded = &batch.data.decoded;
            let built = model.manifest().trees.iter().find_map(|&wanted| Some((wanted, batch.data.trees(wanted)?)));
            let inputs: Vec<_> = (decoded.records.iter().enumerate())
                .map(|(at, record)| Input { graph: &record.graph, tree: built.map(|(kind, trees)| (kind, &trees[at])) })
                .collect();
            let answers = predictor.predict(&inputs)?;

            let mut rows = Vec::with_capacity(answers.len());
            batch.summary.classes.clear();
            for (at, answer) in answers.iter().enumerate() {
                match answer {
                    Ok(prediction) => {
                        if let Some(class) = model.classes().get(prediction.class) {
                            batch.summary.count_class(class, 1);
                        }
                        rows.push(Scored { id: &decoded.records[at].id, scores: &prediction.scores });
                    }
                    Err(unfit) => {
                        batch.summary.uncount(&decoded.records[at]);
                        batch.rejected.push(decoded.rejection(at, unfit.to_string()));
                    }
                }
            }
            let rows = predictions::batch(model.manifest(), &rows)?;
            Ok(batch.with(Rows(rows)))
        }))
    }
}
