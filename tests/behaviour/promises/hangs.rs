//! Nothing waits for ever while the pool has a thread or a slot that would serve it.

use std::sync::{Arc, Barrier};

use ebbpool::{Executor, Job, Pool, Priority, Queue, SharedPool};

use super::ways::Way;
use crate::support::*;

/// Runs `task(0)` and `task(1)`, and returns the result that comes first.
fn first_of_two(
    pool: &SharedPool,
    way: Way,
    task: impl Fn(usize) -> &'static str + Clone + Send + Sync + 'static,
) -> &'static str {
    let tasks = [0, 1].map(|number| {
        let task = task.clone();
        move || task(number)
    });
    match way {
        Way::UnorderedMap => pool.map(0..2, task).unordered().next().unwrap().unwrap(),
        Way::InvokeAny => pool.invoke_any(tasks.map(|task| move || Ok::<_, ()>(task()))).unwrap(),
        _ => {
            let mut group = if way == Way::Group { pool.group() } else { pool.group().limit(2) };
            tasks.into_iter().for_each(|task| group.submit(task).unwrap());
            group.next().unwrap().unwrap()
        }
    }
}

#[test]
fn a_worker_that_waits_for_any_result_leaves_the_tasks_to_free_threads() {
    each_case(pairs(Way::FOR_ANY, ["idle threads", "no threads yet"]), |(way, start)| {
        for round in 0..20 {
            let pool = Pool::fixed(8).build().unwrap();
            if start == "idle threads" {
                pool.prestart();
            }
            let shared = pool.share();
            let first = pool.submit(move || {
                let waiter = thread_id();
                first_of_two(&shared, way, move |number| {
                    if thread_id() == waiter {
                        // The slow task would never end here, since only the waiter cancels it.
                        return "run by the waiter";
                    }
                    if number == round % 2 {
                        _ = ebbpool::sleep(HOUR);
                        return "slow";
                    }
                    "quick"
                })
            });
            assert_eq!(first.unwrap().join().unwrap(), "quick");
        }
    });
}

#[test]
fn a_worker_that_waits_for_any_result_runs_the_task_that_the_last_thread_leaves() {
    let pools = ["idle threads", "no threads yet", "queue first", "hand-off", "auto_size"];
    each_case(pairs(Way::FOR_ANY, pools), |(way, kind)| {
        let builder = match kind {
            "queue first" => sized(1, 2, Queue::Bounded(8)),
            "hand-off" => sized(0, 2, Queue::HandOff),
            "auto_size" => Pool::builder().auto_size(true).core_threads(1).max_threads(2),
            _ => Pool::fixed(2),
        };
        let pool = builder.build().unwrap();
        if kind == "idle threads" {
            pool.prestart();
        }
        let shared = pool.share();
        let first = pool.submit(move || {
            first_of_two(&shared, way, |number| match number {
                0 => ebbpool::sleep(HOUR).map_or("cancelled", |()| "slow"),
                _ => "quick",
            })
        });
        assert_eq!(first.unwrap().join().unwrap(), "quick");
    });
}

#[test]
fn a_worker_runs_its_subtasks_itself_when_no_thread_is_free() {
    each_case(Way::UNTIMED, |way| {
        let pool = Pool::fixed(3).build().unwrap();
        let (shared, _gate) = (pool.share(), occupy(&pool, 2));
        let task = pool.submit(move || (thread_id(), way.run_many(&shared, 3, thread_id)));
        let (waiter, runners) = task.unwrap().join().unwrap();
        assert_eq!(runners, [waiter; 3]);
    });
}

/// Each has two threads.
const QUEUES: [Queue; 3] = [Queue::HandOff, Queue::Bounded(1), Queue::Bounded(4)];

/// Fills the pool's two threads and its queue, and returns how many tasks that took.
fn fill_up(pool: &Pool) -> (Gate, usize) {
    let gate = occupy(pool, 2);
    let queued = (0..).take_while(|_| pool.try_execute(do_nothing).is_ok()).count();
    (gate, 2 + queued)
}

#[test]
fn a_submit_async_that_is_not_polled_lets_those_behind_it_in() {
    each_case(pairs(QUEUES, ["plain", "key", "priority"]), |(queue, kind)| {
        let pool = sized(2, 2, queue).build().unwrap();
        let (gate, _) = fill_up(&pool);
        let one = || 1;
        let kept = match kind {
            "plain" => Polled::pending(pool.submit_async(one)),
            "key" => Polled::pending(pool.task().key(1).submit_async(one)),
            _ => Polled::pending(pool.task().priority(Priority::High).submit_async(one)),
        };
        let polled = Polled::pending(pool.submit_async(returning(2)));
        let shared = pool.share();
        let blocking = blocked(move || shared.submit(returning(3)).unwrap());
        gate.open();
        assert_eq!(polled.finish().unwrap().join().unwrap(), 2);
        assert_eq!(blocking.join().unwrap().join().unwrap(), 3);
        still_works(&pool);
        assert_eq!(kept.finish().unwrap().join().unwrap(), 1);
    });
}

