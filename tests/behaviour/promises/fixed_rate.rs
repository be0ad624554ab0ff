//! A tick that comes due during a run starts when that run ends. Further missed ticks are skipped.

use std::thread;
use std::time::{Duration, Instant};

use ebbpool::Pool;

use crate::support::*;

#[test]
fn a_tick_that_comes_due_during_a_run_starts_when_that_run_ends() {
    const PERIOD: Duration = Duration::from_millis(100);
    each_case([("one tick", PERIOD), ("two ticks", 2 * PERIOD)], |(_, run_time)| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let (shared, events) = (pool.share(), log.clone());
        let run = move || {
            events.push("run");
            if events.len() > 1 {
                return;
            }
            thread::sleep(run_time + PERIOD / 20);
            // The pool has one thread, so the marker's delay begins after this run has ended.
            // The marker is due well before the next tick.
            let (later, marker) = (shared.share(), events.writer("marker"));
            let set_marker = move || later.task().delay(PERIOD / 4).execute(marker).unwrap();
            shared.execute(set_marker).unwrap();
        };
        let _periodic = pool.task().at_fixed_rate(PERIOD, run).unwrap();
        until("the marker has run", || log.items().contains(&"marker"));
        assert_eq!(log.items()[..2], ["run", "run"]);
    });
}

#[test]
fn a_run_that_misses_many_ticks_causes_no_burst() {
    const PERIOD: Duration = Duration::from_millis(40);
    watched(|| {
        let (pool, starts, begin) = (Pool::fixed(2).build().unwrap(), Log::new(), Instant::now());
        let log = starts.clone();
        let run = move || {
            log.push(begin.elapsed());
            if log.len() == 1 {
                thread::sleep(5 * PERIOD);
            }
        };
        let _periodic = pool.task().at_fixed_rate(PERIOD, run).unwrap();
        until("it has run four times", || starts.len() >= 4);
        let starts = starts.items();
        assert!(starts[2] >= 6 * PERIOD && starts[3] >= 7 * PERIOD, "{starts:?}");
    });
}
