//! JSON Lines that the processes of a cluster read in turns, each only its own stripes of bytes.
//!
//! A graph's index and line depend on all the lines before it. So a process cuts each of its stripes a round ahead, and
//! tells the others the sizes of the pieces. All then know every chunk, though only one has its text.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr;
use serde::{Deserialize, Serialize};

use super::Piece;
use crate::source::chunk::chunk_bytes;
use crate::source::error::{Error, Place};
use crate::source::files::Member;
use crate::source::lines::{Lines, MAX_LINE, text_start, too_long};
use crate::source::meter::Meter;
use crate::source::peers::Peers;

/// Each process gets at least this many stripes, so that the shares are even, unless they would be shorter than below.
const STRIPES_EACH: u64 = 16;
const STRIPE_BYTES: Range<u64> = 16 << 10..8 << 20;

/// A file of at most this size that cannot be divided is a stripe of its own.
const LARGEST_WHOLE: u64 = 16 << 20;

/// How far past a stripe's end its last line is looked for at first.
const OVERHANG: u64 = 2 << 10;

struct Stripe {
    part: usize,
    extent: Extent,
    /// About how much of the input lies before it, and in it.
    bytes_before: u64,
    bytes: u64,
}

enum Extent {
    /// The lines that start within these bytes of a text, which itself starts `mark` bytes into the file.
    Bytes { range: Range<u64>, mark: u64 },
    /// A file from this bookmark on.
    Rest((u64, u64)),
}

/// A stripe that has been cut. Its line numbers count from 1.
#[derive(Serialize, Deserialize)]
struct Outline {
    pieces: VecDeque<Piece>,
    lines: u64,
}

/// A piece, with its line numbers in its file.
pub(super) struct Found {
    pub piece: Piece,
    pub part: usize,
    pub owner: usize,
}

pub(super) struct Stripes {
    files: Vec<Member>,
    all: Vec<Stripe>,
    peers: Arc<dyn Peers>,
    meter: Meter,
    /// This process's stripes that are cut and not yet due, and the next one to cut.
    ahead: BTreeMap<usize, Outline>,
    next_own: usize,
    /// The stripes that have been due, and what is left of the last.
    opened: usize,
    open: Outline,
    /// The lines of that stripe's file before it.
    lines_before: u64,
}

impl Stripes {
    /// Divides the files from a bookmark in the one at `first`. `None` if they cannot be divided.
    pub fn plan(
        files: &[Member],
        first: usize,
        bookmark: (u64, u64),
        peers: &Arc<dyn Peers>,
        meter: &Meter,
    ) -> Result<Option<Self>, Error> {
        let total: u64 = files.iter().map(|file| file.size).sum();
        let length = (total / (STRIPES_EACH * peers.processes() as u64)).clamp(STRIPE_BYTES.start, STRIPE_BYTES.end);
        let mut all = Vec::new();
        let mut bytes_before = 0;
        for (part, file) in files.iter().enumerate().skip(first) {
            let from = if part == first { bookmark } else { (0, 1) };
            let mut add = |extent, bytes| {
                all.push(Stripe { part, extent, bytes_before, bytes });
                bytes_before += bytes;
            };
            match if file.size > length { text_start(file)? } else { None } {
                Some(mark) => {
                    for start in (from.0..file.size - mark).step_by(length as usize) {
                        let range = start..(file.size - mark).min(start + length);
                        add(Extent::Bytes { range: range.clone(), mark }, range.end - range.start);
                    }
                }
                None if files.len() > 1 && file.size <= LARGEST_WHOLE => add(Extent::Rest(from), file.size),
                None => return Ok(None),
            }
        }
        let goes_on =
            all.first().is_some_and(|stripe| stripe.part == first && matches!(stripe.extent, Extent::Bytes { .. }));
        Ok(Some(Self {
            files: files.to_vec(),
            all,
            peers: peers.clone(),
            meter: meter.clone(),
            ahead: BTreeMap::new(),
            next_own: peers.process(),
            opened: 0,
            open: Outline { pieces: VecDeque::new(), lines: 0 },
            lines_before: if goes_on { bookmark.1 - 1 } else { 0 },
        }))
    }

