//! Hooks, handlers, callbacks and destructors that panic, block or call back into the pool.

use std::panic::resume_unwind;
use std::thread;

use ebbpool::{CancelOutcome, JoinErrorKind, OnFull, Pool, Queue, SharedPool, State, on_cancel};

use crate::support::*;

/// Uses every part of the pool that could hide a lock, and changes nothing.
fn call_back(pool: &SharedPool) {
    pool.stats();
    pool.set_keep_alive(HOUR);
    _ = pool.wait_idle_timeout(std::time::Duration::ZERO);
    if let Ok(handle) = pool.try_submit(do_nothing) {
        handle.cancel();
    }
}

/// A destructor or callback that calls the pool, and counts that it came back.
fn caller(pool: &Pool, returned: &Counter) -> impl FnOnce() + Send + use<> {
    let (pool, note) = (pool.share(), returned.bumper());
    move || {
        call_back(&pool);
        note();
    }
}

fn bomb() -> impl FnOnce() + Send {
    task_with_destructor(|| planned_panic("destructor"))
}

#[test]
fn when_every_hook_panics_tasks_still_run_and_the_pool_terminates() {
    watched(|| {
        let log = Log::new();
        let seen = log.clone();
        let pool = Pool::single()
            .on_thread_start(|| planned_panic("start"))
            .on_thread_stop(|| planned_panic("stop"))
            .before_task(|_| planned_panic("before"))
            .after_task(|_| planned_panic("after"))
            .on_idle(|| planned_panic("idle"))
            .on_terminated(|| planned_panic("terminated"))
            .on_panic(move |payload| {
                seen.push(message(payload));
                planned_panic("on_panic")
            })
            .build()
            .unwrap();
        let gate = occupy(&pool, 1);
        let handle = pool.submit(returning(7)).unwrap();
        gate.open();
        assert_eq!(handle.join().unwrap(), 7);
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!((pool.state(), pool.stats().completed), (State::Terminated, 2));

        let mut reported = log.items();
        reported.sort_unstable();
        let expected =
            ["after", "after", "before", "before", "idle", "start", "stop", "terminated"];
        assert_eq!(reported, expected.map(|hook| format!("planned: {hook}")));
    });
}

#[test]
fn every_hook_and_the_factory_may_call_the_pool() {
    watched(|| {
        let log = Log::new();
        let pool = OwnPool::build(|own| {
            let hook = |name: &'static str| {
                let (own, log) = (own.clone(), log.clone());
                // Only once, or the task that it submits would set it off for ever.
                move || {
                    if !log.items().contains(&name) {
                        log.push(name);
                        call_back(own.get());
                    }
                }
            };
            let [before, after, panicked, factory] =
                ["before", "after", "panic", "factory"].map(hook);
            Pool::single()
                .on_thread_start(hook("start"))
                .on_thread_stop(hook("stop"))
                .before_task(move |_| before())
                .after_task(move |_| after())
                .on_panic(move |_| panicked())
                .on_idle(hook("idle"))
                .on_terminated(hook("terminated"))
                .thread_factory(move |worker| {
                    factory();
                    thread::Builder::new().spawn(move || worker.run())
                })
        });
        pool.execute(panicking("for on_panic")).unwrap();
        drop(pool);
        assert_eq!(log.len(), 8, "{:?}", log.items());
    });
}

#[test]
fn no_hook_waits_for_its_own_thread() {
    watched(|| {
        let returned = Counter::new();
        let pool = OwnPool::build(|own| {
            let note = returned.bumper();
            let wait = move || {
                own.get().wait_idle();
                own.get().wait_terminated();
                note();
            };
            let (before, after) = (wait.clone(), wait.clone());
            Pool::single()
                .on_thread_start(wait.clone())
                .on_thread_stop(wait.clone())
                .before_task(move |_| before())
                .after_task(move |_| after())
                .on_idle(wait.clone())
                .on_terminated(wait)
        });
        still_works(&pool);
        drop(pool);
        assert_eq!(returned.get(), 6);
    });
}

