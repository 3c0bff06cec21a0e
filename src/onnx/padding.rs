//! Batches of any size as one buffer of a fixed layout, which a captured CUDA graph needs.
//!
//! Each array is padded to its capacity: a matrix with rows of zeros, and a list with −1. That index stands for the last
//! row of whatever it points into, which is always padding too. So padding and real rows never meet, and only batch
//! normalisation has to tell them apart.

use std::ops::Range;

use super::batch::{Array, Batch};

/// Arrays start at multiples of this many bytes, as the device's own allocations do.
const ALIGNMENT: usize = 256;

/// Where one array lies in the buffer.
#[derive(Clone)]
pub(super) struct Place {
    pub name: String,
    pub rows: usize,
    /// A list has none.
    pub columns: Option<usize>,
    pub bytes: Range<usize>,
}

/// The layout of the buffer.
#[derive(Clone, Default)]
pub(super) struct Padding {
    pub places: Vec<Place>,
}

impl Padding {
    /// A layout for those of `names` that `batch` has, with room for it and for all that this one had room for.
    pub fn grown<'a>(&self, batch: &Batch, names: impl Iterator<Item = &'a str>) -> Self {
        let mut places: Vec<Place> = Vec::new();
        for name in names {
            let Some(array) = batch.get(name) else { continue };
            let before = self.places.iter().find(|place| place.name == name).map_or(0, |place| place.rows);
            let rows = capacity(array.rows()).max(before);
            let (columns, row_bytes) = match array {
                Array::Matrix { columns, .. } => (Some(*columns), columns * size_of::<f32>()),
                Array::Indices(_) => (None, size_of::<i64>()),
            };
            let start = places.last().map_or(0, |last| last.bytes.end.next_multiple_of(ALIGNMENT));
            places.push(Place { name: name.into(), rows, columns, bytes: start..start + rows * row_bytes });
        }
        Self { places }
    }

    /// The bytes that it takes, up to where another array could start.
    pub fn size(&self) -> usize {
        self.places.last().map_or(0, |last| last.bytes.end.next_multiple_of(ALIGNMENT))
    }

    /// Whether each array leaves at least one row of padding.
    pub fn has_room_for(&self, batch: &Batch) -> bool {
        self.places.iter().all(|place| batch.get(&place.name).is_some_and(|array| array.rows() < place.rows))
    }

    /// Fills `buffer` with a batch that there is room for.
    pub fn write(&self, batch: &Batch, buffer: &mut [u8]) {
        for place in &self.places {
            let (bytes, filler): (&[u8], u8) = match batch.get(&place.name).expect("there is room for the batch") {
                Array::Matrix { values, .. } => (bytemuck::cast_slice(values), 0),
                Array::Indices(values) => (bytemuck::cast_slice(values), u8::MAX),
            };
            let (real, rest) = buffer[place.bytes.clone()].split_at_mut(bytes.len());
            real.copy_from_slice(bytes);
            rest.fill(filler);
        }
    }
}

/// The rows to allow for an array, with some to spare for the batches that follow.
///
/// It is a power of two, so that an axis of 16 rows for each tile stays 16 times as long as the tiles' axis.
fn capacity(rows: usize) -> usize {
    (rows + rows / 8 + 1).next_power_of_two()
}

#[cfg(test)]
impl Batch {
    /// The same batch as a device would see it.
    pub fn padded(&self) -> Self {
        let padding = Padding::default().grown(self, self.names());
        let mut buffer = vec![0; padding.size()];
        padding.write(self, &mut buffer);
        let mut padded = Self::default();
        for Place { name, columns, bytes, .. } in padding.places {
            let bytes = &buffer[bytes];
            match columns {
                Some(columns) => {
                    padded.matrix(name, columns, bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect());
                }
                None => padded.indices(name, bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect()),
            }
        }
        padded
    }
}

#[test]
fn capacities_keep_whole_tiles() {
    assert!((1..5000).all(|tiles| capacity(tiles) > tiles && capacity(16 * tiles) == 16 * capacity(tiles)));
}
