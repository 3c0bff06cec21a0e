//! The layout of the kernel models' binary files: a series of arrays, each a length and then its values, all
//! little-endian and 8 bytes wide.

/// Why bytes are no model.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum FormatError {
    #[error("its weights have version {0}, which needs a newer entrotree")]
    Version(u64),
    #[error("its weights are damaged: the arrays do not fit together")]
    Damaged,
}

/// Appends an array to `bytes`.
pub fn put(bytes: &mut Vec<u8>, values: impl IntoIterator<Item = u64>) {
    let start = bytes.len();
    bytes.extend(0_u64.to_le_bytes());
    values.into_iter().for_each(|value| bytes.extend(value.to_le_bytes()));
    let length = (bytes.len() - start) as u64 / 8 - 1;
    bytes[start..][..8].copy_from_slice(&length.to_le_bytes());
}

/// The arrays that are yet to be read.
pub struct Arrays<'a>(&'a [[u8; 8]]);

impl<'a> Arrays<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.as_chunks().0)
    }

    /// The next array, which must have the `expected` length if one is given.
    pub fn take(&mut self, expected: Option<u64>) -> Result<Vec<u64>, FormatError> {
        let length = self.0.split_off_first().map(|&word| u64::from_le_bytes(word));
        let length = length.filter(|&length| expected.is_none_or(|expected| expected == length));
        let words = length.and_then(|length| self.0.split_off(..length as usize)).ok_or(FormatError::Damaged)?;
        Ok(words.iter().map(|&word| u64::from_le_bytes(word)).collect())
    }

    pub fn take_floats(&mut self, expected: u64) -> Result<Vec<f64>, FormatError> {
        Ok(self.take(Some(expected))?.into_iter().map(f64::from_bits).collect())
    }
}

pub fn total(lengths: &[u64]) -> u64 {
    lengths.iter().fold(0, |sum, &length| sum.saturating_add(length))
}
