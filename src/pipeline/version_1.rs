//! The texts whose hashes identify the jobs that version 1 of the commit record holds.
//!
//! That release took them from `Debug`. They are spelled out here, so that no rename can strand a stored job.

use serde_json::Value;

use super::plan::{Branch, Sink, Step};
use crate::choice::Choice;
use crate::flow::Asked;
use crate::flow::track::{Epochs, Similar, Tracking};
use crate::source::Connector;
use crate::tree::TreeSettings;

/// Every variant had the name of its choice, with a capital.
fn variant(choice: impl Choice) -> String {
    let (first, rest) = choice.name().split_at(1);
    first.to_uppercase() + rest
}

fn option(text: Option<String>) -> String {
    text.map_or("None".to_owned(), |text| format!("Some({text})"))
}

fn trees(TreeSettings { height, method, effort }: TreeSettings) -> String {
    format!("TreeSettings {{ height: {height}, method: {}, effort: {} }}", variant(method), variant(effort))
}

fn sinks(sinks: &[Sink]) -> String {
    let sink = |sink: &Sink| match sink {
        Sink::Table(_) => "table".to_owned(),
        Sink::DeadLetters(_) => "dead letters".to_owned(),
        Sink::File(_, encoding) => format!("file {}", variant(*encoding)),
        Sink::StandardOutput(encoding) => format!("output {}", variant(*encoding)),
        Sink::Kafka(topic) => format!("topic {}", topic.name),
    };
    format!("{:?}", sinks.iter().map(sink).collect::<Vec<_>>())
}

pub(super) fn branch(branch: &Branch) -> String {
    let step = match &branch.step {
        Step::Trees(settings) => format!("Trees Some({}) null", trees(*settings)),
        Step::Counts { trees: settings, leaves, .. } => {
            format!(r#"Counts Some({}) {{"leaves":"{}"}}"#, trees(*settings), leaves.name())
        }
        Step::Classify { model, id, asked: Asked::Predictions } => {
            format!(r#"Predictions None {{"id":"{id}","model":"{}"}}"#, model.manifest().model)
        }
        Step::Classify { .. } => "A step that version 1 did not have".to_owned(),
        Step::Read => "Rejections None null".to_owned(),
    };
    format!("{step} {};", sinks(&branch.sinks))
}

pub(super) fn tracking(tracking: &Tracking, model_id: Option<&str>, all: &[Sink]) -> String {
    let Epochs { events, time, wait } = tracking.epochs;
    let similar = |Similar { id, top }: &Similar| format!("Similar {{ id: {id:?}, top: {top} }}");
    format!(
        "{} {} Epochs {{ events: {events:?}, time: {time:?}, wait: {wait:?} }} {:?} {} {model_id:?} {}",
        trees(tracking.trees),
        variant(tracking.leaves),
        tracking.window,
        option(tracking.similar.as_ref().map(similar)),
        sinks(all),
    )
}

/// `None` if the source has an option that came later.
pub(super) fn source(connector: &Connector) -> Option<String> {
    let Some(options) = connector.options() else { return Some("kafka".to_owned()) };
    let Ok(Value::Object(given)) = serde_json::to_value(&options) else { return None };
    if !given.keys().all(|key| ["format", "third_column", "header", "events"].contains(&key.as_str())) {
        return None;
    }
    Some(format!(
        "{}ReadOptions {{ format: {}, third_column: {}, header: {:?}, events: {} }}",
        if matches!(connector, Connector::Watch(_)) { "watch " } else { "" },
        option(options.format.map(variant)),
        option(options.third_column.map(variant)),
        options.header,
        options.events,
    ))
}
