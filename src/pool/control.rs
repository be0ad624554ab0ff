//! Changing a running pool, waiting for it, and ending it.

use std::time::Duration;

use super::SharedPool;
use crate::error::ConfigError;
use crate::scheduler::{Condition, Ending, State, Stats};
use crate::settings::{OnFull, Queue, Settings};
use crate::task::Job;

/// # Changing the settings
///
/// Each change is checked as [`Builder::build`](crate::Builder::build) checks it, and on an error
/// nothing changes. Blocked submitters follow the new settings.
impl SharedPool {
    /// Sets the core and the maximum number of threads, in one step.
    ///
    /// A higher core starts threads for the tasks that are queued. A lower maximum ends idle threads
    /// at once, and busy ones as they finish.
    ///
    /// ```
    /// let pool = ebbpool::Pool::fixed(2).build()?;
    /// pool.resize(8, 8)?;
    /// assert!(pool.resize(8, 4).is_err());
    /// # Ok::<(), ebbpool::ConfigError>(())
    /// ```
    pub fn resize(&self, core: usize, max: usize) -> Result<(), ConfigError> {
        self.configure(|settings| (settings.core, settings.max) = (core, max))
    }

    /// Sets the queue's capacity. A smaller one drops no task: the pool is full until enough
    /// of them have started.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// pool.pause();
    /// for _ in 0..3 {
    ///     pool.execute(|| ())?;
    /// }
    /// pool.set_queue(ebbpool::Queue::Bounded(1))?;
    /// assert_eq!(pool.stats().queued, 3);
    /// assert!(pool.try_execute(|| ()).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set_queue(&self, queue: Queue) -> Result<(), ConfigError> {
        self.configure(|settings| settings.queue = Some(queue))
    }

    /// Sets what a submit does when the pool is full.
    pub fn set_on_full(&self, on_full: OnFull) -> Result<(), ConfigError> {
        let result = self.configure(|settings| settings.on_full = on_full.clone());
        crate::sync::drop_guarded(on_full);
        result
    }

    /// Sets how long a spare thread stays idle. It applies to threads that are idle already.
    pub fn set_keep_alive(&self, keep_alive: Duration) {
        self.set(|settings| settings.keep_alive = keep_alive);
    }

    /// Sets whether core threads end after the keep-alive too.
    pub fn set_core_timeout(&self, allow: bool) {
        self.set(|settings| settings.core_timeout = allow);
    }

    fn set(&self, change: impl Fn(&mut Settings)) {
        self.scheduler().configure(change).expect("no value of this setting is invalid");
    }

    /// Starts the core threads that do not exist yet, and returns how many it started.
    ///
    /// They inherit the CPU affinity and the niceness of this thread, and not of some later submitter.
    ///
    /// ```
    /// let pool = ebbpool::Pool::fixed(3).build()?;
    /// assert_eq!(pool.prestart(), 3);
    /// assert_eq!(pool.prestart(), 0);
    /// # Ok::<(), ebbpool::ConfigError>(())
    /// ```
    pub fn prestart(&self) -> usize {
        self.scheduler().prestart()
    }
}

/// # Pausing
impl SharedPool {
    /// Starts no more tasks until [`resume`](Self::resume). A task that already has a thread goes on.
    ///
    /// The pool still accepts tasks while it has room; a hand-off takes one for each thread that its
    /// maximum, or the limit of `auto_size`, allows. Shutdown and drop resume the pool, so nothing is lost.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// pool.pause();
    /// let handle = pool.submit(|| 42)?;
    /// assert_eq!(pool.stats().queued, 1);
    /// pool.resume();
    /// assert_eq!(handle.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn pause(&self) {
        self.scheduler().set_paused(true);
    }

    /// Ends a [`pause`](Self::pause), however many calls made it.
    pub fn resume(&self) {
        self.scheduler().set_paused(false);
    }

    /// Whether the pool is [paused](Self::pause).
    pub fn is_paused(&self) -> bool {
        self.scheduler().is_paused()
    }
}

