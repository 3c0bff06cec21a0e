//! Runs a flow into a table's folder.

use std::io;
use std::sync::Arc;

use super::{Error, Report, with_source};
use crate::flow::{self, Deliver, Flow, Graphs, Options, Rows, Run};
use crate::sink::{self, Destination, Folder};
use crate::source::{self, Input, Place};
use crate::table::{Manifest, Stamp};

/// A table in the making. Dropped unpublished, it leaves only what a second run can take up.
pub(super) struct Table<'a> {
    input: &'a Input,
    folder: Arc<Folder>,
    manifest: Option<Manifest>,
}

impl<'a> Table<'a> {
    pub fn claim(input: &'a Input, output: &Destination, stamp: Stamp) -> Result<Self, Error> {
        if input.path().canonicalize().is_ok_and(|input| output.path.canonicalize().is_ok_and(|output| input == output))
        {
            return Err(sink::Error::Io(output.path.clone(), io::Error::other("it is also the input")).into());
        }
        Ok(Self { input, folder: Arc::new(Folder::claim(output, stamp)?), manifest: None })
    }

    /// Stages the rows that `build` makes of the input's graphs.
    pub fn write(
        &mut self,
        options: Options,
        build: impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Flow<'s, Rows>, Error> + Clone + Send + Sync + 'static,
    ) -> Result<Report, Error> {
        let result = with_source(self.input, &*options.watcher, |source| {
            let job =
                source.fingerprint().map(|files| format!("{files:x} {:?} {}", self.input.options(), options.reject));
            let finished_shards = self.folder.stage(job.as_deref())?;
            let shards_kept = finished_shards.len();
            let (folder, build) = (self.folder.clone(), build.clone());
            let run = flow::execute(source, Options { finished_shards, ..options.clone() }, move |graphs, run| {
                Ok(build(graphs, run)?.write_shards(run, folder.clone()))
            })?;
            let name = self.input.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
            let manifest = self.manifest.insert(self.folder.manifest(name)?);
            if manifest.summary.graphs + manifest.summary.rejected == 0 {
                let place = Place { file: self.input.path().display().to_string(), ..Place::default() };
                return Err(source::Error::Invalid { place, cause: "it holds no graphs".to_owned() }.into());
            }
            Ok(Report { summary: manifest.summary.clone(), tree_time: run.tree_time(), shards_kept })
        });
        // A faulty input must change before the next run, which then starts afresh. A full disk need not cost the work.
        if let Err(Error::Source(_)) = result {
            self.folder.discard();
        }
        result
    }

    /// Makes the staged rows the folder's table.
    pub fn publish(self) -> Result<(), Error> {
        Ok(self.manifest.iter().try_for_each(|manifest| self.folder.publish(manifest))?)
    }
}
