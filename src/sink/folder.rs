//! A table's folder: staging shards, and publishing them.
//!
//! Readers of Parquet pass over `_staging`. A shard is written in a folder there that belongs to one attempt at the job,
//! and moves up a level when it is whole. A restart removes that folder, so a process that has outlived its cluster can
//! add nothing. Committed shards move up again, and the manifest comes last.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use arrow_schema::SchemaRef;

use super::journal::{JOB, ONCE};
use super::shard::{Description, describe};
use super::{Checkpoint, Error, Lock, Output, ShardWriter, if_present, merge, sync_folder};
use crate::sync::lock;
use crate::table::{MANIFEST, Manifest, STAGING, Shard, Stamp, Summary};

pub(super) fn shard_name(number: u64) -> String {
    format!("part-{number:08}.parquet")
}

pub(super) fn rejected_name(number: u64) -> String {
    format!("_rejected-{number:08}.jsonl")
}

/// The numbers of the files in `folder` that `name` could have named.
pub(super) fn numbered(folder: &Path, name: fn(u64) -> String) -> io::Result<BTreeSet<u64>> {
    let mut numbers = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let found = entry?.file_name().to_string_lossy().into_owned();
        let number = found.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok();
        numbers.extend(number.filter(|&number| name(number) == found));
    }
    Ok(numbers)
}

/// A folder that a table is being written to.
pub struct Folder {
    pub(super) path: PathBuf,
    pub(super) staging: PathBuf,
    pub(super) scratch: PathBuf,
    pub(super) stamp: Stamp,
    /// The input's name.
    source: String,
    /// The published shards' sizes and footers, so that a commit need not read them all again.
    described: Mutex<BTreeMap<u64, (u64, Description)>>,
    _lock: Option<Lock>,
}

impl Folder {
    /// The folder as a process sees it that only writes shards, for the `attempt` that another has claimed it for.
    pub fn join(path: &Path, stamp: Stamp, source: &str, attempt: u64) -> Self {
        let (staging, described) = (path.join(STAGING), Mutex::default());
        let scratch = staging.join(format!("attempt-{attempt:x}"));
        Self { path: path.into(), staging, scratch, stamp, source: source.into(), described, _lock: None }
    }

    /// Locks the folder. Nothing in it changes yet.
    pub fn claim(path: &Path, stamp: Stamp, source: &str, attempt: u64) -> Result<Self, Error> {
        if path.is_file() {
            return Err(Error::Io(path.into(), io::Error::other("it is a file, and the output is a folder")));
        }
        Ok(Self { _lock: Some(Lock::take(path, path)?), ..Self::join(path, stamp, source, attempt) })
    }

    /// Fails unless this process sees what the one that claimed the folder has prepared.
    pub fn check_shared(&self) -> Result<(), Error> {
        let cause = "it is not the folder that process 0 writes to: a cluster needs shared storage";
        if self.scratch.is_dir() { Ok(()) } else { Err(Error::Io(self.path.clone(), io::Error::other(cause))) }
    }

    pub fn start_shard(&self, number: u64, schema: SchemaRef) -> Result<ShardWriter, Error> {
        ShardWriter::create(&self.scratch, number, schema, &self.stamp)
    }

    /// Stages a whole shard.
    pub fn commit(&self, shard: ShardWriter) -> Result<(), Error> {
        let number = shard.number;
        shard.finish(number)?;
        move_shard(number, &self.scratch, &self.staging).map_err(Error::io(&self.path))
    }

    /// Replaces the table by the shards that `write` commits, apart from any journal.
    pub fn replace<E: From<Error>>(&self, write: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        self.begin(&format!("{JOB}{ONCE}"))?;
        write()?;
        Ok(self.clear().and_then(|()| self.publish(u64::MAX, false)).and_then(|()| self.finish())?)
    }

    /// Describes the published shards.
    pub fn manifest(&self) -> Result<Manifest, Error> {
        let (stamp, source) = (self.stamp.clone(), self.source.clone());
        let mut manifest = Manifest { stamp, source, summary: Summary::default(), shards: Vec::new() };
        let mut described = lock(&self.described);
        let mut known = std::mem::take(&mut *described);
        for number in numbered(&self.path, shard_name).map_err(Error::io(&self.path))? {
            let (file, path) = (shard_name(number), self.path.join(shard_name(number)));
            let bytes = fs::metadata(&path).map_err(Error::io(&path))?.len();
            let known = known.remove(&number).filter(|known| known.0 == bytes).map(|known| known.1);
            let description =
                known.or_else(|| describe(&path)).ok_or(io::ErrorKind::InvalidData).map_err(Error::io(&path))?;
            manifest.summary.add(&description.summary);
            manifest.shards.push(Shard { file, rows: description.rows, bytes });
            described.insert(number, (bytes, description));
        }
        Ok(manifest)
    }

    /// The names of the jobs that the staging folder is marked with: one, while a job is unfinished.
    fn marks(&self) -> impl Iterator<Item = String> {
        let names = fs::read_dir(&self.staging).into_iter().flatten().flatten();
        names.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| name.starts_with(JOB))
    }

    fn staged(&self, shards: u64) -> io::Result<Vec<u64>> {
        Ok(numbered(&self.staging, shard_name)?.range(..shards).copied().collect())
    }

    fn write_manifest(&self) -> Result<(), Error> {
        let (manifest, partial) = (self.manifest()?, self.staging.join(MANIFEST));
        let write = || -> io::Result<()> {
            let mut file = File::create(&partial)?;
            file.write_all(format!("{}\n", serde_json::to_string_pretty(&manifest)?).as_bytes())?;
            file.sync_all()?;
            fs::rename(&partial, self.path.join(MANIFEST))?;
            sync_folder(&self.path)
        };
        write().map_err(Error::io(&self.path))
    }
}

