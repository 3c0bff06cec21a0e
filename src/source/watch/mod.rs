//! A folder in which files keep arriving.
//!
//! JSON Lines are read as far as their lines are whole, also while they grow. Any other file is read once no process has it
//! open for writing and it has stayed the same for a while, and must read to its end before its first graph counts.

mod ledger;
mod probe;
mod reading;
mod recognise;
mod text;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;

use self::ledger::{Entry, Ledger, unrotated};
use self::probe::{Ending, Version};
use self::reading::Reading;
use self::recognise::{Arrival, hash_start, recognise};
use super::chunk::{Cutter, INDEX};
use super::meter::Meter;
use super::{Chunk, Cursor, Error, ReadOptions, Source};
use crate::store::if_present;
use crate::warn::Warn;

const POLL: Duration = Duration::from_millis(50);

/// How the names end that programs give to files which they will rename when they are done.
const UNFINISHED: [&str; 8] = [".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "~"];

/// A folder to watch.
#[derive(Clone, Debug)]
pub struct Watch {
    pub folder: PathBuf,
    pub options: ReadOptions,
    /// How long a file must stay the same.
    pub settle: Duration,
    /// Whether to stop once the files that are there have been read.
    pub stops_at_end: bool,
}

/// A file that has more to read.
struct Waiting {
    version: Version,
    /// Since when it has had more, and since when it has been as it is.
    noticed: Instant,
    changed: Instant,
}

struct Watched {
    watch: Watch,
    warn: Warn,
    ledger: Ledger,
    waiting: BTreeMap<String, Waiting>,
    /// The files whose writers may never be done, which a run that stops at the end leaves to the next.
    unending: BTreeSet<String>,
    ready: VecDeque<Arrival>,
    reading: Option<Reading>,
    /// How long to rest before the folder is listed again.
    pause: Duration,
    index: u64,
}

impl Watch {
    pub(super) fn open(&self, cursor: &Cursor, warn: Warn) -> Result<Source, Error> {
        if crate::store::is_in_bucket(&self.folder) {
            let cause = "only a folder on disk can be watched: read a bucket with a source of the type \"files\"";
            return Err(super::Place::file(&self.folder.display().to_string()).invalid(cause));
        }
        fs::read_dir(&self.folder).map_err(Error::io(&self.folder.display().to_string()))?;
        let watched = Watched {
            watch: self.clone(),
            warn,
            ledger: Ledger::from_cursor(cursor),
            waiting: BTreeMap::new(),
            unending: BTreeSet::new(),
            ready: VecDeque::new(),
            reading: None,
            pause: Duration::ZERO,
            index: cursor.get(INDEX).and_then(Value::as_u64).unwrap_or(0),
        };
        Ok(Source::new(watched, Meter::default(), None))
    }

    /// Whether all that was read before `cursor` is still in the folder.
    pub(super) fn still_holds(&self, cursor: &Cursor) -> bool {
        let holds = |name: &str, entry: &Entry| -> io::Result<bool> {
            let file = File::open(self.folder.join(name))?;
            let is_unchanged = entry.done == Some(Version::of(&file.metadata()?));
            Ok(is_unchanged || entry.bytes == 0 || hash_start(&file, entry.bytes)? == entry.hash)
        };
        Ledger::holds_all(cursor, |name, entry| holds(name, entry).unwrap_or(false))
    }

    /// Whether a file of this name would be read.
    pub(crate) fn wants(name: &str) -> bool {
        let name = name.to_lowercase();
        !name.starts_with(['.', '_']) && !UNFINISHED.iter().any(|end| name.ends_with(end))
    }

    /// How long a writer may pause in a file that shows no end, or keep any file open, before it is taken to be done or
    /// is warned of.
    fn patience(&self) -> Duration {
        (10 * self.settle).min(self.settle + Duration::from_secs(60))
    }

    fn list(&self) -> io::Result<BTreeMap<String, (PathBuf, Metadata)>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if let Some(found) = fs::metadata(entry.path()).ok().filter(|found| found.is_file() && Self::wants(&name)) {
                files.insert(name, (entry.path(), found));
            }
        }
        Ok(files)
    }
}

