//! Opens files, and the members of a folder or zip archive, as uncompressed bytes.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use flate2::CrcReader;
use flate2::bufread::{DeflateDecoder, GzDecoder, MultiGzDecoder};
use xxhash_rust::xxh3::Xxh3;
use zip::{CompressionMethod, ZipArchive};

use super::error::{Error, Place};
use super::meter::{Allowance, Meter};
use crate::store::{self, Facts, Reader};

pub(super) type Bytes = Box<dyn BufRead + Send>;

const BUFFER: usize = 32 << 10;

/// How deep folders may lie in an input's folder. Links can make the depth endless.
const MAX_DEPTH: usize = 8;

/// The endings of the files that hold an edge list as text.
pub(super) const TEXT_TABLES: [&str; 7] = ["edges", "edgelist", "el", "txt", "csv", "tsv", "cites"];

/// A file or pipe that is open, as uncompressed bytes.
pub(super) struct Opened {
    /// As messages name it.
    pub name: String,
    pub bytes: Bytes,
    /// `None` for a pipe.
    pub member: Option<Member>,
    pub meter: Meter,
    pub allowance: Allowance,
    /// Whether the bytes are other than those on disk.
    pub is_packed: bool,
}

impl Opened {
    pub fn pipe(name: &str, pipe: impl Read + Send + 'static) -> Result<Self, Error> {
        let mut opened = Self::nothing(name.to_owned(), None, &Meter::default());
        opened.bytes = opened.counted(pipe, BUFFER);
        opened.gunzip()
    }

    fn nothing(name: String, member: Option<Member>, meter: &Meter) -> Self {
        let (meter, allowance) = (meter.clone(), Allowance::default());
        Self { name, bytes: Box::new(io::empty()), member, meter, allowance, is_packed: false }
    }

    fn counted(&self, reader: impl Read + Send + 'static, capacity: usize) -> Bytes {
        let counted = Counted { reader, meter: self.meter.clone(), allowance: self.allowance.clone() };
        Box::new(BufReader::with_capacity(capacity, counted))
    }

    fn gunzip(mut self) -> Result<Self, Error> {
        if GzDecoder::new(self.start()?).header().is_some() {
            self.bytes = Box::new(BufReader::with_capacity(BUFFER, MultiGzDecoder::new(self.bytes)));
            self.is_packed = true;
        }
        Ok(self)
    }

    /// The first bytes.
    pub fn start(&mut self) -> Result<&[u8], Error> {
        self.bytes.fill_buf().map_err(Error::io(&self.name))
    }

    /// The file's name without its extension.
    pub fn stem(&self) -> String {
        match &self.member {
            Some(member) => stem(&member.inner),
            None if self.name == STANDARD_INPUT => "stdin".to_owned(),
            None => stem(Path::new(&self.name)),
        }
    }

    pub fn fingerprint(&self) -> Option<u128> {
        self.member.as_ref().map(|member| fingerprint([member]))
    }
}

pub(super) const STANDARD_INPUT: &str = "standard input";

struct Counted<R> {
    reader: R,
    meter: Meter,
    allowance: Allowance,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.meter.advance(count as u64);
        self.allowance.earn(count as u64);
        Ok(count)
    }
}

/// A file's name in lower case, without `.gz`.
pub(super) fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).to_owned()
}

/// What follows the last point of [`plain_name`].
pub(super) fn extension(path: &Path) -> String {
    plain_name(path).rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// A file's name without its extension.
pub(super) fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut stem = &*name;
    let others = ["gz", "json", "graphml", "mtx", "parquet", "arrow", "feather"];
    for extension in others.into_iter().chain(TEXT_TABLES) {
        let parts = stem.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case(extension));
        stem = parts.map_or(stem, |(start, _)| start);
    }
    stem.to_owned()
}

/// The id of the graph in a folder's file.
pub(super) fn graph_id(inner: &Path) -> String {
    inner.with_file_name(stem(inner)).to_string_lossy().replace('\\', "/")
}

/// A hash of the files' paths, sizes, and times of change or tags.
pub(super) fn fingerprint<'a>(members: impl IntoIterator<Item = &'a Member>) -> u128 {
    let (mut hash, here) = (Xxh3::new(), std::env::current_dir().unwrap_or_default());
    for Member { file, inner, size, version, .. } in members {
        let (file, version): (PathBuf, _) = match &version.tag {
            Some(tag) => (file.components().collect(), tag.trim_matches('"').to_owned()),
            None => (here.join(file).components().collect(), stored_time(version.modified)),
        };
        hash.update(format!("{file:?} {inner:?} {size} {version}").as_bytes());
    }
    hash.digest128()
}

