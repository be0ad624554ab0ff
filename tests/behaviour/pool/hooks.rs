//! When and where each hook runs.

use std::time::Duration;

use ebbpool::{Builder, Pool, Queue, State};

use crate::support::*;

#[test]
fn the_hooks_run_in_order_on_the_worker_thread() {
    watched(|| {
        let log = Log::new();
        let event = |what: &'static str| log.recorder(move || (what, thread_name()));
        let (before, after) = (event("before"), event("after"));
        let pool = Pool::single()
            .on_thread_start(event("start"))
            .on_thread_stop(event("stop"))
            .before_task(move |_| before())
            .after_task(move |_| after())
            .build()
            .unwrap();
        pool.execute(event("executed")).unwrap();
        drop(pool.submit(event("submitted")).unwrap());
        drop(pool);
        let expected =
            ["start", "before", "executed", "after", "before", "submitted", "after", "stop"];
        assert_eq!(log.items(), expected.map(|what| (what, "ebbpool-1".to_owned())));
    });
}

#[test]
fn every_thread_starts_and_stops_once_however_it_ends() {
    watched(|| {
        let (started, stopped) = (Counter::new(), Counter::new());
        let builder = sized(1, 4, Queue::HandOff).on_thread_start(started.bumper());
        let pool = builder.on_thread_stop(stopped.bumper()).build().unwrap();
        drop(occupy(&pool, 4));
        pool.resize(1, 3).unwrap();
        until("the thread above max stops", || stopped.get() == 1);
        pool.set_keep_alive(Duration::ZERO);
        until("the idle threads stop", || stopped.get() == 3);
        drop(pool);
        assert_eq!((started.get(), stopped.get()), (4, 4));
    });
}

#[test]
fn after_task_tells_whether_the_task_panicked() {
    watched(|| {
        let log = Log::new();
        let (before, after) = (log.clone(), log.clone());
        let pool = Pool::single()
            .before_task(move |task| before.push(task.panicked()))
            .after_task(move |task| after.push(task.panicked()))
            .build()
            .unwrap();
        pool.execute(panicking("executed")).unwrap();
        pool.execute(do_nothing).unwrap();
        drop(pool.submit(panicking::<()>("submitted")).unwrap());
        drop(pool);
        assert_eq!(log.items(), [false, true, false, false, false, true]);
    });
}

#[test]
fn the_task_hooks_skip_a_task_that_never_runs() {
    watched(|| {
        let calls = Counter::new();
        let (before, after) = (calls.bumper(), calls.bumper());
        let pool = Pool::single()
            .before_task(move |_| before())
            .after_task(move |_| after())
            .build()
            .unwrap();
        let gate = occupy(&pool, 1);
        pool.submit(do_nothing).unwrap().cancel();
        gate.open();
        drop(pool);
        assert_eq!(calls.get(), 2);
    });
}

#[test]
fn a_fire_and_forget_panic_reaches_the_panic_hook_on_panic_and_stats() {
    watched(|| {
        let log = Log::new();
        let seen = log.clone();
        let pool =
            Pool::single().on_panic(move |payload| seen.push(message(payload))).build().unwrap();
        pool.execute(panicking("nobody is listening")).unwrap();
        pool.wait_idle();
        assert_eq!(times_reported("nobody is listening"), 1);
        assert_eq!(log.items(), ["planned: nobody is listening"]);
        assert_eq!(totals(&pool), Totals { completed: 1, panicked: 1, ..NONE });
    });
}

#[test]
fn on_panic_sees_a_panic_whether_or_not_a_handle_does() {
    watched(|| {
        let log = Log::new();
        let seen = log.clone();
        let pool =
            Pool::single().on_panic(move |payload| seen.push(message(payload))).build().unwrap();
        drop(pool.submit(panicking::<()>("abandoned")).unwrap());
        let error = pool.submit(panicking::<()>("joined")).unwrap().join().unwrap_err();
        assert_eq!(message(&*error.into_panic().unwrap()), "planned: joined");
        drop(pool);
        assert_eq!(log.items(), ["planned: abandoned", "planned: joined"]);
    });
}

#[test]
fn a_thread_lives_on_after_its_task_panics() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let before = pool.submit(thread_id).unwrap();
        pool.execute(panicking("survived")).unwrap();
        assert_eq!(pool.submit(thread_id).unwrap().join().unwrap(), before.join().unwrap());
    });
}

#[test]
fn on_idle_runs_each_time_the_last_outstanding_task_ends() {
    watched(|| {
        let idles = Counter::new();
        let pool = Pool::fixed(3).on_idle(idles.bumper()).build().unwrap();
        pool.prestart();
        for round in 0..3 {
            let (last, others) = (occupy(&pool, 1), occupy(&pool, 2));
            (0..10).for_each(|_| pool.execute(do_nothing).unwrap());
            others.open();
            until("one task is left", || pool.stats().completed == round as u64 * 13 + 12);
            stays("the pool is not idle", || idles.get() == round);
            last.open();
            until("on_idle runs", || idles.get() == round + 1);
        }
        drop(pool);
        assert_eq!(idles.get(), 3);
    });
}

#[test]
fn on_idle_runs_once_when_the_last_tasks_end_together() {
    watched(|| {
        let idles = Counter::new();
        let pool = Pool::fixed(4).on_idle(idles.bumper()).build().unwrap();
        for round in 1..=50 {
            drop(occupy(&pool, 4));
            until("on_idle runs", || idles.get() >= round);
        }
        drop(pool);
        assert_eq!(idles.get(), 50);
    });
}

