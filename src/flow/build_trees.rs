//! The operator that gives graphs their encoding trees.

use std::time::Duration;

use super::batch::map_batches;
use super::{Flow, Graphs, Rows, Run};
use crate::table;
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// Extension trait for a stream of graphs.
pub trait BuildTrees<'scope> {
    /// Adds a tree for each graph to [`Graphs::trees`]. Stored trees with the same settings are reused.
    fn build_trees(self, run: &Run, settings: TreeSettings) -> Flow<'scope, Graphs>;

    /// The rows of the trees table, from the trees that were built last.
    fn tree_rows(self, run: &Run) -> Flow<'scope, Rows>;
}

impl<'scope> BuildTrees<'scope> for Flow<'scope, Graphs> {
    fn build_trees(self, run: &Run, settings: TreeSettings) -> Flow<'scope, Graphs> {
        let (mut builder, timer) = (TreeBuilder::default(), run.clone());
        map_batches(self, "BuildTrees", run, move |mut batch| {
            let before = thread_time();
            let trees = batch.data.decoded.take_trees(settings, &mut builder);
            timer.add_tree_time(thread_time().saturating_sub(before));
            batch.summary.total_entropy = trees.iter().map(Tree::entropy).sum();
            batch.data.trees.push(trees);
            Ok(batch)
        })
    }

    fn tree_rows(self, run: &Run) -> Flow<'scope, Rows> {
        map_batches(self, "TreeRows", run, |batch| {
            let Graphs { decoded, trees, .. } = &batch.data;
            let rows = table::trees::batch(&decoded.records, trees.last().map_or(&[], Vec::as_slice))?;
            Ok(batch.with(Rows(rows)))
        })
    }
}

/// The processor time that this thread has used.
fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
