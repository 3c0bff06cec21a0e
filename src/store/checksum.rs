//! Files that carry their own checksum, so that it stays with them wherever they are moved.
//!
//! A file is written with [`BLANK`] near its end. Sealing replaces the zeros by a hash of all its other bytes.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

/// Stands where the checksum will.
pub const BLANK: &str = "entrotree-xxh3:0000000000000000";

const DIGITS: usize = 16;
const PREFIX: &str = BLANK.split_at(BLANK.len() - DIGITS).0;

/// How far from a file's end the checksum may be.
const TAIL: u64 = 256 << 10;

/// What a check has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Sound,
    /// The file has no checksum, as those of the first release and of other programs.
    Unchecked,
    Damaged,
}

/// What has been found of one file.
pub struct Verdict {
    pub path: PathBuf,
    pub finding: Finding,
    /// What is wrong with it, if it is damaged.
    pub cause: String,
}

impl Verdict {
    pub fn new(path: PathBuf, finding: Finding) -> Self {
        let cause = if finding == Finding::Damaged { "it does not match its checksum" } else { "" };
        Self { path, finding, cause: cause.to_owned() }
    }

    pub fn damaged(path: PathBuf, cause: impl ToString) -> Self {
        Self { path, finding: Finding::Damaged, cause: cause.to_string() }
    }
}

/// A file's checksum as it stands there, and as it should.
struct Sums {
    offset: u64,
    stated: Vec<u8>,
    actual: String,
}

fn sums(file: &mut (impl Read + Seek)) -> io::Result<Option<Sums>> {
    let tail_start = file.seek(SeekFrom::End(0))?.saturating_sub(TAIL);
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(tail_start))?;
    file.read_to_end(&mut tail)?;
    let Some(prefix) = memchr::memmem::rfind(&tail, PREFIX.as_bytes()) else { return Ok(None) };
    let (before, rest) = tail.split_at(prefix + PREFIX.len());
    let (stated, after) = rest.split_at(DIGITS.min(rest.len()));

    let mut hash = Xxh3::new();
    file.rewind()?;
    hash_all(file.take(tail_start), &mut hash)?;
    hash.update(before);
    hash.update(after);
    let actual = format!("{:016x}", hash.digest());
    Ok(Some(Sums { offset: tail_start + before.len() as u64, stated: stated.to_vec(), actual }))
}

/// Adds all that `reader` has to `hash`, and returns the number of bytes.
pub fn hash_all(mut reader: impl Read, hash: &mut Xxh3) -> io::Result<u64> {
    let mut block = vec![0; 64 << 10];
    let mut total = 0;
    while let length @ 1.. = reader.read(&mut block)? {
        hash.update(&block[..length]);
        total += length as u64;
    }
    Ok(total)
}

/// Fills in the file's [`BLANK`].
pub fn seal(mut file: impl Read + Write + Seek) -> io::Result<()> {
    let sums = sums(&mut file)?.ok_or_else(|| io::Error::other("it has too many columns to carry a checksum"))?;
    file.seek(SeekFrom::Start(sums.offset))?;
    file.write_all(sums.actual.as_bytes())
}

pub fn check(mut file: impl Read + Seek) -> io::Result<Finding> {
    Ok(match sums(&mut file)? {
        None => Finding::Unchecked,
        Some(sums) if sums.stated == sums.actual.as_bytes() => Finding::Sound,
        Some(_) => Finding::Damaged,
    })
}

pub fn check_bytes(bytes: &[u8]) -> Finding {
    check(Cursor::new(bytes)).expect("memory can be read")
}

/// The checksum that ends `text`, if one does.
pub fn stated_in(text: &str) -> Option<&str> {
    text.rsplit_once(PREFIX)?.1.get(..DIGITS)
}

#[derive(Serialize)]
struct Sealed<'a, T> {
    #[serde(flatten)]
    value: &'a T,
    checksum: &'static str,
}

/// A struct as indented JSON, with `checksum` as its last field.
pub fn sealed_json(value: &impl Serialize) -> Vec<u8> {
    seal_text(serde_json::to_vec_pretty(&Sealed { value, checksum: BLANK }))
}

/// The same on one line.
pub fn sealed_line(value: &impl Serialize) -> Vec<u8> {
    seal_text(serde_json::to_vec(&Sealed { value, checksum: BLANK }))
}

fn seal_text(text: serde_json::Result<Vec<u8>>) -> Vec<u8> {
    let mut text = text.expect("stored values are plain data");
    text.push(b'\n');
    seal(Cursor::new(&mut text)).expect("the blank is at the end");
    text
}
