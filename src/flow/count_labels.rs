//! The operator that counts the WL-ET labels of each graph's tree.

use super::batch::map_batches;
use super::{Flow, Gathered, Rows, Run, Shared};
use crate::kernel::{Count, LabelCounter, Leaves};
use crate::table;
use crate::tree::TreeSettings;

/// One graph's counts, for work on a whole data set.
pub struct Counted {
    /// The record's id.
    pub id: String,
    /// The class, or else a single target.
    pub class: Option<String>,
    /// By level and label.
    pub counts: Vec<Count>,
}

/// Extension trait for a stream of graphs with their trees.
pub trait CountLabels<'scope> {
    /// The rows of the counts table, from the trees with these `settings`. The counts also go to `keep`.
    fn count_labels(
        self,
        run: &Run,
        settings: TreeSettings,
        leaves: Leaves,
        keep: Option<Gathered<Vec<Counted>>>,
    ) -> Flow<'scope, Rows>;
}

impl<'scope> CountLabels<'scope> for Flow<'scope, Shared> {
    fn count_labels(
        self,
        run: &Run,
        settings: TreeSettings,
        leaves: Leaves,
        keep: Option<Gathered<Vec<Counted>>>,
    ) -> Flow<'scope, Rows> {
        let mut counter = LabelCounter::default();
        map_batches(self, "CountLabels", run, move |mut batch| {
            let trees = batch.data.built_trees(settings, &mut batch.summary);
            let counted: Vec<_> = (batch.data.decoded.records.iter().zip(trees))
                .map(|(record, tree)| Counted {
                    id: record.id.clone(),
                    class: record.class.clone().or_else(|| match record.targets.as_deref()? {
                        &[target] if target.is_finite() => Some((target + 0.0).to_string()),
                        _ => None,
                    }),
                    counts: counter.count(&record.graph, tree, leaves).to_vec(),
                })
                .collect();
            let entries = counted.iter().flat_map(|graph| graph.counts.iter().map(|&count| (graph.id.as_str(), count)));
            let rows = table::counts::batch(entries)?;
            if let Some(keep) = &keep {
                keep.insert(batch.span.start, counted);
            }
            Ok(batch.with(Rows(rows)))
        })
    }
}
