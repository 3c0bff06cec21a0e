//! A trained classifier as a series of [arrays](crate::kernel::arrays).
//!
//! Every file starts with: the version and the number of classes; each pair's bias; each pair's two slopes. The linear
//! kernel goes on with its weights' labels, pairs and values. The others go on with each class's number of support
//! vectors, each vector's number of labels, the labels, their counts, and the coefficients.

use super::machine::Machine;
use super::probability::Slopes;
use super::svc::Svc;
use crate::kernel::arrays::{Arrays, FormatError, put, total};
use crate::kernel::{Features, Kernel};

const VERSION: u64 = 1;

impl Svc {
    /// Everything but the kernel.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        put(&mut bytes, [VERSION, self.classes as u64]);
        put(&mut bytes, self.biases.iter().map(|bias| bias.to_bits()));
        put(&mut bytes, self.slopes.iter().flat_map(|slopes| slopes.0.map(f64::to_bits)));
        match &self.machine {
            Machine::Weights(weights) => {
                put(&mut bytes, weights.entries.iter().map(|entry| entry.0));
                put(&mut bytes, weights.entries.iter().map(|entry| entry.1.into()));
                put(&mut bytes, weights.entries.iter().map(|entry| entry.2.to_bits()));
            }
            Machine::Vectors(vectors) => {
                let features = &vectors.features;
                put(&mut bytes, vectors.groups.iter().map(|group| group.len() as u64));
                put(&mut bytes, features.rows().map(|row| row.len() as u64));
                put(&mut bytes, features.rows().flatten().map(|entry| features.labels()[entry.0 as usize]));
                put(&mut bytes, features.rows().flatten().map(|entry| entry.1.into()));
                put(&mut bytes, vectors.coefficients.iter().map(|coefficient| coefficient.to_bits()));
            }
        }
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote of a classifier with this kernel.
    pub fn from_bytes(bytes: &[u8], kernel: Kernel) -> Result<Self, FormatError> {
        let mut arrays = Arrays::new(bytes);
        let classes = match arrays.take(None)?[..] {
            [VERSION, classes @ 2..=0xffff] => classes,
            [version, ..] if version > VERSION => return Err(FormatError::Version(version)),
            _ => return Err(FormatError::Damaged),
        };
        let num_pairs = classes * (classes - 1) / 2;
        let biases = arrays.take_floats(num_pairs)?;
        let slopes = arrays.take_floats(2 * num_pairs)?.as_chunks().0.iter().map(|&slopes| Slopes(slopes)).collect();
        let machine = if kernel == Kernel::Linear {
            let labels = arrays.take(None)?;
            let pairs = arrays.take(Some(labels.len() as u64))?;
            let weights = arrays.take_floats(labels.len() as u64)?;
            if pairs.iter().any(|&pair| pair >= num_pairs) {
                return Err(FormatError::Damaged);
            }
            Machine::weights((0..labels.len()).map(|at| (labels[at], pairs[at] as u32, weights[at])).collect())
        } else {
            let sizes = arrays.take(Some(classes))?;
            let lengths = arrays.take(Some(total(&sizes)))?;
            let labels = arrays.take(Some(total(&lengths)))?;
            let counts = arrays.take(Some(total(&lengths)))?;
            let coefficients = arrays.take_floats((classes - 1) * lengths.len() as u64)?;
            let mut entries = labels.into_iter().zip(counts.into_iter().map(|count| count as u32));
            let mut features = Features::default();
            lengths.iter().for_each(|&length| features.push_labels(entries.by_ref().take(length as usize)));
            Machine::vectors(kernel, features, sizes.iter().map(|&size| size as usize), coefficients)
        };
        Ok(Self { classes: classes as usize, machine, biases, slopes })
    }
}
