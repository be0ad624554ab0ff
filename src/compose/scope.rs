//! Tasks that borrow from the stack.
//!
//! It is sound because every task is in the ledger before a pool can see it, and `scope` neither
//! returns nor unwinds until each task in the ledger has released what it borrowed.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{fmt, mem};

use super::map::Map;
use crate::engine::Patience;
use crate::error::{JoinError, JoinErrorKind, SubmitError};
use crate::pool::SharedPool;
use crate::sync::{Arc, BriefLock, with_waker};
use crate::task::{Help, Offer, Task, TaskHandle};

/// Submits tasks that may borrow anything that outlives the call to [`scope`](SharedPool::scope).
///
/// `'scope` is how long the tasks may run, and `'env` is how long what they borrow lives, as in
/// [`std::thread::Scope`]. Its submits wait for room, whatever the pool's policy.
pub struct Scope<'scope, 'env: 'scope> {
    pool: SharedPool,
    ledger: BriefLock<Ledger>,
    /// Both are invariant, so that neither can shrink to let a task borrow a local of the body.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// The tasks that have not ended, or whose failure nobody has seen.
struct Ledger {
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
    /// nest, and a worker runs its scope's queued tasks itself, so one thread is enough.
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
        let ledger = BriefLock::new(Ledger { tasks: Vec::new(), prune_at: FIRST_PRUNING });
        let scope = Scope { pool: self.share(), ledger, lifetimes: PhantomData };
        let result = catch_unwind(AssertUnwindSafe(|| body(&scope)));
        // Nothing in there should panic. If it did, unwinding would end borrows that are in use.
        let failed = catch_unwind(AssertUnwindSafe(|| scope.wait()))
            .unwrap_or_else(|_| std::process::abort());
        let value = result.unwrap_or_else(|payload| resume_unwind(payload));
        let errors: Vec<JoinError> = failed.iter().filter_map(unreported).collect();
        if let Some(payload) = errors.iter().find_map(|error| error.clone().into_panic()) {
            resume_unwind(payload);
        }
        match errors.first() {
            Some(error) => panic!(
                "{} of a scope's tasks never ran, and nobody joined them: {error}",
                errors.len()
            ),
            None => value,
        }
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
        let (offer, handle) = self.offer(f);
        // Dropped first, while no worker can be touching the same cache line.
        drop(handle);
        self.pool.offer(offer, Patience::Block)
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
        let (offer, handle) = self.offer(f);
        self.pool.offer(offer, Patience::Block).map(|()| handle)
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
        let f = Arc::new(f);
        let task_for = move |item| {
            let f = Arc::clone(&f);
            move || f(item)
        };
        Map::new(&self.pool, items.into_iter(), task_for, |task| self.offer(task))
    }

    #[inline]
    fn offer<F, T>(&'scope self, f: F) -> (Offer<F>, TaskHandle<T>)
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let (home, extras) = (self.pool.engine.address(), self.pool.ambient_extras());
        // SAFETY: the borrows last for `'scope`, which lasts until `wait` has seen this task
        // released. Only the body and unreleased tasks can get here, so `wait` has not ended.
        let (offer, handle) = unsafe { Offer::borrowing(f, home, extras) };
        self.record(handle.task().clone());
        (offer, handle)
    }

    fn record(&self, task: Task) {
        let mut ledger = self.ledger.lock();
        ledger.tasks.push(task);
        if ledger.tasks.len() >= ledger.prune_at {
            let ended: Vec<Task> = ledger
                .tasks
                .extract_if(.., |task| task.is_released() && unreported(task).is_none())
                .collect();
            ledger.prune_at = FIRST_PRUNING.max(2 * ledger.tasks.len());
            // Freeing a task may drop the payload of its panic.
            drop(ledger);
            drop(ended);
        }
    }

    /// Waits for every task, including those that are added meanwhile, and returns the failed ones.
    fn wait(&self) -> Vec<Task> {
        let mut failed = Vec::new();
        loop {
            let tasks = mem::take(&mut self.ledger.lock().tasks);
            let Some(newest) = tasks.last() else { return failed };
            if Help::is_possible() {
                with_waker(|waker| tasks.iter().for_each(|task| _ = task.help(waker)));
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