/// That of `first` and the parts after it. A pipe has none.
pub(super) fn fingerprint_of_parts(first: &Opened, rest: &VecDeque<Member>) -> Option<u128> {
    first.member.as_ref().map(|first| fingerprint([first].into_iter().chain(rest)))
}

/// A time as stored fingerprints have it. It is spelled out, since `Debug` may change with the compiler.
fn stored_time(time: Option<SystemTime>) -> String {
    match time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()) {
        Some(age) => format!("Some(SystemTime {{ tv_sec: {}, tv_nsec: {} }})", age.as_secs(), age.subsec_nanos()),
        None => "None".to_owned(),
    }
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
    /// As it is stored.
    pub size: u64,
    /// Of the file on disk.
    version: Facts,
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
        let facts = Facts::of(path).map_err(Error::io(&name))?;
        if facts.is_folder() {
            match store::list_bucket(path).map_err(Error::io(&name))? {
                Some(files) => {
                    let shown = files.into_iter().filter(|(inner, _)| !is_hidden(inner));
                    members.extend(shown.map(|(inner, facts)| Self::plain(inner.clone(), path.join(inner), facts)));
                }
                None => Self::list_folder(path, Path::new(""), &mut members).map_err(Error::io(&name))?,
            }
        } else {
            let file = BufReader::new(Reader::open_version(path, &facts).map_err(Error::io(&name))?);
            Self::list_archive(path, file, &facts, &mut members)
                .map_err(|error| Place::file(&name).invalid(format!("the archive is truncated or damaged: {error}")))?;
        }
        members.sort_by_cached_key(|member| natural_key(&member.inner));
        Ok(members)
    }

    /// A file on its own.
    pub fn of_file(path: &Path) -> Result<Self, Error> {
        let facts = Facts::of_file(path).map_err(Error::io(&path.display().to_string()))?;
        Ok(Self::plain(path.file_name().unwrap_or_default().into(), path.into(), facts))
    }

    fn plain(inner: PathBuf, file: PathBuf, version: Facts) -> Self {
        Self { inner, file, size: version.size, version, packed: None }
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
            let facts = fs::metadata(&file).map(Facts::from).unwrap_or_default();
            if is_hidden(&inner) {
            } else if !facts.is_folder() {
                members.push(Self::plain(inner, file, facts));
            } else if inner.iter().count() <= MAX_DEPTH {
                Self::list_folder(root, &inner, members)?;
            } else {
                return Err(io::Error::other(format!("{} is more than {MAX_DEPTH} folders deep", inner.display())));
            }
        }
        Ok(())
    }

    fn list_archive(
        path: &Path,
        file: BufReader<Reader>,
        version: &Facts,
        members: &mut Vec<Self>,
    ) -> zip::result::ZipResult<()> {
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
            members.push(Self {
                inner,
                file: path.into(),
                size: entry.compressed_size(),
                version: version.clone(),
                packed,
            });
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

    /// The same file, as [`of_file`](Self::of_file) gives it.
    pub fn on_its_own(&self) -> Self {
        Self { inner: self.file.file_name().unwrap_or_default().into(), ..self.clone() }
    }

    /// Whether it is a file of its own that can be read by position.
    pub fn is_plain(&self) -> bool {
        self.packed.is_none() && !self.inner.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }

    /// The file on disk, for reading by position.
    pub fn reader(&self) -> Result<Reader, Error> {
        Reader::open_version(&self.file, &self.version).map_err(|error| Error::io(&self.name())(error))
    }

    pub fn open(&self, meter: &Meter) -> Result<Opened, Error> {
        meter.expect(self.size);
        self.open_at(0, meter)?.gunzip()
    }

    /// The bytes from `offset` of those that are stored for it.
    pub fn open_at(&self, offset: u64, meter: &Meter) -> Result<Opened, Error> {
        let mut opened = Opened::nothing(self.name(), Some(self.clone()), meter);
        let mut file = self.reader()?;
        let start = self.packed.map_or(0, |packed| packed.start) + offset;
        if start > 0 {
            file.seek(SeekFrom::Start(start)).map_err(Error::io(&opened.name))?;
        }
        // Files of the kernel's own making have no size, and are read to their end.
        let length = if self.version.size == 0 { u64::MAX } else { self.size.saturating_sub(offset) };
        // A small file, of which a folder may hold a million, gets a small buffer.
        let capacity = length.clamp(64, BUFFER as u64) as usize;
        opened.bytes = opened.counted(file.take(length), capacity);
        if let Some(Packed { deflated, crc, .. }) = self.packed {
            let stored = opened.bytes;
            let plain: Box<dyn Read + Send> = if deflated { Box::new(DeflateDecoder::new(stored)) } else { stored };
            opened.bytes = Box::new(BufReader::with_capacity(BUFFER, Checked(CrcReader::new(plain), crc)));
            opened.is_packed = true;
        }
        Ok(opened)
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
