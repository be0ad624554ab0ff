//! Waiting for the whole pool: to be idle, or to have terminated.
//!
//! A task that waits for its own pool to be idle would wait for itself. So such a wait ends when all
//! the running tasks are in one, and no other thread can take what is queued.

use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::Duration;

use super::state::{Locked, Scheduler, WaitingInside};
use super::stats::State;
use super::workers::Purpose;
use crate::sync::{Arc, Parker, Time, drop_guarded, sleep_briefly};
use crate::task::{Goal, block_on_pool, current};
use crate::wait::{Deferred, Waiter};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Condition {
    Idle,
    Terminated,
}

/// One wait. Dropping it ends the wait.
pub(crate) struct PoolWaiter<'a> {
    scheduler: &'a Scheduler,
    condition: Condition,
    /// `Some` from the first poll on.
    arrival: Option<Arrival>,
    /// Whether it may run the queued jobs itself, if no thread can be started for them.
    may_work: bool,
    has_tried_to_start_thread: bool,
}

/// What a waiter found at its first poll. An idle moment that passes between two polls still counts.
#[derive(Clone, Copy)]
struct Arrival {
    key: u64,
    times_idle: u64,
    /// Its own share of the pool's [`WaitingInside`], with the pool's `times_alone`.
    inside: WaitingInside,
}

enum Answer {
    Reached,
    /// The pool cannot get there until this very thread goes on, so the wait must end.
    Impossible,
    NotYet,
    /// As `NotYet`, and jobs are ready with no thread to run them.
    NoThread,
}

impl<'a> PoolWaiter<'a> {
    pub(crate) fn new(scheduler: &'a Scheduler, condition: Condition) -> Self {
        Self {
            scheduler,
            condition,
            arrival: None,
            may_work: true,
            has_tried_to_start_thread: false,
        }
    }

    /// Ready with whether the condition was reached.
    pub(crate) fn poll(&mut self, waiter: impl Fn() -> Waiter) -> Poll<bool> {
        loop {
            let waiter = waiter();
            match self.scheduler.lock(|pool| self.check(pool, waiter)) {
                Answer::Reached => return Poll::Ready(true),
                Answer::Impossible => return Poll::Ready(false),
                Answer::NoThread if !self.has_tried_to_start_thread => {
                    self.has_tried_to_start_thread = true;
                    self.scheduler.start_threads(1, Purpose::Retry);
                }
                Answer::NoThread if self.may_work => self.scheduler.work_as_last_resort(),
                Answer::NoThread | Answer::NotYet => return Poll::Pending,
            }
        }
    }

    fn check(&mut self, pool: &mut Locked<'_>, waiter: Waiter) -> Answer {
        let arrival = *self.arrival.get_or_insert_with(|| arrive(pool, self.condition));
        let answer = match self.condition {
            Condition::Terminated if pool.submit_side.state == State::Terminated => Answer::Reached,
            Condition::Terminated if current::is_inside(self.scheduler.id()) => Answer::Impossible,
            Condition::Idle if has_been_idle(pool, arrival) => Answer::Reached,
            _ if pool.has_no_thread_for_jobs() => Answer::NoThread,
            _ => Answer::NotYet,
        };
        match answer {
            Answer::Reached | Answer::Impossible => waiter.forget(pool.deferred),
            _ => pool.worker_side.pool_waiters.insert(arrival.key, waiter, pool.deferred),
        }
        answer
    }
}

impl Drop for PoolWaiter<'_> {
    fn drop(&mut self) {
        let Some(Arrival { key, inside, .. }) = self.arrival else { return };
        Deferred::after(|deferred| {
            let mut side = self.scheduler.worker_side.lock();
            side.waiting_inside.calls -= inside.calls;
            side.waiting_inside.workers -= inside.workers;
            side.waiting_inside.tasks -= inside.tasks;
            side.pool_waiters.remove(key, deferred);
        });
    }
}

fn arrive(pool: &mut Locked<'_>, condition: Condition) -> Arrival {
    static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
    let id = pool.scheduler.id();
    let side = &mut *pool.worker_side;
    let total = &mut side.waiting_inside;
    let mut inside = WaitingInside { times_alone: total.times_alone, ..Default::default() };
    if condition == Condition::Idle && current::is_inside(id) {
        inside.calls = 1;
        if let Some(me) = current::worker_of(id) {
            (inside.workers, inside.tasks) = (1, me.tasks.get());
        }
    }
    total.calls += inside.calls;
    total.workers += inside.workers;
    total.tasks += inside.tasks;
    Arrival { key: NEXT_KEY.fetch_add(1, Ordering::Relaxed), times_idle: side.times_idle, inside }
}

fn has_been_idle(pool: &mut Locked<'_>, arrival: Arrival) -> bool {
    let side = &mut *pool.worker_side;
    if side.is_idle() || side.times_idle != arrival.times_idle {
        return true;
    }
    if arrival.inside.calls == 0 {
        return false;
    }
    let inside = side.waiting_inside;
    if inside.times_alone != arrival.inside.times_alone {
        return true;
    }
    let has_other_worker = pool.submit_side.workers.launched() > inside.workers;
    let is_alone = side.running == inside.tasks
        && side.expected == 0
        && !(side.startable() > 0 && has_other_worker);
    if is_alone {
        side.waiting_inside.times_alone += 1;
        side.pool_waiters.wake_all(pool.deferred);
    } else {
        side.report_after(1);
    }
    is_alone
}

impl Scheduler {
    /// Blocks until the condition is reached, and returns whether it was. Then it joins the threads of a
    /// pool that has terminated.
    pub(crate) fn wait(&self, condition: Condition, timeout: Option<Duration>) -> bool {
        let reached = self.block(condition, timeout.map(Time::after));
        if reached && condition == Condition::Terminated && !current::is_inside(self.id()) {
            let joining = self.joining.lock();
            let threads = self.submit_side.lock().workers.take_unjoined();
            let results: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
            drop(joining);
            results.into_iter().for_each(drop_guarded);
        }
        reached
    }

    /// As [`Self::wait`], but it joins no thread.
    pub(crate) fn wait_until(&self, condition: Condition, deadline: Time) -> bool {
        self.block(condition, (deadline != Time::NEVER).then_some(deadline))
    }

    /// Joins the threads of a pool that has terminated, but waits for no destructor past the deadline.
    pub(crate) fn join_threads_until(&self, deadline: Time) {
        // Nothing can wake a thread when another's last destructor has returned.
        const POLL: Duration = Duration::from_micros(100);
        let mut pause = POLL;
        // Another waiter that holds `joining` has taken the threads, and may be waiting for them.
        let have_exited = || {
            self.submit_side.lock().workers.have_all_exited() && self.joining.try_lock().is_some()
        };
        // Loom cannot tell whether a thread has returned.
        while !cfg!(ebbpool_loom) && !have_exited() {
            if deadline.has_passed() {
                return;
            }
            sleep_briefly(deadline.remaining().map_or(pause, |left| left.min(pause)));
            pause = (2 * pause).min(100 * POLL);
        }
        self.wait(Condition::Terminated, None);
    }

    fn block(&self, condition: Condition, deadline: Option<Time>) -> bool {
        let mut waiter = PoolWaiter::new(self, condition);
        waiter.may_work = deadline.is_none();
        let poll = |parker: &Arc<Parker>| waiter.poll(|| Waiter::Thread(Arc::clone(parker)));
        block_on_pool(Goal::Pool(self.id()), deadline, poll) == Some(true)
    }
}
