//! The signal for a task that has run for too long.

use std::sync::mpsc;
use std::time::Duration;

use ebbpool::{Cancelled, Job, OnFull, Pool, is_cancelled, on_cancel, sleep};

use super::{TICK, let_pass};
use crate::support::*;

#[test]
fn a_slow_task_is_signalled_and_its_handle_gives_what_it_returned() {
    watched(|| {
        for builder in every_shape() {
            let pool = builder.build().unwrap();
            for limit in [Duration::ZERO, 3 * TICK] {
                let run = |limit| pool.task().timeout(limit).submit(|| sleep(HOUR)).unwrap().join();
                assert_eq!(lasting(limit, run).unwrap(), Err(Cancelled));
            }
            assert_eq!(totals(&pool), Totals { completed: 2, ..NONE });
        }
    });
}

#[test]
fn a_timeout_runs_the_on_cancel_callback() {
    watched(|| {
        let pool = Pool::new();
        let reader = pool.task().timeout(TICK).submit(|| {
            let (sender, inbox) = mpsc::channel();
            let _guard = on_cancel(move || sender.send("stop").unwrap());
            (inbox.recv(), is_cancelled())
        });
        assert_eq!(reader.unwrap().join().unwrap(), (Ok("stop"), true));
    });
}

#[test]
fn the_time_in_the_queue_does_not_count() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        let handle = pool.task().timeout(BRIEF).submit(|| sleep(HOUR)).unwrap();
        let_pass(&pool, BRIEF);
        let result = lasting(BRIEF, |_| {
            gate.open();
            handle.join()
        });
        assert_eq!(result.unwrap(), Err(Cancelled));
    });
}

#[test]
fn a_distant_timeout_neither_signals_nor_delays_the_drop() {
    watched(|| {
        let pool = Pool::new();
        let submit = |limit| pool.task().timeout(limit).submit(|| sleep(TICK)).unwrap();
        let handles = [HOUR, Duration::MAX].map(submit);
        drop(pool);
        assert_eq!(handles.map(|handle| handle.join().unwrap()), [Ok(()); 2]);
    });
}

#[test]
fn the_signal_never_reaches_the_next_task_of_the_thread() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        for micros in 0..100 {
            pool.task().timeout(Duration::from_micros(micros)).execute(do_nothing).unwrap();
            assert_eq!(pool.submit(|| sleep(TICK / 10)).unwrap().join().unwrap(), Ok(()));
        }
    });
}

#[test]
fn the_timeout_of_a_joined_child_does_not_reach_its_parent() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let shared = pool.share();
        let parent = pool.submit(move || {
            let child = shared.task().timeout(TICK).submit(|| sleep(HOUR)).unwrap();
            (child.join().unwrap(), is_cancelled())
        });
        assert_eq!(parent.unwrap().join().unwrap(), (Err(Cancelled), false));
    });
}

#[test]
fn a_task_that_runs_outside_a_full_pool_times_out_too() {
    watched(|| {
        for policy in [OnFull::CallerRuns, OnFull::custom(Job::run)] {
            let pool = tiny(policy).build().unwrap();
            let _gate = fill(&pool);
            let handle = pool.task().timeout(TICK).submit(|| sleep(HOUR)).unwrap();
            assert_eq!(handle.join().unwrap(), Err(Cancelled));
            assert!(!is_cancelled());
        }
    });
}

#[test]
fn a_timeout_ends_the_task_that_a_drop_waits_for() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        pool.pause();
        let handles = [(); 2].map(|()| pool.task().timeout(TICK).submit(|| sleep(HOUR)).unwrap());
        drop(pool);
        assert_eq!(handles.map(|handle| handle.join().unwrap()), [Err(Cancelled); 2]);
    });
}

#[test]
fn a_task_on_its_caller_is_timed_out_even_after_the_pool_has_ended() {
    watched(|| {
        let pool = tiny(OnFull::CallerRuns).build().unwrap();
        let (full, shared) = (fill(&pool), pool.share());
        let task = move || {
            shared.shutdown();
            full.open();
            shared.wait_terminated();
            sleep(HOUR)
        };
        let handle = pool.task().timeout(20 * TICK).submit(task).unwrap();
        assert_eq!(handle.join().unwrap(), Err(Cancelled));
    });
}
