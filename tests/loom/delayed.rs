//! A delayed job on its way from the timer to the queue. It is always in one place or the other.

use ebbpool::CancelOutcome::Removed;
use ebbpool::JoinErrorKind::Shutdown;
use ebbpool::SubmitErrorKind;

use crate::support::*;

#[test]
fn the_hand_over_against_cancel() {
    check(4, || {
        let ((pool, gate), drops) = (busy(single(4)), Tally::new());
        let pool = timed(pool);
        let handle = pool.task().delay(BRIEF).submit(drops.task()).unwrap();
        assert_eq!(handle.cancel(), Removed);
        let stats = pool.stats();
        assert_eq!((drops.get(), stats.delayed, stats.queued), (1, 0, 0));
        wind_up();
        gate.open();
    });
}

#[test]
fn the_hand_over_against_stats() {
    race(4, &[(1, 0), (0, 1)], || {
        let (pool, gate) = busy(single(4));
        let pool = timed(pool);
        pool.task().delay(BRIEF).execute(|| ()).unwrap();
        let stats = pool.stats();
        wind_up();
        gate.open();
        (stats.delayed, stats.queued)
    });
}

#[test]
fn the_hand_over_against_wait_idle() {
    check(3, || {
        let (pool, runs) = (timed(asleep(single(4))), Tally::new());
        pool.task().delay(BRIEF).execute(runs.bumper()).unwrap();
        pool.wait_idle();
        assert_eq!(runs.get(), 1);
        wind_up();
    });
}

#[test]
fn the_hand_over_of_a_task_with_a_handle_against_shutdown() {
    race(3, &[Ok(()), Err(Shutdown)], || {
        let (pool, drops) = (timed(asleep(single(4))), Tally::new());
        let handle = pool.task().delay(BRIEF).submit(drops.task()).unwrap();
        pool.shutdown();
        let ending = outcome(handle.join());
        wind_up();
        drop(pool);
        assert_eq!(drops.get(), 1);
        ending
    });
}

/// The worker retires at the shutdown, so the task may need a new one.
#[test]
fn the_hand_over_of_a_task_that_must_run_against_shutdown() {
    check(2, || {
        let (pool, runs) = (timed(asleep(single(4))), Tally::new());
        pool.task().delay(BRIEF).execute(runs.bumper()).unwrap();
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn the_hand_over_against_shutdown_now() {
    race(3, &[(1, 0), (0, 1)], || {
        let (pool, runs) = (timed(asleep(single(4))), Tally::new());
        pool.task().delay(BRIEF).execute(runs.bumper()).unwrap();
        let returned = pool.shutdown_now().len();
        wind_up();
        pool.wait_terminated();
        (returned, runs.get())
    });
}

#[test]
fn the_hand_over_against_drop() {
    check(2, || {
        let (pool, runs) = (timed(asleep(single(4))), Tally::new());
        pool.task().delay(BRIEF).execute(runs.bumper()).unwrap();
        drop(pool);
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn a_delayed_execute_against_drop() {
    race(2, &[(Ok(()), 1), (Err(SubmitErrorKind::Shutdown), 0)], || {
        let (pool, runs) = (timed(asleep(single(4))), Tally::new());
        let task = runs.bumper();
        let submitter = beside(&pool, |pool| answer(pool.task().delay(BRIEF).execute(task)));
        drop(pool);
        let ran = runs.get();
        (submitter.join().unwrap(), ran)
    });
}

#[test]
fn a_delayed_execute_from_a_task_against_drop() {
    check(2, || {
        let (pool, runs) = (timed(asleep(single(4))), Tally::new());
        let (shared, task) = (pool.share(), runs.bumper());
        pool.execute(move || shared.task().delay(BRIEF).execute(task).unwrap()).unwrap();
        drop(pool);
        assert_eq!(runs.get(), 1);
    });
}
