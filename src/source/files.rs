//! Opens files, and the members of a folder or zip archive, as uncompressed bytes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flate2::CrcReader;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder};
use xxhash_rust::xxh3::Xxh3;
use zip::{CompressionMethod, ZipArchive};

use super::{Error, Place};

pub(super) type Bytes = Box<dyn BufRead + Send>;

const BUFFER: usize = 32 << 10;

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
        Box::new(BufReader::with_capacity(BUFFER, Metered(reader, self.clone())))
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

pub(super) fn open(path: &Path, meter: &Meter) -> io::Result<Bytes> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    gunzip(meter.watch(file, size))
}

/// A file's name in lower case, without `.gz`.
pub(super) fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).to_owned()
}

/// A hash of the files' paths, sizes and times of change.
pub(super) fn fingerprint<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<u128, Error> {
    let mut hash = Xxh3::new();
    for path in paths {
        let facts = || Ok((std::path::absolute(path)?, fs::metadata(path).and_then(|m| Ok((m.len(), m.modified()?)))?));
        hash.update(format!("{:?}", facts().map_err(Error::io(&path.display().to_string()))?).as_bytes());
    }
    Ok(hash.digest128())
}

/// A file in a folder or zip archive.
#[derive(Clone)]
pub(super) struct Member {
    /// The path inside the folder or archive.
    pub inner: PathBuf,
    /// The file on disk: the member itself, or its archive.
    pub file: PathBuf,
    pub size: u64,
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
    /// The files in a folder or zip archive, down to three folders deep. Hidden ones are left out.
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
        members.sort_by(|a, b| a.inner.cmp(&b.inner));
        Ok(members)
    }

    /// A file on its own.
    pub fn of_file(path: &Path) -> Self {
        let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
        Self { inner: path.file_name().unwrap_or_default().into(), file: path.into(), size, packed: None }
    }

    fn list_folder(root: &Path, inner: &Path, members: &mut Vec<Self>) -> io::Result<()> {
        for entry in fs::read_dir(root.join(inner))? {
            let entry = entry?;
            let (inner, file) = (inner.join(entry.file_name()), entry.path());
            if is_hidden(&inner) {
            } else if !file.is_dir() {
                members.push(Self { inner, ..Self::of_file(&file) });
            } else if inner.iter().count() <= 3 {
                Self::list_folder(root, &inner, members)?;
            }
        }
        Ok(())
    }

    fn list_archive(path: &Path, file: BufReader<File>, members: &mut Vec<Self>) -> zip::result::ZipResult<()> {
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
            members.push(Self { inner, file: path.into(), size: entry.compressed_size(), packed });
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
            return open(&self.file, meter).map_err(Error::io(&self.name()));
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
