//! What each option adds to `flood-16b`, against a plain pool of the same build.
//!
//! Where an option leaves a trace, the sample looks for it, so that one that is off cannot pass as cheap.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use ebbpool::{Builder, Priority, Queue, TaskBuilder};
use metrics_exporter_prometheus::PrometheusBuilder;
use tracing::Span;

use super::flood::TASKS;
use super::steps::{nanos_per_task, repeat_for, started, tiny};
use super::{PLAIN, Workload, scaled};
use crate::pools::{Ebbpool, Pool};
use crate::runner::Sample;
use crate::tally;
use crate::target::Target::{self, Within};

/// Twice that of the other floods, since the differences are small.
const SPAN: Duration = Duration::from_millis(100);
/// Short enough that an option's own thread does its work during every sample.
const INTERVAL: Duration = Duration::from_millis(50);
const KEYS: u64 = 64;

thread_local!(static MARK: Cell<u64> = const { Cell::new(0) });

pub fn workloads() -> Vec<Workload> {
    let option = |name, about, targets: &[Target], measure: fn() -> Sample| {
        Workload::new(name, about)
            .metric("ns a task", targets)
            .entry(Ebbpool::NAME, measure)
            .entry(PLAIN, || flood(&pool(|plain| plain)))
    };
    vec![
        option("option-timings", "timings kept", &[Within(1.15, PLAIN)], timings),
        option("option-metrics", "metrics to a Prometheus recorder", &[], metrics),
        option("option-slow-task", "a watch for slow tasks", &[], slow_task),
        option("option-context", "a thread-local carried to each task", &[], context),
        option("option-hooks", "hooks before and after each task", &[], hooks),
        option("option-tracing", "each task submitted inside a span", &[], in_span),
        option("option-name", "each task named", &[], || described(|task, _| task.name("tiny"))),
        option("option-priority", "each task of high priority", &[], || {
            described(|task, _| task.priority(Priority::High))
        }),
        option("option-key", "each task with one of 64 keys", &[], || {
            described(|task, id| task.key(id % KEYS))
        }),
    ]
}

fn pool(option: impl FnOnce(Builder) -> Builder) -> Ebbpool {
    let plain = |threads| ebbpool::Pool::fixed(threads).queue(Queue::Unbounded);
    started(|threads| Ebbpool::build(option(plain(threads))), scaled(2))
}

fn flood(pool: &Ebbpool) -> Sample {
    flood_by(|id| pool.execute(tiny(id)))
}

fn flood_by(execute: impl Fn(u64)) -> Sample {
    let pass = |tasks| {
        let ids = tally::draw(tasks);
        let start = Instant::now();
        ids.for_each(&execute);
        tally::wait();
        start.elapsed()
    };
    pass(TASKS / 10);
    vec![nanos_per_task(&repeat_for(SPAN, || pass(TASKS)), TASKS)]
}

fn described(describe: impl Fn(TaskBuilder, u64) -> TaskBuilder) -> Sample {
    let Ebbpool(pool) = pool(|plain| plain);
    flood_by(|id| describe(pool.task(), id).execute(tiny(id)).expect("the pool is running"))
}

/// The mark that a task finds on its thread.
fn mark_in_task(pool: &Ebbpool) -> u64 {
    pool.call(|| MARK.get())
}

fn timings() -> Sample {
    let pool = pool(|plain| plain.timings(true));
    let timed = || pool.0.timings().expect("timings are on").samples;
    let before = timed();
    let sample = flood(&pool);
    assert!(timed() > before, "no task of the flood was timed");
    sample
}

fn metrics() -> Sample {
    let recorder = PrometheusBuilder::new().install_recorder().expect("it is the only recorder");
    let pool = pool(|plain| plain.metrics(INTERVAL));
    let sample = flood(&pool);
    // A pool publishes once more as it ends.
    drop(pool);
    let ran: u64 = tally::counts().iter().sum();
    let line = format!("ebbpool_tasks_completed_total{{pool=\"ebbpool\"}} {ran}\n");
    assert!(recorder.render().contains(&line), "the recorder lacks {line}");
    sample
}

fn slow_task() -> Sample {
    let (report, reports) = mpsc::channel();
    let pool = pool(|plain| plain.on_slow_task(INTERVAL, move |_| _ = report.send(())));
    let sample = flood(&pool);
    let slow = pool.0.submit(move || reports.recv()).expect("the pool is running");
    slow.join().expect("the task runs").expect("a slow task is reported");
    sample
}

fn context() -> Sample {
    struct Reset(u64);

    impl Drop for Reset {
        fn drop(&mut self) {
            MARK.set(self.0);
        }
    }

    let pool = pool(|plain| plain.context(|| MARK.get(), |&mark| Reset(MARK.replace(mark))));
    MARK.set(1);
    assert_eq!(mark_in_task(&pool), 1);
    flood(&pool)
}

fn hooks() -> Sample {
    let set = |mark| MARK.set(black_box(mark));
    let pool = pool(|plain| plain.before_task(move |_| set(1)).after_task(move |_| set(0)));
    assert_eq!(mark_in_task(&pool), 1);
    flood(&pool)
}

fn in_span() -> Sample {
    let subscriber = tracing_subscriber::registry();
    tracing::subscriber::set_global_default(subscriber).expect("it is the only subscriber");
    let pool = pool(|plain| plain);
    let _request = tracing::info_span!("request").entered();
    assert_eq!(pool.call(|| Span::current().id().is_some().into()), 1);
    flood(&pool)
}
