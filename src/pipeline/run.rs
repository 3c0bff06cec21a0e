//! Runs a plan on the dataflow that its job needs.

use std::sync::Arc;

use super::plan::{Job, Plan, Report, Then};
use super::{branches, track};
use crate::flow::{Error, Watcher};

impl Plan {
    pub fn run(&self, watcher: Arc<dyn Watcher>) -> Result<Report, Error> {
        self.run_then(watcher, &mut || Ok(()))
    }

    /// Calls `then` once all the input has gone down the branches. If that fails, the outputs are not finished.
    pub fn run_then(&self, watcher: Arc<dyn Watcher>, then: Then) -> Result<Report, Error> {
        match &self.job {
            Job::Branches(all) => branches::run(self, all, watcher, then),
            Job::Track { tracking, model_id, sinks } => {
                track::run(self, (tracking, model_id.as_deref()), sinks, watcher)
            }
        }
    }
}
