//! Both shutdowns, the five states, and waiting for the end.

use std::time::Duration;

use ebbpool::{JoinErrorKind, Pool, State, SubmitErrorKind, is_cancelled};

use super::handles::waiters;
use crate::support::*;

/// `shutdown` and `shutdown_now`, each giving the number of jobs returned.
pub const EITHER_WAY: [fn(&Pool) -> usize; 2] = [
    |pool| {
        pool.shutdown();
        0
    },
    |pool| pool.shutdown_now().len(),
];

#[test]
fn shutdown_does_not_wait_and_lets_accepted_tasks_finish_unsignalled() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let handles = [(); 3].map(|()| pool.submit(gate.then(is_cancelled)).unwrap());
        pool.shutdown();
        assert_eq!(pool.state(), State::Shutdown);
        gate.open();
        pool.wait_terminated();
        assert_eq!((pool.state(), shape(&pool)), (State::Terminated, (0, 0)));
        assert_eq!(handles.map(|handle| handle.join().unwrap()), [false; 3]);
    });
}

#[test]
fn after_shutdown_every_call_under_every_policy_hands_the_closure_back() {
    watched(|| {
        for stop in EITHER_WAY {
            for policy in every_policy() {
                let pool = tiny(policy).build().unwrap();
                let _gate = fill(&pool);
                stop(&pool);
                let error = pool.submit(returning(7)).unwrap_err();
                let refusals = [
                    error.kind(),
                    refusal(pool.execute(do_nothing)),
                    refusal(pool.try_execute(do_nothing)),
                    refusal(pool.try_submit(do_nothing)),
                    refusal(pool.execute_timeout(HOUR, do_nothing)),
                    refusal(pool.submit_timeout(HOUR, do_nothing)),
                ];
                assert_eq!(refusals, [SubmitErrorKind::Shutdown; 6]);
                assert_eq!(error.into_inner()(), 7);
                let stats = pool.stats();
                assert_eq!((stats.rejected, stats.ran_on_caller), (6, 0));
            }
        }
    });
}

#[test]
fn an_unused_or_idle_pool_terminates_either_way() {
    watched(|| {
        for stop in EITHER_WAY {
            for core in [0, 3] {
                let pool = Pool::builder().core_threads(core).build().unwrap();
                pool.prestart();
                assert_eq!(stop(&pool), 0);
                until("it terminates with nobody waiting", || pool.state() == State::Terminated);
                assert_eq!(pool.stats().threads, 0);
            }
        }
    });
}

#[test]
fn shutdown_now_returns_the_queue_oldest_first_with_the_handles_resolved() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let _gate = occupy(&pool, 1);
        pool.execute(log.writer(1)).unwrap();
        let [kept, cancelled] = [2, 3].map(|n| pool.submit(log.writer(n)).unwrap());
        pool.execute(log.writer(4)).unwrap();
        cancelled.cancel();

        let jobs = pool.shutdown_now();
        assert_eq!((jobs.len(), pool.state(), pool.stats().queued), (3, State::Stop, 0));
        assert!(kept.is_finished());
        assert_eq!(kept.cancel(), ebbpool::CancelOutcome::Finished);
        jobs.into_iter().for_each(|job| job.run());
        assert_eq!(log.items(), [1, 2, 4]);
        assert_eq!(failure(kept.join()), JoinErrorKind::Shutdown);
    });
}

#[test]
fn no_waiter_depends_on_what_becomes_of_the_returned_jobs() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        let waiters = waiters(pool.submit(do_nothing).unwrap());
        let _kept = pool.shutdown_now();
        assert_eq!(waiters(), [Err(JoinErrorKind::Shutdown); 3]);
    });
}

#[test]
fn a_returned_job_keeps_its_closure_and_can_move_to_another_pool() {
    watched(|| {
        let (pool, dropped) = (Pool::single().build().unwrap(), Counter::new());
        let gate = occupy(&pool, 1);
        let ran = Counter::new();
        drop(pool.submit(task_with_destructor(dropped.bumper())).unwrap());
        let handle = pool.submit(ran.bumper()).unwrap();
        let mut jobs = pool.shutdown_now();
        gate.open();
        drop(pool);

        ebbpool::Executor::execute_job(&Pool::new(), jobs.pop().unwrap()).unwrap();
        assert_eq!((ran.get(), dropped.get()), (1, 0));
        drop(jobs);
        assert_eq!(dropped.get(), 1);
        assert_eq!(failure(handle.join()), JoinErrorKind::Shutdown);
    });
}

