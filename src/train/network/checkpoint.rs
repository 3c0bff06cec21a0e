//! Checkpoints: a line of JSON, the state and the best weights as little-endian floats, and a hash of it all.
//!
//! While a run lasts, its checkpoint is in a folder beside the model's. The finished model keeps the last one.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::run::{Position, Snapshot};
use super::{NetworkError, Recipe};
use crate::onnx::State;

/// The checkpoint's name, in its own folder and in the model's.
pub(super) const FILE: &str = "checkpoint.bin";
const STAGED: &str = "checkpoint.new";
const LOCK: &str = "lock";
const FORMAT: &str = "entrotree-checkpoint";
const VERSION: u32 = 1;

/// What tells one run from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    #[serde(flatten)]
    pub recipe: Recipe,
    pub class_weight: String,
    pub seed: u64,
    pub validation: f64,
    /// A hash of the encoded graphs.
    pub data: String,
}

#[derive(Serialize, Deserialize)]
struct Version {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    version: Version,
    identity: Identity,
    position: Position,
    /// The number of floats in each part of the state, and in the best weights.
    lengths: Vec<usize>,
}

pub(super) fn encode(identity: &Identity, snapshot: &Snapshot) -> Vec<u8> {
    let arrays = || snapshot.state.0.iter().chain([&snapshot.best]);
    let header = Header {
        version: Version { format: FORMAT.into(), version: VERSION },
        identity: identity.clone(),
        position: snapshot.position.clone(),
        lengths: arrays().map(Vec::len).collect(),
    };
    let mut bytes = serde_json::to_vec(&header).expect("a header is plain data");
    bytes.push(b'\n');
    arrays().for_each(|array| bytes.extend(array.iter().flat_map(|value| value.to_le_bytes())));
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// The checkpoint at `path`, if there is one.
pub(super) fn read(path: &Path) -> Result<Option<(Identity, Snapshot)>, NetworkError> {
    match fs::read(path) {
        Ok(bytes) => decode(&bytes).map(Some).map_err(|cause| NetworkError::Checkpoint { path: path.into(), cause }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(NetworkError::io("read", path)(error)),
    }
}

fn decode(bytes: &[u8]) -> Result<(Identity, Snapshot), String> {
    let damaged = || "it is damaged".to_owned();
    let line = &bytes[..memchr::memchr(b'\n', bytes).ok_or_else(damaged)?];
    let Version { format, version } = serde_json::from_slice(line).map_err(|_| damaged())?;
    if format != FORMAT || version > VERSION {
        return Err(format!(
            "it is version {version} of {format}, and this entrotree reads version {VERSION} of {FORMAT}"
        ));
    }
    let (body, hash) = bytes.split_last_chunk().ok_or_else(damaged)?;
    let floats =
        body.get(line.len() + 1..).filter(|_| xxh3_64(body) == u64::from_le_bytes(*hash)).ok_or_else(damaged)?;
    let header: Header = serde_json::from_slice(line).map_err(|error| error.to_string())?;
    let mut values = floats.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    let mut arrays: Vec<Vec<f32>> =
        header.lengths.iter().map(|&length| values.by_ref().take(length).collect()).collect();
    let best = arrays.pop().ok_or_else(damaged)?;
    let state = State(arrays.try_into().map_err(|_| damaged())?);
    Ok((header.identity, Snapshot { position: header.position, state, best }))
}

/// The folder of a run that is under way, which one process holds at a time.
pub(super) struct Workspace {
    pub folder: PathBuf,
    _lock: File,
}

impl Workspace {
    pub fn open(folder: PathBuf) -> Result<Self, NetworkError> {
        let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(LOCK)));
        let lock = lock.map_err(NetworkError::io("write in", &folder))?;
        // A file system without locks is no reason not to train.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(NetworkError::Busy(folder));
        }
        Ok(Self { folder, _lock: lock })
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// Replaces the checkpoint. Whenever this stops, the old one or the new one is there, whole.
    pub fn save(&self, identity: &Identity, snapshot: &Snapshot) -> Result<(), NetworkError> {
        let write = || {
            let mut file = File::create(self.folder.join(STAGED))?;
            file.write_all(&encode(identity, snapshot))?;
            file.sync_all()?;
            fs::rename(self.folder.join(STAGED), self.checkpoint())
        };
        write().map_err(NetworkError::io("write", self.checkpoint()))
    }

    /// Deletes the checkpoint of a run whose model is saved.
    pub fn discard(&self) {
        let _ = fs::remove_file(self.checkpoint());
    }
}

impl Drop for Workspace {
    /// Removes the folder, unless it holds a checkpoint or something that is not ours.
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(STAGED));
        if !self.checkpoint().exists() {
            let _ = fs::remove_file(self.folder.join(LOCK)).and_then(|()| fs::remove_dir(&self.folder));
        }
    }
}
