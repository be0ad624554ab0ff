//! Accepted work runs: delayed tasks from `execute`, subtasks after `shutdown`, and periodic tasks.

use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{io, thread};

use ebbpool::{JoinErrorKind, Pool, Queue, SharedPool, SubmitErrorKind, TaskBuilder};
use futures_executor::block_on;

use super::ways::Way;
use crate::support::*;

const DELAY: Duration = Duration::from_millis(100);

/// The calls that give no handle.
#[derive(Clone, Copy, Debug)]
enum Call {
    Execute,
    TryExecute,
    ExecuteTimeout,
}

impl Call {
    const ALL: [Call; 3] = [Call::Execute, Call::TryExecute, Call::ExecuteTimeout];

    fn send(
        self,
        task: TaskBuilder<'_>,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<(), SubmitErrorKind> {
        let answer = match self {
            Call::Execute => task.execute(body),
            Call::TryExecute => task.try_execute(body),
            Call::ExecuteTimeout => task.execute_timeout(HOUR, body),
        };
        answer.map_err(|refused| refused.kind())
    }
}

#[derive(Clone, Copy, Debug)]
enum Wait {
    Idle,
    IdleTimeout,
    IdleAsync,
    Drop,
    Terminated,
    TerminatedAsync,
}

impl Wait {
    /// During these, the pool's own tasks can still add tasks.
    const OPEN: [Wait; 4] = [Wait::Idle, Wait::IdleTimeout, Wait::IdleAsync, Wait::Drop];

    fn all() -> impl Iterator<Item = Wait> {
        Wait::OPEN.into_iter().chain([Wait::Terminated, Wait::TerminatedAsync])
    }

    /// Returns the pool if it still exists, so that the caller can check before the drop.
    fn on(self, pool: Pool) -> Option<Pool> {
        match self {
            Wait::Idle => pool.wait_idle(),
            Wait::IdleTimeout => assert!(pool.wait_idle_timeout(HOUR)),
            Wait::IdleAsync => block_on(pool.wait_idle_async()),
            Wait::Drop => return None,
            Wait::Terminated => {
                pool.shutdown();
                pool.wait_terminated();
            }
            Wait::TerminatedAsync => {
                pool.shutdown();
                block_on(pool.wait_terminated_async());
            }
        }
        Some(pool)
    }
}

fn attempt(pool: SharedPool, call: Call, retries: usize, done: Counter) {
    if retries == 0 {
        done.bump();
        return;
    }
    let next = pool.share();
    // A refusal shows in the count.
    _ = call.send(pool.task().delay(DELAY), move || attempt(next, call, retries - 1, done));
}

#[test]
fn tasks_that_retry_after_a_delay_all_finish() {
    each_case(pairs(Wait::OPEN, Call::ALL), |(wait, call)| {
        let (pool, done) = (Pool::fixed(2).build().unwrap(), Counter::new());
        for retries in [0, 2].repeat(50) {
            let (shared, done) = (pool.share(), done.clone());
            pool.execute(move || attempt(shared, call, retries, done)).unwrap();
        }
        let _pool = wait.on(pool);
        assert_eq!(done.get(), 100);
    });
}

#[test]
fn every_wait_includes_a_delayed_execute_which_runs_at_its_time() {
    each_case(pairs(Wait::all(), Call::ALL), |(wait, call)| {
        let (pool, starts) = (Pool::cached(2).build().unwrap(), Log::new());
        let due = Instant::now() + DELAY;
        let tasks = [
            pool.task(),
            pool.task().key(1),
            pool.task().priority(ebbpool::Priority::Low),
            pool.task().timeout(HOUR).expires_in(HOUR),
        ];
        for task in tasks {
            call.send(task.delay(DELAY), starts.recorder(Instant::now)).unwrap();
        }
        let _pool = wait.on(pool);
        assert_eq!(starts.len(), 4);
        assert!(starts.items().iter().all(|&start| start >= due), "a task started early");
    });
}

#[test]
fn a_delayed_execute_survives_the_drop_in_every_shape_and_policy() {
    each_case(every_shape_and_policy(), |(_, pool)| {
        let ran = Counter::new();
        (0..5).for_each(|_| pool.task().delay(DELAY).execute(ran.bumper()).unwrap());
        pool.pause();
        drop(pool);
        assert_eq!(ran.get(), 5);
    });
}

