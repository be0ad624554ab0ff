//! Thread creation really fails: the test runs again in a child process with little address space.
//!
//! A limit on processes would be the obvious way, but Linux does not apply that to root.

#![cfg(all(target_os = "linux", not(ebbpool_loom)))]

mod support;

use std::error::Error;
use std::io;
use std::process::Command;

use ebbpool::{JoinErrorKind, Pool, Queue, SubmitErrorKind};
use support::procfs::threads_named;
use support::*;

/// So large that what else the process maps does not count. Untouched, it uses no memory.
const STACK: usize = 512 << 20;
/// Room for two such stacks, and not for three.
const LIMIT: usize = 3 * STACK;

/// Runs `body` under the limit, by running the calling test alone in a child.
fn limited(body: impl FnOnce() + Send + 'static) {
    if is_child() {
        return watched(body);
    }
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"ulimit -v {} && exec "$@""#, LIMIT >> 10), "sh"]);
    // glibc would otherwise reserve 64 MiB of heap for each thread.
    run_again(shell.args(this_binary()).env("MALLOC_ARENA_MAX", "1"));
}

/// A pool that has taken all the room for stacks, until the gate opens and it is dropped.
fn hog() -> (Gate, Pool) {
    let hog = Pool::fixed(2).stack_size(STACK).build().unwrap();
    (occupy(&hog, 2), hog)
}

fn starved() -> Pool {
    Pool::fixed(2).name("starved").stack_size(STACK).build().unwrap()
}

#[test]
fn with_no_thread_a_submit_gives_back_its_task_and_the_error_and_later_works() {
    limited(|| {
        let (hog, pool, ran) = (hog(), starved(), Counter::new());
        for attempt in 1..=3 {
            let refusal = pool.execute(ran.bumper()).unwrap_err();
            assert_eq!(refusal.kind(), SubmitErrorKind::Spawn);
            let cause: &io::Error = refusal.source().unwrap().downcast_ref().unwrap();
            assert_eq!(cause.kind(), io::ErrorKind::WouldBlock, "EAGAIN, not {cause}");
            refusal.into_inner()();
            assert_eq!(ran.get(), attempt);
        }
        assert_eq!((pool.prestart(), pool.stats().largest_threads), (0, 0));
        assert_eq!(totals(&pool), Totals { rejected: 3, ..NONE });
        drop(hog);
        still_works(&pool);
    });
}

#[test]
fn a_pool_that_cannot_grow_runs_every_task_on_the_threads_that_it_has() {
    limited(|| {
        let builder = sized(8, 8, Queue::Bounded(4)).name("stunted").stack_size(STACK);
        let (pool, ran) = (builder.build().unwrap(), Counter::new());
        let gate = occupy(&pool, 2);
        (0..4).for_each(|_| pool.try_execute(ran.bumper()).unwrap());
        assert_eq!(refusal(pool.try_execute(ran.bumper())), SubmitErrorKind::Full);
        assert_eq!((shape(&pool), threads_named("stunted-")), ((2, 4), 2));
        gate.open();
        race(3, |_| (0..1000).for_each(|_| pool.execute(ran.bumper()).unwrap()));
        pool.wait_idle();
        assert_eq!((ran.get(), pool.stats().largest_threads), (3004, 2));
    });
}

#[test]
fn queued_tasks_that_get_no_thread_fail_their_handles_or_run_at_the_drop() {
    limited(|| {
        let (_hog, pool, ran) = (hog(), starved(), Counter::new());
        pool.pause();
        let awaited = pool.submit(|| ()).unwrap();
        pool.execute(ran.bumper()).unwrap();
        pool.resume();
        assert_eq!(failure(awaited.join()), JoinErrorKind::Spawn);
        assert_eq!((ran.get(), shape(&pool)), (0, (0, 1)));
        drop(pool);
        assert_eq!(ran.get(), 1);
    });
}
