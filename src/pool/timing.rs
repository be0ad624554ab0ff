//! Submitting a task whose options may need the timer.

use std::time::Duration;

use super::{NewTask, SharedPool, without_handle};
use crate::error::{Refusal, SubmitError};
use crate::scheduler::WaitMode;
use crate::sync::{Arc, Time};
use crate::task::{BoxedOptions, Job, OwnerId, TaskHandle};
use crate::timer::{self, DelayKind, Period, Timeout};
use crate::wait::Waiter;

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
        let options = pool.capture(options);
        if self.expires_in.is_some() || self.timeout.is_some() {
            // The timer reaches the task through its cell.
            let with_cell = |f, owner| (Job::owned_by(f, owner).0, ());
            self.send(pool, options, mode, DelayKind::MustRun, f, with_cell)
        } else if self.delay.is_some() {
            self.send(pool, options, mode, DelayKind::MustRun, f, without_handle)
        } else {
            NewTask::new(options, f, without_handle).submit(pool.scheduler(), mode)
        }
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
        let options = pool.capture(options);
        if self.needs_timer() {
            self.send(pool, options, mode, DelayKind::HasHandle, f, Job::owned_by)
        } else {
            NewTask::new(options, f, Job::owned_by).submit(pool.scheduler(), mode)
        }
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
        let expires = match self.prepare(pool, &mut options) {
            Ok(times) => times.expires,
            Err(refusal) => return Err(SubmitError::new(refusal, f)),
        };
        // The task may expire while it waits for room, and has no cell until it is accepted. So an
        // empty task that expires at the same time wakes this future.
        let mut alarm = None;
        let wake_at_expiry = |waker: &std::task::Waker| {
            if expires != Time::NEVER {
                let (_, handle) = alarm.get_or_insert_with(|| {
                    let (job, handle) = Job::with_handle(|| ());
                    pool.0.timer.expire_at(expires, handle.task().clone());
                    (job, handle)
                });
                if handle.task().poll_done(|| Waiter::Future(waker.clone())).is_ready() {
                    waker.wake_by_ref();
                }
            }
        };
        let task = NewTask::new(options, f, Job::owned_by);
        let handle = task.submit_async(pool.scheduler(), wake_at_expiry).await?;
        if expires != Time::NEVER {
            pool.0.timer.expire_at(expires, handle.task().clone());
        }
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
        let times = match self.prepare(pool, &mut options) {
            Ok(times) => times,
            Err(refusal) => return Err(SubmitError::new(refusal, f)),
        };
        let first_run = |f, _| {
            timer::schedule(&pool.0.timer, period, times.due, options.unwrap_or_default(), f)
        };
        self.send_prepared(pool, None, WaitMode::NoWait, DelayKind::Periodic, times, f, first_run)
    }

    #[inline(always)]
    fn needs_timer(self) -> bool {
        self.delay.is_some() || self.expires_in.is_some() || self.timeout.is_some()
    }

    #[inline(never)]
    fn send<F, R>(
        self,
        pool: &SharedPool,
        mut options: BoxedOptions,
        mode: WaitMode,
        kind: DelayKind,
        f: F,
        make: impl FnOnce(F, OwnerId) -> (Job, R),
    ) -> Result<R, SubmitError<F>> {
        match self.prepare(pool, &mut options) {
            Ok(times) => self.send_prepared(pool, options, mode, kind, times, f, make),
            Err(refusal) => Err(SubmitError::new(refusal, f)),
        }
    }

    /// Starts the timer, and adds the expiry and the timeout to the options.
    fn prepare(self, pool: &SharedPool, options: &mut BoxedOptions) -> Result<Times, Refusal> {
        let timer = &pool.0.timer;
        if self.needs_timer()
            && let Err(cause) = timer.start()
        {
            let refusal = Refusal::Spawn(Arc::new(cause));
            pool.scheduler().count_refusal(&refusal);
            return Err(refusal);
        }
        if let Some(limit) = self.timeout {
            options
                .get_or_insert_default()
                .contexts
                .push(Timeout { timer: Arc::clone(timer), limit });
        }
        let now = if self.delay.or(self.expires_in).is_some() { Time::now() } else { Time::NEVER };
        let after = |time: Option<Duration>| time.map_or(Time::NEVER, |time| now.plus(time));
        if self.expires_in.is_some() {
            options.get_or_insert_default().expires = after(self.expires_in);
        }
        Ok(Times { now, due: after(self.delay), expires: after(self.expires_in) })
    }

    #[expect(clippy::too_many_arguments, reason = "each is used once, and passed on")]
    fn send_prepared<F, R>(
        self,
        pool: &SharedPool,
        options: BoxedOptions,
        mode: WaitMode,
        kind: DelayKind,
        times: Times,
        f: F,
        make: impl FnOnce(F, OwnerId) -> (Job, R),
    ) -> Result<R, SubmitError<F>> {
        let timer = &pool.0.timer;
        let task = NewTask::new(options, f, |f, owner| {
            let (job, result) = make(f, owner);
            let may_expire = job.task().filter(|_| times.expires != Time::NEVER).cloned();
            (job, (result, may_expire))
        });
        let (result, may_expire) = match self.delay {
            Some(_) => task
                .offer(timer.id(), |make_job| timer.delay(times.now, times.due, kind, make_job))?,
            None => task.submit(pool.scheduler(), mode)?,
        };
        if let Some(task) = may_expire {
            timer.expire_at(times.expires, task);
        }
        Ok(result)
    }
}

/// A [`Timing`] as points in time. Those that do not apply are [`Time::NEVER`].
#[derive(Clone, Copy)]
struct Times {
    now: Time,
    due: Time,
    expires: Time,
}
