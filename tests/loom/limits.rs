//! The thread limit of `auto_size` and the queue limit of `max_wait`, as the scheduler obeys them.
//!
//! Under loom the sizing thread's next tick never comes. So the limits change only with the settings.

use std::pin::Pin;
use std::time::Duration;

use ebbpool::{Builder, Config, Pool, SharedPool};

use crate::support::*;

/// A pool that may grow to two threads, and whose limit is one. It has `threads`, which are asleep.
fn limited_to_one(threads: usize) -> Pool {
    limited_to_one_with(threads, |builder| builder)
}

fn limited_to_one_with(threads: usize, change: impl FnOnce(Builder) -> Builder) -> Pool {
    let pool = asleep(change(Pool::auto(threads).core_threads(threads)));
    // The limit follows the maximum down, and not up again. No worker runs between the two calls.
    set_up(|| [1, 2].map(|max| pool.resize(1, max).unwrap()));
    assert_eq!(set_up(|| (pool.snapshot().thread_limit, pool.stats().threads)), (1, threads));
    pool
}

/// Runs two tasks, which race for a tally if they run side by side.
fn runs_one_at_a_time(pool: &Pool) {
    let runs = Tally::new();
    let handles = [(); 2].map(|()| pool.submit(runs.bumper()).unwrap());
    handles.into_iter().for_each(|handle| handle.join().unwrap());
    assert_eq!(runs.get(), 2);
}

#[test]
fn the_thread_limit_keeps_two_workers_apart() {
    check(3, || {
        let pool = limited_to_one(2);
        runs_one_at_a_time(&pool);
        wind_up();
    });
}

/// At the limit a submit wakes nobody, and the worker that leaves the limit is held up by a waker.
#[test]
fn a_submit_against_the_end_of_the_task_that_fills_the_limit() {
    check(3, || {
        let (pool, ends, goes_on) = (limited_to_one(2), Gate::new(), Gate::new());
        let mut first = set_up(|| pool.submit(ends.hold()).unwrap());
        set_up(|| goes_on.hold_its_waker(Pin::new(&mut first)));
        ends.open();
        pool.submit(|| ()).unwrap().join().unwrap();
        wind_up();
        goes_on.open();
    });
}

/// The second task needs a thread that is asleep or, if there are fewer `threads`, a new one.
fn raise_the_limit_during_a_submit(threads: usize) {
    let (pool, gate) = (limited_to_one(threads), Gate::new());
    set_up(|| pool.execute(gate.hold()).unwrap());
    beside(&pool, |pool| pool.resize(2, 2).unwrap());
    pool.execute(gate.opener()).unwrap();
    gate.wait();
    wind_up();
}

#[test]
fn a_higher_thread_limit_against_submit() {
    check(2, || raise_the_limit_during_a_submit(1));
    check(2, || raise_the_limit_during_a_submit(2));
}

/// The member starts beyond the limit, on the other worker. After that the limit holds again.
#[test]
fn a_wait_for_any_member_passes_the_thread_limit_once() {
    check(2, || {
        let pool = limited_to_one(2);
        let shared = pool.share();
        let this_thread = || loom::thread::current().id();
        let parent = move || {
            let mut group = shared.group();
            group.submit(this_thread).unwrap();
            assert_ne!(group.next().unwrap().unwrap(), this_thread());
        };
        pool.submit(parent).unwrap().join().unwrap();
        runs_one_at_a_time(&pool);
        wind_up();
    });
}

/// The limit never rises here, so the parent must not wait for that.
#[test]
fn a_wait_for_any_member_runs_it_when_no_thread_can_start_beyond_the_limit() {
    check(2, || {
        let pool = limited_to_one_with(1, |builder| failing(builder, 1..usize::MAX));
        let mut group = pool.group();
        let parent = move || {
            group.submit(|| 7).unwrap();
            group.next().unwrap().unwrap()
        };
        assert_eq!(pool.submit(parent).unwrap().join().unwrap(), 7);
        wind_up();
    });
}

/// Twice the limit is busy, so the parent leaves its second member to a thread that the limit may allow later.
#[test]
fn a_wait_for_any_member_against_a_maximum_that_allows_no_other_thread() {
    check(2, || {
        let (pool, gate) = (limited_to_one(2), Gate::new());
        set_up(|| pool.resize(1, 3).unwrap());
        let (shared, hold, open) = (pool.share(), gate.hold(), gate.opener());
        let parent = move || {
            let mut group = shared.group();
            group.submit(hold).unwrap();
            group.submit(open).unwrap();
            assert_eq!(group.flatten().count(), 2);
        };
        let parent = set_up(|| pool.submit(parent).unwrap());
        pool.resize(1, 2).unwrap();
        parent.join().unwrap();
        wind_up();
    });
}

/// The spare worker finds no job that it may take, and retires.
#[test]
fn a_job_that_the_thread_limit_holds_back_against_shutdown() {
    check(2, || {
        let (pool, gate, runs) = (limited_to_one(2), Gate::new(), Tally::new());
        set_up(|| pool.execute(gate.hold()).unwrap());
        set_up(|| pool.execute(runs.bumper()).unwrap());
        gate.open();
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(runs.get(), 1);
    });
}

fn set_max_wait(pool: &SharedPool, limit: Duration) {
    let mut config = Config::default();
    config.max_wait = Some(limit);
    pool.apply(&config).unwrap();
}

#[test]
fn a_queue_limit_takes_back_the_permits() {
    race(3, &[true, false], || {
        let (pool, gate) = busy(single(4).max_wait(HOUR));
        let early = beside(&pool, |pool| pool.try_execute(|| ()).is_ok());
        set_max_wait(&pool, Duration::ZERO);
        assert!(pool.try_execute(|| ()).is_err());
        let ending = early.join().unwrap();
        wind_up();
        gate.open();
        ending
    });
}

#[test]
fn a_blocked_submitter_against_a_higher_queue_limit() {
    check(3, || {
        let (pool, gate) = busy(single(2).max_wait(Duration::ZERO));
        beside(&pool, |pool| set_max_wait(pool, HOUR));
        pool.execute(|| ()).unwrap();
        wind_up();
        gate.open();
    });
}
