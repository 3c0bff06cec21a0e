//! The operator that collects all changes into whole epochs, in an order that does not depend on the workers.

use std::collections::BTreeMap;

use differential_dataflow::consolidation::consolidate;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;

use super::apply::Changes;
use super::messages::{Change, Epoch, GraphId, Label, Match, Saved, Update};
use crate::flow::{Batch, Flow, SHARD_SPAN};
use crate::source::Rejection;
use crate::table::Summary;

/// All that changed in one epoch. Each row comes with its `diff`.
#[derive(Default)]
pub(super) struct Logged {
    pub epoch: Epoch,
    pub updates: Vec<Update>,
    pub counts: Vec<((GraphId, Label, isize), isize)>,
    /// A label, its count, and the graphs that have it.
    pub totals: Vec<((Label, isize, isize), isize)>,
    pub similar: Vec<(Match, isize)>,
    pub saved: Vec<Saved>,
    rejected: Vec<(u64, Rejection)>,
}

impl Logged {
    fn add(&mut self, change: Change, diff: isize) {
        match change {
            Change::Epoch(epoch) => self.epoch = Epoch { events: self.epoch.events + epoch.events, ..*epoch },
            Change::Update(update) => self.updates.push(*update),
            Change::Rejected(position, rejection) => self.rejected.push((position, *rejection)),
            Change::Saved(saved) => self.saved.push(*saved),
            Change::Count { id, label, count } => self.counts.push(((id, label, count), diff)),
            Change::Total { label, count, graphs } => self.totals.push(((label, count, graphs), diff)),
            Change::Similar(one) => self.similar.push((one, diff)),
        }
    }

    fn finish(mut self, batch: &mut Batch<Vec<Self>>) {
        self.updates.sort_by_key(|update| update.position);
        self.saved.sort_by_key(|saved| saved.record.index);
        self.rejected.sort_by_key(|rejected| rejected.0);
        consolidate(&mut self.counts);
        consolidate(&mut self.totals);
        consolidate(&mut self.similar);
        batch.rejected.extend(self.rejected.drain(..).map(|rejected| rejected.1));
        let count =
            |missing: usize| self.updates.iter().filter(|update| update.entropy[missing].is_none()).count() as u64;
        batch.summary.graphs += count(0);
        batch.summary.deleted += count(1);
        batch.summary.events += self.epoch.events;
        batch.summary.epochs += u64::from(self.epoch.events > 0);
        batch.data.push(self);
    }
}

/// The first worker gets every epoch. A batch holds the epochs that finished together and belong in one shard.
pub(super) fn gather(changes: Changes<'_>) -> Flow<'_, Vec<Logged>> {
    let is_first = changes.scope().index() == 0;
    let exchange = Exchange::new(|_: &(Change, u64, isize)| 0);
    changes.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(exchange, "Log", move |capability, _| {
        let (mut capability, mut open) = (is_first.then_some(capability), BTreeMap::<u64, Logged>::new());
        move |(input, frontier), output| {
            input.for_each(|_, changes| {
                changes.drain(..).for_each(|(change, time, diff)| open.entry(time).or_default().add(change, diff));
            });
            let Some(held) = &mut capability else { return };
            let until = frontier.frontier().first().copied();
            let is_whole = |time: u64| until.is_none_or(|until| time < until);
            while let Some(start) = open.keys().next().copied().filter(|&time| is_whole(time)) {
                let mut batch =
                    Batch { span: start..start, data: Vec::new(), rejected: Vec::new(), summary: Summary::default() };
                let belongs = |time: u64| is_whole(time) && time / SHARD_SPAN == start / SHARD_SPAN;
                while let Some(entry) = open.first_entry().filter(|entry| belongs(*entry.key())) {
                    batch.span.end = entry.key() + 1;
                    entry.remove().finish(&mut batch);
                }
                held.downgrade(&start);
                output.session(held).give_container(&mut vec![batch]);
            }
            match until {
                Some(until) => held.downgrade(&until),
                None => capability = None,
            }
        }
    })
}
