//! The pool leaves no thread behind, as the operating system counts them.

use std::time::Duration;

use ebbpool::{Pool, Priority, Queue};

use crate::alone;
use crate::support::procfs::threads_named;
use crate::support::*;

#[test]
fn no_thread_is_left_when_wait_terminated_returns() {
    alone(|| {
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
            assert_eq!(threads_named("waited-"), 0);
        }
    });
}

#[test]
fn every_one_of_many_waiters_sees_the_threads_gone() {
    alone(|| {
        for _ in 0..30 {
            let pool = Pool::fixed(4).name("watched").build().unwrap();
            drop(occupy(&pool, 4));
            pool.shutdown();
            let left = race(4, |_| {
                assert!(pool.wait_terminated_timeout(HOUR));
                threads_named("watched-")
            });
            assert_eq!(left, [0; 4]);
        }
    });
}

#[test]
fn building_using_and_dropping_thousands_of_pools_leaves_no_thread() {
    alone(|| {
        let (ran, each) = (Counter::new(), rounds(250, 1250));
        race(8, |_| {
            for round in 0..each {
                let pool =
                    sized(round % 3, 2, Queue::Bounded(round % 2)).name("dropped").build().unwrap();
                pool.execute(ran.bumper()).unwrap();
                pool.execute(ran.bumper()).unwrap();
            }
        });
        assert_eq!(threads_named("dropped-"), 0);
        assert_eq!(ran.get(), 8 * each * 2);
    });
}

#[test]
fn threads_that_time_out_really_end() {
    alone(|| {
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
    alone(|| {
        let pool = Pool::fixed(3).name("orphan").build().unwrap();
        drop(occupy(&pool, 3));
        assert_eq!(threads_named("orphan-"), 3);
        pool.share().execute(move || drop(pool)).unwrap();
        until("the threads end", || threads_named("orphan-") == 0);
    });
}

#[test]
fn a_pool_that_uses_no_timer_has_no_extra_thread() {
    alone(|| {
        let pool = Pool::single().name("plain").build().unwrap();
        assert_eq!(threads_named("plain"), 0);
        pool.pause();
        pool.task().name("ranked").priority(Priority::High).key(1).execute(|| ()).unwrap();
        pool.resume();
        pool.scope(|scope| scope.execute(|| ()).unwrap());
        assert_eq!(pool.map(0..3, |n| n).unordered().count(), 3);
        futures_executor::block_on(pool.submit_async(|| ())).unwrap().join().unwrap();
        assert_eq!(threads_named("plain"), 1);
    });
}

#[test]
fn any_number_of_timers_share_one_thread() {
    alone(|| {
        let pool = Pool::single().name("clock").build().unwrap();
        pool.prestart();
        race(4, |_| (0..50).for_each(|_| pool.task().delay(HOUR).execute(|| ()).unwrap()));
        pool.task().delay(BRIEF).submit(|| ()).unwrap().join().unwrap();
        assert_eq!((threads_named("clock"), pool.stats().threads), (2, 1));
    });
}

#[test]
fn the_threads_that_serve_timers_end_with_the_pool() {
    alone(|| {
        for _ in 0..30 {
            let pool = Pool::single().name("timed").build().unwrap();
            pool.task().at_fixed_rate(Duration::ZERO, || ()).unwrap();
            pool.task().delay(HOUR).expires_in(Duration::ZERO).execute(|| ()).unwrap();
            let slow = pool.task().timeout(Duration::ZERO).submit(|| ebbpool::sleep(HOUR));
            assert!(slow.unwrap().join().unwrap().is_err());
            drop(pool);
            assert_eq!(threads_named("timed"), 0);
        }
    });
}

#[test]
fn a_flood_of_expiries_does_not_start_a_flood_of_threads() {
    alone(|| {
        let pool = Pool::single().queue(Queue::Unbounded).name("flood").build().unwrap();
        pool.pause();
        (0..5000).for_each(|_| pool.task().expires_in(BRIEF).execute(|| ()).unwrap());
        pool.wait_idle();
        let threads = threads_named("flood");
        assert!(threads <= 20, "{threads} threads");
    });
}
