//! The settings that may change while a pool runs, and the one place that validates them.

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use crate::error::ConfigError;
use crate::task::Job;

/// How many tasks may wait for a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    /// At most this many. Memory is taken as tasks arrive, not in advance.
    Bounded(usize),
    /// Any number, until memory runs out.
    Unbounded,
    /// None: a task is accepted only if a thread is free or can start. The same as `Bounded(0)`.
    HandOff,
}

impl Queue {
    pub(crate) fn capacity(self) -> usize {
        match self {
            Self::Bounded(capacity) => capacity,
            Self::Unbounded => usize::MAX,
            Self::HandOff => 0,
        }
    }
}

impl Default for Queue {
    fn default() -> Self {
        Self::Bounded(1024)
    }
}

/// When a pool starts threads beyond its core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Growth {
    /// Once the queue is full, as the JDK does. It uses the fewest threads.
    #[default]
    QueueFirst,
    /// Whenever no thread is free. Tasks wait only at the maximum, so they wait the least.
    ThreadsFirst,
}

/// What `execute` and `submit` do when the queue is full and no more threads may start.
///
/// After a shutdown they fail with [`Shutdown`](crate::SubmitErrorKind::Shutdown) under every policy.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum OnFull {
    /// Wait for room. Submitters get room in order of arrival. Two that have room at the same moment
    /// may queue their tasks in either order, unless the tasks have the same key.
    ///
    /// The pool's own threads do not wait: if all of them did, none would make room. Their tasks are
    /// queued beyond the capacity. So are the tasks of pools that wait for each other in a cycle, and
    /// the task of a waiting submitter that such tasks have overtaken. [`run`](crate::SharedPool::run)
    /// never waits either.
    #[default]
    Block,
    /// Fail with [`Full`](crate::SubmitErrorKind::Full), and hand the closure back.
    Reject,
    /// Run the task on the submitter, with the hooks and the panic handling of a worker.
    ///
    /// It acts as `Block` where running there would do harm: for a task with a key, in a paused
    /// pool, for `run`, and once 32 such tasks are nested on one stack.
    CallerRuns,
    /// Drop the task and return `Ok`. Its handle is [`Discarded`](crate::JoinErrorKind::Discarded).
    Discard,
    /// Drop the oldest queued task, whose handle is `Discarded`, and queue this one.
    ///
    /// If the queue is full of tasks that wait for their keys, another such task drops one of those, and
    /// not one that a thread is about to take.
    ///
    /// The dropped task may be one of a scope, map, group or `invoke_*`, which then reports it as not run.
    DiscardOldest,
    /// Give the task to a handler. [`OnFull::custom`] makes one.
    Custom(FullHandler),
}

impl OnFull {
    /// Gives each task that finds the pool full to `handler`, on the submitter, and returns `Ok`.
    ///
    /// The handler may run the job, pass it on or drop it. If it submits to the same pool and that
    /// is still full, the submit fails with [`Full`](crate::SubmitErrorKind::Full). A task with a key
    /// must keep its turn, so for it this acts as `Block`.
    ///
    /// ```
    /// use ebbpool::{Executor, OnFull, Pool};
    ///
    /// let spare = Pool::new();
    /// let overflow = spare.share();
    /// let pool = Pool::fixed(4)
    ///     .on_full(OnFull::custom(move |job| {
    ///         if let Err(refused) = overflow.execute_job(job) {
    ///             refused.into_inner().run();
    ///         }
    ///     }))
    ///     .build()?;
    /// # Ok::<(), ebbpool::ConfigError>(())
    /// ```
    pub fn custom(handler: impl Fn(Job) + Send + Sync + 'static) -> Self {
        Self::Custom(FullHandler(Arc::new(handler)))
    }
}

/// The handler inside [`OnFull::Custom`].
#[derive(Clone)]
pub struct FullHandler(pub(crate) Arc<dyn Fn(Job) + Send + Sync>);

