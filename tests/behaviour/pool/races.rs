//! The promises under contention: no task stranded or lost, no limit passed.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use ebbpool::{
    Builder, CancelOutcome, Growth, JoinErrorKind, OnFull, Pool, Queue, SubmitErrorKind,
};

use super::shutdown::EITHER_WAY;
use crate::support::*;

/// Pools of at most three threads, one for each way of getting a task to a thread.
fn shapes() -> [Builder; 5] {
    [
        sized(3, 3, Queue::Unbounded),
        sized(1, 3, Queue::Bounded(2)),
        sized(0, 3, Queue::Bounded(2)).keep_alive(Duration::ZERO),
        sized(1, 3, Queue::Bounded(2))
            .growth(Growth::ThreadsFirst)
            .keep_alive(Duration::from_micros(50)),
        Pool::cached(3).keep_alive(Duration::from_micros(50)),
    ]
}

/// Submits each task about when the only thread gives up, and waits for it before the next.
fn assert_none_is_stranded(builder: Builder, tasks: usize) {
    let pool = builder.keep_alive(Duration::from_micros(100)).build().unwrap();
    let (report, reports) = mpsc::channel();
    for n in tries(tasks) {
        let report = report.clone();
        pool.execute(move || report.send(n).unwrap()).unwrap();
        assert_eq!(reports.recv_timeout(PATIENCE), Ok(n), "{:?}", pool.stats());
        // A sleep is too coarse to sweep the moment of the time-out.
        let next = Instant::now() + Duration::from_micros(60 + n as u64 % 120);
        while Instant::now() < next {
            std::hint::spin_loop();
        }
    }
}

#[test]
fn a_task_submitted_as_the_last_thread_times_out_is_not_stranded() {
    watched(|| {
        assert_none_is_stranded(Pool::builder().core_threads(0).max_threads(1), 5000);
    });
}

#[test]
fn a_task_is_not_stranded_by_a_core_time_out_or_on_a_hand_off() {
    watched(|| {
        assert_none_is_stranded(Pool::single().core_timeout(true), 500);
        assert_none_is_stranded(Pool::cached(1), 500);
        assert_none_is_stranded(sized(0, 2, Queue::Unbounded).growth(Growth::ThreadsFirst), 500);
    });
}

#[test]
fn a_task_submitted_as_max_is_lowered_is_not_stranded() {
    watched(|| {
        let pool = Pool::fixed(3).build().unwrap();
        for _ in tries(200) {
            pool.resize(3, 3).unwrap();
            pool.prestart();
            let before = pool.submit(returning(1)).unwrap();
            pool.resize(0, 1).unwrap();
            let after = pool.submit(returning(2)).unwrap();
            assert_eq!(before.join().unwrap() + after.join().unwrap(), 3);
        }
    });
}

#[test]
fn under_contention_each_task_runs_once_and_at_most_max_run_together() {
    each_case(shapes(), |builder| {
        let (pool, log, overlap) = (builder.build().unwrap(), Log::new(), Overlap::default());
        race(4, |submitter| {
            for n in 0..300 {
                let (note, overlap) = (log.writer(submitter * 300 + n), overlap.clone());
                pool.execute(move || overlap.during(note)).unwrap();
            }
        });
        pool.wait_idle();

        let (mut ran, stats) = (log.items(), pool.stats());
        ran.sort_unstable();
        assert_eq!(ran, Vec::from_iter(0..1200));
        assert!(overlap.most() <= 3 && stats.largest_threads <= 3, "{stats:?}");
    });
}

#[test]
fn racing_submitters_fill_exactly_max_threads_and_the_capacity() {
    watched(|| {
        for growth in [Growth::QueueFirst, Growth::ThreadsFirst] {
            for capacity in [0, 1, 7].repeat(8) {
                let pool = sized(2, 4, Queue::Bounded(capacity)).growth(growth).build().unwrap();
                let gate = Gate::new();
                let accepted =
                    race(4, |_| (0..12).filter(|_| pool.try_execute(gate.hold()).is_ok()).count());
                assert_eq!(accepted.iter().sum::<usize>(), 4 + capacity);
                assert_eq!(shape(&pool), (4, capacity));
            }
        }
    });
}

#[test]
fn racing_evictions_keep_the_queue_exactly_full() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).queue(Queue::Bounded(3)).build().unwrap();
        let _gate = occupy(&pool, 1);
        let handles =
            race(4, |_| (0..500).map(|_| pool.submit(do_nothing).unwrap()).collect::<Vec<_>>());
        assert_eq!(handles.iter().flatten().filter(|handle| !handle.is_finished()).count(), 3);
        assert_eq!((pool.stats().queued, pool.stats().discarded), (3, 1997));
    });
}

