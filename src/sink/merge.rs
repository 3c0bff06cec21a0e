//! Keeps a live table from piling up tiny files.
//!
//! While the last shard is small, each new one is added to it. The longer file takes the shorter one's name in one rename,
//! so a reader never meets a row twice or misses one, as it could if many files were replaced by one.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use arrow_array::RecordBatch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::folder::{rejected_name, shard_name};
use super::shard::describe;
use super::{Error, Folder, ShardWriter, if_present, sync_folder};
use crate::table::Summary;

/// A shard is small below this size, with its rejected records. It bounds what one commit writes again.
const SMALL: u64 = 1 << 20;

/// Adds the staged shard `new` to the published shard `last`, unless that is large enough. Says whether it has.
pub(super) fn into_last(folder: &Folder, last: u64, new: u64) -> Result<bool, Error> {
    let parts = [(&folder.path, last), (&folder.staging, new)];
    let [shards, rejected] = [shard_name, rejected_name].map(|name| parts.map(|(at, number)| at.join(name(number))));
    let damaged = |path: &Path| describe(path).ok_or(io::ErrorKind::InvalidData).map_err(Error::io(path));
    let (old, added) = (damaged(&shards[0])?, damaged(&shards[1])?);
    // Otherwise a crash came between the merge and the removal below.
    if old.through < new {
        // The rejected records may have grown in a merge that a crash cut short, which must then be finished.
        let kept = || Ok(if_present(File::open(&rejected[0]))?.map(|file| BufReader::new(file).split(b'\n')));
        let kept = kept().and_then(|lines| lines.into_iter().flatten().take(old.summary.rejected as usize).collect());
        let kept: Vec<Vec<u8>> = kept.map_err(Error::io::<io::Error>(&rejected[0]))?;
        let size = fs::metadata(&shards[0]).map_err(Error::io(&shards[0]))?.len();
        if size + kept.iter().map(|line| line.len() as u64).sum::<u64>() >= SMALL {
            return Ok(false);
        }
        fs::create_dir_all(&folder.scratch).map_err(Error::io(&folder.scratch))?;
        let mut writer: Option<ShardWriter> = None;
        for (path, summary) in shards.iter().zip([&old.summary, &added.summary]) {
            let open = || -> io::Result<_> { Ok(ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?) };
            let reader = open().map_err(Error::io(path))?;
            let schema = reader.schema().clone();
            let writer = match &mut writer {
                Some(writer) => writer,
                None => writer.insert(folder.start_shard(last, schema.clone())?),
            };
            writer.write(&RecordBatch::new_empty(schema), summary, &[])?;
            for rows in reader.build().map_err(Error::io(path))? {
                writer.write(&rows.map_err(io::Error::other).map_err(Error::io(path))?, &Summary::default(), &[])?;
            }
        }
        writer.map(|writer| writer.finish(new)).transpose()?;
        let replace = || -> io::Result<()> {
            if let Some(mut more) = if_present(File::open(&rejected[1]))? {
                let partial = folder.scratch.join(rejected_name(last));
                let mut file = BufWriter::new(File::create(&partial)?);
                kept.iter().try_for_each(|line| file.write_all(line).and_then(|()| file.write_all(b"\n")))?;
                io::copy(&mut more, &mut file)?;
                file.into_inner()?.sync_all()?;
                fs::rename(partial, &rejected[0])?;
            }
            fs::rename(folder.scratch.join(shard_name(last)), &shards[0])?;
            sync_folder(&folder.path)
        };
        replace().map_err(Error::io(&shards[0]))?;
    }
    let removed = if_present(fs::remove_file(&rejected[1])).and_then(|_| fs::remove_file(&shards[1]));
    removed.map(|()| true).map_err(Error::io(&shards[1]))
}
