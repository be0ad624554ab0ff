//! Submitters that wait for room, against everything that makes room or ends the wait.

use ebbpool::Queue;
use ebbpool::SubmitErrorKind::{Full, Shutdown};

use crate::support::*;

#[test]
fn a_blocked_submitter_against_take() {
    check(5, || {
        let ((pool, gate), next) = (busy(single(1)), Gate::new());
        set_up(|| pool.execute(next.hold()).unwrap());
        gate.open();
        pool.execute(|| ()).unwrap();
        wind_up();
        next.open();
    });
}

#[test]
fn a_blocked_submitter_against_the_take_of_a_woken_worker() {
    check(5, || {
        let (pool, gate) = (asleep(single(1)), Gate::new());
        pool.execute(gate.hold()).unwrap();
        pool.execute(|| ()).unwrap();
        wind_up();
        gate.open();
    });
}

/// With four slots the submitter first waits until two are free, and here only one comes free.
#[test]
fn a_submitter_that_waits_for_a_batch_takes_a_single_free_slot() {
    check(5, || {
        let ((pool, gate), next) = (busy(single(4)), Gate::new());
        set_up(|| (0..4).for_each(|_| pool.execute(next.hold()).unwrap()));
        gate.open();
        pool.execute(|| ()).unwrap();
        wind_up();
        next.open();
    });
}

#[test]
fn a_blocked_hand_off_against_the_end_of_a_task() {
    check(3, || {
        let (pool, gate) = busy(single(0));
        gate.open();
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        wind_up();
    });
}

#[test]
fn a_blocked_submitter_against_cancel() {
    check(5, || {
        let (pool, gate) = busy(single(1));
        let queued = set_up(|| pool.submit(|| ()).unwrap());
        spawn(move || queued.cancel());
        pool.execute(|| ()).unwrap();
        wind_up();
        gate.open();
    });
}

#[test]
fn a_blocked_submitter_against_shutdown() {
    check(5, || {
        let (pool, gate) = full();
        beside(&pool, |pool| pool.shutdown());
        assert_eq!(answer(pool.execute(|| ())), Err(Shutdown));
        wind_up();
        gate.open();
    });
}

#[test]
fn a_refused_closure_comes_back_whole_from_shutdown_now() {
    check(5, || {
        let ((pool, gate), drops) = (full(), Tally::new());
        beside(&pool, |pool| pool.shutdown_now());
        let task = pool.submit(drops.task()).unwrap_err().into_inner();
        assert_eq!(drops.get(), 0);
        task();
        assert_eq!(drops.get(), 1);
        wind_up();
        gate.open();
    });
}

#[test]
fn two_blocked_submitters_against_a_larger_queue() {
    check(3, || {
        let (pool, gate) = full();
        let submitters = [(); 2].map(|()| beside(&pool, |pool| pool.execute(|| ()).unwrap()));
        pool.set_queue(Queue::Bounded(3)).unwrap();
        submitters.into_iter().for_each(|submitter| submitter.join().unwrap());
        wind_up();
        gate.open();
    });
}

/// Room for one task appears. With room for two, both would get in, in either order.
#[test]
fn a_newcomer_does_not_take_the_room_of_a_blocked_submitter() {
    check(2, || {
        let ((pool, gate), second_gate) = (busy(single(1)), Gate::new());
        set_up(|| pool.execute(second_gate.hold()).unwrap());
        let submitter = set_up(|| beside(&pool, |pool| pool.execute(|| ()).unwrap()));
        gate.open();
        assert!(pool.try_execute(|| ()).is_err());
        submitter.join().unwrap();
        second_gate.open();
        wind_up();
    });
}

#[test]
fn a_submitter_that_times_out_passes_its_room_on() {
    race(2, &[Ok(()), Err(Full)], || {
        let (pool, gate) = full();
        let hasty = beside(&pool, |pool| answer(pool.execute_timeout(BRIEF, || ())));
        gate.open();
        pool.execute(|| ()).unwrap();
        let ending = hasty.join().unwrap();
        wind_up();
        ending
    });
}
