//! Which tasks count as failed.

use ebbpool::{Pool, mark_failed};

use crate::support::*;

#[test]
fn timeouts_cancels_panics_and_marks_are_failures() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        (0..5).for_each(|_| pool.task().timeout(BRIEF).execute(|| _ = gets_signal()).unwrap());
        let cancelled = pool.submit(awaiting_signal(&gate)).unwrap();
        gate.reached_by(1);
        cancelled.cancel();
        gate.open();
        pool.execute(panicking("a failure")).unwrap();
        assert_eq!(pool.submit(|| (mark_failed(), mark_failed(), 7).2).unwrap().join().unwrap(), 7);
        mark_failed();
        pool.task().timeout(HOUR).execute(do_nothing).unwrap();
        pool.wait_idle();
        assert_eq!((pool.stats().completed, pool.stats().failed), (9, 8));
    });
}

#[test]
fn a_mark_counts_in_a_flood_and_only_for_its_own_task() {
    watched(|| {
        let pool = Pool::single().queue(ebbpool::Queue::Unbounded).build().unwrap();
        pool.pause();
        (0..50_000).for_each(|number| {
            pool.execute(move || {
                if number % 1000 == 999 {
                    mark_failed()
                }
            })
            .unwrap()
        });
        pool.resume();
        let shared = pool.share();
        pool.execute(move || shared.submit(mark_failed).unwrap().join().unwrap()).unwrap();
        pool.wait_idle();
        assert_eq!((pool.stats().completed, pool.stats().failed), (50_002, 51));
    });
}
