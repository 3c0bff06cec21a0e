//! What can be wrong with an input, and where.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::table::ManifestError;

/// A file, and a line or row in it, both counted from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Its path, or the name of a stream.
    pub file: String,
    /// In a text format.
    pub line: Option<u64>,
    /// In Parquet or Arrow.
    pub row: Option<u64>,
    /// Of a message in a Kafka partition, from 0.
    pub offset: Option<u64>,
}

impl Place {
    pub(super) fn file(file: &str) -> Self {
        Self { file: file.to_owned(), ..Self::default() }
    }

    pub(super) fn line(file: &str, line: u64) -> Self {
        Self { line: Some(line), ..Self::file(file) }
    }

    /// The line, row or offset.
    pub fn position(&self) -> Option<u64> {
        self.line.or(self.row).or(self.offset)
    }

    pub(super) fn invalid(self, cause: impl ToString) -> Error {
        Error::Invalid { place: self, cause: cause.to_string() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.row, self.offset) {
            (Some(line), ..) => write!(f, "{}, line {line}", self.file),
            (_, Some(row), _) => write!(f, "{}, row {row}", self.file),
            (.., Some(offset)) => write!(f, "{}, offset {offset}", self.file),
            _ => f.write_str(&self.file),
        }
    }
}

/// One graph that cannot be used. The graphs around it can.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct Rejection {
    /// Where the fault is.
    pub place: Place,
    /// The graph's position in the source, from 0.
    pub index: u64,
    /// The graph's id, if it could be read.
    pub id: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// The graph's line or message, where it has one. It need not be UTF-8.
    pub text: Option<Vec<u8>>,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.id {
            Some(id) => write!(f, "{}: graph {id:?}: {}", self.place, self.cause),
            None => write!(f, "{}: {}", self.place, self.cause),
        }
    }
}

/// Why an input cannot be read to its end.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("cannot read {place}")]
    Io { place: Place, source: io::Error },
    #[error("{place}: {cause}")]
    Invalid { place: Place, cause: String },
    #[error(transparent)]
    Rejected(#[from] Box<Rejection>),
    #[error(transparent)]
    Table(#[from] ManifestError),
    #[error("cannot download {url}: {cause}")]
    Download { url: String, cause: String },
    /// A TU data set turned out not to list its graphs one after another. What was read from it so far may lack edges,
    /// so the reader must start again with [`Input::open_unsorted`](super::Input::open_unsorted).
    #[error("the TU files are not sorted by graph")]
    Unsorted,
}

impl Error {
    pub(super) fn io(file: &str) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { place: Place::file(file), source }
    }
}

/// The start of a user's text, quoted for a message.
pub(super) fn quote(text: &[u8]) -> String {
    const SHOWN: usize = 40;
    let ellipsis = if text.len() > SHOWN { "..." } else { "" };
    format!("{:?}{ellipsis}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
}
