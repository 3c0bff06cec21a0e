//! A table's folder: staging shards, and publishing them.
//!
//! Readers of Parquet pass over `_staging`. A shard is written in a folder there that belongs to one attempt at the job,
//! and moves up a level when it is whole. A restart removes that folder, so a process that has outlived its cluster can
//! add nothing. Committed shards move up again, and the manifest comes last.
//!
//! In a bucket, a shard is uploaded only when it is whole, and so goes straight to `_staging`. The attempt's folder is then
//! an empty object, which a process looks for before it adds or replaces a shard.
//!
//! Only files that this program has written are ever removed or replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::Mutex;

use arrow_schema::SchemaRef;

use super::error::{DAMAGED, REMOVED};
use super::output::{
    self, Commit, Extent, Output, number_in, numbered, numbered_sizes, remove_numbered, seal_numbered,
};
use super::shard::{self, Description, describe, rejected_name, shard_name};
use super::{Error, ShardWriter, merge};
use crate::store::checksum::{self, Finding};
use crate::store::{self, Lock, Store, side_by_side};
use crate::sync::lock;
use crate::table::staging::{self, ONCE, STAGING};
use crate::table::{MANIFEST, Manifest, Shard, Stamp, Summary};

/// A folder that a table is being written to.
pub struct Folder {
    table: Store,
    staging: Store,
    /// The name of this attempt's folder.
    attempt: String,
    stamp: Stamp,
    /// The input's name.
    source: String,
    /// The published shards' footers, so that a commit need not read them all again.
    described: Mutex<BTreeMap<u64, Description>>,
    _lock: Option<Lock>,
}

impl Folder {
    /// The folder as a process sees it that only writes shards, for the `attempt` that another has claimed it for.
    pub fn join(path: &Path, stamp: Stamp, source: &str, attempt: u64) -> Self {
        Self {
            table: Store::new(path),
            staging: Store::new(path.join(STAGING)),
            attempt: staging::attempt(attempt),
            stamp,
            source: source.into(),
            described: Mutex::default(),
            _lock: None,
        }
    }

    /// Locks the folder. Nothing in it changes yet.
    pub fn claim(path: &Path, stamp: Stamp, source: &str, attempt: u64) -> Result<Self, Error> {
        if store::is_file(path) {
            return Err(Error::refused(path, "it is a file, and the output is a folder"));
        }
        Ok(Self { _lock: Some(output::lock(path, path)?), ..Self::join(path, stamp, source, attempt) })
    }

    /// Fails unless this process sees what the one that claimed the folder has prepared.
    pub fn check_shared(&self) -> Result<(), Error> {
        let cause = "it is not the folder that process 0 writes to: a cluster needs shared storage";
        if self.staging.has(&self.attempt) { Ok(()) } else { Err(Error::refused(self.path(), cause)) }
    }

    /// Where a file for `target` is written.
    fn scratch_for(&self, target: &Store) -> Store {
        if target.is_in_bucket() { target.clone() } else { Store::new(self.staging.path(&self.attempt)) }
    }

    fn check_attempt(&self) -> io::Result<()> {
        let is_there = self.staging.size(&self.attempt)?.is_some();
        if is_there { Ok(()) } else { Err(io::Error::other("it was removed while the job ran")) }
    }

    pub fn start_shard(&self, number: u64, schema: SchemaRef) -> Result<ShardWriter, Error> {
        ShardWriter::create(&self.scratch_for(&self.staging), number, schema, &self.stamp)
    }

    /// Stages a whole shard.
    pub fn commit(&self, writer: ShardWriter) -> Result<(), Error> {
        let number = writer.number;
        self.check_attempt().map_err(Error::io(self.staging.folder()))?;
        writer.finish(number, &|| self.check_attempt())?;
        self.try_io(|| shard::relocate(number, &self.scratch_for(&self.staging), &self.staging))
    }

    /// Replaces the table by the shards that `write` commits, apart from any journal.
    pub fn replace<E: From<Error>>(&self, write: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        let job = &staging::mark(&[ONCE]);
        let commit = Commit { job, shards: u64::MAX, is_live: false, has_ended: true, is_shown: true };
        self.begin(job)?;
        write()?;
        self.clear(commit)?;
        self.publish(commit)?;
        Ok(self.finish()?)
    }

