//! The scheduler's data, its two locks, and its invariants.
//!
//! # Words
//!
//! - A *task* is the user's work. A *job* is the value that holds it while it is in the pool.
//! - A *lane* is how the scheduler sees a key or a limited group. It has a number of *turns*: for a key,
//!   `max_running_per_key`. Only a job that has a turn may run.
//! - A queued job is *ready* if it needs only a thread. A new task is *runnable* if it would be ready.
//!   A ready job is *startable* unless the pool is paused, or at the thread limit of `auto_size`.
//! - A *slot* is one unit of the queue's capacity. *Room* is a slot, a free thread, or a thread that may
//!   be started.
//!   A delayed job that is due takes no slot, and nor does one from `spawn` in a full pool.
//! - A thread is *busy* while it has a task, runs `on_idle`, or has waited for its pool in other user code.
//!   A thread started for one task is busy too. Any other is *free*: it is idle, or it is starting.
//! - A *flood* is a long run of tiny tasks. See `flood.rs`.
//! - A *blocked* submitter waits for room. It is *overtaken* when a later job is queued beyond the
//!   capacity. `reserve.rs` sees to it that it still gets in.
//!
//! # Two locks
//!
//! A submitter takes the [`SubmitSide`], and pushes to the queue's tail. A worker takes the
//! [`WorkerSide`], and pops from its head. So in a flood the two share no lock.
//!
//! A decision that needs both sides goes through [`Scheduler::lock`]. That takes both
//! locks, runs the decision, and calls [`Locked::restore_invariants`]. So a decision only has to
//! make its own change, and say in [`Events`] what kind of change it was. It need not work out who must
//! be woken. After a change of the settings or the state, it calls [`Locked::wake_everyone`].
//!
//! The order of locks is: the timer's or the sizer's, the submit side, the worker side, then the small
//! locks inside a task, a FIFO or the allocation cache. No user code but the global allocator runs under
//! any of them, and no user value is dropped there. Such work goes in a [`Deferred`], which runs after
//! the unlock.
//!
//! # Invariants
//!
//! 1. **No wake-up is lost.** If a job is startable and a worker sleeps, there is a *searcher*: a worker
//!    with no task that will look at the queue before it sleeps. `worker.rs` has the argument.
//! 2. **Permits are safe.** Each *permit* lets a submitter queue one job without looking at the worker
//!    side. There are never more permits than free slots, and none if a submit should start a thread.
//!    Nothing that a worker does takes such a slot, so a permit is valid until `lock` counts again.
//! 3. **No submitter waits beside room.** If the first blocked submitter could go on, room is
//!    reserved for it and it has been woken. Otherwise the workers will report their progress.
//! 4. **An ending pool does end.** Once it has no task and no thread, exactly one thread moves it to
//!    `Tidying`, and that thread runs `on_terminated`.
//!
//! # States
//!
//! ```text
//! Running --shutdown, or dropped and idle--> Shutdown --no task, no thread--> Tidying --> Terminated
//!    |                                          |                               ^
//!    +--------------shutdown_now----------------+--> Stop ----------------------+
//! ```
//!
//! A pool that was dropped or closed stays `Running` until it is idle, but only for its own threads. From
//! `Shutdown` on, a worker that finds no job retires.

use std::mem;

use super::blocked::BlockedSubmitters;
use super::hooks::Hooks;
use super::joiners::Joiners;
use super::room::{Limits, Room};
use super::stats::{State, Stats};
use super::workers::{Purpose, Workers};
use crate::error::{JoinError, Refusal};
use crate::queue::{self, JobQueue, QueueTail, TailReader};
use crate::settings::Settings;
use crate::sync::{Arc, CachePadded, Mutex, MutexGuard, Parker, Weak};
use crate::task::current::{self, Call, Frame, WorkerState};
use crate::task::{Job, Lane, OwnerId, PoolId, Priority, Registration, Signal, StackLimit};
use crate::wait::{Deferred, Stage, WaitList, current_parker};

/// The most jobs that may lie unsorted in the queue's inbox. Sorting them holds a lock.
const MAX_INBOX: u32 = 4096;

