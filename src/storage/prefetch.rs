//! Asking the CPU for memory that will be needed soon.
//!
//! A task's memory goes back and forth between the submitter's CPU and the worker's. Fetching a cache
//! line from another CPU takes longer than a whole tiny task, unless it is asked for early.

const CACHE_LINE: usize = 64;

/// Starts fetching `bytes` from `address` on, for writing. It does not wait, and any address is allowed.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T, bytes: usize) {
    let mut offset = 0;
    while offset < bytes {
        prefetch_line(address.cast::<u8>().wrapping_add(offset));
        offset += CACHE_LINE;
    }
    prefetch_line(address.cast::<u8>().wrapping_add(bytes - 1));
}

/// std has no stable function for this. On other CPUs it does nothing.
#[inline(always)]
fn prefetch_line(_address: *const u8) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch is a hint. It changes no memory, and cannot fault.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _address, options(nostack, preserves_flags, readonly));
    }
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) _address, options(nostack, preserves_flags, readonly));
    }
}
