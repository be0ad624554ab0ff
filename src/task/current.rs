//! What is on this thread's stack: which pool it works for, and which tasks it is inside.
//!
//! A stackful coroutine can make frames end in the wrong order, or even on another thread. So a
//! frame holds no pointer into a stack, and is removed by its number and not by its position.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::mem::{self, ManuallyDrop};
use std::ptr;
use std::rc::Rc;

use smallvec::SmallVec;

use super::cell::Task;
use super::header::{PoolId, SIGNALLED};
use super::lane::Lane;
use super::owner::Owner;
use super::signal::{Signal, Subscription};
use super::stack::StackLimit;
use crate::sync::{Arc, back_off_until, local};

/// Something other than a task that this thread is inside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Frame {
    /// Code that has one of a lane's turns.
    Lane(Lane),
    /// User code that a pool has called, on a thread that need not be one of its own.
    Call(PoolId, Call),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    /// Code that the pool is waiting for, such as the thread factory. It counts as inside the pool.
    Hook,
    /// The handler of `OnFull::Custom`.
    FullHandler,
    /// A task that runs on its submitter.
    CallerRuns,
}

/// A running task. One with no cell and no parent gets a frame only when it asks for its signal.
struct TaskFrame {
    number: u64,
    /// A copy of a reference that the code which runs the task owns. See [`enter_task`].
    task: Option<ManuallyDrop<Task>>,
    parent: Option<Arc<Signal>>,
    /// Made when the task first listens for its signal, or starts a subtask.
    signal: Option<Box<TaskSignal>>,
}

/// A running task's signal, connected to all that can raise it. Dropping this disconnects it.
struct TaskSignal {
    signal: Arc<Signal>,
    task: Option<Task>,
    sources: [Option<Subscription>; 2],
}

impl TaskSignal {
    /// Whether the task has been asked to stop. If it has, this waits until `signal` is raised.
    ///
    /// The thread that asks sets a source first, and raises `signal` a moment later. If the task went on
    /// in between, a new subtask or `on_cancel` callback would not see what the task has already seen.
    /// The wait is short, since a raise runs no user code.
    fn wait_if_signalled(&self) -> bool {
        let is_asked = self.task.as_ref().is_some_and(|task| task.has(SIGNALLED))
            || self.sources.iter().flatten().any(Subscription::is_source_raised);
        if is_asked {
            back_off_until(|| self.signal.is_raised());
        }
        self.signal.is_raised()
    }
}

impl Drop for TaskSignal {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.detach_signal();
        }
    }
}

/// What a thread knows while it is a worker.
pub(crate) struct WorkerState {
    pub(crate) pool: PoolId,
    pub(crate) owner: Arc<dyn Owner>,
    /// The pool's signal, which `shutdown_now` raises.
    pub(crate) stop: Arc<Signal>,
    /// How many of the pool's running tasks are on this stack.
    pub(crate) tasks: Cell<usize>,
    /// Whether a [`WaitInHook`](super::WaitInHook) is on this stack.
    pub(crate) is_waiting_in_hook: Cell<bool>,
    /// Beyond this, a task that the worker runs inside another goes on a fresh stack.
    pub(crate) stack_limit: StackLimit,
    /// The values of `WorkerLocal`s. They are dropped when the thread stops being a worker.
    pub(crate) locals: OnceCell<Box<dyn Any>>,
}

struct ThreadState {
    /// The number of the innermost task. Numbers count up from 1, and 0 means outside any task.
    task_number: Cell<u64>,
    last_number: Cell<u64>,
    /// The highest number of a task that has ever had a frame. A later one need not look for its own.
    last_with_frame: Cell<u64>,
    /// In both, the innermost is last.
    tasks: RefCell<Vec<TaskFrame>>,
    frames: RefCell<SmallVec<[Frame; 4]>>,
    worker: RefCell<Option<Rc<WorkerState>>>,
    /// The pool that started this thread. It stays set while the thread's thread-locals are dropped.
    home: Cell<Option<PoolId>>,
}

local! {
    /// It has no destructor, so the destructors of other thread-locals can still use it. It owns no
    /// memory once the thread is no worker and has left every frame.
    static STATE: ManuallyDrop<ThreadState> = ManuallyDrop::new(ThreadState {
        task_number: Cell::new(0),
        last_number: Cell::new(0),
        last_with_frame: Cell::new(0),
        tasks: RefCell::new(Vec::new()),
        frames: RefCell::new(SmallVec::new_const()),
        worker: RefCell::new(None),
        home: Cell::new(None),
    });
}

