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
        assert_eq!(block_on(async { pool.submit_async(|| 7).await.unwrap().await }).unwrap(), 7);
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

#[test]
fn a_dropped_future_passes_its_turn_on() {
    check(3, || {
        let ((pool, gate), drops) = (full(), Tally::new());
        let mut first = Box::pin(pool.submit_async(drops.task()));
        set_up(|| assert!(Gate::new().poll(first.as_mut()).is_pending()));
        let second = beside(&pool, |pool| pool.execute(|| ()).unwrap());
        gate.open();
        drop(first);
        assert_eq!(drops.get(), 1);
        second.join().unwrap();
        wind_up();
        pool.wait_idle();
        assert_eq!(pool.stats().completed, 3);
    });
}

#[test]
fn a_blocking_submit_does_not_overtake_an_async_one() {
    check(2, || {
        let ((pool, gate), log) = (full(), Log::new());
        let first = log.writer('a');
        set_up(|| beside(&pool, |pool| block_on(pool.submit_async(first)).unwrap()));
        gate.open();
        pool.submit(log.writer('b')).unwrap().join().unwrap();
        assert_eq!(log.read(), "ab");
        wind_up();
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
