//! What has been read of a watched folder, by content, so that it is known again under another name or at a later time.
//!
//! Content alone is not enough, since two deliveries may be alike. A file continues an entry only if it is also the same
//! file, has the same name, or has a name that log rotation would give it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use super::probe::{Known, Version};
use crate::source::{Chunk, Cursor};

/// Start the keys in the cursor: of a file in the folder, by its name, and of one that has left, by a serial number.
const PRESENT: &str = "file ";
const GONE: &str = "gone ";

/// Is in the cursor while the ledger has every file that the job has read.
const COMPLETE: &str = "complete";

/// This many files are remembered after they have left.
const MOST_GONE: usize = 10_000;

/// How far a file has been read. Cursors of version 1 have only the first five fields.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Entry {
    /// The version that has been read as far as it can be.
    pub done: Option<Version>,
    /// The length and hash of the part that has been read. JSON Lines count as they are when unpacked.
    pub bytes: u64,
    pub hash: u64,
    /// The lines in that part, or in other formats than JSON Lines the chunks that have been taken of it.
    pub taken: u64,
    /// In those formats, the index of its first record.
    pub first: u64,
    /// What it is looked up by: the hash of its first line, or in other formats `hash`.
    pub key: u64,
    /// The hash of the start of JSON Lines, if they are long enough for that to tell them from any others.
    pub head: Option<u64>,
    /// The name under which it was first read, and the identity of the file that has it now.
    pub origin: String,
    pub file: u64,
    /// Spares a log that is growing from being hashed again from its start.
    #[serde(skip)]
    pub tail: Option<Box<Tail>>,
}

#[derive(Clone)]
pub(super) struct Tail {
    /// Has taken the part that has been read.
    pub hasher: Xxh3,
    /// The hash of that part's last bytes.
    pub end: u64,
}

/// An entry that a file may continue.
pub(super) struct Candidate<'a> {
    pub id: &'a str,
    pub entry: &'a Entry,
}

#[derive(Default)]
pub(super) struct Ledger {
    entries: BTreeMap<String, Entry>,
    by_key: BTreeSet<(u64, String)>,
    gone: usize,
    /// What the cursor has not been told yet.
    changes: Vec<(String, Value)>,
}

fn id_of(name: &str) -> String {
    format!("{PRESENT}{name}")
}

/// The name without what rotation adds to its end: `app.jsonl` for `app.jsonl.2.gz` or `app.jsonl-20240131`.
pub(super) fn unrotated(name: &str) -> &str {
    let name = name.strip_suffix(".gz").unwrap_or(name);
    let bare = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || ".-_".contains(letter));
    if bare.contains('.') && name[bare.len()..].starts_with(['.', '-', '_']) { bare } else { name }
}

