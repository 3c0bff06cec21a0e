//! Makes a job's outputs move forward together.
//!
//! 1. Workers write and sync their shards where readers do not look.
//! 2. Once every sink is past the end of a shard, the outputs are *sealed*, and the record is replaced in one step: by a
//!    rename, or in a bucket by a conditional write.
//! 3. The committed shards are *published*: at once if the job is live, and otherwise when the input has ended.
//!
//! Each step after that one can be repeated. So a restart repeats them, drops whatever the record does not cover, and
//! reads on from the record's cursor.

use std::path::Path;
use std::sync::Arc;

use super::Error;
use super::output::{Extent, Output};
use super::record::{Checkpoint, Identity, RECORD, Record, SPARE, Stage, VERSION};
use crate::store::{Store, Watched};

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

/// What it takes to judge a record that an earlier run has left.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    /// The hash that a record of version 1 has for the job's settings.
    pub version_1_settings: Option<&'a str>,
    /// Whether the source can give again all that it gave before a checkpoint.
    pub can_repeat: &'a dyn Fn(&Checkpoint) -> bool,
}

/// The outputs of one job, and its commit record. The caller holds the outputs' locks.
pub struct Journal {
    home: Watched,
    outputs: Vec<Arc<dyn Output>>,
    policy: Policy,
    record: Record,
    /// What was amiss at the start, and has been put right.
    pub warnings: Vec<String>,
}

impl Past<'_> {
    /// Gives a record of version 1 the identity that `job` has today, if it is a record of the same settings.
    fn upgrade(&self, mut found: Record, job: &Identity) -> Record {
        if found.version == 1 && self.version_1_settings == Some(&found.job.settings) {
            found.job.settings.clone_from(&job.settings);
        }
        Record { version: VERSION, ..found }
    }
}

impl Journal {
    /// Takes up `job` where the record in `home` says that it stands, or else begins it.
    pub fn open(
        home: &Path,
        job: Identity,
        outputs: Vec<Arc<dyn Output>>,
        policy: Policy,
        past: Past,
    ) -> Result<Self, Error> {
        let record = Record::new(job, policy.live);
        let mut journal = Self { home: Watched::new(Store::new(home)), outputs, policy, record, warnings: Vec::new() };
        let found = journal.find()?.map(|found| past.upgrade(found, &journal.record.job));
        let Some(found) = found else { return journal.start_over(None) };
        let is_same_job = found.job == journal.record.job;
        if found.stage == Stage::Finished {
            let is_whole = journal.outputs.iter().all(|output| output.is_finished());
            if is_same_job && is_whole && policy.keep_record && !policy.overwrite {
                return Ok(Self { record: found, ..journal });
            }
        } else if found.job.input.is_none() {
            if found.stage == Stage::Writing && found.has_published() {
                return Err(journal.refuse("it was written from a pipe, which cannot be read again").for_good());
            }
        } else if let Err(obstacle) = journal.check_resumable(&found) {
            let is_repeatable = || found.job.input == journal.record.job.input && (past.can_repeat)(&found.checkpoint);
            if found.is_endless() && found.checkpoint.shards > 0 && !is_repeatable() {
                return Err(obstacle.for_good());
            } else if !policy.overwrite {
                return Err(obstacle);
            }
        } else if found.checkpoint.shards > 0 {
            return Self { record: found, ..journal }.recover();
        }
        journal.start_over(Some(found))
    }

    /// Whether the record in `home` says that `job` is finished. `None` if it is no record of that job.
    pub fn finds(home: &Path, job: &Identity, past: Past) -> Option<bool> {
        let found = past.upgrade(Record::read(&Watched::new(Store::new(home)), RECORD).ok()??, job);
        (found.job == *job).then_some(found.stage == Stage::Finished)
    }

    fn find(&mut self) -> Result<Option<Record>, Error> {
        let first = Record::read(&self.home, RECORD);
        if matches!(first, Ok(Some(_))) {
            return first;
        }
        match (first, Record::read(&self.home, SPARE)) {
            (_, Ok(Some(spare))) => {
                let lost = self.home.path(RECORD);
                self.warnings.push(format!("{} is missing or damaged, so its spare copy is used", lost.display()));
                Ok(Some(spare))
            }
            (Err(error), _) | (_, Err(error)) => match error {
                _ if self.record.is_endless() || self.home.has(SPARE) => Err(error.for_good()),
                Error::Resume(..) if self.policy.overwrite => Ok(None),
                _ => Err(error),
            },
            _ => Ok(None),
        }
    }

    fn refuse(&self, cause: &'static str) -> Error {
        Error::Resume(self.outputs.first().map_or(self.home.folder(), |output| output.path()).into(), cause)
    }

    fn check_resumable(&self, found: &Record) -> Result<(), Error> {
        if found.job.settings != self.record.job.settings {
            Err(self.refuse("the settings have changed since it was begun"))
        } else if found.job.input != self.record.job.input {
            Err(self.refuse("the input has changed since it was begun"))
        } else if found.checkpoint.shards > 0 {
            self.examine(found)
        } else {
            Ok(())
        }
    }

    fn examine(&self, record: &Record) -> Result<(), Error> {
        let mut sealed = self.outputs.iter().zip(&record.extents).filter(|(output, _)| !is_done(record, &***output));
        sealed.try_for_each(|(output, extent)| output.examine(record.commit(), extent))
    }

