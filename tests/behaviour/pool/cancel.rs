//! Cancelling a queued task, and signalling a running one.

use std::sync::Arc;
use std::time::Duration;

use ebbpool::{CancelOutcome, JoinErrorKind, OnFull, Pool, Queue, is_cancelled, on_cancel, sleep};

use super::handles::waiters;
use crate::support::*;

#[test]
fn cancelling_a_queued_task_drops_its_closure_and_frees_its_place_at_once() {
    watched(|| {
        let (pool, dropped) = (tiny(OnFull::Reject).build().unwrap(), Counter::new());
        let _gate = occupy(&pool, 1);
        let handle = pool.submit(task_with_destructor(dropped.bumper())).unwrap();
        assert_eq!(handle.cancel(), CancelOutcome::Removed);
        assert_eq!((dropped.get(), pool.stats().queued), (1, 0));
        assert_eq!(totals(&pool), Totals { cancelled: 1, ..NONE });
        assert_eq!(failure(handle.join()), JoinErrorKind::Cancelled);
        pool.execute(do_nothing).unwrap();
    });
}

#[test]
fn every_waiter_on_a_cancelled_task_wakes() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        let handle = Arc::new(pool.submit(do_nothing).unwrap());
        let waiters = waiters::<()>(Arc::clone(&handle));
        handle.cancel();
        assert_eq!(waiters(), [Err(JoinErrorKind::Cancelled); 3]);
    });
}

#[test]
fn a_second_cancel_finds_the_task_finished_and_is_not_counted() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        let handle = pool.submit(do_nothing).unwrap();
        assert_eq!(
            [handle.cancel(), handle.cancel()],
            [CancelOutcome::Removed, CancelOutcome::Finished]
        );
        assert_eq!(pool.stats().cancelled, 1);
    });
}

#[test]
fn cancelling_a_finished_task_keeps_its_result() {
    watched(|| {
        let pool = Pool::new();
        let handle = pool.submit(returning(7)).unwrap();
        handle.wait().unwrap();
        assert_eq!(handle.cancel(), CancelOutcome::Finished);
        assert_eq!(handle.join().unwrap(), 7);
        assert_eq!(totals(&pool), Totals { completed: 1, ..NONE });
    });
}

#[test]
fn the_survivors_of_many_cancels_keep_their_order_and_can_still_be_cancelled() {
    watched(|| {
        let (pool, log) = (sized(1, 1, Queue::Unbounded).build().unwrap(), Log::new());
        let gate = occupy(&pool, 1);
        let mut live: Vec<_> =
            (0..5000).map(|n| (n, pool.submit(log.writer(n)).unwrap())).collect();
        for stride in [3, 7, 2] {
            live.retain(|(n, handle)| n % stride == 0 || handle.cancel() != CancelOutcome::Removed);
            assert_eq!(pool.stats().queued, live.len());
        }
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), Vec::from_iter((0..5000).step_by(42)));
    });
}

#[test]
fn cancelling_the_first_task_of_a_starting_thread_is_honoured() {
    watched(|| {
        let (starting, ran) = (Gate::new(), Counter::new());
        let pool = Pool::single().on_thread_start(starting.hold()).build().unwrap();
        let note = ran.bumper();
        let task = move || {
            note();
            is_cancelled()
        };
        let handle = pool.submit(task).unwrap();
        let outcome = handle.cancel();
        starting.open();
        pool.wait_idle();
        if outcome == CancelOutcome::Removed {
            assert_eq!((failure(handle.join()), ran.get()), (JoinErrorKind::Cancelled, 0));
            assert_eq!(totals(&pool), Totals { cancelled: 1, ..NONE });
        } else {
            assert_eq!((outcome, handle.join().unwrap()), (CancelOutcome::Signalled, true));
        }
        still_works(&pool);
    });
}

#[test]
fn a_running_task_is_signalled_and_join_gives_what_it_returned() {
    watched(|| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let hold = gate.then(is_cancelled);
        let handle = pool.submit(|| [is_cancelled(), hold(), is_cancelled()]).unwrap();
        gate.reached_by(1);
        assert_eq!([handle.cancel(), handle.cancel()], [CancelOutcome::Signalled; 2]);
        assert!(!handle.is_finished());
        gate.open();
        assert_eq!(handle.join().unwrap(), [false, true, true]);
        assert_eq!(totals(&pool), Totals { completed: 1, ..NONE });
    });
}

#[test]
fn the_signal_reaches_neither_a_neighbour_nor_the_threads_next_task() {
    watched(|| {
        let (pool, log) = (Pool::fixed(2).build().unwrap(), Log::new());
        let (first, second) = (Gate::new(), Gate::new());
        let cancelled = pool.submit(first.hold()).unwrap();
        let neighbour = pool.submit(second.then(is_cancelled)).unwrap();
        first.reached_by(1);
        second.reached_by(1);
        pool.execute(log.recorder(is_cancelled)).unwrap();
        let next = pool.submit(|| sleep(Duration::from_millis(1)).is_err()).unwrap();
        cancelled.cancel();
        first.open();
        assert!(!next.join().unwrap());
        second.open();
        assert!(!neighbour.join().unwrap());
        assert_eq!(log.items(), [false]);
    });
}

