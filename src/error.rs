//! What can go wrong: a bad setting, a refused task, a task with no result.

use std::any::Any;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use crate::sync::drop_guarded;

/// What a panic carries.
pub(crate) type PanicPayload = Box<dyn Any + Send>;

/// A setting that cannot work. Its message names the setting and the remedy.
///
/// ```
/// let error = ebbpool::Pool::builder().max_threads(0).build().unwrap_err();
/// assert_eq!(error.setting(), "max_threads");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    setting: &'static str,
    message: String,
}

impl ConfigError {
    pub(crate) fn new(setting: &'static str, message: impl Into<String>) -> Self {
        Self { setting, message: message.into() }
    }

    /// The setting at fault, spelt as the [`Builder`](crate::Builder) method is.
    pub fn setting(&self) -> &'static str {
        self.setting
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.setting, self.message)
    }
}

impl Error for ConfigError {}

/// Why a pool refused a task.
///
/// It is an error by itself, for where the closure in a [`SubmitError`] borrows and so cannot be boxed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SubmitErrorKind {
    /// There is no room in the queue, and no more threads may start.
    Full,
    /// The pool was shut down or dropped.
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
#[derive(Debug)]
pub(crate) enum Refusal {
    Full,
    TooManyDelayed,
    Shutdown,
    Spawn(Arc<io::Error>),
}

impl Refusal {
    pub(crate) fn kind(&self) -> SubmitErrorKind {
        match self {
            Self::Full | Self::TooManyDelayed => SubmitErrorKind::Full,
            Self::Shutdown => SubmitErrorKind::Shutdown,
            Self::Spawn(_) => SubmitErrorKind::Spawn,
        }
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
    pub(crate) fn new(refusal: Refusal, task: F) -> Self {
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

    /// Drops the closure, for a caller that reports a refusal as the task's result.
    pub(crate) fn into_join_error(self) -> JoinError {
        drop_guarded(self.task);
        match self.refusal {
            // Those callers wait for room, so only their deadline finds the pool full.
            Refusal::Full | Refusal::TooManyDelayed => JoinErrorKind::Cancelled.into(),
            Refusal::Shutdown => JoinErrorKind::Shutdown.into(),
            Refusal::Spawn(cause) => JoinError::spawn(cause),
        }
    }
}

impl<F> fmt::Debug for SubmitError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SubmitError").field(&self.refusal).finish()
    }
}

impl<F> fmt::Display for SubmitError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.refusal {
            Refusal::TooManyDelayed => {
                f.write_str("the pool is full: it has max_delayed delayed tasks")
            }
            _ => self.kind().fmt(f),
        }
    }
}

impl<F> Error for SubmitError<F> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.refusal {
            Refusal::Spawn(cause) => Some(&**cause),
            _ => None,
        }
    }
}

/// Why a task has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JoinErrorKind {
    /// It ran and panicked.
    Panicked,
    /// It was cancelled before it started.
    Cancelled,
    /// A discard policy dropped it, or its [`Job`](crate::Job) was dropped unrun.
    Discarded,
    /// The pool was shut down before it started.
    Shutdown,
    /// The pool could not start a thread for it.
    Spawn,
    /// It did not start in time.
    Expired,
}

/// A task ended without a result.
///
/// ```
/// use ebbpool::{JoinErrorKind, Pool};
///
/// let pool = Pool::new();
/// let error = pool.submit(|| panic!("no paper"))?.join().unwrap_err();
/// assert_eq!(error.kind(), JoinErrorKind::Panicked);
/// assert_eq!(error.to_string(), "the task panicked: no paper");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct JoinError {
    kind: JoinErrorKind,
    cause: Option<Cause>,
}

#[derive(Clone)]
enum Cause {
    Panic(Arc<Panic>),
    Spawn(Arc<io::Error>),
}

struct Panic {
    /// A copy, which outlasts the payload.
    message: Option<String>,
    payload: Mutex<Option<PanicPayload>>,
}

impl Panic {
    fn take(&self) -> Option<PanicPayload> {
        self.payload.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Drop for Panic {
    fn drop(&mut self) {
        drop_guarded(self.take());
    }
}

/// The text of a panic, if it has one.
pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> Option<&str> {
    let literal = payload.downcast_ref::<&str>().copied();
    literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str))
}

impl JoinError {
    pub(crate) fn panicked(payload: PanicPayload) -> Self {
        let message = panic_message(&*payload).map(str::to_owned);
        let panic = Panic { message, payload: Mutex::new(Some(payload)) };
        Self { kind: JoinErrorKind::Panicked, cause: Some(Cause::Panic(Arc::new(panic))) }
    }

    pub(crate) fn spawn(cause: Arc<io::Error>) -> Self {
        Self { kind: JoinErrorKind::Spawn, cause: Some(Cause::Spawn(cause)) }
    }

    /// Why the task has no result.
    pub fn kind(&self) -> JoinErrorKind {
        self.kind
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// It is `None` if the task did not panic, or if a clone of this error has taken it.
    ///
    /// ```
    /// let (job, handle) = ebbpool::Job::with_handle(|| std::panic::panic_any(404));
    /// job.run();
    /// let payload = handle.join().unwrap_err().into_panic().unwrap();
    /// assert_eq!(payload.downcast_ref(), Some(&404));
    /// ```
    pub fn into_panic(self) -> Option<Box<dyn Any + Send>> {
        match self.cause? {
            Cause::Panic(panic) => panic.take(),
            Cause::Spawn(_) => None,
        }
    }
}

impl From<JoinErrorKind> for JoinError {
    fn from(kind: JoinErrorKind) -> Self {
        Self { kind, cause: None }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tuple = f.debug_tuple("JoinError");
        tuple.field(&self.kind);
        match &self.cause {
            Some(Cause::Panic(panic)) => tuple.field(&panic.message).finish(),
            Some(Cause::Spawn(cause)) => tuple.field(cause).finish(),
            None => tuple.finish(),
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            JoinErrorKind::Panicked => "the task panicked",
            JoinErrorKind::Cancelled => "the task was cancelled",
            JoinErrorKind::Discarded => "the task was discarded",
            JoinErrorKind::Shutdown => "the pool shut down before the task started",
            JoinErrorKind::Spawn => "the pool could not start a thread for the task",
            JoinErrorKind::Expired => "the task expired before it started",
        })?;
        match &self.cause {
            Some(Cause::Panic(panic)) => panic.message.iter().try_for_each(|m| write!(f, ": {m}")),
            _ => Ok(()),
        }
    }
}

impl Error for JoinError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.cause {
            Some(Cause::Spawn(cause)) => Some(&**cause),
            _ => None,
        }
    }
}

/// The running task was asked to stop. [`sleep`](crate::sleep) returns it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the task was cancelled")
    }
}

impl Error for Cancelled {}
