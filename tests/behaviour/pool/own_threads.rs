//! Calls that a task makes on the pool that runs it.

use std::sync::{Arc, Mutex, mpsc};

use ebbpool::{
    CancelOutcome, JoinErrorKind, OnFull, Pool, Queue, SharedPool, State, SubmitErrorKind,
    is_cancelled,
};

use crate::support::*;

/// Runs `task` on one of the pool's threads.
fn inside<T: Send + 'static>(
    pool: &Pool,
    task: impl FnOnce(SharedPool) -> T + Send + 'static,
) -> T {
    let shared = pool.share();
    pool.submit(move || task(shared)).unwrap().join().unwrap()
}

/// One link of a chain, which submits the next.
fn link(pool: SharedPool, left: u32) {
    if left > 0 {
        pool.clone().execute(move || link(pool, left - 1)).unwrap();
    }
}

#[test]
fn block_queues_a_child_beyond_the_capacity() {
    watched(|| {
        for queue in [Queue::Bounded(1), Queue::HandOff] {
            let (pool, log) = (sized(1, 1, queue).build().unwrap(), Log::new());
            let children = [1, 2, 3].map(|n| log.writer(n));
            let parent_ends = log.writer(0);
            let queued = inside(&pool, move |pool| {
                children.into_iter().for_each(|child| pool.execute(child).unwrap());
                parent_ends();
                pool.stats().queued
            });
            pool.wait_idle();
            assert_eq!((queued, log.items()), (3, vec![0, 1, 2, 3]));
        }
    });
}

#[test]
fn a_long_chain_finishes_on_a_full_pool() {
    const LINKS: u32 = rounds(100_000, 1_000_000) as u32;
    watched(|| {
        // A hand-off whose one thread is busy is always full.
        let pool = sized(1, 1, Queue::HandOff).build().unwrap();
        inside(&pool, |pool| link(pool, LINKS));
        pool.wait_idle();
        assert_eq!(totals(&pool), Totals { completed: u64::from(LINKS) + 1, ..NONE });
    });
}

#[test]
fn a_child_that_needs_its_parents_mutex_finishes_on_a_full_pool() {
    watched(|| {
        let (pool, order) =
            (tiny(OnFull::Block).build().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let (parent, child) = (Arc::clone(&order), Arc::clone(&order));
        inside(&pool, move |pool| {
            pool.execute(do_nothing).unwrap();
            let mut held = parent.lock().unwrap();
            pool.execute(move || child.lock().unwrap().push("child")).unwrap();
            held.push("parent");
        });
        pool.wait_idle();
        assert_eq!(*order.lock().unwrap(), ["parent", "child"]);
    });
}

#[test]
fn the_try_and_timed_calls_give_a_task_back_pressure() {
    watched(|| {
        let refusals = inside(&tiny(OnFull::Block).build().unwrap(), |pool| {
            pool.execute(do_nothing).unwrap();
            let timed = lasting(BRIEF, |timeout| pool.execute_timeout(timeout, do_nothing));
            [refusal(timed), refusal(pool.try_execute(do_nothing))]
        });
        assert_eq!(refusals, [SubmitErrorKind::Full; 2]);
    });
}

#[test]
fn the_other_policies_apply_to_a_task_as_to_anyone() {
    watched(|| {
        let overflow = |policy| {
            inside(&tiny(policy).build().unwrap(), |pool| {
                pool.execute(do_nothing).unwrap();
                let finished = pool.submit(do_nothing).map(|handle| handle.is_finished());
                (finished.map_err(|error| error.kind()), pool.stats().queued)
            })
        };
        assert_eq!(overflow(OnFull::Reject), (Err(SubmitErrorKind::Full), 1));
        assert_eq!(overflow(OnFull::CallerRuns), (Ok(true), 1));
        assert_eq!(overflow(OnFull::Discard), (Ok(true), 1));
        assert_eq!(overflow(OnFull::DiscardOldest), (Ok(false), 1));
    });
}

#[test]
fn joining_or_waiting_runs_the_queued_child_and_no_other() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let events = log.clone();
        inside(&pool, move |pool| {
            pool.execute(events.writer("earlier")).unwrap();
            let waited = pool.submit(events.writer("waited")).unwrap();
            let joined = pool.submit(events.writer("joined")).unwrap();
            pool.execute(events.writer("later")).unwrap();
            joined.join().unwrap();
            waited.wait().unwrap();
            assert_eq!(pool.stats().queued, 2);
            events.push("parent");
        });
        pool.wait_idle();
        assert_eq!(log.items(), ["joined", "waited", "parent", "earlier", "later"]);
        assert_eq!(totals(&pool), Totals { completed: 5, ..NONE });
    });
}

