//! Keeps a live table from piling up tiny files.
//!
//! While the last shard is small, each new one is added to it. The longer file takes the shorter one's name in one step,
//! so a reader never meets a row twice or misses one, as it could if many files were replaced by one.

use std::io;

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::error::DAMAGED;
use super::shard::{self, Description, describe, rejected_name, shard_name};
use super::{Error, ShardWriter};
use crate::store::checksum::Finding;
use crate::store::{self, Store};
use crate::table::Summary;

/// A shard is small below this size, with its rejected records. It bounds what one commit writes again.
const SMALL: u64 = 1 << 20;

/// A table's folders.
#[derive(Clone, Copy)]
pub(super) struct Stores<'a> {
    pub table: &'a Store,
    pub staging: &'a Store,
    /// Where a file for the table is written.
    pub scratch: &'a Store,
}

/// One of the two shards.
struct Part<'a> {
    store: &'a Store,
    number: u64,
    description: Description,
}

impl<'a> Part<'a> {
    fn find(store: &'a Store, number: u64) -> Option<Self> {
        Some(Self { store, number, description: describe(&store.path(shard_name(number)))? })
    }

    fn open(&self) -> io::Result<ParquetRecordBatchReaderBuilder<Bytes>> {
        let whole = store::read(&self.store.path(shard_name(self.number)))?;
        Ok(ParquetRecordBatchReaderBuilder::try_new(Bytes::from(whole))?)
    }

    fn rejected(&self) -> io::Result<Vec<u8>> {
        shard::rejected_lines(self.store, self.number, &self.description)
    }

    /// Whether `next` may be added to it. Damage must not be copied into a file with a new checksum.
    fn takes(&self, next: &Part) -> io::Result<bool> {
        Ok(self.description.bytes < SMALL
            && self.description.bytes + (self.rejected()?.len() as u64) < SMALL
            && self.description.stamp == next.description.stamp
            && self.description.columns == next.description.columns
            && shard::check(self.number, self.store, self.store)? != Finding::Damaged)
    }

    fn copy_to(&self, writer: &mut ShardWriter) -> Result<(), Error> {
        let failed = Error::io::<io::Error>(self.store.folder());
        let reader = self.open().map_err(&failed)?;
        writer.write(&RecordBatch::new_empty(reader.schema().clone()), &self.description.summary, &[])?;
        writer.keep_lines(&self.rejected().map_err(&failed)?)?;
        for rows in reader.build().map_err(io::Error::from).map_err(&failed)? {
            writer.write(&rows.map_err(io::Error::other).map_err(&failed)?, &Summary::default(), &[])?;
        }
        Ok(())
    }
}

/// Adds the staged shard `new` to the published shard `last`, unless that is large enough. Says whether it has.
pub(super) fn into_last(stores: Stores, last: u64, new: u64) -> Result<bool, Error> {
    let Stores { table, staging, scratch } = stores;
    let failed = Error::io::<io::Error>(table.folder());
    let Some(old) = Part::find(table, last) else { return Ok(false) };
    let added = Part::find(staging, new).ok_or_else(|| Error::Resume(staging.path(shard_name(new)), DAMAGED))?;
    // Otherwise a crash came between the merge and the removal below.
    if old.description.through < new {
        if !old.takes(&added).map_err(&failed)? {
            return Ok(false);
        }
        let schema = old.open().map_err(&failed)?.schema().clone();
        let mut writer = ShardWriter::create(scratch, last, schema, &old.description.stamp)?;
        old.copy_to(&mut writer)?;
        added.copy_to(&mut writer)?;
        writer.finish(new, &|| Ok(()))?;
        shard::relocate(last, scratch, table).and_then(|()| table.sync()).map_err(&failed)?;
    }
    staging.remove(&shard_name(new)).and_then(|_| staging.remove(&rejected_name(new))).map_err(failed)?;
    Ok(true)
}
