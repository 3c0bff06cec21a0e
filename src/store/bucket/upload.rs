//! Writes an object of any size, which appears whole or not at all.

use std::fs::File;
use std::io;
use std::ops::Range;

use bytes::Bytes;
use object_store::multipart::MultipartStore;

use super::{Object, in_threads};
use crate::store::reader::read_range;

/// S3 wants at least 5 MiB in each part but the last.
const PART: u64 = 8 << 20;

/// S3's limit for one object.
const MOST_PARTS: u64 = 10_000;

const PARTS_AT_ONCE: usize = 4;

/// Is asked before an object that is there gets replaced, and may forbid it with an error.
pub type MayReplace<'a> = &'a dyn Fn() -> io::Result<()>;

impl Object {
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let part = |range: Range<u64>| Ok(Bytes::copy_from_slice(&bytes[range.start as usize..range.end as usize]));
        self.replace(bytes.len() as u64, part)
    }

    pub fn upload(&self, file: &File, may_replace: Option<MayReplace>) -> io::Result<()> {
        let size = file.metadata()?.len();
        let part = |range| read_range(file, range);
        if let Some(may_replace) = may_replace {
            // The library cannot make an upload in parts conditional.
            if size <= 2 * PART && self.put_if(&part(0..size)?, None)?.is_some() {
                return Ok(());
            }
            may_replace()?;
        }
        self.replace(size, part)
    }

    fn replace(&self, size: u64, part: impl Fn(Range<u64>) -> io::Result<Bytes> + Sync) -> io::Result<()> {
        if size <= 2 * PART {
            return self.put(&part(0..size)?);
        }
        let Self { client, key } = self;
        let length = PART.max(size.div_ceil(MOST_PARTS));
        let upload = client.change(async || client.bucket.create_multipart(key).await)?;
        let send = |&number: &u64| {
            let bytes = part(number * length..size.min((number + 1) * length))?;
            client.change(async || client.bucket.put_part(key, &upload, number as usize, bytes.clone().into()).await)
        };
        let complete = || {
            let parts = in_threads(PARTS_AT_ONCE, &Vec::from_iter(0..size.div_ceil(length)), send);
            let parts: Vec<_> = parts.into_iter().collect::<io::Result<_>>()?;
            match client.change(async || client.bucket.complete_multipart(key, &upload, parts.clone()).await) {
                // The answer to the request that completed it was lost.
                Err(error) if error.kind() == io::ErrorKind::NotFound && self.own_facts()?.size == size => Ok(()),
                answer => answer.map(drop),
            }
        };
        // Parts that are left behind cost money, and no listing shows them.
        complete().inspect_err(|_| drop(client.ask(async || client.bucket.abort_multipart(key, &upload).await)))
    }
}
