//! Tasks that start later.

use std::time::{Duration, Instant};
use std::{io, thread};

use ebbpool::{CancelOutcome, Job, JoinErrorKind, OnFull, Pool, Priority, State, SubmitErrorKind};

use super::{TICK, let_pass};
use crate::support::*;

#[test]
fn a_delayed_task_never_starts_early_on_any_shape_of_pool() {
    watched(|| {
        for builder in every_shape() {
            let pool = builder.build().unwrap();
            let handles = [3, 0, 2, 1].map(|ticks| {
                let (delay, start) = (ticks * TICK, Instant::now());
                pool.task().delay(delay).submit(move || start.elapsed() >= delay).unwrap()
            });
            assert_eq!(handles.map(|handle| handle.join().unwrap()), [true; 4]);
        }
    });
}

#[test]
fn equal_delays_keep_their_order_and_pass_a_longer_one() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        _ = pool.task().delay(HOUR).submit(log.writer(0)).unwrap();
        (1..=600).for_each(|n| pool.task().delay(TICK).execute(log.writer(n)).unwrap());
        until("they have run", || log.len() == 600);
        assert!(log.items().into_iter().eq(1..=600));
    });
}

#[test]
fn a_full_pool_neither_blocks_nor_loses_a_timer_nor_runs_it_elsewhere() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).name("full").build().unwrap();
            let gate = fill(&pool);
            let handles = [(); 3].map(|()| pool.task().delay(TICK).submit(thread_name).unwrap());
            let_pass(&pool, TICK);
            assert_eq!((pool.stats().queued, pool.stats().delayed), (4, 0));
            gate.open();
            assert_eq!(handles.map(|handle| handle.join().unwrap()), ["full-1"; 3]);
            assert_eq!(totals(&pool), Totals { completed: 5, ..NONE });
        }
    });
}

#[test]
fn distant_tasks_do_not_crowd_out_work_that_is_due() {
    watched(|| {
        let pool = tiny(OnFull::Reject).build().unwrap();
        (0..100).for_each(|_| drop(pool.task().delay(HOUR).submit(do_nothing).unwrap()));
        drop(fill(&pool));
        pool.wait_idle();
        assert_eq!((pool.stats().completed, pool.stats().delayed), (2, 100));
    });
}

#[test]
fn delayed_tasks_have_a_bound_of_their_own_whatever_the_policy() {
    watched(|| {
        let none = Pool::builder().max_delayed(0).build().unwrap();
        assert_eq!(refusal(none.task().delay(HOUR).submit(do_nothing)), SubmitErrorKind::Full);

        for policy in every_policy() {
            let pool = tiny(policy).max_delayed(2).build().unwrap();
            let submit = || pool.task().delay(HOUR).submit(returning(7));
            let [first, _second] = [submit().unwrap(), submit().unwrap()];
            let refused = submit().unwrap_err();
            assert!(refused.to_string().contains("max_delayed"), "{refused}");
            assert_eq!((refused.kind(), refused.into_inner()()), (SubmitErrorKind::Full, 7));
            assert_eq!(refusal(pool.task().at_fixed_rate(HOUR, do_nothing)), SubmitErrorKind::Full);
            still_works(&pool);
            first.cancel();
            _ = submit().unwrap();
            assert_eq!(totals(&pool), Totals { completed: 1, rejected: 2, cancelled: 1, ..NONE });
        }
    });
}

#[test]
fn due_tasks_behind_a_stuck_worker_stay_within_that_bound() {
    watched(|| {
        let pool = Pool::single().max_delayed(3).build().unwrap();
        let _gate = occupy(&pool, 1);
        let submit = || pool.task().delay(Duration::ZERO).execute(do_nothing);
        (0..2).for_each(|_| submit().unwrap());
        let_pass(&pool, TICK);
        submit().unwrap();
        assert_eq!(refusal(submit()), SubmitErrorKind::Full);
    });
}

