//! A handle that cancels its task when it is dropped.

use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::handle::TaskHandle;
use crate::error::JoinError;

const PRESENT: &str = "only methods that consume the guard take its handle";

/// A [`TaskHandle`] that [cancels](TaskHandle::cancel) its task when it is dropped.
///
/// It can be joined or awaited as the handle can, and has the handle's other methods.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// pool.pause();
/// let download = pool.submit(|| println!("never started"))?.cancel_on_drop();
/// drop(download); // An early return would cancel it too.
/// assert_eq!(pool.stats().cancelled, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping this cancels the task"]
pub struct CancelOnDrop<T>(Option<TaskHandle<T>>);

impl<T> TaskHandle<T> {
    /// Ties the task to the returned value: dropping that cancels the task.
    pub fn cancel_on_drop(self) -> CancelOnDrop<T> {
        CancelOnDrop(Some(self))
    }
}

impl<T> CancelOnDrop<T> {
    /// As [`TaskHandle::join`].
    pub fn join(self) -> Result<T, JoinError> {
        self.into_handle().join()
    }

    /// The plain handle again. Dropping that lets the task run on.
    pub fn into_handle(mut self) -> TaskHandle<T> {
        self.0.take().expect(PRESENT)
    }
}

impl<T> From<CancelOnDrop<T>> for TaskHandle<T> {
    fn from(guard: CancelOnDrop<T>) -> Self {
        guard.into_handle()
    }
}

impl<T> Deref for CancelOnDrop<T> {
    type Target = TaskHandle<T>;

    fn deref(&self) -> &TaskHandle<T> {
        self.0.as_ref().expect(PRESENT)
    }
}

impl<T> Future for CancelOnDrop<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(self.0.as_mut().expect(PRESENT)).poll(context)
    }
}

impl<T> Drop for CancelOnDrop<T> {
    fn drop(&mut self) {
        if let Some(handle) = &self.0 {
            handle.cancel();
        }
    }
}

impl<T> fmt::Debug for CancelOnDrop<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelOnDrop").field("finished", &self.is_finished()).finish()
    }
}
