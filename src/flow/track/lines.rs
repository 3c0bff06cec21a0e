//! Epochs as JSON Lines: one for each graph that changed, and one when the most similar graphs did.

use serde::Serialize;

use super::Tracking;
use super::log::Logged;
use crate::flow::batch::map_batches;
use crate::flow::{Flow, Run};
use crate::model::ByName;

#[derive(Serialize)]
struct GraphLine<'a, P> {
    epoch: u64,
    id: &'a str,
    entropy: Option<f64>,
    /// With a model of one column of classes. Null where it has no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<Option<&'a str>>,
    /// With any other model, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    predictions: Option<Option<P>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<f64>,
}

#[derive(Serialize)]
struct SimilarLine<'a> {
    epoch: u64,
    similar: Vec<Neighbour<'a>>,
}

#[derive(Serialize)]
struct Neighbour<'a> {
    id: &'a str,
    similarity: f64,
}

fn push_line(text: &mut Vec<u8>, line: &impl Serialize) {
    serde_json::to_writer(&mut *text, line).expect("plain fields can be written to memory");
    text.push(b'\n');
}

pub(super) fn lines<'scope>(
    epochs: Flow<'scope, Vec<Logged>>,
    run: &Run,
    tracking: &Tracking,
) -> Flow<'scope, Vec<u8>> {
    let model = tracking.model.clone();
    map_batches(epochs, "Lines", run, move |mut batch| {
        let mut text = Vec::new();
        for logged in std::mem::take(&mut batch.data) {
            let (epoch, time) = (logged.epoch.number, logged.epoch.clock);
            for update in &logged.updates {
                let answer = update.scores[1].as_ref();
                let mut class = None;
                let mut predictions = None;
                match model.as_ref().map(|model| model.manifest()) {
                    Some(model) if model.classes.is_empty() => {
                        predictions = Some(answer.map(|(_, scores)| ByName(model.answers(scores))));
                    }
                    Some(model) => class = Some(answer.map(|&(class, _)| model.classes[class].as_str())),
                    None => {}
                }
                let entropy = update.entropy[1];
                let deleted = entropy.is_none();
                let line = GraphLine { epoch, id: &update.id.name, entropy, class, predictions, deleted, time };
                push_line(&mut text, &line);
            }
            if !logged.similar.is_empty() {
                let similar = logged
                    .ranking
                    .iter()
                    .map(|one| Neighbour { id: &one.name, similarity: one.similarity() })
                    .collect();
                push_line(&mut text, &SimilarLine { epoch, similar });
            }
        }
        Ok(batch.with(text))
    })
}
