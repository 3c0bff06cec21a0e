//! What every job needs around its flow: the open source, the peers, the claimed outputs and their commits.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Error, Report, Running, Watcher, digest, version_1};
use crate::flow::{self, Cluster, Delivered, Ending, Flow, Graphs, Options, Run, Terms};
use crate::sink::{
    self, Appender, Checkpoint, Folder, Identity, Journal, Messages, Outlet, Output, Past, Policy, Printer, check_apart,
};
use crate::source::{self, Connector, Cursor, Place, Source, Watch};
use crate::store;
use crate::sync::lock;
use crate::table::Stamp;
use crate::topic::Topic;
use crate::warn::Warn;

/// How often a live job commits, unless it is told.
const COMMIT_TIME: Duration = Duration::from_secs(5);

/// In the cursor of a TU data set that has turned out not to be sorted.
const UNSORTED: &str = "unsorted";

/// All that a job's output depends on, beside its source.
pub(super) struct Settings {
    /// Stored jobs hold a hash of this, so its keys and values must not change.
    pub spec: Value,
    pub version_1: String,
}

/// One attempt at a job. Its outputs are claimed first, and then it is [run](Self::run).
pub(super) struct Session<'a> {
    connector: &'a Connector,
    running: &'a Running,
    policy: Policy,
    job: Identity,
    version_1_settings: Option<String>,
    /// Files are opened at once, since the job depends on them. Other sources wait for the cursor.
    files: Option<Source>,
    /// Whether a TU data set is to be read whole, because nothing that is written can be taken back.
    pub reads_whole: bool,
    /// Whether an input without graphs is no mistake.
    pub may_be_empty: bool,
    pub options: Options,
    /// Called when all that the flow has made is void, and it starts over.
    pub on_restart: Box<dyn Fn()>,
    /// Called when the input has ended, before the outputs are made whole.
    pub before_finish: Box<dyn FnMut() -> Result<(), Error> + 'a>,
    attempt: u64,
    outputs: Vec<Arc<dyn Output>>,
    folders: Vec<Arc<Folder>>,
    printer: Option<(Arc<Printer>, Vec<u8>)>,
}

impl<'a> Session<'a> {
    /// Joins the cluster if there is one, and calls `work`.
    pub fn with(
        connector: &'a Connector,
        running: &'a Running,
        settings: Settings,
        watcher: Arc<dyn Watcher>,
        work: impl FnOnce(Self) -> Result<Report, Error>,
    ) -> Result<Report, Error> {
        let files = connector.files().map(|input| input.open()).transpose()?;
        if running.hosts.is_some() && files.is_none() {
            return Err(Error::Unsupported("a cluster reads files on shared storage, and this input is a stream"));
        }
        let fingerprint = files.as_ref().and_then(Source::fingerprint);
        let input = fingerprint.map_or_else(|| connector.identity(), |hash| format!("Some({hash})"));
        let mut spec = json!({
            "job": settings.spec,
            "skip_bad": running.reject,
            "read": connector.options(),
            "endless": connector.is_endless(),
        });
        spec.sort_all_objects();
        let version_1_settings = version_1::source(connector)
            .map(|source| digest(format!("{} {} {source}", settings.version_1, running.reject)));
        let job = Identity { settings: digest(spec.to_string()), input: (!connector.is_pipe()).then(|| digest(input)) };
        let terms = Terms {
            workers: running.workers,
            settings: format!("{} {}", job.settings, running.commit_bytes),
            input: job.input.clone().unwrap_or_default(),
        };
        let cluster = running.hosts.as_ref().map(|hosts| Cluster::join(hosts, terms)).transpose()?;
        let live = files.is_none() && (running.policy.live || !connector.is_pipe());
        let options = Options {
            reject: running.reject,
            shard_bytes: running.commit_bytes,
            // The processes of a cluster must end their shards at the same chunks.
            shard_age: running.commit_time.or(live.then_some(COMMIT_TIME)).filter(|_| cluster.is_none()),
            cluster: cluster.clone(),
            watcher,
            ..Options::new(running.workers)
        };
        let attempt = cluster.as_ref().map_or_else(rand::random, Cluster::attempt);
        let session = Self {
            connector,
            running,
            policy: Policy { live, ..running.policy },
            job,
            version_1_settings,
            files,
            reads_whole: false,
            may_be_empty: false,
            options,
            on_restart: Box::new(|| ()),
            before_finish: Box::new(|| Ok(())),
            attempt,
            outputs: Vec::new(),
            folders: Vec::new(),
            printer: None,
        };
        let Some(cluster) = cluster else { return work(session) };
        let report = work(session).inspect_err(|error| cluster.abort(error))?;
        cluster.leave()?;
        Ok(Report { bytes_sent: cluster.bytes_sent(), ..report })
    }