impl ThreadState {
    /// Only a worker keeps the memory of an empty list, since it will need it again.
    #[inline]
    fn free_if_empty(&self, list: &mut Vec<TaskFrame>) {
        if list.is_empty() && self.worker.borrow().is_none() {
            *list = Vec::new();
        }
    }
}

/// Dropping it leaves a frame.
#[must_use = "the frame is left when this is dropped"]
pub(crate) struct Entered(Frame);

#[inline]
pub(crate) fn enter(frame: Frame) -> Entered {
    STATE.with(|state| state.frames.borrow_mut().push(frame));
    Entered(frame)
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        STATE.with(|state| {
            let mut frames = state.frames.borrow_mut();
            if let Some(index) = frames.iter().rposition(|frame| *frame == self.0) {
                frames.remove(index);
            }
            if frames.is_empty() && frames.spilled() {
                frames.shrink_to_fit();
            }
        });
    }
}

/// Dropping it ends a task.
#[must_use = "the task ends when this is dropped"]
pub(super) struct EnteredTask {
    number: u64,
    outer_number: u64,
    /// The same copy as in the task's frame.
    task: Option<ManuallyDrop<Task>>,
}

/// Begins a task that has no cell.
#[inline(always)]
pub(super) fn enter_closure(parent: Option<Arc<Signal>>) -> EnteredTask {
    // SAFETY: there is no cell to keep alive.
    unsafe { enter_task(None, parent) }
}

/// Begins a task. The frame borrows the reference to the cell, since a clone would cost two atomic writes.
///
/// # Safety
/// The caller owns a reference to the cell, and does not drop it before it drops the result.
#[inline(always)]
pub(super) unsafe fn enter_task(task: Option<&Task>, parent: Option<Arc<Signal>>) -> EnteredTask {
    // SAFETY: a copy is never dropped. It is used only until the `EnteredTask` is dropped, which
    // either removes the frame or leaks a reference for it.
    let copy = || task.map(|task| ManuallyDrop::new(unsafe { ptr::read(task) }));
    let (number, outer_number) = STATE.with(|state| {
        let number = state.last_number.get() + 1;
        state.last_number.set(number);
        (number, state.task_number.replace(number))
    });
    if task.is_some() || parent.is_some() {
        add_frame(number, copy(), parent);
    }
    EnteredTask { number, outer_number, task: copy() }
}

#[inline(never)]
fn add_frame(number: u64, task: Option<ManuallyDrop<Task>>, parent: Option<Arc<Signal>>) {
    STATE.with(|state| {
        state.last_with_frame.set(state.last_with_frame.get().max(number));
        state.tasks.borrow_mut().extend([TaskFrame { number, task, parent, signal: None }]);
    });
}

/// It returns whether this thread had such a frame.
#[inline(never)]
fn remove_frame(number: u64, task: Option<&Task>) -> bool {
    let owned = STATE.with(|state| {
        let mut tasks = state.tasks.borrow_mut();
        let is_own = |frame: &TaskFrame| frame.number == number && frame.task.as_deref() == task;
        let index = tasks.iter().rposition(is_own)?;
        let owned = (tasks[index].parent.take(), tasks[index].signal.take());
        if index + 1 == tasks.len() {
            tasks.truncate(index);
        } else {
            tasks.remove(index);
        }
        state.free_if_empty(&mut tasks);
        Some(owned)
    });
    // Dropped only now, since a forgotten `on_cancel` callback may be dropped with it.
    owned.is_some()
}

impl EnteredTask {
    /// Ends one task that has no cell and begins another.
    #[inline(always)]
    pub(super) fn next_closure(&mut self) {
        if STATE.with(|state| state.last_with_frame.get()) >= self.number {
            drop(mem::replace(
                self,
                Self { number: 0, outer_number: self.outer_number, task: None },
            ));
            mem::forget(mem::replace(self, enter_closure(None)));
        }
    }
}

impl Drop for EnteredTask {
    #[inline(always)]
    fn drop(&mut self) {
        let may_have_frame = STATE.with(|state| {
            state.task_number.set(self.outer_number);
            state.last_with_frame.get() >= self.number
        });
        let task = self.task.as_deref();
        if (may_have_frame || task.is_some()) && !remove_frame(self.number, task) {
            // If it has a cell, a coroutine has moved it to this thread. The first thread still has
            // its frame, so the cell must live for ever.
            mem::forget(task.cloned());
        }
    }
}

/// Records that `pool` started this thread.
pub(crate) fn set_home(pool: PoolId) {
    STATE.with(|state| state.home.set(Some(pool)));
}

