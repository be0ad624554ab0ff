//! A worker that joins a task is not woken for the tasks of others.

use std::fs;
use std::time::Duration;

use ebbpool::{Pool, Queue};

use crate::support::*;

const JOINERS: usize = 64;

/// How often this thread has gone to sleep.
fn sleeps() -> usize {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    count.unwrap().trim().parse().unwrap()
}

/// Each worker joins a task that `submit` makes. `release` lets those tasks run. It returns the mean sleeps.
fn sleeps_in_a_join(
    pool: &Pool,
    submit: fn(&ebbpool::SharedPool, usize) -> ebbpool::TaskHandle<()>,
    release: impl FnOnce(),
) -> usize {
    let joiner = |number| {
        let (shared, gate) = (pool.share(), Gate::new());
        let hold = gate.hold();
        let parent = pool.submit(move || {
            let (child, before) = (submit(&shared, number), sleeps());
            hold();
            child.join().unwrap();
            sleeps() - before
        });
        gate.reached_by(1);
        parent.unwrap()
    };
    let parents: Vec<_> = (0..JOINERS).map(joiner).collect();
    release();
    parents.into_iter().map(|parent| parent.join().unwrap()).sum::<usize>() / JOINERS
}

/// Long enough for every thread that was woken to sleep again.
fn pause() {
    std::thread::sleep(Duration::from_millis(1));
}

/// A wake-up for each task of the others would make it `JOINERS / 2` or more.
const FEW: usize = 10;

#[test]
fn the_end_of_a_keyed_task_wakes_one_joiner_of_that_key() {
    in_child(|| {
        let pool = Pool::fixed(JOINERS + 1).queue(Queue::Unbounded).build().unwrap();
        let gate = occupy_key(&pool, 0);
        let submit = |pool: &ebbpool::SharedPool, _| pool.task().key(0).submit(pause).unwrap();
        let sleeps = sleeps_in_a_join(&pool, submit, || gate.open());
        assert!(sleeps < FEW, "{sleeps} sleeps");
    });
}

#[test]
fn a_delayed_task_that_falls_due_wakes_only_its_own_joiner() {
    in_child(|| {
        let pool = Pool::fixed(JOINERS).build().unwrap();
        let submit = |pool: &ebbpool::SharedPool, number| {
            let delay = Duration::from_millis(200 + 2 * number as u64);
            pool.task().delay(delay).submit(do_nothing).unwrap()
        };
        let sleeps = sleeps_in_a_join(&pool, submit, do_nothing);
        assert!(sleeps < FEW, "{sleeps} sleeps");
    });
}
