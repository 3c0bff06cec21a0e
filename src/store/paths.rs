//! Small matters of paths.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

/// `None` in place of the error that a file is missing.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// The folder that holds `path`, which may be a bare name.
pub fn parent(path: &Path) -> PathBuf {
    Path::new(".").join(path.parent().unwrap_or(path))
}

/// Whether `path` is an address such as `s3://bucket/prefix`. No other kind of address passes for a folder on disk.
pub fn is_in_bucket(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    let scheme = bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    scheme > 0 && bytes[scheme..].starts_with(b"://")
}

/// A form of `path` that does not depend on the current folder.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    if is_in_bucket(path) { Ok(path.components().as_path().into()) } else { std::path::absolute(path) }
}

/// The same with links followed, if the path exists.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    if is_in_bucket(path) { absolute(path) } else { path.canonicalize().or_else(|_| absolute(path)) }
}

/// A path that may not exist yet, in a form that can be compared. Links are followed as far as it exists.
pub fn comparable(path: &Path) -> PathBuf {
    if is_in_bucket(path) {
        return path.into();
    }
    let mut plain = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
        plain = plain.canonicalize().unwrap_or(plain);
    }
    plain
}

pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
