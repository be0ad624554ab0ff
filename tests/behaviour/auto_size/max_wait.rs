//! A pool that is full when a new task would wait too long.

use std::thread;
use std::time::Duration;

use ebbpool::{Builder, JoinErrorKind, OnFull, Pool, Queue, SubmitErrorKind};

use crate::support::*;

/// A pool of one thread that is stuck, with a queued task that has not moved for `max_wait`.
fn stuck(builder: Builder) -> (Pool, Gate, Counter) {
    let (pool, ran) = (builder.max_wait(BRIEF).build().unwrap(), Counter::new());
    let gate = Gate::new();
    // From inside, so that both are accepted however long this thread is kept from running.
    let (shared, hold, bump) = (pool.share(), gate.hold(), ran.bumper());
    pool.execute(move || {
        shared.execute(bump).unwrap();
        hold();
    })
    .unwrap();
    gate.reached_by(1);
    until("the pool is full", || pool.try_submit(do_nothing).map(|task| task.cancel()).is_err());
    (pool, gate, ran)
}

#[test]
fn a_queue_that_does_not_move_is_full_and_loses_nothing() {
    watched(|| {
        let (pool, gate, ran) = stuck(Pool::single());
        let error = pool.try_execute(do_nothing).unwrap_err();
        assert_eq!(error.kind(), SubmitErrorKind::Full);
        assert!(error.to_string().contains("max_wait"), "{error}");
        assert!(pool.snapshot().predicted_wait.unwrap() > Duration::ZERO);
        gate.open();
        pool.wait_idle();
        assert_eq!(ran.get(), 1);
        still_works(&pool);
    });
}

#[test]
fn the_queue_of_a_paused_pool_does_not_move_either() {
    watched(|| {
        let pool = Pool::single().queue(Queue::Unbounded).max_wait(BRIEF).build().unwrap();
        pool.pause();
        until("it is full", || pool.try_execute(do_nothing).is_err());
    });
}

#[test]
fn the_policy_decides_what_happens_to_a_late_task() {
    watched(|| {
        let (pool, gate, _) = stuck(Pool::single());
        pool.set_on_full(OnFull::Reject).unwrap();
        assert_eq!(refusal(pool.execute(do_nothing)), SubmitErrorKind::Full);
        pool.set_on_full(OnFull::Discard).unwrap();
        assert_eq!(failure(pool.submit(do_nothing).unwrap().join()), JoinErrorKind::Discarded);
        pool.set_on_full(OnFull::CallerRuns).unwrap();
        assert_eq!(pool.submit(thread_id).unwrap().join().unwrap(), thread_id());

        pool.set_on_full(OnFull::Block).unwrap();
        let submitter =
            blocked_submitter(&pool, |pool| pool.submit(returning(7)).unwrap().join().unwrap());
        gate.open();
        assert_eq!(submitter.join().unwrap(), 7);
    });
}

#[test]
fn lifting_the_limit_lets_a_blocked_submitter_in() {
    watched(|| {
        let (pool, gate, _) = stuck(Pool::single());
        let submitter = blocked_submitter(&pool, |pool| pool.execute(do_nothing).is_ok());
        pool.apply(&config_with(|config| config.max_wait = Some(Duration::MAX))).unwrap();
        assert!(submitter.join().unwrap());
        assert_eq!(pool.snapshot().max_wait, None);
        gate.open();
    });
}

#[test]
fn it_is_turned_on_while_the_pool_is_busy() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        pool.execute(do_nothing).unwrap();
        pool.apply(&config_with(|config| config.max_wait = Some(BRIEF))).unwrap();
        until("the pool is full", || {
            pool.try_submit(do_nothing).map(|task| task.cancel()).is_err()
        });
        gate.open();
    });
}

#[test]
fn a_burst_is_cut_to_what_the_earlier_tasks_predict() {
    watched(|| {
        let pool = Pool::single().max_wait(10 * BRIEF).build().unwrap();
        run_slow_tasks(&pool);
        let gate = occupy(&pool, 1);
        // About five fit. A sleep may take longer than asked, so there may be fewer.
        let accepted = (0..500).filter(|_| pool.try_execute(do_nothing).is_ok()).count();
        assert!(accepted < 50, "{accepted}");
        gate.open();
    });
}

#[test]
fn a_burst_that_fits_is_accepted() {
    watched(|| {
        let pool = Pool::fixed(2).max_wait(HOUR).on_full(OnFull::Reject).build().unwrap();
        (0..1000).for_each(|_| pool.execute(do_nothing).unwrap());
    });
}

#[test]
fn a_free_thread_is_room_even_with_no_wait_allowed() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(3).max_wait(Duration::ZERO).build().unwrap(), Gate::new());
        let accepted = (0..10).filter(|_| pool.try_execute(gate.hold()).is_ok()).count();
        assert_eq!(accepted, 3);
        gate.open();
    });
}

/// Teaches a pool that tasks take 20 ms or more.
fn run_slow_tasks(pool: &Pool) {
    for _ in 0..10 {
        pool.submit(|| thread::sleep(2 * BRIEF)).unwrap().join().unwrap();
    }
}

#[test]
fn a_pool_that_grows_late_grows_before_the_wait_is_too_long() {
    watched(|| {
        let pool = sized(1, 1000, Queue::Bounded(1000)).max_wait(10 * BRIEF).build().unwrap();
        run_slow_tasks(&pool);
        let gate = Gate::new();
        (0..50).for_each(|_| pool.execute(gate.hold()).unwrap());
        assert!(pool.stats().threads > 1);
        gate.open();
    });
}

#[test]
fn delayed_tasks_that_are_due_count_towards_the_wait() {
    watched(|| {
        let pool = Pool::single().max_wait(100 * BRIEF).build().unwrap();
        run_slow_tasks(&pool);
        let gate = occupy(&pool, 1);
        (0..500).for_each(|_| pool.task().delay(BRIEF).execute(do_nothing).unwrap());
        until("they are due", || pool.stats().delayed == 0);
        assert_eq!(refusal(pool.try_execute(do_nothing)), SubmitErrorKind::Full);
        gate.open();
    });
}

/// No worker takes the first task, so the submit itself must wake the sizing thread.
#[test]
fn a_queue_behind_a_stuck_hook_becomes_full_though_the_ticks_had_stopped() {
    watched(|| {
        let gate = Gate::new();
        let builder = Pool::single().queue(Queue::Unbounded).max_wait(BRIEF);
        let pool = builder.on_idle(gate.hold()).build().unwrap();
        pool.execute(do_nothing).unwrap();
        gate.reached_by(1);
        // Past the last time at which it wakes by itself. A slow machine can only hide a fault here.
        thread::sleep(Duration::from_millis(2200));
        let becomes_full = holds_within(PATIENCE, || pool.try_execute(do_nothing).is_err());
        gate.open();
        assert!(becomes_full);
    });
}

#[test]
fn a_pool_that_is_idle_for_two_seconds_forgets_how_long_its_tasks_took() {
    watched(|| {
        let pool = Pool::single().max_wait(HOUR).build().unwrap();
        // It takes a queued task to show the prediction, and that ends the idle time.
        let predicts_a_wait = || {
            pool.pause();
            let queued = pool.submit(do_nothing).unwrap();
            let wait = pool.snapshot().predicted_wait.unwrap();
            queued.cancel();
            pool.resume();
            wait > Duration::ZERO
        };
        let gate = occupy(&pool, 1);
        until("the pool has seen a slow task", predicts_a_wait);
        gate.open();
        until("the pool has forgotten it", || {
            thread::sleep(Duration::from_millis(2200));
            !predicts_a_wait()
        });
    });
}
