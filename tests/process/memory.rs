//! What tasks cost in allocations, and that memory stays flat.

use std::hint::black_box;
use std::thread;

use ebbpool::{Builder, CancelOutcome, OnFull, Pool, Priority, Queue, TaskBuilder};

use crate::allocator::{count_this_thread, held_bytes, measure};
use crate::support::*;

const KIB: isize = 1024;
const BATCH: usize = 100;
const TASKS: usize = 10 * BATCH;

fn counted(builder: Builder) -> Pool {
    builder.on_thread_start(count_this_thread).build().unwrap()
}

/// The allocations that every one of several runs makes.
///
/// A thread's first sleep, and its first contended lock, each set something up once. No warm-up can
/// force those, so a handful are allowed over all the runs together.
fn recurring_allocations(run: impl Fn()) -> usize {
    run();
    let runs = [(); 6].map(|()| measure(&run).allocations);
    let recurring = *runs.iter().min().unwrap();
    assert!(runs.iter().map(|run| run - recurring).sum::<usize>() <= 12, "{runs:?}");
    recurring
}

/// The allocations, on the submitter and on the workers, of `TASKS` submits to a warm pool.
fn steady_allocations(submit: impl Fn(&Pool)) -> usize {
    steady_allocations_in(Pool::fixed(2), submit)
}

fn steady_allocations_in(builder: Builder, submit: impl Fn(&Pool)) -> usize {
    let pool = counted(builder);
    // Warm means that the queue has been as deep as it will get.
    let gate = occupy(&pool, 2);
    (0..8 * BATCH).for_each(|_| submit(&pool));
    gate.open();
    pool.wait_idle();
    let run = || {
        for _ in 0..TASKS / BATCH {
            let target = pool.stats().completed + BATCH as u64;
            (0..BATCH).for_each(|_| submit(&pool));
            until("the batch is done", || pool.stats().completed == target);
        }
    };
    recurring_allocations(run)
}

fn closure_of<const BYTES: usize>() -> impl FnOnce() + Send {
    let bytes = [1u8; BYTES];
    let closure = move || {
        black_box(bytes);
    };
    assert_eq!(size_of_val(&closure), BYTES);
    closure
}

#[test]
fn execute_of_up_to_24_bytes_allocates_nothing() {
    in_child(|| {
        assert_eq!(steady_allocations(|pool| pool.execute(closure_of::<0>()).unwrap()), 0);
        assert_eq!(steady_allocations(|pool| pool.execute(closure_of::<7>()).unwrap()), 0);
        assert_eq!(steady_allocations(|pool| pool.execute(closure_of::<24>()).unwrap()), 0);
    });
}

#[test]
fn execute_of_three_words_allocates_nothing_in_any_form() {
    in_child(|| {
        let words = [1usize; 3];
        let task = move || {
            black_box(words);
        };
        assert_eq!(steady_allocations(|pool| pool.execute(task).unwrap()), 0);
        assert_eq!(steady_allocations(|pool| pool.try_execute(task).unwrap()), 0);
        assert_eq!(steady_allocations(|pool| pool.execute_timeout(HOUR, task).unwrap()), 0);
        assert_eq!(steady_allocations(|pool| pool.share().execute(task).unwrap()), 0);
    });
}

#[test]
#[cfg_attr(ebbpool_no_cache, ignore = "the allocation cache is off")]
fn execute_reuses_the_memory_of_a_larger_closure_and_allocates_once_for_a_huge_one() {
    in_child(|| {
        assert_eq!(steady_allocations(|pool| pool.execute(closure_of::<25>()).unwrap()), 0);
        assert_eq!(steady_allocations(|pool| pool.execute(closure_of::<513>()).unwrap()), TASKS);
    });
}

#[test]
#[cfg_attr(ebbpool_no_cache, ignore = "the allocation cache is off")]
fn submit_reuses_the_memory_of_a_small_task_and_allocates_once_for_a_huge_one() {
    in_child(|| {
        let small = steady_allocations(|pool| drop(pool.submit(closure_of::<8>()).unwrap()));
        let large = steady_allocations(|pool| drop(pool.submit(closure_of::<500>()).unwrap()));
        assert_eq!([small, large], [0, TASKS]);
    });
}

#[test]
#[cfg_attr(ebbpool_no_cache, ignore = "the allocation cache is off")]
fn joining_adds_no_allocation_to_a_submit() {
    in_child(|| {
        let pool = counted(Pool::single());
        let run = || {
            (0..1000)
                .for_each(|n| assert_eq!(pool.submit(returning(n)).unwrap().join().unwrap(), n))
        };
        assert_eq!(recurring_allocations(run), 0);
    });
}

