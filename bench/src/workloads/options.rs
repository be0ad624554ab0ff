//! What each option adds to a flood, against a plain flood and against the channel pool.
//!
//! Where the option is a setting of the pool, the sample checks that it has its effect. So a setting
//! that is off cannot pass as cheap.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::mpsc;
use std::time::Duration;

use ebbpool::{Priority, TaskBuilder};

#[cfg(not(feature = "ebbpool-features"))]
use self::{absent as metrics, absent as span, absent as span_by_hand, absent as timings};
#[cfg(feature = "ebbpool-features")]
use super::features::{metrics, span, span_by_hand, timings};
use crate::jvm;
use crate::machine::workers;
use crate::pools::{Channel, Ebbpool, Pool};
use crate::steps::burst::{BURST, flood, flood_into, option, plain_flood};
use crate::steps::setup::{usual_pool, usual_pool_with};
use crate::steps::tasks::tiny;
use crate::steps::timing::SAMPLE_TIME;
use crate::tally;
use crate::workload::{Sample, Workload};

/// A time limit that no task reaches.
const LIMIT: Duration = Duration::from_secs(60);

thread_local!(static REQUEST: Cell<u64> = const { Cell::new(0) });

pub fn workloads() -> Vec<Workload> {
    // The channel pool has none of these options, and runs a plain flood.
    let with_peer = |name, about, measure| {
        option(name, about, measure).entry(Channel::NAME, plain_flood::<Channel>)
    };
    let priorities = |name, about, measure, levels| {
        let request = format!("priorities {levels} {BURST} {}", SAMPLE_TIME.as_nanos());
        with_peer(name, about, measure).jdk_entries(&[jvm::PRIORITY], workers(), 0, &request)
    };
    vec![
        option("option-none", "`task().execute` with no option", || each_task(|task, _| task)),
        option("option-try", "`try_execute`, with room in the queue", try_execute),
        option("option-wait-limit", "`execute_timeout`, with room in the queue", execute_timeout),
        with_peer("option-name", "each task has a name", || each_task(|task, _| task.name("tiny"))),
        priorities("option-priority-high", "each task has a high priority", high_priority, 1),
        priorities("option-priority-mixed", "tasks have three priorities", three_priorities, 3),
        with_peer("option-expires-in", "each task has `expires_in`", || {
            each_task(|task, _| task.expires_in(LIMIT))
        }),
        with_peer("option-timeout", "each task has a `timeout`", || {
            each_task(|task, _| task.timeout(LIMIT))
        }),
        with_peer("option-on-done", "each result goes to `on_done`", on_done),
        option("option-context", "`context` carries a thread-local to each task", context)
            .entry(Channel::NAME, context_by_hand),
        option("option-hooks", "`before_task` and `after_task` hooks", hooks),
        option("option-slow-task", "`on_slow_task` is set", slow_task),
        option("option-span", "each task is submitted in a `tracing` span", span)
            .entry(Channel::NAME, span_by_hand)
            .with_features(),
        option("option-timings", "`timings` are on", timings).with_features(),
        option("option-metrics", "`metrics` go to a Prometheus recorder", metrics).with_features(),
    ]
}

#[cfg(not(feature = "ebbpool-features"))]
fn absent() -> Sample {
    unreachable!("this workload runs in the binary that has ebbpool's features")
}

/// A flood in which `describe` gives each task its options.
fn each_task(describe: impl Fn(TaskBuilder, u64) -> TaskBuilder + Sync) -> Sample {
    let Ebbpool(pool) = usual_pool();
    flood(|id| describe(pool.task(), id).execute(tiny(id)).expect("the pool is running"))
}

fn high_priority() -> Sample {
    each_task(|task, _| task.priority(Priority::High))
}

fn three_priorities() -> Sample {
    let levels = [Priority::High, Priority::Normal, Priority::Low];
    each_task(|task, id| task.priority(levels[id as usize % levels.len()]))
}

fn try_execute() -> Sample {
    let Ebbpool(pool) = usual_pool();
    flood(|id| pool.try_execute(tiny(id)).expect("there is room"))
}

fn execute_timeout() -> Sample {
    let Ebbpool(pool) = usual_pool();
    flood(|id| pool.execute_timeout(LIMIT, tiny(id)).expect("there is room"))
}

/// The callback records the id, so the check covers both the task and its callback.
fn on_done() -> Sample {
    let pool: Ebbpool = usual_pool();
    flood(|id| {
        let words = [id; 2];
        let handle = pool.submit(move || words[0] & words[1]);
        handle.on_done(|result| _ = tally::record(result.expect("the task runs")));
    })
}

/// Puts the earlier request back as it is dropped.
struct Reset(u64);

impl Drop for Reset {
    fn drop(&mut self) {
        REQUEST.set(self.0);
    }
}

fn restore(request: &u64) -> Reset {
    Reset(REQUEST.replace(*request))
}

fn context() -> Sample {
    let pool = usual_pool_with(|pool| pool.context(|| REQUEST.get(), restore));
    REQUEST.set(1);
    assert_eq!(pool.call(|| REQUEST.get()), 1);
    flood_into(&pool)
}

fn context_by_hand() -> Sample {
    let pool: Channel = usual_pool();
    flood(|id| {
        let (request, task) = (REQUEST.get(), tiny(id));
        pool.execute(move || {
            // No task reads the request, so the compiler could otherwise skip setting it.
            let _reset = black_box(restore(&request));
            task();
        });
    })
}

fn hooks() -> Sample {
    let set = |request| REQUEST.set(black_box(request));
    let pool =
        usual_pool_with(|pool| pool.before_task(move |_| set(1)).after_task(move |_| set(0)));
    assert_eq!(pool.call(|| REQUEST.get()), 1);
    flood_into(&pool)
}

fn slow_task() -> Sample {
    let (report, reports) = mpsc::channel();
    // Short enough that the pool looks for slow tasks during every sample.
    let threshold = SAMPLE_TIME / 2;
    let pool = usual_pool_with(|pool| pool.on_slow_task(threshold, move |_| _ = report.send(())));
    let sample = flood_into(&pool);
    let slow = pool.0.submit(move || reports.recv()).expect("the pool is running");
    slow.join().expect("the task runs").expect("a slow task is reported");
    sample
}
