//! SDF files, and the MOL files that each of their records starts with.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use memchr::{memchr_iter, memmem};

use super::described::Described;
use crate::graph::{Listed, Record};
use crate::molecule::SdfRecord;
use crate::source::chunk::{Chunk, Source};
use crate::source::context::Context;
use crate::source::decoded::Decoded;
use crate::source::error::{Error, Place, Rejection};
use crate::source::files::{self, Member, Opened};
use crate::source::guard::guard;
use crate::source::lines::{self, Block, Lines};
use crate::source::options::Role;
use crate::source::parts::Parts;
use crate::table::Rules;

/// The lines above a record's line of counts.
const HEADER_LINES: usize = 3;

/// A record that has not ended by then is in a file of another kind.
const LONGEST_RECORD: usize = 16 << 20;

/// Which line gives the numbers of atoms and bonds. Blank lines may have been added or lost above it.
fn counts_line(text: &[u8]) -> Option<usize> {
    let is_counts = |line: &[u8]| {
        let starts_with_count = line.trim_ascii().first().is_some_and(u8::is_ascii_digit);
        starts_with_count && [b" V2000", b" V3000"].iter().any(|end| line.trim_ascii_end().ends_with(*end))
    };
    lines::lines(text).take(2 * HEADER_LINES + 1).position(is_counts)
}

pub(in crate::source) fn is_sdf(text: &[u8]) -> bool {
    counts_line(text).is_some()
}

/// Where the record that has been searched up to `from` ends, after its `$$$$`.
fn record_end(text: &[u8], from: usize) -> Option<usize> {
    let starts_line = |&at: &usize| at == 0 || text[at - 1] == b'\n';
    let mark = memmem::find_iter(&text[from..], b"$$$$").map(|at| from + at).find(starts_line)?;
    Some(memchr::memchr(b'\n', &text[mark..]).map_or(text.len(), |length| mark + length + 1))
}

/// The records of a text, with any blank rest.
pub(in crate::source) fn records(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = record_end(text, 0).unwrap_or(text.len());
        text.split_off(..end).filter(|record| !record.trim_ascii().is_empty())
    })
}

/// `record` with its line of counts as the fourth.
fn aligned(record: &[u8]) -> Cow<'_, [u8]> {
    match counts_line(record) {
        Some(line @ ..HEADER_LINES) => [&b"\n".repeat(HEADER_LINES - line), record].concat().into(),
        Some(line) => record[lines::lines(record).take(line - HEADER_LINES).map(|line| line.len() + 1).sum()..].into(),
        None => record.into(),
    }
}

/// The molecule of one record. After an error, `described` holds its id if it has one.
pub(in crate::source) fn read(
    record: &[u8],
    index: u64,
    rules: &Rules,
    described: &mut Described,
) -> Result<(Record, Listed), String> {
    if memmem::find(record, b"\nM  END").is_none() {
        return Err("the record has no line `M  END`: it is cut short, or is no SDF".to_owned());
    }
    let parsed = guard(|| SdfRecord::parse(&aligned(record)));
    let SdfRecord { title, items, skeleton } = parsed.map_err(|cause| format!("the record is invalid: {cause}"))?;
    described.id = described.id.take().or((!title.is_empty()).then_some(title));
    items.iter().for_each(|(name, text)| described.add(name, text, rules));
    let skeleton = skeleton.map_err(|cause| format!("the molecule is invalid: {cause}"))?;
    let id = described.id.clone();
    let read = std::mem::take(described).into_record(skeleton, index);
    described.id = id;
    read
}

pub(in crate::source) fn open(first: Opened, rest: VecDeque<Member>, context: &Context) -> Result<Source, Error> {
    Parts::open(first, rest, context, Sdf::open, Sdf::cut)
}

struct Sdf {
    lines: Lines,
    is_pipe: bool,
    rules: Arc<Rules>,
    /// The id of the one molecule in a MOL file.
    name: Option<String>,
}

impl Sdf {
    fn open(file: Opened, context: &Context) -> Result<Self, Error> {
        if let Some(option) = context.own_columns().find(|option| option.role == Role::Smiles) {
            return Err(Place::file(&file.name).invalid(format!("--column {option} has no use in an SDF file")));
        }
        let mol = file.member.as_ref().filter(|member| files::extension(&member.inner) == "mol");
        Ok(Self {
            is_pipe: file.member.is_none(),
            rules: context.rules(&file.name, file.member.as_ref())?,
            name: mol.and_then(|_| Some(file.stem().rsplit_once('.')?.0.to_owned())),
            lines: Lines::new(file),
        })
    }

    /// The length of the next records, of about `bytes`. From a pipe it waits for one, and takes what else has arrived.
    fn next_length(&mut self, bytes: usize) -> Result<usize, Error> {
        let mut end = 0;
        let mut searched = 0;
        while end < bytes {
            if let Some(next) = record_end(self.lines.pending(), searched) {
                end = next;
                searched = next;
                continue;
            }
            searched = self.lines.pending().len();
            if searched - end > LONGEST_RECORD {
                return Err(self.lines.invalid("a record has no `$$$$` within 16 MiB, so this is no SDF"));
            } else if self.is_pipe && end > 0 {
                break;
            } else if !self.lines.read_more()? {
                return Ok(searched);
            }
        }
        Ok(end)
    }

    fn cut(&mut self, bytes: usize, next: &mut u64) -> Result<Option<Chunk>, Error> {
        let length = self.next_length(bytes)?;
        let block = self.lines.take(length);
        let first = *next;
        *next += records(&block.text).count() as u64;
        let rules = self.rules.clone();
        let name = self.name.take();
        Ok((*next > first).then(|| Chunk::new(length, move || Ok(decode(&block, first, &rules, name)))))
    }
}

/// Whether a file's last record stops within its data items. One MOL file alone needs no `$$$$`.
fn is_cut_short(record: &[u8], line: u64) -> bool {
    let ends_item = lines::lines(record).last().is_some_and(|last| last.trim_ascii().is_empty());
    let has_items = memmem::find(record, b"\n>").is_some();
    record_end(record, 0).is_none() && if has_items { !ends_item } else { line > 1 }
}

fn decode(block: &Block, first: u64, rules: &Rules, mut name: Option<String>) -> Decoded {
    let mut decoded = Decoded::new(&block.file);
    let mut line = block.first_line;
    for (index, record) in (first..).zip(records(&block.text)) {
        let mut described = Described::new(rules);
        described.id = described.id.take().or(name.take());
        let read = read(record, index, rules, &mut described).and_then(|read| match is_cut_short(record, line) {
            true => Err("the record has no `$$$$`: the file is truncated".to_owned()),
            false => Ok(read),
        });
        match read {
            Ok((record, listed)) => {
                decoded.push(record, listed);
                decoded.origin.lines.push(line);
            }
            Err(cause) => {
                let place = Place::line(&block.file, line);
                decoded.rejected.push(Rejection { place, index, id: described.id, cause, text: Some(record.to_vec()) });
            }
        }
        line += memchr_iter(b'\n', record).count() as u64;
    }
    decoded
}
