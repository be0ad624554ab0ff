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
    /// While tasks are waiting, the pool adds threads at once. When more stop helping, it searches for the
    /// number with which the most tasks succeed. So it stays small for tasks that compute, grows for tasks that
    /// wait, and shrinks when a server slows down under the load. Call [`mark_failed`](crate::mark_failed) in a
    /// task whose call was refused, or quick errors look like work done.
    ///
    /// A thread above the chosen number ends after a second, and any other idle one after
    /// [`keep_alive`](Self::keep_alive). For a moment the pool may use several times the best number. So put a
    /// hard limit, such as a quota of connections, in `max_threads`.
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
    /// The pool predicts the wait from the tasks that would start first, and from how fast tasks ended while it
    /// was last full. Then [`on_full`](Self::on_full) decides what happens to the new task. A task that was
    /// accepted is never dropped for being late; [`expires_in`](crate::TaskBuilder::expires_in) does that.
    ///
    /// - Tasks of a lower priority do not count, nor do those that wait for a key. Bound a key with
    ///   [`max_queued_per_key`](Self::max_queued_per_key).
    /// - Submitters that block still get room in order of arrival, whatever their priorities.
    /// - With `auto_size`, the threads that the pool is about to add count as free.
    /// - A queue that has not moved for `limit`, as in a paused pool, is full.
    /// - A queue that has not been empty for five times `limit` is held to a quarter of `limit`, since a
    ///   long queue gains nothing in an overload.
    /// - A pool that has not been full lately accepts a burst up to the queue's capacity, since it does not
    ///   know how long those tasks take.
    /// - Tasks that take much longer than `limit` may leave no queue at all. So does a `limit` of zero.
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
