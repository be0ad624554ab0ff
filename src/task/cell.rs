//! The one allocation of a task with a result: its header, then its closure or its output.
//!
//! Who may touch the stage, where the closure and the output take turns:
//!
//! 1. The cell lives while a [`Task`] refers to it. Freeing it drops nothing in the stage.
//! 2. Whoever sets `CLAIMED` owns the closure, and holds a [`Claim`] to prove it.
//! 3. Running the closure turns that claim into a [`Ran`], which owns the output.
//! 4. Setting `DONE` without `FAILED`, while `HANDLE` is set, gives the output to the [`Receiver`].
//!    In every other case the `Ran` drops it.
//! 5. `RELEASED` is set only once nothing in the stage is left for a runner or a canceller to
//!    touch. A scope waits for that, so its borrows outlive every such use.

use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use super::current::run_as;
use super::header::*;
use crate::error::{JoinError, JoinErrorKind, Payload};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::{UnsafeCell, discard};

#[repr(C)]
struct Cell<F, T> {
    head: Head,
    stage: UnsafeCell<Stage<F, T>>,
}

/// The part of a cell whose layout does not depend on its types.
struct Head {
    header: Header,
    vtable: &'static VTable,
}

#[repr(C)]
union Stage<F, T> {
    closure: ManuallyDrop<F>,
    output: ManuallyDrop<T>,
}

/// Each function needs a live cell of its own types, and the ownership that its name implies.
struct VTable {
    call: unsafe fn(NonNull<Head>),
    drop_closure: unsafe fn(NonNull<Head>),
    drop_output: unsafe fn(NonNull<Head>),
    /// The address of the closure or the output.
    stage: unsafe fn(NonNull<Head>) -> *const (),
    free: unsafe fn(NonNull<Head>),
}

impl<F, T> Cell<F, T> {
    const fn vtable(call: unsafe fn(NonNull<Head>)) -> VTable {
        VTable {
            call,
            drop_closure: Self::drop_in_stage::<F>,
            drop_output: Self::drop_in_stage::<T>,
            stage: Self::stage,
            free: Self::free,
        }
    }

    /// # Safety
    /// `head` is a live cell of these types, and the caller owns its stage.
    unsafe fn with_stage<R>(head: NonNull<Head>, f: impl FnOnce(*mut Stage<F, T>) -> R) -> R {
        // SAFETY: the head comes first in the cell, and its pointer was made from the whole.
        unsafe { head.cast::<Self>().as_ref() }.stage.with_mut(f)
    }

    unsafe fn call_once(head: NonNull<Head>)
    where
        F: FnOnce() -> T,
    {
        // SAFETY: the caller owns the closure, and gives it up.
        let output = unsafe { Self::with_stage(head, |stage| stage.cast::<F>().read()) }();
        // SAFETY: the stage is now empty, and still the caller's.
        unsafe { Self::with_stage(head, |stage| stage.cast::<T>().write(output)) }
    }

    unsafe fn call_in_place(head: NonNull<Head>)
    where
        F: FnMut(),
    {
        // SAFETY: the caller owns the closure.
        unsafe { Self::with_stage(head, |stage| (*stage.cast::<F>())()) }
    }

    unsafe fn drop_in_stage<V>(head: NonNull<Head>) {
        // SAFETY: the caller owns the `V` in the stage, and gives it up.
        discard(unsafe { Self::with_stage(head, |stage| stage.cast::<V>().read()) });
    }

    unsafe fn stage(head: NonNull<Head>) -> *const () {
        // SAFETY: as in `with_stage`.
        unsafe { head.cast::<Self>().as_ref() }.stage.with(|stage| stage.cast())
    }

    unsafe fn free(head: NonNull<Head>) {
        // SAFETY: the cell came from a box, and this was its last reference (rule 1).
        let cell = unsafe { Box::from_raw(head.cast::<Self>().as_ptr()) };
        // Tells loom that freeing is a write.
        cell.stage.with_mut(|_| ());
    }
}

/// A counted reference to a cell. It gives the header, and no right to the stage.
#[derive(PartialEq, Eq)]
pub(crate) struct Task(NonNull<Head>);

// SAFETY: the header is `Send` and `Sync`. The stage is reached only through the owners below,
// which move its contents between threads; the constructors require those to be `Send`.
unsafe impl Send for Task {}
// SAFETY: as for `Send`.
unsafe impl Sync for Task {}

impl Task {
    #[inline]
    fn allocate<F, T>(
        f: F,
        vtable: &'static VTable,
        flags: usize,
        home: Option<Address>,
    ) -> (Runnable, Receiver<T>) {
        let head = Head { header: Header::new(flags | HANDLE | (2 * REFERENCE), home), vtable };
        let stage = UnsafeCell::new(Stage::<F, T> { closure: ManuallyDrop::new(f) });
        let head = NonNull::from(Box::leak(Box::new(Cell { head, stage }))).cast();
        (Runnable(Self(head)), Receiver(Self(head), PhantomData))
    }

