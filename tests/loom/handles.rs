//! A task and its handle, with no pool: who owns the closure, the output and the cell.

use std::sync::Arc;
use std::time::Duration;

use ebbpool::CancelOutcome::{Finished, Removed, Signalled};
use ebbpool::JoinErrorKind::{Cancelled, Discarded, Panicked};
use ebbpool::{Job, TaskHandle};

use crate::support::*;

/// A job whose output is a probe, and the count of that probe's drops.
fn probing() -> (Job, TaskHandle<Probe>, Tally) {
    let drops = Tally::new();
    let probe = drops.probe();
    let (job, handle) = Job::with_handle(|| probe);
    (job, handle, drops)
}

#[test]
fn completion_against_join() {
    check(5, || {
        let (job, handle, drops) = probing();
        spawn(|| job.run());
        let output = handle.join().unwrap();
        assert_eq!(drops.get(), 0);
        drop(output);
    });
}

#[test]
fn completion_against_two_waiters() {
    check(3, || {
        let (job, handle) = Job::with_handle(|| 7);
        let handle = Arc::new(handle);
        let other = Arc::clone(&handle);
        let waiter = spawn(move || assert_eq!(other.wait().ok(), Some(&7)));
        spawn(|| job.run());
        assert_eq!(handle.wait().ok(), Some(&7));
        waiter.join().unwrap();
    });
}

#[test]
fn completion_against_a_look_that_does_not_wait() {
    race(5, &[None, Some(7)], || {
        let (job, handle) = Job::with_handle(|| 7);
        spawn(|| job.run());
        handle.wait_timeout(Duration::ZERO).map(|result| *result.unwrap())
    });
}

#[test]
fn a_handle_that_is_finished_shows_all_that_its_task_did() {
    race(5, &[None, Some(1)], || {
        let runs = Tally::new();
        let (job, handle) = Job::with_handle(runs.bumper());
        spawn(|| job.run());
        handle.is_finished().then(|| runs.get())
    });
}

#[test]
fn a_waiter_that_times_out_leaves_the_other_listening() {
    race(3, &[false, true], || {
        let (job, handle) = Job::with_handle(|| 7);
        let handle = Arc::new(handle);
        let other = Arc::clone(&handle);
        let hasty = spawn(move || other.wait_timeout(BRIEF).is_some());
        spawn(|| job.run());
        assert_eq!(handle.wait().ok(), Some(&7));
        hasty.join().unwrap()
    });
}

#[test]
fn completion_against_a_dropped_handle() {
    check(5, || {
        let (job, handle, drops) = probing();
        let dropper = spawn(|| drop(handle));
        job.run();
        dropper.join().unwrap();
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_panic_against_join() {
    check(5, || {
        let (job, handle) = Job::with_handle(planned_panic::<u8>);
        spawn(|| job.run());
        assert_eq!(outcome(handle.join()), Err(Panicked));
    });
}

#[test]
fn a_dropped_job_against_join() {
    check(4, || {
        let (job, handle, drops) = probing();
        let dropper = spawn(|| drop(job));
        assert_eq!(outcome(handle.join()).err(), Some(Discarded));
        dropper.join().unwrap();
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn cancel_against_start_and_completion() {
    race(5, &[(Removed, Some(Cancelled)), (Signalled, None), (Finished, None)], || {
        let (job, handle, drops) = probing();
        let runner = spawn(|| job.run());
        let ending = (handle.cancel(), outcome(handle.join()).err());
        runner.join().unwrap();
        assert_eq!(drops.get(), 1);
        ending
    });
}

#[test]
fn cancel_against_a_dropped_job() {
    race(4, &[(true, Some(Cancelled)), (false, Some(Discarded))], || {
        let (job, handle, drops) = probing();
        let dropper = spawn(|| drop(job));
        let ending = (handle.cancel() == Removed, outcome(handle.join()).err());
        dropper.join().unwrap();
        assert_eq!(drops.get(), 1);
        ending
    });
}

#[test]
fn only_one_of_two_cancels_removes_the_task() {
    race(5, &[(Removed, Finished), (Finished, Removed)], || {
        let (_job, handle, drops) = probing();
        let handle = Arc::new(handle);
        let other = Arc::clone(&handle);
        let rival = spawn(move || other.cancel());
        let ending = (handle.cancel(), rival.join().unwrap());
        assert_eq!(drops.get(), 1);
        ending
    });
}

#[test]
fn cancel_against_a_task_going_to_sleep() {
    race(4, &[Err(Cancelled), Ok(Err(ebbpool::Cancelled))], || {
        let (job, handle) = Job::with_handle(|| ebbpool::sleep(HOUR));
        spawn(|| job.run());
        handle.cancel();
        outcome(handle.join())
    });
}

#[test]
fn cancel_against_a_callback_being_armed() {
    race(5, &[Removed, Signalled], || {
        let (job, handle) = Job::with_handle(|| {
            let called = Gate::new();
            let _guard = ebbpool::on_cancel(called.opener());
            called.wait();
        });
        spawn(|| job.run());
        handle.cancel()
    });
}

#[test]
fn on_done_against_completion() {
    check(5, || {
        let (job, handle, drops) = probing();
        let (runner, calls) = (spawn(|| job.run()), Tally::new());
        let call = calls.bumper();
        handle.on_done(move |result| result.map(|_| call()).unwrap());
        runner.join().unwrap();
        assert_eq!((calls.get(), drops.get()), (1, 1));
    });
}

/// A task that woke first would drop its guard before the callback had run.
#[test]
fn a_sleeping_task_wakes_only_after_its_callback() {
    check(4, || {
        let (job, handle) = Job::with_handle(|| {
            let calls = Tally::new();
            let guard = ebbpool::on_cancel(calls.bumper());
            ebbpool::sleep(HOUR).unwrap_err();
            drop(guard);
            calls.get()
        });
        set_up(|| spawn(|| job.run()));
        handle.cancel();
        assert_eq!(handle.join().unwrap(), 1);
    });
}
