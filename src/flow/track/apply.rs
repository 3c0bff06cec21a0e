//! The operator that holds the graphs.

use differential_dataflow::{AsCollection, VecCollection};
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;

use super::messages::{Change, GraphId, Label, Slab, Step};
use super::state::{Results, State};
use crate::flow::Run;

/// Changes, each with its epoch's time and its multiplicity.
pub(super) type Changes<'scope> = Stream<'scope, u64, Vec<(Change, u64, isize)>>;

/// Each graph's labels, as often as its tree has them.
pub(super) type Labels<'scope> = VecCollection<'scope, u64, (GraphId, Label)>;

#[derive(Default)]
struct Buffers {
    time: u64,
    changes: Vec<(Change, u64, isize)>,
    labels: Vec<((GraphId, Label), u64, isize)>,
}

impl Results for Buffers {
    fn change(&mut self, change: Change) {
        self.changes.push((change, self.time, 1));
    }

    fn label(&mut self, id: &GraphId, label: Label, diff: isize) {
        self.labels.push(((id.clone(), label), self.time, diff));
    }
}

/// Slabs come from one worker, and timely keeps one sender's messages in order, so each is applied as it arrives.
pub(super) fn apply<'scope>(
    slabs: Stream<'scope, u64, Vec<Slab>>,
    run: &Run,
    has_tables: bool,
    mut state: State,
) -> (Changes<'scope>, Labels<'scope>) {
    let run = run.clone();
    let mut operator = OperatorBuilder::new("Apply".to_owned(), slabs.scope());
    let mut input = operator.new_input(slabs, Exchange::new(|slab: &Slab| slab.worker as u64));
    let ((change_output, changes), (label_output, labels)) = (operator.new_output(), operator.new_output());
    let (mut change_output, mut label_output) = (OutputBuilder::from(change_output), OutputBuilder::from(label_output));
    operator.build(move |_| {
        let (mut buffers, mut rejected) = (Buffers::default(), Vec::new());
        move |_| {
            let (mut change_output, mut label_output) = (change_output.activate(), label_output.activate());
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
                label_output.session(&capability).give_iterator(buffers.labels.drain(..));
            });
        }
    });
    (changes, labels.as_collection())
}
