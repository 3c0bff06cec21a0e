//! The operator that collects all changes into whole epochs, in an order that does not depend on the workers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use differential_dataflow::consolidation::consolidate;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;

use super::apply::Changes;
use super::history::write_snapshot;
use super::messages::{Change, Epoch, GraphId, Label, Match, Recount, Saved, Update};
use crate::flow::{Batch, Flow, Run, SHARD_SPAN};
use crate::sink::StateFolder;
use crate::source::Rejection;
use crate::table::Summary;

/// All that changed in one epoch. Each row comes with its `diff`.
#[derive(Default)]
pub(super) struct Logged {
    pub epoch: Epoch,
    pub updates: Vec<Update>,
    pub counts: Vec<(GraphId, Vec<Recount>)>,
    /// A label, its count, and the graphs that have it.
    pub totals: Vec<((Label, isize, isize), isize)>,
    pub similar: Vec<(Match, isize)>,
    /// The most similar graphs after the epoch, if they have changed.
    pub ranking: Vec<Match>,
    pub saved: Vec<Saved>,
    stored: Vec<Vec<u8>>,
    rejected: Vec<(u64, Rejection)>,
    late: u64,
}

impl Logged {
    fn add(&mut self, change: Change, diff: isize) {
        match change {
            // The closing save may share its time with the last epoch.
            Change::Epoch(epoch) if self.epoch.events > 0 => {
                self.epoch = Epoch { number: self.epoch.number, events: self.epoch.events + epoch.events, ..*epoch };
            }
            Change::Epoch(epoch) => self.epoch = *epoch,
            Change::Update(update) => self.updates.push(*update),
            Change::Rejected(position, rejection) => self.rejected.push((position, *rejection)),
            Change::Saved(saved) => self.saved.push(*saved),
            Change::Stored(frame) => self.stored.push(frame),
            Change::Counts(id, recounts) => self.counts.push((id, recounts)),
            Change::Total { label, count, graphs } => self.totals.push(((label, count, graphs), diff)),
            Change::Late(count) => self.late += count,
            Change::Similar(one) => self.similar.push((one, diff)),
        }
    }

    fn rank(&mut self, ranking: &mut BTreeSet<Match>) {
        consolidate(&mut self.similar);
        for (one, diff) in &self.similar {
            _ = if *diff > 0 { ranking.insert(one.clone()) } else { ranking.remove(one) };
        }
        self.ranking.extend(ranking.iter().take_while(|_| !self.similar.is_empty()).cloned());
    }

    fn finish(mut self, batch: &mut Batch<Vec<Self>>) {
        self.updates.sort_by_key(|update| update.position);
        self.saved.sort_by_key(|saved| saved.since);
        self.rejected.sort_by_key(|rejected| rejected.0);
        self.counts.sort_by(|a, b| a.0.cmp(&b.0));
        consolidate(&mut self.totals);
        batch.rejected.extend(self.rejected.drain(..).map(|rejected| rejected.1));
        let count =
            |missing: usize| self.updates.iter().filter(|update| update.entropy[missing].is_none()).count() as u64;
        batch.summary.graphs += count(0);
        batch.summary.deleted += count(1);
        batch.summary.late += self.late;
        batch.summary.events += self.epoch.events;
        batch.summary.epochs += u64::from(self.epoch.events > 0);
        batch.data.push(self);
    }
}

/// The first worker gets every epoch. A batch holds the epochs that finished together and belong in one shard.
/// Epochs before the run's start are a replay, and have been logged already.
pub(super) fn gather<'scope>(
    changes: Changes<'scope>,
    run: &Run,
    state: Option<Arc<StateFolder>>,
) -> Flow<'scope, Vec<Logged>> {
    let (is_first, run, mut ranking) = (changes.scope().index() == 0, run.clone(), BTreeSet::new());
    let exchange = Exchange::new(|_: &(Change, u64, isize)| 0);
    changes.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(exchange, "Log", move |capability, _| {
        let (mut capability, mut open) = (is_first.then_some(capability), BTreeMap::<u64, Logged>::new());
        move |(input, frontier), output| {
            input.for_each(|_, changes| {
                changes.retain(|(change, time, _)| *time >= run.start() || matches!(change, Change::Similar(_)));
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
                    let (time, mut logged) = entry.remove_entry();
                    let frames = std::mem::take(&mut logged.stored);
                    if let Some(folder) = state.as_ref().filter(|_| !frames.is_empty()) {
                        write_snapshot(folder, time, &frames).unwrap_or_else(|error| run.fail(time, error.into()));
                    }
                    batch.span.end = time + 1;
                    logged.rank(&mut ranking);
                    logged.finish(&mut batch);
                }
                if start >= run.start() {
                    held.downgrade(&start);
                    output.session(held).give_container(&mut vec![batch]);
                }
            }
            match until {
                Some(until) => held.downgrade(&until),
                None => capability = None,
            }
        }
    })
}
