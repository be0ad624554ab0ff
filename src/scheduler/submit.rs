//! How a task is admitted.
//!
//! The submitter keeps its closure until the pool takes it. Only then is it asked to
//! make the [`Job`]. So a refusal hands the closure back with its type, and nothing has to be undone.
//!
//! Most submits find a [`Permit`], and only push the job. The others take the four steps of
//! [`PendingSubmit::choose`], under both locks:
//!
//! 1. The pool prefers a new thread to a queued task: start a thread with the task.
//! 2. A thread is free, or the queue has a slot: queue the task.
//! 3. The pool is below its maximum: start a thread with the task.
//! 4. The pool is full: wait, refuse, or do what its policy says. A submitter that the pool itself is
//!    waiting for, such as one of its workers, must not wait without a time limit. Where it would, its
//!    task is queued beyond the capacity. So is the task of `spawn`, which must not block.
//!
//! `Ok` means that the pool has taken the closure. It was queued or given to a new thread, or else it had
//! expired already, or a policy has run it, discarded it or given it to a handler.

use std::io;
use std::task::{Poll, Waker};

use super::blocked::{SubmitterId, Wants};
use super::flood::BatchWait;
use super::full::{discard_oldest, give_to_handler, run_on_caller};
use super::hooks::Hooks;
use super::room::Room;
use super::state::{Locked, Scheduler, SubmitSide};
use super::stats::State;
use super::threads::FirstJob;
use super::workers::{Purpose, WorkerInfo};
use crate::error::{JoinErrorKind, Refusal};
use crate::events::event;
use crate::settings::{FullHandler, OnFull};
use crate::sync::{Arc, MutexGuard, Parker, Time};
use crate::task::current::{self, Call, Frame};
use crate::task::{Job, Lane, Options, Priority, Progress, WaitForRoom};
use crate::wait::{Waiter, current_parker};

/// How deep `CallerRuns` may nest. A chain of tasks that each submit the next has no other bound.
const MAX_CALLER_RUNS: usize = 32;

/// Makes the job. It is called once at most, maybe under the locks, so it must run no user code.
pub(crate) type MakeJob<'a> = &'a mut dyn FnMut() -> Job;

/// What the scheduler must know of a task in order to admit it.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) lane: Option<Lane>,
    pub(crate) priority: Priority,
    /// A running task has started it, through a scope, a map, a group or `invoke_*`.
    pub(crate) is_subtask: bool,
    /// A submitter waits for room no longer than this.
    pub(crate) expires: Time,
}

impl Request {
    #[inline]
    pub(crate) fn new(options: Option<&Options>) -> Self {
        Self {
            lane: options.and_then(|options| options.lane),
            priority: options.map_or(Priority::Normal, |options| options.priority),
            is_subtask: options.is_some_and(|options| options.parent.is_some()),
            expires: options.map_or(Time::NEVER, |options| options.expires),
        }
    }

    #[inline]
    fn must_be_sorted(&self) -> bool {
        self.lane.is_some() || self.priority != Priority::Normal
    }
}

/// What a submit does if the pool is full.
#[derive(Clone, Copy)]
pub(crate) enum WaitMode {
    /// What the pool's `OnFull` says.
    Policy,
    /// As `Policy`, but it neither waits nor runs the task. Where it would, the task is queued with no slot.
    NeverBlock,
    /// As `OnFull::Block`.
    Block,
    /// Waits until then, even on one of the pool's own threads.
    Until(Time),
    /// Fails at once.
    NoWait,
}

/// Permission to queue one job without checking the limits. It holds the submit side's lock.
pub(crate) struct Permit<'a>(MutexGuard<'a, SubmitSide>);

impl Permit<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn push(self, job: Job) {
        let mut side = self.0;
        // A job with a lane may have to wait for its turn, so one searcher is enough for it.
        let wakes = side.should_wake && (job.lane().is_none() || side.workers.waking == 0);
        side.tail.push(job);
        if wakes {
            wake_searcher(side);
        }
    }
}

/// Keeps invariant 1 after a push.
#[cold]
fn wake_searcher(mut side: MutexGuard<'_, SubmitSide>) {
    if let Some(parker) = side.workers.promote_sleeper() {
        side.should_wake = side.workers.should_wake();
        drop(side);
        parker.unpark();
    }
}

/// A `give_up` for [`Scheduler::submit`]. A closure would be compiled again for each type of task.
pub(crate) fn never_give_up(_: &Arc<Parker>) -> bool {
    false
}

