//! Tasks that are not first in, first out: keys, priorities, and a pool that is paused.

use ebbpool::CancelOutcome::{Finished, Removed, Signalled};
use ebbpool::{Pool, Priority, SharedPool, TaskHandle};

use crate::support::*;

/// Submits a task with the one key, which returns how many such tasks have run.
///
/// An integer is its own lane. This key is looked up in a table, which it leaves with its last task.
fn keyed(pool: &SharedPool, runs: &Tally) -> TaskHandle<usize> {
    let runs = runs.clone();
    pool.task().key("key").submit(move || runs.bump()).unwrap()
}

#[test]
fn equal_keys_run_in_order_on_two_workers() {
    check(2, || {
        let (pool, runs) = (asleep(Pool::fixed(2)), Tally::new());
        let handles = [keyed(&pool, &runs), keyed(&pool, &runs)];
        assert_eq!(handles.map(|handle| handle.join().unwrap()), [1, 2]);
        wind_up();
    });
}

#[test]
fn two_submitters_of_a_new_key_share_its_lane() {
    race(2, &[(1, 2), (2, 1)], || {
        let (pool, runs) = (asleep(Pool::fixed(2)), Tally::new());
        let same = runs.clone();
        let rival = beside(&pool, move |pool| keyed(pool, &same));
        let handles = (keyed(&pool, &runs), rival.join().unwrap());
        let ending = (handles.0.join().unwrap(), handles.1.join().unwrap());
        wind_up();
        ending
    });
}

#[test]
fn a_cancelled_task_passes_its_key_on() {
    race(3, &[(Removed, 1), (Signalled, 2), (Finished, 2)], || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        let (first, second) = (keyed(&pool, &runs), keyed(&pool, &runs));
        let ending = (first.cancel(), second.join().unwrap());
        wind_up();
        ending
    });
}

#[test]
fn a_joining_worker_against_the_end_of_the_task_that_has_its_key() {
    check(2, || {
        let (pool, gate, runs) = (asleep(Pool::fixed(2)), Gate::new(), Tally::new());
        let (later, shared) = (Gate::new(), pool.share());
        // The urgent task keeps the key's worker, so that only the joiner can run the subtask.
        set_up(|| pool.task().key("key").execute(gate.hold()).unwrap());
        let hold = later.hold();
        let joiner = pool.submit(move || {
            let subtask = keyed(&shared, &runs);
            shared.task().priority(Priority::High).execute(hold).unwrap();
            subtask.join().unwrap()
        });
        gate.open();
        assert_eq!(joiner.unwrap().join().unwrap(), 1);
        wind_up();
        later.open();
    });
}

#[test]
fn plain_tasks_keep_their_order_round_an_urgent_one() {
    race(3, &["Uab".to_owned(), "aUb".to_owned()], || {
        let (pool, log) = (asleep(single(4)), Log::new());
        pool.execute(log.writer('a')).unwrap();
        pool.task().priority(Priority::High).execute(log.writer('U')).unwrap();
        pool.submit(log.writer('b')).unwrap().join().unwrap();
        wind_up();
        log.read()
    });
}

#[test]
fn pause_against_take() {
    check(3, || {
        let ((pool, gate), runs) = (busy(single(4)), Tally::new());
        gate.open();
        pool.pause();
        let handle = pool.submit(runs.bumper()).unwrap();
        runs.bump();
        pool.resume();
        handle.join().unwrap();
        assert_eq!(runs.get(), 2);
        wind_up();
    });
}

#[test]
fn resume_against_the_first_submit() {
    check(3, || {
        let pool = cold(single(4));
        pool.pause();
        beside(&pool, |pool| pool.resume());
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        wind_up();
    });
}

#[test]
fn pause_against_shutdown() {
    check(2, || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        pool.execute(runs.bumper()).unwrap();
        beside(&pool, |pool| pool.pause());
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(runs.get(), 1);
    });
}
