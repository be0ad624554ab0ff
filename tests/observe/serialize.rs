//! What the pool reports, as JSON and TOML.

use std::time::Duration;

use ebbpool::{Config, OnFull, Pool, Queue};
use serde_json::json;

use crate::support::*;

#[test]
fn a_snapshot_reads_as_a_config_is_written() {
    watched(|| {
        let pool = sized(2, 2, Queue::Bounded(5)).name("db").on_full(OnFull::CallerRuns);
        let (pool, gate) = (pool.build().unwrap(), Gate::new());
        pool.task().name("query").execute(gate.hold()).unwrap();
        gate.reached_by(1);
        pool.prestart();
        let mut snapshot = pool.snapshot();
        snapshot.threads[0].task.as_mut().unwrap().running_for = Duration::from_millis(1500);
        let stats = json!({
            "threads": 2, "largest_threads": 2, "active": 1, "queued": 0, "blocked": 0,
            "delayed": 0, "completed": 0, "rejected": 0, "panicked": 0, "cancelled": 0,
            "discarded": 0, "expired": 0, "ran_on_caller": 0, "failed": 0,
        });
        let task = json!({ "name": "query", "running_for": "1s 500ms", "exact": true });
        let expected = json!({
            "name": "db", "state": "running", "paused": false, "core_threads": 2, "max_threads": 2,
            "keep_alive": "1m", "core_timeout": false, "queue": 5, "growth": "queue-first",
            "on_full": "caller-runs", "max_delayed": 100_000, "max_queued_per_key": null,
            "max_running_per_key": 1,
            "auto_size": false, "thread_limit": 2, "sizing_reason": null, "max_wait": null,
            "predicted_wait": null, "stats": stats,
            "threads": [{ "name": "db-1", "task": task }, { "name": "db-2", "task": null }],
        });
        assert_eq!(json!(snapshot), expected);
        assert_eq!(json!(pool.stats()), stats);
        assert!(toml::to_string(&snapshot).unwrap().contains("running_for = \"1s 500ms\""));
    });
}

#[test]
fn a_custom_handler_is_named_in_a_snapshot_and_left_out_of_a_config() {
    let pool = tiny(OnFull::custom(drop)).build().unwrap();
    assert_eq!(json!(pool.snapshot())["on_full"], "custom");
    assert_eq!(json!(pool.config()).get("on_full"), None);
}

#[test]
fn any_duration_and_any_queue_survive_a_round_trip() {
    let nano = Duration::from_nanos(1);
    let times = [Duration::ZERO, nano, HOUR * 1000 + nano, Duration::MAX - nano, Duration::MAX];
    let queues = [Queue::HandOff, Queue::Unbounded, Queue::Bounded(0), Queue::Bounded(usize::MAX)];
    for (time, queue) in times.into_iter().zip(queues.into_iter().cycle()) {
        let written = Pool::single().keep_alive(time).queue(queue).build().unwrap().config();
        let read: [Config; 2] = [
            serde_json::from_str(&serde_json::to_string(&written).unwrap()).unwrap(),
            toml::from_str(&toml::to_string(&written).unwrap()).unwrap(),
        ];
        assert_eq!(read.map(|read| (read.keep_alive, read.queue)), [(Some(time), Some(queue)); 2]);
    }
}

#[cfg(feature = "timings")]
#[test]
fn timings_have_units() {
    let mut timings = ebbpool::Timings::default();
    timings.samples = 3;
    timings.run_time.p99 = Duration::from_micros(2500);
    let expected = json!({
        "samples": 3,
        "queue_wait": { "p50": "0s", "p90": "0s", "p99": "0s", "max": "0s" },
        "run_time": { "p50": "0s", "p90": "0s", "p99": "2ms 500us", "max": "0s" },
    });
    assert_eq!(json!(timings), expected);
}
