//! What the layers above ask of a running scheduler: to change, to report, to take delayed jobs, to end.

use std::mem;

use super::state::{Locked, Scheduler};
use super::stats::{State, Stats};
use super::workers::WorkerInfo;
use crate::error::{ConfigError, JoinErrorKind, Refusal};
use crate::events::event;
use crate::settings::{OnFull, Settings};
use crate::storage::free_shared_cache;
use crate::sync::{Arc, drop_guarded};
use crate::task::{Job, Name, OwnerId};
use crate::wait::Deferred;

/// The whole scheduler at one instant.
pub(crate) struct Overview {
    pub(crate) state: State,
    pub(crate) paused: bool,
    pub(crate) settings: Settings,
    pub(crate) thread_limit: usize,
    pub(crate) stats: Stats,
    pub(crate) workers: Vec<Arc<WorkerInfo>>,
}

/// The ways to end a pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The `Pool` was dropped.
    Drop,
    /// As `Drop`, but the `Pool` lives on.
    Close,
    Shutdown,
    ShutdownNow,
}

/// What `shutdown_now` found. For the other endings it is empty.
#[derive(Default)]
pub(crate) struct Stopped {
    pub(crate) had_tasks: bool,
    /// The jobs that had not started.
    pub(crate) jobs: Vec<Job>,
    /// How many threads had a task, and the names of those tasks that have one.
    pub(crate) running: usize,
    pub(crate) names: Vec<Name>,
}

/// # Settings
impl Scheduler {
    /// Changes the settings, all or nothing.
    pub(crate) fn configure(&self, change: impl Fn(&mut Settings)) -> Result<(), ConfigError> {
        let (result, unused) = self.lock(|pool| {
            let mut settings = pool.submit_side.settings.clone();
            change(&mut settings);
            let result = settings.complete();
            if result.is_ok() {
                let before = pool.submit_side.settings.eager_threads();
                if settings.eager_threads() > before {
                    pool.start_threads_later(settings.eager_threads() - before);
                }
                if settings.auto_size && !pool.submit_side.settings.auto_size {
                    // It starts low, so that the queued jobs do not start every thread at once.
                    pool.submit_side.limits.threads = 0;
                }
                mem::swap(&mut pool.submit_side.settings, &mut settings);
                pool.set_limits(pool.submit_side.limits);
                pool.set_key_width();
                pool.wake_everyone();
            }
            (result, settings)
        });
        // Dropped after the unlock, since they may hold the user's handler.
        drop_guarded(unused);
        result
    }

    /// Reads the settings. `read` must run no user code.
    pub(crate) fn read_settings<R>(&self, read: impl FnOnce(&Settings) -> R) -> R {
        read(&self.submit_side.lock().settings)
    }

    /// A pool that is ending cannot pause, or it might never end.
    pub(crate) fn set_paused(&self, paused: bool) {
        self.lock(|pool| {
            pool.worker_side.paused = paused && !pool.submit_side.is_ending();
            pool.events.ready = true;
            // Under `CallerRuns`, a submitter waits only while the pool is paused.
            pool.submit_side.blocked.wake_all(pool.deferred);
        });
    }
}

/// # Reports
impl Scheduler {
    pub(crate) fn state(&self) -> State {
        self.submit_side.lock().state
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.worker_side.lock().paused
    }

    /// How many unfinished tasks keep every thread busy, and let the pool double. One more is queued.
    pub(crate) fn threads_to_feed(&self) -> usize {
        let side = self.submit_side.lock();
        (2 * side.workers.len()).min(side.settings.max) + 1
    }

    /// The launched workers, oldest first.
    pub(crate) fn workers(&self) -> Vec<Arc<WorkerInfo>> {
        self.submit_side.lock().workers.infos()
    }

    /// Whether the current thread may submit an independent task.
    pub(crate) fn is_accepting(&self) -> bool {
        self.submit_side.lock().is_accepting(self.id())
    }

    /// Why an ending pool refuses a task.
    pub(crate) fn refusal_at_end(&self) -> Refusal {
        self.submit_side.lock().refusal_at_end()
    }

    /// `delayed` is the timer's count.
    pub(crate) fn stats(&self, delayed: usize, deferred: &mut Deferred) -> Stats {
        self.lock_deferring(deferred, |pool| stats(pool, delayed))
    }

    pub(crate) fn overview(&self, delayed: usize, deferred: &mut Deferred) -> Overview {
        self.lock_deferring(deferred, |pool| Overview {
            state: pool.submit_side.state,
            paused: pool.worker_side.paused,
            settings: pool.submit_side.settings.clone(),
            thread_limit: pool.submit_side.limits.threads.min(pool.submit_side.settings.max),
            stats: stats(pool, delayed),
            workers: pool.submit_side.workers.infos(),
        })
    }
}

fn stats(pool: &Locked<'_>, delayed: usize) -> Stats {
    let (workers, side) = (&pool.submit_side.workers, &pool.worker_side);
    let about_to_start = side.startable().min(pool.free_threads());
    Stats {
        threads: workers.launched(),
        largest_threads: workers.largest(),
        active: (side.threads_with_task() + about_to_start).min(workers.launched()),
        queued: side.queue.len() - about_to_start,
        blocked: pool.submit_side.blocked.len(),
        delayed,
        completed: side.completed,
        ..side.totals
    }
}

