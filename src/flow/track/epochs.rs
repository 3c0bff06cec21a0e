//! The operator that puts events in order and feeds them to the dealer, as fast as the sinks take the results.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use timely::container::CapacityContainerBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::Operator;
use timely::scheduling::Activator;

use super::Tracking;
use super::dealer::{Dealer, Item};
use super::history::History;
use super::messages::Slab;
use crate::flow::batch::map_batches;
use crate::flow::in_order::InOrder;
use crate::flow::{Batch, Delivered, Error, Flow, Graphs, Run, SHARD_SPAN};
use crate::sink::{self, StateFolder};
use crate::source::Event;
use crate::table::Summary;

/// Short epochs travel together until they have this many events, and this many such slabs are under way at once. An
/// event can become a hundred rows, so the window on reading is far too wide to bound them.
const SLAB_EVENTS: u64 = 512;
const SLABS_UNDER_WAY: usize = 3;

/// Tells this operator how far the sinks have come.
#[derive(Clone, Default)]
pub(super) struct Pace(Rc<(Cell<u64>, OnceCell<Activator>)>);

impl Pace {
    pub fn follow(self, delivered: Delivered<'_>) -> Delivered<'_> {
        delivered.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(Pipeline, "Pace", |_, _| {
            move |(_, frontier), _| {
                let time = frontier.frontier().first().copied().unwrap_or(u64::MAX);
                if self.0.0.replace(time) != time {
                    self.0.1.get().inspect(|activator| activator.activate());
                }
            }
        })
    }
}

/// The first worker's queue of items. An event's position is past the start of its chunk, which leaves the first position
/// of a shard to the epoch that was open when the shard before it ended.
struct Queue {
    run: Run,
    dealer: Dealer,
    history: Option<History>,
    /// All input before its next position is in `ready`, or dealt.
    batches: InOrder<Vec<Event>>,
    ready: VecDeque<(u64, Item)>,
    /// The shard that has items and no end yet.
    shard: Option<u64>,
    has_ended: bool,
    wait: Option<Duration>,
    /// The number of the open epoch, and when it was first seen to be waiting.
    began: Option<(u64, Instant)>,
}

impl Queue {
    fn push(&mut self, position: u64, item: Item) {
        self.shard = Some(position / SHARD_SPAN);
        self.ready.push_back((position, item));
    }

    fn reach(&mut self, position: u64) {
        let end = |shard: u64| (shard + 1) * SHARD_SPAN;
        self.ready
            .extend(self.shard.take_if(|shard| end(*shard) <= position).map(|shard| (end(shard), Item::ShardEnd)));
        self.batches.next = self.batches.next.max(position);
    }

    /// Ends the epoch at a position that may be in a shard without input.
    fn close(&mut self, position: u64, save: bool) {
        self.run.feed().cover(position);
        self.push(position, Item::Close { save });
    }

    /// Queues what is next in order. No more input can come before `frontier`, and none at all without one.
    fn fill(&mut self, frontier: Option<u64>) -> Result<(), sink::Error> {
        if let Some(history) = self.history.as_mut().filter(|history| history.is_replaying()) {
            return history.replay(&mut self.ready);
        }
        while let Some(Batch { span, data, summary, .. }) = self.batches.pop(frontier) {
            self.run.report(&Summary { notes: summary.notes, columns: summary.columns, ..Summary::default() }, &[]);
            self.reach(span.start);
            self.shard = Some(span.start / SHARD_SPAN);
            let bytes = (span.end - span.start) / data.len().max(1) as u64;
            let items =
                (span.start + 1..).zip(data).map(|(at, event)| (at.min(span.end - 1), Item::Event(bytes, event)));
            self.ready.extend(items.filter(|_| self.run.is_sound_through(span.start)));
        }
        match frontier {
            Some(frontier) => self.reach(frontier),
            None if std::mem::replace(&mut self.has_ended, true) => {}
            None => {
                // An interrupted run leaves the epoch open if it can be taken up, so that its output is an undisturbed run's.
                if self.run.is_exhausted() || self.history.is_none() || self.wait.is_some() {
                    self.close(self.batches.next, true);
                }
                // Nothing follows the end of a file, so no snapshot is wanted there.
                self.shard.take_if(|_| self.run.is_exhausted() && self.run.feed().is_file());
                self.reach(u64::MAX);
            }
        }
        if self.ready.is_empty() && self.time_left().is_some_and(|left| left.is_zero()) {
            let position = self.position().unwrap_or(self.batches.next);
            self.close(position, false);
        }
        Ok(())
    }

