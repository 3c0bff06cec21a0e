//! The footer of a Parquet file, and the checks on the bytes that it leads to.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_schema::{DataType, FieldRef, Schema};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::ChunkReader;

use super::batches::guarded;
use super::error::Error;
use super::files::Member;
use crate::store::checksum::{self, Finding};
use crate::store::{Blocks, Reader};
use crate::sync::lock;
use crate::table::{ManifestError, groups};

/// A row group that is stored in more bytes than this is read page by page.
const LARGEST_BLOCK: u64 = 32 << 20;

#[derive(Clone)]
pub(super) struct Footer {
    pub metadata: ArrowReaderMetadata,
    /// `None` unless the file carries a checksum, as shards do.
    seal: Option<Arc<Seal>>,
}

struct Seal {
    /// Empty if the file has none for its row groups.
    hashes: Vec<u64>,
    is_known_sound: Mutex<bool>,
}

impl Seal {
    fn check_whole(&self, member: &Member) -> io::Result<()> {
        let mut is_known_sound = lock(&self.is_known_sound);
        if !*is_known_sound && checksum::check(Reader::open(&member.file)?)? == Finding::Damaged {
            return Err(io::ErrorKind::InvalidData.into());
        }
        *is_known_sound = true;
        Ok(())
    }
}

pub(super) fn unreadable(file: &str, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidData => ManifestError::Checksum(file.into()).into(),
        _ => Error::io(file)(error),
    }
}

impl Footer {
    pub fn of(member: &Member) -> Result<Self, Error> {
        let name = member.name();
        let end = Blocks::for_footer(member.reader()?);
        let footer = Self::read(&name, &end);
        end.failure.check().map_err(Error::io(&name))?;
        let footer = footer?;
        // Damage may have taken all its groups.
        if let Some(seal) = footer.seal.as_ref().filter(|_| footer.groups().is_empty()) {
            seal.check_whole(member).map_err(|error| unreadable(&name, error))?;
        }
        Ok(footer)
    }

    pub fn read(name: &str, file: &impl ChunkReader) -> Result<Self, Error> {
        // A long text that a dictionary repeats would be copied for each row. A view of it is not.
        let as_view = |field: &FieldRef| match field.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 => Arc::new((**field).clone().with_data_type(DataType::Utf8View)),
            _ => field.clone(),
        };
        let metadata = guarded(name, 0, || {
            let plain = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
            let schema = Schema::new(plain.schema().fields().iter().map(as_view).collect::<Vec<_>>());
            ArrowReaderMetadata::try_new(plain.metadata().clone(), ArrowReaderOptions::new().with_schema(schema.into()))
        })?;
        let stored = metadata.metadata();
        let hashes = groups::stated(stored).unwrap_or_default();
        let is_sealed = stored.file_metadata().created_by().and_then(checksum::stated_in).is_some();
        let seal = is_sealed.then(|| Arc::new(Seal { hashes, is_known_sound: Mutex::default() }));
        Ok(Self { metadata, seal })
    }

    pub fn groups(&self) -> &[RowGroupMetaData] {
        self.metadata.metadata().row_groups()
    }

    /// The bytes of the `chosen` groups, each of which is checked before any of it is decoded.
    pub fn blocks(&self, member: &Member, chosen: Range<usize>) -> Result<Blocks, Error> {
        let is_block = |extent: &Range<u64>| extent.end <= member.size && extent.end - extent.start <= LARGEST_BLOCK;
        let mut extents: Vec<_> = self.groups()[chosen.clone()].iter().map(groups::extent).collect();
        if let Some(seal) = self.seal.as_ref().filter(|_| !extents.iter().all(is_block)) {
            seal.check_whole(member).map_err(|error| unreadable(&member.name(), error))?;
        }
        extents.iter_mut().filter(|extent| !is_block(extent)).for_each(|extent| *extent = 0..0);
        let footer = self.clone();
        let file = member.clone();
        let check = move |place: usize, bytes: &[u8]| {
            let number = chosen.start + place;
            match &footer.seal {
                Some(seal) if seal.hashes.get(number) != Some(&groups::hash(&footer.groups()[number], bytes)) => {
                    seal.check_whole(&file)
                }
                _ => Ok(()),
            }
        };
        Ok(Blocks::new(member.reader()?, extents, Box::new(check)))
    }
}
