//! `RunError`, the conversions into `io::Error`, and the text of a refusal.

use std::io;

use ebbpool::{
    JoinError, JoinErrorKind, Pool, RunError, RunErrorKind, SharedPool, SubmitError,
    SubmitErrorKind,
};
use futures_executor::block_on;

use crate::support::*;

#[test]
fn a_refusal_keeps_its_kind_and_its_text() {
    for (from, to, io_kind) in [
        (SubmitErrorKind::Full, RunErrorKind::Full, io::ErrorKind::ResourceBusy),
        (SubmitErrorKind::Shutdown, RunErrorKind::Shutdown, io::ErrorKind::Other),
        (SubmitErrorKind::Spawn, RunErrorKind::Spawn, io::ErrorKind::Other),
    ] {
        let drops = Counter::new();
        let make = || RunError::from(SubmitError::new(from, OnDrop::new(drops.bumper())));
        let error = make();
        assert_eq!((error.kind(), error.to_string(), drops.get()), (to, from.to_string(), 1));
        assert!(error.into_panic().is_none());
        let error = io::Error::from(make());
        assert_eq!(error.kind(), io_kind);
        assert_eq!(error.downcast::<RunError>().unwrap().kind(), to);
    }
}

#[test]
fn a_failure_keeps_its_kind_and_its_text() {
    for (from, to, io_kind) in [
        (JoinErrorKind::Panicked, RunErrorKind::Panicked, io::ErrorKind::Other),
        (JoinErrorKind::Cancelled, RunErrorKind::Cancelled, io::ErrorKind::Other),
        (JoinErrorKind::Discarded, RunErrorKind::Discarded, io::ErrorKind::Other),
        (JoinErrorKind::Shutdown, RunErrorKind::Shutdown, io::ErrorKind::Other),
        (JoinErrorKind::Spawn, RunErrorKind::Spawn, io::ErrorKind::Other),
        (JoinErrorKind::Expired, RunErrorKind::Expired, io::ErrorKind::TimedOut),
    ] {
        let failure = JoinError::from(from);
        let error = RunError::from(failure.clone());
        assert_eq!((error.kind(), error.to_string()), (to, failure.to_string()));
        assert_eq!(io::Error::from(error).kind(), io_kind);
        let error = io::Error::from(failure);
        assert_eq!(error.kind(), io_kind);
        assert_eq!(error.downcast::<JoinError>().unwrap().kind(), from);
    }
}

#[test]
fn a_panic_can_be_taken_out_of_an_io_error() {
    watched(|| {
        let error = block_on(Pool::new().run(panicking::<()>("disk"))).unwrap_err();
        let error = io::Error::from(error).downcast::<RunError>().unwrap();
        assert_eq!(message(&*error.into_panic().unwrap()), "planned: disk");
    });
}

#[test]
fn a_conversion_survives_a_closure_whose_destructor_panics() {
    watched(|| {
        let task = OnDrop::new(|| planned_panic("destructor"));
        let error = RunError::from(SubmitError::new(SubmitErrorKind::Full, task));
        assert_eq!(error.kind(), RunErrorKind::Full);
    });
}

fn refusals(pool: &SharedPool) -> [String; 6] {
    [
        pool.execute(do_nothing).unwrap_err().to_string(),
        pool.try_submit(do_nothing).unwrap_err().to_string(),
        pool.task().delay(HOUR).execute(do_nothing).unwrap_err().to_string(),
        pool.task().at_fixed_rate(HOUR, do_nothing).unwrap_err().to_string(),
        pool.group().submit(do_nothing).unwrap_err().to_string(),
        block_on(pool.run(do_nothing)).unwrap_err().to_string(),
    ]
}

const DROPPED: [&str; 6] = ["the pool is shut down, because its `Pool` was dropped"; 6];

#[test]
fn a_refusal_after_a_drop_says_so() {
    watched(|| {
        let shared = Pool::new().share();
        assert_eq!(refusal(shared.execute(do_nothing)), SubmitErrorKind::Shutdown);
        assert_eq!(refusals(&shared), DROPPED);
    });
}

#[test]
fn a_close_after_the_drop_does_not_change_the_reason() {
    watched(|| {
        let shared = Pool::new().share();
        shared.close(HOUR).unwrap();
        assert_eq!(refusals(&shared), DROPPED);
    });
}

#[test]
fn a_pool_that_was_ended_on_purpose_does_not_blame_the_drop() {
    let endings: [fn(&Pool); 2] = [|pool| pool.shutdown(), |pool| pool.close(HOUR).unwrap()];
    each_case(endings, |end| {
        let pool = Pool::new();
        let shared = pool.share();
        end(&pool);
        drop(pool);
        assert_eq!(refusals(&shared), ["the pool is shut down"; 6]);
    });
}
