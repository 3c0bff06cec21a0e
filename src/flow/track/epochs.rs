//! The operator that puts events in order, cuts them into epochs and deals them out by graph.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Instant;

use timely::container::CapacityContainerBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::Operator;
use timely::scheduling::Activator;

use super::messages::{Change, Epoch, GraphId, Slab, Step};
use super::window::Window;
use super::{Epochs, Tracking};
use crate::flow::batch::map_batches;
use crate::flow::{Batch, Delivered, Flow, Graphs, Run};
use crate::graph::Record;
use crate::source::{Action, Event};
use crate::table::Summary;

/// An epoch also ends after this many bytes of input, which bounds the memory that it waits in.
const MAX_EPOCH_BYTES: u64 = 64 << 20;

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

/// The epoch that is taking events.
struct Open {
    bytes: u64,
    /// Its time: no earlier than its last event, and before the next.
    last: u64,
    began: Instant,
    /// By worker.
    steps: Vec<Vec<Step>>,
    rejected: Vec<Change>,
}

struct Dealer {
    limits: Epochs,
    window: Window,
    /// The graph of the timed list is inserted by its first row.
    has_listed: bool,
    epoch: Epoch,
    open: Open,
    /// By worker, the closed epochs that have not been sent, and their events and last time.
    closed: Vec<Vec<Step>>,
    closed_events: u64,
    closed_time: Option<u64>,
}

impl Dealer {
    fn take(&mut self, position: u64, bytes: u64, event: Event) {
        let Event { id, time, action, origin } = event;
        if let (Some(length), Some(time), Some(clock)) = (self.limits.time, time, self.epoch.clock)
            && (time / length).floor() > (clock / length).floor()
        {
            self.open.last = self.open.last.max(position - 1);
            self.close(false);
        }
        if self.epoch.events == 0 {
            (self.open.bytes, self.open.began) = (0, Instant::now());
        }
        (self.open.last, self.open.bytes) = (position, self.open.bytes + bytes);
        self.epoch.events += 1;
        self.epoch.clock = time.into_iter().chain(self.epoch.clock).reduce(f64::max);

        let workers = self.open.steps.len() as u64;
        let steps = &mut self.open.steps[(GraphId::key_of(&id) % workers) as usize];
        let mut reject =
            |id, cause| self.open.rejected.push(Change::Rejected(position, Box::new(origin.rejection(id, cause))));
        match action {
            Action::Save => return self.close(true),
            Action::Invalid(cause) => reject(Some(id).filter(|id| !id.is_empty()), cause),
            Action::Listed { ends, weight } => {
                let (mut edits, clock) = (Vec::new(), self.epoch.clock.unwrap_or_default());
                self.window
                    .list(ends, weight, time.unwrap_or(clock), clock, &mut edits)
                    .unwrap_or_else(|cause| reject(None, cause));
                let new = || {
                    Action::Insert(Box::new(Record {
                        id: id.clone(),
                        node_names: Some(Vec::new()),
                        ..Record::default()
                    }))
                };
                let actions = (!std::mem::replace(&mut self.has_listed, true))
                    .then(new)
                    .into_iter()
                    .chain(edits.into_iter().map(Action::Edit));
                steps.extend(actions.map(|action| {
                    Step::Event(position, Event { id: id.clone(), time, action, origin: origin.clone() })
                }));
            }
            action => steps.push(Step::Event(position, Event { id, time, action, origin })),
        }
        if self.limits.events == Some(self.epoch.events) || self.open.bytes >= MAX_EPOCH_BYTES {
            self.close(false);
        }
    }

    /// An epoch without events exists only to save the state.
    fn close(&mut self, save: bool) {
        if self.epoch.events == 0 && !save {
            return;
        }
        let time = self.open.last;
        for (closed, steps) in
            self.closed.iter_mut().zip(&mut self.open.steps).filter(|(_, steps)| save || !steps.is_empty())
        {
            closed.append(steps);
            closed.push(Step::Close { time, save });
        }
        let epoch = Change::Epoch(Box::new(Epoch { save, ..self.epoch }));
        self.closed[0].extend(self.open.rejected.drain(..).chain([epoch]).map(|change| Step::Report(time, change)));
        self.closed_events += self.epoch.events;
        self.closed_time = Some(time);
        (self.epoch.number, self.epoch.events) = (self.epoch.number + 1, 0);
    }
}

