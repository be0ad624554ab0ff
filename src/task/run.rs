//! Running a job: its contexts, then its hooks, then its closure.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::cell::{Claim, FollowUp, Ran, Runnable};
use super::context::{Context, RunInfo};
use super::current::{self, EnteredTask, Frame};
use super::job::{Body, Job};
use super::lane::Lane;
use super::options::{Name, Options};
use super::signal::Signal;
use crate::error::{JoinError, JoinErrorKind, PanicPayload};
use crate::storage::{CachedBox, Closure};
use crate::sync::{Arc, Time, drop_guarded};
use crate::wait::Deferred;

/// Is told of each run. Its methods must not panic.
pub(crate) trait Observer {
    fn before(&self, _name: Option<&Name>) {}
    fn panicked(&self, _payload: &(dyn Any + Send)) {}
    fn after(&self, _name: Option<&Name>, _panicked: bool) {}
}

impl Observer for () {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Returned,
    /// It returned, but it had got the cancel signal or called `mark_failed`.
    Failed,
    Panicked,
    /// It was cancelled or expired just as it was taken, and has been counted.
    Skipped,
}

/// A job that has run, and whose handle has not yet resolved.
#[must_use = "the handle resolves only through `resolve`"]
pub(crate) struct Finished {
    pub(crate) status: Status,
    pub(crate) lane: Option<Lane>,
    ran: Option<Ran>,
}

impl Finished {
    #[inline]
    fn without_cell(status: Status) -> Self {
        Self { status, lane: None, ran: None }
    }

    /// Resolves the handle. It runs no user code, so a worker can do it in one step with its counts.
    #[inline]
    pub(crate) fn resolve(self, deferred: &mut Deferred) -> FollowUp {
        match self.ran {
            Some(ran) => ran.resolve(deferred),
            None => FollowUp::Wakers,
        }
    }
}

impl Job {
    /// Runs the task on this thread, unless it was cancelled. A panic is caught, and goes to the handle.
    pub fn run(self) {
        let finished = self.run_observed(&());
        Deferred::after(|deferred| finished.resolve(deferred));
    }

    /// Runs the task, and leaves its handle for the caller to resolve.
    #[inline(always)]
    pub(crate) fn run_observed(self, observer: &impl Observer) -> Finished {
        match self.0 {
            Body::Closure(closure) => run_closure(closure, None, None, observer),
            Body::Boxed { cell, options: Some(options) } => {
                run_with_options(cell, options, observer)
            }
            Body::Boxed { cell, options: None } => match cell.and_then(Runnable::claim) {
                Some(claim) => run_cell(claim, None, None, observer),
                None => Finished::without_cell(Status::Skipped),
            },
        }
    }
}

#[inline(always)]
fn run_closure(
    closure: Closure,
    name: Option<&Name>,
    parent: Option<Arc<Signal>>,
    observer: &impl Observer,
) -> Finished {
    observer.before(name);
    let frame = current::enter_task(None, parent);
    let panic = catch_unwind(AssertUnwindSafe(|| closure.call())).err();
    let status = end_task(frame, &panic, name, observer);
    drop_guarded(panic);
    Finished::without_cell(status)
}

#[inline(always)]
fn run_cell(
    claim: Claim,
    name: Option<&Name>,
    parent: Option<Arc<Signal>>,
    observer: &impl Observer,
) -> Finished {
    observer.before(name);
    let frame = current::enter_task(Some(claim.task().clone()), parent);
    let (mut ran, panic) = claim.call();
    let status = end_task(frame, &panic, name, observer);
    match panic {
        Some(payload) if ran.task().is_observed() && !ran.task().is_done() => {
            ran.task().set_error(JoinError::panicked(payload));
        }
        Some(payload) => drop_guarded(payload),
        None => ran.drop_unwanted_output(),
    }
    Finished { status, lane: None, ran: Some(ran) }
}

#[inline(always)]
fn end_task(
    frame: EnteredTask,
    panic: &Option<PanicPayload>,
    name: Option<&Name>,
    observer: &impl Observer,
) -> Status {
    let status = if frame.has_failed() { Status::Failed } else { Status::Returned };
    drop(frame);
    if let Some(payload) = panic {
        observer.panicked(&**payload);
    }
    observer.after(name, panic.is_some());
    if panic.is_some() { Status::Panicked } else { status }
}

#[inline(never)]
fn run_with_options(
    cell: Option<Runnable>,
    mut options: CachedBox<Options>,
    observer: &impl Observer,
) -> Finished {
    let lane = options.lane;
    let _holding_lane = lane.map(|lane| current::enter(Frame::Lane(lane)));
    // The timer usually makes a task expire, but a worker may take it first.
    let expired = options.expires.has_passed();
    if let Some(runnable) = cell.as_ref().filter(|_| expired) {
        Deferred::after(|deferred| runnable.task().remove(JoinErrorKind::Expired, deferred));
    }
    let claim = cell.filter(|_| !expired).and_then(Runnable::claim);
    if claim.is_none() && options.closure.is_none() {
        return Finished { status: Status::Skipped, lane, ran: None };
    }

    let Options { name, parent, contexts, closure, due, .. } = &mut *options;
    let claim = RefCell::new(claim);
    let info = RunInfo { claim: &claim, due: (*due != Time::NEVER).then_some(*due) };
    let mut finished = None;
    contexts.around(&info, &mut || {
        let (name, parent) = (name.as_ref(), parent.take());
        finished = match claim.take() {
            Some(claim) => Some(run_cell(claim, name, parent, observer)),
            None => closure.take().map(|closure| run_closure(closure, name, parent, observer)),
        };
    });
    Finished { lane, ..finished.expect("a context runs its task") }
}