pub(crate) struct Scheduler {
    pub(super) submit_side: CachePadded<Mutex<SubmitSide>>,
    pub(super) worker_side: CachePadded<Mutex<WorkerSide>>,
    /// Lets a searcher spin on the queue's tail with no lock.
    pub(super) tail: TailReader,
    /// Raised by `shutdown_now`. Every task on one of the workers listens to it.
    pub(super) stop: Arc<Signal>,
    /// Held while ended threads are joined, so that a second waiter also waits for them.
    pub(super) joining: Mutex<()>,
    /// What `tracing` events call the pool. A pool that the crate uses itself has none, and emits none.
    pub(super) label: Option<String>,
    id: PoolId,
    name: String,
    me: Weak<Self>,
    _registration: Registration,
}

/// The fields are laid out in this order, so that a submit touches as few cache lines as it can.
#[repr(C)]
pub(super) struct SubmitSide {
    /// Whether a job that is pushed now should wake a worker.
    pub(super) should_wake: bool,
    /// How many of the permits may go to jobs that the queue must sort.
    pub(super) inbox_permits: u32,
    pub(super) permits: usize,
    pub(super) tail: QueueTail,
    pub(super) workers: Workers,
    pub(super) blocked: BlockedSubmitters,
    pub(super) settings: Settings,
    /// These three serve `auto_size` and `max_wait`. See `limits.rs`.
    pub(super) limits: Limits,
    pub(super) load_watcher: Option<Arc<Parker>>,
    /// A submit has found the pool full, for lack of threads, since the load was last read.
    pub(super) was_full: bool,
    pub(super) state: State,
    /// It was dropped or closed. Only its own threads may submit, and it shuts down once it is idle.
    pub(super) is_closing: bool,
    /// Dropping the `Pool` began its end. The error of a refusal says so, since that is often a mistake.
    pub(super) was_dropped: bool,
    /// Threads that serve the pool and run no task, such as the timer's.
    pub(super) helpers: usize,
    pub(super) sleeping_helpers: WaitList,
    /// No task and no worker is left, so the helpers should end.
    pub(super) helpers_may_end: bool,
    /// Emptied at termination, since a hook often holds a handle to its own pool.
    pub(super) hooks: Arc<Hooks>,
}

/// The fields are laid out in this order, so that a task touches as few cache lines as it can.
#[repr(C)]
pub(super) struct WorkerSide {
    /// Jobs that were taken from the queue and have not ended.
    pub(super) running: usize,
    pub(super) completed: u64,
    /// Goes down when a worker ends a task, or takes one after a wait. When it gets to zero, that
    /// worker reports [`Events::room`]. While it is zero, nobody does.
    pub(super) countdown: usize,
    /// The threads that are not free. One that joins a task may have several of the running jobs.
    pub(super) busy: usize,
    /// A copy of [`Limits::threads`].
    pub(super) thread_limit: usize,
    pub(super) paused: bool,
    /// There are more threads than the maximum, so a worker must retire and not take a job.
    pub(super) too_many_threads: bool,
    /// Someone needs to know when the pool goes idle.
    pub(super) reports_idle: bool,
    /// A blocked submitter has a lane, and needs to know what happens in lanes.
    pub(super) reports_lanes: bool,
    pub(super) has_idle_hook: bool,
    pub(super) queue: JobQueue,
    /// How many jobs may start beyond the thread limit. See [`Locked::start_beyond_limit`].
    pub(super) extra_starts: usize,
    /// Jobs that the timer holds and that must run. The pool is not idle until they have.
    pub(super) expected: usize,
    /// How many times the pool has gone idle.
    pub(super) times_idle: u64,
    /// Only its totals are kept here. The other fields are filled in when it is read.
    pub(super) totals: Stats,
    pub(super) joiners: Joiners,
    /// Those who wait for the pool to be idle or terminated.
    pub(super) pool_waiters: WaitList,
    pub(super) waiting_inside: WaitingInside,
}

/// The calls of `wait_idle` from inside the pool, added up. See `wait.rs`.
#[derive(Clone, Copy, Default)]
pub(super) struct WaitingInside {
    pub(super) calls: usize,
    pub(super) workers: usize,
    pub(super) tasks: usize,
    /// Counts up each time that every running task is in `wait_idle`. That ends all those waits.
    pub(super) times_alone: u64,
}

