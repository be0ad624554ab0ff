//! The state of a task that has a cell, and who waits for it.
//!
//! ```text
//!                 a worker claims it              the run ends
//!   pending ------------------------> CLAIMED ------------------> CLAIMED, DONE
//!    |   |                                                          ^       ^
//!    |   +----------------- cancelled, or expired ------------------+       |
//!    |                                                                      |
//!    +---- `shutdown_now` ----> DONE ---- the returned job is claimed ------+
//! ```
//!
//! In the last row the handle has resolved to an error, and the job can still run.

use std::mem;
use std::task::Poll;

use smallvec::SmallVec;

use super::signal::Signal;
use crate::error::{JoinError, JoinErrorKind};
use crate::storage::{CachedBox, Closure};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::{Arc, AtomicU64, AtomicUsize, Mutex, Parker, catch_panic};
use crate::wait::{Deferred, Reports, Stage, Waiter};

/// Someone has taken the closure, to run it or to drop it.
pub(super) const CLAIMED: usize = 1 << 0;
/// The handle has resolved.
pub(super) const DONE: usize = 1 << 1;
/// It resolved to an error, so the cell holds no output.
pub(super) const FAILED: usize = 1 << 2;
/// The closure is gone, and any output is either gone or belongs to the handle.
pub(super) const RELEASED: usize = 1 << 3;
/// The handle exists.
pub(super) const HANDLE: usize = 1 << 4;
/// Someone has waited, so whoever ends the task must call [`Header::wake_waiters`].
pub(super) const WAITED_FOR: usize = 1 << 5;
/// One of the waiters is an `on_done` callback, which counts as part of the task.
pub(super) const ON_DONE: usize = 1 << 6;
/// The running task has been asked to stop.
pub(super) const SIGNALLED: usize = 1 << 7;
/// The user has been shown the error, so a scope need not report it.
pub(super) const SEEN: usize = 1 << 8;
/// The closure borrows from a scope.
pub(super) const BORROWS: usize = 1 << 9;
/// The error is a panic, whose payload is the user's value.
pub(super) const PANICKED: usize = 1 << 10;
/// The bits from here up count the references to the cell.
pub(super) const REFERENCE: usize = 1 << 11;

/// Identifies a pool. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PoolId(pub(super) u64);

impl PoolId {
    pub(crate) fn unique() -> Self {
        static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// Says who holds a pending task's job: a pool's queue, a pool's timer, or nobody that is known.
///
/// It is a number and not an `Arc`, so that a task does not write to a counter that all share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OwnerId(u64);

impl OwnerId {
    pub(crate) const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn queue_of(pool: PoolId) -> Self {
        Self(2 * pool.0)
    }

    pub(crate) fn timer_of(pool: PoolId) -> Self {
        Self(2 * pool.0 + 1)
    }

    pub(super) fn pool(self) -> Option<PoolId> {
        (self != Self::NONE).then_some(PoolId(self.0 / 2))
    }
}

/// The part of a cell that anyone with a reference may use.
pub(crate) struct Header {
    pub(super) state: AtomicUsize,
    owner: AtomicU64,
    /// Where the owner keeps the job. It may be out of date, so the owner checks what it finds.
    position: AtomicU64,
    /// Made when first needed. Many tasks end before anyone waits for them.
    rare: Mutex<Option<CachedBox<Rare>>>,
}

/// Who else is told that a task is done.
pub(crate) enum WhenDone {
    /// An `on_done` callback, which runs after the unlock.
    Call(Closure),
    /// A batch, which knows the task by this number.
    Report(Arc<Reports>, u64),
}

impl WhenDone {
    fn tell(self, deferred: &mut Deferred) {
        match self {
            Self::Call(callback) => deferred.push(Stage::Cleanup, callback),
            Self::Report(reports, number) => reports.add(number, deferred),
        }
    }
}

#[derive(Default)]
struct Rare {
    /// Any number of threads, and one future at most.
    waiters: SmallVec<[Waiter; 1]>,
    when_done: Option<WhenDone>,
    /// The signal of the running task, if it has asked for one.
    signal: Option<Arc<Signal>>,
    error: Option<JoinError>,
}

impl Header {
    #[inline]
    pub(super) fn new(state: usize, owner: OwnerId) -> Self {
        Self {
            state: AtomicUsize::new(state),
            owner: AtomicU64::new(owner.0),
            position: AtomicU64::new(0),
            rare: Mutex::new(None),
        }
    }

    /// Whether any of `flags` is set.
    #[inline]
    pub(super) fn has(&self, flags: usize) -> bool {
        self.state.load(Acquire) & flags != 0
    }

    /// Sets `flags`, unless one of `unless` is set.
    #[inline]
    pub(super) fn set_unless(&self, flags: usize, unless: usize) -> bool {
        let set = |state| (state & unless == 0).then_some(state | flags);
        self.state.fetch_update(AcqRel, Acquire, set).is_ok()
    }

    /// Whether it has neither started nor failed.
    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        !self.has(CLAIMED | DONE)
    }

    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.has(DONE)
    }

