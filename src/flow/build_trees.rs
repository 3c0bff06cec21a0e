//! The operator that gives graphs their encoding trees.

use std::rc::Rc;
use std::time::Duration;

use super::batch::map_batches;
use super::{Flow, Graphs, Rows, Run};
use crate::cores;
use crate::table;
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// Extension trait for a stream of graphs.
pub trait BuildTrees<'scope> {
    /// Adds a tree for each graph to [`Graphs::trees`]. Stored trees with the same settings are reused.
    fn build_trees(self, run: &Run, settings: TreeSettings) -> Flow<'scope, Graphs>;

    /// The same graphs as a stream that several operators can read.
    fn share(self, run: &Run) -> Flow<'scope, Shared>;
}

/// Graphs with all their trees.
pub type Shared = Rc<Graphs>;

/// Extension trait for a stream of graphs with their trees.
pub trait TreeRows<'scope> {
    /// The rows of the trees table, from the trees with these `settings`.
    fn tree_rows(self, run: &Run, settings: TreeSettings) -> Flow<'scope, Rows>;
}

impl<'scope> BuildTrees<'scope> for Flow<'scope, Graphs> {
    fn build_trees(self, run: &Run, settings: TreeSettings) -> Flow<'scope, Graphs> {
        let (mut builder, timer) = (TreeBuilder::default(), run.clone());
        map_batches(self, "BuildTrees", run, move |mut batch| {
            Tree::check_height(settings.height as usize)?;
            let before = thread_time();
            let trees = batch.data.decoded.take_trees(settings, &mut builder);
            timer.add_tree_time(thread_time().saturating_sub(before));
            batch.data.trees.push((settings, trees));
            Ok(batch)
        })
    }

    fn share(self, run: &Run) -> Flow<'scope, Shared> {
        map_batches(self, "Share", run, |batch| Ok(batch.map(Rc::new)))
    }
}

impl<'scope> TreeRows<'scope> for Flow<'scope, Shared> {
    fn tree_rows(self, run: &Run, settings: TreeSettings) -> Flow<'scope, Rows> {
        map_batches(self, "TreeRows", run, move |mut batch| {
            let trees = batch.data.built_trees(settings, &mut batch.summary);
            let rows = table::trees::batch(&batch.data.decoded.records, trees)?;
            Ok(batch.with(Rows(rows)))
        })
    }
}

/// The processor time that this thread has used, and the time that it has left large graphs to others.
fn thread_time() -> Duration {
    cores::time_worked() + cores::time_waited()
}
