//! `Job` without a pool, and the `Executor` trait.

use std::sync::Arc;

use ebbpool::{CancelOutcome, Executor, Inline, Job, JoinErrorKind, OnFull, Pool, SubmitErrorKind};

use super::handles::waiters;
use crate::support::*;

#[test]
fn a_job_runs_on_any_thread_without_a_pool() {
    watched(|| {
        let (job, handle) = Job::with_handle(thread_id);
        assert!(!handle.is_finished());
        let waiters = waiters(handle);
        let runner = spawn_thread(move || job.run());
        assert_eq!(waiters(), [Ok(runner.thread().id()); 3]);
    });
}

#[test]
fn running_a_job_catches_its_panic() {
    watched(|| {
        let (job, handle) = Job::with_handle(panicking::<()>("in a job"));
        job.run();
        assert_eq!(failure(handle.join()), JoinErrorKind::Panicked);
    });
}

#[test]
fn a_job_dropped_unrun_drops_its_closure_and_resolves_to_discarded() {
    watched(|| {
        let dropped = Counter::new();
        let (job, handle) = Job::with_handle(task_with_destructor(dropped.bumper()));
        let waiters = waiters(handle);
        drop(job);
        assert_eq!(dropped.get(), 1);
        assert_eq!(waiters(), [Err(JoinErrorKind::Discarded); 3]);
    });
}

#[test]
fn a_job_cancelled_before_it_runs_never_does() {
    watched(|| {
        let ran = Counter::new();
        let (job, handle) = Job::with_handle(ran.bumper());
        assert_eq!(handle.cancel(), CancelOutcome::Removed);
        assert!(handle.is_finished());
        job.run();
        assert_eq!(ran.get(), 0);
        assert_eq!(failure(handle.join()), JoinErrorKind::Cancelled);
    });
}

#[test]
fn a_job_running_outside_a_pool_can_be_signalled() {
    watched(|| {
        let gate = Gate::new();
        let (job, handle) = Job::with_handle(gate.then(ebbpool::is_cancelled));
        let runner = spawn_thread(move || {
            job.run();
            ebbpool::is_cancelled()
        });
        gate.reached_by(1);
        assert_eq!(handle.cancel(), CancelOutcome::Signalled);
        gate.open();
        assert!(handle.join().unwrap());
        assert!(!runner.join().unwrap(), "the signal outlived the job");
    });
}

#[test]
fn each_executor_runs_a_job_through_a_trait_object() {
    watched(|| {
        let (owned, lender) = (
            Pool::single().name("owned").build().unwrap(),
            Pool::single().name("lent").build().unwrap(),
        );
        let executors: [Arc<dyn Executor>; 3] =
            [Arc::new(owned), Arc::new(lender.share()), Arc::new(Inline)];
        let names = executors.map(|executor| {
            let (job, handle) = Job::with_handle(thread_name);
            executor.execute_job(job).unwrap();
            handle.join().unwrap()
        });
        assert_eq!(names, ["owned-1", "lent-1", &thread_name()]);
    });
}

#[test]
fn inline_has_run_the_job_when_it_returns_and_contains_a_panic() {
    watched(|| {
        let (job, handle) = Job::with_handle(panicking::<()>("inline"));
        Inline.execute_job(job).unwrap();
        assert!(handle.is_finished());
        assert_eq!(failure(handle.join()), JoinErrorKind::Panicked);
    });
}

#[test]
fn a_refused_job_comes_back_with_its_handle_unresolved() {
    watched(|| {
        let pool = tiny(OnFull::Reject).build().unwrap();
        let _gate = fill(&pool);
        let (job, handle) = Job::with_handle(returning(7));
        let full = pool.execute_job(job).unwrap_err();
        assert_eq!(full.kind(), SubmitErrorKind::Full);
        pool.shutdown();
        let shut = pool.execute_job(full.into_inner()).unwrap_err();
        assert_eq!(shut.kind(), SubmitErrorKind::Shutdown);
        assert!(!handle.is_finished());
        shut.into_inner().run();
        assert_eq!(handle.join().unwrap(), 7);
    });
}

#[test]
fn cancelling_a_job_queued_in_a_pool_frees_its_place() {
    watched(|| {
        let pool = tiny(OnFull::Reject).build().unwrap();
        let _gate = occupy(&pool, 1);
        let (job, handle) = Job::with_handle(do_nothing);
        pool.execute_job(job).unwrap();
        assert_eq!(handle.cancel(), CancelOutcome::Removed);
        pool.execute(do_nothing).unwrap();
        assert_eq!(totals(&pool), Totals { cancelled: 1, ..NONE });
    });
}

#[test]
fn a_job_cancelled_before_it_reaches_a_pool_does_not_run_there() {
    watched(|| {
        let (pool, ran) = (Pool::single().build().unwrap(), Counter::new());
        for _ in 0..2 {
            let (job, handle) = Job::with_handle(ran.bumper());
            handle.cancel();
            pool.execute_job(job).unwrap();
            pool.wait_idle();
            assert_eq!(failure(handle.join()), JoinErrorKind::Cancelled);
        }
        assert_eq!(ran.get(), 0);
        still_works(&pool);
    });
}

#[test]
fn a_pool_sees_the_panic_of_a_job() {
    watched(|| {
        let panics = Counter::new();
        let note = panics.bumper();
        let pool = Pool::single().on_panic(move |_| note()).build().unwrap();
        let (job, handle) = Job::with_handle(panicking::<()>("job in a pool"));
        pool.execute_job(job).unwrap();
        assert_eq!(failure(handle.join()), JoinErrorKind::Panicked);
        assert_eq!(totals(&pool), Totals { completed: 1, panicked: 1, ..NONE });
        drop(pool);
        assert_eq!(panics.get(), 1);
    });
}

#[test]
fn shutdown_now_resolves_the_handle_of_a_queued_job() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        let (job, handle) = Job::with_handle(do_nothing);
        pool.execute_job(job).unwrap();
        let _kept = pool.shutdown_now();
        assert_eq!(failure(handle.join()), JoinErrorKind::Shutdown);
    });
}

#[test]
fn a_job_from_shutdown_now_is_returned_by_a_second_pool_too() {
    watched(|| {
        let (job, handle) = Job::with_handle(do_nothing);
        let _job = (0..2).fold(job, |job, _| {
            let pool = Pool::single().build().unwrap();
            let _gate = occupy(&pool, 1);
            pool.execute_job(job).unwrap();
            pool.shutdown_now().pop().expect("the job was not returned")
        });
        assert_eq!(failure(handle.join()), JoinErrorKind::Shutdown);
    });
}

#[test]
fn the_panic_of_a_job_from_shutdown_now_does_not_change_what_its_handle_says() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        let handle = pool.submit(panicking::<()>("a returned job")).unwrap();
        pool.shutdown_now().pop().unwrap().run();
        assert_eq!(failure(handle.join()), JoinErrorKind::Shutdown);
    });
}

#[test]
fn a_job_cancelled_before_it_reaches_a_busy_pool_takes_no_place() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = fill(&pool);
        let (job, handle) = Job::with_handle(do_nothing);
        handle.cancel();
        pool.execute_job(job).unwrap();
        assert_eq!(pool.stats().queued, 1);
    });
}
