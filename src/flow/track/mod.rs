//! Keeps trees, counts and predictions current as graphs change.
//!
//! ```text
//! read ══► epochs ══► apply ─┬─► totals ──┬══► log
//!                            ├─► similar ─┤
//!                            └────────────┘
//! ```
//!
//! The first worker puts the events in order and cuts them into epochs. Each graph lives on one worker, which applies its
//! events and reports the difference once an epoch. Differential dataflow sums those differences. An epoch's time is the
//! position of its last event in the input, so the frontier means the same here as in every other flow.

mod apply;
mod dealer;
pub(crate) mod encoding;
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
mod tracker;
mod tracking;
mod window;

use std::sync::Arc;

use differential_dataflow::operators::CountTotal;
use timely::dataflow::operators::Concatenate;

use super::deliver::copy_rejections;
use super::{Delivered, Error, Flow, Graphs, Outgoing, Run, Tally, WriteOut, map_batches, send};
use crate::sink::{Folder, Messages, Outlet, StateFolder};
use messages::Change;
pub(crate) use rows::Log;
pub(crate) use tables::Tables;
pub use tracker::Tracker;
pub use tracking::{Epochs, Similar, Tracking};

/// Where the changes go.
#[derive(Clone)]
pub(crate) enum Logs {
    Tables(Tables),
    Printed(Arc<dyn Outlet>),
    Sent(Arc<dyn Messages>),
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
    let limited_from = state.map_or(0, |folder| history::end_of_version_1(folder, run.start()));
    let (changes, recounts) = apply::apply(slabs, run, has_tables, state::State::new(tracking, limited_from)?);
    let mut derived = Vec::new();
    if let Some(query) = &tracking.similar {
        derived.push(similar::most_similar(recounts.clone().counts(), query).map(Change::Similar).inner);
    }
    if has_tables {
        let totals = recounts.clone().totals().count_total();
        derived.push(totals.map(|(label, (count, graphs))| Change::Total { label, count, graphs }).inner);
        derived.push(recounts.changes());
    }
    let epochs = log::gather(changes.scope().concatenate(derived.into_iter().chain([changes])), run, state.cloned());
    let scope = epochs.scope();
    let (logged, letters) = match logs {
        Logs::Tables(tables) => {
            let (epochs, letters) = copy_rejections(epochs, run, dead_letters);
            (tables.write(epochs, run, tracking), letters)
        }
        Logs::Printed(outlet) => {
            let (lines, letters) = copy_rejections(lines::lines(epochs, run, tracking), run, dead_letters);
            (lines.write_to(run, Tally::Everything, outlet.clone()), letters)
        }
        Logs::Sent(receiver) => {
            let outgoing = map_batches(lines::lines(epochs, run, tracking), "Outgoing", run, |batch| {
                Ok(batch.map(|lines| Outgoing { lines, origins: Vec::new(), data: () }))
            });
            let (sent, letters) = copy_rejections(send(outgoing, run, vec![receiver.clone()]), run, dead_letters);
            (sent.count(run, Tally::Everything), letters)
        }
    };
    Ok(pace.follow(scope.concatenate(letters.into_iter().chain([logged]))))
}
