//! Whole jobs: [`load`] reads a data set into memory.

// The rest are the checked plans of the commands, and the dataflows built from them.
mod branches;
mod digest;
pub(crate) mod file;
mod find;
mod learning;
mod plan;
mod run;
pub(crate) mod serve;
mod session;
mod track;
mod verify;
mod version_1;

pub(crate) use digest::digest;
#[doc(hidden)]
pub use find::load_within;
pub(crate) use find::{Found, find, sample};
pub(crate) use learning::Learning;
pub(crate) use plan::{Branch, Job, Plan, Report, Running, Sink, Step, Then};
pub(crate) use verify::verify;

pub use crate::flow::Error;
pub(crate) use crate::flow::Watcher;
pub use crate::flow::load::{Dataset, load};
