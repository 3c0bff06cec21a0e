//! How a command ends, and what it says on the way.

use std::io::{self, Write};

/// How a command that did not fail ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// Finished, but some records were rejected.
    Rejected,
}

/// Arguments that do not go together. Ends the program with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic when nobody reads it.
pub fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr().lock(), "{line}");
}
