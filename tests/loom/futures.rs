//! Awaiting a handle, room, idleness and termination.

use ebbpool::{Job, State, SubmitErrorKind};

use crate::support::*;

#[test]
fn completion_against_a_poll_with_a_new_waker() {
    check(4, || {
        let (job, mut handle) = Job::with_handle(|| 7);
        assert!(Gate::new().poll(std::pin::Pin::new(&mut handle)).is_pending());
        spawn(|| job.run());
        assert_eq!(block_on(handle).unwrap(), 7);
    });
}

#[test]
fn an_async_submit_against_take() {
    check(3, || {
        let (pool, gate) = full();
        gate.open();
        assert_eq!(block_on(pool.run(|| 7)).unwrap(), 7);
        wind_up();
    });
}

#[test]
fn an_async_submit_against_shutdown() {
    check(5, || {
        let (pool, gate) = full();
        beside(&pool, |pool| pool.shutdown());
        let refusal = answer(block_on(pool.submit_async(|| ()))).err();
        assert_eq!(refusal, Some(SubmitErrorKind::Shutdown));
        wind_up();
        gate.open();
    });
}

/// A future that is slow to use its room holds up nobody, so only that room is safe from a newcomer.
#[test]
fn a_newcomer_does_not_take_the_room_of_a_future() {
    check(3, || {
        let ((pool, gate), next) = (busy(single(1)), Gate::new());
        set_up(|| pool.execute(next.hold()).unwrap());
        let first = set_up(|| beside(&pool, |pool| block_on(pool.submit_async(|| ())).unwrap()));
        gate.open();
        assert_eq!(answer(pool.try_execute(|| ())), Err(SubmitErrorKind::Full));
        drop(first.join().unwrap());
        wind_up();
        next.open();
    });
}

#[test]
fn idleness_and_termination_wake_their_futures() {
    check(4, || {
        let (pool, runs) = (asleep(single(4)), Tally::new());
        pool.execute(runs.bumper()).unwrap();
        block_on(pool.wait_idle_async());
        assert_eq!(runs.get(), 1);
        pool.shutdown();
        block_on(pool.wait_terminated_async());
        assert_eq!(pool.state(), State::Terminated);
        wind_up();
    });
}
