//! The timer's thread, which acts on each delay and each deadline when its time comes.

use std::time::Duration;
use std::{io, iter};

use super::callbacks::CallbackPool;
use super::state::Timer;
use crate::scheduler::State;
use crate::sync::{Arc, Ordering, Parker, Time, thread};
use crate::wait::{Deferred, Stage, current_parker};

/// How many jobs or deadlines it takes under one hold of the lock, so that `cancel` never waits long.
const BATCH: usize = 256;
/// How long it waits before it asks again for the threads that due jobs lack. Nobody else may be
/// there to try again after a failed start.
const RETRY: Duration = Duration::from_secs(1);

impl Timer {
    /// Starts the thread, unless it exists or the pool will refuse the task anyway.
    #[inline]
    pub(crate) fn start(self: &Arc<Self>) -> io::Result<()> {
        if self.started.load(Ordering::Acquire) { Ok(()) } else { self.start_once() }
    }

    #[cold]
    fn start_once(self: &Arc<Self>) -> io::Result<()> {
        let _starting = self.starting.lock();
        if !self.started.load(Ordering::Acquire) && self.scheduler.state() == State::Running {
            let mut thread = TimerThread::new(self);
            self.scheduler.start_helper("timer", move |parker, is_last| {
                let next_time = thread.step(parker);
                if is_last && !thread.may_end() {
                    thread.timer.start_after_pool();
                }
                next_time
            })?;
            self.started.store(true, Ordering::Release);
        }
        Ok(())
    }

    /// A task that runs outside the pool, as on its submitter, may go on after the pool has ended.
    /// This starts a thread that nobody waits for, which lasts as long as such a task has a timeout.
    pub(super) fn start_after_pool(self: &Arc<Self>) {
        let mut thread = TimerThread::new(self);
        let body = move || {
            let parker = current_parker();
            loop {
                let next_time = thread.step(&parker);
                if thread.may_end() {
                    return;
                }
                parker.park_until(next_time);
            }
        };
        let name = format!("{}-timer", self.scheduler.name());
        if thread::Builder::new().name(name).spawn(body).is_err() {
            // A signal that is early is better than none.
            let mut state = self.state.lock();
            state.thread_has_ended = true;
            let all: Vec<_> = iter::from_fn(|| state.deadlines.pop_passed(Time::NEVER)).collect();
            drop(state);
            Deferred::after(|deferred| all.iter().for_each(|deadline| deadline.act(deferred)));
        }
    }
}

struct TimerThread {
    timer: Arc<Timer>,
    callbacks: CallbackPool,
    retry_at: Time,
}

impl TimerThread {
    fn new(timer: &Arc<Timer>) -> Self {
        let callbacks = CallbackPool::new(&timer.scheduler);
        Self { timer: Arc::clone(timer), callbacks, retry_at: Time::NEVER }
    }

    /// Acts on all whose time has come, and returns when to be called again.
    fn step(&mut self, parker: &Arc<Parker>) -> Time {
        loop {
            if let Some(next_time) = self.act_on_batch(parker) {
                return next_time;
            }
        }
    }

    /// If there is nothing to do, it returns when to look again, and `parker` is woken for anything earlier.
    fn act_on_batch(&mut self, parker: &Arc<Parker>) -> Option<Time> {
        let mut deferred = Deferred::default();
        let mut state = self.timer.state.lock();
        let now = Time::now();
        let due: Vec<_> = iter::from_fn(|| state.delayed.pop_due(now)).take(BATCH).collect();
        let passed: Vec<_> =
            iter::from_fn(|| state.deadlines.pop_passed(now)).take(BATCH).collect();
        let stale = state.deadlines.is_sweep_due(now).then(|| state.deadlines.sweep());

        let must_hand_over = !due.is_empty() || self.retry_at <= now;
        if !must_hand_over && passed.is_empty() && stale.is_none() {
            let next_due = state.delayed.next_time();
            let next_time = next_due.min(state.deadlines.next_time()).min(self.retry_at);
            state.sleeper = Some((Arc::clone(parker), next_time));
            return Some(next_time);
        }
        if must_hand_over {
            self.timer.hand_over(due, &mut deferred);
            let lacks_threads = deferred.has_stage(Stage::StartThreads);
            self.retry_at = if lacks_threads { now.plus(RETRY) } else { Time::NEVER };
        }
        drop(state);

        self.callbacks.run(deferred);
        for deadline in passed {
            let mut deferred = Deferred::default();
            deadline.act(&mut deferred);
            self.callbacks.run(deferred);
        }
        None
    }

    /// After the pool has ended: whether no deadline is left. If so, this thread must end.
    fn may_end(&self) -> bool {
        let mut state = self.timer.state.lock();
        let stale = state.deadlines.sweep();
        let may_end = !state.deadlines.has_timeouts();
        state.thread_has_ended = may_end;
        drop(state);
        drop(stale);
        may_end
    }
}
