//! Checks what the sinks have stored, without changing any of it.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::appender::{APPENDING, rows_name};
use super::output::number_in;
use super::record::{RECORD, SPARE};
use super::shard::{self, describe, rejected_name, shard_name};
use super::{StateFile, frames};
use crate::store::checksum::{self, Finding, Verdict};
use crate::store::{Reader, Store};
use crate::table::{MANIFEST, Manifest};

/// Checks one Parquet file. `None` if this program did not write it.
pub fn verify_shard(path: &Path) -> io::Result<Option<Verdict>> {
    let finding = checksum::check(Reader::open(path)?)?;
    Ok((finding != Finding::Unchecked || describe(path).is_some()).then(|| Verdict::new(path.into(), finding)))
}

fn verify_json(store: &Store, name: &str) -> io::Result<Verdict> {
    let bytes = store.read(name)?.unwrap_or_default();
    Ok(match serde_json::from_slice::<serde_json::Value>(&bytes) {
        Ok(_) => Verdict::new(store.path(name), checksum::check_bytes(&bytes)),
        Err(error) => Verdict::damaged(store.path(name), error),
    })
}

/// Checks a shard and its rejected records, which the user is free to remove.
fn verify_numbered(store: &Store, number: u64) -> io::Result<Vec<Verdict>> {
    let path = store.path(shard_name(number));
    let own = verify_shard(&path)?.unwrap_or_else(|| Verdict::damaged(path, "it is no whole shard"));
    if own.finding == Finding::Damaged || !store.has(&rejected_name(number)) {
        return Ok(vec![own]);
    }
    Ok(vec![own, Verdict::new(store.path(rejected_name(number)), shard::check(number, store, store)?)])
}

/// Checks the shards, manifest, commit record and state that lie in `folder` itself.
pub fn verify_folder(folder: &Path) -> io::Result<Vec<Verdict>> {
    let store = Store::new(folder);
    let mut verdicts = BTreeMap::new();
    let mut add = |verdict: Verdict| _ = verdicts.insert(verdict.path.clone(), verdict);
    let framed = [rows_name, StateFile::Snapshot.name(), StateFile::Events.name()];
    for name in store.list()? {
        if [MANIFEST, RECORD, SPARE, APPENDING].contains(&name.as_str()) {
            add(verify_json(&store, &name)?);
        } else if let Some(number) = number_in(&name, shard_name) {
            verify_numbered(&store, number)?.into_iter().for_each(&mut add);
        } else if framed.iter().any(|&kind| number_in(&name, kind).is_some()) {
            let path = store.path(name);
            let finding = frames::check(&path).map_or(Finding::Damaged, |()| Finding::Sound);
            add(Verdict::new(path, finding));
        }
    }
    for listed in Manifest::read_unchecked(folder).ok().flatten().into_iter().flat_map(|manifest| manifest.shards) {
        let path = store.path(&listed.file);
        if !store.has(&listed.file) {
            add(Verdict::damaged(path, "the manifest lists it, and it is missing"));
        } else if describe(&path).is_some_and(|it| it.bytes != listed.bytes || it.checksum != listed.checksum) {
            add(Verdict::damaged(path, "it is not the file that the manifest lists"));
        }
    }
    Ok(verdicts.into_values().collect())
}
