//! A file that is open for reading.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytes::Bytes;

use super::Facts;
use super::bucket::{Download, Object};

const CHANGED: &str = "it changed while it was being read: read it again once nothing writes to it";

/// All of a file.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    match Object::at(path)? {
        Some(object) => Ok(object.get()?.bytes.into()),
        None => fs::read(path),
    }
}

pub(super) fn read_range(file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).map(|()| bytes.into())
}

/// Gives only bytes of one version of a file. One that is cut short meanwhile would otherwise seem to end there.
pub struct Reader(Origin);

enum Origin {
    Disk(File, Facts),
    Bucket(Download),
}

impl Reader {
    pub fn open(path: &Path) -> io::Result<Self> {
        match Object::at(path)? {
            Some(object) => Ok(Self(Origin::Bucket(Download::new(object.clone(), object.own_facts()?)))),
            None => {
                File::open(path).and_then(|file| Ok(Self(file.metadata().map(|it| Origin::Disk(file, it.into()))?)))
            }
        }
    }

    /// The version that has these `facts`.
    pub fn open_version(path: &Path, facts: &Facts) -> io::Result<Self> {
        Ok(Self(match Object::at(path)? {
            Some(object) => Origin::Bucket(Download::new(object, facts.clone())),
            None => Origin::Disk(File::open(path)?, facts.clone()),
        }))
    }

    pub fn size(&self) -> u64 {
        match &self.0 {
            Origin::Disk(_, facts) => facts.size,
            Origin::Bucket(download) => download.size(),
        }
    }

    /// Exactly these bytes, apart from the stream.
    pub fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.end > self.size() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.unless_changed(match &self.0 {
            Origin::Disk(file, _) => read_range(file, range),
            Origin::Bucket(download) => download.range(range),
        })
    }

    fn unless_changed<T>(&self, result: io::Result<T>) -> io::Result<T> {
        let has_changed = match (&self.0, &result) {
            (Origin::Disk(file, facts), _) => Facts::from(file.metadata()?) != *facts,
            (Origin::Bucket(_), Err(error)) => matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound),
            (Origin::Bucket(_), Ok(_)) => false,
        };
        if has_changed { Err(io::Error::other(CHANGED)) } else { result }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.0 {
            Origin::Disk(file, _) => file.read(buffer),
            Origin::Bucket(download) => download.read(buffer),
        };
        self.unless_changed(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.0 {
            Origin::Disk(file, _) => file.seek(to),
            Origin::Bucket(download) => download.seek(to),
        }
    }
}
