//! Everything that a flow can read from.

use std::path::Path;
use std::sync::Arc;

use super::{Cursor, Error, Input, ReadOptions, Source};

/// Tells a source that all before a cursor is safely in the output.
pub type Acknowledge = Arc<dyn Fn(&Cursor) + Send + Sync>;

/// Where a flow's graphs come from.
#[derive(Clone, Debug)]
pub enum Connector {
    /// Files or a pipe.
    Input(Input),
}

impl Connector {
    /// The source as messages name it.
    pub fn name(&self) -> String {
        match self {
            Self::Input(input) => input.path().display().to_string(),
        }
    }

    /// The file or folder that is read.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Input(input) => Some(input.path()),
        }
    }

    /// The input, if it is files that can be read to their end, and again.
    pub fn files(&self) -> Option<&Input> {
        match self {
            Self::Input(input) if !self.is_pipe() => Some(input),
            _ => None,
        }
    }

    /// Whether what has been read is gone.
    pub fn is_pipe(&self) -> bool {
        let is_special = |path: &Path| path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        matches!(self, Self::Input(input) if input.path() == "-" || is_special(input.path()))
    }

    /// The same source, read as changes to graphs.
    pub fn with_events(&self) -> Self {
        match self.clone() {
            Self::Input(input) => {
                Self::Input(input.clone().with_options(ReadOptions { events: true, ..input.options() }))
            }
        }
    }

    /// All that tells this source from another, apart from the content of its files.
    pub fn describe(&self) -> String {
        match self {
            Self::Input(input) => format!("{:?}", input.options()),
        }
    }

    /// Opens a source that is not [`files`](Self::files) at `cursor`. `warn` is told of trouble that stops nothing.
    pub fn open(
        &self,
        _cursor: &Cursor,
        _warn: Arc<dyn Fn(&str) + Send + Sync>,
    ) -> Result<(Source, Option<Acknowledge>), Error> {
        match self {
            Self::Input(input) => Ok((input.open()?, None)),
        }
    }
}
