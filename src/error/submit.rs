//! A task that a pool refused.

use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use crate::sync::drop_guarded;

/// Why a pool refused a task.
///
/// It implements [`Error`] too. Return it in place of a [`SubmitError`] whose closure borrows, since that
/// cannot go in a `Box<dyn Error>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SubmitErrorKind {
    /// There is no room in the queue, and no more threads may start.
    Full,
    /// The pool was shut down, closed or dropped.
    Shutdown,
    /// The pool has no thread and could not start one.
    Spawn,
}

impl fmt::Display for SubmitErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "the pool is full",
            Self::Shutdown => "the pool is shut down",
            Self::Spawn => "the pool could not start a thread",
        })
    }
}

impl Error for SubmitErrorKind {}

/// A refusal, before the closure is put back into it.
#[derive(Clone, Debug)]
pub(crate) enum Refusal {
    Full,
    TooManyDelayed,
    TooManyForKey,
    TooLate,
    Shutdown,
    Dropped,
    /// With no cause if it comes from the user's own executor.
    Spawn(Option<Arc<io::Error>>),
}

impl Refusal {
    pub(crate) fn kind(&self) -> SubmitErrorKind {
        match self {
            Self::Full | Self::TooManyDelayed | Self::TooManyForKey | Self::TooLate => {
                SubmitErrorKind::Full
            }
            Self::Shutdown | Self::Dropped => SubmitErrorKind::Shutdown,
            Self::Spawn(_) => SubmitErrorKind::Spawn,
        }
    }

    pub(super) fn source(&self) -> Option<&(dyn Error + 'static)> {
        if let Self::Spawn(Some(cause)) = self { Some(&**cause) } else { None }
    }
}

/// A task that the pool refused. It holds the closure, which has not run.
///
/// ```
/// use ebbpool::{Pool, SubmitErrorKind};
///
/// let pool = Pool::new();
/// pool.shutdown();
/// let error = pool.submit(|| 6 * 7).unwrap_err();
/// assert_eq!(error.kind(), SubmitErrorKind::Shutdown);
/// assert_eq!(error.into_inner()(), 42);
/// ```
pub struct SubmitError<F> {
    refusal: Refusal,
    /// Never locked: the mutex makes the error `Sync` for a closure that is only `Send`.
    task: Mutex<F>,
}

impl<F> SubmitError<F> {
    /// A refusal by an [`Executor`](crate::Executor) of your own.
    ///
    /// ```
    /// use ebbpool::{Executor, Job, SubmitError, SubmitErrorKind};
    ///
    /// struct AlwaysFull;
    ///
    /// impl Executor for AlwaysFull {
    ///     fn execute_job(&self, job: Job) -> Result<(), SubmitError<Job>> {
    ///         Err(SubmitError::new(SubmitErrorKind::Full, job))
    ///     }
    /// }
    /// ```
    pub fn new(kind: SubmitErrorKind, task: F) -> Self {
        let refusal = match kind {
            SubmitErrorKind::Full => Refusal::Full,
            SubmitErrorKind::Shutdown => Refusal::Shutdown,
            SubmitErrorKind::Spawn => Refusal::Spawn(None),
        };
        Self::refused(refusal, task)
    }

    pub(crate) fn refused(refusal: Refusal, task: F) -> Self {
        Self { refusal, task: Mutex::new(task) }
    }

    /// Why the task was refused.
    pub fn kind(&self) -> SubmitErrorKind {
        self.refusal.kind()
    }

    /// The closure, to run or to submit again.
    pub fn into_inner(self) -> F {
        self.task.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Drops the closure.
    pub(crate) fn into_refusal(self) -> Refusal {
        drop_guarded(self.task);
        self.refusal
    }
}

impl<F> fmt::Debug for SubmitError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SubmitError").field(&self.refusal).finish()
    }
}

impl<F> fmt::Display for SubmitError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refusal.fmt(f)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::TooManyDelayed => {
                f.write_str("the pool is full: it has max_delayed delayed tasks")
            }
            Refusal::TooManyForKey => f.write_str(
                "the pool is full for this key or group: it has max_queued_per_key tasks waiting",
            ),
            Refusal::TooLate => {
                f.write_str("the pool is full: a new task would wait longer than max_wait")
            }
            Refusal::Dropped => {
                f.write_str("the pool is shut down, because its `Pool` was dropped")
            }
            _ => self.kind().fmt(f),
        }
    }
}

impl<F> Error for SubmitError<F> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.refusal.source()
    }
}
