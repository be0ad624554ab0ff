//! What a task's handle asks of the pool: to remove the task, or to let a waiting worker run it.
//!
//! If workers only slept while they waited for their subtasks, all of them might, with no thread
//! left to run those subtasks. So a worker takes the job that it waits for out of the queue, and
//! runs it on top of its own stack.

use super::state::{Locked, Scheduler};
use super::threads::FirstJob;
use super::worker::{Then, finish};
use super::workers::{Purpose, WorkerInfo};
use crate::error::JoinErrorKind;
use crate::events::outside_spans;
use crate::queue::Found;
use crate::sync::{Arc, Mutex, drop_guarded, thread};
use crate::task::current::{self, Frame, WorkerState};
use crate::task::{
    CancelOutcome, Help, Job, Joiner, Lane, Owner, OwnerId, Task, WaitInHook, WaitingFor,
};
use crate::wait::Deferred;

/// How much of a fresh stack nested tasks may use. It takes memory only as it is used.
const FRESH_STACK: usize = 16 << 20;

impl Owner for Scheduler {
    fn remove(
        &self,
        task: &Task,
        reason: JoinErrorKind,
        deferred: &mut Deferred,
    ) -> Option<CancelOutcome> {
        self.lock_deferring(deferred, |pool| {
            if !task.abort(reason, pool.deferred) {
                return None;
            }
            pool.worker_side.totals.count_removed(reason);
            // If it is not in the queue, a worker has just taken it, and will find it claimed.
            if let Some(job) = pool.worker_side.queue.remove(task) {
                pool.job_removed(&job);
                pool.worker_side.check_idle(&mut pool.events);
                job.drop_aborted(pool.deferred);
            }
            Some(CancelOutcome::Removed)
        })
    }

    fn help(&self, task: &Task, joiner: &Joiner) -> Help {
        let Some(me) = current::worker_of(self.id()) else { return Help::NotThisThread };
        // Here the task might hide a quicker one. But a worker in a hook counts as free itself, so it
        // cannot leave the task to "a free thread".
        let prefers_other_thread = joiner.waiting_for != WaitingFor::ThisTask && me.tasks.get() > 0;
        match self.lock(|pool| take_for_joiner(pool, task, joiner, prefers_other_thread)) {
            JoinStep::StartThread(info) => {
                // If the start fails, `has_start_failed` is true when the joiner asks again.
                _ = self.start_thread(&info, &mut |_| FirstJob::NotAccepted);
                Help::Progress
            }
            JoinStep::Run(job) => {
                let _in_hook = WaitInHook::begin(&me);
                me.tasks.set(me.tasks.get() + 1);
                // A low limit that is only a guess must not cost a task a thread for each of its joins.
                let is_first_level = me.tasks.get() <= 2;
                if me.stack_limit.is_reached()
                    && !(is_first_level && self.hooks().is_stack_size_unknown())
                {
                    run_on_fresh_stack(self, &me, job);
                } else {
                    run_nested(self, &me, job);
                }
                Help::Progress
            }
            JoinStep::Later(lane) => {
                let holds_every_turn =
                    |lane: Lane| current::count(Frame::Lane(lane)) >= lane.width();
                assert!(
                    joiner.waiting_for == WaitingFor::AnotherPool
                        || !lane.is_some_and(holds_every_turn),
                    "a task cannot wait for a later task that has its own key"
                );
                if lane.is_some() { Help::WaitsInLane } else { Help::Later }
            }
            JoinStep::Elsewhere => Help::Taken,
        }
    }

    fn count_wait_in_hook(&self, begins: bool) {
        Deferred::after(|deferred| {
            let mut side = self.worker_side.lock();
            if begins {
                side.waiting_in_hook += 1;
                side.joiners.wake_all(deferred);
            } else {
                side.waiting_in_hook -= 1;
            }
        });
    }

    fn workers_to_wait_for(&self) -> Option<usize> {
        self.lock(|pool| {
            // A thread that is being started counts. One that the pool only lacks may never come.
            let goes_on = (pool.worker_side.startable() > 0 && free_usable_threads(pool) > 0)
                || pool.submit_side.workers.is_starting_with_job()
                || pool.submit_side.blocked.has_woken_thread();
            (!goes_on).then(|| pool.worker_side.busy() + pool.worker_side.waiting_in_hook)
        })
    }
}

enum JoinStep {
    /// A new thread is reserved, and the joiner must start it.
    StartThread(Arc<WorkerInfo>),
    Run(Job),
    /// The worker is woken when it should ask again. If the task waits for a lane, this is that lane.
    Later(Option<Lane>),
    /// Another thread has the job.
    Elsewhere,
}

/// The threads, without those that wait in a hook. Such a thread may be waiting for the joiner.
fn usable_threads(pool: &Locked<'_>) -> usize {
    pool.threads().saturating_sub(pool.worker_side.waiting_in_hook)
}

