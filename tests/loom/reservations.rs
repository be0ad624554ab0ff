//! Room that is reserved for a blocked submitter, which may be slow to use it or may never do so.

use ebbpool::SharedPool;

use crate::support::*;

/// Only one slot comes free, and the future may have it reserved when it is dropped.
#[test]
fn a_dropped_future_gives_back_its_reservation() {
    check(3, || {
        let ((pool, gate), next) = (busy(single(1)), Gate::new());
        set_up(|| pool.execute(next.hold()).unwrap());
        let drops = Tally::new();
        let mut first = Box::pin(pool.submit_async(drops.task()));
        set_up(|| assert!(Gate::new().poll(first.as_mut()).is_pending()));
        let second = set_up(|| beside(&pool, |pool| pool.execute(|| ()).unwrap()));
        gate.open();
        drop(first);
        assert_eq!(drops.get(), 1);
        second.join().unwrap();
        wind_up();
        next.open();
    });
}

#[test]
fn a_future_that_is_not_polled_holds_up_nobody_and_keeps_its_room() {
    check(3, || {
        let ((pool, gate), next) = (full(), Gate::new());
        let mut first = Box::pin(pool.submit_async(|| ()));
        set_up(|| assert!(Gate::new().poll(first.as_mut()).is_pending()));
        gate.open();
        pool.execute(next.hold()).unwrap();
        assert!(Gate::new().poll(first.as_mut()).is_ready());
        wind_up();
        next.open();
    });
}

#[test]
fn two_blocked_threads_both_get_in_when_both_get_room() {
    check(2, || {
        let ((pool, gate), log) = (full(), Log::new());
        let submitters = ['a', 'b'].map(|letter| {
            let task = log.writer(letter);
            set_up(|| beside(&pool, |pool| pool.execute(task).unwrap()))
        });
        gate.open();
        submitters.into_iter().for_each(|submitter| submitter.join().unwrap());
        wind_up();
        pool.wait_idle();
        assert_eq!(log.read().len(), 2);
    });
}

#[test]
fn a_run_in_a_full_pool_against_the_end_of_the_running_task() {
    check(3, || {
        let (pool, gate) = full();
        gate.open();
        assert_eq!(block_on(pool.run(|| 7)).unwrap(), 7);
        wind_up();
    });
}

/// Queues a task that queues the next, `length` times over. The last one waits at the gate.
fn chain(pool: &SharedPool, length: usize, gate: &Gate) {
    let (shared, gate) = (pool.share(), gate.clone());
    let task = move || if length == 0 { gate.wait() } else { chain(&shared, length - 1, &gate) };
    pool.execute(task).unwrap();
}

/// The pool's own tasks are queued beyond the capacity, so here no slot ever comes free.
#[test]
fn a_blocked_submitter_that_is_overtaken_is_let_in() {
    check(3, || {
        let (pool, start, end) = (cold(single(1)), Gate::new(), Gate::new());
        let (shared, hold, same_end) = (pool.share(), start.hold(), end.clone());
        let first = move || {
            hold();
            chain(&shared, 1, &same_end);
        };
        set_up(|| pool.execute(first).unwrap());
        set_up(|| chain(&pool, 2, &end));
        let submitter = set_up(|| beside(&pool, |pool| pool.execute(|| ()).unwrap()));
        start.open();
        submitter.join().unwrap();
        wind_up();
        end.open();
    });
}