/// What has happened, for [`Locked::restore_invariants`] to act on.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Events {
    /// A thread or a slot may have become free.
    pub(super) room: bool,
    /// A ready job may lack a thread, and no submitter is starting one for it.
    pub(super) ready: bool,
    /// The last outstanding task has ended.
    pub(super) idle: bool,
    /// A task of this lane has started or ended, which a blocked submitter may be waiting for.
    pub(super) started_in: Option<Lane>,
    pub(super) ended_in: Option<Lane>,
}

/// Holds both locks.
pub(super) struct Locked<'a> {
    pub(super) scheduler: &'a Scheduler,
    pub(super) submit_side: MutexGuard<'a, SubmitSide>,
    pub(super) worker_side: MutexGuard<'a, WorkerSide>,
    pub(super) events: Events,
    pub(super) deferred: &'a mut Deferred,
}

impl Scheduler {
    /// The settings must be valid.
    pub(crate) fn new(name: String, settings: Settings, hooks: Hooks) -> Arc<Self> {
        let (tail, mut queue) = queue::new();
        queue.set_key_width(settings.max_running_per_key);
        let id = PoolId::unique();
        Arc::new_cyclic(|me: &Weak<Self>| Self {
            tail: tail.reader(),
            label: hooks.label.clone(),
            worker_side: Mutex::new(WorkerSide::new(queue, hooks.on_idle.is_some())).into(),
            submit_side: Mutex::new(SubmitSide::new(tail, settings, hooks)).into(),
            stop: Arc::default(),
            joining: Mutex::new(()),
            id,
            name,
            me: me.clone(),
            _registration: Registration::new(OwnerId::queue_of(id), me.clone()),
        })
    }