impl Scheduler {
    /// The fast path: step 2, with no look at the worker side.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn try_permit(&self, request: &Request) -> Option<Permit<'_>> {
        let mut side = self.submit_side.lock();
        if side.permits == 0 {
            return None;
        }
        if request.must_be_sorted() {
            side.inbox_permits = side.inbox_permits.checked_sub(1)?;
        }
        side.permits -= 1;
        Some(Permit(side))
    }

    /// The slow path, which may block. It calls `make_job` if and only if it returns `Ok`.
    ///
    /// `give_up` is asked before each sleep, and may arrange for the parker to be woken. It must run
    /// no user code. Giving up returns `Full`. That was the caller's choice, so it is not counted as a refusal.
    pub(crate) fn submit(
        &self,
        request: Request,
        mode: WaitMode,
        make_job: MakeJob<'_>,
        give_up: &mut dyn FnMut(&Arc<Parker>) -> bool,
    ) -> Result<(), Refusal> {
        let deadline = if let WaitMode::Until(deadline) = mode { deadline } else { Time::NEVER };
        let mut submit = PendingSubmit::new(self, request);
        let mut batch = BatchWait::default();
        loop {
            let mode = if deadline.has_passed() { WaitMode::NoWait } else { mode };
            submit.waits_for_batch = batch.is_on();
            if let Poll::Ready(answer) = submit.poll(mode, make_job, None) {
                return answer;
            }
            let parker = submit.parker.get_or_insert_with(current_parker);
            if give_up(parker) {
                return Err(Refusal::Full);
            }
            let next_look = submit.worker_wait.as_ref().map_or(Time::NEVER, |wait| wait.next_look);
            let until = deadline.min(request.expires).min(next_look);
            if submit.waits_for_batch {
                batch.wait(parker, until);
            } else {
                parker.park_until(until);
            }
        }
    }

    /// Counts and reports a submit that was refused.
    pub(crate) fn count_refusal(&self, refusal: &Refusal) {
        self.worker_side.lock().totals.rejected += 1;
        self.report_refusal(refusal);
    }

    fn report_refusal(&self, refusal: &Refusal) {
        event!(WARN, self.label, "refused a task", reason = format!("{:?}", refusal.kind()));
    }
}

/// One submit that found no permit. Dropping it gives up its position among the blocked submitters.
pub(crate) struct PendingSubmit<'a> {
    scheduler: &'a Scheduler,
    request: Request,
    /// `Some` once it has had to wait.
    id: Option<SubmitterId>,
    /// `Some` once a thread, and not a future, has had to wait.
    parker: Option<Arc<Parker>>,
    waits_for_batch: bool,
    /// Why the thread that it has just asked for did not start.
    failed_start: Option<Arc<io::Error>>,
    /// `Some` once it has had to wait, if it is on a worker.
    worker_wait: Option<WaitForRoom>,
    /// It has waited, and that may have been a deadlock.
    must_not_wait: bool,
}

/// What [`PendingSubmit::choose`] has decided. The submitter acts on it after the unlock.
enum Step {
    /// The pool has the job. It is queued, or a policy has discarded it.
    Done,
    StartThread(Arc<WorkerInfo>),
    /// The thread is for the jobs that are queued. The submitter then takes the steps again.
    StartThreadForQueue(Arc<WorkerInfo>),
    /// With the hooks, since the pool may terminate and drop its own meanwhile.
    RunOnCaller(Arc<Hooks>),
    GiveTo(FullHandler),
    Refuse(Refusal),
    Wait,
}

impl<'a> PendingSubmit<'a> {
    pub(crate) fn new(scheduler: &'a Scheduler, request: Request) -> Self {
        let (id, parker, failed_start, worker_wait) = Default::default();
        Self {
            scheduler,
            request,
            id,
            parker,
            waits_for_batch: false,
            failed_start,
            worker_wait,
            must_not_wait: false,
        }
    }

    /// As [`Scheduler::submit`] with [`WaitMode::Block`], but it does not block the thread.
    pub(crate) fn poll_async(
        &mut self,
        make_job: MakeJob<'_>,
        waker: &Waker,
    ) -> Poll<Result<(), Refusal>> {
        self.poll(WaitMode::Block, make_job, Some(waker))
    }

