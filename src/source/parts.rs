//! Files of one format that are read one after another, with their graphs numbered throughout.

use std::collections::VecDeque;

use super::chunk::{Chunk, Cutter, Source};
use super::context::Context;
use super::error::Error;
use super::files::{self, Member, Opened};
use super::meter::Meter;

/// Starts to read one file.
type Open<R> = fn(Opened, &Context) -> Result<R, Error>;

/// Cuts a chunk of about so many bytes, and moves the index of the next graph past it.
type Cut<R> = fn(&mut R, usize, &mut u64) -> Result<Option<Chunk>, Error>;

pub(super) struct Parts<R> {
    reader: R,
    rest: VecDeque<Member>,
    next: u64,
    open: Open<R>,
    cut: Cut<R>,
    meter: Meter,
    context: Context,
}

impl<R: Send + 'static> Parts<R> {
    pub fn open(
        first: Opened,
        rest: VecDeque<Member>,
        context: &Context,
        open: Open<R>,
        cut: Cut<R>,
    ) -> Result<Source, Error> {
        let fingerprint = files::fingerprint_of_parts(&first, &rest);
        let meter = first.meter.clone();
        meter.expect(rest.iter().map(|file| file.size).sum());
        let reader = open(first, context)?;
        let parts = Self { reader, rest, next: 0, open, cut, meter: meter.clone(), context: context.clone() };
        Ok(Source::new(parts, meter, fingerprint))
    }
}

impl<R: Send> Cutter for Parts<R> {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        loop {
            if let Some(chunk) = (self.cut)(&mut self.reader, bytes, &mut self.next)? {
                return Ok(Some(chunk));
            }
            let Some(file) = self.rest.pop_front() else { return Ok(None) };
            self.meter.advance(file.size);
            self.reader = (self.open)(file.open(&Meter::default())?, &self.context)?;
        }
    }
}
