//! The public ways to see into a pool.

use std::time::Duration;

use super::{Builder, SharedPool};
use crate::observe::{self, SlowTask, Snapshot};

/// # Observing
impl Builder {
    /// Reports each task that has run for `threshold`, once, while it is still running.
    ///
    /// It adds a thread, which looks four times in each `threshold` and calls `callback`. So a report
    /// is never early, and at most half the threshold late.
    pub fn on_slow_task(
        mut self,
        threshold: Duration,
        callback: impl Fn(&SlowTask) + Send + Sync + 'static,
    ) -> Self {
        self.observe.slow_task = Some((threshold, Box::new(callback)));
        self
    }

    /// Carries thread-local context from each submitter to its task. It may be called more than once.
    ///
    /// `capture` runs on the submitter. `restore` runs on the task's thread, before the task and its
    /// hooks, and what it returns is dropped after them, even if the task panics.
    ///
    /// ```
    /// use std::cell::Cell;
    ///
    /// thread_local!(static REQUEST: Cell<u64> = const { Cell::new(0) });
    ///
    /// struct Reset(u64);
    /// impl Drop for Reset {
    ///     fn drop(&mut self) {
    ///         REQUEST.set(self.0);
    ///     }
    /// }
    ///
    /// let pool = ebbpool::Pool::builder()
    ///     .context(|| REQUEST.get(), |&request| Reset(REQUEST.replace(request)))
    ///     .build()?;
    /// REQUEST.set(1042);
    /// assert_eq!(pool.submit(|| REQUEST.get())?.join()?, 1042);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn context<C, G>(
        mut self,
        capture: impl Fn() -> C + Send + Sync + 'static,
        restore: impl Fn(&C) -> G + Send + Sync + 'static,
    ) -> Self
    where
        C: Send + 'static,
        G: 'static,
    {
        self.observe.contexts.push(observe::capture(capture, restore));
        self
    }

    /// Whether to keep [`Timings`](crate::Timings). The default is `false`.
    ///
    /// Above 10,000 tasks a second, only a sample is timed. `docs/operating.md` has the rules.
    #[cfg(feature = "timings")]
    pub fn timings(mut self, keep: bool) -> Self {
        self.observe.timings = keep;
        self
    }

    /// Publishes the pool's figures every `interval`, and once more as it ends, labelled with its name.
    ///
    /// They go to the `metrics` recorder that is installed when [`build`](Self::build) is called,
    /// which must be one for `metrics` 0.25. It adds a thread. `docs/operating.md` lists the metrics.
    #[cfg(feature = "metrics")]
    pub fn metrics(mut self, interval: Duration) -> Self {
        self.observe.metrics = Some(interval);
        self
    }
}

/// # Observing
impl SharedPool {
    /// The settings, the counts, and what each thread is doing. It works while every worker is stuck.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.0.timer, &self.0.sizer)
    }

    /// How long tasks have waited and run, if the pool was built with [`timings`](Builder::timings).
    #[cfg(feature = "timings")]
    pub fn timings(&self) -> Option<crate::Timings> {
        self.0.instruments.timings()
    }
}
