//! Opens files, and the members of a folder or zip archive, as uncompressed bytes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use flate2::CrcReader;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder};
use xxhash_rust::xxh3::Xxh3;
use zip::{CompressionMethod, ZipArchive};

use super::{Error, Place};

pub(super) type Bytes = Box<dyn BufRead + Send>;

const BUFFER: usize = 32 << 10;

/// How deep folders may lie in an input's folder. Links can make the depth endless.
const MAX_DEPTH: usize = 8;

/// How much of an input has been read, for the progress bar.
#[derive(Clone, Default)]
pub(super) struct Meter(Arc<[AtomicU64; 2]>);

impl Meter {
    pub fn expect(&self, amount: u64) {
        self.0[1].fetch_add(amount, Relaxed);
    }

    pub fn advance(&self, amount: u64) {
        self.0[0].fetch_add(amount, Relaxed);
    }

    pub fn share(&self) -> Option<f64> {
        let (done, total) = (self.0[0].load(Relaxed), self.0[1].load(Relaxed));
        (total > 0).then(|| (done as f64 / total as f64).min(1.0))
    }

    pub fn watch(&self, reader: impl Read + Send + 'static, size: u64) -> Bytes {
        self.expect(size);
        // A pipe has no size. A small file, of which a folder may hold a million, gets a small buffer.
        let capacity = if size == 0 { BUFFER } else { size.clamp(64, BUFFER as u64) as usize };
        Box::new(BufReader::with_capacity(capacity, Metered(reader, self.clone())))
    }
}

struct Metered<R>(R, Meter);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.advance(count as u64))
    }
}

/// `bytes`, unpacked if they are gzip.
pub(super) fn gunzip(mut bytes: Bytes) -> io::Result<Bytes> {
    if bytes.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        bytes = Box::new(BufReader::with_capacity(BUFFER, MultiGzDecoder::new(bytes)));
    }
    Ok(bytes)
}

/// A file's name in lower case, without `.gz`.
pub(super) fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).to_owned()
}

/// A file's name without its extension.
pub(super) fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut stem = &*name;
    for extension in [".gz", ".json"].into_iter().chain(super::edges::EXTENSIONS) {
        let parts = stem.len().checked_sub(extension.len()).and_then(|at| stem.split_at_checked(at));
        stem = parts.filter(|(_, end)| end.eq_ignore_ascii_case(extension)).map_or(stem, |(start, _)| start);
    }
    stem.to_owned()
}

/// The id of the graph in a folder's file.
pub(super) fn graph_id(inner: &Path) -> String {
    inner.with_file_name(stem(inner)).to_string_lossy().replace('\\', "/")
}

/// A hash of the files' paths, sizes and times of change.
pub(super) fn fingerprint<'a>(members: impl IntoIterator<Item = &'a Member>) -> u128 {
    let (mut hash, here) = (Xxh3::new(), std::env::current_dir().unwrap_or_default());
    for Member { file, inner, size, modified, .. } in members {
        let file: PathBuf = here.join(file).components().collect();
        hash.update(format!("{file:?} {inner:?} {size} {modified:?}").as_bytes());
    }
    hash.digest128()
}

/// Orders names as people count: `g2` before `g10`.
fn natural_key(name: &Path) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.as_os_str().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        key.extend([0, run.len() as u8].iter().filter(|_| run[0].is_ascii_digit()).chain(run));
    }
    key
}

/// A file in a folder or zip archive.
#[derive(Clone)]
pub(super) struct Member {
    /// The path inside the folder or archive.
    pub inner: PathBuf,
    /// The file on disk: the member itself, or its archive.
    pub file: PathBuf,
    pub size: u64,
    modified: Option<SystemTime>,
    packed: Option<Packed>,
}

/// Where a member lies in its archive. Reading it from there lets several members be open at once.
#[derive(Clone, Copy)]
struct Packed {
    start: u64,
    deflated: bool,
    crc: u32,
}

impl Member {
    /// The files in a folder or zip archive, in natural order. Hidden ones are left out.
    pub fn list(path: &Path) -> Result<Vec<Self>, Error> {
        let name = path.display().to_string();
        let mut members = Vec::new();
        if path.is_dir() {
            Self::list_folder(path, Path::new(""), &mut members).map_err(Error::io(&name))?;
        } else {
            let file = BufReader::new(File::open(path).map_err(Error::io(&name))?);
            Self::list_archive(path, file, &mut members)
                .map_err(|error| Place::file(&name).invalid(format!("the archive is truncated or damaged: {error}")))?;
        }
        members.sort_by_cached_key(|member| natural_key(&member.inner));
        Ok(members)
    }

