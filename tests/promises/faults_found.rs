//! Joins on a temporary thread, the sleep of the sizing thread, `WorkerLocal` and the allocation cache.

#[path = "../process/allocator.rs"]
#[expect(dead_code)]
mod allocator;

use std::hint::black_box;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use ebbpool::{Builder, JoinErrorKind, Pool, Queue, SharedPool, WorkerLocal};

use self::allocator::{count_this_thread, measure};
use crate::support::*;

const STACK: usize = 1 << 20;

fn with_known_stack() -> Builder {
    Pool::single().stack_size(STACK)
}

/// Call it on a worker. It joins `f` from beyond the stack limit, so `f` runs on a temporary thread.
#[inline(never)]
fn join_on_temporary_thread<T: Send + 'static>(
    pool: &SharedPool,
    f: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinErrorKind> {
    let buffer = [0_u8; STACK / 3];
    black_box(&buffer);
    let worker = thread::current().id();
    let task = move || (thread::current().id() != worker).then(f);
    let result = pool.submit(task).unwrap().join().map_err(|error| error.kind());
    black_box(&buffer);
    result.map(|output| output.expect("it ran on the worker itself"))
}

#[test]
fn a_task_can_wait_for_idle_after_a_join_on_a_temporary_thread() {
    watched(|| {
        let pool = with_known_stack().build().unwrap();
        let shared = pool.share();
        let task = move || {
            join_on_temporary_thread(&shared, || ()).unwrap();
            shared.wait_idle_timeout(PATIENCE)
        };
        assert!(pool.submit(task).unwrap().join().unwrap());
    });
}

#[test]
fn a_wait_for_the_workers_own_key_panics_on_a_temporary_thread_too() {
    watched(|| {
        let pool = with_known_stack().build().unwrap();
        let (shared, same) = (pool.share(), pool.share());
        let join_own_key = move || same.task().key(1).submit(|| ()).unwrap().join().unwrap();
        let task = move || join_on_temporary_thread(&shared, join_own_key);
        let result = pool.task().key(1).submit(task).unwrap().join().unwrap();
        assert_eq!(result, Err(JoinErrorKind::Panicked));
    });
}

#[test]
fn a_temporary_thread_calls_the_thread_hooks_round_its_task() {
    watched(|| {
        let log = Log::new();
        let writer = |event| {
            let log = log.clone();
            move || log.push(event)
        };
        let builder = with_known_stack().on_thread_start(writer("start"));
        let pool = builder.on_thread_stop(writer("stop")).build().unwrap();
        let (shared, task) = (pool.share(), writer("task"));
        pool.submit(move || join_on_temporary_thread(&shared, task).unwrap())
            .unwrap()
            .join()
            .unwrap();
        assert_eq!(log.items(), ["start", "start", "task", "stop"]);
    });
}

#[test]
fn a_small_result_keeps_an_alignment_that_the_cache_does_not_have() {
    #[repr(align(64))]
    struct Aligned(#[expect(dead_code)] u8);

    watched(|| {
        let pool = Pool::single().build().unwrap();
        let handles: Vec<_> = (0..100).map(|_| pool.submit(|| Aligned(0)).unwrap()).collect();
        for handle in &handles {
            let result: *const Aligned = handle.wait().unwrap();
            assert!(black_box(result).is_aligned());
        }
    });
}

/// No worker takes the first task, so the submit itself must wake the sizing thread.
#[test]
fn a_queue_behind_a_stuck_hook_becomes_full_though_the_ticks_had_stopped() {
    watched(|| {
        let gate = Gate::new();
        let builder = Pool::single().queue(Queue::Unbounded).max_wait(BRIEF);
        let pool = builder.on_idle(gate.hold()).build().unwrap();
        pool.execute(|| ()).unwrap();
        gate.reached_by(1);
        // Past the last time at which it wakes by itself. A slow machine can only hide a fault here.
        thread::sleep(Duration::from_millis(2200));
        let becomes_full = holds_within(PATIENCE, || pool.try_execute(|| ()).is_err());
        gate.open();
        assert!(becomes_full);
    });
}

#[test]
fn a_pool_that_is_idle_for_two_seconds_forgets_how_long_its_tasks_took() {
    watched(|| {
        let pool = Pool::single().max_wait(HOUR).build().unwrap();
        // It takes a queued task to show the prediction, and that ends the idle time.
        let predicts_a_wait = || {
            pool.pause();
            let queued = pool.submit(|| ()).unwrap();
            let wait = pool.snapshot().predicted_wait.unwrap();
            queued.cancel();
            pool.resume();
            wait > Duration::ZERO
        };
        let gate = occupy(&pool, 1);
        until("the pool has seen a slow task", predicts_a_wait);
        gate.open();
        until("the pool has forgotten it", || {
            thread::sleep(Duration::from_millis(2200));
            !predicts_a_wait()
        });
    });
}

#[test]
fn the_value_of_a_dropped_worker_local_goes_at_the_next_use_of_the_last_one_used() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let task = || {
            let value = Arc::new(());
            let held = Arc::downgrade(&value);
            let dropped = WorkerLocal::new(move || Ok::<_, ()>(Arc::clone(&value)));
            let kept = WorkerLocal::new(|| Ok::<_, ()>(()));
            dropped.with(|_| Ok(())).unwrap();
            kept.with(|()| Ok(())).unwrap();
            drop(dropped);
            kept.with(|()| Ok(held.strong_count())).unwrap()
        };
        assert_eq!(pool.submit(task).unwrap().join().unwrap(), 0);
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
