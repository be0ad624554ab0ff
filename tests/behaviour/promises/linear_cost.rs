//! Work grows in step with the number of tasks, waiters or guards.
//!
//! No test measures time. In a debug build, linear code needs under a second for each, and code
//! that scans a list at every step does not end before the watchdog does.

use std::pin::Pin;
use std::task::{Context, Waker};

use ebbpool::{OnFull, Pool, Queue};
use futures_executor::block_on;

use super::ways::Way;
use crate::support::*;

/// Under a sanitizer, even linear code would come close to the watchdog.
const MANY: usize = if cfg!(ebbpool_sanitize) { 4_000 } else { 40_000 };

/// Polls `future` once, which must leave it pending.
fn pending<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    future
}

#[test]
fn many_async_submitters_can_each_wait_for_a_busy_key() {
    const KEYS: usize = MANY / 2;
    watched(|| {
        let pool = Pool::single().queue(Queue::Bounded(KEYS)).build().unwrap();
        let gate = occupy(&pool, 1);
        (0..KEYS).for_each(|key| pool.task().key(key).execute(do_nothing).unwrap());
        let wait = |key| pending(pool.task().key(key).submit_async(do_nothing));
        let waiters: Vec<_> = (0..KEYS).map(wait).collect();
        gate.open();
        waiters.into_iter().for_each(|waiter| drop(block_on(waiter).unwrap()));
        pool.wait_idle();
        assert_eq!(pool.stats().completed, 2 * KEYS as u64 + 1);
    });
}

#[test]
fn a_free_slot_wakes_only_a_few_of_many_async_submitters() {
    each_case(["no key", "one key", "a key each"], |keys| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = occupy(&pool, 1);
        let queued = pool.submit(do_nothing).unwrap();
        let wait = |number: usize| {
            let task = match keys {
                "no key" => pool.task(),
                "one key" => pool.task().key(0),
                _ => pool.task().key(number),
            };
            Polled::pending(task.submit_async(do_nothing))
        };
        let waiters: Vec<_> = (0..500).map(wait).collect();
        queued.cancel();
        until("the first is woken", || waiters[0].is_woken());
        stays("few are woken", || waiters.iter().filter(|waiter| waiter.is_woken()).count() <= 4);
    });
}

#[test]
fn many_futures_can_wait_and_be_dropped() {
    each_case(["submit_async", "wait_idle_async"], |call| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = fill(&pool);
        match call {
            "submit_async" => {
                drop((0..MANY).map(|_| pending(pool.submit_async(do_nothing))).collect::<Vec<_>>());
            }
            _ => drop((0..2 * MANY).map(|_| pending(pool.wait_idle_async())).collect::<Vec<_>>()),
        }
        assert_eq!((pool.stats().blocked, pool.stats().queued), (0, 1));
    });
}

#[test]
fn discard_oldest_works_beside_many_due_delayed_tasks() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let _gate = occupy(&pool, 1);
        let delayed = || pool.task().delay(std::time::Duration::ZERO);
        (0..MANY).for_each(|_| delayed().execute(do_nothing).unwrap());
        (0..=MANY).for_each(|_| pool.execute(do_nothing).unwrap());
        assert_eq!(pool.stats().discarded, MANY as u64);
    });
}

#[test]
fn a_task_can_hold_many_cancel_guards() {
    each_case(["oldest first", "newest first"], |order| {
        let pool = Pool::single().build().unwrap();
        let task = pool.submit(move || {
            let mut guards: Vec<_> =
                (0..2 * MANY).map(|_| ebbpool::on_cancel(do_nothing)).collect();
            if order == "newest first" {
                guards.reverse();
            }
        });
        task.unwrap().join().unwrap();
    });
}

#[test]
fn a_task_can_start_many_subtasks() {
    each_case(pairs([Way::Scope, Way::LimitedGroup], ["same pool", "other pool"]), |(way, on)| {
        let [pool, other] =
            [(); 2].map(|()| Pool::single().queue(Queue::Unbounded).build().unwrap());
        let target = if on == "same pool" { pool.share() } else { other.share() };
        // The other pool waits until it has every subtask, so that all of them exist at once.
        other.pause();
        let task = pool.submit(move || way.run_many(&target, MANY / 2, do_nothing).len()).unwrap();
        until("all are submitted", || on == "same pool" || other.stats().queued == MANY / 2);
        other.resume();
        assert_eq!(task.join().unwrap(), MANY / 2);
    });
}

#[test]
fn many_queued_tasks_can_be_cancelled_newest_first() {
    each_case(["plain", "one key"], |kind| {
        let pool = Pool::single().queue(Queue::Unbounded).build().unwrap();
        let _gate = occupy(&pool, 1);
        let submit = |_| match kind {
            "plain" => pool.submit(do_nothing).unwrap(),
            _ => pool.task().key(1).submit(do_nothing).unwrap(),
        };
        let handles: Vec<_> = (0..MANY).map(submit).collect();
        handles.iter().rev().for_each(|handle| _ = handle.cancel());
        assert_eq!(pool.stats().cancelled, MANY as u64);
    });
}
