//! `run`, on the pool and on a task builder.

use std::io;
use std::pin::Pin;

use ebbpool::{Cancelled, OnFull, Pool, Priority, RunError, RunErrorKind, SharedPool};
use futures_executor::block_on;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Way {
    OnPool,
    Named,
    Keyed,
}

const WAYS: [Way; 3] = [Way::OnPool, Way::Named, Way::Keyed];

impl Way {
    fn run<'a, T: Send + 'static>(
        self,
        pool: &'a SharedPool,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Pin<Box<dyn Future<Output = Result<T, RunError>> + Send + 'a>> {
        match self {
            Way::OnPool => Box::pin(pool.run(f)),
            Way::Named => Box::pin(pool.task().name("request").run(f)),
            Way::Keyed => Box::pin(pool.task().key("tenant").run(f)),
        }
    }
}

#[track_caller]
fn kind<T>(result: Result<T, RunError>) -> RunErrorKind {
    result.err().expect("the task succeeded").kind()
}

/// A task that counts its runs, and the drops of what it captures.
fn counted(runs: &Counter, drops: &Counter) -> impl FnOnce() + Send + use<> {
    let (run, capture) = (runs.bumper(), OnDrop::new(drops.bumper()));
    move || {
        run();
        drop(capture);
    }
}

#[test]
fn it_gives_the_result_from_a_worker() {
    each_case(WAYS, |way| {
        let pool = Pool::single().name("db").build().unwrap();
        assert_eq!(block_on(way.run(&pool, thread_name)).unwrap(), "db-1");
        pool.wait_idle();
        assert_eq!(totals(&pool), Totals { completed: 1, ..NONE });
    });
}

#[test]
fn a_panic_comes_back_with_its_payload() {
    each_case(WAYS, |way| {
        let pool = Pool::single().build().unwrap();
        let error = block_on(way.run(&pool, || planned_panic::<()>("query"))).unwrap_err();
        assert_eq!(error.kind(), RunErrorKind::Panicked);
        assert_eq!(error.to_string(), "the task panicked: planned: query");
        assert_eq!(message(&*error.into_panic().unwrap()), "planned: query");
        still_works(&pool);
    });
}

#[test]
fn block_and_caller_runs_queue_it_beyond_the_capacity() {
    each_case(pairs(WAYS, [OnFull::Block, OnFull::CallerRuns]), |(way, policy)| {
        let pool = tiny(policy).build().unwrap();
        let gate = fill(&pool);
        let future = Polled::pending(way.run(&pool, thread_id));
        assert_eq!((pool.stats().blocked, pool.stats().queued), (0, 2));
        gate.open();
        assert_ne!(future.finish().unwrap(), thread_id());
        assert_eq!(pool.stats().ran_on_caller, 0);
    });
}

#[test]
fn the_other_policies_answer_at_once() {
    let answers =
        [(OnFull::Reject, RunErrorKind::Full), (OnFull::Discard, RunErrorKind::Discarded)];
    each_case(pairs(WAYS, answers), |(way, (policy, answer))| {
        let (pool, runs, drops) = (tiny(policy).build().unwrap(), Counter::new(), Counter::new());
        let _gate = fill(&pool);
        assert_eq!(kind(block_on(way.run(&pool, counted(&runs, &drops)))), answer);
        assert_eq!((runs.get(), drops.get()), (0, 1));
        assert_eq!(pool.stats().rejected + pool.stats().discarded, 1);
    });
}

#[test]
fn discard_oldest_fails_the_earlier_call() {
    each_case(WAYS, |way| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let gate = occupy(&pool, 1);
        let [first, second] = [1, 2].map(|n| Polled::pending(way.run(&pool, move || n)));
        assert_eq!(kind(first.finish()), RunErrorKind::Discarded);
        gate.open();
        assert_eq!(second.finish().unwrap(), 2);
    });
}

#[test]
fn a_custom_handler_gets_the_job() {
    watched(|| {
        let pool = tiny(OnFull::custom(|job| job.run())).build().unwrap();
        let _gate = fill(&pool);
        assert_eq!(block_on(pool.run(returning(7))).unwrap(), 7);
        pool.set_on_full(OnFull::custom(drop)).unwrap();
        assert_eq!(kind(block_on(pool.run(returning(7)))), RunErrorKind::Discarded);
    });
}

#[test]
fn shutdown_now_fails_the_queued_calls_and_a_later_one() {
    each_case(WAYS, |way| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = occupy(&pool, 1);
        let futures = [(); 2].map(|()| Polled::pending(way.run(&pool, do_nothing)));
        assert_eq!(pool.shutdown_now().len(), 2);
        assert_eq!(futures.map(|future| kind(future.finish())), [RunErrorKind::Shutdown; 2]);
        assert_eq!(kind(block_on(way.run(&pool, do_nothing))), RunErrorKind::Shutdown);
    });
}

