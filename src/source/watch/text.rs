//! The JSON Lines in a watched file, which may be packed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::read::MultiGzDecoder;
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use super::probe::BOM;
use crate::source::jsonl::is_document;
use crate::store::checksum::hash_all;

/// Files that begin with the same this many bytes have the same source.
pub(super) const HEAD: u64 = 4096;

const BUFFER: usize = 64 << 10;

pub(super) struct Text {
    file: File,
    is_packed: bool,
    /// Unpacked. What is added to the file later is not read.
    pub length: u64,
    start: Vec<u8>,
}

impl Text {
    /// `None` if the first `length` bytes of `file` are for the usual readers: other formats, UTF-16, indented JSON, or
    /// an archive without its end. `is_json` is what is known of the format.
    pub fn open(file: &File, length: u64, is_json: Option<bool>) -> io::Result<Option<Self>> {
        let mut text = Self { file: file.try_clone()?, is_packed: false, length, start: Vec::new() };
        text.start = text.bytes(0, BUFFER as u64)?;
        if text.start.starts_with(b"\x1f\x8b") {
            (text.is_packed, text.length) = (true, u64::MAX);
            let Ok(start) = text.bytes(0, BUFFER as u64) else { return Ok(None) };
            text.start = start;
        }
        let start = text.start.strip_prefix(BOM).unwrap_or(&text.start);
        if !is_json.unwrap_or(start.starts_with(b"{")) || matches!(start, [0xfe | 0xff, ..]) || is_document(start) {
            return Ok(None);
        }
        if text.is_packed {
            let Ok(length) = io::copy(&mut text.read_from(0)?, &mut io::sink()) else { return Ok(None) };
            text.length = length;
        }
        Ok(Some(text))
    }

    pub fn is_packed(&self) -> bool {
        self.is_packed
    }

    /// Only one reader may be in use at a time.
    pub fn read_from(&self, offset: u64) -> io::Result<Box<dyn BufRead + Send>> {
        let mut file = self.file.try_clone()?;
        file.seek(SeekFrom::Start(if self.is_packed { 0 } else { offset }))?;
        let rest: Box<dyn Read + Send> = if self.is_packed {
            let mut unpacked = MultiGzDecoder::new(file);
            io::copy(&mut (&mut unpacked).take(offset), &mut io::sink())?;
            Box::new(unpacked)
        } else {
            Box::new(file)
        };
        Ok(Box::new(BufReader::with_capacity(BUFFER, rest.take(self.length - offset))))
    }

    fn bytes(&self, offset: u64, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_from(offset)?.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The hash of the first line. Its seed keeps it from being the hash of a whole file.
    pub fn key(&self) -> u64 {
        let line = self.start.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
        xxh3_64_with_seed(line[..line.len().min(HEAD as usize)].trim_ascii_end(), 1)
    }

    pub fn head(&self) -> Option<u64> {
        self.start.get(..HEAD as usize).map(xxh3_64)
    }

    /// The hash of the last bytes before `end`.
    pub fn hash_before(&self, end: u64) -> io::Result<u64> {
        Ok(xxh3_64(&self.bytes(end.saturating_sub(HEAD), end.min(HEAD))?))
    }

    /// For each of the ascending `lengths`, a hasher that has taken that many bytes.
    pub fn hash_starts(&self, lengths: impl Iterator<Item = u64>) -> io::Result<Vec<Xxh3>> {
        let mut reader = self.read_from(0)?;
        let mut hasher = Xxh3::new();
        let mut taken = 0;
        let mut hashers = Vec::new();
        for length in lengths {
            taken += hash_all((&mut reader).take(length - taken), &mut hasher)?;
            hashers.push(hasher.clone());
        }
        Ok(hashers)
    }

    /// Whether there is a zero byte from `offset` on, as where a program has made room for what it will write.
    pub fn has_hole(&self, offset: u64) -> io::Result<bool> {
        let mut reader = self.read_from(offset)?;
        while let block @ [_, ..] = reader.fill_buf()? {
            if memchr::memchr(0, block).is_some() {
                return Ok(true);
            }
            let length = block.len();
            reader.consume(length);
        }
        Ok(false)
    }
}
