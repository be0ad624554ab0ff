//! A free thread is room: the capacity bounds only the tasks that no thread is free for.

use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use ebbpool::{OnFull, Pool, Priority, Queue, SharedPool};

use crate::support::*;

const THREADS: usize = 32;

fn with_idle_threads(queue: Queue, on_full: OnFull) -> Pool {
    let pool = sized(THREADS, THREADS, queue).on_full(on_full).build().unwrap();
    drop(occupy(&pool, THREADS));
    pool.wait_idle();
    pool
}

/// How many tasks are accepted before the first refusal.
fn burst(accepts: impl FnMut(&usize) -> bool) -> usize {
    (0..2 * THREADS).take_while(accepts).count()
}

fn active_and_queued(pool: &SharedPool) -> (usize, usize) {
    let stats = pool.stats();
    (stats.active, stats.queued)
}

#[test]
fn an_idle_pool_accepts_a_burst_of_threads_plus_capacity() {
    let calls = ["try_execute", "try_submit", "reject", "timeout", "priority", "keys", "async"];
    let queues = [(Queue::HandOff, 0), (Queue::Bounded(1), 1), (Queue::Bounded(5), 5)];
    each_case(queues.map(|queue| (queue, calls)), |((queue, capacity), calls)| {
        let pool = with_idle_threads(queue, OnFull::Reject);
        for call in calls {
            let gate = Gate::new();
            let accepted = burst(|&number| match call {
                "try_execute" => pool.try_execute(gate.hold()).is_ok(),
                "try_submit" => pool.try_submit(gate.hold()).is_ok(),
                "reject" => pool.execute(gate.hold()).is_ok(),
                "timeout" => pool.execute_timeout(Duration::ZERO, gate.hold()).is_ok(),
                "priority" => pool.task().priority(Priority::Low).try_execute(gate.hold()).is_ok(),
                "keys" => pool.task().key(number).try_execute(gate.hold()).is_ok(),
                _ => {
                    let mut context = Context::from_waker(Waker::noop());
                    pin!(pool.submit_async(gate.hold())).poll(&mut context).is_ready()
                }
            });
            assert_eq!(accepted, THREADS + capacity, "through {call}");
            assert_eq!(active_and_queued(&pool), (THREADS, capacity), "through {call}");
            gate.open();
            pool.wait_idle();
        }
    });
}

#[test]
fn no_policy_acts_on_a_burst_that_fits() {
    each_case(every_policy(), |policy| {
        let pool = with_idle_threads(Queue::Bounded(1), policy);
        let (gate, submitter) = (Gate::new(), thread_id());
        for _ in 0..=THREADS {
            let hold = gate.hold();
            _ = pool.execute(move || {
                if thread_id() != submitter {
                    hold();
                }
            });
        }
        gate.open();
        pool.wait_idle();
        assert_eq!(totals(&pool), Totals { completed: 2 * THREADS as u64 + 1, ..NONE });
    });
}

#[test]
fn a_burst_from_inside_a_task_can_use_every_other_thread() {
    watched(|| {
        let (pool, gate) = (with_idle_threads(Queue::Bounded(1), OnFull::Reject), Gate::new());
        let (shared, hold) = (pool.share(), gate.hold());
        let task = pool.submit(move || burst(|_| shared.try_execute(hold.clone()).is_ok()));
        assert_eq!(task.unwrap().join().unwrap(), THREADS);
    });
}

#[test]
fn a_task_that_a_thread_is_free_for_counts_as_active_and_not_as_queued() {
    watched(|| {
        let (pool, gate) = (with_idle_threads(Queue::Unbounded, OnFull::Block), Gate::new());
        for tasks in 1..=THREADS + 3 {
            pool.execute(gate.hold()).unwrap();
            let active = tasks.min(THREADS);
            assert_eq!(active_and_queued(&pool), (active, tasks - active));
        }
    });
}

#[test]
fn a_free_thread_is_no_room_for_a_task_that_cannot_start() {
    each_case(["paused", "busy key"], |reason| {
        let pool = with_idle_threads(Queue::Bounded(3), OnFull::Reject);
        let _gate = occupy_key(&pool, 1);
        let accepted = if reason == "paused" {
            pool.pause();
            burst(|_| pool.try_execute(do_nothing).is_ok())
        } else {
            burst(|_| pool.task().key(1).try_execute(do_nothing).is_ok())
        };
        assert_eq!((accepted, active_and_queued(&pool)), (3, (1, 3)));
    });
}

