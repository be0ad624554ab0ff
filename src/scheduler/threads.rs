//! Starting a thread, in three steps.
//!
//! 1. *Reserve*: count the thread against the limits, under the locks.
//! 2. Call the factory with no lock held. The new thread waits.
//! 3. *Launch* the thread, or *roll back* the reservation if the factory failed.
//!
//! Since the thread waits for its launch, its join handle is stored before it can end.

use std::io;
use std::task::Poll;

use super::factory::Worker;
use super::state::{Locked, Scheduler};
use super::worker::work;
use super::workers::{Purpose, Start, WorkerInfo};
use crate::error::Refusal;
use crate::events::event;
use crate::sync::{Arc, Parker, Time, thread};
use crate::task::Job;
use crate::task::current::{self, Call, Frame};
use crate::wait::{Deferred, block_on};

/// What a submitter does with its task once the thread that it asked for has started.
pub(super) enum FirstJob {
    Given(Job),
    Queued,
    NotAccepted,
}

impl Locked<'_> {
    /// Step 1. [`Scheduler::start_thread`] must follow.
    pub(super) fn reserve_thread(&mut self, purpose: Purpose) -> Arc<WorkerInfo> {
        if purpose == Purpose::FirstTask {
            self.worker_side.busy += 1;
        }
        self.submit_side.workers.reserve(self.scheduler.name(), purpose)
    }

    /// The first part of step 3, whichever way that goes.
    fn end_reservation(&mut self, info: &WorkerInfo) {
        if info.purpose == Purpose::FirstTask {
            self.worker_side.busy -= 1;
        }
        self.events.room = true;
    }
}

