//! Tasks that must start by a certain time, or never.

use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use ebbpool::{CancelOutcome, Job, JoinErrorKind, OnFull, Pool, Queue};

use super::{TICK, let_pass};
use crate::support::*;

#[test]
fn a_task_expires_while_every_worker_is_stuck_and_frees_its_place() {
    watched(|| {
        let (pool, ran) = (tiny(OnFull::Reject).build().unwrap(), Counter::new());
        let gate = occupy(&pool, 1);
        let submit = |time| pool.task().expires_in(time).submit(ran.bumper()).unwrap();
        assert_eq!(failure(lasting(BRIEF, |time| submit(time).join())), JoinErrorKind::Expired);
        assert_eq!((pool.stats().queued, pool.stats().expired), (0, 1));
        pool.execute(do_nothing).unwrap();
        gate.open();
        pool.wait_idle();
        assert_eq!((ran.get(), totals(&pool)), (0, Totals { completed: 2, ..NONE }));
    });
}

#[test]
fn an_expiry_drops_the_closure_and_admits_a_blocked_submitter() {
    watched(|| {
        let (pool, dropped) = (tiny(OnFull::Block).build().unwrap(), Counter::new());
        let _gate = occupy(&pool, 1);
        pool.task().expires_in(BRIEF).execute(task_with_destructor(dropped.bumper())).unwrap();
        pool.execute(do_nothing).unwrap();
        until("the closure is dropped", || dropped.get() == 1);
    });
}

#[test]
fn an_early_expiry_is_not_held_up_by_a_later_one() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        let submit = |time| pool.task().expires_in(time).submit(returning(7)).unwrap();
        let late = [HOUR, Duration::MAX].map(submit);
        (0..3).for_each(|_| assert_eq!(failure(submit(TICK).join()), JoinErrorKind::Expired));
        gate.open();
        assert_eq!(late.map(|handle| handle.join().unwrap()), [7; 2]);
    });
}

#[test]
fn a_task_that_has_started_is_left_alone() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let shared = pool.share();
        let outlasting = move || {
            let_pass(&shared, BRIEF);
            ebbpool::is_cancelled()
        };
        // A stalled machine may rightly let it expire first.
        let signalled = std::iter::repeat(outlasting)
            .find_map(|task| pool.task().expires_in(BRIEF).submit(task).unwrap().join().ok());
        assert_eq!(signalled, Some(false));
    });
}

#[test]
fn a_task_with_no_time_at_all_never_runs_on_any_shape_of_pool() {
    watched(|| {
        for builder in every_shape() {
            let pool = builder.build().unwrap();
            for _ in 0..20 {
                let handle = pool.task().expires_in(Duration::ZERO).submit(do_nothing).unwrap();
                assert_eq!(failure(handle.join()), JoinErrorKind::Expired);
            }
            pool.wait_idle();
            assert_eq!((pool.stats().expired, totals(&pool)), (20, NONE));
        }
    });
}

#[test]
fn tasks_that_expire_as_they_are_submitted_keep_no_place() {
    watched(|| {
        let pool = Pool::single().queue(Queue::Unbounded).build().unwrap();
        let _gate = occupy(&pool, 1);
        let tasks = rounds(2000, 20_000);
        race(2, |delayed| {
            for _ in 0..tasks {
                let task = pool.task().expires_in(Duration::ZERO);
                let task = if delayed == 1 { task.delay(HOUR) } else { task };
                task.execute(do_nothing).unwrap();
            }
        });
        until("all have expired", || pool.stats().expired == 2 * tasks as u64);
        assert_eq!((pool.stats().queued, pool.stats().delayed), (0, 0));
    });
}

#[test]
fn a_submitter_waits_for_room_no_longer_than_its_task_may_live() {
    watched(|| {
        let pool = Pool::cached(1).build().unwrap();
        let _gate = occupy(&pool, 1);
        let task = || pool.task().expires_in(BRIEF);
        for handle in [
            task().submit(do_nothing).unwrap(),
            task().submit_timeout(HOUR, do_nothing).unwrap(),
            futures_executor::block_on(task().submit_async(do_nothing)).unwrap(),
        ] {
            assert_eq!(failure(handle.join()), JoinErrorKind::Expired);
        }
        assert_eq!((pool.stats().blocked, pool.stats().expired), (0, 3));
    });
}

