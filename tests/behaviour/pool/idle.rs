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
            pool.execute(do_nothing).unwrap();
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
            let handles = [(); 4].map(|()| pool.submit(do_nothing).unwrap());
            pool.wait_idle();
            assert!(handles.iter().all(TaskHandle::is_finished));
            let stats = pool.stats();
            assert_eq!((stats.active, stats.queued, stats.completed), (0, 0, 4 * round));
        }
    });
}

#[test]
fn wait_idle_covers_the_tasks_that_a_task_submits() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(3).build().unwrap(), Counter::new());
        for round in 1..=30 {
            super::dropping::spawn_tree(&pool.share(), &ran, 5);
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
            let (handle, shared) = (pool.submit(do_nothing).unwrap(), pool.share());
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

#[test]
fn wait_idle_in_a_task_leaves_that_task_out_whatever_its_thread_ran_before() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        pool.prestart();
        for _ in 0..3 {
            let shared = pool.share();
            assert!(
                pool.submit(move || shared.wait_idle_timeout(PATIENCE)).unwrap().join().unwrap()
            );
        }
    });
}

#[test]
fn wait_idle_in_a_task_waits_for_a_queued_task_that_another_thread_will_take() {
    watched(|| {
        let (starting, starts) = (Gate::new(), Counter::new());
        let hold = starting.hold();
        let builder = Pool::fixed(2).on_thread_start(move || {
            if starts.bump() == 2 {
                hold();
            }
        });
        let (pool, starting) = (builder.build().unwrap(), starting);
        pool.prestart();
        starting.reached_by(1);
        let shared = pool.share();
        let went_idle = pool.submit(move || {
            shared.wait_idle();
            shared.execute(do_nothing).unwrap();
            shared.wait_idle_timeout(BRIEF)
        });
        assert!(!went_idle.unwrap().join().unwrap());
    });
}

#[test]
fn wait_idle_in_on_thread_stop_waits_for_the_tasks_of_other_threads() {
    watched(|| {
        let went_idle = Log::new();
        let pool = OwnPool::build(|own| {
            let wait = went_idle.recorder(move || own.get().wait_idle_timeout(BRIEF));
            Pool::cached(2).keep_alive(Duration::ZERO).on_thread_stop(wait)
        });
        let _busy = occupy(&pool, 1);
        still_works(&pool);
        until("the hook has waited", || went_idle.len() == 1);
        assert_eq!(went_idle.items(), [false]);
    });
}

#[test]
fn an_idle_moment_ends_a_wait_even_if_the_pool_is_busy_again_before_the_waiter_looks() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        let mut waiter = Polled::pending(pool.wait_idle_async());
        gate.open();
        pool.wait_idle();
        let _busy_again = occupy(&pool, 1);
        assert!(waiter.poll().is_ready());
    });
}

#[test]
fn a_moment_when_every_task_waits_for_idle_ends_the_wait_of_one_that_looks_late() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let (early, late, busy_again) = (Gate::new(), Gate::new(), Gate::new());
        let (shared, hold) = (pool.share(), busy_again.hold());
        let prompt = early.then(move || {
            shared.wait_idle();
            hold();
        });
        pool.execute(prompt).unwrap();
        let (shared, hold) = (pool.share(), late.hold());
        let saw_it = pool.submit(move || {
            let mut waiter = Polled::pending(shared.wait_idle_async());
            hold();
            waiter.poll().is_ready()
        });
        late.reached_by(1);
        early.open();
        busy_again.reached_by(1);
        late.open();
        assert!(saw_it.unwrap().join().unwrap());
    });
}
