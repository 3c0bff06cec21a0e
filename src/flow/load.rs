//! Reads a whole data set into memory.

use super::{BuildTrees, Deliver, Ending, Error, Gathered, Graphs, Options, execute};
use crate::graph::Record;
use crate::source::{self, Input};
use crate::tree::{Tree, TreeSettings};

/// A data set in memory, in index order.
#[derive(Debug, Default)]
pub struct Dataset {
    /// The graphs.
    pub records: Vec<Record>,
    /// `trees[s][g]` is the tree of `records[g]` under the settings at `s`.
    pub trees: Vec<Vec<Tree>>,
}

/// Reads `input` on `workers` threads, and gives each graph a tree for each of `settings`. A converted folder's trees are
/// reused where their settings match. Any bad record is an error.
///
/// ```
/// use entrotree::{pipeline, source::Input, tree::TreeSettings};
///
/// let data = pipeline::load(&Input::new("data/molecules.jsonl"), &[TreeSettings::default()], 2)?;
/// assert_eq!(data.trees[0].len(), data.records.len());
/// # Ok::<(), pipeline::Error>(())
/// ```
pub fn load(input: &Input, settings: &[TreeSettings], workers: usize) -> Result<Dataset, Error> {
    load_with(input, settings, &Options::new(workers))
}

pub(crate) fn load_with(input: &Input, settings: &[TreeSettings], options: &Options) -> Result<Dataset, Error> {
    let read = |source| {
        let parts = Gathered::default();
        let kept = parts.clone();
        let all_settings = settings.to_vec();
        let run = execute(source, options.clone(), move |graphs, run| {
            let graphs = all_settings.iter().fold(graphs, |graphs, &settings| graphs.build_trees(run, settings));
            Ok(graphs.gather(run, kept.clone(), |Graphs { decoded, trees, .. }| (decoded.records, trees)))
        })?;
        if let (Ending::Broken(error), _) = run.take_ending() {
            return Err(error);
        }
        let mut dataset = Dataset { records: Vec::new(), trees: vec![Vec::new(); settings.len()] };
        for (records, trees) in parts.take() {
            dataset.records.extend(records);
            dataset.trees.iter_mut().zip(trees).for_each(|(all, (_, more))| all.extend(more));
        }
        classes_from_targets(&mut dataset.records);
        Ok(dataset)
    };
    match read(input.open()?) {
        Err(Error::Source(source::Error::Unsorted)) => read(input.open_unsorted()?),
        result => result,
    }
}

fn classes_from_targets(records: &mut [Record]) {
    if let Some(classes) = records.iter().map(Record::implied_class).collect::<Option<Vec<_>>>() {
        records.iter_mut().zip(classes).for_each(|(record, class)| record.class = class);
    }
}
