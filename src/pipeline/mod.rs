//! Checked plans, and the dataflows built from them.

mod load;
mod plan;
mod track;
mod write;

pub use load::{Dataset, load};
pub use plan::{Job, Plan, Report};

pub use crate::flow::{Error, Watcher};
use crate::source::{self, Input, Source};

/// Calls `attempt` with the open input, and again if that turns out to be a TU data set whose files are not sorted.
fn with_source<T>(
    input: &Input,
    watcher: &dyn Watcher,
    mut attempt: impl FnMut(Source) -> Result<T, Error>,
) -> Result<T, Error> {
    match attempt(input.open()?) {
        Err(Error::Source(source::Error::Unsorted)) => {
            watcher.restart();
            attempt(input.open_unsorted()?)
        }
        result => result,
    }
}
