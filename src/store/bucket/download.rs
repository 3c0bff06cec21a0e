//! An object as a stream of bytes, which arrive in ranges that are asked for ahead.
//!
//! Each range is a request of its own. So one that fails can be repeated, and a slow reader keeps no connection waiting.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::thread::JoinHandle;

use bytes::{Buf, Bytes};

use super::Object;
use crate::store::Facts;

/// Ranges grow from this size to that, since many readers only look at the start.
const FIRST_RANGE: u64 = 64 << 10;
const LONGEST_RANGE: u64 = 4 << 20;

const RANGES_AHEAD: usize = 3;

pub struct Download {
    object: Object,
    facts: Facts,
    /// Of the first byte in `arrived`.
    position: u64,
    arrived: Bytes,
    coming: VecDeque<JoinHandle<io::Result<Bytes>>>,
    /// Where the next range starts, and its length.
    asked: u64,
    length: u64,
}

impl Download {
    pub fn new(object: Object, facts: Facts) -> Self {
        let arrived = Bytes::new();
        Self { object, facts, position: 0, arrived, coming: VecDeque::new(), asked: 0, length: FIRST_RANGE }
    }

    pub fn size(&self) -> u64 {
        self.facts.size
    }

    pub fn range(&self, range: std::ops::Range<u64>) -> io::Result<Bytes> {
        if range.is_empty() { Ok(Bytes::new()) } else { self.object.get_range(range, self.facts.tag.as_deref()) }
    }

    fn ask_ahead(&mut self) {
        let wanted = if self.length == FIRST_RANGE { 1 } else { 1 + RANGES_AHEAD };
        while self.coming.len() < wanted && self.asked < self.facts.size {
            let range = self.asked..self.facts.size.min(self.asked + self.length);
            self.asked = range.end;
            self.length = LONGEST_RANGE.min(4 * self.length);
            let object = self.object.clone();
            let tag = self.facts.tag.clone();
            self.coming.push_back(std::thread::spawn(move || object.get_range(range, tag.as_deref())));
        }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.arrived.is_empty() {
            self.ask_ahead();
            let Some(next) = self.coming.pop_front() else { return Ok(0) };
            match next.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(bytes) => self.arrived = bytes,
                // A caller that reads on must not get the ranges after the gap.
                Err(error) => return self.seek(SeekFrom::Start(self.position)).and(Err(error)),
            }
        }
        let count = buffer.len().min(self.arrived.len());
        self.arrived.copy_to_slice(&mut buffer[..count]);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Download {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.facts.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        let position = position.ok_or(io::ErrorKind::InvalidInput)?;
        match position.checked_sub(self.position).filter(|&ahead| ahead < self.arrived.len() as u64) {
            Some(ahead) => self.arrived.advance(ahead as usize),
            None => *self = Self { asked: position, ..Self::new(self.object.clone(), self.facts.clone()) },
        }
        self.position = position;
        Ok(position)
    }
}
