//! Epochs as Parquet change logs, and the present graphs as an ordinary table.

use std::sync::Arc;

use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray, RecordBatch, StringArray};
use arrow_schema::ArrowError;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::core::Partition;
use timely::dataflow::operators::{Concatenate, Operator};

use super::Tracking;
use super::log::Logged;
use super::messages::Saved;
use crate::flow::{Batch, Deliver, Delivered, Error, Flow, Rows, Run, Tally};
use crate::sink::Folder;
use crate::table::{self, Summary};
use crate::tree::Tree;

/// Saved graphs are written this many at a time, and this many such batches make a shard.
const SAVED_BATCH: usize = 1024;
const SAVED_SHARD: usize = 64;

/// The change logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Log {
    Trees,
    Counts,
    Totals,
    Predictions,
    Similar,
}

impl Log {
    pub const ALL: [Self; 5] = [Self::Trees, Self::Counts, Self::Totals, Self::Predictions, Self::Similar];

    pub fn name(self) -> &'static str {
        ["trees", "counts", "totals", "predictions", "similar"][self as usize]
    }

    pub fn is_kept(self, tracking: &Tracking) -> bool {
        match self {
            Self::Predictions => tracking.model.is_some(),
            Self::Similar => tracking.similar.is_some(),
            _ => true,
        }
    }

    fn rows(self, epochs: &[Logged], tracking: &Tracking) -> Result<RecordBatch, ArrowError> {
        match self {
            Self::Trees => {
                let mut rows = Changes::default();
                for (epoch, update) in updates(epochs) {
                    let id = &*update.id.name;
                    for (row, diff) in &update.rows {
                        rows.push(epoch, *diff, (id, row.level, row.node, Some(row.parent), row.name.as_deref(), None));
                    }
                    for (&entropy, diff) in changed(&update.entropy) {
                        rows.push(epoch, diff, (id, tracking.trees.height, 0, None, None, Some(entropy)));
                    }
                }
                rows.batch([
                    ("id", rows.texts(|row| Some(row.0)), false),
                    ("level", rows.numbers::<Int32Type>(|row| Some(row.1 as i32)), false),
                    ("node", rows.numbers::<Int32Type>(|row| Some(row.2 as i32)), false),
                    ("parent", rows.numbers::<Int32Type>(|row| row.3.map(|parent| parent as i32)), true),
                    ("name", rows.texts(|row| row.4), true),
                    ("entropy", rows.numbers::<Float64Type>(|row| row.5), true),
                ])
            }
            Self::Counts => {
                let rows = Changes::of(epochs, |logged| &logged.counts);
                rows.batch([
                    ("id", rows.texts(|(id, ..)| Some(&id.name)), false),
                    ("level", rows.numbers::<Int32Type>(|(_, (_, level), _)| Some(*level as i32)), false),
                    ("label", rows.numbers::<UInt64Type>(|(_, (label, _), _)| Some(*label)), false),
                    ("count", rows.numbers::<Int64Type>(|(.., count)| Some(*count as i64)), false),
                ])
            }
            Self::Totals => {
                let rows = Changes::of(epochs, |logged| &logged.totals);
                rows.batch([
                    ("level", rows.numbers::<Int32Type>(|((_, level), ..)| Some(*level as i32)), false),
                    ("label", rows.numbers::<UInt64Type>(|((label, _), ..)| Some(*label)), false),
                    ("count", rows.numbers::<Int64Type>(|(_, count, _)| Some(*count as i64)), false),
                    ("graphs", rows.numbers::<Int64Type>(|(.., graphs)| Some(*graphs as i64)), false),
                ])
            }
            Self::Predictions => {
                let (mut rows, classes) =
                    (Changes::default(), tracking.model.as_ref().map_or(&[][..], |model| model.classes()));
                for (epoch, update) in updates(epochs) {
                    changed(&update.scores)
                        .for_each(|(scores, diff)| rows.push(epoch, diff, (&*update.id.name, scores)));
                }
                let scores = classes.iter().enumerate().map(|(at, class)| {
                    let field = arrow_schema::Field::new(class, arrow_schema::DataType::Float64, false);
                    (Arc::new(field), rows.numbers::<Float64Type>(|(_, (_, scores))| Some(scores[at])))
                });
                rows.batch([
                    ("id", rows.texts(|row| Some(row.0)), false),
                    ("class", rows.texts(|(_, (class, _))| Some(&classes[*class])), false),
                    ("scores", Arc::new(arrow_array::StructArray::from(scores.collect::<Vec<_>>())), false),
                ])
            }
            Self::Similar => {
                let rows = Changes::of(epochs, |logged| &logged.similar);
                rows.batch([
                    ("id", rows.texts(|one| Some(&one.name)), false),
                    ("similarity", rows.numbers::<Float64Type>(|one| Some(one.similarity())), false),
                    ("kernel", rows.numbers::<Int64Type>(|one| Some(one.kernel)), false),
                ])
            }
        }
    }
}

/// The values before and after with their diffs, if they differ.
fn changed<T: PartialEq>(pair: &[Option<T>; 2]) -> impl Iterator<Item = (&T, isize)> {
    pair.iter().zip([-1, 1]).filter(|_| pair[0] != pair[1]).filter_map(|(value, diff)| Some((value.as_ref()?, diff)))
}

/// Rows of a change log.
struct Changes<R> {
    rows: Vec<R>,
    epochs: Vec<i64>,
    diffs: Vec<i64>,
}

impl<R> Default for Changes<R> {
    fn default() -> Self {
        Self { rows: Vec::new(), epochs: Vec::new(), diffs: Vec::new() }
    }
}

