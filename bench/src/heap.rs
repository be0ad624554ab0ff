//! Counts the bytes on the heap, but only once asked to, so that timed workloads share no counter.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

use crossbeam_utils::CachePadded;

// Padded, or every allocation would miss the cache when a pool wrote to a static beside it.
static COUNTING: CachePadded<AtomicBool> = CachePadded::new(AtomicBool::new(false));
static GROWTH: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

pub fn start_counting() {
    COUNTING.store(true, Relaxed);
}

/// The bytes allocated, less the bytes freed, since counting started.
pub fn growth() -> f64 {
    GROWTH.load(Relaxed) as f64
}

/// The most that the heap grew at any moment of `work`.
pub fn peak_during(work: impl FnOnce()) -> f64 {
    start_counting();
    let before = GROWTH.load(Relaxed);
    PEAK.store(before, Relaxed);
    work();
    (PEAK.load(Relaxed) - before) as f64
}

#[inline]
fn count(bytes: isize) {
    if COUNTING.load(Relaxed) {
        let growth = GROWTH.fetch_add(bytes, Relaxed) + bytes;
        if growth > PEAK.load(Relaxed) {
            PEAK.fetch_max(growth, Relaxed);
        }
    }
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes unchanged to `System`, and counting neither allocates nor panics.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: the caller upholds the same contract, and the block came from `System`.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller upholds the same contract, and the block came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}
