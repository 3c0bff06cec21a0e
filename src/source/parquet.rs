//! Parquet files with one graph a row, such as the shards of a converted folder.

use std::collections::VecDeque;
use std::sync::Arc;

use parquet::file::metadata::RowGroupMetaData;

use super::arrow::{Position, Slicer};
use super::batches::{Batches, size};
use super::chunk::{Chunk, Cursor, Cutter, Source};
use super::context::Context;
use super::decoded::Decoded;
use super::error::Error;
use super::files::{self, Member};
use super::footer::Footer;
use super::meter::Meter;
use super::peers::Peers;
use crate::store::side_by_side;
use crate::tree::TreeSettings;

/// With this many row groups there is enough to share out, and the workers each decode whole groups. With fewer, the
/// reader decodes the columns and hands out slices.
const MANY_GROUPS: usize = 32;

/// The size, as by [`size`], of the largest row group that one worker takes whole.
const SMALL_GROUP: usize = 16 << 20;

/// In the cursor of a job that a cluster began with fewer groups, and shared out whole all the same.
const WHOLE_GROUPS: &str = "whole_groups";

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
    num_groups: usize,
    /// Whether a worker takes a whole group however few there are, so that no other process need read it.
    is_divided: bool,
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
    let sizes_in = |file: &Member| Ok::<Vec<_>, Error>(Footer::of(file)?.groups().iter().map(size).collect());
    for sizes in files.first().map_or(Vec::new(), |first| side_by_side(&first.file, &files, sizes_in)) {
        for size in sizes? {
            meter.expect(size as u64);
            groups += 1;
        }
    }
    let files = Files {
        files: files.into(),
        trees,
        context: context.clone(),
        num_groups: groups,
        is_divided: false,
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
                if (self.is_divided || self.num_groups >= MANY_GROUPS) && size <= SMALL_GROUP {
                    Some(Chunk::new(size, move || group.decode()))
                } else {
                    self.slicer = Some(Slicer::new(group.batches()?, group.position));
                    None
                }
            } else if let Some(file) = self.files.pop_front() {
                let rules = self.context.rules(&file.name(), Some(&file))?;
                let start = Position { index: self.next_index, trees: self.trees, rules, ..Position::default() };
                self.groups = Group::of(&file, start)?.into();
                None
            } else {
                return Ok(None);
            };
            if let Some(chunk) = chunk {
                self.meter.advance(chunk.bytes() as u64);
                return Ok(Some(if self.is_divided { chunk.marking(WHOLE_GROUPS, true.into()) } else { chunk }));
            }
        }
    }

    fn seek(&mut self, cursor: &Cursor, _: &Meter) -> Result<bool, Error> {
        self.is_divided = cursor.contains_key(WHOLE_GROUPS);
        Ok(false)
    }

    fn divide(&mut self, peers: &Arc<dyn Peers>) -> Result<bool, Error> {
        self.is_divided |= self.next_index == 0 && self.num_groups >= peers.processes();
        Ok(false)
    }
}