/// Whether `name` is `start` and then a separator and more, or `start` alone.
fn extends(name: &str, start: &str) -> bool {
    name.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

impl Entry {
    /// Whether a file with its content is this one again. `has_left` says that its own file no longer has the content.
    fn is_kin(&self, name: &str, file: Known, has_left: impl Fn() -> bool) -> bool {
        // Entries of version 1 know their file only by its version.
        let is_same_file = self.file == file.identity || self.done == Some(file.version);
        if is_same_file || name == self.origin {
            return true;
        }
        // Rotation may keep the ending, as in `app.1.jsonl`. But so does the next of many deliveries.
        let origin = unrotated(&self.origin);
        let is_numbered = origin.rsplit_once('.').is_some_and(|(stem, ending)| {
            unrotated(name).rsplit_once('.').is_some_and(|(start, end)| end == ending && extends(start, stem))
        });
        // Only lines are rotated. In other formats the name may be the graph's id.
        self.key != self.hash && (extends(name, origin) || is_numbered && has_left())
    }
}

impl Ledger {
    pub fn from_cursor(cursor: &Cursor) -> Self {
        let mut ledger = Self::default();
        for (id, value) in cursor.iter().filter(|(id, _)| id.starts_with(PRESENT) || id.starts_with(GONE)) {
            let Ok(mut entry) = Entry::deserialize(value) else { continue };
            if entry.origin.is_empty() {
                entry.origin = id[PRESENT.len()..].to_owned();
            }
            ledger.insert(id.clone(), entry);
        }
        ledger.changes = Vec::from_iter(cursor.is_empty().then(|| (COMPLETE.to_owned(), true.into())));
        ledger
    }

    /// Whether `is_held` is true of every file that was read before `cursor`.
    pub fn holds_all(cursor: &Cursor, is_held: impl Fn(&str, &Entry) -> bool) -> bool {
        let ledger = Self::from_cursor(cursor);
        cursor.contains_key(COMPLETE) && ledger.gone == 0 && ledger.present().all(|(name, entry)| is_held(name, entry))
    }

    fn insert(&mut self, id: String, entry: Entry) {
        self.take(&id);
        self.gone += usize::from(id.starts_with(GONE));
        self.changes.push((id.clone(), serde_json::to_value(&entry).expect("an entry is plain data")));
        self.by_key.insert((entry.key, id.clone()));
        self.entries.insert(id, entry);
    }

    fn take(&mut self, id: &str) -> Option<Entry> {
        let entry = self.entries.remove(id)?;
        self.gone -= usize::from(id.starts_with(GONE));
        self.by_key.remove(&(entry.key, id.to_owned()));
        self.changes.push((id.to_owned(), Value::Null));
        Some(entry)
    }

    pub fn present(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().filter_map(|(id, entry)| Some((id.strip_prefix(PRESENT)?, entry)))
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.entries.get(&id_of(name))
    }

    pub fn set(&mut self, name: &str, entry: Entry) {
        self.insert(id_of(name), entry);
    }

    /// Notes that the file `name` no longer has what was read of it.
    pub fn retire(&mut self, name: &str) {
        let Some(entry) = self.take(&id_of(name)).filter(|entry| entry.bytes > 0) else { return };
        let last = self.entries.last_key_value().and_then(|(id, _)| id.strip_prefix(GONE)?.parse::<u64>().ok());
        self.insert(format!("{GONE}{:012}", last.map_or(0, |last| last + 1)), Entry { tail: None, ..entry });
        if self.gone > MOST_GONE
            && let Some(oldest) = self.entries.range(GONE.to_owned()..).next().map(|(id, _)| id.clone())
        {
            self.take(&oldest);
            self.changes.push((COMPLETE.to_owned(), Value::Null));
        }
    }

    /// Gives the file `name` the `entry`, which continues the one with the id `from`, if any.
    pub fn assign(&mut self, name: &str, entry: Entry, from: Option<&str>) {
        if let Some(gone) = from.filter(|id| id.starts_with(GONE)) {
            self.take(gone);
        }
        if from != Some(&id_of(name)) {
            self.retire(name);
        }
        self.set(name, entry);
    }

    /// The entries with `key`, or with none, that the file could continue. `is_unchanged` says whether the file of a name
    /// is still in a version.
    pub fn candidates(
        &self,
        key: u64,
        name: &str,
        file: Known,
        is_unchanged: impl Fn(&str, Option<Version>) -> bool,
    ) -> Vec<Candidate<'_>> {
        let own = id_of(name);
        let with_key = |key| self.by_key.range((key, String::new())..).take_while(move |(found, _)| *found == key);
        let all = with_key(key).chain(with_key(0)).map(|(_, id)| Candidate { id, entry: &self.entries[id] });
        let is_kin = |Candidate { id, entry }: &Candidate| {
            let has_left = || id.strip_prefix(PRESENT).is_none_or(|name| !is_unchanged(name, entry.done));
            entry.bytes > 0 && (**id == own || entry.is_kin(name, file, has_left))
        };
        all.filter(is_kin).collect()
    }

    /// Has `chunk` carry the changes since the last one.
    pub fn mark(&mut self, chunk: Chunk) -> Chunk {
        self.changes.drain(..).fold(chunk, |chunk, (id, value)| chunk.marking(id, value))
    }
}
