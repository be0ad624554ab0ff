//! `Group::submit_async` and `Group::next_async`.

use ebbpool::{JoinErrorKind, OnFull, Pool, SubmitErrorKind};
use futures_executor::block_on;

use crate::support::*;

#[test]
fn results_come_as_they_finish_and_the_group_goes_on() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let mut group = pool.group();
        assert!(block_on(group.next_async()).is_none());
        block_on(group.submit_async(gate.then(returning(1)))).unwrap();
        block_on(group.submit_async(returning(2))).unwrap();
        assert_eq!(block_on(group.next_async()).unwrap().unwrap(), 2);
        let mut next = Polled::pending(group.next_async());
        assert!(next.poll().is_pending());
        gate.open();
        assert_eq!(next.finish().unwrap().unwrap(), 1);
        assert!(block_on(group.next_async()).is_none());
        block_on(group.submit_async(panicking("member"))).unwrap();
        assert_eq!(failure(block_on(group.next_async()).unwrap()), JoinErrorKind::Panicked);
    });
}

#[test]
fn a_submit_waits_for_room_under_every_policy() {
    each_case(every_policy(), |policy| {
        let pool = tiny(policy).build().unwrap();
        let (gate, mut group) = (fill(&pool), pool.group());
        let submit = Polled::pending(group.submit_async(thread_id));
        gate.open();
        submit.finish().unwrap();
        assert_ne!(group.next().unwrap().unwrap(), thread_id());
    });
}

#[test]
fn a_dropped_submit_adds_nothing_and_keeps_no_room() {
    each_case([false, true], |has_room| {
        let (pool, runs) = (tiny(OnFull::Block).build().unwrap(), Counter::new());
        let (gate, mut group) = (fill(&pool), pool.group().limit(1));
        let submit = Polled::pending(group.submit_async(runs.bumper()));
        if has_room {
            gate.open();
            until("it is woken", || submit.is_woken());
        }
        drop(submit);
        assert_eq!((group.len(), pool.stats().blocked), (0, 0));
        gate.open();
        block_on(group.submit_async(do_nothing)).unwrap();
        assert_eq!((group.flatten().count(), runs.get()), (1, 0));
    });
}

#[test]
fn a_dropped_next_loses_no_result() {
    each_case(pairs([false, true], [false, true]), |(has_ended, then_blocks)| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let mut group = pool.group();
        group.submit(gate.then(ebbpool::is_cancelled)).unwrap();
        let next = Polled::pending(group.next_async());
        if has_ended {
            gate.open();
            until("it is woken", || next.is_woken());
        }
        drop(next);
        assert_eq!(group.len(), 1);
        gate.open();
        let result = if then_blocks { group.next() } else { block_on(group.next_async()) };
        assert!(!result.unwrap().unwrap());
    });
}

#[test]
fn shutdown_wakes_both_futures() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let (_gate, mut queued, mut waiting) = (occupy(&pool, 1), pool.group(), pool.group());
        queued.submit(returning(1)).unwrap();
        let next = Polled::pending(queued.next_async());
        let submit = Polled::pending(waiting.submit_async(returning(2)));
        drop(pool.shutdown_now());
        assert_eq!(failure(next.finish().unwrap()), JoinErrorKind::Shutdown);
        let error = submit.finish().unwrap_err();
        assert_eq!((error.kind(), error.into_inner()()), (SubmitErrorKind::Shutdown, 2));
    });
}

#[test]
fn the_limit_holds_in_every_pool() {
    watched(|| {
        for (_, pool) in every_shape_and_policy() {
            let (mut group, overlap) = (pool.group().limit(2), Overlap::default());
            for n in 0..30 {
                let overlap = overlap.clone();
                block_on(group.submit_async(move || overlap.during(|| n))).unwrap();
            }
            let results = std::iter::from_fn(|| block_on(group.next_async()));
            assert_eq!(results.map(Result::unwrap).sum::<u32>(), 435);
            assert!(overlap.most() <= 2);
        }
    });
}

#[test]
fn inside_a_task_they_are_subtasks() {
    watched(|| {
        let (pool, start, inner) = (Pool::fixed(2).build().unwrap(), Gate::new(), Gate::new());
        let (own, subtask) = (pool.share(), awaiting_signal(&inner));
        let parent = pool.submit(start.then(move || {
            let mut group = own.group();
            block_on(group.submit_async(subtask)).unwrap();
            group.next().unwrap().unwrap()
        }));
        let parent = parent.unwrap();
        pool.shutdown();
        start.open();
        inner.reached_by(1);
        parent.cancel();
        inner.open();
        assert!(parent.join().unwrap());
    });
}
