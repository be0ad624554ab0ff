//! Asking the CPU for memory that will be needed soon.

/// Starts fetching a cache line for writing. It does not wait, and any address is allowed.
///
/// std has no stable function for this. On other CPUs than these two it does nothing.
#[inline(always)]
pub(crate) fn prefetch<T>(_address: *const T) {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    // SAFETY: a prefetch is a hint. It changes no memory, and cannot fault.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetchw [{}]", in(reg) _address, options(nostack, preserves_flags, readonly));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) _address, options(nostack, preserves_flags, readonly));
    }
}
