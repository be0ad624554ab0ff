//! A worker that waits for its own pool in a hook has no task, but nobody may count on it.

use std::sync::{Arc, Mutex, mpsc};

use ebbpool::{Builder, Pool, Queue, SharedPool, TaskHandle};

use super::ways::Way;
use crate::support::*;

/// Runs `body` once, in `on_idle` of a pool whose core has started, and returns its value.
fn in_idle_hook<T: Send + 'static>(
    builder: Builder,
    body: impl Fn(&SharedPool) -> T + Send + Sync + 'static,
) -> T {
    let (calls, (result, has_result)) = (Counter::new(), mpsc::channel());
    let pool = OwnPool::build(|own| {
        builder.on_idle(move || {
            if calls.bump() == 1 {
                result.send(body(own.get())).unwrap();
            }
        })
    });
    pool.prestart();
    pool.execute(do_nothing).unwrap();
    has_result.recv().unwrap()
}

/// Submits `task`, and returns once another thread has taken it.
fn on_other_thread<T: Send + 'static>(
    pool: &SharedPool,
    task: impl FnOnce(&SharedPool) -> T + Send + 'static,
) -> TaskHandle<T> {
    let (shared, gate) = (pool.share(), Gate::new());
    let handle = pool.submit(gate.then(move || task(&shared))).unwrap();
    gate.reached_by(1);
    gate.open();
    handle
}

/// Call it in a task, while another thread is free.
///
/// Even in a faulty pool that thread may take a subtask first, so this checks 20 of them.
fn assert_subtasks_go_to_the_free_thread(pool: &SharedPool) {
    let active = pool.stats().active;
    for _ in 0..20 {
        assert_ne!(Way::Group.run(pool, thread_id).unwrap(), thread_id());
        until("the other thread is free again", || pool.stats().active == active);
    }
}

#[test]
fn a_hook_on_the_only_thread_can_wait_for_subtasks() {
    let hooks = pairs(["on_idle", "on_thread_start"], ["directly", "join", "scope"]);
    each_case(pairs(Way::FOR_ANY, hooks), |(way, (hook, through))| {
        let (calls, results) = (Counter::new(), Log::new());
        let log = results.clone();
        let pool = OwnPool::build(|own| {
            let wait = move || {
                if calls.bump() > 1 {
                    return;
                }
                // Twice, since the first wait must leave nothing behind.
                for _ in 0..2 {
                    let (pool, shared) = (own.get(), own.get().share());
                    let wait = log.recorder(move || way.run(&shared, returning(7)).unwrap());
                    match through {
                        "directly" => wait(),
                        "join" => pool.submit(wait).unwrap().join().unwrap(),
                        _ => pool.scope(|scope| scope.execute(wait).unwrap()),
                    }
                }
            };
            match hook {
                "on_idle" => Pool::single().on_idle(wait),
                _ => Pool::single().on_thread_start(wait),
            }
        });
        match hook {
            "on_idle" => pool.execute(do_nothing).unwrap(),
            _ => _ = pool.prestart(),
        }
        until("the hook has its results", || results.items() == [7, 7]);
    });
}

#[test]
fn a_hook_can_wait_for_a_task_that_waits_for_subtasks() {
    each_case(pairs(Way::FOR_ANY, ["join", "wait_idle"]), |(way, call)| {
        let result = in_idle_hook(Pool::fixed(2), move |pool| {
            let task = on_other_thread(pool, move |pool| way.run(pool, returning(7)));
            if call == "wait_idle" {
                pool.wait_idle();
            }
            task.join().unwrap()
        });
        assert_eq!(result, Some(7));
    });
}

#[test]
fn beside_a_waiting_hook_a_subtask_still_gets_a_new_thread() {
    each_case(Way::FOR_ANY, |way| {
        let (waiter, runner) = in_idle_hook(sized(2, 8, Queue::Bounded(8)), move |pool| {
            let task = on_other_thread(pool, move |pool| {
                stays("the hook waits", || pool.stats().active == 1);
                (thread_id(), way.run(pool, thread_id).unwrap())
            });
            task.join().unwrap()
        });
        assert_ne!(waiter, runner);
    });
}

#[test]
fn a_thread_is_free_again_when_its_hook_has_stopped_waiting() {
    watched(|| {
        let hook_ends = Counter::new();
        let count = hook_ends.clone();
        let pool = OwnPool::build(|own| {
            let calls = Counter::new();
            Pool::fixed(2).on_idle(move || {
                if calls.bump() == 1 {
                    own.get().task().delay(BRIEF).submit(do_nothing).unwrap().join().unwrap();
                    count.bump();
                }
            })
        });
        drop(occupy(&pool, 2));
        until("the hook has its result", || hook_ends.get() == 1);
        let parent = |pool: &SharedPool| {
            // A thread is busy until its hook has returned. One that has run a task since has left the hook.
            let other = on_other_thread(pool, |_| ());
            until("the other thread is free", || other.is_finished());
            assert_subtasks_go_to_the_free_thread(pool);
        };
        on_other_thread(&pool, parent).join().unwrap();
    });
}

