//! The timer's data, and how jobs enter and leave it.
//!
//! A delayed job moves to the scheduler's queue while the timer's lock is held. Cancelling, shutting down
//! and reading the counts take that lock too, so they find each job in one place or the other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::deadlines::{Action, Deadline, Deadlines};
use super::delayed::{DelayKind, DelayedJob, DelayedJobs};
use crate::error::{JoinErrorKind, Refusal};
use crate::scheduler::{Ending, MakeJob, Overview, Scheduler, Stats, Stopped};
use crate::sync::{Arc, AtomicBool, Mutex, Parker, Time, Weak};
use crate::task::{CancelOutcome, Context, Job, Owner, OwnerId, Registration, RunInfo, Task};
use crate::wait::Deferred;

pub(crate) struct Timer {
    pub(super) scheduler: Arc<Scheduler>,
    pub(super) state: Mutex<State>,
    /// Whether the thread has been started. The mutex is held while that is done.
    pub(super) started: AtomicBool,
    pub(super) starting: Mutex<()>,
    /// How many [`DelayedSlot`]s exist.
    slots: Arc<AtomicUsize>,
    registration: Registration,
}

pub(super) struct State {
    pub(super) delayed: DelayedJobs,
    pub(super) deadlines: Deadlines,
    /// `Some` while the thread sleeps, with when it will wake by itself.
    pub(super) sleeper: Option<(Arc<Parker>, Time)>,
    /// The pool is ending, so it takes no delayed job that it would not wait for.
    is_ending: bool,
    /// The pool has ended, and no thread watches the deadlines.
    pub(super) thread_has_ended: bool,
}

/// Counts against `max_delayed` for a task that is not among the [`DelayedJobs`]: one that is due and
/// has not started, or a periodic one.
pub(super) struct DelayedSlot(Arc<AtomicUsize>);

impl Drop for DelayedSlot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// It frees the slot as the task starts.
impl Context for Option<DelayedSlot> {
    fn around(&mut self, _: &RunInfo<'_>, run: &mut dyn FnMut()) {
        *self = None;
        run();
    }
}

impl Timer {
    pub(crate) fn new(scheduler: Arc<Scheduler>) -> Arc<Self> {
        let state = State {
            delayed: DelayedJobs::default(),
            deadlines: Deadlines::new(),
            sleeper: None,
            is_ending: false,
            thread_has_ended: false,
        };
        Arc::new_cyclic(|me: &Weak<Self>| Self {
            registration: Registration::new(OwnerId::timer_of(scheduler.id()), me.clone()),
            scheduler,
            state: Mutex::new(state),
            started: AtomicBool::new(false),
            starting: Mutex::new(()),
            slots: Arc::default(),
        })
    }

    pub(crate) fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// The owner of the jobs that this timer holds.
    pub(crate) fn id(&self) -> OwnerId {
        self.registration.id()
    }

    pub(super) fn new_slot(&self) -> DelayedSlot {
        self.slots.fetch_add(1, Relaxed);
        DelayedSlot(Arc::clone(&self.slots))
    }

    /// Accepts a task that must not start before `due`. It calls `make_job` if and only if it returns `Ok`.
    ///
    /// `now` is the time of the submit. The timer must have been [started](Self::start).
    pub(crate) fn delay(
        &self,
        now: Time,
        due: Time,
        kind: DelayKind,
        make_job: MakeJob<'_>,
    ) -> Result<(), Refusal> {
        let answer = Deferred::after(|deferred| {
            let mut state = self.state.lock();
            let is_full = || {
                let held = state.delayed.one_shots() + self.slots.load(Relaxed);
                held >= self.scheduler.read_settings(|settings| settings.max_delayed)
            };
            // While a dropped pool finishes, its own tasks may still add tasks that must run.
            if state.is_ending && (kind != DelayKind::MustRun || !self.scheduler.is_accepting()) {
                return Err(self.scheduler.refusal_at_end());
            }
            if is_full() {
                return Err(Refusal::TooManyDelayed);
            }
            if kind == DelayKind::MustRun && !self.scheduler.expect_job(deferred) {
                return Err(self.scheduler.refusal_at_end());
            }
            let delayed = DelayedJob { job: make_job(), due, kind };
            if due <= now {
                self.hand_over(vec![delayed], deferred);
            } else {
                state.insert(delayed, deferred);
            }
            Ok(())
        });
        answer.inspect_err(|refusal| self.scheduler.count_refusal(refusal))
    }

