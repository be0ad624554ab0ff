//! The one allocation of a task with a result: its header, then its closure or its output.
//!
//! The closure and the output share one space, the *payload*. These rules say who may touch it:
//!
//! 1. The cell lives while a [`Task`] refers to it. Freeing it drops nothing in the payload.
//! 2. Whoever sets `CLAIMED` owns the closure, and holds a [`Claim`] to prove it.
//! 3. Running the closure turns that claim into a [`Ran`], which owns the output.
//! 4. Setting `DONE` without `FAILED`, while `HANDLE` is set, gives the output to the [`Receiver`].
//!    In every other case the `Ran` drops it.
//! 5. `RELEASED` is set only once nothing in the payload is left for a worker or a canceller to
//!    touch. A scope waits for that, so its borrows outlive every such use.

use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use super::header::*;
use crate::error::{JoinError, JoinErrorKind, PanicPayload};
use crate::storage::CachedBox;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::{UnsafeCell, drop_guarded};
use crate::wait::{Deferred, Stage};

#[repr(C)]
struct Cell<F, T> {
    head: Head,
    payload: UnsafeCell<Payload<F, T>>,
}

/// The part of a cell whose layout does not depend on its types.
struct Head {
    header: Header,
    vtable: &'static VTable,
}

#[repr(C)]
union Payload<F, T> {
    closure: ManuallyDrop<F>,
    output: ManuallyDrop<T>,
}

/// Each function needs a live cell of its own types, and the ownership that its name implies.
struct VTable {
    call: unsafe fn(NonNull<Head>),
    drop_closure: unsafe fn(NonNull<Head>),
    drop_output: unsafe fn(NonNull<Head>),
    output_address: unsafe fn(NonNull<Head>) -> *const (),
    free: unsafe fn(NonNull<Head>),
}

impl<F: FnOnce() -> T, T> Cell<F, T> {
    const VTABLE: VTable = VTable {
        call: Self::call,
        drop_closure: Self::drop_payload::<F>,
        drop_output: Self::drop_payload::<T>,
        output_address: Self::output_address,
        free: Self::free,
    };

    /// # Safety
    /// `head` is a live cell of these types, and the caller owns its payload.
    unsafe fn with_payload<R>(head: NonNull<Head>, f: impl FnOnce(*mut Payload<F, T>) -> R) -> R {
        // SAFETY: the head comes first in the cell, and its pointer was made from the whole cell.
        unsafe { head.cast::<Self>().as_ref() }.payload.with_mut(f)
    }

    /// # Safety
    /// As for `with_payload`. The payload holds a `V`, and is empty afterwards.
    unsafe fn take_payload<V>(head: NonNull<Head>) -> V {
        // SAFETY: the caller's promise.
        unsafe { Self::with_payload(head, |payload| payload.cast::<V>().read()) }
    }

    unsafe fn call(head: NonNull<Head>) {
        // SAFETY: the caller owns the closure, and gives it up.
        let output = unsafe { Self::take_payload::<F>(head) }();
        // SAFETY: the payload is now empty, and still belongs to the caller.
        unsafe { Self::with_payload(head, |payload| payload.cast::<T>().write(output)) }
    }

    unsafe fn drop_payload<V>(head: NonNull<Head>) {
        // SAFETY: the caller owns the `V` in the payload, and gives it up.
        drop_guarded(unsafe { Self::take_payload::<V>(head) });
    }

    unsafe fn output_address(head: NonNull<Head>) -> *const () {
        // SAFETY: as in `with_payload`.
        unsafe { head.cast::<Self>().as_ref() }.payload.with(|payload| payload.cast())
    }

    unsafe fn free(head: NonNull<Head>) {
        // SAFETY: the cell came from `into_raw`, and this was its last reference (rule 1).
        let cell = unsafe { CachedBox::from_raw(head.cast::<Self>()) };
        // Tells loom that freeing is a write.
        cell.payload.with_mut(|_| ());
    }
}

/// A counted reference to a cell. It gives the header, and no right to the payload.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Task(NonNull<Head>);

// SAFETY: the header is `Send` and `Sync`. The payload is reached only through the owners below,
// which move its contents between threads; the constructors require those to be `Send`.
unsafe impl Send for Task {}
// SAFETY: as for `Send`.
unsafe impl Sync for Task {}

impl Task {
    /// A new cell, and its two references.
    #[inline(always)]
    fn allocate<F: FnOnce() -> T, T>(
        f: F,
        flags: usize,
        owner: OwnerId,
    ) -> (Runnable, Receiver<T>) {
        let header = Header::new(flags | HANDLE | (2 * REFERENCE), owner);
        let head = Head { header, vtable: const { &Cell::<F, T>::VTABLE } };
        let payload = UnsafeCell::new(Payload::<F, T> { closure: ManuallyDrop::new(f) });
        let head = CachedBox::new(Cell { head, payload }).into_raw().cast();
        (Runnable(Self(head)), Receiver(Self(head), PhantomData))
    }

