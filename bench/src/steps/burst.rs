//! Submitting tasks as fast as possible. A flood is a series of such bursts.

use std::ops::Range;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use super::setup::usual_pool;
use super::tasks::tiny;
use super::timing::{SAMPLE_TIME, nanos_per_item, repeat_for};
use crate::pools::Pool;
use crate::tally;
use crate::workload::{EBBPOOL, PLAIN, Sample, Workload};

/// The tasks in each burst.
pub const BURST: u64 = 200_000;

/// The time from the first submit until the last task has run. The caller is one of the producers.
fn burst(producers: u64, ids: Range<u64>, execute: impl Fn(u64) + Sync) -> Duration {
    let ready = Barrier::new(producers as usize);
    let boundary = |producer| ids.start + (ids.end - ids.start) * producer / producers;
    let produce = |producer| {
        ready.wait();
        let start = Instant::now();
        (boundary(producer)..boundary(producer + 1)).for_each(&execute);
        start
    };
    let start = thread::scope(|scope| {
        let spawn = |producer| scope.spawn(move || produce(producer));
        let others: Vec<_> = (1..producers).map(spawn).collect();
        let mine = produce(0);
        let theirs = others.into_iter().map(|other| other.join().unwrap());
        theirs.fold(mine, Instant::min)
    });
    tally::wait();
    start.elapsed()
}

/// The mean time for a task, over some bursts. A small burst comes first, as a warm-up.
pub fn flood_from(producers: u64, execute: impl Fn(u64) + Sync) -> Sample {
    let burst = |tasks| burst(producers, tally::new_ids(tasks), &execute);
    burst(BURST / 10);
    vec![nanos_per_item(&repeat_for(SAMPLE_TIME, || burst(BURST)), BURST)]
}

/// A flood from one producer, which calls `execute` with the id of each task.
pub fn flood(execute: impl Fn(u64) + Sync) -> Sample {
    flood_from(1, execute)
}

/// A flood of the usual task.
pub fn flood_into(pool: &impl Pool) -> Sample {
    flood(|id| pool.execute(tiny(id)))
}

/// A workload that compares ebbpool's flood with an option to its plain flood.
pub fn option(name: &'static str, about: &str, measure: fn() -> Sample) -> Workload {
    Workload::per_task(name, about)
        .entry(EBBPOOL, measure)
        .entry(PLAIN, || flood_into(&usual_pool()))
}