    /// Takes the next run of a periodic task. That was accepted once, so no limit applies.
    pub(super) fn delay_next_run(&self, job: Job, due: Time) {
        Deferred::after(|deferred| {
            let mut state = self.state.lock();
            if job.is_aborted() {
                deferred.drop_later(job);
            } else if state.is_ending {
                self.scheduler.discard_at_shutdown(job, deferred);
            } else {
                state.insert(DelayedJob { job, due, kind: DelayKind::Periodic }, deferred);
            }
        });
    }

    /// Gives jobs that are due to the scheduler. The caller holds the timer's lock.
    pub(super) fn hand_over(&self, due: Vec<DelayedJob>, deferred: &mut Deferred) {
        let expected = due.iter().filter(|delayed| delayed.kind == DelayKind::MustRun).count();
        let jobs = due.into_iter().map(|DelayedJob { mut job, due, kind }| {
            let options = job.options_mut();
            options.due = due;
            if kind != DelayKind::Periodic {
                options.contexts.push(Some(self.new_slot()));
            }
            job
        });
        self.scheduler.enqueue_due(jobs, expected, deferred);
    }

    /// Makes a task expire at `time`, unless it has started by then.
    pub(crate) fn expire_at(&self, time: Time, task: Task) {
        self.add_deadline(Deadline { time, action: Action::Expire, task });
    }

    /// It returns `false` if no thread is left to act on the deadline. The caller must then start one.
    pub(super) fn add_deadline(&self, deadline: Deadline) -> bool {
        if deadline.time == Time::NEVER {
            return true;
        }
        Deferred::after(|deferred| {
            let mut state = self.state.lock();
            let stale = state.deadlines.is_long().then(|| state.deadlines.sweep());
            let needs_thread = deadline.action == Action::Signal && state.thread_has_ended;
            state.thread_has_ended &= !needs_thread;
            state.deadlines.insert(deadline);
            let next_time = state.deadlines.next_time();
            state.wake_thread_before(next_time, deferred);
            drop(state);
            drop(stale);
            !needs_thread
        })
    }

    /// Begins to end the pool.
    pub(crate) fn end_pool(&self, how: Ending) -> Stopped {
        Deferred::after(|deferred| self.end_pool_deferring(how, deferred))
    }

    /// As [`Self::end_pool`], but it leaves the callbacks to the caller.
    pub(crate) fn end_pool_deferring(&self, how: Ending, deferred: &mut Deferred) -> Stopped {
        self.scheduler.report_ending(how);
        let mut state = self.state.lock();
        state.is_ending = true;
        let now = Time::now();
        let due: Vec<_> = std::iter::from_fn(|| state.delayed.pop_due(now)).collect();
        if !due.is_empty() {
            self.hand_over(due, deferred);
        }
        let given_up =
            state.delayed.take_all(|kind| how == Ending::ShutdownNow || kind != DelayKind::MustRun);
        self.scheduler.end(how, given_up, deferred)
    }

    /// The pool's counts, the timer's among them.
    pub(crate) fn stats(&self) -> Stats {
        Deferred::after(|deferred| {
            let state = self.state.lock();
            self.scheduler.stats(state.delayed.len(), deferred)
        })
    }

    pub(crate) fn overview(&self) -> Overview {
        Deferred::after(|deferred| {
            let state = self.state.lock();
            self.scheduler.overview(state.delayed.len(), deferred)
        })
    }
}

impl State {
    fn insert(&mut self, delayed: DelayedJob, deferred: &mut Deferred) {
        self.wake_thread_before(delayed.due, deferred);
        self.delayed.insert(delayed);
    }

    fn wake_thread_before(&mut self, time: Time, deferred: &mut Deferred) {
        if let Some((parker, _)) = self.sleeper.take_if(|(_, wakes_at)| time < *wakes_at) {
            deferred.unpark(parker);
        }
    }
}

impl Owner for Timer {
    fn remove(
        &self,
        task: &Task,
        reason: JoinErrorKind,
        deferred: &mut Deferred,
    ) -> Option<CancelOutcome> {
        let mut state = self.state.lock();
        if task.owner() != self.id() || !task.abort(reason, deferred) {
            return None;
        }
        // The next run of a periodic task may still be on its way here.
        let removed = state.delayed.remove(task);
        let was_expected =
            removed.as_ref().is_some_and(|removed| removed.kind == DelayKind::MustRun);
        self.scheduler.count_removed(reason, was_expected, deferred);
        if let Some(removed) = removed {
            deferred.drop_later(removed.job);
        }
        Some(CancelOutcome::Removed)
    }
}
