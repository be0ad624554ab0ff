//! Tasks that borrow from the stack.
//!
//! It is sound because every task is in the scope's list before a pool can see it, and `scope` neither
//! returns nor unwinds until each task in the scope's list has released what it borrowed.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fmt, mem};

use super::map::{GiveUp, Map};
use super::subtask;
use crate::error::{JoinError, JoinErrorKind, SubmitError};
use crate::pool::{NewTask, SharedPool};
use crate::scheduler::WaitMode;
use crate::sync::{Arc, Mutex};
use crate::task::{
    BoxedOptions, Job, OwnerId, Runnable, Signal, Task, TaskHandle, current, help_with_all,
};

/// Submits tasks that may borrow anything that outlives the call to [`scope`](SharedPool::scope).
///
/// `'scope` is how long the tasks may run, and `'env` is how long what they borrow lives, as in
/// [`std::thread::Scope`]. Its submits wait for room, whatever the pool's policy.
///
/// Inside a task of the same pool they do not wait: they are queued beyond the capacity. Tasks that a
/// task starts here are part of it: they get its cancel signal, and its own pool accepts them after
/// [`shutdown`](SharedPool::shutdown). The same holds for maps, groups and `invoke_*`.
pub struct Scope<'scope, 'env: 'scope> {
    pool: SharedPool,
    /// The signal of the task that opened the scope, if a task did.
    opener: Option<Arc<Signal>>,
    list: Mutex<TaskList>,
    /// Whether the list should be pruned. That may run user code, so it is not done as a task is added.
    is_long: AtomicBool,
    /// Both are invariant, so that neither can shrink to let a task borrow a local of the body.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// The tasks that have not ended, or whose failure nobody has seen.
struct TaskList {
    tasks: Vec<Task>,
    /// The length at which to drop the others. It doubles, so each task pays for one look or two.
    prune_at: usize,
}

const FIRST_PRUNING: usize = 1024;

/// # Scopes
impl SharedPool {
    /// Runs `body` with a [`Scope`], whose tasks may borrow from the stack, and waits for all of them.
    ///
    /// It waits even if `body` panics, a handle is forgotten, or the pool is shut down. Scopes may
    /// nest, and a worker runs its scope's queued tasks itself, so one thread is enough. Those tasks
    /// share its thread-locals, as under [`TaskHandle::join`].
    ///
    /// # Panics
    /// Once every task has ended, it panics if `body` did, or if a task failed and no handle showed
    /// that: with the task's own panic, or with a message that says why it never ran. A task that
    /// you cancelled does not count.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let mut rows = [[1, 2], [3, 4]];
    /// let factor = 10;
    /// pool.scope(|scope| {
    ///     for row in &mut rows {
    ///         scope.execute(|| row.iter_mut().for_each(|n| *n *= factor)).map_err(|e| e.kind())?;
    ///     }
    ///     Ok::<(), ebbpool::SubmitErrorKind>(())
    /// })?;
    /// assert_eq!(rows, [[10, 20], [30, 40]]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn scope<'env, F, R>(&self, body: F) -> R
    where
        F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
    {
        self.try_scope(body).unwrap_or_else(|error| match error.clone().into_panic() {
            Some(payload) => resume_unwind(payload),
            None => panic!("some of a scope's tasks never ran, and nobody joined them: {error}"),
        })
    }

    /// As [`scope`](Self::scope), but it gives an error where that panics over a task. A panic of `body` goes on.
    ///
    /// # Errors
    /// A task panicked or never ran, as after `shutdown_now`, and no handle showed that. A panic comes first.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// pool.pause();
    /// let ended = pool.try_scope(|scope| {
    ///     scope.execute(|| println!("never started")).unwrap();
    ///     pool.shutdown_now(); // as on Ctrl-C
    /// });
    /// assert_eq!(ended.unwrap_err().kind(), ebbpool::JoinErrorKind::Shutdown);
    /// ```
    pub fn try_scope<'env, F, R>(&self, body: F) -> Result<R, JoinError>
    where
        F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
    {
        let list = Mutex::new(TaskList { tasks: Vec::new(), prune_at: FIRST_PRUNING });
        let scope = Scope {
            pool: self.share(),
            opener: current::signal(),
            list,
            is_long: AtomicBool::new(false),
            lifetimes: PhantomData,
        };
        let result = catch_unwind(AssertUnwindSafe(|| body(&scope)));
        // Nothing in there should panic. If it did, unwinding would end borrows that are in use.
        let failed = catch_unwind(AssertUnwindSafe(|| scope.wait()))
            .unwrap_or_else(|_| std::process::abort());
        let value = result.unwrap_or_else(|payload| resume_unwind(payload));
        let errors = failed.iter().filter_map(unreported);
        errors.min_by_key(|error| error.kind() != JoinErrorKind::Panicked).map_or(Ok(value), Err)
    }
}