#[test]
fn on_terminated_does_not_wait_for_itself_on_the_thread_that_shuts_down() {
    watched(|| {
        let pool =
            OwnPool::build(|own| Pool::single().on_terminated(move || own.get().wait_terminated()));
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(pool.state(), State::Terminated);
    });
}

#[test]
fn on_idle_can_feed_the_pool_and_then_shut_it_down() {
    watched(|| {
        let ran = Counter::new();
        let pool = OwnPool::build(|own| {
            let ran = ran.clone();
            Pool::single().on_idle(move || match ran.get() {
                ..20 => own.get().execute(ran.bumper()).unwrap(),
                _ => own.get().shutdown(),
            })
        });
        pool.execute(do_nothing).unwrap();
        pool.wait_terminated();
        assert_eq!(ran.get(), 20);
    });
}

#[test]
fn a_hook_that_blocks_delays_only_its_own_thread() {
    watched(|| {
        for hook in ["start", "before", "after", "panic", "idle"] {
            let (gate, calls) = (Gate::new(), Counter::new());
            let hold = gate.hold();
            let block_once = move || {
                if calls.bump() == 1 {
                    hold();
                }
            };
            let builder = Pool::fixed(2);
            let builder = match hook {
                "start" => builder.on_thread_start(block_once),
                "before" => builder.before_task(move |_| block_once()),
                "after" => builder.after_task(move |_| block_once()),
                "panic" => builder.on_panic(move |_| block_once()),
                _ => builder.on_idle(block_once),
            };
            let (pool, gate) = (builder.build().unwrap(), gate);
            pool.execute(panicking("for on_panic")).unwrap();
            gate.reached_by(1);
            for _ in 0..20 {
                let handle = pool.submit(do_nothing).unwrap();
                assert!(handle.wait_timeout(PATIENCE).is_some(), "a task is stuck behind `{hook}`");
            }
        }
    });
}

#[test]
fn a_thread_stuck_in_on_thread_stop_delays_no_task() {
    watched(|| {
        let stopping = Gate::new();
        let builder = Pool::cached(2).keep_alive(std::time::Duration::ZERO);
        let (pool, stopping) = (builder.on_thread_stop(stopping.hold()).build().unwrap(), stopping);
        still_works(&pool);
        stopping.reached_by(1);
        still_works(&pool);
    });
}

#[test]
fn a_thread_local_destructor_may_call_the_pool() {
    watched(|| {
        let (pool, returned) = (Pool::single().build().unwrap(), Counter::new());
        let (call, shared) = (caller(&pool, &returned), pool.share());
        let at_exit = move || {
            shared.wait_terminated();
            assert!(!ebbpool::is_cancelled());
            call();
        };
        pool.execute(|| at_thread_exit(at_exit)).unwrap();
        drop(pool);
        assert_eq!(returned.get(), 1);
    });
}

#[test]
#[cfg_attr(windows, ignore = "thread-locals are destroyed under the loader lock")]
fn an_outside_thread_may_use_a_pool_from_a_thread_local_destructor() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let (shared, seen) = (pool.share(), log.clone());
        let user = spawn_thread(move || {
            // Registered first, so destroyed after whatever the pool keeps for this thread.
            at_thread_exit(move || {
                seen.push(pool.submit(|| ebbpool::sleep(BRIEF).is_ok()).unwrap().join().unwrap())
            });
            shared.submit(|| ebbpool::sleep(BRIEF)).unwrap().join().unwrap().unwrap();
        });
        user.join().unwrap();
        assert_eq!(log.items(), [true]);
    });
}

#[test]
fn the_destructor_of_a_cancelled_or_discarded_closure_may_call_the_pool() {
    watched(|| {
        for policy in [OnFull::Discard, OnFull::DiscardOldest, OnFull::custom(drop)] {
            let (pool, returned) = (tiny(policy).build().unwrap(), Counter::new());
            let _gate = occupy(&pool, 1);
            let task = || task_with_destructor(caller(&pool, &returned));
            assert_eq!(pool.submit(task()).unwrap().cancel(), CancelOutcome::Removed);
            assert_eq!(returned.get(), 1);
            pool.execute(task()).unwrap();
            drop(pool.submit(task()).unwrap());
            pool.execute(task()).unwrap();
            assert_eq!(returned.get(), 3);
        }
    });
}

