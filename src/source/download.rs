//! `tu:NAME`: a TU data set, downloaded once into the user's cache.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, io};

use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::files::Member;
use super::{Error, Place, tu};
use crate::store::Draft;

/// Where the TU collection publishes its archives.
const COLLECTION: &str = "https://www.chrsmrrs.com/graphkerneldatasets";

/// Trusts the certificates that `SSL_CERT_FILE` or `SSL_CERT_DIR` name, and otherwise Mozilla's.
fn trust() -> Result<TlsConfig, String> {
    if ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().all(|name| env::var_os(name).is_none_or(|path| path.is_empty())) {
        return Ok(TlsConfig::default());
    }
    let found = rustls_native_certs::load_native_certs();
    if let Some(error) = found.errors.first().filter(|_| found.certs.is_empty()) {
        return Err(format!("SSL_CERT_FILE or SSL_CERT_DIR gives no certificate: {error}"));
    }
    let certificates: Vec<_> = found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    Ok(TlsConfig::builder().root_certs(RootCerts::new_with_certs(&certificates)).build())
}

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
        let download = || -> Result<(), Box<dyn std::error::Error>> {
            let patience = Some(Duration::from_secs(60));
            let config = ureq::get(&url).config().tls_config(trust()?);
            let request = config.timeout_connect(patience).timeout_per_read(patience).build();
            let mut response = request.call().map_err(|error| match error {
                ureq::Error::StatusCode(404) => "there is no such data set (letter case matters)".to_owned(),
                error => error.to_string(),
            })?;
            let mut answer = tempfile::NamedTempFile::new()?;
            io::copy(&mut response.body_mut().as_reader(), &mut answer)?;
            if !Member::list(answer.path()).is_ok_and(|members| tu::is_tu(&members)) {
                return Err("the answer is not a TU archive".into());
            }
            let mut draft = Draft::create(&archive)?;
            io::copy(&mut answer.reopen()?, &mut draft)?;
            Ok(draft.replace()?)
        };
        download().map_err(|cause| Error::Download { url: url.clone(), cause: cause.to_string() })?;
    }
    Ok(archive)
}
