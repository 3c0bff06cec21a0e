//! What a command asks for, apart from how it runs.

use std::sync::Arc;
use std::time::Duration;

use super::write::Table;
use super::{Error, Watcher};
use crate::flow::{BuildTrees, Options};
use crate::sink::Destination;
use crate::source::Input;
use crate::table::{Kind, Stamp, Summary};
use crate::tree::TreeSettings;

/// What to make of the graphs, and where to put it.
pub enum Job {
    /// The graphs with their trees.
    Trees { settings: TreeSettings, output: Destination },
    /// The changes to trees, counts and predictions. Without an `output` they are printed.
    Track { tracking: crate::flow::track::Tracking, output: Option<Destination> },
}

/// One run of the dataflow.
///
/// ```
/// use entrotree::pipeline::{Job, Plan};
/// use entrotree::{sink::Destination, source::Input, tree::TreeSettings};
///
/// let folder = tempfile::tempdir()?;
/// let output = Destination { path: folder.path().join("trees"), overwrite: false };
/// let job = Job::Trees { settings: TreeSettings::default(), output };
/// let plan = Plan { input: Input::new("data/SHAPES"), job, workers: 2, reject: false };
/// assert_eq!(plan.run(std::sync::Arc::new(()))?.summary.classes.len(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Plan {
    pub input: Input,
    pub job: Job,
    pub workers: usize,
    /// Whether bad graphs are set aside. Otherwise the first one fails the run.
    pub reject: bool,
}

/// What a run did.
#[derive(Debug)]
pub struct Report {
    pub summary: Summary,
    /// The processor time spent on building trees, over all workers.
    pub tree_time: Duration,
    /// How many shards an interrupted run had finished.
    pub shards_kept: usize,
}

impl Plan {
    pub fn run(&self, watcher: Arc<dyn Watcher>) -> Result<Report, Error> {
        let options = Options { reject: self.reject, watcher, ..Options::new(self.workers) };
        match self.job {
            Job::Trees { settings, ref output } => {
                let mut table = Table::claim(&self.input, output, Stamp::new(Kind::Trees, Some(settings), ().into()))?;
                let report =
                    table.write(options, move |graphs, run| Ok(graphs.build_trees(run, settings).tree_rows(run)))?;
                table.publish().map(|()| report)
            }
            Job::Track { ref tracking, ref output } => {
                super::track::run(&self.input, tracking, output.as_ref(), options)
            }
        }
    }
}
