//! The settings with which a pool follows its load.

use std::time::Duration;

use super::{Builder, Pool, SharedPool};
use crate::error::ConfigError;
use crate::settings::SizingSettings;

impl Pool {
    /// A builder for a pool that finds its own size: no thread when it is idle, and `max` at most.
    ///
    /// Choose it when you do not know how many threads are best. [`Builder::auto_size`] says how it works.
    pub fn auto(max: usize) -> Builder {
        Self::builder().max_threads(max).auto_size(true)
    }
}

/// # Following the load
///
/// Either setting gives the pool one more thread, which looks at the load 200 times a second while there
/// are tasks, and sleeps when there are none.
impl Builder {
    /// Lets the pool choose how many threads run tasks, between `core_threads` and `max_threads`. The
    /// default is off. With it on, those two default to 0 and 512, and `growth` has no effect.
    ///
    /// While tasks are waiting, the pool tries more or fewer threads, and keeps a change only if the
    /// throughput justifies it. If no task ends at all, it adds threads. So it stays small for tasks
    /// that compute, grows for tasks that wait, and shrinks again when a server slows down under the load.
    /// A thread above the chosen number ends after a second, and any other idle one after
    /// [`keep_alive`](Self::keep_alive).
    ///
    /// For a moment, a trial may use twice the best number. So put a hard limit, such as a quota
    /// of connections, in `max_threads`. `docs/guide.md` has its other limits, and says when a fixed size
    /// is better.
    ///
    /// ```
    /// let pool = ebbpool::Pool::builder().core_threads(4).max_threads(64).auto_size(true).build()?;
    /// assert_eq!(pool.snapshot().thread_limit, 4);
    /// # Ok::<(), ebbpool::ConfigError>(())
    /// ```
    pub fn auto_size(mut self, on: bool) -> Self {
        self.settings.auto_size = on;
        self
    }

    /// Makes the pool full also when a new task would wait longer than `limit` for a thread. The default
    /// is no limit, which is `Duration::MAX`.
    ///
    /// The pool predicts the wait from the length of the queue and the time of recent tasks. Then
    /// [`on_full`](Self::on_full) decides what happens to the new task. A task that was accepted is
    /// never dropped for being late; [`expires_in`](crate::TaskBuilder::expires_in) does that.
    ///
    /// - A queue that has not moved for `limit` is full.
    /// - A queue that has not been empty for five times `limit` is held to a quarter of `limit`, since a
    ///   long queue gains nothing in an overload.
    /// - A pool that is new, or has been idle for two seconds, accepts a burst up to the queue's capacity,
    ///   since it does not know yet how long those tasks take.
    /// - Tasks that take much longer than `limit` may leave no queue at all. So does a `limit` of zero.
    /// - A paused pool's queue does not move, so it is soon full.
    /// - The prediction is for tasks that start in order of arrival. A task with a low priority or a busy
    ///   key can wait much longer. Bound a key with [`max_queued_per_key`](Self::max_queued_per_key).
    pub fn max_wait(mut self, limit: Duration) -> Self {
        self.settings.max_wait = limit;
        self
    }
}

impl SharedPool {
    /// Starts the thread that `settings` need, if they need one.
    pub(crate) fn prepare_sizing(&self, settings: SizingSettings) -> Result<(), ConfigError> {
        if !settings.is_on() {
            return Ok(());
        }
        let setting = if settings.auto_size { "auto_size" } else { "max_wait" };
        self.0.sizer.start().map_err(|cause| ConfigError::no_thread(setting, &cause))
    }
}
