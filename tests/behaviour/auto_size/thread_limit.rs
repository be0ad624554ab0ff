//! A pool that finds its own size, together with the other features.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use ebbpool::{OnFull, Pool, Priority, Queue, SizingReason};

use crate::support::*;

/// Submits tasks that all end only once the last has started.
fn meet(tasks: usize, submit: impl Fn(usize, Box<dyn FnOnce() + Send>)) {
    let barrier = Arc::new(Barrier::new(tasks));
    for index in 0..tasks {
        let barrier = Arc::clone(&barrier);
        submit(index, Box::new(move || _ = barrier.wait()));
    }
}

#[test]
fn it_starts_with_no_thread_and_a_small_limit() {
    let snapshot = Pool::auto(64).build().unwrap().snapshot();
    assert_eq!((snapshot.core_threads, snapshot.max_threads, snapshot.stats.threads), (0, 64, 0));
    assert!((1..=4).contains(&snapshot.thread_limit), "{snapshot}");
    assert_eq!(snapshot.sizing_reason, Some(SizingReason::Start));
    assert_eq!(snapshot.predicted_wait, Some(Duration::ZERO));
}

#[test]
fn a_pool_without_it_shows_its_maximum_as_the_limit() {
    let snapshot = Pool::cached(9).build().unwrap().snapshot();
    assert_eq!((snapshot.auto_size, snapshot.thread_limit), (false, 9));
    assert_eq!((snapshot.sizing_reason, snapshot.predicted_wait), (None, None));
}

#[test]
fn the_thread_counts_have_defaults_and_are_checked() {
    let snapshot = Pool::builder().auto_size(true).build().unwrap().snapshot();
    assert_eq!((snapshot.core_threads, snapshot.max_threads), (0, 512));
    assert!(Pool::auto(0).build().unwrap_err().to_string().contains("max_threads"));
    assert!(Pool::auto(2).core_threads(3).build().is_err());
}

#[test]
fn it_grows_until_tasks_that_wait_for_a_later_one_end() {
    each_case([Queue::default(), Queue::HandOff, Queue::Bounded(1), Queue::Unbounded], |queue| {
        let pool = Pool::auto(64).queue(queue).build().unwrap();
        meet(12, |_, task| pool.execute(task).unwrap());
        pool.wait_idle();
        assert_eq!(pool.stats().completed, 12);
    });
}

#[test]
fn it_grows_for_tasks_with_keys_priorities_and_delays() {
    watched(|| {
        let pool = Pool::auto(64).build().unwrap();
        meet(12, |index, task| {
            let builder = match index % 3 {
                0 => pool.task().key(index),
                1 => pool.task().priority(Priority::Low),
                _ => pool.task().delay(BRIEF),
            };
            builder.execute(task).unwrap();
        });
        pool.wait_idle();
        assert_eq!(pool.stats().completed, 12);
    });
}

#[test]
fn it_grows_when_it_only_sees_refusals() {
    watched(|| {
        let pool = Pool::auto(8).queue(Queue::HandOff).on_full(OnFull::Reject).build().unwrap();
        let gate = Gate::new();
        until("eight tasks run", || pool.execute(gate.hold()).is_err() && gate.arrivals() == 8);
        gate.open();
    });
}

#[test]
fn it_goes_on_growing_while_it_is_dropped() {
    watched(|| {
        let (pool, ended) = (Pool::auto(64).build().unwrap(), Counter::new());
        meet(12, |_, task| {
            let end = ended.bumper();
            pool.execute(move || _ = (task(), end())).unwrap();
        });
        drop(pool);
        assert_eq!(ended.get(), 12);
    });
}

