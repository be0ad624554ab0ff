//! Submitters that wait for room: `Block`, the timed calls, and what ends the wait.

use std::thread::JoinHandle;
use std::time::Duration;

use ebbpool::{JoinErrorKind, OnFull, Pool, Queue, SubmitErrorKind, TaskHandle};

use crate::support::*;

type Submitter = JoinHandle<Result<TaskHandle<()>, SubmitErrorKind>>;

fn blocked_submit(pool: &Pool, task: impl FnOnce() + Send + 'static) -> Submitter {
    blocked_submitter(pool, |pool| pool.submit(task).map_err(|error| error.kind()))
}

#[track_caller]
fn admitted(submitter: Submitter) -> TaskHandle<()> {
    submitter.join().unwrap().unwrap()
}

#[test]
fn a_blocked_submitter_goes_on_when_a_task_leaves_the_queue() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let (first, second) = (occupy(&pool, 1), Gate::new());
        pool.execute(second.hold()).unwrap();
        let submitter = blocked_submit(&pool, do_nothing);
        assert_eq!(shape(&pool), (1, 1));
        first.open();
        assert!(!admitted(submitter).is_finished());
        assert_eq!(pool.stats().rejected, 0);
    });
}

#[test]
fn a_submitter_blocked_on_a_hand_off_goes_on_when_a_thread_is_free() {
    watched(|| {
        for keep_alive in [Duration::ZERO, HOUR] {
            let pool = Pool::cached(1).keep_alive(keep_alive).build().unwrap();
            let gate = occupy(&pool, 1);
            let submitters = [(); 3].map(|()| blocked_submit(&pool, do_nothing));
            gate.open();
            submitters.into_iter().for_each(|submitter| admitted(submitter).join().unwrap());
        }
    });
}

#[test]
fn one_freed_place_admits_one_blocked_submitter() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = occupy(&pool, 1);
        let queued = pool.submit(do_nothing).unwrap();
        let submitters = [(); 3].map(|()| blocked_submit(&pool, do_nothing));
        queued.cancel();
        let one_went_on =
            || submitters.iter().filter(|submitter| submitter.is_finished()).count() == 1;
        until("one submitter goes on", one_went_on);
        stays("the others wait", one_went_on);
        assert_eq!(pool.stats().queued, 1);
    });
}

#[test]
fn blocked_submitters_get_their_closures_back_at_either_shutdown() {
    watched(|| {
        for stop in super::shutdown::EITHER_WAY {
            let pool = tiny(OnFull::Block).build().unwrap();
            let _gate = fill(&pool);
            let submitters = [false, true, false].map(|timed| {
                let task = || 7;
                blocked_submitter(&pool, move |pool| {
                    let result =
                        if timed { pool.submit_timeout(HOUR, task) } else { pool.submit(task) };
                    let error = result.unwrap_err();
                    (error.kind(), error.into_inner()())
                })
            });
            stop(&pool);
            for submitter in submitters {
                assert_eq!(submitter.join().unwrap(), (SubmitErrorKind::Shutdown, 7));
            }
            assert_eq!(pool.stats().rejected, 3);
        }
    });
}

#[test]
fn blocked_submitters_follow_a_larger_queue() {
    watched(|| {
        for larger in [Queue::Bounded(4), Queue::Unbounded] {
            let pool = tiny(OnFull::Block).build().unwrap();
            let _gate = fill(&pool);
            let submitters = [(); 3].map(|()| blocked_submit(&pool, do_nothing));
            pool.set_queue(larger).unwrap();
            submitters.into_iter().for_each(|submitter| drop(admitted(submitter)));
            assert_eq!(shape(&pool), (1, 4));
        }
    });
}

#[test]
fn blocked_submitters_follow_a_larger_max_or_core() {
    watched(|| {
        for core in [1, 4] {
            let pool = sized(1, 1, Queue::HandOff).build().unwrap();
            let gate = occupy(&pool, 1);
            let submitters = [(); 3].map(|()| blocked_submit(&pool, gate.hold()));
            pool.resize(core, 4).unwrap();
            gate.reached_by(4);
            submitters.into_iter().for_each(|submitter| drop(admitted(submitter)));
        }
    });
}

#[test]
fn blocked_submitters_follow_a_change_to_reject() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = fill(&pool);
        let submitters = [(); 3].map(|()| blocked_submit(&pool, do_nothing));
        pool.set_on_full(OnFull::Reject).unwrap();
        for submitter in submitters {
            assert_eq!(submitter.join().unwrap().unwrap_err(), SubmitErrorKind::Full);
        }
    });
}

#[test]
fn a_blocked_submitter_follows_a_change_to_any_other_policy() {
    watched(|| {
        let after_change_to = |policy| {
            let pool = tiny(OnFull::Block).build().unwrap();
            let _gate = fill(&pool);
            let submitter = blocked_submit(&pool, do_nothing);
            pool.set_on_full(policy).unwrap();
            let handle = admitted(submitter);
            (handle.is_finished(), totals(&pool))
        };
        assert_eq!(
            after_change_to(OnFull::CallerRuns),
            (true, Totals { ran_on_caller: 1, ..NONE })
        );
        assert_eq!(after_change_to(OnFull::Discard), (true, Totals { discarded: 1, ..NONE }));
        assert_eq!(
            after_change_to(OnFull::DiscardOldest),
            (false, Totals { discarded: 1, ..NONE })
        );
        assert_eq!(
            after_change_to(OnFull::custom(|job| job.run())),
            (true, Totals { rejected: 1, ..NONE })
        );
    });
}

