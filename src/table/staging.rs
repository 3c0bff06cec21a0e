//! The names by which the unfinished work of this program is told from a user's files.

use std::path::Path;

use crate::store::Store;

/// The folder, inside a table's, that holds the shards of an unfinished run.
pub const STAGING: &str = "_staging";

/// Stands for the input in the mark of a job that cannot be taken up.
pub const ONCE: &str = "once";

fn is_hash(text: &str) -> bool {
    (8..=16).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The name that a job marks its outputs with, from the hashes that identify it.
pub fn mark(parts: &[&str]) -> String {
    format!("job-{}", parts.join("-"))
}

pub fn is_mark(name: &str) -> bool {
    let is_part = |part: &str| part == ONCE || part.len() == 16 && is_hash(part);
    name.strip_prefix("job-").is_some_and(|parts| parts.split('-').all(is_part))
}

/// The folder in which one attempt at a job writes its shards.
pub fn attempt(number: u64) -> String {
    format!("attempt-{number:016x}")
}

pub fn is_attempt(name: &str) -> bool {
    name.strip_prefix("attempt-").is_some_and(is_hash)
}

/// Whether a job has begun a table in `folder`, and not finished it.
pub fn is_begun(folder: &Path) -> bool {
    let names = Store::new(folder.join(STAGING)).list().unwrap_or_default();
    names.iter().any(|name| is_mark(name) || is_attempt(name))
}