/// # Jobs that the timer holds
///
/// The timer calls these under its own lock, so a job is always in one place or the other.
impl Scheduler {
    /// Counts a job that will come later and must run. It returns `false` if the pool refuses it.
    pub(crate) fn expect_job(&self, deferred: &mut Deferred) -> bool {
        self.lock_deferring(deferred, |pool| {
            let is_accepted = pool.is_accepting();
            if is_accepted {
                pool.worker_side.expected += 1;
            }
            is_accepted
        })
    }

    /// Queues jobs that have fallen due, of which `expected` were expected. No limit applies to them.
    pub(crate) fn enqueue_due(
        &self,
        jobs: impl IntoIterator<Item = Job>,
        expected: usize,
        deferred: &mut Deferred,
    ) {
        self.lock_deferring(deferred, |pool| {
            pool.worker_side.expected -= expected;
            for job in jobs {
                job.set_owner(OwnerId::queue_of(self.id()));
                // A worker that joins it may have to run it.
                job.task().inspect(|task| task.wake_threads(pool.deferred));
                pool.enqueue_without_slot(job);
            }
            pool.events.ready = true;
            if expected > 0 {
                pool.worker_side.check_idle(&mut pool.events);
            }
        });
    }

    pub(crate) fn discard_at_shutdown(&self, job: Job, deferred: &mut Deferred) {
        self.lock_deferring(deferred, |pool| pool.discard(job, JoinErrorKind::Shutdown));
    }

    /// Counts a job that has ended unrun in the timer.
    pub(crate) fn count_removed(
        &self,
        reason: JoinErrorKind,
        was_expected: bool,
        deferred: &mut Deferred,
    ) {
        self.worker_side.lock().totals.count_removed(reason);
        if was_expected {
            self.enqueue_due([], 1, deferred);
        }
    }
}

/// # Ending
impl Scheduler {
    pub(crate) fn report_ending(&self, how: Ending) {
        let how = match how {
            Ending::Drop | Ending::Close if self.state() != State::Running => return,
            Ending::Drop => "drop",
            Ending::Close => "close",
            Ending::Shutdown => "shutdown",
            Ending::ShutdownNow => "shutdown_now",
        };
        event!(INFO, self.label, "shutting down", how = how);
    }

    /// Begins to end the pool. `restore_invariants` does the rest, as the tasks and the threads end.
    ///
    /// `delayed` are the jobs that the timer gives up.
    pub(crate) fn end(&self, how: Ending, delayed: Vec<Job>, deferred: &mut Deferred) -> Stopped {
        self.lock_deferring(deferred, |pool| {
            let mut stopped = Stopped::default();
            let side = &mut *pool.submit_side;
            match how {
                Ending::Drop | Ending::Close => {
                    side.was_dropped |= how == Ending::Drop && !side.is_ending();
                    side.is_closing = true;
                }
                Ending::Shutdown => side.state = side.state.max(State::Shutdown),
                Ending::ShutdownNow => {
                    side.state = side.state.max(State::Stop);
                    let workers = side.workers.infos();
                    let name_of = |worker: &Arc<WorkerInfo>| worker.activity.current_task()?.name;
                    stopped.names = workers.iter().filter_map(name_of).collect();
                    stopped.running = pool.worker_side.threads_with_task();
                    self.stop.raise(pool.deferred);
                    stopped.had_tasks = !pool.worker_side.is_idle();
                    stopped.jobs = pool.worker_side.queue.drain();
                    pool.worker_side.expected = 0;
                    if stopped.had_tasks {
                        pool.worker_side.check_idle(&mut pool.events);
                    }
                }
            }
            pool.worker_side.paused = false;
            pool.events.ready = true;
            pool.wake_everyone();

            let unstarted = stopped.jobs.into_iter().chain(delayed);
            stopped.jobs = unstarted.filter_map(|job| hand_back(pool, job, how)).collect();
            stopped
        })
    }

    /// From `Tidying` to `Terminated`. It lets go of all the user's code, which may refer to the pool.
    pub(super) fn terminate(&self) {
        let hooks = self.hooks();
        let on_terminated = hooks.on_terminated.lock().take();
        if let Some(hook) = on_terminated {
            _ = hooks.guard(hook);
        }
        event!(INFO, self.label, "terminated");
        drop(hooks);

        let mut side = self.submit_side.lock();
        let hooks = mem::take(&mut side.hooks);
        let has_handler = matches!(side.settings.on_full, OnFull::Custom(_));
        let handler = has_handler.then(|| mem::replace(&mut side.settings.on_full, OnFull::Reject));
        drop(side);
        drop_guarded(handler);
        drop(hooks);
        free_shared_cache();

        self.lock(|pool| {
            pool.submit_side.state = State::Terminated;
            pool.worker_side.pool_waiters.wake_all(pool.deferred);
        });
    }
}

/// Resolves the handle of a job that the pool will not run, and gives the job if the user gets it back.
fn hand_back(pool: &mut Locked<'_>, mut job: Job, how: Ending) -> Option<Job> {
    // A job that borrows from a scope must not outlive it.
    let may_leave = how == Ending::ShutdownNow && !job.task().is_some_and(|task| task.borrows());
    if may_leave && job.fail(JoinErrorKind::Shutdown.into(), pool.deferred) {
        if job.options().is_some() {
            // Its parent has been signalled. Wherever the job runs now, it is a task of its own.
            pool.deferred.drop_later(job.options_mut().parent.take());
        }
        return Some(job);
    }
    pool.discard(job, JoinErrorKind::Shutdown);
    None
}
