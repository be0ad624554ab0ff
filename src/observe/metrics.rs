//! Publishing a pool's figures through the `metrics` facade.
//!
//! A thread copies the counts out at intervals, so that no task pays for a recorder's atomics.
//!
//! A recorder may remove a metric that has been idle, as the Prometheus exporter does after its
//! `idle_timeout`. An old handle then writes to memory that nobody reads or empties. So each write
//! asks the recorder for a new handle, as the macros of `metrics` do. See [`Series`].

use std::time::Duration;
use std::{io, mem, ptr};

use metrics::{
    Histogram, Key, Label, Level, Metadata, Recorder, Unit, describe_counter, describe_gauge,
    describe_histogram, with_recorder,
};

use super::snapshot::Snapshot;
use crate::scheduler::Stats;
use crate::settings::Queue;
use crate::sizing::{Sizer, SizingReason};
use crate::sync::{Arc, Time, catch_panic};
use crate::timer::Timer;

/// A metric's name, its help text, and how to read it.
type Metric<From, Value> = (&'static str, &'static str, fn(&From) -> Value);

const GAUGES: [Metric<Snapshot, f64>; 12] = [
    ("ebbpool_threads", "Threads in the pool.", |pool| pool.stats.threads as f64),
    ("ebbpool_active_threads", "Threads that have a task.", |pool| pool.stats.active as f64),
    ("ebbpool_core_threads", "Threads that stay when idle.", |pool| pool.core_threads as f64),
    ("ebbpool_max_threads", "The limit on threads.", |pool| pool.max_threads as f64),
    ("ebbpool_thread_limit", "How many threads may run tasks now.", |pool| {
        pool.thread_limit as f64
    }),
    (
        "ebbpool_predicted_wait_seconds",
        "How long a new task would wait, if that is measured.",
        |pool| pool.predicted_wait.unwrap_or_default().as_secs_f64(),
    ),
    ("ebbpool_queued_tasks", "Tasks that wait for a thread.", |pool| pool.stats.queued as f64),
    ("ebbpool_queue_capacity_tasks", "The limit on queued tasks.", |pool| match pool.queue {
        Queue::Unbounded => f64::INFINITY,
        queue => queue.capacity() as f64,
    }),
    ("ebbpool_delayed_tasks", "Delayed tasks that are not yet due.", |pool| {
        pool.stats.delayed as f64
    }),
    ("ebbpool_blocked_submitters", "Submitters that wait for room.", |pool| {
        pool.stats.blocked as f64
    }),
    ("ebbpool_paused", "1 while the pool is paused.", |pool| f64::from(pool.paused)),
    ("ebbpool_longest_running_task_seconds", "How long the oldest running task has run.", |pool| {
        let tasks = pool.threads.iter().filter_map(|thread| thread.task.as_ref());
        tasks.map(|task| task.running_for).max().unwrap_or_default().as_secs_f64()
    }),
];