/// How many threads will come for a job, even if the joiner does nothing.
fn free_usable_threads(pool: &Locked<'_>) -> usize {
    let free = usable_threads(pool).min(pool.thread_limit()).saturating_sub(pool.taken_threads());
    // `free_threads` may leave out the threads in `on_idle`. Those may be the threads that wait, so do not
    // subtract both. If they are different threads, the joiner waits until `on_idle` has returned.
    free.min(pool.free_threads())
}

/// Whether a ready job lacks a thread, and the limits allow one more.
fn can_use_new_thread(pool: &Locked<'_>) -> bool {
    pool.worker_side.startable() > free_usable_threads(pool)
        && usable_threads(pool) < pool.thread_limit()
        && pool.threads() < pool.submit_side.settings.max
}

/// Whether a thread has failed to start since the joiner first asked. Then it counts on no new thread.
///
/// A failed start wakes the joiners. If they tried again each time, they would never sleep.
fn has_start_failed(pool: &Locked<'_>, joiner: &Joiner) -> bool {
    let failed_starts = pool.submit_side.workers.failed_starts();
    *joiner.failed_starts_before.get_or_init(|| failed_starts) != failed_starts
}

/// The joiner sleeps on `Later`. So whatever ends one of the reasons for that must wake `joiners`.
/// Only under the limit of `auto_size` may that wait until the limit rises, as it does for any queued job.
fn take_for_joiner(
    pool: &mut Locked<'_>,
    task: &Task,
    joiner: &Joiner,
    prefers_other_thread: bool,
) -> JoinStep {
    let wants_new_thread = prefers_other_thread && !has_start_failed(pool, joiner);
    if wants_new_thread && can_use_new_thread(pool) {
        return JoinStep::StartThread(pool.reserve_thread(Purpose::Queue));
    }
    // Under the limit of `auto_size` another thread can start, even if that takes a while.
    let is_held_by_limit = wants_new_thread && pool.is_held_by_thread_limit();
    if is_held_by_limit {
        pool.start_beyond_limit(task);
    }
    let leaves_it_to_others =
        is_held_by_limit || (prefers_other_thread && free_usable_threads(pool) > 0);
    let is_delayed = task.owner() == OwnerId::timer_of(pool.scheduler.id());
    let side = &mut *pool.worker_side;
    let lane = if side.paused || leaves_it_to_others || is_delayed {
        None
    } else {
        match side.queue.pop_for(task) {
            Found::Ready(job) => {
                side.running += 1;
                side.nested += 1;
                pool.events.room = true;
                pool.events.started_in = job.lane();
                return JoinStep::Run(job);
            }
            Found::WaitingIn(lane) => Some(lane),
            // It comes to the queue after all if its new thread never begins.
            Found::Absent if pool.submit_side.workers.is_first_job(task) => None,
            Found::Absent => return JoinStep::Elsewhere,
        }
    };
    side.joiners.insert_current_thread();
    JoinStep::Later(lane)
}

fn run_nested(scheduler: &Scheduler, me: &WorkerState, job: Job) {
    outside_spans(|| {
        let finished = job.run_observed(scheduler);
        finish(scheduler, me, finished, Then::ReturnToParent, None, &mut Deferred::default());
    });
}

/// Runs a nested job on a temporary thread, which stands in for this worker while the worker waits.
#[cold]
fn run_on_fresh_stack(scheduler: &Scheduler, me: &WorkerState, job: Job) {
    // Shared, so that the job is still here if no thread can be started.
    let job = Arc::new(Mutex::new(Some(job)));
    let stand_in = {
        let (scheduler, job) = (scheduler.share(), Arc::clone(&job));
        let (tasks, frames) = (me.tasks.get(), current::frames());
        move || {
            let state = scheduler.worker_state(tasks, FRESH_STACK);
            current::set_home(scheduler.id());
            let hooks = scheduler.hooks();
            current::as_worker(state, |me| {
                let held: Vec<_> = frames.into_iter().map(current::enter).collect();
                let job = job.lock().take();
                hooks.call(&hooks.on_thread_start);
                job.into_iter().for_each(|job| run_nested(&scheduler, me, job));
                held.into_iter().rev().for_each(drop);
            });
            // As on a worker, its `WorkerLocal` values have been dropped by now.
            hooks.call(&hooks.on_thread_stop);
        }
    };
    let builder = thread::Builder::new()
        .name(format!("{}-nested", scheduler.name()))
        .stack_size(FRESH_STACK.saturating_add(scheduler.hooks().stack_for_one_task()));
    if let Ok(thread) = builder.spawn(stand_in) {
        drop_guarded(thread.join());
    }
    let unrun = job.lock().take();
    match unrun {
        // Most of this stack is still free, so going on here is the best that is left.
        Some(job) => run_nested(scheduler, me, job),
        None => me.tasks.set(me.tasks.get() - 1),
    }
}
