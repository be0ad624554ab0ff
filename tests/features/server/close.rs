//! `close`, `close_async` and `Unfinished`.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ebbpool::{Job, JoinErrorKind, OnFull, Pool, SharedPool, State, SubmitErrorKind, Unfinished};
use futures_executor::block_on;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Way {
    Blocking,
    Async,
}

const WAYS: [Way; 2] = [Way::Blocking, Way::Async];

impl Way {
    fn close(self, pool: &SharedPool, limit: Duration) -> Result<(), Unfinished> {
        match self {
            Way::Blocking => pool.close(limit),
            Way::Async => block_on(pool.close_async(limit)),
        }
    }

    /// Returns once the pool refuses work.
    fn begin(self, pool: &Pool) -> std::thread::JoinHandle<Result<(), Unfinished>> {
        let own = pool.share();
        let closer = blocked(move || self.close(&own, HOUR));
        until_outsiders_are_refused(pool);
        closer
    }
}

#[test]
fn it_finishes_the_accepted_tasks_and_joins_the_threads() {
    each_case(pairs(WAYS, [HOUR, Duration::MAX]), |(way, limit)| {
        let (pool, runs, exits) = (Pool::single().build().unwrap(), Counter::new(), Counter::new());
        let exit = exits.bumper();
        pool.pause();
        pool.execute(|| at_thread_exit(exit)).unwrap();
        (0..10).for_each(|_| pool.execute(runs.bumper()).unwrap());
        pool.task().delay(BRIEF).execute(runs.bumper()).unwrap();
        way.close(&pool, limit).unwrap();
        assert_eq!((runs.get(), exits.get(), pool.state()), (11, 1, State::Terminated));
        way.close(&pool, Duration::ZERO).unwrap();
    });
}

#[test]
fn a_pool_with_no_task_has_extra_time_to_end() {
    each_case(WAYS, |way| {
        let (pool, start) = (Pool::new(), Instant::now());
        // On a busy machine, the thread that ends the pool may get no CPU in all that time.
        if let Err(unfinished) = way.close(&pool, Duration::ZERO) {
            assert!(start.elapsed() >= Duration::from_millis(50), "{unfinished}");
            assert_eq!((unfinished.running(), unfinished.into_jobs().len()), (0, 0));
        }
        pool.wait_terminated();
    });
}

#[test]
fn timers_that_have_a_handle_do_not_hold_it_up() {
    each_case(WAYS, |way| {
        let pool = Pool::new();
        let once = pool.task().delay(HOUR).submit(do_nothing).unwrap();
        let periodic = pool.task().at_fixed_rate(HOUR, do_nothing).unwrap();
        way.close(&pool, HOUR).unwrap();
        assert_eq!(
            [once, periodic].map(|timer| failure(timer.join())),
            [JoinErrorKind::Shutdown; 2]
        );
    });
}

#[test]
fn it_refuses_a_blocked_submitter_and_signals_nothing_before_the_limit() {
    each_case(WAYS, |way| {
        let (pool, gate) = (tiny(OnFull::Block).build().unwrap(), Gate::new());
        let running = pool.submit(gate.then(ebbpool::is_cancelled)).unwrap();
        pool.execute(do_nothing).unwrap();
        let waiting = Polled::pending(pool.submit_async(do_nothing));
        let closer = way.begin(&pool);
        assert_eq!(refusal(waiting.finish()), SubmitErrorKind::Shutdown);
        gate.open();
        closer.join().unwrap().unwrap();
        assert!(!running.join().unwrap());
    });
}

fn branch(pool: SharedPool, depth: u32, leaves: Counter) {
    if depth == 0 {
        leaves.bump();
        return;
    }
    let child = || {
        let (pool, leaves) = (pool.clone(), leaves.clone());
        move || branch(pool, depth - 1, leaves)
    };
    pool.execute(child()).unwrap();
    pool.scope(|scope| scope.execute(child()).unwrap());
}

#[test]
fn a_recursive_job_runs_to_its_end() {
    let cases = WAYS.into_iter().flat_map(|way| every_shape().map(|builder| (way, builder)));
    each_case(cases, |(way, builder)| {
        let (pool, gate, leaves) = (builder.build().unwrap(), Gate::new(), Counter::new());
        let (own, count) = (pool.share(), leaves.clone());
        pool.execute(gate.then(|| branch(own, 7, count))).unwrap();
        let closer = way.begin(&pool);
        gate.open();
        closer.join().unwrap().unwrap();
        assert_eq!(leaves.get(), 128);
    });
}

