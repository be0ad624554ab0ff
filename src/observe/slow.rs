//! Reporting a task that runs for too long, while it still runs.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use crate::scheduler::Scheduler;
use crate::sync::Time;

pub(crate) type Callback = Box<dyn Fn(&SlowTask) + Send + Sync>;

/// What [`on_slow_task`](crate::Builder::on_slow_task) is told.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SlowTask {
    /// The name of the thread that is running it.
    pub thread: String,
    /// The name that the task was given, if any.
    pub name: Option<String>,
    /// It has run for at least this long.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write"))]
    pub running_for: Duration,
}

pub(super) fn watch(
    scheduler: &Scheduler,
    threshold: Duration,
    callback: Callback,
) -> io::Result<()> {
    let interval = (threshold / 4).max(Duration::from_millis(1));
    // For each thread, the last of its tasks that was reported.
    let mut reported = BTreeMap::new();
    let watched = scheduler.share();
    scheduler.start_helper("watch", move |_, _| {
        let (workers, hooks) = (watched.workers(), watched.hooks());
        reported.retain(|id, _| workers.binary_search_by_key(id, |worker| worker.id).is_ok());
        for worker in workers {
            if let Some(task) = worker.activity.current_task()
                && task.at_least >= threshold
                && reported.insert(worker.id, task.serial) != Some(task.serial)
            {
                let slow = SlowTask {
                    thread: worker.name.clone(),
                    name: task.name.map(String::from),
                    running_for: task.at_least,
                };
                _ = hooks.guard(|| callback(&slow));
            }
        }
        Time::after(interval)
    })
}
