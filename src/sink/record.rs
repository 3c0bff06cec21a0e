//! The commit record as it is stored.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Error;
use super::error::{DAMAGED, NEWER};
use super::output::{Commit, Extent};
use crate::store::checksum::{self, Finding};
use crate::store::{Store, Watched};
use crate::table::staging::{self, ONCE};

pub(super) const VERSION: u32 = 2;

pub(super) const RECORD: &str = "_commit.json";

/// A second copy, for a job that could not start again if its record were lost.
pub(super) const SPARE: &str = "_commit.spare.json";

/// A place in the input at which a run can be taken up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The number of shards before it.
    pub shards: u64,
    /// In terms that only the source need understand.
    pub cursor: BTreeMap<String, Value>,
}

/// What a job's output depends on, as hashes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub settings: String,
    /// `None` if the job cannot be taken up, as on a pipe.
    pub input: Option<String>,
}

impl Identity {
    pub(super) fn mark(&self) -> String {
        staging::mark(&[&self.settings, self.input.as_deref().unwrap_or(ONCE)])
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Writing,
    /// All the input is committed, and not all is published.
    Ended,
    Finished,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub version: u32,
    pub job: Identity,
    /// What the outputs are marked with. Version 1 does not state it.
    #[serde(default)]
    pub mark: String,
    pub live: bool,
    pub stage: Stage,
    /// Whether the output that this job replaces is gone, so that whatever is published is this job's.
    pub cleared: bool,
    pub checkpoint: Checkpoint,
    /// For each output, what it had when it was sealed.
    pub extents: Vec<Extent>,
    /// In a bucket, a number of the run's own. It makes the record one that no earlier run's write can replace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writer: Option<u64>,
}

impl Record {
    pub fn new(job: Identity, live: bool) -> Self {
        Self {
            version: VERSION,
            mark: job.mark(),
            job,
            live,
            stage: Stage::Writing,
            cleared: true,
            checkpoint: Checkpoint::default(),
            extents: Vec::new(),
            writer: None,
        }
    }

    /// Reads the copy of that `name`.
    pub fn read(home: &Watched, name: &str) -> Result<Option<Self>, Error> {
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        let path = home.path(name);
        // Version 1 did not sync its first record, so a power cut may have left it empty.
        let Some(bytes) = home.read(name).map_err(Error::io(&path))?.filter(|bytes| !bytes.is_empty()) else {
            return Ok(None);
        };
        let is_sound = checksum::check_bytes(&bytes) != Finding::Damaged;
        let version = serde_json::from_slice::<Version>(&bytes).map(|found| found.version);
        let mut record: Self = match version {
            Ok(version) if version > VERSION && is_sound => return Err(Error::Resume(path, NEWER)),
            _ => serde_json::from_slice(&bytes)
                .ok()
                .filter(|_| is_sound)
                .ok_or_else(|| unreadable(home, name, &bytes))?,
        };
        if record.version == 1 {
            record.mark = record.job.mark();
        }
        Ok(Some(record))
    }

    pub fn write(&self, home: &Watched) -> Result<(), Error> {
        let bytes = checksum::sealed_line(self);
        let write = |name| home.write(name, &bytes).map_err(Error::io(&home.path(name)));
        if self.is_endless() && self.has_published() {
            write(RECORD).and_then(|()| write(SPARE))
        } else {
            // An earlier job's spare must not outlive its record.
            home.remove(SPARE).map_err(Error::io(&home.path(SPARE)))?;
            write(RECORD)
        }
    }

    /// Whether its source has no end, and can be read on after a restart.
    pub fn is_endless(&self) -> bool {
        self.live && self.job.input.is_some()
    }

    /// Whether readers may have seen its shards.
    pub fn has_published(&self) -> bool {
        self.cleared && self.checkpoint.shards > 0 && (self.live || self.stage != Stage::Writing)
    }

    pub fn commit(&self) -> Commit<'_> {
        Commit {
            job: &self.mark,
            shards: self.checkpoint.shards,
            is_live: self.live,
            has_ended: self.stage != Stage::Writing,
            is_shown: self.has_published(),
        }
    }
}

/// Tells a damaged record from another program's file of the same name.
fn unreadable(home: &Store, name: &str, bytes: &[u8]) -> Error {
    let is_whole = serde_json::from_slice::<Value>(bytes).is_ok();
    let has = |key: &str| memchr::memmem::find(bytes, key.as_bytes()).is_some();
    if is_whole && !has("\"cleared\"") && !has("\"extents\"") {
        Error::Foreign(home.path(name))
    } else {
        Error::Resume(home.path(name), DAMAGED)
    }
}