#[test]
fn it_stops_at_the_maximum_and_follows_a_resize() {
    watched(|| {
        let (pool, gate) = (Pool::auto(6).build().unwrap(), Gate::new());
        (0..20).for_each(|_| pool.execute(gate.hold()).unwrap());
        gate.reached_by(6);
        stays("no seventh thread starts", || pool.stats().largest_threads == 6);
        let reason = pool.snapshot().sizing_reason;
        assert!(matches!(reason, Some(SizingReason::Demand | SizingReason::Stall)), "{reason:?}");

        pool.resize(0, 9).unwrap();
        gate.reached_by(9);
        pool.resize(0, 3).unwrap();
        assert_eq!(pool.snapshot().thread_limit, 3);
        pool.resize(12, 12).unwrap();
        assert_eq!(pool.snapshot().thread_limit, 12);
        gate.reached_by(12);
        gate.open();
    });
}

#[test]
fn one_busy_key_or_a_pause_does_not_make_it_grow() {
    watched(|| {
        let (pool, gate) = (Pool::auto(64).build().unwrap(), Gate::new());
        let first_limit = pool.snapshot().thread_limit;
        (0..20).for_each(|_| pool.task().key(0).execute(gate.hold()).unwrap());
        gate.reached_by(1);
        // Long enough for several stalls.
        let grows = || holds_within(20 * BRIEF, || pool.snapshot().thread_limit != first_limit);
        assert!(!grows());
        pool.pause();
        (0..20).for_each(|_| pool.execute(gate.hold()).unwrap());
        assert!(!grows());
        pool.resume();
        gate.reached_by(21);
        gate.open();
    });
}

#[test]
fn it_ebbs_to_its_core() {
    watched(|| {
        let pool = Pool::auto(64).core_threads(1).keep_alive(BRIEF).build().unwrap();
        meet(8, |_, task| pool.execute(task).unwrap());
        pool.wait_idle();
        settles_at(&pool, 1);
        still_works(&pool);
    });
}

#[test]
fn it_is_turned_on_and_off_while_it_runs() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        (0..30).for_each(|_| pool.execute(gate.hold()).unwrap());
        pool.apply(&config_with(|c| (c.auto_size, c.max_threads) = (Some(true), Some(8)))).unwrap();
        assert_eq!(pool.config().core_threads, Some(2));
        gate.reached_by(8);

        pool.apply(&config_with(|c| (c.auto_size, c.max_threads) = (Some(false), Some(30))))
            .unwrap();
        let snapshot = pool.snapshot();
        assert_eq!((snapshot.thread_limit, snapshot.sizing_reason), (30, None));
        gate.reached_by(30);
        gate.open();
    });
}

#[test]
fn turning_it_off_gives_the_queued_tasks_their_threads() {
    watched(|| {
        let (pool, gate) = (Pool::auto(200).build().unwrap(), Gate::new());
        (0..200).for_each(|_| pool.execute(gate.hold()).unwrap());
        pool.apply(&config_with(|config| config.auto_size = Some(false))).unwrap();
        gate.reached_by(200);
        gate.open();
    });
}

/// There are more threads than the limit allows, and those that it keeps idle must not miss a job.
#[test]
fn spare_threads_obey_a_lower_limit() {
    watched(|| {
        let pool = Pool::cached(16).queue(Queue::Bounded(100)).build().unwrap();
        pool.apply(&config_with(|config| config.growth = Some(ebbpool::Growth::ThreadsFirst)))
            .unwrap();
        occupy(&pool, 16).open();
        pool.wait_idle();

        pool.apply(&config_with(|config| config.auto_size = Some(true))).unwrap();
        let gate = Gate::new();
        (0..16).for_each(|_| pool.execute(gate.hold()).unwrap());
        until("every task has started", || {
            // The limit only rises here, so it is read last.
            let started = gate.arrivals();
            assert!(started <= pool.snapshot().thread_limit);
            started == 16
        });
        gate.open();
    });
}

#[test]
fn threads_above_the_limit_end_before_their_keep_alive() {
    watched(|| {
        let pool = Pool::cached(16).keep_alive(HOUR).build().unwrap();
        occupy(&pool, 16).open();
        pool.wait_idle();
        pool.apply(&config_with(|config| config.auto_size = Some(true))).unwrap();
        settles_at(&pool, pool.snapshot().thread_limit);
    });
}

