//! The centres under each view, and a graph's kernel values with them.

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::kernel::arrays::{Arrays, FormatError, put, total};
use crate::kernel::features::Entry;
use crate::kernel::index::Index;
use crate::kernel::shares::shares;
use crate::kernel::views::{MarkTotals, Scale, Subject, View};
use crate::kernel::{Count, Features, Kernel};

/// One of the kernels that are added up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Member {
    pub view: View,
    #[serde(flatten)]
    pub kernel: Kernel,
    pub weight: f64,
}

/// The centres, as one member sees them.
pub struct Centres {
    pub member: Member,
    features: Features,
    index: Index,
}

/// A graph's counts of the labels that some centre has, and its overlap with itself.
struct Query {
    entries: Vec<Entry>,
    size: f64,
}

/// Space to work in, kept from batch to batch.
#[derive(Default)]
pub struct Scratch {
    totals: MarkTotals,
    overlaps: Vec<f64>,
}

/// It has at least one member, and one centre.
pub struct Basis {
    members: Vec<Centres>,
}

impl Centres {
    fn new(member: Member, features: Features) -> Self {
        let index = Index::new(features.rows(), features.labels().len(), member.kernel);
        Self { member, features, index }
    }

    fn query(&self, counts: &[Count]) -> Query {
        let mut entries = Vec::with_capacity(counts.len());
        entries.extend(self.features.known(counts));
        Query { entries, size: self.member.kernel.size(counts.iter().map(|count| count.count)) }
    }

    /// A graph's unweighted kernel value with each centre.
    pub fn similarities(&self, counts: &[Count]) -> Vec<f64> {
        let query = self.query(counts);
        let mut values = vec![0.0; self.features.num_rows()];
        self.index.similarities(&[(&query.entries, query.size)], &mut values);
        values
    }

    /// A graph's greatest kernel value with a centre, from 0 to 1.
    pub fn nearest(&self, counts: &[Count]) -> f64 {
        self.index.nearest(&self.features, counts)
    }

    /// Each count's share of the unweighted sum of kernel values times `coefficients`.
    pub fn shares(&self, counts: &[Count], coefficients: &[f64]) -> Vec<f64> {
        shares(self.member.kernel, &self.features, counts, coefficients.iter().copied().enumerate())
    }
}

impl Basis {
    /// So many graphs are best compared with the centres at once: they share the reading of the index, and their rows
    /// stay in the processor's cache.
    pub const BATCH: usize = 16;

    /// Each member comes with a row of counts for each centre.
    pub fn new(members: impl IntoIterator<Item = (Member, Features)>) -> Self {
        Self { members: members.into_iter().map(|(member, features)| Centres::new(member, features)).collect() }
    }

    pub fn members(&self) -> &[Centres] {
        &self.members
    }

    pub fn num_centres(&self) -> usize {
        self.members[0].features.num_rows()
    }

    /// Fills `out` with a row for each graph: its kernel value with each centre.
    pub fn rows(&self, subjects: &[Subject], scale: &Scale, scratch: &mut Scratch, out: &mut Vec<f32>) {
        out.clear();
        out.resize(subjects.len() * self.num_centres(), 0.0);
        scratch.overlaps.resize(out.len(), 0.0);
        for centres in &self.members {
            let Member { view, weight, .. } = centres.member;
            let query = |subject: &Subject| centres.query(subject.tally(view, scale, &mut scratch.totals));
            let queries: Vec<_> = subjects.iter().map(query).collect();
            let queries: Vec<_> = queries.iter().map(|query| (&query.entries[..], query.size)).collect();
            centres.index.add_similarities(&queries, weight as f32, &mut scratch.overlaps, out);
        }
    }

    /// The same centres, and then these.
    pub fn extended(&self, subjects: &[Subject], scale: &Scale) -> Self {
        Self::new(self.members.iter().map(|centres| {
            let mut features = centres.features.clone();
            subjects.iter().for_each(|subject| features.push(&subject.counts(centres.member.view, scale)));
            (centres.member, features)
        }))
    }

    /// The kernel's values among the centres.
    pub fn gram(&self) -> Mat<f64> {
        let size = self.num_centres();
        let mut gram = Mat::zeros(size, size);
        let mut values = vec![0.0; size];
        for Centres { member, features, index } in &self.members {
            for (centre, &own_size) in index.sizes().iter().enumerate() {
                index.similarities(&[(features.row(centre), own_size)], &mut values);
                let sums = gram.col_as_slice_mut(centre);
                sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum += member.weight * value);
            }
        }
        gram
    }

    /// Appends three arrays for each member: the labels, each centre's number of them, and the entries, each with its
    /// label's place in the upper half and the count in the lower.
    pub fn write(&self, bytes: &mut Vec<u8>) {
        for Centres { features, .. } in &self.members {
            put(bytes, features.labels().iter().copied());
            put(bytes, features.rows().map(|row| row.len() as u64));
            put(bytes, features.rows().flatten().map(|&(column, count)| u64::from(column) << 32 | u64::from(count)));
        }
    }

    /// Reads what [`Self::write`] wrote of so many `centres`.
    pub fn read(members: &[Member], centres: u64, arrays: &mut Arrays) -> Result<Self, FormatError> {
        let mut read = Vec::new();
        for &member in members {
            let labels = arrays.take(None)?;
            let lengths = arrays.take(Some(centres))?;
            let entries = arrays.take(Some(total(&lengths)))?;
            let entries = entries.into_iter().map(|entry| ((entry >> 32) as u32, entry as u32)).collect();
            read.push((member, Features::from_parts(labels, &lengths, entries).ok_or(FormatError::Damaged)?));
        }
        if read.is_empty() || centres == 0 { Err(FormatError::Damaged) } else { Ok(Self::new(read)) }
    }
}
