//! `CancelOnDrop`.

use ebbpool::{CancelOnDrop, CancelOutcome, JoinErrorKind, Pool, TaskHandle};
use futures_executor::block_on;

use crate::support::*;

#[test]
fn the_drop_removes_a_queued_task() {
    watched(|| {
        let (pool, runs) = (Pool::single().build().unwrap(), Counter::new());
        let gate = occupy(&pool, 1);
        drop(pool.submit(runs.bumper()).unwrap().cancel_on_drop());
        gate.open();
        pool.wait_idle();
        assert_eq!((runs.get(), pool.stats().cancelled), (0, 1));
    });
}

#[test]
fn the_drop_signals_a_running_task_and_does_not_wait() {
    let endings: [fn(CancelOnDrop<()>); 3] = [
        drop,
        |guard| drop(Polled::pending(guard)),
        |guard| _ = panic_of(|| (guard, planned_panic::<()>("owner"))),
    ];
    each_case(endings, |end| {
        let (pool, gate, signals) = (Pool::new(), Gate::new(), Log::new());
        let guard = pool.submit(signals.recorder(awaiting_signal(&gate))).unwrap().cancel_on_drop();
        gate.reached_by(1);
        end(guard);
        gate.open();
        pool.wait_idle();
        assert_eq!(signals.items(), [true]);
    });
}

#[test]
fn the_drop_stops_a_periodic_task() {
    watched(|| {
        let (pool, drops) = (Pool::new(), Counter::new());
        let capture = OnDrop::new(drops.bumper());
        let ticks = pool.task().at_fixed_rate(BRIEF, move || _ = std::hint::black_box(&capture));
        drop(ticks.unwrap().cancel_on_drop());
        until("the task is dropped", || drops.get() == 1);
    });
}

#[test]
fn joining_awaiting_and_turning_back_cancel_nothing() {
    let takers: [fn(CancelOnDrop<bool>) -> bool; 4] = [
        |guard| guard.join().unwrap(),
        |guard| block_on(guard).unwrap(),
        |guard| guard.into_handle().join().unwrap(),
        |guard| TaskHandle::from(guard).join().unwrap(),
    ];
    each_case(takers, |take| {
        let pool = Pool::single().build().unwrap();
        let gate = occupy(&pool, 1);
        let guard = pool.submit(ebbpool::is_cancelled).unwrap().cancel_on_drop();
        let taker = blocked(move || take(guard));
        gate.open();
        assert!(!taker.join().unwrap());
    });
}

#[test]
fn it_has_the_methods_of_the_handle() {
    watched(|| {
        let guard_of =
            |pool: &Pool| pool.task().delay(HOUR).submit(do_nothing).unwrap().cancel_on_drop();
        let pool = Pool::new();
        let guard = guard_of(&pool);
        assert!(!guard.is_finished());
        assert_eq!(guard.cancel(), CancelOutcome::Removed);
        assert_eq!(failure(guard.join()), JoinErrorKind::Cancelled);
        assert_eq!(pool.stats().cancelled, 1);
    });
}

#[test]
fn the_only_worker_can_join_one_and_drop_another() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let own = pool.share();
        let outer = pool.submit(move || {
            let [_loser, winner] =
                [1, 2].map(|n| own.submit(returning(n)).unwrap().cancel_on_drop());
            winner.join().unwrap()
        });
        assert_eq!(outer.unwrap().join().unwrap(), 2);
        assert_eq!(pool.stats().cancelled, 1);
    });
}
