//! What a task starts through a scope or a group is part of that task.

use std::sync::{Arc, Mutex};

use ebbpool::{Cancelled, Pool, SharedPool, TaskHandle};

use crate::support::*;

/// Starts a task, which calls `body` once the gate is open.
fn parent<T: Send + 'static>(
    pool: &Pool,
    body: impl FnOnce(&SharedPool) -> T + Send + 'static,
) -> (TaskHandle<T>, Gate) {
    let (shared, gate) = (pool.share(), Gate::new());
    let hold = gate.hold();
    let task = move || {
        hold();
        body(&shared)
    };
    (set_up(|| pool.submit(task).unwrap()), gate)
}

/// Runs `f` as a subtask, and waits for it.
fn in_subtask<T: Send>(pool: &SharedPool, f: impl FnOnce() -> T + Send) -> T {
    pool.scope(|scope| scope.submit(f).unwrap().join().unwrap())
}

#[test]
fn a_signal_to_the_parent_against_a_subtask_that_starts() {
    check(3, || {
        let pool = asleep(Pool::fixed(2));
        let (handle, gate) = parent(&pool, |pool| in_subtask(pool, || ebbpool::sleep(HOUR)));
        gate.open();
        handle.cancel();
        assert_eq!(handle.join().unwrap(), Err(Cancelled));
        wind_up();
    });
}

#[test]
fn a_signal_to_the_parent_against_a_subtask_of_a_subtask() {
    check(4, || {
        let pool = asleep(single(4));
        let (handle, gate) =
            parent(&pool, |pool| in_subtask(pool, || in_subtask(pool, || ebbpool::sleep(HOUR))));
        gate.open();
        handle.cancel();
        assert_eq!(handle.join().unwrap(), Err(Cancelled));
        wind_up();
    });
}

fn new_callback_runs_at_once() -> bool {
    let log = Log::new();
    let _guard = ebbpool::on_cancel(log.writer('c'));
    log.read() == "c"
}

/// Whether the task has been asked to stop. If it has, a new callback must run at once.
fn sees_the_signal() -> bool {
    listen();
    let has_seen = ebbpool::is_cancelled();
    assert!(!has_seen || new_callback_runs_at_once());
    has_seen
}

/// Gives the task a signal of its own, which whoever stops the task must then raise.
fn listen() {
    drop(ebbpool::on_cancel(|| ()));
}

/// Races `stop` against a task that runs `body`, and returns what the task returned.
fn against_a_stop<T: Send + 'static>(
    stop: fn(&Pool, &TaskHandle<T>),
    body: fn(&SharedPool) -> T,
) -> T {
    let pool = asleep(single(4));
    let (handle, gate) = parent(&pool, body);
    gate.open();
    stop(&pool, &handle);
    let value = handle.join().unwrap();
    wind_up();
    value
}

fn cancel<T>(_: &Pool, handle: &TaskHandle<T>) {
    handle.cancel();
}

#[test]
fn a_task_that_has_seen_its_signal_starts_only_signalled_subtasks() {
    race(3, &[false, true], || {
        against_a_stop(cancel, |pool| {
            listen();
            let has_seen = ebbpool::is_cancelled();
            assert!(!has_seen || in_subtask(pool, ebbpool::is_cancelled));
            has_seen
        })
    });
}

#[test]
fn a_subtask_that_has_seen_its_parents_signal_has_its_own_raised() {
    race(3, &[false, true], || against_a_stop(cancel, |pool| in_subtask(pool, sees_the_signal)));
}

#[test]
fn a_task_that_has_seen_shutdown_now_has_its_own_signal_raised() {
    race(3, &[false, true], || {
        against_a_stop(|pool, _| drop(pool.shutdown_now()), |_| sees_the_signal())
    });
}

/// The subtask does not look itself. It is told by its parent.
#[test]
fn a_subtask_that_is_told_of_the_signal_has_its_own_raised() {
    race(2, &[false, true], || {
        let (pool, look) = (asleep(Pool::fixed(2)), Gate::new());
        let hold = look.hold();
        let (handle, gate) = parent(&pool, move |pool| {
            let (mut group, has_looked) = (pool.group(), Gate::new());
            let wait = has_looked.hold();
            let subtask = move || {
                listen();
                wait();
                new_callback_runs_at_once()
            };
            group.submit(subtask).unwrap();
            hold();
            let has_seen = ebbpool::is_cancelled();
            has_looked.open();
            assert!(group.next().unwrap().unwrap() || !has_seen);
            has_seen
        });
        set_up(|| gate.open());
        look.open();
        handle.cancel();
        let has_seen = handle.join().unwrap();
        wind_up();
        has_seen
    });
}

#[test]
fn a_signal_that_the_parent_has_seen_reaches_a_subtask_that_outlives_it() {
    race(3, &[false, true], || {
        let pool = asleep(single(4));
        let (handle, gate) = parent(&pool, |pool| {
            let mut group = pool.group();
            group.submit(ebbpool::is_cancelled).unwrap();
            (ebbpool::is_cancelled(), group)
        });
        gate.open();
        handle.cancel();
        let (has_seen, mut group) = handle.join().unwrap();
        assert!(group.next().unwrap().unwrap() || !has_seen);
        wind_up();
        has_seen
    });
}

