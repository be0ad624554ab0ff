//! A slow or failing thread start, or a slow hook, holds up nobody else.

use std::{io, thread};

use ebbpool::{Builder, Pool, Queue, SubmitErrorKind};

use crate::support::*;

/// Its thread start of that number, counted from 1, waits at the gate, and then may fail.
fn stalling(builder: Builder, start: usize, gate: &Gate, fails: bool) -> Pool {
    let hold = gate.hold();
    let factory = move |worker: ebbpool::Worker| {
        if worker.name() == format!("ebbpool-{start}") {
            hold();
            if fails {
                return Err(io::Error::other("no thread"));
            }
        }
        thread::Builder::new().spawn(|| worker.run())
    };
    builder.thread_factory(factory).build().unwrap()
}

fn submitter(pool: &Pool, blocked: usize) -> thread::JoinHandle<i32> {
    let shared = pool.share();
    let thread = spawn_thread(move || shared.submit(returning(7)).unwrap().join().unwrap());
    until("it is in line", || pool.stats().blocked == blocked);
    thread
}

#[test]
fn a_waiter_whose_thread_is_slow_to_start_lets_the_next_go() {
    watched(|| {
        let factory = Gate::new();
        let pool = stalling(Pool::cached(1), 2, &factory, false);
        let busy = occupy(&pool, 1);
        let (first, second) = (submitter(&pool, 1), submitter(&pool, 2));
        pool.resize(0, 8).unwrap();
        factory.reached_by(1);
        // Both have room at once, so either may have got the slow thread.
        until("one has its result", || first.is_finished() || second.is_finished());
        factory.open();
        assert_eq!([first, second].map(|submitter| submitter.join().unwrap()), [7, 7]);
        busy.open();
    });
}

#[test]
fn the_room_that_a_failed_start_gives_up_goes_to_a_waiter() {
    watched(|| {
        let factory = Gate::new();
        let pool = stalling(Pool::cached(2), 2, &factory, true);
        let busy = occupy(&pool, 1);
        let shared = pool.share();
        let unlucky = spawn_thread(move || refusal(shared.try_execute(do_nothing)));
        factory.reached_by(1);
        // Its task keeps the new thread busy, or the first submit might still be given that.
        let (shared, hold) = (pool.share(), busy.hold());
        let waiter = spawn_thread(move || shared.execute(hold).unwrap());
        until("it is in line", || pool.stats().blocked == 1);
        factory.open();
        assert_eq!(unlucky.join().unwrap(), SubmitErrorKind::Full);
        waiter.join().unwrap();
        busy.reached_by(2);
        busy.open();
    });
}

#[test]
fn a_pause_during_a_thread_start_does_not_overfill_the_queue() {
    watched(|| {
        let factory = Gate::new();
        let pool = stalling(sized(1, 2, Queue::Bounded(1)), 2, &factory, false);
        let busy = occupy(&pool, 1);
        pool.execute(do_nothing).unwrap();
        let shared = pool.share();
        let late = spawn_thread(move || refusal(shared.try_execute(do_nothing)));
        factory.reached_by(1);
        pool.pause();
        factory.open();
        assert_eq!(late.join().unwrap(), SubmitErrorKind::Full);
        assert_eq!(pool.stats().queued, 1);
        busy.open();
    });
}

#[test]
fn a_key_that_is_taken_during_a_thread_start_does_not_overfill_a_hand_off() {
    watched(|| {
        let (factory, running) = (Gate::new(), Gate::new());
        let pool = stalling(Pool::cached(8), 1, &factory, false);
        let shared = pool.share();
        let late = spawn_thread(move || refusal(shared.task().key(1).try_execute(do_nothing)));
        factory.reached_by(1);
        pool.task().key(1).try_execute(running.hold()).unwrap();
        factory.open();
        assert_eq!(late.join().unwrap(), SubmitErrorKind::Full);
        assert_eq!(pool.stats().queued, 0);
        running.open();
    });
}

#[test]
fn an_idle_hook_may_wait_for_the_termination_that_its_own_thread_must_finish() {
    watched(|| {
        let returned = Counter::new();
        let bump = returned.bumper();
        let pool = OwnPool::build(|own| {
            Pool::single().on_idle(move || {
                own.get().wait_terminated();
                bump();
            })
        });
        pool.pause();
        pool.execute(do_nothing).unwrap();
        assert_eq!(pool.shutdown_now().len(), 1);
        assert_eq!((returned.get(), pool.state()), (1, ebbpool::State::Terminated));
    });
}

#[test]
fn a_new_thread_that_an_earlier_task_needs_makes_no_room_for_a_later_one() {
    watched(|| {
        let (factory, running) = (Gate::new(), Gate::new());
        let pool = stalling(Pool::cached(1), 1, &factory, false);
        let shared = pool.share();
        let late = spawn_thread(move || refusal(shared.try_execute(do_nothing)));
        factory.reached_by(1);
        pool.task().delay(std::time::Duration::ZERO).execute(running.hold()).unwrap();
        factory.open();
        assert_eq!(late.join().unwrap(), SubmitErrorKind::Full);
        running.open();
    });
}

#[test]
fn a_task_does_not_wait_for_a_start_hook_while_another_worker_is_idle() {
    each_case(["is idle", "becomes idle"], |first_worker| {
        let hook = Gate::new();
        let hold = hook.hold();
        let is_later_thread = || thread_name() != "ebbpool-1";
        let builder = Pool::fixed(4).on_thread_start(move || _ = is_later_thread().then(&hold));
        let (pool, hook) = (builder.build().unwrap(), hook);
        let busy = occupy(&pool, 1);
        if first_worker == "is idle" {
            busy.open();
            pool.wait_idle();
        }
        let handle = pool.submit(thread_name).unwrap();
        hook.reached_by(1);
        busy.open();
        until("the task has run", || handle.is_finished());
        assert_eq!((handle.join().unwrap().as_str(), pool.stats().threads), ("ebbpool-1", 2));
    });
}
