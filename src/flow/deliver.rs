//! The operators that end a flow: batches reach their sink in input order.

use std::sync::Arc;

use timely::ExchangeData;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::core::OkErr;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{CapabilitySet, Operator};

use super::batch::map_batches;
use super::in_order::InOrder;
use super::{Batch, Delivered, Error, Flow, Gathered, Rows, Run, SHARD_SPAN};
use crate::sink::{Folder, Outlet, ShardWriter};
use crate::source::Rejection;
use crate::table::{Summary, rejections};

/// What a sink reports to the run, so that nothing is reported twice when a flow has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    Everything,
    /// The graphs that were read well and rejected later.
    LateRejections,
    Nothing,
}

/// Where batches go, in order. Each worker has one.
pub(super) trait Sink<T> {
    /// What it gives to later operators.
    type Passed: 'static;

    fn write(&mut self, shard: u64, batch: Batch<T>) -> Result<Option<Self::Passed>, Error>;

    /// The shard has had its last batch. This returns once it is safe from a crash.
    fn close(&mut self) -> Result<(), Error>;
}

/// Where batches end up.
trait End<T> {
    fn write(&mut self, shard: u64, batch: Batch<T>) -> Result<(), Error>;

    fn close(&mut self) -> Result<(), Error>;
}

/// Tells the run of each batch that reaches `end`.
struct Reporting<E> {
    run: Run,
    tally: Tally,
    end: E,
}

impl<T, E: End<T>> Sink<T> for Reporting<E> {
    type Passed = ();

    fn write(&mut self, shard: u64, mut batch: Batch<T>) -> Result<Option<()>, Error> {
        report(&self.run, self.tally, &mut batch);
        self.end.write(shard, batch).map(|()| None)
    }

    fn close(&mut self) -> Result<(), Error> {
        self.end.close()
    }
}

/// Puts a batch's rejections in order, and reports what `tally` says.
fn report<T>(run: &Run, tally: Tally, Batch { rejected, summary, .. }: &mut Batch<T>) {
    let late = rejected.get(summary.rejected as usize..).unwrap_or_default();
    if tally == Tally::LateRejections {
        run.report(&Summary { rejected: late.len() as u64, ..Summary::default() }, late);
    }
    summary.rejected = rejected.len() as u64;
    rejected.sort_by_key(|rejection| rejection.index);
    if tally == Tally::Everything {
        run.report(summary, rejected);
    }
}

/// Sends each batch to the worker that `route` names for its shard, and there to `sink` once all earlier ones are out.
pub(super) fn in_order<'scope, T: ExchangeData, S: Sink<T> + 'static>(
    stream: Flow<'scope, T>,
    name: &str,
    run: &Run,
    route: fn(u64) -> u64,
    mut sink: S,
) -> Stream<'scope, u64, Vec<S::Passed>> {
    let run = run.clone();
    let exchange = Exchange::new(move |batch: &Batch<T>| route(batch.span.start / SHARD_SPAN));
    stream.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(exchange, name, |capability, _| {
        // Without it, the frontier behind the sink would pass a shard before this worker had closed it.
        let mut held = CapabilitySet::from_elem(capability);
        let mut batches = InOrder::starting_at(run.start());
        let mut open_shard = None;
        move |(input, frontier), output| {
            input.for_each(|_, arrived| batches.receive(arrived));
            while let Some(batch) = batches.pop(frontier.frontier().first().copied()) {
                let start = batch.span.start;
                let shard = start / SHARD_SPAN;
                if !run.is_sound_through(start) {
                    continue;
                }
                let ends_last = open_shard.replace(shard).is_some_and(|last| last != shard);
                let closed = if ends_last { sink.close() } else { Ok(()) };
                match closed.and_then(|()| sink.write(shard, batch)) {
                    Ok(Some(passed)) => output.session(&held.delayed(&start)).give_container(&mut vec![passed]),
                    Ok(None) => {}
                    Err(error) => run.fail(start, error),
                }
            }
            let has_passed = |shard: &mut u64| !frontier.less_than(&((*shard + 1) * SHARD_SPAN));
            if open_shard.take_if(has_passed).is_some() && run.is_sound_through(u64::MAX) {
                sink.close().unwrap_or_else(|error| run.fail(batches.next, error));
            }
            held.downgrade(frontier.frontier().iter());
        }
    })
}

/// Extension trait for the ends of a flow that go to sinks.
pub(crate) trait WriteOut<'scope, T> {
    /// Writes Parquet shards, which the workers take in turns.
    fn write_shards(self, run: &Run, tally: Tally, folder: Arc<Folder>) -> Delivered<'scope>
    where
        T: ExchangeData + Into<Rows>;

    /// Writes the batches' rejections as a dead-letter table.
    fn write_rejections(self, run: &Run, tally: Tally, folder: Arc<Folder>) -> Delivered<'scope>;

    /// Hands each batch's bytes to `outlet` on the first worker, as soon as they are due.
    fn write_to(self, run: &Run, tally: Tally, outlet: Arc<dyn Outlet>) -> Delivered<'scope>
    where
        T: ExchangeData + AsRef<[u8]>;

    /// Only reports the batches, which have been sent on the way.
    fn count(self, run: &Run, tally: Tally) -> Delivered<'scope>;
}

