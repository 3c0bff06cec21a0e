//! A file that is written where no reader looks yet.

use std::fs::File;
use std::io;
use std::path::Path;

use super::bucket::Object;

/// One for a bucket waits in a temporary file without a name, so nothing of it is there until it is finished.
pub struct NewFile {
    object: Option<Object>,
}

impl NewFile {
    /// Also gives the file to write to, which can be read back.
    pub fn create(path: &Path) -> io::Result<(Self, File)> {
        let object = Object::at(path)?;
        let file = match object {
            Some(_) => tempfile::tempfile()?,
            None => File::options().read(true).write(true).create(true).truncate(true).open(path)?,
        };
        Ok((Self { object }, file))
    }

    /// Returns once `file` is safe from a crash. In a bucket, `may_replace` is asked if the name is taken.
    pub fn finish(&self, file: &File, may_replace: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
        match &self.object {
            Some(object) => object.upload(file, Some(may_replace)),
            None => file.sync_all(),
        }
    }
}
