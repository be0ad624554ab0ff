//! With stackful coroutines, safe code can end nested jobs in any order. That must not leave the
//! thread with a pointer to a task that has ended. A fault can crash, so each test has its own process.

use std::cell::RefCell;
use std::hint::black_box;
use std::time::Duration;

use ebbpool::{Job, Pool};
use generator::{Generator, Gn};

use crate::support::*;

/// In words.
const COROUTINE_STACK: usize = 0x8000;

thread_local!(static SUSPENDED: RefCell<Option<Generator<'static, (), ()>>> = RefCell::default());

/// Starts a job in a coroutine, and returns while that job is suspended.
fn suspend_a_job() {
    #[expect(deprecated, reason = "the newer way to yield borrows, and a job cannot borrow")]
    let (job, _handle) = Job::with_handle(|| generator::yield_with(()));
    let mut coroutine = Gn::<()>::new_opt(COROUTINE_STACK, move || job.run());
    coroutine.resume();
    SUSPENDED.set(Some(coroutine));
}

fn finish_the_job() {
    let mut coroutine = SUSPENDED.take().unwrap();
    coroutine.resume();
    assert!(coroutine.is_done());
}

/// Fills the stack below the caller with bytes that make no valid pointer.
#[inline(never)]
fn overwrite_old_frames() {
    black_box(&mut [0xA5_u8; 64 << 10]);
}

/// Calls `f` far below the caller, where later calls do not reuse the stack by chance.
#[inline(never)]
fn deep_in_the_stack(f: impl FnOnce()) {
    let mut padding = [0_u8; 16 << 10];
    black_box(&mut padding);
    f();
    black_box(&mut padding);
}

/// Uses each function that looks at the thread's current task.
fn assert_no_signal() {
    overwrite_old_frames();
    assert!(!ebbpool::is_cancelled());
    assert_eq!(ebbpool::sleep(Duration::ZERO), Ok(()));
    let called = Counter::new();
    drop(ebbpool::on_cancel(called.bumper()));
    assert_eq!(called.get(), 0);
}

#[test]
fn a_job_can_be_resumed_after_the_job_around_it_has_ended() {
    in_child(|| {
        let (outer, handle) = Job::with_handle(suspend_a_job);
        deep_in_the_stack(|| outer.run());
        handle.join().unwrap();
        finish_the_job();
        assert_no_signal();
    });
}

#[test]
fn a_later_task_can_resume_a_job_that_a_cancelled_task_has_left_suspended() {
    in_child(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let (shared, first_task) = (pool.share(), gate.then(suspend_a_job));
        let (send, receive) = std::sync::mpsc::channel();
        let outer = pool.submit(move || {
            let first = std::sync::Arc::new(shared.submit(first_task).unwrap());
            send.send(std::sync::Arc::clone(&first)).unwrap();
            deep_in_the_stack(move || assert!(first.wait().is_ok()));
        });
        gate.reached_by(1);
        receive.recv().unwrap().cancel();
        gate.open();
        outer.unwrap().join().unwrap();
        let later = pool.submit(|| {
            finish_the_job();
            assert_no_signal();
        });
        later.unwrap().join().unwrap();
        still_works(&pool);
    });
}
