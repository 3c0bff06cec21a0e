//! Standard output as a sink.

use std::fs::File;
use std::io::{self, Seek, Write};

use super::{Error, Outlet};

/// Prints each batch as it comes, or holds all of them back in a temporary file.
#[derive(Default)]
pub struct Printer {
    held: Option<File>,
}

fn unheld(error: io::Error) -> Error {
    Error::Io(std::env::temp_dir(), error)
}

impl Printer {
    /// A printer for results that may yet turn out void. It prints nothing before [`release`](Self::release).
    pub fn holding() -> Result<Self, Error> {
        Ok(Self { held: Some(tempfile::tempfile().map_err(unheld)?) })
    }

    /// Drops what is held.
    pub fn restart(&self) -> Result<(), Error> {
        self.held.iter().try_for_each(|mut held| held.set_len(0).and_then(|()| held.rewind())).map_err(unheld)
    }

    /// Prints what is held.
    pub fn release(&self) -> Result<(), Error> {
        let Some(mut held) = self.held.as_ref() else { return Ok(()) };
        held.rewind().map_err(unheld)?;
        let mut output = io::stdout().lock();
        io::copy(&mut held, &mut output).and_then(|_| output.flush()).map_err(Error::Output)
    }
}

impl Outlet for Printer {
    fn write(&self, _: u64, bytes: &[u8]) -> Result<(), Error> {
        if let Some(mut held) = self.held.as_ref() {
            return held.write_all(bytes).map_err(unheld);
        }
        let mut output = io::stdout().lock();
        output.write_all(bytes).and_then(|()| output.flush()).map_err(Error::Output)
    }
}