#[test]
fn tasks_that_their_parents_join_need_no_growth() {
    fn sum(pool: &ebbpool::SharedPool, depth: u32) -> u32 {
        if depth == 0 {
            return 1;
        }
        let shared = pool.share();
        let half = pool.submit(move || sum(&shared, depth - 1)).unwrap();
        sum(pool, depth - 1) + half.join().unwrap()
    }
    for max in [1, 16] {
        watched(move || {
            let pool = Pool::auto(max).build().unwrap();
            let shared = pool.share();
            assert_eq!(pool.submit(move || sum(&shared, 10)).unwrap().join().unwrap(), 1024);
        });
    }
}

/// The waiting worker must not run the endless task itself, though the limit is reached.
#[test]
fn a_task_that_waits_for_the_first_of_several_gets_it() {
    watched(|| {
        let (pool, gate) = (Pool::auto(16).build().unwrap(), Gate::new());
        (1..pool.snapshot().thread_limit).for_each(|_| pool.execute(gate.hold()).unwrap());
        let shared = pool.share();
        let first = pool.submit(move || {
            let mut group = shared.group();
            group.submit(|| ebbpool::sleep(HOUR).map_or("cancelled", |()| "slow")).unwrap();
            group.submit(|| "quick").unwrap();
            let first = group.next().unwrap().unwrap();
            group.cancel_all();
            first
        });
        assert_eq!(first.unwrap().join().unwrap(), "quick");
        gate.open();
    });
}

#[test]
fn tasks_that_sleep_get_more_threads() {
    watched(|| {
        let pool = Pool::auto(32).queue(Queue::Bounded(64)).build().unwrap();
        // Where it stops depends on how busy the machine is, so the simulation checks that.
        let first_limit = pool.snapshot().thread_limit;
        until("it has passed its first limit", || {
            while pool.stats().queued < 32 {
                pool.execute(|| thread::sleep(BRIEF)).unwrap();
            }
            pool.stats().largest_threads > first_limit
        });
    });
}

#[test]
fn one_task_that_waits_for_a_subtask_does_not_start_the_whole_queue() {
    watched(|| {
        let (pool, others) = (Pool::auto(200).build().unwrap(), Gate::new());
        // A pool that is stuck grows, so it stays paused while the queue is filled.
        pool.pause();
        let shared = pool.share();
        let waiter = pool.submit(move || {
            let mut group = shared.group();
            group.submit(returning(7)).unwrap();
            group.next().unwrap().unwrap();
            shared.stats().largest_threads
        });
        (0..300).for_each(|_| pool.execute(others.hold()).unwrap());
        pool.resume();
        // The subtask is last in the queue, behind more endless tasks than there can be threads.
        assert!(waiter.unwrap().join().unwrap() < 200);
        others.open();
    });
}

#[test]
fn it_grows_when_refusals_are_rarer_than_its_ticks() {
    watched(|| {
        let (pool, gate) = (Pool::auto(8).queue(Queue::HandOff).build().unwrap(), Gate::new());
        while gate.arrivals() < 8 {
            _ = pool.try_execute(gate.hold());
            thread::sleep(3 * BRIEF);
        }
        gate.open();
    });
}

#[test]
fn it_can_be_turned_on_after_a_shutdown() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        meet(12, |_, task| pool.execute(task).unwrap());
        pool.shutdown();
        pool.apply(&config_with(|c| (c.auto_size, c.max_threads) = (Some(true), Some(64))))
            .unwrap();
        pool.wait_terminated();
        assert_eq!(pool.stats().completed, 12);
    });
}

#[test]
fn a_quick_task_runs_beside_one_endless_computation_for_each_cpu() {
    watched(|| {
        let (pool, ran) = (Pool::auto(512).build().unwrap(), Counter::new());
        for _ in 0..thread::available_parallelism().unwrap().get() {
            let ran = ran.clone();
            pool.execute(move || while ran.get() == 0 {}).unwrap();
        }
        pool.submit(ran.bumper()).unwrap().join().unwrap();
        pool.wait_idle();
        assert_eq!(ran.get(), 1);
    });
}
