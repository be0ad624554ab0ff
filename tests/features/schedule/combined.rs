//! Every combination of a task's options keeps the promises of a plain task.

use std::time::Duration;

use ebbpool::{
    CancelOutcome, Job, JoinErrorKind, Pool, Priority, SharedPool, TaskBuilder, TaskHandle,
};

use crate::support::*;

const COMBINATIONS: usize = 32;

/// Each bit of `options` turns one on. None of them keeps the task from running soon.
fn task(pool: &SharedPool, options: usize) -> TaskBuilder<'_> {
    let settings: [fn(TaskBuilder) -> TaskBuilder; 5] = [
        |task| task.priority(Priority::Low),
        |task| task.key("shared"),
        |task| task.delay(Duration::ZERO),
        |task| task.expires_in(HOUR),
        |task| task.timeout(HOUR),
    ];
    let chosen = (0..).zip(settings).filter(|(bit, _)| options >> bit & 1 == 1);
    chosen.fold(pool.task().name(options.to_string()), |task, (_, set)| set(task))
}

fn submit_each<F>(pool: &SharedPool, closure: impl Fn() -> F) -> Vec<TaskHandle<()>>
where
    F: FnOnce() + Send + 'static,
{
    (0..COMBINATIONS).map(|options| task(pool, options).submit(closure()).unwrap()).collect()
}

fn paused_pool() -> Pool {
    let pool = Pool::fixed(2).build().unwrap();
    pool.pause();
    pool
}

#[test]
fn each_runs_once_on_every_shape_of_pool() {
    watched(|| {
        for builder in every_shape() {
            let (pool, ran) = (builder.build().unwrap(), Counter::new());
            submit_each(&pool, || ran.bumper()).into_iter().for_each(|it| it.join().unwrap());
            assert_eq!(ran.get(), COMBINATIONS);
            assert_eq!(totals(&pool), Totals { completed: COMBINATIONS as u64, ..NONE });
        }
    });
}

#[test]
fn each_can_be_joined_by_the_only_worker() {
    watched(|| {
        let pool = Pool::cached(1).build().unwrap();
        let (shared, ran) = (pool.share(), Counter::new());
        let outer = pool.submit(move || {
            let handles = submit_each(&shared, || ran.bumper());
            handles.into_iter().rev().for_each(|handle| handle.join().unwrap());
            ran.get()
        });
        assert_eq!(outer.unwrap().join().unwrap(), COMBINATIONS);
    });
}

#[test]
fn each_can_be_cancelled_and_leaves_nothing_behind() {
    watched(|| {
        let (pool, dropped) = (paused_pool(), Counter::new());
        for handle in submit_each(&pool, || task_with_destructor(dropped.bumper())) {
            assert_eq!(handle.cancel(), CancelOutcome::Removed);
            assert_eq!(failure(handle.join()), JoinErrorKind::Cancelled);
        }
        assert_eq!((pool.stats().queued, pool.stats().delayed), (0, 0));
        assert_eq!(dropped.get(), COMBINATIONS);
        assert!(pool.wait_idle_timeout(Duration::ZERO));
    });
}

#[test]
fn each_comes_back_from_shutdown_now_and_can_still_run() {
    watched(|| {
        let (pool, ran) = (paused_pool(), Counter::new());
        let handles = submit_each(&pool, || ran.bumper());
        let jobs = pool.shutdown_now();
        pool.wait_terminated();
        assert!(handles.into_iter().all(|it| failure(it.join()) == JoinErrorKind::Shutdown));
        let mut names: Vec<usize> =
            jobs.iter().map(|job| job.name().unwrap().parse().unwrap()).collect();
        names.sort_unstable();
        assert!(names.into_iter().eq(0..COMBINATIONS));
        jobs.into_iter().for_each(Job::run);
        assert_eq!(ran.get(), COMBINATIONS);
    });
}

#[test]
fn each_is_finished_by_a_drop_and_handed_back_after_it() {
    watched(|| {
        let (pool, ran) = (paused_pool(), Counter::new());
        let shared = pool.share();
        submit_each(&pool, || ran.bumper());
        drop(pool);
        assert_eq!(ran.get(), COMBINATIONS);
        for options in 0..COMBINATIONS {
            let refused = task(&shared, options).submit(move || options).unwrap_err();
            assert_eq!(refused.into_inner()(), options);
        }
    });
}

#[test]
fn each_is_accounted_for_when_a_shutdown_races_with_it_under_every_policy() {
    watched(|| {
        let ways: [fn(&Pool); 2] = [|pool| pool.shutdown(), |pool| drop(pool.shutdown_now())];
        for close in ways {
            for (_, pool) in every_shape_and_policy() {
                let (ran, dropped) = (Counter::new(), Counter::new());
                let submit = |options| {
                    let (run, capture) = (ran.bumper(), OnDrop::new(dropped.bumper()));
                    task(&pool, options).submit(move || (run(), drop(capture)).0).ok()
                };
                let handles = race(2, |_| {
                    let handles: Vec<_> = (0..COMBINATIONS).flat_map(submit).collect();
                    close(&pool);
                    handles
                });
                pool.wait_terminated();
                assert!(handles.iter().flatten().all(|handle| handle.is_finished()));
                let succeeded = handles.iter().flatten().filter(|handle| handle.wait().is_ok());
                assert_eq!((ran.get(), dropped.get()), (succeeded.count(), 2 * COMBINATIONS));
            }
        }
    });
}
