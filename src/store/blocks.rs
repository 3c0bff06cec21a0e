//! A file as Parquet's reader wants it, fetched in a few large blocks in place of page by page.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::Reader;
use crate::sync::lock;

/// Most footers are within this many bytes of the end.
const FOOTER: u64 = 16 << 10;

/// A batch of rows may lie in two row groups.
const HELD: usize = 2;

/// Judges a block, which is given with its place among the blocks.
type Check = Box<dyn Fn(usize, &[u8]) -> io::Result<()> + Send + Sync>;

/// Why bytes could not be had. Parquet's reader would pass it on as text, like a fault in the content.
#[derive(Clone, Default)]
pub struct Failure(Arc<Mutex<Option<io::Error>>>);

impl Failure {
    pub fn check(&self) -> io::Result<()> {
        lock(&self.0).take().map_or(Ok(()), Err)
    }

    fn note<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| {
            let copy = io::Error::new(error.kind(), error.to_string());
            *lock(&self.0) = Some(error);
            copy
        })
    }
}

pub struct Blocks {
    file: Arc<Reader>,
    /// What is outside these is fetched as it is asked for.
    ranges: Vec<Range<u64>>,
    check: Check,
    held: Mutex<VecDeque<(usize, Bytes)>>,
    pub failure: Failure,
}

impl Blocks {
    pub fn new(file: Reader, ranges: Vec<Range<u64>>, check: Check) -> Self {
        Self { file: file.into(), ranges, check, held: Mutex::default(), failure: Failure::default() }
    }

    pub fn for_footer(file: Reader) -> Self {
        let end = file.size().saturating_sub(FOOTER)..file.size();
        Self::new(file, vec![end], Box::new(|_, _| Ok(())))
    }

    /// The block that has the byte at `start`, from there on.
    fn block_from(&self, start: u64) -> io::Result<Option<Bytes>> {
        let mut held = lock(&self.held);
        let has_start = |place: usize| self.ranges[place].contains(&start);
        if !held.iter().any(|(place, _)| has_start(*place)) {
            let Some(place) = (0..self.ranges.len()).find(|&place| has_start(place)) else { return Ok(None) };
            let block = self.file.range(self.ranges[place].clone());
            let block = self.failure.note(block.and_then(|block| (self.check)(place, &block).map(|()| block)))?;
            held.truncate(HELD - 1);
            held.push_front((place, block));
        }
        let found = held.iter().find(|(place, _)| has_start(*place));
        Ok(found.map(|(place, block)| block.slice((start - self.ranges[*place].start) as usize..)))
    }
}

impl Length for Blocks {
    fn len(&self) -> u64 {
        self.file.size()
    }
}

impl ChunkReader for Blocks {
    type T = Box<dyn Read + Send>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let rest = Rest { file: self.file.clone(), position: start, failure: self.failure.clone() };
        Ok(match self.block_from(start)? {
            Some(block) => Box::new(block.reader()),
            None => Box::new(BufReader::new(rest)),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.checked_add(length as u64).filter(|&end| end <= self.len());
        let end = end.ok_or_else(|| ParquetError::EOF("a page lies past the end".into()))?;
        Ok(match self.block_from(start)?.filter(|block| block.len() >= length) {
            Some(block) => block.slice(..length),
            None => self.failure.note(self.file.range(start..end))?,
        })
    }
}

/// A file from a position on.
struct Rest {
    file: Arc<Reader>,
    position: u64,
    failure: Failure,
}

impl Read for Rest {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.file.size());
        let bytes = self.failure.note(self.file.range(start..self.file.size().min(start + buffer.len() as u64)))?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }
}
