//! Blocking until a task ends.

use std::cell::Cell;
use std::ptr;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::cell::Task;
use super::current;
use super::deadlock::{Goal, block_on_pool};
use super::header::{DONE, Header, RELEASED};
use super::owner::{Help, Joiner, WaitingFor};
use crate::sync::{Arc, Parker, Spinner, Time, local, spin_until};
use crate::wait::{Deferred, Waiter, current_parker};

local! {
    static SPINNER: Cell<Spinner> = Cell::new(Spinner::new());
}
local! {
    /// When this thread first spun in an await, since it last had to wait for one.
    static FIRST_SPIN: Cell<Option<Time>> = Cell::new(None);
}

impl Task {
    /// Waits for the handle to resolve, and returns whether it did in time.
    #[inline]
    pub(crate) fn wait_done(&self, timeout: Option<Duration>) -> bool {
        self.wait_for(DONE, timeout)
    }

    #[inline]
    pub(crate) fn wait_released(&self) {
        self.wait_for(RELEASED, None);
    }

    /// Ready once the task is done. If it is not, `waiter` is woken then.
    pub(crate) fn poll_done(&self, waiter: impl FnOnce() -> Waiter) -> Poll<()> {
        if self.is_done() {
            return Poll::Ready(());
        }
        let waiter = waiter();
        Deferred::after(|deferred| self.poll(DONE, waiter, deferred))
    }

    /// Runs the task here, if it is queued in the pool that this thread works for.
    pub(crate) fn help(&self, joiner: &Joiner) -> Help {
        match current::worker() {
            Some(_) if !self.is_pending() => Help::Taken,
            Some(me) if self.owner().pool() == Some(me.pool) => me.owner.help(self, joiner),
            _ => Help::NotThisThread,
        }
    }

    /// As [`Self::help`], for a worker that cannot go on before this task ends.
    fn run_if_queued(&self) -> Help {
        self.help(&Joiner::new(WaitingFor::ThisTask))
    }

    /// Tells one task from another, for as long as both exist.
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref::<Header>(self).addr()
    }

    /// Waits until `goal` is set. With no timeout, a worker runs the task rather than wait for it.
    #[inline]
    fn wait_for(&self, goal: usize, timeout: Option<Duration>) -> bool {
        self.has(goal) || self.block_for(goal, timeout)
    }

    fn block_for(&self, goal: usize, timeout: Option<Duration>) -> bool {
        let deadline = timeout.map_or(Time::NEVER, Time::after);
        if deadline.has_passed() {
            return false;
        }
        if timeout.is_none() {
            self.run_if_queued();
        }
        if self.has(goal) || spin_briefly(|| self.has(goal)) {
            return true;
        }
        let help = || self.run_if_queued() == Help::Progress;
        let poll = |parker: &Arc<Parker>| {
            loop {
                // It is listed before it offers to help, so it is woken if the task gets an owner later.
                let waiter = Waiter::Thread(Arc::clone(parker));
                let state = Deferred::after(|later| self.poll(goal, waiter, later));
                if state.is_ready() || timeout.is_some() || !help() {
                    return state;
                }
            }
        };
        // Only a scope waits for a release, and it waits for all of its tasks.
        let wanted = if goal == RELEASED { Goal::Subtasks(self) } else { Goal::Task(self) };
        let reached = block_on_pool(wanted, timeout.map(|_| deadline), poll).is_some();
        if !reached {
            self.remove_waiter(&current_parker());
        }
        reached
    }
}

/// For a worker that needs all of these tasks: runs those that are queued, before it sleeps for any.
pub(crate) fn help_with_all<'a>(tasks: impl IntoIterator<Item = &'a Task>) {
    tasks.into_iter().for_each(|task| _ = task.run_if_queued());
}

/// Spins for a result that may be only microseconds away, and returns whether it came.
pub(crate) fn spin_briefly(ready: impl FnMut() -> bool) -> bool {
    with_spinner(|spinner| spinner.spin(Duration::ZERO, ready))
}

/// As [`Task::poll_done`], for a future.
///
/// Waking a runtime's thread costs more than a short call takes. So it first spins, if the task starts at once.
pub(super) fn poll_after_spin(task: &Task, waker: &Waker) -> Poll<()> {
    const TO_START: Duration = Duration::from_micros(3);
    const TO_END: Duration = Duration::from_micros(20);
    /// A loop of such calls stops spinning after this, until one is pending, so that other async tasks run.
    const LONGEST_ROW: Duration = Duration::from_micros(200);
    if task.is_done() {
        return Poll::Ready(());
    }
    let now = Time::now();
    let first_spin = FIRST_SPIN.with(Cell::get).unwrap_or(now);
    if now.since(first_spin) < LONGEST_ROW {
        with_spinner(|spinner| {
            let has_started = spin_until(TO_START, Duration::ZERO, || !task.is_pending());
            spinner
                .record_spin(has_started && spin_until(TO_END, Duration::ZERO, || task.is_done()))
        });
    }
    let state = task.poll_done(|| Waiter::Future(waker.clone()));
    FIRST_SPIN.with(|kept| kept.set(state.is_ready().then_some(first_spin)));
    state
}

/// A worker does not spin, since it may be the one that has to run the task.
fn with_spinner(spin: impl FnOnce(&mut Spinner) -> bool) -> bool {
    let mut spinner = SPINNER.with(Cell::get);
    let came = spinner.should_spin() && current::worker().is_none() && spin(&mut spinner);
    SPINNER.with(|kept| kept.set(spinner));
    came
}
