//! The search's random numbers. They start afresh for each graph, so a tree depends on nothing but its graph.

use super::logs::Logs;

/// A linear congruential generator, written out because stored trees must not change with a library's version.
#[derive(Clone, Copy, Default)]
pub(super) struct Random(u64);

impl Random {
    /// Seeds that are close together give unrelated numbers.
    #[inline]
    pub fn seeded(seed: u64) -> Self {
        let spread = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(spread ^ spread >> 32)
    }

    /// Twelve random bits.
    #[inline]
    fn next(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 52) as u32
    }

    /// Uniform from 0 to 1.
    #[inline]
    pub fn uniform(&mut self) -> f32 {
        self.next() as f32 / 4096.0
    }

    /// Exponential, with a median of 1.
    #[inline]
    pub fn exponential(&mut self, logs: Logs) -> f64 {
        12.0 - logs.of(self.next())
    }
}
