//! `.smi` files: on each line a SMILES, and after white space its name.

use std::collections::VecDeque;
use std::sync::Arc;

use super::layout::{Layout, MoleculeRow};
use crate::source::chunk::{Chunk, Source};
use crate::source::context::Context;
use crate::source::decoded::Decoded;
use crate::source::error::{Error, Place};
use crate::source::files::{Member, Opened};
use crate::source::lines::{Block, Lines};
use crate::source::parts::Parts;
use crate::source::tables::{Head, words};

/// What a header calls the molecules' names.
const NAMES: [&str; 2] = ["name", "title"];

/// The cells of a line. Tabs part them if it has any. Otherwise spaces do, and the last of `width` takes the rest.
pub(in crate::source) fn split(line: &[u8], width: usize) -> Vec<&[u8]> {
    if line.contains(&b'\t') {
        return line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii).collect();
    }
    let mut cells = Vec::new();
    let mut rest = line;
    while cells.len() + 1 < width
        && let Some(space) = memchr::memchr(b' ', rest)
    {
        // ChemAxon's extension, between bars, belongs to the SMILES before it.
        let extension = rest[space..].strip_prefix(b" |").and_then(|after| memchr::memchr(b'|', after));
        let (cell, after) = rest.split_at(extension.map_or(space, |length| space + length + 3));
        cells.push(cell);
        rest = after.trim_ascii_start();
    }
    cells.push(rest);
    cells
}

fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#")
}

struct Smi {
    lines: Lines,
    is_pipe: bool,
    layout: Arc<Layout>,
    /// Files that were joined repeat it.
    header: Option<Arc<[u8]>>,
}

pub(in crate::source) fn open(first: Opened, rest: VecDeque<Member>, context: &Context) -> Result<Source, Error> {
    Parts::open(first, rest, context, Smi::open, Smi::cut)
}

impl Smi {
    fn open(file: Opened, context: &Context) -> Result<Self, Error> {
        let is_pipe = file.member.is_none();
        let mut lines = Lines::new(file);
        while lines.has_rows()? && is_comment(lines.peek_pending(0).trim_ascii()) {
            lines.skip(lines.peek_pending(0).len());
        }
        let first = lines.peek_pending(0).trim_ascii();
        let names: Vec<_> = split(first, usize::MAX).into_iter().map(String::from_utf8_lossy).collect();
        let smiles = words::smiles_column(names.iter().map(|name| &**name));
        let smiles = smiles.filter(|_| super::skeleton(names[0].as_bytes()).is_err());
        let mut head = Head { has_header: smiles.is_some(), ..Head::default() };
        head.sample.origin.file = lines.file().into();
        let id = if head.has_header {
            if names.len() == 1 && first.iter().any(|byte| b",;".contains(byte)) {
                return Err(lines.invalid("this is the header of a CSV file: name it *.csv, or pass --format edges"));
            }
            head.names = names.into_iter().map(String::from).collect();
            head.words().iter().position(|word| NAMES.contains(&&**word))
        } else {
            let numbered = context.own_columns().filter_map(|option| option.name.parse::<u8>().ok()).map(usize::from);
            head.names = vec![String::new(); numbered.fold(split(first, 2).len().max(2), usize::max)];
            Some(1)
        };
        let layout = Layout::new(&head, smiles.unwrap_or(0), id, context)?;
        let header = head.has_header.then(|| first.into());
        Ok(Self { lines, is_pipe, layout: Arc::new(layout), header })
    }

    fn cut(&mut self, bytes: usize, next: &mut u64) -> Result<Option<Chunk>, Error> {
        let bytes = self.layout.kept.chunk_bytes(bytes);
        let Some(block) = self.lines.take_arrived(bytes, self.is_pipe)? else { return Ok(None) };
        let layout = self.layout.clone();
        let header = self.header.clone();
        let first = *next;
        *next += molecule_lines(&block, header.as_deref()).count() as u64;
        Ok(Some(Chunk::new(block.text.len(), move || Ok(decode(&layout, &block, header.as_deref(), first)))))
    }
}

fn molecule_lines<'a>(block: &'a Block, header: Option<&[u8]>) -> impl Iterator<Item = (u64, &'a [u8])> {
    block.rows().filter(move |&(_, row)| !is_comment(row) && Some(row) != header)
}

fn decode(layout: &Layout, block: &Block, header: Option<&[u8]>, first: u64) -> Decoded {
    let mut decoded = layout.described(&block.file);
    for (index, (line, row)) in (first..).zip(molecule_lines(block, header)) {
        let place = || Place::line(&block.file, line);
        let molecule = MoleculeRow { cells: &split(row, layout.width), decimal_comma: false, index, place: &place };
        if layout.read(molecule, &mut decoded) {
            decoded.origin.lines.push(line);
        }
    }
    decoded
}
