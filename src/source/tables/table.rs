//! A table that is read from its first part to its last.

use std::collections::VecDeque;
use std::sync::Arc;

use super::cells::Cells;
use super::head::{Head, Subject};
use super::text::Text;
use super::typed::Typed;
use crate::source::batches::{self, Batches};
use crate::source::error::{Error, Place};
use crate::source::files::{Member, Opened};
use crate::source::hive::{self, Key};
use crate::source::lines::Lines;
use crate::source::meter::{Allowance, Meter};
use crate::source::options::ReadOptions;

/// Rows are split this much text at a time, which stays in the processor's cache.
const BATCH_BYTES: usize = 32 << 10;

/// From this size on, splitting is worth a thread of its own.
const LARGE_BYTES: u64 = 1 << 20;
const BATCHES_AHEAD: usize = 16;

enum Reader {
    Text(Text),
    Typed(Typed),
}

/// One file of a table.
struct Part {
    reader: Reader,
    keys: Vec<Key>,
}

pub(in crate::source) struct Table {
    pub head: Head,
    pub allowance: Allowance,
    /// About how many bytes the table has, if that is known.
    pub size: Option<u64>,
    part: Part,
    rest: VecDeque<Member>,
    subject: Subject,
    options: Arc<ReadOptions>,
    meter: Meter,
    /// Of the rows that were taken, other than from the open text.
    bytes_taken: u64,
    keeps_null_rows: bool,
}

/// What a file holds.
pub(in crate::source) enum Content {
    Text(Lines),
    Typed(Batches),
}

impl Content {
    fn of(mut file: Opened) -> Result<Self, Error> {
        Ok(if batches::is_typed(file.start()?) {
            Self::Typed(Batches::open(file)?)
        } else {
            Self::Text(Lines::new(file))
        })
    }

    fn allowance(&self) -> Allowance {
        match self {
            Self::Text(lines) => lines.allowance.clone(),
            Self::Typed(batches) => batches.allowance.clone(),
        }
    }
}

impl Part {
    /// `None` for a text with nothing in it. A pipe has no `file`.
    fn open(
        content: Content,
        file: Option<&Member>,
        subject: Subject,
        options: &ReadOptions,
    ) -> Result<Option<(Self, Head)>, Error> {
        let keys = file.map(hive::keys).unwrap_or_default();
        let (reader, mut head) = match content {
            Content::Typed(batches) => Typed::open(batches).map(|(typed, head)| (Reader::Typed(typed), head))?,
            Content::Text(lines) => match Text::open(lines, subject, options, file.is_none())? {
                Some((text, head)) => (Reader::Text(text), head),
                None => return Ok(None),
            },
        };
        // Some writers keep a key in the files as well.
        let keys: Vec<_> = keys.into_iter().filter(|key| !head.names.contains(&key.name)).collect();
        let part = Self { reader, keys };
        head.keys = part.keys.len();
        head.names.splice(..0, part.keys.iter().map(|key| key.name.clone()));
        part.add_keys(&mut head.sample);
        Ok(Some((part, head)))
    }

    fn add_keys(&self, cells: &mut Cells) {
        if !self.keys.is_empty() {
            cells.prepend(self.keys.iter().map(|key| key.value.as_str()));
        }
    }
}

impl Table {
    /// A table in `first` and the parts after it. `None` if all are empty.
    pub fn open(
        first: Opened,
        rest: VecDeque<Member>,
        subject: Subject,
        options: &Arc<ReadOptions>,
    ) -> Result<Option<Self>, Error> {
        let (meter, file) = (first.meter.clone(), first.member.clone());
        Self::new(Content::of(first)?, file, rest, subject, &meter, options)
    }

    /// The edge table in a folder's `file` of one graph, to which the folders around it add no columns.
    pub fn of_file(content: Content, file: &Member, options: &Arc<ReadOptions>) -> Result<Option<Self>, Error> {
        Self::new(content, Some(file.on_its_own()), VecDeque::new(), Subject::Edges, &Meter::default(), options)
    }