/// Extension trait for the ends of a flow that stay in the program.
pub trait Deliver<'scope, T> {
    /// Calls `take` with each batch on the worker that has it, without waiting for earlier ones.
    fn hand_over(self, run: &Run, take: impl FnMut(Batch<T>) + 'static) -> Delivered<'scope>;

    /// Keeps what `keep` makes of each batch in `kept`, by position.
    fn gather<U: 'static>(self, run: &Run, kept: Gathered<U>, keep: impl Fn(T) -> U + 'static) -> Delivered<'scope>
    where
        Self: Sized,
    {
        self.hand_over(run, move |batch| kept.insert(batch.span.start, keep(batch.data)))
    }
}

impl<'scope, T: 'static> WriteOut<'scope, T> for Flow<'scope, T> {
    fn write_shards(self, run: &Run, tally: Tally, folder: Arc<Folder>) -> Delivered<'scope>
    where
        T: ExchangeData + Into<Rows>,
    {
        let end = Shards { folder, open: None };
        in_order(self, "WriteShards", run, |shard| shard, Reporting { run: run.clone(), tally, end })
    }

    fn write_rejections(self, run: &Run, tally: Tally, folder: Arc<Folder>) -> Delivered<'scope> {
        let letters = map_batches(self, "DeadLetters", run, |batch| {
            let mut letters: Vec<_> = batch.rejected.iter().map(dead_letter).collect();
            letters.sort_by_key(|letter| letter.index);
            let letters = rejections::batch(&letters)?;
            Ok(batch.with(Rows(letters)))
        });
        letters.write_shards(run, tally, folder)
    }

    fn write_to(self, run: &Run, tally: Tally, outlet: Arc<dyn Outlet>) -> Delivered<'scope>
    where
        T: ExchangeData + AsRef<[u8]>,
    {
        in_order(self, "WriteTo", run, |_| 0, Reporting { run: run.clone(), tally, end: outlet })
    }

    fn count(self, run: &Run, tally: Tally) -> Delivered<'scope> {
        let watched = run.clone();
        let counted = map_batches(self, "Count", run, move |mut batch| {
            report(&watched, tally, &mut batch);
            Ok(batch)
        });
        counted.flat_map(|_| None)
    }
}

impl<'scope, T: 'static> Deliver<'scope, T> for Flow<'scope, T> {
    fn hand_over(self, run: &Run, mut take: impl FnMut(Batch<T>) + 'static) -> Delivered<'scope> {
        let watched = run.clone();
        let handed = map_batches(self, "HandOver", run, move |mut batch| {
            report(&watched, Tally::Everything, &mut batch);
            let span = batch.span.clone();
            take(batch);
            Ok::<_, Error>(Batch { span, data: (), rejected: Vec::new(), summary: Summary::default() })
        });
        handed.flat_map(|_| None)
    }
}

/// Passes on a stream that cannot be cloned, and writes its rejections to `folder` if there is one.
#[expect(clippy::result_large_err, reason = "the result only says which way a batch goes")]
pub(super) fn copy_rejections<'scope, T: 'static>(
    stream: Flow<'scope, T>,
    run: &Run,
    folder: Option<Arc<Folder>>,
) -> (Flow<'scope, T>, Option<Delivered<'scope>>) {
    let Some(folder) = folder else { return (stream, None) };
    let both = stream.flat_map(|batch| {
        let (span, rejected) = (batch.span.clone(), batch.rejected.clone());
        [Ok(batch), Err(Batch { span, data: (), rejected, summary: Summary::default() })]
    });
    let (stream, copies): (Flow<T>, Flow<()>) = both.ok_err(|either| either);
    (stream, Some(copies.write_rejections(run, Tally::Nothing, folder)))
}

fn dead_letter(Rejection { place, index, id, cause, text }: &Rejection) -> rejections::Row<'_> {
    let (position, bytes) = (place.position(), text.as_deref());
    rejections::Row { source: &place.file, position, index: *index, id: id.as_deref(), cause, bytes }
}

impl<T: AsRef<[u8]>> End<T> for Arc<dyn Outlet> {
    fn write(&mut self, shard: u64, batch: Batch<T>) -> Result<(), Error> {
        Ok(Outlet::write(&**self, shard, batch.data.as_ref())?)
    }

    fn close(&mut self) -> Result<(), Error> {
        Ok(self.end_shard()?)
    }
}

struct Shards {
    folder: Arc<Folder>,
    open: Option<ShardWriter>,
}

impl<T: Into<Rows>> End<T> for Shards {
    fn write(&mut self, shard: u64, batch: Batch<T>) -> Result<(), Error> {
        let Rows(rows) = batch.data.into();
        let writer = match &mut self.open {
            Some(open) => open,
            None => self.open.insert(self.folder.start_shard(shard, rows.schema())?),
        };
        let rejected: Vec<_> = batch.rejected.iter().map(dead_letter).collect();
        Ok(writer.write(&rows, &batch.summary, &rejected)?)
    }

    fn close(&mut self) -> Result<(), Error> {
        Ok(self.open.take().map_or(Ok(()), |writer| self.folder.commit(writer))?)
    }
}
