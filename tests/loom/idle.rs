//! Waiting until nothing is queued or running.

use ebbpool::Pool;

use crate::support::*;

#[test]
fn wait_idle_against_the_last_task() {
    check(4, || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        let handle = pool.submit(runs.bumper()).unwrap();
        pool.wait_idle();
        assert!(handle.is_finished());
        assert_eq!(runs.get(), 1);
        wind_up();
    });
}

#[test]
fn two_waiters_against_a_subtask() {
    check(2, || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        let (shared, subtask, seen) = (pool.share(), runs.bumper(), runs.clone());
        pool.execute(move || shared.execute(subtask).unwrap()).unwrap();
        let rival = beside(&pool, move |pool| (pool.wait_idle(), seen.get()).1);
        pool.wait_idle();
        assert_eq!((runs.get(), rival.join().unwrap()), (1, 1));
        wind_up();
    });
}

#[test]
fn wait_idle_against_the_cancel_of_the_last_task() {
    check(3, || {
        let pool = asleep(single(4));
        let handle = pool.submit(|| ()).unwrap();
        spawn(move || handle.cancel());
        pool.wait_idle();
        wind_up();
    });
}

#[test]
fn a_moment_of_idleness_ends_the_wait() {
    check(3, || {
        let ((pool, gate), next) = (busy(single(0)), Gate::new());
        let waiter = set_up(|| beside(&pool, |pool| pool.wait_idle()));
        gate.open();
        pool.execute(next.hold()).unwrap();
        waiter.join().unwrap();
        wind_up();
        next.open();
    });
}

#[test]
fn two_workers_that_wait_for_idle_release_each_other() {
    check(2, || {
        let pool = asleep(Pool::fixed(2));
        let waiting = [pool.share(), pool.share()]
            .map(|shared| pool.submit(move || shared.wait_idle()).unwrap());
        waiting.into_iter().for_each(|handle| handle.join().unwrap());
        wind_up();
    });
}

#[test]
fn wait_idle_waits_for_on_done() {
    check(3, || {
        let (pool, calls) = (asleep(single(4)), Tally::new());
        let call = calls.bumper();
        pool.submit(|| ()).unwrap().on_done(move |result| result.map(|()| call()).unwrap());
        pool.wait_idle();
        assert_eq!(calls.get(), 1);
        wind_up();
    });
}

#[test]
fn wait_idle_waits_for_an_output_that_lost_its_handle() {
    check(4, || {
        let (pool, drops) = (asleep(single(4)), Tally::new());
        let probe = drops.probe();
        drop(pool.submit(|| probe).unwrap());
        pool.wait_idle();
        assert_eq!(drops.get(), 1);
        wind_up();
    });
}

#[test]
fn on_idle_runs_once_for_each_time_that_the_pool_drains() {
    race(3, &["abi".to_owned(), "aibi".to_owned()], || {
        let log = Log::new();
        let pool = asleep(single(4).on_idle(log.writer('i')));
        pool.execute(log.writer('a')).unwrap();
        pool.execute(log.writer('b')).unwrap();
        drop(pool);
        log.read()
    });
}
