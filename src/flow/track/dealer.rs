//! Cuts events into epochs, and deals each epoch out to the workers that hold its graphs.

use serde::{Deserialize, Serialize};

use super::Tracking;
use super::messages::{Change, Epoch, GraphId, Slab, Step};
use super::window::{ListedGraphs, Row, Window};
use crate::graph::Record;
use crate::source::{Action, Event};

/// An epoch also ends after this many bytes of input, which bounds the memory that it waits in.
const MAX_EPOCH_BYTES: u64 = 64 << 20;

/// All that the dealer's work depends on, so that the same items always give the same epochs.
#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly all items are events")]
pub(super) enum Item {
    /// With its share of the input's bytes.
    Event(u64, Event),
    /// Ends the epoch for a reason that is not among the events.
    Close { save: bool },
    /// The shard before this position has ended.
    ShardEnd,
}

/// What a snapshot holds of the dealer.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Open {
    window: Window,
    /// Each graph of a timed table is inserted by its first row.
    listed: ListedGraphs,
    pub epoch: Epoch,
    /// The epoch's time: no earlier than its last event, and before the next.
    pub time: u64,
    bytes: u64,
    /// With their positions. No worker has seen them yet.
    events: Vec<(u64, Event)>,
    /// What has been rejected, and how many events were late.
    reports: Vec<Change>,
}

pub(super) struct Dealer {
    tracking: Tracking,
    pub open: Open,
    /// By worker, what has not been sent.
    steps: Vec<Vec<Step>>,
    /// The events among that, and its last time.
    pub unsent_events: u64,
    unsent_time: Option<u64>,
}

impl Dealer {
    pub fn new(tracking: &Tracking, workers: usize) -> Self {
        let steps = (0..workers).map(|_| Vec::new()).collect();
        Self { tracking: tracking.clone(), open: Open::default(), steps, unsent_events: 0, unsent_time: None }
    }

    pub fn take(&mut self, position: u64, item: Item) {
        match item {
            Item::Event(bytes, event) => self.take_event(position, bytes, event),
            Item::Close { save } => {
                self.open.time = position;
                self.close(save);
            }
            Item::ShardEnd => self.open.time = position,
        }
    }

    fn take_event(&mut self, position: u64, bytes: u64, Event { id, time, action, origin }: Event) {
        let limits = self.tracking.epochs;
        if let (Some(length), Some(time), Some(clock)) = (limits.time, time, self.open.epoch.clock)
            && (time / length).floor() > (clock / length).floor()
        {
            self.close(false);
        }
        let open = &mut self.open;
        (open.time, open.bytes) = (position, open.bytes + bytes);
        open.epoch.events += 1;
        if time.zip(open.epoch.clock).is_some_and(|(time, clock)| time < clock) {
            match open.reports.last_mut() {
                Some(Change::Late(count)) => *count += 1,
                _ => open.reports.push(Change::Late(1)),
            }
        }
        open.epoch.clock = time.into_iter().chain(open.epoch.clock).reduce(f64::max);

        let mut reject =
            |id, cause| open.reports.push(Change::Rejected(position, Box::new(origin.rejection(id, cause))));
        match action {
            Action::Save => return self.close(true),
            Action::Invalid(cause) => reject(Some(id).filter(|id| !id.is_empty()), cause),
            Action::Listed { ends, weight } => {
                let clock = open.epoch.clock.unwrap_or_default();
                let horizon = self.tracking.window.map(|length| clock - length);
                let event =
                    |id: &str, action| (position, Event { id: id.to_owned(), time, action, origin: origin.clone() });
                let (graph, is_new) = open.listed.number(&id);
                if is_new {
                    let empty = Record { id: id.clone(), node_names: Some(Vec::new()), ..Record::default() };
                    open.events.push(event(&id, Action::Insert(Box::new(empty))));
                }
                let edits = open.window.list(Row { graph, ends, weight, time: time.unwrap_or(clock) }, clock, horizon);
                for (graph, edit) in edits.map_err(|cause| reject(None, cause)).unwrap_or_default() {
                    open.events.push(event(open.listed.id(graph), Action::Edit(edit)));
                }
            }
            action => open.events.push((position, Event { id, time, action, origin })),
        }
        if limits.events == Some(open.epoch.events) || open.bytes >= MAX_EPOCH_BYTES {
            self.close(false);
        }
    }

    /// An epoch without events exists only to save the graphs, and takes no number.
    fn close(&mut self, save: bool) {
        let Open { epoch, time, .. } = self.open;
        if epoch.events == 0 && !save {
            return;
        }
        for (position, event) in self.open.events.drain(..) {
            let worker = GraphId::key_of(&event.id) % self.steps.len() as u64;
            self.steps[worker as usize].push(Step::Event(position, event));
        }
        for steps in self.steps.iter_mut().filter(|steps| save || matches!(steps.last(), Some(Step::Event(..)))) {
            steps.push(Step::Close { time, save });
        }
        let reports = self.open.reports.drain(..).chain([Change::Epoch(Box::new(Epoch { save, ..epoch }))]);
        self.steps[0].extend(reports.map(|change| Step::Report(time, change)));
        (self.unsent_events, self.unsent_time) = (self.unsent_events + epoch.events, Some(time));
        self.open.epoch = Epoch { number: epoch.number + u64::from(epoch.events > 0), events: 0, ..epoch };
        self.open.bytes = 0;
    }

    /// Has every worker store its graphs at `time`, beside this dealer's own `frame`.
    pub fn snapshot(&mut self, time: u64, frame: Vec<u8>) {
        self.steps[0].push(Step::Report(time, Change::Stored(frame)));
        self.steps.iter_mut().for_each(|steps| steps.push(Step::Store { time }));
        self.unsent_time = Some(time);
    }

    /// Hands a stored graph to the worker for its `key`.
    pub fn restore(&mut self, time: u64, key: u64, frame: Vec<u8>) {
        let worker = key % self.steps.len() as u64;
        self.steps[worker as usize].push(Step::Restore { time, frame });
        self.unsent_time = Some(time);
    }

    /// What is ready to be sent, and its last time.
    pub fn slabs(&mut self) -> Option<(u64, impl Iterator<Item = Slab>)> {
        self.unsent_events = 0;
        let steps = self.steps.iter_mut().map(std::mem::take).enumerate().filter(|(_, steps)| !steps.is_empty());
        Some((self.unsent_time.take()?, steps.map(|(worker, steps)| Slab { worker, steps })))
    }
}