#[test]
fn a_failed_start_keeps_its_cause() {
    each_case(WAYS, |way| {
        let builder = Pool::single().thread_factory(|_| Err(io::Error::other("no threads")));
        let error = block_on(way.run(&builder.build().unwrap(), do_nothing)).unwrap_err();
        assert_eq!(error.kind(), RunErrorKind::Spawn);
        assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "no threads");
    });
}

#[test]
fn a_future_that_is_never_polled_submits_nothing() {
    each_case(WAYS, |way| {
        let (pool, runs, drops) = (Pool::new(), Counter::new(), Counter::new());
        drop(way.run(&pool, counted(&runs, &drops)));
        assert_eq!((runs.get(), drops.get(), shape(&pool), totals(&pool)), (0, 1, (0, 0), NONE));
    });
}

#[test]
fn dropped_beyond_the_capacity_it_leaves_the_queue() {
    each_case(WAYS, |way| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let (gate, runs, drops) = (fill(&pool), Counter::new(), Counter::new());
        let first = Polled::pending(way.run(&pool, counted(&runs, &drops)));
        let second = Polled::pending(way.run(&pool, returning(7)));
        drop(first);
        assert_eq!((drops.get(), pool.stats().queued), (1, 2));
        gate.open();
        assert_eq!(second.finish().unwrap(), 7);
        assert_eq!((runs.get(), pool.stats().cancelled), (0, 1));
    });
}

#[test]
fn dropped_while_queued_it_frees_its_slot() {
    each_case(WAYS, |way| {
        let pool = tiny(OnFull::Reject).build().unwrap();
        let (_gate, runs, drops) = (occupy(&pool, 1), Counter::new(), Counter::new());
        drop(Polled::pending(way.run(&pool, counted(&runs, &drops))));
        assert_eq!((runs.get(), drops.get()), (0, 1));
        assert_eq!(totals(&pool), Totals { cancelled: 1, ..NONE });
        pool.try_execute(do_nothing).unwrap();
    });
}

#[test]
fn dropped_while_delayed_it_leaves_the_timer() {
    watched(|| {
        let pool = Pool::new();
        let future = Polled::pending(pool.task().delay(HOUR).run(do_nothing));
        assert_eq!(pool.stats().delayed, 1);
        drop(future);
        assert_eq!((pool.stats().delayed, pool.stats().cancelled), (0, 1));
    });
}

#[test]
fn dropped_while_running_it_signals_that_task_alone() {
    each_case(WAYS, |way| {
        let (pool, gate, signals) = (Pool::single().build().unwrap(), Gate::new(), Log::new());
        let future = Polled::pending(way.run(&pool, signals.recorder(awaiting_signal(&gate))));
        gate.reached_by(1);
        pool.execute(signals.recorder(ebbpool::is_cancelled)).unwrap();
        drop(future);
        gate.open();
        pool.wait_idle();
        assert_eq!(signals.items(), [true, false]);
    });
}

#[test]
fn dropped_while_running_it_signals_the_subtasks() {
    each_case(WAYS, |way| {
        let (pool, gate, signals) = (Pool::fixed(2).build().unwrap(), Gate::new(), Log::new());
        let (own, subtask) = (pool.share(), signals.recorder(awaiting_signal(&gate)));
        let future = Polled::pending(way.run(&pool, move || own.invoke_all([subtask]).len()));
        gate.reached_by(1);
        drop(future);
        gate.open();
        pool.wait_idle();
        assert_eq!(signals.items(), [true]);
    });
}

#[test]
fn dropped_after_the_end_it_drops_the_result() {
    each_case(WAYS, |way| {
        let (pool, gate, drops) = (Pool::new(), Gate::new(), Counter::new());
        let result = OnDrop::new(drops.bumper());
        let future = Polled::pending(way.run(&pool, gate.then(|| result)));
        gate.open();
        pool.wait_idle();
        assert_eq!(drops.get(), 0);
        drop(future);
        until("the result is dropped", || drops.get() == 1);
        assert_eq!(totals(&pool), Totals { completed: 1, ..NONE });
    });
}

#[test]
fn it_expires_in_the_queue_and_while_it_waits_for_room() {
    each_case([occupy, |pool: &Pool, _| fill(pool)], |hold_up| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let _gate = hold_up(&pool, 1);
        assert_eq!(
            kind(block_on(pool.task().expires_in(BRIEF).run(do_nothing))),
            RunErrorKind::Expired
        );
    });
}

