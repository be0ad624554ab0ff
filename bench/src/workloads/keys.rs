//! A million tasks, each with a key of its own, all queued at once.

use std::thread;
use std::time::Instant;

use super::Workload;
use super::memory::SETTLE;
use super::steps::{held_pool, nanos_per_task, tiny};
use crate::pools::{Ebbpool, Pool};
use crate::runner::Sample;
use crate::target::Target::AtMost;
use crate::{heap, tally};

const KEYS: u64 = 1_000_000;

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("keys-time", "queue a million distinct keys, then run them")
            .metric("ns a task", &[])
            .rounds_at_most(3)
            .entry(Ebbpool::NAME, time),
        Workload::new("keys-memory", "a million distinct keys queued")
            .metric("bytes a task", &[])
            .metric("bytes a task kept", &[AtMost(1.0)])
            .rounds_at_most(1)
            .entry(Ebbpool::NAME, memory),
    ]
}

fn queue_keys(pool: &Ebbpool) {
    for id in tally::draw(KEYS) {
        pool.0.task().key(id).execute(tiny(id)).expect("the pool is running");
    }
}

fn time() -> Sample {
    let (pool, held) = held_pool();
    let start = Instant::now();
    queue_keys(&pool);
    held.release();
    vec![nanos_per_task(&[start.elapsed()], KEYS)]
}

fn memory() -> Sample {
    let (pool, held) = held_pool();
    heap::start_counting();
    queue_keys(&pool);
    let queued = heap::growth();
    held.release();
    thread::sleep(SETTLE);
    vec![queued / KEYS as f64, heap::growth().max(0.0) / KEYS as f64]
}