#[test]
fn on_idle_does_not_run_between_queued_tasks_but_does_after_shutdown() {
    watched(|| {
        let idles = Counter::new();
        let pool = Pool::single().on_idle(idles.bumper()).build().unwrap();
        let gate = occupy(&pool, 1);
        (0..100).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.shutdown();
        gate.open();
        pool.wait_terminated();
        assert_eq!(idles.get(), 1);
    });
}

#[test]
fn on_terminated_runs_once_in_tidying_after_the_last_task() {
    watched(|| {
        for tasks in [0, 3] {
            let log = Log::new();
            let pool = OwnPool::build(|own| {
                Pool::fixed(3).on_terminated(
                    log.recorder(move || (own.get().state(), own.get().stats().completed)),
                )
            });
            (0..tasks).for_each(|_| pool.execute(do_nothing).unwrap());
            pool.wait_idle();
            race(3, |_| pool.shutdown());
            pool.wait_terminated();
            assert_eq!(log.items(), [(State::Tidying, tasks)]);
            drop(pool.shutdown_now());
            drop(pool);
            assert_eq!(log.len(), 1);
        }
    });
}

#[test]
fn the_pool_is_not_terminated_until_on_terminated_returns() {
    watched(|| {
        let tidying = Gate::new();
        let pool = Pool::single().on_terminated(tidying.hold()).build().unwrap();
        let gate = occupy(&pool, 1);
        pool.shutdown();
        gate.open();
        tidying.reached_by(1);
        let seen = (pool.wait_terminated_timeout(BRIEF), pool.state());
        tidying.open();
        assert_eq!(seen, (false, State::Tidying));
        pool.wait_terminated();
    });
}

#[test]
fn a_thread_is_busy_until_on_idle_has_returned() {
    watched(|| {
        let idling = Gate::new();
        let builder = Pool::single().queue(Queue::HandOff).on_idle(idling.hold());
        let (pool, idling) = (builder.build().unwrap(), idling);
        pool.execute(do_nothing).unwrap();
        idling.reached_by(1);
        assert_eq!(refusal(pool.try_submit(do_nothing)), ebbpool::SubmitErrorKind::Full);
        assert_eq!(pool.stats().active, 0);
        let submitter = blocked_submitter(&pool, |pool| pool.submit(returning(7)).unwrap());
        idling.open();
        assert_eq!(submitter.join().unwrap().join().unwrap(), 7);
    });
}

#[test]
fn the_pool_is_not_terminated_until_on_slow_task_returns() {
    watched(|| {
        let reporting = Gate::new();
        let hold = reporting.hold();
        let builder = Pool::single().on_slow_task(BRIEF, move |_| hold());
        let (pool, reporting) = (builder.build().unwrap(), reporting);
        let slow = occupy(&pool, 1);
        reporting.reached_by(1);
        slow.open();
        pool.shutdown();
        until("the worker has gone", || pool.stats().threads == 0);
        stays("the pool waits", || pool.state() == State::Shutdown);
        reporting.open();
        pool.wait_terminated();
    });
}

#[test]
fn a_hook_is_no_task_and_so_is_not_signalled() {
    watched(|| {
        let seen = Log::new();
        let pool = Pool::single().on_thread_stop(seen.recorder(ebbpool::is_cancelled));
        let pool = pool.build().unwrap();
        still_works(&pool);
        pool.shutdown_now();
        pool.wait_terminated();
        assert_eq!(seen.items(), [false]);
    });
}

#[test]
fn hooks_whose_destructors_all_panic_are_all_dropped() {
    watched(|| {
        let dropped = Counter::new();
        let hook = || {
            let note = dropped.bumper();
            let capture = std::sync::Mutex::new(OnDrop::new(move || {
                note();
                planned_panic("a hook's destructor")
            }));
            move || drop(capture.lock())
        };
        let builder = Pool::single().on_thread_start(hook()).on_thread_stop(hook()).on_idle(hook());
        let pool = builder.build().unwrap();
        still_works(&pool);
        drop(pool);
        assert_eq!(dropped.get(), 3);
    });
}

#[test]
fn the_task_hooks_surround_every_task_of_a_flood() {
    watched(|| {
        let hooks: [fn(Builder, Counter) -> Builder; 2] = [
            |builder, calls| builder.before_task(move |_| _ = calls.bump()),
            |builder, calls| builder.after_task(move |_| _ = calls.bump()),
        ];
        for with_hook in hooks {
            let calls = Counter::new();
            let pool = with_hook(Pool::single(), calls.clone()).build().unwrap();
            let gate = occupy(&pool, 1);
            (0..99).for_each(|_| pool.execute(do_nothing).unwrap());
            gate.open();
            pool.wait_idle();
            assert_eq!(calls.get(), 100);
        }
    });
}

#[test]
fn shutdown_now_calls_on_idle_only_if_it_removes_the_last_task() {
    watched(|| {
        for queued in [0, 1] {
            let calls = Counter::new();
            let pool = Pool::single().on_idle(calls.bumper()).build().unwrap();
            pool.pause();
            (0..queued).for_each(|_| pool.execute(do_nothing).unwrap());
            pool.shutdown_now();
            pool.wait_terminated();
            assert_eq!(calls.get(), queued);
        }
    });
}

#[test]
fn a_pool_that_can_grow_does_not_wait_for_a_thread_that_is_in_on_idle() {
    watched(|| {
        let idling = Gate::new();
        let (pool, idling) = (Pool::cached(2).on_idle(idling.hold()).build().unwrap(), idling);
        pool.execute(do_nothing).unwrap();
        idling.reached_by(1);
        still_works(&pool);
    });
}
