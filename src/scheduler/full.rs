//! What the policies do with a task that finds the pool full. Step 4 in `submit.rs` chooses among them.

use super::hooks::Hooks;
use super::state::{Locked, Scheduler};
use crate::error::JoinErrorKind;
use crate::settings::FullHandler;
use crate::sync::drop_guarded;
use crate::task::current::{self, Call, Frame};
use crate::task::{Job, OwnerId};
use crate::wait::Deferred;

pub(super) fn discard_oldest(pool: &mut Locked<'_>, new: Job) {
    // One key that is over its limit must not push out the tasks of others.
    let full_lane = new.lane().filter(|&lane| pool.is_lane_full(Some(lane)));
    let is_runnable = pool.worker_side.queue.has_free_turn(new.lane());
    if full_lane.is_none()
        && pool.room().after(pool.kept_room()).for_task(is_runnable, false).can_queue()
    {
        // There is room. The task was only kept behind a blocked submitter of its own lane.
        return pool.enqueue(new);
    }
    let spares_ready = !is_runnable && are_slots_full_of_waiting_jobs(pool);
    let queue = &mut pool.worker_side.queue;
    let counts = queue.counts();
    let has_candidates =
        counts.waiting_with_slot() > 0 || (!spares_ready && counts.ready_with_slot() > 0);
    let oldest = match full_lane {
        Some(lane) => queue.evict_from(lane, new.priority()),
        None if spares_ready => queue.evict_waiting(new.priority()),
        None => queue.evict(new.priority()),
    };
    match oldest {
        Some(oldest) => {
            pool.job_removed(&oldest);
            pool.discard(oldest, JoinErrorKind::Discarded);
            pool.enqueue(new);
        }
        // No slot is in use: all are kept for blocked submitters, or `max_wait` allows none.
        None if !has_candidates && full_lane.is_none() => {
            pool.submit_side.blocked.record_overtaking();
            pool.enqueue(new);
        }
        // Every queued task has a higher priority.
        None => pool.discard(new, JoinErrorKind::Discarded),
    }
}

/// Whether every slot holds a job that waits for its lane. Evicting a ready job would then free no slot.
fn are_slots_full_of_waiting_jobs(pool: &Locked<'_>) -> bool {
    let counts = pool.worker_side.queue.counts();
    // More ready jobs than the pool ever had threads came in by slots. Passing over them would be slow.
    let has_few_ready = counts.ready_with_slot() <= pool.submit_side.workers.largest();
    // If `max_wait` allows no queue, one job may still wait. A ready job that has no thread is that one.
    let is_ready_job_waiting = !pool.ready_jobs_have_threads();
    let slots = pool.queue_limit().max(usize::from(is_ready_job_waiting));
    counts.waiting_with_slot() >= slots && has_few_ready
}

pub(super) fn run_on_caller(scheduler: &Scheduler, hooks: &Hooks, job: Job) {
    let frame = current::enter(Frame::Call(scheduler.id(), Call::CallerRuns));
    let finished = job.run_observed(hooks);
    drop(frame);
    let mut side = scheduler.worker_side.lock();
    if side.count_status(finished.status) {
        side.totals.ran_on_caller += 1;
    }
    drop(side);
    Deferred::after(|deferred| finished.resolve(deferred));
}

pub(super) fn give_to_handler(scheduler: &Scheduler, handler: FullHandler, job: Job) {
    job.set_owner(OwnerId::NONE);
    let frame = current::enter(Frame::Call(scheduler.id(), Call::FullHandler));
    _ = scheduler.hooks().guard(|| handler.0(job));
    drop(frame);
    drop_guarded(handler);
}
