//! What each of the pool's threads does: take a job, run it, finish it, and wait when there is none.
//!
//! # Why no wake-up is lost
//!
//! Invariant 1 in `state.rs` says: if a job is startable and a worker sleeps, there is a searcher. The
//! sleepers and the count of searchers are under the submit side's lock. These things could break it:
//!
//! 1. **A job is pushed.** The submitter holds that lock. It makes a sleeper a searcher before it unlocks, and
//!    then wakes it, unless there are enough searchers. One would do: `Workers::should_wake` and
//!    `Permit::push` allow a few. (At the thread limit the job is not startable, so it wakes nobody.)
//! 2. **A worker goes to sleep.** It does so under both locks, in the same step in which it found no
//!    job, or found another searcher. So no push can come between its look and its sleep.
//! 3. **A searcher stops searching**, to run a job or to retire. That is under both locks too, and
//!    `restore_invariants` then makes a new searcher if a job is still ready.
//! 4. **A task ends, and the next job of its lane becomes ready.** This happens under the worker
//!    side alone. If the worker takes a job in the same step, as many jobs are ready as before.
//!    If it does not, it reports the event under both locks before it runs any user code.
//!    The end of a task may also take the pool below the thread limit of `auto_size`. That worker looks
//!    for a job next, as a searcher would. If it must run user code first, it reports the event.
//! 5. **Anything else makes a job startable**: a resume, a higher limit, a delayed job that falls due, a
//!    cancel in a lane. Each is under both locks, so `restore_invariants` makes a searcher. It also starts
//!    threads, if the job has none.
//!
//! A wake-up that comes before the sleep is kept by the worker's `Parker`. A searcher may be slow to
//! look: it may stand by for a moment during a flood, or be running deferred work.
//!
//! No job is left without any thread either. A worker retires only under both locks, when it has just
//! found no startable job or there are too many threads. If that leaves too few threads there are no permits
//! (invariant 2), so the next submit takes the four steps, and starts one. If no thread can be started at
//! all, queued tasks that have a handle fail. The others stay, and as a last resort a thread that waits
//! for the pool to be idle or to end becomes a worker and runs them.

use std::any::Any;
use std::time::Duration;

use super::activity::Recorder;
use super::finish::{Finisher, Then};
use super::flood::{POLL_GAP, Pace, STANDBY};
use super::hooks::Hooks;
use super::state::{Events, Locked, Scheduler, WorkerSide};
use super::stats::State;
use super::workers::{Purpose, Sleeper, WorkerInfo};
use crate::events::event;
use crate::storage::{keep_burst_in_cache, sleep_and_trim_cache};
use crate::sync::{Arc, CpuClock, Parker, Spinner, ThreadExit, Time, drop_guarded, spin_for};
use crate::task::current::{self, Frame, WorkerState};
use crate::task::{Job, Name, Observer, Status};
use crate::wait::current_parker;

/// A thread above the limit of `auto_size` may take no job. It stays for a moment only, since the next
/// trial may want it.
const KEEP_ALIVE_ABOVE_LIMIT: Duration = Duration::from_secs(1);

/// Makes the current thread a worker, until it retires.
pub(super) fn work(scheduler: &Scheduler, info: &WorkerInfo, first_job: Option<Job>) {
    ThreadExit::of_this_thread();
    _ = CpuClock::of_this_thread().map(|clock| info.cpu_clock.set(clock));
    let hooks = scheduler.hooks();
    let tasks = if first_job.is_some() { 1 } else { 0 };
    let state = scheduler.worker_state(tasks, hooks.stack_for_nested_tasks());
    // A thread that the pool did not start is inside it too, until its last hook has returned.
    let inside = current::enter(Frame::Call(scheduler.id(), current::Call::Hook));
    current::as_worker(state, |state| {
        hooks.call(&hooks.on_thread_start);
        let observer = TaskObserver { recorder: Recorder::new(&info.activity), hooks: &hooks };
        let mut worker = WorkerThread::new(scheduler, info, state, &observer);
        keep_burst_in_cache(|| worker.run(first_job));
        worker.drop_values();
    });

    event!(DEBUG, scheduler.label, "a thread retired", thread = info.name);
    hooks.call(&hooks.on_thread_stop);
    drop((hooks, inside));

    // Each thread that retires joins those that have exited, so their handles do not pile up.
    let exited = scheduler.lock(|pool| {
        let workers = &mut pool.submit_side.workers;
        workers.stopped();
        // Nobody joins a thread that is not the pool's, so it must not take others from a waiter.
        if info.purpose == Purpose::LastResort { Vec::new() } else { workers.take_exited() }
    });
    exited.into_iter().for_each(|thread| drop_guarded(thread.join()));
}