#[test]
#[cfg_attr(ebbpool_no_cache, ignore = "the allocation cache is off")]
fn a_static_name_a_priority_or_an_integer_key_adds_no_allocation() {
    let options: [fn(TaskBuilder<'_>) -> TaskBuilder<'_>; 4] = [
        |task| task,
        |task| task.name("invoice"),
        |task| task.priority(Priority::High),
        |task| task.key(7),
    ];
    in_child(move || {
        for option in options {
            let execute = |pool: &Pool| option(pool.task()).execute(closure_of::<16>()).unwrap();
            let submit =
                |pool: &Pool| drop(option(pool.task()).submit(closure_of::<16>()).unwrap());
            assert_eq!([steady_allocations(execute), steady_allocations(submit)], [0, 0]);
        }
    });
}

#[test]
#[cfg_attr(ebbpool_no_cache, ignore = "the allocation cache is off")]
fn a_context_adds_one_allocation() {
    in_child(|| {
        let offset = black_box(1);
        let builders = [
            Pool::fixed(2).context(|| 7_u64, |&id| black_box(id)),
            Pool::fixed(2).context(|| 7_u64, move |&id| black_box(id + offset)),
        ];
        for builder in builders {
            let execute = |pool: &Pool| pool.execute(closure_of::<16>()).unwrap();
            assert_eq!(steady_allocations_in(builder, execute), TASKS);
        }
    });
}

#[test]
fn a_huge_limit_reserves_no_memory() {
    in_child(|| {
        for huge in [1 << 24, usize::MAX] {
            let usage = measure(|| still_works(&counted(sized(huge, huge, Queue::Bounded(huge)))));
            assert!(usage.peak_bytes < 256 * KIB, "{usage:?}");
        }
    });
}

#[test]
fn submitting_and_cancelling_behind_stuck_workers_keeps_memory_flat() {
    in_child(|| {
        let pool = counted(Pool::fixed(2).queue(Queue::Unbounded));
        let _gate = occupy(&pool, 2);
        // A live task at the head keeps the queue from simply moving on.
        pool.execute(do_nothing).unwrap();
        let usage = measure(|| {
            for _ in 0..rounds(200_000, 10_000_000) {
                assert_eq!(pool.submit(do_nothing).unwrap().cancel(), CancelOutcome::Removed);
            }
        });
        assert!(usage.peak_bytes < 512 * KIB, "{usage:?}");
        assert_eq!(pool.stats().queued, 1);
    });
}

#[test]
fn cancelling_between_live_tasks_keeps_memory_flat() {
    in_child(|| {
        let pool = counted(Pool::single());
        let _gate = occupy(&pool, 1);
        let usage = measure(|| {
            for _ in 0..400 {
                pool.execute(do_nothing).unwrap();
                for _ in 0..255 {
                    assert_eq!(pool.submit(do_nothing).unwrap().cancel(), CancelOutcome::Removed);
                }
            }
        });
        assert!(usage.peak_bytes < 512 * KIB, "{usage:?}");
    });
}

#[test]
fn evicting_behind_a_stuck_worker_keeps_memory_flat() {
    in_child(|| {
        let pool = counted(tiny(OnFull::DiscardOldest));
        let _gate = fill(&pool);
        let usage = measure(|| (0..50_000).for_each(|_| drop(pool.submit(do_nothing).unwrap())));
        assert!(usage.peak_bytes < 256 * KIB, "{usage:?}");
    });
}

#[test]
fn waits_that_time_out_leave_nothing_behind() {
    in_child(|| {
        let pool = counted(tiny(OnFull::Block));
        let _gate = occupy(&pool, 1);
        let handle = pool.submit(do_nothing).unwrap();
        let run = |rounds, timeout| {
            for _ in 0..rounds {
                assert!(handle.wait_timeout(timeout).is_none());
                assert!(pool.execute_timeout(timeout, do_nothing).is_err());
                assert!(!pool.wait_idle_timeout(timeout));
                assert!(!pool.wait_terminated_timeout(timeout));
            }
        };
        // Each list of waiters is made once, by a wait whose time is not over before it begins.
        run(2, BRIEF);
        // Less than a word for each round.
        let usage = measure(|| run(100, std::time::Duration::from_micros(20)));
        assert!(usage.kept_bytes < 400, "{usage:?}");
    });
}

#[test]
fn dropped_cancel_guards_leave_nothing_behind() {
    in_child(|| {
        let pool = counted(Pool::single());
        let register = || (0..20_000).for_each(|_| drop(ebbpool::on_cancel(closure_of::<8>())));
        let usage = pool.submit(move || measure(register)).unwrap().join().unwrap();
        assert!(usage.peak_bytes < 16 * KIB, "{usage:?}");
    });
}

#[test]
fn the_queue_gives_memory_back_after_a_burst() {
    in_child(|| {
        let pool = counted(Pool::single().queue(Queue::Unbounded));
        let gate = occupy(&pool, 1);
        let usage = measure(|| {
            (0..100_000).for_each(|_| pool.execute(closure_of::<24>()).unwrap());
            gate.open();
            pool.wait_idle();
        });
        assert!(usage.peak_bytes > 2048 * KIB && usage.kept_bytes < 256 * KIB, "{usage:?}");
    });
}

#[test]
fn the_queue_shrinks_in_a_few_steps_as_a_burst_drains() {
    in_child(|| {
        let pool = counted(Pool::single().queue(Queue::Unbounded));
        let gate = occupy(&pool, 1);
        (0..100_000).for_each(|_| pool.execute(do_nothing).unwrap());
        let usage = measure(|| {
            gate.open();
            pool.wait_idle();
        });
        assert!(usage.allocations < 20, "{usage:?}");
    });
}

#[test]
fn threads_that_come_and_go_leave_nothing_behind() {
    in_child(|| {
        let factory = |worker: ebbpool::Worker| {
            thread::Builder::new().spawn(move || {
                count_this_thread();
                worker.run();
            })
        };
        let builder = Pool::cached(1).keep_alive(std::time::Duration::ZERO);
        let pool = builder.thread_factory(factory).build().unwrap();
        let usage = measure(|| {
            for _ in 0..300 {
                still_works(&pool);
                until("the thread retires", || pool.stats().threads == 0);
            }
        });
        // Each thread frees a little before it is counted, which looks like a leak of that much.
        assert!(usage.kept_bytes < 300 * 128, "{usage:?}");
    });
}

#[test]
fn a_long_map_runs_in_flat_memory() {
    in_child(|| {
        let pool = counted(Pool::fixed(2));
        let items = rounds(50_000, 10_000_000);
        // With items this small, a narrow window costs a thread switch for every few of them.
        let map = pool.map(0..items, |n| n).window(1024);
        let usage = measure(|| assert_eq!(map.flatten().count(), items));
        assert!(usage.peak_bytes < 256 * KIB, "{usage:?}");
    });
}

#[test]
fn maps_scopes_and_groups_forget_the_tasks_that_have_ended() {
    in_child(|| {
        let pool = counted(Pool::fixed(2));
        let items = rounds(10_000, 100_000);
        let usage = measure(|| {
            assert_eq!(pool.map(0..items, |n| n).flatten().count(), items);
            assert_eq!(pool.map(0..items, |n| n).unordered().flatten().count(), items);
            assert_eq!(pool.scope(|scope| scope.map(0..items, |n| n).flatten().count()), items);
            pool.scope(|scope| (0..items).for_each(|_| scope.execute(do_nothing).unwrap()));
            let mut group = pool.group().limit(2);
            for n in 0..items {
                group.submit(returning(n)).unwrap();
                if group.len() == 16 {
                    group.next().unwrap().unwrap();
                }
            }
        });
        assert!(usage.peak_bytes < 512 * KIB, "{usage:?}");
    });
}

#[test]
fn futures_that_are_polled_again_or_dropped_leave_nothing_behind() {
    in_child(|| {
        let pool = counted(tiny(OnFull::Block));
        let _gate = occupy(&pool, 1);
        let mut handle = Polled::pending(pool.submit(do_nothing).unwrap());
        let usage = measure(|| {
            for _ in 0..2000 {
                assert!(handle.poll().is_pending());
                assert!(Polled::pending(pool.submit_async(do_nothing)).poll().is_pending());
                assert!(Polled::pending(pool.wait_idle_async()).poll().is_pending());
            }
        });
        assert!(usage.peak_bytes < 16 * KIB, "{usage:?}");
    });
}

#[test]
fn scheduling_and_cancelling_distant_tasks_keeps_memory_flat() {
    in_child(|| {
        let pool = counted(Pool::single());
        _ = pool.task().delay(HOUR).submit(do_nothing).unwrap();
        let usage = measure(|| {
            for _ in 0..rounds(30_000, 1_000_000) {
                let task = pool.task().delay(HOUR).expires_in(2 * HOUR).timeout(HOUR);
                assert_eq!(task.submit(do_nothing).unwrap().cancel(), CancelOutcome::Removed);
            }
        });
        assert!(usage.peak_bytes < 16 * KIB, "{usage:?}");
    });
}

#[test]
fn tasks_that_end_in_time_leave_no_alarm_behind() {
    in_child(|| {
        let pool = counted(Pool::single().queue(Queue::Bounded(16)));
        let usage = measure(|| {
            for _ in 0..10_000 {
                pool.task().expires_in(HOUR).timeout(HOUR).execute(do_nothing).unwrap();
            }
        });
        assert!(usage.peak_bytes < 128 * KIB, "{usage:?}");
    });
}

#[test]
fn a_key_with_no_tasks_takes_no_memory() {
    in_child(|| {
        let pool = counted(Pool::fixed(2).queue(Queue::Unbounded));
        let gate = occupy(&pool, 2);
        let before = held_bytes();
        let usage = measure(|| {
            for key in 0..rounds(40_000, 200_000) {
                // Integers and other keys are stored in different ways.
                let task = if key % 3 == 0 { pool.task().key([key]) } else { pool.task().key(key) };
                let handle = task.submit(do_nothing).unwrap();
                if key % 2 == 0 {
                    handle.cancel();
                }
            }
            gate.open();
            pool.wait_idle();
        });
        // What is kept is spare memory, whose bound does not depend on the number of keys.
        assert!(usage.peak_bytes > 8192 * KIB, "{usage:?}");
        until("the idle pool gives the memory back", || held_bytes() - before < 768 * KIB);
    });
}

#[test]
fn a_stream_of_larger_closures_runs_in_flat_memory() {
    in_child(|| {
        let pool = counted(Pool::single().queue(Queue::Bounded(64)));
        let usage = measure(|| {
            (0..10_000).for_each(|_| pool.execute(closure_of::<400>()).unwrap());
            pool.wait_idle();
        });
        assert!(usage.peak_bytes < 256 * KIB, "{usage:?}");
    });
}

#[test]
fn cancelling_a_long_queue_behind_a_stuck_worker_gives_its_memory_back() {
    in_child(|| {
        for length in [20_000, 20_001] {
            let pool = counted(Pool::single().queue(Queue::Unbounded));
            let _gate = occupy(&pool, 1);
            let usage = measure(|| {
                let handles: Vec<_> =
                    (0..length).map(|_| pool.submit(do_nothing).unwrap()).collect();
                handles.iter().for_each(|handle| _ = handle.cancel());
            });
            assert!(usage.kept_bytes < 256 * KIB, "{usage:?}");
        }
    });
}

#[test]
fn a_handle_keeps_no_memory_of_the_threads_whose_waits_timed_out() {
    in_child(|| {
        let (job, handle) = ebbpool::Job::with_handle(do_nothing);
        race(100, |_| assert!(handle.wait_timeout(BRIEF).is_none()));
        let freed = -measure(|| drop((job, handle))).kept_bytes;
        assert!(freed < KIB, "{freed}");
    });
}

#[test]
fn a_task_that_is_signalled_and_then_abandoned_leaves_nothing_behind() {
    in_child(|| {
        let run = || {
            let (sender, own_handle) = std::sync::mpsc::channel::<ebbpool::TaskHandle<()>>();
            let (job, handle) =
                ebbpool::Job::with_handle(move || _ = own_handle.recv().unwrap().cancel());
            sender.send(handle).unwrap();
            job.run();
        };
        let usage = measure(|| (0..200).for_each(|_| run()));
        assert!(usage.kept_bytes < KIB, "{usage:?}");
    });
}

/// A closure that is too large to be stored in its job, and small enough for the cache.
fn cached_closure() -> impl FnOnce() + Send {
    let bytes = [1_u8; 400];
    move || _ = black_box(bytes)
}

#[test]
fn a_thread_that_ends_gives_back_the_memory_that_it_has_cached() {
    in_child(|| {
        let usage = measure(|| {
            for _ in 0..100 {
                let pool = Pool::single().on_thread_start(count_this_thread).build().unwrap();
                (0..50).for_each(|_| pool.execute(cached_closure()).unwrap());
            }
        });
        // The closures take two million bytes. A thread frees a little before it is counted.
        assert!(usage.kept_bytes < 200_000, "{usage:?}");
    });
}
