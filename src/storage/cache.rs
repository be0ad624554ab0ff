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
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::prefetch::prefetch;
use crate::sync::{CachePadded, Parker, Time};

/// Sizes are rounded up to a multiple of this. Each multiple is one size class.
const STEP: usize = 32;
const CLASSES: usize = 16;
const ALIGN: usize = 16;
/// How many allocations move to or from a shared list at once. A thread keeps twice this at most.
const BATCH: usize = 32;
/// What a shared list keeps for good: enough for a full queue of the default capacity.
const KEPT_COUNT: usize = 1280;
const KEPT_BYTES: usize = 192 << 10;
/// What workers may put in a shared list during a burst. It is trimmed when the burst is over.
const BURST_BYTES: usize = 4 << 20;
/// How long a worker must have slept for a burst to be over.
const BURST_GAP: Duration = Duration::from_millis(50);
/// Another CPU has usually used the memory last, so it is fetched this many allocations early.
const PREFETCH_DISTANCE: usize = 6;

/// Loom and the sanitizers must see each free, or they could not report a use after it.
const ENABLED: bool = !cfg!(any(ebbpool_loom, ebbpool_sanitize));

/// An unused allocation, with the layout of the size class whose list holds it.
struct Unused(NonNull<u8>);

// SAFETY: it is plain memory that nothing else points to.
unsafe impl Send for Unused {}

struct SharedList {
    list: Mutex<Vec<Unused>>,
    /// A hint that saves taking the lock of an empty list.
    is_empty: AtomicBool,
}

static SHARED: [CachePadded<SharedList>; CLASSES] = [const {
    CachePadded::new(SharedList { list: Mutex::new(Vec::new()), is_empty: AtomicBool::new(true) })
}; CLASSES];

/// Whether a shared list may hold more than it keeps for good.
static HAS_BURST: AtomicBool = AtomicBool::new(false);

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
        if let Some(later) = list.len().checked_sub(PREFETCH_DISTANCE + 1) {
            prefetch(list[later].0.as_ptr(), layout.size());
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
pub(crate) fn free_shared_cache() {
    trim(|_| 0);
}

/// Runs a worker's loop, which must sleep through [`sleep_and_trim_cache`]. What it frees may go
/// beyond the usual limit of the shared lists, since it will trim them.
pub(crate) fn keep_burst_in_cache(work: impl FnOnce()) {
    let was_worker = IS_WORKER.replace(true);
    work();
    IS_WORKER.set(was_worker);
    if HAS_BURST.load(Relaxed) {
        trim(kept_count);
    }
}

/// Parks a worker. If it sleeps for long after a burst, it gives back that burst's memory.
pub(crate) fn sleep_and_trim_cache(parker: &Parker, deadline: Time) {
    if !HAS_BURST.load(Relaxed) {
        return parker.park_until(deadline);
    }
    let burst_ends = Time::after(BURST_GAP);
    parker.park_until(deadline.min(burst_ends));
    if burst_ends.has_passed() {
        trim(kept_count);
    }
}

fn kept_count(class: usize) -> usize {
    KEPT_COUNT.min(KEPT_BYTES / layout_of(class).size())
}

#[cold]
fn trim(keep: fn(usize) -> usize) {
    HAS_BURST.store(false, Relaxed);
    for class in 0..CLASSES {
        let mut shared = lock(class);
        let keep = keep(class).min(shared.len());
        let extra = shared.split_off(keep);
        shared.shrink_to_fit();
        drop(shared);
        extra.into_iter().for_each(|unused| release(class, unused));
    }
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
    SHARED[class].list.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cold]
fn take_batch(class: usize, list: &mut Vec<Unused>) {
    if SHARED[class].is_empty.load(Relaxed) {
        return;
    }
    let mut shared = lock(class);
    let rest = shared.len().saturating_sub(BATCH);
    list.extend(shared.drain(rest..));
    SHARED[class].is_empty.store(rest == 0, Relaxed);
    drop(shared);

    for unused in list.iter().rev().take(PREFETCH_DISTANCE) {
        prefetch(unused.0.as_ptr(), layout_of(class).size());
    }
}

#[cold]
fn give_batch(class: usize, list: &mut Vec<Unused>) {
    let mut shared = lock(class);
    let fits = shared.len() + BATCH <= kept_count(class);
    if fits || (IS_WORKER.get() && shared.len() + BATCH <= BURST_BYTES / layout_of(class).size()) {
        if !fits && !HAS_BURST.load(Relaxed) {
            HAS_BURST.store(true, Relaxed);
        }
        shared.extend(list.drain(..BATCH));
        SHARED[class].is_empty.store(false, Relaxed);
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
