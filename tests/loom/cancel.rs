//! Taking a task out of the queue, against the worker that would run it.

use ebbpool::CancelOutcome::{Finished, Removed, Signalled};
use ebbpool::JoinErrorKind::{Cancelled, Discarded, Shutdown};
use ebbpool::OnFull;

use crate::support::*;

#[test]
fn cancel_against_take_and_completion() {
    race(4, &[(Removed, Err(Cancelled)), (Signalled, Ok(())), (Finished, Ok(()))], || {
        let (pool, drops) = (asleep(single(1)), Tally::new());
        let handle = pool.submit(drops.task()).unwrap();
        let ending = (handle.cancel(), outcome(handle.join()));
        assert_eq!(drops.get(), 1);
        wind_up();
        pool.wait_idle();
        let (stats, removed) = (pool.stats(), u64::from(ending.0 == Removed));
        assert_eq!((stats.cancelled, stats.completed, stats.queued), (removed, 1 - removed, 0));
        ending
    });
}

#[test]
fn a_late_cancel_does_not_signal_the_next_task() {
    check(3, || {
        let pool = asleep(single(4));
        let first = pool.submit(|| ()).unwrap();
        let next = pool.submit(ebbpool::is_cancelled).unwrap();
        first.cancel();
        assert!(!next.join().unwrap());
        wind_up();
    });
}

#[test]
fn cancel_against_shutdown_now() {
    race(4, &[(Removed, Err(Cancelled), 0), (Finished, Err(Shutdown), 1)], || {
        let ((pool, gate), drops) = (busy(single(4)), Tally::new());
        let handle = set_up(|| pool.submit(drops.task()).unwrap());
        let stopper = beside(&pool, |pool| pool.shutdown_now().len());
        let ending = (handle.cancel(), outcome(handle.join()), stopper.join().unwrap());
        assert_eq!(drops.get(), 1);
        wind_up();
        gate.open();
        ending
    });
}

#[test]
fn cancel_against_eviction() {
    race(4, &[(Removed, Err(Cancelled)), (Finished, Err(Discarded))], || {
        let ((pool, gate), drops) = (busy(single(1).on_full(OnFull::DiscardOldest)), Tally::new());
        let handle = set_up(|| pool.submit(drops.task()).unwrap());
        let evictor = beside(&pool, |pool| pool.execute(|| ()).unwrap());
        let ending = (handle.cancel(), outcome(handle.join()));
        evictor.join().unwrap();
        let stats = pool.stats();
        assert_eq!((drops.get(), stats.queued, stats.cancelled + stats.discarded), (1, 1, 1));
        wind_up();
        gate.open();
        ending
    });
}

#[test]
fn eviction_against_take() {
    race(3, &[Ok(()), Err(Discarded)], || {
        let ((pool, gate), drops) = (busy(single(1).on_full(OnFull::DiscardOldest)), Tally::new());
        let oldest = set_up(|| pool.submit(drops.task()).unwrap());
        gate.open();
        pool.submit(|| ()).unwrap().join().unwrap();
        assert_eq!(drops.get(), 1);
        wind_up();
        outcome(oldest.join())
    });
}

/// Reading the tally is a race if the callback can still run after the guard has gone.
#[test]
fn the_drop_of_a_guard_against_its_callback() {
    race(4, &[0, 1], || {
        let (pool, gate, calls) = (asleep(single(4)), Gate::new(), Tally::new());
        let hold = gate.hold();
        let task = move || {
            let guard = ebbpool::on_cancel(calls.bumper());
            hold();
            drop(guard);
            calls.get()
        };
        let handle = set_up(|| pool.submit(task).unwrap());
        gate.open();
        handle.cancel();
        let ending = handle.join().unwrap();
        wind_up();
        ending
    });
}
