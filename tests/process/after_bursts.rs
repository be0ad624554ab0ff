//! The memory of a burst is given back, even if some tasks stay.

use std::time::Duration;

use ebbpool::{Pool, Queue};

use crate::allocator::{held_bytes, measure};
use crate::support::*;

/// It counts on every thread, since the timer's thread frees what others have allocated.
fn gives_back_all_but(limit: isize, burst: impl FnOnce()) {
    crate::allocator::count_every_thread();
    measure(burst);
    let is_back = holds_within(PATIENCE, || held_bytes() < limit);
    assert!(is_back, "{} bytes are kept", held_bytes());
}

fn pool() -> Pool {
    Pool::fixed(2).queue(Queue::Unbounded).build().unwrap()
}

#[test]
fn timers_give_their_memory_back_beside_a_periodic_task() {
    in_child(|| {
        let pool = pool();
        let _periodic = pool.task().delay(HOUR).at_fixed_rate(HOUR, do_nothing).unwrap();
        gives_back_all_but(300_000, || {
            let timer = |_| pool.task().delay(HOUR).submit(do_nothing).unwrap().cancel_on_drop();
            drop((0..99_000).map(timer).collect::<Vec<_>>());
        });
    });
}

#[test]
fn keys_give_their_memory_back_while_one_key_stays() {
    in_child(|| {
        let (pool, ran) = (pool(), Log::new());
        let (last, keys) = (occupy_key(&pool, -1), 30_000);
        gives_back_all_but(100_000, || {
            let others = occupy(&pool, 1);
            for n in 0..3 {
                (0..keys).for_each(|key| pool.task().key(key).execute(do_nothing).unwrap());
                pool.task().key(-1).execute(ran.writer(n)).unwrap();
            }
            others.open();
        });
        last.open();
        pool.wait_idle();
        assert_eq!(ran.items(), [0, 1, 2]);
    });
}

#[test]
fn an_idle_pool_keeps_little_after_tasks_with_keys_delays_and_timeouts() {
    in_child(|| {
        let pool = pool();
        gives_back_all_but(100_000, || {
            for n in 0..10_000 {
                pool.task().key(n % 100).execute(do_nothing).unwrap();
                pool.task().delay(Duration::from_millis(1)).execute(do_nothing).unwrap();
                pool.task().timeout(HOUR).execute(do_nothing).unwrap();
            }
            pool.wait_idle();
        });
    });
}
