//! The queue has two tails: one for plain jobs, and the inbox for jobs that must be sorted.
//!
//! A push with a permit takes no lock that a worker holds, so it races with the worker's look at both.

use ebbpool::{Pool, Priority};

use crate::support::*;

#[test]
fn a_push_with_a_priority_against_a_worker_going_to_sleep() {
    check(4, || {
        let (pool, gate) = busy(single(4));
        gate.open();
        pool.task().priority(Priority::Low).submit(|| ()).unwrap().join().unwrap();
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
        let low = set_up(|| pool.task().priority(Priority::Low).submit(log.writer('l')).unwrap());
        make_jobs_known(&pool);
        first.open();
        pool.execute(log.writer('a')).unwrap();
        second.open();
        low.join().unwrap();
        assert_eq!(log.read(), "al");
        wind_up();
    });
}

#[test]
fn an_urgent_push_goes_before_a_known_plain_job() {
    check(4, || {
        let ((pool, first, second), log) = (with_two_gates(), Log::new());
        let plain = set_up(|| pool.submit(log.writer('a')).unwrap());
        make_jobs_known(&pool);
        first.open();
        pool.task().priority(Priority::High).execute(log.writer('U')).unwrap();
        second.open();
        plain.join().unwrap();
        assert_eq!(log.read(), "Ua");
        wind_up();
    });
}

/// Both pushes may come between the worker's look at one tail and its look at the other.
#[test]
fn jobs_keep_their_order_across_the_two_tails() {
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
