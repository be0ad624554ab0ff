//! Submitting from code that must not block, such as a request handler, `poll` or `Drop`.

use super::{SharedPool, TaskBuilder};
use crate::error::{RunError, SubmitError};
use crate::scheduler::WaitMode;
use crate::task::{Job, TaskHandle};
use crate::wait::Deferred;

/// # Without blocking
impl SharedPool {
    /// Submits `f` at once, and gives a handle to join or await. It never blocks, and never runs `f` on the
    /// caller, so it suits `poll` and `Drop`. Dropping the handle cancels nothing.
    ///
    /// A refusal comes through the handle. `f` is then dropped here with all that it owns, so a slow destructor
    /// does block. In a full pool:
    ///
    /// - Under [`Block`](crate::OnFull::Block) and `CallerRuns` the task is queued beyond the capacity. **Only
    ///   the callers then bound such tasks.** To set a bound, use `Reject`.
    /// - Under `Reject` the handle says [`Full`](crate::JoinErrorKind::Full). The discard policies act as usual.
    /// - A custom handler is called here, so it must not block. A task with a key is queued as under `Block`.
    ///
    /// ```
    /// struct Connection(Option<std::fs::File>, ebbpool::SharedPool);
    ///
    /// impl Drop for Connection {
    ///     fn drop(&mut self) {
    ///         let file = self.0.take();
    ///         drop(self.1.spawn(move || drop(file))); // Closing may block.
    ///     }
    /// }
    /// ```
    #[inline]
    pub fn spawn<F, T>(&self, f: F) -> TaskHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(WaitMode::NeverBlock, f).unwrap_or_else(refused)
    }

    /// Runs `f` on the pool, and gives its result. It is all that a request handler needs.
    ///
    /// At its first poll it calls [`spawn`](Self::spawn), so it never waits for room. Use
    /// [`Reject`](crate::OnFull::Reject) to bound how many tasks wait. A refusal is ready at once, so sleep before
    /// you try again.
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
        Ok(self.spawn(f).cancel_on_drop().await?)
    }
}

impl TaskBuilder<'_> {
    /// As [`SharedPool::spawn`].
    #[inline]
    pub fn spawn<F, T>(self, f: F) -> TaskHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(WaitMode::NeverBlock, f).unwrap_or_else(refused)
    }

    /// As [`SharedPool::run`].
    pub async fn run<F, T>(self, f: F) -> Result<T, RunError>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Ok(self.spawn(f).cancel_on_drop().await?)
    }
}

/// A handle that has resolved to the refusal.
#[cold]
fn refused<F, T: Send + 'static>(error: SubmitError<F>) -> TaskHandle<T> {
    let (job, handle) = Job::with_handle(|| unreachable!("it is never run"));
    Deferred::after(|deferred| job.fail(error.into_refusal().into(), deferred));
    handle
}
