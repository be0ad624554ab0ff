//! The queue has four tails: one for each priority, and the inbox for jobs that must be sorted.
//!
//! A push with a permit takes no lock that a worker holds, so it races with the worker's look at them.

use ebbpool::Priority::{High, Low};
use ebbpool::{Pool, TaskBuilder};

use crate::support::*;

/// Chooses a task's options, and so the tail that it is pushed on.
type Options = fn(&Pool) -> TaskBuilder<'_>;

#[test]
fn a_push_with_a_priority_against_a_worker_going_to_sleep() {
    check(4, || {
        let (pool, gate) = busy(single(4));
        gate.open();
        pool.task().priority(Low).submit(|| ()).unwrap().join().unwrap();
        wind_up();
    });
}

#[test]
fn a_push_with_a_key_against_a_worker_going_to_sleep() {
    check(4, || {
        let (pool, gate) = busy(single(4));
        gate.open();
        pool.task().key(1).submit(|| ()).unwrap().join().unwrap();
        wind_up();
    });
}

/// A pool whose worker waits at the first gate, and will wait at the second in its next task.
fn with_two_gates() -> (Pool, Gate, Gate) {
    let ((pool, first), second) = (busy(single(8)), Gate::new());
    set_up(|| pool.execute(second.hold()).unwrap());
    (pool, first, second)
}

/// Counting the jobs brings the workers' end of the queue up to date.
fn make_jobs_known(pool: &Pool) {
    set_up(|| pool.stats());
}

#[test]
fn a_plain_push_goes_before_a_known_job_of_low_priority() {
    check(4, || {
        let ((pool, first, second), log) = (with_two_gates(), Log::new());
        let low = set_up(|| pool.task().priority(Low).submit(log.writer('l')).unwrap());
        make_jobs_known(&pool);
        first.open();
        pool.execute(log.writer('a')).unwrap();
        second.open();
        low.join().unwrap();
        assert_eq!(log.read(), "al");
        wind_up();
    });
}

fn goes_before_a_known_plain_job(urgent: Options) {
    let ((pool, first, second), log) = (with_two_gates(), Log::new());
    let plain = set_up(|| pool.submit(log.writer('a')).unwrap());
    make_jobs_known(&pool);
    first.open();
    urgent(&pool).execute(log.writer('U')).unwrap();
    second.open();
    plain.join().unwrap();
    assert_eq!(log.read(), "Ua");
    wind_up();
}

#[test]
fn an_urgent_push_goes_before_a_known_plain_job() {
    check(4, || goes_before_a_known_plain_job(|pool| pool.task().priority(High)));
}

#[test]
fn an_urgent_push_with_a_key_goes_before_a_known_plain_job() {
    check(4, || goes_before_a_known_plain_job(|pool| pool.task().priority(High).key(1)));
}

/// Both pushes may come between the worker's look at one tail and its look at the other.
#[test]
fn jobs_keep_their_order_across_two_tails() {
    check(3, || {
        let ((pool, gate), log) = (busy(single(8)), Log::new());
        gate.open();
        pool.execute(log.writer('a')).unwrap();
        pool.task().key(1).execute(log.writer('b')).unwrap();
        pool.task().key(2).execute(log.writer('c')).unwrap();
        pool.submit(log.writer('d')).unwrap().join().unwrap();
        assert_eq!(log.read(), "abcd");
        wind_up();
    });
}

/// A job of low priority makes the worker read all the tails. Two more may be pushed while it does.
fn keep_their_order_during_a_refresh(first: Options, second: Options) {
    let ((pool, gate), log) = (busy(single(8)), Log::new());
    set_up(|| pool.task().priority(Low).execute(|| ()).unwrap());
    gate.open();
    first(&pool).execute(log.writer('a')).unwrap();
    second(&pool).submit(log.writer('b')).unwrap().join().unwrap();
    assert_eq!(log.read(), "ab");
    wind_up();
}

#[test]
fn a_refresh_that_finds_a_job_in_the_inbox_finds_an_older_plain_one() {
    check(3, || keep_their_order_during_a_refresh(|pool| pool.task(), |pool| pool.task().key(1)));
}

#[test]
fn a_refresh_that_finds_an_urgent_job_finds_an_older_one_in_the_inbox() {
    check(3, || {
        keep_their_order_during_a_refresh(
            |pool| pool.task().priority(High).key(1),
            |pool| pool.task().priority(High),
        );
    });
}
