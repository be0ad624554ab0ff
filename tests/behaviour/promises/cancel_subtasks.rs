//! The subtasks of a scope, map, group or invoke get the cancel signal of the task that started them.

use std::sync::mpsc;

use ebbpool::{Pool, is_cancelled};

use super::ways::{Signal, Way};
use crate::support::*;

fn two_pools() -> [Pool; 2] {
    [(); 2].map(|()| Pool::fixed(4).build().unwrap())
}

/// A task that counts its start, and then returns whether it gets the signal.
fn sleeper(started: &Counter) -> impl Fn() -> bool + Clone + Send + Sync + use<> {
    let start = started.bumper();
    move || {
        start();
        gets_signal()
    }
}

#[test]
fn running_subtasks_wake_when_their_parent_is_signalled() {
    let cases = pairs(pairs(Way::all(), Signal::ALL), ["same pool", "other pool"]);
    each_case(cases, |((way, signal), place)| {
        let ([pool, other], started) = (two_pools(), Counter::new());
        let target = if place == "same pool" { pool.share() } else { other.share() };
        let subtask = sleeper(&started);
        let parent = signal.submit(&pool, move || way.run_many(&target, 2, subtask));
        until("both subtasks start", || started.get() == 2);
        signal.send(&pool, &parent);
        assert_eq!(parent.join().unwrap(), [true, true]);
    });
}

#[test]
fn the_signal_passes_through_several_pools_to_an_on_cancel_callback() {
    each_case(pairs(Way::all(), Signal::ALL), |(way, signal)| {
        let ([first, second], [third, _]) = (two_pools(), two_pools());
        let armed = Counter::new();
        let arm = armed.bumper();
        let leaf = move || {
            let (call, called) = mpsc::channel();
            let _guard = ebbpool::on_cancel(move || _ = call.send(()));
            arm();
            called.recv_timeout(PATIENCE).is_ok()
        };
        let (middle, last) = (second.share(), third.share());
        let child = move || way.run(&last, leaf.clone());
        let parent = signal.submit(&first, move || way.run(&middle, child));
        until("the guard exists", || armed.get() == 1);
        signal.send(&first, &parent);
        assert_eq!(parent.join().unwrap(), Some(Some(true)));
    });
}

#[test]
fn a_queued_subtask_still_runs_and_is_cancelled_from_its_first_line() {
    each_case(pairs(Way::all(), Signal::ALL), |(way, signal)| {
        let ([pool, other], signalled) = (two_pools(), Counter::new());
        other.pause();
        let (target, on_signal) = (other.share(), signalled.bumper());
        let parent = signal.submit(&pool, move || {
            let _guard = ebbpool::on_cancel(on_signal);
            way.run_many(&target, 2, is_cancelled)
        });
        until("both subtasks are queued", || other.stats().queued == 2);
        signal.send(&pool, &parent);
        until("the parent has the signal", || signalled.get() == 1);
        other.resume();
        assert_eq!(parent.join().unwrap(), [true, true]);
    });
}

#[test]
fn a_subtask_of_a_task_that_is_already_signalled_is_cancelled_from_its_first_line() {
    each_case(pairs(Way::all(), [Signal::Cancel, Signal::Timeout]), |(way, signal)| {
        let (pool, started) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let (shared, wait) = (pool.share(), sleeper(&started));
        let parent = signal.submit(&pool, move || (wait(), way.run(&shared, is_cancelled)));
        until("the parent starts", || started.get() == 1);
        signal.send(&pool, &parent);
        assert_eq!(parent.join().unwrap(), (true, Some(true)));
    });
}

#[test]
fn a_task_from_a_bare_execute_or_submit_does_not_get_the_signal() {
    // With one thread, the parent runs the task as it joins it.
    each_case(pairs([1, 2], [Signal::Cancel, Signal::Timeout]), |(threads, signal)| {
        let pool = Pool::fixed(threads).build().unwrap();
        let (started, seen) = (Counter::new(), Log::new());
        let (shared, wait, look) = (pool.share(), sleeper(&started), seen.recorder(is_cancelled));
        let parent = signal.submit(&pool, move || {
            assert!(wait());
            shared.execute(look).unwrap();
            let inner = shared.share();
            let bare = shared.submit(move || (is_cancelled(), Way::Map.run(&inner, is_cancelled)));
            bare.unwrap().join().unwrap()
        });
        until("the parent starts", || started.get() == 1);
        signal.send(&pool, &parent);
        assert_eq!(parent.join().unwrap(), (false, Some(false)));
        pool.wait_idle();
        assert_eq!(seen.items(), [false]);
    });
}

#[test]
fn cancelling_a_subtask_signals_neither_its_parent_nor_the_other_subtasks() {
    watched(|| {
        let (pool, started) = (Pool::fixed(3).build().unwrap(), Counter::new());
        let shared = pool.share();
        let parent = pool.submit(move || {
            shared.scope(|scope| {
                let gate = Gate::new();
                let other = scope.submit(gate.then(is_cancelled)).unwrap();
                let cancelled = scope.submit(sleeper(&started)).unwrap();
                until("the subtask starts", || started.get() == 1);
                cancelled.cancel();
                gate.open();
                [cancelled.join().unwrap(), other.join().unwrap(), is_cancelled()]
            })
        });
        assert_eq!(parent.unwrap().join().unwrap(), [true, false, false]);
    });
}

#[test]
fn the_timeout_of_a_periodic_task_reaches_the_subtasks_of_each_run() {
    watched(|| {
        let ([pool, other], seen) = (two_pools(), Log::new());
        let target = other.share();
        let run = seen.recorder(move || Way::Map.run(&target, gets_signal));
        let periodic = pool.task().timeout(BRIEF).with_fixed_delay(BRIEF, run).unwrap();
        until("it has run twice", || seen.len() >= 2);
        periodic.cancel();
        assert_eq!(seen.items()[..2], [Some(true); 2]);
    });
}

#[test]
fn a_subtask_that_shutdown_now_hands_back_is_a_task_of_its_own() {
    watched(|| {
        let (pool, gate, seen) = (Pool::single().build().unwrap(), Gate::new(), Log::new());
        let (shared, hold, look) = (pool.share(), gate.hold(), seen.recorder(is_cancelled));
        pool.execute(move || {
            let mut group = shared.group();
            group.submit(look).unwrap();
            hold();
        })
        .unwrap();
        gate.reached_by(1);
        pool.shutdown_now().into_iter().for_each(ebbpool::Job::run);
        assert_eq!(seen.items(), [false]);
    });
}
