//! The model folder: `model.json`, and the files that it lists with their hashes.
//!
//! A folder is written whole beside its destination and then renamed, so no reader meets half a model.
//!
//! A bucket cannot rename. There the files first get pending names, then a conditional write of `model.json` makes them the
//! model, and then they take their own names. A reader looks under both.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::classifier::Files;
use super::error::ModelError;
use super::manifest::Manifest;
use crate::store::checksum::{self, Finding, Verdict};
use crate::store::{self, DraftFolder, Facts, Lock, Store, Watched, resolve};

const MANIFEST: &str = "model.json";
const FORMAT: &str = "entrotree-model";
/// The newest that can be read. A model is written in the oldest that can hold it.
const VERSION: u32 = 2;

/// The part of `model.json` that every version shares.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    written_by: String,
    /// Each file's SHA-256.
    files: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Stored<'a> {
    #[serde(flatten)]
    header: Header,
    #[serde(flatten)]
    manifest: &'a Manifest,
}

/// Whether `path` is meant as a model folder, sound or not.
pub fn is_model(path: &Path) -> bool {
    store::is_file(&path.join(MANIFEST))
}

/// Checks, before the work of training, that a model may be written at `path`.
pub fn check_destination(path: &Path, overwrite: bool) -> Result<(), ModelError> {
    check_vacant(path, overwrite)?;
    check_writable(path).map_err(|source| ModelError::Io { action: "write", path: path.into(), source })
}

/// Keeps other runs from writing a model at `path` while the lock lives.
pub fn claim(path: &Path) -> Result<Lock, ModelError> {
    let lock = || {
        let path = resolve(path)?;
        check_not_bucket(&path)?;
        let name = path.file_name().ok_or(io::ErrorKind::InvalidInput)?;
        Store::new(path.with_file_name(format!(".{}.lock", name.display()))).lock()
    };
    let lock = lock().map_err(|source| ModelError::Io { action: "write", path: path.into(), source })?;
    lock.ok_or_else(|| ModelError::Busy(path.into()))
}

/// A model's lock and checkpoints lie beside its folder.
fn check_not_bucket(path: &Path) -> io::Result<()> {
    match store::is_in_bucket(path) && path.iter().count() < 3 {
        true => Err(io::Error::other("a model cannot be a whole bucket; name a folder inside it")),
        false => Ok(()),
    }
}

fn check_writable(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    if store::is_in_bucket(path) {
        return check_not_bucket(path);
    }
    let path = resolve(path)?;
    let above = path.ancestors().skip(1).find(|folder| folder.exists()).ok_or(io::ErrorKind::InvalidInput)?;
    tempfile::tempfile_in(above)?;
    if path.exists() && fs::metadata(&path)?.dev() != fs::metadata(above)?.dev() {
        return Err(io::Error::other("a mount point cannot be replaced in one step; name a folder inside it"));
    }
    Ok(())
}

/// Other programs also write a `model.json`.
fn is_own(manifest: &[u8]) -> bool {
    [FORMAT, "\"written_by\": \"entrotree "]
        .iter()
        .any(|sign| memchr::memmem::find(manifest, sign.as_bytes()).is_some())
}

fn check_vacant(path: &Path, overwrite: bool) -> Result<(), ModelError> {
    let failed = |source| ModelError::Io { action: "write", path: path.into(), source };
    let store = Store::new(path);
    if store::is_file(path) {
        Err(ModelError::Occupied(path.into()))
    } else if store.list().map_err(failed)?.iter().all(|name| is_pending(name)) {
        Ok(())
    } else if !store.read(MANIFEST).is_ok_and(|text| text.is_some_and(|text| is_own(&text))) {
        Err(ModelError::Occupied(path.into()))
    } else if overwrite {
        Ok(())
    } else {
        Err(ModelError::Exists(path.into()))
    }
}

const PENDING: &str = ".entrotree-pending";

fn pending_name(name: &str, hash: &str) -> String {
    format!("{PENDING}-{}", sha256(format!("{name} {hash}").as_bytes()))
}

fn is_pending(name: &str) -> bool {
    name.starts_with(PENDING)
}

/// The file that the manifest lists as `name`, and whether it has that `hash`.
fn read_listed(store: &Store, name: &str, hash: &str) -> io::Result<Option<(Vec<u8>, bool)>> {
    let mut found = None;
    // It may take its own name between the first two looks.
    for name in [name, &pending_name(name, hash), name] {
        match store.read(name)? {
            Some(bytes) if sha256(&bytes) == hash => return Ok(Some((bytes, true))),
            other => found = other.map(|bytes| (bytes, false)),
        }
    }
    Ok(found)
}

