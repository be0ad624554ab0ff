//! A scope returns only once nothing can touch what its tasks borrowed.
//!
//! Each model reads a [`Tally`] straight after the scope, which is a race if a task still holds it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ebbpool::CancelOutcome::{Finished, Removed, Signalled};
use ebbpool::Pool;

use crate::support::*;

#[test]
fn the_end_of_a_scope_against_its_tasks() {
    check(3, || {
        let (pool, tallies) = (asleep(Pool::fixed(2)), [Tally::new(), Tally::new()]);
        pool.scope(|scope| {
            tallies.iter().for_each(|tally| scope.execute(|| _ = tally.bump()).unwrap());
        });
        assert_eq!(tallies.map(|tally| tally.get()), [1, 1]);
        wind_up();
    });
}

#[test]
fn the_end_of_a_scope_against_a_task_that_adds_another() {
    check(3, || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        pool.scope(|scope| scope.execute(|| scope.execute(|| _ = runs.bump()).unwrap()).unwrap());
        assert_eq!(runs.get(), 1);
        wind_up();
    });
}

#[test]
fn release_against_a_dropped_handle() {
    check(4, || {
        let (pool, drops) = (asleep(single(4)), Tally::new());
        pool.scope(|scope| drop(scope.submit(|| drops.probe()).unwrap()));
        assert_eq!(drops.get(), 1);
        wind_up();
    });
}

#[test]
fn release_against_a_cancel_from_outside() {
    race(2, &[Removed, Signalled, Finished], || {
        let (pool, drops) = (asleep(single(4)), Tally::new());
        let canceller = pool.scope(|scope| {
            let handle = scope.submit(drops.task()).unwrap();
            spawn(move || handle.cancel())
        });
        assert_eq!(drops.get(), 1);
        wind_up();
        canceller.join().unwrap()
    });
}

#[test]
fn release_against_shutdown_now() {
    race(2, &[None, Some(false), Some(true)], || {
        let (pool, drops) = (asleep(single(4)), Tally::new());
        let stopper = beside(&pool, |pool| pool.shutdown_now().len());
        let ran = pool.scope(|scope| Some(scope.submit(drops.task()).ok()?.join().is_ok()));
        assert_eq!(drops.get(), 1);
        wind_up();
        assert_eq!(stopper.join().unwrap(), 0);
        ran
    });
}

#[test]
fn a_panic_that_nobody_joined_comes_out_of_the_scope() {
    /// Loom's threads share one real one, so none may be switched to while another unwinds.
    struct WindUp;

    impl Drop for WindUp {
        fn drop(&mut self) {
            wind_up();
        }
    }

    check(4, || {
        let pool = asleep(single(4));
        let scope = || pool.scope(|scope| scope.submit(planned_panic::<()>).map(|_| WindUp).ok());
        let payload = catch_unwind(AssertUnwindSafe(scope)).err().unwrap();
        assert_eq!(payload.downcast_ref(), Some(&"planned"));
    });
}

#[test]
fn a_scope_whose_body_panics_still_waits() {
    check(4, || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        let scope = || {
            pool.scope(|scope| {
                scope.execute(|| _ = runs.bump()).unwrap();
                planned_panic::<()>();
            });
        };
        assert!(catch_unwind(AssertUnwindSafe(scope)).is_err());
        assert_eq!(runs.get(), 1);
        wind_up();
    });
}

#[test]
fn a_scope_on_a_worker_against_another_worker() {
    check(3, || {
        let pool = asleep(Pool::fixed(2));
        let shared = pool.share();
        let outer = pool.submit(move || {
            let runs = Tally::new();
            shared.scope(|scope| scope.execute(|| _ = runs.bump()).unwrap());
            runs.get()
        });
        assert_eq!(outer.unwrap().join().unwrap(), 1);
        wind_up();
    });
}
