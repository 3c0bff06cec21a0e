//! Checks all that is stored under a path.

use std::fs;
use std::io;
use std::path::Path;

use crate::model;
use crate::sink::{verify_folder, verify_shard};
use crate::store::checksum::Verdict;
use crate::table::staging;

/// A verdict on each file of this program's that is `path`, or lies below it.
pub fn verify(path: &Path) -> io::Result<Vec<Verdict>> {
    if fs::metadata(path)?.is_file() {
        return Ok(Vec::from_iter(verify_shard(path)?));
    }
    let mut verdicts = verify_folder(path)?;
    verdicts.extend(model::verify(path)?);
    let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        // What an attempt has not staged yet is half written, and counts for nothing.
        if entry.file_type()?.is_dir() && !staging::is_attempt(&entry.file_name().to_string_lossy()) {
            verdicts.extend(verify(&entry.path())?);
        }
    }
    Ok(verdicts)
}
