//! A set of tasks that grows as it goes, and yields results as they come.

use std::fmt;
use std::future::poll_fn;
use std::time::Duration;

use super::batch::Batch;
use super::subtask;
use crate::error::{JoinError, SubmitError};
use crate::pool::{NewTask, SharedPool};
use crate::scheduler::WaitMode;
use crate::sync::Time;
use crate::task::{BoxedOptions, Job, Lane};
use crate::wait::Waiter;

/// Tasks whose results come out of an [`Iterator`], in the order in which they finish.
///
/// The iterator ends when no task is left, and goes on if more are added. Dropping the group
/// cancels the rest, without waiting for those that are running.
///
/// Inside a task, its tasks are subtasks, as in a [`Scope`](crate::Scope), and may exceed the queue's capacity.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let mut downloads = pool.group().limit(2);
/// for page in 1..=4 {
///     downloads.submit(move || page * 100)?;
/// }
/// assert_eq!(downloads.sum::<Result<u32, _>>()?, 1000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping a group cancels its tasks"]
pub struct Group<T> {
    pool: SharedPool,
    lane: Option<Lane>,
    batch: Batch<T>,
}

/// # Groups
impl SharedPool {
    /// An empty [`Group`] of tasks on this pool.
    pub fn group<T: Send + 'static>(&self) -> Group<T> {
        Group { pool: self.share(), lane: None, batch: Batch::new() }
    }
}

impl<T: Send + 'static> Group<T> {
    /// Lets at most `tasks` of those added from now on run at once. Zero counts as 1.
    ///
    /// The others wait in the pool's queue, where they hold a slot but no thread. To keep a group from
    /// filling the queue, set [`max_queued_per_key`](crate::Builder::max_queued_per_key).
    pub fn limit(mut self, tasks: usize) -> Self {
        self.lane = Some(Lane::new_limited(tasks.max(1)));
        self
    }

    /// Adds a task. If the pool is full it waits for room, whatever the pool's policy.
    ///
    /// # Errors
    /// The pool is shut down, or can start no thread at all.
    pub fn submit<F>(&mut self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
    {
        let task = NewTask::new(self.options(), f, Job::owned_by);
        self.batch.add(Ok(task.submit(self.pool.scheduler(), WaitMode::Block)?));
        Ok(())
    }

    /// As [`submit`](Self::submit), without blocking the thread. Dropping the future adds nothing.
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// let pool = ebbpool::Pool::new();
    /// let mut lookups = pool.group().limit(2);
    /// for id in 1..=4 {
    ///     lookups.submit_async(move || id * 100).await?;
    /// }
    /// let mut total = 0;
    /// while let Some(result) = lookups.next_async().await {
    ///     total += result?;
    /// }
    /// assert_eq!(total, 1000);
    /// # Ok::<(), ebbpool::RunError>(())
    /// # }).unwrap();
    /// ```
    pub async fn submit_async<F>(&mut self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
    {
        let task = NewTask::new(self.options(), f, Job::owned_by);
        let handle = task.submit_async(self.pool.scheduler(), |_| ()).await?;
        self.batch.add(Ok(handle));
        Ok(())
    }

    fn options(&self) -> BoxedOptions {
        let mut options = subtask::options(&self.pool);
        if self.lane.is_some() {
            options.get_or_insert_default().lane = self.lane;
        }
        options
    }
}

impl<T> Group<T> {
    /// As [`next`](Iterator::next), but it also gives `None` if no task ends within `timeout`.
    /// [`is_empty`](Self::is_empty) tells the two apart.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let pool = ebbpool::Pool::new();
    /// let mut group = pool.group();
    /// group.submit(|| ebbpool::sleep(Duration::MAX))?;
    /// assert!(group.next_timeout(Duration::from_millis(1)).is_none());
    /// group.cancel_all();
    /// assert!(group.next().is_some());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn next_timeout(&mut self, timeout: Duration) -> Option<Result<T, JoinError>> {
        self.batch.next(Some(Time::after(timeout))).map(|(_, result)| result)
    }

    /// As [`next`](Iterator::next), without blocking the thread. Dropping the future loses no result.
    pub async fn next_async(&mut self) -> Option<Result<T, JoinError>> {
        let next = poll_fn(|context| {
            self.batch.poll_next(|| Some(Waiter::Future(context.waker().clone())))
        });
        next.await.map(|(_, result)| result)
    }

    /// [Cancels](crate::TaskHandle::cancel) every task. Each still yields its result or its error.
    pub fn cancel_all(&self) {
        self.batch.cancel_all();
    }

    /// How many results have yet to be taken.
    pub fn len(&self) -> usize {
        self.batch.len()
    }

    /// Whether every result has been taken.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T> Iterator for Group<T> {
    type Item = Result<T, JoinError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batch.next(None).map(|(_, result)| result)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len(), Some(self.len()))
    }
}

impl<T> fmt::Debug for Group<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = self.lane.and_then(Lane::own_width);
        f.debug_struct("Group").field("len", &self.len()).field("limit", &limit).finish()
    }
}
