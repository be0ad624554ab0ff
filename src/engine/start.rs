//! Starting a thread: reserve its seat, call the factory with no lock held, then launch or roll back.

use std::task::{Poll, Waker};
use std::{fmt, io};

use super::control::Control;
use super::membership::Visit;
use super::roster::{Purpose, Seat, Stage};
use super::{Engine, State};
use crate::error::{JoinError, Refusal};
use crate::events::event;
use crate::queue;
use crate::sync::{Arc, Deadline, block_on, thread};
use crate::task::{Job, Slot};

/// The body of one of a pool's threads, which a [thread factory](crate::Builder::thread_factory) must run.
///
/// Dropping it unrun counts as a failed start.
///
/// ```
/// let pool = ebbpool::Pool::builder()
///     .thread_factory(|worker| std::thread::Builder::new().spawn(|| worker.run()))
///     .build()?;
/// # Ok::<(), ebbpool::ConfigError>(())
/// ```
#[must_use = "the pool gains a thread only when `run` is called"]
pub struct Worker {
    engine: Arc<Engine>,
    seat: Arc<Seat>,
    stack_size: Option<usize>,
}

impl Worker {
    /// The name that the thread should have: the pool's name and a number.
    pub fn name(&self) -> &str {
        &self.seat.name
    }

    /// The pool's [`stack_size`](crate::Builder::stack_size), if it has one.
    pub fn stack_size(&self) -> Option<usize> {
        self.stack_size
    }

    /// Runs tasks until the thread retires. Call it on the new thread, never in the factory itself:
    /// it begins only once the factory has returned.
    pub fn run(self) {
        let launch = |waker: &Waker| match self.engine.intake.lock().roster.stage(self.seat.id) {
            Some(Stage::Launched { first, .. }) => Poll::Ready(Some(first.take())),
            Some(Stage::Reserved(waiting)) => {
                *waiting = Some(waker.clone());
                Poll::Pending
            }
            Some(Stage::Dropped) | None => Poll::Ready(None),
        };
        if let Some(first) = block_on(Deadline::Never, launch).flatten() {
            self.engine.work(&self.seat, first);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // After `run`, the seat is gone.
        let mut intake = self.engine.intake.lock();
        match intake.roster.stage(self.seat.id) {
            Some(Stage::Launched { .. }) => {
                drop(intake);
                self.engine.roll_back(&self.seat, &Arc::new(dropped_worker()));
            }
            Some(stage) => *stage = Stage::Dropped,
            None => {}
        }
    }
}

fn dropped_worker() -> io::Error {
    io::Error::other("the thread factory dropped its Worker without running it")
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("name", &self.name()).finish_non_exhaustive()
    }
}

impl Engine {
    /// Starts the thread for a reserved seat. The job is taken from `first` only if that works,
    /// and it can still run.
    pub(super) fn start(&self, seat: &Arc<Seat>, first: Option<&mut Slot>) -> Result<(), Refusal> {
        let hooks = self.hooks();
        let worker =
            Worker { engine: self.share(), seat: Arc::clone(seat), stack_size: hooks.stack_size };
        let spawned = self.visit(Visit::Errand, || hooks.spawn(worker));
        let launched = spawned.and_then(|thread| {
            let launched = self.control(|control| control.launch(seat, thread, first));
            launched.map_err(|_detached| dropped_worker())
        });
        if launched.is_ok() {
            event!(DEBUG, self.label, "started a thread", thread = seat.name);
        }
        launched.unwrap_or_else(|cause| {
            let cause = Arc::new(cause);
            self.roll_back(seat, &cause);
            Err(Refusal::Spawn(cause))
        })
    }

    /// Starts threads, one by one and at most `limit`, while ready jobs lack them.
    pub(super) fn hire(&self, limit: usize, purpose: Purpose) {
        self.start_while(limit, purpose, |control| control.is_short_of_threads());
    }

    pub(crate) fn prestart(&self) -> usize {
        let core = self.intake.lock().settings.core;
        self.start_while(core, Purpose::Queue, |control| {
            control.is_accepting() && control.intake.roster.len() < control.intake.settings.core
        })
    }

