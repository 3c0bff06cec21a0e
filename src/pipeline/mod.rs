//! Whole jobs: [`load`] reads a data set into memory.

// The rest are the checked plans of the commands, and the dataflows built from them.
mod branches;
pub(crate) mod file;
mod find;
mod learning;
mod plan;
pub(crate) mod serve;
mod session;
mod track;
mod verify;
mod version_1;

pub(crate) use find::{Found, find};
pub(crate) use learning::Learning;
pub(crate) use plan::{Branch, Job, Plan, Report, Running, Sink, Step, Then};

pub(crate) use verify::verify;

pub use crate::flow::Error;
pub(crate) use crate::flow::Watcher;
pub use crate::flow::load::{Dataset, load};

/// A short hash, by which a restart and a peer know the same job.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes.as_ref()))
}
