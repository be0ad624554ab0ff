//! One error for a task that was refused and for one that had no result.

use std::any::Any;
use std::error::Error;
use std::{fmt, io};

use super::join::{JoinError, JoinErrorKind};
use super::submit::{SubmitError, SubmitErrorKind};

/// Why [`run`](crate::SharedPool::run) gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RunErrorKind {
    /// The pool had no room. A server should answer 503.
    Full,
    /// The pool was shut down, closed or dropped before the task started.
    Shutdown,
    /// The pool could not start a thread for the task.
    Spawn,
    /// The task ran and panicked.
    Panicked,
    /// The task was cancelled before it started.
    Cancelled,
    /// A discard policy dropped the task.
    Discarded,
    /// The task did not start in time.
    Expired,
}

/// A task was refused, or ended without a result.
///
/// Both [`SubmitError`] and [`JoinError`] convert into it, and it converts into [`io::Error`].
///
/// ```
/// use ebbpool::{Pool, RunError, RunErrorKind};
///
/// fn length(pool: &Pool) -> Result<usize, RunError> {
///     Ok(pool.submit(|| "report".len())?.join()?)
/// }
///
/// let pool = Pool::new();
/// pool.shutdown();
/// assert_eq!(length(&pool).unwrap_err().kind(), RunErrorKind::Shutdown);
/// ```
#[derive(Debug)]
pub struct RunError(Cause);

#[derive(Debug)]
enum Cause {
    Refused(SubmitError<()>),
    Failed(JoinError),
}

impl RunError {
    /// Why there is no result.
    pub fn kind(&self) -> RunErrorKind {
        match &self.0 {
            Cause::Refused(error) => match error.kind() {
                SubmitErrorKind::Full => RunErrorKind::Full,
                SubmitErrorKind::Shutdown => RunErrorKind::Shutdown,
                SubmitErrorKind::Spawn => RunErrorKind::Spawn,
            },
            Cause::Failed(error) => match error.kind() {
                JoinErrorKind::Panicked => RunErrorKind::Panicked,
                JoinErrorKind::Cancelled => RunErrorKind::Cancelled,
                JoinErrorKind::Discarded => RunErrorKind::Discarded,
                JoinErrorKind::Shutdown => RunErrorKind::Shutdown,
                JoinErrorKind::Spawn => RunErrorKind::Spawn,
                JoinErrorKind::Expired => RunErrorKind::Expired,
            },
        }
    }

    /// As [`JoinError::into_panic`].
    pub fn into_panic(self) -> Option<Box<dyn Any + Send>> {
        match self.0 {
            Cause::Refused(_) => None,
            Cause::Failed(error) => error.into_panic(),
        }
    }

    fn inner(&self) -> &(dyn Error + 'static) {
        match &self.0 {
            Cause::Refused(error) => error,
            Cause::Failed(error) => error,
        }
    }
}

/// It drops the closure.
impl<F> From<SubmitError<F>> for RunError {
    fn from(error: SubmitError<F>) -> Self {
        Self(Cause::Refused(SubmitError::refused(error.into_refusal(), ())))
    }
}

impl From<JoinError> for RunError {
    fn from(error: JoinError) -> Self {
        Self(Cause::Failed(error))
    }
}

/// `Full` becomes [`ResourceBusy`](io::ErrorKind::ResourceBusy), `Expired` becomes
/// [`TimedOut`](io::ErrorKind::TimedOut), and the rest [`Other`](io::ErrorKind::Other).
impl From<RunError> for io::Error {
    fn from(error: RunError) -> Self {
        // Never `WouldBlock` or `Interrupted`, which callers take as a reason to try again at once.
        let kind = match error.kind() {
            RunErrorKind::Full => io::ErrorKind::ResourceBusy,
            RunErrorKind::Expired => io::ErrorKind::TimedOut,
            _ => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}

/// `Expired` becomes [`TimedOut`](io::ErrorKind::TimedOut), and the rest [`Other`](io::ErrorKind::Other).
impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        match error.kind() {
            JoinErrorKind::Expired => Self::new(io::ErrorKind::TimedOut, error),
            _ => Self::other(error),
        }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.inner(), f)
    }
}

impl Error for RunError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.inner().source()
    }
}
