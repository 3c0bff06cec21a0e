//! A sink that takes each row as a message, and may refuse one.

use super::Error;

/// A row that the receiver will never take.
pub struct Refusal {
    pub receiver: String,
    pub id: Option<String>,
    pub cause: String,
    pub line: Vec<u8>,
}

/// Takes lines of JSON, in order, on one worker.
pub trait Messages: Send + Sync {
    fn send(&self, lines: &[u8]) -> Result<Vec<Refusal>, Error>;

    /// Returns once the receiver has all that was sent.
    fn flush(&self) -> Result<(), Error>;
}