/// Moves a shard, after its rejected records if it has any.
fn move_shard(number: u64, from: &Path, to: &Path) -> io::Result<()> {
    if_present(fs::rename(from.join(rejected_name(number)), to.join(rejected_name(number))))?;
    fs::rename(from.join(shard_name(number)), to.join(shard_name(number)))
}

/// Removes the shards from `first` on, with their rejected records. Says whether there were any.
fn remove_shards(folder: &Path, first: u64) -> io::Result<bool> {
    let mut any = false;
    for name in [shard_name, rejected_name] {
        for &number in numbered(folder, name)?.range(first..) {
            fs::remove_file(folder.join(name(number)))?;
            any = true;
        }
    }
    Ok(any)
}

impl Output for Folder {
    fn path(&self) -> &Path {
        &self.path
    }

    fn home(&self) -> &Path {
        &self.path
    }

    fn check(&self, job: &str, overwrite: bool) -> Result<bool, Error> {
        let shards = numbered(&self.path, shard_name).map_err(Error::io(&self.path))?;
        let listed = Manifest::read_unchecked(&self.path).ok().flatten().map_or(Vec::new(), |manifest| manifest.shards);
        let is_listed = |name: &str| listed.iter().any(|shard| shard.file == name);
        let own: BTreeSet<_> = (shards.into_iter().map(shard_name))
            .filter(|name| is_listed(name) || describe(&self.path.join(name)).is_some())
            .collect();
        for entry in fs::read_dir(&self.path).map_err(Error::io(&self.path))? {
            let name = entry.map_err(Error::io(&self.path))?.file_name().to_string_lossy().into_owned();
            let is_foreign = name.ends_with(".parquet") && !name.starts_with(['_', '.']) && !own.contains(&name);
            if is_foreign && (!overwrite || name.starts_with("part-") && name.len() == shard_name(0).len()) {
                return Err(Error::Foreign(self.path.join(name)));
            }
        }
        let is_taken = self.path.join(MANIFEST).exists() || !own.is_empty();
        if overwrite {
            Ok(is_taken)
        } else if self.marks().any(|mark| mark != job && !mark.ends_with(ONCE)) {
            Err(Error::Resume(self.path.clone(), "it is the unfinished output of another job"))
        } else if is_taken {
            Err(Error::Finished(self.path.clone()))
        } else {
            Ok(false)
        }
    }

    fn begin(&self, job: &str) -> Result<(), Error> {
        let begin = || {
            if_present(fs::remove_dir_all(&self.staging))?;
            fs::create_dir_all(&self.scratch)?;
            File::create(self.staging.join(job)).map(drop)
        };
        begin().map_err(Error::io(&self.staging))
    }

    fn seal(&self, shards: u64) -> Result<u64, Error> {
        let seal = || sync_folder(&self.staging).and_then(|()| Ok(self.staged(shards)?.len() as u64));
        seal().map_err(Error::io(&self.staging))
    }

    fn holds(&self, job: &str, checkpoint: &Checkpoint, extent: u64, is_shown: bool) -> bool {
        // Shards that have been published are the user's, who may have moved them away.
        let is_whole = is_shown || self.staged(checkpoint.shards).is_ok_and(|staged| staged.len() as u64 == extent);
        self.staging.join(job).exists() && is_whole
    }

    fn rewind(&self, shards: u64, _: u64) -> Result<(), Error> {
        let rewind = || {
            for entry in fs::read_dir(&self.staging)? {
                let path = entry?.path();
                path.is_dir().then(|| fs::remove_dir_all(&path)).transpose()?;
            }
            remove_shards(&self.staging, shards)?;
            fs::create_dir(&self.scratch)
        };
        rewind().map_err(Error::io(&self.staging))
    }

    fn clear(&self) -> Result<(), Error> {
        lock(&self.described).clear();
        let clear = || {
            if_present(fs::remove_file(self.path.join(MANIFEST)))?;
            if remove_shards(&self.path, 0)? { sync_folder(&self.path) } else { Ok(()) }
        };
        clear().map_err(Error::io(&self.path))
    }

    fn publish(&self, shards: u64, live: bool) -> Result<(), Error> {
        if self.is_finished() {
            return Ok(());
        }
        for number in self.staged(shards).map_err(Error::io(&self.staging))? {
            let last =
                || numbered(&self.path, shard_name).map(|all| all.last().copied()).map_err(Error::io(&self.path));
            let last = if live { last()? } else { None };
            if !last.map_or(Ok(false), |last| merge::into_last(self, last, number))? {
                move_shard(number, &self.staging, &self.path).map_err(Error::io(&self.path))?;
            }
        }
        self.write_manifest()
    }

    fn finish(&self) -> Result<(), Error> {
        if_present(fs::remove_dir_all(&self.staging)).map(drop).map_err(Error::io(&self.staging))
    }

    fn is_finished(&self) -> bool {
        self.path.join(MANIFEST).exists() && self.marks().next().is_none()
    }

    fn discard(&self) {
        let _ = self.finish();
    }
}
