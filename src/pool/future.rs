//! Waiting for the pool from async code, on any runtime.

use std::future::poll_fn;

use super::{NewTask, SharedPool};
use crate::error::SubmitError;
use crate::scheduler::{Condition, PoolWaiter};
use crate::task::{Job, TaskHandle};
use crate::wait::Waiter;

/// # From async code
///
/// These need no particular runtime. A [`TaskHandle`] is a future too. Wakers are called on the
/// pool's threads. One that blocks a worker also delays the one job that the worker may have just
/// taken, even if other workers are free.
///
/// If tasks are queued and no thread at all can be started, the two waits run those tasks
/// themselves. They then block the thread, since they would otherwise never end.
impl SharedPool {
    /// As [`submit`](Self::submit), but it waits for room without blocking the thread, whatever the
    /// pool's policy. Dropping the future submits nothing.
    ///
    /// Blocking and async submitters get room in order of arrival, but a later one may pass a future
    /// that is slow to use its room. A future that is kept but no longer polled keeps the room for its
    /// one task, and holds up later submitters of the same key. Many such futures can keep all the room, as in
    /// a `buffered` stream while its loop awaits something else. Use [`run`](Self::run) there.
    ///
    /// # Errors
    /// The pool is shut down, or can start no thread at all.
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// let pool = ebbpool::Pool::new();
    /// let handle = pool.submit_async(|| 6 * 7).await?;
    /// assert_eq!(handle.await?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// # }).unwrap();
    /// ```
    pub async fn submit_async<F, T>(&self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let task = NewTask::new(self.capture(None), f, Job::owned_by);
        task.submit_async(self.scheduler(), |_| ()).await
    }

    /// As [`wait_idle`](Self::wait_idle), without blocking the thread.
    pub async fn wait_idle_async(&self) {
        self.wait_async(Condition::Idle).await;
    }

    /// As [`wait_terminated`](Self::wait_terminated), without blocking the thread.
    ///
    /// So it does not join the threads, whose thread-locals may still be dropping. Await it before
    /// you drop a [`Pool`](crate::Pool) in async code: dropping it then has only that left to wait for.
    pub async fn wait_terminated_async(&self) {
        self.wait_async(Condition::Terminated).await;
    }

    async fn wait_async(&self, condition: Condition) {
        let mut waiter = PoolWaiter::new(self.scheduler(), condition);
        poll_fn(|context| waiter.poll(|| Waiter::Future(context.waker().clone()))).await;
    }
}
