//! The operators that end a flow: batches reach their sink in input order.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use timely::ExchangeData;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::core::OkErr;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{CapabilitySet, Operator};

use super::batch::map_batches;
use super::{Batch, Error, Flow, Rows, Run, SHARD_SPAN};
use crate::sink::{self, Folder, Outlet, ShardWriter};
use crate::source::Rejection;
use crate::sync::lock;
use crate::table::{Summary, rejections};

/// A stream without records, whose frontier says how much of the input has been delivered.
pub type Delivered<'scope> = Stream<'scope, u64, Vec<()>>;

/// What a sink reports to the run, so that nothing is reported twice when a flow has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    Everything,
    /// The graphs that were read well and rejected later.
    LateRejections,
    Nothing,
}

/// Where batches end up. Each worker has one.
trait Sink<T> {
    fn write(&mut self, shard: u64, batch: Batch<T>) -> Result<(), sink::Error>;

    /// The shard has had its last batch. This returns once it is safe from a crash.
    fn close(&mut self, shard: u64) -> Result<(), sink::Error>;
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
fn in_order<'scope, T: ExchangeData>(
    stream: Flow<'scope, T>,
    name: &str,
    (run, tally): (&Run, Tally),
    route: fn(u64) -> u64,
    mut sink: impl Sink<T> + 'static,
) -> Delivered<'scope> {
    let run = run.clone();
    let exchange = Exchange::new(move |batch: &Batch<T>| route(batch.span.start / SHARD_SPAN));
    stream.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(exchange, name, |capability, _| {
        // Without it, the frontier behind the sink would pass a shard before this worker had closed it.
        let mut held = CapabilitySet::from_elem(capability);
        let (mut waiting, mut next, mut open) = (BTreeMap::new(), run.start(), None);
        move |(input, frontier), _| {
            input.for_each(|_, batches| waiting.extend(batches.drain(..).map(|batch| (batch.span.start, batch))));
            // A batch that continues the last one need not wait for the other workers to report.
            while let Some(first) =
                waiting.first_entry().filter(|first| *first.key() == next || !frontier.less_than(first.key()))
            {
                let mut batch = first.remove();
                let (start, shard) = (batch.span.start, batch.span.start / SHARD_SPAN);
                next = batch.span.end;
                if run.is_sound_through(start) {
                    report(&run, tally, &mut batch);
                    let closed =
                        open.replace(shard).filter(|&last| last != shard).map_or(Ok(()), |last| sink.close(last));
                    closed
                        .and_then(|()| sink.write(shard, batch))
                        .unwrap_or_else(|error| run.fail(start, error.into()));
                }
            }
            if let Some(shard) = open.take_if(|shard| !frontier.less_than(&((*shard + 1) * SHARD_SPAN)))
                && run.is_sound_through(u64::MAX)
            {
                sink.close(shard).unwrap_or_else(|error| run.fail(next, error.into()));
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

    /// Hands each batch's data to `outlet` on the first worker, as soon as it is due.
    fn write_to(self, run: &Run, tally: Tally, outlet: Arc<dyn Outlet<T>>) -> Delivered<'scope>
    where
        T: ExchangeData;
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

/// One value for each batch, collected in memory from all workers of a process.
pub struct Gathered<U>(Arc<Mutex<BTreeMap<u64, U>>>);

impl<U> Default for Gathered<U> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<U> Clone for Gathered<U> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<U> Gathered<U> {
    pub(super) fn insert(&self, position: u64, value: U) {
        lock(&self.0).insert(position, value);
    }

    /// Removes the values, and gives them in input order.
    pub fn take(&self) -> impl Iterator<Item = U> + use<U> {
        std::mem::take(&mut *lock(&self.0)).into_values()
    }
}

impl<'scope, T: 'static> WriteOut<'scope, T> for Flow<'scope, T> {
    fn write_shards(self, run: &Run, tally: Tally, folder: Arc<Folder>) -> Delivered<'scope>
    where
        T: ExchangeData + Into<Rows>,
    {
        in_order(self, "WriteShards", (run, tally), |shard| shard, Shards { folder, open: None })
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

    fn write_to(self, run: &Run, tally: Tally, outlet: Arc<dyn Outlet<T>>) -> Delivered<'scope>
    where
        T: ExchangeData,
    {
        in_order(self, "WriteTo", (run, tally), |_| 0, outlet)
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

impl<T> Sink<T> for Arc<dyn Outlet<T>> {
    fn write(&mut self, _: u64, batch: Batch<T>) -> Result<(), sink::Error> {
        Outlet::write(&**self, batch.data)
    }

    fn close(&mut self, shard: u64) -> Result<(), sink::Error> {
        self.end_shard(shard)
    }
}

struct Shards {
    folder: Arc<Folder>,
    open: Option<ShardWriter>,
}

impl<T: Into<Rows>> Sink<T> for Shards {
    fn write(&mut self, shard: u64, batch: Batch<T>) -> Result<(), sink::Error> {
        let Rows(rows) = batch.data.into();
        let writer = match &mut self.open {
            Some(open) => open,
            None => self.open.insert(self.folder.start_shard(shard, rows.schema())?),
        };
        writer.write(&rows, &batch.summary, &batch.rejected)
    }

    fn close(&mut self, _: u64) -> Result<(), sink::Error> {
        self.open.take().map_or(Ok(()), |writer| self.folder.commit(writer))
    }
}
