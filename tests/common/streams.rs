//! Running processes, small models, and tables as JSON, for the tests of streams and pipelines.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;

use crate::common::{Run, entrotree, run, sample, text};

/// How long a test waits for what should happen at once. It only keeps a fault from hanging the suite.
const PATIENCE: Duration = Duration::from_secs(60);

/// Trains a small model, once for each test binary.
pub fn train(name: &str, options: &[&str]) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{name}", env!("CARGO_CRATE_NAME")));
    let input = sample("molecules.jsonl");
    run(&[&["train", text(&input), "-o", text(&path), "--overwrite", "--model", "wl-et"], options].concat()).ok();
    path
}

/// A model that needs node labels.
pub fn model() -> &'static str {
    static MODEL: LazyLock<PathBuf> = LazyLock::new(|| train("model", &["--height", "3", "--kernel", "minmax"]));
    text(&MODEL)
}

/// Generated molecules, each a line with its `\n`.
pub fn molecules(count: usize, seed: u64) -> Vec<String> {
    let generated = run(&["generate", "-o", "-", "--graphs", &count.to_string(), "--seed", &seed.to_string()]).ok();
    generated.stdout.split_inclusive('\n').map(String::from).collect()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn rows_of(batches: impl IntoIterator<Item = RecordBatch>) -> Vec<Value> {
    let mut writer = arrow_json::LineDelimitedWriter::new(Vec::new());
    batches.into_iter().for_each(|batch| writer.write(&batch).unwrap());
    json_lines(str::from_utf8(&writer.into_inner()).unwrap())
}

/// The files in `folder` whose names start so, in order.
pub fn files(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(Result::unwrap);
    let mut paths: Vec<_> =
        entries.filter(|entry| entry.file_name().to_str().unwrap().starts_with(start)).map(|one| one.path()).collect();
    paths.sort();
    paths
}

/// The rows that a reader of the folder sees.
pub fn table(folder: &Path) -> Vec<Value> {
    let read = |path| ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap().build().unwrap();
    rows_of(files(folder, "part-").into_iter().flat_map(read).map(Result::unwrap))
}

/// The records that are kept beside a table.
pub fn rejected(folder: &Path) -> Vec<Value> {
    files(folder, "_rejected-").into_iter().flat_map(|path| json_lines(&fs::read_to_string(path).unwrap())).collect()
}

pub fn column<'a>(rows: &'a [Value], name: &str) -> Vec<&'a Value> {
    rows.iter().map(|row| &row[name]).collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A running command, which is killed if the test fails.
pub struct Process {
    child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    stderr: Arc<Mutex<String>>,
    listener: Option<JoinHandle<()>>,
}

impl Process {
    pub fn start(arguments: &[&str]) -> Self {
        Self::of(entrotree().args(arguments))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, errors) = (BufReader::new(child.stdout.take().unwrap()), child.stderr.take().unwrap());
        let ((sender, lines), stderr) = (channel(), Arc::new(Mutex::new(String::new())));
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        let heard = stderr.clone();
        let listener = std::thread::spawn(move || {
            BufReader::new(errors).lines().for_each(|line| *heard.lock().unwrap() += &(line.unwrap() + "\n"));
        });
        Self { stdin: child.stdin.take(), child, lines, stderr, listener: Some(listener) }
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// The next line of standard output.
    #[track_caller]
    pub fn answer(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("{}", self.stderr())))
            .unwrap()
    }

    pub fn stderr(&self) -> String {
        self.stderr.lock().unwrap().clone()
    }

    /// The rest of the line, once standard error has one with `words`.
    #[track_caller]
    pub fn says(&self, words: &str) -> String {
        let start = Instant::now();
        loop {
            let said = self.stderr();
            if let Some((_, rest)) = said.split_once(words) {
                return rest.lines().next().unwrap_or_default().to_owned();
            }
            assert!(start.elapsed() < PATIENCE, "no {words:?} in: {said}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn signal(&self, signal: libc::c_int) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.child.id() as libc::pid_t, signal) }, 0);
    }

    /// Ends standard input, and waits.
    pub fn close(mut self) -> Run {
        self.stdin = None;
        self.wait()
    }

    /// Waits with standard input still open.
    #[track_caller]
    pub fn wait(mut self) -> Run {
        wait_until("the process ends", || self.child.try_wait().unwrap().is_some());
        self.listener.take().unwrap().join().unwrap();
        let stdout = self.lines.iter().map(|line| line + "\n").collect();
        Run { status: self.child.wait().unwrap().code().unwrap_or(-1), stdout, stderr: self.stderr() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// The rows of an Arrow IPC stream.
pub fn arrow_rows(stream: impl Read) -> Vec<Value> {
    rows_of(arrow_ipc::reader::StreamReader::try_new(stream, None).unwrap().map(Result::unwrap))
}
