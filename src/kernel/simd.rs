//! Loops that use the processor's widest vectors, in a binary that runs on any.
//!
//! Rust never fuses or reorders floating-point operations, so every width gives the same bits.

/// Runs `body`, compiled for the widest vectors at hand. It and what it calls must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn widest<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn avx512<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        #[target_feature(enable = "avx2")]
        fn avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        use std::is_x86_feature_detected as has;
        if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
            // SAFETY: the processor has these features.
            return unsafe { avx512(body) };
        }
        if has!("avx2") {
            // SAFETY: the processor has this feature.
            return unsafe { avx2(body) };
        }
    }
    body()
}

/// `e^x` for `x ≤ 0`, to a few units in the last place, and 0 below `e^-700`. Unlike `f64::exp`, it vectorises.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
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

/// The dot product, added up in lanes.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_agrees_with_the_standard_library() {
        for x in (0..70_000).map(|step| f64::from(step) * -0.009_999) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-15, "{x}");
        }
        assert_eq!([0.0, -701.0, -1e300, f64::NEG_INFINITY].map(super::exp), [1.0, 0.0, 0.0, 0.0]);
    }
}
