//! A picture of a whole pool, for a program or for a person.

use std::fmt;
use std::time::Duration;

use crate::scheduler::{State, Stats, WorkerInfo};
use crate::settings::{Growth, OnFull, Queue};
use crate::sizing::{Sizer, SizingReason};
use crate::timer::Timer;

/// A pool's settings, counts and threads. Its `Display` is a table.
///
/// ```
/// let pool = ebbpool::Pool::fixed(2).name("mail").build()?;
/// pool.prestart();
/// let snapshot = pool.snapshot();
/// assert_eq!(snapshot.threads[1].name, "mail-2");
/// println!("{snapshot}");
/// # Ok::<(), ebbpool::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Snapshot {
    /// The pool's name.
    pub name: String,
    /// Where it is in its life.
    pub state: State,
    /// Whether it is [paused](crate::SharedPool::pause).
    pub paused: bool,
    /// The threads that stay when it is idle.
    pub core_threads: usize,
    /// The most threads.
    pub max_threads: usize,
    /// How long a spare thread stays idle.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write"))]
    pub keep_alive: Duration,
    /// Whether core threads time out too.
    pub core_timeout: bool,
    /// How many tasks may wait.
    pub queue: Queue,
    /// When it grows past its core.
    pub growth: Growth,
    /// What a submit does when it is full.
    pub on_full: OnFull,
    /// How many delayed tasks may wait.
    pub max_delayed: usize,
    /// How many tasks of one key may wait, if that has a limit.
    pub max_queued_per_key: Option<usize>,
    /// How many tasks of one key may run at once.
    pub max_running_per_key: usize,
    /// Whether it [chooses its size](crate::Builder::auto_size).
    pub auto_size: bool,
    /// How many threads may run tasks now. Without `auto_size` it is `max_threads`.
    pub thread_limit: usize,
    /// Why `auto_size` last changed that limit, if it is on.
    pub sizing_reason: Option<SizingReason>,
    /// The [longest wait](crate::Builder::max_wait) for which a task is accepted, if that has a limit.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write_option"))]
    pub max_wait: Option<Duration>,
    /// How long the queued tasks would keep a new one from a thread, and at least as long as none has
    /// ended, if `max_wait` or `auto_size` is on.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write_option"))]
    pub predicted_wait: Option<Duration>,
    /// Its counts, with the blocked submitters.
    pub stats: Stats,
    /// Its threads, oldest first.
    pub threads: Vec<ThreadSnapshot>,
}

/// One thread in a [`Snapshot`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ThreadSnapshot {
    /// The name that the pool gave it.
    pub name: String,
    /// What it is running, if anything.
    pub task: Option<RunningTask>,
}

/// The task of a [`ThreadSnapshot`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RunningTask {
    /// The name that it was given, if any.
    pub name: Option<String>,
    /// How long it has run: exactly, or else at most.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::spelling::write"))]
    pub running_for: Duration,
    /// Whether `running_for` is exact. It is, unless the task has no name and its thread has just
    /// run a stream of tasks of under 50 µs, which are not timed one by one.
    pub exact: bool,
}

impl Snapshot {
    pub(crate) fn of(timer: &Timer, sizer: &Sizer) -> Self {
        let (overview, sizing) = (timer.overview(), sizer.report());
        let settings = overview.settings;
        Self {
            name: timer.scheduler().name().to_owned(),
            state: overview.state,
            paused: overview.paused,
            core_threads: settings.core,
            max_threads: settings.max,
            keep_alive: settings.keep_alive,
            core_timeout: settings.core_timeout,
            queue: settings.queue.unwrap_or_default(),
            growth: settings.growth.unwrap_or_default(),
            auto_size: settings.auto_size,
            thread_limit: overview.thread_limit,
            sizing_reason: sizing.reason,
            max_wait: settings.sizing().max_wait,
            predicted_wait: sizing.predicted_wait,
            max_queued_per_key: settings.lane_limit(),
            on_full: settings.on_full,
            max_delayed: settings.max_delayed,
            max_running_per_key: settings.max_running_per_key,
            stats: overview.stats,
            threads: overview.workers.iter().map(|worker| ThreadSnapshot::of(worker)).collect(),
        }
    }
}