fn updates(epochs: &[Logged]) -> impl Iterator<Item = (u64, &super::messages::Update)> {
    epochs.iter().flat_map(|logged| logged.updates.iter().map(|update| (logged.epoch.number, update)))
}

impl<'a, R> Changes<&'a R> {
    fn of(epochs: &'a [Logged], part: impl Fn(&Logged) -> &[(R, isize)]) -> Self {
        let mut all = Self::default();
        for logged in epochs {
            part(logged).iter().for_each(|(row, diff)| all.push(logged.epoch.number, *diff, row));
        }
        all
    }
}

impl<R: Copy> Changes<R> {
    fn push(&mut self, epoch: u64, diff: isize, row: R) {
        self.rows.push(row);
        self.epochs.push(epoch as i64);
        self.diffs.push(diff as i64);
    }

    fn texts<'a>(&self, value: impl Fn(R) -> Option<&'a str>) -> ArrayRef {
        Arc::new(self.rows.iter().copied().map(value).collect::<StringArray>())
    }

    fn numbers<T: ArrowPrimitiveType>(&self, value: impl Fn(R) -> Option<T::Native>) -> ArrayRef {
        Arc::new(self.rows.iter().copied().map(value).collect::<PrimitiveArray<T>>())
    }

    /// Columns are a name, values, and whether those may be null.
    fn batch<const N: usize>(&self, columns: [(&str, ArrayRef, bool); N]) -> Result<RecordBatch, ArrowError> {
        let column = |name, values: &Vec<i64>| {
            (name, Arc::new(PrimitiveArray::<Int64Type>::from(values.clone())) as ArrayRef, false)
        };
        RecordBatch::try_from_iter_with_nullable(
            columns.into_iter().chain([column("epoch", &self.epochs), column("diff", &self.diffs)]),
        )
    }
}

/// The folders that tracking writes to.
#[derive(Clone)]
pub(crate) struct Tables {
    /// The first also keeps the rejected events and the summary.
    pub logs: Vec<(Log, Arc<Folder>)>,
    pub graphs: Arc<Folder>,
}

impl Tables {
    pub(super) fn write<'scope>(
        &self,
        epochs: Flow<'scope, Vec<Logged>>,
        run: &Run,
        tracking: &Tracking,
    ) -> Delivered<'scope> {
        let (scope, tables, failing, tracking) = (epochs.scope(), self.clone(), run.clone(), tracking.clone());
        let mut is_first = true;
        let batches = epochs.unary::<CapacityContainerBuilder<Vec<_>>, _, _, _>(Pipeline, "Tables", |_, _| {
            move |input, output| {
                input.for_each(|time, batches| {
                    for batch in batches.drain(..) {
                        let position = batch.span.start;
                        match tables.split(batch, std::mem::take(&mut is_first), &failing, &tracking) {
                            Ok(parts) => output.session(&time).give_iterator(parts.into_iter()),
                            Err(error) => failing.fail(position, error),
                        }
                    }
                });
            }
        });
        let parts =
            batches.partition::<CapacityContainerBuilder<Vec<Batch<Rows>>>, _, _>(self.logs.len() as u64, |part| part);
        scope.concatenate(
            parts
                .into_iter()
                .zip(&self.logs)
                .map(|(rows, (_, folder))| rows.write_shards(run, Tally::Everything, folder.clone())),
        )
    }

    /// A batch for each log that has changed. All get the first, so that even an empty table has its columns.
    fn split(
        &self,
        mut batch: Batch<Vec<Logged>>,
        is_first: bool,
        run: &Run,
        tracking: &Tracking,
    ) -> Result<Vec<(u64, Batch<Rows>)>, Error> {
        if let Some(logged) =
            batch.data.iter_mut().rfind(|logged| logged.epoch.save).filter(|_| run.is_sound_through(u64::MAX))
        {
            self.graphs.replace(|| self.save(std::mem::take(&mut logged.saved)))?;
        }
        let mut parts = Vec::new();
        for (part, (log, _)) in (0..).zip(&self.logs) {
            let rows = log.rows(&batch.data, tracking)?;
            if is_first || part == 0 || rows.num_rows() > 0 {
                let (rejected, summary) = (std::mem::take(&mut batch.rejected), std::mem::take(&mut batch.summary));
                parts.push((part, Batch { span: batch.span.clone(), data: Rows(rows), rejected, summary }));
            }
        }
        Ok(parts)
    }

    fn save(&self, saved: Vec<Saved>) -> Result<(), Error> {
        let (shards, mut saved) = (saved.len().div_ceil(SAVED_BATCH * SAVED_SHARD).max(1), (0..).zip(saved).peekable());
        for shard in 0..shards as u64 {
            let mut writer = self.graphs.start_shard(shard, table::trees::batch(&[], &[])?.schema())?;
            for _ in 0..SAVED_SHARD {
                let (mut records, mut trees, mut summary) = (Vec::new(), Vec::new(), Summary::default());
                for (index, Saved { mut record, parents, entropy }) in saved.by_ref().take(SAVED_BATCH) {
                    record.index = index;
                    summary.count(&record, record.graph.edges().len() + record.graph.self_loops());
                    summary.total_entropy += entropy;
                    trees.push(
                        Tree::try_new(record.graph.num_nodes(), parents, entropy).expect("a built tree is valid"),
                    );
                    records.push(record);
                }
                writer.write(&table::trees::batch(&records, &trees)?, &summary, &[])?;
                if saved.peek().is_none() {
                    break;
                }
            }
            self.graphs.commit(writer)?;
        }
        Ok(())
    }
}
