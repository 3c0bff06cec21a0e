//! A table's folder: staging shards, taking up an interrupted run, and publishing.
//!
//! Shards are written in `_staging`, which readers of Parquet pass over. When all are there, the old table's files go,
//! the new ones move up, and the manifest comes last. Shards depend on the input and settings alone, so a run with the
//! same ones keeps the shards that an interrupted run has finished.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_schema::SchemaRef;

use super::shard::describe;
use super::{Error, ShardWriter};
use crate::table::{MANIFEST, Manifest, STAGING, Shard, Stamp, Summary};

/// In the staging folder: what its shards were made from.
const JOB: &str = "job.json";

fn shard_name(number: u64) -> String {
    format!("part-{number:08}.parquet")
}

fn rejected_name(number: u64) -> String {
    format!("_rejected-{number:08}.jsonl")
}

/// The numbers of the files in `folder` that `name` could have named.
fn numbered(folder: &Path, name: fn(u64) -> String) -> io::Result<BTreeSet<u64>> {
    let mut numbers = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let found = entry?.file_name().to_string_lossy().into_owned();
        let number = found.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok();
        numbers.extend(number.filter(|&number| name(number) == found));
    }
    Ok(numbers)
}

/// Where a table is to go.
#[derive(Clone, Debug)]
pub struct Destination {
    pub path: PathBuf,
    /// Whether finished output there may be replaced.
    pub overwrite: bool,
}

/// A folder that this process is writing a table to.
pub struct Folder {
    path: PathBuf,
    staging: PathBuf,
    stamp: Stamp,
    /// Whether shards are published one by one, because the input may never end.
    live: bool,
    /// Whether the folder is ours to remove if nothing comes of the run.
    created: bool,
    /// Holds the lock, and syncs the folder.
    handle: File,
}

impl Folder {
    /// Claims the folder. Nothing in it changes yet.
    pub fn claim(destination: &Destination, stamp: Stamp) -> Result<Self, Error> {
        let path = destination.path.clone();
        let created = !path.exists();
        if path.is_file() {
            return Err(Error::Io(path, io::Error::other("it is a file, and the output is a folder")));
        }
        let handle = fs::create_dir_all(&path).and_then(|()| File::open(&path)).map_err(Error::io(&path))?;
        // Some network file systems cannot lock a folder, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = handle.try_lock() {
            return Err(Error::Busy(path));
        }
        let folder = Self { staging: path.join(STAGING), path, stamp, live: false, created, handle };
        folder.check(destination.overwrite)?;
        Ok(folder)
    }

    fn check(&self, overwrite: bool) -> Result<(), Error> {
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
        // Shards without a manifest can be made again only if a run on files was stopped while it published them.
        let was_publishing = self.staging.join(MANIFEST).exists();
        match !overwrite && (self.path.join(MANIFEST).exists() || !own.is_empty() && !was_publishing) {
            true => Err(Error::Finished(self.path.clone())),
            false => Ok(()),
        }
    }

    /// Prepares for shards, and returns the numbers of those that an earlier run of the same `job` has finished. A run
    /// without a `job` cannot be taken up.
    pub fn stage(&self, job: Option<&str>) -> Result<BTreeSet<u64>, Error> {
        let stage = || {
            let job = job.map(|job| serde_json::json!({"stamp": self.stamp, "input": job}).to_string());
            if job.is_some() && fs::read_to_string(self.staging.join(JOB)).ok() == job {
                return numbered(&self.staging, shard_name);
            }
            self.remove_staging()?;
            fs::create_dir(&self.staging)?;
            job.map(|job| fs::write(self.staging.join(JOB), job)).transpose()?;
            Ok(BTreeSet::new())
        };
        stage().map_err(Error::io(&self.staging))
    }

    /// Removes the old table now, and from then on publishes each shard as soon as it is whole.
    pub fn go_live(&mut self) -> Result<(), Error> {
        self.live = true;
        self.remove_table().map_err(Error::io(&self.path))
    }

    /// Where finished shards are put.
    fn shelf(&self) -> &Path {
        if self.live { &self.path } else { &self.staging }
    }

    pub fn start_shard(&self, number: u64, schema: SchemaRef) -> Result<ShardWriter, Error> {
        let partial = self.staging.join(shard_name(number)).with_extension("partial");
        ShardWriter::create(number, partial, self.shelf().join(rejected_name(number)), schema, &self.stamp)
    }

    pub fn commit(&self, shard: ShardWriter) -> Result<(), Error> {
        let (partial, path) = (shard.path.clone(), self.shelf().join(shard_name(shard.number)));
        shard.finish()?;
        fs::rename(partial, &path).map_err(Error::io(&path))
    }

    /// Describes the finished shards, which came from the input named `source`.
    pub fn manifest(&self, source: String) -> Result<Manifest, Error> {
        let mut manifest =
            Manifest { stamp: self.stamp.clone(), source, summary: Summary::default(), shards: Vec::new() };
        for file in numbered(self.shelf(), shard_name).map_err(Error::io(&self.path))?.into_iter().map(shard_name) {
            let path = self.shelf().join(&file);
            let (rows, summary) = describe(&path).ok_or(io::ErrorKind::InvalidData).map_err(Error::io(&path))?;
            manifest.summary.add(&summary);
            manifest.shards.push(Shard { file, rows, bytes: fs::metadata(&path).map_err(Error::io(&path))?.len() });
        }
        Ok(manifest)
    }

    /// Replaces whatever table the folder held by the staged one.
    pub fn publish(&self, manifest: &Manifest) -> Result<(), Error> {
        let publish = || -> io::Result<()> {
            let mut staged = File::create(self.staging.join(MANIFEST))?;
            staged.write_all(format!("{}\n", serde_json::to_string_pretty(manifest)?).as_bytes())?;
            staged.sync_all()?;
            if !self.live {
                self.remove_table()?;
                for name in [shard_name, rejected_name] {
                    for file in numbered(&self.staging, name)?.into_iter().map(name) {
                        fs::rename(self.staging.join(&file), self.path.join(&file))?;
                    }
                }
            }
            fs::rename(self.staging.join(MANIFEST), self.path.join(MANIFEST))?;
            self.remove_staging()?;
            self.handle.sync_all()
        };
        publish().map_err(Error::io(&self.path))
    }

    /// Removes what a failed run has staged, unless it is published already.
    pub fn discard(&self) {
        if !self.live && self.remove_staging().is_ok() && self.created {
            // This fails if anything else has been put there.
            let _ = fs::remove_dir(&self.path);
        }
    }

    fn remove_staging(&self) -> io::Result<()> {
        if self.staging.exists() { fs::remove_dir_all(&self.staging) } else { Ok(()) }
    }

    fn remove_table(&self) -> io::Result<()> {
        if self.path.join(MANIFEST).exists() {
            fs::remove_file(self.path.join(MANIFEST))?;
        }
        for name in [shard_name, rejected_name] {
            numbered(&self.path, name)?
                .into_iter()
                .try_for_each(|number| fs::remove_file(self.path.join(name(number))))?;
        }
        Ok(())
    }
}
