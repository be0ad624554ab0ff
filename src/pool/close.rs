//! Ending a pool within a time limit.

use std::error::Error;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::SharedPool;
use crate::scheduler::{Condition, Ending};
use crate::sync::{Arc, Time, thread};
use crate::task::{Job, Name, current};

/// A pool did not end within the limit of [`close`](SharedPool::close).
///
/// Its message names the tasks that were still running.
pub struct Unfinished {
    limit: Duration,
    running: usize,
    names: Vec<Name>,
    unstarted: usize,
    /// Never locked: the mutex makes the error `Sync`.
    jobs: Mutex<Vec<Job>>,
}

impl Unfinished {
    /// How many tasks were running at the limit. They have been signalled, and may still be running.
    pub fn running(&self) -> usize {
        self.running
    }

    /// The tasks that never started, delayed ones too, as [`shutdown_now`](SharedPool::shutdown_now)
    /// returns them.
    pub fn into_jobs(self) -> Vec<Job> {
        self.jobs.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// # Ending within a limit
impl SharedPool {
    /// Ends the pool as dropping it does, but returns within `limit`.
    ///
    /// It refuses new work from outside at once, and waits for the accepted tasks and their subtasks.
    /// At the limit it signals the tasks that are running, and returns without them. A later drop of
    /// the [`Pool`](crate::Pool) does not wait for them either. So a stuck task cannot keep the
    /// process from exiting. This also ends a pool in a static, which is never dropped.
    ///
    /// The limit does not cover the `on_cancel` and `on_done` callbacks that it calls itself. A task
    /// that closes its own pool waits only as [`wait_idle`](Self::wait_idle) would.
    ///
    /// # Errors
    /// The limit came first. The error holds the tasks that never started.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let pool = ebbpool::Pool::single().build()?;
    /// pool.task().name("stuck").execute(|| std::thread::sleep(Duration::from_secs(3600)))?;
    /// pool.execute(|| println!("never started"))?;
    ///
    /// let unfinished = pool.close(Duration::from_millis(20)).unwrap_err();
    /// assert_eq!(unfinished.running(), 1);
    /// assert_eq!(unfinished.into_jobs().len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn close(&self, limit: Duration) -> Result<(), Unfinished> {
        self.close_by(Time::after(limit), limit)
    }

    /// As [`close`](Self::close), without blocking the thread. It needs no particular runtime.
    ///
    /// A thread of its own does the closing, which goes on if the future is dropped after its first poll.
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// let pool = ebbpool::Pool::new();
    /// if let Err(unfinished) = pool.close_async(std::time::Duration::from_secs(10)).await {
    ///     eprintln!("{unfinished}");
    /// }
    /// assert_eq!(pool.state(), ebbpool::State::Terminated);
    /// # });
    /// ```
    pub async fn close_async(&self, limit: Duration) -> Result<(), Unfinished> {
        if current::is_inside(self.scheduler().id()) {
            // Another thread would wait for this very task.
            return self.close(limit);
        }
        let (pool, deadline) = (self.share(), Time::after(limit));
        let (job, closed) = Job::with_handle(move || pool.close_by(deadline, limit));
        // Shared, so that the job is still here if no thread can be started.
        let job = Arc::new(Mutex::new(Some(job)));
        let run = move || {
            let job = job.lock().unwrap_or_else(PoisonError::into_inner).take();
            job.into_iter().for_each(Job::run);
        };
        if thread::Builder::new().name(format!("{}-close", self.name())).spawn(run.clone()).is_err()
        {
            run();
        }
        closed.await.expect("closing does not panic, and nothing cancels it")
    }

    fn close_by(&self, deadline: Time, limit: Duration) -> Result<(), Unfinished> {
        let scheduler = self.scheduler();
        self.0.is_closed.store(true, Relaxed);
        self.0.timer.end_pool(Ending::Close);
        if current::is_inside(scheduler.id()) {
            if scheduler.wait_until(Condition::Idle, deadline) {
                return Ok(());
            }
        } else if scheduler.wait_until(Condition::Terminated, deadline) {
            scheduler.join_threads_until(deadline);
            return Ok(());
        }
        let stopped = self.0.timer.end_pool(Ending::ShutdownNow);
        let (running, names) = (stopped.running, stopped.names);
        Err(Unfinished {
            limit,
            running,
            names,
            unstarted: stopped.jobs.len(),
            jobs: stopped.jobs.into(),
        })
    }
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_NAMES: usize = 10;

        write!(f, "the pool did not end within {:?}: {} running", self.limit, self.running)?;
        if !self.names.is_empty() {
            // Quoted and escaped, so that a name cannot add a line to a log.
            let mut names: Vec<_> =
                self.names.iter().take(MAX_NAMES).map(|name| format!("{name:?}")).collect();
            if self.running > names.len() {
                names.push(format!("{} more", self.running - names.len()));
            }
            write!(f, " ({})", names.join(", "))?;
        }
        write!(f, ", {} not started", self.unstarted)
    }
}

impl fmt::Debug for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unfinished")
            .field("running", &self.running)
            .field("names", &self.names)
            .field("unstarted", &self.unstarted)
            .finish()
    }
}

impl Error for Unfinished {}
