//! Running one closure from async code, as a request handler does.

use super::{SharedPool, TaskBuilder};
use crate::error::RunError;
use crate::scheduler::WaitMode;

/// # From async code
impl SharedPool {
    /// Runs `f` on the pool, and gives its result. It is all that a request handler needs.
    ///
    /// It never waits for room, since its caller waits for the result anyway. In a full pool under
    /// [`Block`](crate::OnFull::Block) or `CallerRuns`, or with a key under a custom handler, the task is
    /// queued and takes no slot. The number of callers is then the only bound; use `Reject` to set one. Under `Reject` it fails at once, and a
    /// task that a policy drops is `Discarded`. A custom handler is called on the polling thread, so it must
    /// not block.
    ///
    /// Dropping the future [cancels](crate::TaskHandle::cancel) the task, whether that is queued or
    /// running. A server drops it when the client leaves. For a deadline, put your runtime's timeout
    /// around it.
    ///
    /// # Errors
    /// The task was refused, never ran or panicked. [`RunError::kind`] tells which.
    ///
    /// ```
    /// use ebbpool::{RunErrorKind, SharedPool};
    ///
    /// async fn report(pool: &SharedPool) -> (u16, String) {
    ///     match pool.run(|| std::fs::read_to_string("Cargo.toml")).await {
    ///         Ok(Ok(text)) => (200, text),
    ///         Err(error) if error.kind() == RunErrorKind::Full => (503, error.to_string()),
    ///         _ => (500, String::new()),
    ///     }
    /// }
    /// # assert_eq!(futures_executor::block_on(report(&ebbpool::Pool::new())).0, 200);
    /// ```
    pub async fn run<F, T>(&self, f: F) -> Result<T, RunError>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let handle = self.submit_with(WaitMode::NeverBlock, f)?;
        Ok(handle.cancel_on_drop().await?)
    }
}

impl TaskBuilder<'_> {
    /// As [`SharedPool::run`].
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// let pool = ebbpool::Pool::new();
    /// let limit = std::time::Duration::from_millis(5);
    /// let slept = pool.task().timeout(limit).run(move || ebbpool::sleep(limit * 1000)).await?;
    /// assert_eq!(slept, Err(ebbpool::Cancelled));
    /// # Ok::<(), ebbpool::RunError>(())
    /// # }).unwrap();
    /// ```
    pub async fn run<F, T>(self, f: F) -> Result<T, RunError>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let handle = self.submit_with(WaitMode::NeverBlock, f)?;
        Ok(handle.cancel_on_drop().await?)
    }
}
