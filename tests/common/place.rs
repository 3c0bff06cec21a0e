//! A folder to run commands in, inputs for them, and what they leave there.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{Run, entrotree};
use crate::streams::{Process, files, json_lines, model, molecules, rejected, table};

/// The rows of each table, the records kept beside it, and the lines of each text file, by path.
pub type Contents = BTreeMap<String, Vec<Value>>;

/// The three jobs, each with several commits over [`Place::with_inputs`].
pub const CONVERT: &str = "convert graphs.jsonl -o out --skip-bad --commit-bytes 30000";
pub const CLASSIFY: &str = "classify MODEL graphs.jsonl -o out --commit-bytes 30000";
pub const TRACK: &str = "track events.jsonl -o out --model MODEL --epoch-events 70 --commit-bytes 16000";

pub struct Place(TempDir);

/// Molecules with a bad line after each fortieth.
pub fn graphs(count: usize, seed: u64) -> String {
    let line = |(line, at): (String, usize)| if at % 40 == 7 { format!("{line}{{\"bad\": {at}\n") } else { line };
    molecules(count, seed).into_iter().zip(0..).map(line).collect()
}

/// Inserts, then changes to them, with bad ones among those.
pub fn events(count: usize) -> String {
    let event = |at: usize| {
        let id = format!("g{}", 1 + at * 7 % 31);
        let op = if at % 97 == 96 { "delete" } else { ["add_edge", "add_edge", "remove_edge"][at % 3] };
        match op {
            "delete" => format!("{}\n", json!({"op": op, "id": id})),
            _ => format!("{}\n", json!({"op": op, "id": id, "source": at % 5, "target": 5 + at / 5 % 4})),
        }
    };
    molecules(30, 9).concat() + &(0..count).map(event).collect::<String>()
}

impl Place {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with_inputs() -> Self {
        static INPUTS: LazyLock<[String; 2]> = LazyLock::new(|| [graphs(200, 1), events(500)]);
        Self::new().with("graphs.jsonl", &INPUTS[0]).with("events.jsonl", &INPUTS[1])
    }

    pub fn with(self, name: &str, text: &str) -> Self {
        self.write(name, text.replace("MODEL", if text.contains("MODEL") { model() } else { "" }));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let mut file = fs::File::options().append(true).open(self.path(name)).unwrap();
        std::io::Write::write_all(&mut file, bytes.as_ref()).unwrap();
    }

    pub fn remove(&self, name: &str) {
        self.path(name).exists().then(|| fs::remove_dir_all(self.path(name))).transpose().unwrap();
    }

    /// The command with these words, of which `MODEL` stands for a small model.
    pub fn command(&self, line: &str) -> Command {
        let mut command = entrotree();
        command
            .current_dir(self.0.path())
            .args(line.split(' ').map(|word| if word == "MODEL" { model() } else { word }));
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.command(line).output().unwrap().into()
    }

    pub fn start(&self, line: &str) -> Process {
        Process::of(&mut self.command(line))
    }

    /// The command with `faults.c` preloaded, and one of its settings made.
    pub fn faulty(&self, line: &str, setting: &str, value: impl ToString) -> Command {
        static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
            let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faults.so");
            // Other test processes may be loading it, so it is replaced in one step.
            let partial = library.with_extension(std::process::id().to_string());
            let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/common/faults.c");
            assert!(
                Command::new("cc")
                    .args(["-shared", "-fPIC", source, "-ldl", "-o"])
                    .arg(&partial)
                    .status()
                    .unwrap()
                    .success()
            );
            fs::rename(partial, &library).unwrap();
            library
        });
        let mut command = self.command(line);
        command.env("LD_PRELOAD", &*LIBRARY).env("NO_SYNC", "1").env(setting, value.to_string());
        command
    }

    pub fn table(&self, name: &str) -> Vec<Value> {
        table(&self.path(name))
    }

    /// All that a reader finds in `out`.
    pub fn contents(&self) -> Contents {
        let mut contents = Contents::new();
        self.collect(&self.path("out"), &mut contents);
        contents.retain(|_, rows| !rows.is_empty());
        contents
    }

    fn collect(&self, folder: &Path, contents: &mut Contents) {
        let name = |path: &Path| path.strip_prefix(self.0.path()).unwrap().display().to_string();
        contents.insert(name(folder), table(folder));
        contents.insert(name(folder) + " rejected", rejected(folder));
        for path in files(folder, "")
            .into_iter()
            .filter(|path| !path.file_name().unwrap().to_str().unwrap().starts_with(['_', '.']))
        {
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("jsonl") => _ = contents.insert(name(&path), json_lines(&fs::read_to_string(&path).unwrap())),
                // A kill may come between making a file and writing to it.
                Some("arrow") if path.metadata().unwrap().len() > 0 => {
                    _ = contents.insert(name(&path), crate::streams::arrow_rows(fs::File::open(&path).unwrap()))
                }
                _ if path.is_dir() => self.collect(&path, contents),
                _ => {}
            }
        }
    }

    /// What `line` leaves in `out` when nothing disturbs it. The folder is then removed.
    pub fn undisturbed(&self, line: &str) -> Contents {
        self.run(line).ends(3, &[]);
        let contents = self.contents();
        self.remove("out");
        assert!(contents.len() >= 2 && contents.values().map(Vec::len).sum::<usize>() > 100);
        contents
    }

    /// Compares without printing thousands of rows.
    #[track_caller]
    pub fn holds(&self, expected: &Contents, when: &str) {
        let (found, sizes) = (self.contents(), |all: &Contents| {
            Vec::from_iter(all.iter().map(|(name, rows)| (name.clone(), rows.len())))
        });
        assert_eq!(sizes(&found), sizes(expected), "{when}");
        for (name, rows) in expected {
            let different = rows.iter().zip(&found[name]).find(|(expected, found)| expected != found);
            assert_eq!(different, None, "{name}, {when}");
        }
    }
}