    /// Makes a restart begin again, for a job with a result that no commit covers.
    pub fn forbid_resuming(&mut self) {
        self.job.input = None;
    }

    fn check_apart(&self, path: &Path, is_file: bool) -> Result<(), Error> {
        if let Connector::Watch(watch) = self.connector
            && let Ok(folder) = watch.folder.canonicalize()
            && store::parent(path).canonicalize().is_ok_and(|parent| parent == folder)
            && is_file
            && Watch::wants(&path.file_name().unwrap_or_default().to_string_lossy())
        {
            return Err(sink::Error::refused(path, "it would be read again from the watched folder").into());
        }
        Ok(check_apart(path, self.connector.paths())?)
    }

    /// A table's folder, which the journal does not look after.
    pub fn folder(&self, path: &Path, stamp: Stamp) -> Result<Arc<Folder>, Error> {
        self.check_apart(path, false)?;
        let name = self.connector.name();
        let name = Path::new(&name).file_name().unwrap_or_default().to_string_lossy();
        Ok(Arc::new(match self.running.leads() {
            true => Folder::claim(path, stamp, &name, self.attempt)?,
            false => Folder::join(path, stamp, &name, self.attempt),
        }))
    }

    /// Puts an output under the journal. The first holds the commit record.
    pub fn add(&mut self, output: Arc<dyn Output>) {
        self.outputs.push(output);
    }

    pub fn table(&mut self, path: &Path, stamp: Stamp) -> Result<Arc<Folder>, Error> {
        let folder = self.folder(path, stamp)?;
        self.add(folder.clone());
        self.folders.push(folder.clone());
        Ok(folder)
    }

    pub fn file(&mut self, path: &Path, header: Vec<u8>) -> Result<Arc<Appender>, Error> {
        self.check_apart(path, true)?;
        if self.policy.live && store::is_in_bucket(path) {
            let cause = "a stream cannot be appended to an object in a bucket: use a parquet sink";
            return Err(sink::Error::refused(path, cause).into());
        }
        let file = Arc::new(Appender::new(path, header, self.running.leads())?);
        self.add(file.clone());
        Ok(file)
    }

    pub fn printer(&mut self, header: Vec<u8>, is_only_sink: bool) -> Result<Arc<Printer>, Error> {
        // What is held back would be lost in a crash, which matters only if other outputs are committed past it.
        self.reads_whole |= !is_only_sink || self.running.state.is_some();
        let may_restart = self.files.as_ref().is_some_and(Source::assumes_order) && !self.reads_whole;
        let printer = Arc::new(if may_restart { Printer::holding()? } else { Printer::default() });
        self.printer = Some((printer.clone(), header));
        Ok(printer)
    }

    pub fn kafka(&mut self, topic: &Topic) -> Result<Arc<dyn Messages>, Error> {
        self.reads_whole = true;
        #[cfg(feature = "kafka")]
        return Ok(Arc::new(sink::KafkaSink::connect(topic, self.warn())?));
        #[cfg(not(feature = "kafka"))]
        Err(sink::Error::Kafka(topic.name.clone(), Topic::NOT_BUILT.into()).into())
    }

    fn warn(&self) -> Warn {
        let watcher = self.options.watcher.clone();
        Arc::new(move |warning| watcher.warn(warning))
    }