    /// Takes the four steps. If it must wait, the waker, or else this thread, is woken when it should
    /// try again.
    fn poll(
        &mut self,
        mode: WaitMode,
        make_job: MakeJob<'_>,
        waker: Option<&Waker>,
    ) -> Poll<Result<(), Refusal>> {
        let scheduler = self.scheduler;
        self.failed_start = None;
        let answer = loop {
            // Cloned and dropped outside the locks, since a waker is user code.
            let mut waker_to_store = waker.cloned();
            let step = scheduler.lock(|pool| {
                let step = self.choose(pool, mode, make_job);
                match step {
                    Step::Refuse(_) | Step::GiveTo(_) => pool.worker_side.totals.rejected += 1,
                    // A task that is queued beyond the limits may find that no thread is left.
                    Step::Done => pool.events.ready |= pool.has_no_thread_for_jobs(),
                    _ => {}
                }
                self.update_position(pool, &step, &mut waker_to_store);
                step
            });
            match step {
                Step::Done => break Ok(()),
                Step::Refuse(refusal) => break Err(refusal),
                Step::RunOnCaller(hooks) => {
                    run_on_caller(scheduler, &hooks, make_job());
                    break Ok(());
                }
                Step::GiveTo(handler) => {
                    give_to_handler(scheduler, handler, make_job());
                    break Ok(());
                }
                Step::StartThread(info) => {
                    let launch = &mut |pool: &mut Locked<'_>| self.first_job(pool, make_job);
                    match scheduler.start_thread(&info, launch) {
                        Ok(true) => break Ok(()),
                        Ok(false) => {}
                        Err(cause) => self.failed_start = Some(cause),
                    }
                }
                Step::StartThreadForQueue(info) => {
                    let started = scheduler.start_thread(&info, &mut |_| FirstJob::NotAccepted);
                    self.failed_start = started.err();
                }
                Step::Wait if self.would_deadlock(mode, waker) => self.must_not_wait = true,
                Step::Wait => return Poll::Pending,
            }
        };
        self.worker_wait = None;
        Poll::Ready(answer.inspect_err(|refusal| scheduler.report_refusal(refusal)))
    }