#[test]
fn a_change_of_policy_reaches_a_submitter_behind_a_timed_one() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let gate = fill(&pool);
        let timed = blocked_submitter(&pool, |pool| pool.execute_timeout(HOUR, do_nothing).is_ok());
        let untimed = blocked_submit(&pool, do_nothing);
        pool.set_on_full(OnFull::Discard).unwrap();
        assert_eq!(failure(admitted(untimed).join()), JoinErrorKind::Discarded);
        stays("the timed call waits", || !timed.is_finished());
        gate.open();
        assert!(timed.join().unwrap());
    });
}

#[test]
fn the_try_calls_fail_with_full_whatever_the_policy() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).build().unwrap();
            let _gate = fill(&pool);
            assert_eq!(refusal(pool.try_execute(do_nothing)), SubmitErrorKind::Full);
            let error = pool.try_submit(returning(7)).unwrap_err();
            assert_eq!((error.kind(), error.into_inner()()), (SubmitErrorKind::Full, 7));
            assert_eq!(totals(&pool), Totals { rejected: 2, ..NONE });
        }
    });
}

#[test]
fn the_timed_calls_wait_that_long_then_fail_with_full_whatever_the_policy() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).build().unwrap();
            let _gate = fill(&pool);
            let executed = lasting(BRIEF, |timeout| pool.execute_timeout(timeout, do_nothing));
            assert_eq!(refusal(executed), SubmitErrorKind::Full);
            let error =
                lasting(BRIEF, |timeout| pool.submit_timeout(timeout, returning(7))).unwrap_err();
            assert_eq!((error.kind(), error.into_inner()()), (SubmitErrorKind::Full, 7));
            assert_eq!(totals(&pool), Totals { rejected: 2, ..NONE });
        }
    });
}

#[test]
fn a_timed_call_takes_room_that_comes_in_time_whatever_the_policy() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).build().unwrap();
            let gate = fill(&pool);
            let submitter =
                blocked_submitter(&pool, |pool| pool.submit_timeout(HOUR, thread_name).unwrap());
            gate.open();
            assert_eq!(submitter.join().unwrap().join().unwrap(), "ebbpool-1");
        }
    });
}

#[test]
fn a_submitter_that_times_out_does_not_strand_those_behind_it() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let (gate, shared) = (fill(&pool), pool.share());
        let impatient =
            spawn_thread(move || refusal(shared.execute_timeout(5 * BRIEF, do_nothing)));
        until("the first waits", || pool.stats().blocked == 1 || impatient.is_finished());
        let shared = pool.share();
        let patient = blocked(move || shared.submit(do_nothing).map_err(|error| error.kind()));
        assert_eq!(impatient.join().unwrap(), SubmitErrorKind::Full);
        gate.open();
        admitted(patient).join().unwrap();
    });
}

#[test]
fn a_task_of_another_pool_blocks_like_any_outsider() {
    watched(|| {
        let (pool, other) = (tiny(OnFull::Block).build().unwrap(), Pool::single().build().unwrap());
        let (gate, shared) = (fill(&pool), pool.share());
        still_works(&other);
        let outsider = other.submit(move || shared.execute(do_nothing).is_ok()).unwrap();
        assert!(outsider.wait_timeout(BRIEF).is_none());
        assert_eq!(pool.stats().queued, 1);
        gate.open();
        assert!(outsider.join().unwrap());
    });
}

#[test]
fn a_submitter_that_begins_to_wait_during_a_flood_is_woken_for_the_next_place() {
    watched(|| {
        let pool = Pool::single().queue(Queue::Bounded(12)).build().unwrap();
        let (before, current, next) = (occupy(&pool, 1), Gate::new(), Gate::new());
        (0..10).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.execute(current.hold()).unwrap();
        pool.execute(next.hold()).unwrap();
        before.open();
        current.reached_by(1);
        while pool.try_execute(do_nothing).is_ok() {}
        let waiter = Polled::pending(pool.submit_async(do_nothing));
        current.open();
        _ = waiter.finish().unwrap();
    });
}

#[test]
fn blocked_submitters_are_served_in_arrival_order() {
    watched(|| {
        let (pool, log) = (tiny(OnFull::Block).build().unwrap(), Log::new());
        let gate = fill(&pool);
        let submitters = [0, 1, 2, 3, 4, 5, 6, 7].map(|place| {
            let task = log.writer(place);
            blocked_submitter(&pool, move |pool| match place % 3 {
                0 => pool.execute(task).unwrap(),
                1 => drop(pool.submit(task).unwrap()),
                _ => pool.execute_timeout(HOUR, task).unwrap(),
            })
        });
        // One slot at a time, since two submitters that have room may use it in either order.
        for (slots, submitter) in (2..).zip(submitters) {
            pool.set_queue(Queue::Bounded(slots)).unwrap();
            submitter.join().unwrap();
        }
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), [0, 1, 2, 3, 4, 5, 6, 7]);
    });
}

#[test]
fn a_newcomer_does_not_get_the_slot_that_a_blocked_submitter_waits_for() {
    watched(|| {
        for _ in 0..5 {
            let (pool, log) = (tiny(OnFull::Block).build().unwrap(), Log::new());
            let gate = occupy(&pool, 1);
            let queued = pool.submit(do_nothing).unwrap();
            let task = log.writer("waited");
            let submitter = blocked_submitter(&pool, |pool| pool.execute(task).unwrap());

            queued.cancel();
            assert_eq!(refusal(pool.try_execute(do_nothing)), SubmitErrorKind::Full);
            submitter.join().unwrap();
            gate.open();
            pool.wait_idle();
            assert_eq!(log.items(), ["waited"]);
        }
    });
}