pub(super) fn read(path: &Path) -> Result<(Manifest, Files), ModelError> {
    let damaged = |cause| ModelError::Damaged { path: path.into(), cause };
    let unreadable = |path: PathBuf, source| ModelError::Io { action: "read", path, source };
    Facts::of(path).map_err(|source| unreadable(path.into(), source))?;
    if !is_model(path) {
        return Err(ModelError::NotAModel(path.into()));
    }
    let text = store::read(&path.join(MANIFEST)).map_err(|source| unreadable(path.join(MANIFEST), source))?;
    let header: Header = serde_json::from_slice(&text).map_err(|error| damaged(format!("{MANIFEST}: {error}")))?;
    if header.format != FORMAT {
        return Err(damaged(format!("{MANIFEST} has the format {:?}, not {FORMAT:?}", header.format)));
    }
    if header.version > VERSION {
        let cause = format!("its format is version {}, and this one reads up to version {VERSION}", header.version);
        return Err(ModelError::Newer { path: path.into(), cause });
    }
    if checksum::check_bytes(&text) == Finding::Damaged {
        return Err(damaged(format!("{MANIFEST} does not match its checksum")));
    }
    let mut manifest: Manifest =
        serde_json::from_slice(&text).map_err(|error| damaged(format!("{MANIFEST}: {error}")))?;
    manifest.complete().map_err(|fault| damaged(format!("{MANIFEST} {fault}")))?;
    let mut files = Files::new();
    for (name, hash) in header.files {
        if Path::new(&name).file_name() != Some(name.as_ref()) {
            return Err(damaged(format!("{MANIFEST} lists {name:?}, which is outside the folder")));
        }
        match read_listed(&Store::new(path), &name, &hash).map_err(|source| unreadable(path.join(&name), source))? {
            None => return Err(damaged(format!("{name} is missing"))),
            Some((_, false)) => return Err(damaged(format!("{name} does not have the hash that {MANIFEST} records"))),
            Some((bytes, true)) => files.insert(name, bytes),
        };
    }
    Ok((manifest, files))
}

pub(super) fn write(
    path: &Path,
    manifest: &Manifest,
    files: &Files,
    version: u32,
    overwrite: bool,
) -> Result<(), ModelError> {
    check_destination(path, overwrite)?;
    let header = Header {
        format: FORMAT.into(),
        version,
        written_by: concat!("entrotree ", env!("CARGO_PKG_VERSION")).into(),
        files: files.iter().map(|(name, bytes)| (name.clone(), sha256(bytes))).collect(),
    };
    let text = checksum::sealed_json(&Stored { header, manifest });
    let install = if store::is_in_bucket(path) { install_in_bucket } else { install_on_disk };
    install(path, &text, files, overwrite).map_err(|source| ModelError::Io {
        action: "write",
        path: path.into(),
        source,
    })
}

/// The files that a manifest lists, with their hashes.
fn listed_in(manifest: &[u8]) -> BTreeMap<String, String> {
    serde_json::from_slice::<Header>(manifest).map(|header| header.files).unwrap_or_default()
}

fn install_on_disk(path: &Path, manifest: &[u8], files: &Files, overwrite: bool) -> io::Result<()> {
    // Through a link, it is the folder linked to that is replaced.
    let path = resolve(path)?;
    let draft = DraftFolder::create(&path)?;
    files.iter().try_for_each(|(name, bytes)| draft.store().write(name, bytes))?;
    draft.store().write(MANIFEST, manifest)?;
    let Some(old) = Store::new(&path).read(MANIFEST)?.filter(|_| overwrite) else { return draft.finish(&path) };
    let old_files = listed_in(&old);
    draft.replace(&path, |name| old_files.contains_key(name))
}

fn install_in_bucket(path: &Path, manifest: &[u8], files: &Files, overwrite: bool) -> io::Result<()> {
    let store = Watched::new(Store::new(path));
    let old = store.read(MANIFEST)?;
    if old.is_some() && !overwrite {
        return Err(io::Error::other("another run has written it meanwhile"));
    }
    let mut outdated = listed_in(&old.unwrap_or_default());
    let hashes = listed_in(manifest);
    files.iter().try_for_each(|(name, bytes)| store.write(&pending_name(name, &hashes[name]), bytes))?;
    store.write(MANIFEST, manifest)?;
    for (name, hash) in &hashes {
        store.rename(&pending_name(name, hash), name)?;
        outdated.remove(name);
    }
    let mut unwanted = store.list()?.into_iter().filter(|name| is_pending(name) || outdated.contains_key(name));
    unwanted.try_for_each(|name| store.remove(&name).map(drop))
}

/// A verdict on each file of the model in `folder`, if there is one.
pub fn verify(folder: &Path) -> io::Result<Vec<Verdict>> {
    let store = Store::new(folder);
    let Some(text) = store.read(MANIFEST)?.filter(|text| is_own(text)) else { return Ok(Vec::new()) };
    let finding = checksum::check_bytes(&text);
    let header = match serde_json::from_slice::<Header>(&text) {
        Ok(header) if finding != Finding::Damaged => header,
        Ok(_) => return Ok(vec![Verdict::new(store.path(MANIFEST), finding)]),
        Err(error) => return Ok(vec![Verdict::damaged(store.path(MANIFEST), error)]),
    };
    let mut verdicts = vec![Verdict::new(store.path(MANIFEST), finding)];
    for (name, hash) in header.files {
        verdicts.push(match read_listed(&store, &name, &hash)? {
            None => Verdict::damaged(store.path(name), "it is missing"),
            Some((_, true)) => Verdict::new(store.path(name), Finding::Sound),
            Some(_) => Verdict::new(store.path(name), Finding::Damaged),
        });
    }
    Ok(verdicts)
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
