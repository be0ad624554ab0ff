//! The pool's futures, polled by hand: who is woken, and in what order they are served.

use std::pin::Pin;
use std::task::Poll;

use ebbpool::{JoinErrorKind, OnFull, Pool, Queue, State, SubmitErrorKind};
use futures_executor::block_on;

use crate::support::*;

#[test]
fn a_handle_wakes_the_waker_of_its_latest_poll() {
    watched(|| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let mut handle = Polled::pending(pool.submit(gate.then(returning(7))).unwrap());
        assert!(handle.poll().is_pending() && !handle.is_woken());
        gate.open();
        assert_eq!(handle.finish().unwrap(), 7);
    });
}

#[test]
fn an_awaited_handle_is_woken_however_its_task_is_lost() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let _gate = occupy(&pool, 1);
        let expiring = pool.task().expires_in(BRIEF).submit(do_nothing).unwrap();
        assert_eq!(failure(block_on(expiring)), JoinErrorKind::Expired);

        let evicted = Polled::pending(pool.submit(do_nothing).unwrap());
        let returned = Polled::pending(pool.submit(do_nothing).unwrap());
        assert_eq!(failure(evicted.finish()), JoinErrorKind::Discarded);
        let _kept = pool.shutdown_now();
        assert_eq!(failure(returned.finish()), JoinErrorKind::Shutdown);
    });
}

#[test]
fn a_handle_that_is_no_longer_awaited_can_be_joined_and_its_task_runs_on() {
    watched(|| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let mut handle = pool.submit(gate.then(ebbpool::is_cancelled)).unwrap();
        drop(Polled::pending(&mut handle));
        gate.open();
        assert!(!handle.join().unwrap());
    });
}

#[test]
fn submit_async_waits_for_room_without_blocking_whatever_the_policy() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).build().unwrap();
            let gate = fill(&pool);
            let submit = Polled::pending(pool.submit_async(returning(7)));
            assert_eq!((pool.stats().blocked, totals(&pool)), (1, NONE));
            gate.open();
            assert_eq!(submit.finish().unwrap().join().unwrap(), 7);
            assert_eq!(totals(&pool), Totals { completed: 3, ..NONE });
        }
    });
}

#[test]
fn submit_async_waits_for_the_thread_of_a_hand_off() {
    watched(|| {
        let pool = Pool::cached(1).build().unwrap();
        let gate = occupy(&pool, 1);
        let submit = Polled::pending(pool.submit_async(returning(7)));
        gate.open();
        assert_eq!(submit.finish().unwrap().join().unwrap(), 7);
    });
}

#[test]
fn dropping_the_future_submits_nothing_and_drops_the_closure() {
    watched(|| {
        let (pool, dropped) = (tiny(OnFull::Block).build().unwrap(), Counter::new());
        drop(pool.submit_async(task_with_destructor(dropped.bumper())));
        let gate = fill(&pool);
        drop(Polled::pending(pool.submit_async(task_with_destructor(dropped.bumper()))));
        let planned = pool.task().key(1).expires_in(HOUR);
        drop(Polled::pending(planned.submit_async(task_with_destructor(dropped.bumper()))));
        assert_eq!((dropped.get(), pool.stats().blocked), (3, 0));
        gate.open();
        pool.wait_idle();
        assert_eq!(totals(&pool), Totals { completed: 2, ..NONE });
    });
}

#[test]
fn a_future_that_is_dropped_after_its_wake_up_passes_it_on() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = occupy(&pool, 1);
        let queued = pool.submit(do_nothing).unwrap();
        let [first, second] = [(); 2].map(|()| Polled::pending(pool.submit_async(do_nothing)));
        let shared = pool.share();
        let third = blocked(move || shared.execute(do_nothing));

        queued.cancel();
        for future in [first, second] {
            assert!(future.is_woken());
            drop(future);
        }
        third.join().unwrap().unwrap();
        assert_eq!(pool.stats().queued, 1);
    });
}

#[test]
fn a_later_future_does_not_overtake_by_being_polled_first() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = occupy(&pool, 1);
        let queued = pool.submit(do_nothing).unwrap();
        let [mut first, mut second] =
            [(); 2].map(|()| Polled::pending(pool.submit_async(do_nothing)));
        queued.cancel();
        assert!(second.poll().is_pending());
        assert_eq!(refusal(pool.try_execute(do_nothing)), SubmitErrorKind::Full);
        assert!(matches!(first.poll(), Poll::Ready(Ok(_))));
    });
}