    fn start_while(
        &self,
        limit: usize,
        purpose: Purpose,
        wanted: fn(&mut Control<'_>) -> bool,
    ) -> usize {
        let reserve = || self.control(|control| wanted(control).then(|| control.reserve(purpose)));
        (0..limit)
            .take_while(|_| reserve().is_some_and(|seat| self.start(&seat, None).is_ok()))
            .count()
    }

    /// Gives up a seat whose thread will never work, and sees to the jobs that counted on it.
    fn roll_back(&self, seat: &Seat, cause: &Arc<io::Error>) {
        event!(ERROR, self.label, "could not start a thread", cause = cause.to_string());
        let (lacks_thread, _detached) = self.control(|control| {
            let (mut detached, mut requeued) = (None, false);
            match control.intake.roster.remove(seat.id) {
                Some(Stage::Reserved(waker)) => control.wake.others.extend(waker),
                Some(Stage::Launched { first, thread }) => {
                    detached = thread;
                    if let Some(job) = first {
                        control.outlet.running -= 1;
                        control.enqueue(job);
                        control.wake.others.append(&mut control.outlet.joiners);
                        requeued = true;
                    }
                }
                Some(Stage::Dropped) | None => {}
            }
            if control.is_stranded() {
                control.fail_awaited(cause);
            }
            control.offer_seat();
            control.wake_watchers();
            (requeued || control.is_stranded(), detached)
        });
        if lacks_thread && seat.purpose != Purpose::Retry {
            self.hire(1, Purpose::Retry);
        }
    }

    /// Does the queued work on this thread, if no other exists to do it.
    pub(super) fn rescue(&self) {
        let seat = self.control(|control| {
            let seat = control.is_stranded().then(|| control.reserve(Purpose::Rescue))?;
            control.intake.roster.launch(&seat, None, None);
            Some(seat)
        });
        if let Some(seat) = seat {
            self.work(&seat, None);
        }
    }
}

impl Control<'_> {
    pub(super) fn reserve(&mut self, purpose: Purpose) -> Arc<Seat> {
        let stopped = self.intake.state >= State::Stop;
        self.intake.roster.reserve(&self.engine.name, purpose, stopped)
    }

    /// Whether jobs are ready, with no thread at all to run them.
    pub(super) fn is_stranded(&mut self) -> bool {
        self.intake.roster.len() == 0 && self.outlet.ready() > 0
    }

    /// Lets a new thread begin. Its first task is accepted here, unless the pool has shut down.
    /// The handle comes back if the factory dropped its `Worker`.
    fn launch(
        &mut self,
        seat: &Seat,
        thread: thread::JoinHandle<()>,
        first: Option<&mut Slot>,
    ) -> Result<Result<(), Refusal>, thread::JoinHandle<()>> {
        if matches!(self.intake.roster.stage(seat.id), Some(Stage::Dropped)) {
            return Err(thread);
        }
        let refused = first.is_some() && !self.is_accepting();
        self.outlet.counts.rejected += u64::from(refused);
        let first = first.filter(|_| !refused).and_then(|slot| self.hand_over(slot));
        self.wake.others.extend(self.intake.roster.launch(seat, first, Some(thread)));
        self.outlet.news.room = true;
        Ok(if refused { Err(Refusal::Shutdown) } else { Ok(()) })
    }

    /// Counts a new thread's first job as running. A job that may not go first is queued instead,
    /// and the thread takes the one that should. A job that is left in `slot` takes the steps again.
    fn hand_over(&mut self, slot: &mut Slot) -> Option<Job> {
        // A pause, or another job of its lane, may have come while the thread was starting.
        if self.outlet.paused || !self.has_turn(slot.job()) {
            return None;
        }
        let overtakes = self.intake.roster.len() == 1 && !self.outlet.backlog.is_empty();
        if !overtakes && queue::is_plain(slot.job()) && self.outlet.backlog.is_plain() {
            self.outlet.running += 1;
            return Some(slot.take());
        }
        // The thread makes room for it, unless earlier jobs were counting on that room.
        if self.jobs_without_thread() <= self.intake.settings.capacity() {
            self.enqueue(slot.take());
        }
        None
    }

    /// Fails the queued jobs that have a handle to say so. The others must not be lost, so they stay.
    fn fail_awaited(&mut self, cause: &Arc<io::Error>) {
        for job in self.outlet.backlog.drain() {
            if job.task().is_some_and(|task| task.is_awaited()) {
                self.discard(job, JoinError::spawn(Arc::clone(cause)));
            } else {
                self.enqueue(job);
            }
        }
        self.outlet.check_idle();
    }
}
