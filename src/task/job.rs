//! A task with its type erased, as it moves through a pool.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use super::cell::{Runnable, Task};
use super::handle::TaskHandle;
use super::header::{CLAIMED, OwnerId};
use super::lane::Lane;
use super::options::{BoxedOptions, Options};
use super::priority::Priority;
use crate::error::JoinError;
use crate::storage::Closure;
use crate::wait::Deferred;

/// A task with its type erased, which can run on any thread.
///
/// A pool hands out jobs from [`shutdown_now`](crate::SharedPool::shutdown_now) and to a
/// [custom handler](crate::OnFull::custom), and takes them through
/// [`execute_job`](crate::Executor::execute_job). If a job is dropped unrun, its handle resolves to
/// [`Discarded`](crate::JoinErrorKind::Discarded).
///
/// ```
/// let (job, answer) = ebbpool::Job::with_handle(|| 6 * 7);
/// std::thread::spawn(|| job.run());
/// assert_eq!(answer.join()?, 42);
/// # Ok::<(), ebbpool::JoinError>(())
/// ```
pub struct Job(pub(super) Body, PhantomData<Cell<()>>);

pub(super) enum Body {
    Closure(Closure),
    /// It has a handle or options. Its closure is in the cell if there is one, and otherwise in the options.
    Boxed {
        cell: Option<Runnable>,
        options: BoxedOptions,
    },
}

impl Job {
    /// A job with no result. A closure of up to 24 bytes needs no allocation.
    #[inline]
    pub fn new(f: impl FnOnce() + Send + 'static) -> Job {
        Self(Body::Closure(Closure::new(f)), PhantomData)
    }

    /// A job, and the handle to its result. It needs no pool.
    pub fn with_handle<F, T>(f: F) -> (Job, TaskHandle<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Self::owned_by(f, OwnerId::NONE)
    }

    /// The name that the task was given, if any.
    pub fn name(&self) -> Option<&str> {
        self.options()?.name.as_deref()
    }

    /// As [`Self::with_handle`], for a job that `owner` is about to take.
    #[inline]
    pub(crate) fn owned_by<F, T>(f: F, owner: OwnerId) -> (Job, TaskHandle<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (runnable, receiver) = Runnable::new(f, owner);
        (Self::from_cell(runnable), TaskHandle::new(receiver))
    }

    #[inline(always)]
    pub(crate) fn from_cell(runnable: Runnable) -> Self {
        Self::boxed(Some(runnable), None)
    }

    /// What the queue leaves where it has removed a job. It holds nothing, and is never run.
    #[inline(always)]
    pub(crate) fn hole() -> Self {
        Self::boxed(None, None)
    }

    #[inline(always)]
    fn boxed(cell: Option<Runnable>, options: BoxedOptions) -> Self {
        Self(Body::Boxed { cell, options }, PhantomData)
    }

    /// Gives options to a job that has none.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn with_options(self, options: BoxedOptions) -> Self {
        let Some(mut options) = options else { return self };
        debug_assert!(self.options().is_none());
        match self.0 {
            Body::Closure(closure) => {
                options.closure = Some(closure);
                Self::boxed(None, Some(options))
            }
            Body::Boxed { cell, .. } => Self::boxed(cell, Some(options)),
        }
    }

    /// The options, which are added if the job has none.
    #[inline]
    pub(crate) fn options_mut(&mut self) -> &mut Options {
        if self.options().is_none() {
            *self = std::mem::replace(self, Self::hole()).with_options(Some(Default::default()));
        }
        let Body::Boxed { options: Some(options), .. } = &mut self.0 else { unreachable!() };
        options
    }

    #[inline]
    pub(crate) fn is_hole(&self) -> bool {
        matches!(self.0, Body::Boxed { cell: None, options: None })
    }

    #[inline(always)]
    pub(crate) fn task(&self) -> Option<&Task> {
        let Body::Boxed { cell, .. } = &self.0 else { return None };
        cell.as_ref().map(Runnable::task)
    }

    #[inline(always)]
    pub(crate) fn options(&self) -> Option<&Options> {
        let Body::Boxed { options, .. } = &self.0 else { return None };
        options.as_deref()
    }

    #[inline]
    pub(crate) fn lane(&self) -> Option<Lane> {
        self.options()?.lane
    }

    #[inline]
    pub(crate) fn priority(&self) -> Priority {
        self.options().map_or(Priority::Normal, |options| options.priority)
    }

    /// Tells its handle, if it has one, who holds the job.
    pub(crate) fn set_owner(&self, owner: OwnerId) {
        if let Some(task) = self.task() {
            task.set_owner(owner);
        }
    }

    /// Tells its handle, if it has one, where the owner keeps the job.
    #[inline]
    pub(crate) fn set_position(&self, position: u64) {
        if let Some(task) = self.task() {
            task.set_position(position);
        }
    }

    /// Whether it was cancelled or has expired, so that there is nothing to run.
    #[inline]
    pub(crate) fn is_aborted(&self) -> bool {
        self.task().is_some_and(|task| task.has(CLAIMED))
    }

    /// Resolves the handle to `error`, and keeps the closure. It returns `false` if the task was
    /// cancelled or expired first.
    pub(crate) fn fail(&self, error: JoinError, deferred: &mut Deferred) -> bool {
        match self.task() {
            Some(task) => task.fail(error, 0, 0, deferred) || !task.has(CLAIMED),
            None => true,
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("name", &self.name()).finish_non_exhaustive()
    }
}

// Two jobs share a cache line.
const _: () = assert!(size_of::<Job>() <= 32);
