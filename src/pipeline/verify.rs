//! Checks all that is stored under a path.

use std::io;
use std::path::Path;

use crate::model;
use crate::sink::{verify_folder, verify_shard};
use crate::store::checksum::Verdict;
use crate::store::{Facts, Store};
use crate::table::staging;

/// A verdict on each file of this program's that is `path`, or lies below it.
pub fn verify(path: &Path) -> io::Result<Vec<Verdict>> {
    if Facts::of(path)?.is_file() {
        return Ok(Vec::from_iter(verify_shard(path)?));
    }
    let mut verdicts = verify_folder(path)?;
    verdicts.extend(model::verify(path)?);
    // What an attempt has not staged yet is half written, and counts for nothing.
    for name in Store::new(path).folders()?.into_iter().filter(|name| !staging::is_attempt(name)) {
        verdicts.extend(verify(&path.join(name))?);
    }
    Ok(verdicts)
}