pub(super) fn cut<'scope>(
    graphs: Flow<'scope, Graphs>,
    run: &Run,
    tracking: &Tracking,
    pace: Pace,
) -> Stream<'scope, u64, Vec<Slab>> {
    let events = map_batches(graphs, "Events", run, |mut batch| {
        let events = std::mem::take(&mut batch.data.decoded).into_events(std::mem::take(&mut batch.rejected));
        Ok(batch.with(events))
    });
    let (scope, run) = (events.scope(), run.clone());
    let by_worker = || (0..scope.peers()).map(|_| Vec::new()).collect();
    let mut dealer = Dealer {
        limits: tracking.epochs,
        window: Window::new(tracking.window),
        has_listed: false,
        epoch: Epoch::default(),
        open: Open { bytes: 0, last: 0, began: Instant::now(), steps: by_worker(), rejected: Vec::new() },
        closed: by_worker(),
        closed_events: 0,
        closed_time: None,
    };
    let exchange = Exchange::new(|_: &Batch<Vec<Event>>| 0);
    events.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(exchange, "Epochs", move |capability, info| {
        pace.0.1.get_or_init(|| scope.activator_for(info.address.clone()));
        let alarm = scope.activator_for(info.address);
        let mut capability = (scope.index() == 0).then_some(capability);
        let (mut waiting, mut next) = (BTreeMap::new(), 0);
        let (mut ready, mut under_way, mut alarm_for) = (VecDeque::new(), VecDeque::new(), None);
        move |(input, frontier), output| {
            input.for_each(|_, batches| waiting.extend(batches.drain(..).map(|batch| (batch.span.start, batch))));
            let Some(held) = &mut capability else { return };
            while let Some(first) =
                waiting.first_entry().filter(|first| *first.key() == next || !frontier.less_than(first.key()))
            {
                let Batch { span, data, summary, .. } = first.remove();
                run.report(&Summary { notes: summary.notes, ..Summary::default() }, &[]);
                next = span.end;
                if run.is_sound_through(span.start) {
                    let bytes = (span.end - span.start) / data.len().max(1) as u64;
                    ready.extend(
                        (span.start..).zip(data).map(|(position, event)| (position.min(span.end - 1), bytes, event)),
                    );
                }
            }
            // A silent pipe's position moves on, to end its shards.
            next = next.max(frontier.frontier().first().copied().unwrap_or(0));
            under_way.retain(|&time| time >= pace.0.0.get());
            let mut ended = false;
            while under_way.len() < SLABS_UNDER_WAY && !ended {
                while dealer.closed_events < SLAB_EVENTS
                    && let Some((position, bytes, event)) = ready.pop_front()
                {
                    dealer.take(position, bytes, event);
                }
                let is_late = |wait| dealer.epoch.events > 0 && dealer.open.began.elapsed() >= wait;
                ended = ready.is_empty() && frontier.is_empty();
                if ended {
                    dealer.open.last = next;
                    dealer.close(true);
                } else if dealer.limits.wait.is_some_and(is_late) {
                    dealer.close(false);
                }
                let Some(time) = dealer.closed_time.take() else { break };
                let slabs =
                    dealer.closed.iter_mut().map(std::mem::take).enumerate().filter(|(_, steps)| !steps.is_empty());
                output.session(held).give_iterator(slabs.map(|(worker, steps)| Slab { worker, steps }));
                held.downgrade(&time);
                dealer.closed_events = 0;
                under_way.push_back(time);
            }
            match (dealer.epoch.events, dealer.limits.wait) {
                _ if ended => capability = None,
                (0, _) => held.downgrade(&ready.front().map_or(next, |event| event.0)),
                (_, wait) => {
                    // An open epoch must not hold the reading back, or it would never get its last event.
                    dealer.open.last = dealer.open.last.max(ready.front().map_or(next, |event| event.0) - 1);
                    held.downgrade(&dealer.open.last);
                    if let Some(wait) =
                        wait.filter(|_| alarm_for.replace(dealer.epoch.number) != Some(dealer.epoch.number))
                    {
                        alarm.activate_after(wait.saturating_sub(dealer.open.began.elapsed()));
                    }
                }
            }
        }
    })
}