#[test]
fn it_obeys_timeout_delay_and_priority() {
    watched(|| {
        let (pool, order) = (Pool::single().build().unwrap(), Log::new());
        let slept = block_on(pool.task().timeout(BRIEF).run(|| ebbpool::sleep(HOUR)));
        assert_eq!(slept.unwrap(), Err(Cancelled));
        lasting(BRIEF, |delay| block_on(pool.task().delay(delay).run(do_nothing)).unwrap());

        pool.pause();
        let futures = [Priority::Low, Priority::High]
            .map(|level| Polled::pending(pool.task().priority(level).run(order.writer(level))));
        pool.resume();
        futures.into_iter().for_each(|future| future.finish().unwrap());
        assert_eq!(order.items(), [Priority::High, Priority::Low]);
    });
}

#[test]
fn a_task_can_await_it_on_its_own_pool() {
    each_case(WAYS, |way| {
        let pool = Pool::fixed(2).build().unwrap();
        let own = pool.share();
        let outer = pool.run(move || block_on(way.run(&own, returning(7))).unwrap());
        assert_eq!(block_on(outer).unwrap(), 7);
    });
}

#[test]
fn many_calls_share_one_runtime_thread_and_a_small_pool() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let call = |n: u32| {
            let pool = pool.share();
            runtime.spawn(async move { pool.run(returning(n)).await.unwrap() })
        };
        let calls: Vec<_> = (0..1000).map(call).collect();
        assert!(calls.into_iter().map(|call| runtime.block_on(call).unwrap()).eq(0..1000));
    });
}

/// That is what `buffered` does with its futures while the body of its loop awaits something else.
#[test]
fn runs_that_are_no_longer_polled_hold_up_nobody() {
    let policies = [OnFull::Block, OnFull::CallerRuns];
    each_case(pairs(WAYS, pairs(policies, [0, 1024])), |(way, (policy, capacity))| {
        let pool = sized(4, 4, ebbpool::Queue::Bounded(capacity)).on_full(policy).build().unwrap();
        let gate = occupy(&pool, 4);
        let start = |n| Polled::pending(way.run(&pool, returning(n)));
        let unpolled: Vec<_> = (0..4 * capacity + 16).map(start).collect();
        assert_eq!(pool.stats().blocked, 0);
        gate.open();
        assert_eq!(block_on(way.run(&pool, returning(7))).unwrap(), 7);
        pool.wait_idle();
        pool.try_execute(do_nothing).unwrap();
        for (n, future) in unpolled.into_iter().enumerate() {
            assert_eq!(future.finish().unwrap(), n);
        }
    });
}

#[test]
fn runs_beyond_the_capacity_do_not_starve_a_blocked_submitter() {
    each_case(pairs(WAYS, [0, 1]), |(way, capacity)| {
        let pool = sized(1, 1, ebbpool::Queue::Bounded(capacity)).build().unwrap();
        let mut running = occupy(&pool, 1);
        (0..capacity).for_each(|_| pool.execute(do_nothing).unwrap());
        let submitter = blocked_submitter(&pool, |pool| pool.execute(do_nothing).unwrap());
        let mut runs = Vec::new();
        for _ in 0..3 {
            let next = Gate::new();
            runs.push(Polled::pending(way.run(&pool, next.hold())));
            running.open();
            next.reached_by(1);
            running = next;
        }
        until("the submitter has got in", || submitter.is_finished());
    });
}

/// A build with debug assertions checks that the pool has promised no more slots than it has.
#[test]
fn a_keyed_run_may_become_ready_when_a_joined_task_ends() {
    watched(|| {
        let pool = sized(2, 2, ebbpool::Queue::Bounded(1)).build().unwrap();
        let (other, in_key, after_join) = (occupy(&pool, 1), Gate::new(), Gate::new());
        let (shared, hold, hold_after) = (pool.share(), in_key.hold(), after_join.hold());
        let parent = move || {
            shared.task().key(1).submit(hold).unwrap().join().unwrap();
            hold_after();
        };
        pool.execute(parent).unwrap();
        in_key.reached_by(1);
        let filler = pool.task().key(1).submit(do_nothing).unwrap();
        let run = Polled::pending(pool.task().key(1).run(returning(7)));
        filler.cancel();
        // This thread then counts as free, but takes no job.
        let (mut busy, waker) =
            (pool.task().priority(Priority::High).submit(do_nothing).unwrap(), Gate::new());
        assert!(wake_with(Pin::new(&mut busy), waker.hold()));
        other.open();
        waker.reached_by(1);
        pool.execute(do_nothing).unwrap();
        in_key.open();
        after_join.reached_by(1);
        assert_eq!(refusal(pool.try_execute(do_nothing)), ebbpool::SubmitErrorKind::Full);
        drop((waker, after_join));
        assert_eq!(run.finish().unwrap(), 7);
    });
}
