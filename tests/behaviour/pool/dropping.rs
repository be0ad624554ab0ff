//! Dropping the `Pool`, and what a `SharedPool` does and does not keep alive.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ebbpool::{OnFull, Pool, Queue, SharedPool, State, SubmitErrorKind, is_cancelled};

use crate::support::*;

/// Submits a binary tree of `2^(depth + 1) - 1` tasks, each submitted by its parent.
pub fn spawn_tree(pool: &SharedPool, ran: &Counter, depth: u32) {
    let (shared, ran) = (pool.clone(), ran.clone());
    let node = move || {
        ran.bump();
        if depth > 0 {
            spawn_tree(&shared, &ran, depth - 1);
            spawn_tree(&shared, &ran, depth - 1);
        }
    };
    pool.execute(node).unwrap();
}

/// Drops the pool on another thread, and returns once the pool refuses outsiders.
fn start_dropping(pool: Pool) -> std::thread::JoinHandle<()> {
    let shared = pool.share();
    let dropper = blocked(move || drop(pool));
    until_outsiders_are_refused(&shared);
    dropper
}

#[test]
fn drop_finishes_every_accepted_task_unsignalled() {
    watched(|| {
        let (pool, log) = (Pool::fixed(2).build().unwrap(), Log::new());
        let (gate, shared) = (occupy(&pool, 2), pool.share());
        (0..100).for_each(|_| pool.execute(log.recorder(is_cancelled)).unwrap());
        let dropper = start_dropping(pool);
        gate.open();
        dropper.join().unwrap();
        assert_eq!(log.items(), [false; 100]);
        assert_eq!((shared.state(), shared.stats().threads), (State::Terminated, 0));
    });
}

#[test]
fn drop_runs_the_whole_tree_that_its_tasks_submit() {
    watched(|| {
        let elastic = sized(0, 4, Queue::Bounded(2)).keep_alive(std::time::Duration::ZERO);
        for builder in [Pool::single(), Pool::fixed(4), Pool::cached(3), elastic] {
            let (pool, ran, gate) = (builder.build().unwrap(), Counter::new(), Gate::new());
            let (shared, counter) = (pool.share(), ran.clone());
            pool.execute(gate.then(move || spawn_tree(&shared, &counter, 10))).unwrap();
            let dropper = start_dropping(pool);
            gate.open();
            dropper.join().unwrap();
            assert_eq!(ran.get(), 2047);
        }
    });
}

#[test]
fn what_a_task_submits_during_a_drop_still_gets_threads_of_its_own() {
    watched(|| {
        let (pool, start, together) = (Pool::fixed(3).build().unwrap(), Gate::new(), Gate::new());
        let (shared, hold) = (pool.share(), together.hold());
        let parent = start.then(move || {
            (0..2).for_each(|_| shared.execute(hold.clone()).unwrap());
            hold();
        });
        pool.execute(parent).unwrap();
        let dropper = start_dropping(pool);
        start.open();
        together.reached_by(3);
        together.open();
        dropper.join().unwrap();
    });
}

#[test]
fn drop_turns_away_a_blocked_submitter() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let gate = fill(&pool);
        let submitter = blocked_submitter(&pool, |pool| refusal(pool.execute(do_nothing)));
        let dropper = start_dropping(pool);
        assert_eq!(submitter.join().unwrap(), SubmitErrorKind::Shutdown);
        gate.open();
        dropper.join().unwrap();
    });
}

#[test]
fn a_shutdown_before_or_during_a_drop_refuses_an_execute_from_a_task() {
    watched(|| {
        for before in [true, false] {
            let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
            let (inner, outer) = (pool.share(), pool.share());
            let handle =
                pool.submit(gate.then(move || refusal(inner.execute(do_nothing)))).unwrap();
            if before {
                outer.shutdown();
            }
            let dropper = start_dropping(pool);
            if !before {
                outer.shutdown();
            }
            gate.open();
            dropper.join().unwrap();
            assert_eq!(handle.join().unwrap(), SubmitErrorKind::Shutdown);
        }
    });
}

