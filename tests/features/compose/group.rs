//! Groups: results in the order of completion, and a limit of their own.

use std::time::Duration;

use ebbpool::{JoinErrorKind, OnFull, Pool, Queue, SubmitErrorKind};

use crate::support::*;

#[test]
fn results_come_in_the_order_in_which_the_tasks_finish() {
    watched(|| {
        let (pool, gates) = (Pool::fixed(3).build().unwrap(), [(); 3].map(|()| Gate::new()));
        let mut group = pool.share().group();
        (0..3).for_each(|n| group.submit(gates[n].then(returning(n))).unwrap());
        for (taken, n) in [2, 0, 1].into_iter().enumerate() {
            assert_eq!(group.len(), 3 - taken);
            gates[n].open();
            assert_eq!(group.next().unwrap().unwrap(), n);
        }
        assert!(group.is_empty() && group.next().is_none());
    });
}

#[test]
fn results_that_wait_to_be_taken_keep_the_order_of_completion() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let (gate, mut group) = (Gate::new(), pool.group());
        group.submit(gate.then(returning(0))).unwrap();
        gate.reached_by(1);
        group.submit(returning(1)).unwrap();
        group.cancel_all();
        gate.open();
        pool.wait_idle();
        assert_eq!(outcomes(group.collect()), [Err(JoinErrorKind::Cancelled), Ok(0)]);
    });
}

#[test]
fn a_group_goes_on_when_tasks_are_added_after_its_end() {
    watched(|| {
        let pool = Pool::new();
        let mut group = pool.group();
        for round in 0..3 {
            assert!(group.next().is_none() && group.next_timeout(HOUR).is_none());
            group.submit(move || round).unwrap();
            assert_eq!(group.next().unwrap().unwrap(), round);
        }
    });
}

#[test]
fn a_timed_next_gives_up_and_loses_nothing() {
    watched(|| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let mut group = pool.group();
        group.submit(gate.then(returning(7))).unwrap();
        assert!(group.next_timeout(Duration::ZERO).is_none());
        assert!(lasting(BRIEF, |timeout| group.next_timeout(timeout)).is_none());
        gate.open();
        assert_eq!(group.next_timeout(Duration::MAX).unwrap().unwrap(), 7);
    });
}

#[test]
fn a_panic_is_one_result_and_frees_its_turn() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let mut group = pool.group().limit(1);
        group.submit(panicking("member")).unwrap();
        group.submit(returning(7)).unwrap();
        assert_eq!(outcomes(group.collect()), [Err(JoinErrorKind::Panicked), Ok(7)]);
    });
}

#[test]
fn cancel_all_reaches_every_task_of_the_group_and_no_other() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let mut group = pool.group().limit(2);
        (0..4).for_each(|_| group.submit(awaiting_signal(&gate)).unwrap());
        let stranger = pool.submit(ebbpool::is_cancelled).unwrap();
        gate.reached_by(1);
        group.cancel_all();
        gate.open();
        let cancelled = Err(JoinErrorKind::Cancelled);
        assert_eq!(outcomes(group.by_ref().collect()), [cancelled, cancelled, cancelled, Ok(true)]);
        assert!(!stranger.join().unwrap());

        group.submit(ebbpool::is_cancelled).unwrap();
        assert_eq!(outcomes(group.collect()), [Ok(false)]);
    });
}

#[test]
fn dropping_a_group_cancels_the_rest_without_waiting() {
    watched(|| {
        let (pool, gate, log) = (Pool::fixed(2).build().unwrap(), Gate::new(), Log::new());
        let mut group = pool.group().limit(1);
        (0..4).for_each(|_| group.submit(log.recorder(awaiting_signal(&gate))).unwrap());
        gate.reached_by(1);
        drop(group);
        assert_eq!(pool.stats().queued, 0);
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), [true]);
        assert_eq!(totals(&pool), Totals { completed: 1, cancelled: 3, ..NONE });
    });
}

#[test]
fn a_limited_group_uses_its_share_and_leaves_the_other_threads_free() {
    watched(|| {
        for (limit, running) in [(0, 1), (1, 1), (3, 3)] {
            let (pool, gate) = (Pool::fixed(4).build().unwrap(), Gate::new());
            let mut group = pool.group().limit(limit);
            (0..10).for_each(|_| group.submit(gate.hold()).unwrap());
            gate.reached_by(running);
            still_works(&pool);
            stays("no more start", || gate.arrivals() == running);
            gate.open();
            assert_eq!(group.flatten().count(), 10);
        }
    });
}

