//! What is on this thread's stack: which pool it works for, and which tasks it is inside.
//!
//! A [`Frame`] owns all that it refers to, and is removed by its number and not by its position. So
//! nothing dangles even if a stackful coroutine makes frames end in the wrong order.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::cell::Task;
use super::header::{PoolId, SIGNALLED};
use super::lane::Lane;
use super::owner::Owner;
use super::signal::{Signal, Subscription};
use super::stack::StackLimit;
use crate::sync::{Arc, local};

/// Something that this thread is inside.
pub(crate) enum Frame {
    /// A task's closure.
    Task(TaskFrame),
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

pub(crate) struct TaskFrame {
    task: Option<Task>,
    parent: Option<Arc<Signal>>,
    /// Made when the task first listens for its signal, or starts a subtask.
    signal: Option<Box<TaskSignal>>,
}

/// A running task's signal, connected to all that can raise it. Dropping this disconnects it.
struct TaskSignal {
    signal: Arc<Signal>,
    task: Option<Task>,
    _sources: [Option<Subscription>; 2],
}

impl Drop for TaskSignal {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.detach_signal();
        }
    }
}

impl Frame {
    #[inline]
    pub(super) fn task(task: Option<Task>, parent: Option<Arc<Signal>>) -> Self {
        Self::Task(TaskFrame { task, parent, signal: None })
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
    /// Beyond this, a task that the worker runs inside another goes on a fresh stack.
    pub(crate) stack_limit: StackLimit,
}

struct ThreadState {
    /// The pool that started this thread. It stays set while the thread's thread-locals are dropped.
    home: Cell<Option<PoolId>>,
    worker: RefCell<Option<Rc<WorkerState>>>,
    /// The innermost is last. Each has a number of its own.
    frames: RefCell<Vec<(u64, Frame)>>,
    next_number: Cell<u64>,
    /// Whether any task has made its signal since [`Entered::reuse_for_next_task`] last looked.
    made_signal: Cell<bool>,
}

local! {
    /// It has no destructor, so the destructors of other thread-locals can still use it. It owns no
    /// memory once the thread is no worker and has left every frame.
    static STATE: ManuallyDrop<ThreadState> = ManuallyDrop::new(ThreadState {
        home: Cell::new(None),
        worker: RefCell::new(None),
        frames: RefCell::new(Vec::new()),
        next_number: Cell::new(0),
        made_signal: Cell::new(false),
    });
}

/// Dropping it leaves a frame.
#[must_use = "the frame is left when this is dropped"]
pub(crate) struct Entered(u64);

#[inline]
pub(crate) fn enter(frame: Frame) -> Entered {
    STATE.with(|state| {
        let number = state.next_number.get();
        state.next_number.set(number + 1);
        state.frames.borrow_mut().push((number, frame));
        Entered(number)
    })
}

impl Entered {
    /// Disconnects the signal of a task that has ended, so that the frame can serve the next.
    #[inline(always)]
    pub(super) fn reuse_for_next_task(&self) {
        if STATE.with(|state| state.made_signal.get()) {
            STATE.with(|state| state.made_signal.set(false));
            drop(with_task(|frame, _| frame.signal.take()));
        }
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        let frame = STATE.with(|state| {
            let mut frames = state.frames.borrow_mut();
            let frame = match frames.last() {
                Some((number, _)) if *number == self.0 => frames.pop(),
                _ => remove_out_of_order(&mut frames, self.0),
            };
            if frames.is_empty() && state.worker.borrow().is_none() {
                *frames = Vec::new();
            }
            frame
        });
        // Dropped only now, since a forgotten `on_cancel` callback may be dropped with it.
        drop(frame);
    }
}

#[cold]
fn remove_out_of_order(frames: &mut Vec<(u64, Frame)>, wanted: u64) -> Option<(u64, Frame)> {
    let index = frames.iter().rposition(|(number, _)| *number == wanted)?;
    Some(frames.remove(index))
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
        state.frames.borrow_mut().shrink_to_fit();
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
        || depth(pool, Call::Hook) > 0
}

/// How many such calls are on this thread's stack.
pub(crate) fn depth(pool: PoolId, call: Call) -> usize {
    STATE.with(|state| {
        let frames = state.frames.borrow();
        let is_match =
            |frame: &Frame| matches!(*frame, Frame::Call(p, c) if (p, c) == (pool, call));
        frames.iter().filter(|(_, frame)| is_match(frame)).count()
    })
}

/// The lanes of the tasks on this thread's stack, once for each task.
pub(crate) fn lanes() -> Vec<Lane> {
    STATE.with(|state| {
        let frames = state.frames.borrow();
        let lanes = frames.iter().filter_map(|(_, frame)| match frame {
            Frame::Lane(lane) => Some(*lane),
            _ => None,
        });
        lanes.collect()
    })
}

/// Lends the innermost task's frame, and the signal of the pool that this thread works for.
#[inline]
fn with_task<R>(f: impl FnOnce(&mut TaskFrame, Option<&Arc<Signal>>) -> R) -> Option<R> {
    STATE.with(|state| {
        let mut frames = state.frames.borrow_mut();
        let frame = frames.iter_mut().rev().find_map(|(_, frame)| match frame {
            Frame::Task(frame) => Some(frame),
            _ => None,
        })?;
        Some(f(frame, state.worker.borrow().as_ref().map(|worker| &worker.stop)))
    })
}

/// Whether the innermost task has been asked to stop. Outside a task it is `false`.
pub(super) fn is_signalled() -> bool {
    let is_signalled = with_task(|frame, stop| {
        frame.task.as_ref().is_some_and(|task| task.has(SIGNALLED))
            || frame.parent.as_ref().is_some_and(|parent| parent.is_raised())
            || stop.is_some_and(|stop| stop.is_raised())
    });
    is_signalled.unwrap_or(false)
}

/// The signal of the innermost task. Outside a task it is `None`.
#[inline]
pub(crate) fn signal() -> Option<Arc<Signal>> {
    with_task(|frame, stop| {
        if let Some(made) = &frame.signal {
            return Arc::clone(&made.signal);
        }
        let signal = Arc::<Signal>::default();
        if let Some(task) = &frame.task {
            task.attach_signal(&signal);
        }
        let sources = [frame.parent.as_ref(), stop].map(|source| signal.follow(source?));
        let task = frame.task.clone();
        frame.signal =
            Some(Box::new(TaskSignal { signal: signal.clone(), task, _sources: sources }));
        STATE.with(|state| state.made_signal.set(true));
        signal
    })
}
