//! What a library needs: `spawn`, the global pool and `detach`.

use std::io;

use ebbpool::{JoinErrorKind, OnFull, Pool, RunError, State};

use crate::support::*;

#[test]
fn spawn_neither_blocks_nor_runs_the_task_on_the_caller() {
    each_case([OnFull::Block, OnFull::CallerRuns], |policy| {
        let pool = tiny(policy).build().unwrap();
        let gate = fill(&pool);
        let handles = [pool.spawn(thread_id), pool.task().key("a").spawn(thread_id)];
        assert!(!handles.iter().any(|handle| handle.is_finished()));
        gate.open();
        handles.into_iter().for_each(|handle| assert_ne!(handle.join().unwrap(), thread_id()));
    });
}

#[test]
fn a_refusal_comes_through_the_handle_with_its_cause() {
    watched(|| {
        let (pool, dropped) = (tiny(OnFull::Reject).build().unwrap(), Counter::new());
        let gate = fill(&pool);
        let refused = pool.spawn(task_with_destructor(dropped.bumper()));
        assert!(refused.is_finished() && dropped.get() == 1);
        let error = refused.join().unwrap_err();
        assert_eq!((error.kind(), pool.stats().rejected), (JoinErrorKind::Full, 1));
        assert_eq!(io::Error::from(error).kind(), io::ErrorKind::ResourceBusy);
        let error = io::Error::from(pool.execute(do_nothing).unwrap_err());
        assert_eq!(
            (error.kind(), &*error.to_string()),
            (io::ErrorKind::ResourceBusy, "the pool is full")
        );

        gate.open();
        let shared = pool.share();
        drop(pool);
        let error = shared.task().spawn(do_nothing).join().unwrap_err();
        assert_eq!(error.kind(), JoinErrorKind::Shutdown);
        assert_eq!(
            error.to_string(),
            RunError::from(shared.execute(do_nothing).unwrap_err()).to_string()
        );
    });
}

#[test]
fn dropping_the_handle_cancels_nothing() {
    watched(|| {
        let (pool, ran) = (tiny(OnFull::Block).build().unwrap(), Counter::new());
        let gate = fill(&pool);
        (0..100).for_each(|_| drop(pool.spawn(ran.bumper())));
        gate.open();
        drop(pool);
        assert_eq!(ran.get(), 100);
    });
}

#[test]
fn a_detached_pool_refuses_at_once_and_finishes_by_itself() {
    watched(|| {
        let (pool, ran) = (Pool::single().build().unwrap(), Counter::new());
        let (gate, shared) = (occupy(&pool, 1), pool.share());
        pool.pause();
        pool.execute(ran.bumper()).unwrap();
        pool.task().delay(BRIEF).execute(ran.bumper()).unwrap();
        pool.detach();
        assert!(shared.execute(do_nothing).is_err());
        gate.open();
        until("it has terminated", || shared.state() == State::Terminated);
        assert_eq!(ran.get(), 2);
    });
}

#[test]
fn the_default_global_pool_starts_a_thread_for_each_task_and_stays_the_global_one() {
    in_child(|| {
        let gate = Gate::new();
        let handles: Vec<_> = (0..50).map(|_| ebbpool::spawn(gate.hold())).collect();
        gate.reached_by(50);
        let error = Pool::single().build_global().unwrap_err();
        assert!(error.to_string().contains("global pool already"), "{error}");
        gate.open();
        handles.into_iter().for_each(|handle| handle.join().unwrap());
        assert_eq!(ebbpool::spawn(returning(7)).join().unwrap(), 7);
    });
}

#[test]
fn a_program_sizes_and_ends_the_global_pool() {
    in_child(|| {
        assert!(Pool::fixed(0).build_global().is_err());
        let pool = Pool::single().name("mine").build_global().unwrap();
        assert_eq!(ebbpool::spawn(thread_name).join().unwrap(), "mine-1");
        assert!(Pool::single().build_global().is_err());
        drop(pool);
        assert_eq!(failure(ebbpool::spawn(do_nothing).join()), JoinErrorKind::Shutdown);
    });
}

#[test]
fn the_public_types_may_cross_a_catch_unwind() {
    use ebbpool::*;
    fn is_safe<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    let checks: &[fn()] = &[
        is_safe::<(Pool, SharedPool, Builder, TaskBuilder, Config, OnFull, Snapshot, Stats, Inline)>,
        is_safe::<(TaskHandle<u8>, CancelOnDrop<u8>, Group<u8>, Scope, WorkerLocal<u8, u8>)>,
        is_safe::<(JoinError, RunError, SubmitError<u8>, ConfigError, Unfinished, AllFailed<u8>)>,
    ];
    _ = checks;
    let (pool, local) = (Pool::new(), WorkerLocal::new(|| Ok::<_, ()>(7)));
    let read = std::panic::catch_unwind(|| pool.spawn(move || local.with(|n| Ok(*n))).join());
    assert_eq!(read.unwrap().unwrap(), Ok(7));
}
