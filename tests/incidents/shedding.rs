//! `max_wait` refuses only what would really wait.

use std::thread::sleep;
use std::time::Duration;

use ebbpool::{Builder, OnFull, Pool, Priority, Queue};

use crate::support::*;

const MS: Duration = Duration::from_millis(1);

fn shedding(builder: Builder) -> Pool {
    builder.max_wait(100 * MS).on_full(OnFull::Reject).build().unwrap()
}

/// Offers calls of this length, one every `gap`, and returns how many were refused.
fn offer(pool: &Pool, calls: usize, length: Duration, gap: Duration) -> usize {
    let is_refused = |_: &usize| {
        sleep(gap);
        pool.execute(move || sleep(length)).is_err()
    };
    (0..calls).filter(is_refused).count()
}

#[test]
fn a_cold_pool_refuses_nothing_that_it_can_grow_for() {
    watched(|| assert_eq!(offer(&shedding(Pool::auto(128)), 100, 50 * MS, 5 * MS), 0));
}

#[test]
fn slow_calls_after_quick_ones_are_not_refused() {
    watched(|| {
        let pool = shedding(Pool::auto(128));
        assert_eq!([200, 1, 200].map(|length| offer(&pool, 80, length * MS, 10 * MS)), [0; 3]);
    });
}

#[test]
fn bursts_with_pauses_between_them_are_not_refused() {
    watched(|| {
        let pool = shedding(Pool::auto(128));
        for pause in [0, 1500, 1500] {
            sleep(pause * MS);
            assert_eq!(offer(&pool, 12, 40 * MS, Duration::ZERO), 0);
        }
    });
}

#[test]
fn a_slow_spell_is_forgotten_by_time() {
    watched(|| {
        let pool = shedding(Pool::fixed(4));
        assert!(offer(&pool, 60, 300 * MS, 10 * MS) > 0);
        pool.wait_idle();
        sleep(1500 * MS);
        assert_eq!(offer(&pool, 20, 2 * MS, Duration::ZERO), 0);
    });
}

#[test]
fn a_backlog_of_low_tasks_is_not_ahead_of_a_high_one() {
    watched(|| {
        let pool = shedding(Pool::fixed(4).queue(Queue::Unbounded));
        let offer = |priority| pool.task().priority(priority).execute(|| sleep(5 * MS)).is_ok();
        for _ in 0..20 {
            while offer(Priority::Low) {}
            assert!(offer(Priority::High));
            sleep(10 * MS);
        }
        pool.shutdown_now();
    });
}

#[test]
fn tasks_that_wait_for_other_keys_are_not_ahead_of_a_quiet_key() {
    watched(|| {
        let pool = shedding(Pool::fixed(4).max_queued_per_key(50));
        for _ in 0..20 {
            for noisy in 0..4 {
                while pool.task().key(noisy).execute(|| sleep(10 * MS)).is_ok() {}
            }
            sleep(10 * MS);
            pool.task().key("quiet").submit(do_nothing).unwrap().join().unwrap();
        }
        assert!(pool.stats().queued > 150);
        pool.shutdown_now();
    });
}

#[test]
fn the_predicted_wait_is_at_least_the_time_stuck() {
    watched(|| {
        let pool = shedding(Pool::fixed(4));
        offer(&pool, 50, MS, MS);
        let gate = occupy(&pool, 4);
        pool.execute(do_nothing).unwrap();
        let predicted = || pool.snapshot().predicted_wait.unwrap();
        until("a tick has seen the queue", || predicted() >= 100 * MS);
        sleep(500 * MS);
        assert!(predicted() >= 500 * MS, "{:?}", predicted());
        gate.open();
    });
}

#[test]
fn a_blocked_high_task_does_not_wait_for_the_low_backlog() {
    watched(|| {
        let pool = Pool::fixed(4).max_wait(100 * MS).build().unwrap();
        let submit = |priority| pool.task().priority(priority).execute(|| sleep(20 * MS)).unwrap();
        // From inside, so that all are queued at once.
        let shared = pool.share();
        let low =
            move |_| shared.task().priority(Priority::Low).execute(|| sleep(20 * MS)).unwrap();
        pool.submit(move || (0..800).for_each(low)).unwrap().join().unwrap();
        sleep(300 * MS);
        (0..40).for_each(|_| submit(Priority::High));
        assert!(pool.shutdown_now().len() > 200);
    });
}
