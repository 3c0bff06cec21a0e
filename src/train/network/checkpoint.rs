//! Checkpoints: a line of JSON, the state and the best weights as little-endian floats, and a hash of it all.
//!
//! While a run lasts, its checkpoint is in a folder beside the model's. The finished model keeps the last one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::error::NetworkError;
use super::position::{Position, Snapshot};
use super::recipe::Recipe;
use crate::model::Metric;
use crate::onnx::State;
use crate::options::fields;
use crate::store::{Lock, Store};
use crate::train::destination::CHECKPOINT_FILE;

/// What a run that was killed may have left beside its checkpoint, in this version or in 0.1.0.
const LEFTOVERS: [&str; 3] = [".checkpoint.bin.partial", "checkpoint.new", "lock"];
const FORMAT: &str = "entrotree-checkpoint";
const VERSION: u32 = 2;

/// What tells one run from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    #[serde(flatten)]
    pub recipe: Recipe,
    pub class_weight: String,
    pub seed: u64,
    pub validation: f64,
    #[serde(default = "metric_of_version_1")]
    pub metric: Metric,
    /// Whether the run has the defaults of version 1, because that began it.
    #[serde(default = "bool_of_version_1")]
    pub is_of_version_1: bool,
    /// A hash of the encoded graphs.
    pub data: String,
}

fn metric_of_version_1() -> Metric {
    Metric::Accuracy
}

fn bool_of_version_1() -> bool {
    true
}

impl Identity {
    /// The first way in which this stored run is not the `wanted` one.
    pub fn difference(&self, wanted: &Self) -> Option<String> {
        let new = serde_json::Value::from(fields(wanted));
        match fields(self)
            .iter()
            .find(|&(name, value)| name != "data" && name != "is_of_version_1" && new[name] != *value)
        {
            Some((name, value)) => Some(format!("its {} is {value}, not {}", name.replace('_', " "), new[name])),
            None => (self.data != wanted.data).then(|| "it was trained on other graphs".into()),
        }
    }
}

pub(super) struct Checkpoint {
    pub identity: Identity,
    pub snapshot: Snapshot,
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

/// The checkpoint in a run's or a model's folder, if there is one.
pub(super) fn read(store: &Store) -> Result<Option<Checkpoint>, NetworkError> {
    let path = store.path(CHECKPOINT_FILE);
    let bytes = store.read(CHECKPOINT_FILE).map_err(NetworkError::io("read", &path))?;
    bytes.map(|bytes| decode(&bytes)).transpose().map_err(|cause| NetworkError::Checkpoint { path, cause })
}

fn decode(bytes: &[u8]) -> Result<Checkpoint, String> {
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
    Ok(Checkpoint { identity: header.identity, snapshot: Snapshot { position: header.position, state, best } })
}

/// The folder of a run that is under way, which one process holds at a time.
pub(super) struct Workspace {
    pub store: Store,
    _lock: Lock,
}

impl Workspace {
    pub fn open(folder: PathBuf) -> Result<Self, NetworkError> {
        let store = Store::new(&folder);
        let lock = store.lock().map_err(NetworkError::io("write in", &folder))?;
        Ok(Self { store, _lock: lock.ok_or(NetworkError::Busy(folder))? })
    }

    pub fn save(&self, identity: &Identity, snapshot: &Snapshot) -> Result<(), NetworkError> {
        let written = self.store.write(CHECKPOINT_FILE, &encode(identity, snapshot));
        written.map_err(NetworkError::io("write", self.store.path(CHECKPOINT_FILE)))
    }

    /// Deletes the checkpoint of a run whose model is saved, and its folder unless that holds something else.
    pub fn discard(&self) {
        for name in LEFTOVERS.into_iter().chain([CHECKPOINT_FILE]) {
            let _ = self.store.remove(name);
        }
        self.store.remove_if_empty();
    }
}
