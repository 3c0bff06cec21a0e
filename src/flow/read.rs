//! The source operator: takes chunks from the feed and parses them.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use timely::container::CapacityContainerBuilder;
use timely::dataflow::operators::generic::source;
use timely::dataflow::{ProbeHandle, Scope};
use timely::scheduling::Activator;

use super::{Batch, Flow, Graphs, Run};
use crate::source::{self, Chunk};

/// Lets the worker's loop run the operator when it has something to do, and sleep otherwise.
pub(super) struct Tap {
    run: Run,
    /// The frontier behind the sinks.
    probe: ProbeHandle<u64>,
    /// The position that the operator holds the frontier at.
    held: Cell<Option<u64>>,
    in_hand: Rc<()>,
    activator: OnceCell<Activator>,
}

impl Tap {
    pub fn new(run: Run, probe: ProbeHandle<u64>) -> Rc<Self> {
        Rc::new(Self { run, probe, held: Cell::new(Some(0)), in_hand: Rc::new(()), activator: OnceCell::new() })
    }

    /// timely has no back-pressure of its own. This is ours: reading runs at most a window ahead of the sinks.
    fn may_take(&self, position: u64) -> bool {
        let is_free = Rc::strong_count(&self.in_hand) == 1;
        is_free && self.run.feed().is_ready() && !self.probe.less_than(&position.saturating_sub(self.run.window()))
    }

    pub fn schedule(&self) {
        let position = self.run.feed().position();
        if (position != self.held.get() || position.is_some_and(|position| self.may_take(position)))
            && let Some(activator) = self.activator.get()
        {
            activator.activate();
        }
    }

    fn decode(&self, span: std::ops::Range<u64>, chunk: Chunk) -> Result<Batch<Graphs>, source::Error> {
        let mut decoded = chunk.decode()?;
        let (mut rejected, mut summary) = (std::mem::take(&mut decoded.rejected), std::mem::take(&mut decoded.summary));
        summary.rejected = rejected.len() as u64;
        if !self.run.options().reject && !rejected.is_empty() {
            return Err(Box::new(rejected.swap_remove(0)).into());
        }
        let data = Graphs { decoded, trees: Vec::new(), _in_hand: self.in_hand.clone() };
        Ok(Batch { span, data, rejected, summary })
    }
}

pub(super) fn read(scope: Scope<'_, u64>, tap: Rc<Tap>) -> Flow<'_, Graphs> {
    source::<_, CapacityContainerBuilder<_>, _, _>(scope, "Read", move |capability, info| {
        tap.activator.get_or_init(|| scope.activator_for(info.address));
        let mut capability = Some(capability);
        move |output| {
            let (run, feed) = (&tap.run, tap.run.feed());
            let Some(held) = &mut capability else { return };
            if feed.position().is_some_and(|position| tap.may_take(position)) {
                let taken = feed.take();
                // The others hold the frontier where the feed was.
                run.wake();
                if let Some((span, chunk)) = taken {
                    held.downgrade(&span.start);
                    match tap.decode(span.clone(), chunk) {
                        Ok(batch) => output.session(held).give_container(&mut vec![batch]),
                        Err(error) => run.fail(span.start, error.into()),
                    }
                }
            }
            tap.held.set(feed.position());
            match tap.held.get() {
                Some(position) => held.downgrade(&position),
                None => capability = None,
            }
        }
    })
}
