//! Publishing a pool's figures through the `metrics` facade.
//!
//! A thread copies the counts out at intervals, so that no task pays for a recorder's atomics.

use std::io;
use std::time::Duration;

use metrics::{
    Histogram, Unit, counter, describe_counter, describe_gauge, describe_histogram, gauge,
    histogram,
};

use super::sampler::Sampler;
use super::snapshot::Snapshot;
use crate::engine::{Engine, Stats};
use crate::settings::Queue;
use crate::sync::{Arc, Deadline, contain};

/// A metric's name, its help text, and how to read it.
type Metric<From, Value> = (&'static str, &'static str, fn(&From) -> Value);

const GAUGES: [Metric<Snapshot, f64>; 10] = [
    ("ebbpool_threads", "Threads in the pool.", |pool| pool.stats.threads as f64),
    ("ebbpool_active_threads", "Threads that have a task.", |pool| pool.stats.active as f64),
    ("ebbpool_core_threads", "Threads that stay when idle.", |pool| pool.core_threads as f64),
    ("ebbpool_max_threads", "The limit on threads.", |pool| pool.max_threads as f64),
    ("ebbpool_queued_tasks", "Tasks in the queue.", |pool| pool.stats.queued as f64),
    ("ebbpool_queue_capacity_tasks", "The limit on queued tasks.", |pool| match pool.queue {
        Queue::Unbounded => f64::INFINITY,
        queue => queue.capacity() as f64,
    }),
    ("ebbpool_delayed_tasks", "Delayed tasks that have not started.", |pool| {
        pool.stats.delayed as f64
    }),
    ("ebbpool_blocked_submitters", "Submitters that wait for room.", |pool| {
        pool.stats.blocked as f64
    }),
    ("ebbpool_paused", "1 while the pool is paused.", |pool| u8::from(pool.paused).into()),
    ("ebbpool_longest_running_task_seconds", "How long the oldest running task has run.", |pool| {
        let running =
            pool.threads.iter().filter_map(|thread| Some(thread.task.as_ref()?.running_for));
        running.max().unwrap_or_default().as_secs_f64()
    }),
];

const COUNTERS: [Metric<Stats, u64>; 7] = [
    ("ebbpool_tasks_completed_total", "Tasks that ended on a worker.", |stats| stats.completed),
    ("ebbpool_tasks_rejected_total", "Submits refused or given to a handler.", |stats| {
        stats.rejected
    }),
    ("ebbpool_tasks_panicked_total", "Tasks that panicked.", |stats| stats.panicked),
    ("ebbpool_tasks_cancelled_total", "Tasks cancelled before they started.", |stats| {
        stats.cancelled
    }),
    ("ebbpool_tasks_discarded_total", "Tasks that the pool dropped unrun.", |stats| {
        stats.discarded
    }),
    ("ebbpool_tasks_expired_total", "Tasks that did not start in time.", |stats| stats.expired),
    ("ebbpool_tasks_ran_on_caller_total", "Tasks that ran on their submitter.", |stats| {
        stats.ran_on_caller
    }),
];

pub(super) struct Histograms([Histogram; 2]);

impl Histograms {
    pub(super) fn register(pool: &str) -> Self {
        let histograms = [
            ("ebbpool_queue_wait_seconds", "How long sampled tasks waited to start."),
            ("ebbpool_task_run_seconds", "How long sampled tasks ran."),
        ];
        Self(histograms.map(|(name, help)| {
            describe_histogram!(name, Unit::Seconds, help);
            histogram!(name, "pool" => pool.to_owned())
        }))
    }

    /// The weight is left out, since most recorders would loop over it.
    pub(super) fn record(&self, waited: Duration, ran: Duration, _weight: u32) {
        self.0[0].record(waited);
        self.0[1].record(ran);
    }
}

pub(super) fn publish(
    engine: &Engine,
    interval: Duration,
    sampler: Arc<Sampler>,
) -> io::Result<()> {
    let gauges = GAUGES.map(|(name, help, read)| {
        describe_gauge!(name, help);
        (gauge!(name, "pool" => engine.name().to_owned()), read)
    });
    let counters = COUNTERS.map(|(name, help, read)| {
        describe_counter!(name, help);
        (counter!(name, "pool" => engine.name().to_owned()), read)
    });
    let mut published = Stats::default();
    engine.start_aide("metrics", move |engine, _| {
        let pool = Snapshot::of(engine);
        let before = std::mem::replace(&mut published, pool.stats);
        contain(|| {
            // Moved in, since it may be the last to hold the user's full handler.
            let pool = pool;
            gauges.iter().for_each(|(gauge, read)| gauge.set(read(&pool)));
            counters
                .iter()
                .for_each(|(counter, read)| counter.increment(read(&pool.stats) - read(&before)));
        });
        sampler.sample_next();
        Deadline::after(interval.max(Duration::from_millis(1)))
    })
}
