//! Keeps trees, counts and predictions current as graphs change.
//!
//! ```text
//! read ══► epochs ══► apply ─┬─► counts ─► totals ─┬══► log
//!                            │      └────► similar ┤
//!                            └─────────────────────┘
//! ```
//!
//! The first worker puts the events in order and cuts them into epochs. Each graph lives on one worker, which applies its
//! events and reports the difference once an epoch. Differential dataflow sums those differences. An epoch's time is the
//! position of its last event in the input, so the frontier means the same here as in every other flow.

mod apply;
mod dealer;
mod epochs;
mod history;
mod lines;
mod log;
mod messages;
mod rows;
mod shown;
mod similar;
mod state;
mod tables;
mod window;

use std::sync::Arc;
use std::time::Duration;

use differential_dataflow::operators::CountTotal;
use timely::dataflow::operators::Concatenate;

use super::deliver::copy_rejections;
use super::{Delivered, Error, Flow, Graphs, Run, Tally, WriteOut};
use crate::kernel::Leaves;
use crate::model::Model;
use crate::sink::{Folder, Outlet, StateFolder};
use crate::tree::TreeSettings;
use messages::Change;
pub(crate) use rows::Log;
pub(crate) use tables::Tables;

/// When an epoch ends. Any one of these is enough.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epochs {
    /// After this many events, rejected ones included.
    pub events: Option<u64>,
    /// Before the first event whose time reaches the next multiple of this.
    pub time: Option<f64>,
    /// This long after its first event arrived. It makes epochs depend on timing, so it is meant for pipes.
    pub wait: Option<Duration>,
}

impl Epochs {
    /// Without a `time`, what is not given has a default.
    pub fn new(events: Option<u64>, time: Option<f64>, wait: Option<Duration>) -> Self {
        let (default_events, default_wait) = time.is_none().then_some((10_000, Duration::from_millis(500))).unzip();
        Self { events: events.or(default_events), time, wait: wait.or(default_wait) }
    }
}

/// A standing query for the `top` graphs that are most like the graph `id`.
#[derive(Clone, Debug)]
pub struct Similar {
    pub id: String,
    pub top: usize,
}

/// What to keep current.
#[derive(Clone)]
pub struct Tracking {
    pub trees: TreeSettings,
    pub leaves: Leaves,
    pub epochs: Epochs,
    /// How long an edge of a timed list lasts after its latest listing.
    pub window: Option<f64>,
    pub model: Option<Model>,
    pub similar: Option<Similar>,
}

/// Where the changes go.
#[derive(Clone)]
pub(crate) enum Logs {
    Tables(Tables),
    Printed(Arc<dyn Outlet<Vec<u8>>>),
}

/// Attaches the whole of tracking. With a `state` folder, it can be taken up at any commit.
pub(crate) fn track<'scope>(
    graphs: Flow<'scope, Graphs>,
    run: &Run,
    tracking: &Tracking,
    (logs, dead_letters): (&Logs, Option<Arc<Folder>>),
    state: Option<&Arc<StateFolder>>,
) -> Result<Delivered<'scope>, Error> {
    let has_tables = matches!(logs, Logs::Tables(_));
    let pace = epochs::Pace::default();
    let slabs = epochs::cut(graphs, run, tracking, state.cloned(), pace.clone())?;
    let (changes, labels) = apply::apply(slabs, run, tracking, has_tables)?;
    let mut derived = Vec::new();
    if has_tables || tracking.similar.is_some() {
        let counts = labels.clone().count_total();
        if let Some(query) = &tracking.similar {
            derived.push(similar::most_similar(labels, counts.clone(), query).map(Change::Similar).inner);
        }
        if has_tables {
            let totals = counts.clone().explode(|((_, label), count)| Some((label, (count, 1isize)))).count_total();
            derived.push(totals.map(|(label, (count, graphs))| Change::Total { label, count, graphs }).inner);
            derived.push(counts.map(|((id, label), count)| Change::Count { id, label, count }).inner);
        }
    }
    let epochs = log::gather(changes.scope().concatenate(derived.into_iter().chain([changes])), run, state.cloned());
    let (epochs, letters) = copy_rejections(epochs, run, dead_letters);
    let scope = epochs.scope();
    let logged = match logs {
        Logs::Tables(tables) => tables.write(epochs, run, tracking),
        Logs::Printed(outlet) => lines::lines(epochs, run, tracking).write_to(run, Tally::Everything, outlet.clone()),
    };
    Ok(pace.follow(scope.concatenate(letters.into_iter().chain([logged]))))
}
