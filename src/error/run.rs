//! One error for a task that was refused and for one that had no result.

use std::any::Any;
use std::error::Error;
use std::{fmt, io};

use super::join::{JoinError, JoinErrorKind};
use super::submit::SubmitError;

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
pub struct RunError(JoinError);

impl RunError {
    /// Why there is no result.
    pub fn kind(&self) -> RunErrorKind {
        match self.0.kind() {
            JoinErrorKind::Full => RunErrorKind::Full,
            JoinErrorKind::Panicked => RunErrorKind::Panicked,
            JoinErrorKind::Cancelled => RunErrorKind::Cancelled,
            JoinErrorKind::Discarded => RunErrorKind::Discarded,
            JoinErrorKind::Shutdown => RunErrorKind::Shutdown,
            JoinErrorKind::Spawn => RunErrorKind::Spawn,
            JoinErrorKind::Expired => RunErrorKind::Expired,
        }
    }

    /// As [`JoinError::into_panic`].
    pub fn into_panic(self) -> Option<Box<dyn Any + Send>> {
        self.0.into_panic()
    }
}

/// It drops the closure.
impl<F> From<SubmitError<F>> for RunError {
    fn from(error: SubmitError<F>) -> Self {
        Self(error.into_refusal().into())
    }
}

impl From<JoinError> for RunError {
    fn from(error: JoinError) -> Self {
        Self(error)
    }
}

/// `Full` becomes [`ResourceBusy`](io::ErrorKind::ResourceBusy), `Expired` becomes
/// [`TimedOut`](io::ErrorKind::TimedOut), and the rest [`Other`](io::ErrorKind::Other).
impl From<RunError> for io::Error {
    fn from(error: RunError) -> Self {
        Self::new(io_kind(&error.0), error)
    }
}

/// As for [`RunError`].
impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::new(io_kind(&error), error)
    }
}

/// As for [`RunError`]. It drops the closure.
impl<F> From<SubmitError<F>> for io::Error {
    fn from(error: SubmitError<F>) -> Self {
        RunError::from(error).into()
    }
}

/// Never `WouldBlock` or `Interrupted`, which callers take as a reason to try again at once.
fn io_kind(error: &JoinError) -> io::ErrorKind {
    match error.kind() {
        JoinErrorKind::Full => io::ErrorKind::ResourceBusy,
        JoinErrorKind::Expired => io::ErrorKind::TimedOut,
        _ => io::ErrorKind::Other,
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl Error for RunError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}
