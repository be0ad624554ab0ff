//! The state of a task with a result, and every change that it may go through.
//!
//! ```text
//!             claim                     complete
//! pending ------------> CLAIMED ---------------------> CLAIMED, DONE
//!  |  |   <------------                                  ^   ^
//!  |  |       rearm                 revoke               |   |
//!  |  +--------------------------------------------------+   |
//!  |          fail                    claim                  |
//!  +------------------> DONE --------------------------------+
//! ```
//!
//! The last row is a job that `shutdown_now` returned: its handle has resolved, and it can still run.

use std::mem;
use std::task::{Poll, Waker};

use super::cell::Task;
use super::listeners::{Listeners, Role};
use crate::error::{JoinError, JoinErrorKind};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::{Arc, AtomicU64, AtomicUsize, Mutex, Weak, discard, wake};

/// Someone has taken the closure, to run it or to drop it.
pub(super) const CLAIMED: usize = 1 << 0;
/// The handle has resolved.
pub(super) const DONE: usize = 1 << 1;
/// It resolved to an error, so the cell holds no output.
pub(super) const FAILED: usize = 1 << 2;
/// The closure is gone, and any output is either gone or the handle's.
pub(super) const RELEASED: usize = 1 << 3;
/// The handle exists.
pub(super) const HANDLE: usize = 1 << 4;
/// There may be listeners to notify.
pub(super) const LISTENED: usize = 1 << 5;
/// One of the listeners is a callback, which counts as part of the task.
pub(super) const CALLBACK: usize = 1 << 6;
/// This run was asked to stop.
pub(super) const SIGNALLED: usize = 1 << 7;
/// The handle asked it to stop for good.
pub(super) const CANCELLED: usize = 1 << 8;
/// The user has been shown the error.
pub(super) const SEEN: usize = 1 << 9;
/// The closure borrows from a scope.
pub(super) const BORROWS: usize = 1 << 10;
/// The closure is an `FnMut`, and stays in the cell as it runs.
pub(super) const REPEATS: usize = 1 << 11;
/// It has run at least once, so it can no longer expire.
pub(super) const REARMED: usize = 1 << 12;
/// The bits from here up count the references to the cell.
pub(super) const REFERENCE: usize = 1 << 13;

/// The pool that holds a task, as the task's handle sees it.
pub(crate) trait Home: Send + Sync {
    /// Does [`Task::revoke_alone`], and frees the task's place in the queue.
    fn revoke(&self, task: &Task, reason: JoinErrorKind) -> bool;

    /// Runs a queued task here, if this is one of the pool's workers.
    fn help(&self, task: &Task, waker: &Waker) -> Help;
}

/// What became of an offer to run a task on the waiting thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Help {
    /// It ran, or one that had to go before it did.
    Ran,
    /// It may not start yet. The waker is woken when it might.
    Later,
    /// It is not this thread's to run.
    No,
}

/// Where a pending task is, or why a failed one failed: never both, so they share a word.
enum Note {
    Home(Weak<dyn Home>),
    Failure(JoinError),
}

/// A one-word link to a [`Home`], which does not keep it alive.
#[derive(Clone)]
pub(crate) struct Address(Arc<Note>);

impl Address {
    pub(crate) fn new(home: Weak<dyn Home>) -> Self {
        Self(Arc::new(Note::Home(home)))
    }
}

/// What is touched only off the fast path.
struct Cold {
    /// `None` in a failed task means cancelled, which spares each cancel an allocation.
    note: Option<Arc<Note>>,
    listeners: Listeners,
}

pub(crate) struct Header {
    pub(super) state: AtomicUsize,
    /// Where the queue keeps the job. Only a hint: the queue checks what it finds there.
    ticket: AtomicU64,
    cold: Mutex<Cold>,
}

impl Header {
    #[inline]
    pub(super) fn new(state: usize, home: Option<Address>) -> Self {
        let cold = Cold { note: home.map(|home| home.0), listeners: Listeners::default() };
        Self { state: AtomicUsize::new(state), ticket: AtomicU64::new(0), cold: Mutex::new(cold) }
    }

    #[inline]
    pub(super) fn has(&self, flags: usize) -> bool {
        self.state.load(Acquire) & flags != 0
    }

    /// Sets `flags` unless one of `unless` is set.
    #[inline]
    pub(super) fn set_unless(&self, flags: usize, unless: usize) -> bool {
        let set = |state| (state & unless == 0).then_some(state | flags);
        self.state.fetch_update(AcqRel, Acquire, set).is_ok()
    }

