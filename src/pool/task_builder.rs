//! Saying more about one task: its name, and when it may run.

use std::borrow::Cow;
use std::fmt;
use std::hash::Hash;
use std::time::Duration;

use super::SharedPool;
use super::timing::Timing;
use crate::error::SubmitError;
use crate::scheduler::WaitMode;
use crate::sync::Time;
use crate::task::{BoxedOptions, Options, Priority, TaskHandle};
use crate::timer::Period;

/// The options of one task: a name, and rules for when it runs. They combine freely.
///
/// Such a task keeps every promise of a plain one: it is bounded, can be cancelled, comes back from
/// [`shutdown_now`](SharedPool::shutdown_now), and its handle always resolves.
///
/// ```
/// use ebbpool::{Pool, Priority};
/// use std::time::Duration;
///
/// let pool = Pool::new();
/// let receipt = pool
///     .task()
///     .name("receipt 1042")
///     .priority(Priority::High)
///     .key("customer 7")
///     .expires_in(Duration::from_secs(60))
///     .submit(|| "sent")?;
/// assert_eq!(receipt.join()?, "sent");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a task builder does nothing until it is given a closure"]
pub struct TaskBuilder<'a> {
    pool: &'a SharedPool,
    options: BoxedOptions,
    timing: Timing,
}

/// # Named and scheduled tasks
impl SharedPool {
    /// Starts describing one task. See [`TaskBuilder`].
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder { pool: self, options: None, timing: Timing::default() }
    }
}