#[test]
fn shutdown_now_cuts_a_drop_short() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let shared = pool.share();
        let sleeper = pool.submit(gate.then(|| ebbpool::sleep(HOUR).is_err())).unwrap();
        gate.reached_by(1);
        gate.open();
        let dropper = start_dropping(pool);
        drop(shared.shutdown_now());
        dropper.join().unwrap();
        assert!(sleeper.join().unwrap());
    });
}

#[test]
fn thread_locals_are_destroyed_when_drop_returns() {
    watched(|| {
        let (pool, destroyed) = (Pool::fixed(3).build().unwrap(), Counter::new());
        let exiting = Gate::new();
        for _ in 0..3 {
            let destructor = exiting.then(destroyed.bumper());
            pool.execute(|| at_thread_exit(destructor)).unwrap();
        }
        let dropper = start_dropping(pool);
        // On Windows they run one at a time.
        until("a destructor runs", || exiting.arrivals() > 0);
        stays("drop waits", || !dropper.is_finished());
        exiting.open();
        dropper.join().unwrap();
        assert_eq!(destroyed.get(), 3);
    });
}

#[test]
fn a_pool_dropped_by_a_panic_still_finishes_its_tasks() {
    watched(|| {
        let ran = Counter::new();
        let unwound = catch_unwind(AssertUnwindSafe(|| {
            let pool = Pool::single().build().unwrap();
            (0..100).for_each(|_| pool.execute(ran.bumper()).unwrap());
            planned_panic::<()>("owner");
        }));
        assert!(unwound.is_err());
        assert_eq!(ran.get(), 100);
    });
}

#[test]
fn a_task_of_one_pool_waits_for_another_pool_that_it_drops() {
    watched(|| {
        let task = || {
            let (inner, ran) = (Pool::single().build().unwrap(), Counter::new());
            (0..100).for_each(|_| inner.execute(ran.bumper()).unwrap());
            drop(inner);
            ran.get()
        };
        assert_eq!(Pool::new().submit(task).unwrap().join().unwrap(), 100);
    });
}

#[test]
fn a_shared_pool_neither_stops_the_pool_nor_keeps_it_running() {
    watched(|| {
        let pool = Pool::new();
        drop(pool.share());
        let shared = pool.share();
        assert_eq!(shared.submit(returning(7)).unwrap().join().unwrap(), 7);
        drop(pool);
        assert_eq!(shared.state(), State::Terminated);
        assert_eq!(refusal(shared.execute(do_nothing)), SubmitErrorKind::Shutdown);
        assert_eq!(shared.stats().completed, 1);
    });
}

#[test]
fn a_dropped_pool_lets_go_of_its_hooks() {
    watched(|| {
        let captured = Arc::new(());
        let (for_hook, for_handler) = (Arc::clone(&captured), Arc::clone(&captured));
        let builder = tiny(OnFull::custom(move |_| drop(Arc::clone(&for_handler))));
        let pool = builder.on_idle(move || drop(Arc::clone(&for_hook))).build().unwrap();
        still_works(&pool);
        drop(pool);
        assert_eq!(Arc::strong_count(&captured), 1);
    });
}

#[test]
fn an_execute_from_a_task_does_not_reopen_a_dropped_pool_to_outsiders() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let (inside, outside) = (pool.share(), pool.share());
        let (before, after) = (Gate::new(), Gate::new());
        let hold = after.hold();
        let parent = before.then(move || {
            inside.execute(do_nothing).unwrap();
            hold();
        });
        pool.execute(parent).unwrap();
        let dropper = start_dropping(pool);
        before.open();
        after.reached_by(1);
        assert_eq!(refusal(outside.execute(do_nothing)), SubmitErrorKind::Shutdown);
        after.open();
        dropper.join().unwrap();
    });
}
