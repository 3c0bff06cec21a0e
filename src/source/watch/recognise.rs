//! Finds how much of a file has been read before, under this name or another.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::ledger::{Candidate, Entry, Ledger, unrotated};
use super::probe::{Known, Version};
use super::text::Text;
use crate::source::{Format, ReadOptions};
use crate::store::checksum::hash_all;

/// A file whose turn has come.
pub(super) struct Arrival {
    pub name: String,
    pub path: PathBuf,
    pub version: Version,
    /// Whether its writer is still at it, so that only whole lines can be taken.
    pub is_growing: bool,
}

/// What is left to read of a file.
pub(super) enum Unread {
    /// The lines after the entry's, whose hasher has taken those before.
    Lines(Text, Box<Xxh3>),
    /// The chunks after the entry's, in the format that the usual readers find.
    Chunks,
    /// The same, of a file that was read too early.
    Grown,
    Nothing,
}

pub(super) struct Recognised {
    pub entry: Entry,
    /// The id of the entry that it continues.
    pub from: Option<String>,
    pub unread: Unread,
    pub known: Known,
    pub warning: Option<&'static str>,
}

const CHANGED: &str = "has changed since it was read, and is read as a new file";
const SEEN: &str = "holds only what has been read before, and is passed over";

pub(super) fn hash_start(mut file: &File, bytes: u64) -> io::Result<u64> {
    let mut hasher = Xxh3::new();
    file.rewind()?;
    hash_all(file.take(bytes), &mut hasher)?;
    Ok(hasher.digest())
}

/// `None` if the file is not ready after all.
pub(super) fn recognise(arrival: &Arrival, ledger: &Ledger, options: &ReadOptions) -> io::Result<Option<Recognised>> {
    let file = File::open(&arrival.path)?;
    let known = Known::of(&file.metadata()?);
    let name = unrotated(&arrival.name).to_lowercase();
    let is_named = [".jsonl", ".ndjson", ".json"].iter().any(|end| name.ends_with(end));
    let is_json = options.format.map(|format| format == Format::Jsonl).or(is_named.then_some(true));
    let text = Text::open(&file, known.version.length, is_json)?;
    let search = Search { arrival, ledger, file: &file, known };
    match text {
        Some(text) if !text.is_packed() => search.lines(text),
        _ if arrival.is_growing || known.version != arrival.version => Ok(None),
        // Version 1 read packed lines as it did other formats.
        Some(text) => match search.whole()? {
            found if found.from.is_some() => Ok(Some(found)),
            _ => search.lines(text),
        },
        None => search.whole().map(Some),
    }
}

struct Search<'a> {
    arrival: &'a Arrival,
    ledger: &'a Ledger,
    file: &'a File,
    known: Known,
}

impl Search<'_> {
    fn candidates(&self, key: u64) -> Vec<Candidate<'_>> {
        let folder = self.arrival.path.parent().unwrap_or(Path::new(""));
        let is_unchanged =
            |name: &str, done| fs::metadata(folder.join(name)).is_ok_and(|found| Some(Version::of(&found)) == done);
        self.ledger.candidates(key, &self.arrival.name, self.known, is_unchanged)
    }

    /// The entry of the file that had the name, if any of that has been read.
    fn former(&self) -> Option<&Entry> {
        self.ledger.get(&self.arrival.name).filter(|entry| entry.taken > 0)
    }

    fn found(&self, from: Option<&Candidate>, key: u64, unread: Unread) -> Recognised {
        let new = || Entry { origin: self.arrival.name.clone(), ..Entry::default() };
        let entry = from.map_or_else(new, |candidate| candidate.entry.clone());
        let is_moved = entry.file == self.known.identity;
        let is_seen = matches!(unread, Unread::Nothing) && !is_moved && self.former().is_none();
        let is_changed = from.is_none() && self.former().is_some_and(|former| former.file == self.known.identity);
        let warning = if is_seen { Some(SEEN) } else { is_changed.then_some(CHANGED) };
        Recognised {
            entry: Entry { done: None, key, file: self.known.identity, ..entry },
            from: from.map(|candidate| candidate.id.to_owned()),
            unread,
            known: self.known,
            warning: warning.filter(|_| self.known.version.length > 0),
        }
    }

    fn whole(&self) -> io::Result<Recognised> {
        let length = self.known.version.length;
        let hash = hash_start(self.file, length)?;
        let candidates = self.candidates(hash);
        let same = candidates.iter().filter(|it| it.entry.bytes == length && it.entry.hash == hash);
        let from = same.max_by_key(|it| (it.entry.done.is_some(), it.entry.taken));
        let unread = match (from, self.former()) {
            _ if length == 0 => Unread::Nothing,
            (Some(from), _) if from.entry.done.is_some() => Unread::Nothing,
            (None, Some(old)) if old.bytes < length && hash_start(self.file, old.bytes)? == old.hash => Unread::Grown,
            _ => Unread::Chunks,
        };
        let mut found = self.found(from, hash, unread);
        found.entry.bytes = length;
        found.entry.hash = hash;
        Ok(found)
    }

    fn lines(&self, text: Text) -> io::Result<Option<Recognised>> {
        let key = text.key();
        let head = text.head();
        let mut candidates = self.candidates(key);
        candidates.sort_by_key(|candidate| candidate.entry.bytes);
        let (shorter, longer) = candidates.split_at(candidates.partition_point(|it| it.entry.bytes <= text.length));
        let from = self.longest_start(&text, shorter)?;
        let start = from.as_ref().map_or(0, |(candidate, _)| candidate.entry.bytes);

        // A copy that is still being made, or that was made just before the last lines came.
        let original = longer.iter().find(|it| from.is_none() && head.is_some() && it.entry.head == head);
        if self.arrival.is_growing && (original.is_some() || text.has_hole(start)?) {
            return Ok(None);
        } else if original.is_some_and(|original| original.entry.origin != self.arrival.name) {
            return Ok(Some(self.found(None, key, Unread::Nothing)));
        }
        let (from, hasher) = from.unzip();
        let is_read = start == text.length;
        let unread = if is_read { Unread::Nothing } else { Unread::Lines(text, Box::new(hasher.unwrap_or_default())) };
        let mut found = self.found(from, key, unread);
        found.entry.head = head;
        Ok(Some(found))
    }

    /// The longest of `candidates` that `text` starts with, and a hasher that has taken it.
    fn longest_start<'a>(
        &self,
        text: &Text,
        candidates: &'a [Candidate<'a>],
    ) -> io::Result<Option<(&'a Candidate<'a>, Xxh3)>> {
        if let Some(last) =
            candidates.last().filter(|it| self.arrival.is_growing && it.entry.file == self.known.identity)
            && let Some(tail) = &last.entry.tail
            && text.hash_before(last.entry.bytes)? == tail.end
        {
            return Ok(Some((last, tail.hasher.clone())));
        }
        let hashers = text.hash_starts(candidates.iter().map(|candidate| candidate.entry.bytes))?;
        Ok(candidates.iter().zip(hashers).rfind(|(candidate, hasher)| hasher.digest() == candidate.entry.hash))
    }
}
