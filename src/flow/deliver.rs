//! The operators that end a flow: batches reach their sink in input order.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use timely::ExchangeData;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::vec::Map;

use super::batch::map_batches;
use super::execute::lock;
use super::{Batch, Error, Flow, Rows, Run};
use crate::sink::{self, Folder, ShardWriter};

/// A shard holds the batches that start within this many bytes of input.
pub const SHARD_SPAN: u64 = 32 << 20;

/// A stream without records, whose frontier says how much of the input has been delivered.
pub type Delivered<'scope> = Stream<'scope, u64, Vec<()>>;

/// Where batches end up. Each worker has one.
trait Sink<T> {
    fn write(&mut self, batch: Batch<T>) -> Result<(), sink::Error>;

    /// Every batch before `position` has been written, or all of them if there is none.
    fn advance(&mut self, _position: Option<u64>) -> Result<(), sink::Error> {
        Ok(())
    }
}

/// Sends each batch to the worker that `route` names for its position, and there to `sink` once all earlier ones are out.
fn in_order<'scope, T: ExchangeData>(
    stream: Flow<'scope, T>,
    name: &str,
    run: &Run,
    route: fn(u64) -> u64,
    mut sink: impl Sink<T> + 'static,
) -> Delivered<'scope> {
    let run = run.clone();
    let exchange = Exchange::new(move |batch: &Batch<T>| route(batch.span.start));
    stream.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(exchange, name, |_, _| {
        let (mut waiting, mut next) = (BTreeMap::new(), 0);
        move |(input, frontier), _| {
            input.for_each(|_, batches| waiting.extend(batches.drain(..).map(|batch| (batch.span.start, batch))));
            // A batch that continues the last one need not wait for the other workers to report.
            while let Some(first) =
                waiting.first_entry().filter(|first| *first.key() == next || !frontier.less_than(first.key()))
            {
                let mut batch = first.remove();
                let start = batch.span.start;
                next = batch.span.end;
                if run.is_sound_through(start) {
                    batch.summary.rejected = batch.rejected.len() as u64;
                    run.report(&batch.summary, &batch.rejected);
                    sink.write(batch).unwrap_or_else(|error| run.fail(start, error.into()));
                }
            }
            if run.is_sound_through(u64::MAX) {
                sink.advance(frontier.frontier().first().copied()).unwrap_or_else(|error| run.fail(next, error.into()));
            }
        }
    })
}

/// Extension trait for the ends of a flow.
pub trait Deliver<'scope, T> {
    /// Writes Parquet shards, which the workers take in turns.
    fn write_shards(self, run: &Run, folder: Arc<Folder>) -> Delivered<'scope>
    where
        T: ExchangeData + Into<Rows>;

    /// Writes the batches' bytes to standard output, each as soon as it is due.
    fn print(self, run: &Run) -> Delivered<'scope>
    where
        T: ExchangeData + AsRef<[u8]>;

    /// Keeps what `keep` makes of each batch in `kept`, by position.
    fn gather<U: 'static>(self, run: &Run, kept: Gathered<U>, keep: impl Fn(T) -> U + 'static) -> Delivered<'scope>;
}

/// One value for each batch, collected in memory from all workers.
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

impl<'scope, T: 'static> Deliver<'scope, T> for Flow<'scope, T> {
    fn write_shards(self, run: &Run, folder: Arc<Folder>) -> Delivered<'scope>
    where
        T: ExchangeData + Into<Rows>,
    {
        in_order(self, "WriteShards", run, |position| position / SHARD_SPAN, Shards { folder, open: None })
    }

    fn print(self, run: &Run) -> Delivered<'scope>
    where
        T: ExchangeData + AsRef<[u8]>,
    {
        in_order(self, "Print", run, |_| 0, Printer)
    }

    fn gather<U: 'static>(self, run: &Run, kept: Gathered<U>, keep: impl Fn(T) -> U + 'static) -> Delivered<'scope> {
        let watched = run.clone();
        let gathered = map_batches(self, "Gather", run, move |Batch { span, data, rejected, summary }| {
            watched.report(&summary, &rejected);
            kept.insert(span.start, keep(data));
            Ok::<_, Error>(Batch { span, data: (), rejected, summary })
        });
        gathered.flat_map(|_| None)
    }
}

struct Printer;

impl<T: AsRef<[u8]>> Sink<T> for Printer {
    fn write(&mut self, batch: Batch<T>) -> Result<(), sink::Error> {
        let mut output = std::io::stdout().lock();
        output.write_all(batch.data.as_ref()).and_then(|()| output.flush()).map_err(sink::Error::Output)
    }
}

struct Shards {
    folder: Arc<Folder>,
    open: Option<(u64, ShardWriter)>,
}

impl<T: Into<Rows>> Sink<T> for Shards {
    fn write(&mut self, batch: Batch<T>) -> Result<(), sink::Error> {
        let (start, Rows(rows)) = (batch.span.start, batch.data.into());
        Sink::<T>::advance(self, Some(start))?;
        let (_, writer) = match &mut self.open {
            Some(open) => open,
            None => self.open.insert((start / SHARD_SPAN, self.folder.start_shard(start / SHARD_SPAN, rows.schema())?)),
        };
        writer.write(&rows, &batch.summary, &batch.rejected)
    }

    fn advance(&mut self, position: Option<u64>) -> Result<(), sink::Error> {
        match self.open.take_if(|(shard, _)| position.is_none_or(|position| position / SHARD_SPAN > *shard)) {
            Some((_, writer)) => self.folder.commit(writer),
            None => Ok(()),
        }
    }
}
