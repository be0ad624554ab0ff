//! The short cuts for a flood of tiny tasks: batches, and the searcher that stands by.

use ebbpool::{Pool, Queue};

use crate::support::*;

/// A pool whose one worker waits at the gate, in the third task of a row: the start of a flood.
fn flooded(capacity: usize) -> (Pool, Gate) {
    let ((pool, start), gate) = (busy(single(capacity)), Gate::new());
    set_up(|| {
        pool.execute(|| ()).unwrap();
        pool.execute(gate.hold()).unwrap();
        start.open();
    });
    (pool, gate)
}

/// Queues tasks behind a [`flooded`] pool's gate, where the worker knows of them.
fn queue_up<F: FnOnce() + Send + 'static>(pool: &Pool, tasks: usize, task: impl Fn() -> F) {
    set_up(|| (0..tasks).for_each(|_| pool.execute(task()).unwrap()));
    // Counting them brings the workers' end of the queue up to date.
    assert_eq!(set_up(|| pool.stats().queued), tasks);
}

#[test]
fn a_flood_against_push_and_wait_idle() {
    check(3, || {
        let ((pool, gate), runs) = (flooded(8), Tally::new());
        queue_up(&pool, 3, || runs.bumper());
        gate.open();
        pool.execute(runs.bumper()).unwrap();
        let handle = pool.submit(runs.bumper()).unwrap();
        pool.wait_idle();
        assert!(handle.is_finished());
        assert_eq!((runs.get(), pool.stats().completed), (5, 8));
        wind_up();
    });
}

#[test]
fn a_flood_against_a_blocked_submitter() {
    check(5, || {
        let ((pool, gate), next) = (flooded(3), Gate::new());
        queue_up(&pool, 3, || next.hold());
        gate.open();
        pool.execute(|| ()).unwrap();
        wind_up();
        next.open();
    });
}

#[test]
fn a_flood_against_pause() {
    race(4, &[0, 1, 2, 3], || {
        let ((pool, gate), log) = (flooded(8), Log::new());
        queue_up(&pool, 3, || log.writer('a'));
        gate.open();
        pool.pause();
        let queued = pool.stats().queued;
        wind_up();
        let_others_run();
        assert_eq!(log.read().len(), 3 - queued);
        queued
    });
}

/// The second worker may leave the queue to the first, which then blocks.
#[test]
fn a_task_behind_a_blocked_one_is_found_by_a_searcher_that_stood_by() {
    check(3, || {
        let pool = asleep(Pool::fixed(2).queue(Queue::Unbounded));
        set_up(|| needs_two_threads(&pool));
        pool.execute(|| ()).unwrap();
        needs_two_threads(&pool);
        wind_up();
    });
}

#[test]
fn a_worker_that_sleeps_on_a_full_queue_is_woken_for_it() {
    check(1, || {
        let (pool, start) = (cold(Pool::fixed(3)), Gate::new());
        let (gate, meeting) = (Gate::new(), Gate::new());
        set_up(|| (0..3).for_each(|_| pool.execute(meeting.hold()).unwrap()));
        set_up(|| meeting.open());
        set_up(|| (0..3).for_each(|_| pool.execute(start.hold()).unwrap()));
        set_up(|| {
            (0..2).for_each(|_| pool.execute(gate.hold()).unwrap());
            pool.execute(gate.opener()).unwrap();
        });
        start.open();
        gate.wait();
        wind_up();
    });
}