/// Runs `f`, which must not panic, with this thread as a worker.
pub(crate) fn as_worker<R>(worker: WorkerState, f: impl FnOnce(&WorkerState) -> R) -> R {
    let worker = Rc::new(worker);
    let former = STATE.with(|state| state.worker.replace(Some(Rc::clone(&worker))));
    let result = f(&worker);
    STATE.with(|state| {
        state.worker.replace(former);
        state.free_if_empty(&mut state.tasks.borrow_mut());
    });
    result
}

/// `Some` on a worker of any pool.
#[inline]
pub(crate) fn worker() -> Option<Rc<WorkerState>> {
    STATE.with(|state| state.worker.borrow().clone())
}

/// As [`worker`], with no clone. `f` must run no user code.
#[inline]
pub(crate) fn with_worker<R>(f: impl FnOnce(&WorkerState) -> R) -> Option<R> {
    STATE.with(|state| state.worker.borrow().as_deref().map(f))
}

pub(crate) fn worker_of(pool: PoolId) -> Option<Rc<WorkerState>> {
    worker().filter(|worker| worker.pool == pool)
}

/// Whether the pool may be waiting for this thread. If so, this thread must not wait for the pool.
pub(crate) fn is_inside(pool: PoolId) -> bool {
    STATE.with(|state| state.home.get()) == Some(pool)
        || worker_of(pool).is_some()
        || count(Frame::Call(pool, Call::Hook)) > 0
}

/// How many such frames are on this thread's stack.
pub(crate) fn count(wanted: Frame) -> usize {
    STATE.with(|state| state.frames.borrow().iter().filter(|frame| **frame == wanted).count())
}

/// The frames on this thread's stack, the innermost last.
pub(crate) fn frames() -> Vec<Frame> {
    STATE.with(|state| state.frames.borrow().to_vec())
}

/// The addresses of the cells of the tasks on this thread's stack, and of their parents' signals.
pub(super) fn addresses_on_stack() -> Vec<usize> {
    let addresses = |frame: &TaskFrame| {
        let parent = frame.parent.as_ref().map(|signal| Arc::as_ptr(signal).addr());
        [frame.task.as_deref().map(Task::address), parent]
    };
    STATE.with(|state| state.tasks.borrow().iter().flat_map(addresses).flatten().collect())
}

/// Lends the innermost task's frame, if it has one, and the signal of the pool that this thread works for.
fn with_task<R>(f: impl FnOnce(Option<&mut TaskFrame>, Option<&Arc<Signal>>) -> R) -> R {
    STATE.with(|state| {
        let mut tasks = state.tasks.borrow_mut();
        let number = state.task_number.get();
        let frame = tasks.iter_mut().rev().find(|frame| frame.number <= number);
        let stop = state.worker.borrow();
        f(frame.filter(|frame| frame.number == number), stop.as_ref().map(|worker| &worker.stop))
    })
}

#[inline]
fn task_number() -> Option<u64> {
    Some(STATE.with(|state| state.task_number.get())).filter(|&number| number != 0)
}

/// Whether the innermost task has a parent.
pub(crate) fn is_subtask() -> bool {
    with_task(|frame, _| frame.is_some_and(|frame| frame.parent.is_some()))
}

/// Whether the innermost task has been asked to stop. Outside a task it is `false`.
pub(super) fn is_signalled() -> bool {
    let is_raised = |signal: Option<&Arc<Signal>>| signal.is_some_and(|signal| signal.is_raised());
    task_number().is_some()
        && with_task(|frame, stop| match frame {
            Some(TaskFrame { signal: Some(own), .. }) => own.wait_if_signalled(),
            Some(TaskFrame { task, parent, .. }) => {
                task.as_ref().is_some_and(|task| task.has(SIGNALLED))
                    || is_raised(parent.as_ref())
                    || is_raised(stop)
            }
            None => is_raised(stop),
        })
}

/// The signal of the innermost task. Outside a task it is `None`.
#[inline]
pub(crate) fn signal() -> Option<Arc<Signal>> {
    signal_of(task_number()?)
}

fn signal_of(number: u64) -> Option<Arc<Signal>> {
    if with_task(|frame, _| frame.is_none()) {
        add_frame(number, None, None);
    }
    with_task(|frame, stop| {
        let frame = frame?;
        let own = frame.signal.get_or_insert_with(|| {
            let signal = Arc::<Signal>::default();
            let task = frame.task.as_deref().cloned();
            if let Some(task) = &task {
                task.attach_signal(&signal);
            }
            let sources = [frame.parent.as_ref(), stop].map(|source| signal.follow(source?));
            Box::new(TaskSignal { signal, task, sources })
        });
        // The task may have learned of the cancel in another way, such as from its parent.
        own.wait_if_signalled();
        Some(Arc::clone(&own.signal))
    })
}