#[test]
fn a_job_that_never_stops_submitting_is_ended_at_the_limit() {
    fn again(pool: SharedPool) {
        _ = pool.clone().execute(|| again(pool));
    }
    each_case(WAYS, |way| {
        let pool = Pool::fixed(2).build().unwrap();
        again(pool.share());
        lasting(BRIEF, |limit| way.close(&pool, limit)).unwrap_err();
        pool.wait_terminated();
    });
}

#[test]
fn at_the_limit_it_signals_and_neither_it_nor_the_drop_waits() {
    each_case(pairs(WAYS, [Duration::ZERO, BRIEF]), |(way, limit)| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let stuck = [(); 2].map(|()| pool.submit(gate.then(ebbpool::is_cancelled)).unwrap());
        gate.reached_by(2);
        assert_eq!(lasting(limit, |limit| way.close(&pool, limit)).unwrap_err().running(), 2);
        assert_eq!(way.close(&pool, limit).unwrap_err().running(), 2);
        let shared = pool.share();
        drop(pool);
        gate.open();
        assert_eq!(stuck.map(|task| task.join().unwrap()), [true; 2]);
        shared.wait_terminated();
    });
}

#[test]
fn the_jobs_that_never_started_come_back_and_can_run() {
    each_case(WAYS, |way| {
        let (pool, order) = (Pool::single().build().unwrap(), Log::new());
        let _gate = occupy(&pool, 1);
        pool.task().delay(HOUR).execute(order.writer("delayed")).unwrap();
        pool.execute(order.writer("plain")).unwrap();
        let keyed = pool.task().key(1).submit(order.writer("keyed")).unwrap();
        let jobs = way.close(&pool, BRIEF).unwrap_err().into_jobs();
        assert_eq!(failure(keyed.join()), JoinErrorKind::Shutdown);
        assert_eq!(order.len(), 0);
        jobs.into_iter().for_each(Job::run);
        assert_eq!(order.items(), ["plain", "keyed", "delayed"]);
    });
}

#[test]
fn a_distant_execute_alone_makes_it_unfinished() {
    each_case(WAYS, |way| {
        let pool = Pool::new();
        pool.task().delay(HOUR).execute(do_nothing).unwrap();
        let unfinished = way.close(&pool, BRIEF).unwrap_err();
        assert_eq!((unfinished.running(), unfinished.into_jobs().len()), (0, 1));
        pool.wait_terminated();
    });
}

#[test]
fn the_message_names_the_stuck_tasks_on_one_line() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        pool.task().name("monthly\nreport").execute(gate.hold()).unwrap();
        pool.execute(gate.hold()).unwrap();
        gate.reached_by(2);
        pool.task().name("queued").execute(do_nothing).unwrap();
        let error: Box<dyn std::error::Error + Send + Sync> = pool.close(BRIEF).unwrap_err().into();
        assert_eq!(
            error.to_string(),
            r#"the pool did not end within 10ms: 2 running ("monthly\nreport", 1 more), 1 not started"#
        );
    });
}

#[test]
fn the_message_names_ten_tasks_at_most() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(12).build().unwrap(), Gate::new());
        (0..12).for_each(|_| pool.task().name("query").execute(gate.hold()).unwrap());
        gate.reached_by(12);
        let text = pool.close(BRIEF).unwrap_err().to_string();
        assert!(text.matches("query").count() == 10 && text.contains("2 more"), "{text}");
    });
}

#[test]
fn a_stuck_stop_hook_does_not_keep_it_past_the_limit() {
    each_case(WAYS, |way| {
        let gate = Gate::new();
        let pool = Pool::single().on_thread_stop(gate.hold()).build().unwrap();
        pool.prestart();
        assert_eq!(way.close(&pool, BRIEF).unwrap_err().running(), 0);
    });
}

#[test]
#[cfg_attr(windows, ignore = "thread-locals are destroyed under the loader lock")]
fn a_stuck_thread_local_does_not_keep_it_or_the_drop_past_the_limit() {
    each_case(WAYS, |way| {
        let (gate, pool) = (Gate::new(), Pool::single().build().unwrap());
        let hold = gate.hold();
        pool.execute(|| at_thread_exit(hold)).unwrap();
        pool.shutdown();
        gate.reached_by(1);
        way.close(&pool, BRIEF).unwrap();
        drop(pool);
    });
}

