//! The five states, and the ways through them.

use std::mem;

use super::Engine;
use super::control::Control;
use super::intake::Intake;
use super::membership::Visit;
use super::watch::Goal;
use crate::error::JoinErrorKind;
use crate::events::event;
use crate::settings::OnFull;
use crate::sync::{Arc, discard};
use crate::task::Job;

/// Where a pool is in its life. It only ever moves down this list, and may skip a state.
///
/// ```
/// use ebbpool::{Pool, State};
///
/// let pool = Pool::new();
/// assert_eq!(pool.state(), State::Running);
/// pool.shutdown();
/// assert!(pool.state() >= State::Shutdown);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
pub enum State {
    /// It accepts tasks and runs them.
    Running,
    /// It accepts none, and finishes those that it has. Reached by `shutdown`, or by a drop once idle.
    Shutdown,
    /// Its queue was emptied and its running tasks were signalled. Reached by `shutdown_now`.
    Stop,
    /// No task and no thread is left, and `on_terminated` is running.
    Tidying,
    /// `on_terminated` has returned.
    Terminated,
}

impl Engine {
    pub(crate) fn state(&self) -> State {
        self.intake.lock().state
    }

    pub(crate) fn shutdown(&self) {
        event!(INFO, self.label, "shutting down", how = "shutdown");
        self.control(|control| control.close(State::Shutdown));
    }

    pub(crate) fn shutdown_now(&self) -> Vec<Job> {
        event!(INFO, self.label, "shutting down", how = "shutdown_now");
        let ((jobs, stops), later) = self.decide(|control| {
            let outlet = &mut *control.outlet;
            let mut jobs = outlet.backlog.drain();
            if !jobs.is_empty() {
                outlet.check_idle();
            }
            jobs.extend(outlet.backlog.drain_dormant());
            let mut returned = Vec::with_capacity(jobs.len());
            for job in jobs {
                // A job that borrows from a scope must not outlive it, so it is not handed out.
                if !job.task().is_some_and(|task| task.borrows())
                    && job.fail(JoinErrorKind::Shutdown.into())
                {
                    returned.push(job);
                } else {
                    control.discard(job, JoinErrorKind::Shutdown.into());
                }
            }
            control.close(State::Stop);
            let stops: Vec<_> =
                control.intake.roster.seats().map(|seat| Arc::clone(&seat.stop)).collect();
            stops.iter().for_each(|stop| stop.raise());
            (returned, stops)
        });
        jobs.iter().filter_map(Job::task).for_each(|task| task.notify());
        stops.iter().for_each(|stop| stop.notify());
        self.act(later);
        jobs
    }

    /// What dropping the `Pool` does.
    pub(crate) fn drain(&self) {
        if self.state() == State::Running {
            event!(INFO, self.label, "shutting down", how = "drop");
        }
        self.control(|control| {
            control.intake.draining = true;
            control.stop_waiting();
        });
        self.wait(Goal::Terminated, None);
    }

    /// From `Tidying` to `Terminated`.
    pub(super) fn tidy(&self) {
        let hooks = self.hooks();
        let on_terminated = hooks.on_terminated.lock().take();
        self.visit(Visit::Errand, || {
            _ = on_terminated.map(|hook| hooks.guard(hook));
            event!(INFO, self.label, "terminated");
            drop(hooks);
            let mut intake = self.intake.lock();
            let hooks = mem::take(&mut intake.hooks);
            let handler = matches!(intake.settings.on_full, OnFull::Custom(_))
                .then(|| mem::replace(&mut intake.settings.on_full, OnFull::Reject));
            drop(intake);
            discard(handler);
            drop(hooks);
        });
        self.control(|control| {
            control.intake.state = State::Terminated;
            control.wake_watchers();
        });
    }
}

impl Control<'_> {
    fn close(&mut self, state: State) {
        self.intake.state = self.intake.state.max(state);
        self.stop_waiting();
    }

    /// The end is near, so nothing may wait any longer for a resume, a clock or a thread.
    fn stop_waiting(&mut self) {
        self.outlet.paused = false;
        for job in self.outlet.backlog.drain_dormant() {
            if job.extras().and_then(|extras| extras.due).is_some_and(|due| due.has_passed()) {
                self.enqueue(job);
            } else {
                self.discard(job, JoinErrorKind::Shutdown.into());
            }
        }
        self.outlet.news.unblocked = true;
        self.wake_everyone();
    }

    /// Moves a closing pool on as far as it can go. It returns whether that is into `Tidying`.
    pub(super) fn wind_down(&mut self) -> bool {
        if !self.outlet.is_idle() {
            return false;
        }
        if self.intake.state == State::Running {
            self.intake.state = State::Shutdown;
            self.wake_everyone();
        }
        let Intake { roster, aides, state, .. } = &mut *self.intake;
        if roster.len() + roster.leaving > 0 {
            return false;
        }
        aides.dismissed = true;
        self.wake.others.append(&mut aides.wakers);
        let ends = *state < State::Tidying && aides.count == 0;
        if ends {
            *state = State::Tidying;
        }
        ends
    }
}
