//! How a handle reaches whoever holds its task's job, to cancel the task or to run it early.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use super::cell::Task;
use super::header::OwnerId;
use crate::error::JoinErrorKind;
use crate::sync::{Arc, Weak};
use crate::wait::Deferred;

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

/// Holds the jobs of pending tasks: a pool's queue, its timer, or the schedule of a periodic task.
pub(crate) trait Owner: Send + Sync {
    /// Does [`Task::abort`], and frees the job's room.
    ///
    /// `None` means that the task has just started or moved to another owner.
    fn remove(
        &self,
        task: &Task,
        reason: JoinErrorKind,
        deferred: &mut Deferred,
    ) -> Option<CancelOutcome>;

    /// Runs a queued task on the current thread, which is one of this pool's workers and waits for it.
    fn help(&self, _task: &Task, _joiner: &Joiner) -> Help {
        Help::NotThisThread
    }

    /// Counts one more worker as busy. See [`WorkerState::become_busy`](super::current::WorkerState::become_busy).
    fn add_busy_worker(&self) {}

    /// How many workers are busy. It is `None` if a job is about to start or to be queued, so that the pool
    /// goes on even if all of those wait.
    fn workers_to_wait_for(&self) -> Option<usize> {
        None
    }
}

/// One wait of a worker that offers to help. It may offer many times.
pub(crate) struct Joiner {
    pub(crate) waiting_for: WaitingFor,
    /// The pool's count of failed thread starts, at the first offer that needed it.
    pub(crate) failed_starts_before: OnceCell<u64>,
}

impl Joiner {
    pub(crate) fn new(waiting_for: WaitingFor) -> Self {
        Self { waiting_for, failed_starts_before: OnceCell::new() }
    }
}

/// What a worker that offers to help is waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaitingFor {
    /// It cannot go on before this task ends, so it loses nothing by running it.
    ThisTask,
    /// Another task may end first. If the worker ran a slow one, it would miss that result.
    AnyOfSeveral,
    /// It waits for another pool, which waits for this task.
    AnotherPool,
}

/// What became of an offer to run a task on the waiting thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Help {
    /// Something has changed, so the worker should offer again. Usually the task has run.
    Progress,
    /// Not now. The thread is woken when that may have changed.
    Later,
    /// Another thread has the task.
    Taken,
    /// This thread is not a worker of the task's pool.
    NotThisThread,
}

static OWNERS: RwLock<BTreeMap<OwnerId, Weak<dyn Owner>>> = RwLock::new(BTreeMap::new());

/// Lets tasks find an owner by its id, until this is dropped.
pub(crate) struct Registration(OwnerId);

impl Registration {
    pub(crate) fn new(id: OwnerId, owner: Weak<dyn Owner>) -> Self {
        OWNERS.write().unwrap_or_else(PoisonError::into_inner).insert(id, owner);
        Self(id)
    }

    #[inline]
    pub(crate) fn id(&self) -> OwnerId {
        self.0
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        OWNERS.write().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
    }
}

fn find(id: OwnerId) -> Option<Arc<dyn Owner>> {
    OWNERS.read().unwrap_or_else(PoisonError::into_inner).get(&id)?.upgrade()
}

impl Task {
    /// Removes the task if it is pending, and signals it if it is running.
    pub(crate) fn cancel(&self, deferred: &mut Deferred) -> CancelOutcome {
        match self.remove(JoinErrorKind::Cancelled, deferred) {
            Some(outcome) => outcome,
            None if self.signal(deferred) => CancelOutcome::Signalled,
            None => CancelOutcome::Finished,
        }
    }

    /// Asks the task's owner to end it unrun. `None` means that it is no longer pending.
    pub(crate) fn remove(
        &self,
        reason: JoinErrorKind,
        deferred: &mut Deferred,
    ) -> Option<CancelOutcome> {
        // It goes round again only if the job has just moved from the timer to the queue.
        while self.is_pending() {
            let Some(owner) = find(self.owner()) else {
                return self.abort(reason, deferred).then_some(CancelOutcome::Removed);
            };
            let outcome = owner.remove(self, reason, deferred);
            if outcome.is_some() {
                return outcome;
            }
        }
        None
    }
}
