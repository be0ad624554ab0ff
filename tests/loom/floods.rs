//! The short cuts for a stream of tiny tasks: the cut-down loop, the dozing searcher, and chunks.

use ebbpool::{Pool, Queue, SharedPool};
use loom::thread;

use crate::support::*;

/// A pool whose one worker waits at the gate, in the third task of a row: the start of a stream.
fn streaming(capacity: usize) -> (Pool, Gate) {
    let ((pool, start), gate) = (busy(single(capacity)), Gate::new());
    set_up(|| {
        pool.execute(|| ()).unwrap();
        pool.execute(gate.hold()).unwrap();
        start.open();
    });
    (pool, gate)
}

/// Queues tasks behind a [`streaming`] pool's gate, where the worker knows of them.
fn queue_up<F: FnOnce() + Send + 'static>(pool: &Pool, tasks: usize, task: impl Fn() -> F) {
    set_up(|| (0..tasks).for_each(|_| pool.execute(task()).unwrap()));
    // Counting them brings the workers' end of the queue up to date.
    assert_eq!(set_up(|| pool.stats().queued), tasks);
}

#[test]
fn a_stream_against_push_and_wait_idle() {
    check(3, || {
        let ((pool, gate), runs) = (streaming(8), Tally::new());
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
fn a_stream_against_a_blocked_submitter() {
    check(5, || {
        let ((pool, gate), next) = (streaming(3), Gate::new());
        queue_up(&pool, 3, || next.hold());
        gate.open();
        pool.execute(|| ()).unwrap();
        wind_up();
        next.open();
    });
}

#[test]
fn a_stream_against_pause() {
    race(4, &[0, 1, 2, 3], || {
        let ((pool, gate), log) = (streaming(8), Log::new());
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
fn a_task_behind_a_blocked_one_is_found_by_a_searcher_that_dozed() {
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

/// Queues a closure too large for a slot for each tally. A chunk holds sixteen of them, and is
/// built on the stack, so the thread needs a larger one than loom's default.
fn stow(pool: &SharedPool, drops: &[Tally]) -> thread::JoinHandle<()> {
    let (pool, drops) = (pool.share(), drops.to_vec());
    let submit = move || {
        for drops in drops {
            let (probe, ballast) = (drops.probe(), [7_u8; 500]);
            pool.execute(move || (ballast == [7; 500]).then(|| drop(probe)).unwrap()).unwrap();
        }
    };
    thread::Builder::new().stack_size(0x8000).spawn(submit).unwrap()
}

#[test]
fn a_full_chunk_is_freed_once_by_its_submitter_or_its_worker() {
    check(3, || {
        let (pool, drops) = (asleep(single(32)), [(); 17].map(|()| Tally::new()));
        set_up(|| pool.execute(|| ()).unwrap());
        set_up(|| stow(&pool, &drops[..15]).join().unwrap());
        stow(&pool, &drops[15..]).join().unwrap();
        wind_up();
        drop(pool);
        assert_eq!(drops.map(|drops| drops.get()), [1; 17]);
    });
}

#[test]
fn a_full_chunk_is_freed_once_by_a_job_that_runs_or_one_that_is_dropped() {
    check(5, || {
        let ((pool, gate), drops) = (busy(single(32)), [(); 17].map(|()| Tally::new()));
        set_up(|| pool.execute(|| ()).unwrap());
        set_up(|| stow(&pool, &drops).join().unwrap());
        let mut jobs = set_up(|| pool.shutdown_now());
        set_up(|| jobs.truncate(3));
        let job = jobs.pop().unwrap();
        let runner = spawn(|| job.run());
        drop(jobs);
        runner.join().unwrap();
        assert_eq!(drops.map(|drops| drops.get()), [1; 17]);
        wind_up();
        gate.open();
    });
}