impl ThreadSnapshot {
    fn of(worker: &WorkerInfo) -> Self {
        let task = worker.activity.current_task().map(|task| RunningTask {
            name: task.name.map(String::from),
            running_for: task.at_most,
            exact: task.at_least == task.at_most,
        });
        Self { name: worker.name.clone(), task }
    }
}

/// A name as text: a line break or a terminal escape in it is shown, not obeyed.
fn escaped(name: &str) -> String {
    name.escape_debug().to_string().replace("\\'", "'")
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { core_threads, max_threads, growth, queue, max_delayed, stats, .. } = self;
        let Stats { threads, largest_threads, active, queued, blocked, delayed, .. } = stats;
        let Stats { completed, failed, ran_on_caller, panicked, .. } = stats;
        let Stats { rejected, cancelled, discarded, expired, .. } = stats;
        let paused = if self.paused { ", paused" } else { "" };
        let spare = if self.core_timeout { "every thread" } else { "spare threads" };
        let keep_alive = match self.keep_alive {
            Duration::MAX => "forever".to_owned(),
            time => format!("{time:?}"),
        };
        let on_full = match &self.on_full {
            OnFull::Custom(_) => "Custom".to_owned(),
            policy => format!("{policy:?}"),
        };
        writeln!(f, "pool {}: {:?}{paused}", escaped(&self.name), self.state)?;
        write!(f, "  settings  core {core_threads}, max {max_threads}, {growth:?}")?;
        writeln!(f, ", keep-alive {keep_alive} for {spare}")?;
        writeln!(f, "            queue {queue:?}, when full {on_full}, max delayed {max_delayed}")?;
        if let Some(tasks) = self.max_queued_per_key {
            writeln!(f, "            max queued per key {tasks}")?;
        }
        if self.max_running_per_key > 1 {
            writeln!(f, "            max running per key {}", self.max_running_per_key)?;
        }
        if let Some(reason) = self.sizing_reason {
            writeln!(f, "  auto size limit {}, last change: {reason}", self.thread_limit)?;
        }
        if let Some(predicted) = self.predicted_wait {
            let limit = self.max_wait.map_or(String::new(), |limit| format!(", max {limit:?}"));
            writeln!(f, "  wait      predicted {predicted:.1?}{limit}")?;
        }
        writeln!(f, "  threads   {threads} now, {active} active, {largest_threads} at the most")?;
        write!(f, "  waiting   {queued} queued, {delayed} delayed")?;
        writeln!(f, ", {blocked} blocked submitters")?;
        write!(f, "  ran       {completed} completed, {failed} failed")?;
        writeln!(f, ", {ran_on_caller} on callers, {panicked} panicked")?;
        write!(f, "  not run   {rejected} rejected, {cancelled} cancelled")?;
        write!(f, ", {discarded} discarded, {expired} expired")?;

        let names: Vec<String> = self.threads.iter().map(|thread| escaped(&thread.name)).collect();
        let Some(width) = names.iter().map(|name| name.chars().count().max("thread".len())).max()
        else {
            return Ok(());
        };
        write!(f, "\n\n  {:width$}  {:>12}  task", "thread", "running for")?;
        for (thread, name) in self.threads.iter().zip(names) {
            let (time, task) = match &thread.task {
                Some(task) => {
                    let bound = if task.exact { "" } else { "<= " };
                    let name = task.name.as_deref().map_or("(unnamed)".to_owned(), escaped);
                    (format!("{bound}{:.1?}", task.running_for), name)
                }
                None => ("-".to_owned(), "(idle)".to_owned()),
            };
            write!(f, "\n  {name:width$}  {time:>12}  {task}")?;
        }
        Ok(())
    }
}
