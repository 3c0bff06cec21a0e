//! A folder in which files keep arriving.
//!
//! A file is read once no process has it open for writing and it has stayed the same for a while. That can still be too
//! early, so nothing rests on it alone: of JSON Lines only whole lines are taken, and the rest when it comes, and any
//! other file must read to its end before its first graph counts.

mod reading;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::reading::Reading;
use super::chunk::Cutter;
use super::connector::INDEX;
use super::files::Meter;
use super::{Chunk, Cursor, Error, ReadOptions, Source, Warn};

const POLL: Duration = Duration::from_millis(50);

/// Starts a file's key in the cursor.
const FILE: &str = "file ";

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

/// A file's length, time of change and inode.
type Version = (u64, i64, i64, u64);

/// How far a file has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Progress {
    /// The version that has been read as far as it can be.
    done: Option<Version>,
    /// The length and hash of the part that has been read, by which a longer file is told from another one.
    bytes: u64,
    hash: u64,
    /// The lines in that part, or in other formats than JSON Lines the chunks that have been taken of it.
    taken: u64,
    /// In those formats, the index of its first record.
    first: u64,
}

struct Watched {
    watch: Watch,
    warn: Warn,
    progress: BTreeMap<String, Progress>,
    /// The files that have more to read, and since when each has been as it is.
    waiting: BTreeMap<String, (Version, Instant)>,
    ready: VecDeque<(String, PathBuf)>,
    reading: Option<(String, Reading)>,
    index: u64,
}

impl Watch {
    pub(super) fn open(&self, cursor: &Cursor, warn: Warn) -> Result<Source, Error> {
        fs::read_dir(&self.folder).map_err(Error::io(&self.folder.display().to_string()))?;
        let entry = |(key, value): (&String, &Value)| {
            Some((key.strip_prefix(FILE)?.to_owned(), Progress::deserialize(value).ok()?))
        };
        let watched = Watched {
            watch: self.clone(),
            warn,
            progress: cursor.iter().filter_map(entry).collect(),
            waiting: BTreeMap::new(),
            ready: VecDeque::new(),
            reading: None,
            index: cursor.get(INDEX).and_then(Value::as_u64).unwrap_or(0),
        };
        Ok(Source::new(watched, Meter::default(), None))
    }
}

fn version(found: &fs::Metadata) -> Version {
    (found.len(), found.mtime(), found.mtime_nsec(), found.ino())
}

/// Linux grants a lease only on a file that no process has open for writing. It tells this to the file's owner and to root.
fn is_being_written(path: &Path) -> bool {
    #[cfg(target_os = "linux")]
    if let Ok(file) = File::open(path) {
        const F_SETSIG: libc::c_int = 10;
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
        // SAFETY: the descriptor is open, and closing it ends the lease. A writer that comes meanwhile causes a signal,
        // which is made one that is ignored.
        let leased = unsafe {
            libc::fcntl(descriptor, F_SETSIG, libc::SIGURG);
            libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK)
        };
        let is_refused = leased != 0 && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock;
        // Network file systems refuse leases for reasons of their own.
        return is_refused && !is_remote(descriptor);
    }
    false
}

#[cfg(target_os = "linux")]
fn is_remote(descriptor: libc::c_int) -> bool {
    // NFS, and the two versions of SMB.
    const REMOTE: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    // SAFETY: zeros are a valid `statfs`, and the call writes only to it.
    let mut system: libc::statfs = unsafe { std::mem::zeroed() };
    unsafe { libc::fstatfs(descriptor, &mut system) };
    REMOTE.contains(&(system.f_type as u32))
}

impl Watched {
    fn list(&self) -> io::Result<BTreeMap<String, (Version, PathBuf)>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(&self.watch.folder)? {
            let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
            let is_wanted =
                !name.starts_with(['.', '_']) && !UNFINISHED.iter().any(|end| name.to_lowercase().ends_with(end));
            if let Some(found) = fs::metadata(&path).ok().filter(|found| is_wanted && found.is_file()) {
                files.insert(name, (version(&found), path));
            }
        }
        Ok(files)
    }

    /// Finds the files that are ready. The chunk tells the cursor of those that have gone or have been renamed.
    fn scan(&mut self) -> Result<Chunk, Error> {
        let files = self.list().map_err(Error::io(&self.watch.folder.display().to_string()))?;
        let (mut chunk, mut gone) = (Chunk::idle(), BTreeMap::new());
        let versions: BTreeSet<_> = files.values().map(|file| Some(file.0)).collect();
        let has_left = |name: &String, progress: &mut Progress| match files.get(name) {
            Some((version, _)) => progress.done != Some(*version) && versions.contains(&progress.done),
            None => true,
        };
        for (name, progress) in self.progress.extract_if(.., has_left) {
            chunk = chunk.marking(format!("{FILE}{name}"), Value::Null);
            gone.extend(progress.done.map(|done| (done, progress)));
        }
        let before = std::mem::take(&mut self.waiting);
        for (name, (version, path)) in files {
            if let Some(progress) = gone.remove(&version) {
                chunk = self.note(chunk, &name, progress);
            }
            if self.progress.get(&name).is_none_or(|progress| progress.done != Some(version)) {
                let since = before.get(&name).filter(|was| was.0 == version).map_or_else(Instant::now, |was| was.1);
                if since.elapsed() >= self.watch.settle && !is_being_written(&path) {
                    // A file that an earlier run left in the middle comes first.
                    match self.progress.get(&name).is_some_and(|progress| progress.done.is_none()) {
                        true => self.ready.push_front((name.clone(), path)),
                        false => self.ready.push_back((name.clone(), path)),
                    }
                }
                self.waiting.insert(name, (version, since));
            }
        }
        Ok(chunk)
    }

    fn note(&mut self, chunk: Chunk, name: &str, progress: Progress) -> Chunk {
        let value = serde_json::to_value(&progress).expect("progress is plain data");
        self.progress.insert(name.to_owned(), progress);
        chunk.marking(format!("{FILE}{name}"), value).marking(INDEX, self.index.into())
    }
}

impl Cutter for Watched {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        if let Some((name, mut reading)) = self.reading.take() {
            let chunk = reading.next(bytes, &mut self.index, &self.warn)?;
            let chunk = self.note(chunk, &name, reading.progress.clone());
            self.reading = reading.progress.done.is_none().then_some((name, reading));
            return Ok(Some(chunk));
        }
        if let Some((name, path)) = self.ready.pop_front() {
            let progress = self.progress.get(&name).cloned();
            let reading =
                Reading::open(&path, self.waiting[&name].0, progress, self.watch.options.clone(), &self.warn)?;
            self.reading = reading.map(|reading| (name, reading));
            return Ok(Some(Chunk::idle()));
        }
        // A large folder is listed less often.
        let (began, chunk) = (Instant::now(), self.scan()?);
        if self.watch.stops_at_end && self.waiting.is_empty() {
            return Ok(None);
        } else if self.ready.is_empty() {
            std::thread::sleep(POLL.max(began.elapsed() * 10));
        }
        Ok(Some(chunk))
    }
}
