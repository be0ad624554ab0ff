//! A round must leave no thread and no memory behind.

use std::{fmt, thread};

use ebbpool::{Queue, SharedPool};

use crate::heap;
use crate::plan::MOST_THREADS;
#[cfg(target_os = "linux")]
pub use crate::support::procfs::{threads_left, threads_named};
use crate::support::{PATIENCE, holds_within, sized};
use crate::watchdog::until;

/// The names of the pool that lasts the whole run, and of those that last one round.
pub const VETERAN: &str = "vet";
pub const PASSING: &str = "pass";

/// Room for what the lasting pool keeps for reuse: its tables, and its threads' allocation caches.
const HEAP_ALLOWANCE: usize = 1 << 20;
/// Its workers, its timer with the 44 threads that serve that, its sizer and its watcher of slow tasks.
const VETERAN_THREADS: usize = MOST_THREADS + 47;

/// Only Linux is asked for its threads. Elsewhere the checks of them pass, but a thread that is left
/// still shows by the memory that it holds.
#[cfg(not(target_os = "linux"))]
pub fn threads_named(_prefix: &str) -> usize {
    0
}
#[cfg(not(target_os = "linux"))]
pub use threads_named as threads_left;

/// Runs `work`, and then empties the allocation cache of all but the lasting pool's threads. A thread
/// empties its own lists when it ends, and a pool empties the shared lists when it terminates.
pub fn leaving_no_cache<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let work_and_flush = || {
        let result = work();
        drop(sized(1, 1, Queue::HandOff).build().unwrap());
        result
    };
    thread::scope(|scope| scope.spawn(work_and_flush).join().unwrap())
}

/// Makes the crate allocate what it keeps for the life of the process, so that no round is charged.
/// That is one node in each of its maps: of the pools, and of the workers that wait for a pool.
fn fill_statics() {
    let [first, second] = [(); 2].map(|()| sized(1, 1, Queue::HandOff).build().unwrap());
    second.pause();
    let unstarted = second.submit(|| ()).unwrap();
    let waiter = first.submit(move || _ = unstarted.wait_timeout(crate::support::BRIEF));
    waiter.unwrap().join().unwrap();
}

pub struct Footprint {
    first: Reading,
    highest: Reading,
    /// The heap when the lasting pool last had no worker.
    at_rest: usize,
}

#[derive(Clone, Copy)]
struct Reading {
    heap: usize,
    threads: usize,
}

impl Footprint {
    pub fn new() -> Footprint {
        leaving_no_cache(fill_statics);
        let first = Reading { threads: threads_named(""), heap: heap::total() };
        Footprint { first, highest: first, at_rest: first.heap }
    }

    /// Call it between rounds. It waits, because a thread may be on its way out, with what it holds.
    pub fn check(&mut self) {
        let (first, mut now) = (self.first, self.first);
        until("the round's threads have ended", || {
            let veteran = threads_named(VETERAN);
            now.threads = threads_named("");
            veteran <= VETERAN_THREADS && now.threads <= first.threads + veteran
        });
        until("the round's memory is freed", || {
            now.heap = heap::total();
            now.heap <= first.heap + HEAP_ALLOWANCE
        });
        self.highest.heap = self.highest.heap.max(now.heap);
        self.highest.threads = self.highest.threads.max(now.threads);
    }

    /// Retires the lasting pool's workers and reads the heap, so that their caches hide no growth.
    pub fn measure_at_rest(&mut self, veteran: &SharedPool) {
        leaving_no_cache(|| {
            let before = veteran.snapshot();
            veteran.set_core_timeout(true);
            veteran.set_keep_alive(std::time::Duration::ZERO);
            until("the lasting pool's workers have retired", || veteran.stats().threads == 0);
            veteran.set_keep_alive(before.keep_alive);
            veteran.set_core_timeout(before.core_timeout);
        });
        self.at_rest = heap::total();
    }
}

/// Once every pool has gone, not one byte that a round allocated may be left. `seeds` has each round's.
pub fn check_nothing_is_left(seeds: impl Iterator<Item = u64> + Clone) {
    let leaks = || {
        let left = (0..).map(heap::left_by).zip(seeds.clone()).filter(|(bytes, _)| *bytes > 0);
        left.map(|(bytes, seed)| format!("{bytes} bytes from STRESS_ROUND={seed}"))
    };
    assert!(
        holds_within(PATIENCE, || leaks().next().is_none()),
        "{} rounds leaked. The first:\n{}",
        leaks().count(),
        leaks().take(10).collect::<Vec<_>>().join("\n")
    );
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Reading { heap, threads } = self.highest;
        write!(f, "{} KiB of heap at rest; ", self.at_rest >> 10)?;
        write!(f, "between rounds at most {} KiB and {threads} threads", heap >> 10)
    }
}