    pub fn next_piece(&mut self) -> Result<Option<Found>, Error> {
        loop {
            if let Some(mut piece) = self.open.pieces.pop_front() {
                piece.block.first_line += self.lines_before;
                piece.end.1 += self.lines_before;
                let number = self.opened - 1;
                return Ok(Some(Found { piece, part: self.all[number].part, owner: number % self.peers.processes() }));
            }
            if self.opened == self.all.len() {
                return Ok(None);
            }
            self.open_next()?;
        }
    }

    fn open_next(&mut self) -> Result<(), Error> {
        let number = self.opened;
        while self.next_own < self.all.len().min(number + self.peers.processes() + 1) {
            let outline = self.cut(&self.all[self.next_own]).map_err(unshared)?;
            self.peers
                .announce(self.next_own as u64, serde_json::to_value(&outline).expect("an outline is plain data"));
            self.ahead.insert(self.next_own, outline);
            self.next_own += self.peers.processes();
        }
        let stripe = &self.all[number];
        let is_same_file = number == 0 || self.all[number - 1].part == stripe.part;
        self.lines_before = if is_same_file { self.lines_before + self.open.lines } else { 0 };
        let heard = || serde_json::from_value(self.peers.wait_for(number as u64)?).ok();
        let outline = self.ahead.remove(&number).or_else(heard);
        let unheard = || Error::io(&self.files[stripe.part].name())(io::Error::other("the cluster has failed"));
        self.open = outline.ok_or_else(unheard)?;
        self.meter.advance(stripe.bytes);
        self.opened += 1;
        Ok(())
    }

    fn cut(&self, stripe: &Stripe) -> Result<Outline, Error> {
        let file = &self.files[stripe.part];
        let (mut lines, offset) = match &stripe.extent {
            Extent::Rest(bookmark) => (Lines::open_at(file, *bookmark, &Meter::default())?, 0),
            Extent::Bytes { range, mark } => {
                let (start, text) = read_lines(file, mark + range.start..mark + range.end, range.start > 0)?;
                (Lines::held(&file.name(), text), start - mark)
            }
        };
        let mut pieces = VecDeque::new();
        let mut bytes_before = stripe.bytes_before as usize;
        let mut held = 0;
        while let Some(mut piece) = Piece::cut(&mut lines, chunk_bytes(bytes_before), false)? {
            bytes_before += piece.size;
            held += piece.block.text.len();
            lines.allowance.check(held).or_else(|cause| match stripe.extent {
                Extent::Rest(_) => Err(lines.invalid(cause)),
                Extent::Bytes { .. } => Ok(()),
            })?;
            piece.end.0 += offset;
            pieces.push_back(piece);
        }
        Ok(Outline { pieces, lines: lines.next_line() - 1 })
    }
}

/// Only this process meets a fault in its stripe, as it would a failure of its own disk, so it must tell the others.
fn unshared(error: Error) -> Error {
    match error {
        Error::Invalid { place, cause } => Error::Io { place, source: io::Error::other(cause) },
        other => other,
    }
}

/// The lines that start within `range`, and where the first does. With `is_inside`, the range may start within a line.
fn read_lines(file: &Member, range: Range<u64>, is_inside: bool) -> Result<(u64, Vec<u8>), Error> {
    let reader = file.reader()?;
    let read = |range: Range<u64>| {
        reader.range(range.start..range.end.min(file.size)).map_err(|error| Error::io(&file.name())(error))
    };
    let from = range.start - u64::from(is_inside);
    let bytes = read(from..range.end + OVERHANG)?;
    // The line that has the range's last byte is the last.
    let last = (range.end - 1 - from) as usize;
    let skipped = match memchr(b'\n', &bytes[..last]) {
        _ if !is_inside => 0,
        Some(end) => end + 1,
        None => return Ok((range.end, Vec::new())),
    };
    let start = from + skipped as u64;
    let mut text = bytes[skipped..].to_vec();
    let mut searched = last - skipped;
    loop {
        if let Some(end) = memchr(b'\n', &text[searched..]) {
            text.truncate(searched + end + 1);
            return Ok((start, text));
        }
        searched = text.len();
        let reached = start + text.len() as u64;
        if reached == file.size {
            text.push(b'\n');
        } else if reached - range.end > MAX_LINE as u64 {
            return Err(Place::file(&file.name()).invalid(format!("at byte {}, {}", range.end, too_long())));
        } else {
            text.extend_from_slice(&read(reached..reached + 3 * (reached - range.end))?);
        }
    }
}
