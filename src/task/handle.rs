//! The handle to a task's result.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::cell::{Receiver, Task};
use super::header::WhenDone;
use super::join::poll_after_spin;
use super::owner::CancelOutcome;
use crate::error::JoinError;
use crate::storage::Closure;
use crate::wait::Deferred;

const TAKEN: &str = "the result of this task was already taken by awaiting its handle";

/// The result of a task: wait for it, await it, or cancel it.
///
/// A handle always resolves, whatever becomes of its task. Dropping it lets the task run on. Any
/// number of threads may wait on one handle, through `&` or an `Arc`.
///
/// It is also a [`Future`], on any runtime. Awaiting `&mut handle` takes the result, so the handle
/// panics if it is asked for it again. Awaiting never runs the task. So a worker that calls `block_on`
/// on a task of its own pool waits for ever if no other thread comes free; use [`join`](Self::join) there.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let handle = pool.submit(|| "report".len())?;
/// drop(pool);
/// assert_eq!(handle.join()?, 6); // The result outlives the pool.
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "use `execute` for a task whose result and whose panic you do not need"]
pub struct TaskHandle<T>(Option<Receiver<T>>);

impl<T> TaskHandle<T> {
    #[inline]
    pub(crate) fn new(receiver: Receiver<T>) -> Self {
        Self(Some(receiver))
    }

    #[inline]
    fn receiver(&self) -> &Receiver<T> {
        self.0.as_ref().expect(TAKEN)
    }

    #[inline]
    pub(crate) fn task(&self) -> &Task {
        self.receiver().task()
    }

    /// Waits for the task to end, and takes its result.
    ///
    /// A worker that joins a task still queued in its own pool runs that task itself, so a task
    /// may join its subtasks on a pool of any size. The two then share that thread's thread-locals,
    /// borrowed ones too, so do not hold a `RefCell` borrow across a join.
    ///
    /// No depth of joins overflows the stack. A deep chain goes on in a temporary thread named
    /// `<pool>-nested`, on which the thread hooks run, while the worker waits.
    ///
    /// # Errors
    /// The task panicked, or never ran. [`JoinError::kind`] tells which.
    #[inline]
    pub fn join(self) -> Result<T, JoinError> {
        self.task().wait_done(None);
        self.0.expect(TAKEN).take()
    }

    /// As [`join`](Self::join), but lends the result, so that many may wait for it.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let greeting = pool.submit(|| String::from("hello"))?;
    /// std::thread::scope(|threads| {
    ///     for _ in 0..3 {
    ///         threads.spawn(|| assert_eq!(greeting.wait().unwrap(), "hello"));
    ///     }
    /// });
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn wait(&self) -> Result<&T, JoinError> {
        self.task().wait_done(None);
        self.receiver().get()
    }

    /// As [`wait`](Self::wait), but gives `None` if the task has not ended within `timeout`.
    ///
    /// It never runs the task itself, and the task goes on after a timeout. So a worker that waits
    /// here for a task of its own pool, with no other thread free, waits for the whole timeout.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let (job, answer) = ebbpool::Job::with_handle(|| 42);
    /// assert!(answer.wait_timeout(Duration::from_millis(1)).is_none());
    /// job.run();
    /// assert!(matches!(answer.wait_timeout(Duration::ZERO), Some(Ok(42))));
    /// ```
    #[must_use = "it returns `None` if the time ran out first"]
    pub fn wait_timeout(&self, timeout: Duration) -> Option<Result<&T, JoinError>> {
        self.task().wait_done(Some(timeout)).then(|| self.receiver().get())
    }

    /// Whether the handle has resolved, so that a wait would return at once.
    pub fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(|receiver| receiver.task().is_done())
    }

    /// Removes the task if it has not started, and signals it if it is running.
    ///
    /// A removed task's closure is dropped on this thread. A running task sees the signal through
    /// [`is_cancelled`](crate::is_cancelled), [`sleep`](crate::sleep) and [`on_cancel`](crate::on_cancel).
    ///
    /// ```
    /// use ebbpool::{CancelOutcome, Job, JoinErrorKind};
    ///
    /// let (_job, handle) = Job::with_handle(|| 42);
    /// assert_eq!(handle.cancel(), CancelOutcome::Removed);
    /// assert_eq!(handle.join().unwrap_err().kind(), JoinErrorKind::Cancelled);
    /// ```
    pub fn cancel(&self) -> CancelOutcome {
        match &self.0 {
            Some(receiver) => Deferred::after(|deferred| receiver.task().cancel(deferred)),
            None => CancelOutcome::Finished,
        }
    }

    /// Calls `callback` with the result: on the thread that ends the task, or here if it has ended.
    ///
    /// On a worker the callback counts as part of the task, so `wait_idle` waits for it. If it was set
    /// before the task returned, so does the next task of its [key](crate::TaskBuilder::key). A panic in
    /// it is caught.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let (results, inbox) = std::sync::mpsc::channel();
    /// pool.submit(|| 6 * 7)?.on_done(move |result| results.send(result).unwrap());
    /// assert_eq!(inbox.recv()??, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_done(self, callback: impl FnOnce(Result<T, JoinError>) + Send + 'static)
    where
        T: Send + 'static,
    {
        let task = self.task().clone();
        if task.borrows() {
            // The callback will be shown any error, so the scope need not report it.
            task.mark_seen();
        }
        task.when_done(WhenDone::Call(Closure::new(move || callback(self.join()))));
    }
}

impl<T> Future for TaskHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(poll_after_spin(self.task(), context.waker()));
        Poll::Ready(self.0.take().expect(TAKEN).take())
    }
}

// The output lives in the cell, and is never pinned.
impl<T> Unpin for TaskHandle<T> {}

// A panic cannot leave a handle half changed.
impl<T> UnwindSafe for TaskHandle<T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for TaskHandle<T> {}

impl<T> fmt::Debug for TaskHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskHandle").field("finished", &self.is_finished()).finish()
    }
}
