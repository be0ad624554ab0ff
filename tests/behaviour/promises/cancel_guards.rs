//! An `on_cancel` callback never outlives its guard, so it cannot affect the thread's next task.

use std::sync::{Arc, Mutex, mpsc};

use ebbpool::Pool;

use super::ways::Signal;
use crate::support::*;

#[test]
fn dropping_a_guard_waits_for_its_callback_on_another_thread() {
    each_case(pairs(Signal::ALL, ["returns", "panics"]), |(signal, ending)| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let (in_callback, armed) = (Gate::new(), Counter::new());
        let (hold, arm) = (in_callback.hold(), armed.bumper());
        let (callback_ends, task_ends) = (log.writer("callback ends"), log.writer("task ends"));
        let task = signal.submit(&pool, move || {
            let _end = OnDrop::new(task_ends);
            let (started, has_started) = mpsc::channel();
            let _guard = ebbpool::on_cancel(move || {
                started.send(()).unwrap();
                hold();
                callback_ends();
            });
            arm();
            has_started.recv().unwrap();
            if ending == "panics" {
                planned_panic::<()>("with a guard");
            }
        });
        until("the guard exists", || armed.get() == 1 || in_callback.arrivals() == 1);
        let shared = pool.share();
        spawn_thread(move || signal.send(&shared, &task));
        in_callback.reached_by(1);
        stays("the task waits for the callback", || log.len() == 0);
        in_callback.open();
        until("both have ended", || log.len() == 2);
        assert_eq!(log.items(), ["callback ends", "task ends"]);
    });
}

#[test]
fn a_callback_can_drop_its_own_guard() {
    each_case([Signal::Cancel, Signal::ShutdownNow], |signal| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let (hold, ended) = (gate.hold(), Counter::new());
        let end = ended.bumper();
        let task = signal.submit(&pool, move || {
            let slot = Arc::new(Mutex::new(None));
            let own = Arc::clone(&slot);
            *slot.lock().unwrap() = Some(ebbpool::on_cancel(move || {
                drop(own.lock().unwrap().take());
                end();
            }));
            hold();
        });
        gate.reached_by(1);
        signal.send(&pool, &task);
        until("the callback ends", || ended.get() == 1);
    });
}