    pub fn new(
        mut content: Content,
        mut file: Option<Member>,
        mut rest: VecDeque<Member>,
        subject: Subject,
        meter: &Meter,
        options: &Arc<ReadOptions>,
    ) -> Result<Option<Self>, Error> {
        let allowance = content.allowance();
        let rest_size = rest.iter().map(|part| part.size).sum::<u64>();
        let size = file.as_ref().map(|file| file.size + rest_size);
        meter.expect(rest_size);
        loop {
            let opened = Part::open(content, file.as_ref(), subject, options)?;
            // A writer leaves a part without rows for each task that had none.
            let is_empty = opened.as_ref().is_none_or(|(_, head)| head.sample.len() == 0);
            let Some(next) = rest.pop_front_if(|_| is_empty) else {
                let (meter, options) = (meter.clone(), options.clone());
                let table = |(part, head)| Self {
                    head,
                    allowance,
                    size,
                    part,
                    rest,
                    subject,
                    options,
                    meter,
                    bytes_taken: 0,
                    keeps_null_rows: false,
                };
                return Ok(opened.map(table));
            };
            content = open_part(&next, meter, &allowance)?;
            file = Some(next);
        }
    }

    /// A table beside the input, in one file or several.
    pub fn beside(parts: &[Member], subject: Subject, options: &ReadOptions) -> Result<Self, Error> {
        let (first, rest) = parts.split_first().expect("a side table has a file");
        let options = Arc::new(ReadOptions { events: false, ..options.clone() });
        let table = Self::open(first.open(&Meter::default())?, rest.iter().cloned().collect(), subject, &options)?;
        table.ok_or_else(|| Place::file(&first.name()).invalid("it is empty"))
    }

    /// An error about the table as a whole.
    pub fn invalid(&self, cause: impl ToString) -> Error {
        Place::file(&self.head.sample.origin.file).invalid(cause)
    }

    /// The size as text of all that has been taken.
    pub fn bytes_taken(&self) -> usize {
        let open = if let Reader::Text(text) = &self.part.reader { text.passed() } else { 0 };
        (self.bytes_taken + open) as usize
    }

    /// Has Parquet and Arrow give their rows of nulls too, where a row's position is its graph's.
    pub fn keep_null_rows(&mut self) {
        self.keeps_null_rows = true;
    }

    pub fn next_batch(&mut self) -> Result<Option<Cells>, Error> {
        self.next(BATCH_BYTES)
    }

    /// Hands `take` all the batches that are left. A large table's are split on another thread meanwhile, if there may be one.
    pub fn for_each_batch(&mut self, mut take: impl FnMut(Cells) -> Result<(), Error>) -> Result<(), Error> {
        let is_large = self.size.is_some_and(|size| size >= LARGE_BYTES);
        let mut batches = std::iter::from_fn(|| self.next_batch().transpose());
        if !is_large || crate::cores::allowed() == 1 {
            return batches.try_for_each(|cells| take(cells?));
        }
        let (sender, receiver) = crossbeam_channel::bounded(BATCHES_AHEAD);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for cells in batches {
                    let has_failed = cells.is_err();
                    if sender.send(cells).is_err() || has_failed {
                        break;
                    }
                }
            });
            receiver.into_iter().try_for_each(|cells| take(cells?))
        })
    }

    /// The next rows of one file, of about `bytes`.
    pub fn next(&mut self, bytes: usize) -> Result<Option<Cells>, Error> {
        loop {
            let cells = match &mut self.part.reader {
                Reader::Text(text) => text.next(bytes)?,
                Reader::Typed(typed) => {
                    typed.keeps_null_rows = self.keeps_null_rows;
                    typed.next(bytes)?.inspect(|cells| self.bytes_taken += cells.bytes as u64)
                }
            };
            if let Some(mut cells) = cells {
                self.part.add_keys(&mut cells);
                return Ok(Some(cells));
            }
            let Some(next) = self.rest.pop_front() else { return Ok(None) };
            let opened =
                Part::open(open_part(&next, &self.meter, &self.allowance)?, Some(&next), self.subject, &self.options)?;
            let Some((part, head)) = opened.filter(|(_, head)| head.sample.len() > 0) else { continue };
            if head.names != self.head.names && (head.has_header || self.head.has_header || head.keys != self.head.keys)
            {
                let (own, first) = (head.listed(), self.head.listed());
                let cause = format!("its columns are {own}, but those of the table's first part are {first}");
                return Err(Place::file(&next.name()).invalid(cause));
            }
            self.bytes_taken = self.bytes_taken() as u64;
            self.part = part;
        }
    }
}

/// The progress and the allowance of later parts are counted by whole files.
fn open_part(part: &Member, meter: &Meter, allowance: &Allowance) -> Result<Content, Error> {
    meter.advance(part.size);
    allowance.earn(part.size);
    Content::of(part.open(&Meter::default())?)
}
