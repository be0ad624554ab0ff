//! Whatever `wait_idle` or a `close` has waited for can be seen afterwards.

use std::time::Duration;

use ebbpool::{JoinErrorKind, Pool};

use crate::support::*;

#[test]
fn a_group_has_its_result_once_the_pool_is_idle() {
    each_case(["returns", "panics"], |ending| {
        let pool = Pool::fixed(2).build().unwrap();
        for _ in tries(2000) {
            let mut group = pool.group();
            group.submit(move || (ending == "panics").then(panicking::<()>("member"))).unwrap();
            until_idle(&pool);
            assert!(group.next_timeout(Duration::ZERO).is_some());
        }
    });
}

#[test]
fn a_group_has_the_error_of_a_task_that_another_thread_has_removed() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        pool.pause();
        // Its waker holds up all that the other thread does after it has emptied the queue.
        let mut earlier = pool.submit(do_nothing).unwrap();
        assert!(wake_with(std::pin::Pin::new(&mut earlier), gate.hold()));
        let (mut group, shared) = (pool.group(), pool.share());
        group.submit(do_nothing).unwrap();
        spawn_thread(move || drop(shared.shutdown_now()));
        pool.wait_idle();
        let result = group.next_timeout(Duration::ZERO).expect("the pool was idle");
        assert_eq!(failure(result), JoinErrorKind::Shutdown);
    });
}

/// It does not sleep, so it sees the idle pool as early as any thread can.
fn until_idle(pool: &Pool) {
    while !pool.wait_idle_timeout(Duration::ZERO) {
        std::thread::yield_now();
    }
}
