//! Epochs as Parquet change logs, and the present graphs as an ordinary table.

use std::sync::Arc;

use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::core::Partition;
use timely::dataflow::operators::{Concatenate, Operator};

use super::log::Logged;
use super::messages::Saved;
use super::{Log, Tracking};
use crate::flow::{Batch, Delivered, Error, Flow, Rows, Run, Tally, WriteOut};
use crate::graph::Record;
use crate::sink::Folder;
use crate::table::{self, Summary};

/// Saved graphs are written this many at a time, and this many such batches make a shard.
const SAVED_BATCH: usize = 1024;
const SAVED_SHARD: usize = 64;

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
            batch.data.iter_mut().for_each(|logged| log.release(logged));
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
                for (index, Saved { record, tree, .. }) in saved.by_ref().take(SAVED_BATCH) {
                    let record = Record { index, ..Arc::unwrap_or_clone(record) };
                    summary.count(&record, record.graph.edges().len() + record.graph.self_loops());
                    summary.total_entropy += tree.entropy();
                    trees.push(Arc::unwrap_or_clone(tree));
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