#[test]
fn a_subtask_against_shutdown() {
    check(2, || {
        let pool = asleep(Pool::fixed(2));
        let (handle, gate) = parent(&pool, |pool| in_subtask(pool, || 7));
        gate.open();
        pool.shutdown();
        assert_eq!(handle.join().unwrap(), 7);
        wind_up();
    });
}

#[test]
fn a_member_of_a_group_against_shutdown() {
    check(2, || {
        let pool = asleep(Pool::fixed(2));
        let (handle, gate) = parent(&pool, |pool| first_result(pool, || 7));
        gate.open();
        pool.shutdown();
        assert_eq!(handle.join().unwrap(), 7);
        wind_up();
    });
}

/// Runs `f` in a group, whose reader waits for any of its members.
fn first_result<T: Send + 'static>(pool: &SharedPool, f: fn() -> T) -> T {
    let mut group = pool.group();
    group.submit(f).unwrap();
    group.next().unwrap().unwrap()
}

/// If the free thread takes the other job, the waiting worker must run the member itself.
#[test]
fn a_wait_for_any_member_against_a_free_thread_that_takes_another_job() {
    check(3, || {
        let (pool, other) = (asleep(Pool::fixed(2)), Gate::new());
        let (handle, gate) = parent(&pool, |pool| first_result(pool, || 7));
        gate.open();
        pool.execute(other.hold()).unwrap();
        assert_eq!(handle.join().unwrap(), 7);
        wind_up();
        other.open();
    });
}

/// The maximum may fall just after the waiting worker has left the member to the free thread.
#[test]
fn a_wait_for_any_member_against_a_free_thread_that_retires() {
    check(3, || {
        let pool = asleep(Pool::fixed(2));
        let (handle, gate) = parent(&pool, |pool| first_result(pool, || 7));
        gate.open();
        pool.resize(1, 1).unwrap();
        assert_eq!(handle.join().unwrap(), 7);
        wind_up();
    });
}

/// The first member is the first job of a new thread, and cannot end before the second has run.
#[test]
fn a_wait_for_any_member_against_a_new_thread_that_begins() {
    check(2, || {
        let pool = cold(Pool::fixed(2));
        let (handle, gate) = parent(&pool, |pool| {
            let (mut group, second_has_run) = (pool.group(), Gate::new());
            group.submit(second_has_run.hold()).unwrap();
            group.submit(second_has_run.opener()).unwrap();
            group.filter(Result::is_ok).count()
        });
        gate.open();
        assert_eq!(handle.join().unwrap(), 2);
        wind_up();
    });
}

/// A parent that waits for any member, in a pool where the start hook of one thread joins that parent.
struct JoinedFromHook {
    pool: Pool,
    parent_gate: Gate,
    hook_gate: Gate,
    has_joined: Gate,
}

impl JoinedFromHook {
    fn new(threads: usize) -> Self {
        let (handle, hook_gate) = (Arc::new(Mutex::new(None::<TaskHandle<u8>>)), Gate::new());
        let (to_join, hold, has_joined) = (Arc::clone(&handle), hook_gate.hold(), Gate::new());
        let report = has_joined.opener();
        let pool = cold(Pool::fixed(threads).on_thread_start(move || {
            let handle = to_join.lock().unwrap().take();
            if let Some(handle) = handle {
                hold();
                assert_eq!(handle.join().unwrap(), 7);
                report();
            }
        }));
        let (task, parent_gate) = parent(&pool, |pool| first_result(pool, || 7));
        *handle.lock().unwrap() = Some(task);
        set_up(|| pool.prestart());
        Self { pool, parent_gate, hook_gate, has_joined }
    }
}

/// The other thread looks free, until its hook begins to wait for the parent.
#[test]
fn a_wait_for_any_member_against_a_hook_that_waits_for_the_parent() {
    check(3, || {
        let joined = JoinedFromHook::new(2);
        joined.parent_gate.open();
        joined.hook_gate.open();
        joined.has_joined.wait();
        wind_up();
    });
}

/// The new maximum leaves room for one free thread. But the one thread that is free retires.
#[test]
fn a_wait_for_any_member_against_a_thread_that_retires_beside_a_waiting_hook() {
    check(2, || {
        let joined = JoinedFromHook::new(3);
        set_up(|| joined.hook_gate.open());
        joined.pool.resize(2, 2).unwrap();
        joined.parent_gate.open();
        joined.has_joined.wait();
        wind_up();
    });
}

#[test]
fn a_wait_for_any_member_leaves_it_to_a_free_thread() {
    check(3, || {
        let pool = asleep(Pool::fixed(2));
        let this_thread = || loom::thread::current().id();
        let (handle, gate) =
            parent(&pool, move |pool| (this_thread(), first_result(pool, this_thread)));
        gate.open();
        let (waiter, runner) = handle.join().unwrap();
        assert_ne!(waiter, runner);
        wind_up();
    });
}