#[test]
fn the_destructor_of_an_abandoned_result_or_a_payload_may_call_the_pool() {
    watched(|| {
        let (pool, returned) = (Pool::single().build().unwrap(), Counter::new());
        let gate = occupy(&pool, 1);
        let [result, payload] = [(); 2].map(|()| OnDrop::new(caller(&pool, &returned)));
        drop(pool.submit(|| result).unwrap());
        pool.execute(|| resume_unwind(Box::new(payload))).unwrap();
        gate.open();
        drop(pool);
        assert_eq!(returned.get(), 2);
    });
}

#[test]
fn the_destructor_of_a_replaced_handler_may_call_the_pool() {
    watched(|| {
        let (pool, returned) = (Pool::single().build().unwrap(), Counter::new());
        let capture = std::sync::Mutex::new(OnDrop::new(caller(&pool, &returned)));
        pool.set_on_full(OnFull::custom(move |_| drop(capture.lock()))).unwrap();
        pool.set_on_full(OnFull::Reject).unwrap();
        assert_eq!(returned.get(), 1);
    });
}

#[test]
fn a_destructor_that_blocks_delays_only_the_thread_that_cancels() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let (busy, dropping) = (occupy(&pool, 1), Gate::new());
        let handle = pool.submit(task_with_destructor(dropping.hold())).unwrap();
        let canceller = spawn_thread(move || handle.cancel());
        dropping.reached_by(1);
        busy.open();
        still_works(&pool);
        dropping.open();
        assert_eq!(canceller.join().unwrap(), CancelOutcome::Removed);
    });
}

#[test]
fn a_result_whose_destructor_blocks_holds_up_no_other_task() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let (start, dropping) = (Gate::new(), Gate::new());
        let result = OnDrop::new(dropping.hold());
        drop(pool.submit(start.then(|| result)).unwrap());
        start.open();
        dropping.reached_by(1);
        for _ in 0..20 {
            let handle = pool.submit(do_nothing).unwrap();
            assert!(
                handle.wait_timeout(PATIENCE).is_some(),
                "a task is stuck behind the destructor"
            );
        }
    });
}

#[test]
fn a_closure_whose_destructor_panics_still_resolves_its_handle() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let gate = occupy(&pool, 1);
        let cancelled = pool.submit(bomb()).unwrap();
        assert_eq!(cancelled.cancel(), CancelOutcome::Removed);
        assert_eq!(failure(cancelled.join()), JoinErrorKind::Cancelled);

        let (evicted, ran) = (pool.submit(bomb()).unwrap(), Counter::new());
        pool.execute(ran.bumper()).unwrap();
        assert_eq!(failure(evicted.join()), JoinErrorKind::Discarded);
        gate.open();
        pool.wait_idle();
        assert_eq!(ran.get(), 1);
        assert_eq!((pool.stats().cancelled, pool.stats().discarded), (1, 1));
    });
}

#[test]
fn a_closure_whose_destructor_panics_can_be_dropped_in_a_future_that_waits_for_room() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = fill(&pool);
        let task = task_with_destructor(panicking("in a dropped future"));
        drop(Polled::pending(pool.submit_async(task)));
        assert_eq!((times_reported("in a dropped future"), pool.stats().blocked), (1, 0));
    });
}

#[test]
fn a_job_whose_destructor_panics_still_resolves_its_handle() {
    watched(|| {
        let (job, handle) = ebbpool::Job::with_handle(bomb());
        drop(job);
        assert_eq!(failure(handle.join()), JoinErrorKind::Discarded);
    });
}

#[test]
fn a_worker_survives_a_result_or_a_payload_whose_destructor_panics() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        drop(pool.submit(bomb).unwrap());
        pool.execute(|| resume_unwind(Box::new(bomb()))).unwrap();
        drop(pool.submit::<_, ()>(|| resume_unwind(Box::new(bomb()))).unwrap());
        let nested = task_with_destructor(|| resume_unwind(Box::new(bomb())));
        pool.execute(|| resume_unwind(Box::new(nested))).unwrap();
        gate.open();
        assert_eq!(pool.submit(thread_name).unwrap().join().unwrap(), "ebbpool-1");
        assert_eq!(pool.stats().completed, 6);
    });
}