impl Scheduler {
    /// Steps 2 and 3. It returns whether `first_job` accepted a task.
    pub(super) fn start_thread(
        &self,
        info: &Arc<WorkerInfo>,
        first_job: &mut dyn FnMut(&mut Locked<'_>) -> FirstJob,
    ) -> Result<bool, Arc<io::Error>> {
        let hooks = self.hooks();
        let new_thread = NewThread { scheduler: self.share(), info: Arc::clone(info) };
        let body = Box::new(move || new_thread.run());
        let worker = Worker { name: info.name.clone(), stack_size: hooks.stack_size, body };
        let frame = current::enter(Frame::Call(self.id(), Call::Hook));
        let spawned = hooks.spawn(worker);
        drop(frame);

        let launched =
            spawned.and_then(|thread| self.lock(|pool| launch(pool, info, thread, first_job)));
        match launched {
            Ok(accepted) => {
                event!(DEBUG, self.label, "started a thread", thread = info.name);
                Ok(accepted)
            }
            Err(cause) => {
                let cause = Arc::new(cause);
                roll_back(self, info, &cause);
                Err(cause)
            }
        }
    }

    /// Starts up to `limit` threads, one by one, for as long as ready jobs lack them.
    pub(super) fn start_threads(&self, limit: usize, purpose: Purpose) {
        self.start_threads_while(limit, purpose, |pool| pool.is_short_of_threads());
    }

    pub(crate) fn prestart(&self) -> usize {
        let core = self.submit_side.lock().settings.core;
        self.start_threads_while(core, Purpose::Queue, |pool| {
            let is_below_core = pool.threads() < pool.submit_side.settings.core;
            pool.is_accepting() && is_below_core && pool.unstarted_threads() > 0
        })
    }

    /// It returns how many it started.
    fn start_threads_while(
        &self,
        limit: usize,
        purpose: Purpose,
        is_wanted: fn(&Locked<'_>) -> bool,
    ) -> usize {
        for started in 0..limit {
            let Some(info) =
                self.lock(|pool| is_wanted(pool).then(|| pool.reserve_thread(purpose)))
            else {
                return started;
            };
            if self.start_thread(&info, &mut |_| FirstJob::NotAccepted).is_err() {
                return started;
            }
        }
        limit
    }

    /// Runs the queued jobs on this thread, if there is no other thread to run them.
    pub(super) fn work_as_last_resort(&self) {
        let info = self.lock(|pool| {
            let info =
                pool.has_no_thread_for_jobs().then(|| pool.reserve_thread(Purpose::LastResort))?;
            pool.submit_side.workers.launch(&info, None, pool.deferred);
            Some(info)
        });
        if let Some(info) = info {
            work(self, &info, None);
        }
    }
}

fn launch(
    pool: &mut Locked<'_>,
    info: &WorkerInfo,
    thread: thread::JoinHandle<()>,
    first_job: &mut dyn FnMut(&mut Locked<'_>) -> FirstJob,
) -> io::Result<bool> {
    if matches!(pool.submit_side.workers.start_of(info), Some(Start::Abandoned)) {
        pool.deferred.drop_later(thread);
        return Err(abandoned());
    }
    pool.submit_side.workers.launch(info, Some(thread), pool.deferred);
    pool.end_reservation(info);
    match first_job(pool) {
        FirstJob::Given(job) => {
            pool.worker_side.busy += 1;
            pool.worker_side.running += 1;
            pool.submit_side.workers.give_first_job(info, job);
            Ok(true)
        }
        FirstJob::Queued => {
            // The thread may take an earlier job, and then this one needs a thread too.
            pool.events.ready |= pool.is_short_of_threads();
            Ok(true)
        }
        FirstJob::NotAccepted => Ok(false),
    }
}

fn abandoned() -> io::Error {
    io::Error::other("the thread factory dropped its Worker without running it")
}

/// Gives up a thread that will never work, and sees to the jobs that counted on it.
fn roll_back(scheduler: &Scheduler, info: &WorkerInfo, cause: &Arc<io::Error>) {
    event!(ERROR, scheduler.label, "could not start a thread", cause = cause.to_string());
    let needs_thread = scheduler.lock(|pool| {
        pool.submit_side.workers.failed_starts += 1;
        let mut has_queued_again = false;
        match pool.submit_side.workers.remove(info) {
            Some(Start::Launched { first_job, thread }) => {
                pool.deferred.drop_later(thread);
                if let Some(job) = first_job {
                    pool.worker_side.running -= 1;
                    pool.worker_side.busy -= 1;
                    pool.enqueue(job);
                    pool.worker_side.check_idle(&mut pool.events);
                    has_queued_again = true;
                }
            }
            Some(start) => {
                pool.end_reservation(info);
                if let Start::Reserved(Some(waiting)) = start {
                    pool.deferred.unpark(waiting);
                }
            }
            None => {}
        }
        if pool.has_no_thread_for_jobs() {
            fail_observed_jobs(pool, cause);
            pool.submit_side.blocked.wake_all(pool.deferred);
        }
        // They may have counted on this thread.
        pool.worker_side.joiners.wake_all(pool.deferred);
        pool.worker_side.pool_waiters.wake_all(pool.deferred);
        has_queued_again || pool.has_no_thread_for_jobs()
    });
    if needs_thread && info.purpose != Purpose::Retry {
        scheduler.start_threads(1, Purpose::Retry);
    }
}

/// Fails the queued jobs that have a handle to say so. The others must not be lost, so they stay.
fn fail_observed_jobs(pool: &mut Locked<'_>, cause: &Arc<io::Error>) {
    for job in pool.worker_side.queue.drain() {
        if job.task().is_some_and(|task| task.is_observed()) {
            if let Some(lane) = job.lane() {
                pool.lane_has_changed(lane);
            }
            pool.discard(job, Refusal::Spawn(Some(Arc::clone(cause))));
        } else {
            pool.enqueue(job);
        }
    }
    pool.worker_side.check_idle(&mut pool.events);
}

/// The new thread's side of a start. Dropping it unrun makes the start fail.
struct NewThread {
    scheduler: Arc<Scheduler>,
    info: Arc<WorkerInfo>,
}

impl NewThread {
    fn run(self) {
        let wait_for_launch = |parker: &Arc<Parker>| {
            match self.scheduler.submit_side.lock().workers.start_of(&self.info) {
                Some(Start::Launched { first_job, .. }) => Poll::Ready(Some(first_job.take())),
                Some(Start::Reserved(waiting)) => {
                    *waiting = Some(Arc::clone(parker));
                    Poll::Pending
                }
                // It was rolled back.
                Some(Start::Abandoned) | None => Poll::Ready(None),
            }
        };
        let Some(first_job) = block_on(Time::NEVER, wait_for_launch).flatten() else { return };
        if first_job.is_some() {
            // A joiner may be waiting to learn who runs this job. Now it can turn to its other tasks.
            Deferred::after(|later| self.scheduler.worker_side.lock().joiners.wake_ready(later));
        }
        current::set_home(self.scheduler.id());
        work(&self.scheduler, &self.info, first_job);
    }
}

impl Drop for NewThread {
    fn drop(&mut self) {
        let mut side = self.scheduler.submit_side.lock();
        match side.workers.start_of(&self.info) {
            Some(Start::Launched { .. }) => {
                drop(side);
                roll_back(&self.scheduler, &self.info, &Arc::new(abandoned()));
            }
            Some(start) => *start = Start::Abandoned,
            // It has run and retired, or was rolled back.
            None => {}
        }
    }
}
