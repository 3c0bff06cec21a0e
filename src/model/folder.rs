//! The model folder: `model.json`, and the files that it lists with their hashes.
//!
//! A folder is written whole beside its destination and then renamed, so no reader meets half a model.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Files, Manifest, ModelError};

const MANIFEST: &str = "model.json";
const FORMAT: &str = "entrotree-model";
const VERSION: u32 = 1;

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
    path.join(MANIFEST).is_file()
}

/// Checks, before the work of training, that a model may be written at `path`.
pub fn check_destination(path: &Path, overwrite: bool) -> Result<(), ModelError> {
    check_vacant(path, overwrite)?;
    check_writable(path).map_err(|source| ModelError::Io { action: "write", path: path.into(), source })
}

fn check_writable(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    let path = resolve(path)?;
    let above = path.ancestors().skip(1).find(|folder| folder.exists()).ok_or(io::ErrorKind::InvalidInput)?;
    tempfile::tempfile_in(above)?;
    if path.exists() && fs::metadata(&path)?.dev() != fs::metadata(above)?.dev() {
        return Err(io::Error::other("a mount point cannot be replaced in one step; name a folder inside it"));
    }
    Ok(())
}

/// The absolute path. Through a link, it is the folder linked to that is replaced.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

fn check_vacant(path: &Path, overwrite: bool) -> Result<(), ModelError> {
    match fs::read_dir(path).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        // Other programs also write a `model.json`.
        Ok(false) if !fs::read_to_string(path.join(MANIFEST)).is_ok_and(|text| text.contains(FORMAT)) => {
            Err(ModelError::Occupied(path.into()))
        }
        Ok(false) if overwrite => Ok(()),
        Ok(false) => Err(ModelError::Exists(path.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(_) if path.is_file() => Err(ModelError::Occupied(path.into())),
        Err(source) => Err(ModelError::Io { action: "write", path: path.into(), source }),
    }
}

pub(super) fn read(path: &Path) -> Result<(Manifest, Files), ModelError> {
    let damaged = |cause| ModelError::Damaged { path: path.into(), cause };
    let unreadable = |path: PathBuf, source| ModelError::Io { action: "read", path, source };
    fs::metadata(path).map_err(|source| unreadable(path.into(), source))?;
    if !is_model(path) {
        return Err(ModelError::NotAModel(path.into()));
    }
    let text = fs::read(path.join(MANIFEST)).map_err(|source| unreadable(path.join(MANIFEST), source))?;
    let header: Header = serde_json::from_slice(&text).map_err(|error| damaged(format!("{MANIFEST}: {error}")))?;
    if header.format != FORMAT {
        return Err(damaged(format!("{MANIFEST} has the format {:?}, not {FORMAT:?}", header.format)));
    }
    if header.version > VERSION {
        let cause = format!("its format is version {}, and this one reads up to version {VERSION}", header.version);
        return Err(ModelError::Newer { path: path.into(), cause });
    }
    let manifest: Manifest = serde_json::from_slice(&text).map_err(|error| damaged(format!("{MANIFEST}: {error}")))?;
    if manifest.classes.len() < 2 {
        return Err(damaged(format!("{MANIFEST} lists fewer than two classes")));
    }
    if !manifest.trees.iter().all(|trees| (1..=crate::tree::MAX_HEIGHT).contains(&trees.height)) {
        return Err(damaged(format!("{MANIFEST} gives an impossible tree height")));
    }
    let mut files = Files::new();
    for (name, hash) in header.files {
        if Path::new(&name).file_name() != Some(name.as_ref()) {
            return Err(damaged(format!("{MANIFEST} lists {name:?}, which is outside the folder")));
        }
        let bytes = fs::read(path.join(&name)).map_err(|source| match source.kind() {
            io::ErrorKind::NotFound => damaged(format!("{name} is missing")),
            _ => unreadable(path.join(&name), source),
        })?;
        if sha256(&bytes) != hash {
            return Err(damaged(format!("{name} does not have the hash that {MANIFEST} records")));
        }
        files.insert(name, bytes);
    }
    Ok((manifest, files))
}

pub(super) fn write(path: &Path, manifest: &Manifest, files: &Files, overwrite: bool) -> Result<(), ModelError> {
    check_destination(path, overwrite)?;
    let header = Header {
        format: FORMAT.into(),
        version: VERSION,
        written_by: concat!("entrotree ", env!("CARGO_PKG_VERSION")).into(),
        files: files.iter().map(|(name, bytes)| (name.clone(), sha256(bytes))).collect(),
    };
    let mut text = serde_json::to_vec_pretty(&Stored { header, manifest }).expect("a manifest is plain data");
    text.push(b'\n');
    let contents = files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..])).chain([(MANIFEST, &text[..])]);
    install(path, contents).map_err(|source| ModelError::Io { action: "write", path: path.into(), source })
}

fn install<'a>(path: &Path, contents: impl Iterator<Item = (&'a str, &'a [u8])>) -> io::Result<()> {
    let path = resolve(path)?;
    let parent = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(parent)?;
    let mut staged = tempfile::Builder::new().prefix(".entrotree-model-").tempdir_in(parent)?;
    for (name, bytes) in contents {
        let mut file = File::create(staged.path().join(name))?;
        file.write_all(bytes)?;
        file.sync_all()?;
    }
    File::open(staged.path())?.sync_all()?;
    if is_model(&path) {
        let header = serde_json::from_slice::<Header>(&fs::read(path.join(MANIFEST))?);
        let old_files = header.map(|header| header.files).unwrap_or_default();
        exchange(staged.path(), &path)?;
        // The old folder may hold the user's own files. They move over, and are kept even if that fails.
        staged.disable_cleanup(true);
        for entry in fs::read_dir(staged.path())? {
            let name = entry?.file_name();
            if !old_files.keys().any(|old| name == old.as_str()) && !path.join(&name).exists() {
                fs::rename(staged.path().join(&name), path.join(&name))?;
            }
        }
        staged.disable_cleanup(false);
    } else {
        fs::rename(staged.path(), &path)?;
    }
    File::open(parent)?.sync_all()
}

/// Swaps two folders: in one step where the system can, and otherwise by way of a third name.
fn exchange(new: &Path, old: &Path) -> io::Result<()> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::os::unix::ffi::OsStrExt;
        let [new, old] = [new, old].map(|path| std::ffi::CString::new(path.as_os_str().as_bytes()));
        let (new, old, here) = (new?, old?, libc::AT_FDCWD);
        // SAFETY: both paths end in a zero byte and outlive the call.
        if unsafe { libc::renameat2(here, new.as_ptr(), here, old.as_ptr(), libc::RENAME_EXCHANGE) } == 0 {
            return Ok(());
        }
    }
    let aside = new.with_added_extension("old");
    fs::rename(old, &aside)?;
    fs::rename(new, old)?;
    fs::rename(aside, new)
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
