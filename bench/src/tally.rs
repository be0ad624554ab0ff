//! The check that every task ran exactly once.
//!
//! A workload takes a new id for each task, and the task records it. Each thread keeps a count and a
//! checksum on a cache line of its own: a shared counter would cost as much as the fastest pools do.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use crossbeam_utils::CachePadded;

/// Written only by its own thread.
#[derive(Default)]
struct Tally {
    count: AtomicU64,
    checksum: AtomicU64,
}

static TALLIES: Mutex<Vec<&Tally>> = Mutex::new(Vec::new());
static EXPECTED: AtomicU64 = AtomicU64::new(0);
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

thread_local! {
    static MINE: &'static Tally = {
        let tally: &CachePadded<Tally> = Box::leak(Box::default());
        TALLIES.lock().unwrap().push(tally);
        tally
    };
}

/// Ids for that many tasks, each of which must now run.
pub fn new_ids(tasks: u64) -> Range<u64> {
    EXPECTED.fetch_add(tasks, Relaxed);
    let first = NEXT_ID.fetch_add(tasks, Relaxed);
    first..first + tasks
}

/// Notes that a task ran, and returns its id.
#[inline]
pub fn record(id: u64) -> u64 {
    MINE.with(|Tally { count, checksum }| {
        checksum.store(checksum.load(Relaxed).wrapping_add(hash(id)), Relaxed);
        count.store(count.load(Relaxed) + 1, Release);
    });
    id
}

/// Not linear, so that running tasks 1 and 4 twice does not make up for losing 2 and 3.
#[inline]
fn hash(id: u64) -> u64 {
    let spread = id.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (spread ^ (spread >> 32)).wrapping_mul(spread)
}

/// How many tasks each thread has run. A thread keeps its index.
pub fn counts() -> Vec<u64> {
    let tallies = TALLIES.lock().unwrap();
    tallies.iter().map(|t| t.count.load(Acquire)).collect()
}

/// Waits for every expected task. It sleeps between checks, to leave the cores to the workers.
pub fn wait() {
    wait_in_steps(Duration::from_micros(20));
}

pub fn wait_in_steps(step: Duration) {
    while counts().iter().sum::<u64>() < EXPECTED.load(Relaxed) {
        thread::sleep(step);
    }
}

/// Fails unless the tasks that ran are the ones expected.
pub fn check() -> Result<()> {
    let (ran, expected) = (counts().iter().sum::<u64>(), EXPECTED.load(Relaxed));
    ensure!(ran == expected, "{ran} tasks ran, not {expected}");
    let tallies = TALLIES.lock().unwrap();
    let recorded = tallies.iter().map(|tally| tally.checksum.load(Relaxed));
    let given = (1..NEXT_ID.load(Relaxed)).map(hash);
    ensure!(
        recorded.fold(0, u64::wrapping_add) == given.fold(0, u64::wrapping_add),
        "some tasks ran twice, and as many never ran"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    // One test, since the tallies belong to the process.
    #[test]
    fn only_running_each_task_once_passes() {
        let failure = || check().unwrap_err().to_string();
        let record_elsewhere = |id| thread::spawn(move || record(id)).join().unwrap();

        new_ids(3).map(record_elsewhere).for_each(drop);
        let last = new_ids(1).start;
        assert_eq!(failure(), "3 tasks ran, not 4");
        record(last);
        check().unwrap();

        let first = new_ids(4).start;
        for offset in [0, 0, 3, 3] {
            record(first + offset);
        }
        assert_eq!(failure(), "some tasks ran twice, and as many never ran");
        record(first);
        assert_eq!(failure(), "9 tasks ran, not 8");
    }
}
