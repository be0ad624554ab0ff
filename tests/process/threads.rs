//! The pool's threads as the operating system sees them: which sleep, and that none is left behind.

use std::mem::ManuallyDrop;
use std::time::Duration;

use ebbpool::{Pool, Priority, Queue, SubmitErrorKind};

use crate::support::procfs::{OsThread, threads_left, threads_named};
use crate::support::*;

#[test]
fn no_thread_is_left_when_wait_terminated_returns() {
    in_child(|| {
        for round in 0..50 {
            let pool = Pool::fixed(4).name("waited").build().unwrap();
            let gate = occupy(&pool, 4);
            assert_eq!(threads_named("waited-"), 4);
            if round % 2 == 0 {
                pool.shutdown();
            } else {
                assert!(pool.shutdown_now().is_empty());
            }
            gate.open();
            pool.wait_terminated();
            assert_eq!(threads_left("waited-"), 0);
        }
    });
}

#[test]
fn every_one_of_many_waiters_sees_the_threads_gone() {
    in_child(|| {
        for _ in 0..30 {
            let pool = Pool::fixed(4).name("watched").build().unwrap();
            drop(occupy(&pool, 4));
            pool.shutdown();
            let left = race(4, |_| {
                assert!(pool.wait_terminated_timeout(HOUR));
                threads_left("watched-")
            });
            assert_eq!(left, [0; 4]);
        }
    });
}

#[test]
fn building_using_and_dropping_thousands_of_pools_leaves_no_thread() {
    in_child(|| {
        let (ran, each) = (Counter::new(), rounds(250, 1250));
        race(8, |_| {
            for round in 0..each {
                let pool =
                    sized(round % 3, 2, Queue::Bounded(round % 2)).name("dropped").build().unwrap();
                pool.execute(ran.bumper()).unwrap();
                pool.execute(ran.bumper()).unwrap();
            }
        });
        assert_eq!(threads_left("dropped-"), 0);
        assert_eq!(ran.get(), 8 * each * 2);
    });
}

#[test]
fn threads_that_time_out_really_end() {
    in_child(|| {
        let pool = sized(1, 6, Queue::HandOff).name("ebbing").build().unwrap();
        let gate = occupy(&pool, 6);
        assert_eq!(threads_named("ebbing-"), 6);
        pool.set_keep_alive(Duration::ZERO);
        gate.open();
        until("one thread is left", || threads_named("ebbing-") == 1);
    });
}

#[test]
fn a_pool_dropped_by_its_own_task_leaves_no_thread() {
    in_child(|| {
        let pool = Pool::fixed(3).name("orphan").build().unwrap();
        drop(occupy(&pool, 3));
        assert_eq!(threads_named("orphan-"), 3);
        pool.share().execute(move || drop(pool)).unwrap();
        until("the threads end", || threads_named("orphan-") == 0);
    });
}

#[test]
fn a_pool_that_uses_no_timer_and_no_sizing_has_no_extra_thread() {
    in_child(|| {
        let pool = Pool::single().name("plain").build().unwrap();
        assert_eq!(threads_named("plain"), 0);
        pool.resize(1, 1).unwrap();
        pool.pause();
        pool.task().name("ranked").priority(Priority::High).key(1).execute(do_nothing).unwrap();
        pool.resume();
        pool.scope(|scope| scope.execute(do_nothing).unwrap());
        assert_eq!(pool.map(0..3, |n| n).unordered().count(), 3);
        futures_executor::block_on(pool.submit_async(do_nothing)).unwrap().join().unwrap();
        stays("it has its worker alone", || threads_named("plain") == 1);
    });
}

#[test]
fn any_number_of_timers_share_one_thread() {
    in_child(|| {
        let pool = Pool::single().name("clock").build().unwrap();
        pool.prestart();
        race(4, |_| {
            (0..50).for_each(|_| drop(pool.task().delay(HOUR).submit(do_nothing).unwrap()))
        });
        pool.task().delay(BRIEF).submit(do_nothing).unwrap().join().unwrap();
        assert_eq!((threads_named("clock"), pool.stats().threads), (2, 1));
    });
}

