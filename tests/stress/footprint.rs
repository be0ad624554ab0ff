//! Between rounds, the process's heap and threads must be back where they began.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::plan::MOST_THREADS;
#[cfg(target_os = "linux")]
pub use crate::support::procfs::threads_named;
use crate::support::until;

/// The names of the pool that lasts the whole run, and of those that last one round.
pub const VETERAN: &str = "vet";
pub const PASSING: &str = "pass";

/// Room for what is kept for reuse: the cache of small allocations, and the lasting pool's tables.
/// It does not grow with the length of the run, so a long one finds a small leak.
const HEAP_ALLOWANCE: usize = 1 << 20;
/// What may be left once every pool has gone.
const FINAL_HEAP_ALLOWANCE: usize = 32 << 10;
/// Its workers, its timer with the 44 threads that serve that, its sizer and its watcher of slow tasks.
const VETERAN_THREADS: usize = MOST_THREADS + 47;

#[cfg(not(target_os = "linux"))]
pub fn threads_named(_prefix: &str) -> usize {
    0
}

static HEAP: AtomicUsize = AtomicUsize::new(0);

struct Weighing;

#[global_allocator]
static ALLOCATOR: Weighing = Weighing;

// SAFETY: `System` does the work, and the count cannot unwind.
unsafe impl GlobalAlloc for Weighing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

pub struct Footprint {
    first: Reading,
    last: Reading,
    highest: Reading,
}

#[derive(Clone, Copy)]
struct Reading {
    heap: usize,
    threads: usize,
}

impl Reading {
    fn take() -> Reading {
        Reading { threads: threads_named(""), heap: HEAP.load(Relaxed) }
    }
}

impl Footprint {
    pub fn new() -> Footprint {
        let first = Reading::take();
        Footprint { first, last: first, highest: first }
    }

    pub fn report_what_is_left(&self, when: &str) {
        println!("{} bytes are left {when}", HEAP.load(Relaxed).saturating_sub(self.first.heap));
    }

    pub fn check_with_no_pool(&self) {
        self.report_what_is_left("in the end");
        until("the pools' memory is freed", || {
            HEAP.load(Relaxed) <= self.first.heap + FINAL_HEAP_ALLOWANCE
        });
    }

    /// It waits, because a thread may still be on its way out, with what it holds.
    pub fn check(&mut self) {
        let Footprint { first, last, highest } = self;
        until("the round's threads have ended", || {
            let veteran = threads_named(VETERAN);
            *last = Reading::take();
            veteran <= VETERAN_THREADS && last.threads <= first.threads + veteran
        });
        until("the round's memory is freed", || {
            last.heap = HEAP.load(Relaxed);
            last.heap <= first.heap + HEAP_ALLOWANCE
        });
        highest.heap = highest.heap.max(last.heap);
        highest.threads = highest.threads.max(last.threads);
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Footprint { last, highest, .. } = self;
        let (heap, highest_heap) = (last.heap >> 10, highest.heap >> 10);
        write!(f, "between rounds {heap} KiB of heap (at most {highest_heap})")?;
        write!(f, " and {} threads (at most {})", last.threads, highest.threads)
    }
}
