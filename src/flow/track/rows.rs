//! The change logs, and their rows as Arrow batches.

use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, Int64Array, PrimitiveArray, RecordBatch};
use arrow_schema::ArrowError;

use super::Tracking;
use super::log::Logged;
use super::messages::{TreeRow, Update};
use crate::table::predictions::{self, Scored};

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

    /// Frees what only this log needs, so that an epoch is not held twice over.
    pub(super) fn release(self, logged: &mut Logged) {
        match self {
            Self::Trees => logged.updates.iter_mut().for_each(|update| update.rows = Vec::new()),
            Self::Counts => logged.counts = Vec::new(),
            Self::Totals | Self::Predictions | Self::Similar => {}
        }
    }

    pub(super) fn rows(self, epochs: &[Logged], tracking: &Tracking) -> Result<RecordBatch, ArrowError> {
        match self {
            Self::Trees => {
                let mut rows = Changes::default();
                for (epoch, update) in updates(epochs) {
                    // An epoch can have millions of rows, so these are only references. The root's has the entropy.
                    for (row, diff) in &update.rows {
                        rows.push(epoch, *diff, (update, Some(row), None));
                    }
                    for (entropy, diff) in changed(&update.entropy) {
                        rows.push(epoch, diff, (update, None, Some(entropy)));
                    }
                }
                let level = |row: Option<&TreeRow>| row.map_or(tracking.trees.height, |row| row.level) as i32;
                rows.batch([
                    ("id", rows.texts(|(update, ..)| Some(&update.id.name)), false),
                    ("level", rows.numbers::<Int32Type>(|(_, row, _)| Some(level(row))), false),
                    (
                        "node",
                        rows.numbers::<Int32Type>(|(_, row, _)| Some(row.map_or(0, |row| row.node) as i32)),
                        false,
                    ),
                    ("parent", rows.numbers::<Int32Type>(|(_, row, _)| Some(row?.parent as i32)), true),
                    ("name", rows.texts(|(_, row, _)| row?.name.as_deref()), true),
                    ("entropy", rows.numbers::<Float64Type>(|(.., entropy)| entropy.copied()), true),
                ])
            }
            Self::Counts => {
                let mut rows = Changes::default();
                for logged in epochs {
                    for (id, recounts) in &logged.counts {
                        for (one, (count, diff)) in
                            recounts.iter().flat_map(|one| std::iter::repeat(one).zip(one.rows()))
                        {
                            rows.push(logged.epoch.number, diff, (id, &one.label, count));
                        }
                    }
                }
                rows.batch([
                    ("id", rows.texts(|(id, ..)| Some(&id.name)), false),
                    ("level", rows.numbers::<Int32Type>(|(_, (_, level), _)| Some(*level as i32)), false),
                    ("label", rows.numbers::<UInt64Type>(|(_, (label, _), _)| Some(*label)), false),
                    ("count", rows.numbers::<Int64Type>(|(.., count)| Some(count.into())), false),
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
                let model = tracking.model.as_ref().expect("the log is kept only with a model");
                let mut rows = Changes::default();
                for (epoch, update) in updates(epochs) {
                    for ((_, scores), diff) in changed(&update.scores) {
                        rows.push(epoch, diff, Scored { id: &update.id.name, scores });
                    }
                }
                rows.after(predictions::batch(model.manifest(), &rows.rows)?)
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

fn updates(epochs: &[Logged]) -> impl Iterator<Item = (u64, &Update)> {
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
        // A graph's id is in each of its rows, and is held once.
        let mut texts = StringViewBuilder::with_capacity(self.rows.len()).with_deduplicate_strings();
        texts.extend(self.rows.iter().copied().map(value));
        Arc::new(texts.finish())
    }

    fn numbers<T: ArrowPrimitiveType>(&self, value: impl Fn(R) -> Option<T::Native>) -> ArrayRef {
        Arc::new(self.rows.iter().copied().map(value).collect::<PrimitiveArray<T>>())
    }

    /// Columns are a name, values, and whether those may be null.
    fn batch<const N: usize>(&self, columns: [(&str, ArrayRef, bool); N]) -> Result<RecordBatch, ArrowError> {
        self.after(RecordBatch::try_from_iter_with_nullable(columns)?)
    }

    /// Puts the epochs and diffs after the columns of `rows`.
    fn after(&self, rows: RecordBatch) -> Result<RecordBatch, ArrowError> {
        let fields = rows.schema_ref().fields().iter().zip(rows.columns());
        let own = fields.map(|(field, values)| (field.name().as_str(), values.clone(), field.is_nullable()));
        let more = [("epoch", &self.epochs), ("diff", &self.diffs)];
        let more = more.map(|(name, values)| (name, Arc::new(Int64Array::from(values.clone())) as ArrayRef, false));
        RecordBatch::try_from_iter_with_nullable(own.chain(more))
    }
}