#[test]
fn the_limit_holds_on_every_shape_of_pool() {
    watched(|| {
        for limit in [1, 2, usize::MAX] {
            for builder in every_shape() {
                let (pool, overlap) = (builder.build().unwrap(), Overlap::default());
                let mut group = pool.group().limit(limit);
                for n in 0..50 {
                    let overlap = overlap.clone();
                    group.submit(move || overlap.during(|| n)).unwrap();
                }
                assert_eq!(group.map(Result::unwrap).sum::<u32>(), 1225);
                assert!(overlap.most() <= limit);
            }
        }
    });
}

#[test]
fn a_group_that_fills_the_queue_does_not_keep_others_from_a_free_thread() {
    watched(|| {
        let builder = Pool::fixed(2).queue(Queue::Bounded(2)).on_full(OnFull::Reject);
        let (pool, gate) = (builder.build().unwrap(), Gate::new());
        let mut group = pool.group().limit(1);
        (0..3).for_each(|_| group.submit(gate.hold()).unwrap());
        gate.reached_by(1);
        (0..3).for_each(|n| assert_eq!(pool.submit(returning(n)).unwrap().join().unwrap(), n));
    });
}

#[test]
fn a_stuck_group_holds_up_no_other_limited_group() {
    watched(|| {
        let (pool, stuck, moving) = (Pool::cached(4).build().unwrap(), Gate::new(), Gate::new());
        let [_, tenant] = [(&stuck, 1), (&moving, 2)].map(|(gate, waiting)| {
            let (mut group, hold) = (pool.group().limit(1), gate.hold());
            let tenant = spawn_thread(move || {
                (0..2).for_each(|_| group.submit(hold.clone()).unwrap());
                group.flatten().count()
            });
            until("its second task waits", || pool.stats().blocked == waiting);
            tenant
        });
        // A submitter looks again by itself at first, which would hide a lost wake-up.
        stays("both wait", || pool.stats().blocked == 2);
        moving.open();
        until("the other group finishes", || tenant.is_finished());
        assert_eq!(tenant.join().unwrap(), 2);
    });
}

#[test]
fn a_group_waits_for_room_whatever_the_policy() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).build().unwrap();
            let (gate, mut group) = (fill(&pool), pool.group());
            let tenant = spawn_thread(move || {
                (0..5).for_each(|n| group.submit(returning(n)).unwrap());
                group.map(Result::unwrap).sum::<u32>()
            });
            until("the group waits for room", || pool.stats().blocked == 1);
            gate.open();
            assert_eq!(tenant.join().unwrap(), 10);
            assert_eq!(totals(&pool), Totals { completed: 7, ..NONE });
        }
    });
}

#[test]
fn a_group_works_inside_a_task_on_every_shape_of_pool() {
    watched(|| {
        for limit in [None, Some(1), Some(2)] {
            for builder in every_shape() {
                let pool = builder.build().unwrap();
                let group = pool.group();
                let mut group = if let Some(limit) = limit { group.limit(limit) } else { group };
                let sum = pool.submit(move || {
                    (0..20).for_each(|n| group.submit(returning(n)).unwrap());
                    group.map(Result::unwrap).sum::<u32>()
                });
                assert_eq!(sum.unwrap().join().unwrap(), 190);
            }
        }
    });
}

#[test]
fn shutdown_now_ends_a_wait_for_the_next_result() {
    watched(|| {
        let pool = Pool::new();
        pool.pause();
        let mut group = pool.group().limit(1);
        (0..3).for_each(|n| group.submit(returning(n)).unwrap());
        let reader = blocked(move || outcomes(group.collect()));
        let kept = pool.shutdown_now();
        assert_eq!(reader.join().unwrap(), [Err(JoinErrorKind::Shutdown); 3]);
        assert_eq!(kept.len(), 3);
    });
}

#[test]
fn dropping_the_pool_finishes_the_tasks_that_wait_for_the_limit() {
    watched(|| {
        let pool = Pool::fixed(3).build().unwrap();
        pool.pause();
        let mut group = pool.group().limit(2);
        (0..20).for_each(|n| group.submit(returning(n)).unwrap());
        drop(pool);
        let refused = group.submit(returning(7)).unwrap_err();
        assert_eq!((refused.kind(), refused.into_inner()()), (SubmitErrorKind::Shutdown, 7));
        assert_eq!(group.map(Result::unwrap).sum::<i32>(), 190);
    });
}

#[test]
fn an_evicted_task_is_a_result_and_passes_on_its_turn() {
    watched(|| {
        let builder = Pool::single().queue(Queue::Bounded(2)).on_full(OnFull::DiscardOldest);
        let pool = builder.build().unwrap();
        let (gate, mut group) = (occupy(&pool, 1), pool.group().limit(1));
        (0..2).for_each(|n| group.submit(returning(n)).unwrap());
        pool.execute(do_nothing).unwrap();
        gate.open();
        assert_eq!(outcomes(group.collect()), [Err(JoinErrorKind::Discarded), Ok(1)]);
    });
}
