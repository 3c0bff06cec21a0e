//! `tu:NAME`: a TU data set, downloaded once into the user's cache.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use super::files::Member;
use super::{Error, Place, tu};

/// Where the TU collection publishes its archives.
const COLLECTION: &str = "https://www.chrsmrrs.com/graphkerneldatasets";

/// The archive of the data set `name`, fetched unless it is in the cache.
pub(super) fn fetch(name: &str) -> Result<PathBuf, Error> {
    let invalid = |cause: &str| Place::file(&format!("tu:{name}")).invalid(cause);
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if name.is_empty() || name.starts_with('.') || !name.bytes().all(is_allowed) {
        return Err(invalid("a TU data set's name has only letters, digits, `-`, `_` and `.`"));
    }
    let folder = crate::cache::folder().map_err(invalid)?.join("tu");
    let archive = folder.join(format!("{name}.zip"));
    if !archive.exists() {
        let collection = env::var("ENTROTREE_TU_URL").unwrap_or_else(|_| COLLECTION.to_owned());
        let url = format!("{}/{name}.zip", collection.trim_end_matches('/'));
        // The archive gets its name only once it is whole, so an interrupted download leaves nothing to be mistaken for it.
        let download = || -> Result<(), Box<dyn std::error::Error>> {
            let patience = Some(Duration::from_secs(60));
            let request = ureq::get(&url).config().timeout_connect(patience).timeout_per_read(patience).build();
            let mut response = request.call().map_err(|error| match error {
                ureq::Error::StatusCode(404) => "there is no such data set (letter case matters)".to_owned(),
                error => error.to_string(),
            })?;
            fs::create_dir_all(&folder)?;
            let mut partial = tempfile::NamedTempFile::new_in(&folder)?;
            io::copy(&mut response.body_mut().as_reader(), &mut partial)?;
            if !Member::list(partial.path()).is_ok_and(|members| tu::is_tu(&members)) {
                return Err("the answer is not a TU archive".into());
            }
            partial.as_file().sync_all()?;
            partial.persist(&archive)?;
            Ok(())
        };
        download().map_err(|cause| Error::Download { url: url.clone(), cause: cause.to_string() })?;
    }
    Ok(archive)
}