    /// A file on its own.
    pub fn of_file(path: &Path) -> Result<Self, Error> {
        let metadata = fs::metadata(path).map_err(Error::io(&path.display().to_string()))?;
        Ok(Self::plain(path.file_name().unwrap_or_default().into(), path.into(), Some(metadata)))
    }

    fn plain(inner: PathBuf, file: PathBuf, metadata: Option<fs::Metadata>) -> Self {
        let (size, modified) = metadata.map_or((0, None), |metadata| (metadata.len(), metadata.modified().ok()));
        Self { inner, file, size, modified, packed: None }
    }

    /// Whether the file is neither prose nor a program's own, such as `_SUCCESS`.
    pub fn is_data(&self) -> bool {
        let name = plain_name(&self.inner);
        let is_prose = ["readme", "license", "licence", "_"].iter().any(|start| name.starts_with(start));
        !is_prose && !self.inner.iter().any(|part| part == crate::table::staging::STAGING)
    }

    fn list_folder(root: &Path, inner: &Path, members: &mut Vec<Self>) -> io::Result<()> {
        for entry in fs::read_dir(root.join(inner))? {
            let entry = entry?;
            let (inner, file) = (inner.join(entry.file_name()), entry.path());
            // A broken link fails when it is opened, if it ever is.
            let metadata = fs::metadata(&file).ok();
            if is_hidden(&inner) {
            } else if !metadata.as_ref().is_some_and(fs::Metadata::is_dir) {
                members.push(Self::plain(inner, file, metadata));
            } else if inner.iter().count() <= MAX_DEPTH {
                Self::list_folder(root, &inner, members)?;
            } else {
                return Err(io::Error::other(format!("{} is more than {MAX_DEPTH} folders deep", inner.display())));
            }
        }
        Ok(())
    }

    fn list_archive(path: &Path, file: BufReader<File>, members: &mut Vec<Self>) -> zip::result::ZipResult<()> {
        let modified = file.get_ref().metadata()?.modified().ok();
        let mut archive = ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index)?;
            let inner: PathBuf = entry.name()?.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
            if entry.is_dir() || is_hidden(&inner) {
                continue;
            }
            let deflated = entry.compression() == CompressionMethod::Deflated;
            let readable = !entry.encrypted() && (deflated || entry.compression() == CompressionMethod::Stored);
            let start = entry.data_start().filter(|_| readable);
            let start =
                start.ok_or_else(|| io::Error::other("a member is encrypted, or packed other than by deflate"))?;
            let packed = Some(Packed { start, deflated, crc: entry.crc32() });
            members.push(Self { inner, file: path.into(), size: entry.compressed_size(), modified, packed });
        }
        Ok(())
    }

    /// The member as messages name it.
    pub fn name(&self) -> String {
        match self.packed {
            Some(_) => self.file.join(&self.inner).display().to_string(),
            None => self.file.display().to_string(),
        }
    }

    pub fn open(&self, meter: &Meter) -> Result<Bytes, Error> {
        let Some(Packed { start, deflated, crc }) = self.packed else {
            let bytes = File::open(&self.file).and_then(|file| gunzip(meter.watch(file, self.size)));
            return bytes.map_err(|error| Error::io(&self.name())(error));
        };
        let unpack = || {
            let mut file = File::open(&self.file)?;
            file.seek(SeekFrom::Start(start))?;
            let packed = meter.watch(file.take(self.size), self.size);
            let plain: Box<dyn Read + Send> = if deflated { Box::new(DeflateDecoder::new(packed)) } else { packed };
            gunzip(Box::new(BufReader::with_capacity(BUFFER, Checked(CrcReader::new(plain), crc))))
        };
        unpack().map_err(Error::io(&self.name()))
    }
}

fn is_hidden(inner: &Path) -> bool {
    inner.iter().any(|part| part.as_encoded_bytes().starts_with(b".") || part == "__MACOSX")
}

/// Fails at its end unless the bytes have the given checksum.
struct Checked<R>(CrcReader<R>, u32);

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() && self.0.crc().sum() != self.1 => Err(io::Error::other("the checksum is wrong")),
            count => Ok(count),
        }
    }
}
