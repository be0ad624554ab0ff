//! Threads that cannot be started, against the tasks that counted on them.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use ebbpool::{JoinErrorKind, Pool, SubmitErrorKind};

use crate::support::*;

#[test]
fn a_handle_queued_behind_a_failed_start_resolves() {
    race(4, &[Err(SubmitErrorKind::Spawn), Ok(Err(JoinErrorKind::Spawn))], || {
        let pool = cold(failing(single(4), 0..usize::MAX));
        let rival = beside(&pool, |pool| pool.prestart());
        let ending = answer(pool.submit(|| ())).map(|handle| outcome(handle.join()));
        assert_eq!(rival.join().unwrap(), 0);
        ending
    });
}

#[test]
fn a_task_queued_behind_a_failed_start_gets_another_thread() {
    race(4, &[Ok(()), Err(SubmitErrorKind::Spawn)], || {
        let (pool, done) = (cold(failing(single(4), 0..1)), Gate::new());
        beside(&pool, |pool| pool.prestart());
        let ending = answer(pool.execute(done.opener())).map(|()| done.wait());
        wind_up();
        ending
    });
}

#[test]
fn drop_runs_a_task_for_which_no_thread_ever_starts() {
    race(3, &[0, 1], || {
        let (pool, runs) = (cold(failing(single(4), 0..usize::MAX)), Tally::new());
        beside(&pool, |pool| pool.prestart());
        let accepted = usize::from(pool.execute(runs.bumper()).is_ok());
        drop(pool);
        assert_eq!(runs.get(), accepted);
        accepted
    });
}

#[test]
fn a_submitter_blocked_behind_a_failed_start_tries_for_itself() {
    race(3, &[Ok(7), Err(SubmitErrorKind::Spawn)], || {
        let pool = cold(failing(Pool::cached(1), 0..1));
        let rival = beside(&pool, |pool| pool.execute(|| ()).is_ok());
        let ending = answer(pool.submit(|| 7)).map(|handle| handle.join().unwrap());
        assert!(rival.join().unwrap() || ending.is_ok());
        wind_up();
        ending
    });
}

#[test]
fn a_worker_that_is_dropped_against_its_launch() {
    race(3, &[Err(SubmitErrorKind::Spawn), Ok(Err(JoinErrorKind::Spawn))], || {
        let pool = cold(single(4).thread_factory(|worker| Ok(spawn(|| drop(worker)))));
        let ending = answer(pool.submit(|| ())).map(|handle| outcome(handle.join()));
        assert_eq!(pool.stats().threads, 0);
        ending
    });
}

#[test]
fn a_thread_whose_factory_reports_failure_ends_without_the_task() {
    check(4, || {
        let pool = cold(single(4).thread_factory(|worker| {
            spawn(|| worker.run());
            Err(io::Error::other("failed late"))
        }));
        let refused = pool.execute(|| unreachable!("it was refused"));
        assert_eq!(answer(refused), Err(SubmitErrorKind::Spawn));
    });
}

#[test]
fn a_joining_worker_runs_a_subtask_whose_new_thread_deserts() {
    race(3, &[true, false], || {
        let starts = AtomicUsize::new(0);
        let pool = cold(Pool::fixed(2).thread_factory(move |worker| {
            match starts.fetch_add(1, Ordering::Relaxed) {
                0 => Ok(spawn(|| worker.run())),
                1 => Ok(spawn(|| drop(worker))),
                _ => Err(io::Error::other("no thread to be had")),
            }
        }));
        let shared = pool.share();
        let parent = pool.submit(move || {
            let subtask = shared.submit(|| ()).unwrap();
            let had_a_thread = shared.stats().largest_threads == 2;
            subtask.join().unwrap();
            had_a_thread
        });
        let ending = parent.unwrap().join().unwrap();
        wind_up();
        ending
    });
}

#[test]
fn a_submitter_that_can_start_no_thread_against_the_end_of_on_idle() {
    check(3, || {
        let (pool, gate) = busy(failing(Pool::cached(2).on_idle(|| ()), 1..usize::MAX));
        gate.open();
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        wind_up();
    });
}