    #[inline]
    fn vtable(&self) -> &'static VTable {
        // SAFETY: rule 1.
        unsafe { self.0.as_ref() }.vtable
    }

    /// Ends a pending task unrun: resolves its handle to `reason`, and defers dropping its closure.
    ///
    /// It returns `false` if the task is not pending. It does not tell the task's owner.
    pub(crate) fn abort(&self, reason: JoinErrorKind, deferred: &mut Deferred) -> bool {
        let was_pending = self.fail(reason.into(), CLAIMED, CLAIMED, deferred);
        if was_pending {
            deferred.drop_later(Claim(self.clone()));
        }
        was_pending
    }

    /// Ends the work of a worker or a canceller (rule 5).
    fn release(&self, flags: usize) {
        if self.state.fetch_or(RELEASED | flags, AcqRel) & WAITED_FOR != 0 {
            Deferred::after(|deferred| self.wake_waiters(deferred));
        }
    }
}

impl Deref for Task {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        // SAFETY: rule 1.
        &unsafe { self.0.as_ref() }.header
    }
}

impl Clone for Task {
    #[inline]
    fn clone(&self) -> Self {
        // As with `Arc`, a count that overflowed would free the cell early.
        if self.state.fetch_add(REFERENCE, Relaxed) > isize::MAX as usize {
            std::process::abort();
        }
        Self(self.0)
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        // Nobody can clone the only reference meanwhile, so it needs no atomic write.
        let is_last = |state| state < 2 * REFERENCE;
        if is_last(self.state.load(Acquire)) || is_last(self.state.fetch_sub(REFERENCE, AcqRel)) {
            // SAFETY: it was the last reference, and has acquired what the others did.
            unsafe { (self.vtable().free)(self.0) }
        }
    }
}

/// Takes the reference out of one of the owners below, without running the owner's destructor.
macro_rules! into_task {
    ($owner:expr) => {
        Task(ManuallyDrop::new($owner).0.0)
    };
}

/// A job's reference to its cell. If it is dropped unrun, the handle resolves to `Discarded`.
pub(crate) struct Runnable(Task);

impl Runnable {
    #[inline]
    pub(crate) fn new<F, T>(f: F, owner: OwnerId) -> (Self, Receiver<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Task::allocate(f, 0, owner)
    }

    /// # Safety
    /// What `F` and `T` borrow must stay valid until the task `is_released`.
    #[inline]
    pub(crate) unsafe fn borrowing<F, T>(f: F, owner: OwnerId) -> (Self, Receiver<T>)
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        Task::allocate(f, BORROWS, owner)
    }

    #[inline]
    pub(crate) fn task(&self) -> &Task {
        &self.0
    }

    /// `None` if the task was cancelled or expired first.
    #[inline]
    pub(super) fn claim(self) -> Option<Claim> {
        let task = into_task!(self);
        (task.state.fetch_or(CLAIMED, AcqRel) & CLAIMED == 0).then(|| Claim(task))
    }
}

impl Drop for Runnable {
    fn drop(&mut self) {
        if self.0.set_unless(CLAIMED, CLAIMED) {
            // The waiters go first, so that a slow destructor does not delay them.
            Deferred::after(|deferred| {
                self.0.fail(JoinErrorKind::Discarded.into(), 0, 0, deferred)
            });
            drop(Claim(self.0.clone()));
        }
    }
}

/// The right to the closure (rule 2). Dropping it drops the closure, so the task must have failed.
pub(super) struct Claim(Task);

impl Claim {
    #[inline]
    pub(super) fn task(&self) -> &Task {
        &self.0
    }

    /// Runs the closure, and returns its panic.
    #[inline]
    pub(super) fn call(self) -> (Ran, Option<PanicPayload>) {
        let task = into_task!(self);
        // SAFETY: the claim owned the closure, and is gone.
        let call = || unsafe { (task.vtable().call)(task.0) };
        let panic = catch_unwind(AssertUnwindSafe(call)).err();
        let holds = if panic.is_some() { Holds::Panic } else { Holds::Output };
        (Ran { task, holds }, panic)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // SAFETY: rule 2.
        unsafe { (self.0.vtable().drop_closure)(self.0.0) };
        self.0.release(0);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Output,
    Panic,
    /// The output was dropped, since no handle will ask for it.
    Nothing,
}

/// A task that has run, and whose handle has not yet resolved (rule 3).
#[must_use = "the handle resolves only through `resolve`"]
pub(super) struct Ran {
    task: Task,
    holds: Holds,
}

/// What [`Ran::resolve`] has deferred.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FollowUp {
    /// At most the waking of a future, which is no part of the task.
    Wakers,
    /// A callback or a destructor. The worker counts as busy until it has returned.
    PartOfTask,
}