#[test]
fn an_untimed_invoke_runs_its_queued_tasks_and_no_other() {
    watched(|| {
        for queue in [Queue::Bounded(100), Queue::Bounded(1)] {
            for policy in every_policy() {
                let (pool, unrelated) =
                    (sized(1, 1, queue).on_full(policy).build().unwrap(), Counter::new());
                inside(&pool, move |pool| {
                    pool.execute(unrelated.bumper()).unwrap();
                    assert_eq!(
                        outcomes(pool.invoke_all((0..3).map(|n| move || n))),
                        [Ok(0), Ok(1), Ok(2)]
                    );
                    let attempts = [Err(0), Ok(1), Err(2)].map(|result| move || result);
                    assert_eq!(pool.invoke_any(attempts).unwrap(), 1);
                    assert_eq!((unrelated.get(), pool.stats().queued), (0, 1));
                });
            }
        }
    });
}

#[test]
fn a_timed_wait_never_runs_the_child_itself() {
    watched(|| {
        inside(&Pool::single().build().unwrap(), |pool| {
            assert!(pool.submit(do_nothing).unwrap().wait_timeout(BRIEF).is_none());
            assert_eq!(
                outcomes(pool.invoke_all_timeout(BRIEF, [|| ()])),
                [Err(JoinErrorKind::Cancelled)]
            );
            assert!(pool.invoke_any_timeout(BRIEF, [|| Ok::<(), ()>(())]).unwrap_err().timed_out());
        });
    });
}

#[test]
fn a_worker_does_not_run_a_task_queued_in_another_pool() {
    watched(|| {
        let (pool, other) =
            (Pool::single().build().unwrap(), Pool::single().name("other").build().unwrap());
        let gate = occupy(&other, 1);
        let foreign = other.submit(thread_name).unwrap();
        still_works(&pool);
        let joiner = pool.submit(move || foreign.join().unwrap()).unwrap();
        assert!(joiner.wait_timeout(BRIEF).is_none());
        gate.open();
        assert_eq!(joiner.join().unwrap(), "other-1");
    });
}

#[test]
fn recursive_fork_and_join_finishes_on_any_pool() {
    watched(|| {
        fn fibonacci(pool: SharedPool, n: u32) -> u32 {
            if n < 2 {
                return n;
            }
            let halves = [n - 1, n - 2].map(|n| {
                let shared = pool.clone();
                pool.submit(move || fibonacci(shared, n)).unwrap()
            });
            halves.into_iter().map(|half| half.join().unwrap()).sum()
        }
        for builder in
            [Pool::single(), Pool::fixed(4), Pool::cached(3), sized(1, 3, Queue::Bounded(2))]
        {
            assert_eq!(inside(&builder.build().unwrap(), |pool| fibonacci(pool, 14)), 377);
        }
    });
}

#[test]
fn a_child_run_inside_a_join_has_its_own_hooks_and_its_own_panic() {
    watched(|| {
        let log = Log::new();
        let after = log.clone();
        let pool =
            Pool::single().after_task(move |task| after.push(task.panicked())).build().unwrap();
        let kind =
            inside(&pool, |pool| failure(pool.submit(panicking::<()>("child")).unwrap().join()));
        assert_eq!(kind, JoinErrorKind::Panicked);
        assert_eq!(totals(&pool), Totals { completed: 2, panicked: 1, ..NONE });
        drop(pool);
        assert_eq!(log.items(), [true, false]);
    });
}

#[test]
fn running_a_child_inside_a_join_makes_room_for_a_blocked_submitter() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let (before_join, in_child, shared) = (Gate::new(), Gate::new(), pool.share());
        let (hold, child) = (before_join.hold(), in_child.hold());
        let parent = move || {
            let child = shared.submit(child).unwrap();
            hold();
            child.join().unwrap();
        };
        pool.execute(parent).unwrap();
        before_join.reached_by(1);
        let shared = pool.share();
        let submitter = blocked(move || shared.execute(do_nothing).is_ok());
        before_join.open();
        assert!(submitter.join().unwrap());
    });
}