    /// Whether the pool has let go of everything that the task borrowed.
    #[inline]
    pub(crate) fn is_released(&self) -> bool {
        self.has(RELEASED)
    }

    pub(crate) fn borrows(&self) -> bool {
        self.has(BORROWS)
    }

    /// Whether a handle or a scope would learn of its failure.
    pub(crate) fn is_observed(&self) -> bool {
        self.has(HANDLE | BORROWS)
    }

    pub(crate) fn owner(&self) -> OwnerId {
        OwnerId(self.owner.load(Relaxed))
    }

    pub(crate) fn set_owner(&self, owner: OwnerId) {
        self.owner.store(owner.0, Relaxed);
    }

    #[inline]
    pub(crate) fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_position(&self, position: u64) {
        self.position.store(position, Relaxed);
    }
}

/// # Errors
impl Header {
    /// Resolves the handle to `error` and sets `flags`, unless it has resolved or has one of `unless`.
    pub(super) fn fail(
        &self,
        error: JoinError,
        flags: usize,
        unless: usize,
        deferred: &mut Deferred,
    ) -> bool {
        // A reader of the error takes this lock, so it cannot come between the flags and the error.
        let mut rare = self.rare.lock();
        if !self.set_unless(DONE | FAILED | flags, DONE | unless) {
            return false;
        }
        let rare = rare.get_or_insert_default();
        rare.error = Some(error);
        rare.wake_waiters(deferred);
        true
    }

    /// Stores the panic of a run, which the worker will then complete as `FAILED`.
    pub(super) fn set_error(&self, error: JoinError) {
        self.rare.lock().get_or_insert_default().error = Some(error);
    }

    /// The error of a `FAILED` task, unless [`Self::drop_error`] has dropped it.
    pub(super) fn error(&self) -> JoinError {
        let stored = self.rare.lock().as_ref().and_then(|rare| rare.error.clone());
        stored.unwrap_or_else(|| JoinErrorKind::Panicked.into())
    }

    /// Drops the error now. A panic's payload must not live on in a cell that the timer still holds.
    pub(super) fn drop_error(&self) {
        let error = self.rare.lock().as_mut().and_then(|rare| rare.error.take());
        drop(error);
    }

    /// Says that a scope need not report this task's failure.
    pub(crate) fn mark_seen(&self) {
        self.state.fetch_or(SEEN, AcqRel);
    }

    /// The task's error, if it has failed and no handle has shown that.
    #[inline]
    pub(crate) fn unseen_error(&self) -> Option<JoinError> {
        (self.state.load(Acquire) & (FAILED | SEEN) == FAILED).then(|| self.error())
    }
}

