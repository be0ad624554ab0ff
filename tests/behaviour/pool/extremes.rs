//! The largest and smallest values of every setting and timeout.

use std::time::Duration;

use ebbpool::{Growth, OnFull, Pool, Queue, SharedPool, SubmitErrorKind};

use crate::support::*;

/// Too long for an `Instant`, and long enough to overflow only a conversion further down.
const FOREVERS: [Duration; 3] = [
    Duration::MAX,
    Duration::from_secs(i64::MAX as u64 - (1 << 32)),
    Duration::from_nanos(u64::MAX),
];

#[test]
fn an_endless_timeout_is_no_limit_for_any_call() {
    watched(|| {
        let calls: [fn(&SharedPool, Duration) -> bool; 6] = [
            |pool, timeout| pool.execute_timeout(timeout, do_nothing).is_ok(),
            |pool, timeout| pool.submit_timeout(timeout, do_nothing).is_ok(),
            |pool, timeout| pool.invoke_all_timeout(timeout, [|| ()])[0].is_ok(),
            |pool, timeout| pool.invoke_any_timeout(timeout, [|| Ok::<(), ()>(())]).is_ok(),
            |pool, timeout| pool.wait_idle_timeout(timeout),
            |pool, timeout| pool.wait_terminated_timeout(timeout),
        ];
        for forever in FOREVERS {
            let pool = tiny(OnFull::Reject).build().unwrap();
            let gate = occupy(&pool, 1);
            let queued = pool.submit(do_nothing).unwrap();
            let waiter = blocked(move || queued.wait_timeout(forever).is_some());
            let [callers @ .., last] = calls.map(|call| {
                let pool = pool.share();
                blocked(move || call(&pool, forever))
            });
            gate.open();
            assert!(waiter.join().unwrap());
            assert_eq!(callers.map(|caller| caller.join().unwrap()), [true; 5]);
            pool.shutdown();
            assert!(last.join().unwrap());
        }
    });
}

#[test]
fn an_endless_sleep_ends_on_the_signal() {
    watched(|| {
        for forever in FOREVERS {
            let (pool, gate) = (Pool::new(), Gate::new());
            let handle = pool.submit(gate.then(move || ebbpool::sleep(forever).is_err())).unwrap();
            gate.reached_by(1);
            gate.open();
            assert!(handle.wait_timeout(BRIEF).is_none());
            handle.cancel();
            assert!(handle.join().unwrap());
        }
    });
}

#[test]
fn an_endless_keep_alive_keeps_the_threads() {
    watched(|| {
        for forever in FOREVERS {
            let pool = Pool::cached(2).keep_alive(forever).build().unwrap();
            drop(occupy(&pool, 2));
            settles_at(&pool, 2);
            pool.set_keep_alive(forever);
            settles_at(&pool, 2);
            still_works(&pool);
        }
    });
}

#[test]
fn a_zero_timeout_looks_once() {
    watched(|| {
        let (pool, zero) = (tiny(OnFull::Block).build().unwrap(), Duration::ZERO);
        let gate = Gate::new();
        pool.execute_timeout(zero, gate.hold()).unwrap();
        let queued = pool.submit_timeout(zero, do_nothing).unwrap();
        assert_eq!(refusal(pool.execute_timeout(zero, do_nothing)), SubmitErrorKind::Full);
        assert!(queued.wait_timeout(zero).is_none());
        assert!(!pool.wait_idle_timeout(zero));
        assert!(!pool.wait_terminated_timeout(zero));
        assert!(ebbpool::sleep(zero).is_ok());
    });
}

#[test]
fn the_largest_sizes_are_no_limit() {
    watched(|| {
        const MAX: usize = usize::MAX;
        let threads_first = sized(1, MAX, Queue::Bounded(MAX)).growth(Growth::ThreadsFirst);
        for builder in [
            Pool::fixed(MAX),
            Pool::cached(MAX),
            sized(MAX, MAX, Queue::Bounded(MAX)),
            threads_first,
        ] {
            let pool = builder.build().unwrap();
            let _gate = occupy(&pool, 5);
            assert_eq!(shape(&pool), (5, 0));
        }
    });
}

#[test]
fn sizes_that_would_wrap_in_a_narrower_field_are_no_limit() {
    watched(|| {
        for bits in
            [8, 15, 16, 20, 24, 31, 32, 48, 63].into_iter().filter(|bits| *bits < usize::BITS)
        {
            for builder in [Pool::fixed(1 << bits), Pool::cached(1 << bits)] {
                let pool = builder.build().unwrap();
                let _gate = occupy(&pool, 3);
                assert_eq!(shape(&pool), (3, 0));
            }
        }
    });
}

#[test]
fn the_setters_take_the_largest_sizes() {
    watched(|| {
        let pool = tiny(OnFull::Reject).build().unwrap();
        still_works(&pool);
        let gate = occupy(&pool, 1);
        pool.set_queue(Queue::Bounded(usize::MAX)).unwrap();
        (0..3).for_each(|_| pool.execute(gate.hold()).unwrap());
        pool.resize(usize::MAX, usize::MAX).unwrap();
        gate.reached_by(4);
        assert_eq!(shape(&pool), (4, 0));
    });
}

#[test]
fn a_stack_larger_than_any_allocation_is_refused_by_the_builder() {
    for size in [usize::MAX, usize::MAX / 2 + 1] {
        assert_eq!(Pool::single().stack_size(size).build().unwrap_err().setting(), "stack_size");
    }
}

#[test]
#[cfg_attr(target_pointer_width = "32", ignore = "a stack of 2 GiB is possible")]
fn a_stack_that_the_system_cannot_give_is_a_failed_start() {
    watched(|| {
        let pool = Pool::single().stack_size(usize::MAX / 2).build().unwrap();
        assert_eq!(refusal(pool.execute(do_nothing)), SubmitErrorKind::Spawn);
    });
}
