//! What a task's handle asks of the pool: to remove the task, or to let a waiting worker run it.
//!
//! If workers only slept while they waited for their subtasks, all of them might, with no thread
//! left to run those subtasks. So a worker takes the job that it waits for out of the queue, and
//! runs it on top of its own stack.

use super::finish::{Finisher, Then};
use super::state::{Locked, Scheduler};
use super::threads::FirstJob;
use super::workers::{Purpose, WorkerInfo};
use crate::error::JoinErrorKind;
use crate::events::outside_spans;
use crate::sync::{Arc, Mutex, drop_guarded, thread};
use crate::task::current::{self, Frame, WorkerState};
use crate::task::{CancelOutcome, Help, Job, Joiner, Owner, OwnerId, Task, WaitingFor};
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
                pool.deferred.drop_later(job);
            }
            Some(CancelOutcome::Removed)
        })
    }

    fn help(&self, task: &Task, joiner: &Joiner) -> Help {
        let Some(me) = current::worker_of(self.id()) else { return Help::NotThisThread };
        me.become_busy();
        match self.lock(|pool| take_for_joiner(pool, task, joiner)) {
            JoinStep::StartThread(info) => {
                // If the start fails, `has_start_failed` is true when the joiner asks again.
                _ = self.start_thread(&info, &mut |_| FirstJob::NotAccepted);
                Help::Progress
            }
            JoinStep::Run(job) => {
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
            JoinStep::Later => Help::Later,
            JoinStep::NoTurn => {
                assert!(
                    joiner.waiting_for == WaitingFor::AnotherPool,
                    "a task cannot wait for a later task that has its own key"
                );
                Help::Later
            }
            JoinStep::Elsewhere => Help::Taken,
        }
    }

    fn add_busy_worker(&self) {
        self.lock(|pool| {
            pool.worker_side.busy += 1;
            pool.events.ready = true;
        });
    }

    fn workers_to_wait_for(&self) -> Option<usize> {
        self.lock(|pool| {
            // A thread that is being started counts. One that the pool only lacks may never come.
            let goes_on = (pool.worker_side.startable() > 0 && pool.free_threads() > 0)
                || pool.submit_side.blocked.has_woken_thread();
            (!goes_on).then_some(pool.worker_side.busy)
        })
    }
}

enum JoinStep {
    /// A new thread is reserved, and the joiner must start it.
    StartThread(Arc<WorkerInfo>),
    Run(Job),
    /// The worker is woken when it should ask again.
    Later,
    /// As `Later`, but the task waits for a lane, and the joiner itself has all of its turns.
    NoTurn,
    /// Another thread has the job.
    Elsewhere,
}

/// Whether a thread has failed to start since the joiner first asked. Then it counts on no new thread.
///
/// A failed start wakes the joiners. If they tried again each time, they would never sleep.
fn has_start_failed(pool: &Locked<'_>, joiner: &Joiner) -> bool {
    let failed_starts = pool.submit_side.workers.failed_starts;
    *joiner.failed_starts_before.get_or_init(|| failed_starts) != failed_starts
}

/// The joiner sleeps on `Later`. So whatever ends one of the reasons for that must wake it.
/// Only under the limit of `auto_size` may that wait until the limit rises, as it does for any queued job.
fn take_for_joiner(pool: &mut Locked<'_>, task: &Task, joiner: &Joiner) -> JoinStep {
    if task.owner() == OwnerId::timer_of(pool.scheduler.id()) {
        // The task wakes its waiters when it falls due.
        return JoinStep::Later;
    }
    let needs_this_task = joiner.waiting_for == WaitingFor::ThisTask;
    let side = &mut *pool.worker_side;
    if let Some(lane) = side.queue.waits_in(task) {
        let (held, width) = (current::count(Frame::Lane(lane)), side.queue.width(lane));
        // Every task of a key that has a turn might be in such a join. With one turn, they must not overlap.
        if needs_this_task && held > 0 && width > 1 && lane.own_width().is_none() {
            side.queue.lend_turn(lane);
        } else {
            side.joiners.wait_in(lane, needs_this_task.then_some(task), pool.deferred);
            return if held >= width { JoinStep::NoTurn } else { JoinStep::Later };
        }
    }

    // A joiner that could use another result prefers another thread, since this task may be the slowest.
    let wants_new_thread = !needs_this_task && !has_start_failed(pool, joiner);
    if wants_new_thread && pool.jobs_without_thread() > 0 && pool.unstarted_threads() > 0 {
        return JoinStep::StartThread(pool.reserve_thread(Purpose::Queue));
    }
    // Under the limit of `auto_size` another thread can start, even if that takes a while.
    let is_held_by_limit = wants_new_thread && pool.is_held_by_thread_limit();
    if is_held_by_limit {
        pool.start_beyond_limit(task);
    }
    let leaves_it_to_others = is_held_by_limit || (!needs_this_task && pool.free_threads() > 0);

    let side = &mut *pool.worker_side;
    if !side.paused && !leaves_it_to_others {
        if let Some(job) = side.queue.pop_for(task) {
            job.lane().inspect(|&lane| side.joiners.stop_waiting_in(lane, task, pool.deferred));
            side.running += 1;
            pool.events.room = true;
            pool.events.started_in = job.lane();
            return JoinStep::Run(job);
        }
        // A first job comes to the queue after all if its new thread never begins.
        if !pool.submit_side.workers.is_first_job(task) {
            return JoinStep::Elsewhere;
        }
    }
    side.joiners.wait_for_change();
    JoinStep::Later
}

fn run_nested(scheduler: &Scheduler, me: &WorkerState, job: Job) {
    outside_spans(|| {
        let finished = job.run_observed(&*scheduler.hooks());
        Finisher::new(scheduler, me, None).finish(finished, Then::ReturnToParent);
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
                me.drop_locals();
                held.into_iter().rev().for_each(drop);
            });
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
