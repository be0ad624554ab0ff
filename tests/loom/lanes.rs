//! The end of a lane's turn, against each of those who may be waiting for it.

use std::pin::Pin;

use ebbpool::{Pool, Queue, TaskHandle};

use crate::support::*;

/// Starts a task with key 1 that ends when `ends` opens. Its worker then takes no other job until
/// `goes_on` opens, so some other thread must be told that the turn has ended.
fn hold_key(pool: &Pool, ends: &Gate, goes_on: &Gate) -> TaskHandle<()> {
    let mut handle = set_up(|| pool.task().key(1).submit(ends.hold()).unwrap());
    set_up(|| goes_on.hold_its_waker(Pin::new(&mut handle)));
    handle
}

#[test]
fn the_end_of_a_turn_against_a_worker_going_to_sleep() {
    check(3, || {
        let (pool, ends, goes_on) = (asleep(Pool::fixed(2)), Gate::new(), Gate::new());
        let _first = hold_key(&pool, &ends, &goes_on);
        let second = pool.task().key(1).submit(|| ()).unwrap();
        ends.open();
        second.join().unwrap();
        wind_up();
        goes_on.open();
    });
}

#[test]
fn the_end_of_a_turn_against_a_joiner() {
    check(3, || {
        let (pool, ends, goes_on) = (asleep(Pool::fixed(2)), Gate::new(), Gate::new());
        let _first = hold_key(&pool, &ends, &goes_on);
        let second = set_up(|| pool.task().key(1).submit(|| 7).unwrap());
        let joiner = pool.submit(|| second.join().unwrap()).unwrap();
        ends.open();
        assert_eq!(joiner.join().unwrap(), 7);
        wind_up();
        goes_on.open();
    });
}

/// Only one of the joiners is woken for each task.
#[test]
fn the_end_of_a_turn_against_two_joiners_and_a_cancel() {
    check(1, || {
        let (pool, ends, goes_on) = (asleep(Pool::fixed(3)), Gate::new(), Gate::new());
        let _first = hold_key(&pool, &ends, &goes_on);
        let keyed = || set_up(|| pool.task().key(1).submit(|| 7).unwrap());
        let (second, third) = (std::sync::Arc::new(keyed()), keyed());
        let joined = std::sync::Arc::clone(&second);
        set_up(|| pool.execute(move || _ = joined.wait()).unwrap());
        let joiner = set_up(|| pool.submit(|| third.join().unwrap()).unwrap());
        ends.open();
        second.cancel();
        assert_eq!(joiner.join().unwrap(), 7);
        wind_up();
        goes_on.open();
    });
}

/// The first blocked submitter has another key, which stays busy.
#[test]
fn the_end_of_a_turn_against_the_second_blocked_submitter() {
    check(3, || {
        let pool = asleep(Pool::fixed(2).queue(Queue::HandOff));
        let (ends, stays) = (Gate::new(), Gate::new());
        set_up(|| pool.task().key(1).execute(ends.hold()).unwrap());
        set_up(|| pool.task().key(2).execute(stays.hold()).unwrap());
        let first = set_up(|| beside(&pool, |pool| pool.task().key(2).execute(|| ()).unwrap()));
        ends.open();
        pool.task().key(1).execute(|| ()).unwrap();
        wind_up();
        stays.open();
        first.join().unwrap();
    });
}

#[test]
fn a_newcomer_does_not_overtake_a_blocked_submitter_of_its_key() {
    check(2, || {
        let (pool, ends) = (asleep(Pool::fixed(2).queue(Queue::HandOff)), Gate::new());
        set_up(|| pool.task().key(1).execute(ends.hold()).unwrap());
        let log = Log::new();
        let first = log.writer('a');
        set_up(|| beside(&pool, |pool| pool.task().key(1).execute(first).unwrap()));
        ends.open();
        pool.task().key(1).submit(log.writer('b')).unwrap().join().unwrap();
        assert_eq!(log.read(), "ab");
        wind_up();
    });
}
