//! What is on this thread's stack: which pool it works for, and which tasks it is inside.
//!
//! A stackful coroutine can make frames end in the wrong order. So a frame owns all that it refers to,
//! and need not be the last when it is removed. A coroutine must not move a running task to
//! another thread: no Rust code that uses thread-locals survives that.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use smallvec::SmallVec;

use super::cell::Task;
use super::header::{PoolId, SIGNALLED};
use super::lane::Lane;
use super::owner::Owner;
use super::signal::{Signal, Subscription};
use super::stack::StackLimit;
use crate::sync::{Arc, local};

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

/// A running task.
struct TaskFrame {
    number: u64,
    /// `None` if the task has no cell.
    task: Option<Task>,
    parent: Option<Arc<Signal>>,
    /// Made when the task first listens for its signal, or starts a subtask.
    signal: Option<Box<TaskSignal>>,
    /// 1 after `mark_failed`. A `bool` would add padding, and that makes each task slower.
    failure_mark: usize,
}

/// A running task's signal, and its subscriptions to its parent's and its pool's.
struct TaskSignal {
    signal: Arc<Signal>,
    _sources: [Option<Subscription>; 2],
}

impl TaskFrame {
    /// Whether the task has been asked to stop. `stop` is the signal of its pool.
    fn is_signalled(&self, stop: Option<&Arc<Signal>>) -> bool {
        let is_signalled = self.task.as_ref().is_some_and(|task| task.has(SIGNALLED))
            || self.parent.iter().chain(stop).any(|source| source.is_raised());
        // The thread that asks raises the task's own signal a moment later. But the task's subtasks, and a
        // new `on_cancel` callback, must see at once what the task has seen.
        if is_signalled && let Some(own) = &self.signal {
            own.signal.mark_raised();
        }
        is_signalled
    }

    fn signal(&mut self, stop: Option<&Arc<Signal>>) -> Arc<Signal> {
        let own = self.signal.get_or_insert_with(|| {
            let signal = Arc::<Signal>::default();
            self.task.iter().for_each(|task| task.attach_signal(&signal));
            let _sources = [self.parent.as_ref(), stop].map(|source| signal.follow(source?));
            Box::new(TaskSignal { signal, _sources })
        });
        let signal = Arc::clone(&own.signal);
        // The task may have learned of the cancel in another way, such as from its parent.
        self.is_signalled(stop);
        signal
    }
}

impl Drop for TaskFrame {
    #[inline]
    fn drop(&mut self) {
        if let (Some(task), Some(_)) = (&self.task, &self.signal) {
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
    /// Whether the pool counts this thread as busy.
    pub(crate) is_busy: Cell<bool>,
    /// Beyond this, a task that the worker runs inside another goes on a fresh stack.
    pub(crate) stack_limit: StackLimit,
    /// The values of `WorkerLocal`s.
    pub(crate) locals: RefCell<Option<Rc<dyn Any>>>,
}

impl WorkerState {
    /// Call it before a wait for its own pool. A thread with no task counts as free, as in its start hook.
    /// Once it waits, nobody may leave a job to it, or each could wait for the other.
    pub(crate) fn become_busy(&self) {
        if !self.is_busy.replace(true) {
            self.owner.add_busy_worker();
        }
    }

    /// The thread is still a worker meanwhile, so a destructor can join a task. That may make new values.
    pub(crate) fn drop_locals(&self) {
        while let Some(locals) = self.locals.take() {
            drop(locals);
        }
    }
}

struct ThreadState {
    /// The number of the newest [`TaskFrame`].
    last_number: Cell<u64>,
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
        last_number: Cell::new(0),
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
}

/// Begins a task.
#[inline]
pub(super) fn enter_task(task: Option<Task>, parent: Option<Arc<Signal>>) -> EnteredTask {
    STATE.with(|state| {
        let number = state.last_number.get() + 1;
        state.last_number.set(number);
        state.tasks.borrow_mut().push(TaskFrame {
            number,
            task,
            parent,
            signal: None,
            failure_mark: 0,
        });
        EnteredTask { number }
    })
}

impl EnteredTask {
    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        with_task(|frame, stop| frame.failure_mark > 0 || frame.is_signalled(stop)) == Some(true)
    }
}

impl Drop for EnteredTask {
    #[inline]
    fn drop(&mut self) {
        let frame = STATE.with(|state| {
            let mut tasks = state.tasks.borrow_mut();
            let index = tasks.iter().rposition(|frame| frame.number == self.number)?;
            let frame = tasks.remove(index);
            state.free_if_empty(&mut tasks);
            Some(frame)
        });
        // Dropped only now, since a forgotten `on_cancel` callback may be dropped with it.
        drop(frame);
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
        [frame.task.as_ref().map(Task::address), parent]
    };
    STATE.with(|state| state.tasks.borrow().iter().flat_map(addresses).flatten().collect())
}

/// Lends the innermost task's frame, and the signal of the pool that this thread works for. Outside a task
/// it is `None`.
#[inline]
fn with_task<R>(f: impl FnOnce(&mut TaskFrame, Option<&Arc<Signal>>) -> R) -> Option<R> {
    STATE.with(|state| {
        let (mut tasks, worker) = (state.tasks.borrow_mut(), state.worker.borrow());
        Some(f(tasks.last_mut()?, worker.as_ref().map(|worker| &worker.stop)))
    })
}

/// The innermost task, if it has a cell.
pub(crate) fn task() -> Option<Task> {
    with_task(|frame, _| frame.task.clone())?
}

/// Whether the innermost task has a parent.
pub(crate) fn is_subtask() -> bool {
    with_task(|frame, _| frame.parent.is_some()).unwrap_or(false)
}

/// Whether the innermost task has been asked to stop. Outside a task it is `false`.
pub(super) fn is_signalled() -> bool {
    with_task(|frame, stop| frame.is_signalled(stop)).unwrap_or(false)
}

/// The signal of the innermost task. Outside a task it is `None`.
#[inline]
pub(crate) fn signal() -> Option<Arc<Signal>> {
    with_task(TaskFrame::signal)
}

/// Says that the current task has failed, as when its server refused the call. Outside a task it does nothing.
///
/// The task counts in [`Stats::failed`](crate::Stats::failed), and [`Pool::auto`](crate::Pool::auto) does not take
/// it for work done. Its result is not changed. A panic, a timeout or a cancel needs no such call.
///
/// ```
/// let pool = ebbpool::Pool::auto(64).build()?;
/// let read = pool.submit(|| std::fs::read("missing").inspect_err(|_| ebbpool::mark_failed()))?;
/// assert!(read.join()?.is_err());
/// assert_eq!(pool.stats().failed, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn mark_failed() {
    with_task(|frame, _| frame.failure_mark = 1);
}
