//! The thread that reads the load exists only when it is needed, and sleeps when the pool is idle.

use std::fs;

use ebbpool::Pool;

use crate::support::procfs::threads_named;
use crate::support::*;

/// How often the thread with this name has gone to sleep.
fn sleeps_of(name: &str) -> u64 {
    let statuses = fs::read_dir("/proc/self/task").unwrap();
    let mut statuses =
        statuses.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let status = statuses.find(|status| status.starts_with(&format!("Name:\t{name}\n"))).unwrap();
    let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    count.unwrap().trim().parse().unwrap()
}

#[test]
fn an_idle_pool_stops_its_ticks_and_a_task_starts_them() {
    watched(|| {
        let pool = Pool::auto(8).name("tick").build().unwrap();
        until("the thread has its name", || threads_named("tick-sizing") == 1);
        for _ in 0..2 {
            until("the ticks stop", || {
                let before = sleeps_of("tick-sizing");
                !holds_within(20 * BRIEF, || sleeps_of("tick-sizing") != before)
            });
            let (before, gate) = (sleeps_of("tick-sizing"), occupy(&pool, 1));
            until("it ticks again", || sleeps_of("tick-sizing") > before + 5);
            gate.open();
        }
        drop(pool);
        until("the thread has gone", || threads_named("tick-") == 0);
    });
}
