//! Running a set of tasks and waiting: for all of them, or for the first to succeed.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::PoisonError;
use std::task::Poll;
use std::time::Duration;
use std::{fmt, mem};

use super::batch::Batch;
use super::subtask;
use crate::error::{JoinError, JoinErrorKind, SubmitError};
use crate::pool::{NewTask, SharedPool};
use crate::scheduler::{WaitMode, never_give_up};
use crate::sync::{Arc, Mutex, Parker, Time, drop_guarded};
use crate::task::{Job, Task, TaskHandle, current, help_with_all};
use crate::wait::{Deferred, Waiter};

/// No task of an [`invoke_any`](SharedPool::invoke_any) succeeded.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let failed = pool.invoke_any(["a", "b"].map(|text| move || text.parse::<u8>())).unwrap_err();
/// assert!(!failed.timed_out());
/// assert_eq!(failed.into_errors().len(), 2);
/// ```
pub struct AllFailed<E> {
    /// Never locked: the mutex makes this `Sync` for errors that are only `Send`.
    errors: std::sync::Mutex<Vec<Result<E, JoinError>>>,
    count: usize,
    timed_out: bool,
}

impl<E> AllFailed<E> {
    /// For each task, in the order given: the error that it returned, or why it returned nothing.
    pub fn into_errors(self) -> Vec<Result<E, JoinError>> {
        self.errors.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the timeout came before every task had failed.
    pub fn timed_out(&self) -> bool {
        self.timed_out
    }
}

impl<E> fmt::Debug for AllFailed<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AllFailed")
            .field("tasks", &self.count)
            .field("timed_out", &self.timed_out)
            .finish()
    }
}

impl<E> fmt::Display for AllFailed<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.count, self.timed_out) {
            (0, _) => f.write_str("there was no task to run"),
            (count, true) => write!(f, "no task succeeded in time, out of {count}"),
            (count, false) => write!(f, "no task succeeded, out of {count}"),
        }
    }
}

impl<E> Error for AllFailed<E> {}

/// # Invoking a set of tasks
///
/// These wait for room whatever the pool's policy, so the set may be longer than the queue. A task
/// that the pool refuses, as after a shutdown, shows as a [`JoinError`].
///
/// Inside a task, the tasks are subtasks, as in a [`Scope`](crate::Scope). With no timeout they may
/// exceed the queue's capacity.
///
/// A worker in one of the calls with a timeout never runs a task itself. So on a pool with no other
/// free thread, such a call waits for its whole timeout.
impl SharedPool {
    /// Runs every task, and returns their results in the order given.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let squares = pool.invoke_all((1..=3).map(|n| move || n * n));
    /// assert_eq!(squares.into_iter().collect::<Result<Vec<_>, _>>()?, [1, 4, 9]);
    /// # Ok::<(), ebbpool::JoinError>(())
    /// ```
    #[must_use = "a task may have panicked, or never run"]
    pub fn invoke_all<F, T>(&self, tasks: impl IntoIterator<Item = F>) -> Vec<Result<T, JoinError>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let handles: Vec<_> = tasks
            .into_iter()
            .map(|task| self.submit_member(task, None, &mut never_give_up))
            .collect();
        if current::worker().is_some() {
            help_with_all(handles.iter().flatten().map(TaskHandle::task));
        } else if let Some(Ok(last)) = handles.last() {
            // It tends to end last, so this is usually the only wait.
            last.task().wait_done(None);
        }
        handles.into_iter().map(|handle| handle?.join()).collect()
    }

    /// As [`invoke_all`](Self::invoke_all), but it returns at the timeout. What has not finished by
    /// then is cancelled, and reported as [`Cancelled`](JoinErrorKind::Cancelled).
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let pool = ebbpool::Pool::new();
    /// let results = pool.invoke_all_timeout(Duration::from_millis(10), [|| ebbpool::sleep(Duration::MAX)]);
    /// assert_eq!(results[0].as_ref().unwrap_err().kind(), ebbpool::JoinErrorKind::Cancelled);
    /// ```
    #[must_use = "a task may have panicked, or not finished in time"]
    pub fn invoke_all_timeout<F, T>(
        &self,
        timeout: Duration,
        tasks: impl IntoIterator<Item = F>,
    ) -> Vec<Result<T, JoinError>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let deadline = Some(Time::after(timeout));
        let mut batch = Batch::new();
        tasks
            .into_iter()
            .for_each(|task| batch.add(self.submit_member(task, deadline, &mut never_give_up)));
        let mut results: Vec<_> =
            (0..batch.len()).map(|_| Err(JoinErrorKind::Cancelled.into())).collect();
        while let Some((number, result)) = batch.next(deadline) {
            results[number as usize] = result;
        }
        results
    }

    /// Runs the tasks until one returns `Ok`, cancels the rest, and returns that value.
    ///
    /// # Errors
    /// Every task returned an error, panicked or never ran; or there was none.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let parsed = pool.invoke_any(["forty", "42"].map(|text| move || text.parse::<u8>()))?;
    /// assert_eq!(parsed, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn invoke_any<F, T, E>(&self, tasks: impl IntoIterator<Item = F>) -> Result<T, AllFailed<E>>
    where
        F: FnOnce() -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: Send + 'static,
    {
        self.race(None, tasks)
    }

    /// As [`invoke_any`](Self::invoke_any), but it gives up at the timeout, and cancels what is left.
    pub fn invoke_any_timeout<F, T, E>(
        &self,
        timeout: Duration,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<T, AllFailed<E>>
    where
        F: FnOnce() -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: Send + 'static,
    {
        self.race(Some(Time::after(timeout)), tasks)
    }

    fn race<F, T, E>(
        &self,
        deadline: Option<Time>,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<T, AllFailed<E>>
    where
        F: FnOnce() -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: Send + 'static,
    {
        let mut race = Race {
            batch: Batch::new(),
            winner: None,
            late: Vec::new(),
            errors: BTreeMap::new(),
            missed_deadline: false,
        };
        let competitors = Arc::new(Competitors(Mutex::new(Outcome::Open(Vec::new()))));
        let mut count = 0;
        for task in tasks {
            let others = Arc::clone(&competitors);
            let competitor = move || task().map(|value| (others.claim_win(count), value));
            let member =
                self.submit_member(competitor, deadline, &mut |parker| race.is_won(Some(parker)));
            if let Ok(handle) = &member {
                competitors.add(count, handle.task());
            }
            race.missed_deadline |= member.is_err() && deadline.is_some_and(Time::has_passed);
            race.batch.add(member);
            count += 1;
            if race.is_won(None) {
                break;
            }
        }
        while race.winner.is_none()
            && let Some((number, result)) = race.batch.next(deadline)
        {
            race.record(number, result);
        }
        race.late.drain(..).for_each(drop_guarded);
        race.winner.take().ok_or_else(|| {
            let timed_out = race.errors.len() < count || race.missed_deadline;
            let unfinished = || Err(JoinErrorKind::Cancelled.into());
            let errors = (0..count as u64)
                .map(|number| race.errors.remove(&number).unwrap_or_else(unfinished));
            AllFailed { errors: errors.collect::<Vec<_>>().into(), count, timed_out }
        })
    }

    /// Submits one task of a set. It waits for room until the deadline, or until `give_up` says so.
    fn submit_member<F, T>(
        &self,
        task: F,
        deadline: Option<Time>,
        give_up: &mut dyn FnMut(&Arc<Parker>) -> bool,
    ) -> Result<TaskHandle<T>, JoinError>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        if deadline.is_some_and(Time::has_passed) {
            drop_guarded(task);
            return Err(JoinErrorKind::Cancelled.into());
        }
        let mode = deadline.map_or(WaitMode::Block, WaitMode::Until);
        NewTask::new(subtask::options(self), task, Job::owned_by)
            .submit_unless(self.scheduler(), mode, give_up)
            .map_err(SubmitError::into_join_error)
    }
}