    #[inline]
    pub(crate) fn id(&self) -> PoolId {
        self.id
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn share(&self) -> Arc<Self> {
        self.me.upgrade().expect("a scheduler is only ever borrowed from its Arc")
    }

    pub(crate) fn hooks(&self) -> Arc<Hooks> {
        Arc::clone(&self.submit_side.lock().hooks)
    }

    /// The state of the current thread as a worker, which has `tasks` running tasks already.
    pub(super) fn worker_state(&self, tasks: usize, stack_for_nested_tasks: usize) -> WorkerState {
        WorkerState {
            pool: self.id,
            owner: self.share(),
            stop: Arc::clone(&self.stop),
            tasks: tasks.into(),
            is_busy: (tasks > 0).into(),
            stack_limit: StackLimit::from_here(stack_for_nested_tasks),
            locals: Default::default(),
        }
    }

    /// Runs `decide` under both locks, restores the invariants, unlocks, and does the deferred work.
    #[inline]
    pub(super) fn lock<R>(&self, decide: impl FnOnce(&mut Locked<'_>) -> R) -> R {
        let mut deferred = Deferred::default();
        let result = self.lock_deferring(&mut deferred, decide);
        run_after_unlock(deferred);
        result
    }

    /// As [`Self::lock`], but it leaves the deferred work to the caller.
    #[inline]
    pub(super) fn lock_deferring<R>(
        &self,
        deferred: &mut Deferred,
        decide: impl FnOnce(&mut Locked<'_>) -> R,
    ) -> R {
        let mut pool = self.lock_both(deferred);
        let result = decide(&mut pool);
        pool.restore_invariants();
        result
    }

    fn lock_both<'a>(&'a self, deferred: &'a mut Deferred) -> Locked<'a> {
        let (submit_side, worker_side) = (self.submit_side.lock(), self.worker_side.lock());
        let events = Events::default();
        let mut pool = Locked { scheduler: self, submit_side, worker_side, events, deferred };
        pool.worker_side.queue.refresh();
        debug_assert!(pool.are_permits_safe(), "invariant 2");
        pool
    }
}

fn run_after_unlock(mut deferred: Deferred) {
    let has_calls = deferred.has_calls();
    deferred.run();
    if has_calls {
        // The caller may have listed itself as a waiter. If user code has waited too, it may have
        // used up the wake-up. So the caller's next sleep ends at once, and it looks again.
        current_parker().unpark();
    }
}

impl SubmitSide {
    fn new(tail: QueueTail, settings: Settings, hooks: Hooks) -> Self {
        Self {
            should_wake: false,
            permits: 0,
            inbox_permits: 0,
            tail,
            workers: Workers::default(),
            blocked: BlockedSubmitters::default(),
            settings,
            limits: Limits::NONE,
            load_watcher: None,
            was_full: false,
            state: State::Running,
            is_closing: false,
            was_dropped: false,
            helpers: 0,
            sleeping_helpers: WaitList::default(),
            helpers_may_end: false,
            hooks: Arc::new(hooks),
        }
    }

    /// Whether the current thread may submit an independent task.
    pub(super) fn is_accepting(&self, pool: PoolId) -> bool {
        self.state == State::Running && (!self.is_closing || current::is_inside(pool))
    }

    pub(super) fn refusal_at_end(&self) -> Refusal {
        if self.was_dropped { Refusal::Dropped } else { Refusal::Shutdown }
    }

    pub(super) fn is_ending(&self) -> bool {
        self.is_closing || self.state != State::Running
    }
}

impl WorkerSide {
    fn new(queue: JobQueue, has_idle_hook: bool) -> Self {
        Self {
            running: 0,
            completed: 0,
            countdown: 0,
            paused: false,
            too_many_threads: false,
            reports_idle: has_idle_hook,
            reports_lanes: false,
            has_idle_hook,
            queue,
            extra_starts: 0,
            expected: 0,
            busy: 0,
            thread_limit: Limits::NONE.threads,
            times_idle: 0,
            totals: Stats::default(),
            joiners: Joiners::default(),
            pool_waiters: WaitList::default(),
            waiting_inside: WaitingInside::default(),
        }
    }

    /// Whether `auto_size` lets no more threads take a job now.
    #[inline]
    pub(super) fn is_at_thread_limit(&self) -> bool {
        self.busy >= self.thread_limit && self.extra_starts == 0
    }

    /// Jobs that free threads could take now.
    pub(super) fn startable(&self) -> usize {
        let allowed = self.thread_limit.saturating_sub(self.busy).saturating_add(self.extra_starts);
        if self.paused { 0 } else { self.queue.ready().min(allowed) }
    }

    /// A busy thread may be in a hook, and one that joins a task may have several running jobs.
    pub(super) fn threads_with_task(&self) -> usize {
        self.busy.min(self.running)
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.running == 0 && self.queue.len() == 0 && self.expected == 0
    }

    /// Call it when a task has gone, by any way. It may have been the last.
    #[inline]
    pub(super) fn check_idle(&mut self, events: &mut Events) {
        if self.running == 0 && self.queue.len() == 0 {
            self.queue.refresh();
            if self.is_idle() {
                self.times_idle += 1;
                events.idle = self.reports_idle;
            }
        }
    }

    /// Asks the workers to report room after `tasks` more tasks, unless they will do so sooner.
    pub(super) fn report_after(&mut self, tasks: usize) {
        self.countdown = if self.countdown == 0 { tasks } else { self.countdown.min(tasks) };
    }
}

/// # Questions that need both sides
impl Locked<'_> {
    pub(super) fn threads(&self) -> usize {
        self.submit_side.workers.len()
    }

    /// Threads that are idle or starting, and that the limits allow to take a job.
    pub(super) fn free_threads(&self) -> usize {
        self.threads().min(self.thread_limit()).saturating_sub(self.worker_side.busy)
    }

    /// How many more threads may start. One that has retired counts until it has dropped its values.
    pub(super) fn unstarted_threads(&self) -> usize {
        let side = &self.submit_side;
        let max = side.settings.max.saturating_sub(side.workers.dropping_values);
        self.thread_limit().min(max).saturating_sub(self.threads())
    }

    /// The ready jobs that are left once each free thread has taken one.
    pub(super) fn jobs_without_thread(&self) -> usize {
        self.worker_side.startable().saturating_sub(self.free_threads())
    }

    /// The room for new tasks, before any is set aside for blocked submitters.
    pub(super) fn room(&self) -> Room {
        self.room_at(Priority::Low)
    }

    /// As [`Self::room`]. Under `max_wait` a higher priority has more, since fewer jobs are ahead of it.
    pub(super) fn room_at(&self, priority: Priority) -> Room {
        let unstarted = self.unstarted_threads();
        let (free, new) = match (self.worker_side.paused, self.submit_side.settings.capacity()) {
            (false, _) => (self.free_threads(), unstarted),
            // With no queue, a paused pool takes one task for each thread that it will have.
            (true, 0) => (self.free_threads() + unstarted, 0),
            (true, _) => (0, 0),
        };
        let queue = &self.worker_side.queue;
        let room = Room::new(queue.counts(), self.submit_side.settings.capacity(), free, new);
        let ahead = queue.ready_ahead_of(priority).saturating_sub(free);
        Room { slots: room.slots.min(self.submit_side.limits.queue.saturating_sub(ahead)), ..room }
    }

    /// Whether a ready job has no thread, and the pool would rather start one than let it wait.
    pub(super) fn is_short_of_threads(&self) -> bool {
        let settings = &self.submit_side.settings;
        let waiting = self.jobs_without_thread();
        // No submit finds the queue full of jobs that take no slot. So they make a pool grow here, when
        // there are more of them than would fit in the queue.
        let some_have_no_slot = self.worker_side.queue.counts().ready_without_slot > 0;
        let overflows = some_have_no_slot && waiting > settings.capacity();
        let limit = if overflows { settings.max } else { settings.eager_threads() };
        waiting > 0 && self.threads() < limit && self.unstarted_threads() > 0
    }

    /// Whether jobs are ready, and there is no thread at all to run them, though one may start.
    pub(super) fn has_no_thread_for_jobs(&self) -> bool {
        self.threads() == 0 && self.worker_side.startable() > 0 && self.unstarted_threads() > 0
    }

    pub(super) fn is_accepting(&self) -> bool {
        self.submit_side.is_accepting(self.scheduler.id)
    }
}

/// # Changes that several files make
impl Locked<'_> {
    /// Queues a job that has been accepted.
    pub(super) fn enqueue(&mut self, job: Job) {
        if job.is_aborted() {
            // It was cancelled on its way here, when there was nothing to remove.
            self.deferred.drop_later(job);
        } else {
            self.submit_side.tail.push(job);
            self.worker_side.queue.refresh();
        }
    }

    /// Queues a job that has a due time, whatever the limits.
    pub(super) fn enqueue_without_slot(&mut self, job: Job) {
        // It delays a blocked submitter only if that needs a thread, and not a slot.
        if self.worker_side.queue.counts().ready_with_slot() == 0 {
            self.submit_side.blocked.record_overtaking();
        }
        self.submit_side.blocked.record_overtaking_in(job.lane());
        self.enqueue(job);
        self.events.ready = true;
    }

    /// Call it for a job that has left the queue and will not run.
    pub(super) fn job_removed(&mut self, job: &Job) {
        self.events.room = true;
        if let Some(lane) = job.lane() {
            self.events.ready = true;
            self.worker_side.joiners.wake_in(lane, None, self.deferred);
            self.lane_has_changed(lane);
        }
    }

    /// Ends a job unrun, and counts it. It must not be in the queue.
    pub(super) fn discard(&mut self, job: Job, error: impl Into<JoinError>) {
        if job.fail(error.into(), self.deferred) {
            self.worker_side.totals.discarded += 1;
        }
        self.deferred.drop_later(job);
    }

    /// Starts up to `limit` threads after the unlock, for as long as ready jobs lack them.
    pub(super) fn start_threads_later(&mut self, limit: usize) {
        let scheduler = self.scheduler.share();
        let start = move || scheduler.start_threads(limit, Purpose::Queue);
        self.deferred.call(Stage::StartThreads, start);
    }

    /// The settings or the state have changed, so everyone who waits looks again.
    pub(super) fn wake_everyone(&mut self) {
        self.submit_side.workers.wake_all(self.deferred);
        self.submit_side.blocked.wake_all(self.deferred);
        self.worker_side.joiners.wake_all(self.deferred);
        self.worker_side.pool_waiters.wake_all(self.deferred);
        self.events.room = true;
    }
}

/// # Restoring the invariants
impl Locked<'_> {
    fn restore_invariants(mut self) {
        if self.events != Events::default() {
            self.report_events();
        }
        self.wake_searchers();
        if !self.submit_side.blocked.is_empty() {
            // Invariant 3, in `reserve.rs`.
            self.serve_blocked_submitters();
        }
        self.wake_load_watcher();
        self.count_permits();
        if self.submit_side.is_ending() {
            self.advance_to_termination();
        }

        // Copies, so that a submit reads one cache line, and a worker need not take the submit side.
        let (submit_side, side) = (&mut *self.submit_side, &mut *self.worker_side);
        submit_side.should_wake = submit_side.workers.should_wake() && !side.is_at_thread_limit();
        side.too_many_threads = submit_side.workers.len() > submit_side.settings.max;
        side.reports_lanes = submit_side.blocked.has_lanes();
        side.reports_idle =
            side.has_idle_hook || submit_side.is_closing || !side.pool_waiters.is_empty();

        if cfg!(debug_assertions) {
            self.check_invariants();
        }
    }

