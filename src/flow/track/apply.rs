//! The operator that holds the graphs.

use differential_dataflow::{AsCollection, VecCollection};
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::dataflow::operators::vec::Map;

use super::messages::{Change, GraphId, Label, Recount, Slab, Step};
use super::state::{Results, State};
use crate::flow::Run;

/// Changes, each with its epoch's time and its multiplicity.
pub(super) type Changes<'scope> = Stream<'scope, u64, Vec<(Change, u64, isize)>>;

/// How often each graph's tree has each label.
pub(super) type Counts<'scope> = VecCollection<'scope, u64, ((GraphId, Label), isize)>;

/// Each label, with the difference in its count and in the graphs that have it.
pub(super) type Totals<'scope> = VecCollection<'scope, u64, Label, (isize, isize)>;

/// The changes in one graph's counts, at an epoch's time.
type Recounted = (GraphId, Vec<Recount>, u64);

/// The same changes, for each of their uses.
#[derive(Clone)]
pub(super) struct Recounts<'scope>(Stream<'scope, u64, Vec<Recounted>>);

impl<'scope> Recounts<'scope> {
    pub fn changes(self) -> Changes<'scope> {
        self.0.map(|(id, recounts, time)| (Change::Counts(id, recounts), time, 1))
    }

    pub fn counts(self) -> Counts<'scope> {
        let rows = |(id, recounts, time): Recounted| {
            let rows = recounts.into_iter().flat_map(|one| one.rows().map(move |row| (one.label, row)));
            rows.map(move |(label, (count, diff))| (((id.clone(), label), count as isize), time, diff))
        };
        self.0.flat_map(rows).as_collection()
    }

    pub fn totals(self) -> Totals<'scope> {
        let differences = |(_, recounts, time): Recounted| {
            recounts.into_iter().map(move |Recount { label, counts }| {
                let [before, now] = counts.map(|count| count as isize);
                (label, time, (now - before, now.signum() - before.signum()))
            })
        };
        self.0.flat_map(differences).as_collection()
    }
}

#[derive(Default)]
struct Buffers {
    time: u64,
    changes: Vec<(Change, u64, isize)>,
    recounts: Vec<Recounted>,
}

impl Results for Buffers {
    fn change(&mut self, change: Change) {
        self.changes.push((change, self.time, 1));
    }

    fn counts(&mut self, id: &GraphId, recounts: Vec<Recount>) {
        self.recounts.push((id.clone(), recounts, self.time));
    }
}

/// Slabs come from one worker, and timely keeps one sender's messages in order, so each is applied as it arrives.
pub(super) fn apply<'scope>(
    slabs: Stream<'scope, u64, Vec<Slab>>,
    run: &Run,
    has_tables: bool,
    mut state: State,
) -> (Changes<'scope>, Recounts<'scope>) {
    let run = run.clone();
    let mut operator = OperatorBuilder::new("Apply".to_owned(), slabs.scope());
    let mut input = operator.new_input(slabs, Exchange::new(|slab: &Slab| slab.worker as u64));
    let ((change_output, changes), (count_output, recounts)) = (operator.new_output(), operator.new_output());
    let (mut change_output, mut count_output) = (OutputBuilder::from(change_output), OutputBuilder::from(count_output));
    operator.build(move |_| {
        let (mut buffers, mut rejected) = (Buffers::default(), Vec::new());
        move |_| {
            let (mut change_output, mut count_output) = (change_output.activate(), count_output.activate());
            input.for_each(|capability, slabs: &mut Vec<Slab>| {
                for step in slabs.drain(..).flat_map(|slab| slab.steps) {
                    match step {
                        Step::Event(position, event) => {
                            rejected
                                .extend(state.apply(position, event).err().map(|why| Change::Rejected(position, why)));
                        }
                        Step::Close { time, save } => {
                            buffers.time = time;
                            rejected.drain(..).for_each(|change| buffers.change(change));
                            state.close(has_tables, &mut buffers).unwrap_or_else(|error| run.fail(time, error.into()));
                            if save && has_tables {
                                state.save(&mut buffers);
                            }
                        }
                        Step::Store { time } => {
                            buffers.time = time;
                            state.store(&mut buffers);
                        }
                        Step::Restore { time, frame } => {
                            buffers.time = time;
                            state.restore(&frame, &mut buffers);
                        }
                        Step::Report(time, change) => buffers.changes.push((change, time, 1)),
                    }
                }
                change_output.session(&capability).give_iterator(buffers.changes.drain(..));
                count_output.session(&capability).give_iterator(buffers.recounts.drain(..));
            });
        }
    });
    (changes, Recounts(recounts))
}