/// The caller's side of an `invoke_any`. A value comes with whether it was the first.
struct Race<T, E> {
    batch: Batch<Result<(bool, T), E>>,
    winner: Option<T>,
    /// Kept until the end, since a destructor may not run while the caller waits for room.
    late: Vec<T>,
    errors: BTreeMap<u64, Result<E, JoinError>>,
    /// A task was never submitted, because the time had run out.
    missed_deadline: bool,
}

impl<T, E> Race<T, E> {
    fn record(&mut self, number: u64, result: Result<Result<(bool, T), E>, JoinError>) {
        match result {
            Ok(Ok((true, value))) => self.winner = Some(value),
            Ok(Ok((false, late))) => self.late.push(late),
            Ok(Err(error)) => _ = self.errors.insert(number, Ok(error)),
            Err(error) => _ = self.errors.insert(number, Err(error)),
        }
    }

    /// If it is not, `parker` is woken by the next result.
    fn is_won(&mut self, parker: Option<&Arc<Parker>>) -> bool {
        let waiter = || parker.cloned().map(Waiter::Thread);
        while self.winner.is_none()
            && let Poll::Ready(Some((number, result))) = self.batch.poll_next(waiter)
        {
            self.record(number, result);
        }
        self.winner.is_some()
    }
}

/// The tasks' side of an `invoke_any`.
///
/// The winner signals the others itself, because the caller may be a worker that is busy running one.
struct Competitors(Mutex<Outcome>);

enum Outcome {
    Open(Vec<(usize, Task)>),
    WonBy(usize),
}

impl Competitors {
    fn add(&self, number: usize, task: &Task) {
        let winner = match &mut *self.0.lock() {
            Outcome::Open(tasks) => return tasks.push((number, task.clone())),
            Outcome::WonBy(winner) => *winner,
        };
        if number != winner {
            Deferred::after(|deferred| task.cancel(deferred));
        }
    }

    fn claim_win(&self, winner: usize) -> bool {
        let mut outcome = self.0.lock();
        let Outcome::Open(tasks) = &mut *outcome else { return false };
        let tasks = mem::take(tasks);
        *outcome = Outcome::WonBy(winner);
        drop(outcome);
        let losers = tasks.iter().rev().filter(|(number, _)| *number != winner);
        losers.for_each(|(_, task)| _ = Deferred::after(|deferred| task.cancel(deferred)));
        true
    }
}