    fn report_events(&mut self) {
        let Events { room, ready, idle, started_in, ended_in } = self.events;
        for lane in [started_in, ended_in].into_iter().flatten() {
            self.lane_has_changed(lane);
        }
        if ready {
            self.worker_side.joiners.wake_ready(self.deferred);
            if self.is_short_of_threads() {
                self.start_threads_later(usize::MAX);
            }
        }
        if idle || ((room || ready) && self.worker_side.waiting_inside.calls > 0) {
            self.worker_side.pool_waiters.wake_all(self.deferred);
        }
        if idle && self.worker_side.has_idle_hook {
            let hooks = Arc::clone(&self.submit_side.hooks);
            self.deferred.call(Stage::Hook, move || hooks.call(&hooks.on_idle));
        }
    }

    /// Invariant 1.
    fn wake_searchers(&mut self) {
        let workers = &mut self.submit_side.workers;
        while workers.should_wake()
            && workers.waking < self.worker_side.startable()
            && let Some(parker) = workers.promote_sleeper()
        {
            self.deferred.unpark(parker);
        }
    }

    /// Invariant 2.
    fn count_permits(&mut self) {
        let side = &self.submit_side;
        let only_queues = !side.is_ending()
            && !self.worker_side.paused
            && !self.has_load_watcher()
            && side.workers.len() >= side.settings.eager_threads().min(side.limits.threads);
        let slots = if only_queues { self.room().after(self.kept_room()).slots } else { 0 };
        // A job with no slot that becomes ready takes a free thread from a job that then needs a slot.
        let counts = self.worker_side.queue.counts();
        let slots = slots.saturating_sub(counts.waiting_without_slot.min(self.free_threads()));
        // Any job that becomes ready counts for `max_wait`.
        let in_time = side.limits.queue.saturating_sub(self.backlog() + counts.waiting);
        let permits = slots.min(in_time);
        // With a permit, a job could overtake a blocked submitter of its own lane, or pass the lane's limit.
        let checks_lanes = side.blocked.has_lanes() || side.settings.lane_limit().is_some();
        let inbox_permits = if checks_lanes { 0 } else { MAX_INBOX };
        (self.submit_side.permits, self.submit_side.inbox_permits) = (permits, inbox_permits);
    }

