//! Examples on disk, so that graphs are read and encoded once however many epochs follow, in memory that stays flat.
//!
//! The file has no name, so the system deletes it however the process ends.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::error::NetworkError;
use super::examples::{Example, Examples, WINDOW_BLOCKS};
use super::targets::Truth;

/// The number of 32-bit words at which a block is full: small, so that a window holds many parts of the data set.
const BLOCK_WORDS: usize = 16 << 10;

/// Examples in a temporary file. Each is its truth, its number of lists, and each list after its length.
pub(super) struct Spill {
    file: Mutex<File>,
    folder: PathBuf,
    /// Where each block starts, in words, and then where the last ends.
    bounds: Vec<u64>,
    /// The blocks that were read, if all fit in the one window that an epoch would hold anyway.
    kept: Vec<OnceLock<Vec<Example>>>,
    /// The length of an example's [`Truth`]: a word for each target, and one for its weight if it has one.
    truth_words: usize,
    count: usize,
}

pub(super) struct SpillWriter {
    spill: Spill,
    block: Vec<u32>,
    hasher: xxhash_rust::xxh3::Xxh3,
}

impl SpillWriter {
    pub fn new(folder: &Path, truth_words: usize) -> Result<Self, NetworkError> {
        let temporary = std::env::temp_dir();
        let folder = if crate::store::is_in_bucket(folder) { &temporary } else { folder };
        let file = tempfile::tempfile_in(folder).map_err(NetworkError::io("write in", folder))?.into();
        let spill = Spill { file, folder: folder.into(), bounds: vec![0], kept: Vec::new(), truth_words, count: 0 };
        Ok(Self { spill, block: Vec::new(), hasher: Default::default() })
    }

    pub fn push(&mut self, example: &Example) -> Result<(), NetworkError> {
        let start = self.block.len();
        self.block.extend_from_slice(&example.truth.0);
        self.block.push(example.sample.len() as u32);
        for list in example.sample.iter() {
            self.block.push(list.len() as u32);
            self.block.extend_from_slice(list);
        }
        self.hasher.update(bytemuck::cast_slice(&self.block[start..]));
        self.spill.count += 1;
        if self.block.len() >= BLOCK_WORDS { self.flush() } else { Ok(()) }
    }

    /// A hash of the examples so far.
    pub fn hash(&self) -> u64 {
        self.hasher.digest()
    }

    pub fn finish(mut self) -> Result<Spill, NetworkError> {
        if !self.block.is_empty() {
            self.flush()?;
        }
        if self.spill.blocks() <= WINDOW_BLOCKS {
            self.spill.kept.resize_with(self.spill.blocks(), OnceLock::new);
        }
        Ok(self.spill)
    }

    fn flush(&mut self) -> Result<(), NetworkError> {
        let Spill { file, folder, bounds, .. } = &mut self.spill;
        let file = file.get_mut().expect("nothing has read the file");
        file.write_all(bytemuck::cast_slice(&self.block))
            .map_err(NetworkError::io("write the encoded graphs in", &*folder))?;
        bounds.push(bounds[bounds.len() - 1] + self.block.len() as u64);
        self.block.clear();
        Ok(())
    }
}

impl Examples for Spill {
    fn count(&self) -> usize {
        self.count
    }

    fn blocks(&self) -> usize {
        self.bounds.len() - 1
    }

    fn block(&self, place: usize) -> Result<Cow<'_, [Example]>, NetworkError> {
        if let Some(examples) = self.kept.get(place).and_then(OnceLock::get) {
            return Ok(examples.into());
        }
        let mut words = vec![0u32; (self.bounds[place + 1] - self.bounds[place]) as usize];
        let mut file = self.file.lock().expect("reading does not panic");
        (file.seek(SeekFrom::Start(4 * self.bounds[place])))
            .and_then(|_| file.read_exact(bytemuck::cast_slice_mut(&mut words)))
            .map_err(NetworkError::io("read the encoded graphs in", &self.folder))?;
        let (mut rest, mut examples) = (&words[..], Vec::new());
        while let Some((truth, [lists, body @ ..])) = rest.split_at_checked(self.truth_words) {
            rest = body;
            let list = |_| {
                let list;
                (list, rest) = rest[1..].split_at(rest[0] as usize);
                list.iter().copied()
            };
            examples.push(Example { sample: (0..*lists).map(list).collect(), truth: Truth(truth.into()) });
        }
        Ok(match self.kept.get(place) {
            Some(kept) => kept.get_or_init(|| examples).into(),
            None => examples.into(),
        })
    }
}
