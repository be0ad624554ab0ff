//! What can be done to a task from outside it: cancel it, signal it, run it early, wait for its end.

use std::cell::Cell;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::cell::Task;
use super::current::Stop;
use super::header::{CANCELLED, FAILED, Help, RELEASED, SEEN, SIGNALLED};
use super::listeners::Role;
use crate::error::{JoinError, JoinErrorKind};
use crate::sync::{Deadline, Spinner, block_on, is_same, local};

/// What [`TaskHandle::cancel`](crate::TaskHandle::cancel) found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CancelOutcome {
    /// The task had not started, and never will. Its closure has been dropped.
    Removed,
    /// The task is running, and has been asked to stop. Its handle gives whatever it returns.
    Signalled,
    /// The task had already ended, one way or another.
    Finished,
}

local! {
    static SPINNER: Cell<Spinner> = Cell::new(Spinner::new());
}

impl Help {
    /// Whether this thread is a worker of any pool.
    pub(crate) fn is_possible() -> bool {
        Stop::current().is_some()
    }
}

impl Task {
    pub(crate) fn cancel(&self) -> CancelOutcome {
        // Only a repeating task, which goes back to pending, takes a second turn of the loop.
        while !self.is_done() {
            if self.revoke(JoinErrorKind::Cancelled) {
                return CancelOutcome::Removed;
            }
            if self.raise(SIGNALLED | CANCELLED) {
                self.notify_signal();
                return CancelOutcome::Signalled;
            }
        }
        CancelOutcome::Finished
    }

    /// Ends a task that has not started: resolves its handle, frees its place and drops its closure.
    pub(crate) fn revoke(&self, reason: JoinErrorKind) -> bool {
        self.is_pending()
            && match self.home() {
                Some(home) => home.revoke(self, reason),
                None => self.revoke_alone(reason).is_some(),
            }
    }

    /// Signals this run of the task. It runs no user code; `notify_signal` must follow.
    pub(crate) fn signal(&self) -> bool {
        self.raise(SIGNALLED)
    }

    /// Runs the task here, if it is queued in the pool that this thread works for.
    pub(crate) fn help(&self, waker: &Waker) -> Help {
        let on_a_worker = self.is_pending() && Help::is_possible();
        on_a_worker.then(|| self.home()).flatten().map_or(Help::No, |home| home.help(self, waker))
    }

    /// Whether the pool has let go of everything that the task borrowed.
    pub(crate) fn is_released(&self) -> bool {
        self.has(RELEASED)
    }

    pub(crate) fn wait_released(&self) {
        self.wait_for(RELEASED, Role::Watcher, None);
    }

    pub(crate) fn ends_within(&self, time: Duration) -> bool {
        self.wait_for(RELEASED, Role::Watcher, Some(time))
    }

    /// Says that its failure, if it comes, need not be raised by a scope.
    pub(crate) fn excuse(&self) {
        self.set_unless(SEEN, 0);
    }

    /// The task's error, if it has failed and no handle has shown that.
    pub(crate) fn unseen_error(&self) -> Option<JoinError> {
        (self.has(FAILED) && !self.has(SEEN)).then(|| self.error())
    }

    /// Waits until `flag` is set. With no timeout, a worker runs the task rather than wait for it.
    pub(super) fn wait_for(&self, flag: usize, role: Role, timeout: Option<Duration>) -> bool {
        let helps = timeout.is_none();
        let deadline = timeout.map_or(Deadline::Never, Deadline::after);
        if self.has(flag) || deadline.has_passed() {
            return self.has(flag);
        }
        if !Help::is_possible() && self.spin_for(flag) {
            return true;
        }
        let mut listener = None;
        let poll = |waker: &Waker| {
            while helps && self.help(waker) == Help::Ran {}
            listener.get_or_insert_with(|| waker.clone());
            self.listen(flag, role, waker, |old| is_same(old, waker))
        };
        let ended = block_on(deadline, poll).is_some();
        if let (false, Some(ours)) = (ended, listener) {
            self.forget(|other, waker| other == role && is_same(waker, &ours));
        }
        ended
    }

    fn spin_for(&self, flag: usize) -> bool {
        let mut spinner = SPINNER.with(Cell::get);
        let set = spinner.is_due() && spinner.spin(Duration::ZERO, || self.has(flag));
        SPINNER.with(|kept| kept.set(spinner));
        set
    }

    /// Ready once the task is done. `waker` replaces whatever the handle left before.
    pub(super) fn poll_done(&self, waker: &Waker) -> Poll<()> {
        self.listen(super::header::DONE, Role::Handle, waker, |_| true)
    }
}