    /// Describes the published shards.
    pub fn manifest(&self) -> Result<Manifest, Error> {
        let mut described = lock(&self.described);
        let mut known = std::mem::take(&mut *described);
        let mut summary = Summary::default();
        let mut shards = Vec::new();
        let sizes = self.try_io(|| numbered_sizes(&self.table, shard_name))?;
        known.retain(|number, known| sizes.get(number) == Some(&known.bytes));
        let unknown: Vec<_> = sizes.keys().copied().filter(|number| !known.contains_key(number)).collect();
        let found = side_by_side(self.path(), &unknown, |&number| describe(&self.table.path(shard_name(number))));
        known.extend(unknown.into_iter().zip(found).filter_map(|(number, found)| Some((number, found?))));
        for (number, bytes) in sizes {
            let file = shard_name(number);
            let description = match known.remove(&number) {
                Some(description) => description,
                // The user may be moving shards away at this moment.
                None if self.try_io(|| self.table.size(&file))?.is_none() => continue,
                None => return Err(Error::refused(&self.table.path(file), "it is damaged: move it out of the table")),
            };
            summary.add(&description.summary);
            shards.push(Shard { file, rows: description.rows, bytes, checksum: description.checksum.clone() });
            described.insert(number, description);
        }
        Ok(Manifest { stamp: self.stamp.clone(), source: self.source.clone(), stream: None, summary, shards })
    }

    fn try_io<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Result<T, Error> {
        work().map_err(Error::io(self.path()))
    }

    /// The jobs that the staging folder is marked with: one, while a job is unfinished.
    fn marks(&self) -> impl Iterator<Item = String> {
        self.staging.list().unwrap_or_default().into_iter().filter(|name| staging::is_mark(name))
    }

    fn staged(&self, shards: u64) -> Result<Vec<u64>, Error> {
        self.try_io(|| Ok(numbered(&self.staging, shard_name)?.range(..shards).copied().collect()))
    }

    fn last_published(&self) -> Result<Option<u64>, Error> {
        self.try_io(|| Ok(numbered(&self.table, shard_name)?.last().copied()))
    }

    /// Removes the folders of earlier attempts, and the shards from `first` on.
    fn unstage(&self, first: u64) -> io::Result<()> {
        for attempt in self.staging.list()?.iter().filter(|name| staging::is_attempt(name)) {
            self.staging.remove_scratch(attempt)?;
        }
        remove_numbered(&self.staging, shard_name, |number| number >= first)?;
        let kept = numbered(&self.staging, shard_name)?;
        remove_numbered(&self.staging, rejected_name, |number| !kept.contains(&number)).map(drop)
    }

    /// Removes all of this program's from the staging folder.
    fn empty_staging(&self) -> io::Result<()> {
        self.unstage(0)?;
        // Version 1 wrote the manifest here first.
        self.staging.remove(MANIFEST)?;
        self.marks().try_for_each(|mark| self.staging.remove(&mark).map(drop))
    }

    /// Fails if a file of the user's has a name that the job may need. Says whether a table is here.
    fn check_names(&self, overwrite: bool) -> Result<bool, Error> {
        let listed = Manifest::read_unchecked(self.path()).ok().flatten().map_or(Vec::new(), |found| found.shards);
        let listed: BTreeSet<_> = listed.into_iter().map(|shard| shard.file).collect();
        let mut has_shards = false;
        for name in self.try_io(|| self.table.list())? {
            let is_shard_name = number_in(&name, shard_name).is_some();
            if is_shard_name && (listed.contains(&name) || describe(&self.table.path(&name)).is_some()) {
                has_shards = true;
            } else if is_shard_name || !overwrite && name.ends_with(".parquet") && !name.starts_with(['_', '.']) {
                return Err(Error::Foreign(self.table.path(name)));
            }
        }
        let manifest = self.try_io(|| self.table.read(MANIFEST))?;
        if !has_shards && manifest.as_ref().is_some_and(|text| memchr::memmem::find(text, b"entrotree").is_none()) {
            return Err(Error::Foreign(self.table.path(MANIFEST)));
        }
        if !staging::is_begun(self.path()) {
            let is_needed = |name: &String| name == MANIFEST || shard::is_shard_file(name);
            if let Some(name) = self.try_io(|| self.staging.list())?.into_iter().find(is_needed) {
                return Err(Error::Foreign(self.staging.path(name)));
            }
        }
        Ok(has_shards || manifest.is_some())
    }

    fn examine_staged(&self, commit: Commit, number: u64) -> Result<(), Error> {
        // A crash may have come between the moves of a shard's two files.
        let has_moved = commit.is_shown && !self.staging.has(&rejected_name(number));
        let rejected = if has_moved { &self.table } else { &self.staging };
        match self.try_io(|| shard::check(number, &self.staging, rejected))? {
            Finding::Damaged => Err(Error::Resume(self.staging.path(shard_name(number)), DAMAGED)),
            _ => Ok(()),
        }
    }
}

