//! Tracking one graph without a dataflow, for a caller that has the events one by one.

use super::messages::{Change, GraphId, Recount};
use super::state::{Results, State};
use super::tracking::{Epochs, Tracking};
use crate::graph::Record;
use crate::kernel::Leaves;
use crate::source::{Action, Event, read_event};
use crate::tree::{Tree, TreeSettings};

const ID: &str = "tracked";

/// Keeps one graph's tree current. An epoch ends whenever the tree is asked for.
pub struct Tracker {
    state: State,
    events: u64,
}

/// Nobody follows the changes.
impl Results for () {
    fn change(&mut self, _: Change) {}

    fn counts(&mut self, _: &GraphId, _: Vec<Recount>) {}
}

impl Tracker {
    /// Starts from the graph of `record`.
    pub fn new(record: Record, trees: TreeSettings) -> Self {
        let epochs = Epochs::default();
        let tracking = Tracking { trees, leaves: Leaves::default(), epochs, window: None, model: None, similar: None };
        let mut state = State::new(&tracking, 0).expect("only a model can fail");
        state.apply(0, Event::insert(Record { id: ID.into(), ..record })).expect("an insert is never rejected");
        Self { state, events: 0 }
    }

    /// Applies an edit that is written as `track` reads it, with any `id`. One that fails changes nothing.
    pub fn apply(&mut self, json: &str) -> Result<(), String> {
        let event = Event { id: ID.into(), ..read_event(json) };
        self.events += 1;
        match event.action {
            Action::Edit(_) => self.state.apply(self.events, event).map_err(|rejection| rejection.cause),
            Action::Invalid(cause) => Err(cause),
            _ => Err("it is no change to a node or an edge".into()),
        }
    }

    /// That of the present tree. It costs no more than the changes since the last call do.
    pub fn entropy(&mut self) -> f64 {
        self.close().entropy(ID).expect("the graph is never deleted")
    }

    /// Copies of the graph and its tree.
    pub fn present(&mut self) -> (Record, Tree) {
        self.close().present(ID).expect("the graph is never deleted")
    }

    fn close(&mut self) -> &mut State {
        self.state.close(false, &mut ()).expect("only a model can fail");
        &mut self.state
    }
}
