//! Parquet files with one graph a row, such as the shards of a converted folder.

use std::collections::VecDeque;
use std::fs::File;
use std::path::Path;

use parquet::file::metadata::RowGroupMetaData;

use super::arrow::{Position, Slicer};
use super::batches::{Batches, Footer, size};
use super::chunk::{Chunk, Cutter, Source};
use super::context::Context;
use super::decoded::Decoded;
use super::error::Error;
use super::files::{self, Member};
use super::meter::Meter;
use crate::store::checksum::{self, Finding};
use crate::table::ManifestError;
use crate::tree::TreeSettings;

/// With this many row groups there is enough to share out, and the workers each decode whole groups. With fewer, the
/// reader decodes the columns and hands out slices.
const MANY_GROUPS: usize = 32;

/// The size, as by [`size`], of the largest row group that one worker takes whole.
const SMALL_GROUP: usize = 16 << 20;

/// Fails if the file carries a checksum, as shards do, and does not match it.
pub(super) fn check(path: &Path) -> Result<(), Error> {
    match File::open(path).and_then(checksum::check).map_err(Error::io(&path.display().to_string()))? {
        Finding::Damaged => Err(ManifestError::Checksum(path.into()).into()),
        Finding::Sound | Finding::Unchecked => Ok(()),
    }
}

/// One row group of a file.
struct Group {
    file: Member,
    footer: Footer,
    number: usize,
    position: Position,
}

impl Group {
    fn of(file: &Member, start: Position) -> Result<Vec<Self>, Error> {
        let mut position = Position { file: file.name().into(), ..start };
        let footer = Footer::of(file)?;
        let groups = footer.groups().iter().enumerate().map(|(number, group)| {
            let start = position.clone();
            position.advance(group.num_rows() as usize);
            Self { file: file.clone(), footer: footer.clone(), number, position: start }
        });
        Ok(groups.collect())
    }

    fn facts(&self) -> &RowGroupMetaData {
        &self.footer.groups()[self.number]
    }

    fn batches(&self) -> Result<Batches, Error> {
        Batches::of_groups(&self.file, &self.footer, self.number..self.number + 1)
    }

    fn decode(mut self) -> Result<Decoded, Error> {
        let mut batches = self.batches()?;
        let mut decoded = Decoded::new(&self.position.file);
        while let Some(batch) = batches.next()? {
            self.position.decode(&batch, &mut decoded)?;
        }
        Ok(decoded)
    }
}

struct Files {
    files: VecDeque<Member>,
    trees: Option<TreeSettings>,
    context: Context,
    has_many_groups: bool,
    groups: VecDeque<Group>,
    slicer: Option<Slicer>,
    next_index: u64,
    meter: Meter,
}

/// `trees` are the settings of a converted folder.
pub(super) fn open(files: Vec<Member>, trees: Option<TreeSettings>, context: &Context) -> Result<Source, Error> {
    let fingerprint = files::fingerprint(&files.iter().map(Member::on_its_own).collect::<Vec<_>>());
    let meter = Meter::default();
    let mut groups = 0;
    // The footers are read again when their turn comes, so that memory does not grow with the number of files.
    for file in &files {
        for group in Footer::of(file)?.groups() {
            meter.expect(size(group) as u64);
            groups += 1;
        }
    }
    let files = Files {
        files: files.into(),
        trees,
        context: context.clone(),
        has_many_groups: groups >= MANY_GROUPS,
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
                    self.slicer = Some(Slicer::new(group.batches()?, group.position));
                    None
                }
            } else if let Some(file) = self.files.pop_front() {
                check(&file.file)?;
                let rules = self.context.rules(&file.name(), Some(&file))?;
                let start = Position { index: self.next_index, trees: self.trees, rules, ..Position::default() };
                self.groups = Group::of(&file, start)?.into();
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