/// # Waiting and shutting down
impl SharedPool {
    /// Waits until no task is queued or running. By then their handles have resolved. It also waits
    /// for the [delayed](crate::TaskBuilder::delay) tasks from `execute`.
    ///
    /// A task cannot wait for itself. So inside a task, it returns once every busy thread is in this call.
    pub fn wait_idle(&self) {
        self.scheduler().wait(Condition::Idle, None);
    }

    /// As [`wait_idle`](Self::wait_idle), for up to `timeout`. It returns whether the pool went idle.
    #[must_use = "it returns `false` if the time ran out first"]
    pub fn wait_idle_timeout(&self, timeout: Duration) -> bool {
        self.scheduler().wait(Condition::Idle, Some(timeout))
    }

    /// Refuses later tasks, and lets the accepted ones finish.
    ///
    /// What an accepted task starts through a scope, a map, a group or `invoke_*` is part of it, and
    /// is still accepted. Its plain calls of `execute` and `submit` are refused.
    ///
    /// It does not wait; [`wait_terminated`](Self::wait_terminated) does.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let accepted = pool.submit(|| 42)?;
    /// pool.shutdown();
    /// assert!(pool.execute(|| ()).is_err());
    /// assert_eq!(accepted.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shutdown(&self) {
        self.0.timer.end_pool(Ending::Shutdown);
    }

    /// As [`shutdown`](Self::shutdown), but it also signals the running tasks, and returns those
    /// that have not started, oldest first.
    ///
    /// Their handles resolve to [`Shutdown`](crate::JoinErrorKind::Shutdown) at once. A returned job
    /// can still be run, for its effects; its key or its group no longer holds it back. Tasks that
    /// borrow from a scope are dropped, not returned.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let pool = ebbpool::Pool::single().build()?;
    /// pool.execute(|| _ = ebbpool::sleep(Duration::MAX))?;
    /// pool.execute(|| println!("never started"))?;
    /// assert_eq!(pool.shutdown_now().len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shutdown_now(&self) -> Vec<Job> {
        self.0.timer.end_pool(Ending::ShutdownNow).jobs
    }

    /// Waits until the pool has shut down, its threads have ended and their thread-locals are gone.
    ///
    /// On one of the pool's own threads it returns at once.
    pub fn wait_terminated(&self) {
        self.scheduler().wait(Condition::Terminated, None);
    }

    /// As [`wait_terminated`](Self::wait_terminated), for up to `timeout`. It returns whether the pool
    /// has terminated. The timeout does not cover a thread-local's destructor that blocks.
    ///
    /// Dropping the pool still waits for every task. To end a pool within a limit, use [`close`](Self::close).
    #[must_use = "it returns `false` if the time ran out first"]
    pub fn wait_terminated_timeout(&self, timeout: Duration) -> bool {
        self.scheduler().wait(Condition::Terminated, Some(timeout))
    }

    /// Where the pool is in its life.
    pub fn state(&self) -> State {
        self.scheduler().state()
    }

    /// The pool's counts, all taken at one instant.
    pub fn stats(&self) -> Stats {
        self.0.timer.stats()
    }
}

impl SharedPool {
    /// Changes the settings, all or nothing. `change` may be called more than once.
    pub(crate) fn configure(&self, change: impl Fn(&mut Settings)) -> Result<(), ConfigError> {
        let mut wanted = self.scheduler().read_settings(Settings::clone);
        change(&mut wanted);
        let (sizing, is_valid) = (wanted.sizing(), wanted.complete());
        // It may be the last to hold the user's handler.
        crate::sync::drop_guarded(wanted);
        is_valid?;

        self.prepare_sizing(sizing)?;
        self.scheduler().configure(change)?;
        self.0.sizer.follow_settings();
        Ok(())
    }
}
