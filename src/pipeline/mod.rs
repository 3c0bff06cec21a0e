//! Checked plans, and the dataflows built from them.

mod branches;
pub mod file;
mod find;
mod load;
mod plan;
pub mod serve;
mod session;
mod track;

pub use find::{Found, find};
pub use load::{Dataset, load};
pub use plan::{Branch, Job, Plan, Report, Running, Sink, Step, Then};

pub use crate::flow::{Error, Watcher};

/// A short hash, by which a restart and a peer know the same job.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes.as_ref()))
}