#[test]
fn a_parent_and_the_child_inside_its_join_have_separate_signals() {
    watched(|| {
        for (target, expected) in
            [("parent", [true, false]), ("child", [false, true]), ("pool", [true, true])]
        {
            let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
            let (shared, child, (publish, published)) =
                (pool.share(), gate.then(is_cancelled), mpsc::channel());
            let parent = move || {
                let child = Arc::new(shared.submit(child).unwrap());
                publish.send(Arc::clone(&child)).unwrap();
                let child_saw = *child.wait().unwrap();
                [is_cancelled(), child_saw]
            };
            let parent = pool.submit(parent).unwrap();
            gate.reached_by(1);
            match target {
                "parent" => assert_eq!(parent.cancel(), CancelOutcome::Signalled),
                "child" => {
                    assert_eq!(published.recv().unwrap().cancel(), CancelOutcome::Signalled)
                }
                _ => assert!(pool.shutdown_now().is_empty()),
            }
            gate.open();
            assert_eq!(parent.join().unwrap(), expected, "signalling the {target}");
        }
    });
}

#[test]
fn a_task_can_join_its_child_after_shutdown() {
    watched(|| {
        let result = inside(&Pool::single().build().unwrap(), |pool| {
            let child = pool.submit(returning(7)).unwrap();
            pool.shutdown();
            child.join().unwrap()
        });
        assert_eq!(result, 7);
    });
}

#[test]
fn a_task_can_drop_its_own_pool_which_then_drains_and_terminates() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let shared = pool.share();
        let (neighbour, start) = (occupy(&pool, 1), Gate::new());
        let dropper = shared.submit(start.then(move || drop(pool))).unwrap();
        (0..10).for_each(|_| shared.execute(ran.bumper()).unwrap());
        start.open();
        dropper.join().unwrap();
        neighbour.open();
        shared.wait_terminated();
        assert_eq!((shared.state(), ran.get()), (State::Terminated, 10));
    });
}

#[test]
fn a_task_can_stop_its_own_pool_and_is_signalled_too() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let seen = inside(&pool, |pool| {
            pool.execute(do_nothing).unwrap();
            (pool.shutdown_now().len(), is_cancelled())
        });
        assert_eq!(seen, (1, true));
        pool.wait_terminated();
    });
}

#[test]
fn wait_terminated_returns_at_once_on_the_pools_own_thread() {
    watched(|| {
        let seen = inside(&Pool::single().build().unwrap(), |pool| {
            pool.wait_terminated();
            pool.shutdown();
            pool.wait_terminated();
            (pool.wait_terminated_timeout(HOUR), pool.state())
        });
        assert_eq!(seen, (false, State::Shutdown));
    });
}

#[test]
fn wait_idle_in_a_task_waits_for_every_other_task() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let (gate, shared, seen) = (occupy(&pool, 1), pool.share(), ran.clone());
        let waiter = move || {
            shared.execute(seen.bumper()).unwrap();
            shared.wait_idle();
            seen.get()
        };
        let waiter = pool.submit(waiter).unwrap();
        assert!(waiter.wait_timeout(BRIEF).is_none());
        gate.open();
        assert_eq!(waiter.join().unwrap(), 1);
    });
}

#[test]
fn wait_idle_returns_once_every_busy_thread_is_in_it() {
    watched(|| {
        for threads in [1, 3] {
            let (pool, gate) = (Pool::fixed(threads).build().unwrap(), Gate::new());
            let waiter = |shared: SharedPool| gate.then(move || shared.wait_idle_timeout(HOUR));
            let waiters: Vec<_> =
                (0..threads).map(|_| pool.submit(waiter(pool.share())).unwrap()).collect();
            gate.reached_by(threads);
            // No thread is left to run this one, so it cannot be waited for.
            pool.execute(do_nothing).unwrap();
            gate.open();
            assert!(waiters.into_iter().all(|waiter| waiter.join().unwrap()));
        }
    });
}

#[test]
fn a_task_in_wait_idle_still_counts_as_running_for_outsiders() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let (other, afterwards, shared) = (occupy(&pool, 1), Gate::new(), pool.share());
        let hold = afterwards.hold();
        let task = move || {
            shared.wait_idle();
            hold();
        };
        pool.execute(task).unwrap();
        let shared = pool.share();
        let outsider = blocked(move || shared.wait_idle());
        other.open();
        afterwards.reached_by(1);
        stays("the outsider waits", || !outsider.is_finished());
        afterwards.open();
        outsider.join().unwrap();
    });
}

#[test]
fn a_long_chain_under_caller_runs_does_not_overflow_the_stack() {
    watched(|| {
        let pool = sized(1, 1, Queue::HandOff).on_full(OnFull::CallerRuns).build().unwrap();
        inside(&pool, |pool| link(pool, 50_000));
        pool.wait_idle();
        let stats = pool.stats();
        assert_eq!(stats.completed + stats.ran_on_caller, 50_001);
    });
}