impl Ran {
    pub(super) fn task(&self) -> &Task {
        &self.task
    }

    /// Whether the output has no reader: the handle is gone, or has resolved already.
    fn is_unwanted(&self, state: usize) -> bool {
        self.holds == Holds::Output && state & (HANDLE | DONE) != HANDLE
    }

    #[inline]
    pub(super) fn drop_unwanted_output(&mut self) {
        if self.is_unwanted(self.task.state.load(Acquire)) {
            self.holds = Holds::Nothing;
            // SAFETY: rule 3. It owned the output until the line above.
            unsafe { (self.task.vtable().drop_output)(self.task.0) };
        }
    }

    /// Resolves the handle. It runs no user code, so a worker can call it under a lock.
    #[inline]
    pub(super) fn resolve(self, deferred: &mut Deferred) -> FollowUp {
        let failed = if self.holds == Holds::Panic { FAILED | PANICKED } else { 0 };
        let mut state = self.task.state.load(Acquire);
        loop {
            if self.is_unwanted(state) {
                return self.resolve_unwanted(deferred);
            }
            // If nobody waits and others refer to the cell, one atomic step also drops this reference.
            let drops_reference = state & WAITED_FOR == 0 && state >= 2 * REFERENCE;
            let mut resolved = state | DONE | RELEASED | failed;
            if drops_reference {
                resolved -= REFERENCE;
            }
            match self.task.state.compare_exchange(state, resolved, AcqRel, Acquire) {
                Ok(_) if drops_reference => {
                    // The cell may be freed from now on.
                    mem::forget(self);
                    return FollowUp::Wakers;
                }
                Ok(_) => return self.wake_waiters(state, deferred),
                Err(changed) => state = changed,
            }
        }
    }

    fn wake_waiters(self, state: usize, deferred: &mut Deferred) -> FollowUp {
        if state & WAITED_FOR != 0 {
            self.task.wake_waiters(deferred);
        }
        if self.holds == Holds::Panic {
            // This may be the last reference, and then it drops the panic's payload.
            deferred.drop_later(self.task);
            if state & HANDLE == 0 {
                return FollowUp::PartOfTask;
            }
        }
        if state & ON_DONE != 0 { FollowUp::PartOfTask } else { FollowUp::Wakers }
    }

    /// The handle was dropped just as the task ended, so the output is still to drop (rule 4).
    #[cold]
    fn resolve_unwanted(mut self, deferred: &mut Deferred) -> FollowUp {
        deferred.call(Stage::Cleanup, move || {
            self.drop_unwanted_output();
            self.task.release(DONE);
        });
        FollowUp::PartOfTask
    }
}

/// The handle's reference to its cell, and its right to the output (rule 4).
pub(crate) struct Receiver<T>(Task, PhantomData<T>);

impl<T> Receiver<T> {
    #[inline]
    pub(super) fn task(&self) -> &Task {
        &self.0
    }

    /// The result. It panics unless the task is done.
    #[inline]
    pub(super) fn get(&self) -> Result<&T, JoinError> {
        // SAFETY: rule 4, and the output stays until the receiver is dropped.
        self.output().map(|output| unsafe { &*output })
    }

    /// Moves the result out. It panics unless the task is done.
    #[inline]
    pub(super) fn take(self) -> Result<T, JoinError> {
        let output = self.output()?;
        let _task = into_task!(self);
        // SAFETY: rule 4. The receiver's destructor will not run, and `_task` keeps the cell alive.
        Ok(unsafe { output.read() })
    }

    #[inline]
    fn output(&self) -> Result<*const T, JoinError> {
        let state = self.0.state.load(Acquire);
        assert!(state & DONE != 0);
        if state & FAILED != 0 {
            self.0.mark_seen();
            return Err(self.0.error());
        }
        // SAFETY: rule 1.
        Ok(unsafe { (self.0.vtable().output_address)(self.0.0) }.cast())
    }
}

impl<T> Drop for Receiver<T> {
    #[inline]
    fn drop(&mut self) {
        let state = self.0.state.fetch_and(!HANDLE, AcqRel);
        if state & (DONE | FAILED) == DONE {
            // SAFETY: rule 4, since `DONE` was set while `HANDLE` was.
            unsafe { (self.0.vtable().drop_output)(self.0.0) };
        } else if state & (PANICKED | BORROWS) == PANICKED {
            self.0.drop_error();
        }
    }
}
