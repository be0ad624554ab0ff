//! What a worker does when a task has run: usually in one hold of the worker side's lock.
//!
//! So whoever sees the handle resolved also sees the task counted and its thread free, and `wait_idle`
//! cannot return before the handle has resolved.

use super::activity::Recorder;
use super::room::Limits;
use super::state::{Events, Scheduler, WorkerSide};
use crate::sync::MutexGuard;
use crate::task::current::{self, Frame, WorkerState};
use crate::task::{Finished, FollowUp, Job, Lane, Status};
use crate::wait::Deferred;

type Side<'a> = MutexGuard<'a, WorkerSide>;

/// What a worker does after a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    Take,
    /// In a flood: takes a job only if it need not compete for a lock or a cache line.
    TakeIfCheap,
    /// Goes back to the task inside which it ran this one.
    ReturnToParent,
}

/// Finishes the tasks of one worker.
pub(super) struct Finisher<'a> {
    scheduler: &'a Scheduler,
    me: &'a WorkerState,
    /// `None` for a task inside another, since the snapshot shows the outer one.
    recorder: Option<&'a Recorder<'a>>,
    deferred: Deferred,
}

impl<'a> Finisher<'a> {
    pub(super) fn new(
        scheduler: &'a Scheduler,
        me: &'a WorkerState,
        recorder: Option<&'a Recorder<'a>>,
    ) -> Self {
        Self { scheduler, me, recorder, deferred: Deferred::default() }
    }

    /// Resolves the handle, frees the thread and the lane, takes a job, and reports. It returns the worker's next job.
    #[inline(always)]
    pub(super) fn finish(&mut self, finished: Finished, then: Then) -> Option<Job> {
        let lane = finished.lane;
        let (side, was_contended) = match self.scheduler.worker_side.try_lock() {
            Some(side) => (side, false),
            None => (self.scheduler.worker_side.lock(), true),
        };
        let mut side = self.resolve_handle(side, finished);
        let has_made_ready = self.free_thread_and_lane(&mut side, lane, then);
        let is_cheap = has_made_ready || (!was_contended && side.queue.ready() > 0);
        let wants_job = then == Then::Take || (then == Then::TakeIfCheap && is_cheap);
        // The calls are wakers. One may block, and a job in this thread's hands would wait for it.
        let next_job = if wants_job && !self.deferred.has_calls() { side.take_job() } else { None };

        let mut events =
            Events { ready: has_made_ready && next_job.is_none(), ..Events::default() };
        if side.reports_lanes {
            events.ended_in = lane;
            events.started_in = next_job.as_ref().and_then(Job::lane);
        }
        if next_job.is_none() {
            self.leave_task(&mut side, then, &mut events);
        }
        self.report(side, events);
        next_job
    }

    /// Counts the task, and resolves its handle.
    ///
    /// If the task has an `on_done` callback, or a result to drop, it unlocks to run that. The thread and
    /// the lane's turn stay taken until that code has returned.
    #[inline(always)]
    fn resolve_handle(&mut self, mut side: Side<'a>, finished: Finished) -> Side<'a> {
        let lane = finished.lane;
        if side.count_status(finished.status) {
            side.completed += 1;
            if finished.status != Status::Returned {
                side.totals.failed += 1;
            }
        }
        if finished.resolve(&mut self.deferred) != FollowUp::PartOfTask {
            return side;
        }
        drop(side);
        let _holding_lane = lane.map(|lane| current::enter(Frame::Lane(lane)));
        self.recorder.inspect(|recorder| recorder.begin(None));
        self.deferred.run();
        self.recorder.inspect(|recorder| recorder.end());
        self.scheduler.worker_side.lock()
    }

    /// It returns whether that made the lane's next job ready.
    #[inline(always)]
    fn free_thread_and_lane(
        &mut self,
        side: &mut WorkerSide,
        lane: Option<Lane>,
        then: Then,
    ) -> bool {
        side.running -= 1;
        if then != Then::ReturnToParent {
            side.busy -= 1;
        }
        let Some(lane) = lane else { return false };
        let Some(ready) = side.queue.end_turn(lane) else { return false };
        side.joiners.wake_in(lane, Some(ready), &mut self.deferred);
        true
    }

    /// For a worker that has taken no next job.
    fn leave_task(&self, side: &mut WorkerSide, then: Then, events: &mut Events) {
        self.me.tasks.set(self.me.tasks.get() - 1);
        side.check_idle(events);
        if then == Then::ReturnToParent {
            return;
        }
        if events.idle && side.has_idle_hook {
            // It is free again at its next look for a job.
            side.busy += 1;
        } else {
            self.me.is_busy.set(false);
        }
        // The limit may have kept a job from a sleeping worker, and a waker may block this one.
        events.ready |= side.thread_limit != Limits::NONE.threads && self.deferred.has_calls();
    }

    /// Unlocks, lets `restore_invariants` act on the events, and does the deferred work.
    #[inline(always)]
    fn report(&mut self, mut side: Side<'a>, mut events: Events) {
        side.count_down(&mut events);
        drop(side);
        if events != Events::default() {
            self.report_under_both_locks(events);
        }
        self.deferred.run();
    }

    #[cold]
    fn report_under_both_locks(&mut self, events: Events) {
        self.scheduler.lock_deferring(&mut self.deferred, |pool| pool.events = events);
    }
}