#[test]
fn panics_in_tasks_and_hooks_do_not_reach_it() {
    each_case(WAYS, |way| {
        let builder = Pool::single().on_thread_stop(|| planned_panic("stop"));
        let pool = builder.on_terminated(|| planned_panic("end")).build().unwrap();
        pool.pause();
        pool.execute(panicking("task")).unwrap();
        way.close(&pool, HOUR).unwrap();
        assert_eq!(pool.stats().panicked, 1);
    });
}

#[test]
fn it_ends_a_pool_in_a_static() {
    static POOLS: [LazyLock<Pool>; 2] = [const { LazyLock::new(Pool::new) }; 2];
    each_case(WAYS, |way| {
        let (pool, runs) = (&POOLS[way as usize], Counter::new());
        let subtask = runs.bumper();
        pool.task().delay(BRIEF).execute(|| pool.execute(subtask).unwrap()).unwrap();
        way.close(pool, HOUR).unwrap();
        assert_eq!((runs.get(), pool.state(), pool.stats().threads), (1, State::Terminated, 0));
    });
}

#[test]
fn a_task_that_closes_its_own_pool_does_not_wait_for_itself() {
    each_case(WAYS, |way| {
        let pool = Pool::single().build().unwrap();
        let own = pool.share();
        pool.submit(move || way.close(&own, HOUR)).unwrap().join().unwrap().unwrap();
        pool.wait_terminated();
    });
}

/// No limit has passed, so the drop still owes its wait.
#[test]
fn the_drop_waits_for_a_task_that_closed_its_own_pool_in_time() {
    each_case(WAYS, |way| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let (own, hold) = (pool.share(), gate.hold());
        pool.execute(move || way.close(&own, HOUR).map(|()| hold()).unwrap()).unwrap();
        gate.reached_by(1);
        let dropper = blocked(|| drop(pool));
        gate.open();
        dropper.join().unwrap();
    });
}

#[test]
fn a_task_can_close_another_pool() {
    each_case(WAYS, |way| {
        let (pool, other) = (Pool::new(), Pool::single().build().unwrap());
        let _gate = occupy(&other, 1);
        let closer = pool.submit(move || way.close(&other, BRIEF)).unwrap();
        assert_eq!(closer.join().unwrap().unwrap_err().running(), 1);
    });
}

#[test]
fn of_several_closers_one_gets_each_job() {
    each_case(WAYS, |way| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        (0..5).for_each(|_| pool.execute(do_nothing).unwrap());
        let jobs = race(3, |_| way.close(&pool, BRIEF).unwrap_err().into_jobs().len());
        assert_eq!(jobs.iter().sum::<usize>(), 5);
    });
}

#[test]
fn a_future_that_is_never_polled_closes_nothing() {
    watched(|| {
        let pool = Pool::new();
        drop(pool.close_async(Duration::ZERO));
        still_works(&pool);
    });
}

#[test]
fn the_first_poll_refuses_new_work() {
    watched(|| {
        for _ in 0..100 {
            let pool = Pool::single().build().unwrap();
            let gate = occupy(&pool, 1);
            let closing = Polled::pending(pool.close_async(HOUR));
            assert_eq!(refusal(pool.execute(do_nothing)), SubmitErrorKind::Shutdown);
            gate.open();
            closing.finish().unwrap();
        }
    });
}

#[test]
fn the_limit_holds_if_the_future_and_then_the_pool_are_dropped() {
    each_case(0..20, |_| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let stuck = pool.submit(awaiting_signal(&gate)).unwrap();
        gate.reached_by(1);
        let mut closing = Box::pin(pool.close_async(BRIEF));
        wake_with(closing.as_mut(), do_nothing);
        drop(closing);
        let dropper = spawn_thread(|| drop(pool));
        until("the drop returns", || dropper.is_finished());
        gate.open();
        assert!(stuck.join().unwrap());
    });
}

/// The drop runs such tasks itself, since nothing else ever will.
#[test]
fn with_no_limit_it_ends_a_pool_that_can_start_no_thread() {
    each_case(WAYS, |way| {
        let builder = Pool::single().thread_factory(|_| Err(std::io::Error::other("no threads")));
        let (pool, runs) = (builder.build().unwrap(), Counter::new());
        pool.task().delay(BRIEF).execute(runs.bumper()).unwrap();
        let closer = spawn_thread(move || way.close(&pool, Duration::MAX));
        until("it returns", || closer.is_finished());
        let returned = closer.join().unwrap().map_or_else(|error| error.into_jobs().len(), |()| 0);
        assert_eq!(runs.get() + returned, 1);
    });
}