#[test]
fn a_delayed_execute_keeps_the_pool_busy_until_shutdown_now_returns_it() {
    each_case(Call::ALL, |call| {
        let (pool, ran) = (Pool::single().build().unwrap(), Counter::new());
        call.send(pool.task().delay(HOUR), ran.bumper()).unwrap();
        let idle = pool.wait_idle_timeout(BRIEF);
        pool.shutdown();
        let terminated = pool.wait_terminated_timeout(BRIEF);
        let jobs = pool.shutdown_now();
        assert_eq!((idle, terminated, jobs.len()), (false, false, 1));
        pool.wait_terminated();
        jobs.into_iter().for_each(ebbpool::Job::run);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn after_shutdown_a_new_delayed_execute_is_refused_even_from_a_task() {
    each_case(Call::ALL, |call| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let shared = pool.share();
        let inside =
            pool.submit(gate.then(move || call.send(shared.task().delay(BRIEF), do_nothing)));
        pool.shutdown();
        let outside = call.send(pool.task().delay(BRIEF), do_nothing);
        gate.open();
        assert_eq!([outside, inside.unwrap().join().unwrap()], [Err(SubmitErrorKind::Shutdown); 2]);
    });
}

#[test]
fn no_wait_includes_a_delayed_submit_a_periodic_task_or_an_expired_execute() {
    each_case(Wait::all(), |wait| {
        let pool = Pool::single().build().unwrap();
        pool.task().delay(HOUR).expires_in(BRIEF).execute(do_nothing).unwrap();
        drop(pool.task().delay(HOUR).submit(do_nothing).unwrap());
        let handles = [
            pool.task().delay(HOUR).submit(do_nothing).unwrap(),
            pool.task().at_fixed_rate(HOUR, do_nothing).unwrap(),
            pool.task().with_fixed_delay(HOUR, do_nothing).unwrap(),
        ];
        drop(wait.on(pool));
        assert_eq!(handles.map(|handle| failure(handle.join())), [JoinErrorKind::Shutdown; 3]);
    });
}

#[test]
fn a_task_can_start_subtasks_after_shutdown() {
    each_case(pairs(Way::all(), every_policy()), |(way, policy)| {
        let pool = sized(2, 2, Queue::Bounded(1)).on_full(policy).build().unwrap();
        let (shared, gate) = (pool.share(), Gate::new());
        let task =
            pool.submit(gate.then(move || way.run_many(&shared, 5, do_nothing).len())).unwrap();
        pool.shutdown();
        gate.open();
        assert_eq!(task.join().unwrap(), 5);
        pool.wait_terminated();
    });
}

#[test]
fn a_task_that_starts_after_shutdown_can_nest_subtasks() {
    each_case(Way::UNTIMED, |way| {
        let pool = Pool::single().build().unwrap();
        let (outer, inner, gate) = (pool.share(), pool.share(), occupy(&pool, 1));
        let task =
            pool.submit(move || way.run(&outer, move || way.run(&inner, returning(7)))).unwrap();
        pool.shutdown();
        gate.open();
        assert_eq!(task.join().unwrap(), Some(Some(7)));
    });
}

#[test]
fn shutdown_still_refuses_all_that_is_not_a_subtask_of_the_pools_own_task() {
    each_case(Way::all(), |way| {
        let (pool, other) = (Pool::fixed(2).build().unwrap(), Pool::single().build().unwrap());
        let (own, foreign, gate) = (pool.share(), pool.share(), Gate::new());
        let bare = move || [refusal(own.execute(do_nothing)), refusal(own.submit(do_nothing))];
        let bare = pool.submit(gate.then(bare)).unwrap();
        pool.shutdown();
        assert_eq!(way.run(&pool, do_nothing), None, "from a thread that runs no task");
        let from_other = other.submit(move || way.run(&foreign, do_nothing)).unwrap();
        assert_eq!(from_other.join().unwrap(), None, "from a task of another pool");
        gate.open();
        assert_eq!(bare.join().unwrap(), [SubmitErrorKind::Shutdown; 2]);
    });
}

#[test]
fn shutdown_now_refuses_subtasks() {
    each_case(Way::all(), |way| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let shared = pool.share();
        let task = pool.submit(gate.then(move || way.run(&shared, do_nothing))).unwrap();
        gate.reached_by(1);
        assert!(pool.shutdown_now().is_empty());
        gate.open();
        assert_eq!(task.join().unwrap(), None);
    });
}

/// A pool that can start no thread for 150 ms after its first try.
fn with_failing_starts() -> Pool {
    let first_try = OnceLock::new();
    let builder = Pool::cached(2).thread_factory(move |worker| {
        if first_try.get_or_init(Instant::now).elapsed() < Duration::from_millis(150) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        thread::Builder::new().spawn(move || worker.run())
    });
    builder.build().unwrap()
}

#[test]
fn a_periodic_task_goes_on_after_thread_starts_have_failed() {
    each_case(pairs(["fixed rate", "fixed delay"], ["handle", "no handle"]), |(period, kept)| {
        let (pool, runs) = (with_failing_starts(), Counter::new());
        let task = pool.task().delay(BRIEF);
        let handle = match period {
            "fixed rate" => task.at_fixed_rate(BRIEF, runs.bumper()).unwrap(),
            _ => task.with_fixed_delay(BRIEF, runs.bumper()).unwrap(),
        };
        let handle = (kept == "handle").then_some(handle);
        until("it has run three times", || runs.get() >= 3);
        assert!(handle.is_none_or(|handle| !handle.is_finished()));
    });
}

#[test]
fn a_periodic_task_still_expires_if_no_thread_could_start_for_its_first_run() {
    watched(|| {
        let no_threads = |_| Err(std::io::ErrorKind::WouldBlock.into());
        let pool = Pool::builder().thread_factory(no_threads).build().unwrap();
        let handle = pool.task().expires_in(5 * BRIEF).at_fixed_rate(BRIEF, do_nothing).unwrap();
        until("it has expired", || handle.is_finished());
        assert_eq!(handle.join().unwrap_err().kind(), ebbpool::JoinErrorKind::Expired);
    });
}

#[test]
fn a_delayed_execute_runs_by_itself_after_thread_starts_have_failed() {
    watched(|| {
        let (pool, ran) = (with_failing_starts(), Counter::new());
        pool.task().delay(BRIEF).execute(ran.bumper()).unwrap();
        until("it has run", || ran.get() == 1);
    });
}
