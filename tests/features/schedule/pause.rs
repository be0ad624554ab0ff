//! A pool that accepts tasks and starts none.

use std::thread;
use std::time::Duration;

use ebbpool::{JoinErrorKind, OnFull, Pool, Priority, Queue, SubmitErrorKind};

use super::{TICK, let_pass};
use crate::support::*;

#[test]
fn a_paused_pool_of_any_shape_accepts_a_task_and_starts_it_on_resume() {
    watched(|| {
        for earlier_tasks in [0, 3] {
            let pools = every_shape().map(|builder| builder.build().unwrap());
            let ran = Counter::new();
            for pool in &pools {
                (0..earlier_tasks).for_each(|_| still_works(pool));
                pool.pause();
                pool.try_execute(ran.bumper()).unwrap();
                assert!(pool.is_paused() && !pool.wait_idle_timeout(Duration::ZERO));
            }
            stays("none starts", || ran.get() == 0);
            pools.iter().for_each(|pool| pool.resume());
            until("all run", || ran.get() == pools.len());
        }
    });
}

#[test]
fn a_running_task_goes_on_and_its_thread_takes_no_other() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let running = pool.submit(gate.then(ebbpool::is_cancelled)).unwrap();
        let queued = pool.submit(do_nothing).unwrap();
        gate.reached_by(1);
        pool.pause();
        gate.open();
        assert!(!running.join().unwrap());
        assert!(queued.wait_timeout(BRIEF).is_none());
    });
}

#[test]
fn one_resume_ends_any_number_of_pauses_and_the_order_is_kept() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        pool.resume();
        (0..3).for_each(|_| pool.pause());
        (1..4).for_each(|n| pool.execute(log.writer(n)).unwrap());
        pool.task().priority(Priority::High).execute(log.writer(0)).unwrap();
        pool.share().resume();
        pool.wait_idle();
        assert_eq!((pool.is_paused(), log.items()), (false, vec![0, 1, 2, 3]));
    });
}

#[test]
fn resume_puts_every_thread_to_work() {
    watched(|| {
        for builder in [Pool::fixed(3), Pool::cached(3)] {
            let (pool, gate) = (builder.build().unwrap(), Gate::new());
            pool.pause();
            (0..3).for_each(|_| pool.try_execute(gate.hold()).unwrap());
            pool.resume();
            gate.reached_by(3);
        }
    });
}

#[test]
fn a_paused_pool_is_still_bounded() {
    watched(|| {
        for (builder, room) in [(sized(1, 4, Queue::Bounded(2)), 2), (Pool::cached(3), 3)] {
            let pool = builder.on_full(OnFull::Reject).build().unwrap();
            pool.pause();
            (0..room).for_each(|_| pool.execute(do_nothing).unwrap());
            assert_eq!(refusal(pool.execute(do_nothing)), SubmitErrorKind::Full);
        }
    });
}

#[test]
fn a_submitter_to_a_full_paused_pool_waits_and_does_not_run_the_task() {
    watched(|| {
        for policy in [OnFull::Block, OnFull::CallerRuns] {
            let (pool, ran) = (tiny(policy).build().unwrap(), Counter::new());
            pool.pause();
            pool.execute(ran.bumper()).unwrap();
            let (shared, task) = (pool.share(), ran.bumper());
            let submitter = spawn_thread(move || shared.execute(task).unwrap());
            until("it waits", || pool.stats().blocked == 1);
            assert_eq!(ran.get(), 0);
            pool.resume();
            submitter.join().unwrap();
            pool.wait_idle();
            assert_eq!(ran.get(), 2);
        }
    });
}

#[test]
fn shutdown_and_drop_resume_the_pool() {
    watched(|| {
        for shuts_down in [false, true] {
            for builder in every_shape() {
                let pool = builder.build().unwrap();
                pool.pause();
                let handle = pool.submit(returning(7)).unwrap();
                if shuts_down {
                    pool.shutdown();
                    pool.pause();
                    pool.wait_terminated();
                }
                drop(pool);
                assert_eq!(handle.join().unwrap(), 7);
            }
        }
    });
}

#[test]
fn a_task_cannot_pause_a_pool_that_is_being_dropped() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let shared = pool.share();
        pool.pause();
        pool.execute(move || shared.pause()).unwrap();
        let last = pool.submit(returning(7)).unwrap();
        drop(pool);
        assert_eq!(last.join().unwrap(), 7);
    });
}

