//! A trained classifier as bytes.
//!
//! The file is a series of arrays, each a `u64` length and then its values, all little-endian and 8 bytes wide. Every
//! file starts with: the version and the number of classes; each pair's bias; each pair's two slopes. The linear kernel
//! goes on with its weights' labels, pairs and values. The others go on with each class's number of support vectors,
//! each vector's number of labels, the labels, their counts, and the coefficients.

use super::machine::Machine;
use super::probability::Slopes;
use super::svc::Svc;
use crate::kernel::{Features, Kernel};

const VERSION: u64 = 1;

/// Why bytes are no classifier.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum FormatError {
    #[error("its support vector machine has version {0}, which needs a newer entrotree")]
    Version(u64),
    #[error("its support vector machine is damaged: the arrays do not fit together")]
    Damaged,
}

impl Svc {
    /// Everything but the kernel.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut put = |values: Vec<u64>| {
            bytes.extend([values.len() as u64].into_iter().chain(values).flat_map(u64::to_le_bytes));
        };
        put(vec![VERSION, self.classes as u64]);
        put(self.biases.iter().map(|bias| bias.to_bits()).collect());
        put(self.slopes.iter().flat_map(|slopes| slopes.0.map(f64::to_bits)).collect());
        match &self.machine {
            Machine::Weights(weights) => {
                put(weights.entries.iter().map(|entry| entry.0).collect());
                put(weights.entries.iter().map(|entry| entry.1.into()).collect());
                put(weights.entries.iter().map(|entry| entry.2.to_bits()).collect());
            }
            Machine::Vectors(vectors) => {
                let features = &vectors.features;
                put(vectors.groups.iter().map(|group| group.len() as u64).collect());
                put(features.rows().map(|row| row.len() as u64).collect());
                put(features.rows().flatten().map(|entry| features.labels()[entry.0 as usize]).collect());
                put(features.rows().flatten().map(|entry| entry.1.into()).collect());
                put(vectors.coefficients.iter().map(|coefficient| coefficient.to_bits()).collect());
            }
        }
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote of a classifier with this kernel.
    pub fn from_bytes(bytes: &[u8], kernel: Kernel) -> Result<Self, FormatError> {
        let mut words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let mut take = |expected: Option<u64>| {
            let length =
                words.next().filter(|&length| length <= words.len() as u64 && expected.is_none_or(|e| e == length));
            Ok(words.by_ref().take(length.ok_or(FormatError::Damaged)? as usize).collect::<Vec<u64>>())
        };
        let floats = |words: Vec<u64>| words.into_iter().map(f64::from_bits).collect::<Vec<f64>>();
        let total = |lengths: &[u64]| Some(lengths.iter().fold(0_u64, |sum, &length| sum.saturating_add(length)));

        let classes = match take(None)?[..] {
            [VERSION, classes @ 2..=0xffff] => classes,
            [version, ..] if version > VERSION => return Err(FormatError::Version(version)),
            _ => return Err(FormatError::Damaged),
        };
        let num_pairs = classes * (classes - 1) / 2;
        let biases = floats(take(Some(num_pairs))?);
        let slopes = floats(take(Some(2 * num_pairs))?).as_chunks().0.iter().map(|&slopes| Slopes(slopes)).collect();
        let machine = if kernel == Kernel::Linear {
            let labels = take(None)?;
            let (pairs, weights) = (take(Some(labels.len() as u64))?, floats(take(Some(labels.len() as u64))?));
            if pairs.iter().any(|&pair| pair >= num_pairs) {
                return Err(FormatError::Damaged);
            }
            Machine::weights((0..labels.len()).map(|at| (labels[at], pairs[at] as u32, weights[at])).collect())
        } else {
            let sizes = take(Some(classes))?;
            let lengths = take(total(&sizes))?;
            let mut entries =
                take(total(&lengths))?.into_iter().zip(take(total(&lengths))?.into_iter().map(|n| n as u32));
            let coefficients = floats(take(Some((classes - 1) * lengths.len() as u64))?);
            let mut features = Features::default();
            lengths.iter().for_each(|&length| features.push_labels(entries.by_ref().take(length as usize)));
            Machine::vectors(kernel, features, sizes.iter().map(|&size| size as usize), coefficients)
        };
        Ok(Self { classes: classes as usize, machine, biases, slopes })
    }
}