#[test]
fn a_handler_that_panics_is_called_again_next_time() {
    watched(|| {
        let calls = Counter::new();
        let note = calls.bumper();
        let handler = OnFull::custom(move |_| {
            note();
            planned_panic("handler")
        });
        let pool = tiny(handler).build().unwrap();
        let gate = fill(&pool);
        (0..2).for_each(|_| pool.execute(do_nothing).unwrap());
        assert_eq!(calls.get(), 2);
        gate.open();
        still_works(&pool);
    });
}

#[test]
fn a_handler_or_a_task_that_blocks_on_its_caller_delays_no_other_submitter() {
    watched(|| {
        for policy in [OnFull::CallerRuns, OnFull::custom(|job| job.run())] {
            let pool = tiny(policy).build().unwrap();
            let (busy, on_caller, shared) = (fill(&pool), Gate::new(), pool.share());
            let task = on_caller.hold();
            let submitter = spawn_thread(move || shared.execute(task).is_ok());
            on_caller.reached_by(1);
            assert_eq!(pool.submit(thread_id).unwrap().join().unwrap(), thread_id());
            busy.open();
            still_works(&pool);
            on_caller.open();
            assert!(submitter.join().unwrap());
        }
    });
}

#[test]
fn a_cancel_callback_may_panic_or_call_the_pool_and_the_others_still_run() {
    watched(|| {
        for by_handle in [true, false] {
            let (pool, returned) = (Pool::single().build().unwrap(), Counter::new());
            let gate = Gate::new();
            let (first, last, hold) =
                (caller(&pool, &returned), caller(&pool, &returned), gate.hold());
            let task = move || {
                let _guards =
                    [on_cancel(first), on_cancel(|| planned_panic("callback")), on_cancel(last)];
                hold();
                ebbpool::is_cancelled()
            };
            let handle = pool.submit(task).unwrap();
            gate.reached_by(1);
            if by_handle {
                assert_eq!(handle.cancel(), CancelOutcome::Signalled);
            } else {
                assert!(pool.shutdown_now().is_empty());
            }
            assert_eq!(returned.get(), 2);
            gate.open();
            assert!(handle.join().unwrap());
        }
    });
}

#[test]
fn an_input_that_panics_halfway_through_an_invoke_leaves_the_pool_sound() {
    watched(|| {
        let pool = sized(1, 1, Queue::Bounded(2)).build().unwrap();
        let input =
            (0..9).map(|n| if n == 5 { planned_panic("iterator") } else { n }).map(|n| move || n);
        assert_eq!(panic_of(|| pool.invoke_all(input)), "planned: iterator");
        pool.wait_idle();
        still_works(&pool);
    });
}

#[test]
fn a_task_that_parks_and_unparks_its_thread_does_not_confuse_the_worker() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        for _ in 0..100 {
            pool.execute(|| thread::park_timeout(std::time::Duration::ZERO)).unwrap();
            let worker = pool.submit(thread::current).unwrap().join().unwrap();
            worker.unpark();
            assert_eq!(worker.name(), Some("ebbpool-1"));
        }
        settles_at(&pool, 1);
    });
}

#[test]
#[cfg_attr(windows, ignore = "thread-locals are destroyed under the loader lock")]
fn a_thread_stuck_in_a_thread_local_destructor_keeps_no_other_from_working_or_ending() {
    watched(|| {
        let pool = Pool::cached(1).keep_alive(std::time::Duration::ZERO).build().unwrap();
        let (exiting, ended) = (Gate::new(), Counter::new());
        let hold = exiting.hold();
        pool.execute(|| at_thread_exit(hold)).unwrap();
        exiting.reached_by(1);
        for round in 1..=5 {
            let note = ended.bumper();
            pool.execute(|| at_thread_exit(note)).unwrap();
            until("the next thread ends", || ended.get() == round);
        }
    });
}
