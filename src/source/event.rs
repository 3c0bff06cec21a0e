//! The changes that a source can ask for, in order.

use serde::{Deserialize, Serialize};

use super::error::{Place, Rejection};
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

impl Event {
    /// The insert of a graph that comes from no file.
    pub fn insert(record: Record) -> Self {
        let origin = EventOrigin { place: Place::default(), index: record.index, text: None };
        Self { id: record.id.clone(), time: None, action: Action::Insert(Box::new(record)), origin }
    }
}

impl EventOrigin {
    pub(super) fn line(place: Place, index: u64, row: &[u8]) -> Self {
        Self { place, index, text: Some(row.to_vec()) }
    }

    pub fn rejection(&self, id: Option<String>, cause: String) -> Rejection {
        Rejection { place: self.place.clone(), index: self.index, id, cause, text: self.text.clone() }
    }
}
