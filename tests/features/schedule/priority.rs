//! Which queued task goes first, and which is evicted.

use ebbpool::Priority::{self, High, Low, Normal};
use ebbpool::{CancelOutcome, JoinErrorKind, OnFull, Pool, Queue, SubmitErrorKind, TaskHandle};

use crate::support::*;

fn queue_all<const N: usize>(
    pool: &Pool,
    log: &Log<usize>,
    priorities: [Priority; N],
) -> [TaskHandle<()>; N] {
    std::array::from_fn(|n| pool.task().priority(priorities[n]).submit(log.writer(n)).unwrap())
}

#[test]
fn higher_goes_first_and_equals_keep_their_order() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let gate = occupy(&pool, 1);
        _ = queue_all(&pool, &log, [Normal, Low, High, Normal, High, Low, Normal]);
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), [2, 4, 0, 3, 6, 1, 5]);
    });
}

#[test]
fn plain_tasks_are_normal_and_keep_their_order_among_the_others() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let gate = occupy(&pool, 1);
        pool.execute(log.writer(1)).unwrap();
        let low = pool.task().priority(Low).submit(log.writer(9)).unwrap();
        pool.execute(log.writer(2)).unwrap();
        pool.task().key("k").execute(log.writer(3)).unwrap();
        low.cancel();
        pool.execute(log.writer(4)).unwrap();
        pool.task().priority(High).execute(log.writer(0)).unwrap();
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), [0, 1, 2, 3, 4]);
    });
}

#[test]
fn a_priority_that_was_passed_over_64_times_takes_the_next_turn() {
    watched(|| {
        for (stream, starved) in [(High, Low), (High, Normal), (Normal, Low)] {
            let (pool, log) = (Pool::single().build().unwrap(), Log::new());
            let gate = occupy(&pool, 1);
            for priority in [starved; 2].into_iter().chain([stream; 200]) {
                pool.task().priority(priority).execute(log.writer(priority)).unwrap();
            }
            gate.open();
            pool.wait_idle();
            let order = log.items();
            let turns: Vec<_> = (0..order.len()).filter(|&turn| order[turn] == starved).collect();
            assert_eq!(turns, [64, 129]);
        }
    });
}

#[test]
fn an_endless_stream_of_high_tasks_starves_neither_of_the_others() {
    fn stream(pool: ebbpool::SharedPool, others: Counter) {
        if others.get() < 2 {
            pool.share().task().priority(High).execute(move || stream(pool, others)).unwrap();
        }
    }
    watched(|| {
        let (pool, others) = (Pool::single().build().unwrap(), Counter::new());
        let gate = occupy(&pool, 1);
        pool.execute(others.bumper()).unwrap();
        pool.task().priority(Low).execute(others.bumper()).unwrap();
        stream(pool.share(), others.clone());
        gate.open();
        pool.wait_idle();
        assert_eq!(others.get(), 2);
    });
}

#[test]
fn high_tasks_that_come_one_at_a_time_pass_a_plain_one_64_times() {
    fn chain(pool: ebbpool::SharedPool, log: Log<&'static str>, left: usize) {
        log.writer("high")();
        if left > 0 {
            let next = pool.share();
            pool.task().priority(High).execute(move || chain(next, log, left - 1)).unwrap();
        }
    }
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let gate = occupy(&pool, 1);
        pool.execute(log.writer("plain")).unwrap();
        let (shared, written) = (pool.share(), log.clone());
        pool.task().priority(High).execute(move || chain(shared, written, 200)).unwrap();
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items().iter().position(|&item| item == "plain"), Some(64));
    });
}

#[test]
fn prioritised_tasks_count_against_the_capacity() {
    watched(|| {
        let pool = Pool::single().queue(Queue::Bounded(3)).on_full(OnFull::Reject).build().unwrap();
        let _gate = occupy(&pool, 1);
        let [low, ..] = queue_all(&pool, &Log::new(), [Low, High, Normal]);
        assert_eq!(refusal(pool.task().priority(High).execute(do_nothing)), SubmitErrorKind::Full);
        assert_eq!(refusal(pool.execute(do_nothing)), SubmitErrorKind::Full);
        assert_eq!(low.cancel(), CancelOutcome::Removed);
        pool.execute(do_nothing).unwrap();
        assert_eq!(pool.stats().queued, 3);
    });
}

#[test]
fn discard_oldest_evicts_the_oldest_of_the_lowest_and_never_a_higher_task() {
    watched(|| {
        // The last of each row finds the queue full.
        for (priorities, evicted) in [
            ([High, Low, Low, Normal], 1),
            ([Normal, High, Low, Low], 2),
            ([High, Normal, Normal, High], 1),
            ([Normal, High, Normal, Normal], 0),
            ([High, High, High, High], 0),
            ([High, Normal, Normal, Low], 3),
            ([High, High, High, Normal], 3),
        ] {
            let builder = Pool::single().queue(Queue::Bounded(3)).on_full(OnFull::DiscardOldest);
            let (pool, log) = (builder.build().unwrap(), Log::new());
            let gate = occupy(&pool, 1);
            let handles = queue_all(&pool, &log, priorities);
            assert!(handles[evicted].is_finished(), "{priorities:?}");
            assert_eq!(failure(handles[evicted].wait()), JoinErrorKind::Discarded);
            gate.open();
            pool.wait_idle();
            assert_eq!(totals(&pool), Totals { completed: 4, discarded: 1, ..NONE });
        }
    });
}

#[test]
fn a_prioritised_task_follows_the_policy_of_a_full_pool() {
    watched(|| {
        let pool = tiny(OnFull::CallerRuns).build().unwrap();
        let _gate = fill(&pool);
        let submit = || pool.task().priority(High).submit(thread_id).unwrap().join();
        assert_eq!(submit().unwrap(), thread_id());
        pool.set_on_full(OnFull::custom(ebbpool::Job::run)).unwrap();
        assert_eq!(submit().unwrap(), thread_id());
        pool.set_on_full(OnFull::Discard).unwrap();
        assert_eq!(failure(submit()), JoinErrorKind::Discarded);
        let timed =
            lasting(BRIEF, |time| pool.task().priority(High).submit_timeout(time, do_nothing));
        assert_eq!(refusal(timed), SubmitErrorKind::Full);
    });
}

#[test]
fn a_worker_that_joins_a_low_task_runs_that_one_alone() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let (shared, inner) = (pool.share(), log.clone());
        let outer = move || {
            shared.task().priority(High).execute(inner.writer("high")).unwrap();
            shared.task().priority(Low).submit(inner.writer("low")).unwrap().join().unwrap();
            inner.push("joined");
        };
        pool.execute(outer).unwrap();
        pool.wait_idle();
        assert_eq!(log.items(), ["low", "joined", "high"]);
    });
}
