//! Ending a pool within a time limit.

use std::error::Error;
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use super::SharedPool;
use crate::scheduler::{Condition, Ending, Stopped};
use crate::sync::{Arc, Parker, Time, thread};
use crate::task::{Job, Name, TaskHandle, current};
use crate::wait::{Deferred, WaitList, block_on};

/// How long past its limit `close` waits for what should be quick: the `on_cancel` callbacks of the tasks
/// that it has signalled, or the threads of a pool that has no task left.
const EXTRA_TIME: Duration = Duration::from_millis(50);

/// A pool did not end within the limit of [`close`](SharedPool::close).
///
/// Its message gives the [names](crate::TaskBuilder::name) of the tasks that were still running. Where a
/// worker ran one task inside another, it names the outer one.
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

    /// The tasks that never started, with the delayed ones from `execute`. See
    /// [`shutdown_now`](SharedPool::shutdown_now) for what to do with them.
    pub fn into_jobs(self) -> Vec<Job> {
        self.jobs.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// # Ending within a limit
impl SharedPool {
    /// Ends the pool as dropping it does, but returns within `limit`.
    ///
    /// It refuses new work from outside at once, and waits for the accepted tasks and for those that
    /// they submit. Periodic tasks, and delayed ones from `submit` or `spawn`, end at once.
    ///
    /// At the limit it signals the tasks that are running, and returns without them. Dropping the
    /// [`Pool`](crate::Pool) does not wait beyond that limit either. So a stuck task cannot keep the
    /// process from exiting. To give them time to clean up, call
    /// [`wait_terminated_timeout`](Self::wait_terminated_timeout) next. `close` also ends a pool in a static.
    ///
    /// It may take 50 ms more, for `on_cancel` callbacks or for threads that are just ending. A task that
    /// closes its own pool waits only as [`wait_idle`](Self::wait_idle) would. Dropping the `Pool`
    /// then keeps the limit, and discards what has not started by then.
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
        self.begin_close(limit).finish()
    }

    /// As [`close`](Self::close), without blocking the thread. It needs no particular runtime.
    ///
    /// A thread of its own does the closing, which goes on if the future is dropped after its first poll.
    /// Only inside one of the pool's own tasks, or if no thread can be started, does it block.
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
        let close = self.begin_close(limit);
        let closed = on_own_thread(self.name(), move || close.finish());
        closed.await.expect("closing does not panic, and nothing cancels it")
    }

    /// Refuses new work from now on. It does not block.
    fn begin_close(&self, limit: Duration) -> Close {
        let deadline = Time::after(limit);
        let mut closes = self.0.closes.lock();
        closes.deadline = Some(closes.deadline.map_or(deadline, |earlier| earlier.min(deadline)));
        closes.in_progress += 1;
        drop(closes);

        let mut callbacks = Deferred::default();
        self.0.timer.end_pool_deferring(Ending::Close, &mut callbacks);
        callbacks.wake_threads();
        Close { pool: self.share(), limit, deadline, callbacks }
    }

    /// For dropping the `Pool`: waits as long as a `close` allows. It returns `false` if there was no `close`.
    pub(super) fn wait_for_close(&self) -> bool {
        let Some(deadline) = self.0.closes.lock().deadline else { return false };
        if self.scheduler().wait_until(Condition::Terminated, deadline) {
            self.scheduler().join_threads_until(deadline);
        } else if deadline.has_passed() {
            // The process may exit after this. So first the tasks are signalled: by a `close` that is
            // just doing so, or here, since a `close` from inside a task has returned before its limit.
            let no_close_in_progress = |_: &Arc<Parker>| {
                let mut closes = self.0.closes.lock();
                closes.waiters.insert_current_thread();
                if closes.in_progress == 0 { Poll::Ready(()) } else { Poll::Pending }
            };
            if block_on(deadline.plus(2 * EXTRA_TIME), no_close_in_progress).is_some() {
                self.stop(Time::after(EXTRA_TIME));
            }
        }
        true
    }

    fn stop(&self, deadline: Time) -> Stopped {
        let mut callbacks = Deferred::default();
        let stopped = self.0.timer.end_pool_deferring(Ending::ShutdownNow, &mut callbacks);
        self.run_callbacks(callbacks, deadline);
        stopped
    }

    /// A callback is user code, and may block. So it runs on another thread.
    fn run_callbacks(&self, mut callbacks: Deferred, deadline: Time) {
        callbacks.wake_threads();
        if callbacks.has_calls() {
            let ran = on_own_thread(self.name(), move || callbacks.run());
            ran.task().wait_done(deadline.remaining());
        }
    }
}

/// The calls of `close` on one pool.
#[derive(Default)]
pub(super) struct Closes {
    /// The earliest of their limits.
    deadline: Option<Time>,
    in_progress: usize,
    waiters: WaitList,
    /// Dropping the `Pool` does not wait at all.
    pub(super) is_detached: bool,
}

/// A call of `close` that has begun.
struct Close {
    pool: SharedPool,
    limit: Duration,
    deadline: Time,
    callbacks: Deferred,
}

impl Close {
    fn finish(self) -> Result<(), Unfinished> {
        let Self { pool, limit, deadline, callbacks } = self;
        pool.run_callbacks(callbacks, deadline);

        let scheduler = pool.scheduler();
        let is_inside = current::is_inside(scheduler.id());
        let goal = if is_inside { Condition::Idle } else { Condition::Terminated };
        let is_in_time = scheduler.wait_until(goal, deadline);
        let last_moment = Time::after(EXTRA_TIME);
        let stopped = if is_in_time { Stopped::default() } else { pool.stop(last_moment) };
        Deferred::after(|deferred| {
            let mut closes = pool.0.closes.lock();
            closes.in_progress -= 1;
            closes.waiters.wake_all(deferred);
        });
        if is_in_time && !is_inside {
            scheduler.join_threads_until(deadline);
        }

        let Stopped { had_tasks, jobs, running, names } = stopped;
        let has_ended = || scheduler.wait_until(goal, last_moment);
        if is_in_time || (!had_tasks && has_ended()) {
            return Ok(());
        }
        Err(Unfinished { limit, running, names, unstarted: jobs.len(), jobs: jobs.into() })
    }
}

/// Runs `f` on a new thread, or here if no thread can be started.
fn on_own_thread<T: Send + 'static>(
    pool_name: &str,
    f: impl FnOnce() -> T + Send + 'static,
) -> TaskHandle<T> {
    let (job, handle) = Job::with_handle(f);
    // Shared, so that the job is still here if the start fails.
    let job = Arc::new(Mutex::new(Some(job)));
    let run = move || {
        let job = job.lock().unwrap_or_else(PoisonError::into_inner).take();
        job.into_iter().for_each(Job::run);
    };
    if thread::Builder::new().name(format!("{pool_name}-close")).spawn(run.clone()).is_err() {
        run();
    }
    handle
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
        write!(f, ", {} not started", self.unstarted)?;
        if self.running + self.unstarted == 0 {
            f.write_str("; a thread is still in a hook, a callback or a destructor")?;
        }
        Ok(())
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
