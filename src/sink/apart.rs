//! Keeps a command from replacing what it reads.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Error;
use super::shard::is_shard_file;
use crate::store::{is_file, is_in_bucket, parent};

/// The endings of files that are written and never read, so that they may lie among an input's.
const ONLY_WRITTEN: [&str; 7] = ["npy", "svg", "html", "svm", "svmlight", "libsvm", "labels"];

fn is_same(a: &Metadata, b: &Metadata) -> bool {
    a.dev() == b.dev() && a.ino() == b.ino()
}

fn is_only_written(file: &Path) -> bool {
    file.extension().is_some_and(|end| ONLY_WRITTEN.iter().any(|known| end == *known))
}

fn is_of_table(file: &Path) -> bool {
    is_shard_file(&file.file_name().unwrap_or_default().to_string_lossy())
}

/// Whether writing the file or table `output` could replace any of `input`.
fn overlaps(output: &Path, input: &Path) -> Option<bool> {
    if is_in_bucket(output) {
        let is_inside = output.starts_with(input) && !is_only_written(output) && is_file(output);
        return Some(output == input || is_inside || input.parent()? == output && is_of_table(input));
    }
    let input = if input == "-" { Path::new("/dev/stdin") } else { input };
    let written = fs::metadata(output).ok()?;
    let read = fs::metadata(input).ok()?;
    if is_same(&written, &read) {
        Some(true)
    } else if written.is_file() {
        let is_inside = parent(output).canonicalize().ok()?.starts_with(input.canonicalize().ok()?);
        Some(is_inside && !is_only_written(output))
    } else {
        let input = input.canonicalize().ok()?;
        Some(is_of_table(&input) && is_same(&written, &fs::metadata(input.parent()?).ok()?))
    }
}

/// Fails if writing `output` could replace any of `inputs`, under whichever name or link. `-` is standard input.
pub fn check_apart<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<(), Error> {
    if inputs.into_iter().any(|input| overlaps(output, input) == Some(true)) {
        return Err(Error::refused(output, "it is also the input, or part of it"));
    }
    Ok(())
}