const COUNTERS: [Metric<Stats, u64>; 8] = [
    ("ebbpool_tasks_completed_total", "Tasks that ended on a worker.", |stats| stats.completed),
    ("ebbpool_tasks_rejected_total", "Submits refused or given to a handler.", |stats| {
        stats.rejected
    }),
    (
        "ebbpool_tasks_failed_total",
        "Completed tasks that panicked, were signalled or were marked.",
        |stats| stats.failed,
    ),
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

static METADATA: Metadata<'static> =
    Metadata::new(module_path!(), Level::INFO, Some(module_path!()));

type Register<Handle> = fn(&dyn Recorder, &Key, &Metadata<'_>) -> Handle;

/// One metric of one pool. It always goes to the recorder that was current when the pool was built.
///
/// `metrics` lends a recorder only for the length of a call, so it cannot be stored. It can be asked
/// for a new handle only on a thread where it is the current recorder. That is true of the global
/// recorder, and not of a local one, which has to be reached through the first handle.
struct Series<Handle> {
    key: Key,
    register: Register<Handle>,
    recorder_address: Option<usize>,
    first_handle: Handle,
}

impl<Handle: Clone> Series<Handle> {
    fn new(
        name: &'static str,
        labels: &[(&'static str, String)],
        register: Register<Handle>,
    ) -> Self {
        let key = Key::from_parts(name, labels.iter().map(Label::from).collect::<Vec<_>>());
        with_recorder(|recorder| {
            let first_handle = register(recorder, &key, &METADATA);
            Self { key, register, recorder_address: address_of(recorder), first_handle }
        })
    }

    /// The handle for one write.
    fn handle(&self) -> Handle {
        with_recorder(|current| {
            if self.recorder_address.is_some() && self.recorder_address == address_of(current) {
                (self.register)(current, &self.key, &METADATA)
            } else {
                self.first_handle.clone()
            }
        })
    }
}

/// Tells one recorder from another. `None` for a zero-sized one, whose address others may share.
fn address_of(recorder: &dyn Recorder) -> Option<usize> {
    if size_of_val(recorder) == 0 { None } else { Some(ptr::from_ref(recorder).addr()) }
}

pub(super) struct Histograms {
    queue_wait: Series<Histogram>,
    run_time: Series<Histogram>,
}

impl Histograms {
    pub(super) fn register(pool: &str) -> Self {
        let histogram = |name: &'static str, help: &'static str| {
            describe_histogram!(name, Unit::Seconds, help);
            Series::new(name, &[("pool", pool.to_owned())], |to, key, data| {
                to.register_histogram(key, data)
            })
        };
        Self {
            queue_wait: histogram(
                "ebbpool_queue_wait_seconds",
                "How long sampled tasks waited to start.",
            ),
            run_time: histogram("ebbpool_task_run_seconds", "How long sampled tasks ran."),
        }
    }

    /// A sample counts once, however many tasks it stands for. Most recorders would loop over a weight.
    pub(super) fn record(&self, waited: Duration, ran: Duration) {
        self.queue_wait.handle().record(waited);
        self.run_time.handle().record(ran);
    }
}

pub(super) fn publish(
    timer: &Arc<Timer>,
    sizer: &Arc<Sizer>,
    interval: Duration,
    after_each: impl Fn() + Send + 'static,
) -> io::Result<()> {
    let scheduler = timer.scheduler();
    let pool = [("pool", scheduler.name().to_owned())];
    let gauge = |name: &'static str, help: &'static str, labels: &[_]| {
        describe_gauge!(name, help);
        Series::new(name, labels, |to, key, data| to.register_gauge(key, data))
    };
    let gauges = GAUGES.map(|(name, help, read)| (gauge(name, help, &pool), read));
    // One series for each reason, since a metric's value cannot be a word.
    let reasons = SizingReason::ALL.map(|reason| {
        let labels = [pool[0].clone(), ("reason", reason.to_string())];
        let help = "1 for the reason why auto_size last changed the thread limit.";
        (gauge("ebbpool_sizing_reason", help, &labels), reason)
    });
    let counters = COUNTERS.map(|(name, help, read)| {
        describe_counter!(name, help);
        (Series::new(name, &pool, |to, key, data| to.register_counter(key, data)), read)
    });
    let mut published = Stats::default();
    let (timer, sizer) = (Arc::clone(timer), Arc::clone(sizer));
    scheduler.start_helper("metrics", move |_, _| {
        let pool = Snapshot::of(&timer, &sizer);
        let before = mem::replace(&mut published, pool.stats);
        catch_panic(|| {
            // Moved in, since it may be the last to hold the user's full handler.
            let pool = pool;
            for (gauge, read) in &gauges {
                gauge.handle().set(read(&pool));
            }
            for (gauge, reason) in &reasons {
                gauge.handle().set(f64::from(pool.sizing_reason == Some(*reason)));
            }
            for (counter, read) in &counters {
                counter.handle().increment(read(&pool.stats) - read(&before));
            }
        });
        after_each();
        Time::after(interval.max(Duration::from_millis(1)))
    })
}