impl TaskBuilder<'_> {
    /// A name, which shows in [`TaskInfo`](crate::TaskInfo), in [`Job`](crate::Job) and in the
    /// [snapshot](SharedPool::snapshot). If a worker runs it as it joins it, the snapshot goes on
    /// showing the task that joins.
    #[inline]
    pub fn name(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.options().name = Some(name.into());
        self
    }

    /// Its place among the queued tasks. See [`Priority`].
    #[inline]
    pub fn priority(mut self, priority: Priority) -> Self {
        if priority != Priority::Normal || self.options.is_some() {
            self.options().priority = priority;
        }
        self
    }

    /// Tasks with equal keys run one at a time, in the order in which they were accepted, whatever
    /// their priorities. A key goes at the highest priority among its waiting tasks. A delayed task
    /// takes its place in that order when it falls due.
    /// [`max_running_per_key`](crate::Builder::max_running_per_key) lets several run at once.
    ///
    /// Keys take turns: a task that has waited for its key goes behind the ready tasks of the other keys.
    ///
    /// A task that waits for its key holds a slot in the queue, but no thread;
    /// [`max_queued_per_key`](crate::Builder::max_queued_per_key) bounds how many slots one key holds.
    /// Keys of different types are different, except that a `&str` equals a `String`. The key's `Eq`
    /// must not itself submit a task with that key.
    ///
    /// A worker that joins such a task first runs those of the same key that are queued before it.
    /// A task must not wait for a later one with its own key. A wait through another thread, such as a task of
    /// another pool, can hang. A direct join panics, unless `max_running_per_key` is above 1.
    ///
    /// ```
    /// let pool = ebbpool::Pool::fixed(4).build()?;
    /// let (log, entries) = std::sync::mpsc::channel();
    /// for step in ["open", "pay", "close"] {
    ///     let log = log.clone();
    ///     pool.task().key(1042).execute(move || log.send(step).unwrap())?;
    /// }
    /// assert!(entries.iter().take(3).eq(["open", "pay", "close"]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn key(mut self, key: impl Hash + Eq + Send + 'static) -> Self {
        self.pool.0.keys.assign(key, self.options());
        self
    }

    /// It does not start until `delay` after the submit.
    ///
    /// Delayed tasks do not count against the queue's capacity. They count against
    /// [`max_delayed`](crate::Builder::max_delayed), and beyond that a submit fails at once with
    /// [`Full`](crate::SubmitErrorKind::Full), whatever the policy.
    ///
    /// A task from [`execute`](Self::execute) will run: `wait_idle`, `shutdown` and dropping the pool wait for
    /// it. Use [`submit`](Self::submit) for one that may be abandoned. Nothing waits for that until it
    /// is due, and if the pool ends first its handle says [`Shutdown`](crate::JoinErrorKind::Shutdown).
    ///
    /// The delay follows [`Instant`](std::time::Instant), not the wall clock. `docs/limits.md`
    /// says what that means in suspend, and on Windows.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// let (pool, start) = (ebbpool::Pool::new(), Instant::now());
    /// let waited = pool.task().delay(Duration::from_millis(5)).submit(move || start.elapsed())?;
    /// assert!(waited.join()? >= Duration::from_millis(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn delay(mut self, delay: Duration) -> Self {
        self.timing.delay = Some(delay);
        self
    }

    /// If it has not started `time` after the submit, it never does. Its slot is freed then, and
    /// its handle resolves to [`Expired`](crate::JoinErrorKind::Expired), even if every worker is stuck.
    ///
    /// The time includes any delay and any wait for room. For a periodic task it applies to the first run.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// pool.pause();
    /// let quote = pool.task().expires_in(std::time::Duration::from_millis(5)).submit(|| 42)?;
    /// assert_eq!(quote.join().unwrap_err().kind(), ebbpool::JoinErrorKind::Expired);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn expires_in(mut self, time: Duration) -> Self {
        self.timing.expires_in = Some(time);
        self
    }

    /// Once it has run for `limit`, it gets the [cancel signal](crate::is_cancelled). For a periodic
    /// task that applies to each run, and the schedule goes on.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let pool = ebbpool::Pool::new();
    /// let slow = pool.task().timeout(Duration::from_millis(5)).submit(|| ebbpool::sleep(Duration::MAX))?;
    /// assert_eq!(slow.join()?, Err(ebbpool::Cancelled));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timing.timeout = Some(limit);
        self
    }

    /// As [`SharedPool::execute`].
    #[inline]
    pub fn execute<F>(self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.timing.execute(self.pool, self.options, WaitMode::Policy, f)
    }

    /// As [`SharedPool::submit`].
    #[inline]
    pub fn submit<F, T>(self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(WaitMode::Policy, f)
    }

    /// As [`SharedPool::try_execute`].
    #[inline]
    pub fn try_execute<F>(self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.timing.execute(self.pool, self.options, WaitMode::NoWait, f)
    }

    /// As [`SharedPool::try_submit`].
    #[inline]
    pub fn try_submit<F, T>(self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(WaitMode::NoWait, f)
    }

    /// As [`SharedPool::execute_timeout`].
    pub fn execute_timeout<F>(self, timeout: Duration, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.timing.execute(self.pool, self.options, WaitMode::Until(Time::after(timeout)), f)
    }

    /// As [`SharedPool::submit_timeout`].
    pub fn submit_timeout<F, T>(
        self,
        timeout: Duration,
        f: F,
    ) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(WaitMode::Until(Time::after(timeout)), f)
    }

    /// As [`SharedPool::submit_async`].
    pub async fn submit_async<F, T>(self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.timing.submit_async(self.pool, self.options, f).await
    }

    #[inline]
    pub(super) fn submit_with<F, T>(
        self,
        mode: WaitMode,
        f: F,
    ) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.timing.submit(self.pool, self.options, mode, f)
    }

    /// Runs `f` every `period`, first after the [`delay`](Self::delay) if there is one, and otherwise at once.
    ///
    /// A run never overlaps the one before. A tick that comes during a run starts when that run ends,
    /// and further ticks that were missed are skipped. A panic goes to
    /// [`on_panic`](crate::Builder::on_panic), and the schedule goes on.
    ///
    /// The handle is unfinished for as long as the schedule goes on, and then resolves to the reason
    /// that it ended. Cancel through it; dropping it lets the schedule run on.
    ///
    /// # Errors
    /// The pool is shut down, has [`max_delayed`](crate::Builder::max_delayed) tasks already, or cannot
    /// start its timer.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let (beat, beats) = std::sync::mpsc::channel();
    /// let heartbeat = pool.task().at_fixed_rate(std::time::Duration::from_millis(2), move || beat.send(()).unwrap())?;
    /// assert_eq!(beats.iter().take(3).count(), 3);
    /// heartbeat.cancel();
    /// assert_eq!(heartbeat.join().unwrap_err().kind(), ebbpool::JoinErrorKind::Cancelled);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn at_fixed_rate<F>(self, period: Duration, f: F) -> Result<TaskHandle<()>, SubmitError<F>>
    where
        F: FnMut() + Send + 'static,
    {
        self.timing.repeat(self.pool, self.options, Period::Rate(period), f)
    }

    /// As [`at_fixed_rate`](Self::at_fixed_rate), but each run starts `gap` after the one before has ended.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let sweeper = pool.task().with_fixed_delay(std::time::Duration::from_secs(60), || println!("sweep"))?;
    /// drop(pool);
    /// assert_eq!(sweeper.join().unwrap_err().kind(), ebbpool::JoinErrorKind::Shutdown);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_fixed_delay<F>(self, gap: Duration, f: F) -> Result<TaskHandle<()>, SubmitError<F>>
    where
        F: FnMut() + Send + 'static,
    {
        self.timing.repeat(self.pool, self.options, Period::Gap(gap), f)
    }

    #[inline]
    fn options(&mut self) -> &mut Options {
        self.options.get_or_insert_default()
    }
}

impl fmt::Debug for TaskBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = self.options.as_deref();
        f.debug_struct("TaskBuilder")
            .field("name", &options.and_then(|options| options.name.as_ref()))
            .field("priority", &options.map(|options| options.priority).unwrap_or_default())
            .field("delay", &self.timing.delay)
            .field("expires_in", &self.timing.expires_in)
            .field("timeout", &self.timing.timeout)
            .finish_non_exhaustive()
    }
}
