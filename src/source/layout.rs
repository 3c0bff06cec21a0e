//! Tells an input's format from its path and first bytes, and opens the reader for it.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, Read};
use std::path::Path;

use super::arrow::{self, Slicer};
use super::files::{self, Bytes, Member, Meter, plain_name};
use super::jsonl::{self, Document, JsonLines};
use super::lines::Lines;
use super::{Error, Format, Place, ReadOptions, Shards, Source, dgcnn, download, edges, folder, ogb, parquet, tu};
use crate::table::MANIFEST;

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
        open_file(&Member::of_file(path)?, options)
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
    let members = without_own_output(Member::list(path)?);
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
    let data: Vec<_> = members.iter().filter(|member| member.is_data()).collect();
    let is_lines = |member: &&Member| [".jsonl", ".ndjson"].iter().any(|end| plain_name(&member.inner).ends_with(end));
    let lines: VecDeque<_> = data.iter().copied().filter(is_lines).cloned().collect();
    match (options.format.or(found.into_iter().find_map(|(is, format)| is.then_some(format))), &data[..]) {
        (Some(Format::Tu), _) => tu::open(name, &members, sorted),
        (Some(Format::Ogb), _) => ogb::open(name, &members),
        (_, [only]) if !path.is_dir() => open_file(only, options),
        (Some(Format::Parquet), _) => {
            Ok(parquet::open(shards, None)?.ignoring(members.iter().filter(|member| !is_shard(member))))
        }
        (None, _) if !lines.is_empty() && members.iter().any(folder::is_edge_list) => {
            Err(Place::file(name).invalid("it holds both JSON Lines and edge lists: name one file, or pass --format"))
        }
        (Some(Format::Jsonl) | None, _) if !lines.is_empty() => {
            Ok(jsonl::open_files(lines, options.events).ignoring(members.iter().filter(|member| !is_lines(member))))
        }
        (Some(Format::Edges | Format::Jsonl) | None, _) => folder::open(name, members, options),
        (Some(Format::Dgcnn | Format::Arrow), _) => {
            Err(Place::file(name).invalid("this format is one file, not a folder"))
        }
    }
}

/// Leaves out the tables that this program has written into a folder of graphs, unless they are all that it holds.
fn without_own_output(mut members: Vec<Member>) -> Vec<Member> {
    let manifests = members.iter().filter(|member| member.inner.ends_with(MANIFEST));
    let tables: Vec<_> = manifests.filter_map(|manifest| Some(manifest.inner.parent()?.to_owned())).collect();
    let is_own = |member: &Member| tables.iter().any(|table| member.inner.starts_with(table));
    if members.iter().any(|member| member.is_data() && !is_own(member)) {
        members.retain(|member| !is_own(member));
    }
    members
}

/// The binary format that starts with `start`.
fn binary_format(start: &[u8]) -> Option<Format> {
    let marks =
        [(parquet::MAGIC, Format::Parquet), (arrow::FILE_MAGIC, Format::Arrow), (arrow::STREAM_MAGIC, Format::Arrow)];
    marks.into_iter().find_map(|(mark, format)| start.starts_with(mark).then_some(format))
}

/// A file on its own or in an archive.
fn open_file(file: &Member, options: ReadOptions) -> Result<Source, Error> {
    let format = options.format.map_or_else(|| file_format(file), Ok)?;
    if format == Format::Parquet && file.file.ends_with(&file.inner) {
        return parquet::open(vec![file.file.clone()], None);
    }
    let (meter, options) = (Meter::default(), ReadOptions { format: Some(format), ..options });
    open_bytes(&file.name(), &file.inner, file.open(&meter)?, options, meter, Some(file))
}

fn file_format(file: &Member) -> Result<Format, Error> {
    let (name, path, plain) = (&file.name(), &file.inner, plain_name(&file.inner));
    match plain.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "jsonl" | "ndjson" | "json" => return Ok(Format::Jsonl),
        "parquet" => return Ok(Format::Parquet),
        "zst" | "xz" | "bz2" | "7z" | "rar" | "tar" | "tgz" => {
            return Err(Place::file(name).invalid("only gzip and zip are unpacked here: unpack it first"));
        }
        "graphml" | "gml" | "gexf" | "xlsx" | "xls" | "pt" | "pkl" | "pickle" | "npy" | "npz" | "mat" => {
            return Err(
                Place::file(name).invalid("this format is not read: save the graphs as JSON Lines or edge lists")
            );
        }
        "arrow" | "arrows" | "feather" | "ipc" => return Ok(Format::Arrow),
        _ => {}
    }
    let mut bytes = file.open(&Meter::default())?;
    if let Some(format) = bytes.fill_buf().ok().and_then(binary_format) {
        return Ok(format);
    }
    if tu::is_part(&file.file) {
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
    file: Option<&Member>,
) -> Result<Source, Error> {
    let fingerprint = file.map(|file| files::fingerprint([file]));
    Ok(match options.format.unwrap_or(Format::Jsonl) {
        Format::Jsonl => {
            let (mut lines, is_pipe) = (Lines::new(name, bytes), fingerprint.is_none());
            match !is_pipe && jsonl::is_document(lines.peek(1 << 10)?) {
                true => Source::new(Document::read(lines)?, meter, fingerprint),
                false => Source::new(
                    JsonLines::new(lines, is_pipe, options.events).on_disk(file.map(|file| file.file.clone())),
                    meter,
                    fingerprint,
                ),
            }
        }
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
