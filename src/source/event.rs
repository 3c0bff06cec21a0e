//! The changes that a source can ask for, in order.

use arrow_cast::parse::string_to_timestamp_nanos;
use serde::{Deserialize, Serialize};

use super::error::quote;
use super::{Decoded, Place, Rejection, numbers};
use crate::graph::{Edit, Record};

#[derive(Serialize, Deserialize)]
pub(crate) struct Event {
    /// The graph's. Empty where there is none.
    pub id: String,
    pub time: Option<f64>,
    pub action: Action,
    pub origin: EventOrigin,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Action {
    /// Replaces any graph with the same id.
    Insert(Box<Record>),
    Delete,
    Edit(Edit),
    /// A row of a timed edge list.
    Listed {
        ends: [String; 2],
        weight: Option<f64>,
    },
    /// Asks for the present graphs to be written.
    Save,
    /// What cannot be read, with the cause. It keeps its place among the events.
    Invalid(String),
}

/// Where an event stood, for when it is rejected.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct EventOrigin {
    pub place: Place,
    pub index: u64,
    pub text: Option<Vec<u8>>,
}

impl EventOrigin {
    pub(super) fn line(place: Place, index: u64, row: &[u8]) -> Self {
        Self { place, index, text: Some(row.to_vec()) }
    }

    pub fn rejection(&self, id: Option<String>, cause: String) -> Rejection {
        Rejection { place: self.place.clone(), index: self.index, id, cause, text: self.text.clone() }
    }
}

/// A number in any unit, or an ISO 8601 date as seconds since 1970.
pub(super) fn parse_time(field: &[u8]) -> Result<f64, String> {
    let date = || Some(string_to_timestamp_nanos(str::from_utf8(field).ok()?).ok()? as f64 / 1e9);
    let time = numbers::real(field).ok().filter(|time| time.is_finite()).or_else(date);
    time.ok_or_else(|| format!("the time {} is neither a number nor a date such as 2024-05-31T08:00:00", quote(field)))
}

impl Decoded {
    /// The chunk's events, its graphs as inserts and what was `rejected` of it, in source order.
    pub(crate) fn into_events(mut self, rejected: Vec<Rejection>) -> Vec<Event> {
        let event = |Rejection { place, index, id, text, .. }, action| Event {
            id: id.unwrap_or_default(),
            time: None,
            action,
            origin: EventOrigin { place, index, text },
        };
        let origins: Vec<_> = (0..self.records.len()).map(|at| self.rejection(at, String::new())).collect();
        let inserts = origins
            .into_iter()
            .zip(self.records)
            .map(|(origin, record)| event(origin, Action::Insert(Box::new(record))));
        self.events.extend(inserts);
        self.events.extend(
            rejected
                .into_iter()
                .map(|mut one| (Action::Invalid(std::mem::take(&mut one.cause)), one))
                .map(|(action, one)| event(one, action)),
        );
        self.events.sort_by_key(|event| event.origin.index);
        self.events
    }
}