#[test]
fn a_task_that_expired_in_line_takes_no_place_afterwards() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = occupy(&pool, 1);
        let queued = pool.submit(do_nothing).unwrap();
        let mut submit = pin!(pool.task().expires_in(BRIEF).submit_async(do_nothing));
        let mut poll = || submit.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        let first = poll();
        let_pass(&pool, BRIEF);
        queued.cancel();
        let Poll::Ready(handle) = (if first.is_ready() { first } else { poll() }) else {
            panic!("an expired task still waits for room");
        };
        assert_eq!(failure(handle.unwrap().join()), JoinErrorKind::Expired);
        assert_eq!(
            (pool.stats().queued, pool.stats().expired),
            (0, 2),
            "with the one of `let_pass`"
        );
    });
}

#[test]
fn a_job_expires_in_the_hands_of_a_custom_handler() {
    watched(|| {
        let (jobs, inbox) = mpsc::channel();
        let handler = OnFull::custom(move |job| jobs.send(job).unwrap());
        let (pool, ran) = (tiny(handler).build().unwrap(), Counter::new());
        let _gate = fill(&pool);
        let handle = pool.task().expires_in(BRIEF).submit(ran.bumper()).unwrap();
        assert_eq!(failure(handle.join()), JoinErrorKind::Expired);
        inbox.try_iter().for_each(Job::run);
        assert_eq!(ran.get(), 0);
    });
}

#[test]
fn a_job_from_shutdown_now_does_not_run_once_it_has_expired() {
    watched(|| {
        let (pool, log) = (Pool::new(), Log::new());
        pool.pause();
        for time in [BRIEF, HOUR] {
            pool.task().expires_in(time).execute(log.writer(time)).unwrap();
        }
        let jobs = pool.shutdown_now();
        thread::sleep(BRIEF);
        jobs.into_iter().for_each(Job::run);
        assert_eq!(log.items(), [HOUR]);
    });
}

#[test]
fn tasks_still_expire_after_a_shutdown() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        let handle = pool.task().expires_in(BRIEF).submit(do_nothing).unwrap();
        pool.shutdown();
        assert_eq!(failure(handle.join()), JoinErrorKind::Expired);
    });
}

#[test]
fn the_expiry_of_the_last_task_makes_a_paused_pool_idle() {
    watched(|| {
        let pool = Pool::new();
        pool.pause();
        let handle = pool.task().expires_in(BRIEF).submit(do_nothing).unwrap();
        pool.wait_idle();
        assert_eq!(failure(handle.join()), JoinErrorKind::Expired);
    });
}

#[test]
fn a_task_either_runs_or_expires_or_is_cancelled_and_is_counted_once() {
    watched(|| {
        let pool = Pool::fixed(2).queue(Queue::Bounded(8)).build().unwrap();
        let (ran, mut removed) = (Counter::new(), 0);
        let submit = |n: u64| {
            let task = pool.task().expires_in(Duration::from_micros(n % 100));
            let handle = task.submit(ran.bumper()).unwrap();
            removed += u64::from(n.is_multiple_of(7) && handle.cancel() == CancelOutcome::Removed);
            handle
        };
        let handles: Vec<_> = (0..2000).map(submit).collect();
        let results = outcomes(handles.into_iter().map(|handle| handle.join()).collect());
        let count = |wanted| results.iter().filter(|&&result| result == wanted).count() as u64;
        let stats = pool.stats();
        assert_eq!([count(Ok(())), stats.completed], [ran.get() as u64; 2]);
        assert_eq!([count(Err(JoinErrorKind::Cancelled)), stats.cancelled], [removed; 2]);
        assert_eq!(count(Err(JoinErrorKind::Expired)), stats.expired);
        assert_eq!(stats.completed + stats.cancelled + stats.expired, 2000);
    });
}

#[test]
fn a_closure_that_expires_in_line_may_submit_as_it_drops() {
    watched(|| {
        for _ in 0..10 {
            let (pool, ran) = (tiny(OnFull::Block).build().unwrap(), Counter::new());
            let full = fill(&pool);
            let (shared, bump) = (pool.share(), ran.bumper());
            let dropped = Counter::new();
            let note = dropped.bumper();
            let task = task_with_destructor(move || {
                note();
                shared.execute(bump).unwrap();
            });
            thread::scope(|threads| {
                threads.spawn(|| pool.task().expires_in(TICK).execute(task).unwrap());
                until("the closure is dropping", || dropped.get() == 1);
                full.open();
            });
            until("its successor has run", || ran.get() == 1);
        }
    });
}
