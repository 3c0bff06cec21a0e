//! Products of matrices that fit in the first-level cache, on processors with AVX2.
//!
//! A general routine first copies its operands into a layout of its own, which at this size takes half as long again
//! as the arithmetic. This reads them where they lie.

/// The lengths of a product: `rows` × `inner` times `inner` × `columns`.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub rows: usize,
    pub inner: usize,
    pub columns: usize,
    /// Whether the left factor is stored as its transpose.
    pub transposed: bool,
    /// Whether the product is added to its destination, or replaces it.
    pub adds: bool,
}

pub(super) fn is_supported() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Product {
    pub fn compute(self, left: &[f32], right: &[f32], out: &mut [f32]) {
        let Self { rows, inner, columns, .. } = self;
        assert!(
            is_supported() && [left.len(), right.len(), out.len()] == [rows * inner, inner * columns, rows * columns]
        );
        // SAFETY: both are as just asserted.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            avx2::compute(self, left.as_ptr(), right.as_ptr(), out.as_mut_ptr());
        }
    }
}

/// All of this needs AVX2 and FMA, and pointers to matrices of the product's lengths.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::Product;

    /// A block is this many rows of two vectors, whose sums are just enough to keep both multipliers busy.
    const HEIGHT: usize = 4;
    const WIDTH: usize = 16;

    /// Reading through these is unaligned access without the checks that quarter its speed under debug assertions.
    #[repr(C, packed)]
    struct Unaligned(__m256);
    #[repr(C, packed)]
    struct Single(f32);

    #[target_feature(enable = "avx2,fma")]
    pub unsafe fn compute(product: Product, left: *const f32, right: *const f32, out: *mut f32) {
        for column in (0..product.columns).step_by(WIDTH) {
            let (right, out, width) = (right.wrapping_add(column), out.wrapping_add(column), product.columns - column);
            // SAFETY: the strip's columns are within the matrices.
            unsafe {
                if width >= WIDTH {
                    strip::<true>(product, width, left, right, out);
                } else {
                    strip::<false>(product, width, left, right, out);
                }
            }
        }
    }

    /// The first `WIDTH` columns if the strip is `WHOLE`, and otherwise the first `width`.
    #[target_feature(enable = "avx2,fma")]
    unsafe fn strip<const WHOLE: bool>(
        product: Product,
        width: usize,
        left: *const f32,
        right: *const f32,
        out: *mut f32,
    ) {
        let Product { rows, inner, columns, transposed, adds } = product;
        let (row_stride, step_stride) = if transposed { (1, rows) } else { (inner, 1) };
        let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        let masks = [0, 8].map(|first| _mm256_cmpgt_epi32(_mm256_set1_epi32(width as i32 - first), lanes));
        // SAFETY, here and below: only the strip's own columns of existing rows are touched.
        let load = |row: *const f32| unsafe {
            let rest = row.wrapping_add(8);
            if WHOLE {
                [(*row.cast::<Unaligned>()).0, (*rest.cast::<Unaligned>()).0]
            } else {
                [_mm256_maskload_ps(row, masks[0]), _mm256_maskload_ps(rest, masks[1])]
            }
        };
        for first in (0..rows).step_by(HEIGHT) {
            // Past the last row, a block computes that one again.
            let mut sums = [[_mm256_setzero_ps(); 2]; HEIGHT];
            let (mut lefts, mut outs) = ([left; HEIGHT], [out; HEIGHT]);
            for at in 0..HEIGHT {
                let row = (first + at).min(rows - 1);
                (lefts[at], outs[at]) = (left.wrapping_add(row * row_stride), out.wrapping_add(row * columns));
                if adds {
                    sums[at] = load(outs[at]);
                }
            }
            let (mut offset, mut right) = (0usize, right);
            for _ in 0..inner {
                let [low, high] = load(right);
                for at in 0..HEIGHT {
                    let factor = _mm256_set1_ps(unsafe { (*lefts[at].wrapping_add(offset).cast::<Single>()).0 });
                    sums[at] = [_mm256_fmadd_ps(factor, low, sums[at][0]), _mm256_fmadd_ps(factor, high, sums[at][1])];
                }
                (offset, right) = (offset.wrapping_add(step_stride), right.wrapping_add(columns));
            }
            for at in 0..HEIGHT {
                for half in 0..2 {
                    let place = outs[at].wrapping_add(8 * half);
                    if WHOLE {
                        unsafe { (*place.cast::<Unaligned>()).0 = sums[at][half] };
                    } else {
                        unsafe { _mm256_maskstore_ps(place, masks[half], sums[at][half]) };
                    }
                }
            }
        }
    }
}