#[test]
fn shutdown_now_signals_running_tasks_with_or_without_a_handle() {
    watched(|| {
        let (pool, called, log) = (Pool::fixed(2).build().unwrap(), Log::new(), Log::new());
        let gate = Gate::new();
        let task = || {
            let (callback, hold, log) = (called.recorder(thread_id), gate.hold(), log.clone());
            move || {
                let _guard = ebbpool::on_cancel(callback);
                hold();
                log.push(ebbpool::sleep(HOUR).is_err() && is_cancelled());
            }
        };
        pool.execute(task()).unwrap();
        let handle = pool.submit(task()).unwrap();
        gate.reached_by(2);
        gate.open();
        assert!(handle.wait_timeout(BRIEF).is_none());
        assert!(pool.shutdown_now().is_empty());
        handle.join().unwrap();
        pool.wait_terminated();
        assert_eq!(called.items(), [thread_id(); 2]);
        assert_eq!(log.items(), [true; 2]);
    });
}

#[test]
fn shutdown_now_returns_or_signals_the_first_task_of_a_starting_thread() {
    watched(|| {
        let (starting, log) = (Gate::new(), Log::new());
        let pool = Pool::single().on_thread_start(starting.hold()).build().unwrap();
        pool.execute(log.recorder(is_cancelled)).unwrap();
        let returned = pool.shutdown_now().len();
        starting.open();
        pool.wait_terminated();
        assert_eq!(log.items(), vec![true; 1 - returned]);
    });
}

#[test]
fn the_state_only_moves_forward() {
    watched(|| {
        use State::*;
        assert!([Running, Shutdown, Stop, Tidying, Terminated].is_sorted_by(|a, b| a < b));
        let pool = Pool::single().build().unwrap();
        let gate = fill(&pool);
        let [shutdown, shutdown_now] = EITHER_WAY;
        let steps = [shutdown, shutdown, shutdown_now, shutdown, shutdown_now]
            .map(|stop| (stop(&pool), pool.state()));
        assert_eq!(steps, [(0, Shutdown), (0, Shutdown), (1, Stop), (0, Stop), (0, Stop)]);
        gate.open();
        pool.wait_terminated();
        assert_eq!(EITHER_WAY.map(|stop| (stop(&pool), pool.state())), [(0, Terminated); 2]);
    });
}

#[test]
fn no_setter_revives_a_terminated_pool() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        pool.shutdown();
        pool.wait_terminated();
        let _allowed_or_not = (pool.resize(4, 4), pool.set_queue(ebbpool::Queue::Unbounded));
        assert_eq!(pool.prestart(), 0);
        assert_eq!(refusal(pool.execute(do_nothing)), SubmitErrorKind::Shutdown);
        assert_eq!((pool.state(), pool.stats().largest_threads), (State::Terminated, 0));
    });
}

#[test]
fn wait_terminated_waits_for_a_shutdown_that_is_yet_to_come() {
    watched(|| {
        let pool = Pool::new();
        still_works(&pool);
        let waiters = [(); 3].map(|()| {
            let pool = pool.share();
            blocked(move || {
                pool.wait_terminated();
                pool.state()
            })
        });
        pool.shutdown();
        assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [State::Terminated; 3]);
    });
}

#[test]
fn wait_terminated_timeout_says_whether_the_end_came() {
    watched(|| {
        let pool = Pool::new();
        let gate = occupy(&pool, 1);
        pool.shutdown();
        assert!(!lasting(BRIEF, |timeout| pool.wait_terminated_timeout(timeout)));
        gate.open();
        assert!(pool.wait_terminated_timeout(HOUR));
        assert!(pool.wait_terminated_timeout(Duration::ZERO));
    });
}

#[test]
#[cfg_attr(windows, ignore = "thread-locals are destroyed under the loader lock")]
fn every_wait_terminated_call_outlasts_the_thread_locals_even_of_a_retired_thread() {
    watched(|| {
        for keep_alive in [HOUR, Duration::ZERO] {
            let pool = Pool::cached(1).keep_alive(keep_alive).build().unwrap();
            let (exiting, destroyed) = (Gate::new(), Counter::new());
            let destructor = exiting.then(destroyed.bumper());
            pool.submit(|| at_thread_exit(destructor)).unwrap().join().unwrap();
            if keep_alive.is_zero() {
                exiting.reached_by(1);
                still_works(&pool);
            }
            pool.shutdown();
            let waiters = [(); 3].map(|()| {
                let (pool, destroyed) = (pool.share(), destroyed.clone());
                blocked(move || {
                    pool.wait_terminated();
                    destroyed.get()
                })
            });
            exiting.open();
            assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [1; 3]);
        }
    });
}
