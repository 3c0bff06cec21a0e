//! The layouts in which splits are published. All count graphs from 0.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use serde::Deserialize;

use crate::store::{self, Store};
use crate::train::error::SplitError;

/// A fold as it was read, unchecked.
pub(super) struct Fold {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
    /// Graphs outside `train` that only choose settings.
    pub valid: Option<Vec<usize>>,
    /// Pairs of training and validation lists.
    pub validation: Vec<[Vec<usize>; 2]>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Fold>, SplitError> {
    if !store::is_folder(path) {
        return json(path);
    }
    let entries = Store::new(path).list().map(|names| names.into_iter().map(|name| path.join(name)).collect());
    let entries: Vec<PathBuf> = entries.map_err(|source| SplitError::Io { path: path.into(), source })?;
    let fold_number = |file: &PathBuf| {
        let (list, number) = file.file_name()?.to_str()?.strip_suffix(".txt")?.split_once("_idx-")?;
        ["train", "test"].contains(&list).then(|| number.parse().ok())?
    };
    let numbers: BTreeSet<u32> = entries.iter().filter_map(fold_number).collect();
    if !numbers.is_empty() {
        return numbers.into_iter().map(|number| dgcnn(path, number)).collect();
    }
    if store::is_file(&ogb_list(path, "test")) {
        return Ok(vec![ogb(path)?]);
    }
    // An OGB data set keeps its splits in split/NAME/.
    match entries
        .iter()
        .filter(|entry| entry.ends_with("split") || store::is_file(&ogb_list(entry, "test")))
        .collect::<Vec<_>>()[..]
    {
        [only] => read(only),
        _ => Err(SplitError::Format {
            path: path.into(),
            cause: "expected a folder with train_idx-1.txt, test_idx-1.txt and so on, or one with train.csv.gz, \
                    valid.csv.gz and test.csv.gz"
                .into(),
        }),
    }
}

/// The layout of Errica et al. The final model trains on the training and validation lists together.
fn json(path: &Path) -> Result<Vec<Fold>, SplitError> {
    #[derive(Deserialize)]
    struct Outer {
        test: Vec<usize>,
        #[serde(default)]
        model_selection: Vec<Inner>,
        #[serde(default)]
        train: Vec<usize>,
    }
    #[derive(Deserialize)]
    struct Inner {
        train: Vec<usize>,
        validation: Vec<usize>,
    }
    let folds: Vec<Outer> = serde_json::from_str(&text(path)?).map_err(|error| SplitError::Format {
        path: path.into(),
        cause: format!(
            "expected a JSON list of folds, each with \"test\" and \"model_selection\" or \"train\": {error}"
        ),
    })?;
    let fold = |Outer { test, model_selection, mut train }| {
        let validation: Vec<_> = model_selection.into_iter().map(|inner| [inner.train, inner.validation]).collect();
        if train.is_empty() {
            train = BTreeSet::from_iter(validation.iter().flatten().flatten().copied()).into_iter().collect();
        }
        Fold { train, test, valid: None, validation }
    };
    Ok(folds.into_iter().map(fold).collect())
}

fn dgcnn(folder: &Path, number: u32) -> Result<Fold, SplitError> {
    let list = |name| positions(&folder.join(format!("{name}_idx-{number}.txt")));
    Ok(Fold { train: list("train")?, test: list("test")?, valid: None, validation: Vec::new() })
}

/// As OGB's rules ask, the validation graphs only choose settings, and no model trains on them.
fn ogb(folder: &Path) -> Result<Fold, SplitError> {
    let list = |name| positions(&ogb_list(folder, name));
    Ok(Fold { train: list("train")?, valid: Some(list("valid")?), test: list("test")?, validation: Vec::new() })
}

fn ogb_list(folder: &Path, name: &str) -> PathBuf {
    let plain = folder.join(format!("{name}.csv"));
    if store::is_file(&plain) { plain } else { plain.with_added_extension("gz") }
}

/// A file with one position on each line that is not blank.
fn positions(path: &Path) -> Result<Vec<usize>, SplitError> {
    let position = |(line, number): (&str, usize)| {
        let cause = || {
            format!("line {number}: expected a graph's position, found {:?}", line.chars().take(40).collect::<String>())
        };
        line.parse().map_err(|_| SplitError::Format { path: path.into(), cause: cause() })
    };
    text(path)?.lines().map(str::trim).zip(1..).filter(|line| !line.0.is_empty()).map(position).collect()
}

fn text(path: &Path) -> Result<String, SplitError> {
    let read = |file: Vec<u8>| {
        let compressed = path.extension().is_some_and(|extension| extension == "gz");
        io::read_to_string(if compressed {
            Box::new(MultiGzDecoder::new(&file[..])) as Box<dyn Read>
        } else {
            Box::new(&file[..])
        })
    };
    let text = store::read(path).and_then(read).map_err(|source| SplitError::Io { path: path.into(), source })?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
