//! Which task this thread is running, and the signal that a pool sends to a whole worker.

use std::cell::{Cell, RefCell};
use std::mem;
use std::ptr::NonNull;
use std::task::{Poll, Waker};

use super::cell::Task;
use crate::sync::{Arc, AtomicBool, Mutex, Ordering, discard, local, wake};

#[derive(Clone, Copy)]
struct Frame {
    /// Valid while the frame is current: [`run_as`] borrows it for that long.
    task: Option<NonNull<Task>>,
    /// How many tasks are nested on this thread. Zero outside a task.
    depth: u32,
    /// Whether this task has left a waker with the worker's [`Stop`].
    listened: bool,
}

local! {
    static FRAME: Cell<Frame> = Cell::new(Frame { task: None, depth: 0, listened: false });
}

local! {
    static STOP: RefCell<Option<Arc<Stop>>> = RefCell::new(None);
}

/// Runs `f` as the current task. A task with no cell has only its worker's signal.
#[inline(always)]
pub(super) fn run_as<R>(task: Option<&Task>, f: impl FnOnce() -> R) -> R {
    struct Restore(Frame);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            let ended = FRAME.with(|frame| frame.replace(self.0));
            if ended.listened {
                forget_listeners(ended.depth);
            }
        }
    }

    let outer = FRAME.with(Cell::get);
    let inner = Frame { task: task.map(NonNull::from), depth: outer.depth + 1, listened: false };
    FRAME.with(|frame| frame.set(inner));
    let _restore = Restore(outer);
    f()
}

/// Ends one task and begins another, within one [`run_as`].
#[inline(always)]
pub(super) fn next_task() {
    let frame = FRAME.with(Cell::get);
    if frame.listened {
        forget_listeners(frame.depth);
        FRAME.with(|current| current.set(Frame { listened: false, ..frame }));
    }
}

/// A guard that outlives its task must not hear the signal of the thread's next.
#[cold]
fn forget_listeners(depth: u32) {
    if let Some(stop) = Stop::current() {
        stop.forget(|other, _| other == depth);
    }
}

/// Lends the current task's cell, if it has one. Outside a task it returns `None`.
pub(super) fn with_task<R>(f: impl FnOnce(Option<&Task>) -> R) -> Option<R> {
    let frame = FRAME.with(Cell::get);
    // SAFETY: the frame is current, so its `run_as` is further up this stack, and outlasts `f`.
    (frame.depth > 0).then(|| f(frame.task.map(|task| unsafe { task.as_ref() })))
}

/// The signal that `shutdown_now` sends to whatever one worker is running. It is never lowered.
pub(crate) struct Stop {
    raised: AtomicBool,
    /// Each with the depth of the task that left it.
    listeners: Mutex<Vec<(u32, Waker)>>,
}

impl Stop {
    pub(crate) fn new(raised: bool) -> Self {
        Self { raised: AtomicBool::new(raised), listeners: Mutex::default() }
    }

    /// Makes `stop` this thread's signal, and returns the one that was.
    pub(crate) fn install(stop: Option<Arc<Self>>) -> Option<Arc<Self>> {
        STOP.try_with(|current| current.replace(stop)).ok()?
    }

    /// `Some` on a worker of any pool.
    pub(super) fn current() -> Option<Arc<Self>> {
        STOP.try_with(|current| current.borrow().clone()).ok()?
    }

    pub(super) fn is_raised(&self) -> bool {
        self.raised.load(Ordering::Acquire)
    }

    /// It runs no user code. [`Self::notify`] must follow.
    pub(crate) fn raise(&self) {
        self.raised.store(true, Ordering::Release);
    }

    pub(crate) fn notify(&self) {
        let listeners = mem::take(&mut *self.listeners.lock());
        listeners.into_iter().for_each(|(_, waker)| wake(waker));
    }

    pub(super) fn listen(&self, waker: &Waker) -> Poll<()> {
        let frame = FRAME.with(Cell::get);
        FRAME.with(|current| current.set(Frame { listened: true, ..frame }));
        let mut listeners = self.listeners.lock();
        if self.is_raised() {
            return Poll::Ready(());
        }
        // These wakers are the crate's own, so a clone runs no user code.
        listeners.push((frame.depth, waker.clone()));
        Poll::Pending
    }

    pub(super) fn forget(&self, which: impl Fn(u32, &Waker) -> bool) {
        let mut listeners = self.listeners.lock();
        let gone: Vec<_> =
            listeners.extract_if(.., |(depth, waker)| which(*depth, waker)).collect();
        drop(listeners);
        gone.into_iter().for_each(discard);
    }
}
