//! The commit record, which makes a job's outputs move forward together.
//!
//! 1. Workers write and sync their shards where readers do not look.
//! 2. Once every sink is past the end of a shard, the outputs are *sealed*, and the record is replaced in one rename.
//! 3. The committed shards are *published*: at once if the job is live, and otherwise when the input has ended.
//!
//! Each step after the rename can be repeated. So a restart repeats them, drops whatever the record does not cover, and
//! reads on from the record's cursor.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Error, Output, if_present, sync_folder};
use crate::source::Cursor;

const VERSION: u32 = 1;

/// How a job's mark starts, and how it ends if the job cannot be taken up.
pub(super) const JOB: &str = "job-";
pub(super) const ONCE: &str = "once";

/// A place in the input at which a run can be taken up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The number of shards before it.
    pub shards: u64,
    pub cursor: Cursor,
}

/// What a job's output depends on, as hashes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub settings: String,
    /// `None` if the job cannot be taken up, as on a pipe.
    pub input: Option<String>,
}

impl Identity {
    /// A name for the job, which its outputs are marked with.
    fn mark(&self) -> String {
        format!("{JOB}{}-{}", self.settings, self.input.as_deref().unwrap_or(ONCE))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Writing,
    /// All the input is committed, and not all is published.
    Ended,
    Finished,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    job: Identity,
    live: bool,
    stage: Stage,
    /// Whether the output that this job replaces is gone, so that whatever is published is this job's.
    cleared: bool,
    checkpoint: Checkpoint,
    /// For each output, what it said when it was sealed.
    extents: Vec<u64>,
}

/// How a job treats its outputs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// Whether finished output, or the unfinished output of another job, may be replaced.
    pub overwrite: bool,
    /// Whether each commit is published at once, because the input may never end.
    pub live: bool,
    /// Whether the record stays when the job is finished, so that a second run finds nothing to do.
    pub keep_record: bool,
}

/// The outputs of one job, and its commit record. The caller holds the outputs' locks.
pub struct Journal {
    path: PathBuf,
    outputs: Vec<Arc<dyn Output>>,
    policy: Policy,
    record: Record,
}

fn read(path: &Path) -> Result<Option<Record>, Error> {
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }
    // The first record is not synced, so a power cut may leave it empty.
    let bytes = if_present(fs::read(path)).map_err(Error::io(path))?.filter(|bytes| !bytes.is_empty());
    let parse = |bytes: Vec<u8>| match serde_json::from_slice::<Version>(&bytes).map(|found| found.version) {
        Ok(version) if version > VERSION => Err(Error::Resume(path.into(), "a newer entrotree wrote it")),
        _ => serde_json::from_slice(&bytes).map_err(|_| Error::Resume(path.into(), "it is damaged")),
    };
    bytes.map(parse).transpose()
}

impl Journal {
    /// Takes up `job` where the record at `path` says that it stands, or else begins it.
    pub fn open(path: PathBuf, job: Identity, outputs: Vec<Arc<dyn Output>>, policy: Policy) -> Result<Self, Error> {
        let found = read(&path).or_else(|error| if policy.overwrite { Ok(None) } else { Err(error) })?;
        let (checkpoint, extents) = (Checkpoint::default(), vec![0; outputs.len()]);
        let record = Record {
            version: VERSION,
            job,
            live: policy.live,
            stage: Stage::Writing,
            cleared: true,
            checkpoint,
            extents,
        };
        let mut journal = Self { path, outputs, policy, record };
        match found {
            Some(found) if found.job.input.is_none() => {
                let has_published = found.live && found.cleared && found.checkpoint.shards > 0;
                if found.stage == Stage::Writing && has_published && !policy.overwrite {
                    return Err(journal.refuse("it was written from a pipe, which cannot be read again"));
                }
            }
            Some(found) if found.stage == Stage::Finished => {
                let is_whole = journal.outputs.iter().all(|output| output.is_finished());
                if found.job == journal.record.job && is_whole && policy.keep_record && !policy.overwrite {
                    return Ok(Self { record: found, ..journal });
                }
            }
            Some(found) => match journal.obstacle(&found) {
                None => return Self { record: found, ..journal }.recover(),
                Some(obstacle) if !policy.overwrite => return Err(obstacle),
                Some(_) => {}
            },
            None => {}
        }
        for output in &journal.outputs {
            journal.record.cleared &= !output.check(&journal.record.job.mark(), policy.overwrite)?;
        }
        journal.begin(Cursor::new())?;
        Ok(journal)
    }

    /// Whether the record at `path` says that `job` is finished. `None` if it is no record of that job.
    pub fn finds(path: &Path, job: &Identity) -> Option<bool> {
        read(path).ok()?.filter(|found| found.job == *job).map(|found| found.stage == Stage::Finished)
    }