    #[inline]
    fn vtable(&self) -> &'static VTable {
        // SAFETY: rule 1.
        unsafe { self.0.as_ref() }.vtable
    }

    /// Resolves a pending task to `reason`. It runs no user code until the claim is dropped.
    pub(crate) fn revoke_alone(&self, reason: JoinErrorKind) -> Option<Claim> {
        let too_late = if reason == JoinErrorKind::Expired { CLAIMED | REARMED } else { CLAIMED };
        self.fail(reason.into(), CLAIMED, too_late).then(|| Claim(self.clone()))
    }

    /// # Safety
    /// The caller owns the closure.
    #[inline]
    unsafe fn call(&self) -> Option<Payload> {
        // SAFETY: the caller's promise.
        let call = || unsafe { (self.vtable().call)(self.0) };
        run_as(Some(self), || catch_unwind(AssertUnwindSafe(call)).err())
    }

    /// Ends the work of a runner or a canceller (rule 5).
    fn release(&self, flags: usize) {
        self.state.fetch_or(RELEASED | flags, AcqRel);
        self.notify();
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
        // The only reference cannot be cloned meanwhile, so it needs no atomic write.
        let last = |state| state < 2 * REFERENCE;
        if last(self.state.load(Acquire)) || last(self.state.fetch_sub(REFERENCE, AcqRel)) {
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

/// A job's reference to its cell. Dropped unrun, it resolves the handle to `Discarded`.
pub(super) struct Runnable(Task);

impl Runnable {
    #[inline]
    pub(super) fn new<F, T>(f: F, home: Option<Address>) -> (Self, Receiver<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Task::allocate(f, const { &Cell::<F, T>::vtable(Cell::<F, T>::call_once) }, 0, home)
    }

    /// # Safety
    /// What `F` and `T` borrow must stay valid until the task is `RELEASED`.
    #[inline]
    pub(super) unsafe fn borrowing<F, T>(f: F, home: Option<Address>) -> (Self, Receiver<T>)
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        Task::allocate(f, const { &Cell::<F, T>::vtable(Cell::<F, T>::call_once) }, BORROWS, home)
    }

    /// A task that goes back to pending after each run. It ends only by failing.
    pub(super) fn repeating<F>(f: F, home: Option<Address>) -> (Self, Receiver<()>)
    where
        F: FnMut() + Send + 'static,
    {
        let vtable = const { &Cell::<F, ()>::vtable(Cell::<F, ()>::call_in_place) };
        Task::allocate(f, vtable, REPEATS, home)
    }

    #[inline]
    pub(super) fn task(&self) -> &Task {
        &self.0
    }

    /// `None` if a cancel came first.
    #[inline]
    pub(super) fn claim(self) -> Option<Claim> {
        let task = into_task!(self);
        (task.state.fetch_or(CLAIMED, AcqRel) & CLAIMED == 0).then(|| Claim(task))
    }
}

impl Drop for Runnable {
    fn drop(&mut self) {
        if self.0.set_unless(CLAIMED, CLAIMED) {
            self.0.fail(JoinErrorKind::Discarded.into(), 0, 0);
            drop(Claim(self.0.clone()));
        }
    }
}

/// The right to the closure (rule 2). Dropping it drops the closure; by then the task has failed.
pub(crate) struct Claim(Task);

impl Claim {
    #[inline]
    pub(super) fn task(&self) -> &Task {
        &self.0
    }

    /// Runs a closure that is not `REPEATS`, and returns its panic.
    #[inline]
    pub(super) fn call_once(self) -> (Ran, Option<Payload>) {
        let task = into_task!(self);
        assert!(!task.has(REPEATS));
        // SAFETY: the claim owned the closure, and is gone.
        let panic = unsafe { task.call() };
        let holds = if panic.is_some() { Holds::Panic } else { Holds::Output };
        (Ran { task, holds }, panic)
    }

    /// Runs a closure that is `REPEATS`, and returns its panic.
    pub(super) fn call_in_place(&mut self) -> Option<Payload> {
        assert!(self.0.has(REPEATS));
        // SAFETY: the claim owns the closure, which this call only borrows.
        unsafe { self.0.call() }
    }

    /// Makes the task pending again, unless it was cancelled or has failed meanwhile.
    pub(super) fn rearm(self) -> Result<Runnable, Self> {
        let rearm = |state| {
            (state & (CANCELLED | DONE) == 0).then_some(REARMED | state & !(CLAIMED | SIGNALLED))
        };
        match self.0.state.fetch_update(AcqRel, Acquire, rearm) {
            Ok(_) => Ok(Runnable(into_task!(self))),
            Err(_) => Err(self),
        }
    }

    /// Takes back the closure of a task that no pool accepted.
    ///
    /// # Safety
    /// The cell was made from an `F`.
    pub(super) unsafe fn into_inner<F>(self) -> F {
        let task = into_task!(self);
        // SAFETY: the claim owned the closure, and is gone. The caller knows the type.
        let closure = unsafe { (task.vtable().stage)(task.0).cast::<F>().read() };
        task.release(DONE | FAILED);
        closure
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // The waiters go first, so that a slow destructor does not hold them up.
        self.0.notify();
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

/// A task that has run, and whose handle has yet to hear of it (rule 3).
#[must_use = "the handle resolves only through `complete`"]
pub(super) struct Ran {
    task: Task,
    holds: Holds,
}

impl Ran {
    pub(super) fn task(&self) -> &Task {
        &self.task
    }

    /// Drops an output that has no reader: the handle is gone, or has resolved already.
    #[inline]
    pub(super) fn drop_unwanted(&mut self) {
        if self.holds == Holds::Output && self.task.state.load(Acquire) & (HANDLE | DONE) != HANDLE
        {
            self.holds = Holds::Nothing;
            // SAFETY: rule 3. It was the output's owner until the line above.
            unsafe { (self.task.vtable().drop_output)(self.task.0) };
        }
    }

    /// Resolves the handle. It runs no user code: that is left to what it returns.
    #[inline]
    pub(super) fn complete(self) -> Option<Leftover> {
        let Self { task, holds } = self;
        let flags = DONE | RELEASED | if holds == Holds::Panic { FAILED } else { 0 };
        let is_simple = |state| state & LISTENED == 0 && state >= 2 * REFERENCE;
        // Once the reference is given up the cell may be freed, so `task` must not be used again.
        let mut state = task.state.load(Acquire);
        loop {
            if holds == Holds::Output && state & (HANDLE | DONE) != HANDLE {
                return Some(Leftover { task, orphan: true, state });
            }
            let next = (state | flags) - if is_simple(state) { REFERENCE } else { 0 };
            match task.state.compare_exchange(state, next, AcqRel, Acquire) {
                Ok(_) if is_simple(state) => break,
                Ok(_) => return Some(Leftover { task, orphan: false, state }),
                Err(changed) => state = changed,
            }
        }
        mem::forget(task);
        None
    }
}

/// What is left to do after [`Ran::complete`]. Dropping it does that.
pub(super) struct Leftover {
    task: Task,
    /// The handle went just as the task ended, so the output is still to drop (rule 4).
    orphan: bool,
    state: usize,
}

impl Leftover {
    pub(super) fn is_part_of_task(&self) -> bool {
        self.orphan || self.state & CALLBACK != 0
    }

    pub(super) fn has_listeners(&self) -> bool {
        self.state & LISTENED != 0
    }
}

impl Drop for Leftover {
    fn drop(&mut self) {
        if self.orphan {
            // SAFETY: rule 4. The `Ran` kept the output, and passed it here.
            unsafe { (self.task.vtable().drop_output)(self.task.0) };
            self.task.release(DONE);
        } else {
            self.task.notify();
        }
    }
}

/// The handle's reference to its cell, and its right to the output (rule 4).
pub(super) struct Receiver<T>(Task, PhantomData<T>);

impl<T> Receiver<T> {
    #[inline]
    pub(super) fn task(&self) -> &Task {
        &self.0
    }

    /// The result. It panics unless the task is done.
    #[inline]
    pub(super) fn get(&self) -> Result<&T, JoinError> {
        // SAFETY: rule 4, and the output stays until the receiver goes.
        self.output().map(|output| unsafe { &*output })
    }

    /// Moves the result out. It panics unless the task is done.
    #[inline]
    pub(super) fn take(self) -> Result<T, JoinError> {
        let output = self.output()?;
        let _task = into_task!(self);
        // SAFETY: rule 4. The receiver's destructor will not run, and `_task` keeps the cell.
        Ok(unsafe { output.read() })
    }

    #[inline]
    fn output(&self) -> Result<*const T, JoinError> {
        let state = self.0.state.load(Acquire);
        assert!(state & DONE != 0);
        if state & FAILED != 0 {
            self.0.state.fetch_or(SEEN, AcqRel);
            return Err(self.0.error());
        }
        // SAFETY: rule 1.
        Ok(unsafe { (self.0.vtable().stage)(self.0.0) }.cast())
    }
}

impl<T> Drop for Receiver<T> {
    #[inline]
    fn drop(&mut self) {
        let state = self.0.state.fetch_and(!HANDLE, AcqRel);
        if state & (DONE | FAILED) == DONE {
            // SAFETY: rule 4, since `DONE` was set while `HANDLE` was.
            unsafe { (self.0.vtable().drop_output)(self.0.0) };
        }
    }
}
