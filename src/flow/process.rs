//! A flow from an input to its end, for operators of a user's own.

use super::{Delivered, Ending, Error, Flow, Graphs, Options, Run, execute};
use crate::source::Input;

/// Reads all of `input` through the operators that `build` attaches on each of `workers` threads.
///
/// Reading runs only a little ahead of what is delivered, and the earliest fault in the input ends the run. A TU data
/// set is read into memory first, since any line of its edge file may belong to an earlier graph.
pub fn process(
    input: &Input,
    workers: usize,
    build: impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error> + Send + Sync + 'static,
) -> Result<(), Error> {
    match execute(input.open_unsorted()?, Options::new(workers), build)?.take_ending() {
        (Ending::Broken(error), _) => Err(error),
        _ => Ok(()),
    }
}
