//! `on_slow_task`.

use std::time::{Duration, Instant};

use ebbpool::{Builder, Pool, Queue, SlowTask};

use crate::support::*;

fn reporting(builder: Builder, threshold: Duration) -> (Pool, Log<SlowTask>) {
    let reports = Log::new();
    let log = reports.clone();
    (builder.on_slow_task(threshold, move |task| log.push(task.clone())).build().unwrap(), reports)
}

#[test]
fn a_task_is_reported_once_while_it_runs_and_never_early() {
    watched(|| {
        let (pool, reports) = reporting(Pool::single().name("db"), BRIEF);
        let (gate, submitted) = (Gate::new(), Instant::now());
        let handle = pool.task().name("query").submit(gate.hold()).unwrap();
        until("it is reported", || reports.len() == 1);
        let report = &reports.items()[0];
        assert_eq!((&*report.thread, report.name.as_deref()), ("db-1", Some("query")));
        assert!((BRIEF..=submitted.elapsed()).contains(&report.running_for), "{report:?}");
        stays("there is one report", || reports.len() == 1);
        assert!(!handle.is_finished());
        gate.open();
        drop(pool);
        assert_eq!(reports.len(), 1);
    });
}

#[test]
fn each_slow_task_of_each_thread_is_reported() {
    watched(|| {
        let (pool, reports) = reporting(Pool::fixed(3), Duration::ZERO);
        for round in 1..=2 {
            let gate = occupy(&pool, 3);
            until("all three are reported", || reports.len() == 3 * round);
            gate.open();
            pool.wait_idle();
        }
        drop(pool);
        assert_eq!(reports.len(), 6);
    });
}

#[test]
fn an_unnamed_task_that_sticks_in_a_flood_is_reported() {
    watched(|| {
        let (pool, reports) = reporting(sized(1, 1, Queue::Unbounded), BRIEF);
        let gate = Gate::new();
        (0..2000).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.execute(gate.hold()).unwrap();
        gate.reached_by(1);
        until("it is reported", || reports.len() > 0);
        assert!(
            reports.items().iter().all(|task| task.name.is_none() && task.running_for >= BRIEF)
        );
    });
}

#[test]
fn neither_an_idle_thread_nor_a_queued_task_is_slow() {
    watched(|| {
        let (pool, reports) = reporting(Pool::single(), Duration::ZERO);
        pool.prestart();
        pool.pause();
        pool.execute(do_nothing).unwrap();
        stays("nothing is reported", || reports.len() == 0);
    });
}

#[test]
fn a_long_threshold_reports_nothing_and_does_not_hold_up_the_drop() {
    watched(|| {
        for threshold in [HOUR, Duration::MAX] {
            let (pool, reports) = reporting(Pool::single(), threshold);
            let gate = occupy(&pool, 1);
            stays("nothing is reported", || reports.len() == 0);
            drop((gate, pool));
            assert_eq!(reports.len(), 0);
        }
    });
}

#[test]
fn a_task_that_holds_up_a_shutdown_is_reported() {
    watched(|| {
        let (pool, reports) = reporting(Pool::single(), BRIEF);
        let (first, second) = (occupy(&pool, 1), Gate::new());
        pool.task().name("last").execute(second.hold()).unwrap();
        pool.shutdown();
        first.open();
        until("it is reported", || reports.items().iter().any(|task| task.name.is_some()));
    });
}

#[test]
fn the_callback_may_call_the_pool_and_panic() {
    watched(|| {
        let (active, panics) = (Log::new(), Counter::new());
        let (log, bump) = (active.clone(), panics.bumper());
        let pool = OwnPool::build(|own| {
            Pool::fixed(2).on_panic(move |_| bump()).on_slow_task(Duration::ZERO, move |_| {
                log.push(own.get().snapshot().stats.active);
                planned_panic("a slow-task callback")
            })
        });
        let _gate = occupy(&pool, 2);
        until("both callbacks have panicked", || panics.get() == 2);
        assert_eq!(active.items()[1], 2);
    });
}
