//! `TaskHandle` and `JoinError`.

use std::panic::{panic_any, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use ebbpool::{JoinErrorKind, Pool, TaskHandle};

use crate::support::*;

/// Puts three threads to wait on the handle. The returned function collects what they saw.
pub fn waiters<T: Copy + Send + Sync + 'static>(
    handle: impl Into<Arc<TaskHandle<T>>>,
) -> impl FnOnce() -> [Result<T, JoinErrorKind>; 3] {
    let handle = handle.into();
    let threads = [false, true, false].map(|timed| {
        let handle = Arc::clone(&handle);
        blocked(move || {
            let result = if timed { handle.wait_timeout(HOUR).unwrap() } else { handle.wait() };
            result.copied().map_err(|error| error.kind())
        })
    });
    move || threads.map(|thread| thread.join().unwrap())
}

#[test]
fn each_handle_has_its_own_tasks_result() {
    watched(|| {
        let pool = Pool::fixed(4).build().unwrap();
        let handles: Vec<_> =
            (0..2000).map(|n| pool.submit(move || n.to_string()).unwrap()).collect();
        for (n, handle) in handles.into_iter().enumerate().rev() {
            assert_eq!(handle.join().unwrap(), n.to_string());
        }
    });
}

#[test]
fn wait_lends_the_result_any_number_of_times_and_join_still_takes_it() {
    watched(|| {
        let pool = Pool::new();
        let handle = pool.submit(|| String::from("report")).unwrap();
        let first = handle.wait().unwrap();
        assert!(std::ptr::eq(first, handle.wait().unwrap()));
        assert_eq!(handle.wait_timeout(Duration::ZERO).unwrap().unwrap(), "report");
        assert_eq!(handle.join().unwrap(), "report");
    });
}

#[test]
fn every_waiter_hears_of_a_panic() {
    watched(|| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let waiters = waiters(pool.submit(gate.then(panicking::<()>("awaited"))).unwrap());
        gate.open();
        assert_eq!(waiters(), [Err(JoinErrorKind::Panicked); 3]);
    });
}

#[test]
fn every_waiter_gets_the_result_and_one_that_times_out_changes_nothing() {
    watched(|| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let handle = Arc::new(pool.submit(gate.then(ebbpool::is_cancelled)).unwrap());
        let waiters = waiters::<bool>(Arc::clone(&handle));
        assert!(lasting(BRIEF, |timeout| handle.wait_timeout(timeout)).is_none());
        gate.open();
        assert_eq!(waiters(), [Ok(false); 3]);
    });
}

#[test]
fn a_stray_unpark_does_not_end_a_wait() {
    watched(|| {
        let (pool, gate) = (Pool::new(), Gate::new());
        let handle = pool.submit(gate.then(returning(7))).unwrap();
        let waiter = blocked(move || handle.wait_timeout(HOUR).map(|result| *result.unwrap()));
        stays("the waiter waits", || {
            waiter.thread().unpark();
            !waiter.is_finished()
        });
        gate.open();
        assert_eq!(waiter.join().unwrap(), Some(7));
    });
}

#[test]
fn is_finished_is_false_while_queued_or_running() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let handles = [(); 2].map(|()| pool.submit(gate.hold()).unwrap());
        gate.reached_by(1);
        assert!(!handles.iter().any(TaskHandle::is_finished));
        gate.open();
        until("both are finished", || handles.iter().all(TaskHandle::is_finished));
    });
}

#[test]
fn dropping_a_handle_lets_its_task_run_on_unsignalled() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let gate = Gate::new();
        let handles =
            [(); 2].map(|()| pool.submit(gate.then(log.recorder(ebbpool::is_cancelled))).unwrap());
        gate.reached_by(1);
        drop(handles);
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), [false, false]);
    });
}

#[test]
fn a_result_is_dropped_once_whoever_ends_up_with_it() {
    watched(|| {
        let (pool, dropped) = (Pool::single().build().unwrap(), Counter::new());
        let gate = occupy(&pool, 1);
        let [abandoned, ignored, joined] = [(); 3].map(|()| {
            let note = dropped.bumper();
            pool.submit(|| OnDrop::new(note)).unwrap()
        });
        drop(abandoned);
        gate.open();
        drop(pool);
        assert_eq!(dropped.get(), 1);
        drop(ignored);
        assert_eq!(dropped.get(), 2);
        let result = joined.join().unwrap();
        assert_eq!(dropped.get(), 2);
        drop(result);
        assert_eq!(dropped.get(), 3);
    });
}

#[test]
fn a_handle_outlives_its_pool() {
    watched(|| {
        let handle = Pool::new().submit(returning(7)).unwrap();
        assert_eq!(handle.cancel(), ebbpool::CancelOutcome::Finished);
        assert_eq!(handle.join().unwrap(), 7);
    });
}

#[test]
fn a_join_error_shows_the_panics_message() {
    watched(|| {
        let pool = Pool::new();
        let formatted = pool.submit(panicking::<()>("formatted")).unwrap().join().unwrap_err();
        let literal =
            pool.submit::<_, ()>(|| panic_any("planned: literal")).unwrap().join().unwrap_err();
        assert!(formatted.to_string().contains("planned: formatted"), "{formatted}");
        assert!(literal.to_string().contains("planned: literal"), "{literal}");
    });
}

#[test]
fn the_first_to_ask_gets_the_payload_and_the_others_keep_the_message() {
    watched(|| {
        let pool = Pool::new();
        let handle = pool.submit(panicking::<()>("shared")).unwrap();
        let first = handle.wait().unwrap_err();
        let copy = first.clone();
        assert_eq!(message(&*first.into_panic().unwrap()), "planned: shared");
        for later in [copy, handle.join().unwrap_err()] {
            assert_eq!(later.kind(), JoinErrorKind::Panicked);
            assert!(later.to_string().contains("planned: shared"), "{later}");
            assert!(later.into_panic().is_none());
        }
    });
}

#[test]
fn a_payload_of_any_type_comes_back_intact_even_after_on_panic() {
    watched(|| {
        let pool = Pool::single().on_panic(|_| ()).build().unwrap();
        let error =
            pool.submit::<_, ()>(|| resume_unwind(Box::new(42u32))).unwrap().join().unwrap_err();
        assert!(error.to_string().contains("panic"), "{error}");
        assert_eq!(error.into_panic().unwrap().downcast_ref(), Some(&42u32));
    });
}

#[test]
fn an_error_that_is_no_panic_has_no_payload() {
    watched(|| {
        let (_, handle) = ebbpool::Job::with_handle(do_nothing);
        assert!(handle.join().unwrap_err().into_panic().is_none());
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
            assert!(std::hint::black_box(result).is_aligned());
        }
    });
}
