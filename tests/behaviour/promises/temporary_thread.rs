//! A join from deep in a worker's stack runs its task on a temporary thread, which stands in for the worker.

use std::hint::black_box;
use std::thread;

use ebbpool::{Builder, JoinErrorKind, Pool, SharedPool};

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
            join_on_temporary_thread(&shared, do_nothing).unwrap();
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
        let join_own_key = move || same.task().key(1).submit(do_nothing).unwrap().join().unwrap();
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
