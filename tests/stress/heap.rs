//! An allocator that knows how much is allocated, and in which round.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Rounds that are this far apart share an account.
const ACCOUNTS: usize = 1 << 20;
/// The account for what is allocated outside the rounds.
const NO_ROUND: usize = ACCOUNTS;

static TOTAL: AtomicUsize = AtomicUsize::new(0);
static BYTES: [AtomicUsize; ACCOUNTS + 1] = [const { AtomicUsize::new(0) }; ACCOUNTS + 1];
static CURRENT: AtomicUsize = AtomicUsize::new(NO_ROUND);

fn account_of(round: u64) -> usize {
    (round % ACCOUNTS as u64) as usize
}

/// Charges this round for what any thread but the main one allocates during `play`.
pub fn charge<T>(round: u64, play: impl FnOnce() -> T) -> T {
    CURRENT.store(account_of(round), Relaxed);
    let result = play();
    CURRENT.store(NO_ROUND, Relaxed);
    result
}

pub fn total() -> usize {
    TOTAL.load(Relaxed)
}

pub fn left_by(round: u64) -> usize {
    BYTES[account_of(round)].load(Relaxed)
}

/// The main thread is the test harness's, and may allocate at any time. It is the first to allocate.
fn is_main_thread() -> bool {
    // The OS is asked, since std's thread-locals may allocate.
    #[cfg(unix)]
    unsafe extern "C" {
        #[link_name = "pthread_self"]
        safe fn thread_id() -> usize;
    }
    #[cfg(windows)]
    unsafe extern "system" {
        #[link_name = "GetCurrentThreadId"]
        safe fn thread_id() -> u32;
    }
    static MAIN: AtomicU64 = AtomicU64::new(0);
    let id = thread_id() as u64;
    if MAIN.load(Relaxed) == 0 {
        MAIN.store(id, Relaxed);
    }
    MAIN.load(Relaxed) == id
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The layout with an account's number in front, and where the caller's part begins.
fn with_account(layout: Layout) -> Option<(Layout, usize)> {
    Layout::new::<usize>().extend(layout).ok()
}

// SAFETY: `System` does the work, `extend` aligns the caller's part, and the counts cannot unwind.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some((whole, offset)) = with_account(layout) else { return std::ptr::null_mut() };
        // SAFETY: the size is not zero.
        let block = unsafe { System.alloc(whole) };
        if block.is_null() {
            return block;
        }
        let account = if is_main_thread() { NO_ROUND } else { CURRENT.load(Relaxed) };
        BYTES[account].fetch_add(layout.size(), Relaxed);
        TOTAL.fetch_add(layout.size(), Relaxed);
        // SAFETY: the block begins with room for a `usize`, and `offset` is inside it.
        unsafe {
            block.cast::<usize>().write(account);
            block.add(offset)
        }
    }

    unsafe fn dealloc(&self, part: *mut u8, layout: Layout) {
        // SAFETY: `alloc` gave `part` for this same layout, so this undoes its steps.
        unsafe {
            let (whole, offset) = with_account(layout).unwrap_unchecked();
            let block = part.sub(offset);
            BYTES[block.cast::<usize>().read()].fetch_sub(layout.size(), Relaxed);
            TOTAL.fetch_sub(layout.size(), Relaxed);
            System.dealloc(block, whole);
        }
    }
}
