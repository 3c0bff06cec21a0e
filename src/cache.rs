//! Where downloads are kept.

use std::path::PathBuf;

/// The cache folder, which need not exist yet. The error says what to do.
pub fn folder() -> Result<PathBuf, &'static str> {
    let given = std::env::var_os("ENTROTREE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    given.or_else(|| Some(dirs::cache_dir()?.join("entrotree"))).ok_or("there is no cache folder: set ENTROTREE_CACHE")
}
