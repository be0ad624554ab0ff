//! The pool does not overflow a thread's stack. An overflow aborts, so each test has its own process.

use std::hint::black_box;

use ebbpool::{Builder, Pool, Priority, SharedPool};

use super::ways::Way;
use crate::support::*;

/// A task submits `links` tasks that each join the one before. Then it joins the last.
fn join_chain(builder: Builder, links: usize) {
    let pool = builder.build().unwrap();
    let shared = pool.share();
    let chain = pool.submit(move || {
        let mut last = shared.submit(returning(0)).unwrap();
        for _ in 0..links {
            last = shared.submit(move || last.join().unwrap() + 1).unwrap();
        }
        last.join().unwrap()
    });
    assert_eq!(chain.unwrap().join().unwrap(), links);
}

#[test]
fn a_long_chain_of_joins_finishes_on_one_thread() {
    in_child(|| join_chain(Pool::single(), rounds(20_000, 100_000)));
}

#[test]
fn a_chain_of_joins_finishes_on_a_small_stack() {
    in_child(|| join_chain(Pool::single().stack_size(128 << 10), 1000));
}

/// Runs `leaf` inside `depth` levels of subtasks.
fn nest(
    pool: &SharedPool,
    way: Way,
    depth: usize,
    leaf: impl Fn() -> bool + Clone + Send + Sync + 'static,
) -> bool {
    if depth == 0 {
        return leaf();
    }
    let shared = pool.share();
    way.run(pool, move || nest(&shared, way, depth - 1, leaf.clone())).unwrap()
}

#[test]
fn subtasks_nest_to_any_depth_even_after_shutdown() {
    // A sanitizer copies the call stack at each allocation, so its cost is quadratic in the depth.
    const DEPTH: usize = if cfg!(ebbpool_sanitize) { 300 } else { rounds(500, 2000) };
    // A fraction of what that depth needs.
    const STACK: usize = if cfg!(ebbpool_sanitize) { 2 << 20 } else { 256 << 10 };
    in_child(|| {
        each_case(Way::UNTIMED, |way| {
            let (pool, gate) = (Pool::single().stack_size(STACK).build().unwrap(), Gate::new());
            let (shared, hold) = (pool.share(), gate.hold());
            let leaf = {
                let shared = pool.share();
                move || {
                    hold();
                    nest(&shared, way, DEPTH / 2, || true)
                }
            };
            let task = pool.submit(move || nest(&shared, way, DEPTH, leaf)).unwrap();
            gate.reached_by(1);
            pool.shutdown();
            gate.open();
            assert!(task.join().unwrap());
        });
    });
}

#[test]
fn a_cancel_reaches_a_subtask_thousands_of_levels_down() {
    // Under ThreadSanitizer, 10,000 levels take over ten seconds of CPU.
    const LEVELS: usize = if cfg!(ebbpool_sanitize) { 2_000 } else { 10_000 };
    in_child(|| {
        let (pool, started) = (Pool::single().build().unwrap(), Counter::new());
        let (shared, start) = (pool.share(), started.bumper());
        let leaf = move || {
            start();
            gets_signal()
        };
        let task = pool.submit(move || nest(&shared, Way::Scope, LEVELS, leaf)).unwrap();
        until("the deepest subtask starts", || started.get() == 1);
        task.cancel();
        assert!(task.join().unwrap());
    });
}

/// A task on a 32 KiB stack submits a closure of about `BYTES`, through several calls.
fn submit_from_a_small_stack<const BYTES: usize>() {
    let (pool, ran) = (Pool::single().stack_size(32 << 10).build().unwrap(), Counter::new());
    let (counter, bytes) = (ran.clone(), [0_u8; BYTES]);
    let task = move || {
        black_box(&bytes);
        counter.bump();
    };
    // This is more than one block of the pool's storage holds, so the worker must allocate a block.
    let (shared, many) = (pool.share(), vec![task.clone(); 500]);
    pool.execute(move || many.into_iter().for_each(|task| shared.execute(task).unwrap())).unwrap();
    pool.wait_idle();
    for call in 0..5 {
        let (shared, task) = (pool.share(), task.clone());
        match call {
            0 => pool.execute(move || shared.execute(task).unwrap()).unwrap(),
            1 => pool.execute(move || shared.try_execute(task).unwrap()).unwrap(),
            2 => pool.execute(move || drop(shared.submit(task).unwrap())).unwrap(),
            3 => pool.execute(move || shared.task().key(1).execute(task).unwrap()).unwrap(),
            _ => {
                let high = move || shared.task().priority(Priority::High).execute(task).unwrap();
                pool.execute(high).unwrap();
            }
        }
    }
    pool.wait_idle();
    assert_eq!(ran.get(), 505);
}

#[test]
#[cfg_attr(ebbpool_sanitize, ignore = "a sanitizer makes each frame much larger")]
fn a_task_on_a_32_kib_stack_can_submit_a_closure() {
    in_child(|| {
        submit_from_a_small_stack::<56>();
        submit_from_a_small_stack::<0>();
        submit_from_a_small_stack::<256>();
    });
}

#[inline(never)]
fn with_buffer<const BYTES: usize, T>(f: impl FnOnce() -> T) -> T {
    let buffer = [0_u8; BYTES];
    black_box(&buffer);
    black_box(f())
}

#[test]
fn two_tasks_that_each_fill_most_of_a_stack_can_be_joined() {
    watched(|| {
        let pool = Pool::single().stack_size(2 << 20).build().unwrap();
        let shared = pool.share();
        let inner = || with_buffer::<{ 1200 << 10 }, _>(returning(7));
        let join = move || shared.submit(inner).unwrap().join().unwrap();
        let outer = pool.submit(|| with_buffer::<{ 1200 << 10 }, _>(join)).unwrap();
        assert_eq!(outer.join().unwrap(), 7);
    });
}

#[test]
fn with_a_factory_a_task_with_a_buffer_joins_on_its_own_thread() {
    watched(|| {
        let factory = |worker: ebbpool::Worker| std::thread::Builder::new().spawn(|| worker.run());
        let pool = Pool::single().thread_factory(factory).build().unwrap();
        let shared = pool.share();
        let join = move || shared.submit(thread_id).unwrap().join().unwrap() == thread_id();
        assert!(pool.submit(|| with_buffer::<{ 100 << 10 }, _>(join)).unwrap().join().unwrap());
    });
}

/// Runs the calling test in a child process, where std gives each new thread that much stack.
fn with_min_stack(bytes: usize, body: fn()) {
    if is_child() {
        watched(body);
    } else {
        run_again(this_command().env("RUST_MIN_STACK", bytes.to_string()));
    }
}

#[test]
fn a_chain_of_joins_finishes_with_a_small_rust_min_stack() {
    with_min_stack(256 << 10, || join_chain(Pool::single(), 5000));
}

#[test]
fn the_end_of_a_chain_of_joins_has_all_of_a_large_rust_min_stack() {
    fn chain(pool: &SharedPool) {
        if thread_name().ends_with("nested") {
            return fill_stack(30);
        }
        let shared = pool.share();
        with_buffer::<{ 256 << 10 }, _>(|| pool.submit(move || chain(&shared)).unwrap().join())
            .unwrap();
    }
    fn fill_stack(mebibytes: usize) {
        if mebibytes > 0 {
            with_buffer::<{ 1 << 20 }, _>(|| fill_stack(mebibytes - 1));
        }
    }
    with_min_stack(64 << 20, || {
        let pool = Pool::single().build().unwrap();
        let shared = pool.share();
        pool.submit(move || chain(&shared)).unwrap().join().unwrap();
    });
}
