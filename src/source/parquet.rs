//! Parquet files with one graph a row, such as the shards of a converted folder.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::ChunkReader;

use super::arrow::{Batches, Position, Slicer};
use super::chunk::Cutter;
use super::files::{self, Member, Meter};
use super::{Chunk, Decoded, Error, Source};
use crate::store::checksum::{self, Finding};
use crate::table::ManifestError;
use crate::tree::TreeSettings;

pub(super) const MAGIC: &[u8] = b"PAR1";

/// With this many row groups there is enough to share out, and the workers each decode whole groups. With fewer, the
/// reader decodes the columns and hands out slices.
const MANY_GROUPS: usize = 32;

/// The size, as by [`size`], of the largest row group that one worker takes whole.
const SMALL_GROUP: usize = 16 << 20;

/// About the size of a row group as text.
fn size(group: &RowGroupMetaData) -> usize {
    group.columns().iter().map(|column| 4 * column.num_values().max(0) as usize).sum()
}

/// Reads `groups`, in batches of about a megabyte.
fn batches(
    file: impl ChunkReader + 'static,
    metadata: ArrowReaderMetadata,
    groups: Vec<usize>,
    position: &Position,
) -> Result<Batches, Error> {
    let chosen = || groups.iter().map(|&group| metadata.metadata().row_group(group));
    let (rows, bytes) =
        (chosen().map(|group| group.num_rows() as usize).sum::<usize>(), chosen().map(size).sum::<usize>());
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    let builder = builder.with_row_groups(groups).with_batch_size((rows.saturating_mul(1 << 20) / bytes.max(1)).max(1));
    Ok(Box::new(position.read(|| builder.build())?))
}

fn read_metadata(file: &impl ChunkReader, position: &Position) -> Result<ArrowReaderMetadata, Error> {
    position.read(|| ArrowReaderMetadata::load(file, ArrowReaderOptions::new()))
}

/// Fails if the file carries a checksum, as shards do, and does not match it.
pub(super) fn check(path: &Path) -> Result<(), Error> {
    match File::open(path).and_then(checksum::check).map_err(Error::io(&path.display().to_string()))? {
        Finding::Damaged => Err(ManifestError::Checksum(path.into()).into()),
        Finding::Sound | Finding::Unchecked => Ok(()),
    }
}

/// A file that came through a pipe.
pub(super) fn in_memory(name: &str, bytes: Vec<u8>) -> Result<Slicer, Error> {
    let (bytes, position) = (bytes::Bytes::from(bytes), Position { file: name.into(), row: 0, index: 0, trees: None });
    let metadata = read_metadata(&bytes, &position)?;
    let groups = (0..metadata.metadata().num_row_groups()).collect();
    Ok(Slicer::new(batches(bytes, metadata, groups, &position)?, position))
}

/// One row group of a file.
pub(super) struct Group {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    number: usize,
    position: Position,
}

impl Group {
    /// The row groups of a file whose first graph has the given index.
    pub fn list(path: &Path, index: u64, trees: Option<TreeSettings>) -> Result<Vec<Self>, Error> {
        let mut position = Position { file: path.display().to_string().into(), row: 0, index, trees };
        let metadata = read_metadata(&File::open(path).map_err(Error::io(&position.file))?, &position)?;
        let groups = metadata.metadata().row_groups().iter().enumerate().map(|(number, group)| {
            let start = position.clone();
            position.advance(group.num_rows() as usize);
            Self { path: path.into(), metadata: metadata.clone(), number, position: start }
        });
        Ok(groups.collect())
    }

    fn facts(&self) -> &RowGroupMetaData {
        self.metadata.metadata().row_group(self.number)
    }

    fn open(self) -> Result<(Batches, Position), Error> {
        let file = File::open(&self.path).map_err(Error::io(&self.position.file))?;
        Ok((batches(file, self.metadata, vec![self.number], &self.position)?, self.position))
    }

    pub fn decode(self) -> Result<Decoded, Error> {
        let (mut batches, mut position) = self.open()?;
        let mut decoded = Decoded::new(&position.file);
        while let Some(batch) = position.read(|| batches.next().transpose())? {
            position.decode(&batch, &mut decoded)?;
        }
        Ok(decoded)
    }
}

struct Files {
    paths: VecDeque<PathBuf>,
    trees: Option<TreeSettings>,
    has_many_groups: bool,
    groups: VecDeque<Group>,
    slicer: Option<Slicer>,
    next_index: u64,
    meter: Meter,
}

/// `trees` are the settings of a converted folder.
pub(super) fn open(paths: Vec<PathBuf>, trees: Option<TreeSettings>) -> Result<Source, Error> {
    let fingerprint =
        files::fingerprint(&paths.iter().map(|path| Member::of_file(path)).collect::<Result<Vec<_>, _>>()?);
    let (meter, mut groups) = (Meter::default(), 0);
    // The footers are read again when their turn comes, so that memory does not grow with the number of files.
    for path in &paths {
        for group in Group::list(path, 0, trees)? {
            meter.expect(size(group.facts()) as u64);
            groups += 1;
        }
    }
    let (paths, has_many_groups) = (paths.into(), groups >= MANY_GROUPS);
    let files = Files {
        paths,
        trees,
        has_many_groups,
        groups: VecDeque::new(),
        slicer: None,
        next_index: 0,
        meter: meter.clone(),
    };
    Ok(Source::new(files, meter, Some(fingerprint)))
}

impl Cutter for Files {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        loop {
            let chunk = if let Some(slicer) = &mut self.slicer {
                slicer.cut(bytes)?.or_else(|| self.slicer.take().and(None))
            } else if let Some(group) = self.groups.pop_front() {
                let size = size(group.facts());
                self.next_index += group.facts().num_rows() as u64;
                if self.has_many_groups && size <= SMALL_GROUP {
                    Some(Chunk::new(size, move || group.decode()))
                } else {
                    self.slicer = Some(group.open().map(|(batches, position)| Slicer::new(batches, position))?);
                    None
                }
            } else if let Some(path) = self.paths.pop_front() {
                check(&path)?;
                self.groups = Group::list(&path, self.next_index, self.trees)?.into();
                None
            } else {
                return Ok(None);
            };
            if let Some(chunk) = chunk {
                self.meter.advance(chunk.bytes() as u64);
                return Ok(Some(chunk));
            }
        }
    }
}