#[test]
fn blocking_and_async_submitters_get_room_in_order_of_arrival() {
    watched(|| {
        for queue in [Queue::HandOff, Queue::Bounded(1)] {
            let (pool, log) = (Pool::single().queue(queue).build().unwrap(), Log::new());
            let (gate, in_queue) = (occupy(&pool, 1), Gate::new());
            if queue != Queue::HandOff {
                pool.execute(in_queue.hold()).unwrap();
            }
            let gates = [(); 6].map(|()| Gate::new());
            let submitters = [0, 1, 2, 3, 4, 5].map(|place| {
                let (shared, task) = (pool.share(), gates[place].then(log.writer(place)));
                let submitter = spawn_thread(move || match place % 2 {
                    0 => block_on(shared.submit_async(task)).unwrap(),
                    _ => shared.submit(task).unwrap(),
                });
                until("it is in line", || pool.stats().blocked == place + 1);
                submitter
            });
            // Room comes for one task at a time. With more, a thread could pass a slow future.
            let mut makes_room = vec![&gate];
            makes_room.extend((queue != Queue::HandOff).then_some(&in_queue));
            makes_room.extend(&gates);
            for (opened, gate) in makes_room.into_iter().enumerate() {
                gate.open();
                until("the room is used", || {
                    pool.stats().blocked <= 5_usize.saturating_sub(opened)
                });
            }
            submitters.into_iter().for_each(|submitter| submitter.join().unwrap().join().unwrap());
            assert_eq!(log.items(), [0, 1, 2, 3, 4, 5]);
        }
    });
}

#[test]
fn every_way_of_closing_gives_a_waiting_future_its_closure_back() {
    watched(|| {
        let ways: [fn(Pool); 3] = [|pool| pool.shutdown(), |pool| drop(pool.shutdown_now()), drop];
        for close in ways {
            let pool = tiny(OnFull::Block).build().unwrap();
            let (gate, shared) = (fill(&pool), pool.share());
            let submit = Polled::pending(shared.submit_async(returning(7)));
            let closer = spawn_thread(move || close(pool));
            let refused = submit.finish().unwrap_err();
            assert_eq!((refused.kind(), refused.into_inner()()), (SubmitErrorKind::Shutdown, 7));
            gate.open();
            closer.join().unwrap();
        }
    });
}

#[test]
fn a_waiting_future_follows_new_settings() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = fill(&pool);
        let submit = Polled::pending(pool.submit_async(do_nothing));
        pool.set_queue(Queue::Bounded(2)).unwrap();
        _ = submit.finish().unwrap();
        assert_eq!(pool.stats().queued, 2);
    });
}

#[test]
fn a_task_may_await_room_in_its_own_full_pool() {
    watched(|| {
        let pool = Pool::cached(1).build().unwrap();
        let shared = pool.share();
        let outer =
            pool.submit(move || block_on(shared.submit_async(returning(7))).unwrap().join());
        assert_eq!(outer.unwrap().join().unwrap().unwrap(), 7);
    });
}

#[test]
fn every_future_that_awaits_idleness_is_woken() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        block_on(pool.wait_idle_async());
        let (gate, last) = (occupy(&pool, 1), pool.submit(do_nothing).unwrap());
        let [dropped, kept @ ..] = [(); 3].map(|()| Polled::pending(pool.wait_idle_async()));
        drop(dropped);
        gate.open();
        kept.into_iter().for_each(Polled::finish);
        assert!(last.is_finished());
    });
}

#[test]
fn termination_can_be_awaited_from_before_the_shutdown() {
    watched(|| {
        let ended = Counter::new();
        let pool = Pool::single().on_terminated(ended.bumper()).build().unwrap();
        let gate = occupy(&pool, 1);
        let mut terminated = Polled::pending(pool.wait_terminated_async());
        pool.shutdown();
        assert!(terminated.poll().is_pending());
        gate.open();
        terminated.finish();
        assert_eq!((pool.state(), ended.get()), (State::Terminated, 1));
    });
}

#[test]
fn a_waker_that_blocks_keeps_no_task_from_the_other_threads() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let (other, running, waking) = (occupy(&pool, 1), Gate::new(), Gate::new());
        let mut first = pool.submit(running.hold()).unwrap();
        assert!(wake_with(Pin::new(&mut first), waking.hold()));
        let next = pool.submit(do_nothing).unwrap();
        running.open();
        waking.reached_by(1);
        other.open();
        until("the next task has run", || next.is_finished());
    });
}

#[test]
fn a_waker_that_blocks_does_not_keep_the_next_task_of_its_key_waiting() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        pool.prestart();
        let (running, waking) = (Gate::new(), Gate::new());
        let mut first = pool.task().key("a").submit(running.hold()).unwrap();
        running.reached_by(1);
        assert!(wake_with(Pin::new(&mut first), waking.hold()));
        let next = pool.task().key("a").submit(do_nothing).unwrap();
        stays("the next task waits", || !next.is_finished());
        running.open();
        waking.reached_by(1);
        until("the next task has run", || next.is_finished());
    });
}