#[test]
fn outside_a_task_nothing_is_ever_signalled() {
    watched(|| {
        let called = Counter::new();
        drop(on_cancel(called.bumper()));
        assert!(!is_cancelled());
        assert!(lasting(BRIEF, sleep).is_ok());
        assert_eq!(called.get(), 0);
    });
}

#[test]
fn sleep_lasts_its_time_without_a_signal() {
    watched(|| {
        let task = || {
            std::thread::current().unpark();
            lasting(BRIEF, sleep).is_ok()
        };
        assert!(Pool::new().submit(task).unwrap().join().unwrap());
    });
}

#[test]
fn sleep_returns_early_on_the_signal_and_at_once_after_it() {
    watched(|| {
        let (pool, started) = (Pool::new(), Counter::new());
        let note = started.bumper();
        let task = move || {
            note();
            [sleep(HOUR).is_err(), sleep(HOUR).is_err()]
        };
        let handle = pool.submit(task).unwrap();
        until("the task starts", || started.get() == 1);
        assert!(handle.wait_timeout(BRIEF).is_none());
        handle.cancel();
        assert_eq!(handle.join().unwrap(), [true, true]);
    });
}

#[test]
fn each_callback_runs_once_on_the_signalling_thread() {
    watched(|| {
        let (pool, log, gate) = (Pool::new(), Log::new(), Gate::new());
        let (callbacks, hold) = ([(); 2].map(|()| log.recorder(thread_id)), gate.hold());
        let task = move || {
            let _guards = callbacks.map(on_cancel);
            hold();
        };
        let handle = pool.submit(task).unwrap();
        gate.reached_by(1);
        assert_eq!(log.len(), 0);
        handle.cancel();
        assert_eq!(log.items(), [thread_id(); 2]);
        handle.cancel();
        drop(pool.shutdown_now());
        gate.open();
        handle.join().unwrap();
        assert_eq!(log.len(), 2);
    });
}

#[test]
fn a_callback_runs_at_once_if_the_signal_came_first() {
    watched(|| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let task = gate.then(|| {
            let log = Log::new();
            let _guard = on_cancel(log.recorder(thread_id));
            log.items() == [thread_id()]
        });
        let handle = pool.submit(task).unwrap();
        gate.reached_by(1);
        handle.cancel();
        gate.open();
        assert!(handle.join().unwrap());
    });
}

#[test]
fn dropping_a_guard_withdraws_that_callback_only() {
    watched(|| {
        let (pool, log, gate) = (Pool::new(), Log::new(), Gate::new());
        let (callbacks, hold) = (["withdrawn", "kept"].map(|name| log.writer(name)), gate.hold());
        let task = move || {
            let [withdrawn, _kept] = callbacks.map(on_cancel);
            drop(withdrawn);
            hold();
        };
        let handle = pool.submit(task).unwrap();
        gate.reached_by(1);
        handle.cancel();
        assert_eq!(log.items(), ["kept"]);
    });
}

#[test]
fn a_forgotten_guard_does_not_fire_for_the_threads_next_task() {
    watched(|| {
        let (pool, called) = (Pool::single().build().unwrap(), Counter::new());
        let callback = called.bumper();
        let forgetful = move || forget(on_cancel(callback));
        pool.execute(forgetful.clone()).unwrap();
        pool.submit(forgetful).unwrap().join().unwrap();
        let gate = Gate::new();
        let next = pool.submit(gate.hold()).unwrap();
        gate.reached_by(1);
        next.cancel();
        drop(pool.shutdown_now());
        assert_eq!(called.get(), 0);
    });
}

#[test]
fn a_queued_task_can_be_cancelled_after_shutdown() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        let handle = pool.submit(do_nothing).unwrap();
        pool.shutdown();
        assert_eq!(handle.cancel(), CancelOutcome::Removed);
        gate.open();
        pool.wait_terminated();
        assert_eq!(totals(&pool), Totals { completed: 1, cancelled: 1, ..NONE });
    });
}

#[test]
fn a_guard_forgotten_in_a_flood_does_not_fire_for_the_next_task() {
    watched(|| {
        let (pool, fired) = (Pool::single().build().unwrap(), Counter::new());
        let (before, last, callback) = (occupy(&pool, 1), Gate::new(), fired.bumper());
        (0..10).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.execute(move || forget(on_cancel(callback))).unwrap();
        pool.execute(last.hold()).unwrap();
        before.open();
        last.reached_by(1);
        pool.shutdown_now();
        assert_eq!(fired.get(), 0);
    });
}

#[test]
fn a_guard_that_is_dropped_while_an_earlier_callback_runs_does_not_fire() {
    watched(|| {
        let (pool, fired) = (Pool::single().build().unwrap(), Counter::new());
        let (task, calling) = (Gate::new(), Gate::new());
        let (hold, earlier, later) = (task.hold(), calling.hold(), fired.bumper());
        let dropped = Counter::new();
        let note_drop = dropped.bumper();
        let guarded = move || {
            let (_earlier, later) = (on_cancel(earlier), on_cancel(later));
            hold();
            drop(later);
            note_drop();
        };
        let handle = pool.submit(guarded).unwrap();
        task.reached_by(1);
        let canceller = spawn_thread(move || handle.cancel());
        calling.reached_by(1);
        task.open();
        until("the later guard is dropped", || dropped.get() == 1);
        calling.open();
        assert_eq!(canceller.join().unwrap(), CancelOutcome::Signalled);
        assert_eq!(fired.get(), 0);
    });
}
