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

/// The dot product, added up in lanes.
#[inline(always)]
pub(crate) fn dot<T: Copy + Into<f64>>(a: &[f64], b: &[T]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            sums[lane] += a[lane] * b[lane].into();
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, &b)| a * b.into()).sum::<f64>()
}
