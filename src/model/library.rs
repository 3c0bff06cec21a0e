//! An exact search among embeddings, by their cosine.

use crate::kernel::simd;

/// The embeddings that are compared with a query at once. With 128 dimensions they fit the processor's first cache.
const BLOCK: usize = 64;

/// Embeddings to search among.
///
/// ```
/// # use entrotree::model::Library;
/// let mut library = Library::new(2);
/// library.extend(&[1.0, 0.0, 0.0, 1.0, 3.0, 4.0]);
/// let found = &library.search(&[0.0, 2.0], 2)[0];
/// assert_eq!([found[0].index, found[1].index], [1, 2]);
/// assert_eq!(found[1].similarity, 0.8);
/// ```
pub struct Library {
    dimensions: usize,
    len: usize,
    /// Block after block, each with all its dimensions. Every embedding has the length 1, or 0.
    blocks: Vec<[f32; BLOCK]>,
}

/// One of the embeddings that are most like a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its place in the library.
    pub index: usize,
    /// The cosine, or 0 if that is negative.
    pub similarity: f32,
}

fn unit(embedding: &[f32]) -> impl Iterator<Item = f32> {
    let length = embedding.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
    embedding.iter().map(move |&value| if length > 0.0 { (f64::from(value) / length) as f32 } else { 0.0 })
}

impl Library {
    /// An empty one, for embeddings of so many numbers. There is at least one.
    pub fn new(dimensions: usize) -> Self {
        Self { dimensions: dimensions.max(1), len: 0, blocks: Vec::new() }
    }

    /// Adds embeddings, which are given end to end.
    pub fn extend(&mut self, embeddings: &[f32]) {
        for embedding in embeddings.chunks_exact(self.dimensions) {
            let first = self.len / BLOCK * self.dimensions;
            self.blocks.resize(first + self.dimensions, [0.0; BLOCK]);
            for (lanes, value) in self.blocks[first..].iter_mut().zip(unit(embedding)) {
                lanes[self.len % BLOCK] = value;
            }
            self.len += 1;
        }
    }

    /// For each of the `queries`, which are given end to end, the `top` embeddings that are most like it. The most alike
    /// is first, and ties go to the earlier. Queries are quicker together, and their answers are the same.
    pub fn search(&self, queries: &[f32], top: usize) -> Vec<Vec<Neighbour>> {
        let queries: Vec<Vec<f32>> = queries.chunks_exact(self.dimensions).map(|query| unit(query).collect()).collect();
        let mut found = vec![Vec::new(); queries.len()];
        simd::widest(
            #[inline(always)]
            || {
                for (block, first) in self.blocks.chunks(self.dimensions).zip((0..).step_by(BLOCK)) {
                    for (query, found) in queries.iter().zip(&mut found) {
                        let cosines = products(block, query);
                        offer(&cosines[..BLOCK.min(self.len - first)], first, top, found);
                    }
                }
            },
        );
        found.iter_mut().flatten().for_each(|one| one.similarity = one.similarity.clamp(0.0, 1.0));
        found
    }
}

#[inline(always)]
fn products(block: &[[f32; BLOCK]], query: &[f32]) -> [f32; BLOCK] {
    let mut sums = [0.0; BLOCK];
    for (lanes, value) in block.iter().zip(query) {
        for lane in 0..BLOCK {
            sums[lane] += lanes[lane] * value;
        }
    }
    sums
}

/// Keeps in `found` the `top` greatest of its own and of the `cosines`, which are those from the index `first` on.
#[inline(always)]
fn offer(cosines: &[f32], first: usize, top: usize, found: &mut Vec<Neighbour>) {
    let least = found.last().filter(|_| found.len() == top).map_or(f32::NEG_INFINITY, |last| last.similarity);
    // Unlike `any`, this vectorises.
    if !cosines.iter().fold(false, |has_better, &cosine| has_better | (cosine > least)) {
        return;
    }
    for (index, &similarity) in (first..).zip(cosines).filter(|(_, cosine)| **cosine > least) {
        found.insert(found.partition_point(|one| one.similarity >= similarity), Neighbour { index, similarity });
        found.truncate(top);
    }
}