#[test]
fn a_submit_async_that_is_not_polled_holds_one_place_at_most_until_it_is_dropped() {
    each_case(QUEUES, |queue| {
        let pool = sized(2, 2, queue).build().unwrap();
        let (first, room) = fill_up(&pool);
        let kept = Polled::pending(pool.submit_async(do_nothing));
        first.open();
        until("the pool is empty", || pool.stats().completed == room as u64);
        let second = Gate::new();
        for _ in 1..room {
            until("a task is accepted", || pool.try_execute(second.hold()).is_ok());
        }
        drop(kept);
        until("the last place is free", || pool.try_execute(second.hold()).is_ok());
    });
}

#[test]
fn a_blocked_submitter_passes_several_futures_that_are_not_polled() {
    watched(|| {
        let pool = sized(2, 2, Queue::Bounded(4)).build().unwrap();
        let (gate, _) = fill_up(&pool);
        let _kept = [(); 5].map(|()| Polled::pending(pool.submit_async(do_nothing)));
        let last = blocked_submitter(&pool, |pool| pool.execute(do_nothing).is_ok());
        gate.open();
        assert!(last.join().unwrap());
    });
}

#[test]
#[cfg_attr(windows, ignore = "thread-locals are destroyed under the loader lock")]
fn a_pool_terminates_when_a_timers_callback_leaves_it_in_a_thread_local() {
    each_case(["on_done", "destructor", "on_cancel"], |callback| {
        let pool = sized(0, 1, Queue::Bounded(4)).keep_alive(BRIEF).build().unwrap();
        let (shared, observer) = (pool.share(), pool.share());
        let leave = move || at_thread_exit(move || drop(pool));
        // A callback that is set late runs on the thread that sets it, so that thread must end too.
        let setter = spawn_thread(move || {
            if callback == "on_cancel" {
                let task = move || {
                    let (left, was_left) = std::sync::mpsc::channel();
                    let _guard = ebbpool::on_cancel(move || {
                        leave();
                        left.send(()).unwrap();
                    });
                    was_left.recv().unwrap();
                };
                return shared.task().timeout(BRIEF).execute(task).unwrap();
            }
            shared.pause();
            let task = shared.task().expires_in(BRIEF);
            match callback {
                "on_done" => task.submit(do_nothing).unwrap().on_done(|_| leave()),
                _ => task.execute(task_with_destructor(leave)).unwrap(),
            }
        });
        until("the pool terminates", || observer.state() == ebbpool::State::Terminated);
        setter.join().unwrap();
    });
}

#[test]
fn a_worker_that_waits_for_all_runs_a_later_task_while_a_new_thread_has_the_first() {
    each_case(["invoke_all", "scope"], |way| {
        let pool = Pool::fixed(2).build().unwrap();
        let shared = pool.share();
        let parent = pool.submit(move || {
            let both = Arc::new(Barrier::new(2));
            let tasks = [Arc::clone(&both), both].map(|both| move || _ = both.wait());
            match way {
                "invoke_all" => shared.invoke_all(tasks).into_iter().for_each(Result::unwrap),
                _ => shared.scope(|scope| _ = tasks.map(|task| scope.execute(task).unwrap())),
            }
        });
        parent.unwrap().join().unwrap();
        assert_eq!(pool.stats().completed, 3);
    });
}

#[test]
fn a_worker_can_join_a_job_that_reaches_its_pool_later() {
    watched(|| {
        let (pool, (job, handle)) =
            (Pool::single().build().unwrap(), Job::with_handle(returning(7)));
        let joiner = pool.submit(move || handle.join().unwrap()).unwrap();
        stays("the worker waits", || !joiner.is_finished());
        pool.execute_job(job).unwrap();
        assert_eq!(joiner.join().unwrap(), 7);
    });
}

#[test]
fn a_submitter_does_not_wait_for_a_key_whose_task_has_no_thread() {
    watched(|| {
        let no_thread = |_| Err(std::io::ErrorKind::WouldBlock.into());
        let pool = Pool::cached(1).thread_factory(no_thread).build().unwrap();
        pool.task().key(1).delay(BRIEF).execute(do_nothing).unwrap();
        until("the first task is due", || pool.stats().queued == 1);
        assert_eq!(
            refusal(pool.task().key(1).execute(do_nothing)),
            ebbpool::SubmitErrorKind::Spawn
        );
    });
}