fn unreported(task: &Task) -> Option<JoinError> {
    task.unseen_error().filter(|error| error.kind() != JoinErrorKind::Cancelled)
}

impl<'scope> Scope<'scope, '_> {
    /// As [`SharedPool::execute`], for a closure that borrows.
    ///
    /// # Errors
    /// The pool is shut down, or can start no thread at all.
    pub fn execute<F>(&'scope self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'scope,
    {
        let make = |f, owner| (self.make_job(f, owner).0, ());
        NewTask::new(self.before_submit(), f, make).submit(self.pool.scheduler(), WaitMode::Block)
    }

    /// As [`SharedPool::submit`], for a closure or a result that borrows.
    ///
    /// # Errors
    /// As for [`execute`](Self::execute).
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let text = String::from("ebb and flow");
    /// let first = pool.scope(|scope| scope.submit(|| text.split(' ').next()).unwrap().join())?;
    /// assert_eq!(first, Some("ebb"));
    /// # Ok::<(), ebbpool::JoinError>(())
    /// ```
    pub fn submit<F, T>(&'scope self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let make = |f, owner| self.make_job(f, owner);
        NewTask::new(self.before_submit(), f, make).submit(self.pool.scheduler(), WaitMode::Block)
    }

    /// As [`SharedPool::map`], for items, a function or results that borrow.
    ///
    /// Once it has yielded an error, the scope does not raise the failures of the items that you drop with it.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let words = vec![String::from("ebb"), String::from("flow")];
    /// let letters = pool.scope(|scope| scope.map(&words, |word| word.len()).sum::<Result<usize, _>>())?;
    /// assert_eq!(letters, 7);
    /// # Ok::<(), ebbpool::JoinError>(())
    /// ```
    pub fn map<I, F, T>(&'scope self, items: I, f: F) -> Map<'scope, I::IntoIter, T>
    where
        I: IntoIterator<Item: Send + 'scope>,
        F: Fn(I::Item) -> T + Send + Sync + 'scope,
        T: Send + 'scope,
    {
        let submit = |task, give_up: GiveUp<'_>| {
            let make = |(item, f): (_, Arc<F>), owner| self.make_job(move || f(item), owner);
            let task = NewTask::new(self.before_submit(), task, make);
            task.submit_unless(self.pool.scheduler(), WaitMode::Block, give_up)
        };
        Map::new(&self.pool, items.into_iter(), f, submit)
    }

    /// Makes room in the list of tasks, and gives the new task's options.
    #[inline]
    fn before_submit(&self) -> BoxedOptions {
        if self.is_long.load(Relaxed) {
            self.prune();
        }
        // One of the scope's tasks may submit another, and end before it.
        let parent = match (&self.opener, current::signal()) {
            (Some(opener), Some(own)) if !Arc::ptr_eq(opener, &own) => {
                Some(Signal::either(opener, &own))
            }
            (opener, own) => own.or_else(|| opener.clone()),
        };
        subtask::options_with_parent(&self.pool, parent)
    }

    #[inline]
    fn make_job<F, T>(&'scope self, f: F, owner: OwnerId) -> (Job, TaskHandle<T>)
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        // SAFETY: the borrows last for `'scope`, which lasts until `wait` has seen this task
        // released. Only the body and unreleased tasks can get here, so `wait` has not ended.
        let (runnable, receiver) = unsafe { Runnable::borrowing(f, owner) };
        self.record(runnable.task().clone());
        (Job::from_cell(runnable), TaskHandle::new(receiver))
    }

    #[inline]
    fn record(&self, task: Task) {
        let mut list = self.list.lock();
        list.tasks.push(task);
        if list.tasks.len() >= list.prune_at {
            self.is_long.store(true, Relaxed);
        }
    }

    #[cold]
    fn prune(&self) {
        let mut list = self.list.lock();
        let has_ended = |task: &mut Task| task.is_released() && unreported(task).is_none();
        let ended: Vec<Task> = list.tasks.extract_if(.., has_ended).collect();
        list.prune_at = FIRST_PRUNING.max(2 * list.tasks.len());
        self.is_long.store(false, Relaxed);
        // Freeing a task may drop the payload of its panic.
        drop(list);
        drop(ended);
    }

    /// Waits for every task, including those that are added meanwhile, and returns the failed ones.
    fn wait(&self) -> Vec<Task> {
        let mut failed = Vec::new();
        loop {
            let tasks = mem::take(&mut self.list.lock().tasks);
            let Some(newest) = tasks.last() else { return failed };
            if current::worker().is_some() {
                help_with_all(&tasks);
            }
            // It tends to end last, so this is usually the only sleep.
            newest.wait_released();
            tasks.iter().for_each(Task::wait_released);
            failed.extend(tasks.into_iter().filter(|task| unreported(task).is_some()));
        }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("pool", &self.pool.name()).finish_non_exhaustive()
    }
}
