//! Handing a task to the pool.

use std::time::Duration;

use super::{NewTask, SharedPool, without_handle};
use crate::error::SubmitError;
use crate::scheduler::WaitMode;
use crate::sync::Time;
use crate::task::{Job, TaskHandle};

/// # Submitting
///
/// A task takes the first of these steps that applies:
///
/// 1. Fewer than the core threads exist: a new thread starts with it.
/// 2. A thread is free, or the queue has room: it is queued.
/// 3. Fewer than the maximum exist: a new thread starts with it.
/// 4. The pool is full, and its [`OnFull`](crate::OnFull) decides.
///
/// With [`Growth::ThreadsFirst`](crate::Growth::ThreadsFirst), step 3 comes before step 2 whenever no
/// thread is free. In a pool with [`on_thread_start`](crate::Builder::on_thread_start), the task of a new thread
/// goes to whichever thread is ready first. A refused task comes back inside its [`SubmitError`].
impl SharedPool {
    /// Runs `f` on the pool, with no result. A closure of up to 24 bytes needs no allocation.
    ///
    /// A panic goes to the process's panic hook and to [`on_panic`](crate::Builder::on_panic), and
    /// the thread lives on.
    ///
    /// # Errors
    /// The pool is shut down, can start no thread at all, or is full under [`OnFull::Reject`](crate::OnFull::Reject).
    #[inline]
    pub fn execute<F>(&self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.execute_with(WaitMode::Policy, f)
    }

    /// Runs `f` on the pool, and gives a handle to its result. It allocates once at most.
    ///
    /// # Errors
    /// As for [`execute`](Self::execute).
    #[inline]
    pub fn submit<F, T>(&self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(WaitMode::Policy, f)
    }

    /// As [`execute`](Self::execute), but a full pool is an error at once, whatever its policy.
    ///
    /// ```
    /// let pool = ebbpool::Pool::single().queue(ebbpool::Queue::Bounded(1)).build()?;
    /// pool.pause();
    /// pool.try_execute(|| println!("queued"))?;
    ///
    /// // Here `execute` would block.
    /// let refused = pool.try_execute(|| println!("run by the caller")).unwrap_err();
    /// assert_eq!(refused.kind(), ebbpool::SubmitErrorKind::Full);
    /// refused.into_inner()();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_execute<F>(&self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.execute_with(WaitMode::NoWait, f)
    }

    /// As [`submit`](Self::submit), but a full pool is an error at once, whatever its policy.
    pub fn try_submit<F, T>(&self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(WaitMode::NoWait, f)
    }

    /// As [`execute`](Self::execute), but it waits up to `timeout` for room, whatever the policy,
    /// and then fails with [`Full`](crate::SubmitErrorKind::Full).
    pub fn execute_timeout<F>(&self, timeout: Duration, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.execute_with(WaitMode::Until(Time::after(timeout)), f)
    }

    /// As [`submit`](Self::submit), but it waits up to `timeout` for room, whatever the policy,
    /// and then fails with [`Full`](crate::SubmitErrorKind::Full).
    pub fn submit_timeout<F, T>(
        &self,
        timeout: Duration,
        f: F,
    ) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(WaitMode::Until(Time::after(timeout)), f)
    }

    #[inline(always)]
    fn execute_with<F>(&self, mode: WaitMode, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        NewTask::new(self.capture(None), f, without_handle).submit(self.scheduler(), mode)
    }

    #[inline(always)]
    pub(super) fn submit_with<F, T>(
        &self,
        mode: WaitMode,
        f: F,
    ) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        NewTask::new(self.capture(None), f, Job::owned_by).submit(self.scheduler(), mode)
    }
}
