//! A file of checked pieces: a version and then frames, each a length, a hash and that many bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::Error;
use super::error::{DAMAGED, NEWER, REMOVED};
use crate::store::{self, NewFile, if_present};

/// The layout is that of version 1. What differs is which events tracking refuses.
pub const VERSION: u64 = 2;

pub struct Writer {
    path: PathBuf,
    new: NewFile,
    file: BufWriter<File>,
}

impl Writer {
    pub(super) fn create(path: PathBuf) -> Result<Self, Error> {
        let (new, file) = NewFile::create(&path).map_err(Error::io(&path))?;
        let mut file = BufWriter::with_capacity(1 << 16, file);
        file.write_all(&VERSION.to_le_bytes()).map_err(Error::io(&path))?;
        Ok(Self { path, new, file })
    }

    pub fn write(&mut self, frame: &[u8]) -> Result<(), Error> {
        let head = [frame.len() as u64, xxh3_64(frame)].map(u64::to_le_bytes);
        self.file
            .write_all(head.as_flattened())
            .and_then(|()| self.file.write_all(frame))
            .map_err(Error::io(&self.path))
    }

    /// Returns once the file is safe from a crash.
    pub fn finish(mut self) -> Result<(), Error> {
        self.file
            .flush()
            .and_then(|()| self.new.finish(self.file.get_ref(), &|| Ok(())))
            .map_err(Error::io(&self.path))?;
        if store::is_file(&self.path) {
            Ok(())
        } else {
            Err(Error::refused(&self.path, "it was removed while it was written"))
        }
    }
}

pub struct Reader {
    path: PathBuf,
    file: BufReader<store::Reader>,
    pub version: u64,
    frame: Vec<u8>,
}

fn number(file: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    file.read_exact(&mut bytes)?;
    Ok(u64::from_le_bytes(bytes))
}

impl Reader {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let file = if_present(store::Reader::open(path)).map_err(Error::io(path))?;
        let mut file = BufReader::with_capacity(1 << 16, file.ok_or_else(|| Error::Resume(path.into(), REMOVED))?);
        match number(&mut file) {
            Ok(version @ 1..=VERSION) => Ok(Self { path: path.into(), file, version, frame: Vec::new() }),
            Ok(3..256) => Err(Error::Resume(path.into(), NEWER)),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(Error::Io(path.into(), error)),
            _ => Err(Error::Resume(path.into(), DAMAGED)),
        }
    }

    /// The error for a frame that makes no sense.
    pub fn damaged(&self) -> Error {
        Error::Resume(self.path.clone(), DAMAGED)
    }

    pub fn next_frame(&mut self) -> Result<Option<&[u8]>, Error> {
        if self.file.fill_buf().map_err(Error::io(&self.path))?.is_empty() {
            return Ok(None);
        }
        let mut is_sound = || -> io::Result<bool> {
            let length = number(&mut self.file)?;
            let hash = number(&mut self.file)?;
            self.frame.clear();
            // A damaged length must not decide how much memory is taken.
            let read = (&mut self.file).take(length).read_to_end(&mut self.frame)?;
            Ok(read as u64 == length && xxh3_64(&self.frame) == hash)
        };
        match is_sound() {
            Ok(true) => Ok(Some(&self.frame)),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(Error::Io(self.path.clone(), error)),
            _ => Err(self.damaged()),
        }
    }
}

/// Fails unless every frame of the file is sound.
pub(super) fn check(path: &Path) -> Result<(), Error> {
    let mut reader = Reader::open(path)?;
    while reader.next_frame()?.is_some() {}
    Ok(())
}
