//! A submit against the workers: parking, waking, retiring, growing and resizing.

use ebbpool::SubmitErrorKind::Full;
use ebbpool::{Growth, Pool, Queue};

use crate::support::*;

#[test]
fn submit_against_parking() {
    check(3, || {
        let (pool, gate) = busy(single(4));
        gate.open();
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        wind_up();
    });
}

#[test]
fn a_second_submit_against_the_worker_that_the_first_woke() {
    check(4, || {
        let (pool, done) = (asleep(single(4)), Gate::new());
        pool.execute(|| ()).unwrap();
        pool.execute(done.opener()).unwrap();
        done.wait();
        wind_up();
    });
}

#[test]
fn submit_against_retirement() {
    check(3, || {
        let (pool, gate) = busy(single(4).core_timeout(true).keep_alive(BRIEF));
        let done = Gate::new();
        gate.open();
        pool.execute(done.opener()).unwrap();
        done.wait();
        wind_up();
        assert_eq!(pool.stats().largest_threads, 1);
    });
}

#[test]
fn a_woken_worker_wakes_the_next() {
    check(3, || {
        let pool = asleep(Pool::fixed(2));
        needs_two_threads(&pool);
        wind_up();
    });
}

#[test]
fn the_wake_up_chain_reaches_a_third_worker() {
    check(2, || {
        let (pool, gate) = (asleep(Pool::fixed(3)), Gate::new());
        pool.execute(gate.hold()).unwrap();
        pool.execute(gate.hold()).unwrap();
        pool.execute(gate.opener()).unwrap();
        gate.wait();
        wind_up();
    });
}

/// Such a submit wakes nobody if a worker is waking already.
#[test]
fn the_wake_up_chain_reaches_a_third_worker_for_tasks_with_keys() {
    check(2, || {
        let (pool, gate) = (asleep(Pool::fixed(3)), Gate::new());
        pool.task().key(1).execute(gate.hold()).unwrap();
        pool.task().key(2).execute(gate.hold()).unwrap();
        pool.task().key(3).execute(gate.opener()).unwrap();
        gate.wait();
        wind_up();
    });
}

#[test]
fn a_worker_that_times_out_as_it_is_woken_passes_the_search_on() {
    check(2, || {
        let builder = Pool::fixed(2).core_threads(1).growth(Growth::ThreadsFirst);
        let (pool, gate) = busy(builder.keep_alive(BRIEF));
        set_up(|| pool.execute(gate.hold()).unwrap());
        gate.open();
        needs_two_threads(&pool);
        wind_up();
        assert_eq!(pool.stats().largest_threads, 2);
    });
}

#[test]
fn two_submitters_start_one_thread() {
    check(2, || {
        let pool = cold(single(4));
        let rival = beside(&pool, |pool| pool.submit(|| 1).unwrap().join().unwrap());
        assert_eq!(pool.submit(|| 2).unwrap().join().unwrap() + rival.join().unwrap(), 3);
        wind_up();
        assert_eq!(pool.stats().largest_threads, 1);
    });
}

#[test]
fn two_submitters_against_the_last_slot() {
    race(5, &[(Ok(()), Err(Full)), (Err(Full), Ok(()))], || {
        let (pool, gate) = busy(single(2));
        set_up(|| pool.execute(|| ()).unwrap());
        let rival = beside(&pool, |pool| answer(pool.try_execute(|| ())));
        let ending = (answer(pool.try_execute(|| ())), rival.join().unwrap());
        wind_up();
        gate.open();
        ending
    });
}

#[test]
fn a_free_thread_takes_only_one_hand_off() {
    race(4, &[(Ok(()), Err(Full)), (Err(Full), Ok(()))], || {
        let (pool, gate) = (asleep(single(0)), Gate::new());
        let hold = gate.hold();
        let rival = beside(&pool, |pool| answer(pool.try_execute(hold)));
        let ending = (answer(pool.try_execute(gate.hold())), rival.join().unwrap());
        wind_up();
        gate.open();
        ending
    });
}

#[test]
fn a_thread_is_free_once_its_handle_has_resolved() {
    check(3, || {
        let pool = asleep(single(0));
        pool.submit(|| ()).unwrap().join().unwrap();
        assert_eq!(pool.stats().completed, 1);
        pool.try_submit(|| ()).unwrap().join().unwrap();
        wind_up();
    });
}

#[test]
fn hand_off_against_retirement() {
    check(3, || {
        let (pool, gate) = busy(Pool::cached(1).keep_alive(BRIEF));
        gate.open();
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        wind_up();
    });
}

#[test]
fn threads_first_grows_unless_a_thread_is_really_free() {
    check(2, || {
        let pool = asleep(Pool::fixed(2).core_threads(1).growth(Growth::ThreadsFirst));
        needs_two_threads(&pool);
        wind_up();
    });
}

#[test]
fn growing_against_submit() {
    check(3, || {
        let (pool, gate) = busy(single(4));
        beside(&pool, |pool| pool.resize(2, 2).unwrap());
        pool.execute(gate.opener()).unwrap();
        gate.wait();
        wind_up();
    });
}

#[test]
fn shrinking_against_submit() {
    check(2, || {
        let retired = Gate::new();
        let pool = asleep(Pool::fixed(2).on_thread_stop(retired.opener()));
        beside(&pool, |pool| pool.resize(1, 1).unwrap());
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        retired.wait();
        wind_up();
        assert_eq!(pool.stats().threads, 1);
    });
}

#[test]
fn a_smaller_queue_takes_back_the_permits() {
    race(5, &[Ok(()), Err(Full)], || {
        let (pool, gate) = busy(single(4));
        set_up(|| pool.execute(|| ()).unwrap());
        let early = beside(&pool, |pool| answer(pool.try_execute(|| ())));
        pool.set_queue(Queue::Bounded(1)).unwrap();
        assert_eq!(answer(pool.try_execute(|| ())), Err(Full));
        let ending = early.join().unwrap();
        wind_up();
        gate.open();
        ending
    });
}

#[test]
fn a_joining_worker_against_the_worker_that_would_take_its_subtask() {
    check(3, || {
        let (pool, runs) = (asleep(Pool::fixed(2)), Tally::new());
        let (shared, subtask) = (pool.share(), runs.bumper());
        pool.submit(move || shared.submit(subtask).unwrap().join().unwrap())
            .unwrap()
            .join()
            .unwrap();
        assert_eq!(runs.get(), 1);
        wind_up();
        assert_eq!((pool.stats().completed, pool.stats().active), (2, 0));
    });
}
