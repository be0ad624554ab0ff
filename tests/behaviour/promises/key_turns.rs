//! A busy key holds up neither other keys, nor itself behind tasks with no key.

use std::time::Duration;

use ebbpool::{Pool, Priority};

use crate::support::*;

#[test]
fn a_new_key_waits_for_one_task_of_each_busy_key_and_not_for_their_backlogs() {
    each_case([1, 10, 200], |backlog| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let gate = occupy_key(&pool, 0);
        for key in (0..4).cycle().take(4 * backlog) {
            pool.task().key(key).execute(log.writer(key)).unwrap();
        }
        pool.task().key(4).execute(log.writer(4)).unwrap();
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items()[..5], [1, 2, 3, 4, 0]);
    });
}

#[test]
fn a_key_that_arrives_while_the_workers_are_busy_gets_the_next_free_turn() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let gate = Gate::new();
        pool.pause();
        pool.task().key(0).execute(gate.hold()).unwrap();
        for key in [0, 1, 0, 1, 0, 1] {
            pool.task().key(key).execute(log.writer(key)).unwrap();
        }
        pool.resume();
        gate.reached_by(1);
        pool.task().key(2).execute(log.writer(2)).unwrap();
        gate.open();
        until("all have run", || log.len() == 7);
        assert_eq!(log.items(), [1, 2, 0, 1, 0, 1, 0]);
    });
}

#[test]
fn a_task_that_has_waited_for_its_key_goes_before_later_tasks_with_no_key() {
    each_case(pairs([Priority::Low, Priority::Normal], [false, true]), |(priority, is_delayed)| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let task = || pool.task().priority(priority);
        let later = || if is_delayed { task().delay(Duration::ZERO) } else { task() };
        pool.pause();
        (0..3).for_each(|n| task().key("a").execute(log.writer(n)).unwrap());
        (3..6).for_each(|n| later().execute(log.writer(n)).unwrap());
        drop(pool);
        assert_eq!(log.items(), [0, 1, 2, 3, 4, 5]);
    });
}

#[test]
fn a_newer_key_does_not_put_a_busy_one_behind_the_tasks_with_no_key() {
    watched(|| {
        // A letter is a key, and a dot is a task with none.
        for (submitted, run) in [("aaa....b", "abaa...."), ("axxaaaaa....bb", "axbaxbaaaa....")] {
            let (pool, log) = (Pool::single().build().unwrap(), Log::new());
            pool.pause();
            for key in submitted.chars() {
                let task = if key == '.' { pool.task() } else { pool.task().key(key) };
                task.execute(log.writer(key)).unwrap();
            }
            drop(pool);
            assert_eq!(String::from_iter(log.items()), run);
        }
    });
}
