//! A task that ended without a result.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::submit::{Refusal, SubmitError, SubmitErrorKind};
use crate::sync::drop_guarded;

/// What a panic carries.
pub(crate) type PanicPayload = Box<dyn Any + Send>;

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
    /// The pool had no room for it. Only [`spawn`](crate::SharedPool::spawn) gives such a handle.
    Full,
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
    Refused(Refusal),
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
            Cause::Refused(_) => None,
        }
    }
}

impl From<Refusal> for JoinError {
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal.kind() {
            SubmitErrorKind::Full => JoinErrorKind::Full,
            SubmitErrorKind::Shutdown => JoinErrorKind::Shutdown,
            SubmitErrorKind::Spawn => JoinErrorKind::Spawn,
        };
        Self { kind, cause: Some(Cause::Refused(refusal)) }
    }
}

impl<F> SubmitError<F> {
    /// Drops the closure, for a caller that reports a refusal as the task's result.
    pub(crate) fn into_join_error(self) -> JoinError {
        match self.into_refusal() {
            // Those callers wait for room, so only their deadline finds the pool full.
            full if full.kind() == SubmitErrorKind::Full => JoinErrorKind::Cancelled.into(),
            refusal => refusal.into(),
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
            Some(Cause::Refused(Refusal::Spawn(Some(cause)))) => tuple.field(cause).finish(),
            Some(Cause::Refused(refusal)) => tuple.field(&refusal.to_string()).finish(),
            None => tuple.finish(),
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Cause::Refused(refusal)) = &self.cause {
            return refusal.fmt(f);
        }
        f.write_str(match self.kind {
            JoinErrorKind::Full => "the pool is full",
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
            Some(Cause::Refused(refusal)) => refusal.source(),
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
