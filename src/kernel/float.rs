//! The two precisions that kernel values come in.

use std::ops::Div;

pub(super) trait Float: Copy + Div<Output = Self> {
    fn nearest(value: f64) -> Self;

    /// `e^x` for `x ≤ 0`, to a few units in the last place, and 0 where it is negligible. Unlike the standard
    /// library's, it vectorises.
    fn quick_exp(self) -> Self;
}

impl Float for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn quick_exp(self) -> Self {
        let x = self;
        // Adding this rounds to a whole number, and leaves that number in the low bits.
        const ROUND: f64 = 1.5 * (1u64 << 52) as f64;
        // ln 2 in two parts, of which the first times a small whole number is exact.
        const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
        const TAYLOR: [f64; 13] = {
            let (mut terms, mut power) = ([1.0; 13], 1);
            while power < terms.len() {
                terms[power] = terms[power - 1] / power as f64;
                power += 1;
            }
            terms
        };
        let shifted = x * std::f64::consts::LOG2_E + ROUND;
        let twos = shifted - ROUND;
        let r = x - twos * LN_2[0] - twos * LN_2[1];
        let [c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12] = TAYLOR;
        let r2 = r * r;
        let even = c2 + r2 * (c4 + r2 * (c6 + r2 * (c8 + r2 * (c10 + r2 * c12))));
        let odd = c1 + r2 * (c3 + r2 * (c5 + r2 * (c7 + r2 * (c9 + r2 * c11))));
        let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
        if x < -700.0 { 0.0 } else { (c0 + (r * odd + r2 * even)) * scale }
    }
}

impl Float for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as f32
    }

    /// The same steps, with half the terms.
    #[inline(always)]
    fn quick_exp(self) -> Self {
        const ROUND: f32 = 1.5 * (1 << 23) as f32;
        const LN_2: [f32; 2] = [0.693_359_4, -2.121_944_4e-4];
        let shifted = self * std::f32::consts::LOG2_E + ROUND;
        let twos = shifted - ROUND;
        let r = self - twos * LN_2[0] - twos * LN_2[1];
        let r2 = r * r;
        let even = 0.5 + r2 * (1.0 / 24.0 + r2 * (1.0 / 720.0));
        let odd = 1.0 + r2 * (1.0 / 6.0 + r2 * (1.0 / 120.0));
        let scale = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
        if self < -60.0 { 0.0 } else { (1.0 + (r * odd + r2 * even)) * scale }
    }
}

#[cfg(test)]
mod tests {
    use super::Float;

    #[test]
    fn exp_agrees_with_the_standard_library() {
        for x in (0..70_000).map(|step| f64::from(step) * -0.009_999) {
            assert!((Float::quick_exp(x) / x.exp() - 1.0).abs() < 1e-15, "{x}");
            let x = x as f32 / 12.0;
            assert!((Float::quick_exp(x) / x.exp() - 1.0).abs() < 4e-7, "{x}");
        }
        assert_eq!([0.0, -701.0, -1e300, f64::NEG_INFINITY].map(Float::quick_exp), [1.0, 0.0, 0.0, 0.0]);
        assert_eq!([0.0, -61.0, -1e30, f32::NEG_INFINITY].map(Float::quick_exp), [1.0, 0.0, 0.0, 0.0]);
    }
}