    /// Begins the job, if it may replace what its outputs hold. `found` is the record that it replaces.
    fn start_over(mut self, found: Option<Record>) -> Result<Self, Error> {
        // The run that began this job had leave to replace them.
        let had_leave = found.as_ref().is_some_and(|found| found.job == self.record.job && !found.cleared);
        let former_mark = found.as_ref().map(|found| found.mark.as_str());
        for output in self.outputs.iter().filter(|_| !had_leave) {
            let is_other_stream = output.stream().is_some_and(|job| Some(job.as_str()) != former_mark);
            let may_be_own_stream = found.is_none() && self.record.is_endless();
            if is_other_stream || may_be_own_stream && output.check(&self.record.mark, true)? {
                return Err(Error::Irreplaceable(output.path().into(), "it holds rows that this job has no record of"));
            }
        }
        // Before its first commit, a job that version 1 began is begun again under another mark.
        let own_mark = found.filter(|found| found.job == self.record.job).map(|found| found.mark);
        let mark = own_mark.as_ref().unwrap_or(&self.record.mark);
        for output in &self.outputs {
            self.record.cleared &= !output.check(mark, self.policy.overwrite || had_leave)?;
        }
        self.begin(Checkpoint::default())?;
        Ok(self)
    }

    fn recover(mut self) -> Result<Self, Error> {
        // A killed run's last write may still be on its way to a bucket, and must not cover what is dropped below.
        if self.home.is_in_bucket() {
            self.record.writer = Some(rand::random());
            self.record.write(&self.home)?;
        }
        let commit = self.record.commit();
        let mut extents = Vec::new();
        for (output, extent) in self.outputs.iter().zip(&self.record.extents) {
            if is_done(&self.record, &**output) {
                extents.push(extent.clone());
                continue;
            }
            if commit.is_shown && commit.is_live && output.is_gone() {
                let path = output.path().display();
                self.warnings.push(format!("{path} has been removed, and gets only the rows from here on"));
            }
            output.rewind(commit, extent)?;
            extents.push(output.seal(commit)?);
        }
        self.record.extents = extents;
        self.record.write(&self.home)?;
        self.publish()?;
        Ok(self)
    }

    /// Drops all that is staged, and starts from a `checkpoint` before the first shard.
    pub fn begin(&mut self, checkpoint: Checkpoint) -> Result<(), Error> {
        self.record.checkpoint = checkpoint;
        self.record.extents.clear();
        self.record.writer = self.home.is_in_bucket().then(rand::random);
        // An old record must not outlive the shards that it speaks of.
        self.record.write(&self.home)?;
        self.outputs.iter().try_for_each(|output| output.begin(&self.record.mark))
    }

    /// Where to read on. `None` if the job is finished.
    pub fn start(&self) -> Option<Checkpoint> {
        (self.record.stage == Stage::Writing).then(|| self.record.checkpoint.clone())
    }

    /// Whether the outputs show this job's shards.
    pub fn has_published(&self) -> bool {
        self.record.has_published()
    }

    /// Commits the shards before `checkpoint`, which every sink has closed.
    pub fn commit(&mut self, checkpoint: Checkpoint) -> Result<(), Error> {
        self.record.checkpoint = checkpoint;
        let mut extents = Vec::new();
        for (place, output) in self.outputs.iter().enumerate() {
            let extent = output.seal(self.record.commit())?;
            if let (Some(Extent::Staged(before)), Extent::Staged(now)) = (self.record.extents.get(place), &extent)
                && !now.starts_with(before)
            {
                return Err(Error::Resume(output.path().into(), super::error::REMOVED));
            }
            extents.push(extent);
        }
        self.record.extents = extents;
        self.record.write(&self.home)?;
        self.publish()
    }

    /// Commits the `last` shards, and makes the outputs whole.
    pub fn finish(&mut self, last: Option<Checkpoint>) -> Result<(), Error> {
        self.record.stage = Stage::Ended;
        self.commit(last.unwrap_or_else(|| self.record.checkpoint.clone()))
    }

    /// Removes a job that no later run could take up, unless some of it is published.
    pub fn discard(&self) {
        if (!self.record.live || self.record.checkpoint.shards == 0) && self.home.remove(RECORD).is_ok() {
            // The error that has ended the job matters more than one from this.
            self.outputs.iter().for_each(|output| _ = output.finish());
        }
    }

    fn publish(&mut self) -> Result<(), Error> {
        let has_ended = self.record.stage == Stage::Ended;
        if !(has_ended || self.record.live && self.record.checkpoint.shards > 0) {
            return Ok(());
        }
        if !self.record.cleared {
            // The old output goes only once the new one is known to be sound.
            self.examine(&self.record)?;
            self.outputs.iter().try_for_each(|output| output.clear(self.record.commit()))?;
            self.record.cleared = true;
            self.record.write(&self.home)?;
        }
        self.outputs.iter().try_for_each(|output| output.publish(self.record.commit()))?;
        // What is published is the user's, who may move it away.
        for extent in &mut self.record.extents {
            if let Extent::Staged(staged) = extent {
                staged.clear();
            }
        }
        if has_ended {
            self.outputs.iter().try_for_each(|output| output.finish())?;
            self.record.stage = Stage::Finished;
        }
        if has_ended && !self.policy.keep_record {
            self.home.remove(RECORD).map(drop).map_err(Error::io(&self.home.path(RECORD)))
        } else {
            self.record.write(&self.home)
        }
    }
}

/// Whether a run that was cut short at its very end had finished `output`.
fn is_done(record: &Record, output: &dyn Output) -> bool {
    record.stage == Stage::Ended && record.cleared && output.is_finished()
}