#[test]
fn cancelling_drops_the_closure_at_once_whether_it_is_due_or_not() {
    watched(|| {
        let (pool, dropped) = (Pool::single().build().unwrap(), Counter::new());
        let _gate = occupy(&pool, 1);
        let handles = [Duration::ZERO, HOUR, Duration::MAX].map(|delay| {
            pool.task().delay(delay).submit(task_with_destructor(dropped.bumper())).unwrap()
        });
        let_pass(&pool, TICK);
        assert_eq!(handles.each_ref().map(|handle| handle.cancel()), [CancelOutcome::Removed; 3]);
        assert_eq!((dropped.get(), pool.stats().delayed), (3, 0));
        assert_eq!(handles.map(|handle| failure(handle.join())), [JoinErrorKind::Cancelled; 3]);
    });
}

#[test]
fn dropping_a_pool_does_not_wait_for_a_task_that_is_due_in_an_hour() {
    watched(|| {
        for delay in [HOUR, Duration::MAX] {
            let (pool, dropped) = (Pool::new(), Counter::new());
            let task = task_with_destructor(dropped.bumper());
            let handle = pool.task().delay(delay).submit(task).unwrap();
            drop(pool);
            assert!(handle.is_finished());
            assert_eq!((failure(handle.join()), dropped.get()), (JoinErrorKind::Shutdown, 1));
        }
    });
}

#[test]
fn shutdown_runs_what_is_due_and_at_once_resolves_what_is_not() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        let submit = |delay| pool.task().delay(delay).submit(returning(7));
        let [distant, due] = [HOUR, Duration::ZERO].map(|delay| submit(delay).unwrap());
        pool.shutdown();
        assert_eq!(failure(distant.join()), JoinErrorKind::Shutdown);
        assert_eq!(refusal(submit(TICK)), SubmitErrorKind::Shutdown);
        gate.open();
        pool.wait_terminated();
        assert_eq!(due.join().unwrap(), 7);
        assert_eq!(totals(&pool), Totals { completed: 2, discarded: 1, rejected: 1, ..NONE });
    });
}

#[test]
fn a_delayed_task_comes_back_from_shutdown_now_and_can_be_run() {
    watched(|| {
        let (pool, ran) = (Pool::new(), Counter::new());
        let handle = pool.task().delay(HOUR).submit(ran.bumper()).unwrap();
        let jobs = pool.shutdown_now();
        assert_eq!(failure(handle.join()), JoinErrorKind::Shutdown);
        pool.wait_terminated();
        jobs.into_iter().for_each(Job::run);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn the_first_timer_of_a_terminated_pool_is_refused() {
    watched(|| {
        let pool = Pool::new().share();
        assert_eq!(refusal(pool.task().delay(TICK).execute(do_nothing)), SubmitErrorKind::Shutdown);
        pool.wait_terminated();
        assert_eq!(pool.state(), State::Terminated);
    });
}

#[test]
fn the_only_worker_may_join_a_delayed_task() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let shared = pool.share();
        let join = move |delay| shared.task().delay(delay).submit(returning(7)).unwrap().join();
        let outer = pool.submit(move || lasting(BRIEF, join)).unwrap();
        assert_eq!(outer.join().unwrap().unwrap(), 7);
    });
}

#[test]
fn a_drop_frees_the_worker_that_joins_a_distant_task() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let distant = pool.task().delay(HOUR).submit(do_nothing).unwrap();
        let outer = pool.submit(move || failure(distant.join())).unwrap();
        assert!(outer.wait_timeout(BRIEF).is_none());
        drop(pool);
        assert_eq!(outer.join().unwrap(), JoinErrorKind::Shutdown);
    });
}

#[test]
fn a_due_task_gets_a_thread_after_the_pool_has_ebbed_to_none() {
    watched(|| {
        let pool = Pool::cached(1).keep_alive(Duration::ZERO).build().unwrap();
        for n in 0..30 {
            let task = pool.task().delay(Duration::from_micros(10 * n));
            assert_eq!(task.submit(returning(n)).unwrap().join().unwrap(), n);
        }
    });
}

