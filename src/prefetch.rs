//! Asks for memory ahead of its use. On data that outgrows the cache, waiting for memory is most of the time.

/// Graphs of fewer nodes stay in the cache, where asking would only cost.
pub const FROM_NODES: usize = 1 << 16;

/// Beyond this many links of one node, the processor finds enough to ask for by itself.
pub const MOST_LINKS: usize = 48;

/// A hint that changes no result. The index need not be in range.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: u32) {
    let _address = values.as_ptr().wrapping_add(index as usize);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