impl Output for Folder {
    fn path(&self) -> &Path {
        self.table.folder()
    }

    fn home(&self) -> &Path {
        self.table.folder()
    }

    fn check(&self, job: &str, overwrite: bool) -> Result<bool, Error> {
        let is_taken = self.check_names(overwrite)?;
        if overwrite {
            Ok(is_taken)
        } else if self.marks().any(|mark| mark != job && !mark.ends_with(ONCE)) {
            Err(Error::Resume(self.path().into(), "it is the unfinished output of another job"))
        } else if is_taken {
            Err(Error::Finished(self.path().into()))
        } else {
            Ok(false)
        }
    }

    fn stream(&self) -> Option<String> {
        Manifest::read_unchecked(self.path()).ok()??.stream
    }

    fn begin(&self, job: &str) -> Result<(), Error> {
        self.try_io(|| {
            self.empty_staging()?;
            self.staging.touch(job)?;
            self.staging.create_scratch(&self.attempt)
        })
    }

    fn seal(&self, commit: Commit) -> Result<Extent, Error> {
        // Shards may have gone with it that no record lists yet.
        self.check_attempt().map_err(Error::io(self.staging.folder()))?;
        if !self.staging.has(commit.job) {
            self.try_io(|| self.staging.touch(commit.job))?;
        }
        self.try_io(|| seal_numbered(&self.staging, shard_name, commit.shards))
    }

    fn examine(&self, commit: Commit, extent: &Extent) -> Result<(), Error> {
        let manifest = Manifest::read_unchecked(self.path()).ok().flatten();
        let is_replaced = commit.is_shown
            && !self.staging.has(commit.job)
            && manifest.is_some_and(|found| found.stream.as_deref() != Some(commit.job));
        let staged = self.staged(commit.shards)?;
        let is_whole = match extent {
            Extent::Size(count) => commit.is_shown || staged.len() as u64 == *count,
            Extent::Staged(sealed) => {
                let last = self.last_published()?.filter(|_| commit.is_shown);
                let through = last.and_then(|last| describe(&self.table.path(shard_name(last)))).map(|it| it.through);
                sealed.iter().all(|one| staged.binary_search(&one.shard).is_ok() || Some(one.shard) <= through)
            }
        };
        if is_replaced || !is_whole || self.marks().any(|mark| mark != commit.job) {
            return Err(Error::Resume(self.path().into(), REMOVED));
        }
        side_by_side(self.path(), &staged, |&number| self.examine_staged(commit, number)).into_iter().collect()
    }

    fn rewind(&self, commit: Commit, _: &Extent) -> Result<(), Error> {
        self.try_io(|| {
            self.staging.touch(commit.job)?;
            self.unstage(commit.shards)?;
            self.staging.create_scratch(&self.attempt)
        })
    }

    fn clear(&self, _: Commit) -> Result<(), Error> {
        lock(&self.described).clear();
        self.try_io(|| {
            self.table.remove(MANIFEST)?;
            let had_shards = remove_numbered(&self.table, shard_name, |_| true)?;
            remove_numbered(&self.table, rejected_name, |_| true)?;
            if had_shards { self.table.sync() } else { Ok(()) }
        })
    }

    fn publish(&self, commit: Commit) -> Result<(), Error> {
        let staged = self.staged(commit.shards)?;
        let show = |&number: &u64| self.try_io(|| shard::relocate(number, &self.staging, &self.table));
        if commit.is_live {
            let scratch = &self.scratch_for(&self.table);
            let stores = merge::Stores { table: &self.table, staging: &self.staging, scratch };
            for number in staged {
                if !self.last_published()?.map_or(Ok(false), |last| merge::into_last(stores, last, number))? {
                    show(&number)?;
                }
            }
        } else {
            side_by_side(self.path(), &staged, show).into_iter().collect::<Result<(), _>>()?;
        }
        let stream = (commit.is_live && !commit.has_ended).then(|| commit.job.to_owned());
        let manifest = Manifest { stream, ..self.manifest()? };
        self.try_io(|| self.table.write(MANIFEST, &checksum::sealed_json(&manifest)))
    }

    fn finish(&self) -> Result<(), Error> {
        self.try_io(|| self.empty_staging())?;
        self.staging.remove_if_empty();
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.table.has(MANIFEST) && self.marks().next().is_none()
    }

    fn is_gone(&self) -> bool {
        !self.table.has(MANIFEST) && self.marks().next().is_none()
    }
}
