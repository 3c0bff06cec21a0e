//! The state of tracking as bytes: fields in order, with integers and lengths little-endian and of fixed width.
//!
//! No names are stored, so a change to any stored type needs a new version of the files, and a way to read the old one.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_wincode::wincode::config::{Configuration, Deserialize as _, Serialize as _};
use serde_wincode::{SerdeCompat, wincode};

/// Frames have been checked against their hashes, so any length in them is to be believed.
const fn config() -> impl wincode::config::Config {
    Configuration::default().disable_preallocation_size_limit()
}

pub(crate) fn encode_into<T: Serialize>(bytes: &mut Vec<u8>, value: &T) {
    SerdeCompat::<T>::serialize_into(bytes, value, config()).expect("plain fields can be written to memory");
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    SerdeCompat::<T>::deserialize(bytes, config()).ok()
}

/// A snapshot's frame starts with the key of its graph, or with none for the dealer.
pub(super) fn frame(key: Option<u64>, state: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_into(&mut bytes, &(key, state));
    bytes
}

/// A frame's key, and the state after it.
pub(super) fn split_key(frame: &[u8]) -> Option<(Option<u64>, &[u8])> {
    let key: Option<u64> = decode(frame)?;
    Some((key, &frame[1 + key.map_or(0, |key| size_of_val(&key))..]))
}
