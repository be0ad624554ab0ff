//! `wait_idle` and `wait_idle_timeout`.

use std::time::Duration;

use ebbpool::{Pool, State, TaskHandle};

use crate::support::*;

#[test]
fn a_pool_with_no_task_is_idle_in_every_state() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        assert!(pool.wait_idle_timeout(Duration::ZERO));
        pool.prestart();
        assert!(pool.wait_idle_timeout(Duration::ZERO));
        pool.shutdown();
        pool.wait_terminated();
        assert!(pool.wait_idle_timeout(Duration::ZERO));
    });
}

#[test]
fn every_waiter_returns_once_nothing_is_queued_or_running() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let (running, queued) = (occupy(&pool, 1), Gate::new());
        pool.execute(queued.hold()).unwrap();
        let waiters = [(); 3].map(|()| {
            let pool = pool.share();
            blocked(move || {
                pool.wait_idle();
                pool.stats().completed
            })
        });
        running.open();
        queued.reached_by(1);
        stays("they all wait", || !waiters.iter().any(|waiter| waiter.is_finished()));
        queued.open();
        assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [2; 3]);
        assert_eq!(pool.state(), State::Running);
    });
}

#[test]
fn wait_idle_timeout_says_whether_the_pool_went_idle() {
    watched(|| {
        let pool = Pool::new();
        let gate = occupy(&pool, 1);
        assert!(!lasting(BRIEF, |timeout| pool.wait_idle_timeout(timeout)));
        gate.open();
        assert!(pool.wait_idle_timeout(HOUR));
    });
}

#[test]
fn the_first_task_of_a_starting_thread_is_outstanding() {
    watched(|| {
        for builder in [Pool::single(), Pool::builder().core_threads(0)] {
            let starting = Gate::new();
            let (pool, starting) =
                (builder.on_thread_start(starting.hold()).build().unwrap(), starting);
            pool.execute(|| ()).unwrap();
            assert!(!pool.wait_idle_timeout(BRIEF));
            starting.open();
            pool.wait_idle();
            assert_eq!(pool.stats().completed, 1);
        }
    });
}

#[test]
fn once_wait_idle_returns_the_handles_have_resolved() {
    watched(|| {
        let pool = Pool::fixed(3).build().unwrap();
        for round in 1..=500 {
            let handles = [(); 4].map(|()| pool.submit(|| ()).unwrap());
            pool.wait_idle();
            assert!(handles.iter().all(TaskHandle::is_finished));
            let stats = pool.stats();
            assert_eq!((stats.active, stats.queued, stats.completed), (0, 0, 4 * round));
        }
    });
}

#[test]
fn wait_idle_covers_the_subtasks_of_a_task() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(3).build().unwrap(), Counter::new());
        for round in 1..=30 {
            crate::dropping::spawn_tree(&pool.share(), &ran, 5);
            pool.wait_idle();
            assert_eq!(ran.get(), round * 63);
        }
    });
}

#[test]
fn a_waiter_wakes_when_the_last_queued_task_is_removed_rather_than_run() {
    watched(|| {
        for by_handle in [true, false] {
            let starting = Gate::new();
            let (pool, _starting) =
                (Pool::single().on_thread_start(starting.hold()).build().unwrap(), starting);
            pool.prestart();
            let (handle, shared) = (pool.submit(|| ()).unwrap(), pool.share());
            let waiter = blocked(move || shared.wait_idle_timeout(HOUR));
            if by_handle {
                handle.cancel();
            } else {
                drop(pool.shutdown_now());
            }
            until("the waiter wakes", || waiter.is_finished());
            assert!(waiter.join().unwrap());
        }
    });
}

#[test]
fn a_waiter_wakes_when_the_last_thread_leaves_instead_of_idling() {
    watched(|| {
        let ways_out: [fn(&Pool); 3] = [
            |pool| pool.shutdown(),
            |pool| drop(pool.shutdown_now()),
            |pool| pool.set_keep_alive(Duration::ZERO),
        ];
        for way_out in ways_out {
            let pool = Pool::cached(1).build().unwrap();
            let (gate, shared) = (occupy(&pool, 1), pool.share());
            let waiter = blocked(move || shared.wait_idle_timeout(HOUR));
            way_out(&pool);
            gate.open();
            assert!(waiter.join().unwrap());
        }
    });
}