#[test]
fn the_threads_that_serve_timers_end_with_the_pool() {
    in_child(|| {
        for _ in 0..30 {
            let pool = Pool::single().name("timed").build().unwrap();
            _ = pool.task().at_fixed_rate(Duration::ZERO, do_nothing).unwrap();
            pool.task().delay(HOUR).expires_in(Duration::ZERO).execute(do_nothing).unwrap();
            let slow = pool.task().timeout(Duration::ZERO).submit(|| ebbpool::sleep(HOUR));
            assert!(slow.unwrap().join().unwrap().is_err());
            drop(pool);
            assert_eq!(threads_left("timed"), 0);
        }
    });
}

#[test]
fn a_flood_of_expiries_does_not_start_a_flood_of_threads() {
    in_child(|| {
        let pool = Pool::single().queue(Queue::Unbounded).name("flood").build().unwrap();
        pool.pause();
        (0..5000).for_each(|_| pool.task().expires_in(BRIEF).execute(do_nothing).unwrap());
        pool.wait_idle();
        let threads = threads_named("flood");
        assert!(threads <= 20, "{threads} threads");
    });
}

#[test]
fn the_thread_that_watches_for_slow_tasks_sleeps_between_its_looks() {
    in_child(|| {
        let watchers = Log::new();
        let note = watchers.recorder(OsThread::current);
        let pool = Pool::single().on_slow_task(BRIEF, move |_| note()).build().unwrap();
        let _slow = occupy(&pool, 1);
        until("the task is reported", || watchers.len() == 1);
        until("the watcher sleeps", || watchers.items()[0].is_asleep());
    });
}

#[test]
fn a_thread_that_has_left_on_idle_is_used_before_another_is_started() {
    in_child(|| {
        let idlers = Log::new();
        let pool = Pool::cached(2).on_idle(idlers.recorder(OsThread::current));
        let pool = pool.build().unwrap();
        still_works(&pool);
        until("the worker sleeps", || {
            idlers.items().first().is_some_and(|idler| idler.is_asleep())
        });
        still_works(&pool);
        assert_eq!(pool.stats().largest_threads, 1);
    });
}

#[test]
fn a_delayed_task_is_refused_and_counted_if_the_timer_can_get_no_thread() {
    // The timer's thread has the default stack, so a child process makes that too large to have.
    if is_child() {
        // The child can have no watchdog either, so it must not wait in a drop.
        let pool = ManuallyDrop::new(Pool::new());
        assert_eq!(refusal(pool.task().delay(HOUR).execute(do_nothing)), SubmitErrorKind::Spawn);
        assert_eq!(totals(&pool), Totals { rejected: 1, ..NONE });
        pool.shutdown();
        assert!(pool.wait_terminated_timeout(PATIENCE));
        return drop(ManuallyDrop::into_inner(pool));
    }
    // It leaves a little of the address space, so that rounding it up does not overflow.
    let too_large = (usize::MAX - (1 << 20)).to_string();
    watched(|| run_again(this_command().env("RUST_MIN_STACK", too_large)));
}

#[test]
fn the_first_task_after_a_sleep_is_timed_exactly_though_a_flood_came_before() {
    in_child(|| {
        let (pool, workers) = (Pool::single().build().unwrap(), Log::new());
        let before = occupy(&pool, 1);
        (0..100).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.execute(workers.recorder(OsThread::current)).unwrap();
        before.open();
        until("the worker sleeps", || workers.items().first().is_some_and(|one| one.is_asleep()));
        let _after = occupy(&pool, 1);
        assert!(pool.snapshot().threads[0].task.as_ref().is_some_and(|task| task.exact));
    });
}