#[test]
fn a_task_that_a_hook_runs_after_a_sleep_leaves_its_subtask_to_a_free_thread() {
    watched(|| {
        let parent = in_idle_hook(Pool::fixed(2), |pool| {
            let (gate, shared) = (Gate::new(), pool.share());
            let hold = gate.hold();
            let other = on_other_thread(pool, move |_| hold());
            let parent = move || {
                gate.open();
                until("the other thread is free", || other.is_finished());
                assert_subtasks_go_to_the_free_thread(&shared);
            };
            // The hook sleeps until the task is due, and then only its own thread can run it.
            pool.task().delay(BRIEF).submit(parent).unwrap().join()
        });
        parent.unwrap();
    });
}

/// The hook may join the parent here, since a thread that starts beyond the limit is given no first task.
#[test]
fn with_auto_size_a_subtask_is_not_left_to_a_thread_whose_hook_waits() {
    each_case([("a new thread", 2), ("its parent", 1)], |(expected, threads_to_spare)| {
        let to_join = Arc::new(Mutex::new(None::<TaskHandle<_>>));
        let for_hook = Arc::clone(&to_join);
        let join = move || {
            let handle = for_hook.lock().unwrap().take();
            handle.into_iter().for_each(|handle| _ = handle.join());
        };
        let limit = Pool::auto(8).build().unwrap().snapshot().thread_limit;
        let pool = Pool::auto(limit + threads_to_spare).on_thread_start(join).build().unwrap();
        let (_others, gate, shared) = (occupy(&pool, limit - 1), Gate::new(), pool.share());
        let (runners, run_subtask) = (Log::new(), move || Way::Group.run(&shared, thread_id));
        let record = runners.recorder(move || {
            if run_subtask() == Some(thread_id()) { "its parent" } else { "a new thread" }
        });
        let parent = pool.submit(gate.then(record)).unwrap();
        gate.reached_by(1);
        *to_join.lock().unwrap() = Some(parent);
        gate.open();
        until("the parent ends", || runners.len() == 1);
        assert_eq!(runners.items(), [expected]);
    });
}

#[test]
fn a_hook_that_waits_for_a_running_task_makes_no_deadlock_of_a_cycle() {
    watched(|| {
        let other = Pool::single().build().unwrap();
        let (gate, submitted) = (Gate::new(), Counter::new());
        let (hold, count, other_pool) = (gate.hold(), submitted.clone(), other.share());
        let hook = spawn_thread(move || {
            in_idle_hook(Pool::fixed(3).queue(Queue::Bounded(2)), move |pool| {
                let (hold, count, other) = (hold.clone(), count.clone(), other_pool.share());
                let running = on_other_thread(pool, move |_| hold());
                let in_cycle = on_other_thread(pool, move |pool| {
                    let own = pool.share();
                    let feed = move || {
                        while count.bump() < 1000 {
                            own.execute(do_nothing).unwrap();
                        }
                    };
                    other.submit(feed).unwrap().join().unwrap();
                });
                running.join().unwrap();
                in_cycle.join().unwrap();
            });
        });
        until("the queue is full", || submitted.get() > 2);
        stays("the other pool is held back", || submitted.get() < 100);
        gate.open();
        hook.join().unwrap();
    });
}

#[test]
fn a_hook_that_waits_for_another_pool_hides_no_deadlock_in_a_pool_that_can_grow() {
    watched(|| {
        let other_pool = Pool::single().build().unwrap();
        let other = other_pool.share();
        let join_seven = |pool: &SharedPool| pool.submit(returning(7)).unwrap().join().unwrap();
        let results = in_idle_hook(sized(2, 4, Queue::Bounded(8)), move |pool| {
            let (gate, own, for_worker) = (Gate::new(), pool.share(), other.share());
            let call_back = other.submit(gate.then(move || join_seven(&own))).unwrap();
            let worker = on_other_thread(pool, move |_| join_seven(&for_worker));
            gate.open();
            [join_seven(&other), call_back.join().unwrap(), worker.join().unwrap()]
        });
        assert_eq!(results, [7; 3]);
    });
}

#[test]
fn a_start_hook_that_waits_for_another_pool_starts_no_more_threads() {
    each_case(["cached", "fixed"], |kind| {
        let (other, gate) = (Pool::cached(64).build().unwrap(), Gate::new());
        let (shared, hold) = (other.share(), gate.hold());
        let builder = if kind == "cached" { Pool::cached(64) } else { Pool::fixed(64) };
        let hook = move || shared.submit(hold.clone()).unwrap().join().unwrap();
        let (pool, gate) = (builder.on_thread_start(hook).build().unwrap(), gate);
        let handle = pool.submit(returning(7)).unwrap();
        gate.reached_by(1);
        stays("there is one thread", || pool.stats().threads == 1);
        gate.open();
        assert_eq!(handle.join().unwrap(), 7);
    });
}