impl fmt::Debug for FullHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FullHandler")
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) core: usize,
    pub(crate) max: usize,
    pub(crate) keep_alive: Duration,
    pub(crate) core_timeout: bool,
    /// `None` until the user chooses, which validation must know.
    pub(crate) queue: Option<Queue>,
    pub(crate) growth: Option<Growth>,
    pub(crate) on_full: OnFull,
    pub(crate) max_delayed: usize,
    /// `usize::MAX` is no limit.
    pub(crate) max_queued_per_key: usize,
    pub(crate) max_running_per_key: usize,
    pub(crate) auto_size: bool,
    pub(crate) max_wait: Duration,
}

/// What `auto_size` and `max_wait` depend on.
#[derive(Clone, Copy)]
pub(crate) struct SizingSettings {
    pub(crate) auto_size: bool,
    pub(crate) min_threads: usize,
    pub(crate) max_threads: usize,
    pub(crate) max_wait: Option<Duration>,
}

impl SizingSettings {
    pub(crate) fn is_on(self) -> bool {
        self.auto_size || self.max_wait.is_some()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            core: 1,
            max: 1,
            keep_alive: Duration::from_secs(60),
            core_timeout: false,
            queue: None,
            growth: None,
            on_full: OnFull::Block,
            max_delayed: 100_000,
            max_queued_per_key: usize::MAX,
            max_running_per_key: 1,
            auto_size: false,
            max_wait: Duration::MAX,
        }
    }
}

impl Settings {
    pub(crate) fn capacity(&self) -> usize {
        self.queue.unwrap_or_default().capacity()
    }

    pub(crate) fn lane_limit(&self) -> Option<usize> {
        (self.max_queued_per_key != usize::MAX).then_some(self.max_queued_per_key)
    }

    pub(crate) fn threads_first(&self) -> bool {
        self.growth == Some(Growth::ThreadsFirst) || self.auto_size
    }

    #[inline]
    pub(crate) fn sizing(&self) -> SizingSettings {
        SizingSettings {
            auto_size: self.auto_size,
            min_threads: self.core.max(1),
            max_threads: self.max,
            max_wait: (self.max_wait != Duration::MAX).then_some(self.max_wait),
        }
    }

    /// How many threads the pool starts before it lets a task wait.
    pub(crate) fn eager_threads(&self) -> usize {
        if self.threads_first() || self.capacity() == 0 { self.max } else { self.core.max(1) }
    }

    /// Fills in what follows from the other settings, and checks them all.
    pub(crate) fn complete(&mut self) -> Result<(), ConfigError> {
        if self.auto_size {
            // So the settings stay valid when it is turned off.
            self.growth.get_or_insert(Growth::ThreadsFirst);
        }
        self.validate()
    }

    fn validate(&self) -> Result<(), ConfigError> {
        let Self { core, max, .. } = *self;
        let grows_late = max > core.max(1) && !self.threads_first();
        let (setting, message) = if max == 0 {
            ("max_threads", "is 0, so no task could run: set it to 1 or more".to_owned())
        } else if self.max_running_per_key == 0 {
            let message = "is 0, so no task with a key could run: set it to 1 or more";
            ("max_running_per_key", message.to_owned())
        } else if core > max {
            let message = format!(
                "is {core}, above max_threads ({max}): lower core_threads or raise max_threads"
            );
            ("core_threads", message)
        } else if self.capacity() == 0 && matches!(self.on_full, OnFull::DiscardOldest) {
            let message = "is DiscardOldest, but a hand-off queue (HandOff or Bounded(0)) holds no \
                task to discard: use Discard, or a queue with room";
            ("on_full", message.to_owned())
        } else if grows_late && self.queue == Some(Queue::Unbounded) {
            let message = format!(
                "is Unbounded and never fills, so the pool would never grow from core_threads \
                ({core}) to max_threads ({max}): set growth to ThreadsFirst, or bound the queue"
            );
            ("queue", message)
        } else if grows_late && self.queue.is_none() && self.growth.is_none() {
            let message = format!(
                "is {max}, but the pool would not grow past core_threads ({core}) until {} tasks \
                were waiting: set growth to ThreadsFirst, or set the queue that should fill first",
                self.capacity()
            );
            ("max_threads", message)
        } else {
            return Ok(());
        };
        Err(ConfigError::new(setting, message))
    }
}

/// How many CPUs this process may use.
pub(crate) fn cpus() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}
