//! A flood of plain tasks in a pool that also has tasks with options, against a flood alone.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use ebbpool::Priority;

use crate::machine::workers;
use crate::pools::{Ebbpool, KeyedPool, Pool, Scheduler};
use crate::steps::burst::{flood, flood_into, option};
use crate::steps::setup::{started, usual_pool};
use crate::steps::tasks::{anonymous, tiny};
use crate::tally;
use crate::workload::{Sample, Workload};

const WAITING_FOR_KEY: u64 = 10;
const TIMERS: u64 = 1000;

pub fn workloads() -> Vec<Workload> {
    vec![
        option("beside-blocked-key", "plain tasks beside a blocked key", beside_blocked_key),
        option("beside-timers", "plain tasks beside 1,000 pending timers", beside_timers),
        option("beside-priority", "one task in 100 has a high priority", beside_priority),
    ]
}

fn beside_blocked_key() -> Sample {
    const KEY: u64 = 7;
    // One more thread, for the task that blocks. The flood then has as many as a flood alone.
    let pool = started(Ebbpool::unbounded, workers() + 1);
    let barrier = Arc::new(Barrier::new(2));
    let in_task = Arc::clone(&barrier);
    pool.execute_with_key(KEY, move || {
        in_task.wait();
        in_task.wait();
    });
    barrier.wait();
    (0..WAITING_FOR_KEY).for_each(|_| pool.execute_with_key(KEY, anonymous()));

    let sample = flood_into(&pool);
    tally::check().expect("no task of the blocked key has run");
    tally::expect_anonymous(WAITING_FOR_KEY);
    barrier.wait();
    tally::wait();
    sample
}

fn beside_timers() -> Sample {
    let pool: Ebbpool = usual_pool();
    let set = |index| pool.schedule(Duration::from_secs(3600 + index), anonymous());
    let timers: Vec<_> = (0..TIMERS).map(set).collect();
    let sample = flood_into(&pool);
    timers.into_iter().for_each(Ebbpool::cancel);
    sample
}

fn beside_priority() -> Sample {
    let pool: Ebbpool = usual_pool();
    flood(|id| match id % 100 {
        0 => pool.0.task().priority(Priority::High).execute(tiny(id)).expect("the pool is running"),
        _ => pool.execute(tiny(id)),
    })
}
