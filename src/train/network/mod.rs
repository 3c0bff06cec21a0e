//! Training of the neural models. Only the defaults and the choice of device depend on the architecture.
//!
//! A `Run` is the training loop. [`NetworkGrid`] makes runs in memory, to choose among recipes or to test one. A [`job`]
//! is a single run that reads its graphs from disk and survives interruption.

mod checkpoint;
mod defaults;
mod device;
mod encode;
mod error;
mod examples;
mod grid;
mod hold_out;
pub(super) mod job;
mod position;
mod recipe;
mod run;
mod setup;
mod spill;
mod targets;

pub(super) use defaults::{Defaults, Kind};
pub(super) use grid::NetworkGrid;
pub(super) use recipe::{Recipe, Schedule};