/// # Waiters
///
/// A waiter sets `WAITED_FOR` and reads the state in one atomic step, while it holds the lock. So
/// either it sees that the task has ended, or whoever ends the task sees the flag and takes the lock.
impl Header {
    /// Ready if `goal` is set. If it is not, `waiter` is woken when the task is done or released.
    pub(super) fn poll(&self, goal: usize, waiter: Waiter, deferred: &mut Deferred) -> Poll<()> {
        let mut rare = self.rare.lock();
        if self.state.fetch_or(WAITED_FOR, AcqRel) & goal != 0 {
            waiter.forget(deferred);
            return Poll::Ready(());
        }
        let waiters = &mut rare.get_or_insert_default().waiters;
        let earlier_poll = waiters.iter_mut().find(|other| match &waiter {
            Waiter::Thread(parker) => other.is_thread(parker),
            Waiter::Future(_) => matches!(other, Waiter::Future(_)),
        });
        match earlier_poll {
            Some(earlier) => mem::replace(earlier, waiter).forget(deferred),
            None => waiters.push(waiter),
        }
        Poll::Pending
    }

    /// Wakes the threads that wait for the task, so that they see its new owner.
    pub(crate) fn wake_threads(&self, deferred: &mut Deferred) {
        for waiter in self.rare.lock().iter().flat_map(|rare| &rare.waiters) {
            if let Waiter::Thread(parker) = waiter {
                deferred.unpark(Arc::clone(parker));
            }
        }
    }

    /// Removes a thread whose wait has timed out.
    pub(super) fn remove_waiter(&self, parker: &Arc<Parker>) {
        if let Some(rare) = &mut *self.rare.lock() {
            rare.waiters.retain(|waiter| !waiter.is_thread(parker));
            if rare.waiters.is_empty() {
                rare.waiters.shrink_to_fit();
            }
        }
    }

    /// Tells `who` when the task is done, or here and now if it is done already. Call it once at most.
    pub(crate) fn when_done(&self, who: WhenDone) {
        let flags =
            if matches!(who, WhenDone::Call(_)) { WAITED_FOR | ON_DONE } else { WAITED_FOR };
        let mut rare = self.rare.lock();
        if self.state.fetch_or(flags, AcqRel) & DONE == 0 {
            rare.get_or_insert_default().when_done = Some(who);
        } else {
            drop(rare);
            Deferred::after(|deferred| who.tell(deferred));
        }
    }

    /// If an `on_done` callback is waiting, makes a value and keeps it until that callback has returned.
    pub(crate) fn keep_during_on_done<V: Send + 'static>(&self, make: impl FnOnce() -> V) {
        if self.has(ON_DONE)
            && let Some(rare) = &mut *self.rare.lock()
            && let Some(WhenDone::Call(callback)) = rare.when_done.take()
        {
            let value = make();
            let call_then_drop = move || {
                catch_panic(|| callback.call());
                drop(value);
            };
            rare.when_done = Some(WhenDone::Call(Closure::new(call_then_drop)));
        }
    }

    pub(super) fn wake_waiters(&self, deferred: &mut Deferred) {
        if let Some(rare) = &mut *self.rare.lock() {
            rare.wake_waiters(deferred);
        }
    }
}

impl Rare {
    fn wake_waiters(&mut self, deferred: &mut Deferred) {
        for waiter in mem::take(&mut self.waiters) {
            waiter.wake(deferred);
        }
        if let Some(who) = self.when_done.take() {
            who.tell(deferred);
        }
    }
}

/// # The cancel signal
impl Header {
    /// Asks a running task to stop. It returns `false` if the task is not running.
    pub(crate) fn signal(&self, deferred: &mut Deferred) -> bool {
        let set = |state| (state & (CLAIMED | DONE) == CLAIMED).then_some(state | SIGNALLED);
        if self.state.fetch_update(AcqRel, Acquire, set).is_err() {
            return false;
        }
        let signal = self.rare.lock().as_ref().and_then(|rare| rare.signal.clone());
        if let Some(signal) = signal {
            signal.raise(deferred);
        }
        true
    }

    /// Makes [`Self::signal`] raise `signal`, which must be new.
    pub(super) fn attach_signal(&self, signal: &Arc<Signal>) {
        let mut rare = self.rare.lock();
        rare.get_or_insert_default().signal = Some(Arc::clone(signal));
        if self.has(SIGNALLED) {
            signal.mark_raised();
        }
    }

    pub(super) fn detach_signal(&self) {
        let signal = self.rare.lock().as_mut().and_then(|rare| rare.signal.take());
        drop(signal);
    }
}
