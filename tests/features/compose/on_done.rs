//! Callbacks on a handle, for code that has no runtime.

use std::sync::mpsc::{self, Receiver};

use ebbpool::{JoinErrorKind, OnFull, Pool, TaskHandle};

use crate::support::*;

fn reported<T: Send + 'static>(handle: TaskHandle<T>) -> Receiver<Result<T, JoinErrorKind>> {
    let (results, inbox) = mpsc::channel();
    handle.on_done(move |result| results.send(result.map_err(|error| error.kind())).unwrap());
    inbox
}

#[test]
fn the_callback_runs_on_the_worker_or_here_if_the_task_has_ended() {
    watched(|| {
        let (pool, gate, log) = (Pool::new(), Gate::new(), Log::new());
        let on_the_worker = |handle: TaskHandle<_>| {
            let log = log.clone();
            handle.on_done(move |worker| log.push(worker.unwrap() == thread_id()));
        };
        on_the_worker(pool.submit(gate.then(thread_id)).unwrap());
        gate.open();
        let ended = pool.submit(thread_id).unwrap();
        pool.wait_idle();
        on_the_worker(ended);
        assert_eq!(log.items(), [true, false]);
    });
}

#[test]
fn the_callback_hears_of_every_way_in_which_a_task_can_fail() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let panicked = reported(pool.submit(panicking::<()>("reported")).unwrap());
        assert_eq!(panicked.recv(), Ok(Err(JoinErrorKind::Panicked)));

        pool.wait_idle();
        let _gate = occupy(&pool, 1);
        let expired = reported(pool.task().expires_in(BRIEF).submit(do_nothing).unwrap());
        assert_eq!(expired.recv(), Ok(Err(JoinErrorKind::Expired)));

        let [evicted, returned] = [(); 2].map(|()| reported(pool.submit(do_nothing).unwrap()));
        assert_eq!(evicted.try_recv(), Ok(Err(JoinErrorKind::Discarded)));
        let _kept = pool.shutdown_now();
        assert_eq!(returned.try_recv(), Ok(Err(JoinErrorKind::Shutdown)));
    });
}

#[test]
fn the_callback_of_a_periodic_task_runs_once_when_the_schedule_ends() {
    watched(|| {
        let (pool, runs) = (Pool::new(), Counter::new());
        let inbox = reported(pool.task().at_fixed_rate(BRIEF / 10, runs.bumper()).unwrap());
        until("it has run three times", || runs.get() >= 3);
        assert!(inbox.try_recv().is_err());
        drop(pool);
        assert!(inbox.iter().eq([Err(JoinErrorKind::Shutdown)]));
    });
}

#[test]
fn a_callback_that_races_with_the_end_of_its_task_runs_exactly_once() {
    watched(|| {
        let (pool, calls) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let tasks = rounds(5000, 100_000);
        for _ in 0..tasks {
            let calls = calls.clone();
            pool.submit(do_nothing).unwrap().on_done(move |_| _ = calls.bump());
        }
        pool.wait_idle();
        assert_eq!(calls.get(), tasks);
    });
}

#[test]
fn a_blocked_callback_keeps_its_thread_busy_and_no_task_waiting() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let hold = gate.hold();
        pool.pause();
        pool.submit(do_nothing).unwrap().on_done(move |_| hold());
        pool.resume();
        gate.reached_by(1);
        still_works(&pool);
        assert!(!pool.wait_idle_timeout(BRIEF));
    });
}

#[test]
fn a_callback_that_panics_harms_neither_the_worker_nor_the_caller() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        pool.submit(gate.hold()).unwrap().on_done(|_| planned_panic("callback"));
        gate.open();
        let ended = pool.submit(do_nothing).unwrap();
        pool.wait_idle();
        ended.on_done(|_| planned_panic("callback"));
        assert_eq!(times_reported("callback"), 2);
        still_works(&pool);
    });
}

#[test]
fn a_chain_of_callbacks_finishes_on_a_full_pool_that_is_being_dropped() {
    fn link(pool: ebbpool::SharedPool, links: Counter) {
        if links.bump() < 10_000 {
            pool.submit(do_nothing).unwrap().on_done(move |_| link(pool, links));
        }
    }
    watched(|| {
        let (pool, links) = (Pool::cached(1).build().unwrap(), Counter::new());
        let (shared, counter) = (pool.share(), links.clone());
        pool.execute(move || link(shared, counter)).unwrap();
        drop(pool);
        assert_eq!(links.get(), 10_000);
    });
}
