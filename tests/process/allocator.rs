//! A global allocator that counts for the threads that ask, and so leaves the test harness out.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize, Ordering::Relaxed};

thread_local!(static COUNTED: Cell<bool> = const { Cell::new(false) });

static EVERY_THREAD: AtomicBool = AtomicBool::new(false);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static HELD: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to `System` unchanged, and the counting neither allocates nor panics.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_counted() {
            let size = layout.size() as isize;
            ALLOCATIONS.fetch_add(1, Relaxed);
            PEAK.fetch_max(HELD.fetch_add(size, Relaxed).wrapping_add(size), Relaxed);
        }
        // SAFETY: the caller keeps the contract of `alloc`.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_counted() {
            HELD.fetch_sub(layout.size() as isize, Relaxed);
        }
        // SAFETY: the block came from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

fn is_counted() -> bool {
    COUNTED.get() || EVERY_THREAD.load(Relaxed)
}

pub fn count_every_thread() {
    EVERY_THREAD.store(true, Relaxed);
}

pub fn count_this_thread() {
    COUNTED.set(true);
}

/// What the counted threads did. Bytes are relative to the start of the measurement.
#[derive(Debug)]
pub struct Usage {
    pub allocations: usize,
    pub peak_bytes: isize,
    pub kept_bytes: isize,
}

/// The bytes that counted threads hold now.
pub fn held_bytes() -> isize {
    HELD.load(Relaxed)
}

pub fn measure(work: impl FnOnce()) -> Usage {
    count_this_thread();
    ALLOCATIONS.store(0, Relaxed);
    HELD.store(0, Relaxed);
    PEAK.store(0, Relaxed);
    work();
    Usage {
        allocations: ALLOCATIONS.load(Relaxed),
        peak_bytes: PEAK.load(Relaxed),
        kept_bytes: HELD.load(Relaxed),
    }
}