    /// How long the open epoch may still wait.
    fn time_left(&mut self) -> Option<Duration> {
        let (epoch, wait) = (self.dealer.open.epoch, self.wait.filter(|_| self.dealer.open.epoch.events > 0)?);
        self.began.take_if(|began| began.0 != epoch.number);
        Some(wait.saturating_sub(self.began.get_or_insert_with(|| (epoch.number, Instant::now())).1.elapsed()))
    }

    /// Deals items until a slab is full or none is left.
    fn deal(&mut self, frontier: Option<u64>) -> Result<(), sink::Error> {
        while self.dealer.unsent_events < SLAB_EVENTS {
            if self.ready.is_empty() {
                self.fill(frontier)?;
            }
            match (self.ready.pop_front(), &mut self.history) {
                (None, _) => break,
                (Some((position, item)), Some(history)) => history.pass(position, item, &mut self.dealer)?,
                (Some((position, item)), None) => self.dealer.take(position, item),
            }
        }
        Ok(())
    }

    /// The earliest time of anything that is still to be dealt.
    fn position(&mut self) -> Option<u64> {
        let is_replaying = self.history.as_ref().is_some_and(History::is_replaying);
        let open = &mut self.dealer.open;
        let coming = match self.ready.front() {
            Some((position, Item::ShardEnd)) => position - 1,
            Some((position, _)) => *position,
            None if is_replaying => return Some(open.time),
            None if self.has_ended => return None,
            None => self.batches.next,
        };
        // An open epoch must not hold the reading back, or it would never get its last event.
        open.time = if open.epoch.events > 0 { open.time.max(coming.saturating_sub(1)) } else { coming };
        Some(open.time)
    }
}

pub(super) fn cut<'scope>(
    graphs: Flow<'scope, Graphs>,
    run: &Run,
    tracking: &Tracking,
    state: Option<Arc<StateFolder>>,
    pace: Pace,
) -> Result<Stream<'scope, u64, Vec<Slab>>, Error> {
    let events = map_batches(graphs, "Events", run, |mut batch| {
        let events = std::mem::take(&mut batch.data.decoded).into_events(std::mem::take(&mut batch.rejected));
        Ok(batch.with(events))
    });
    let scope = events.scope();
    let mut dealer = Dealer::new(tracking, scope.peers());
    let history = state.filter(|_| scope.index() == 0).map(|folder| History::open(folder, run.start(), &mut dealer));
    let mut queue = Queue {
        run: run.clone(),
        history: history.transpose()?,
        dealer,
        batches: InOrder::starting_at(run.start()),
        ready: VecDeque::new(),
        shard: None,
        has_ended: false,
        wait: tracking.epochs.wait,
        began: None,
    };
    let exchange = Exchange::new(|_: &Batch<Vec<Event>>| 0);
    Ok(events.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(exchange, "Epochs", move |capability, info| {
        pace.0.1.get_or_init(|| scope.activator_for(info.address.clone()));
        let (alarm, mut alarm_for) = (scope.activator_for(info.address), None);
        let (mut capability, mut under_way) = ((scope.index() == 0).then_some(capability), VecDeque::new());
        move |(input, frontier), output| {
            input.for_each(|_, batches| queue.batches.receive(batches));
            let Some(held) = &mut capability else { return };
            under_way.retain(|&time| time >= pace.0.0.get());
            while under_way.len() < SLABS_UNDER_WAY {
                if let Err(error) = queue.deal(frontier.frontier().first().copied()) {
                    queue.run.fail(0, error.into());
                    capability = None;
                    return;
                }
                let Some((time, slabs)) = queue.dealer.slabs() else { break };
                output.session(held).give_iterator(slabs);
                held.downgrade(&time);
                under_way.push_back(time);
            }
            match queue.position() {
                Some(position) => held.downgrade(&position),
                None => capability = None,
            }
            if let Some(left) = queue.time_left().filter(|_| alarm_for != queue.began) {
                alarm.activate_after(left);
                alarm_for = queue.began;
            }
        }
    }))
}