#[test]
fn cancel_and_shutdown_now_work_while_paused() {
    watched(|| {
        let pool = Pool::new();
        pool.pause();
        let handles = [(); 2].map(|()| pool.submit(do_nothing).unwrap());
        handles[0].cancel();
        assert_eq!(pool.shutdown_now().len(), 1);
        pool.wait_terminated();
        let kinds = handles.map(|handle| failure(handle.join()));
        assert_eq!(kinds, [JoinErrorKind::Cancelled, JoinErrorKind::Shutdown]);
    });
}

#[test]
fn timers_that_fall_due_wait_for_the_resume() {
    watched(|| {
        let (pool, ran) = (Pool::new(), Counter::new());
        pool.pause();
        pool.task().delay(TICK).execute(ran.bumper()).unwrap();
        _ = pool.task().with_fixed_delay(HOUR, ran.bumper()).unwrap();
        let_pass(&pool, TICK);
        stays("none starts", || ran.get() == 0);
        pool.resume();
        until("both run", || ran.get() == 2);
    });
}

#[test]
fn a_joining_worker_starts_nothing_until_the_resume() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let shared = pool.share();
        let joining = move || {
            shared.pause();
            shared.submit(returning(7)).unwrap().join()
        };
        let outer = pool.submit(joining).unwrap();
        until("the child is queued", || pool.is_paused() && pool.stats().queued == 1);
        assert!(outer.wait_timeout(BRIEF).is_none());
        pool.resume();
        assert_eq!(outer.join().unwrap().unwrap(), 7);
    });
}

#[test]
fn resizing_and_ebbing_while_paused_start_and_strand_nothing() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        pool.pause();
        let handle = pool.submit(returning(7)).unwrap();
        pool.resize(3, 3).unwrap();
        pool.prestart();
        assert!(handle.wait_timeout(BRIEF).is_none());
        pool.set_core_timeout(true);
        pool.set_keep_alive(Duration::ZERO);
        until("the threads retire", || pool.stats().threads == 0);
        pool.resume();
        assert_eq!(handle.join().unwrap(), 7);
    });
}

#[test]
fn pausing_and_resuming_under_load_loses_no_task() {
    each_case(every_shape(), |builder| {
        let (pool, ran) = (builder.build().unwrap(), Counter::new());
        race(3, |racer| {
            for n in 0..300 {
                match racer {
                    0 => pool.execute(ran.bumper()).unwrap(),
                    1 => pool.task().key(n % 3).execute(ran.bumper()).unwrap(),
                    _ => {
                        pool.pause();
                        thread::yield_now();
                        pool.resume();
                    }
                }
            }
        });
        pool.wait_idle();
        assert_eq!(ran.get(), 600);
    });
}

#[test]
fn a_joining_worker_hears_of_the_resume_though_another_thread_has_retired() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        pool.prestart();
        let shared = pool.share();
        let parent = pool.submit(move || {
            shared.pause();
            shared.submit(returning(7)).unwrap().join().unwrap()
        });
        until("the child is queued", || pool.is_paused() && pool.stats().queued == 1);
        stays("the child waits", || pool.stats().queued == 1);
        pool.resize(1, 1).unwrap();
        settles_at(&pool, 1);
        pool.resume();
        assert_eq!(parent.unwrap().join().unwrap(), 7);
    });
}

#[test]
fn a_pause_stops_a_thread_in_the_middle_of_a_flood() {
    watched(|| {
        let (pool, ran) = (Pool::single().build().unwrap(), Counter::new());
        let (before, shared) = (occupy(&pool, 1), pool.share());
        (0..10).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.execute(move || shared.pause()).unwrap();
        pool.execute(ran.bumper()).unwrap();
        before.open();
        until("the thread stops", || pool.is_paused() && pool.stats().active == 0);
        assert_eq!(ran.get(), 0);
    });
}

#[test]
fn waiting_for_a_paused_pool_with_no_thread_does_not_make_the_waiter_a_worker() {
    watched(|| {
        let starts = Counter::new();
        let pool = Pool::single().on_thread_start(starts.bumper()).build().unwrap();
        pool.pause();
        pool.execute(do_nothing).unwrap();
        let shared = pool.share();
        let waiter = blocked(move || shared.wait_idle());
        assert_eq!(starts.get(), 0);
        pool.resume();
        waiter.join().unwrap();
    });
}
