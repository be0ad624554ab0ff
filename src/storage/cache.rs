//! A cache of small allocations.
//!
//! A pool allocates on one thread and frees on another. That is the slow case for most allocators:
//! it costs several times as much as all the rest of a task. So freed memory is kept here for reuse.
//!
//! Each thread has a short list of free allocations for each size, which it uses with no lock. A
//! thread whose list is full moves a batch to a shared list. A thread whose list is empty takes a
//! batch from there. Both kinds of list are bounded, and what does not fit goes back to the allocator.
//!
//! An allocation is in one list at most, and it passes between threads only through a mutex.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::mem;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::sync::{CachePadded, Parker, Time};

/// Sizes are rounded up to a multiple of this. Each multiple is one size class.
const STEP: usize = 32;
const CLASSES: usize = 16;
const ALIGN: usize = 16;
/// How many allocations move to or from a shared list at once. A thread keeps twice this at most.
const BATCH: usize = 32;
/// What a shared list may hold, and what workers may put in it, since they empty it when a burst is over.
const MAX_BYTES: usize = 80 << 10;
const MAX_BYTES_FROM_WORKERS: usize = 4 << 20;
/// A worker that finds this much in a shared list is in a burst.
const BURST_BYTES: usize = 16 << 10;
/// A burst is over when no worker has filled a batch for this long.
const BURST_GAP: Duration = Duration::from_millis(50);

/// Loom and the sanitizers must see each free, or they could not report a use after it. `scripts/sanitize`
/// checks the cache itself in a run of its own.
const ENABLED: bool = !cfg!(any(ebbpool_loom, ebbpool_no_cache));

/// An unused allocation, with the layout of the size class whose list holds it.
struct Unused(NonNull<u8>);

// SAFETY: it is plain memory that nothing else points to.
unsafe impl Send for Unused {}

static SHARED: [CachePadded<Mutex<Vec<Unused>>>; CLASSES] =
    [const { CachePadded::new(Mutex::new(Vec::new())) }; CLASSES];

/// How many batches workers have stored in this burst. It is 0 outside a burst.
static BATCHES_IN_BURST: AtomicUsize = AtomicUsize::new(0);

struct ThreadLists([Vec<Unused>; CLASSES]);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
    static LISTS: RefCell<ThreadLists> =
        const { RefCell::new(ThreadLists([const { Vec::new() }; CLASSES])) };
}

/// The size class for a layout, unless it is too large or too strictly aligned for the cache.
const fn class_of(layout: Layout) -> Option<usize> {
    let class = (layout.size() - 1) / STEP;
    if ENABLED && class < CLASSES && layout.align() <= ALIGN { Some(class) } else { None }
}

fn layout_of(class: usize) -> Layout {
    Layout::from_size_align((class + 1) * STEP, ALIGN).expect("the size is small")
}

/// Memory for `layout`, whose size must not be zero.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn allocate(layout: Layout) -> NonNull<u8> {
    assert!(layout.size() > 0);
    let Some(class) = class_of(layout) else { return allocate_new(layout) };
    let reused = LISTS.try_with(|lists| {
        let list = &mut lists.borrow_mut().0[class];
        if list.is_empty() {
            take_batch(class, list);
        }
        list.pop()
    });
    match reused {
        Ok(Some(unused)) => unused.0,
        _ => allocate_new(layout_of(class)),
    }
}

/// # Safety
/// The memory came from [`allocate`] with this layout, and is not used again.
#[inline]
pub(super) unsafe fn free(memory: NonNull<u8>, layout: Layout) {
    let Some(class) = class_of(layout) else {
        // SAFETY: with no class, `allocate` passed this same layout to the allocator.
        return unsafe { alloc::dealloc(memory.as_ptr(), layout) };
    };
    let kept = LISTS.try_with(|lists| {
        let list = &mut lists.borrow_mut().0[class];
        if list.len() == 2 * BATCH {
            give_batch(class, list);
        }
        list.push(Unused(memory));
    });
    // The thread is ending, and its lists are gone.
    if kept.is_err() {
        release(class, Unused(memory));
    }
}

/// Returns the memory in the shared lists to the allocator.
#[cold]
pub(crate) fn free_shared_cache() {
    BATCHES_IN_BURST.store(0, Relaxed);
    for class in 0..CLASSES {
        let list = mem::take(&mut *lock(class));
        list.into_iter().for_each(|unused| release(class, unused));
    }
}

/// Runs a worker's loop, which must sleep through [`sleep_and_trim_cache`]. What it frees may go
/// beyond the usual limit of the shared lists, since it will empty them.
pub(crate) fn keep_burst_in_cache(work: impl FnOnce()) {
    let was_worker = IS_WORKER.replace(true);
    work();
    IS_WORKER.set(was_worker);
    if BATCHES_IN_BURST.load(Relaxed) > 0 {
        free_shared_cache();
    }
}

/// Parks a worker. If a burst ends meanwhile, it gives back that burst's memory.
pub(crate) fn sleep_and_trim_cache(parker: &Parker, deadline: Time) {
    let batches = BATCHES_IN_BURST.load(Relaxed);
    if batches > 0 {
        if parker.park_until(deadline.min(Time::after(BURST_GAP))) {
            return;
        }
        // If the burst goes on, a worker that is still in it will do this later.
        if BATCHES_IN_BURST.load(Relaxed) == batches {
            free_shared_cache();
        }
    }
    parker.park_until(deadline);
}

#[inline(never)]
fn allocate_new(layout: Layout) -> NonNull<u8> {
    // SAFETY: `allocate` has checked that the size is not zero.
    NonNull::new(unsafe { alloc::alloc(layout) })
        .unwrap_or_else(|| alloc::handle_alloc_error(layout))
}

fn release(class: usize, unused: Unused) {
    // SAFETY: each allocation of a class has that class's layout, and this one is unused.
    unsafe { alloc::dealloc(unused.0.as_ptr(), layout_of(class)) }
}

fn lock(class: usize) -> MutexGuard<'static, Vec<Unused>> {
    SHARED[class].lock().unwrap_or_else(PoisonError::into_inner)
}

#[cold]
fn take_batch(class: usize, list: &mut Vec<Unused>) {
    let mut shared = lock(class);
    let rest = shared.len().saturating_sub(BATCH);
    list.extend(shared.drain(rest..));
}

#[cold]
fn give_batch(class: usize, list: &mut Vec<Unused>) {
    let mut shared = lock(class);
    let bytes = (shared.len() + BATCH) * layout_of(class).size();
    if bytes <= if IS_WORKER.get() { MAX_BYTES_FROM_WORKERS } else { MAX_BYTES } {
        if IS_WORKER.get() && (bytes > BURST_BYTES || BATCHES_IN_BURST.load(Relaxed) > 0) {
            BATCHES_IN_BURST.fetch_add(1, Relaxed);
        }
        shared.extend(list.drain(..BATCH));
    } else {
        drop(shared);
        list.drain(..BATCH).for_each(|unused| release(class, unused));
    }
}

impl Drop for ThreadLists {
    fn drop(&mut self) {
        for (class, list) in self.0.iter_mut().enumerate() {
            list.drain(..).for_each(|unused| release(class, unused));
        }
    }
}