/// A worker's own state, which no other thread sees.
struct WorkerThread<'a> {
    scheduler: &'a Scheduler,
    info: &'a WorkerInfo,
    state: &'a WorkerState,
    observer: &'a TaskObserver<'a>,
    parker: Arc<Parker>,
    sleeper: Arc<Sleeper>,
    spinner: Spinner,
    pace: Pace,
    /// It had `WorkerLocal` values when it retired.
    has_values: bool,
}

/// The state of a worker while it has no task.
struct Idle {
    /// When it first went to sleep. Its keep-alive counts from then.
    since: Option<Time>,
    may_spin: bool,
    last_wait: Option<Wait>,
}

enum Wait {
    /// It spun or stood by.
    Watched,
    Slept,
}

/// What a worker with no task does next.
enum Next {
    Run(Job),
    /// As a searcher, spin until the queue's tail has moved on from here.
    Spin(u64),
    /// As a searcher, sleep while this many other workers keep up with a flood.
    StandBy(usize),
    Sleep(Time),
    Retire,
}

impl<'a> WorkerThread<'a> {
    fn new(
        scheduler: &'a Scheduler,
        info: &'a WorkerInfo,
        state: &'a WorkerState,
        observer: &'a TaskObserver<'a>,
    ) -> Self {
        let parker = current_parker();
        Self {
            scheduler,
            info,
            state,
            observer,
            sleeper: Sleeper::new(Arc::clone(&parker)),
            parker,
            spinner: Spinner::skipping_first(),
            pace: Pace::default(),
            has_values: false,
        }
    }

    /// The worker's loop.
    fn run(&mut self, first_job: Option<Job>) {
        let mut finisher = Finisher::new(self.scheduler, self.state, Some(&self.observer.recorder));
        let mut next_job = first_job;
        while let Some(job) = next_job.or_else(|| self.wait_for_job()) {
            let finished = job.run_observed(self.observer);
            self.pace.count_task();
            let then = if self.pace.is_flood() { Then::TakeIfCheap } else { Then::Take };
            next_job = finisher.finish(finished, then);
        }
    }

    /// Call it when it has retired. Only after this may another thread start in its place.
    fn drop_values(&self) {
        self.state.drop_locals();
        if self.has_values || self.state.is_busy.get() {
            self.scheduler.lock(|pool| {
                self.become_free(pool);
                pool.submit_side.workers.dropping_values -= usize::from(self.has_values);
                (pool.events.room, pool.events.ready) = (true, true);
            });
        }
    }

    /// Call it when it has no task. It may have been busy in a hook.
    fn become_free(&self, pool: &mut Locked<'_>) {
        if self.state.is_busy.replace(false) {
            pool.worker_side.busy -= 1;
            pool.events.room = true;
        }
    }

    /// `None` means that this thread has retired.
    #[inline(never)]
    fn wait_for_job(&mut self) -> Option<Job> {
        // Outside a flood, someone is probably waiting for each task's result, so it looks at once.
        let gap = if self.pace.end_row() { POLL_GAP } else { Duration::ZERO };
        if !gap.is_zero() {
            spin_for(gap);
        }
        let scheduler = self.scheduler;
        let mut idle = Idle { since: None, may_spin: self.spinner.should_spin(), last_wait: None };
        loop {
            match scheduler.lock(|pool| self.look(pool, &mut idle)) {
                Next::Run(job) => {
                    if let Some(since) = idle.since {
                        self.spinner.record_sleep(Time::now().since(since));
                    }
                    return Some(job);
                }
                Next::Spin(pushes) => {
                    idle.may_spin = self.spinner.spin(gap, || scheduler.tail.pushes() != pushes);
                }
                Next::StandBy(others) => self.pace.stand_by(&scheduler.worker_side, others),
                Next::Sleep(deadline) => {
                    self.observer.recorder.record_next_start();
                    sleep_and_trim_cache(&self.parker, deadline);
                }
                Next::Retire => return None,
            }
        }
    }