impl Watched {
    /// Finds the files that are ready, and those that have left.
    fn scan(&mut self) -> Result<(), Error> {
        let files = self.watch.list().map_err(Error::io(&self.watch.folder.display().to_string()))?;
        let left = self.ledger.present().map(|(name, _)| name).filter(|name| !files.contains_key(*name));
        for name in left.map(String::from).collect::<Vec<_>>() {
            self.ledger.retire(&name);
        }
        self.unending.retain(|name| files.contains_key(name));
        let mut before = std::mem::take(&mut self.waiting);
        let mut ready = Vec::new();
        for (name, (path, found)) in files {
            let version = Version::of(&found);
            let is_done = self.ledger.get(&name).is_some_and(|entry| entry.done == Some(version));
            if is_done || self.watch.stops_at_end && self.unending.contains(&name) {
                continue;
            }
            let now = Instant::now();
            let waiting = match before.remove(&name) {
                Some(waiting) if waiting.version == version => waiting,
                Some(waiting) if waiting.version.inode == version.inode => Waiting { version, changed: now, ..waiting },
                _ => Waiting { version, noticed: now, changed: now },
            };
            ready.extend(self.arrival(&name, path, &found, &waiting));
            self.waiting.insert(name, waiting);
        }
        // A file that an earlier run left in the middle comes first, and a log's older parts before the newer.
        ready.sort_by_cached_key(|Arrival { name, version, .. }| {
            let is_begun = self.ledger.get(name).is_some_and(|entry| entry.done.is_none());
            (!is_begun, unrotated(name).to_owned(), unrotated(name) == name, version.seconds, version.nanos)
        });
        self.ready = ready.into();
        Ok(())
    }

    /// The file, if its turn has come.
    fn arrival(&mut self, name: &str, path: PathBuf, found: &Metadata, waiting: &Waiting) -> Option<Arrival> {
        if waiting.noticed.elapsed() < self.watch.settle {
            return None;
        }
        let unchanged_for = waiting.changed.elapsed();
        let is_growing = unchanged_for < self.watch.settle || probe::is_open_for_writing(&path);
        let is_overdue = waiting.noticed.elapsed() >= self.watch.patience().max(Duration::from_secs(1));
        if is_growing && is_overdue && self.unending.insert(name.to_owned()) {
            (self.warn)(&format!("{} is still being written, and is read when that has ended", path.display()));
        }
        let is_ready = match Ending::of(&path) {
            Ending::EachLine => true,
            Ending::Marked => !is_growing,
            Ending::Unmarked => {
                let may_pause = |age: Duration| age.max(unchanged_for) < self.watch.patience();
                !is_growing && !probe::written_in_place(found).is_some_and(may_pause)
            }
        };
        is_ready.then(|| Arrival { name: name.to_owned(), path, version: waiting.version, is_growing })
    }

    fn begin(&mut self, arrival: Arrival) -> io::Result<()> {
        let Some(mut found) = if_present(recognise(&arrival, &self.ledger, &self.watch.options))?.flatten() else {
            return Ok(());
        };
        if let Some(warning) = found.warning {
            (self.warn)(&format!("{} {warning}", arrival.path.display()));
        }
        self.waiting.remove(&arrival.name);
        if arrival.is_growing {
            self.unending.insert(arrival.name.clone());
        } else {
            self.pause = Duration::ZERO;
        }
        let from = found.from.take();
        let reading = Reading::new(arrival, found, self.watch.options.clone())?;
        self.ledger.assign(&reading.arrival.name, reading.entry.clone(), from.as_deref());
        self.reading = Some(reading);
        Ok(())
    }
}

impl Cutter for Watched {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let mut chunk = Chunk::idle();
        if let Some(mut reading) = self.reading.take() {
            chunk = reading.next(bytes, &mut self.index, &self.warn)?;
            self.ledger.set(&reading.arrival.name, reading.entry.clone());
            self.reading = (!reading.has_ended()).then_some(reading);
        } else if let Some(arrival) = self.ready.pop_front() {
            let shown = arrival.path.display().to_string();
            self.begin(arrival).map_err(Error::io(&shown))?;
        } else {
            std::thread::sleep(self.pause);
            let began = Instant::now();
            self.scan()?;
            // A large folder is listed less often.
            self.pause = POLL.max(began.elapsed() * 10);
            if self.watch.stops_at_end && self.waiting.is_empty() {
                return Ok(None);
            }
        }
        Ok(Some(self.ledger.mark(chunk).marking(INDEX, self.index.into())))
    }
}