    fn refuse(&self, cause: &'static str) -> Error {
        Error::Resume(self.outputs.first().map_or(&*self.path, |output| output.path()).into(), cause)
    }

    /// Why the unfinished job that was `found` cannot be taken up.
    fn obstacle(&self, found: &Record) -> Option<Error> {
        if found.job.settings != self.record.job.settings {
            return Some(self.refuse("the settings have changed since it was begun"));
        } else if found.job.input != self.record.job.input {
            return Some(self.refuse("the input has changed since it was begun"));
        }
        let is_intact = |output: &dyn Output, extent| {
            let is_shown = found.cleared && (found.stage == Stage::Ended || self.policy.live);
            let is_done = found.stage == Stage::Ended && is_shown && output.is_finished();
            is_done || output.holds(&found.job.mark(), &found.checkpoint, extent, is_shown)
        };
        let mut outputs = self.outputs.iter().zip(&found.extents);
        let (lost, _) = outputs.find(|(output, extent)| !is_intact(&***output, **extent))?;
        Some(Error::Resume(lost.path().into(), "what was committed to it has been removed or changed"))
    }

    fn recover(mut self) -> Result<Self, Error> {
        if self.record.stage == Stage::Writing {
            let mut outputs = self.outputs.iter().zip(&self.record.extents);
            outputs.try_for_each(|(output, &extent)| output.rewind(self.record.checkpoint.shards, extent))?;
        }
        self.publish()?;
        Ok(self)
    }

    /// Drops all that is staged, and starts from `cursor`.
    pub fn begin(&mut self, cursor: Cursor) -> Result<(), Error> {
        // An old record must not outlive the shards that it speaks of.
        if_present(fs::remove_file(&self.path)).map_err(Error::io(&self.path))?;
        self.outputs.iter().try_for_each(|output| output.begin(&self.record.job.mark()))?;
        self.record.checkpoint = Checkpoint { shards: 0, cursor };
        self.record.extents.fill(0);
        self.write(false)
    }

    /// Where to read on. `None` if the job is finished.
    pub fn start(&self) -> Option<Checkpoint> {
        (self.record.stage == Stage::Writing).then(|| self.record.checkpoint.clone())
    }

    /// Whether the outputs show this job's shards.
    pub fn has_published(&self) -> bool {
        self.record.cleared && self.record.checkpoint.shards > 0 && (self.policy.live || self.start().is_none())
    }

    /// Commits the shards before `checkpoint`, which every sink has closed.
    pub fn commit(&mut self, checkpoint: Checkpoint) -> Result<(), Error> {
        let extents = self.outputs.iter().map(|output| output.seal(checkpoint.shards)).collect::<Result<_, _>>()?;
        (self.record.checkpoint, self.record.extents) = (checkpoint, extents);
        self.write(true)?;
        self.publish()
    }

    /// Commits the `last` shards, and makes the outputs whole.
    pub fn finish(&mut self, last: Option<Checkpoint>) -> Result<(), Error> {
        self.record.stage = Stage::Ended;
        self.commit(last.unwrap_or_else(|| self.record.checkpoint.clone()))
    }

    /// Removes a job that no later run could take up, unless some of it is published.
    pub fn discard(&self) {
        if (!self.policy.live || self.record.checkpoint.shards == 0) && fs::remove_file(&self.path).is_ok() {
            self.outputs.iter().for_each(|output| output.discard());
        }
    }

    fn publish(&mut self) -> Result<(), Error> {
        let (shards, has_ended) = (self.record.checkpoint.shards, self.record.stage == Stage::Ended);
        if !(has_ended || self.policy.live && shards > 0) {
            return Ok(());
        }
        if !self.record.cleared {
            self.outputs.iter().try_for_each(|output| output.clear())?;
            self.record.cleared = true;
            self.write(true)?;
        }
        self.outputs.iter().try_for_each(|output| output.publish(shards, self.policy.live))?;
        if has_ended {
            self.outputs.iter().try_for_each(|output| output.finish())?;
            self.record.stage = Stage::Finished;
            match self.policy.keep_record {
                true => self.write(true)?,
                false => fs::remove_file(&self.path).map_err(Error::io(&self.path))?,
            }
        }
        Ok(())
    }

    fn write(&self, is_durable: bool) -> Result<(), Error> {
        let write = || -> io::Result<()> {
            let partial = self.path.with_extension("partial");
            let mut file = File::create(&partial)?;
            file.write_all(format!("{}\n", serde_json::to_string_pretty(&self.record)?).as_bytes())?;
            if is_durable {
                file.sync_all()?;
            }
            fs::rename(partial, &self.path)?;
            if is_durable { sync_folder(&self.path.with_file_name(".")) } else { Ok(()) }
        };
        write().map_err(Error::io(&self.path))
    }
}