    /// Chooses what to do, and tells the rest of the pool in the same step.
    fn look(&mut self, pool: &mut Locked<'_>, idle: &mut Idle) -> Next {
        let workers = &mut pool.submit_side.workers;
        match idle.last_wait {
            Some(Wait::Watched) => workers.watching -= 1,
            Some(Wait::Slept) if !self.sleeper.is_listed() => workers.waking -= 1,
            _ => {}
        }
        self.become_free(pool);

        let next = self.choose(pool, idle);
        let workers = &mut pool.submit_side.workers;
        if !matches!(next, Next::Sleep(_)) {
            workers.remove_sleeper(&self.sleeper);
        }
        match next {
            Next::Sleep(_) => {
                workers.add_sleeper(&self.sleeper);
                idle.last_wait = Some(Wait::Slept);
            }
            Next::Spin(_) | Next::StandBy(_) => {
                workers.watching += 1;
                idle.last_wait = Some(Wait::Watched);
            }
            Next::Run(ref job) => {
                pool.events.started_in = job.lane().filter(|_| pool.worker_side.reports_lanes);
                self.state.tasks.set(1);
                self.state.is_busy.set(true);
                pool.worker_side.count_down(&mut pool.events);
            }
            Next::Retire => {
                self.has_values = self.state.locals.borrow().is_some();
                workers.dropping_values += usize::from(self.has_values);
                workers.retire(self.info);
                pool.events.room = true;
            }
        }
        if matches!(next, Next::Run(_) | Next::Retire) {
            // One free thread fewer. A joiner may have left its job to this one.
            pool.worker_side.joiners.wake_ready(pool.deferred);
        }
        next
    }

    fn choose(&mut self, pool: &mut Locked<'_>, idle: &mut Idle) -> Next {
        let may_stay = !pool.worker_side.too_many_threads
            && pool.submit_side.state == State::Running
            && self.info.purpose != Purpose::LastResort;
        // One that has slept until its deadline, or that the limit keeps from any job, does not search.
        let may_search = !self.sleeper.is_listed() && !pool.worker_side.is_at_thread_limit();
        let workers = &pool.submit_side.workers;

        let others = workers.working().saturating_sub(1);
        if may_stay && may_search && self.pace.others_keep_up(others, pool.worker_side.completed) {
            if workers.watching == 0 {
                return Next::StandBy(others);
            }
            // It has not looked at the queue, so it must not retire before it has.
            return Next::Sleep(keep_alive_ends(pool, idle).max(Time::after(STANDBY)));
        }
        if let Some(job) = pool.worker_side.take_job() {
            return Next::Run(job);
        }
        if !may_stay {
            return Next::Retire;
        }
        // One searcher is enough to see the next push.
        if idle.may_spin && may_search && workers.searchers() == 0 {
            return Next::Spin(pool.submit_side.tail.pushes());
        }
        let deadline = keep_alive_ends(pool, idle);
        if deadline.has_passed() { Next::Retire } else { Next::Sleep(deadline) }
    }
}

/// When this worker should retire, if no job comes.
fn keep_alive_ends(pool: &Locked<'_>, idle: &mut Idle) -> Time {
    let since = *idle.since.get_or_insert_with(Time::now);
    let settings = &pool.submit_side.settings;
    // A thread sleeps with no deadline only if it finds the pool within its core. So at most `core`
    // threads do, and a pool that has grown always shrinks again.
    if pool.threads() > pool.thread_limit() {
        since.plus(settings.keep_alive.min(KEEP_ALIVE_ABOVE_LIMIT))
    } else if settings.core_timeout || pool.threads() > settings.core {
        since.plus(settings.keep_alive)
    } else {
        Time::NEVER
    }
}

impl WorkerSide {
    #[inline(always)]
    pub(super) fn take_job(&mut self) -> Option<Job> {
        if self.paused || self.too_many_threads || self.is_at_thread_limit() {
            return None;
        }
        let job = self.queue.pop()?;
        if self.busy >= self.thread_limit {
            self.extra_starts -= 1;
        }
        self.running += 1;
        self.busy += 1;
        Some(job)
    }

    /// Call it when a job was taken or has ended. A blocked submitter may be waiting for that.
    #[inline]
    pub(super) fn count_down(&mut self, events: &mut Events) {
        if self.countdown > 0 {
            self.countdown -= 1;
            events.room |= self.countdown == 0;
        }
    }

    /// Counts a panic. It returns whether the task ran.
    #[inline]
    pub(super) fn count_status(&mut self, status: Status) -> bool {
        if status == Status::Panicked {
            self.totals.panicked += 1;
        }
        status != Status::Skipped
    }
}

/// Shows each task in the snapshot, and calls the user's hooks round it.
struct TaskObserver<'a> {
    recorder: Recorder<'a>,
    hooks: &'a Hooks,
}

impl Observer for TaskObserver<'_> {
    #[inline]
    fn before(&self, name: Option<&Name>) {
        self.recorder.begin(name);
        self.hooks.before(name);
    }

    fn panicked(&self, payload: &(dyn Any + Send)) {
        self.hooks.panicked(payload);
    }

    #[inline]
    fn after(&self, name: Option<&Name>, panicked: bool) {
        self.hooks.after(name, panicked);
        self.recorder.end();
    }
}