    /// Records the wait of a worker, and returns whether it must end because pools wait for each other.
    fn would_deadlock(&mut self, mode: WaitMode, waker: Option<&Waker>) -> bool {
        let scheduler = self.scheduler;
        let has_limit = matches!(mode, WaitMode::Until(_));
        // A future may have a new waker, or be on another thread.
        if self.worker_wait.is_none() || waker.is_some() {
            self.worker_wait =
                WaitForRoom::begin(scheduler.id(), has_limit, || self.waiter(waker.cloned()));
        }
        let progress = |pool: &mut Locked<'_>| Progress {
            completed: pool.worker_side.completed,
            queued_beyond_capacity: pool.worker_side.queue.len().saturating_sub(pool.queue_limit()),
        };
        !has_limit
            && self
                .worker_wait
                .as_mut()
                .is_some_and(|wait| wait.must_end(|| scheduler.lock(progress)))
    }

    /// The four steps.
    fn choose(&mut self, pool: &mut Locked<'_>, mode: WaitMode, make_job: MakeJob<'_>) -> Step {
        if let Some(step) = self.check_before_steps(pool, make_job) {
            return step;
        }
        let room = self.room(pool);
        let settings = &pool.submit_side.settings;
        let is_below_core = pool.threads() < settings.core.max(1);
        let prefers_thread = is_below_core || (settings.threads_first() && room.free_threads == 0);

        if room.new_threads > 0 && prefers_thread {
            return Step::StartThread(pool.reserve_thread(Purpose::FirstTask));
        }
        if room.can_queue() {
            pool.enqueue(make_job());
            return Step::Done;
        }
        if room.new_threads > 0 {
            return Step::StartThread(pool.reserve_thread(Purpose::FirstTask));
        }
        match self.when_full(pool, mode, make_job) {
            // Only a thread can make room, and all starts so far have failed. So it tries again, and
            // is refused if that fails too.
            Step::Wait if pool.has_no_thread_for_jobs() => {
                Step::StartThreadForQueue(pool.reserve_thread(Purpose::Queue))
            }
            step => step,
        }
    }

    /// Step 4.
    fn when_full(&self, pool: &mut Locked<'_>, mode: WaitMode, make_job: MakeJob<'_>) -> Step {
        if pool.submit_side.settings.auto_size && pool.lacks_threads() {
            pool.submit_side.was_full = true;
        }
        match mode {
            WaitMode::NoWait => self.refuse(pool),
            WaitMode::Until(_) => Step::Wait,
            WaitMode::Block => self.block(pool, mode, make_job),
            WaitMode::Policy | WaitMode::NeverBlock => self.follow_policy(pool, mode, make_job),
        }
    }

    /// Does what the pool's `OnFull` says.
    fn follow_policy(&self, pool: &mut Locked<'_>, mode: WaitMode, make_job: MakeJob<'_>) -> Step {
        let id = self.scheduler.id();
        // Outside the pool, nothing would make such a task wait for its turn.
        let has_lane = self.request.lane.is_some();
        match &pool.submit_side.settings.on_full {
            OnFull::Block => self.block(pool, mode, make_job),
            OnFull::Reject => self.refuse(pool),
            OnFull::CallerRuns => {
                let is_too_deep =
                    current::count(Frame::Call(id, Call::CallerRuns)) >= MAX_CALLER_RUNS;
                let is_allowed = !matches!(mode, WaitMode::NeverBlock) && !pool.worker_side.paused;
                if has_lane || is_too_deep || !is_allowed {
                    return self.block(pool, mode, make_job);
                }
                Step::RunOnCaller(Arc::clone(&pool.submit_side.hooks))
            }
            OnFull::Discard => {
                pool.discard(make_job(), JoinErrorKind::Discarded);
                Step::Done
            }
            OnFull::DiscardOldest => {
                discard_oldest(pool, make_job());
                Step::Done
            }
            OnFull::Custom(_) if current::count(Frame::Call(id, Call::FullHandler)) > 0 => {
                self.refuse(pool)
            }
            OnFull::Custom(_) if has_lane => self.block(pool, mode, make_job),
            OnFull::Custom(handler) => Step::GiveTo(handler.clone()),
        }
    }

    fn refuse(&self, pool: &Locked<'_>) -> Step {
        Step::Refuse(if pool.is_lane_full(self.request.lane) {
            Refusal::TooManyForKey
        } else if pool.queue_limit() < pool.submit_side.settings.capacity() {
            Refusal::TooLate
        } else {
            Refusal::Full
        })
    }

    /// Waits for room, unless the pool is waiting for this thread. Then room might never come, so the
    /// task is queued beyond the capacity.
    fn block(&self, pool: &mut Locked<'_>, mode: WaitMode, make_job: MakeJob<'_>) -> Step {
        if matches!(mode, WaitMode::NeverBlock) {
            let mut job = make_job();
            job.options_mut().due = Time::now();
            pool.enqueue_without_slot(job);
            return Step::Done;
        }
        let id = self.scheduler.id();
        if !current::is_inside(id) && !self.must_not_wait {
            return Step::Wait;
        }
        pool.submit_side.blocked.record_overtaking();
        pool.submit_side.blocked.record_overtaking_in(self.request.lane);
        pool.enqueue(make_job());
        Step::Done
    }

    /// The answer for a task that none of the steps can apply to.
    fn check_before_steps(&self, pool: &mut Locked<'_>, make_job: MakeJob<'_>) -> Option<Step> {
        if !self.is_accepted_in(pool) {
            // Shutdown does not wait for a task that runs under `CallerRuns`. So the subtasks of such
            // a task run on its thread too.
            let parent_is_on_caller = self.request.is_subtask
                && !self.scheduler.stop.is_raised()
                && current::count(Frame::Call(self.scheduler.id(), Call::CallerRuns)) > 0;
            return Some(if parent_is_on_caller {
                Step::RunOnCaller(Arc::clone(&pool.submit_side.hooks))
            } else {
                Step::Refuse(pool.submit_side.refusal_at_end())
            });
        }
        if self.request.expires.has_passed() {
            let job = make_job();
            if job.task().is_none_or(|task| task.abort(JoinErrorKind::Expired, pool.deferred)) {
                pool.worker_side.totals.expired += 1;
            }
            pool.deferred.drop_later(job);
            return Some(Step::Done);
        }
        let cause = self.failed_start.as_ref().filter(|_| pool.threads() == 0)?;
        Some(Step::Refuse(Refusal::Spawn(Some(Arc::clone(cause)))))
    }

    /// A subtask is part of a task that was accepted, so `shutdown` does not refuse it.
    fn is_accepted_in(&self, pool: &Locked<'_>) -> bool {
        pool.is_accepting()
            || (self.request.is_subtask
                && pool.submit_side.state == State::Shutdown
                && current::worker_of(self.scheduler.id()).is_some_and(|me| me.tasks.get() > 0))
    }

    /// The room that this task may use. Those who came earlier have their share first.
    fn room(&self, pool: &mut Locked<'_>) -> Room {
        let lane = self.request.lane;
        let kept_for_others = match self.id {
            None => pool.kept_from_newcomer(lane),
            Some(id) => pool.kept_from_blocked(id),
        };
        let Some(kept) = kept_for_others else { return Room::NONE };
        let is_runnable = pool.worker_side.queue.has_free_turn(lane);
        let room = pool.room_at(self.request.priority).after(kept);
        let room = room.for_task(is_runnable, self.failed_start.is_none());
        if room.is_full() && self.id.is_some_and(|id| pool.is_owed_a_slot(id, is_runnable)) {
            return Room { slots: 1, ..Room::NONE };
        }
        room
    }

    /// Called when the thread that this submit asked for has started. The task is accepted only now,
    /// so a failed start can still hand the closure back.
    fn first_job(&mut self, pool: &mut Locked<'_>, make_job: MakeJob<'_>) -> FirstJob {
        if !self.is_accepted_in(pool) {
            return FirstJob::NotAccepted;
        }
        let side = &pool.worker_side;
        // The only thread takes jobs in order. Otherwise a new thread starts with the new task.
        let would_overtake = pool.threads() == 1 && side.queue.len() > 0;
        let must_be_sorted = self.request.must_be_sorted() || !side.queue.has_only_plain_ready();
        let has_room = || {
            let is_runnable = side.queue.has_free_turn(self.request.lane);
            pool.room_at(self.request.priority).for_task(is_runnable, false).can_queue()
                && !pool.is_lane_full(self.request.lane)
        };
        // While the new thread is in its hook, another may be free for the task.
        let can_start_at_once = !side.paused && pool.submit_side.hooks.on_thread_start.is_none();
        let first_job = if can_start_at_once && !would_overtake && !must_be_sorted {
            FirstJob::Given(make_job())
        } else if has_room() {
            pool.enqueue(make_job());
            FirstJob::Queued
        } else {
            // The pool has changed while the thread was starting. The task takes the steps again.
            return FirstJob::NotAccepted;
        };
        self.leave(pool);
        first_job
    }

    /// Enters, stays among or leaves the blocked submitters, as `step` requires.
    fn update_position(&mut self, pool: &mut Locked<'_>, step: &Step, waker: &mut Option<Waker>) {
        match (step, self.id) {
            (Step::Wait, _) => {
                let waiter = self.waiter(waker.take());
                self.wait(pool, waiter);
            }
            (Step::StartThread(_), Some(id)) => {
                pool.submit_side.blocked.starts_thread(id, pool.deferred)
            }
            (Step::StartThreadForQueue(_), _) => {}
            _ => self.leave(pool),
        }
    }

    fn waiter(&mut self, waker: Option<Waker>) -> Waiter {
        match waker {
            Some(waker) => Waiter::Future(waker),
            None => Waiter::Thread(Arc::clone(self.parker.get_or_insert_with(current_parker))),
        }
    }

    fn wait(&mut self, pool: &mut Locked<'_>, waiter: Waiter) {
        // Several submitters fill the queue by turns, and their spinning would take the workers' CPUs.
        self.waits_for_batch &= !pool.submit_side.blocked.has_other_than(self.id);
        let wants = Wants {
            lane: self.request.lane,
            priority: self.request.priority,
            may_start_thread: self.failed_start.is_none(),
            // Half of a very short queue is no batch.
            waits_for_batch: self.waits_for_batch && pool.submit_side.settings.capacity() > 3,
            is_thread: matches!(waiter, Waiter::Thread(_)),
        };
        let is_runnable = pool.worker_side.queue.has_free_turn(wants.lane);
        let blocked = &mut pool.submit_side.blocked;
        let id = *self.id.get_or_insert_with(|| blocked.new_id());
        blocked.wait(id, waiter, wants, is_runnable, pool.deferred);
    }

    fn leave(&mut self, pool: &mut Locked<'_>) {
        if let Some(id) = self.id.take() {
            let queue = &pool.worker_side.queue;
            pool.submit_side.blocked.remove(id, |lane| queue.has_free_turn(lane), pool.deferred);
            pool.events.room = true;
        }
    }
}

impl Drop for PendingSubmit<'_> {
    fn drop(&mut self) {
        if self.id.is_some() {
            self.scheduler.lock(|pool| self.leave(pool));
        }
    }
}