    pub(crate) fn is_done(&self) -> bool {
        self.has(DONE)
    }

    pub(crate) fn is_pending(&self) -> bool {
        !self.has(CLAIMED | DONE)
    }

    pub(crate) fn borrows(&self) -> bool {
        self.has(BORROWS)
    }

    /// Whether anyone would learn of its failure.
    pub(crate) fn is_awaited(&self) -> bool {
        self.has(HANDLE | BORROWS)
    }

    pub(crate) fn ticket(&self) -> u64 {
        self.ticket.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_ticket(&self, ticket: u64) {
        self.ticket.store(ticket, Relaxed);
    }

    pub(super) fn home(&self) -> Option<Arc<dyn Home>> {
        match self.cold.lock().note.as_deref()? {
            Note::Home(home) => home.upgrade(),
            Note::Failure(_) => None,
        }
    }

    pub(crate) fn set_home(&self, home: Option<Address>) {
        let mut cold = self.cold.lock();
        if !self.is_done() {
            cold.note = home.map(|home| home.0);
        }
    }

    /// Resolves the handle to `error`, and sets `flags` too, unless one of `unless` is set.
    ///
    /// It runs no user code. [`Self::notify`] must follow.
    pub(super) fn fail(&self, error: JoinError, flags: usize, unless: usize) -> bool {
        let mut cold = self.cold.lock();
        let failed = self.set_unless(DONE | FAILED | flags, DONE | unless);
        if failed {
            let cancelled = error.kind() == JoinErrorKind::Cancelled;
            cold.note = (!cancelled).then(|| Arc::new(Note::Failure(error)));
        }
        failed
    }

    /// Stores the error of a run, which the runner will then complete as `FAILED`.
    pub(super) fn set_error(&self, error: JoinError) {
        self.cold.lock().note = Some(Arc::new(Note::Failure(error)));
    }

    /// The error of a `FAILED` task.
    pub(super) fn error(&self) -> JoinError {
        match self.cold.lock().note.as_deref() {
            Some(Note::Failure(error)) => error.clone(),
            _ => JoinErrorKind::Cancelled.into(),
        }
    }

    /// Ready if one of `flags` is set. If not, `waker` replaces the listeners that are `stale`.
    pub(super) fn listen(
        &self,
        flags: usize,
        role: Role,
        waker: &Waker,
        stale: impl Fn(&Waker) -> bool,
    ) -> Poll<()> {
        if self.has(flags) {
            return Poll::Ready(());
        }
        let waker = waker.clone();
        let mut cold = self.cold.lock();
        // Whoever sets one of `flags` after this sees `LISTENED`, and waits for the lock.
        if self.state.fetch_or(LISTENED, AcqRel) & flags != 0 {
            drop(cold);
            return Poll::Ready(());
        }
        let replaced = cold.listeners.take(|other, old| other == role && stale(old));
        cold.listeners.push(role, waker);
        drop(cold);
        replaced.for_each(|_, waker| discard(waker));
        Poll::Pending
    }

    /// Removes listeners without waking them.
    pub(super) fn forget(&self, which: impl Fn(Role, &Waker) -> bool) {
        self.take_listeners(which).for_each(|_, waker| discard(waker));
    }

    fn take_listeners(&self, which: impl Fn(Role, &Waker) -> bool) -> Listeners {
        if self.has(LISTENED) {
            self.cold.lock().listeners.take(which)
        } else {
            Listeners::default()
        }
    }

    /// Wakes those who wait for the task's end. Its signal can no longer come.
    pub(crate) fn notify(&self) {
        if self.has(LISTENED) {
            let listeners = mem::take(&mut self.cold.lock().listeners);
            listeners.for_each(|role, waker| match role {
                Role::Signal => discard(waker),
                Role::Handle | Role::Watcher => wake(waker),
            });
        }
    }

    /// Signals a running task. It runs no user code; [`Self::notify_signal`] must follow.
    pub(super) fn raise(&self, flags: usize) -> bool {
        let raise = |state| (state & (CLAIMED | DONE) == CLAIMED).then_some(state | flags);
        self.state.fetch_update(AcqRel, Acquire, raise).is_ok()
    }

    /// Runs what the task has asked to be run on its signal.
    pub(crate) fn notify_signal(&self) {
        // A repeating task may be on its next run by now, whose signal has not come.
        let signalled = |role, _: &Waker| role == Role::Signal && self.has(SIGNALLED);
        self.take_listeners(signalled).for_each(|_, waker| wake(waker));
    }
}