/// Submits until the pool shuts down, and returns how many tasks it accepted.
fn submit_until_refused(pool: &ebbpool::SharedPool, ran: &Counter) -> usize {
    let accepted = |_: &usize| {
        let result = pool.execute(ran.bumper());
        result.inspect_err(|error| assert_eq!(error.kind(), SubmitErrorKind::Shutdown)).is_ok()
    };
    (0..200).take_while(accepted).count()
}

#[test]
fn when_submits_race_a_shutdown_accepted_equals_ran_plus_returned() {
    watched(|| {
        for round in tries(10) {
            for (stop, builder) in
                EITHER_WAY.into_iter().flat_map(|stop| shapes().map(|builder| (stop, builder)))
            {
                let (pool, ran) = (builder.build().unwrap(), Counter::new());
                let counts = race(4, |role| {
                    if role > 0 {
                        return submit_until_refused(&pool.share(), &ran);
                    }
                    until("some tasks have run", || ran.get() >= round * 5);
                    stop(&pool)
                });
                pool.wait_terminated();
                assert_eq!(counts[1..].iter().sum::<usize>(), ran.get() + counts[0]);
            }
        }
    });
}

#[test]
fn when_submits_race_a_drop_every_accepted_task_has_run_by_its_end() {
    watched(|| {
        for round in tries(10) {
            for builder in shapes() {
                let (pool, ran) = (builder.build().unwrap(), Counter::new());
                let (shared, owner) = (pool.share(), std::sync::Mutex::new(Some(pool)));
                let counts = race(4, |role| {
                    if role > 0 {
                        return submit_until_refused(&shared, &ran);
                    }
                    until("some tasks have run", || ran.get() >= round * 5);
                    drop(owner.lock().unwrap().take());
                    ran.get()
                });
                assert_eq!(counts[1..].iter().sum::<usize>(), counts[0]);
            }
        }
    });
}

#[test]
fn no_task_slips_past_shutdown_now_unsignalled() {
    watched(|| {
        for _ in tries(20) {
            for builder in shapes() {
                let pool = builder.build().unwrap();
                let sleeper = || ebbpool::sleep(HOUR).is_err();
                let handles: Vec<_> =
                    (0..5).filter_map(|_| pool.try_submit(sleeper).ok()).collect();
                let returned = pool.shutdown_now().len();
                let signalled =
                    handles.iter().filter(|handle| matches!(handle.wait(), Ok(true))).count();
                assert_eq!(signalled + returned, handles.len());
            }
        }
    });
}

#[test]
fn when_a_cancel_races_the_start_its_outcome_tells_the_truth() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let removed = race(2, |_| {
            let was_removed = |n: &usize| {
                let handle = pool.submit(ran.bumper()).unwrap();
                (0..n % 200).for_each(|_| std::hint::spin_loop());
                let removed = handle.cancel() == CancelOutcome::Removed;
                assert_eq!(
                    handle.join().err().map(|error| error.kind()),
                    removed.then_some(JoinErrorKind::Cancelled)
                );
                removed
            };
            (0..3000).filter(was_removed).count() as u64
        });
        pool.wait_idle();
        let cancelled = removed.iter().sum();
        assert_eq!(ran.get() as u64, 6000 - cancelled);
        assert_eq!(totals(&pool), Totals { completed: 6000 - cancelled, cancelled, ..NONE });
    });
}

#[test]
fn when_cancels_race_each_other_and_shutdown_now_each_task_has_one_taker() {
    watched(|| {
        for _ in tries(20) {
            let pool = Pool::single().build().unwrap();
            let _gate = occupy(&pool, 1);
            let handles: Vec<_> = (0..600).map(|_| pool.submit(do_nothing).unwrap()).collect();
            let taken = race(3, |role| match role {
                0 => {
                    handles[100].wait().unwrap_err();
                    pool.shutdown_now().len()
                }
                _ => handles
                    .iter()
                    .filter(|handle| handle.cancel() == CancelOutcome::Removed)
                    .count(),
            });
            let cancelled =
                handles.iter().filter(|handle| failure(handle.wait()) == JoinErrorKind::Cancelled);
            assert_eq!(cancelled.count(), taken[1] + taken[2]);
            assert_eq!(taken.iter().sum::<usize>(), 600);
        }
    });
}
