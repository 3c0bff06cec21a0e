//! Tells an input's format from its path and first bytes, and opens the reader for it.

use std::fs::{self, File};
use std::io::{self, BufRead, Read};
use std::path::Path;

use super::arrow::{self, Slicer};
use super::files::{self, Bytes, Member, Meter, plain_name};
use super::jsonl::JsonLines;
use super::lines::Lines;
use super::{Error, Format, Place, ReadOptions, Shards, Source, dgcnn, download, edges, ogb, parquet, tu};

/// With `sorted`, a TU data set is taken to list its graphs one after another.
pub(super) fn open(path: &Path, options: ReadOptions, sorted: bool) -> Result<Source, Error> {
    if let Some(name) = path.to_str().and_then(|path| path.strip_prefix("tu:")) {
        return open(&download::fetch(name)?, options, sorted);
    }
    if path == "-" {
        return open_pipe("standard input", Path::new("stdin"), io::stdin(), options);
    }
    let name = path.display().to_string();
    let metadata = fs::metadata(path).map_err(Error::io(&name))?;
    if metadata.is_dir() || plain_name(path).ends_with(".zip") {
        open_folder(&name, path, options, sorted)
    } else if metadata.is_file() {
        open_file(&name, path, options)
    } else {
        open_pipe(&name, path, File::open(path).map_err(Error::io(&name))?, options)
    }
}

/// A folder or a zip archive.
fn open_folder(name: &str, path: &Path, options: ReadOptions, sorted: bool) -> Result<Source, Error> {
    if let Some(shards) = Shards::find(path)? {
        let settings = shards.settings();
        return parquet::open(shards.into_paths(), Some(settings));
    }
    let members = Member::list(path)?;
    let is_shard = |member: &&Member| {
        let is_private = member.inner.iter().any(|part| part.as_encoded_bytes().starts_with(b"_"));
        path.is_dir() && plain_name(&member.inner).ends_with(".parquet") && !is_private
    };
    let shards: Vec<_> = members.iter().filter(is_shard).map(|member| member.file.clone()).collect();
    let found = [
        (tu::is_tu(&members), Format::Tu),
        (ogb::is_ogb(&members), Format::Ogb),
        (!shards.is_empty(), Format::Parquet),
    ];
    match options.format.or(found.into_iter().find_map(|(is, format)| is.then_some(format))) {
        Some(Format::Tu) => tu::open(name, &members, sorted),
        Some(Format::Ogb) => ogb::open(name, &members),
        Some(Format::Parquet) => parquet::open(shards, None),
        Some(Format::Edges) | None => edges::open_folder(name, members, options),
        Some(Format::Dgcnn | Format::Jsonl | Format::Arrow) => {
            Err(Place::file(name).invalid("this format is one file, not a folder"))
        }
    }
}

/// The binary format that starts with `start`.
fn binary_format(start: &[u8]) -> Option<Format> {
    let marks =
        [(parquet::MAGIC, Format::Parquet), (arrow::FILE_MAGIC, Format::Arrow), (arrow::STREAM_MAGIC, Format::Arrow)];
    marks.into_iter().find_map(|(mark, format)| start.starts_with(mark).then_some(format))
}

fn open_file(name: &str, path: &Path, options: ReadOptions) -> Result<Source, Error> {
    let format = options.format.map_or_else(|| file_format(name, path), Ok)?;
    if format == Format::Parquet {
        return parquet::open(vec![path.into()], None);
    }
    let meter = Meter::default();
    let bytes = files::open(path, &meter).map_err(Error::io(name))?;
    open_bytes(
        name,
        path,
        bytes,
        ReadOptions { format: Some(format), ..options },
        meter,
        Some(files::fingerprint([path])?),
    )
}

fn file_format(name: &str, path: &Path) -> Result<Format, Error> {
    let plain = plain_name(path);
    let mut bytes = files::open(path, &Meter::default()).map_err(Error::io(name))?;
    match plain.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "jsonl" | "ndjson" | "json" => return Ok(Format::Jsonl),
        "parquet" => return Ok(Format::Parquet),
        "arrow" | "arrows" | "feather" | "ipc" => return Ok(Format::Arrow),
        _ => {}
    }
    if let Some(format) = bytes.fill_buf().ok().and_then(binary_format) {
        return Ok(format);
    }
    if tu::is_part(path) {
        return Err(Place::file(name).invalid("it is one file of a TU data set: name the folder"));
    }
    let mut lines = Lines::new(name, bytes);
    match lines.peek(1 << 10)? {
        text if text.trim_ascii().starts_with(b"{") => Ok(Format::Jsonl),
        text if dgcnn::is_dgcnn(text) && (plain.ends_with(".txt") || !edges::has_extension(path)) => Ok(Format::Dgcnn),
        _ if edges::has_extension(path) => Ok(Format::Edges),
        _ => Err(Place::file(name).invalid("its name does not tell its format: pass --format")),
    }
}

/// Text from a pipe is JSON Lines unless `--format` says otherwise: its first line may be a bad one.
fn open_pipe(name: &str, path: &Path, pipe: impl Read + Send + 'static, options: ReadOptions) -> Result<Source, Error> {
    let mut bytes = files::gunzip(Meter::default().watch(pipe, 0)).map_err(Error::io(name))?;
    let format = options.format.or(binary_format(bytes.fill_buf().map_err(Error::io(name))?));
    open_bytes(name, path, bytes, ReadOptions { format, ..options }, Meter::default(), None)
}

fn open_bytes(
    name: &str,
    path: &Path,
    mut bytes: Bytes,
    options: ReadOptions,
    meter: Meter,
    fingerprint: Option<u128>,
) -> Result<Source, Error> {
    Ok(match options.format.unwrap_or(Format::Jsonl) {
        Format::Jsonl => Source::new(
            JsonLines::new(Lines::new(name, bytes), fingerprint.is_none(), options.events),
            meter,
            fingerprint,
        ),
        Format::Dgcnn => Source::new(dgcnn::Dgcnn::new(Lines::new(name, bytes))?, meter, fingerprint),
        Format::Edges => edges::open_file(Lines::new(name, bytes), path, options, meter, fingerprint)?,
        Format::Arrow => Source::new(Slicer::of_ipc(name, bytes)?, meter, fingerprint),
        Format::Parquet => {
            let mut file = Vec::new();
            bytes.read_to_end(&mut file).map_err(Error::io(name))?;
            Source::new(parquet::in_memory(name, file)?, meter, fingerprint)
        }
        Format::Tu | Format::Ogb => {
            return Err(Place::file(name).invalid("this format is a folder or a .zip, not one file"));
        }
    })
}