    /// Invariant 4. It takes an ending pool as far as it can go now.
    fn advance_to_termination(&mut self) {
        if !self.worker_side.is_idle() {
            return;
        }
        if self.submit_side.state == State::Running {
            self.submit_side.state = State::Shutdown;
            self.wake_everyone();
        }
        let side = &mut *self.submit_side;
        if !side.workers.are_all_gone() {
            return;
        }
        side.helpers_may_end = true;
        side.sleeping_helpers.wake_all(self.deferred);
        if side.helpers > 0 || side.state >= State::Tidying {
            return;
        }
        side.state = State::Tidying;

        // The pool now ends only when this thread goes on. So the user code that is deferred already
        // counts as inside the pool, and cannot wait for the termination.
        let (scheduler, mut earlier) = (self.scheduler.share(), mem::take(self.deferred));
        self.deferred.call(Stage::Hook, move || {
            let _inside = current::enter(Frame::Call(scheduler.id, Call::Hook));
            earlier.run();
            scheduler.terminate();
        });
    }

    /// It is checked before a decision, since submitters and workers have gone on since the last count.
    fn are_permits_safe(&self) -> bool {
        self.submit_side.permits <= self.room().slots
    }

    fn check_invariants(&self) {
        let (side, workers) = (&self.submit_side, &self.submit_side.workers);
        let is_over = self.worker_side.is_idle() && workers.are_all_gone() && side.helpers == 0;
        let could_miss_a_job = workers.searchers() == 0 && workers.should_wake();
        debug_assert!(!could_miss_a_job || self.worker_side.startable() == 0, "invariant 1");
        debug_assert!(self.are_blocked_submitters_served(), "invariant 3");
        debug_assert!(
            !(side.is_ending() && is_over) || side.state >= State::Tidying,
            "invariant 4"
        );
    }
}
