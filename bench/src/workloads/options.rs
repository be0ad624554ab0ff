//! What each option adds to a flood through the default queue.
//!
//! Where the option is a setting of the pool, the sample checks that it has its effect. So a setting
//! that is off cannot pass as cheap.

use std::cell::Cell;
use std::hint::black_box;
use std::time::Duration;

use ebbpool::{Priority, TaskBuilder};

#[cfg(not(feature = "ebbpool-features"))]
use self::{absent as metrics, absent as span, absent as timings};
#[cfg(feature = "ebbpool-features")]
use super::features::{metrics, span, timings};
use crate::pools::{Ebbpool, Pool};
use crate::steps::burst::{flood, flood_into, option};
use crate::steps::setup::{usual_pool, usual_pool_with};
use crate::steps::tasks::tiny;
use crate::tally;
use crate::workload::{Sample, Workload};

/// A time limit that no task reaches.
const LIMIT: Duration = Duration::from_secs(60);

thread_local!(static REQUEST: Cell<u64> = const { Cell::new(0) });

pub fn workloads() -> Vec<Workload> {
    vec![
        option("option-submit", "`submit`, for a handle", || {
            let pool = usual_pool();
            flood(|id| drop(pool.0.submit(tiny(id))))
        }),
        option("option-spawn", "`spawn`, beyond a full queue", || {
            let pool = usual_pool();
            flood(|id| drop(pool.0.spawn(tiny(id))))
        }),
        option("option-name", "a name", || each_task(|task, _| task.name("tiny"))),
        option("option-priority", "one of three priorities", three_priorities),
        option("option-expires-in", "`expires_in`", || each_task(|task, _| task.expires_in(LIMIT))),
        option("option-timeout", "`timeout`", || each_task(|task, _| task.timeout(LIMIT))),
        option("option-key", "one of 50 integer keys", || each_task(|task, id| task.key(id % 50))),
        option("option-text-key", "a `String` key of its own, with its making", || {
            each_task(|task, id| task.key(id.to_string()))
        }),
        option("option-on-done", "`on_done`", on_done),
        option("option-context", "`context`", context),
        option("option-hooks", "`before_task` and `after_task`", hooks),
        option("option-span", "a `tracing` span", span).with_features(),
        option("option-timings", "`timings`", timings).with_features(),
        option("option-metrics", "`metrics`, to a Prometheus recorder", metrics).with_features(),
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

fn three_priorities() -> Sample {
    let levels = [Priority::High, Priority::Normal, Priority::Low];
    each_task(|task, id| task.priority(levels[id as usize % levels.len()]))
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

fn hooks() -> Sample {
    let set = |request| REQUEST.set(black_box(request));
    let pool =
        usual_pool_with(|pool| pool.before_task(move |_| set(1)).after_task(move |_| set(0)));
    assert_eq!(pool.call(|| REQUEST.get()), 1);
    flood_into(&pool)
}