    /// Runs the flow that `build` attaches to the graphs, from the last commit on.
    pub fn run(
        mut self,
        build: impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error> + Clone + Send + Sync + 'static,
    ) -> Result<Report, Error> {
        let state = self.running.state.as_deref().filter(|_| self.running.leads());
        let _lock = state.map(|state| sink::lock(state, state)).transpose()?;
        let home = state.or(self.outputs.first().map(|output| output.home())).filter(|_| self.running.leads());
        let past = Past {
            version_1_settings: self.version_1_settings.as_deref(),
            can_repeat: &|checkpoint| self.connector.can_repeat(&checkpoint.cursor),
        };
        let open = |home| Journal::open(home, self.job.clone(), self.outputs.clone(), self.policy, past);
        let journal = home.map(open).transpose()?;
        journal.iter().flat_map(|journal| &journal.warnings).for_each(|warning| self.options.watcher.warn(warning));
        let journal = Arc::new(Mutex::new(journal));
        let mut start = lock(&journal).as_ref().map_or(Some(Checkpoint::default()), Journal::start);
        if let Some(cluster) = &self.options.cluster {
            start = cluster.agree_on_start(start)?;
        }
        let mut report = Report { was_finished: start.is_none(), ..Report::default() };
        if let Some(start) = start {
            self.folders.iter().try_for_each(|folder| folder.check_shared())?;
            report.shards_kept = start.shards;
            let mut result = self.attempt(start, &journal, build.clone());
            if matches!(result, Err(Error::Source(source::Error::Unsorted))) {
                let cause = "the TU files are not sorted by graph: convert them on one machine first";
                self.options.cluster.is_none().then_some(()).ok_or(Error::Unsupported(cause))?;
                let start = Checkpoint { shards: 0, cursor: Cursor::from([(UNSORTED.to_owned(), true.into())]) };
                lock(&journal).as_mut().map(|journal| journal.begin(start.clone())).transpose()?;
                (self.on_restart)();
                result = self.attempt(start, &journal, build);
            }
            // A faulty input must change before the next run, which then starts afresh. A full disk need not cost the work.
            let is_hopeless = |error: &Error| match error {
                Error::Source(error) if self.files_are_read() => !matches!(error, source::Error::Io { .. }),
                _ => self.job.input.is_none(),
            };
            let run = result
                .inspect_err(|error| lock(&journal).iter().filter(|_| is_hopeless(error)).for_each(Journal::discard))?;
            (report.summary, report.tree_time, report.cut_time) = (run.summary(), run.tree_time(), run.cut_time());
        }
        if self.running.leads() && lock(&journal).as_ref().is_some_and(Journal::has_published) {
            // The tables also know of earlier runs, and of the shards that other processes wrote.
            for (place, folder) in self.folders.iter().enumerate() {
                let (summary, before) = (folder.manifest()?.summary, report.summary.rejected);
                let rejected = before.max(summary.rejected);
                report.summary = if place == 0 { summary } else { report.summary };
                report.summary.rejected = rejected;
            }
        }
        Ok(report)
    }

    fn files_are_read(&self) -> bool {
        self.connector.files().is_some()
    }

    fn attempt(
        &mut self,
        start: Checkpoint,
        journal: &Arc<Mutex<Option<Journal>>>,
        build: impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error> + Send + Sync + 'static,
    ) -> Result<Run, Error> {
        let watcher = self.options.watcher.clone();
        let (mut source, acknowledge) = match (self.files.take(), self.connector.files()) {
            (Some(files), _)
                if !(files.assumes_order() && (self.reads_whole || start.cursor.contains_key(UNSORTED))) =>
            {
                (files, None)
            }
            (_, Some(input)) => (input.open_unsorted()?, None),
            (_, None) => self.connector.open(&start.cursor, self.warn())?,
        };
        source.skip_to(&start.cursor)?;
        let printer = self.printer.as_ref().filter(|_| self.running.leads());
        printer.map(|(printer, header)| printer.restart().and_then(|()| printer.write(0, header))).transpose()?;

        let (committed, is_fresh) = (journal.clone(), start.shards == 0);
        let commit = Arc::new(move |checkpoint: Checkpoint| {
            lock(&committed).as_mut().map(|journal| journal.commit(checkpoint.clone())).transpose()?;
            acknowledge.iter().for_each(|acknowledge| acknowledge(&checkpoint.cursor));
            watcher.commit();
            Ok(())
        });
        let run = flow::execute(source, Options { start, commit: commit.clone(), ..self.options.clone() }, build)?;

        let (ending, last) = run.take_ending();
        let has_ended = match ending {
            Ending::Exhausted => self.files_are_read() || self.connector.is_pipe(),
            Ending::Interrupted | Ending::Broken(_) => self.connector.is_pipe() && self.policy.live,
        };
        let is_empty =
            is_fresh && run.is_empty() && !self.may_be_empty && (!self.folders.is_empty() || self.files_are_read());
        if matches!(ending, Ending::Exhausted) && has_ended && is_empty {
            let place = Place { file: self.connector.name(), ..Place::default() };
            return Err(source::Error::Invalid { place, cause: "it holds no graphs".to_owned() }.into());
        } else if has_ended {
            (self.before_finish)()?;
            printer.map(|(printer, _)| printer.release()).transpose()?;
            match lock(journal).as_mut() {
                Some(journal) if is_empty => journal.discard(),
                Some(journal) => journal.finish(last)?,
                None => {}
            }
        } else {
            last.map(&*commit).transpose()?;
        }
        match ending {
            Ending::Broken(error) => Err(error),
            Ending::Interrupted if !self.policy.live => Err(Error::Interrupted),
            _ => Ok(run),
        }
    }
}
