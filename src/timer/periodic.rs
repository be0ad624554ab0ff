//! Periodic tasks. Each run is an ordinary delayed task, whose `on_done` callback schedules the next.
//!
//! The user's handle belongs to a task of its own that never runs. It resolves when the schedule ends.

use std::mem;
use std::sync::{Mutex as StdMutex, PoisonError};
use std::time::Duration;

use super::period::Period;
use super::state::{DelayedSlot, Timer};
use crate::error::{JoinError, JoinErrorKind};
use crate::storage::CachedBox;
use crate::sync::{Arc, Mutex, Time, Weak};
use crate::task::{
    CancelOutcome, Context, Contexts, Job, Lane, Name, Options, Owner, OwnerId, PoolId, Priority,
    Registration, RunInfo, Runnable, Task, TaskHandle,
};
use crate::wait::Deferred;

/// After a run that could get no thread, the next is no sooner than this.
const MIN_RETRY: Duration = Duration::from_millis(10);

/// Makes the first run of a periodic task, for the timer to take, and the handle of the whole schedule.
pub(crate) fn schedule(
    timer: &Arc<Timer>,
    period: Period,
    first_due: Time,
    mut options: CachedBox<Options>,
    f: impl FnMut() + Send + 'static,
) -> (Job, TaskHandle<()>) {
    let id = OwnerId::queue_of(PoolId::unique());
    let (outcome, receiver) = Runnable::new(|| (), id);
    let body = Arc::new(Body {
        closure: StdMutex::new((Box::new(f), first_due)),
        contexts: StdMutex::new(mem::take(&mut options.contexts)),
    });
    let (expires, slot) = (options.expires, Some(timer.new_slot()));
    let schedule = Arc::new_cyclic(|me: &Weak<Schedule>| Schedule {
        timer: Arc::clone(timer),
        period,
        first_due,
        name: options.name.take(),
        priority: options.priority,
        lane: options.lane,
        state: Mutex::new(State { run: None, is_cancelled: false, expires, slot }),
        outcome,
        _registration: Registration::new(id, me.clone()),
    });
    let first_run = schedule.next_run(body).expect("nobody can have cancelled it yet");
    (first_run, TaskHandle::new(receiver))
}

struct Schedule {
    timer: Arc<Timer>,
    period: Period,
    first_due: Time,
    /// The options of each run.
    name: Option<Name>,
    priority: Priority,
    lane: Option<Lane>,
    state: Mutex<State>,
    /// The task that the user's handle refers to.
    outcome: Runnable,
    _registration: Registration,
}

struct State {
    /// The latest run.
    run: Option<Task>,
    is_cancelled: bool,
    /// It applies until a run has started.
    expires: Time,
    slot: Option<DelayedSlot>,
}

/// The user's values, which pass from run to run. Runs never overlap, so nobody waits for these locks.
struct Body {
    /// With the time at which it was last called.
    closure: StdMutex<(Box<dyn FnMut() + Send>, Time)>,
    contexts: StdMutex<Contexts>,
}

impl Body {
    fn call(&self) {
        let (f, started) = &mut *self.closure.lock().unwrap_or_else(PoisonError::into_inner);
        *started = Time::now();
        f();
    }

    fn last_start(&self) -> Time {
        self.closure.lock().unwrap_or_else(PoisonError::into_inner).1
    }
}

impl Context for Arc<Body> {
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
        self.contexts.lock().unwrap_or_else(PoisonError::into_inner).around(info, run);
    }
}

impl Schedule {
    /// `None` if the schedule has been cancelled.
    fn next_run(self: &Arc<Self>, body: Arc<Body>) -> Option<Job> {
        let mut state = self.state.lock();
        if state.is_cancelled {
            return None;
        }
        let mut options = CachedBox::<Options>::default();
        options.name.clone_from(&self.name);
        (options.priority, options.lane) = (self.priority, self.lane);
        options.expires = state.expires;
        options.contexts.push(Arc::clone(&body));

        let (schedule, own_body) = (Arc::clone(self), Arc::clone(&body));
        let (job, handle) = Job::owned_by(move || own_body.call(), self.timer.id());
        let run = handle.task().clone();
        handle.on_done(move |result| schedule.after_run(body, result));
        let _previous = state.run.replace(run);
        drop(state);
        Some(job.with_options(Some(options)))
    }

    fn after_run(self: &Arc<Self>, body: Arc<Body>, result: Result<(), JoinError>) {
        let now = Time::now();
        let due = match result.as_ref().map_err(JoinError::kind) {
            Ok(()) | Err(JoinErrorKind::Panicked) => {
                self.state.lock().expires = Time::NEVER;
                self.period.next(self.first_due, body.last_start(), now)
            }
            Err(JoinErrorKind::Spawn) => {
                self.period.next(self.first_due, now, now).max(now.plus(MIN_RETRY))
            }
            Err(reason) => return Deferred::after(|deferred| self.end(reason, deferred)),
        };
        match self.next_run(Arc::clone(&body)) {
            Some(job) => {
                let expires = job.options().map_or(Time::NEVER, |options| options.expires);
                let may_expire = job.task().filter(|_| expires != Time::NEVER).cloned();
                self.timer.delay_next_run(job, due);
                if let Some(task) = may_expire {
                    self.timer.expire_at(expires, task);
                }
            }
            None => Deferred::after(|deferred| self.end(JoinErrorKind::Cancelled, deferred)),
        }
    }

    fn end(&self, reason: JoinErrorKind, deferred: &mut Deferred) {
        self.state.lock().slot = None;
        self.outcome.task().abort(reason, deferred);
    }
}

impl Owner for Schedule {
    fn remove(&self, _: &Task, _: JoinErrorKind, deferred: &mut Deferred) -> Option<CancelOutcome> {
        let mut state = self.state.lock();
        state.is_cancelled = true;
        let run = state.run.clone();
        drop(state);
        Some(match run?.cancel(deferred) {
            CancelOutcome::Removed => CancelOutcome::Removed,
            // A run that has just ended has yet to call `after_run`, which ends the schedule.
            CancelOutcome::Signalled | CancelOutcome::Finished => CancelOutcome::Signalled,
        })
    }
}