#[test]
fn discard_oldest_drops_nothing_while_the_queue_has_room() {
    watched(|| {
        let pool = sized(1, 1, Queue::Bounded(4)).on_full(OnFull::DiscardOldest).build().unwrap();
        let gate = occupy(&pool, 1);
        (0..4).for_each(|_| pool.execute(do_nothing).unwrap());
        let _not_polled = Polled::pending(pool.task().key(1).submit_async(do_nothing));
        gate.open();
        pool.wait_idle();

        let gate = occupy(&pool, 1);
        pool.execute(do_nothing).unwrap();
        pool.task().key(1).execute(do_nothing).unwrap();
        assert_eq!(pool.stats().discarded, 0);
        gate.open();
    });
}

#[test]
fn discard_oldest_keeps_the_bound_while_a_free_thread_is_about_to_take_a_task() {
    each_case([(Duration::MAX, &[0, 4, 5][..]), (Duration::ZERO, &[0, 5])], |(max_wait, kept)| {
        let start = Gate::new();
        let (hold, starts) = (start.hold(), Counter::new());
        // The second thread counts as free, but takes no task until the gate opens.
        let builder = Pool::fixed(2).on_thread_start(move || {
            if starts.bump() == 2 {
                hold()
            }
        });
        let builder = builder.queue(Queue::Bounded(2)).max_wait(max_wait);
        let pool = builder.on_full(OnFull::DiscardOldest).build().unwrap();
        let (_start, key) = (start, occupy_key(&pool, 0));
        pool.prestart();

        let log = Log::new();
        pool.execute(log.writer(0)).unwrap();
        (1..=5).for_each(|number| pool.task().key(0).execute(log.writer(number)).unwrap());
        assert_eq!(pool.stats().queued, kept.len() - 1);
        key.open();
        until("the queue is empty", || log.len() == kept.len());
        assert_eq!(log.items(), kept);
    });
}

#[test]
fn discard_oldest_keeps_only_the_newest_task_when_max_wait_allows_no_queue() {
    each_case(pairs([None, Some(0)], [None, Some(0)]), |(first_key, second_key)| {
        let builder = Pool::single().max_wait(Duration::ZERO).on_full(OnFull::DiscardOldest);
        let (pool, log) = (builder.build().unwrap(), Log::new());
        let busy_key = occupy_key(&pool, 0);
        for (number, key) in [first_key, second_key].into_iter().enumerate() {
            let task = key.map_or(pool.task(), |key| pool.task().key(key));
            task.execute(log.writer(number)).unwrap();
            assert_eq!(pool.stats().queued, 1);
        }
        busy_key.open();
        pool.wait_idle();
        assert_eq!(log.items(), [1]);
    });
}

#[test]
fn discard_oldest_keeps_the_bound_when_a_pause_takes_away_the_free_thread() {
    watched(|| {
        let builder = Pool::fixed(2).queue(Queue::Bounded(2)).on_full(OnFull::DiscardOldest);
        let pool = builder.build().unwrap();
        let _key = occupy_key(&pool, 0);
        pool.prestart();
        for _ in 0..100 {
            pool.task().priority(Priority::Low).execute(do_nothing).unwrap();
            pool.pause();
            pool.task().key(0).execute(do_nothing).unwrap();
            pool.resume();
        }
        until("only a full queue of the busy key is left", || active_and_queued(&pool) == (1, 2));
    });
}

#[test]
fn discard_oldest_counts_on_no_free_thread_while_the_pool_is_paused() {
    watched(|| {
        let builder = Pool::fixed(2).max_wait(Duration::ZERO).on_full(OnFull::DiscardOldest);
        let pool = builder.build().unwrap();
        let _busy_key = occupy_key(&pool, 0);
        pool.prestart();
        pool.pause();
        pool.execute(do_nothing).unwrap();
        pool.task().key(0).execute(do_nothing).unwrap();
        assert_eq!((pool.stats().queued, pool.stats().discarded), (1, 1));
    });
}