#[test]
fn tasks_that_fall_due_together_spread_over_the_threads() {
    watched(|| {
        for builder in [Pool::fixed(3), Pool::cached(3)] {
            let (pool, gate) = (builder.build().unwrap(), Gate::new());
            (0..5).for_each(|_| pool.task().delay(TICK).execute(gate.hold()).unwrap());
            gate.reached_by(3);
            settles_at(&pool, 3);
        }
    });
}

#[test]
fn a_due_task_that_can_get_no_thread_says_so() {
    watched(|| {
        let builder = Pool::single().thread_factory(|_| Err(io::Error::other("none")));
        let pool = builder.build().unwrap();
        let handle = pool.task().delay(TICK).submit(do_nothing).unwrap();
        assert_eq!(failure(handle.join()), JoinErrorKind::Spawn);
    });
}

#[test]
fn a_blocked_thread_factory_does_not_stop_the_clock() {
    watched(|| {
        let gate = Gate::new();
        let hold = gate.hold();
        let factory = move |worker: ebbpool::Worker| {
            hold();
            thread::Builder::new().spawn(|| worker.run())
        };
        let pool = Pool::single().thread_factory(factory).build().unwrap();
        // If the task is due already, the submit itself calls the factory.
        let shared = pool.share();
        let submitter =
            spawn_thread(move || shared.task().delay(BRIEF).execute(do_nothing).unwrap());
        gate.reached_by(1);
        let expiring = pool.task().delay(HOUR).expires_in(BRIEF).submit(do_nothing).unwrap();
        let on_time = expiring.wait_timeout(PATIENCE).is_some();
        gate.open();
        assert!(on_time, "the expiry waited for the factory");
        submitter.join().unwrap();
    });
}

#[test]
fn a_delayed_task_takes_its_place_by_key_and_priority_when_it_falls_due() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let gate = occupy(&pool, 1);
        _ = pool.task().key(0).delay(HOUR).submit(log.writer("distant")).unwrap();
        pool.task().key(0).execute(log.writer("before")).unwrap();
        pool.task().key(0).delay(TICK).execute(log.writer("due")).unwrap();
        pool.task().priority(Priority::High).delay(TICK).execute(log.writer("high")).unwrap();
        let_pass(&pool, TICK);
        pool.task().key(0).execute(log.writer("after")).unwrap();
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), ["high", "before", "due", "after"]);
    });
}

#[test]
fn discard_oldest_does_not_evict_a_task_that_holds_no_place() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let gate = occupy(&pool, 1);
        let due = pool.task().delay(Duration::ZERO).submit(returning(0)).unwrap();
        let_pass(&pool, TICK);
        let [evicted, kept] = [1, 2].map(|n| pool.submit(returning(n)).unwrap());
        gate.open();
        let results = outcomes(vec![due.join(), evicted.join(), kept.join()]);
        assert_eq!(results, [Ok(0), Err(JoinErrorKind::Discarded), Ok(2)]);
    });
}

#[test]
fn a_task_with_no_delay_left_is_due_when_the_submit_returns() {
    watched(|| {
        let (pool, log) = (Pool::fixed(2).build().unwrap(), Log::new());
        for round in 0..100 {
            pool.task().key(1).delay(Duration::ZERO).execute(log.writer(2 * round)).unwrap();
            pool.task().key(1).execute(log.writer(2 * round + 1)).unwrap();
        }
        pool.wait_idle();
        assert!(log.items().into_iter().eq(0..200));
    });
}

#[test]
fn due_tasks_beyond_the_capacity_grow_the_pool() {
    watched(|| {
        let (pool, gate) = (sized(1, 8, ebbpool::Queue::Bounded(2)).build().unwrap(), Gate::new());
        (0..8).for_each(|_| pool.task().delay(TICK).execute(gate.hold()).unwrap());
        gate.reached_by(6);
        stays("two wait, as in a full queue", || pool.stats().threads == 6);
        gate.open();
    });
}
