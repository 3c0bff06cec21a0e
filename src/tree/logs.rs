//! Logarithms of whole volumes, from a table.

use std::sync::LazyLock;

const BITS: u32 = 12;
const SIZE: usize = 1 << BITS;

/// From `libm`, because a last digit that differed between platforms could change a tree.
static TABLE: LazyLock<[f64; SIZE + 1]> =
    LazyLock::new(|| std::array::from_fn(|value| libm::log2(value.max(1) as f64)));

#[derive(Clone, Copy)]
pub(super) struct Logs(&'static [f64; SIZE + 1]);

impl Default for Logs {
    fn default() -> Self {
        Self(&TABLE)
    }
}

impl Logs {
    /// log₂ of `volume`, and 0 for 0. Large volumes are interpolated, to within 1e-7: good for searching, not for
    /// reporting.
    #[inline]
    pub fn of(self, volume: u32) -> f64 {
        if (volume as usize) < SIZE {
            return self.0[volume as usize];
        }
        let shift = volume.ilog2() + 1 - BITS;
        let index = (volume >> shift) as usize % SIZE;
        let step = f64::from_bits(u64::from(1023 - shift) << 52);
        let fraction = f64::from(volume) * step - index as f64;
        f64::from(shift) + self.0[index] + fraction * (self.0[index + 1] - self.0[index])
    }

    /// log₂ of any positive `volume`, to full precision.
    #[inline]
    pub fn exact(self, volume: f64) -> f64 {
        let index = volume as usize;
        if index < SIZE && index as f64 == volume { self.0[index] } else { libm::log2(volume) }
    }
}
