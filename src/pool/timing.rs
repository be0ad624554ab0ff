//! Submitting a task whose options may need the timer.

use std::task::Waker;
use std::time::Duration;

use super::{NewTask, SharedPool, without_handle};
use crate::error::{Refusal, SubmitError};
use crate::scheduler::WaitMode;
use crate::sync::{Arc, Time, catch_panic};
use crate::task::{BoxedOptions, Job, OwnerId, Task, TaskHandle};
use crate::timer::{self, DelayKind, Period, Timeout};

/// The options of a task that go by the clock.
#[derive(Clone, Copy, Default)]
pub(super) struct Timing {
    pub(super) delay: Option<Duration>,
    pub(super) expires_in: Option<Duration>,
    pub(super) timeout: Option<Duration>,
}

impl Timing {
    #[inline(always)]
    pub(super) fn execute<F>(
        self,
        pool: &SharedPool,
        options: BoxedOptions,
        mode: WaitMode,
        f: F,
    ) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        let mut options = pool.capture(options);
        let (timed, f) = self.start(pool, &mut options, f)?;
        if self.expires_in.is_none() && self.timeout.is_none() {
            let task = NewTask::new(options, f, without_handle);
            return timed.submit(task, mode, DelayKind::MustRun);
        }
        // The timer reaches the task through its cell.
        let with_cell = |f, owner| {
            let (job, handle) = Job::owned_by(f, owner);
            (job, timed.may_expire().then(|| handle.task().clone()))
        };
        let task = timed.submit(NewTask::new(options, f, with_cell), mode, DelayKind::MustRun)?;
        timed.watch_expiry(|| task);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn submit<F, T>(
        self,
        pool: &SharedPool,
        options: BoxedOptions,
        mode: WaitMode,
        f: F,
    ) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let mut options = pool.capture(options);
        let (timed, f) = self.start(pool, &mut options, f)?;
        let handle =
            timed.submit(NewTask::new(options, f, Job::owned_by), mode, DelayKind::HasHandle)?;
        timed.watch_expiry(|| Some(handle.task().clone()));
        Ok(handle)
    }

    pub(super) async fn submit_async<F, T>(
        self,
        pool: &SharedPool,
        options: BoxedOptions,
        f: F,
    ) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        if self.delay.is_some() {
            // A delayed task never waits for room.
            return self.submit(pool, options, WaitMode::NoWait, f);
        }
        let mut options = pool.capture(options);
        let (timed, f) = self.start(pool, &mut options, f)?;
        // The task may expire while it waits for room, before it has a cell for the timer to act on.
        let mut alarm = None;
        let wake_at_expiry = |waker: &Waker| {
            if timed.may_expire() {
                let alarm = alarm.get_or_insert_with(|| pool.0.timer.alarm(timed.expires));
                if alarm.poll(waker).is_ready() {
                    catch_panic(|| waker.wake_by_ref());
                }
            }
        };
        let task = NewTask::new(options, f, Job::owned_by);
        let handle = task.submit_async(pool.scheduler(), wake_at_expiry).await?;
        timed.watch_expiry(|| Some(handle.task().clone()));
        Ok(handle)
    }

    pub(super) fn repeat<F>(
        mut self,
        pool: &SharedPool,
        mut options: BoxedOptions,
        period: Period,
        f: F,
    ) -> Result<TaskHandle<()>, SubmitError<F>>
    where
        F: FnMut() + Send + 'static,
    {
        self.delay.get_or_insert_default();
        pool.0.instruments.capture_periodic(&mut options);
        let (timed, f) = self.start(pool, &mut options, f)?;
        let first_run = |f, _| {
            let (job, handle) =
                timer::schedule(&pool.0.timer, period, timed.due, options.unwrap_or_default(), f);
            let run = job.task().cloned();
            (job, (handle, run))
        };
        let task = NewTask::new(None, f, first_run);
        let (handle, run) = timed.submit(task, WaitMode::NoWait, DelayKind::Periodic)?;
        timed.watch_expiry(|| run);
        Ok(handle)
    }

    /// Starts the timer, and adds the expiry and the timeout to the options. It gives `f` back either way.
    #[inline]
    fn start<'a, F>(
        self,
        pool: &'a SharedPool,
        options: &mut BoxedOptions,
        f: F,
    ) -> Result<(Timed<'a>, F), SubmitError<F>> {
        let timer = &pool.0.timer;
        let needs_timer = self.delay.or(self.expires_in).or(self.timeout).is_some();
        if needs_timer && let Err(cause) = timer.start() {
            let refusal = Refusal::Spawn(Some(Arc::new(cause)));
            pool.scheduler().count_refusal(&refusal);
            return Err(SubmitError::refused(refusal, f));
        }
        if let Some(limit) = self.timeout {
            let timeout = Timeout { timer: Arc::clone(timer), limit };
            options.get_or_insert_default().contexts.push(timeout);
        }
        let now = self.delay.or(self.expires_in).map_or(Time::NEVER, |_| Time::now());
        let after = |time: Option<Duration>| time.map_or(Time::NEVER, |time| now.plus(time));
        let (due, expires) = (after(self.delay), after(self.expires_in));
        if expires != Time::NEVER {
            options.get_or_insert_default().expires = expires;
        }
        Ok((Timed { pool, is_delayed: self.delay.is_some(), now, due, expires }, f))
    }
}

/// One submit, with its [`Timing`] as points in time. Those that do not apply are [`Time::NEVER`].
#[derive(Clone, Copy)]
struct Timed<'a> {
    pool: &'a SharedPool,
    is_delayed: bool,
    now: Time,
    due: Time,
    expires: Time,
}

impl Timed<'_> {
    /// Gives the task to the timer if it is delayed, and otherwise to the scheduler.
    #[inline]
    fn submit<F, R>(
        self,
        task: NewTask<F, impl FnOnce(F, OwnerId) -> (Job, R)>,
        mode: WaitMode,
        kind: DelayKind,
    ) -> Result<R, SubmitError<F>> {
        let timer = &self.pool.0.timer;
        if self.is_delayed {
            task.offer(timer.id(), |make_job| timer.delay(self.now, self.due, kind, make_job))
        } else {
            task.submit(self.pool.scheduler(), mode)
        }
    }

    fn may_expire(self) -> bool {
        self.expires != Time::NEVER
    }

    /// Call it once the task has been accepted.
    #[inline]
    fn watch_expiry(self, task: impl FnOnce() -> Option<Task>) {
        if self.may_expire()
            && let Some(task) = task()
        {
            self.pool.0.timer.expire_at(self.expires, task);
        }
    }
}
